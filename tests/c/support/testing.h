/* cmocka, and the checks that all C tests share. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <latens/core.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Defines a test whose state is unused. */
#define TEST(name) static void name(void **state __attribute__((unused)))

/* For the last argument of calls inside assert_ok and assert_fails. */
extern latens_error test_error;

void check_status(latens_status status, latens_status expected, const char *words, const char *file,
                  int line);
void check_close(double actual, double expected, double tolerance, const char *file, int line);
void check_all_close(const double *actual, const double *expected, size_t count, double tolerance,
                     const char *file, int line);

#define assert_ok(call) check_status(call, LATENS_OK, NULL, __FILE__, __LINE__)
/* The call fails with `status`, and its message holds `words`. */
#define assert_fails(call, status, words) check_status(call, status, words, __FILE__, __LINE__)
/* Within an absolute tolerance. Equal infinities pass, and NaN never does. */
#define assert_close(actual, expected, tolerance)                                                  \
    check_close(actual, expected, tolerance, __FILE__, __LINE__)
/* The same for arrays, with a tolerance that is relative where the expected value is beyond 1. */
#define assert_all_close(actual, expected, count, tolerance)                                       \
    check_all_close(actual, expected, count, tolerance, __FILE__, __LINE__)

/* The path of a public data set, valid until the next call. Skips the test when the folder named by
 * LATENS_DATA (default ../shared/data) is absent, or fails it under CI=true. */
const char *test_data_path(const char *name);

#endif
