#include "graph/directed.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "graph/draft.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

bool lt_graph_sums_to_one(double sum)
{
    return fabs(sum - 1) <= 0.002 + 1e-12;
}

double lt_graph_row_sum(const double *row, size_t count, bool logs)
{
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += logs ? exp(row[k]) : row[k];
    return sum;
}

void lt_graph_normalize_row(double *row, size_t count, bool logs, double sum)
{
    if (fabs(sum - 1) <= 2 * DBL_EPSILON * (double)count)
        return;
    for (size_t k = 0; k < count; k++)
        row[k] = logs ? row[k] - log(sum) : row[k] / sum;
}

lt_row_title lt_graph_row_title(const latens_graph_spec *spec, const uint32_t *scope, size_t arity,
                                size_t row)
{
    lt_number_text numerals[LATENS_GRAPH_MAX_SCOPE];
    const char *names[LATENS_GRAPH_MAX_SCOPE];
    for (size_t i = arity - 1; i-- > 0; row /= spec->n_states[scope[i]]) {
        size_t state = row % spec->n_states[scope[i]];
        numerals[i] = lt_format_number((double)state);
        const char *const *states = spec->states ? spec->states[scope[i]] : NULL;
        names[i] = states ? states[state] : numerals[i].chars;
    }
    lt_row_title title = {""};
    if (arity > 1)
        snprintf(title.chars, sizeof title.chars, " given (%s)",
                 lt_list_names(names, arity - 1).chars);
    return title;
}

static uint32_t child_of(const latens_graph *graph, size_t factor)
{
    return graph->scopes[graph->scope_start[factor + 1] - 1];
}

static latens_status find_factors(const latens_graph *graph, size_t *factor_of, latens_error *error)
{
    memset(factor_of, -1, graph->n_variables * sizeof *factor_of);
    for (size_t f = 0; f < graph->n_factors; f++) {
        uint32_t child = child_of(graph, f);
        if (factor_of[child] != SIZE_MAX)
            return lt_fail(error, LATENS_INPUT, "\"%s\" has two tables of probabilities",
                           graph->variable_names[child]);
        factor_of[child] = f;
    }
    for (size_t v = 0; v < graph->n_variables; v++) {
        if (factor_of[v] == SIZE_MAX)
            return lt_fail(error, LATENS_INPUT, "\"%s\" has no table of probabilities",
                           graph->variable_names[v]);
    }
    return LATENS_OK;
}

/* Depth first through the parents; a cycle is a parent that is still on the path. */
static latens_status check_acyclic(const latens_graph *graph, const size_t *factor_of,
                                   lt_arena *arena, latens_error *error)
{
    enum { UNSEEN, ON_PATH, DONE };
    uint8_t *marks = LT_ZEROED(arena, uint8_t, graph->n_variables);
    uint8_t *parents_seen = LT_ZEROED(arena, uint8_t, graph->n_variables);
    uint32_t *path = LT_NEW(arena, uint32_t, graph->n_variables);
    if (arena->failed)
        return lt_fail_memory(error);
    for (uint32_t start = 0; start < graph->n_variables; start++) {
        path[0] = start;
        for (size_t depth = marks[start] == UNSEEN; depth;) {
            uint32_t v = path[depth - 1];
            uint32_t parent = graph_scope(graph, factor_of[v])[parents_seen[v]++];
            marks[v] = parent == v ? DONE : ON_PATH;
            if (parent == v)
                depth--;
            else if (marks[parent] == UNSEEN)
                path[depth++] = parent;
            else if (marks[parent] == ON_PATH)
                return lt_fail(error, LATENS_INPUT,
                               "\"%s\" is both a parent and a descendant of \"%s\", but a Bayes "
                               "net has no cycle",
                               graph->variable_names[parent], graph->variable_names[v]);
        }
    }
    return LATENS_OK;
}

static latens_status check_rows(latens_graph *graph, size_t factor, bool normalize,
                                latens_error *error)
{
    uint32_t child = child_of(graph, factor);
    size_t count = graph->n_states[child], n_rows = graph_table_size(graph, factor) / count;
    for (size_t r = 0; r < n_rows; r++) {
        double *row = graph->values + graph->table_start[factor] + r * count;
        double sum = lt_graph_row_sum(row, count, graph->logs);
        if (!lt_graph_sums_to_one(sum)) {
            latens_graph_spec spec = latens_graph_describe(graph);
            lt_row_title given = lt_graph_row_title(&spec, graph_scope(graph, factor),
                                                    graph_arity(graph, factor), r);
            return lt_fail(error, LATENS_INPUT,
                           "the probabilities of \"%s\"%s add up to %.6g, not 1; a variable's own "
                           "states go along the last axis of its table",
                           graph->variable_names[child], given.chars, sum);
        }
        if (normalize)
            lt_graph_normalize_row(row, count, graph->logs, sum);
    }
    return LATENS_OK;
}

static latens_status order_factors(latens_graph *graph, const size_t *factor_of,
                                   latens_error *error)
{
    size_t n = graph->n_variables, n_scopes = graph->scope_start[n];
    lt_draft ordered = {0};
    lt_draft_reserve(&ordered, n, n_scopes, 0);
    for (size_t v = 0; v < n; v++)
        lt_draft_add_factor(&ordered, graph_scope(graph, factor_of[v]),
                            graph_arity(graph, factor_of[v]), graph->table_start[factor_of[v]]);
    bool failed = ordered.failed;
    if (!failed) {
        memcpy(graph->scope_start, ordered.scope_start, n * sizeof(size_t));
        memcpy(graph->table_start, ordered.table_start, n * sizeof(size_t));
        memcpy(graph->scopes, ordered.scopes, n_scopes * sizeof(uint32_t));
    }
    lt_draft_free(&ordered);
    return failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_graph_direct(latens_graph *graph, bool normalize, latens_error *error)
{
    if (graph->log_constant != 0)
        return lt_fail(error, LATENS_INPUT, "a Bayes net has no constant factor");
    lt_arena arena = {0};
    size_t *factor_of = LT_NEW(&arena, size_t, graph->n_variables);
    if (!factor_of)
        return lt_fail_memory(error);
    latens_status status = find_factors(graph, factor_of, error);
    if (!status)
        status = check_acyclic(graph, factor_of, &arena, error);
    for (size_t f = 0; f < graph->n_factors && !status; f++)
        status = check_rows(graph, f, normalize, error);
    if (!status)
        status = order_factors(graph, factor_of, error);
    graph->directed = !status;
    lt_arena_free(&arena);
    return status;
}
