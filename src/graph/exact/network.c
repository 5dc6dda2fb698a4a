#include "graph/exact/network.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

size_t lt_axes_size(const lt_network *network, const lt_table_axis *axes, size_t arity)
{
    size_t size = 1;
    for (size_t i = 0; i < arity; i++)
        size *= network->n_live[axes[i].variable];
    return size;
}

void lt_axes_offsets(const lt_network *network, const lt_table_axis *axes, size_t arity,
                     size_t start, size_t *offsets)
{
    size_t count = 1;
    offsets[0] = start;
    for (size_t axis = arity; axis--;) {
        const uint32_t *live = lt_live_states(network, axes[axis].variable);
        size_t n_live = network->n_live[axes[axis].variable];
        for (size_t state = n_live; state--;) {
            size_t shift = live[state] * axes[axis].stride;
            for (size_t i = 0; i < count; i++)
                offsets[state * count + i] = offsets[i] + shift;
        }
        count *= n_live;
    }
}

size_t lt_axes_run(const lt_network *network, const lt_table_axis *axes, size_t arity,
                   size_t *length)
{
    size_t count = 0;
    for (*length = 1; count < arity; count++) {
        lt_table_axis axis = axes[arity - 1 - count];
        uint32_t n_live = network->n_live[axis.variable];
        if (axis.stride != *length || lt_live_states(network, axis.variable)[n_live - 1] >= n_live)
            break;
        *length *= n_live;
    }
    return count;
}

/* Each position of the axes starts a run of `length` entries. Returns the end of the copy. */
static double *gather_runs(const lt_network *network, const lt_table_axis *axes, size_t arity,
                           size_t length, const double *restrict values, double *restrict entries)
{
    const uint32_t *live = lt_live_states(network, axes->variable);
    for (size_t i = 0; i < network->n_live[axes->variable]; i++) {
        const double *from = values + live[i] * axes->stride;
        if (arity == 2 && length == 1) {
            const uint32_t *inner = lt_live_states(network, axes[1].variable);
            for (size_t k = 0, count = network->n_live[axes[1].variable]; k < count; k++)
                *entries++ = from[inner[k] * axes[1].stride];
        } else if (arity > 1) {
            entries = gather_runs(network, axes + 1, arity - 1, length, from, entries);
        } else if (length == 1) {
            *entries++ = *from;
        } else {
            entries = (double *)memcpy(entries, from, length * sizeof *from) + length;
        }
    }
    return entries;
}

void lt_axes_gather(const lt_network *network, const lt_table_axis *axes, size_t arity,
                    const double *values, double *entries)
{
    enum { SHORTEST_RUN = 6 };
    size_t length, outer = arity - lt_axes_run(network, axes, arity, &length);
    if (!outer)
        memcpy(entries, values, length * sizeof *values);
    else if (length < SHORTEST_RUN)
        gather_runs(network, axes, arity, 1, values, entries);
    else
        gather_runs(network, axes, outer, length, values, entries);
}

static void start_variables(lt_network *network, const int32_t *given, const lt_goal *goal)
{
    const latens_graph *graph = network->graph;
    for (uint32_t v = 0; v < network->n_variables; v++) {
        bool is_row = v == graph->n_variables;
        bool observed = !is_row && given && given[v] != LATENS_GRAPH_FREE;
        uint32_t *live = lt_live_states(network, v), count = 0;
        for (uint32_t i = 0; i < (is_row     ? goal->n_lanes
                                  : observed ? 1
                                             : graph->n_states[v]);
             i++) {
            live[count] = observed ? (uint32_t)given[v] : i;
            count += !goal->ruled_out || !goal->ruled_out[graph->state_start[v] + live[count]];
        }
        network->n_live[v] = count;
        network->flags[v] = is_row ? LT_TARGET : 0;
    }
    if (goal->question != LT_ASK_LOG_Z && goal->question != LT_ASK_SAMPLE) {
        for (size_t i = 0; i < graph_list_count(graph, goal->targets); i++)
            network->flags[graph_list_at(goal->targets, i)] |= LT_TARGET;
    }
    if (network->has_rows) {
        for (size_t i = 0; i < graph_list_count(graph, goal->columns); i++)
            network->flags[graph_list_at(goal->columns, i)] |= LT_COLUMN;
    }
}

/* Adds a row-major table, whose axes are taken from the front of `*axes`. */
static void add_table(lt_network *network, const double *values, latens_graph_list scope, bool read,
                      lt_table_axis **axes)
{
    const latens_graph *graph = network->graph;
    size_t arity = graph_list_count(graph, scope), stride = 1;
    network->tables[network->n_tables++] =
        (lt_view){.values = values, .axes = *axes, .arity = (uint32_t)arity, .read = read};
    for (size_t i = arity; i--;) {
        uint32_t v = graph_list_at(scope, i);
        (*axes)[i] = (lt_table_axis){v, stride};
        stride *= v < graph->n_variables ? graph->n_states[v] : network->n_live[v];
    }
    *axes += arity;
}

static void add_indicators(lt_network *network, lt_table_axis **axes)
{
    uint32_t row = (uint32_t)network->graph->n_variables;
    for (uint32_t v = 0; v < row; v++) {
        bool read = network->flags[v] & LT_TARGET && network->question == LT_ASK_ROW_MARGINALS;
        if ((read || network->flags[v] & LT_COLUMN) && network->n_live[v] > 1)
            add_table(network, NULL, (latens_graph_list){(uint32_t[]){v, row}, 2}, read, axes);
    }
}

static void cover_loose_variables(lt_network *network, bool *covered, lt_table_axis **axes)
{
    for (size_t t = 0; t < network->n_tables; t++) {
        for (size_t i = 0; i < network->tables[t].arity; i++)
            covered[network->tables[t].axes[i].variable] = true;
    }
    for (uint32_t v = 0; v < network->n_variables; v++) {
        if (covered[v] || network->n_live[v] == 1)
            continue;
        if (network->flags[v] || network->question == LT_ASK_SAMPLE) {
            add_table(network, NULL, (latens_graph_list){&v, 1}, false, axes);
        } else {
            network->log_constant += log(network->n_live[v]);
            network->n_live[v] = 1;
        }
    }
}

latens_status lt_network_build(const lt_exact_query *query, const lt_goal *goal, lt_arena *arena,
                               lt_network *network, latens_error *error)
{
    const latens_graph *graph = query->graph;
    size_t n_variables = graph->n_variables + (goal->n_lanes > 0);
    *network = (lt_network){
        .graph = graph,
        .question = goal->question,
        .n_variables = n_variables,
        .has_rows = goal->n_lanes > 0,
        .flags = LT_NEW(arena, uint8_t, n_variables),
        .n_live = LT_NEW(arena, uint32_t, n_variables),
        .live = LT_NEW(arena, uint32_t, graph->state_start[graph->n_variables] + goal->n_lanes),
        .tables = LT_NEW(arena, lt_view, graph->n_factors + n_variables + 1),
        .log_constant = graph->log_constant,
    };
    if (goal->question == LT_ASK_SAMPLE)
        network->barren = LT_NEW(arena, lt_barren, n_variables);
    lt_table_axis *axes =
        LT_NEW(arena, lt_table_axis, graph->scope_start[graph->n_factors] + 2 * n_variables);
    bool *covered = LT_ZEROED(arena, bool, n_variables);
    if (arena->failed)
        return lt_fail_memory(error);

    start_variables(network, query->given, goal);
    for (size_t f = 0; f < graph->n_factors; f++)
        add_table(network, graph_table(graph, f),
                  (latens_graph_list){graph_scope(graph, f), graph_arity(graph, f)},
                  goal->question == LT_ASK_FACTOR_MARGINALS, &axes);
    if (goal->question == LT_ASK_JOINT)
        add_table(network, NULL, goal->targets, true, &axes);

    latens_status status = lt_network_simplify(network, error);
    if (status || network->log_constant == -INFINITY)
        return status;
    if (network->has_rows)
        add_indicators(network, &axes);
    cover_loose_variables(network, covered, &axes);
    return LATENS_OK;
}
