/* Small aids that every file uses. Names that the library does not export start with lt_. */
#ifndef LT_BASE_COMMON_H
#define LT_BASE_COMMON_H

#include <latens/core.h>

/* For functions that are specialised by being called with constant arguments. */
#define LT_INLINE static inline __attribute__((always_inline))
#define LT_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define LT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* Before a loop whose count is a small constant once inlined. */
#ifdef __clang__
#define LT_UNROLL _Pragma("unroll")
#else
#define LT_UNROLL _Pragma("GCC unroll 16")
#endif

static inline size_t lt_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t lt_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t lt_ceil_div(size_t a, size_t b)
{
    return a / b + (a % b != 0);
}

static inline size_t lt_round_up(size_t a, size_t multiple)
{
    return lt_ceil_div(a, multiple) * multiple;
}

/* a * b, or SIZE_MAX (which no allocation grants) when that overflows. */
static inline size_t lt_times(size_t a, size_t b)
{
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* Every specialised copy would carry its own checks, and take fifty times as long to compile. */
#ifdef __has_feature
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#undef LT_INLINE
#undef LT_UNROLL
#define LT_INLINE static inline
#define LT_UNROLL
#endif
#endif

#endif
