/* Vectors of FLOAT_LANES floats, for quick estimates whose error the caller bounds and checks.
 * Nothing here looks after infinities, NaN or subnormals. */
#ifndef LT_SIMD_FLOATS_H
#define LT_SIMD_FLOATS_H

#include "simd/float_polynomials.h"
#include "simd/simd.h"

enum { FLOAT_LANES = 2 * VEC_LANES };

typedef float fvec __attribute__((vector_size(VEC_LANES * 8)));
/* The bits of an fvec, or what comparing two gives: -1 for true and 0 for false. */
typedef int32_t fbits __attribute__((vector_size(VEC_LANES * 8)));
typedef uint32_t fwords __attribute__((vector_size(VEC_LANES * 8)));
typedef float half_fvec __attribute__((vector_size(VEC_LANES * 4)));

LT_INLINE fvec fvec_splat(float value)
{
    return value - (fvec){0};
}

LT_INLINE fvec fvec_load(const float *source)
{
    fvec result;
    memcpy(&result, source, sizeof result);
    return result;
}

LT_INLINE void fvec_store(float *target, fvec value)
{
    memcpy(target, &value, sizeof value);
}

LT_INLINE fwords fwords_load(const uint32_t *source)
{
    fwords result;
    memcpy(&result, source, sizeof result);
    return result;
}

/* VEC_LANES floats as doubles, and back. */
LT_INLINE vec vec_load_floats(const float *source)
{
#if VEC_LANES == 8
    return _mm512_cvtps_pd(_mm256_loadu_ps(source));
#elif VEC_LANES == 4
    return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
    return (vec){source[0], source[1]};
#endif
}

LT_INLINE void vec_store_floats(float *target, vec value)
{
    half_fvec floats = __builtin_convertvector(value, half_fvec);
    memcpy(target, &floats, sizeof floats);
}

LT_INLINE fvec fvec_select(fbits mask, fvec yes, fvec no)
{
    return (fvec)((mask & (fbits)yes) | (~mask & (fbits)no));
}

LT_INLINE bool fbits_any_negative(fbits bits)
{
#if VEC_LANES == 8
    return _mm512_movepi32_mask((__m512i)bits) != 0;
#elif defined(VEC_X86)
    return VEC_X86(movemask_ps)((fvec)bits) != 0;
#else
    return (bits[0] | bits[1] | bits[2] | bits[3]) < 0;
#endif
}

LT_INLINE fwords fwords_min(fwords a, fwords b)
{
#if VEC_LANES > 2
    return (fwords)VEC_X86(min_epu32)((ivec)a, (ivec)b);
#else
    return (fwords)fvec_select(a < b, (fvec)a, (fvec)b);
#endif
}

LT_INLINE fvec fvec_fma(fvec a, fvec b, fvec c)
{
#if VEC_LANES > 2
    return VEC_X86(fmadd_ps)(a, b, c);
#else
    return a * b + c;
#endif
}

LT_INLINE fvec fvec_abs(fvec a)
{
    return (fvec)((fbits)a & INT32_MAX);
}

LT_INLINE fvec fvec_sqrt(fvec a)
{
#ifdef VEC_X86
    return VEC_X86(sqrt_ps)(a);
#else
    return (fvec){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
#endif
}

/* Adding this rounds a number below 2^22 in size to a whole one, which the low bits then hold. */
#define FVEC_ROUNDER 0x1.8p23F

LT_INLINE fvec fvec_nearest(fvec a)
{
    return (a + FVEC_ROUNDER) - FVEC_ROUNDER;
}

/* c[0] + c[1] x + ... for a constant number of terms, as two Horner chains in x^2. */
LT_INLINE fvec fvec_polynomial(fvec x, const double *c, size_t terms)
{
    const fvec square = x * x;
    fvec chains[2];
    chains[(terms - 1) % 2] = fvec_splat((float)c[terms - 1]);
    chains[terms % 2] = fvec_splat((float)c[terms - 2]);
    LT_UNROLL
    for (size_t done = 2; done < terms; done++) {
        size_t k = terms - 1 - done;
        chains[k % 2] = fvec_fma(chains[k % 2], square, fvec_splat((float)c[k]));
    }
    return fvec_fma(chains[1], x, chains[0]);
}

#define FVEC_POLYNOMIAL(x, table) fvec_polynomial(x, table, LT_COUNT(table))

/* 2^x for |x| < 126, within 3e-7 relatively. */
LT_INLINE fvec fvec_exp2(fvec x)
{
    fvec rounded = x + FVEC_ROUNDER, r = x - (rounded - FVEC_ROUNDER);
    return (fvec)((fwords)FVEC_POLYNOMIAL(r, float_exp2_polynomial) + ((fwords)rounded << 23));
}

/* For positive x, within 2e-7 plus the result's own rounding. */
LT_INLINE fvec fvec_log(fvec x)
{
    fbits exponent = (fbits)((fwords)x - (fwords)fvec_splat(0.75F)) >> 23;
    fvec f = (fvec)((fwords)x - ((fwords)exponent << 23)) - 1;
    return fvec_fma(__builtin_convertvector(exponent, fvec), fvec_splat((float)M_LN2),
                    f * FVEC_POLYNOMIAL(f, float_log_polynomial));
}

#endif
