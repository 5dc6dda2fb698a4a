/* A block of a batch as one query after another, for methods that have no better way. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "graph/method.h"
#include "numeric/random.h"

#include <math.h>

typedef struct row_loop {
    const lt_graph_method *method;
    const lt_graph_request *request;
    const lt_graph_rows *rows;
    size_t width;   /* of a row's answer */
    int32_t *given; /* (workers, n) */
} row_loop;

static void mark_impossible(const row_loop *loop, const lt_graph_request *request,
                            latens_graph_outcome *outcome)
{
    *outcome = lt_graph_blank_outcome(loop->method);
    outcome->log_value = outcome->upper = -INFINITY;
    outcome->exact = outcome->converged = true;
    for (size_t i = 0; i < loop->width; i++) {
        if (request->states)
            request->states[i] = LATENS_GRAPH_FREE;
        else
            request->probs[i] = NAN;
    }
}

static latens_status answer_row(void *context, size_t row, size_t worker, latens_error *error)
{
    const row_loop *loop = context;
    const lt_graph_rows *rows = loop->rows;
    lt_graph_request request = *loop->request;
    size_t n = request.graph->n_variables;
    size_t n_columns = graph_list_count(request.graph, rows->columns);
    int32_t *given = loop->given + worker * n;
    for (size_t v = 0; v < n; v++)
        given[v] = request.query.given ? request.query.given[v] : LATENS_GRAPH_FREE;
    for (size_t c = 0; c < n_columns; c++)
        given[graph_list_at(rows->columns, c)] = rows->cells[row * n_columns + c];
    request.query.given = given;
    request.probs = rows->probs ? rows->probs + row * loop->width : NULL;
    request.states = rows->states ? rows->states + row * loop->width : NULL;
    lt_random seeds = {lt_substream(lt_stream_from_seed(request.seed), rows->first + row), 0};
    request.seed = lt_random_next(&seeds) >> 11;
    latens_graph_outcome *outcome = &rows->outcomes[row];
    latens_error inner;
    latens_status status = lt_graph_answer(loop->method, rows->verb, &request, outcome, &inner);
    if (status == LATENS_IMPOSSIBLE)
        mark_impossible(loop, &request, outcome);
    else if (status)
        return lt_fail_at_row(error, status, row, "%s", inner.message);
    rows->log_values[row] = outcome->log_value;
    return LATENS_OK;
}

latens_status lt_graph_answer_each(const lt_graph_method *method, const lt_graph_request *request,
                                   const lt_graph_rows *rows, latens_error *error)
{
    const latens_graph *graph = request->graph;
    size_t n_workers = lt_workers_for(rows->count);
    row_loop loop = {method, request, rows,
                     rows->verb == LT_GRAPH_DECODE ? graph_list_count(graph, request->targets)
                                                   : lt_graph_list_states(graph, request->targets),
                     lt_alloc(lt_times(n_workers, graph->n_variables), sizeof(int32_t))};
    latens_status status =
        loop.given ? lt_parallel_parts("rows", rows->count, n_workers, answer_row, &loop, error)
                   : lt_fail_memory(error);
    lt_free(loop.given);
    return status;
}
