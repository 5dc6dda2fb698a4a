#include "graph/model.h"

#include "base/error.h"
#include "graph/draft.h"

/* A scope that is not valid counts as one entry here, and is refused by lt_draft_finish. */
static size_t entries_of(const latens_graph_spec *spec, const uint32_t *scope, size_t arity)
{
    size_t size;
    return lt_graph_check_scope(spec->n_states, spec->n_variables, scope, arity, &size, NULL)
               ? 1
               : size;
}

latens_status latens_graph_create(const latens_graph_spec *spec, latens_graph **graph,
                                  latens_error *error)
{
    *graph = NULL;
    if ((spec->n_variables && !spec->n_states) || (spec->n_values && !spec->values) ||
        (spec->n_factors && (!spec->scope_start || !spec->scopes)))
        return lt_fail(error, LATENS_INPUT, "n_states, scope_start, scopes or values is NULL");
    for (size_t f = 0; f < spec->n_factors; f++) {
        if (spec->scope_start[f + 1] < spec->scope_start[f])
            return lt_fail(error, LATENS_INPUT, "scope_start falls after factor %zu", f);
    }
    lt_draft draft = {0};
    lt_draft_reserve(&draft, spec->n_factors,
                     spec->n_factors ? spec->scope_start[spec->n_factors] : 0, spec->n_values);
    lt_draft_add_values(&draft, spec->values, spec->n_values);
    size_t end = 0;
    for (size_t f = 0; f < spec->n_factors; f++) {
        const uint32_t *scope = spec->scopes + spec->scope_start[f];
        size_t arity = spec->scope_start[f + 1] - spec->scope_start[f];
        lt_draft_add_factor(&draft, scope, arity, spec->table_start ? spec->table_start[f] : end);
        end += spec->table_start ? 0 : entries_of(spec, scope, arity);
    }
    latens_status status = lt_draft_finish(&draft, spec, graph, error);
    if (status || spec->table_start || end == spec->n_values)
        return status;
    latens_graph_destroy(*graph);
    *graph = NULL;
    return lt_fail(error, LATENS_INPUT, "the tables have %zu entries, but there are %zu values",
                   end, spec->n_values);
}

void latens_graph_destroy(latens_graph *graph)
{
    if (!graph)
        return;
    lt_free(graph->scope_start);
    lt_free(graph->scopes);
    lt_free(graph->table_start);
    lt_free(graph->values);
    lt_arena_free(&graph->arena);
    lt_free(graph);
}

latens_graph_spec latens_graph_outline(const latens_graph *graph)
{
    return (latens_graph_spec){.n_variables = graph->n_variables,
                               .n_states = graph->n_states,
                               .variables = graph->named ? graph->variable_names : NULL,
                               .states = graph->state_names,
                               .n_factors = graph->n_factors,
                               .values = graph->values,
                               .n_values = graph->n_values,
                               .logs = graph->logs,
                               .log_constant = graph->log_constant,
                               .directed = graph->directed};
}

latens_graph_spec latens_graph_describe(const latens_graph *graph)
{
    lt_graph_expand(graph);
    latens_graph_spec spec = latens_graph_outline(graph);
    spec.scope_start = graph->scope_start;
    spec.scopes = graph->scopes;
    spec.table_start = graph->table_start;
    return spec;
}

size_t lt_graph_list_states(const latens_graph *graph, latens_graph_list list)
{
    if (!list.variables)
        return graph->state_start[graph->n_variables];
    size_t total = 0;
    for (size_t i = 0; i < list.count; i++)
        total += graph->n_states[list.variables[i]];
    return total;
}

latens_status lt_graph_check_list(const latens_graph *graph, latens_graph_list list,
                                  const char *noun, latens_error *error)
{
    if (!list.variables)
        return LATENS_OK;
    bool *listed = lt_alloc_zeroed(graph->n_variables, sizeof *listed);
    if (!listed)
        return lt_fail_memory(error);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < list.count && !status; i++) {
        uint32_t v = list.variables[i];
        if (v >= graph->n_variables)
            status = lt_fail(error, LATENS_INPUT, "the %s include variable %u, but there are %zu",
                             noun, v, graph->n_variables);
        else if (listed[v])
            status = lt_fail(error, LATENS_INPUT, "the %s include \"%s\" twice", noun,
                             latens_graph_variables(graph)[v]);
        else
            listed[v] = true;
    }
    lt_free(listed);
    return status;
}

latens_status lt_graph_check_given(const latens_graph *graph, const int32_t *given,
                                   latens_error *error)
{
    for (size_t v = 0; given && v < graph->n_variables; v++) {
        if (given[v] != LATENS_GRAPH_FREE && (uint32_t)given[v] >= graph->n_states[v])
            return lt_fail(error, LATENS_INPUT,
                           "\"%s\" is given state %d, but its states are numbered 0 to %u",
                           latens_graph_variables(graph)[v], given[v], graph->n_states[v] - 1);
    }
    return LATENS_OK;
}
