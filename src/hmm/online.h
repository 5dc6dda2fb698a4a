/* The online filter's state. It keeps the last lag + 1 rows, and before them those that their lags
 * read, as plain numbers. Beliefs stay in logs, as a state that has become too unlikely for a
 * double can still win later. */
#ifndef LT_HMM_ONLINE_H
#define LT_HMM_ONLINE_H

#include "hmm/data.h"

/* A belief is what a chain job leaves after some rows. `leading` is after all the rows so far, and
 * `trailing` after all but the last lag + 1. */
struct latens_hmm_online {
    const latens_hmm *model;
    size_t lag, n_rows;
    double loglik;
    double numbers[]; /* leading, trailing, and each column's kept rows */
};

static inline size_t lt_hmm_most_kept(const latens_hmm *model, size_t lag)
{
    return lag + 1 + model->most_lags + (model->spec.n_covariates > 0);
}

#endif
