/* Fixed-lag smoothing of many rows at once, with the rows across the lanes. With f the filtered and
 * p the predicted probabilities, a smoothed row s gives the one before it as
 *     f[t - 1][i] sum_j A[i][j] s[j] / p[t][j]
 * so each row's own f is taken back `lag` such steps. */
#ifndef LT_HMM_LAGGED_H
#define LT_HMM_LAGGED_H

#include "simd/dispatch.h"

/* `filtered` and `inverse` (1 / p) are (n_states, pitch), with a vector's slack in each row. */
typedef struct lt_lagged_rows {
    size_t n_states, lag, pitch;
    const double *transition, *filtered, *inverse;
} lt_lagged_rows;

enum { LT_LAGGED_BLOCK = 64 };

struct lt_lagged_kernels {
    /* For up to LT_LAGGED_BLOCK rows from `first`, which is at least `lag`, into (count, n_states).
     * `work` holds 2 n_states blocks. */
    void (*smooth)(const lt_lagged_rows *rows, size_t first, size_t count, double *work,
                   double *out);
};
LT_DECLARE_KERNELS(struct lt_lagged_kernels, lt_lagged_kernels);

#endif
