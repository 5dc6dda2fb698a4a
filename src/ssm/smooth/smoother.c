#include "ssm/smooth/smoother.h"

#include "base/error.h"

latens_status lt_smoother_init(lt_smoother *smoother, const lt_ssm_job *job, const lt_rows *rows,
                               latens_ssm_smoothed *result, latens_error *error)
{
    *smoother = (lt_smoother){.job = job,
                              .rows = rows,
                              .result = result,
                              .n = job->particles * job->replicates,
                              .n_values = job->model->description.n_values};
    lt_arena *arena = &smoother->arena;
    latens_status status =
        lt_ensemble_init(&smoother->ensemble, job, 0, job->replicates, LT_WITH_VALUES, error);
    if (!status)
        status = lt_summariser_init(&smoother->summariser, &result->summary, smoother->n_values,
                                    smoother->n, arena, error);
    if (status)
        return status;
    lt_ensemble_attach(&smoother->ensemble, rows);
    smoother->values = LT_NEW(arena, const double *, smoother->n_values);
    smoother->weights = LT_NEW(arena, double, smoother->n);
    smoother->ess = result->ess ? result->ess : LT_NEW(arena, double, rows->n);
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

void lt_smoother_free(lt_smoother *smoother)
{
    lt_ensemble_free(&smoother->ensemble);
    lt_arena_free(&smoother->arena);
}

struct relay {
    const lt_smoother *smoother;
    lt_row_watcher watcher;
};

static latens_status pass_on(void *context, size_t row, latens_error *error)
{
    const struct relay *relay = context;
    double *times = relay->smoother->result->summary.times;
    if (times)
        times[row] = lt_ensemble_course(&relay->smoother->ensemble)->clock.time;
    return relay->watcher.after_row(relay->watcher.context, row, error);
}

static void archive_relay(lt_archive *archive, void *context, size_t n_done)
{
    const struct relay *relay = context;
    lt_archive_column(archive, "times", relay->smoother->result->summary.times,
                      (lt_result_rows){.end = n_done}, 1);
    relay->watcher.archive(archive, relay->watcher.context, n_done);
}

void lt_smoother_archive(lt_archive *archive, const lt_smoother *smoother, size_t first, size_t end)
{
    latens_ssm_smoothed result = *smoother->result;
    result.ess = smoother->ess;
    lt_archive_smoothed(archive, &result, (lt_result_rows){first, end, smoother->n_values, 0});
}

latens_status lt_smoother_filter(lt_smoother *smoother, lt_row_watcher watcher, latens_error *error)
{
    lt_ensemble *ensemble = &smoother->ensemble;
    struct relay relay = {smoother, watcher};
    latens_status status = lt_ensemble_run(
        ensemble, (lt_row_watcher){pass_on, watcher.archive ? archive_relay : NULL, &relay}, error);
    if (!status)
        lt_estimate(ensemble->job, ensemble->logliks, &ensemble->tally,
                    &smoother->result->estimate);
    return status;
}

latens_status lt_smoother_summarise(const lt_smoother *smoother, size_t row, size_t n,
                                    latens_error *error)
{
    const double *weights = smoother->weights;
    size_t n_ancestors = 0;
    for (size_t i = 0; i < n; i++)
        n_ancestors += weights[i] > 0;
    if (smoother->result->ancestors)
        smoother->result->ancestors[row] = (double)n_ancestors;
    /* The weighted mean of the weights is the sum of their squares over their sum. */
    lt_moments own = LT_KERNELS(lt_weight_kernels)->moments(weights, weights, n, 0);
    smoother->ess[row] = own.weight / own.mean;
    lt_sample sample = {n, smoother->n_values, smoother->values, weights};
    return lt_summarise(&smoother->summariser, &sample, row, error);
}

void lt_smoother_write_paths(const lt_smoother *smoother, size_t row, const int32_t *picks)
{
    const latens_ssm_smoothed *result = smoother->result;
    for (size_t v = 0; result->paths && v < smoother->n_values; v++)
        LT_KERNELS(lt_weight_kernels)
            ->gather(smoother->values[v], picks, result->draws,
                     result->paths + (row * smoother->n_values + v) * result->draws);
}
