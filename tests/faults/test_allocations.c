/* A failed allocation is an error that says so, and leaves no memory, descriptor or file behind.
 * Where the job succeeds all the same, its results are unchanged. Only under AddressSanitizer does
 * each call on an arena allocate.
 *
 * LATENS_JOBS runs only the jobs whose names hold that text. LATENS_FAILED names a file for the
 * stack of each failure, from which scripts/allocation_sites.py tells what was never reached. */
#include "choice.h"
#include "commands.h"

#include <dirent.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct subject {
    const char *name; /* of a job, or else a command line */
    const job *job;
    size_t variant;
} subject;

static const ledger *book;
static models shared;
static size_t n_faults, n_failures;
static int failures_file = -1;

/* Removes the files that a job has written, and counts all but checkpoints. */
static size_t remove_outputs(void)
{
    size_t count = 0;
    DIR *folder = opendir(".");
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_type == DT_REG && !unlink(entry->d_name) &&
                 strcmp(entry->d_name, "out.checkpoint") != 0;
    closedir(folder);
    return count;
}

static int lowest_free_descriptor(void)
{
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

/* Returns what was left behind, or NULL. */
static const char *attempt(subject s, size_t refused, trial *t)
{
    int descriptor = lowest_free_descriptor();
    bool whole = true;
    start_trial(t, &shared, s.variant);
    if (s.job) {
        start_watching(refused);
        s.job->run(t);
        stop_watching();
    } else {
        whole = run_command_line(s.name, refused, t);
    }
    bool has_files = remove_outputs();
    return whole && book->n_unfreed                 ? "memory is not freed"
           : lowest_free_descriptor() != descriptor ? "a file is left open"
           : t->status && has_files                 ? "a file is left behind"
                                                    : NULL;
}

static void report(subject s, size_t refused, const char *fault, const trial *t)
{
    fprintf(stderr, "%s (%zu), failing allocation %zu: %s; the message is \"%s\"; at", s.name,
            s.variant, refused, fault, t->status ? t->error.message : "");
    print_trace(&book->refusal, STDERR_FILENO);
    n_faults++;
}

static void fail_in_turn(subject s)
{
    static trial clean, t;
    static size_t numbers[MOST_TRACED];
    const char *wanted = getenv("LATENS_JOBS");
    if (wanted && !strstr(s.name, wanted))
        return;
    const char *fault = attempt(s, 0, &clean);
    if (fault || clean.status) {
        report(s, 0, fault ? fault : "the job fails", &clean);
        return;
    }
    for (size_t i = 0, count = choose_allocations(book, numbers); i < count; i++) {
        fault = attempt(s, numbers[i], &t);
        if (t.status && (t.status != LATENS_MEMORY || t.error.status != LATENS_MEMORY))
            fault = "it is not reported as such";
        else if (!t.status && !same_results(&t, &clean))
            fault = "the results change";
        if (fault)
            report(s, numbers[i], fault, &t);
        if (failures_file >= 0)
            print_trace(&book->refusal, failures_file);
        n_failures += t.status == LATENS_MEMORY;
    }
}

static void fail_jobs(size_t n_threads)
{
    if (!book)
        skip();
    n_faults = 0;
    latens_set_threads(n_threads);
    for (const job *const *family = all_jobs; *family; family++) {
        for (const job *j = *family; j->run; j++) {
            for (size_t variant = 0; variant < j->n_variants; variant++)
                fail_in_turn((subject){j->name, j, variant});
        }
    }
    print_message("%zu calls have failed\n", n_failures);
    assert_int_equal(n_faults, 0);
    assert_true(n_failures > 0 || getenv("LATENS_JOBS"));
}

static void the_library_copes(void **state __attribute__((unused)))
{
    fail_jobs(1);
}

static void the_library_copes_on_two_threads(void **state __attribute__((unused)))
{
    fail_jobs(2);
}

static void the_command_copes(void **state __attribute__((unused)))
{
    if (!book)
        skip();
    n_faults = 0;
    latens_set_threads(1);
    static char lines[1 << 15];
    FILE *file = fopen("in/commands.txt", "r");
    assert_true(fread(lines, 1, sizeof lines - 1, file) > 0 && feof(file));
    fclose(file);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        if (*line && *line != '#')
            fail_in_turn((subject){.name = line});
    }
    print_message("%zu calls have failed\n", n_failures);
    assert_int_equal(n_faults, 0);
}

__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "quarantine_size_mb=4:malloc_context_size=8";
}

static int test_the_library(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_library_copes),
                                       cmocka_unit_test(the_library_copes_on_two_threads)};
    start_pool();
    make_models(&shared);
    int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    destroy_models(&shared);
    return n_failed;
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_command_copes)};
    const char *path = getenv("LATENS_FAILED");
    if (path)
        failures_file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    book = open_ledger();
    tzset(); /* which keeps what it allocates */
    enter_scratch_folder();
    /* Each command is forked, which is quick only while this process is small. */
    if (!fork())
        exit(test_the_library());
    int outcome = 1;
    wait(&outcome);
    int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    leave_scratch_folder();
    return n_failed || outcome;
}
