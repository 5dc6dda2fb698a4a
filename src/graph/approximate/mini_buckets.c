/* Weighted mini-buckets (Liu and Ihler, 2011). By Hoelder's inequality, for R tables of x,
 *
 *     sum_x prod_r table_r(x) <= prod_r (sum_x table_r(x)^R)^(1/R)
 *
 * so eliminating each mini-bucket on its own gives an upper bound, on every pass. Passes move
 * weight between a variable's mini-buckets until they agree on its marginal, which tightens it. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "graph/approximate/buckets.h"
#include "graph/approximate/estimate.h"

#include <string.h>

enum { MOST_PASSES = 10, RUN = 512, ENTRIES_IN_TASK = 1 << 14 };
static const double default_bytes = 64 << 20;
/* Marginals are matched only down to this, in logs, so that what is moved stays finite. */
static const double least_matched = -30;

typedef struct tables {
    double *table;   /* logs; after the pass down, given the rest; after the pass up, a joint */
    double *message; /* (rest) */
    double *context; /* (rest): what the later buckets make of the message, in logs */
    double *shifts;  /* (states): its share of the node, and what has been moved */
} tables;

/* Where each entry of a bucket lies in a table over fewer variables: outer[i / n_inner] +
 * inner[i % n_inner]. */
typedef struct placing {
    uint32_t *outer, *inner;
    size_t n_outer, n_inner;
} placing;

typedef struct elimination {
    lt_estimate *estimate;
    lt_buckets plan;
    tables *tables;
    uint32_t *live; /* at state_start: the live states */
    placing places;
    double *marginals; /* (mini-buckets, states) of one variable */
    double step, best;

    /* For the tasks on one bucket. */
    size_t bucket, n_tasks;
    const double *source;
    double power;
} elimination;

static const uint32_t *live_states(const elimination *job, size_t v)
{
    return job->live + job->estimate->field.state_start[v];
}

/* Multiplies the list of offsets by one more axis, which changes slowest. */
static size_t add_axis(uint32_t *offsets, size_t size, size_t count, uint32_t step,
                       const uint32_t *states)
{
    for (size_t k = count; k-- > 0;) {
        uint32_t shift = step * (states ? states[k] : (uint32_t)k);
        for (size_t i = 0; i < size; i++)
            offsets[k * size + i] = offsets[i] + shift;
    }
    return size * count;
}

/* Places the bucket's entries in one of its items. */
static void place_item(elimination *job, const lt_bucket *bucket, uint32_t item)
{
    const lt_field *field = &job->estimate->field;
    const lt_buckets *plan = &job->plan;
    const lt_bucket *from = item < field->n_factors ? NULL : &plan->items[item - field->n_factors];
    const uint32_t *own = from ? plan->scopes + from->scope + 1 : field_scope(field, item);
    const uint32_t *sizes = from ? plan->sizes : field->n_states;
    const uint32_t *scope = plan->scopes + bucket->scope;
    uint32_t steps[LATENS_GRAPH_MAX_SCOPE] = {0}, step = 1;
    placing *places = &job->places;
    places->outer[0] = places->inner[0] = 0;
    places->n_outer = places->n_inner = 1;
    for (size_t i = from ? from->arity - 1 : field_arity(field, item); i-- > 0;
         step *= sizes[own[i]]) {
        if (plan->sizes[own[i]] == 1)
            places->outer[0] += step * *live_states(job, own[i]);
        for (size_t axis = 0; axis < bucket->arity; axis++)
            steps[axis] += scope[axis] == own[i] ? step : 0;
    }
    for (size_t axis = bucket->arity; axis-- > 0;) {
        size_t count = plan->sizes[scope[axis]];
        const uint32_t *states = from ? NULL : live_states(job, scope[axis]);
        if (places->n_inner < RUN)
            places->n_inner = add_axis(places->inner, places->n_inner, count, steps[axis], states);
        else
            places->n_outer = add_axis(places->outer, places->n_outer, count, steps[axis], states);
    }
}

static latens_status add_source(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const elimination *job = context;
    const placing places = job->places;
    size_t end = places.n_outer * (task + 1) / job->n_tasks;
    for (size_t o = places.n_outer * task / job->n_tasks; o < end; o++) {
        double *restrict run = job->tables[job->bucket].table + o * places.n_inner;
        const double *restrict source = job->source + places.outer[o];
        for (size_t i = 0; i < places.n_inner; i++)
            run[i] += source[places.inner[i]];
    }
    return LATENS_OK;
}

static size_t states_of(const elimination *job, size_t bucket)
{
    return job->plan.sizes[job->plan.scopes[job->plan.items[bucket].scope]];
}

static latens_status eliminate(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const elimination *job = context;
    const tables *own = &job->tables[job->bucket];
    size_t count = states_of(job, job->bucket), rest = job->plan.items[job->bucket].size / count;
    size_t first = rest * task / job->n_tasks, end = rest * (task + 1) / job->n_tasks;
    LT_KERNELS(lt_bucket_kernels)
        ->eliminate(own->table + first, own->shifts, count, rest, end - first, job->power,
                    own->message + first);
    return LATENS_OK;
}

static latens_status on_bucket(elimination *job, size_t bucket, lt_task task, latens_error *error)
{
    job->bucket = bucket;
    job->n_tasks = 1 + job->plan.items[bucket].size / ENTRIES_IN_TASK;
    return lt_parallel_for(job->n_tasks, lt_workers_for(job->n_tasks), task, job, error);
}

static latens_status multiply_items(elimination *job, size_t b, latens_error *error)
{
    const lt_field *field = &job->estimate->field;
    const lt_bucket *bucket = &job->plan.items[b];
    memset(job->tables[b].table, 0, bucket->size * sizeof(double));
    latens_status status = LATENS_OK;
    for (uint32_t item = bucket->first_item; item != LT_NO_BUCKET && !status;
         item = job->plan.next_item[item]) {
        place_item(job, bucket, item);
        job->source = item < field->n_factors ? field_table(field, item)->logs
                                              : job->tables[item - field->n_factors].message;
        status = on_bucket(job, b, add_source, error);
    }
    return status;
}

/* Moves each mini-bucket's marginal towards the geometric mean of them all. */
static void match_marginals(const elimination *job, size_t first, size_t n_split)
{
    size_t count = states_of(job, first);
    double power = (double)n_split;
    for (size_t r = 0; r < n_split; r++) {
        const tables *own = &job->tables[first + r];
        size_t rest = job->plan.items[first + r].size / count;
        double *logs = job->marginals + r * count, peak = -INFINITY;
        for (size_t k = 0; k < count; k++) {
            logs[k] = power * own->shifts[k] +
                      LT_KERNELS(lt_bucket_kernels)
                          ->log_sum(own->table + k * rest, own->context, power, rest);
            peak = fmax(peak, logs[k]);
        }
        for (size_t k = 0; k < count; k++)
            logs[k] = fmax(logs[k] - peak, least_matched * power);
    }
    for (size_t k = 0; k < count; k++) {
        double mean = 0;
        for (size_t r = 0; r < n_split; r++)
            mean += job->marginals[r * count + k] / power;
        for (size_t r = 0; r < n_split; r++)
            job->tables[first + r].shifts[k] +=
                job->step * (mean - job->marginals[r * count + k]) / power;
    }
}

static latens_status pass_down(elimination *job, double *bound, latens_error *error)
{
    const lt_field *field = &job->estimate->field;
    const lt_buckets *plan = &job->plan;
    *bound = field->log_constant;
    for (uint32_t f = plan->first_constant; f != LT_NO_BUCKET; f = plan->next_item[f]) {
        place_item(job, &(lt_bucket){0}, f);
        *bound += field_table(field, f)->logs[job->places.outer[0]];
    }
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < field->n_variables && !status; i++) {
        size_t first = plan->start[i], end = plan->start[i + 1];
        for (size_t b = first; b < end && !status; b++)
            status = multiply_items(job, b, error);
        if (end - first > 1 && !status)
            match_marginals(job, first, end - first);
        job->power = (double)(end - first);
        for (size_t b = first; b < end && !status; b++) {
            status = on_bucket(job, b, eliminate, error);
            *bound += plan->items[b].parent == LT_NO_BUCKET ? *job->tables[b].message : 0;
        }
    }
    return status;
}

/* The marginal that a bucket's parent has over its message's variables, into its context. */
static void sum_parent(elimination *job, size_t b, size_t rest)
{
    uint32_t parent = job->plan.items[b].parent;
    double *context = job->tables[b].context;
    memset(context, 0, rest * sizeof *context);
    if (parent == LT_NO_BUCKET) {
        *context = 1;
        return;
    }
    place_item(job, &job->plan.items[parent], (uint32_t)(job->estimate->field.n_factors + b));
    const double *joint = job->tables[parent].table;
    for (size_t o = 0; o < job->places.n_outer; o++) {
        double *sums = context + job->places.outer[o];
        for (size_t i = 0; i < job->places.n_inner; i++)
            sums[job->places.inner[i]] += *joint++;
    }
}

static latens_status pass_up(elimination *job, double *probs, latens_error *error)
{
    const lt_field *field = &job->estimate->field;
    const lt_buckets *plan = &job->plan;
    for (size_t i = field->n_variables; i-- > 0;) {
        size_t v = plan->order[i], count = plan->sizes[v];
        double power = plan->start[i + 1] - plan->start[i];
        memset(job->marginals, 0, count * sizeof(double));
        for (size_t b = plan->start[i]; b < plan->start[i + 1]; b++) {
            const tables *own = &job->tables[b];
            size_t rest = plan->items[b].size / count;
            sum_parent(job, b, rest);
            LT_KERNELS(lt_bucket_kernels)
                ->weigh(own->table, count, rest, power, own->message, own->context, job->marginals);
        }
        for (size_t k = 0; probs && k < count; k++)
            probs[field->state_start[v] + live_states(job, v)[k]] =
                count > 1 ? job->marginals[k] / power : 1;
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

static latens_status sweep(void *state, bool *settled, latens_error *error)
{
    elimination *job = state;
    lt_estimate *estimate = job->estimate;
    double bound;
    latens_status status = pass_down(job, &bound, error);
    if (status || bound == -INFINITY)
        return status ? status : lt_fail_impossible(error);
    bool better = bound < job->best;
    *settled = estimate->outcome->exact ||
               fabs(job->best - bound) <= estimate->request->options.tol * (1 + fabs(bound));
    job->step *= better ? 1 : 0.5;
    job->best = better ? bound : job->best;
    return pass_up(job, better ? estimate->probs : NULL, error);
}

static bool allocate(elimination *job)
{
    lt_field *field = &job->estimate->field;
    const lt_buckets *plan = &job->plan;
    size_t n = field->n_variables, most_marginals = 0;
    for (size_t i = 0; i < n; i++)
        most_marginals = lt_max(most_marginals, (size_t)(plan->start[i + 1] - plan->start[i]) *
                                                    plan->sizes[plan->order[i]]);
    double *next = LT_ZEROED(&field->arena, double, (size_t)plan->entries);
    job->tables = LT_NEW(&field->arena, tables, plan->count);
    job->live = LT_NEW(&field->arena, uint32_t, field->state_start[n]);
    job->marginals = LT_NEW(&field->arena, double, most_marginals);
    job->places.outer = LT_NEW(&field->arena, uint32_t, plan->largest / RUN + 1);
    job->places.inner = LT_NEW(&field->arena, uint32_t,
                               lt_min(plan->largest, (size_t)RUN * field->most_states) + 1);
    for (size_t i = 0; i < n && !field->arena.failed; i++) {
        size_t v = plan->order[i], count = 0;
        uint32_t *live = job->live + field->state_start[v];
        for (uint32_t k = 0; k < field->n_states[v]; k++) {
            if (field_node(field, v)[k] > -INFINITY)
                live[count++] = k;
        }
        for (size_t b = plan->start[i]; b < plan->start[i + 1]; b++) {
            size_t size = plan->items[b].size, rest = size / plan->sizes[v];
            job->tables[b] =
                (tables){next, next + size, next + size + rest, next + size + 2 * rest};
            next += size + 2 * rest;
            for (size_t k = 0; k < count; k++)
                *next++ = field_node(field, v)[live[k]] / (plan->start[i + 1] - plan->start[i]);
        }
    }
    return !field->arena.failed;
}

latens_status lt_mini_buckets(lt_estimate *estimate, latens_error *error)
{
    lt_field *field = &estimate->field;
    const lt_graph_request *request = estimate->request;
    elimination job = {.estimate = estimate, .step = 1, .best = INFINITY};
    latens_status status = lt_field_list(field, error);
    if (!status)
        status = lt_buckets_plan(
            field, request->memory_given ? request->query.memory : default_bytes, &job.plan, error);
    if (!status && !allocate(&job))
        status = lt_fail_memory(error);
    if (!status) {
        if (estimate->probs)
            memset(estimate->probs, 0, field->state_start[field->n_variables] * sizeof(double));
        estimate->outcome->exact = job.plan.count == field->n_variables;
        status = lt_iterate(estimate, MOST_PASSES, sweep, &job, error);
    }
    estimate->outcome->upper = estimate->outcome->log_value = job.best;
    lt_buckets_free(&job.plan);
    return status;
}
