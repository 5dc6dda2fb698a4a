/* A square of side s has treewidth s, so some table has K^(s + 1) entries. That holds if
 * simplifying can take nothing from the square: none of its states is ruled out, and no edge falls
 * apart. */
#include "graph/exact/grid_width.h"

#include "base/error.h"
#include "graph/exact/job.h"

#include <math.h>

/* Nearer to the limit than this, the search gives the user a better figure. */
static const double far_past = 1e4;
/* As the search's figures are, the bound is kept well inside the range of a double. */
static const double most_operations = 0x1p600;

static bool has_zero(const latens_graph *graph, const double *values, size_t count)
{
    const double zero = graph->logs ? -INFINITY : 0;
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= values[i] == zero;
    return found;
}

static bool edges_hold(const latens_graph *graph)
{
    const size_t k = graph->n_states[0];
    for (size_t start = graph->n_variables * k; start < graph->n_values; start += k * k) {
        const double *table = graph->values + start;
        bool rows_differ = false, columns_differ = false;
        for (size_t i = 0; i < k * k; i++) {
            rows_differ |= table[i] != table[i % k];
            columns_differ |= table[i] != table[i - i % k];
        }
        if (!rows_differ || !columns_differ || has_zero(graph, table, k * k))
            return false;
    }
    return true;
}

/* Of variables that have all their states. sides[x + 1] is the largest that ends at column x. */
static size_t largest_square(const lt_exact_query *query, size_t *sides)
{
    const latens_graph *graph = query->graph;
    const size_t k = graph->n_states[0];
    size_t largest = 0;
    for (size_t y = 0, v = 0; y < graph->height; y++) {
        for (size_t x = 0, corner = 0; x < graph->width; x++, v++) {
            bool whole = (!query->given || query->given[v] == LATENS_GRAPH_FREE) &&
                         !has_zero(graph, graph->values + v * k, k);
            size_t above = sides[x + 1];
            sides[x + 1] = whole ? 1 + lt_min(lt_min(above, corner), sides[x]) : 0;
            corner = above;
            largest = lt_max(largest, sides[x + 1]);
        }
    }
    return largest;
}

static bool is_possible(const lt_exact_query *query)
{
    const latens_graph *graph = query->graph;
    const size_t k = graph->n_states[0];
    for (size_t v = 0; v < graph->n_variables; v++) {
        bool observed = query->given && query->given[v] != LATENS_GRAPH_FREE;
        size_t state = observed ? (size_t)query->given[v] : 0, end = observed ? state + 1 : k;
        while (state < end && has_zero(graph, graph->values + v * k + state, 1))
            state++;
        if (state == end)
            return false;
    }
    return true;
}

static double operations_at(const latens_graph *graph, size_t width)
{
    return fmin(pow(graph->n_states[0], (double)width + 1), most_operations);
}

latens_status lt_check_grid_width(const lt_exact_query *query, latens_error *error)
{
    const latens_graph *graph = query->graph;
    const double limit = far_past * query->max_operations;
    if (!graph->width || operations_at(graph, lt_min(graph->height, graph->width)) <= limit ||
        !edges_hold(graph) || !is_possible(query))
        return LATENS_OK;
    size_t *sides = lt_alloc_zeroed(graph->width + 1, sizeof *sides);
    if (!sides)
        return lt_fail_memory(error);
    latens_graph_cost cost = {.width = largest_square(query, sides), .at_least = true};
    lt_free(sides);
    cost.operations = operations_at(graph, cost.width);
    cost.bytes = cost.operations;
    return cost.width > 1 && cost.operations > limit ? lt_exact_refuse(query, cost, error)
                                                     : LATENS_OK;
}
