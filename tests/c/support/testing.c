#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

latens_error test_error;

void check_status(latens_status status, latens_status expected, const char *words, const char *file,
                  int line)
{
    if (status == expected && (!words || strstr(test_error.message, words)))
        return;
    print_error("expected status %d \"%s\", got %d \"%s\"\n", expected, words ? words : "", status,
                status ? test_error.message : "");
    _fail(file, line);
}

void check_close(double actual, double expected, double tolerance, const char *file, int line)
{
    if (actual == expected || (isfinite(expected) && fabs(actual - expected) <= tolerance))
        return;
    print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
    _fail(file, line);
}

void check_all_close(const double *actual, const double *expected, size_t count, double tolerance,
                     const char *file, int line)
{
    for (size_t i = 0; i < count; i++)
        check_close(actual[i], expected[i], tolerance * fmax(1, fabs(expected[i])), file, line);
}

const char *test_data_path(const char *name)
{
    static char path[4096];
    const char *folder = getenv("LATENS_DATA"), *ci = getenv("CI");
    if (!folder)
        folder = LATENS_SOURCE_DIR "/../shared/data";
    if (access(folder, F_OK)) {
        print_message("the public data sets are not at %s; set LATENS_DATA\n", folder);
        if (ci && !strcmp(ci, "true"))
            fail();
        skip();
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}
