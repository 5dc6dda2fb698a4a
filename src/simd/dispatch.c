#include "simd/dispatch.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static const char *const set_names[] = {"base", "avx2", "avx512"};

lt_kernel_set lt_active_set;

static lt_kernel_set best_set(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2"))
        return LT_SET_BASE;
    if (!__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl") ||
        !__builtin_cpu_supports("avx512bw"))
        return LT_SET_AVX2;
    return LT_SET_AVX512;
#else
    return LT_SET_BASE;
#endif
}

__attribute__((constructor)) static void choose_set(void)
{
    const char *wanted = getenv("LATENS_SIMD");
    lt_active_set = best_set();
    for (lt_kernel_set set = LT_SET_BASE; wanted && set < LT_COUNT(set_names); set++) {
        if (set < lt_active_set && !lt_compare_folded(wanted, set_names[set]))
            lt_active_set = set;
    }
}

const char *latens_simd(void)
{
    return set_names[lt_active_set];
}
