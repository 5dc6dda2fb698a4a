/* The kernels behind lt_source_uniforms and lt_source_normals. */
#ifndef LT_NUMERIC_UNIFORMS_H
#define LT_NUMERIC_UNIFORMS_H

#include "numeric/random.h"
#include "simd/dispatch.h"

struct lt_uniform_kernels {
    void (*uniforms)(lt_source source, size_t count, double *uniforms);
    void (*normals)(lt_source source, size_t count, double *normals);
    /* The same bits as 32 for each element, which are quickest in runs on multiples of 32. */
    void (*words)(lt_source source, size_t count, uint32_t *words);
};
LT_DECLARE_KERNELS(struct lt_uniform_kernels, lt_uniform_kernels);

#endif
