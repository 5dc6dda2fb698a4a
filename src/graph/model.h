/* A model as flat arrays that the algorithms read directly; <latens/graph.h> gives their meaning.
 *
 * A scope is unsorted, holds no variable twice and is never empty. A variable may have one state or
 * lie in no factor, several factors may have the same scope, and there may be no variables. */
#ifndef LT_GRAPH_MODEL_H
#define LT_GRAPH_MODEL_H

#include "data/names.h"

#include <latens/graph.h>

struct latens_graph {
    size_t n_variables;
    uint32_t *n_states;  /* (n) */
    size_t *state_start; /* (n + 1), the running sum of n_states: the layout of all marginals */

    size_t n_factors;
    size_t *scope_start; /* (n_factors + 1), into scopes */
    uint32_t *scopes;
    size_t *table_start; /* (n_factors), into values; factors that share a table share a start */

    size_t n_values;
    double *values;      /* finite and not negative; with `logs`, finite or -inf */
    bool logs;           /* every table holds natural logs, which may span any range */
    double log_constant; /* finite or -inf */

    /* A Bayes net: factor v is P(v | parents), v is last in its scope, and there is no cycle. Rows
     * add up to 1 only roughly, unless the model's maker asked for them to be normalised. */
    bool directed;

    const char *const *variable_names;
    bool named; /* false when the variables are just "0", "1", ... */
    /* NULL when the names are rising numerals, as those of an unnamed model are even after
     * conditioning: they are found without an index. */
    const lt_names *variable_index;
    const lt_names **state_index;    /* (n); it, or an entry, is NULL where states are unnamed */
    const char *const **state_names; /* the names of each of those, or NULL */
    const char *const *numerals;     /* "0", "1", ...: enough for whatever is unnamed */

    /* Of a grid, and else 0. Its values are the nodes', then one table or one for each edge. Until
     * lt_graph_expand, its scope_start, scopes, table_start and variable_names hold nothing. */
    size_t height, width;
    struct lt_grid_lists *grid_lists;

    lt_arena arena;
};

/* Lists a grid's factors and names, once, on any thread. latens_graph_describe and
 * latens_graph_variables do so themselves. */
void lt_graph_expand(const latens_graph *graph);

/* The two ends of each edge of a grid. */
void lt_grid_edges(size_t height, size_t width, uint32_t *ends);

static inline size_t graph_arity(const latens_graph *graph, size_t factor)
{
    return graph->scope_start[factor + 1] - graph->scope_start[factor];
}

static inline const uint32_t *graph_scope(const latens_graph *graph, size_t factor)
{
    return graph->scopes + graph->scope_start[factor];
}

static inline const double *graph_table(const latens_graph *graph, size_t factor)
{
    return graph->values + graph->table_start[factor];
}

static inline size_t graph_table_size(const latens_graph *graph, size_t factor)
{
    size_t size = 1;
    for (size_t i = graph->scope_start[factor]; i < graph->scope_start[factor + 1]; i++)
        size *= graph->n_states[graph->scopes[i]];
    return size;
}

static inline size_t graph_list_count(const latens_graph *graph, latens_graph_list list)
{
    return list.variables ? list.count : graph->n_variables;
}

static inline uint32_t graph_list_at(latens_graph_list list, size_t i)
{
    return list.variables ? list.variables[i] : (uint32_t)i;
}

/* The states of all the listed variables together. */
size_t lt_graph_list_states(const latens_graph *graph, latens_graph_list list);

/* That the variables exist and none is there twice. `noun` says what they are. */
latens_status lt_graph_check_list(const latens_graph *graph, latens_graph_list list,
                                  const char *noun, latens_error *error) LATENS_MUST_CHECK;
/* That each entry of `given`, unless it is NULL, is a state or LATENS_GRAPH_FREE. */
latens_status lt_graph_check_given(const latens_graph *graph, const int32_t *given,
                                   latens_error *error) LATENS_MUST_CHECK;

#endif
