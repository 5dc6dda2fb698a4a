#include "bayes/rows.h"
#include "simd/simd.h"

LT_INLINE vec_mask is_within(const double *values, vec low, bool whole)
{
    const vec x = vec_load(values);
    const vec_mask within = vec_le(low, x) & vec_le(x, vec_splat(LT_LARGEST_VALUE));
    return whole ? within & vec_eq(x, vec_floor(x)) : within;
}

/* A quick look at 64 values, which may raise a false alarm at -0. */
LT_INLINE bool surely_within(const double *values, vec low, bool whole)
{
    uvec changes = {0};
    LT_UNROLL
    for (size_t i = 0; i < 64; i += VEC_LANES) {
        const vec x = vec_load(values + i), raised = vec_max(whole ? vec_floor(x) : x, low);
        changes |= (uvec)vec_min(raised, vec_splat(LT_LARGEST_VALUE)) ^ (uvec)x;
    }
    return mask_all(vec_eq((vec)((changes | -changes) >> 63 << 62), vec_zero()));
}

LT_INLINE bool find_strays(size_t n, const double *values, vec low, bool whole, uint64_t *strays)
{
    uint64_t any = 0;
    for (size_t first = 0; first < n; first += 64) {
        const size_t count = lt_min(64, n - first);
        if (count == 64 && surely_within(values + first, low, whole))
            continue;
        uint64_t good = 0;
        for (size_t i = 0; i < count; i += VEC_LANES)
            good |= (uint64_t)mask_bits(is_within(values + first + i, low, whole)) << i;
        const uint64_t bad = ~good & UINT64_MAX >> (64 - count);
        strays[first / 64] |= bad;
        any |= bad;
    }
    return !any;
}

static bool all_within(size_t n, const double *values, lt_dist_domain domain, uint64_t *strays)
{
    const vec low = vec_splat(domain == LT_DIST_FINITE     ? -LT_LARGEST_VALUE
                              : domain == LT_DIST_POSITIVE ? 0x1p-1074
                                                           : 0);
    return domain == LT_DIST_WHOLE ? find_strays(n, values, low, true, strays)
                                   : find_strays(n, values, low, false, strays);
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
    vec even = vec_zero(), odd = even;
    size_t i = 0;
    for (; i + VEC_LANES < n; i += (size_t)2 * VEC_LANES) {
        even += vec_load(values + i);
        odd += vec_load(values + i + VEC_LANES);
    }
    return vec_sum_across(i < n ? even + odd + vec_load(values + i) : even + odd)[0];
}

const struct lt_row_kernels LT_KERNEL(lt_row_kernels) = {all_within, keep_weighted, fill, subtract,
                                                         sum};
