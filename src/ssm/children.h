/* The kernels of resampling, which turn a block's weights into its children. */
#ifndef LT_SSM_CHILDREN_H
#define LT_SSM_CHILDREN_H

#include "simd/dispatch.h"

/* Arrays have room for whole vectors, but for `parents`. */
struct lt_children_kernels {
    /* Leaves the fraction of each length, and counts up the whole parts. Returns the fractions'
     * sum. */
    double (*split)(double *lengths, size_t n, int32_t *running_wholes);
    /* Turns lengths that add up to about `total` into their ends, when laid out from `start`. The
     * ends never fall, and a length of zero repeats the end before it. */
    void (*lay_out)(double *lengths, size_t n, double start, double total);
    /* counts[i] = how many of the points k + uniform lie below ends[i], and at most `most` */
    void (*count_even)(const double *ends, size_t n, double uniform, int32_t most, int32_t *counts);
    /* Likewise, where points[k] is from k to k + 1, and points[most] can be read. */
    void (*count_strata)(const double *ends, size_t n, const double *points, int32_t most,
                         int32_t *counts);
    /* Particle first + i is the parent from ends[i - 1], or `start`, up to ends[i]. There is at
     * least one child. */
    void (*write_parents)(int32_t first, const int32_t *ends, size_t n, int32_t start,
                          int32_t *parents);
    /* Turns uniforms into the running sums of exponential draws, and returns the last. */
    double (*sum_spacings)(double *uniforms, size_t n);
};
LT_DECLARE_KERNELS(struct lt_children_kernels, lt_children_kernels);

#endif
