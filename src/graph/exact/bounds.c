#include "graph/exact/bounds.h"

#include "base/error.h"
#include "graph/decode/proof.h"
#include "run/checkpoint.h"

#include <math.h>

/* Nanoseconds' worth of message passing; and the passes' worth that setting up takes. */
static const double most_work = 3e9, setting_up = 20;

/* The guess is for a well-searched tree. Searching, and first touching the memory, cost more. */
static const double beyond_guess = 6;

/* The view with its axes in the order of the part's scope. */
static lt_view sorted_view(const lt_network *network, const lt_part *part, size_t t,
                           lt_table_axis *axes)
{
    lt_view view = network->tables[part->tables[t]];
    for (size_t i = 0; i < view.arity; i++) {
        size_t axis = 0;
        while (view.axes[axis].variable != part->variables[part->scopes[part->scope_start[t] + i]])
            axis++;
        axes[i] = view.axes[axis];
    }
    view.axes = axes;
    return view;
}

static bool is_same_table(const lt_network *network, const lt_view *a, const lt_view *b)
{
    bool same = a->values == b->values && a->start == b->start && a->arity == b->arity;
    for (size_t i = 0; same && i < a->arity; i++) {
        const uint32_t u = a->axes[i].variable, v = b->axes[i].variable, n = network->n_live[u];
        same = a->axes[i].stride == b->axes[i].stride && network->n_live[v] == n &&
               lt_live_states(network, u)[n - 1] == n - 1 &&
               lt_live_states(network, v)[n - 1] == n - 1;
    }
    return same;
}

/* Places the tables, and with `values` copies them. A run of equal ones shares a copy. */
static void lay_out_tables(const lt_network *network, const lt_part *part, latens_graph *graph)
{
    lt_table_axis axes[2][LATENS_GRAPH_MAX_SCOPE];
    lt_view last = {0};
    graph->n_values = 0;
    for (size_t t = 0; t < part->n_tables; t++) {
        const lt_view view = sorted_view(network, part, t, axes[t % 2]);
        const bool repeats = t && is_same_table(network, &view, &last);
        const size_t size = repeats ? 0 : lt_axes_size(network, view.axes, view.arity);
        graph->table_start[t] = repeats ? graph->table_start[t - 1] : graph->n_values;
        if (graph->values && size && view.values)
            lt_axes_gather(network, view.axes, view.arity, view.values + view.start,
                           graph->values + graph->n_values);
        for (size_t i = 0; graph->values && !view.values && i < size; i++)
            graph->values[graph->n_values + i] = !graph->logs;
        graph->n_values += size;
        last = view;
    }
}

/* The part as a model of its own, over the live states and without names. Check the arena. */
static latens_graph model_of_part(const lt_network *network, const lt_part *part, lt_arena *arena)
{
    latens_graph graph = {.n_variables = part->n_variables,
                          .n_states = part->sizes,
                          .state_start = LT_ZEROED(arena, size_t, part->n_variables + 1),
                          .n_factors = part->n_tables,
                          .scope_start = part->scope_start,
                          .scopes = part->scopes,
                          .table_start = LT_NEW(arena, size_t, part->n_tables),
                          .logs = network->graph->logs};
    if (arena->failed)
        return graph;
    for (size_t v = 0; v < part->n_variables; v++)
        graph.state_start[v + 1] = graph.state_start[v] + part->sizes[v];
    lay_out_tables(network, part, &graph);
    graph.values = LT_NEW(arena, double, graph.n_values);
    if (!arena->failed)
        lay_out_tables(network, part, &graph);
    return graph;
}

static latens_status prove_part(const lt_exact_query *query, const lt_network *network,
                                lt_proof proof, bool *ruled_out, size_t *count, latens_error *error)
{
    const lt_part *part = proof.shape->part;
    lt_arena arena = {0};
    const latens_graph graph = model_of_part(network, part, &arena);
    const lt_exact_query own = {
        .graph = &graph, .max_bytes = query->max_bytes, .max_operations = query->max_operations};
    if (!arena.failed) {
        proof.ruled_out = LT_ZEROED(&arena, bool, graph.state_start[graph.n_variables]);
        proof.states = LT_NEW(&arena, uint32_t, graph.n_variables);
    }
    latens_status status = arena.failed ? lt_fail_memory(error) : lt_prove(&own, &proof, error);
    for (size_t i = 0; i < part->n_variables && !status; i++) {
        const uint32_t v = part->variables[i];
        for (size_t x = 0; x < part->sizes[i]; x++) {
            const bool out = proof.ruled_out[graph.state_start[i] + x];
            ruled_out[network->graph->state_start[v] + lt_live_states(network, v)[x]] = out;
            *count += out;
        }
    }
    lt_arena_free(&arena);
    return status;
}

latens_status lt_rule_out_by_bounds(const lt_exact_query *query, const lt_network *network,
                                    const lt_search *search, bool *ruled_out, size_t *count,
                                    latens_error *error)
{
    bool is_binary = true;
    for (size_t v = 0; v < search->part->n_variables; v++)
        is_binary &= search->part->sizes[v] == 2;
    if (!is_binary && search->most_work == 0)
        return LATENS_OK;
    double pass_work = 0, time;
    for (size_t t = 0; t < search->part->n_tables; t++) {
        const lt_view *view = &network->tables[search->part->tables[t]];
        pass_work += proof_table_work(view->arity, lt_axes_size(network, view->axes, view->arity));
    }
    latens_status status = lt_guess_time(search, &time, error);
    time *= beyond_guess;
    if (status || time < setting_up * pass_work)
        return status;
    const lt_proof proof = {.work = fmin(time, fmin(most_work, search->most_work)),
                            .shape = search};
    return prove_part(query, network, proof, ruled_out, count, error);
}

latens_status lt_decode_grid(const lt_exact_query *query, latens_graph_list targets,
                             int32_t *states, double *log_weight, latens_error *error)
{
    const latens_graph *graph = query->graph;
    const size_t n = graph->n_variables;
    const double cells = pow(graph->n_states[0], (double)lt_min(graph->height, graph->width) + 1);
    lt_arena arena = {0};
    lt_proof proof = {.work = fmin(0.01 * cells * (double)n, most_work),
                      .ruled_out = LT_ZEROED(&arena, bool, graph->state_start[n]),
                      .states = LT_NEW(&arena, uint32_t, n)};
    latens_status status = arena.failed ? lt_fail_memory(error) : lt_prove(query, &proof, error);
    if (!status && isnan(proof.log_weight)) {
        const lt_goal goal = {LT_ASK_DECODE, targets, .ruled_out = proof.ruled_out};
        status = lt_exact_answer(query, &goal,
                                 (lt_outputs){.log_weight = log_weight, .states = states}, error);
    } else if (!status) {
        if (query->saved)
            lt_checkpoint_decline("decoding by bounds");
        for (size_t i = 0; i < n; i++)
            states[i] = (int32_t)proof.states[graph_list_at(targets, i)];
        status = lt_exact_check_possible(query, *log_weight = proof.log_weight, error);
    }
    lt_arena_free(&arena);
    return status;
}
