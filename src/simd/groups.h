/* Vectors whose lanes form groups of `width`: a constant 2 or 4, and at most VEC_LANES. */
#ifndef LT_SIMD_GROUPS_H
#define LT_SIMD_GROUPS_H

#include "simd/lanes.h"

/* Group g is read from sources[g]. */
LT_INLINE vec vec_load_groups(const double *const *sources, size_t width)
{
#if VEC_LANES == 8
    if (width == 4)
        return _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(sources[0])),
                                  _mm256_loadu_pd(sources[1]), 1);
    vec result = _mm512_castpd128_pd512(_mm_loadu_pd(sources[0]));
    result = _mm512_insertf64x2(result, _mm_loadu_pd(sources[1]), 1);
    result = _mm512_insertf64x2(result, _mm_loadu_pd(sources[2]), 2);
    return _mm512_insertf64x2(result, _mm_loadu_pd(sources[3]), 3);
#elif VEC_LANES == 4
    return width == 4 ? vec_load(sources[0]) : (vec)_mm256_loadu2_m128d(sources[1], sources[0]);
#else
    (void)width;
    return vec_load(sources[0]);
#endif
}

/* Every group is read from `source`. */
LT_INLINE vec vec_repeat_group(const double *source, size_t width)
{
    return vec_load_groups((const double *[]){source, source, source, source}, width);
}

#if VEC_LANES == 8
#define VEC_SPREAD(a, i, w)                                                                        \
    __builtin_shufflevector(a, a, i, i, (2 & -(w)) + (i), (2 & -(w)) + (i), 4 + (i), 4 + (i),      \
                            (6 & -(w)) + (i), (6 & -(w)) + (i))
#elif VEC_LANES == 4
#define VEC_SPREAD(a, i, w) __builtin_shufflevector(a, a, i, i, (2 & -(w)) + (i), (2 & -(w)) + (i))
#else
#define VEC_SPREAD(a, i, w) __builtin_shufflevector(a, a, i, i)
#endif

/* Each lane takes the lane of its own group at a constant position. */
LT_INLINE vec vec_spread(vec a, size_t position, size_t width)
{
    if (width == 2)
        return position ? VEC_SPREAD(a, 1, 2) : VEC_SPREAD(a, 0, 2);
    if (position < 2)
        return position ? VEC_SPREAD(a, 1, 4) : VEC_SPREAD(a, 0, 4);
    return position == 2 ? VEC_SPREAD(a, 2, 4) : VEC_SPREAD(a, 3, 4);
}

#endif
