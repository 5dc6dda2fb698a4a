#include "graph/draft.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "graph/directed.h"
#include "graph/naming.h"

#include <math.h>
#include <string.h>

void lt_draft_reserve(lt_draft *draft, size_t n_factors, size_t n_scopes, size_t n_values)
{
    size_t factors = draft->n_factors + n_factors + 1;
    draft->failed =
        draft->failed || lt_max(n_factors, lt_max(n_scopes, n_values)) > PTRDIFF_MAX ||
        !lt_reserve(&draft->scope_start, &draft->capacity.scope_start, factors, sizeof(size_t)) ||
        !lt_reserve(&draft->table_start, &draft->capacity.table_start, factors, sizeof(size_t)) ||
        !lt_reserve(&draft->scopes, &draft->capacity.scopes, draft->n_scopes + n_scopes + 1,
                    sizeof(uint32_t)) ||
        !lt_reserve(&draft->values, &draft->capacity.values, draft->n_values + n_values + 1,
                    sizeof(double));
}

void lt_draft_add_factor(lt_draft *draft, const uint32_t *scope, size_t arity, size_t table_start)
{
    if (draft->n_factors + 1 >= draft->capacity.table_start ||
        arity >= draft->capacity.scopes - draft->n_scopes)
        lt_draft_reserve(draft, 1, arity, 0);
    if (draft->failed)
        return;
    draft->scope_start[draft->n_factors] = draft->n_scopes;
    draft->table_start[draft->n_factors++] = table_start;
    for (size_t i = 0; i < arity; i++)
        draft->scopes[draft->n_scopes++] = scope[i];
    draft->scope_start[draft->n_factors] = draft->n_scopes;
}

double *lt_draft_add_values(lt_draft *draft, const double *values, size_t count)
{
    if (count >= draft->capacity.values - draft->n_values)
        lt_draft_reserve(draft, 0, 0, count);
    if (draft->failed)
        return NULL;
    double *added = draft->values + draft->n_values;
    draft->n_values += count;
    return values ? memcpy(added, values, count * sizeof *values) : added;
}

void lt_draft_free(lt_draft *draft)
{
    lt_free(draft->scope_start);
    lt_free(draft->table_start);
    lt_free(draft->scopes);
    lt_free(draft->values);
    *draft = (lt_draft){0};
}

latens_status lt_graph_check_states(size_t n_states, size_t states_before, latens_error *error)
{
    if (!n_states)
        return lt_fail(error, LATENS_INPUT, "a variable needs at least one state");
    if (n_states > LATENS_GRAPH_MAX_STATES)
        return lt_fail(error, LATENS_LIMIT, "%zu states are past the limit of %d for a variable",
                       n_states, LATENS_GRAPH_MAX_STATES);
    if (states_before + n_states > LATENS_GRAPH_MAX_ALL_STATES)
        return lt_fail(error, LATENS_LIMIT, "the variables have more than %d states in all",
                       LATENS_GRAPH_MAX_ALL_STATES);
    return LATENS_OK;
}

latens_status lt_graph_check_scope(const uint32_t *n_states, size_t n_variables,
                                   const uint32_t *scope, size_t arity, size_t *table_size,
                                   latens_error *error)
{
    if (arity > LATENS_GRAPH_MAX_SCOPE)
        return lt_fail(error, LATENS_LIMIT, "%zu variables are past the limit of %d for a table",
                       arity, LATENS_GRAPH_MAX_SCOPE);
    double size = 1;
    for (size_t i = 0; i < arity; i++) {
        if (scope[i] >= n_variables)
            return lt_fail(error, LATENS_INPUT,
                           "there is no variable %u among the %zu, which are numbered from 0",
                           scope[i], n_variables);
        for (size_t j = 0; j < i; j++) {
            if (scope[j] == scope[i])
                return lt_fail(error, LATENS_INPUT, "one variable is listed twice");
        }
        size *= n_states[scope[i]];
    }
    if (size > LATENS_GRAPH_MAX_TABLE)
        return lt_fail(error, LATENS_LIMIT, "a table of %.4g entries is past the limit of %d", size,
                       LATENS_GRAPH_MAX_TABLE);
    *table_size = (size_t)size;
    return LATENS_OK;
}

static latens_status take_variables(latens_graph *graph, const latens_graph_spec *spec,
                                    latens_error *error)
{
    size_t n = graph->n_variables = spec->n_variables;
    graph->n_states = lt_arena_copy(&graph->arena, spec->n_states, n, sizeof(uint32_t));
    graph->state_start = LT_NEW(&graph->arena, size_t, n + 1);
    if (graph->arena.failed)
        return lt_fail_memory(error);
    graph->state_start[0] = 0;
    for (size_t v = 0; v < n; v++) {
        latens_status status =
            lt_graph_check_states(graph->n_states[v], graph->state_start[v], error);
        if (status) {
            lt_error_within(error, "variable \"%s\"",
                            spec->variables ? spec->variables[v]
                                            : lt_format_number((double)v).chars);
            return status;
        }
        graph->state_start[v + 1] = graph->state_start[v] + graph->n_states[v];
    }
    return lt_graph_take_names(graph, spec, error);
}

/* Says which factor the failure that has just been reported lies in. */
static void name_factor(const latens_graph *graph, size_t factor, latens_error *error)
{
    const char *names[LATENS_GRAPH_MAX_SCOPE];
    size_t count = lt_min(graph_arity(graph, factor), LT_COUNT(names));
    for (size_t i = 0; i < count; i++) {
        uint32_t v = graph_scope(graph, factor)[i];
        names[i] = v < graph->n_variables ? graph->variable_names[v] : "?";
    }
    lt_error_within(error, "the table over (%s)", lt_list_names(names, count).chars);
}

static latens_status check_scopes(const latens_graph *graph, latens_error *error)
{
    for (size_t f = 0; f < graph->n_factors; f++) {
        size_t size, start = graph->table_start[f];
        latens_status status =
            lt_graph_check_scope(graph->n_states, graph->n_variables, graph_scope(graph, f),
                                 graph_arity(graph, f), &size, error);
        if (!status && (start > graph->n_values || size > graph->n_values - start))
            status = lt_fail(error, LATENS_INPUT,
                             "its %zu entries, from position %zu, run past the %zu values", size,
                             start, graph->n_values);
        if (status) {
            name_factor(graph, f, error);
            return status;
        }
    }
    return LATENS_OK;
}

static latens_status check_values(const latens_graph *graph, latens_error *error)
{
    double lowest = graph->logs ? -INFINITY : 0;
    size_t bad = 0;
    while (bad < graph->n_values && graph->values[bad] >= lowest && graph->values[bad] < INFINITY)
        bad++;
    if (bad == graph->n_values)
        return LATENS_OK;
    lt_graph_expand(graph);
    size_t f = 0;
    while (f < graph->n_factors && bad - graph->table_start[f] >= graph_table_size(graph, f))
        f++;
    lt_error_set(error, LATENS_INPUT, LATENS_NO_ROW, "entry %zu is %s, but %s",
                 bad - (f < graph->n_factors ? graph->table_start[f] : 0),
                 lt_format_number(graph->values[bad]).chars,
                 graph->logs ? "a log potential must be finite or -inf"
                             : "a potential must be finite and not negative; for logs, set log");
    if (f < graph->n_factors)
        name_factor(graph, f, error);
    return LATENS_INPUT;
}

static latens_status gather_constants(latens_graph *graph, latens_error *error)
{
    size_t kept = 0;
    for (size_t f = 0; f < graph->n_factors; f++) {
        if (graph_arity(graph, f)) {
            graph->scope_start[kept] = graph->scope_start[f];
            graph->table_start[kept++] = graph->table_start[f];
        } else {
            double value = *graph_table(graph, f);
            graph->log_constant += graph->logs ? value : log(value);
        }
    }
    graph->scope_start[kept] = graph->scope_start[graph->n_factors];
    graph->n_factors = kept;
    if (!(graph->log_constant < INFINITY))
        return lt_fail(error, LATENS_INPUT, "the log constant is %s, but must be finite or -inf",
                       lt_format_number(graph->log_constant).chars);
    return LATENS_OK;
}

latens_status lt_draft_finish(lt_draft *draft, const latens_graph_spec *spec, latens_graph **graph,
                              latens_error *error)
{
    *graph = NULL;
    lt_draft_reserve(draft, 0, 0, 0);
    latens_graph *made = draft->failed ? NULL : lt_alloc(1, sizeof *made);
    if (!made) {
        lt_draft_free(draft);
        return lt_fail_memory(error);
    }
    *made = (latens_graph){.n_factors = draft->n_factors,
                           .scope_start = draft->scope_start,
                           .scopes = draft->scopes,
                           .table_start = draft->table_start,
                           .n_values = draft->n_values,
                           .values = draft->values,
                           .logs = spec->logs,
                           .log_constant = spec->log_constant};
    made->scope_start[0] = 0;
    *draft = (lt_draft){0};
    latens_status status = take_variables(made, spec, error);
    if (!status)
        status = check_scopes(made, error);
    if (!status)
        status = check_values(made, error);
    if (!status)
        status = gather_constants(made, error);
    if (!status && spec->directed)
        status = lt_graph_direct(made, spec->normalize, error);
    if (status)
        latens_graph_destroy(made);
    else
        *graph = made;
    return status;
}

latens_status lt_draft_finish_grid(lt_draft *draft, size_t height, size_t width,
                                   const latens_graph_potentials *potentials, latens_graph **graph,
                                   latens_error *error)
{
    latens_graph *made = draft->failed ? NULL : lt_alloc(1, sizeof *made);
    if (made) {
        *made = (latens_graph){.n_values = draft->n_values,
                               .values = draft->values,
                               .logs = potentials->logs,
                               .height = height,
                               .width = width};
        draft->values = NULL;
    }
    lt_draft_free(draft);
    latens_status status = made && lt_grid_lay_out(made, potentials->n_states)
                               ? check_values(made, error)
                               : lt_fail_memory(error);
    if (status)
        latens_graph_destroy(made);
    *graph = status ? NULL : made;
    return status;
}
