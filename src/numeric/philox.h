/* Philox4x32-10 with one counter a lane, for *.simd.c files. */
#ifndef LT_NUMERIC_PHILOX_H
#define LT_NUMERIC_PHILOX_H

#include "numeric/random.h"
#include "simd/lanes.h"

/* Vectors of counters that advance together to hide the latency of a round: as many as fit in
 * registers, and the larger number that pays in a loop that does nothing else. */
enum { PHILOX_BATCH = VEC_REGISTERS == 32 ? 4 : 3, PHILOX_MOST = VEC_REGISTERS / 4 };

/* What lt_random_bits gives in each lane of a constant number of vectors, at most PHILOX_MOST.
 * `element_and_step` holds the element in its low 32 bits and the step in its high ones. Within the
 * rounds a word's high half is left as junk, since the multiplication never reads it. */
LT_INLINE void vec_random_batch(lt_stream stream, size_t n_vectors, const uvec *element_and_step,
                                uint32_t draw, uint32_t attempt, uvec bits[][2])
{
    const uvec zero = {0};
    uvec w0[PHILOX_MOST], w1[PHILOX_MOST], w2[PHILOX_MOST], w3[PHILOX_MOST];
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++) {
        w0[j] = element_and_step[j];
        w1[j] = w0[j] >> 32;
        w2[j] = zero + draw;
        w3[j] = zero + attempt;
    }
    LT_UNROLL
    for (uint32_t round = 0; round < 10; round++) {
        LT_UNROLL
        for (size_t j = 0; j < n_vectors; j++) {
            uvec p0 = uvec_mul_low32(w0[j], zero + 0xD2511F53U);
            uvec p1 = uvec_mul_low32(w2[j], zero + 0xCD9E8D57U);
            w0[j] = (p1 >> 32) ^ w1[j] ^ (stream.key[0] + round * 0x9E3779B9U);
            w2[j] = (p0 >> 32) ^ w3[j] ^ (stream.key[1] + round * 0xBB67AE85U);
            w1[j] = p1;
            w3[j] = p0;
        }
    }
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++) {
        bits[j][0] = w1[j] << 32 | (w0[j] & UINT32_MAX);
        bits[j][1] = w3[j] << 32 | (w2[j] & UINT32_MAX);
    }
}

/* As lt_uniform_from_bits. */
LT_INLINE vec vec_uniform_from_bits(uvec bits)
{
    return (vec)(bits >> 12 | (uvec)vec_splat(1)) - (1 - 0x1p-53);
}

/* The two uniforms of each counter at a source's step, draw and attempt. */
LT_INLINE void vec_uniform_pairs(const lt_source *source, size_t n_vectors, const uvec *counters,
                                 vec *u, vec *v)
{
    uvec places[PHILOX_BATCH], bits[PHILOX_BATCH][2];
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++)
        places[j] = counters[j] + ((uint64_t)source->step << 32);
    vec_random_batch(source->stream, n_vectors, places, source->draw, source->attempt, bits);
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++) {
        u[j] = vec_uniform_from_bits(bits[j][0]);
        v[j] = vec_uniform_from_bits(bits[j][1]);
    }
}

#endif
