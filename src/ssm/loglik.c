/* The likelihood alone. Replicates need not keep in step, so a thread takes one through all the
 * rows, and only as many are in memory as there are threads. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "ssm/ensemble.h"
#include "ssm/exact/exact.h"
#include "ssm/panel.h"

#include <math.h>

struct runs {
    lt_ssm_job job;
    lt_rows rows;
    double *logliks;
    lt_tally *tallies;
};

static latens_status run_replicate(void *context, size_t replicate, size_t worker,
                                   latens_error *error)
{
    (void)worker;
    struct runs *runs = context;
    lt_ensemble single;
    latens_error failure;
    latens_status status =
        lt_ensemble_init(&single, &runs->job, replicate, 1, LT_WEIGHTS_ONLY, &failure);
    if (!status) {
        lt_ensemble_attach(&single, &runs->rows);
        status = lt_ensemble_run(&single, NULL, NULL, &failure);
    }
    runs->tallies[replicate] = single.tally;
    runs->logliks[replicate] = single.tally.loglik;
    lt_ensemble_free(&single);
    if (status == LATENS_IMPOSSIBLE && runs->logliks[replicate] == -INFINITY)
        return LATENS_OK;
    if (status && error)
        *error = failure;
    return status;
}

static latens_status run_all(struct runs *runs, lt_arena *arena, latens_ssm_estimate *estimate,
                             latens_error *error)
{
    const lt_ssm_job *job = &runs->job;
    size_t n = job->replicates, n_workers = job->model->serial ? 1 : lt_workers_for(n);
    if (lt_check_particle_memory(lt_times(lt_filter_bytes(job), n_workers), "", NULL))
        n_workers = 1;
    runs->logliks = LT_NEW(arena, double, n);
    runs->tallies = LT_NEW(arena, lt_tally, n);
    if (arena->failed)
        return lt_fail_memory(error);
    latens_status status =
        lt_parallel_parts("replicates", n, n_workers, run_replicate, runs, error);
    if (status)
        return status;
    const lt_tally *worst = runs->tallies;
    for (const lt_tally *tally = runs->tallies; tally < runs->tallies + n; tally++)
        worst = tally->min_ess < worst->min_ess ? tally : worst;
    lt_estimate(runs->logliks, n, worst, estimate);
    return LATENS_OK;
}

static latens_status run_exact(const lt_ssm_job *job, const lt_rows *rows,
                               latens_ssm_estimate *estimate, latens_error *error)
{
    lt_exact *exact;
    double loglik = 0;
    latens_status status = lt_exact_new(job, rows, &exact, error);
    if (!status)
        status = lt_exact_loglik(exact, job->params, &loglik, error);
    if (!status)
        lt_exact_estimate(job, job->likelihood_method, loglik, estimate);
    lt_exact_free(exact);
    return status;
}

latens_status latens_ssm_loglik(const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, latens_ssm_estimate *estimate,
                                latens_error *error)
{
    if (lt_has_series(data))
        return lt_on_each_series(LT_LOGLIK, model, data, options, estimate, error);
    lt_arena arena = {0};
    struct runs runs;
    latens_status status = lt_ssm_job_init(&runs.job, model, options, &arena, error);
    if (!status)
        status = lt_rows_of_data(model, data, runs.job.inputs, &arena, &runs.rows, error);
    if (!status)
        status = lt_exact_choose(&runs.job, &runs.rows, error);
    if (!status)
        status = runs.job.likelihood_method == LT_BY_PARTICLES
                     ? run_all(&runs, &arena, estimate, error)
                     : run_exact(&runs.job, &runs.rows, estimate, error);
    lt_arena_free(&arena);
    return status;
}
