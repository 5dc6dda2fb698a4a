/* Small matrices, stored column by column so that rows lie across the lanes of a vector. */
#ifndef LT_SSM_EXACT_MATRICES_H
#define LT_SSM_EXACT_MATRICES_H

#include "base/memory.h"
#include "simd/dispatch.h"

/* Kernels read and write whole vectors, so up to LT_MOST_LANES - 1 numbers past a column's end. */
typedef struct lt_matrix {
    double *at;
    size_t pitch;
} lt_matrix;

static inline size_t lt_pitch_for(size_t n_rows)
{
    return lt_round_up(n_rows, LT_MOST_LANES);
}

/* Zeroed, with a spare column for reads that start inside the last. Check the arena. */
static inline lt_matrix lt_matrix_new(size_t n_rows, size_t n_columns, lt_arena *arena)
{
    size_t pitch = lt_pitch_for(n_rows);
    return (lt_matrix){LT_ZEROED(arena, double, lt_times(pitch, n_columns + 1)), pitch};
}

static inline double *lt_matrix_at(lt_matrix matrix, size_t row, size_t column)
{
    return matrix.at + column * matrix.pitch + row;
}

static inline lt_matrix lt_matrix_from(lt_matrix matrix, size_t row, size_t column)
{
    return (lt_matrix){lt_matrix_at(matrix, row, column), matrix.pitch};
}

/* out = left * right, where right's entry (k, j) is at right[k * down + j * across]. */
typedef struct lt_product {
    lt_matrix out, left;
    const double *right;
    size_t down, across;
    size_t n_rows, n_inner, n_columns;
} lt_product;

/* A lower triangle with the same row products as `array`, by modified Gram-Schmidt on its rows,
 * which is backward stable row by row (Bjorck and Paige 1992). Column i of the triangle is zero
 * where row i is passed over or is, to rounding, a combination of those before it. The rows past
 * the pivots are left in `array`, less their projections. */
typedef struct lt_reduction {
    lt_matrix triangle, array; /* with the same pitch */
    size_t n_rows, n_columns, n_pivots;
    size_t n_dense;     /* row i, if a pivot, has nothing past column n_dense + i */
    const bool *passed; /* by pivot, or NULL */
    double *squares;    /* gets each row's sum of squares */
} lt_reduction;

/* The mean of rows whose first few are observed. With the prediction offset + slopes * before,
 *     innovation_i = (value_i - mean_i) * precision_i,   mean += triangle[., i] * innovation_i
 * for each observation i in turn, unless its precision is 0. */
typedef struct lt_correction {
    double *mean;
    const double *offset, *before;
    lt_matrix slopes, triangle;
    size_t n_rows, n_before, n_observed;
    const double *values, *precisions;
    double *innovations;
} lt_correction;

struct lt_matrix_kernels {
    void (*multiply)(const lt_product *product);
    void (*reduce)(const lt_reduction *reduction);
    /* Returns the sum of the squared innovations. */
    double (*correct)(const lt_correction *correction);
    void (*copy)(lt_matrix to, lt_matrix from, size_t n_rows, size_t n_columns);
    /* The root of each row's sum of squares. */
    void (*norms)(lt_matrix matrix, size_t n_rows, size_t n_columns, double *norms);
    /* Whether two squares of n rows differ by no more than the rounding of rows whose sums of
     * squares are given. */
    bool (*agree)(lt_matrix a, lt_matrix b, size_t n, const double *squares);
    /* Of the standard normal, strictly between 0 and 1. */
    double (*normal_quantile)(double prob);
};
LT_DECLARE_KERNELS(struct lt_matrix_kernels, lt_matrix_kernels);

#endif
