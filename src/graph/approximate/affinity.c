#include "graph/approximate/affinity.h"

#include <stdatomic.h>

enum { MOST_SHARES = 64 };

typedef struct shared_loop {
    lt_task task;
    void *context;
    size_t n_tasks, n_shares;
    struct {
        _Alignas(64) atomic_size_t next;
    } shares[MOST_SHARES];
} shared_loop;

/* There are as many calls as tasks, so some share always has one left. */
static latens_status run_nearest(void *context, size_t call, size_t worker, latens_error *error)
{
    (void)call;
    shared_loop *loop = context;
    for (size_t share = worker % loop->n_shares;; share = (share + 1) % loop->n_shares) {
        const size_t task = atomic_fetch_add(&loop->shares[share].next, 1);
        if (task < loop->n_tasks * (share + 1) / loop->n_shares)
            return loop->task(loop->context, task, worker, error);
    }
}

latens_status lt_parallel_again(size_t n_tasks, size_t n_workers, lt_task task, void *context,
                                latens_error *error)
{
    if (n_tasks < 2 || n_workers < 2)
        return lt_parallel_for(n_tasks, 1, task, context, error);
    shared_loop loop;
    loop.task = task;
    loop.context = context;
    loop.n_tasks = n_tasks;
    loop.n_shares = lt_min(lt_min(n_workers, n_tasks), MOST_SHARES);
    for (size_t share = 0; share < loop.n_shares; share++)
        atomic_init(&loop.shares[share].next, n_tasks * share / loop.n_shares);
    return lt_parallel_for(n_tasks, n_workers, run_nearest, &loop, error);
}
