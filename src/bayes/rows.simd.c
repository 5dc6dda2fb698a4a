#include "bayes/rows.h"
#include "simd/simd.h"

static bool all_within(size_t n, const double *values, lt_dist_domain domain, uint64_t *strays)
{
    const vec high = vec_splat(LT_LARGEST_VALUE);
    const vec low = domain == LT_DIST_FINITE     ? -high
                    : domain == LT_DIST_POSITIVE ? vec_splat(0x1p-1074)
                                                 : vec_zero();
    uint64_t any = 0;
    for (size_t first = 0; first < n; first += 64) {
        const size_t count = lt_min(64, n - first);
        uint64_t good = 0;
        for (size_t i = 0; i < count; i += VEC_LANES) {
            vec x = vec_load(values + first + i);
            vec_mask within = vec_le(low, x) & vec_le(x, high);
            if (domain == LT_DIST_WHOLE)
                within &= vec_eq(x, vec_floor(x));
            good |= (uint64_t)mask_bits(within) << i;
        }
        const uint64_t bad = ~good & UINT64_MAX >> (64 - count);
        strays[first / 64] |= bad;
        any |= bad;
    }
    return !any;
}

static void keep_weighted(size_t n, const double *values, const double *weights, double *out)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec kept =
            vec_select(vec_lt(vec_zero(), vec_load(weights + i)), vec_load(values + i), vec_zero());
        if (i + VEC_LANES <= n)
            vec_store(out + i, kept);
        else
            vec_store_first(out + i, n - i, kept);
    }
}

static void fill(size_t n, double value, double *values)
{
    size_t i = 0;
    for (; i + VEC_LANES <= n; i += VEC_LANES)
        vec_store(values + i, vec_splat(value));
    if (i < n)
        vec_store(values + i, vec_select(mask_first(n - i), vec_splat(value), vec_zero()));
}

static bool subtract(size_t n, const double *values, double *from)
{
    vec least = vec_zero();
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec rest = vec_load(from + i) - vec_load(values + i);
        vec_store(from + i, rest);
        least = vec_min(least, rest);
    }
    return !mask_any(vec_lt(least, vec_zero()));
}

static double sum(size_t n, const double *values)
{
    vec total = vec_zero();
    for (size_t i = 0; i < n; i += VEC_LANES)
        total += vec_load(values + i);
    return vec_sum_across(total)[0];
}

const struct lt_row_kernels LT_KERNEL(lt_row_kernels) = {all_within, keep_weighted, fill, subtract,
                                                         sum};
