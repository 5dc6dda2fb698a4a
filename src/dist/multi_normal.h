/* The fixed-parameter half of multi_normal; see struct lt_dist_methods. */
#ifndef LT_DIST_MULTI_NORMAL_H
#define LT_DIST_MULTI_NORMAL_H

#include "dist/kernel.h"

/* Rows whose deviations are held in the work space at once. */
enum { MULTI_NORMAL_TILE = 64 };

/* Mirrored entries may differ by this much on the scale of correlations, and so may a singular
 * covariance from being semidefinite. The lower triangle is the one used. */
#define COVARIANCE_TOLERANCE 1e-8

#define MUST_BE_DEFINITE "larger, for the matrix to be positive definite"

bool LT_KERNEL(lt_multi_normal_is_symmetric)(const lt_dist_span *span, lt_dist_fault *fault);

bool LT_KERNEL(lt_multi_normal_prepare)(size_t dim, const double *parameters, double *derived,
                                        lt_dist_fault *fault);
void LT_KERNEL(lt_multi_normal_score)(const lt_dist_fixed *fixed, const lt_dist_rows *rows,
                                      bool add, double *out);
void LT_KERNEL(lt_multi_normal_draw)(const lt_dist_fixed *choices, const int32_t *which, size_t n,
                                     lt_source source, double *const *out);
void LT_KERNEL(lt_multi_normal_accumulate)(const lt_dist_fixed *current, const lt_dist_rows *rows,
                                           const double *weights, const double *centre,
                                           double *statistics);
lt_dist_fit_result LT_KERNEL(lt_multi_normal_fit)(const lt_dist_fixed *current,
                                                  const double *statistics, const double *centre,
                                                  const double *sd_floor, double *work,
                                                  double *parameters);
void LT_KERNEL(lt_multi_normal_gradient)(const lt_dist_fixed *current, const double *statistics,
                                         const double *centre, double *slope, double *information);

/* A lower triangle of vectors, row by row. */
LT_INLINE double *triangle_at(double *triangle, size_t j, size_t k)
{
    return triangle + (j * (j + 1) / 2 + k) * VEC_LANES;
}

#endif
