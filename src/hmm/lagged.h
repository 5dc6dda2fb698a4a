/* Fixed-lag smoothing of many rows at once, with the rows across the lanes. With f the filtered and
 * p the predicted probabilities, a smoothed row s gives the one before it as
 *     f[t - 1][i] sum_j A[i][j] s[j] / p[t][j]
 * so each row's own f is taken back `lag` such steps. A state whose p may have underflowed is left
 * out. Whatever that loses is missing from the result's total, so a total of 1 proves it right. */
#ifndef LT_HMM_LAGGED_H
#define LT_HMM_LAGGED_H

#include "hmm/run.h"

/* Writes (count, K) for the last `count` of the run's rows, which has at least `lag` before them.
 * A row that could not be proved right starts with NaN. */
latens_status lt_hmm_smooth_lagged(const lt_hmm_run *run, size_t lag, size_t count, double *lagged,
                                   latens_error *error) LATENS_MUST_CHECK;

/* The arrays of rows are (n_states, pitch), with a block's slack in each. */
typedef struct lt_lagged_rows {
    const latens_hmm *model;
    size_t n_states, lag, pitch;
    lt_edge *edges; /* in order of their source */
    size_t n_edges;
    double *steps; /* by edge; or with covariates (n_places, pitch), those into each row */
    double *filtered, *ratios; /* f and f / p */
} lt_lagged_rows;

enum { LT_LAGGED_BLOCK = 64 };

/* Each takes up to LT_LAGGED_BLOCK rows from `first`. `work` holds 2 n_states blocks. */
struct lt_lagged_kernels {
    /* Sets the ratios; `first` is at least 1. */
    void (*divide)(const lt_lagged_rows *rows, size_t first, double *work);
    /* `first` is at least `lag`. */
    void (*smooth)(const lt_lagged_rows *rows, size_t first, size_t count, double *work,
                   double *out);
    /* The same for up to `lag` rows, at a cost that does not grow with it. `work` also holds
     * lag + 2 n_states padded rows. */
    void (*smooth_deep)(const lt_lagged_rows *rows, size_t first, size_t count, double *work,
                        double *out);
};
LT_DECLARE_KERNELS(struct lt_lagged_kernels, lt_lagged_kernels);

#endif
