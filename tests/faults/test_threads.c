/* Several threads run every job on the same models at once, and get the bits that one thread gets.
 * `make threads` runs this under ThreadSanitizer. */
#include "jobs/jobs.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { N_CALLERS = 4 };

typedef struct caller {
    pthread_t thread;
    const job *job;
    trial trial;
} caller;

static pthread_barrier_t start;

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

static void models_can_be_shared(void **state __attribute__((unused)))
{
    pthread_barrier_init(&start, NULL, N_CALLERS);
    for (const job *const *family = all_jobs; *family; family++) {
        for (const job *j = *family; j->run; j++) {
            /* New ones, in case something is filled in on first use. */
            models shared;
            make_models(&shared);
            for (size_t variant = 0; variant < j->n_variants; variant++)
                run_together(j, variant, &shared);
            destroy_models(&shared);
        }
    }
    pthread_barrier_destroy(&start);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(models_can_be_shared)};
    enter_scratch_folder();
    int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    leave_scratch_folder();
    return n_failed;
}
