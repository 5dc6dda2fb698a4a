/* A contraction tree. Each inner node multiplies two tables and, in the same pass, sums or
 * maximises out the variables that no table elsewhere holds, so the product itself is never stored.
 */
#ifndef LT_GRAPH_EXACT_TREE_H
#define LT_GRAPH_EXACT_TREE_H

#include "graph/exact/order.h"

typedef struct lt_scope {
    const uint32_t *variables; /* ascending */
    size_t arity;
} lt_scope;

typedef struct lt_node {
    uint32_t child[2];
    size_t start; /* of its scope */
    double size, operations;
    uint16_t arity;
    uint8_t role; /* LT_SUMMED or LT_MAXIMISED: what it does to the variables that it takes out */
} lt_node;

/* Node t < unit is the part's table t. Node `unit` is the number 1, the partner of a table that
 * loses a variable alone. The inner nodes follow, each after its children; the last is the root. */
typedef struct lt_tree {
    lt_node *nodes;
    size_t n_nodes, unit;
    uint32_t *scopes;
    size_t n_scoped;
    size_t width; /* the most variables in one contraction, less one */
    double operations, time;
} lt_tree;

/* The cost model, in nanoseconds on one core: setting up, arithmetic, and the trip to memory. */
static inline double lt_node_time(double operations, double size)
{
    return 100 + 0.03 * operations + 0.4 * size;
}

static inline lt_scope lt_node_scope(const lt_tree *tree, size_t node)
{
    return (lt_scope){tree->scopes + tree->nodes[node].start, tree->nodes[node].arity};
}

/* Bucket elimination along a complete ordering, with each bucket split into pairs. */
latens_status lt_tree_from_order(const lt_ordering *ordering, lt_tree *tree, latens_error *error);

/* Numbers the nodes afresh and works out their scopes and costs, after children have been moved or
 * `sizes` has changed. Variables of size 1 are left out. `tree` may be `links`. */
latens_status lt_tree_rebuild(const lt_part *part, const uint32_t *sizes, const lt_tree *links,
                              lt_tree *tree, latens_error *error);

void lt_tree_free(lt_tree *tree);

#endif
