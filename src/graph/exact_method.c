/* The exact engine as a method. */
#include "graph/method.h"

static latens_status log_z(const lt_graph_request *request, latens_graph_outcome *outcome,
                           latens_error *error)
{
    lt_exact_query query = graph_compact_query(request);
    return lt_exact_log_z(&query, &outcome->log_value, error);
}

static latens_status marginals(const lt_graph_request *request, latens_graph_outcome *outcome,
                               latens_error *error)
{
    lt_exact_query query = graph_compact_query(request);
    return lt_exact_marginals(&query, request->targets, request->probs, &outcome->log_value, error);
}

static latens_status factor_marginals(const lt_graph_request *request,
                                      latens_graph_outcome *outcome, latens_error *error)
{
    lt_exact_query query = graph_compact_query(request);
    return lt_exact_factor_marginals(&query, request->probs, &outcome->log_value, error);
}

static latens_status joint(const lt_graph_request *request, latens_graph_outcome *outcome,
                           latens_error *error)
{
    lt_exact_query query = graph_compact_query(request);
    return lt_exact_joint(&query, request->targets, request->probs, &outcome->log_value, error);
}

static latens_status decode(const lt_graph_request *request, latens_graph_outcome *outcome,
                            latens_error *error)
{
    lt_exact_query query = graph_compact_query(request);
    return lt_exact_decode(&query, request->targets, request->states, &outcome->log_value, error);
}

static latens_status sample(const lt_graph_request *request, latens_graph_outcome *outcome,
                            latens_error *error)
{
    (void)outcome;
    lt_exact_query query = graph_compact_query(request);
    return lt_exact_sample(&query, request->first_draw, request->n_draws, request->seed,
                           request->states, error);
}

static latens_status answer_rows(const lt_graph_request *request, const lt_graph_rows *rows,
                                 void **compiled, latens_error *error)
{
    lt_exact_batch *batch = *compiled;
    if (!batch) {
        lt_exact_query query = graph_exact_query(request);
        latens_status status = lt_exact_batch_new(&query, rows->columns, request->targets,
                                                  rows->expected, &batch, error);
        if (status)
            return status;
        *compiled = batch;
    }
    if (rows->verb == LT_GRAPH_DECODE)
        return lt_exact_batch_decode(batch, rows->cells, rows->count, rows->log_values,
                                     rows->states, error);
    return lt_exact_batch_run(batch, rows->cells, rows->count, rows->log_values, rows->probs,
                              error);
}

static void free_compiled(void *batch)
{
    lt_exact_batch_free(batch);
}

const lt_graph_method lt_graph_exact_method = {
    .name = "exact",
    .exact = true,
    .reads_grids = true,
    .solvers = {[LT_GRAPH_LOG_Z] = log_z,
                [LT_GRAPH_MARGINALS] = marginals,
                [LT_GRAPH_FACTOR_MARGINALS] = factor_marginals,
                [LT_GRAPH_JOINT] = joint,
                [LT_GRAPH_DECODE] = decode,
                [LT_GRAPH_SAMPLE] = sample},
    .answer_rows = answer_rows,
    .free_compiled = free_compiled};
