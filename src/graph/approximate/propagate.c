/* The sweeps of messages.h: all the factors from the same beliefs, then all the beliefs. */
#include "base/error.h"
#include "graph/approximate/affinity.h"
#include "graph/approximate/bundles.h"
#include "graph/approximate/estimate.h"
#include "graph/approximate/lattice.h"
#include "graph/exact/tensor.h"

#include <string.h>

enum { MOST_SWEEPS = 1000, WORK_IN_TASK = 1 << 15 };

typedef struct task_result {
    double change, log_z, slack;
} task_result;

typedef struct propagation {
    lt_estimate *estimate;
    lt_messages messages;
    lt_bundles bundles;
    const double **incoming; /* the messages to each variable, in the order of factors_of */
    size_t n_tasks, n_workers;
    task_result *results;
    double *scratch;
    double *log_sums; /* (factors): log Z_f */
} propagation;

static size_t task_start(const propagation *job, size_t count, size_t task)
{
    return count * task / job->n_tasks;
}

static double *scratch_of(const propagation *job, size_t worker)
{
    return job->scratch + worker * job->bundles.most_states * LT_BUNDLE_SCRATCH;
}

static latens_status update_factors(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    propagation *job = context;
    const struct lt_message_kernels *kernels = LT_KERNELS(lt_message_kernels);
    double change = 0;
    size_t end = task_start(job, job->bundles.count, task + 1);
    for (size_t b = task_start(job, job->bundles.count, task); b < end; b++) {
        double own =
            kernels->update(&job->messages, &job->bundles.items[b], scratch_of(job, worker));
        change = own > change ? own : change;
    }
    job->results[task].change = change;
    return LATENS_OK;
}

static latens_status update_beliefs(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const propagation *job = context;
    const lt_field *field = job->messages.field;
    size_t end = task_start(job, field->n_variables, task + 1);
    for (size_t v = task_start(job, field->n_variables, task); v < end; v++) {
        size_t start = field->state_start[v], first = field->link_start[v];
        size_t last = field->link_start[v + 1];
        for (size_t k = 0; k < field->n_states[v]; k++) {
            double sum = field->nodes[start + k];
            for (size_t i = first; i < last; i++)
                sum += job->incoming[i][k * LT_BUNDLE] *
                       share_of(&job->messages, field->factors_of[i]);
            job->messages.beliefs[start + k] = sum;
        }
    }
    return LATENS_OK;
}

static latens_status in_tasks(propagation *job, lt_task task, latens_error *error)
{
    return lt_parallel_again(job->n_tasks, job->n_workers, task, job, error);
}

static latens_status sweep(void *state, bool *settled, latens_error *error)
{
    propagation *job = state;
    latens_status status = in_tasks(job, update_factors, error);
    *settled = true;
    for (size_t task = 0; task < job->n_tasks; task++)
        *settled &= job->results[task].change <= job->estimate->request->options.tol;
    return status ? status : in_tasks(job, update_beliefs, error);
}

static latens_status normalize(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    propagation *job = context;
    const lt_field *field = job->messages.field;
    double log_z = 0, *probs = job->estimate->probs;
    size_t end = task_start(job, field->n_variables, task + 1);
    for (size_t v = task_start(job, field->n_variables, task); v < end; v++) {
        double *belief = job->messages.beliefs + field->state_start[v], peak = -INFINITY, sum = 0;
        for (size_t k = 0; k < field->n_states[v]; k++)
            peak = belief[k] > peak ? belief[k] : peak;
        for (size_t k = 0; k < field->n_states[v]; k++)
            sum += exp(belief[k] -= peak);
        double log_sum = log(sum);
        for (size_t k = 0; k < field->n_states[v]; k++) {
            belief[k] -= log_sum;
            if (probs)
                probs[field->state_start[v] + k] = exp(belief[k]);
        }
        log_z += peak + log_sum;
    }
    job->results[task] = (task_result){.log_z = log_z};
    return LATENS_OK;
}

static latens_status measure(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    propagation *job = context;
    size_t end = task_start(job, job->bundles.count, task + 1);
    for (size_t b = task_start(job, job->bundles.count, task); b < end; b++) {
        const lt_factor_bundle *bundle = &job->bundles.items[b];
        double log_sums[LT_BUNDLE], slacks[LT_BUNDLE];
        LT_KERNELS(lt_message_kernels)
            ->measure(&job->messages, bundle, scratch_of(job, worker), log_sums, slacks);
        for (size_t lane = 0; lane < bundle->count; lane++) {
            double share = share_of(&job->messages, bundle->factors[lane]);
            job->log_sums[bundle->factors[lane]] = log_sums[lane];
            job->results[task].log_z += share * log_sums[lane];
            job->results[task].slack += share * slacks[lane];
        }
    }
    return LATENS_OK;
}

static void write_factor_beliefs(const propagation *job)
{
    const lt_field *field = job->messages.field;
    double *logs = job->estimate->factor_probs;
    for (size_t f = 0; f < field->n_factors; f++) {
        const lt_log_table *table = field_table(field, f);
        size_t size = 1;
        logs[0] = -job->log_sums[f];
        for (size_t link = field->scope_start[f]; link < field->scope_start[f + 1]; link++) {
            size_t v = field->scopes[link], count = field->n_states[v];
            const double *belief = job->messages.beliefs + field->state_start[v];
            const double *message = job->bundles.message_at[link];
            for (size_t i = size; i-- > 0;) {
                for (size_t k = count; k-- > 0;)
                    logs[i * count + k] = logs[i] + belief[k] - message[k * LT_BUNDLE];
            }
            size *= count;
        }
        double power = 1 / share_of(&job->messages, f);
        for (size_t i = 0; i < size; i++)
            *logs++ += table->logs[i] * power;
    }
    double *probs = job->estimate->factor_probs;
    LT_KERNELS(lt_tensor_kernels)->exp(probs, (size_t)(logs - probs));
}

/* Far below any log ratio that the finite potentials could make up for. */
static double message_floor(const lt_field *field)
{
    double span = 1000;
    for (size_t i = 0; i < field->state_start[field->n_variables]; i++)
        span += field->nodes[i] > -INFINITY ? fabs(field->nodes[i]) : 0;
    for (size_t f = 0; f < field->n_factors; f++)
        span += field_table(field, f)->most - field_table(field, f)->least;
    return -span;
}

static bool prepare(propagation *job)
{
    lt_field *field = &job->estimate->field;
    size_t n = field->n_variables;
    if (!lt_bundles_build(field, job->messages.shares, &job->bundles))
        return false;
    job->n_tasks = 1 + job->bundles.work / WORK_IN_TASK;
    job->n_workers = lt_workers_for(job->n_tasks);
    job->results = LT_ZEROED(&field->arena, task_result, job->n_tasks);
    job->scratch = LT_NEW(&field->arena, double,
                          job->n_workers * job->bundles.most_states * LT_BUNDLE_SCRATCH);
    job->log_sums = LT_NEW(&field->arena, double, field->n_factors);
    job->incoming = LT_NEW(&field->arena, const double *, field->link_start[n]);
    job->messages.beliefs =
        lt_arena_copy(&field->arena, field->nodes, field->state_start[n], sizeof(double));
    uint32_t *next = lt_arena_copy(&field->arena, field->link_start, n, sizeof *next);
    if (field->arena.failed)
        return false;
    for (size_t link = 0; link < field->link_start[n]; link++)
        job->incoming[next[field->scopes[link]]++] = job->bundles.message_at[link];
    double least_share = 1;
    for (size_t f = 0; f < field->n_factors; f++)
        least_share = fmin(least_share, share_of(&job->messages, f));
    job->messages.floor = message_floor(field) / least_share;
    return true;
}

/* Sets the outcome's value, and `slack` to what makes it a bound. */
static latens_status propagate_anywhere(lt_estimate *estimate, bool reweighted, double *slack,
                                        latens_error *error)
{
    lt_field *field = &estimate->field;
    latens_status status = lt_field_link(field, error);
    if (status)
        return status;
    propagation job = {estimate, .messages = {field, reweighted ? lt_forest_shares(field) : NULL,
                                              .damping = estimate->request->options.damping}};
    if (field->arena.failed || !prepare(&job))
        return lt_fail_memory(error);
    status = lt_iterate(estimate, MOST_SWEEPS, sweep, &job, error);
    if (!status)
        status = in_tasks(&job, normalize, error);
    if (!status)
        status = in_tasks(&job, measure, error);
    estimate->outcome->log_value = field->log_constant;
    for (size_t task = 0; task < job.n_tasks; task++) {
        estimate->outcome->log_value += job.results[task].log_z;
        *slack += job.results[task].slack;
    }
    if (!status && estimate->factor_probs)
        write_factor_beliefs(&job);
    return status;
}

static latens_status propagate(lt_estimate *estimate, bool reweighted, double *slack,
                               latens_error *error)
{
    if (!estimate->factor_probs && lt_lattice_suits(&estimate->field, reweighted))
        return lt_lattice_propagate(estimate, reweighted, MOST_SWEEPS, slack, error);
    return propagate_anywhere(estimate, reweighted, slack, error);
}

latens_status lt_propagate(lt_estimate *estimate, latens_error *error)
{
    double slack = 0;
    return propagate(estimate, false, &slack, error);
}

latens_status lt_propagate_reweighted(lt_estimate *estimate, latens_error *error)
{
    double slack = 0;
    latens_status status = propagate(estimate, true, &slack, error);
    estimate->outcome->upper = estimate->outcome->log_value += slack;
    return status;
}
