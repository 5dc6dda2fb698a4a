/* Models that differ from another in a few factors: soft evidence and interventions. */
#include "base/error.h"
#include "base/number.h"
#include "graph/draft.h"

#include <math.h>

static lt_draft draft_with_values(const latens_graph *graph)
{
    lt_draft draft = {0};
    lt_graph_expand(graph);
    lt_draft_reserve(&draft, graph->n_factors, graph->scope_start[graph->n_factors],
                     graph->n_values);
    lt_draft_add_values(&draft, graph->values, graph->n_values);
    return draft;
}

static void keep_factor(lt_draft *draft, const latens_graph *graph, size_t factor)
{
    lt_draft_add_factor(draft, graph_scope(graph, factor), graph_arity(graph, factor),
                        graph->table_start[factor]);
}

/* Returns the new factor's table to fill in, or NULL on failure. */
static double *add_node_factor(lt_draft *draft, const latens_graph *graph, uint32_t variable)
{
    lt_draft_add_factor(draft, &variable, 1, draft->n_values);
    return lt_draft_add_values(draft, NULL, graph->n_states[variable]);
}

static latens_status check_likelihoods(const latens_graph *graph, latens_graph_list variables,
                                       const double *likelihoods, latens_error *error)
{
    latens_status status = lt_graph_check_list(graph, variables, "weighed variables", error);
    for (size_t i = 0; i < graph_list_count(graph, variables) && !status; i++) {
        uint32_t v = graph_list_at(variables, i);
        for (size_t k = 0; k < graph->n_states[v]; k++, likelihoods++) {
            if (!(*likelihoods >= 0 && *likelihoods < INFINITY))
                return lt_fail(error, LATENS_INPUT,
                               "the soft evidence on \"%s\" gives \"%s\" the weight %s, but a "
                               "weight must be finite and not negative",
                               latens_graph_variables(graph)[v], latens_graph_states(graph, v)[k],
                               lt_format_number(*likelihoods).chars);
        }
    }
    return status;
}

latens_status latens_graph_weigh(const latens_graph *graph, latens_graph_list variables,
                                 const double *likelihoods, latens_graph **weighed,
                                 latens_error *error)
{
    *weighed = NULL;
    latens_status status = check_likelihoods(graph, variables, likelihoods, error);
    if (status)
        return status;
    lt_draft draft = draft_with_values(graph);
    for (size_t f = 0; f < graph->n_factors; f++)
        keep_factor(&draft, graph, f);
    for (size_t i = 0; i < graph_list_count(graph, variables); i++) {
        uint32_t v = graph_list_at(variables, i);
        double *table = add_node_factor(&draft, graph, v);
        for (size_t k = 0; table && k < graph->n_states[v]; k++, likelihoods++)
            table[k] = graph->logs ? log(*likelihoods) : *likelihoods;
    }
    latens_graph_spec spec = latens_graph_describe(graph);
    spec.directed &= draft.n_factors == graph->n_factors;
    return lt_draft_finish(&draft, &spec, weighed, error);
}

latens_status latens_graph_intervene(const latens_graph *graph, const int32_t *set,
                                     latens_graph **changed, latens_error *error)
{
    *changed = NULL;
    if (!graph->directed)
        return lt_fail(error, LATENS_INPUT,
                       "do needs a Bayes net, but this model is undirected; intervene before "
                       "conditioning, or give the states as evidence");
    latens_status status = lt_graph_check_given(graph, set, error);
    if (status)
        return status;
    lt_draft draft = draft_with_values(graph);
    double certain = graph->logs ? 0 : 1, never = graph->logs ? -INFINITY : 0;
    for (uint32_t v = 0; v < graph->n_variables; v++) {
        if (!set || set[v] == LATENS_GRAPH_FREE) {
            keep_factor(&draft, graph, v);
            continue;
        }
        double *table = add_node_factor(&draft, graph, v);
        for (size_t k = 0; table && k < graph->n_states[v]; k++)
            table[k] = k == (size_t)set[v] ? certain : never;
    }
    latens_graph_spec spec = latens_graph_describe(graph);
    return lt_draft_finish(&draft, &spec, changed, error);
}
