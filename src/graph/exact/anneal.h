/* Local search on a contraction tree: simulated annealing over rotations, ((a, b), c) to
 * ((a, c), b), each of which changes one scope (Kalachev, Panteleev and Yung, 2021). */
#ifndef LT_GRAPH_EXACT_ANNEAL_H
#define LT_GRAPH_EXACT_ANNEAL_H

#include "graph/exact/tree.h"
#include "simd/dispatch.h"

/* Spends about `work` nanoseconds' worth of moves, and replaces the tree if that improved it. */
latens_status lt_tree_anneal(const lt_part *part, const uint32_t *sizes, double work, uint64_t seed,
                             lt_tree *tree, latens_error *error);

enum { LT_STEPS_PER_BIT = 64, LT_THRESHOLDS = 64 };

typedef struct lt_moving_node {
    uint32_t child[2];
    double size, time;
    uint8_t role; /* LT_KEPT for a subtree that moves as a whole */
} lt_moving_node;

/* Scopes are bit sets in which each word holds variables of one size. */
typedef struct lt_annealing {
    lt_moving_node *nodes; /* the n_inner nodes that can rotate come first */
    size_t n_inner, n_words;
    uint64_t *sets;
    uint32_t *word_steps; /* log2 of that size, in steps */
    double step_powers[LT_STEPS_PER_BIT];
    double thresholds[LT_THRESHOLDS]; /* a move may raise its nodes' time by one of these factors */
    uint64_t random;
} lt_annealing;

/* A kernel for the sake of the popcount instruction. A sweep tries one move at each inner node. */
struct lt_anneal_kernels {
    void (*sweep)(lt_annealing *annealing, size_t n_sweeps);
};
LT_DECLARE_KERNELS(struct lt_anneal_kernels, lt_anneal_kernels);

#endif
