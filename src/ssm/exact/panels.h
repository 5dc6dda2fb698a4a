/* Small matrices, stored column by column so that rows lie across the lanes of a vector. */
#ifndef LT_SSM_EXACT_PANELS_H
#define LT_SSM_EXACT_PANELS_H

#include "base/memory.h"
#include "simd/dispatch.h"

/* Kernels read and write whole vectors, so up to LT_MOST_LANES - 1 numbers past a column's end. */
typedef struct lt_panel {
    double *at;
    size_t pitch;
} lt_panel;

static inline size_t lt_pitch_for(size_t n_rows)
{
    return lt_round_up(n_rows, LT_MOST_LANES);
}

/* Zeroed, with a spare column for reads that start inside the last. Check the arena. */
static inline lt_panel lt_panel_new(size_t n_rows, size_t n_columns, lt_arena *arena)
{
    size_t pitch = lt_pitch_for(n_rows);
    return (lt_panel){LT_ZEROED(arena, double, lt_times(pitch, n_columns + 1)), pitch};
}

static inline double *lt_panel_at(lt_panel panel, size_t row, size_t column)
{
    return panel.at + column * panel.pitch + row;
}

static inline lt_panel lt_panel_from(lt_panel panel, size_t row, size_t column)
{
    return (lt_panel){lt_panel_at(panel, row, column), panel.pitch};
}

/* out = left * right, where right's entry (k, j) is at right[k * down + j * across]. */
typedef struct lt_product {
    lt_panel out, left;
    const double *right;
    size_t down, across;
    size_t n_rows, n_inner, n_columns;
} lt_product;

/* A lower triangle with the same row products as `array`, by modified Gram-Schmidt on its rows,
 * which is backward stable row by row (Bjorck and Paige 1992). Column i of the triangle is zero
 * where row i is passed over or is, to rounding, a combination of those before it. The rows past
 * the pivots are left in `array`, less their projections. */
typedef struct lt_reduction {
    lt_panel triangle, array; /* with the same pitch */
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
    lt_panel slopes, triangle;
    size_t n_rows, n_before, n_observed;
    const double *values, *precisions;
    double *innovations;
} lt_correction;

struct lt_panel_kernels {
    void (*multiply)(const lt_product *product);
    void (*reduce)(const lt_reduction *reduction);
    /* Returns the sum of the squared innovations. */
    double (*correct)(const lt_correction *correction);
    void (*copy)(lt_panel to, lt_panel from, size_t n_rows, size_t n_columns);
    /* The root of each row's sum of squares. */
    void (*norms)(lt_panel panel, size_t n_rows, size_t n_columns, double *norms);
    /* Whether two squares of n rows differ by no more than the rounding of rows whose sums of
     * squares are given. */
    bool (*agree)(lt_panel a, lt_panel b, size_t n, const double *squares);
    /* Of the standard normal, strictly between 0 and 1. */
    double (*normal_quantile)(double prob);
};
LT_DECLARE_KERNELS(struct lt_panel_kernels, lt_panel_kernels);

#endif
