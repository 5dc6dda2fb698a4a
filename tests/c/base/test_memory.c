#include "base/memory.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { LARGE = 200 << 20 };

static double addresses_in_use(void)
{
    char pages[32] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    assert_non_null(fgets(pages, sizeof pages, file));
    fclose(file);
    return strtod(pages, NULL) * (double)sysconf(_SC_PAGESIZE);
}

TEST(no_large_block_is_kept_under_a_cap)
{
#ifdef LATENS_EMULATED
    skip(); /* QEMU ignores caps. */
#endif
    const double before = addresses_in_use();
    if (before > 1e12)
        skip(); /* A sanitizer holds on to what is freed. */
    struct rlimit usual;
    getrlimit(RLIMIT_AS, &usual);
    const struct rlimit cap = {lt_min(usual.rlim_cur, SIZE_MAX / 4), usual.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_AS, &cap), 0);
    lt_arena arena = {0};
    assert_non_null(lt_arena_recycled(&arena, LARGE, 1));
    assert_true(addresses_in_use() >= before + LARGE);
    lt_arena_free(&arena);
    setrlimit(RLIMIT_AS, &usual);
    assert_true(addresses_in_use() < before + LARGE / 10.0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_large_block_is_kept_under_a_cap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
