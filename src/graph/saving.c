#include "graph/saving.h"

#include "graph/approximate/estimate.h"

void lt_graph_mark(lt_fingerprint *print, const latens_graph *graph)
{
    lt_graph_expand(graph);
    size_t n = graph->n_factors;
    lt_mark_bytes(print, "model", graph->n_states, graph->n_variables * sizeof(uint32_t));
    lt_mark_sizes(print, "model", graph->scope_start, n + 1);
    lt_mark_bytes(print, "model", graph->scopes, graph->scope_start[n] * sizeof(uint32_t));
    lt_mark_sizes(print, "model", graph->table_start, n);
    lt_mark_numbers(print, "model", graph->values, graph->n_values);
    lt_mark_number(print, "model", graph->log_constant);
    lt_mark_count(print, "model", graph->logs);
    lt_mark_count(print, "model", graph->directed);
}

void lt_graph_mark_list(lt_fingerprint *print, const char *what, latens_graph_list list)
{
    lt_mark_bytes(print, what, list.variables, list.count * sizeof *list.variables);
}

void lt_graph_mark_fit_options(lt_fingerprint *print, const latens_graph_fit_options *options)
{
    lt_mark_count(print, "max_iter", options->max_iter);
    lt_mark_number(print, "tol", options->tol);
    lt_mark_number(print, "memory", options->memory);
    lt_mark_count(print, "tied", options->tied);
    lt_mark_count(print, "warm_start", options->warm_start);
    lt_mark_number(print, "prior", options->prior);
    lt_mark_number(print, "ess", options->ess);
    lt_mark_number(print, "model_weight", options->model_weight);
    lt_mark_count(print, "restarts", options->restarts);
    lt_mark_count(print, "seed", options->seed);
    lt_mark_text(print, "method", options->method);
    lt_mark_number(print, "l1", options->l1);
    lt_mark_number(print, "l2", options->l2);
}

static void identify(lt_fingerprint *print, const void *subject)
{
    const lt_graph_request *request = subject;
    const latens_graph_query *query = &request->query;
    lt_graph_mark(print, request->graph);
    lt_mark_bytes(print, "evidence", query->given,
                  request->graph->n_variables * sizeof *query->given);
    lt_graph_mark_list(print, "targets", request->targets);
    lt_mark_text(print, "method", query->method ? query->method : "exact");
    lt_mark_number(print, "memory", query->memory);
    lt_mark_number(print, "max_operations", query->max_operations);
    lt_mark_count(print, "max_iter", request->options.max_iter);
    lt_mark_number(print, "seconds", request->options.seconds);
    lt_mark_count(print, "seed", request->seed);
    lt_mark_count(print, "draws", request->first_draw);
    lt_mark_count(print, "draws", request->n_draws);
}

latens_status lt_graph_answer_call(const lt_graph_method *method, lt_graph_verb verb,
                                   lt_graph_request *request, latens_graph_outcome *outcome,
                                   latens_error *error)
{
    static const char *const calls[LT_GRAPH_N_VERBS] = {
        "graph log-z", "graph marginals", "graph factor-marginals",
        "graph joint", "graph decode",    "graph sample"};
    bool can_save = method == &lt_graph_exact_method || method == &lt_gibbs_method;
    request->saved = can_save && lt_checkpoint_in_force();
    if (!can_save)
        lt_checkpoint_decline("a method other than \"exact\" or \"gibbs\"");
    latens_status status =
        request->saved ? lt_checkpoint_identify(calls[verb], identify, request, error) : LATENS_OK;
    return status ? status : lt_graph_answer(method, verb, request, outcome, error);
}
