/* Models of nodes and edges: any edge list, and grids. */
#include "base/error.h"
#include "graph/draft.h"

#include <inttypes.h>

typedef struct pairs {
    const latens_graph_potentials *potentials;
    size_t n_variables;
    lt_draft draft;
} pairs;

/* Checks the sizes, and adds every value. */
static latens_status start(pairs *model, size_t n_edges, latens_error *error)
{
    const latens_graph_potentials *potentials = model->potentials;
    size_t n = model->n_variables, k = potentials->n_states;
    size_t all_states = lt_min(lt_times(n, k), (size_t)2 * LATENS_GRAPH_MAX_ALL_STATES);
    latens_status status = lt_graph_check_states(k, n ? all_states - k : 0, error);
    if (status)
        return status;
    size_t n_tables = potentials->shared ? n_edges > 0 : n_edges;
    size_t n_entries = lt_min(lt_times(n_tables, k * k), PTRDIFF_MAX);
    if ((n && !potentials->nodes) || (n_tables && !potentials->tables))
        return lt_fail(error, LATENS_INPUT, "nodes or tables is NULL");
    lt_draft_reserve(&model->draft, 0, 0, all_states + n_entries);
    lt_draft_add_values(&model->draft, potentials->nodes, all_states);
    lt_draft_add_values(&model->draft, potentials->tables, n_entries);
    return LATENS_OK;
}

static void add_edge(pairs *model, size_t from, size_t to)
{
    size_t n = model->n_variables, k = model->potentials->n_states;
    size_t table = model->potentials->shared ? 0 : model->draft.n_factors - n;
    uint32_t scope[] = {(uint32_t)from, (uint32_t)to};
    lt_draft_add_factor(&model->draft, scope, 2, n * k + table * k * k);
}

static latens_status finish(pairs *model, latens_graph **graph, latens_error *error)
{
    uint32_t *n_states = lt_alloc(model->n_variables, sizeof *n_states);
    model->draft.failed |= !n_states;
    for (size_t v = 0; n_states && v < model->n_variables; v++)
        n_states[v] = (uint32_t)model->potentials->n_states;
    latens_graph_spec spec = {
        .n_variables = model->n_variables, .n_states = n_states, .logs = model->potentials->logs};
    latens_status status = lt_draft_finish(&model->draft, &spec, graph, error);
    lt_free(n_states);
    return status;
}

latens_status latens_graph_pairwise(size_t n_variables, const int64_t *edges, size_t n_edges,
                                    const latens_graph_potentials *potentials, latens_graph **graph,
                                    latens_error *error)
{
    *graph = NULL;
    for (size_t e = 0; e < n_edges; e++) {
        int64_t from = edges[2 * e], to = edges[2 * e + 1];
        if (from == to || (uint64_t)from >= n_variables || (uint64_t)to >= n_variables)
            return lt_fail(error, LATENS_INPUT,
                           "edge %zu is (%" PRId64 ", %" PRId64 "), but must join two different "
                           "nodes of the %zu, which are numbered from 0",
                           e, from, to, n_variables);
    }
    pairs model = {.potentials = potentials, .n_variables = n_variables};
    latens_status status = start(&model, n_edges, error);
    if (status)
        return status;
    lt_draft_reserve(&model.draft, n_variables + n_edges, n_variables + 2 * n_edges, 0);
    for (uint32_t v = 0; v < n_variables; v++)
        lt_draft_add_factor(&model.draft, &v, 1, v * potentials->n_states);
    for (size_t e = 0; e < n_edges; e++)
        add_edge(&model, (size_t)edges[2 * e], (size_t)edges[2 * e + 1]);
    return finish(&model, graph, error);
}

latens_status latens_graph_grid(size_t height, size_t width,
                                const latens_graph_potentials *potentials, latens_graph **graph,
                                latens_error *error)
{
    *graph = NULL;
    size_t n = lt_times(height, width);
    pairs model = {.potentials = potentials, .n_variables = n};
    latens_status status = start(&model, n ? 2 * n - height - width : 0, error);
    if (status)
        return status;
    return n ? lt_draft_finish_grid(&model.draft, height, width, potentials, graph, error)
             : finish(&model, graph, error);
}
