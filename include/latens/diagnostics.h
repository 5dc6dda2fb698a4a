/* Summaries and convergence diagnostics of draws from Markov chains. */
#ifndef LATENS_DIAGNOSTICS_H
#define LATENS_DIAGNOSTICS_H

#include <latens/core.h>

/* Each array is NULL or has an entry for each parameter. R-hat and the effective sizes are NaN for
 * fewer than 4 draws a chain, and R-hat for a parameter that never moves. All are NaN for one with
 * a NaN among its draws. */
typedef struct latens_diagnostics {
    double *mean, *sd;
    double *lower, *upper; /* the 2.5% and 97.5% quantiles */
    double *rhat;          /* rank-normalised and split; the larger of the plain and the folded */
    double *ess;           /* the bulk effective sample size */
    double *ess_tail;      /* the smaller of those of the 5% and 95% quantiles */
} latens_diagnostics;

/* `draws` is (n_chains, n_draws, n_parameters). */
LATENS_CALL latens_diagnose(const double *draws, size_t n_chains, size_t n_draws,
                            size_t n_parameters, const latens_diagnostics *diagnostics,
                            latens_error *error);

#endif
