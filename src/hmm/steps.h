/* Transitions that covariates move: a multinomial logit for each row of `transition`.
 *
 * Their statistics are two arrays of (1 + covariates, n_transitions). With z = (1, x - centres),
 * n the expected steps of an entry, N those of its row and p its probability, the first holds the
 * sums of (n - N p) z, which are the slopes by the logits' terms, and the second of N p (1 - p)
 * z^2.
 */
#ifndef LT_HMM_STEPS_H
#define LT_HMM_STEPS_H

#include "hmm/data.h"

/* Doubles of scratch for each of the kernels; 0 for a model without covariates. */
static inline size_t lt_hmm_steps_size(const latens_hmm *model)
{
    const size_t n_covariates = model->spec.n_covariates;
    return n_covariates ? (n_covariates + 2 * model->n_transitions) * LT_TILE : 0;
}

/* The tile's rows are those that are entered. */
struct lt_step_kernels {
    /* Returns (n_transitions, LT_TILE) probabilities, which lie in the tile's scratch. */
    const double *(*probabilities)(const latens_hmm *model, const lt_hmm_data *data,
                                   const lt_tile_request *tile);
    /* The same in logs, which do not underflow. */
    const double *(*logs)(const latens_hmm *model, const lt_hmm_data *data,
                          const lt_tile_request *tile);
    /* As the fill_steps, set_tiny_steps and collect_steps of lt_row_source. */
    void (*fill)(const latens_hmm *model, const lt_hmm_data *data, const lt_tile_request *tile,
                 double *by_entry);
    void (*set_tiny)(const latens_hmm *model, const lt_hmm_data *data, const lt_tile_request *tile,
                     double *by_entry);
    void (*collect)(const latens_hmm *model, const lt_hmm_data *data, const lt_tile_request *tile,
                    const double *by_entry, double *statistics);
};
LT_DECLARE_KERNELS(struct lt_step_kernels, lt_step_kernels);

/* The probabilities, by place, of the steps into one row. They may lie in `scratch`. */
static inline const double *lt_hmm_steps_into(const latens_hmm *model, const lt_hmm_data *data,
                                              size_t row, double *scratch)
{
    if (!model->spec.n_covariates)
        return model->steps;
    const double *tile =
        LT_KERNELS(lt_step_kernels)
            ->probabilities(model, data, &(lt_tile_request){NULL, row, 1, scratch});
    for (size_t e = 0; e < model->n_transitions; e++)
        scratch[e] = tile[e * LT_TILE];
    return scratch;
}

#endif
