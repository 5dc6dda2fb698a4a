/* Elimination orders. What is safe to eliminate first (so all of a tree, in linear time) goes once;
 * the core that is left is ordered by greedy trials, of which the cheapest is kept. */
#ifndef LT_GRAPH_EXACT_ORDER_H
#define LT_GRAPH_EXACT_ORDER_H

#include "graph/exact/part.h"

typedef struct lt_ordering {
    const lt_part *part;
    const uint32_t *sizes;
    lt_arena arena;

    /* The variables that are eliminated, summed before maximised. The first n_safe never change. */
    uint32_t *order;
    size_t count, n_safe;

    /* Of the best order so far. If no trial has been `complete`, of the trial that got least far
     * out of reach before it was given up. */
    double cells; /* the sum of its cliques' sizes */
    size_t width;
    bool complete;

    double work; /* spent so far, in units of about a nanosecond */

    struct lt_core *core; /* NULL if nothing is left to choose */
} lt_ordering;

/* Variables whose entry in `sizes` is 1 are left out. Free the ordering even after a failure. */
latens_status lt_ordering_start(lt_ordering *ordering, const lt_part *part, const uint32_t *sizes,
                                latens_error *error);

/* Trial 0 is weighted min-fill, 1 is a sweep, and the others are random variations on them. */
latens_status lt_ordering_try(lt_ordering *ordering, uint64_t trial, latens_error *error);

void lt_ordering_free(lt_ordering *ordering);

#endif
