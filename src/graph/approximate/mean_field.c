/* Mean field: coordinate ascent, over independent distributions q, on the bound
 *
 *     log Z >= E_q[log weight(x)] + entropy(q),    q_v(k) <- exp E_q[log weight(x) | x_v = k]
 *
 * A zero that q can reach makes the bound -inf. So with zeros, a first run counts them as merely
 * small, and a second starts from states of non-zero weight that the first one favours. */
#include "base/error.h"
#include "graph/approximate/blocks.h"
#include "graph/approximate/estimate.h"
#include "graph/approximate/support.h"
#include "graph/exact/tensor.h"

#include <string.h>

enum { MOST_SWEEPS = 1000, SOFT_SWEEPS = 50 };
/* In the first run, a zero counts as this far below its table's least weight, in logs. */
static const double soft_depth = 10;

typedef struct ascent {
    lt_estimate *estimate;
    lt_blocks blocks;
    double *q, *scratch;
    double *results; /* by task: the largest change, or a part of the bound */
    double depth;
} ascent;

typedef struct expectation {
    const lt_field *field;
    const double *q, *logs;
    const uint32_t *end; /* of the scope */
    uint32_t variable, state;
    double floor;
} expectation;

/* Of the table's log, over the scope from `scope` on, with one variable held in its state. */
static double expect(const expectation *work, const uint32_t *scope, size_t entry)
{
    if (scope == work->end)
        return work->logs[entry] > work->floor ? work->logs[entry] : work->floor;
    size_t count = work->field->n_states[*scope];
    if (*scope == work->variable)
        return expect(work, scope + 1, entry * count + work->state);
    const double *q = work->q + work->field->state_start[*scope];
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += q[k] > 0 ? q[k] * expect(work, scope + 1, entry * count + k) : 0;
    return sum;
}

static void add_pair(const lt_log_table *table, bool first, const double *restrict other,
                     size_t n_other, double *restrict sums, size_t count)
{
    if (table->form == LT_TABLE_POTTS) {
        for (size_t k = 0; k < count; k++)
            sums[k] += table->diagonal - table->cap * (1 - other[k]);
    } else if (!first || table->form == LT_TABLE_LINEAR) {
        for (size_t j = 0; j < n_other; j++) {
            for (size_t k = 0; k < count; k++)
                sums[k] += other[j] * table->logs[j * count + k];
        }
    } else {
        for (size_t j = 0; j < n_other; j++) {
            for (size_t k = 0; k < count; k++)
                sums[k] += other[j] * table->logs[k * n_other + j];
        }
    }
}

/* Adds E_q[log table | x_v = k] to sums[k]. */
static void add_factor(const ascent *job, uint32_t factor, uint32_t v, double *sums)
{
    const lt_field *field = &job->estimate->field;
    const lt_log_table *table = field_table(field, factor);
    const uint32_t *scope = field_scope(field, factor);
    size_t arity = field_arity(field, factor);
    if (arity == 2 && !table->has_zeros) {
        uint32_t u = scope[scope[0] == v];
        add_pair(table, scope[0] == v, job->q + field->state_start[u], field->n_states[u], sums,
                 field->n_states[v]);
        return;
    }
    expectation work = {field, job->q, table->logs, scope + arity, v, 0, table->least - job->depth};
    for (; work.state < field->n_states[v]; work.state++)
        sums[work.state] += sums[work.state] > -INFINITY ? expect(&work, scope, 0) : 0;
}

static void update(void *context, size_t first, size_t end, size_t task, size_t worker)
{
    const ascent *job = context;
    const lt_field *field = &job->estimate->field;
    double *const scratch = job->scratch + worker * job->blocks.most_states, *next = scratch;
    for (size_t m = first; m < end; m++) {
        uint32_t v = job->blocks.members[m].variable, count = field->n_states[v];
        for (size_t k = 0; k < count; k++)
            next[k] = field_node(field, v)[k];
        for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++)
            add_factor(job, field->factors_of[i], v, next);
        double peak = -INFINITY;
        for (size_t k = 0; k < count; k++)
            peak = next[k] > peak ? next[k] : peak;
        for (size_t k = 0; k < count; k++)
            *next++ -= peak;
    }
    LT_KERNELS(lt_tensor_kernels)->exp(scratch, (size_t)(next - scratch));
    double change = 0;
    next = scratch;
    for (size_t m = first; m < end; m++) {
        uint32_t v = job->blocks.members[m].variable, count = field->n_states[v];
        double *q = job->q + field->state_start[v], sum = 0;
        for (size_t k = 0; k < count; k++)
            sum += next[k];
        for (size_t k = 0; k < count; k++) {
            double fresh = *next++ / sum;
            change = fabs(fresh - q[k]) > change ? fabs(fresh - q[k]) : change;
            q[k] = fresh;
        }
    }
    job->results[task] = change;
}

static latens_status sweep(void *state, bool *settled, latens_error *error)
{
    ascent *job = state;
    latens_status status = lt_blocks_sweep(&job->blocks, update, job, error);
    *settled = true;
    for (size_t task = 0; task < job->blocks.n_tasks; task++)
        *settled &= job->results[task] <= job->estimate->request->options.tol;
    return status;
}

/* Each factor is counted at its last variable. */
static void measure(void *context, size_t first, size_t end, size_t task, size_t worker)
{
    const ascent *job = context;
    const lt_field *field = &job->estimate->field;
    double *sums = job->scratch + worker * job->blocks.most_states, bound = 0;
    for (size_t m = first; m < end; m++) {
        uint32_t v = job->blocks.members[m].variable;
        memcpy(sums, field_node(field, v), field->n_states[v] * sizeof *sums);
        for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++) {
            uint32_t f = field->factors_of[i];
            if (field->scopes[field->scope_start[f + 1] - 1] == v)
                add_factor(job, f, v, sums);
        }
        const double *q = job->q + field->state_start[v];
        for (size_t k = 0; k < field->n_states[v]; k++)
            bound += q[k] > 0 ? q[k] * (sums[k] - log(q[k])) : 0;
    }
    job->results[task] = bound;
}

/* The nodes' own distributions, a little disturbed so as not to rest on a saddle of symmetry. */
static void start_from_nodes(const ascent *job)
{
    const lt_field *field = &job->estimate->field;
    size_t all_states = field->state_start[field->n_variables];
    lt_random_uniforms(lt_stream_from_seed(job->estimate->request->seed), 0, all_states, job->q);
    for (size_t i = 0; i < all_states; i++)
        job->q[i] = field->nodes[i] + 0.01 * job->q[i];
    const struct lt_tensor_kernels *kernels = LT_KERNELS(lt_tensor_kernels);
    for (size_t v = 0; v < field->n_variables; v++)
        kernels->normalize(job->q + field->state_start[v], field->n_states[v], 1, true);
}

static latens_status start_off_zeros(ascent *job, latens_error *error)
{
    lt_field *field = &job->estimate->field;
    int32_t *states = LT_NEW(&field->arena, int32_t, field->n_variables);
    latens_status status = states ? LATENS_OK : lt_fail_memory(error);
    bool settled = false;
    job->depth = soft_depth;
    for (size_t i = 0; i < SOFT_SWEEPS && !status && !settled; i++) {
        status = sweep(job, &settled, error);
        settled |= graph_out_of_time(job->estimate->request);
    }
    job->depth = INFINITY;
    if (!status)
        status = lt_support_find(field, job->q, NULL, job->estimate->request->deadline, states, 1,
                                 error);
    for (size_t v = 0; v < field->n_variables && !status; v++) {
        for (size_t k = 0; k < field->n_states[v]; k++)
            job->q[field->state_start[v] + k] = k == (size_t)states[v];
    }
    return status;
}

latens_status lt_mean_field(lt_estimate *estimate, latens_error *error)
{
    lt_field *field = &estimate->field;
    ascent job = {estimate, .q = estimate->probs, .depth = INFINITY};
    latens_status status = lt_field_link(field, error);
    if (status || !lt_blocks_build(field, 1, NULL, &job.blocks))
        return status ? status : lt_fail_memory(error);
    if (!job.q)
        job.q = LT_NEW(&field->arena, double, field->state_start[field->n_variables]);
    job.scratch = LT_NEW(&field->arena, double, job.blocks.n_workers *job.blocks.most_states);
    job.results = LT_ZEROED(&field->arena, double, job.blocks.n_tasks);
    if (field->arena.failed)
        return lt_fail_memory(error);
    start_from_nodes(&job);
    if (lt_field_has_zeros(field))
        status = start_off_zeros(&job, error);
    if (!status)
        status = lt_iterate(estimate, MOST_SWEEPS, sweep, &job, error);
    if (!status)
        status = lt_blocks_sweep(&job.blocks, measure, &job, error);
    double bound = field->log_constant;
    for (size_t task = 0; task < job.blocks.n_tasks; task++)
        bound += job.results[task];
    estimate->outcome->lower = estimate->outcome->log_value = bound;
    return status;
}
