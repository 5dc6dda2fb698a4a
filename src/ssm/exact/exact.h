/* The verbs on a model that needs no particles. */
#ifndef LT_SSM_EXACT_EXACT_H
#define LT_SSM_EXACT_EXACT_H

#include "ssm/job.h"

/* Gives an automatic job that would take particles the chain, if that is cheap for these rows.
 * Given an arena, it keeps what it found for a run on them, and lt_exact_forget must follow. */
latens_status lt_exact_choose(lt_ssm_job *job, const lt_rows *rows, lt_arena *arena,
                              latens_error *error) LATENS_MUST_CHECK;
void lt_exact_forget(const lt_ssm_job *job);

/* A model with its data, for one thread at a time. */
typedef struct lt_exact lt_exact;

/* The job's likelihood_method is not LT_BY_PARTICLES. It and the rows must outlive the result. */
latens_status lt_exact_new(const lt_ssm_job *job, const lt_rows *rows, lt_exact **exact,
                           latens_error *error) LATENS_MUST_CHECK;
void lt_exact_free(lt_exact *exact);

/* -inf for impossible data. */
latens_status lt_exact_loglik(lt_exact *exact, const double *params, double *loglik,
                              latens_error *error) LATENS_MUST_CHECK;

/* The rest are for a job whose `method` is not LT_BY_PARTICLES either. */

latens_status lt_exact_filter(const lt_ssm_job *job, const lt_rows *rows,
                              latens_ssm_filtered *result, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_exact_smooth(const lt_ssm_job *job, const lt_rows *rows,
                              latens_ssm_smoothed *result, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_exact_forecast(const lt_ssm_job *job, const lt_rows *rows,
                                latens_ssm_simulated *result,
                                latens_error *error) LATENS_MUST_CHECK;

void lt_exact_estimate(const lt_ssm_job *job, lt_ssm_method method, double loglik,
                       latens_ssm_estimate *estimate);

/* One that goes on from row to row, with the same bits as lt_exact_filter. */
struct lt_kalman;
latens_status lt_exact_update(struct lt_kalman *kalman, const lt_rows *rows,
                              latens_ssm_filtered *result, latens_error *error) LATENS_MUST_CHECK;
/* `inputs` may be NULL. */
latens_status lt_exact_forecast_from(const struct lt_kalman *kalman, const lt_rows *inputs,
                                     latens_ssm_simulated *result,
                                     latens_error *error) LATENS_MUST_CHECK;

#endif
