#include "hmm/fit/gradient.h"

#include "base/error.h"
#include "hmm/dwell.h"
#include "hmm/expand.h"
#include "hmm/long_run.h"

#include <string.h>

/* From the slopes by the logs of probabilities to those by the probabilities. */
static void divide_by(const double *probs, size_t count, double *slope)
{
    for (size_t i = 0; i < count; i++)
        slope[i] = probs[i] > 0 ? slope[i] / probs[i] : 0;
}

static latens_status of_transitions(const latens_hmm *model, const lt_hmm_counts *counts,
                                    lt_hmm_slopes slopes, latens_error *error)
{
    const size_t n = model->n_states, size = model->n_transitions;
    const size_t n_places = model->markov.edges.n_places, n_terms = 1 + model->spec.n_covariates;
    const double *of_logits = counts->statistics + model->steps_offset;
    double *steps = lt_alloc(n_places, sizeof *steps);
    if (!steps)
        return lt_fail_memory(error);
    memcpy(steps, n_terms > 1 ? of_logits : counts->steps, n_places * sizeof *steps);
    latens_status status = model->spec.stationary
                               ? lt_hmm_add_start_steps(model, counts->first_states, steps, error)
                               : LATENS_OK;
    if (model->dwell) {
        memset(counts->statistics + model->dwell->statistics_offset, 0,
               n * model->dwell->n_statistics * sizeof(double));
        status = status ? status : lt_hmm_dwell_statistics(model, steps, counts->statistics, error);
        lt_hmm_fold_steps(model, steps, slopes.slope + n);
    } else {
        memcpy(slopes.slope + n, steps, size * sizeof *steps);
    }
    lt_free(steps);
    memcpy(slopes.slope, counts->initial, n * sizeof(double));
    divide_by(model->numbers, n + size, slopes.slope);
    memcpy(slopes.information, counts->initial, n * sizeof(double));
    memcpy(slopes.information + n, counts->transition, size * sizeof(double));
    for (size_t i = size; i < n_terms * size; i++) {
        slopes.slope[n + i] = of_logits[i];
        slopes.information[n + i] = of_logits[n_terms * size + i];
    }
    return status;
}

static void add_state(const lt_hmm_part *part, const double *values, size_t state, double *numbers)
{
    for (const lt_hmm_argument *a = part->arguments; a < part->arguments + part->n_arguments; a++) {
        for (size_t i = 0; i < a->size; i++)
            numbers[a->offset + state * a->step + i] += *values++;
    }
}

/* The intercept in a state of the chain is mean[k] - sum_j ar[k][j] mean[state j rows before]. */
static void through_intercept(const latens_hmm *model, const lt_hmm_part *part, size_t chain_state,
                              double *slope, double *all)
{
    const lt_hmm_argument *mean = part->arguments;
    for (size_t lag = 1; lag <= part->lags; lag++) {
        const size_t earlier =
            mean->offset + lt_hmm_earlier_state(model, chain_state, lag) * mean->step;
        slope[1 + lag] -= slope[0] * model->numbers[earlier];
        all[earlier] -= slope[0] * part->by_state[chain_state].parameters[1 + lag];
    }
}

latens_status lt_hmm_gradient(const latens_hmm *model, const lt_hmm_data *data,
                              const lt_hmm_counts *counts, lt_hmm_slopes slopes,
                              latens_error *error)
{
    memset(slopes.slope, 0, model->n_numbers * sizeof(double));
    memset(slopes.information, 0, model->n_numbers * sizeof(double));
    latens_status status = of_transitions(model, counts, slopes, error);
    for (const lt_hmm_part *part = model->parts; part < lt_hmm_parts_end(model) && !status;
         part++) {
        double *slope = counts->work, *information = slope + part->n_values;
        for (size_t i = 0; i < part->n_fixed; i++) {
            const size_t state = part->centred ? lt_hmm_owner(model, i) : i;
            lt_dist_gradient(&part->by_state[i],
                             counts->statistics + part->statistics_offset + i * part->n_statistics,
                             lt_hmm_centre(data, part), slope, information);
            if (part->centred)
                through_intercept(model, part, i, slope, slopes.slope);
            add_state(part, slope, state, slopes.slope);
            add_state(part, information, state, slopes.information);
        }
    }
    return status;
}
