/* Mean field: coordinate ascent, over independent distributions q, on the bound
 *
 *     log Z >= E_q[log weight(x)] + entropy(q),    q_v(k) <- exp E_q[log weight(x) | x_v = k]
 *
 * A zero that q can reach makes the bound -inf. So with zeros, a first run counts them as merely
 * small, and a second starts from states of non-zero weight that the first one favours. */
#include "base/error.h"
#include "graph/approximate/estimate.h"
#include "graph/approximate/means.h"
#include "graph/approximate/support.h"

enum { MOST_SWEEPS = 1000, SOFT_SWEEPS = 50 };
/* In the first run, a zero counts as this far below its table's least weight, in logs. */
static const double soft_depth = 10;

typedef struct ascent {
    lt_estimate *estimate;
    lt_blocks blocks;
    lt_means means;
    lt_means_stage stage;
    double *scratch, *results; /* the latter by task */
    size_t scratch_size;
} ascent;

static void run_task(void *context, size_t first, size_t end, size_t task, size_t worker)
{
    const ascent *job = context;
    job->results[task] =
        LT_KERNELS(lt_means_kernels)
            ->run(&job->means, job->stage, first, end, job->scratch + worker * job->scratch_size);
}

static latens_status run_stage(ascent *job, lt_means_stage stage, latens_error *error)
{
    job->stage = stage;
    return lt_blocks_sweep(&job->blocks, run_task, job, error);
}

static latens_status sweep(void *state, bool *settled, latens_error *error)
{
    ascent *job = state;
    latens_status status = run_stage(job, LT_MEANS_UPDATE, error);
    *settled = true;
    for (size_t task = 0; task < job->blocks.n_tasks; task++)
        *settled &= job->results[task] <= job->estimate->request->options.tol;
    return status;
}

static latens_status start_off_zeros(ascent *job, latens_error *error)
{
    lt_field *field = &job->estimate->field;
    int32_t *states = LT_NEW(&field->arena, int32_t, field->n_variables);
    latens_status status = states ? LATENS_OK : lt_fail_memory(error);
    bool settled = false;
    job->means.depth = soft_depth;
    for (size_t i = 0; i < SOFT_SWEEPS && !status && !settled; i++) {
        status = sweep(job, &settled, error);
        settled |= graph_out_of_time(job->estimate->request);
    }
    job->means.depth = INFINITY;
    if (!status)
        status = lt_support_find(field, job->means.q, NULL, job->estimate->request->deadline,
                                 states, 1, error);
    for (size_t v = 0; v < field->n_variables && !status; v++) {
        for (size_t k = 0; k < field->n_states[v]; k++)
            job->means.q[field->state_start[v] + k] = k == (size_t)states[v];
    }
    return status;
}

latens_status lt_mean_field(lt_estimate *estimate, latens_error *error)
{
    lt_field *field = &estimate->field;
    ascent job = {.estimate = estimate};
    latens_status status =
        field->width && !lt_field_has_zeros(field) ? LATENS_OK : lt_field_link(field, error);
    if (status || !lt_blocks_build(field, 1, NULL, &job.blocks))
        return status ? status : lt_fail_memory(error);
    lt_means_lay_out(field, job.blocks.members, estimate->probs, &job.means);
    job.scratch_size =
        lt_round_up(job.blocks.most_states, LT_MOST_LANES) + 2 * (size_t)LT_MOST_LANES;
    job.scratch = LT_NEW(&field->arena, double, job.blocks.n_workers *job.scratch_size);
    job.results = LT_ZEROED(&field->arena, double, job.blocks.n_tasks);
    if (field->arena.failed)
        return lt_fail_memory(error);
    lt_random_uniforms(lt_stream_from_seed(estimate->request->seed), 0,
                       field->state_start[field->n_variables], job.means.q);
    status = run_stage(&job, LT_MEANS_START, error);
    if (!status && lt_field_has_zeros(field))
        status = start_off_zeros(&job, error);
    if (!status)
        status = lt_iterate(estimate, MOST_SWEEPS, sweep, &job, error);
    if (!status)
        status = run_stage(&job, LT_MEANS_MEASURE, error);
    double bound = field->log_constant;
    for (size_t task = 0; task < job.blocks.n_tasks; task++)
        bound += job.results[task];
    estimate->outcome->lower = estimate->outcome->log_value = bound;
    return status;
}
