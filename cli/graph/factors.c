/* Factors with their shapes, as the commands show them. */
#include "graph/job.h"

graph_factor graph_factor_of(const latens_graph_spec *spec, size_t f)
{
    graph_factor factor = {.scope = spec->scopes + spec->scope_start[f],
                           .arity = spec->scope_start[f + 1] - spec->scope_start[f],
                           .size = 1};
    for (size_t i = 0; i < factor.arity; i++)
        factor.size *= factor.shape[i] = spec->n_states[factor.scope[i]];
    return factor;
}

void graph_json_factors(const latens_graph *graph, size_t count, const double *tables,
                        lt_json_writer *json, const char *key)
{
    latens_graph_spec spec = latens_graph_describe(graph);
    lt_json_begin_array(json, key);
    for (size_t f = 0, at = 0; f < count; f++) {
        graph_factor factor = graph_factor_of(&spec, f);
        lt_json_begin_array(json, NULL);
        lt_json_begin_array(json, NULL);
        for (size_t i = 0; i < factor.arity; i++)
            lt_json_string(json, NULL, latens_graph_variables(graph)[factor.scope[i]]);
        lt_json_end_array(json);
        lt_json_numbers(json, NULL, tables ? tables + at : spec.values + spec.table_start[f],
                        factor.arity, factor.shape);
        lt_json_end_array(json);
        at += factor.size;
    }
    lt_json_end_array(json);
}
