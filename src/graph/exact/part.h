/* The pieces of a network that are solved on their own: only their shape, with no values. */
#ifndef LT_GRAPH_EXACT_PART_H
#define LT_GRAPH_EXACT_PART_H

#include "graph/exact/network.h"

/* What happens to a variable, in the order in which it must happen. */
typedef enum lt_role { LT_SUMMED, LT_MAXIMISED, LT_KEPT } lt_role;

/* One connected component, or all the tiny ones. Variables and tables are numbered within it. */
typedef struct lt_part {
    size_t n_variables;
    uint32_t *variables; /* their numbers in the network */
    uint32_t *sizes;     /* live states, at least 2 */
    uint8_t *roles;

    /* The first n_leaves tables cover every variable. The rest have one variable each, so they play
     * no part in the search and are multiplied in wherever that is cheapest. */
    size_t n_tables, n_leaves;
    uint32_t *tables;    /* their numbers in the network */
    size_t *scope_start; /* [n_tables + 1] */
    uint32_t *scopes;    /* each ascending */
} lt_part;

typedef struct lt_part_list {
    lt_part *items;
    size_t count, n_components;
} lt_part_list;

/* With rows of evidence there is always one part. */
latens_status lt_network_split(const lt_network *network, lt_arena *arena, lt_part_list *parts,
                               latens_error *error);

/* Sets the cost's variables, factors and components to what is left of the part without the
 * variables whose entry in `sizes` is 1. `leader` is scratch memory, one for each variable. */
void lt_part_count(const lt_part *part, const uint32_t *sizes, size_t n_factors, uint32_t *leader,
                   latens_graph_cost *cost);

/* Sets `near` to `sizes` for the first `count` variables that a breadth-first search reaches from
 * the middle one, and to 1 for the rest. Returns false if memory ran out. */
bool lt_part_neighbourhood(const lt_part *part, const uint32_t *sizes, size_t count,
                           uint32_t *near);

/* Insertion sort, since scopes are short and often in order already. */
static inline void lt_sort_scope(uint32_t *scope, size_t arity)
{
    for (size_t i = 1; i < arity; i++) {
        uint32_t variable = scope[i];
        size_t j = i;
        for (; j && scope[j - 1] > variable; j--)
            scope[j] = scope[j - 1];
        scope[j] = variable;
    }
}

#endif
