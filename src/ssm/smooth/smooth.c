/* Choosing a smoother. */
#include "base/error.h"
#include "ssm/begin.h"
#include "ssm/exact/exact.h"
#include "ssm/panel.h"
#include "ssm/smooth/smoother.h"

#include <math.h>

/* Unasked, backward simulation takes no more memory than this, and a lag is no shorter. */
enum { MOST_BACKWARD_BYTES = 1 << 30, LEAST_LAG = 20 };

static latens_status run_backward(const lt_ssm_job *job, const lt_rows *rows,
                                  latens_ssm_smoothed *result, latens_error *error)
{
    lt_arena arena = {0};
    lt_itinerary itinerary;
    lt_smoother smoother = {0};
    latens_status status = lt_plan_backward(job, rows, &itinerary, &arena, error);
    if (status == LATENS_LIMIT)
        lt_error_within(error, "backward simulation cannot run");
    if (!status)
        status = lt_smoother_init(&smoother, job, rows, result, error);
    if (!status)
        status = lt_smooth_backward(&smoother, &itinerary, error);
    result->smoother = lt_ssm_smoother_name(LT_SMOOTH_BACKWARD);
    lt_smoother_free(&smoother);
    lt_itinerary_free(&itinerary);
    lt_arena_free(&arena);
    return status;
}

/* How far back from the last row the ancestors are still worth a sample of twice the root of the
 * particles; 0 if that is so at the first row. */
static size_t safe_lag(const lt_smoother *smoother)
{
    double least = 2 * sqrt((double)smoother->n);
    size_t n_rows = smoother->rows->n, lag = 0;
    while (lag < n_rows && smoother->ess[n_rows - 1 - lag] >= least)
        lag++;
    return lag == n_rows ? 0 : lt_max(lag, LEAST_LAG);
}

/* `found` may be NULL. */
static latens_status run_tracing(const lt_ssm_job *job, const lt_rows *rows, size_t lag,
                                 size_t *found, latens_ssm_smoothed *result, latens_error *error)
{
    lt_smoother smoother;
    latens_status status = lt_smoother_init(&smoother, job, rows, result, error);
    if (!status)
        status = lt_smooth_by_tracing(&smoother, lag, error);
    if (!status && found)
        *found = safe_lag(&smoother);
    result->smoother = lt_ssm_smoother_name(lag ? LT_SMOOTH_FIXED_LAG : LT_SMOOTH_ANCESTRY);
    result->lag = lag;
    lt_smoother_free(&smoother);
    return status;
}

static latens_status smooth_particles(const lt_ssm_job *job, const lt_rows *rows,
                                      latens_ssm_smoothed *result, latens_error *error)
{
    bool picks = job->smoother == LT_SMOOTH_AUTO;
    if (job->smoother == LT_SMOOTH_ANCESTRY || job->lag)
        return run_tracing(job, rows, job->lag, NULL, result, error);
    if (job->smoother == LT_SMOOTH_BACKWARD ||
        (picks && lt_backward_bytes(job, rows) <= MOST_BACKWARD_BYTES)) {
        latens_status status = run_backward(job, rows, result, error);
        /* A text's step may turn out to have no density, as when an sd is 0. Any fault of the model
         * or the data comes up again below. */
        if (!picks || !(status == LATENS_LIMIT || (status == LATENS_INPUT && job->model->program)))
            return status;
    }
    size_t lag = 0;
    latens_status status = run_tracing(job, rows, 0, &lag, result, error);
    if (status || !lag || (picks && rows->n <= 2 * lag))
        return status;
    return run_tracing(job, rows, lag, NULL, result, error);
}

latens_status latens_ssm_smooth(const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, latens_ssm_smoothed *result,
                                latens_error *error)
{
    if (lt_has_series(data))
        return lt_on_each_series(LT_SMOOTH, model, data, options, result, error);
    lt_arena arena = {0};
    lt_ssm_job job;
    lt_rows rows;
    result->smoother = "exact";
    result->lag = 0;
    latens_status status = lt_ssm_begin(&(lt_ssm_call){model, data, options, .smoothed = result},
                                        &arena, &job, &rows, error);
    if (!status && job.method == LT_BY_PARTICLES) {
        do
            status = smooth_particles(&job, &rows, result, error);
        while (lt_ssm_grow(&job, &rows, status, &result->estimate));
    } else if (!status) {
        status = lt_exact_smooth(&job, &rows, result, error);
    }
    lt_arena_free(&arena);
    return status;
}
