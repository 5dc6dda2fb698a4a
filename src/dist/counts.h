/* Binomial and Poisson draws, as the exact quantile of one uniform each: the least k with
 * P(X <= k) >= u. Nothing is rejected, so every lane of a vector does the same work.
 *
 * A quantile is a whole number, so an estimate with a bound on its error settles it unless a step
 * of the cdf lies within the bound. count_estimates.simd.c settles all but about one draw in a
 * thousand in single precision, from the uniform's first 32 bits. count_refinement.simd.c takes the
 * rest in double precision, with the whole uniform. */
#ifndef LT_DIST_COUNTS_H
#define LT_DIST_COUNTS_H

#include "dist/methods.h"

/* Smaller means are searched from 0, and the rest have a series. */
#define COUNT_SERIES_FROM 8

struct lt_count_kernels {
    /* binomial(size, p), or poisson(size) if p is NULL, for at most LT_DIST_SPAN elements. An
     * element's uniform is (word + v) / 2^32, with v the first uniform of its own counter at the
     * source's next attempt. A p above 1/2 gives size less the quantile for 1 - p. */
    void (*quantiles)(size_t n, const double *size, const double *p, const uint32_t *words,
                      lt_source source, double *out);
};
LT_DECLARE_KERNELS(struct lt_count_kernels, lt_count_kernels);

#ifdef LT_KERNEL_SET

/* Estimates are made for a multiple of this many elements. */
enum { COUNT_GROUP = 64 };

typedef struct count_estimates {
    _Alignas(64) float mean[LT_DIST_SPAN];
    float fraction[LT_DIST_SPAN]; /* of the mean */
    float p[LT_DIST_SPAN];        /* at most 1/2; only for the binomial */
    float count[LT_DIST_SPAN];    /* NaN where it is not settled */
} count_estimates;

/* The first writes every count, and the second those of its own means. */
void LT_KERNEL(lt_estimate_small_counts)(count_estimates *counts, size_t n, bool is_binomial,
                                         const uint32_t *words);
void LT_KERNEL(lt_estimate_large_counts)(count_estimates *counts, size_t n, bool is_binomial,
                                         const uint32_t *words);

/* Replaces uniforms by their quantiles, for whole vectors. p is at most 1/2, and is 0 for the
 * Poisson. Means are positive. */
void LT_KERNEL(lt_refine_counts)(size_t n, const double *size, const double *p, double *u);

#endif
#endif
