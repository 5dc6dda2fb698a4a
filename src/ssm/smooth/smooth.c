/* Choosing a smoother. */
#include "base/error.h"
#include "ssm/begin.h"
#include "ssm/exact/exact.h"
#include "ssm/panel.h"
#include "ssm/smooth/smoother.h"

#include <math.h>
#include <string.h>

/* Unasked, backward simulation takes no more memory than this, and a lag is no shorter. */
enum { MOST_BACKWARD_BYTES = 1 << 30, LEAST_LAG = 20, LEAST_LAGS_AT_START = 6 };
/* The least sample worth comparing with, and the most that a lag may widen an sd by. */
static const double least_witness = 20, widest_bias = 1.1;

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

/* How far back from the last row the ancestors are still worth a sample of `least`; 0 if that is so
 * at the first row. */
static size_t safe_lag(const double *ess, size_t n_rows, double least)
{
    size_t lag = 0;
    while (lag < n_rows && ess[n_rows - 1 - lag] >= least)
        lag++;
    return lag == n_rows ? 0 : lt_max(lag, LEAST_LAG);
}

/* What ancestries gave, for judging a lag. */
struct witness {
    double *ess, *sd; /* (T) and (T, V) */
};

/* `seen` may be NULL. */
static latens_status run_tracing(const lt_ssm_job *job, const lt_rows *rows, size_t lag,
                                 const struct witness *seen, latens_ssm_smoothed *result,
                                 latens_error *error)
{
    lt_smoother smoother;
    latens_status status = lt_smoother_init(&smoother, job, rows, result, error);
    if (!status)
        status = lt_smooth_by_tracing(&smoother, lag, error);
    if (!status && seen && rows->n) {
        memcpy(seen->ess, smoother.ess, rows->n * sizeof(double));
        memcpy(seen->sd, result->summary.sd, rows->n * smoother.n_values * sizeof(double));
    }
    result->smoother = lt_ssm_smoother_name(lag ? LT_SMOOTH_FIXED_LAG : LT_SMOOTH_ANCESTRY);
    result->lag = lag;
    lt_smoother_free(&smoother);
    return status;
}

/* Whether the rows beyond the lag narrow some value, where the ancestors are enough to show it. */
static bool outlasts(const struct witness *seen, const double *sd, size_t n_rows, size_t n_values,
                     size_t lag)
{
    for (size_t v = 0; v < n_values; v++) {
        double sum = 0, count = 0;
        for (size_t t = 0; t + 2 * lag < n_rows; t++) {
            const double gap = log(sd[t * n_values + v] / seen->sd[t * n_values + v]);
            const bool counts = seen->ess[t] >= least_witness && isfinite(gap);
            sum += counts ? gap : 0;
            count += counts;
        }
        if (sum > count * log(widest_bias))
            return true;
    }
    return false;
}

/* A value that never forgets gains most from the first rows, so those are smoothed alone too.
 * `seen` is that of the whole series, and is overwritten. */
static latens_status test_lag(const lt_ssm_job *job, const lt_rows *rows,
                              const struct witness *seen, const latens_ssm_smoothed *result,
                              bool *is_short, latens_error *error)
{
    const size_t n_values = job->model->description.n_values;
    lt_rows start = *rows;
    const size_t longest = safe_lag(seen->ess, rows->n, least_witness);
    start.n = lt_max(longest, LEAST_LAGS_AT_START * result->lag);
    *is_short = outlasts(seen, result->summary.sd, rows->n, n_values, result->lag);
    if (*is_short || !longest || start.n >= rows->n)
        return LATENS_OK;
    latens_ssm_smoothed alone = {.summary.sd = seen->sd, .ess = seen->ess};
    latens_status status = run_tracing(job, &start, 0, NULL, &alone, error);
    *is_short = !status && outlasts(seen, result->summary.sd, start.n, n_values, result->lag);
    return status;
}

static latens_status choose_lag(const lt_ssm_job *job, const lt_rows *rows,
                                const struct witness *seen, latens_ssm_smoothed *result,
                                latens_error *error)
{
    latens_status status = run_tracing(job, rows, 0, seen, result, error);
    const double plenty = 2 * sqrt((double)(job->particles * job->replicates));
    const size_t lag = status ? 0 : safe_lag(seen->ess, rows->n, plenty);
    if (!lag || (job->smoother == LT_SMOOTH_AUTO && rows->n <= 2 * lag))
        return status;
    const size_t longest = safe_lag(seen->ess, rows->n, least_witness);
    bool is_short = false;
    status = run_tracing(job, rows, lag, NULL, result, error);
    if (!status && job->smoother == LT_SMOOTH_AUTO)
        status = test_lag(job, rows, seen, result, &is_short, error);
    if (status || !is_short)
        return status;
    status = run_tracing(job, rows, longest, NULL, result, error);
    if (longest && !result->estimate.warning)
        result->estimate.warning = lt_ssm_warnings[LT_SHORT_LAG];
    return status;
}

/* The choice must not depend on whether the caller wants the sds. */
static latens_status trace_with_any_lag(const lt_ssm_job *job, const lt_rows *rows,
                                        latens_ssm_smoothed *result, latens_error *error)
{
    const size_t size = lt_times(rows->n, job->model->description.n_values);
    lt_arena arena = {0};
    const struct witness seen = {LT_NEW(&arena, double, rows->n), LT_NEW(&arena, double, size)};
    double *wanted = result->summary.sd;
    result->summary.sd = wanted ? wanted : LT_NEW(&arena, double, size);
    latens_status status =
        arena.failed ? lt_fail_memory(error) : choose_lag(job, rows, &seen, result, error);
    result->summary.sd = wanted;
    lt_arena_free(&arena);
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
    return trace_with_any_lag(job, rows, result, error);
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
    lt_ssm_end(&job, &arena);
    return status;
}
