/* Smoothing by ancestry: a particle of an earlier row weighs as much as all its descendants in the
 * last one. */
#include "base/error.h"
#include "base/monitor.h"
#include "ssm/ancestry.h"
#include "ssm/ensemble.h"
#include "ssm/exact/exact.h"
#include "ssm/summary.h"

#include <string.h>

struct smoother {
    lt_arena arena;
    lt_ssm_job job;
    lt_rows rows;
    lt_ensemble ensemble;
    const latens_ssm_smoothed *result;
    lt_summariser summariser;
    size_t n, n_values;
    lt_ancestry tree; /* of all replicates' particles together */
    const double **values;
    double *pooled;
    int32_t *parents;
    double *weights, *parent_weights;
    int32_t *picks;
};

static latens_status start(struct smoother *smoother, latens_error *error)
{
    const lt_ssm_job *job = &smoother->job;
    lt_arena *arena = &smoother->arena;
    size_t n = smoother->n = job->particles * job->replicates;
    size_t n_values = smoother->n_values = job->model->description.n_values;
    smoother->tree.n_values = n_values;
    latens_status status =
        lt_ensemble_init(&smoother->ensemble, job, 0, job->replicates, LT_WITH_VALUES, error);
    if (!status)
        status = lt_summariser_init(&smoother->summariser, &smoother->result->summary, n_values, n,
                                    arena, error);
    if (status)
        return status;
    lt_ensemble_attach(&smoother->ensemble, &smoother->rows);
    smoother->values = LT_NEW(arena, const double *, n_values);
    if (job->replicates > 1)
        smoother->pooled = LT_NEW(arena, double, lt_times(n, n_values));
    smoother->parents = LT_NEW(arena, int32_t, n);
    smoother->weights = LT_NEW(arena, double, n);
    smoother->parent_weights = LT_NEW(arena, double, n);
    smoother->picks = LT_NEW(arena, int32_t, smoother->result->paths ? smoother->result->draws : 0);
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

static latens_status grow_tree(void *context, size_t row, latens_error *error)
{
    struct smoother *smoother = context;
    const lt_ensemble *ensemble = &smoother->ensemble;
    double *times = smoother->result->summary.times;
    if (times)
        times[row] = lt_ensemble_course(ensemble)->clock.time;
    lt_ensemble_values(ensemble, smoother->pooled, smoother->values);
    bool resampled = lt_ensemble_resampled(ensemble);
    if (resampled)
        lt_ensemble_parents(ensemble, smoother->parents);
    latens_status status = lt_ancestry_add(&smoother->tree, smoother->values, smoother->n,
                                           resampled ? smoother->parents : NULL, error);
    return status ? status
                  : lt_check_particle_memory(lt_ancestry_bytes(&smoother->tree),
                                             "the particles' ancestry", error);
}

static latens_status record(const struct smoother *smoother, size_t row, latens_error *error)
{
    const latens_ssm_smoothed *result = smoother->result;
    const lt_generation *nodes = &smoother->tree.generations[row];
    size_t n_values = smoother->n_values, n_ancestors = 0;
    for (size_t v = 0; v < n_values; v++) {
        const double *values = smoother->values[v] = nodes->values + v * nodes->n;
        if (result->paths)
            LT_KERNELS(lt_weight_kernels)
                ->gather(values, smoother->picks, result->draws,
                         result->paths + (row * n_values + v) * result->draws);
    }
    const double *weights = smoother->weights;
    for (size_t i = 0; i < nodes->n; i++)
        n_ancestors += weights[i] > 0;
    if (result->ancestors)
        result->ancestors[row] = (double)n_ancestors;
    /* The weighted mean of the weights is the sum of their squares over their sum. */
    lt_moments own = LT_KERNELS(lt_weight_kernels)->moments(weights, weights, nodes->n, 0);
    if (result->ess)
        result->ess[row] = own.weight / own.mean;
    lt_sample sample = {nodes->n, n_values, smoother->values, weights};
    return lt_summarise(&smoother->summariser, &sample, row, error);
}

/* Hands the weights and the picks of a row on to the row before. */
static void step_back(struct smoother *smoother, size_t row)
{
    const lt_generation *nodes = &smoother->tree.generations[row];
    double *weights = smoother->parent_weights;
    if (!nodes->parents)
        return;
    memset(weights, 0, nodes[-1].n * sizeof *weights);
    for (size_t i = 0; i < nodes->n; i++)
        weights[nodes->parents[i]] += smoother->weights[i];
    smoother->parent_weights = smoother->weights;
    smoother->weights = weights;
    for (size_t d = 0; smoother->result->paths && d < smoother->result->draws; d++)
        smoother->picks[d] = nodes->parents[smoother->picks[d]];
}

static latens_status trace_back(struct smoother *smoother, latens_error *error)
{
    lt_ensemble_weights(&smoother->ensemble, smoother->weights);
    if (smoother->result->paths) {
        memcpy(smoother->parent_weights, smoother->weights, smoother->n * sizeof(double));
        lt_pick(smoother->parent_weights, smoother->n,
                lt_ssm_job_stream(&smoother->job, LT_FOR_PICKS, 0), smoother->result->draws,
                smoother->picks);
    }
    latens_status status = lt_ancestry_prune(&smoother->tree, error);
    for (size_t row = smoother->rows.n; row-- > 0 && !status;) {
        status = lt_check_cancel(error);
        if (!status)
            status = record(smoother, row, error);
        if (row)
            step_back(smoother, row);
    }
    return status;
}

latens_status latens_ssm_smooth(const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, latens_ssm_smoothed *result,
                                latens_error *error)
{
    struct smoother smoother = {.result = result};
    const lt_ensemble *ensemble = &smoother.ensemble;
    latens_status status = lt_ssm_job_init(&smoother.job, model, options, &smoother.arena, error);
    if (!status)
        status = lt_rows_of_data(model, data, smoother.job.inputs, &smoother.arena, &smoother.rows,
                                 error);
    if (!status && smoother.job.method != LT_BY_PARTICLES) {
        status = lt_exact_smooth(&smoother.job, &smoother.rows, result, error);
        lt_arena_free(&smoother.arena);
        return status;
    }
    if (!status)
        status = start(&smoother, error);
    if (!status)
        status = lt_ensemble_run(&smoother.ensemble, grow_tree, &smoother, error);
    if (!status)
        status = trace_back(&smoother, error);
    if (!status)
        lt_estimate(ensemble->logliks, ensemble->n_filters, &ensemble->tally, &result->estimate);
    lt_ancestry_free(&smoother.tree);
    lt_ensemble_free(&smoother.ensemble);
    lt_arena_free(&smoother.arena);
    return status;
}
