/* The vector half of each core. */
#ifndef LT_BAYES_KERNELS_H
#define LT_BAYES_KERNELS_H

#include "bayes/pair.h"
#include "simd/dispatch.h"

/* Candidate segments side by side: field k of run i is fields[k * stride + i]. They start as the
 * prior's state, followed by what `start` adds. The arrays are padded to whole vectors with runs of
 * log weight -inf. */
typedef struct lt_run_span {
    size_t n, stride;
    double *log_weights, *fields;
    /* What `tabulate` gave for 0 to n_terms - 1 rows. */
    const double *terms;
    size_t n_terms;
    bool consecutive; /* each run started one row after the one before */
} lt_run_span;

/* One row of a block, with the two numbers from `prepare`. */
typedef struct lt_row {
    const double *features;
    size_t stride;
    double peak, log_coefficient;
} lt_row;

/* `start`, `prepare`, `tabulate`, `ceiling` with `leap`, and `weigh_groups` may be NULL. */
struct lt_pair_kernels {
    /* Writes a block's statistics over zeros, but for the count. Spoils the features. */
    void (*summarize)(const latens_prior *prior, const lt_block *block, double *statistics);
    /* The log predictive density of each row, padding included. Spoils the features. */
    void (*predict)(const latens_prior *prior, const lt_block *block, double *out);

    void (*start)(const latens_prior *prior, double *fields);
    /* What is the same for every run: each row's own peak and log coefficient. */
    void (*prepare)(const latens_prior *prior, const lt_block *block, double *peaks,
                    double *log_coefficients);
    /* The part of the log predictive density that depends only on how many rows a run has. */
    void (*tabulate)(const latens_prior *prior, size_t first, size_t count, double *terms);
    /* Adds the row's log predictive density to each run's log weight, and the row to the run.
     * `work`, here and in `track`, is aligned and holds 2 n_features vectors. */
    void (*step)(const latens_prior *prior, const lt_run_span *runs, const lt_row *row,
                 double *work);
    /* The weighted sums of the runs' posterior means, n_tracked of them. */
    void (*track)(const latens_prior *prior, const lt_run_span *runs, const double *weights,
                  double *sums, double *work);
    /* No run gives any of its next n_rows rows a higher log predictive density than this. It is
     * infinite where a leap would not pay. */
    double (*ceiling)(const latens_prior *prior, const lt_run_span *runs, double n_rows);
    /* As `step` for each of the rows that have these statistics; there is at least one. */
    void (*leap)(const latens_prior *prior, const lt_run_span *runs, const double *statistics,
                 double *work);

    /* Here the block's features are the statistics of groups, padded with empty ones. Adds to
     * sums[0] their log evidence under `state`, but for a constant, and to sums[1 + k] its slope in
     * the log of state[k]. */
    void (*weigh_groups)(const latens_prior *prior, const double *state, const lt_block *groups,
                         double *sums);
};

LT_DECLARE_KERNELS(struct lt_pair_kernels, lt_dirichlet_kernels);
LT_DECLARE_KERNELS(struct lt_pair_kernels, lt_rate_kernels);
LT_DECLARE_KERNELS(struct lt_pair_kernels, lt_linear_kernels);
LT_DECLARE_KERNELS(struct lt_pair_kernels, lt_bound_kernels);

static inline const struct lt_pair_kernels *lt_kernels_of(const latens_prior *prior)
{
    const lt_core *core = prior->pair->core;
    return core == &lt_count_core    ? LT_KERNELS(lt_dirichlet_kernels)
           : core == &lt_rate_core   ? LT_KERNELS(lt_rate_kernels)
           : core == &lt_linear_core ? LT_KERNELS(lt_linear_kernels)
                                     : LT_KERNELS(lt_bound_kernels);
}

#endif
