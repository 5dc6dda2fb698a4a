/* Choosing a kernel set at run time.
 *
 * A file named *.simd.c is written once over simd.h and compiled once per set. It exports a table:
 *
 *     foo.h         LT_DECLARE_KERNELS(struct lt_foo_kernels, lt_foo_kernels);
 *     foo.simd.c    const struct lt_foo_kernels LT_KERNEL(lt_foo_kernels) = {...};
 *     any file      LT_KERNELS(lt_foo_kernels)->run(...);
 *
 * Kernel files may also call each other directly, by LT_KERNEL(name). */
#ifndef LT_SIMD_DISPATCH_H
#define LT_SIMD_DISPATCH_H

#include "base/common.h"

typedef enum lt_kernel_set { LT_SET_BASE, LT_SET_AVX2, LT_SET_AVX512 } lt_kernel_set;

/* Doubles in the widest vector of any set. */
enum { LT_MOST_LANES = 8 };

/* Set once, when the library is loaded. */
extern lt_kernel_set lt_active_set;

#define LT_JOIN_(name, set) name##_##set
#define LT_JOIN(name, set) LT_JOIN_(name, set)
#define LT_KERNEL(name) LT_JOIN(name, LT_KERNEL_SET)
#define LT_DECLARE_KERNELS(type, name) extern const type name##_base, name##_avx2, name##_avx512

#ifdef __x86_64__
#define LT_KERNELS_OF(name, set)                                                                   \
    ((set) == LT_SET_AVX512 ? &name##_avx512 : (set) == LT_SET_AVX2 ? &name##_avx2 : &name##_base)
#else
#define LT_KERNELS_OF(name, set) ((void)(set), &name##_base)
#endif
#define LT_KERNELS(name) LT_KERNELS_OF(name, lt_active_set)

#endif
