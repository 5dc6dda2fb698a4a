/* The public queries on one set of evidence. */
#include "base/error.h"
#include "graph/saving.h"

static latens_status ask(lt_graph_verb verb, lt_graph_request request,
                         const latens_graph_query *query, latens_graph_outcome *outcome,
                         latens_error *error)
{
    const lt_graph_method *method;
    latens_status status = lt_graph_admit(&request, query, &method, error);
    return status ? status : lt_graph_answer_call(method, verb, &request, outcome, error);
}

latens_status latens_graph_log_z(const latens_graph *graph, const latens_graph_query *query,
                                 latens_graph_outcome *outcome, latens_error *error)
{
    return ask(LT_GRAPH_LOG_Z, (lt_graph_request){.graph = graph}, query, outcome, error);
}

latens_status latens_graph_marginals(const latens_graph *graph, const latens_graph_query *query,
                                     latens_graph_list targets, double *probs,
                                     latens_graph_outcome *outcome, latens_error *error)
{
    lt_graph_request request = {.graph = graph, .targets = targets};
    request.probs = probs;
    return ask(LT_GRAPH_MARGINALS, request, query, outcome, error);
}

size_t latens_graph_factor_entries(const latens_graph *graph)
{
    lt_graph_expand(graph);
    size_t entries = 0;
    for (size_t f = 0; f < graph->n_factors; f++)
        entries += graph_table_size(graph, f);
    return entries;
}

latens_status latens_graph_factor_marginals(const latens_graph *graph,
                                            const latens_graph_query *query, double *probs,
                                            latens_graph_outcome *outcome, latens_error *error)
{
    lt_graph_request request = {.graph = graph};
    request.probs = probs;
    return ask(LT_GRAPH_FACTOR_MARGINALS, request, query, outcome, error);
}

latens_status latens_graph_joint_size(const latens_graph *graph, latens_graph_list targets,
                                      size_t *size, latens_error *error)
{
    *size = 0;
    latens_status status = lt_graph_check_list(graph, targets, "targets", error);
    if (status)
        return status;
    size_t count = graph_list_count(graph, targets), entries = 1;
    for (size_t i = 0; i < count; i++)
        entries = lt_times(entries, graph->n_states[graph_list_at(targets, i)]);
    if (count > LATENS_GRAPH_MAX_SCOPE || entries > LATENS_GRAPH_MAX_TABLE)
        return lt_fail(error, LATENS_LIMIT,
                       "the joint of these %zu variables is past the limit of %d entries or %d "
                       "variables; name fewer targets",
                       count, LATENS_GRAPH_MAX_TABLE, LATENS_GRAPH_MAX_SCOPE);
    *size = entries;
    return LATENS_OK;
}

latens_status latens_graph_joint(const latens_graph *graph, const latens_graph_query *query,
                                 latens_graph_list targets, double *probs,
                                 latens_graph_outcome *outcome, latens_error *error)
{
    size_t size;
    lt_graph_request request = {.graph = graph, .targets = targets};
    request.probs = probs;
    latens_status status = latens_graph_joint_size(graph, targets, &size, error);
    return status ? status : ask(LT_GRAPH_JOINT, request, query, outcome, error);
}

latens_status latens_graph_decode(const latens_graph *graph, const latens_graph_query *query,
                                  latens_graph_list targets, int32_t *states,
                                  latens_graph_outcome *outcome, latens_error *error)
{
    lt_graph_request request = {.graph = graph, .targets = targets};
    request.states = states;
    return ask(LT_GRAPH_DECODE, request, query, outcome, error);
}

latens_status latens_graph_sample(const latens_graph *graph, const latens_graph_query *query,
                                  size_t n_draws, uint64_t seed, int32_t *states,
                                  latens_graph_outcome *outcome, latens_error *error)
{
    return latens_graph_sample_from(graph, query, 0, n_draws, seed, states, outcome, error);
}

latens_status latens_graph_sample_from(const latens_graph *graph, const latens_graph_query *query,
                                       size_t first_draw, size_t n_draws, uint64_t seed,
                                       int32_t *states, latens_graph_outcome *outcome,
                                       latens_error *error)
{
    lt_graph_request request = {.graph = graph, .first_draw = first_draw, .n_draws = n_draws};
    const lt_graph_method *method;
    latens_status status = lt_graph_admit(&request, query, &method, error);
    if (!status && first_draw && !method->exact)
        return lt_fail(error, LATENS_INPUT, "only exact draws can be made in blocks");
    request.states = states;
    request.seed = seed;
    return status ? status
                  : lt_graph_answer_call(method, LT_GRAPH_SAMPLE, &request, outcome, error);
}

static latens_status exact_query(const latens_graph *graph, const latens_graph_query *query,
                                 lt_exact_query *exact, latens_error *error)
{
    const lt_graph_method *method;
    lt_graph_request request = {.graph = graph};
    latens_status status = lt_graph_admit(&request, query, &method, error);
    *exact = graph_exact_query(&request);
    return status;
}

latens_status latens_graph_plan(const latens_graph *graph, const latens_graph_query *query,
                                latens_graph_cost *cost, latens_error *error)
{
    lt_exact_query exact;
    latens_status status = exact_query(graph, query, &exact, error);
    return status ? status : lt_exact_plan(&exact, cost, error);
}

latens_status latens_graph_suggest(const latens_graph *graph, const latens_graph_query *query,
                                   size_t most, uint32_t *variables, latens_graph_cost *costs,
                                   size_t *count, latens_error *error)
{
    *count = 0;
    lt_exact_query exact;
    latens_status status = exact_query(graph, query, &exact, error);
    return status || !most ? status
                           : lt_exact_suggest(&exact, most, variables, costs, count, error);
}
