/* The driver's checkpoints, on a job whose every step can be seen. */
#include "base/error.h"
#include "base/parallel.h"
#include "run/checkpoint.h"
#include "support/testing.h"

#include <latens/checkpoint.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LENGTH = 5 };

static char folder[] = "/tmp/latens-checkpoint-XXXXXX", path[64];
static size_t n_steps, fatal_step;
static latens_status fate;

typedef struct walk {
    size_t done;
    double value;
    bool nests;
} walk;

static latens_status run_walk(walk *w);

/* The fatal step fails half way, with the state torn. */
static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    walk *w = state;
    w->value = 3 * w->value + 1;
    if (++n_steps == fatal_step)
        return lt_fail(error, fate, "fate");
    *finished = (progress->done = ++w->done) == LENGTH;
    return w->nests ? run_walk(&(walk){0}) : LATENS_OK;
}

static void archive_walk(lt_archive *archive, void *state)
{
    walk *w = state;
    lt_archive_size(archive, "done", &w->done, LENGTH);
    lt_archive_double(archive, "value", &w->value);
}

static latens_status run_walk(walk *w)
{
    const lt_job job = {.name = "walk", .state = w, .step = step, .archive = archive_walk};
    return lt_run(&job, &test_error);
}

static void identify(lt_fingerprint *print, const void *subject)
{
    lt_mark_number(print, "start", *(const double *)subject);
}

static latens_status call(double *value, size_t n_jobs, bool nests)
{
    latens_status status = lt_checkpoint_identify("walks", identify, value, &test_error);
    for (size_t i = 0; i < n_jobs && !status; i++) {
        walk w = {.value = *value, .nests = nests};
        status = run_walk(&w);
        *value = w.value;
    }
    return status;
}

static void begin(size_t fatal, latens_status status)
{
    latens_checkpoint_end();
    n_steps = 0, fatal_step = fatal, fate = status;
    assert_ok(latens_checkpoint_begin(&(latens_checkpoint_options){.path = path}, &test_error));
}

static int clear(void **state)
{
    (void)state;
    latens_checkpoint_end();
    unlink(path);
    return 0;
}

/* From 0, n steps reach (3^n - 1) / 2. */
static double after(double n)
{
    return (pow(3, n) - 1) / 2;
}

TEST(a_call_of_several_jobs_resumes_from_any_torn_step)
{
    for (size_t fatal = 1; fatal <= (size_t)3 * LENGTH; fatal++) {
        begin(fatal, LATENS_CANCELLED);
        assert_fails(call(&(double){0}, 3, false), LATENS_CANCELLED, "fate");
        assert_fails(call(&(double){0}, 3, false), LATENS_INPUT, "has stopped");
        double value = 0;
        begin(0, LATENS_OK);
        assert_ok(call(&value, 3, false));
        assert_close(value, after(3 * LENGTH), 0);
        assert_int_equal(n_steps, (size_t)3 * LENGTH - (fatal - 1));
        clear(NULL);
    }
}

TEST(only_the_outermost_job_is_saved)
{
    begin(2 * (LENGTH + 1) + 3, LATENS_CANCELLED);
    assert_fails(call(&(double){0}, 1, true), LATENS_CANCELLED, "fate");
    double value = 0;
    begin(0, LATENS_OK);
    assert_ok(call(&value, 1, true));
    assert_close(value, after(LENGTH), 0);
    assert_int_equal(n_steps, (LENGTH - 2) * (LENGTH + 1));
}

static latens_status walk_in_task(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)context, (void)task, (void)worker, (void)error;
    return call(&(double){0}, 1, false);
}

TEST(a_job_in_a_loop_is_not_saved_even_on_one_thread)
{
    begin(0, LATENS_OK);
    assert_ok(lt_parallel_for(2, 1, walk_in_task, NULL, &test_error));
    latens_checkpoint_end();
    assert_int_equal(access(path, F_OK), -1);
}

TEST(a_job_that_failed_fails_again_and_the_next_is_read_back)
{
    for (size_t run = 0; run < 2; run++) {
        double value = 0;
        begin(2, LATENS_IMPOSSIBLE);
        assert_fails(call(&(double){1}, 1, false), LATENS_IMPOSSIBLE, "fate");
        assert_ok(call(&value, 1, false));
        assert_close(value, after(LENGTH), 0);
        assert_int_equal(n_steps, run ? 2 : 2 + LENGTH);
    }
}

TEST(a_call_may_end_with_more_or_fewer_jobs_than_were_saved)
{
    const size_t n_jobs[] = {2, 1, 3}, n_taken[] = {(size_t)3 * LENGTH, 0, LENGTH};
    for (size_t run = 0; run < LT_COUNT(n_jobs); run++) {
        double first = 0, second = 1;
        begin(0, LATENS_OK);
        assert_ok(call(&first, n_jobs[run], false));
        assert_ok(call(&second, 1, false));
        assert_close(first, after((double)(n_jobs[run] * LENGTH)), 0);
        assert_close(second, after(LENGTH + 1), 0);
        assert_int_equal(n_steps, n_taken[run]);
    }
}

TEST(other_input_or_another_tag_is_refused)
{
    begin(0, LATENS_OK);
    assert_ok(call(&(double){0}, 1, false));
    begin(0, LATENS_OK);
    assert_fails(call(&(double){1}, 1, false), LATENS_INPUT, "in its start;");
    latens_checkpoint_end();
    const latens_checkpoint_options tagged = {.path = path, .tag = "new"};
    assert_ok(latens_checkpoint_begin(&tagged, &test_error));
    assert_fails(call(&(double){0}, 1, false), LATENS_INPUT, "tag");
}

int main(void)
{
    if (!mkdtemp(folder))
        return 1;
    snprintf(path, sizeof path, "%s/saved", folder);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_call_of_several_jobs_resumes_from_any_torn_step, clear),
        cmocka_unit_test_teardown(only_the_outermost_job_is_saved, clear),
        cmocka_unit_test_teardown(a_job_in_a_loop_is_not_saved_even_on_one_thread, clear),
        cmocka_unit_test_teardown(a_job_that_failed_fails_again_and_the_next_is_read_back, clear),
        cmocka_unit_test_teardown(a_call_may_end_with_more_or_fewer_jobs_than_were_saved, clear),
        cmocka_unit_test_teardown(other_input_or_another_tag_is_refused, clear),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(folder) || failures;
}
