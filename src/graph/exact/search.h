/* The search for a cheap contraction tree. It spends a share of what its best tree so far would
 * take to run. Both are counted in work and not read from a clock, so the outcome repeats. */
#ifndef LT_GRAPH_EXACT_SEARCH_H
#define LT_GRAPH_EXACT_SEARCH_H

#include "graph/exact/tree.h"

typedef struct lt_search {
    const lt_part *part;
    const uint32_t *sizes; /* 1 for the variables that are fixed */
    double passes;         /* the job's time, in upward passes over the tree */
    double max_operations; /* of one upward pass; a tree past it gets only a short search */
    double most_work;
} lt_search;

/* The work that is worth spending on a tree with the given cost. */
double lt_search_budget(const lt_search *search, double time, double operations);

/* A quick guess at what the part would take, by one greedy order. */
latens_status lt_guess_time(const lt_search *search, double *time, latens_error *error);

/* `tree` is empty, or an earlier one of the part, which is kept if it is still the better.
 * If the part is too wide even to count, the tree gets no nodes, only a width and operations. */
latens_status lt_search_tree(const lt_search *search, lt_tree *tree, latens_error *error);

/* Adds to saving[v] the share of the tree's time that fixing variable v would save. */
void lt_tree_savings(const lt_tree *tree, const uint32_t *sizes, double *saving);

#endif
