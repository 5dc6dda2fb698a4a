#include "ssm/exact/exact.h"

#include "base/error.h"
#include "ssm/exact/kalman.h"
#include "ssm/simulate.h"

#include <math.h>

struct lt_exact {
    lt_arena arena;
    const lt_ssm_job *job;
    const lt_rows *rows;
    lt_kalman kalman;
};

latens_status lt_exact_new(const lt_ssm_job *job, const lt_rows *rows, lt_exact **exact,
                           latens_error *error)
{
    lt_exact *made = *exact = lt_alloc_zeroed(1, sizeof *made);
    if (!made)
        return lt_fail_memory(error);
    made->job = job;
    made->rows = rows;
    lt_kalman_init(&made->kalman, job, false, &made->arena);
    if (!made->arena.failed)
        return LATENS_OK;
    lt_exact_free(made);
    *exact = NULL;
    return lt_fail_memory(error);
}

void lt_exact_free(lt_exact *exact)
{
    if (exact)
        lt_arena_free(&exact->arena);
    lt_free(exact);
}

latens_status lt_exact_loglik(lt_exact *exact, const double *params, double *loglik,
                              latens_error *error)
{
    lt_kalman_restart(&exact->kalman, params);
    latens_status status =
        lt_kalman_run(&exact->kalman, exact->rows, exact->job->inputs, NULL, NULL, error);
    *loglik = status ? -INFINITY : exact->kalman.loglik;
    return status == LATENS_IMPOSSIBLE ? LATENS_OK : status;
}

void lt_exact_estimate(const lt_ssm_job *job, lt_ssm_method method, double loglik,
                       latens_ssm_estimate *estimate)
{
    *estimate = (latens_ssm_estimate){.loglik = loglik,
                                      .min_ess = INFINITY,
                                      .method = lt_ssm_method_name(method),
                                      .exact = true,
                                      .logliks = estimate->logliks};
    for (size_t r = 0; estimate->logliks && r < job->replicates; r++)
        estimate->logliks[r] = loglik;
}

static void fill_infinite(double *sizes, size_t n)
{
    for (size_t row = 0; sizes && row < n; row++)
        sizes[row] = INFINITY;
}

static latens_status open_filtered(const lt_ssm_job *job, size_t n_rows,
                                   const latens_ssm_filtered *result, latens_error *error)
{
    if (result->particles || result->weights || result->parents)
        return lt_fail(error, LATENS_INPUT,
                       "method \"%s\" has no particles to keep; ask for the method \"particle\"",
                       lt_ssm_method_name(job->method));
    fill_infinite(result->ess, n_rows);
    for (size_t row = 0; result->resampled && row < n_rows; row++)
        result->resampled[row] = false;
    return LATENS_OK;
}

latens_status lt_exact_update(lt_kalman *kalman, const lt_rows *rows, latens_ssm_filtered *result,
                              latens_error *error)
{
    latens_status status = open_filtered(kalman->job, rows->n, result, error);
    if (!status)
        status = lt_kalman_filter(kalman, rows, result, error);
    if (!status)
        lt_exact_estimate(kalman->job, LT_BY_KALMAN, kalman->loglik, &result->estimate);
    return status;
}

latens_status lt_exact_filter(const lt_ssm_job *job, const lt_rows *rows,
                              latens_ssm_filtered *result, latens_error *error)
{
    lt_exact *exact;
    latens_status status = lt_exact_new(job, rows, &exact, error);
    if (!status)
        status = lt_exact_update(&exact->kalman, rows, result, error);
    lt_exact_free(exact);
    return status;
}

static latens_status smooth(const lt_ssm_job *job, const lt_rows *rows, lt_stream stream,
                            latens_ssm_smoothed *result, latens_error *error)
{
    lt_arena arena = {0};
    lt_kalman kalman;
    lt_kalman_init(&kalman, job, true, &arena);
    latens_status status = arena.failed ? lt_fail_memory(error)
                                        : lt_kalman_smooth(&kalman, rows, stream, result, error);
    if (!status)
        lt_exact_estimate(job, job->method, kalman.loglik, &result->estimate);
    lt_arena_free(&arena);
    return status;
}

latens_status lt_exact_smooth(const lt_ssm_job *job, const lt_rows *rows,
                              latens_ssm_smoothed *result, latens_error *error)
{
    fill_infinite(result->ancestors, rows->n);
    fill_infinite(result->ess, rows->n);
    return smooth(job, rows, lt_ssm_job_stream(job, LT_FOR_PICKS, 0), result, error);
}

latens_status lt_exact_draw_path(lt_exact *exact, const double *params, lt_stream stream,
                                 double *path, latens_error *error)
{
    lt_ssm_job job = *exact->job;
    job.params = params;
    return smooth(&job, exact->rows, stream, &(latens_ssm_smoothed){.draws = 1, .paths = path},
                  error);
}

/* ---- Forecasts ---- */

static latens_status draw_normal(const void *kalman, lt_stream stream, size_t count,
                                 double *const *history, latens_error *error)
{
    return lt_kalman_draw_history(kalman, stream, count, history, error);
}

static latens_status summarise_normal(const void *kalman, const lt_rows *rows,
                                      const lt_rows *inputs, const latens_ssm_summary *summary,
                                      latens_error *error)
{
    return lt_kalman_forecast(kalman, rows, inputs, summary, error);
}

latens_status lt_exact_forecast_from(const lt_kalman *kalman, const lt_rows *inputs,
                                     latens_ssm_simulated *result, latens_error *error)
{
    bool exact = lt_kalman_can_forecast(kalman->job->model);
    lt_origin origin = {kalman->job, &kalman->system.course, kalman, draw_normal,
                        exact ? summarise_normal : NULL};
    lt_exact_estimate(kalman->job, LT_BY_KALMAN, kalman->loglik, &result->estimate);
    result->estimate.exact = exact;
    return lt_forecast_from(&origin, inputs, result, error);
}

latens_status lt_exact_forecast(const lt_ssm_job *job, const lt_rows *rows,
                                latens_ssm_simulated *result, latens_error *error)
{
    lt_exact *exact;
    latens_status status = lt_exact_new(job, rows, &exact, error);
    if (!status)
        status = lt_kalman_run(&exact->kalman, rows, job->inputs, NULL, NULL, error);
    if (!status)
        status = lt_exact_forecast_from(&exact->kalman, job->inputs, result, error);
    lt_exact_free(exact);
    return status;
}
