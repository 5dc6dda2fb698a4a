/* Smoothing by ancestry: a particle weighs as much as all its descendants in a later row. That is
 * the last row or, at a fixed lag (Kitagawa and Sato 2001), a nearer one. */
#include "base/error.h"
#include "base/monitor.h"
#include "ssm/ancestry.h"
#include "ssm/smooth/smoother.h"

#include <string.h>

struct tracer {
    lt_smoother *smoother;
    lt_ancestry tree; /* of all replicates' particles together */
    size_t lag, n_summarised;
    double *pooled, *parent_weights;
    int32_t *parents, *picks;
};

/* Hands the weights and the picks of a row on to the row before. */
static void step_back(struct tracer *tracer, size_t row, size_t n_picks)
{
    const lt_generation *nodes = &tracer->tree.generations[row];
    double *weights = tracer->parent_weights;
    if (!nodes->parents)
        return;
    for (size_t d = 0; d < n_picks; d++)
        tracer->picks[d] = nodes->parents[tracer->picks[d]];
    memset(weights, 0, nodes[-1].n * sizeof *weights);
    for (size_t i = 0; i < nodes->n; i++)
        weights[nodes->parents[i]] += tracer->smoother->weights[i];
    tracer->parent_weights = tracer->smoother->weights;
    tracer->smoother->weights = weights;
}

/* Goes back from the latest row, and summarises those before `end` that still lack it. With picks
 * it goes all the way, and writes the paths. */
static latens_status trace_back(struct tracer *tracer, size_t end, size_t n_picks,
                                latens_error *error)
{
    lt_smoother *smoother = tracer->smoother;
    size_t first = n_picks ? 0 : tracer->n_summarised;
    latens_status status = LATENS_OK;
    lt_ensemble_weights(&smoother->ensemble, smoother->weights);
    for (size_t row = tracer->tree.n_generations; row-- > first && !status;) {
        const lt_generation *nodes = &tracer->tree.generations[row];
        for (size_t v = 0; v < smoother->n_values; v++)
            smoother->values[v] = nodes->values + v * nodes->n;
        if (n_picks)
            lt_smoother_write_paths(smoother, row, tracer->picks);
        status = lt_check_cancel(error);
        if (!status && row >= tracer->n_summarised && row < end)
            status = lt_smoother_summarise(smoother, row, nodes->n, error);
        if (row > first)
            step_back(tracer, row, n_picks);
    }
    tracer->n_summarised = end;
    return status;
}

static latens_status finish(struct tracer *tracer, latens_error *error)
{
    lt_smoother *smoother = tracer->smoother;
    size_t n_picks = smoother->result->paths ? smoother->result->draws : 0;
    if (n_picks) {
        lt_ensemble_weights(&smoother->ensemble, smoother->weights);
        lt_pick(smoother->weights, smoother->n, lt_ssm_job_stream(smoother->job, LT_FOR_PICKS, 0),
                n_picks, tracer->picks);
    }
    latens_status status = lt_ancestry_prune(&tracer->tree, error);
    return status ? status : trace_back(tracer, smoother->rows->n, n_picks, error);
}

static latens_status grow_tree(void *context, size_t row, latens_error *error)
{
    struct tracer *tracer = context;
    lt_smoother *smoother = tracer->smoother;
    const lt_ensemble *ensemble = &smoother->ensemble;
    lt_ensemble_values(ensemble, tracer->pooled, smoother->values);
    bool resampled = lt_ensemble_resampled(ensemble);
    if (resampled)
        lt_ensemble_parents(ensemble, tracer->parents);
    latens_status status = lt_ancestry_add(&tracer->tree, smoother->values, smoother->n,
                                           resampled ? tracer->parents : NULL, error);
    if (!status)
        status = lt_check_particle_memory(lt_ancestry_bytes(&tracer->tree),
                                          "the particles' ancestry", error);
    size_t lag = tracer->lag;
    if (!status && lag && row >= lag && row - lag >= tracer->n_summarised + lag / 4)
        status = trace_back(tracer, row - lag + 1, 0, error);
    return !status && row + 1 == smoother->rows->n ? finish(tracer, error) : status;
}

/* After the last row the paths stand for the tree. */
static void archive_tracer(lt_archive *archive, void *context, size_t n_done)
{
    struct tracer *tracer = context;
    const lt_smoother *smoother = tracer->smoother;
    const latens_ssm_smoothed *result = smoother->result;
    lt_archive_size(archive, "summarised", &tracer->n_summarised, n_done);
    lt_smoother_archive(archive, smoother, 0, tracer->n_summarised);
    if (n_done < smoother->rows->n)
        lt_ancestry_archive(archive, &tracer->tree, n_done, smoother->n);
    else if (lt_archive_require(archive, tracer->n_summarised == n_done, "summarised"))
        lt_archive_column(archive, "paths", result->paths, (lt_result_rows){.end = n_done},
                          smoother->n_values * result->draws);
}

latens_status lt_smooth_by_tracing(lt_smoother *smoother, size_t lag, latens_error *error)
{
    lt_arena *arena = &smoother->arena;
    size_t n = smoother->n, n_picks = smoother->result->paths ? smoother->result->draws : 0;
    struct tracer tracer = {smoother,
                            {.n_values = smoother->n_values},
                            lag,
                            .parent_weights = LT_NEW(arena, double, n),
                            .parents = LT_NEW(arena, int32_t, n),
                            .picks = LT_NEW(arena, int32_t, n_picks)};
    if (smoother->job->replicates > 1)
        tracer.pooled = LT_NEW(arena, double, lt_times(n, smoother->n_values));
    lt_row_watcher watcher = {grow_tree, archive_tracer, &tracer};
    latens_status status =
        arena->failed ? lt_fail_memory(error) : lt_smoother_filter(smoother, watcher, error);
    lt_ancestry_free(&tracer.tree);
    return status;
}
