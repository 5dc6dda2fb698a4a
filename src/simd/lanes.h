/* Moving values between lanes under the control of data. */
#ifndef LT_SIMD_LANES_H
#define LT_SIMD_LANES_H

#include "simd/simd.h"

LT_INLINE ivec ivec_load(const int64_t *source)
{
    ivec result;
    memcpy(&result, source, sizeof result);
    return result;
}

/* 0, 1, 2, ... */
LT_INLINE uvec uvec_iota(void)
{
    static const int64_t counting[LT_MOST_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    return (uvec)ivec_load(counting);
}

LT_INLINE size_t mask_count(vec_mask mask)
{
    unsigned bits = mask_bits(mask);
    return VEC_LANES == 2 ? (bits + 1) / 2 : (size_t)__builtin_popcount(bits);
}

/* The lowest lane that is set; there must be one. */
LT_INLINE size_t mask_lowest(vec_mask mask)
{
    return (size_t)__builtin_ctz(mask_bits(mask));
}

/* Lane i takes a[index[i]], with each index from 0 to VEC_LANES - 1. */
LT_INLINE vec vec_permute(vec a, ivec index)
{
#if VEC_LANES == 8
    return _mm512_permutexvar_pd(index, a);
#elif VEC_LANES == 4
    ivec halves = index << 1 | index << 33 | 1LL << 32;
    return (vec)_mm256_permutevar8x32_ps((__m256)a, halves);
#else
    return vec_select(-index, vec_splat(a[1]), vec_splat(a[0]));
#endif
}

/* table[index[lane]]. */
LT_INLINE vec vec_gather_at(const double *table, ivec index)
{
    vec result = vec_zero();
    LT_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        result[lane] = table[index[lane]];
    return result;
}

/* table[k] for whole k from 0 to 15, and some entry of the table for any other k. */
LT_INLINE vec vec_lookup16(const double table[16], vec k)
{
    ivec index = (ivec)(k + 0x1p52);
#if VEC_LANES == 8
    return _mm512_permutex2var_pd(vec_load(table), index, vec_load(table + 8));
#else
    return vec_gather_at(table, index & 15);
#endif
}

/* The lanes of `mask`, in order and bit for bit, moved to the front; the rest are unspecified. */
LT_INLINE vec vec_compress(vec_mask mask, vec a)
{
#if VEC_LANES == 8
    return _mm512_mask_compress_pd(a, mask, a);
#elif VEC_LANES == 4
    /* A byte for each half of a lane. */
    static const uint64_t sources[16] = {
        0,          0x0100,         0x0302,         0x03020100,        0x0504,     0x05040100,
        0x05040302, 0x050403020100, 0x0706,         0x07060100,        0x07060302, 0x070603020100,
        0x07060504, 0x070605040100, 0x070605040302, 0x0706050403020100};
    __m256i halves = _mm256_cvtepu8_epi32(_mm_loadu_si64(&sources[mask_bits(mask)]));
    return (vec)_mm256_permutevar8x32_ps((__m256)a, halves);
#else
    return vec_select(mask, a, vec_splat(a[1]));
#endif
}

#endif
