/* Long vectors added up over many items, on threads, with the same bits at any thread count. */
#ifndef LT_GRAPH_LEARN_SUMS_H
#define LT_GRAPH_LEARN_SUMS_H

#include "base/memory.h"

/* Adds the items from `first` up to `end` to `sums`. */
typedef latens_status lt_summand(void *context, size_t first, size_t end, size_t worker,
                                 double *sums, latens_error *error);

typedef struct lt_sums {
    size_t n_items, length, pitch, n_tasks;
    size_t n_workers; /* may be lowered */
    double *totals;   /* (length), and then those of the other tasks */
} lt_sums;

/* A lack of memory shows in the arena. */
lt_sums lt_sums_new(size_t n_items, size_t length, lt_arena *arena);
latens_status lt_sums_add_up(const lt_sums *sums, lt_summand *summand, void *context,
                             latens_error *error) LATENS_MUST_CHECK;

#endif
