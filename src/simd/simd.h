/* Vectors of VEC_LANES doubles, for *.simd.c files (see dispatch.h). Arithmetic, shifts, bit
 * operations and v[lane] are the compiler's own; this file wraps what it would not compile well.
 * Loads and stores need no alignment. */
#ifndef LT_SIMD_SIMD_H
#define LT_SIMD_SIMD_H

#include "simd/dispatch.h"

#include <math.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define VEC_LANES 8
#define VEC_REGISTERS 32
#define VEC_X86(name) _mm512_##name
#elif defined(__AVX2__)
#define VEC_LANES 4
#define VEC_REGISTERS 16
#define VEC_X86(name) _mm256_##name
#elif defined(__x86_64__)
#define VEC_LANES 2
#define VEC_REGISTERS 16
#define VEC_X86(name) _mm_##name
#else
#define VEC_LANES 2
#define VEC_REGISTERS 32
#endif

typedef double vec __attribute__((vector_size(VEC_LANES * 8)));
typedef long long ivec __attribute__((vector_size(VEC_LANES * 8)));
typedef unsigned long long uvec __attribute__((vector_size(VEC_LANES * 8)));
typedef int32_t index_vec __attribute__((vector_size(VEC_LANES * 4)));

/* One truth value a lane. Combine with & | ^ and mask_not. */
#if VEC_LANES == 8
typedef __mmask8 vec_mask;
#else
typedef ivec vec_mask;
#endif

/* ---- Making and moving ---- */

LT_INLINE vec vec_zero(void)
{
    return (vec){0};
}

LT_INLINE vec vec_splat(double value)
{
    return value - vec_zero();
}

/* 0, 1, 2, ... */
LT_INLINE vec vec_iota(void)
{
    static const double counting[LT_MOST_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    vec result;
    memcpy(&result, counting, sizeof result);
    return result;
}

typedef double unaligned_vec __attribute__((vector_size(VEC_LANES * 8), aligned(8)));

LT_INLINE vec vec_load(const double *source)
{
    return *(const unaligned_vec *)source;
}

LT_INLINE void vec_store(double *target, vec value)
{
    *(unaligned_vec *)target = value;
}

LT_INLINE index_vec index_load(const int32_t *source)
{
    index_vec result;
    memcpy(&result, source, sizeof result);
    return result;
}

LT_INLINE void index_store(int32_t *target, index_vec value)
{
    memcpy(target, &value, sizeof value);
}

/* table[index[lane]]. Plain loads are as quick as the gather instructions on current processors. */
LT_INLINE vec vec_gather(const double *table, const int32_t *index)
{
    vec result = vec_zero();
    LT_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        result[lane] = table[index[lane]];
    return result;
}

/* ---- Comparing and choosing. Every comparison with NaN is false, but for vec_ne. ---- */

#if VEC_LANES == 8
#define VEC_COMPARE(a, operator, predicate, b) _mm512_cmp_pd_mask(a, b, predicate)
#else
#define VEC_COMPARE(a, operator, predicate, b) ((vec_mask)((a) operator(b)))
#endif

LT_INLINE vec_mask vec_lt(vec a, vec b)
{
    return VEC_COMPARE(a, <, _CMP_LT_OQ, b);
}

LT_INLINE vec_mask vec_le(vec a, vec b)
{
    return VEC_COMPARE(a, <=, _CMP_LE_OQ, b);
}

LT_INLINE vec_mask vec_eq(vec a, vec b)
{
    return VEC_COMPARE(a, ==, _CMP_EQ_OQ, b);
}

LT_INLINE vec_mask vec_ne(vec a, vec b)
{
    return VEC_COMPARE(a, !=, _CMP_NEQ_UQ, b);
}

LT_INLINE vec_mask vec_is_nan(vec a)
{
    return vec_ne(a, a);
}

LT_INLINE vec_mask mask_not(vec_mask mask)
{
    return (vec_mask)~mask;
}

/* Bit i is lane i. */
LT_INLINE unsigned mask_bits(vec_mask mask)
{
#if VEC_LANES == 8
    return mask;
#elif defined(VEC_X86)
    return (unsigned)VEC_X86(movemask_pd)((vec)mask);
#else
    return (unsigned)((mask[0] & 1) | (mask[1] & 2));
#endif
}

LT_INLINE bool mask_any(vec_mask mask)
{
    return mask_bits(mask) != 0;
}

LT_INLINE bool mask_all(vec_mask mask)
{
    return mask_bits(mask) == (1U << VEC_LANES) - 1;
}

/* The first `count` lanes, or all of them. */
LT_INLINE vec_mask mask_first(size_t count)
{
#if VEC_LANES == 8
    return (vec_mask)((1U << lt_min(count, VEC_LANES)) - 1);
#else
    return vec_lt(vec_iota(), vec_splat((int)lt_min(count, VEC_LANES)));
#endif
}

LT_INLINE vec vec_select(vec_mask mask, vec yes, vec no)
{
#if VEC_LANES == 8
    return _mm512_mask_blend_pd(mask, no, yes);
#elif VEC_LANES == 4
    return _mm256_blendv_pd(no, yes, (vec)mask);
#else
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
#endif
}

/* a + b in the lanes of the mask, and a in the rest. */
LT_INLINE vec vec_add_where(vec_mask mask, vec a, vec b)
{
#if VEC_LANES == 8
    return _mm512_mask_add_pd(a, mask, a, b);
#else
    return a + (vec)(mask & (ivec)b);
#endif
}

/* Reads `count` values (at most a vector's worth) and nothing past them; the rest are `fill`. */
LT_INLINE vec vec_load_first(const double *source, size_t count, double fill)
{
#if VEC_LANES == 8
    return _mm512_mask_loadu_pd(vec_splat(fill), mask_first(count), source);
#elif VEC_LANES == 4
    vec_mask mask = mask_first(count);
    return vec_select(mask, _mm256_maskload_pd(source, mask), vec_splat(fill));
#else
    return (vec){count > 0 ? source[0] : fill, count > 1 ? source[1] : fill};
#endif
}

LT_INLINE void vec_store_first(double *target, size_t count, vec value)
{
#if VEC_LANES == 8
    _mm512_mask_storeu_pd(target, mask_first(count), value);
#else
    /* The masked store of AVX2 is very slow on some processors. */
    LT_UNROLL
    for (size_t lane = 0; lane < VEC_LANES; lane++) {
        if (lane < count)
            target[lane] = value[lane];
    }
#endif
}

/* ---- Arithmetic ---- */

/* a * b + c; rounded twice in the base set on x86. */
LT_INLINE vec vec_fma(vec a, vec b, vec c)
{
#if VEC_LANES > 2
    return VEC_X86(fmadd_pd)(a, b, c);
#elif defined(VEC_X86)
    return a * b + c;
#else
    return (vec){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
#endif
}

/* Both give b where either is NaN. */
LT_INLINE vec vec_max(vec a, vec b)
{
#ifdef VEC_X86
    return VEC_X86(max_pd)(a, b);
#else
    return vec_select(vec_lt(b, a), a, b);
#endif
}

LT_INLINE vec vec_min(vec a, vec b)
{
#ifdef VEC_X86
    return VEC_X86(min_pd)(a, b);
#else
    return vec_select(vec_lt(a, b), a, b);
#endif
}

LT_INLINE vec vec_abs(vec a)
{
    return (vec)((ivec)a & INT64_MAX);
}

/* The size of a with the sign of b. */
LT_INLINE vec vec_copysign(vec a, vec b)
{
    return (vec)(((ivec)a & INT64_MAX) | ((ivec)b & INT64_MIN));
}

LT_INLINE vec vec_sqrt(vec a)
{
#ifdef VEC_X86
    return VEC_X86(sqrt_pd)(a);
#else
    return (vec){sqrt(a[0]), sqrt(a[1])};
#endif
}

LT_INLINE vec vec_floor(vec a)
{
#if VEC_LANES == 8
    return _mm512_roundscale_pd(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
#elif VEC_LANES == 4
    return _mm256_floor_pd(a);
#elif defined(VEC_X86)
    /* SSE2 cannot round, but a sum with 2^52 has no fraction, and neither has anything larger. */
    vec nearest = vec_copysign((vec_abs(a) + 0x1p52) - 0x1p52, a);
    vec below = nearest - (vec)(vec_lt(a, nearest) & (ivec)vec_splat(1));
    return vec_select(vec_lt(vec_abs(a), vec_splat(0x1p52)), below, a);
#else
    return (vec){floor(a[0]), floor(a[1])};
#endif
}

/* The 64-bit products of the low 32 bits of each lane. */
LT_INLINE uvec uvec_mul_low32(uvec a, uvec b)
{
#ifdef VEC_X86
    return (uvec)VEC_X86(mul_epu32)((ivec)a, (ivec)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

/* Towards zero; the values must fit. */
LT_INLINE index_vec vec_to_index(vec a)
{
    return __builtin_convertvector(a, index_vec);
}

LT_INLINE vec vec_from_index(index_vec a)
{
#if VEC_LANES == 8
    return _mm512_cvtepi32_pd((__m256i)a);
#elif VEC_LANES == 4
    return _mm256_cvtepi32_pd((__m128i)a);
#else
    return (vec){a[0], a[1]};
#endif
}

/* ---- Across lanes ---- */

/* Lane i takes lane i ^ distance, for a constant distance of 1, 2 or 4. */
LT_INLINE vec vec_swap(vec a, int distance)
{
#if VEC_LANES == 8
    if (distance == 4)
        return __builtin_shufflevector(a, a, 4, 5, 6, 7, 0, 1, 2, 3);
    return distance == 2 ? __builtin_shufflevector(a, a, 2, 3, 0, 1, 6, 7, 4, 5)
                         : __builtin_shufflevector(a, a, 1, 0, 3, 2, 5, 4, 7, 6);
#elif VEC_LANES == 4
    return distance == 2 ? __builtin_shufflevector(a, a, 2, 3, 0, 1)
                         : __builtin_shufflevector(a, a, 1, 0, 3, 2);
#else
    (void)distance;
    return __builtin_shufflevector(a, a, 1, 0);
#endif
}

/* These leave the result in every lane. */
LT_INLINE vec vec_sum_across(vec a)
{
    LT_UNROLL
    for (int distance = VEC_LANES / 2; distance; distance /= 2)
        a += vec_swap(a, distance);
    return a;
}

LT_INLINE vec vec_max_across(vec a)
{
    LT_UNROLL
    for (int distance = VEC_LANES / 2; distance; distance /= 2)
        a = vec_max(a, vec_swap(a, distance));
    return a;
}

LT_INLINE vec vec_min_across(vec a)
{
    LT_UNROLL
    for (int distance = VEC_LANES / 2; distance; distance /= 2)
        a = vec_min(a, vec_swap(a, distance));
    return a;
}

/* The even lanes of a then b, and the odd ones. */
LT_INLINE void vec_unzip(vec a, vec b, vec *even, vec *odd)
{
#if VEC_LANES == 8
    *even = __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14);
    *odd = __builtin_shufflevector(a, b, 1, 3, 5, 7, 9, 11, 13, 15);
#elif VEC_LANES == 4
    *even = __builtin_shufflevector(a, b, 0, 2, 4, 6);
    *odd = __builtin_shufflevector(a, b, 1, 3, 5, 7);
#else
    *even = __builtin_shufflevector(a, b, 0, 2);
    *odd = __builtin_shufflevector(a, b, 1, 3);
#endif
}

LT_INLINE void vec_transpose(vec rows[VEC_LANES])
{
    LT_UNROLL
    for (int round = 1; round < VEC_LANES; round *= 2) {
        vec next[VEC_LANES];
        LT_UNROLL
        for (size_t i = 0; i < VEC_LANES / 2; i++)
            vec_unzip(rows[2 * i], rows[2 * i + 1], &next[i], &next[i + VEC_LANES / 2]);
        LT_UNROLL
        for (size_t i = 0; i < VEC_LANES; i++)
            rows[i] = next[i];
    }
}

#endif
