/* A loop that is run again and again over the same memory. Each worker starts on the same share of
 * the tasks every time, which its own cache still holds, and only then helps with the others. */
#ifndef LT_GRAPH_APPROXIMATE_AFFINITY_H
#define LT_GRAPH_APPROXIMATE_AFFINITY_H

#include "base/parallel.h"

/* As lt_parallel_for, but the tasks start in no fixed order. */
latens_status lt_parallel_again(size_t n_tasks, size_t n_workers, lt_task task, void *context,
                                latens_error *error) LATENS_MUST_CHECK;

#endif
