#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "support/testing.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N_TASKS = 1000, N_THREADS = 5 };

struct tally {
    atomic_int runs[N_TASKS], busy[N_THREADS], clashes;
    size_t fail_from;
    bool nests;
};

static latens_status count(void *context, size_t task, size_t worker, latens_error *error)
{
    struct tally *tally = context;
    tally->clashes += tally->busy[worker]++;
    tally->runs[task]++;
    latens_status status = LATENS_OK;
    if (tally->nests && task % 100 == 0) {
        struct tally inner = {.fail_from = N_TASKS};
        status = lt_parallel_for(N_TASKS, lt_workers_for(N_TASKS), count, &inner, error);
        tally->clashes += inner.runs[N_TASKS - 1] != 1;
    }
    tally->busy[worker]--;
    return task >= tally->fail_from ? lt_fail_at_row(error, LATENS_INPUT, task, "no good") : status;
}

static bool each_task_runs_once(bool nests)
{
    struct tally tally = {.fail_from = N_TASKS, .nests = nests};
    bool once =
        !lt_parallel_for(N_TASKS, lt_workers_for(N_TASKS), count, &tally, NULL) && !tally.clashes;
    for (size_t i = 0; i < N_TASKS; i++)
        once &= tally.runs[i] == 1;
    return once;
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* First, while the pool has no threads. No system has room for such a stack. */
TEST(tasks_run_once_when_no_thread_can_start)
{
    pthread_attr_t usual, vast;
    assert_int_equal(pthread_getattr_default_np(&usual), 0);
    pthread_attr_init(&vast);
    pthread_attr_setstacksize(&vast, SIZE_MAX / 4);
    assert_int_equal(pthread_setattr_default_np(&vast), 0);
    pthread_t thread;
    assert_int_not_equal(pthread_create(&thread, NULL, do_nothing, NULL), 0);
    latens_set_threads(N_THREADS);
    const bool once = each_task_runs_once(true);
    pthread_setattr_default_np(&usual);
    assert_true(once);
}

TEST(tasks_run_once_when_nested_and_after_a_fork)
{
    latens_set_threads(N_THREADS);
    assert_true(each_task_runs_once(false) && each_task_runs_once(true));
#ifdef LATENS_EMULATED
    skip(); /* QEMU 7 itself aborts when the child of a threaded process starts a thread. */
#endif
    const pid_t child = fork();
    if (!child) {
        alarm(300);
        _exit(!each_task_runs_once(false));
    }
    int outcome;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
}

TEST(the_lowest_failure_is_reported)
{
    latens_set_threads(N_THREADS);
    for (size_t round = 0; round < 50; round++) {
        struct tally tally = {.fail_from = 321};
        assert_fails(lt_parallel_for(N_TASKS, lt_workers_for(N_TASKS), count, &tally, &test_error),
                     LATENS_INPUT, "row 321: no good");
    }
    lt_error_move_row(&test_error, (size_t)-21);
    assert_string_equal(test_error.message, "row 300: no good");
}

static bool refuse(void *user, const latens_progress *progress)
{
    (void)user, (void)progress;
    return false;
}

static latens_status wait_for_cancel(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)context, (void)task, (void)worker;
    while (!lt_check_cancel(error))
        usleep(1000);
    return LATENS_CANCELLED;
}

TEST(a_monitor_stops_every_thread)
{
    latens_set_threads(N_THREADS);
    const latens_monitor before = latens_set_monitor((latens_monitor){refuse, NULL});
    assert_int_equal(
        lt_parallel_for(N_TASKS, lt_workers_for(N_TASKS), wait_for_cancel, NULL, &test_error),
        LATENS_CANCELLED);
    latens_set_monitor(before);
    assert_true(each_task_runs_once(false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_run_once_when_no_thread_can_start),
        cmocka_unit_test(tasks_run_once_when_nested_and_after_a_fork),
        cmocka_unit_test(the_lowest_failure_is_reported),
        cmocka_unit_test(a_monitor_stops_every_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
