/* The kernel behind lt_random_uniforms. */
#ifndef LT_NUMERIC_UNIFORMS_H
#define LT_NUMERIC_UNIFORMS_H

#include "numeric/random.h"
#include "simd/dispatch.h"

struct lt_uniform_kernels {
    void (*fill)(lt_stream stream, uint64_t first, size_t count, double *uniforms);
};
LT_DECLARE_KERNELS(struct lt_uniform_kernels, lt_uniform_kernels);

#endif
