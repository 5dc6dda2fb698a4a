#include "graph/field.h"

#include "base/error.h"
#include "base/parallel.h"
#include "graph/exact/tensor.h"
#include "graph/slice.h"

#include <string.h>

enum { REMEMBERED_TABLES = 251, NODES_IN_TASK = 1 << 14 };

/* A table that is within this of a special form, relatively, has it: logs are rounded. */
static const double form_tolerance = 1e-14;

static void copy_as_logs(const latens_graph *graph, const double *values, size_t count,
                         double *logs)
{
    if (!graph->logs)
        LT_KERNELS(lt_tensor_kernels)->log(values, count, logs);
    else if (logs != values)
        memcpy(logs, values, count * sizeof *logs);
}

static void recognise_form(lt_log_table *table, size_t k)
{
    const double *logs = table->logs;
    double diagonal = logs[0], slope = diagonal - logs[1], cap = diagonal - logs[k - 1];
    double slack = form_tolerance * (double)k * (1 + fmax(table->most, -table->least));
    bool potts = fabs(cap - slope) <= slack;
    if (!potts && !(slope > 0 && slope < cap))
        return;
    cap = potts ? slope : cap;
    for (size_t a = 0; a < k; a++) {
        for (size_t b = 0; b < k; b++) {
            double drop = potts && a != b ? cap : slope * fabs((double)a - (double)b);
            /* A huge entry, standing for a zero, must not excuse the others. */
            double own = form_tolerance * (double)k * (1 + fabs(diagonal) + fabs(logs[a * k + b]));
            if (fabs(diagonal - (potts || drop < cap ? drop : cap) - logs[a * k + b]) > own)
                return;
        }
    }
    table->form = potts ? LT_TABLE_POTTS : LT_TABLE_LINEAR;
    table->diagonal = diagonal;
    table->slope = slope;
    table->cap = cap;
}

/* `side` is the number of states if the table is a square, and else 0. */
static lt_log_table describe_table(const double *logs, size_t size, size_t side)
{
    lt_log_table table = {logs, (uint32_t)size, .least = INFINITY, .most = -INFINITY};
    for (size_t i = 0; i < size; i++) {
        table.has_zeros |= logs[i] == -INFINITY;
        table.least = logs[i] < table.least && logs[i] > -INFINITY ? logs[i] : table.least;
        table.most = logs[i] > table.most ? logs[i] : table.most;
    }
    if (table.most == -INFINITY)
        table.least = table.most = 0;
    if (side > 1 && !table.has_zeros)
        recognise_form(&table, side);
    return table;
}

typedef struct node_copy {
    const latens_graph *graph;
    lt_field *field;
    double *sizes; /* by task */
} node_copy;

static latens_status copy_some_nodes(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const node_copy *job = context;
    const size_t first = task * NODES_IN_TASK;
    const size_t count =
        lt_min(NODES_IN_TASK, job->field->state_start[job->field->n_variables] - first);
    double *logs = job->field->nodes + first;
    copy_as_logs(job->graph, job->graph->values + first, count, logs);
    job->sizes[task] = LT_KERNELS(lt_tensor_kernels)->largest_size(logs, count);
    return LATENS_OK;
}

static latens_status build_grid(const latens_graph *graph, lt_field *field, latens_error *error)
{
    size_t n = field->n_variables, k = field->most_states, n_entries = graph->n_values - n * k;
    field->height = graph->height;
    field->width = graph->width;
    field->n_factors = graph->n_factors - n;
    field->most_arity = field->n_factors ? 2 : 0;
    field->n_tables = n_entries / (k * k);
    field->tables = LT_NEW(&field->arena, lt_log_table, field->n_tables);
    double *logs = graph->logs ? graph->values + n * k : LT_NEW(&field->arena, double, n_entries);
    const size_t n_tasks = lt_ceil_div(n * k, NODES_IN_TASK);
    node_copy job = {graph, field, LT_NEW(&field->arena, double, n_tasks)};
    if (field->arena.failed)
        return lt_fail_memory(error);
    copy_as_logs(graph, graph->values + n * k, n_entries, logs);
    for (size_t t = 0; t < field->n_tables; t++)
        field->tables[t] = describe_table(logs + t * k * k, k * k, k);
    latens_status status =
        lt_parallel_for(n_tasks, lt_workers_for(n_tasks / 4), copy_some_nodes, &job, error);
    if (!status)
        field->node_size = LT_KERNELS(lt_tensor_kernels)->largest_size(job.sizes, n_tasks);
    return status;
}

static const double *slice_logs(const latens_graph *graph, const lt_slice *part, bool whole,
                                lt_arena *arena)
{
    if (whole && graph->logs)
        return part->first;
    double *logs = LT_NEW(arena, double, part->size);
    if (whole && logs) {
        copy_as_logs(graph, part->first, part->size, logs);
        return logs;
    }
    uint32_t states[LATENS_GRAPH_MAX_SCOPE];
    memset(states, 0, part->arity * sizeof *states);
    for (size_t i = 0, offset = 0; logs && i < part->size; i++) {
        logs[i] = part->first[offset];
        offset = graph_slice_next(graph, part, states, offset);
    }
    if (logs)
        copy_as_logs(graph, logs, part->size, logs);
    return logs;
}

/* A factor whose table was taken whole of late, so that a shared one stays shared. */
typedef struct taken_table {
    const double *from;
    size_t factor;
} taken_table;

static bool same_shape(const lt_field *field, size_t f, size_t g)
{
    size_t arity = field_arity(field, f), i = 0;
    if (arity != field_arity(field, g))
        return false;
    while (i < arity &&
           field->n_states[field_scope(field, f)[i]] == field->n_states[field_scope(field, g)[i]])
        i++;
    return i == arity;
}

static void add_factor(const latens_graph *graph, const lt_slice *part, bool whole,
                       taken_table *taken, lt_field *field)
{
    size_t f = field->n_factors++;
    uint32_t *scope = field->scopes + field->scope_start[f];
    for (size_t i = 0; i < part->arity; i++)
        scope[i] = part->scope[part->arity - 1 - i];
    field->scope_start[f + 1] = field->scope_start[f] + (uint32_t)part->arity;
    field->most_arity = lt_max(field->most_arity, part->arity);
    taken += (size_t)(part->first - graph->values) % REMEMBERED_TABLES;
    if (whole && taken->from == part->first && same_shape(field, f, taken->factor)) {
        field->table_of[f] = field->table_of[taken->factor];
        return;
    }
    if (whole)
        *taken = (taken_table){part->first, f};
    const double *logs = slice_logs(graph, part, whole, &field->arena);
    size_t side = field->n_states[scope[0]];
    bool square = part->arity == 2 && side == field->n_states[scope[1]];
    field->table_of[f] = (uint32_t)field->n_tables;
    if (logs)
        field->tables[field->n_tables++] = describe_table(logs, part->size, square ? side : 0);
}

static void build_factors(const latens_graph *graph, const int32_t *given, lt_field *field)
{
    size_t most = 0;
    for (size_t f = 0; f < graph->n_factors; f++)
        most += graph_arity(graph, f) > 1;
    field->scope_start = LT_ZEROED(&field->arena, uint32_t, most + 1);
    field->scopes = LT_NEW(&field->arena, uint32_t, graph->scope_start[graph->n_factors]);
    field->table_of = LT_NEW(&field->arena, uint32_t, most);
    field->tables = LT_NEW(&field->arena, lt_log_table, most);
    if (field->arena.failed)
        return;
    memset(field->nodes, 0, field->state_start[field->n_variables] * sizeof(double));
    taken_table taken[REMEMBERED_TABLES] = {{0}};
    for (size_t f = 0; f < graph->n_factors && !field->arena.failed; f++) {
        lt_slice part;
        graph_cut_slice(graph, given, f, &part);
        if (part.arity > 1) {
            add_factor(graph, &part, part.arity == graph_arity(graph, f), taken, field);
            continue;
        }
        double *sums = part.arity ? field_node(field, part.scope[0]) : &field->log_constant;
        for (size_t k = 0; k < part.size; k++) {
            double value = part.first[k ? k * part.strides[0] : 0];
            sums[k] += graph->logs ? value : log(value);
        }
    }
}

latens_status lt_field_build(const latens_graph *graph, const int32_t *given, lt_field *field,
                             latens_error *error)
{
    size_t n = graph->n_variables;
    *field = (lt_field){.n_variables = n,
                        .n_states = graph->n_states,
                        .state_start = graph->state_start,
                        .node_size = INFINITY,
                        .log_constant = graph->log_constant};
    if (!graph->width && graph->scope_start[graph->n_factors] >= UINT32_MAX)
        return lt_fail(error, LATENS_LIMIT, "the scopes hold more than %u variables in all",
                       UINT32_MAX);
    for (size_t v = 0; v < (graph->width ? 1 : n); v++)
        field->most_states = (uint32_t)lt_max(field->most_states, graph->n_states[v]);
    field->nodes = LT_NEW(&field->arena, double, graph->state_start[n]);
    latens_status status = graph->width ? build_grid(graph, field, error) : LATENS_OK;
    if (!graph->width)
        build_factors(graph, given, field);
    if (status || field->arena.failed)
        return status ? status : lt_fail_memory(error);
    for (size_t v = 0; given && v < n; v++) {
        for (size_t k = 0; given[v] != LATENS_GRAPH_FREE && k < graph->n_states[v]; k++) {
            if (k != (size_t)given[v])
                field_node(field, v)[k] = -INFINITY;
        }
    }
    return LATENS_OK;
}

static double greatest_of(const double *logs, size_t count)
{
    double most = -INFINITY;
    for (size_t i = 0; i < count; i++)
        most = logs[i] > most ? logs[i] : most;
    return most;
}

/* The farthest that a log lies below the greatest, of those within `gap` of it. */
static double range_within(const double *logs, size_t count, double gap)
{
    double most = greatest_of(logs, count), range = 0;
    for (size_t i = 0; i < count; i++)
        range = most - logs[i] > range && most - logs[i] <= gap ? most - logs[i] : range;
    return range;
}

static bool cut_logs(double *logs, size_t count, double gap)
{
    double most = greatest_of(logs, count);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        if (most - logs[i] > gap && logs[i] > -INFINITY)
            logs[i] = -INFINITY, any = true;
    }
    return any;
}

bool lt_field_cut_tables(lt_field *field, double gap)
{
    bool any = false;
    for (lt_log_table *table = field->tables; table < field->tables + field->n_tables; table++) {
        if (table->most - table->least <= gap)
            continue;
        double *logs = lt_arena_copy(&field->arena, table->logs, table->size, sizeof *logs);
        if (logs && cut_logs(logs, table->size, gap))
            *table = describe_table(logs, table->size, 0), any = true;
    }
    return any;
}

bool lt_field_cut_nodes(lt_field *field, double gap)
{
    bool any = false;
    for (size_t v = 0; v < field->n_variables; v++)
        any |= cut_logs(field_node(field, v), field->n_states[v], gap);
    return any;
}

/* Whether some finite entry is large enough to be `gap` from another; one quick pass. */
static bool may_have_gap(const lt_field *field, double gap)
{
    size_t count = 0, n_states = field->state_start[field->n_variables];
    for (size_t t = 0; t < field->n_tables; t++)
        count += field->tables[t].most - field->tables[t].least > gap;
    for (size_t i = 0; field->node_size > gap / 2 && i < n_states; i++)
        count += (fabs(field->nodes[i]) > gap / 2) & (field->nodes[i] > -INFINITY);
    return count;
}

/* More than the log ratio of any two sums of weights that use no entry beyond `gap`. */
static double span_within(const lt_field *field, double gap)
{
    double span = (double)field->state_start[field->n_variables];
    for (size_t v = 0; v < field->n_variables; v++)
        span += range_within(field_node(field, v), field->n_states[v], gap);
    double range = 0;
    const lt_log_table *last = NULL;
    for (size_t f = 0; f < field->n_factors; f++) {
        const lt_log_table *table = field_any_table(field, f);
        if (table != last)
            range = range_within(table->logs, table->size, gap);
        span += range;
        last = table;
    }
    return span;
}

bool lt_field_harden(lt_field *field, double gap)
{
    if (!may_have_gap(field, gap))
        return false;
    for (double span; 2 * (span = span_within(field, gap)) > gap;)
        gap = 4 * span;
    bool any = lt_field_cut_tables(field, gap);
    return lt_field_cut_nodes(field, gap) || any;
}

void lt_field_free(lt_field *field)
{
    lt_arena_free(&field->arena);
}

latens_status lt_field_list(lt_field *field, latens_error *error)
{
    if (field->scopes)
        return LATENS_OK;
    size_t m = field->n_factors;
    field->scope_start = LT_NEW(&field->arena, uint32_t, m + 1);
    field->table_of = LT_NEW(&field->arena, uint32_t, m);
    uint32_t *scopes = LT_NEW(&field->arena, uint32_t, 2 * m);
    if (field->arena.failed)
        return lt_fail_memory(error);
    lt_grid_edges(field->height, field->width, field->scopes = scopes);
    for (uint32_t f = 0; f < m; f++) {
        field->scope_start[f] = 2 * f;
        field->table_of[f] = field->n_tables > 1 ? f : 0;
    }
    field->scope_start[m] = (uint32_t)(2 * m);
    return LATENS_OK;
}

latens_status lt_field_link(lt_field *field, latens_error *error)
{
    latens_status status = lt_field_list(field, error);
    if (status || field->link_start)
        return status;
    size_t n = field->n_variables, n_links = field->scope_start[field->n_factors];
    uint32_t *start = LT_ZEROED(&field->arena, uint32_t, n + 2);
    field->factors_of = LT_NEW(&field->arena, uint32_t, n_links);
    if (field->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < n_links; i++)
        start[field->scopes[i] + 2]++;
    for (size_t v = 0; v < n; v++)
        start[v + 2] += start[v + 1];
    for (uint32_t f = 0; f < field->n_factors; f++) {
        for (size_t i = field->scope_start[f]; i < field->scope_start[f + 1]; i++)
            field->factors_of[start[field->scopes[i] + 1]++] = f;
    }
    field->link_start = start;
    return LATENS_OK;
}
