/* The one way to use threads. For results that do not depend on the thread count, let the tasks
 * depend only on the job, and add up their results in task order afterwards. */
#ifndef LT_BASE_PARALLEL_H
#define LT_BASE_PARALLEL_H

#include "base/common.h"

/* `worker` is below the loop's n_workers, and no two running tasks share it: index scratch memory
 * by it. Worker 0 is the calling thread. */
typedef latens_status (*lt_task)(void *context, size_t task, size_t worker, latens_error *error);

/* How many workers a loop of n_tasks can use: at least 1, and exactly 1 inside a threaded loop. */
size_t lt_workers_for(size_t n_tasks);

/* Runs tasks 0 to n_tasks - 1, starting them in order. After a failure no more are started, and
 * that of the lowest task is reported. A loop costs under a microsecond while the pool is awake,
 * and runs on the calling thread alone when the pool is in use or has no threads. */
latens_status lt_parallel_for(size_t n_tasks, size_t n_workers, lt_task task, void *context,
                              latens_error *error) LATENS_MUST_CHECK;

/* Whether this thread has called lt_parallel_for and is still in it, with threads or without. */
bool lt_inside_parallel_for(void);

#endif
