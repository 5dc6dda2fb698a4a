/* A model whose histories take few joint values, as a Markov chain with a row for each stop of its
 * itinerary. The values are those that can be reached with the parameters and the data's times. */
#ifndef LT_SSM_EXACT_FINITE_H
#define LT_SSM_EXACT_FINITE_H

#include "chain/chain.h"
#include "ssm/exact/cases.h"
#include "ssm/itinerary.h"

/* Transitions that differ from stop to stop are dense. */
enum { LT_MOST_VARYING_VALUES = 128 };

typedef struct lt_finite {
    lt_arena arena;
    const lt_ssm_job *job;
    const double *params;
    size_t n_rows;
    lt_itinerary itinerary;
    lt_cases cases;
    lt_move *moves; /* the first starts; stops that do the same share one */
    size_t n_moves, move_capacity;
    size_t *move_of; /* by stop */
    double *seen;    /* by joint value: 0 if it can be at a row, else -inf */
    bool *possible;  /* (rows, K), given the rows before; NULL unless `seen` was too wide */
    lt_markov markov;
} lt_finite;

/* Finds the joint values and the moves, trying at most `budget` cases. Fails with LATENS_LIMIT, and
 * the reason, if the model is not of this kind. Free it even after a failure. Once run, it
 * must not be moved. */
latens_status lt_finite_init(lt_finite *finite, const lt_ssm_job *job, const lt_rows *rows,
                             size_t budget, latens_error *error) LATENS_MUST_CHECK;
void lt_finite_free(lt_finite *finite);

/* For each joint value, 0 if `observe` must score it at the row, else -inf. */
void lt_finite_candidates(const lt_finite *finite, size_t row, double *log_weights);

/* Runs a job whose verb and results are set. Its rows are the stops. */
latens_status lt_finite_run(lt_finite *finite, lt_chain_job *job,
                            latens_error *error) LATENS_MUST_CHECK;

/* ---- finite_results.c. None of them touches the estimate. ---- */

latens_status lt_finite_filter(lt_finite *finite, const latens_ssm_filtered *result, double *loglik,
                               latens_error *error) LATENS_MUST_CHECK;
latens_status lt_finite_smooth(lt_finite *finite, lt_stream stream,
                               const latens_ssm_smoothed *result, double *loglik,
                               latens_error *error) LATENS_MUST_CHECK;
latens_status lt_finite_forecast(lt_finite *finite, latens_ssm_simulated *result, double *loglik,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
