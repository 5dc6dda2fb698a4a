#include "bayes/rows.h"
#include "simd/simd.h"

static bool all_within(size_t n, const double *values, lt_dist_domain domain)
{
    const vec high = vec_splat(LT_LARGEST_VALUE);
    const vec low = domain == LT_DIST_FINITE     ? -high
                    : domain == LT_DIST_POSITIVE ? vec_splat(0x1p-1074)
                                                 : vec_zero();
    vec_mask good = mask_first(VEC_LANES);
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec x = vec_load_first(values + i, n - i, 1);
        good &= vec_le(low, x) & vec_le(x, high);
        if (domain == LT_DIST_WHOLE)
            good &= vec_eq(x, vec_floor(x));
    }
    return mask_all(good);
}

static void fill(size_t n, double value, double *values)
{
    for (size_t i = 0; i < n; i += VEC_LANES)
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

const struct lt_row_kernels LT_KERNEL(lt_row_kernels) = {all_within, fill, subtract, sum};
