/* The likelihood alone. Replicates need not keep in step, so a thread takes one through all the
 * rows, and only as many are in memory as there are threads. Under a checkpoint they go in squads
 * that stop together. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "ssm/begin.h"
#include "ssm/ensemble.h"
#include "ssm/exact/exact.h"
#include "ssm/panel.h"

#include <math.h>

/* A squad's size is part of what is saved, so it does not depend on the threads. */
enum { MOST_IN_SQUAD = 256, SQUAD_PARTICLES = 1 << 20, MOVES_IN_STEP = 1 << 20 };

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
        status = lt_ensemble_run(&single, (lt_row_watcher){0}, &failure);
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

struct squad {
    const struct runs *runs;
    lt_ensemble *members;
    size_t count, n_done, end; /* the last two count rows */
};

static latens_status march(void *context, size_t member, size_t worker, latens_error *error)
{
    (void)worker;
    const struct squad *squad = context;
    lt_ensemble *single = &squad->members[member];
    latens_status status = LATENS_OK;
    while (!status && single->tally.n_rows < squad->end && single->tally.loglik != -INFINITY)
        status = lt_ensemble_advance(single, error);
    return status == LATENS_IMPOSSIBLE && single->tally.loglik == -INFINITY ? LATENS_OK : status;
}

static latens_status take_rows(void *state, latens_progress *progress, bool *finished,
                               latens_error *error)
{
    struct squad *squad = state;
    const lt_ssm_job *job = &squad->runs->job;
    size_t n_rows = squad->runs->rows.n, stride = MOVES_IN_STEP / (job->particles + LT_BLOCK);
    bool slow = job->model->serial || job->model->declared->time.has_step;
    squad->end = lt_min(n_rows, squad->n_done + 1 + (slow ? 0 : stride));
    size_t n_workers = lt_workers_for_filters(job, squad->count);
    latens_status status = lt_parallel_for(squad->count, n_workers, march, squad, error);
    progress->done = squad->n_done = squad->end;
    progress->total = n_rows;
    progress->objective = squad->members->tally.loglik;
    *finished = squad->end == n_rows;
    return status;
}

static void archive_squad(lt_archive *archive, void *state)
{
    struct squad *squad = state;
    lt_archive_size(archive, "rows done", &squad->n_done, squad->runs->rows.n);
    for (size_t i = 0; i < squad->count; i++)
        lt_ensemble_archive(archive, &squad->members[i], squad->n_done == squad->runs->rows.n);
}

static latens_status run_squad(const struct runs *runs, size_t first, size_t count,
                               latens_error *error)
{
    struct squad squad = {.runs = runs, .members = lt_alloc(count, sizeof(lt_ensemble))};
    latens_status status = squad.members ? LATENS_OK : lt_fail_memory(error);
    for (; squad.count < count && !status; squad.count++) {
        lt_ensemble *single = &squad.members[squad.count];
        status =
            lt_ensemble_init(single, &runs->job, first + squad.count, 1, LT_WEIGHTS_ONLY, error);
        if (!status)
            lt_ensemble_attach(single, &runs->rows);
    }
    if (!status)
        status = lt_run(
            &(lt_job){
                .name = "filter", .state = &squad, .step = take_rows, .archive = archive_squad},
            error);
    for (size_t i = 0; i < squad.count; i++) {
        runs->tallies[first + i] = squad.members[i].tally;
        runs->logliks[first + i] = squad.members[i].tally.loglik;
        lt_ensemble_free(&squad.members[i]);
    }
    lt_free(squad.members);
    return status;
}

static latens_status run_squads(const struct runs *runs, latens_error *error)
{
    size_t n = runs->job.replicates;
    size_t size = lt_min(lt_ceil_div(SQUAD_PARTICLES, runs->job.particles), MOST_IN_SQUAD);
    latens_status status = LATENS_OK;
    lt_meter meter;
    lt_meter_open_parts(&meter, "replicates", lt_ceil_div(n, size));
    for (size_t first = 0; first < n && !status; first += size) {
        status = run_squad(runs, first, lt_min(size, n - first), error);
        lt_meter_next_part(&meter);
    }
    lt_meter_close(&meter);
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
    latens_status status = lt_checkpoint_in_force() ? run_squads(runs, error)
                                                    : lt_parallel_parts("replicates", n, n_workers,
                                                                        run_replicate, runs, error);
    if (status)
        return status;
    const lt_tally *worst = runs->tallies;
    for (const lt_tally *tally = runs->tallies; tally < runs->tallies + n; tally++)
        worst = tally->min_ess < worst->min_ess ? tally : worst;
    lt_estimate(job, runs->logliks, worst, estimate);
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
    const lt_ssm_call call = {.model = model, .data = data, .options = options};
    latens_status status = lt_ssm_begin(&call, &arena, &runs.job, &runs.rows, error);
    runs.job.saved = true;
    if (!status && runs.job.likelihood_method == LT_BY_PARTICLES) {
        do
            status = run_all(&runs, &arena, estimate, error);
        while (lt_ssm_grow(&runs.job, &runs.rows, status, estimate));
    } else if (!status) {
        status = run_exact(&runs.job, &runs.rows, estimate, error);
    }
    lt_ssm_end(&runs.job, &arena);
    return status;
}
