#include "graph/learn/sums.h"

#include "base/parallel.h"

#include <string.h>

/* Long vectors get fewer tasks, to keep within about this many doubles. */
enum { MOST_TASKS = 32, FEWEST_TASKS = 4, MOST_DOUBLES = 1 << 22 };

lt_sums lt_sums_new(size_t n_items, size_t length, lt_arena *arena)
{
    size_t pitch = lt_round_up(length, LT_ALIGNMENT / sizeof(double));
    size_t most = lt_min(MOST_TASKS, lt_max(FEWEST_TASKS, MOST_DOUBLES / pitch));
    size_t n_tasks = lt_max(1, lt_min(n_items, most));
    return (lt_sums){n_items,
                     length,
                     pitch,
                     n_tasks,
                     lt_workers_for(n_tasks),
                     LT_NEW(arena, double, lt_times(n_tasks, pitch))};
}

typedef struct call {
    const lt_sums *sums;
    lt_summand *summand;
    void *context;
} call;

static latens_status run_task(void *context, size_t task, size_t worker, latens_error *error)
{
    const call *call = context;
    const lt_sums *sums = call->sums;
    double *own = sums->totals + task * sums->pitch;
    memset(own, 0, sums->length * sizeof *own);
    return call->summand(call->context, sums->n_items * task / sums->n_tasks,
                         sums->n_items * (task + 1) / sums->n_tasks, worker, own, error);
}

latens_status lt_sums_add_up(const lt_sums *sums, lt_summand *summand, void *context,
                             latens_error *error)
{
    latens_status status = lt_parallel_for(sums->n_tasks, sums->n_workers, run_task,
                                           &(call){sums, summand, context}, error);
    double *restrict totals = sums->totals;
    for (size_t task = 1; task < sums->n_tasks && !status; task++) {
        for (size_t i = 0; i < sums->length; i++)
            totals[i] += totals[task * sums->pitch + i];
    }
    return status;
}
