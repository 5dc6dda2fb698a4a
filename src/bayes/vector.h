/* What the cores' kernels share, for *.simd.c files. */
#ifndef LT_BAYES_VECTOR_H
#define LT_BAYES_VECTOR_H

#include "bayes/kernels.h"
#include "numeric/special.h"

/* Up to this many events in a row, ratios of gamma functions are multiplied out. */
enum { FEW_EVENTS = 24 };

/* Whether products that were multiplied out have stayed well inside a double's range. */
LT_INLINE bool is_in_range(vec product)
{
    return mask_all(vec_lt(vec_splat(1e-290), product) & vec_lt(product, vec_splat(1e290)));
}

/* log Gamma(x) - (x log x - x). */
static inline vec vec_gamma_rest(vec x)
{
    if (!mask_all(vec_le(vec_splat(16), x)))
        return vec_factorial_rest(x) - vec_log(x);
    return LT_LOG_SQRT_2PI - 0.5 * vec_log(x) + vec_stirling_series(1 / x);
}

/* digamma(x) - log x. Below 16 it steps down from x + 16, with the steps over one denominator. */
static inline vec vec_digamma_rest(vec x)
{
    static const double series[] = {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132};
    const vec_mask small = vec_lt(x, vec_splat(16));
    const vec y = vec_select(small, x + 16, x), inverse = 1 / y, square = inverse * inverse;
    const vec rest = -0.5 * inverse - square * VEC_POLYNOMIAL(square, series);
    if (!mask_any(small))
        return rest;
    vec above = vec_splat(1), below = x;
    LT_UNROLL
    for (int j = 1; j < 16; j++) {
        above = vec_fma(above, x + j, below);
        below *= x + j;
    }
    return vec_select(small, rest + vec_log(y / x) - above / below, rest);
}

/* digamma(x + n) - digamma(x), given the rest at x. */
LT_INLINE vec digamma_gain(vec x, vec rest, vec n)
{
    return vec_log1p(n / x) + (vec_digamma_rest(x + n) - rest);
}

/* One more row changes a long run by a small ratio, for which series do without divisions. */
#define SMALL_RATIO 0.01

LT_INLINE bool is_small(vec ratio)
{
    return mask_all(vec_lt(ratio, vec_splat(SMALL_RATIO)));
}

LT_INLINE vec small_log1p(vec x)
{
    static const double series[] = {1,       -1.0 / 2, 1.0 / 3, -1.0 / 4,
                                    1.0 / 5, -1.0 / 6, 1.0 / 7, -1.0 / 8};
    return x * VEC_POLYNOMIAL(x, series);
}

/* Of padded arrays. */
LT_INLINE double dot_product(size_t n, const double *a, const double *b)
{
    vec even = vec_zero(), odd = vec_zero();
    size_t i = 0;
    for (; i + VEC_LANES < n; i += 2 * VEC_LANES) {
        even = vec_fma(vec_load(a + i), vec_load(b + i), even);
        odd = vec_fma(vec_load(a + i + VEC_LANES), vec_load(b + i + VEC_LANES), odd);
    }
    if (i < n)
        even = vec_fma(vec_load(a + i), vec_load(b + i), even);
    return vec_sum_across(even + odd)[0];
}

LT_INLINE void vec_add_to(double *target, vec value)
{
    vec_store(target, vec_load(target) + value);
}

#endif
