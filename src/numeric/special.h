/* The pieces from which densities are built without cancellation, for *.simd.c files.
 *
 * Following Loader, "Fast and accurate computation of binomial probabilities" (2000), a log
 * factorial is split as log x! = x log x - x + rest(x), and the large terms are gathered into
 * deviances, which are small wherever the density is not. */
#ifndef LT_NUMERIC_SPECIAL_H
#define LT_NUMERIC_SPECIAL_H

#include "simd/lanes.h"
#include "simd/vmath.h"

#define LT_LOG_SQRT_2PI 0.918938533204672741780
#define LT_SQRT_2PI 2.506628274631000502416

/* log(x / (scale mean)) for factors that are not negative: accurate near a ratio of 1, and where
 * the product or the ratio is out of a double's range. */
LT_INLINE vec vec_log_ratio(vec x, vec scale, vec mean)
{
    vec product = scale * mean, inverse = 1 / product, ratio = x * inverse;
    vec result = vec_log_near_one(ratio, (x - product) * inverse);
    vec_mask extreme =
        mask_not(vec_lt(vec_abs(result), vec_splat(700))) | vec_lt(product, vec_splat(DBL_MIN));
    if (__builtin_expect(mask_any(extreme), 0))
        result = vec_select(extreme, vec_log(x) - vec_log(scale) - vec_log(mean), result);
    return result;
}

/* x log(x / m) - (x - m) for m = scale mean, with an absolute error of a few |x - m| ulps of 1. */
LT_INLINE vec vec_deviance(vec x, vec scale, vec mean)
{
    const vec one = vec_splat(1);
    vec_mask zero = vec_eq(x, vec_zero());
    vec log_ratio = vec_log_ratio(vec_select(zero, one, x), vec_select(zero, one, scale),
                                  vec_select(zero, one, mean));
    return vec_fma(x, log_ratio, scale * mean - x);
}

/* Stirling's error log x! - (x log x - x + log sqrt(2 pi x)) at x = 1 / inverse >= 16. */
LT_INLINE vec vec_stirling_series(vec inverse)
{
    static const double series[] = {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188};
    return inverse * VEC_POLYNOMIAL(inverse * inverse, series);
}

/* Stirling's error for whole k >= 1, given also 1 / k. */
LT_INLINE vec vec_stirling_error(vec k, vec inverse)
{
    static const double small[16] = {0,
                                     0.08106146679532726,
                                     0.0413406959554093,
                                     0.02767792568499834,
                                     0.020790672103765093,
                                     0.016644691189821193,
                                     0.013876128823070748,
                                     0.01189670994589177,
                                     0.010411265261972096,
                                     0.009255462182712733,
                                     0.00833056343336287,
                                     0.007573675487951841,
                                     0.00694284010720953,
                                     0.006408994188004207,
                                     0.0059513701127588475,
                                     0.005554733551962801};
    vec_mask is_small = vec_lt(k, vec_splat(16));
    vec error = vec_stirling_series(inverse);
    if (VEC_LANES == 8 || mask_any(is_small))
        error = vec_select(is_small, vec_lookup16(small, k), error);
    return error;
}

/* rest(k) for whole k >= 0. */
LT_INLINE vec vec_count_rest(vec k)
{
    vec positive = vec_max(k, vec_splat(1));
    vec rest = 0.5 * vec_log(positive) + LT_LOG_SQRT_2PI + vec_stirling_error(k, 1 / positive);
    return vec_select(vec_eq(k, vec_zero()), k, rest);
}

/* What the rests contribute to log C(n, k), for whole k <= n. */
LT_INLINE vec vec_choose_rest(vec n, vec k)
{
    return vec_count_rest(n) - vec_count_rest(k) - vec_count_rest(n - k);
}

LT_INLINE vec vec_log_factorial(vec k)
{
    static const double small[16] = {0.0,
                                     0.0,
                                     0.6931471805599453,
                                     1.791759469228055,
                                     3.1780538303479458,
                                     4.787491742782046,
                                     6.579251212010101,
                                     8.525161361065415,
                                     10.60460290274525,
                                     12.801827480081469,
                                     15.104412573075516,
                                     17.502307845873887,
                                     19.987214495661885,
                                     22.552163853123425,
                                     25.19122118273868,
                                     27.89927138384089};
    const vec_mask is_small = vec_lt(k, vec_splat(16));
    if (mask_all(is_small))
        return vec_lookup16(small, k);
    const vec rest = vec_stirling_series(1 / k) + LT_LOG_SQRT_2PI - k;
    const vec large = vec_fma(k + 0.5, vec_log(k), rest);
    return VEC_LANES == 8 || mask_any(is_small)
               ? vec_select(is_small, vec_lookup16(small, k), large)
               : large;
}

/* rest(x) for any x > 0. Below 16 it steps down from y = x + 16:
 *     rest(x) = rest(y) + x log(y / x) - 16 + log(y^16 / ((x + 1) ... (x + 16))) */
static inline vec vec_factorial_rest(vec x)
{
    vec_mask small = vec_lt(x, vec_splat(16));
    vec y = vec_select(small, x + 16, x), inverse = 1 / y, log_y = vec_log(y);
    vec rest = 0.5 * log_y + LT_LOG_SQRT_2PI + vec_stirling_series(inverse);
    if (!mask_any(small))
        return rest;
    vec product = vec_splat(1);
    LT_UNROLL
    for (int j = 1; j < 16; j++)
        product *= (x + j) * inverse;
    return vec_select(small, rest + (x * (log_y - vec_log(x)) - 16 - vec_log(product)), rest);
}

/* The log density of gamma(shape, rate) at x is the sum of these two. */
LT_INLINE vec vec_gamma_constant(vec shape)
{
    return vec_log(shape) - vec_factorial_rest(shape);
}

static inline vec vec_gamma_kernel(vec shape, vec rate, vec x)
{
    vec kernel = -vec_log(x) - vec_deviance(shape, rate, x);
    vec_mask at_zero = vec_eq(x, vec_zero());
    if (!mask_any(at_zero))
        return kernel;
    vec limit = vec_select(vec_eq(shape, vec_splat(1)), vec_log(rate) + 1, (1 - shape) * INFINITY);
    return vec_select(at_zero, limit, kernel);
}

#endif
