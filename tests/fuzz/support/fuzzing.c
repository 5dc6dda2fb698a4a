#include "support/fuzzing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

latens_error fuzz_error;

int LLVMFuzzerInitialize(int *argc __attribute__((unused)), char ***argv __attribute__((unused)))
{
    latens_set_threads(1);
    return 0;
}

/* A large allocation fails, rather than stopping the run. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "allocator_may_return_null=1:max_allocation_size_mb=256:quarantine_size_mb=32";
}

void fuzz_require(bool holds, const char *promise)
{
    if (holds)
        return;
    fprintf(stderr, "broken promise: %s\nlast error: %s\n", promise, fuzz_error.message);
    abort();
}

bool ran(latens_status status)
{
    if (status) {
        require(fuzz_error.status == status);
        require(fuzz_error.detail < strlen(fuzz_error.message));
    }
    fuzz_error.status = LATENS_OK;
    return !status;
}

bool accepted(latens_status status)
{
    require(status == LATENS_OK || status == LATENS_INPUT || status == LATENS_LIMIT);
    return ran(status);
}

static bool give_up(void *user __attribute__((unused)),
                    const latens_progress *progress __attribute__((unused)))
{
    return false;
}

const latens_monitor impatient = {.poll = give_up};

const char *file_of(const void *bytes, size_t size)
{
    static char path[32];
    static int descriptor;
    if (!*path) {
        descriptor = memfd_create("input", 0);
        snprintf(path, sizeof path, "/dev/fd/%d", descriptor);
    }
    require(pwrite(descriptor, bytes, size, 0) == (ssize_t)size);
    require(!ftruncate(descriptor, (off_t)size));
    return path;
}

void require_same_text(char *first, char *second)
{
    bool same = !strcmp(first, second);
    if (!same)
        fprintf(stderr, "%s\n---- read back as ----\n%s\n", first, second);
    require(same);
    latens_free(first);
    latens_free(second);
}
