/* Elementary functions on vectors. All treat zeros, infinities, NaN and subnormals as libm does,
 * and a lane's result never depends on the other lanes.
 *
 * exp, log and log1p are inline and within 3 ulps (log1p: 5): they sit in the middle of samplers
 * and densities, where a call would spill every live vector register. The rest are SLEEF's, within
 * 1 ulp; apply those to a whole block in a pass of their own. */
#ifndef LT_SIMD_VMATH_H
#define LT_SIMD_VMATH_H

#include "simd/polynomials.h"
#include "simd/simd.h"

#include <float.h>
#include <sleef.h>

#if VEC_LANES == 8
#define VEC_SLEEF(name, ulps) Sleef_##name##d8_##ulps##avx512f
#elif VEC_LANES == 4
#define VEC_SLEEF(name, ulps) Sleef_##name##d4_##ulps##avx2
#elif defined(__x86_64__)
#define VEC_SLEEF(name, ulps) Sleef_##name##d2_##ulps##sse2
#else
#define VEC_SLEEF(name, ulps) Sleef_##name##d2_##ulps
#endif

/* c[0] + c[1] x + ... for a constant number of terms, as two Horner chains in x^2. */
LT_INLINE vec vec_polynomial(vec x, const double *c, size_t terms)
{
    const vec square = x * x;
    vec chains[2];
    chains[(terms - 1) % 2] = vec_splat(c[terms - 1]);
    chains[terms % 2] = vec_splat(c[terms - 2]);
    LT_UNROLL
    for (size_t done = 2; done < terms; done++) {
        size_t k = terms - 1 - done;
        chains[k % 2] = vec_fma(chains[k % 2], square, vec_splat(c[k]));
    }
    return vec_fma(chains[1], x, chains[0]);
}

#define VEC_POLYNOMIAL(x, table) vec_polynomial(x, table, LT_COUNT(table))

/* ---- Rounding ---- */

LT_INLINE vec vec_ceil(vec x)
{
    return -vec_floor(-x);
}

/* Halves go away from zero. */
LT_INLINE vec vec_round(vec x)
{
    return vec_copysign(vec_floor(vec_abs(x) + (0.5 - 0x1p-54)), x);
}

/* ---- Exponentials and logs ---- */

/* Adding this leaves a small number rounded to a whole one, which the low bits then hold. */
#define VEC_ROUNDER 0x1.8p52

/* x 2^k for whole k with |k| < 2040. */
LT_INLINE vec vec_scale(vec x, vec k)
{
#if VEC_LANES == 8
    return _mm512_scalef_pd(x, k);
#else
    uvec biased = (uvec)(k + (VEC_ROUNDER + 2 * 1023)), half = biased >> 1;
    return x * (vec)(half << 52) * (vec)((biased - half) << 52);
#endif
}

/* exp(x) / 2^floor(*power). With a table that fits in registers, the power goes in sixteenths. */
LT_INLINE vec vec_exp_reduced(vec x, vec *power)
{
    const double rounder = VEC_LANES == 8 ? VEC_ROUNDER / 16 : VEC_ROUNDER;
    vec rounded = vec_fma(x, vec_splat(M_LOG2E), vec_splat(rounder));
    *power = rounded - rounder;
    /* log 2 in two parts, the first short enough for an exact product. */
    vec r = vec_fma(*power, vec_splat(-0x1.62e42feep-1), x);
    r = vec_fma(*power, vec_splat(-0x1.a39ef35793c76p-33), r);
#if VEC_LANES == 8
    vec root =
        _mm512_permutex2var_pd(vec_load(roots_of_two), (ivec)rounded, vec_load(roots_of_two + 8));
    return vec_fma(VEC_POLYNOMIAL(r, short_exp_polynomial), r * root, root);
#else
    return vec_fma(VEC_POLYNOMIAL(r, exp_polynomial), r, vec_splat(1));
#endif
}

/* For x from -700 to 700 only, where it has the bits of vec_exp. */
LT_INLINE vec vec_exp_moderate(vec x)
{
    vec power, reduced = vec_exp_reduced(x, &power);
    return VEC_LANES == 8 ? vec_scale(reduced, power)
                          : (vec)((uvec)reduced + ((uvec)(power + VEC_ROUNDER) << 52));
}

LT_INLINE vec vec_exp(vec x)
{
    vec power,
        reduced = vec_exp_reduced(vec_min(vec_splat(710), vec_max(vec_splat(-746), x)), &power);
    return vec_scale(reduced, power);
}

/* A weight from its log, which is at most 700. It is 0 below exp(least), for a least from -700. */
LT_INLINE vec vec_weight(vec log_weight, double least)
{
    return vec_select(vec_lt(log_weight, vec_splat(least)), vec_zero(),
                      vec_exp_moderate(log_weight));
}

/* x = mantissa 2^exponent with the mantissa in [0.75, 1.5). Where x has no finite log, the two
 * results make log(mantissa) + exponent log 2 come out as libm's log(x). */
LT_INLINE vec vec_mantissa(vec x, vec *exponent)
{
#if VEC_LANES == 8
    vec mantissa = _mm512_getmant_pd(x, _MM_MANT_NORM_p75_1p5, _MM_MANT_SIGN_nan);
    mantissa = _mm512_abs_pd(mantissa); /* -0 gives -1 */
    *exponent = _mm512_getexp_pd(x) - _mm512_getexp_pd(mantissa);
    return mantissa;
#else
    vec bias = vec_splat(0x1p52 + 1023);
    vec_mask ordinary = vec_le(vec_splat(DBL_MIN), x) & vec_le(x, vec_splat(DBL_MAX));
    if (__builtin_expect(!mask_all(ordinary), 0)) {
        vec rare = vec_select(vec_lt(vec_zero(), x), bias + 64, vec_splat(NAN));
        rare = vec_select(vec_eq(x, vec_zero()), vec_splat(INFINITY), rare);
        rare = vec_select(vec_eq(x, vec_splat(INFINITY)), -x, rare);
        bias = vec_select(ordinary, bias, rare);
        x = vec_select(ordinary, x, x * 0x1p64);
    }
    uvec biased = ((uvec)x + (1ULL << 51)) >> 52;
    *exponent = (vec)(biased | (uvec)vec_splat(0x1p52)) - bias;
    return (vec)((uvec)x - ((biased - 1023) << 52));
#endif
}

/* log(1 + f) + exponent log 2, for f in [-0.25, 0.5] and s = f / (2 + f). */
LT_INLINE vec vec_log_reduced(vec f, vec s, vec exponent)
{
    vec z = s * s;
    vec rest = vec_fma(z, VEC_POLYNOMIAL(z, log_polynomial), -f);
    return vec_fma(exponent, vec_splat(M_LN2), vec_fma(s, rest, f));
}

LT_INLINE vec vec_log(vec x)
{
    vec exponent, mantissa = vec_mantissa(x, &exponent);
    return vec_log_reduced(mantissa - 1, (mantissa - 1) / (mantissa + 1), exponent);
}

/* log(x), given also x - 1 as computed without cancellation. */
LT_INLINE vec vec_log_near_one(vec x, vec excess)
{
    vec exponent, mantissa = vec_mantissa(x, &exponent);
    vec f = vec_select(vec_eq(exponent, vec_zero()), excess, mantissa - 1);
    return vec_log_reduced(f, f / (f + 2), exponent);
}

LT_INLINE vec vec_log1p(vec x)
{
    return vec_log_near_one(1 + x, x);
}

LT_INLINE vec vec_expm1(vec x)
{
    return VEC_SLEEF(expm1, u10)(x);
}

LT_INLINE vec vec_pow(vec x, vec y)
{
    return VEC_SLEEF(pow, u10)(x, y);
}

/* x^y within 1e-14 relatively, as exp(y log x). vec_pow takes over where that bound could fail,
 * and for exponents such as 3 or 0.5, whose powers may be exact. */
LT_INLINE vec vec_pow_quick(vec x, vec y)
{
    vec log_power = y * vec_log(x), power = vec_exp(log_power);
    vec_mask quick = vec_lt(vec_abs(log_power), vec_splat(24)) & vec_ne(vec_floor(64 * y), 64 * y);
    return mask_all(quick) ? power : vec_select(quick, power, vec_pow(x, y));
}

LT_INLINE vec vec_lgamma(vec x)
{
    return VEC_SLEEF(lgamma, u10)(x);
}

/* ---- Angles ---- */

LT_INLINE vec vec_sin(vec x)
{
    return VEC_SLEEF(sin, u10)(x);
}

LT_INLINE vec vec_cos(vec x)
{
    return VEC_SLEEF(cos, u10)(x);
}

LT_INLINE vec vec_tan(vec x)
{
    return VEC_SLEEF(tan, u10)(x);
}

LT_INLINE vec vec_tanh(vec x)
{
    return VEC_SLEEF(tanh, u10)(x);
}

LT_INLINE vec vec_atan(vec x)
{
    return VEC_SLEEF(atan, u10)(x);
}

/* sin(pi x) and cos(pi x) for |x| <= 1/2 only; the cosine is within 4e-16 absolutely. */
LT_INLINE vec vec_sin_pi_central(vec x)
{
    return x * VEC_POLYNOMIAL(x * x, sine_polynomial);
}

LT_INLINE vec vec_cos_pi_central(vec x)
{
    return VEC_POLYNOMIAL(x * x, cosine_polynomial);
}

#endif
