/* Elementary functions on vectors, from SLEEF, within 1 ulp. A call spills every live vector
 * register, so apply each function to a whole block in a pass of its own. */
#ifndef LT_SIMD_VMATH_H
#define LT_SIMD_VMATH_H

#include "simd/simd.h"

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

LT_INLINE vec vec_exp(vec x)
{
    return VEC_SLEEF(exp, u10)(x);
}

LT_INLINE vec vec_log(vec x)
{
    return VEC_SLEEF(log, u10)(x);
}

#endif
