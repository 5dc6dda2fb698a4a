/* Small symmetric positive definite matrices, n x n and row by row. */
#ifndef LT_NUMERIC_CHOLESKY_H
#define LT_NUMERIC_CHOLESKY_H

#include "base/common.h"

/* A pivot at or below this fraction of its diagonal entry cannot be told from rounding error. */
static inline double lt_pivot_tolerance(size_t n)
{
    return 0x1p-49 * (double)n;
}

/* Writes the lower triangle L with L L' = matrix, and zeros above it. Only the lower triangle of
 * the matrix is read, and `factor` may be the matrix itself. Returns n, or else the first pivot
 * that fails: that column is, to rounding, a linear function of those before it. */
size_t lt_cholesky(size_t n, const double *matrix, double *factor) LATENS_MUST_CHECK;

/* Raises diagonal entries of `matrix` just enough for L[j][j] >= least[j] (`least` may be NULL) and
 * for lt_cholesky to succeed, unless a diagonal entry and its least are both 0. Writes L to a
 * separate `factor`. Returns whether the matrix changed. */
bool lt_cholesky_raise(size_t n, double *matrix, const double *least, double *factor);

/* Factors a matrix that may be singular, in place: a pivot lost to rounding leaves a column of
 * zeros. False unless the matrix is finite, symmetric and positive semi-definite, to rounding. */
bool lt_cholesky_singular(size_t n, double *matrix) LATENS_MUST_CHECK;

/* The inverse of a lower triangle, to a separate array. */
void lt_invert_lower(size_t n, const double *factor, double *inverse);

#endif
