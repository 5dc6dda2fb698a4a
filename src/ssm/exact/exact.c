#include "ssm/exact/exact.h"

#include "base/error.h"
#include "run/checkpoint.h"
#include "ssm/exact/finite.h"
#include "ssm/exact/kalman.h"
#include "ssm/simulate.h"

#include <math.h>

/* The cases that the chain may go through: unasked, about as long as a particle filter takes. */
enum { FEW_CASES = 1 << 21, CASES_FOR_ROW = 1000, MOST_CASES = 1 << 26 };

static const char chain_pass[] = "the pass of the method \"chain\"";

latens_status lt_exact_choose(lt_ssm_job *job, const lt_rows *rows, lt_arena *arena,
                              latens_error *error)
{
    const lt_lang_program *program = job->model->program;
    if (!job->automatic || job->likelihood_method != LT_BY_PARTICLES || !program ||
        lt_lang_program_structure(program)->endless)
        return LATENS_OK;
    lt_finite finite;
    size_t budget = lt_min(MOST_CASES, FEW_CASES + CASES_FOR_ROW * rows->n);
    latens_status status = lt_finite_init(&finite, job, rows, budget, error);
    if (!status && arena && !(job->explored = lt_arena_copy(arena, &finite, 1, sizeof finite)))
        status = lt_fail_memory(error);
    if (!job->explored)
        lt_finite_free(&finite);
    if (!status)
        job->method = job->likelihood_method = LT_BY_CHAIN;
    /* A bad argument may lie where the data rules it out; if not, the particles will meet it. */
    return status == LATENS_LIMIT || status == LATENS_INPUT ? LATENS_OK : status;
}

void lt_exact_forget(const lt_ssm_job *job)
{
    if (job->explored)
        lt_finite_free(job->explored);
}

static latens_status open_chain(lt_finite *finite, const lt_ssm_job *job, const lt_rows *rows,
                                latens_error *error)
{
    if (job->explored && job->explored->params == job->params && job->explored->job) {
        *finite = *job->explored;
        *job->explored = (lt_finite){0};
        return LATENS_OK;
    }
    latens_status status = lt_finite_init(finite, job, rows, MOST_CASES, error);
    if (status == LATENS_LIMIT)
        lt_error_within(error, "the chain cannot run this model");
    if (status == LATENS_LIMIT && job->not_kalman && error) {
        latens_error chain = *error;
        return lt_fail(error, status, "the Kalman filter cannot run this model: %s; and %s",
                       job->not_kalman, chain.message);
    }
    return status;
}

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
    if (job->likelihood_method == LT_BY_KALMAN)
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

static latens_status chain_loglik(const lt_exact *exact, const double *params, double *loglik,
                                  latens_error *error)
{
    lt_ssm_job job = *exact->job;
    job.params = params;
    if (job.saved)
        lt_checkpoint_decline(chain_pass);
    lt_finite finite;
    lt_chain_job run = {LT_CHAIN_FILTER, .impossible_is_minus_inf = true};
    latens_status status = open_chain(&finite, &job, exact->rows, error);
    if (!status)
        status = lt_finite_run(&finite, &run, error);
    lt_finite_free(&finite);
    *loglik = run.loglik;
    return status;
}

static void archive_nothing(lt_archive *archive, void *context, size_t n_done)
{
    (void)archive, (void)context, (void)n_done;
}

latens_status lt_exact_loglik(lt_exact *exact, const double *params, double *loglik,
                              latens_error *error)
{
    if (exact->job->likelihood_method == LT_BY_CHAIN)
        return chain_loglik(exact, params, loglik, error);
    lt_kalman_restart(&exact->kalman, params);
    lt_row_watcher watcher = {.archive = exact->job->saved ? archive_nothing : NULL};
    latens_status status =
        lt_kalman_run(&exact->kalman, exact->rows, exact->job->inputs, watcher, error);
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

static latens_status chain_filter(const lt_ssm_job *job, const lt_rows *rows,
                                  latens_ssm_filtered *result, latens_error *error)
{
    lt_finite finite;
    double loglik = 0;
    latens_status status = open_chain(&finite, job, rows, error);
    if (!status)
        status = open_filtered(job, rows->n, result, error);
    if (!status)
        status = lt_finite_filter(&finite, result, &loglik, error);
    lt_exact_estimate(job, LT_BY_CHAIN, loglik, &result->estimate);
    lt_finite_free(&finite);
    return status;
}

latens_status lt_exact_filter(const lt_ssm_job *job, const lt_rows *rows,
                              latens_ssm_filtered *result, latens_error *error)
{
    if (job->method == LT_BY_CHAIN) {
        lt_checkpoint_decline(chain_pass);
        return chain_filter(job, rows, result, error);
    }
    lt_exact *exact;
    latens_status status = lt_exact_new(job, rows, &exact, error);
    if (!status)
        status = lt_exact_update(&exact->kalman, rows, result, error);
    lt_exact_free(exact);
    return status;
}

static latens_status chain_smooth(const lt_ssm_job *job, const lt_rows *rows, lt_stream stream,
                                  latens_ssm_smoothed *result, latens_error *error)
{
    lt_finite finite;
    double loglik = 0;
    latens_status status = open_chain(&finite, job, rows, error);
    if (!status)
        status = lt_finite_smooth(&finite, stream, result, &loglik, error);
    lt_exact_estimate(job, LT_BY_CHAIN, loglik, &result->estimate);
    lt_finite_free(&finite);
    return status;
}

static latens_status kalman_smooth(const lt_ssm_job *job, const lt_rows *rows, lt_stream stream,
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
    lt_checkpoint_decline("exact smoothing");
    fill_infinite(result->ancestors, rows->n);
    fill_infinite(result->ess, rows->n);
    lt_stream stream = lt_ssm_job_stream(job, LT_FOR_PICKS, 0);
    return job->method == LT_BY_CHAIN ? chain_smooth(job, rows, stream, result, error)
                                      : kalman_smooth(job, rows, stream, result, error);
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
    lt_launch origin = {kalman->job, &kalman->system.course, kalman, draw_normal,
                        exact ? summarise_normal : NULL};
    lt_exact_estimate(kalman->job, LT_BY_KALMAN, kalman->loglik, &result->estimate);
    result->estimate.exact = exact;
    return lt_forecast_from(&origin, inputs, result, error);
}

static latens_status chain_forecast(const lt_ssm_job *job, const lt_rows *rows,
                                    latens_ssm_simulated *result, latens_error *error)
{
    lt_finite finite;
    double loglik = 0;
    latens_status status = open_chain(&finite, job, rows, error);
    if (!status)
        status = lt_finite_forecast(&finite, result, &loglik, error);
    lt_exact_estimate(job, LT_BY_CHAIN, loglik, &result->estimate);
    result->estimate.exact = false;
    lt_finite_free(&finite);
    return status;
}

latens_status lt_exact_forecast(const lt_ssm_job *job, const lt_rows *rows,
                                latens_ssm_simulated *result, latens_error *error)
{
    if (job->method == LT_BY_CHAIN)
        return chain_forecast(job, rows, result, error);
    lt_exact *exact;
    latens_status status = lt_exact_new(job, rows, &exact, error);
    if (!status)
        status = lt_kalman_run(&exact->kalman, rows, job->inputs, (lt_row_watcher){0}, error);
    if (!status)
        status = lt_exact_forecast_from(&exact->kalman, job->inputs, result, error);
    lt_exact_free(exact);
    return status;
}
