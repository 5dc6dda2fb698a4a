/* Several threads run every job on the same models at once, and get the bits that one thread gets.
 * `make threads` runs this under ThreadSanitizer. */
#include "jobs/jobs.h"

#include "base/parallel.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>

#include <cmocka.h>

enum { N_CALLERS = 4 };

typedef struct caller {
    pthread_t thread;
    const job *job;
    trial trial;
} caller;

static pthread_barrier_t start;

static atomic_bool has_shared_work;

/* The linker sends the library's loops through here. */
// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(lt_parallel_for) __real_lt_parallel_for, __wrap_lt_parallel_for;

latens_status __wrap_lt_parallel_for(size_t n_tasks, size_t n_workers, lt_task task, void *context,
                                     latens_error *error)
{
    if (n_tasks > 1 && n_workers > 1)
        atomic_store_explicit(&has_shared_work, true, memory_order_relaxed);
    return __real_lt_parallel_for(n_tasks, n_workers, task, context, error);
}
// NOLINTEND(bugprone-reserved-identifier)

static void *call(void *context)
{
    caller *c = context;
    pthread_barrier_wait(&start);
    c->job->run(&c->trial);
    return NULL;
}

static void run_together(const job *j, size_t variant, const models *shared)
{
    static caller callers[N_CALLERS];
    static trial alone;
    latens_set_threads(3);
    for (caller *c = callers; c < callers + N_CALLERS; c++) {
        c->job = j;
        start_trial(&c->trial, shared, variant);
        assert_int_equal(pthread_create(&c->thread, NULL, call, c), 0);
    }
    for (caller *c = callers; c < callers + N_CALLERS; c++)
        pthread_join(c->thread, NULL);
    latens_set_threads(1);
    start_trial(&alone, shared, variant);
    j->run(&alone);
    for (caller *c = callers; c < callers + N_CALLERS; c++) {
        if (c->trial.status || !same_results(&c->trial, &alone))
            fail_msg("%s (%zu): %s", j->name, variant,
                     c->trial.status ? c->trial.error.message : "the results differ");
    }
}

static void run_variants(const job *j, bool must_share)
{
    /* New ones, in case something is filled in on first use. */
    models shared;
    make_models(&shared);
    for (size_t variant = 0; variant < j->n_variants; variant++) {
        has_shared_work = false;
        run_together(j, variant, &shared);
        if (must_share && !has_shared_work)
            fail_msg("%s (%zu) is too small to use the pool", j->name, variant);
    }
    destroy_models(&shared);
}

static void models_can_be_shared(void **state __attribute__((unused)))
{
    for (const job *const *family = all_jobs; *family; family++) {
        for (const job *j = *family; j->run; j++)
            run_variants(j, false);
    }
}

static void callers_can_share_the_pool(void **state __attribute__((unused)))
{
    for (const job *j = large_jobs; j->run; j++)
        run_variants(j, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(models_can_be_shared),
                                       cmocka_unit_test(callers_can_share_the_pool)};
    pthread_barrier_init(&start, NULL, N_CALLERS);
    enter_scratch_folder();
    int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    leave_scratch_folder();
    return n_failed;
}
