/* Checking a hidden Markov model against data, and choosing its number of states. */
#ifndef LATENS_HMM_CHECKING_H
#define LATENS_HMM_CHECKING_H

#include <latens/hmm.h>

/* Fills `residuals` (T, D) with pseudo-residuals: the standard normal's quantile of each value's
 * place in its column's distribution, given the earlier rows of its sequence. Under a right model
 * they are standard normal, and independent from row to row.
 *
 * A value that has a probability of its own, such as a count, is placed at the middle of it. An
 * angle is placed counting from -pi, and a multinomial count given its row's total. The residual is
 * NaN for a categorical column, and where the value is missing or is not scored. */
LATENS_CALL latens_hmm_residuals(const latens_hmm *model, const latens_table *data,
                                 double *residuals, latens_error *error);

typedef struct latens_hmm_comparison {
    const size_t *n_states; /* in increasing order */
    size_t n_fits;
    /* Room for n_fits, each of which the caller destroys. After a failure they are all NULL. */
    latens_hmm_fitted **fits;
    /* The positions of the least AIC and BIC. A fit that has collapsed never beats a sound one. */
    size_t by_aic, by_bic;
} latens_hmm_comparison;

/* Fits each number of states in place of options->n_states. Unless `restarts` is set, a fit that
 * falls short of the one before it, and so has missed its maximum, gets more starts. */
LATENS_CALL latens_hmm_compare(const latens_table *data, const latens_hmm_fit_options *options,
                               latens_hmm_comparison *comparison, latens_error *error);

/* A comparison as a table for a person to read. The caller frees *text with latens_free. */
LATENS_CALL latens_hmm_comparison_summary(const latens_hmm_comparison *comparison, char **text,
                                          latens_error *error);

#endif
