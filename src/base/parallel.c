/* A pool of detached threads that spin briefly, then sleep. The caller works too, and waits only
 * for threads that have joined its loop, so a sleeping or descheduled thread never holds it up. */
#include "base/parallel.h"

#include "base/monitor.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_THREADS = 256,
    SPINS_BEFORE_REST = 1 << 14, /* a few hundred microseconds */
    NAP_NANOSECONDS = 50000,
};

struct loop {
    lt_task task;
    void *context;
    size_t n_tasks, n_workers;
    atomic_size_t next_task, next_worker;
    atomic_bool cancelled;
    size_t failed_task; /* guarded by the pool's mutex, as `failure` is */
    latens_error failure;
};

static struct pool {
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    atomic_bool in_use;
    size_t n_threads;
    _Alignas(64) atomic_size_t epoch; /* grows with each loop */
    struct loop *_Atomic loop;
    atomic_size_t n_inside, n_asleep;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

static atomic_size_t chosen_threads;
static _Thread_local bool inside_loop;

static size_t default_threads(void)
{
    const char *text = getenv("LATENS_THREADS");
    long n_threads = text ? strtol(text, NULL, 10) : 0;
#ifdef __linux__
    cpu_set_t allowed;
    if (n_threads < 1 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        n_threads = CPU_COUNT(&allowed);
#endif
    if (n_threads < 1)
        n_threads = sysconf(_SC_NPROCESSORS_ONLN);
    return n_threads < 1 ? 1 : (size_t)n_threads;
}

void latens_set_threads(size_t n_threads)
{
    atomic_store(&chosen_threads, lt_min(n_threads ? n_threads : default_threads(), MOST_THREADS));
}

size_t latens_threads(void)
{
    if (!atomic_load(&chosen_threads))
        latens_set_threads(0);
    return atomic_load(&chosen_threads);
}

size_t lt_workers_for(size_t n_tasks)
{
    return n_tasks < 2 || inside_loop ? 1 : lt_min(n_tasks, latens_threads());
}

/* Lets another process have the core now and then, in case there are more threads than cores. */
static void spin(size_t count)
{
    if (count % 1024 == 1023)
        sched_yield();
#if defined(__x86_64__)
    __asm__ volatile("pause");
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void record_failure(struct loop *loop, size_t task, const latens_error *error)
{
    atomic_store(&loop->next_task, loop->n_tasks);
    pthread_mutex_lock(&pool.mutex);
    if (task < loop->failed_task) {
        loop->failed_task = task;
        loop->failure = *error;
    }
    pthread_mutex_unlock(&pool.mutex);
}

static void run_tasks(struct loop *loop, size_t worker)
{
    latens_error error;
    for (size_t task; (task = atomic_fetch_add(&loop->next_task, 1)) < loop->n_tasks;) {
        latens_status status = lt_check_cancel(&error);
        if (!status)
            status = loop->task(loop->context, task, worker, &error);
        if (status) {
            error.status = status;
            record_failure(loop, task, &error);
        }
    }
}

static size_t await_epoch_after(size_t seen)
{
    for (size_t count = 0; count < SPINS_BEFORE_REST && atomic_load(&pool.epoch) == seen; count++)
        spin(count);
    if (atomic_load(&pool.epoch) == seen) {
        pthread_mutex_lock(&pool.mutex);
        atomic_fetch_add(&pool.n_asleep, 1);
        while (atomic_load(&pool.epoch) == seen)
            pthread_cond_wait(&pool.wake, &pool.mutex);
        atomic_fetch_sub(&pool.n_asleep, 1);
        pthread_mutex_unlock(&pool.mutex);
    }
    return atomic_load(&pool.epoch);
}

static void *serve(void *unused)
{
    (void)unused;
    inside_loop = true;
    for (size_t seen = 0;;) {
        seen = await_epoch_after(seen);
        atomic_fetch_add(&pool.n_inside, 1);
        struct loop *loop = atomic_load(&pool.loop);
        size_t worker = loop ? atomic_fetch_add(&loop->next_worker, 1) : 0;
        if (loop && worker < loop->n_workers) {
            lt_share_cancel_flag(&loop->cancelled);
            run_tasks(loop, worker);
        }
        atomic_fetch_sub(&pool.n_inside, 1);
    }
    return NULL;
}

/* A forked child has none of the parent's threads. */
static void forget_threads(void)
{
    pool = (struct pool){.mutex = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_threads);
}

/* Signals stay with the program's own threads. */
static void start_threads(size_t wanted)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    for (pthread_t thread;
         pool.n_threads < wanted && !pthread_create(&thread, NULL, serve, NULL);) {
        pthread_detach(thread);
        pool.n_threads++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void publish(struct loop *loop)
{
    if (pool.n_threads < loop->n_workers - 1)
        start_threads(loop->n_workers - 1);
    atomic_store(&pool.loop, loop);
    atomic_fetch_add(&pool.epoch, 1);
    if (atomic_load(&pool.n_asleep)) {
        pthread_mutex_lock(&pool.mutex);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.mutex);
    }
}

static void await_workers(struct loop *loop)
{
    atomic_store(&pool.loop, NULL);
    for (size_t count = 0; atomic_load(&pool.n_inside); count++) {
        if (count < SPINS_BEFORE_REST) {
            spin(count);
            continue;
        }
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        latens_error error;
        if (lt_check_cancel(&error))
            record_failure(loop, loop->n_tasks, &error);
    }
}

static latens_status run_threaded(struct loop *loop, latens_error *error)
{
    inside_loop = true;
    atomic_bool *outer_flag = lt_share_cancel_flag(&loop->cancelled);
    publish(loop);
    run_tasks(loop, 0);
    await_workers(loop);
    lt_share_cancel_flag(outer_flag);
    inside_loop = false;
    atomic_store(&pool.in_use, false);
    if (loop->failed_task == SIZE_MAX)
        return LATENS_OK;
    if (error)
        *error = loop->failure;
    return loop->failure.status;
}

static latens_status run_loop(size_t n_tasks, size_t n_workers, lt_task task, void *context,
                              latens_error *error)
{
    if (n_tasks > 1 && n_workers > 1 && !atomic_exchange(&pool.in_use, true)) {
        struct loop loop = {.task = task,
                            .context = context,
                            .n_tasks = n_tasks,
                            .n_workers = lt_min(lt_min(n_workers, n_tasks), MOST_THREADS),
                            .next_worker = 1,
                            .failed_task = SIZE_MAX};
        return run_threaded(&loop, error);
    }
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < n_tasks && !status; i++) {
        status = n_tasks > 1 ? lt_check_cancel(error) : LATENS_OK;
        if (!status)
            status = task(context, i, 0, error);
    }
    return status;
}

static _Thread_local size_t loop_depth;

latens_status lt_parallel_for(size_t n_tasks, size_t n_workers, lt_task task, void *context,
                              latens_error *error)
{
    loop_depth++;
    latens_status status = run_loop(n_tasks, n_workers, task, context, error);
    loop_depth--;
    return status;
}

bool lt_inside_parallel_for(void)
{
    return loop_depth;
}
