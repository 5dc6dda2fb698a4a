/* Philox4x32-10 with one counter a lane, for *.simd.c files. */
#ifndef LT_NUMERIC_PHILOX_H
#define LT_NUMERIC_PHILOX_H

#include "numeric/random.h"
#include "simd/simd.h"

/* What lt_random_bits gives in each lane, where `element_and_step` holds the element in its low 32
 * bits and the step in its high ones. Within the rounds a word's high half is left as junk, since
 * the multiplication never reads it. */
LT_INLINE void vec_random_bits(lt_stream stream, uvec element_and_step, uint32_t draw,
                               uint32_t attempt, uvec bits[2])
{
    const uvec zero = {0};
    uvec w0 = element_and_step, w1 = w0 >> 32, w2 = zero + draw, w3 = zero + attempt;
    LT_UNROLL
    for (uint32_t round = 0; round < 10; round++) {
        uvec p0 = uvec_mul_low32(w0, zero + 0xD2511F53U);
        uvec p1 = uvec_mul_low32(w2, zero + 0xCD9E8D57U);
        w0 = (p1 >> 32) ^ w1 ^ (stream.key[0] + round * 0x9E3779B9U);
        w2 = (p0 >> 32) ^ w3 ^ (stream.key[1] + round * 0xBB67AE85U);
        w1 = p1;
        w3 = p0;
    }
    bits[0] = w1 << 32 | (w0 & UINT32_MAX);
    bits[1] = w3 << 32 | (w2 & UINT32_MAX);
}

/* As lt_uniform_from_bits. */
LT_INLINE vec vec_uniform_from_bits(uvec bits)
{
    return (vec)(bits >> 12 | (uvec)vec_splat(1)) - (1 - 0x1p-53);
}

#endif
