/* The standard normal's tails, intervals and quantiles, for *.simd.c files.
 * phi is its density and Q its upper tail. */
#ifndef LT_NUMERIC_NORMAL_H
#define LT_NUMERIC_NORMAL_H

#include "numeric/special.h"

/* Q(x) / phi(x) for x >= 0. */
LT_INLINE vec vec_mills_ratio(vec x)
{
    vec inverse = 1 / (x + 4);
    return inverse * VEC_POLYNOMIAL(1 - 8 * inverse, mills_polynomial);
}

/* The lower tail has a relative error of about 1 + x^2 / 2 ulps. */
LT_INLINE vec vec_normal_cdf(vec x)
{
    vec tail = vec_exp(-0.5 * x * x) * (vec_mills_ratio(vec_abs(x)) / LT_SQRT_2PI);
    return vec_select(vec_lt(x, vec_zero()), tail, 1 - tail);
}

/* The x with Q(x) = tail, for a tail below 1e-4: Newton's method on log Q. */
static __attribute__((noinline, unused)) vec vec_normal_tail_quantile(vec tail)
{
    vec target = -vec_log(tail) - LT_LOG_SQRT_2PI;
    vec x = vec_sqrt(2 * target - vec_log(2 * target));
    for (int round = 0; round < 3; round++) {
        vec mills = vec_mills_ratio(x);
        x += mills * (vec_log(mills) + vec_fma(-0.5 * x, x, target));
    }
    return x;
}

/* For p strictly between 0 and 1. The change of variable is that of Giles, "Approximating the
 * erfinv function" (2011). */
LT_INLINE vec vec_normal_quantile(vec p)
{
    vec t = -4 - vec_log(4 * p * (1 - p));
    vec x = (2 * p - 1) * VEC_POLYNOMIAL(t, quantile_polynomial);
    vec_mask far = vec_lt(vec_splat(4), t);
    if (__builtin_expect(mask_any(far), 0))
        x = vec_select(far, vec_copysign(vec_normal_tail_quantile(vec_min(p, 1 - p)), p - 0.5), x);
    return x;
}

/* An interval of the standard normal, mirrored if need be so that |low| <= high. */
typedef struct normal_interval {
    vec low, high;
    vec width; /* high - low, which the caller knows without cancellation */
    vec_mask mirrored;
} normal_interval;

LT_INLINE normal_interval normal_interval_of(vec low, vec high, vec width)
{
    vec_mask mirrored = vec_lt(high, -low);
    return (normal_interval){vec_select(mirrored, -high, low), vec_select(mirrored, -low, high),
                             width, mirrored};
}

/* The mean of phi over middle +- half, divided by phi(middle), for half max(1, middle) < 0.05:
 * the sum of He_k(middle) half^k / (k + 1)! over even k, with He the Hermite polynomials. */
LT_INLINE vec normal_narrow_mean(vec middle, vec half)
{
    vec even = vec_splat(1), odd = middle * half, sum = even;
    double factorial = 1;
    LT_UNROLL
    for (int k = 2; k <= 8; k += 2) {
        even = middle * half * odd - (k - 1) * half * half * even;
        odd = middle * half * even - k * half * half * odd;
        factorial *= k * (k + 1);
        sum += even * (1 / factorial);
    }
    return sum;
}

/* log(P(low < Z < high) / phi(peak)), where peak = max(low, 0) is the interval's densest point. */
static inline vec normal_interval_log_mass(const normal_interval *interval)
{
    const vec low = interval->low, high = interval->high, width = interval->width;
    vec_mask in_tail = vec_le(vec_zero(), low);
    vec fall = vec_select(in_tail, width * (low + high), high * high);
    vec above = vec_mills_ratio(high) * vec_exp(-0.5 * fall);
    vec mills = vec_mills_ratio(vec_abs(low));
    vec mass = vec_select(in_tail, mills, LT_SQRT_2PI - mills * vec_exp(-0.5 * low * low)) - above;

    vec half = 0.5 * width, middle = low + half;
    vec_mask narrow = vec_lt(half * vec_max(vec_splat(1), middle), vec_splat(0.05));
    if (mask_any(narrow)) {
        fall = vec_select(in_tail, half * (low + middle), middle * middle);
        vec height = vec_exp(-0.5 * fall) * normal_narrow_mean(middle, half);
        mass = vec_select(narrow, width * height, mass);
    }
    return vec_log(mass);
}

#endif
