/* Stores that go straight to memory, without first reading the lines that they overwrite. */
#ifndef LT_SIMD_STREAMING_H
#define LT_SIMD_STREAMING_H

#include "simd/simd.h"

/* `target` is aligned to a vector. */
LT_INLINE void vec_stream(double *target, vec value)
{
#ifdef VEC_X86
    VEC_X86(stream_pd)(target, value);
#else
    vec_store(target, value);
#endif
}

/* Until this, another thread may not see them. */
LT_INLINE void finish_streaming(void)
{
#ifdef VEC_X86
    _mm_sfence();
#endif
}

#endif
