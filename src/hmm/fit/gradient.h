/* The exact gradient of the log-likelihood. By Fisher's identity it is that of the expected
 * complete-data log-likelihood, which the counts of one forward-backward pass give. */
#ifndef LT_HMM_FIT_GRADIENT_H
#define LT_HMM_FIT_GRADIENT_H

#include "hmm/fit/em.h"

/* Both are laid out like the model's numbers, and are as lt_dist_gradient describes. */
typedef struct lt_hmm_slopes {
    double *slope, *information;
} lt_hmm_slopes;

latens_status lt_hmm_gradient(const latens_hmm *model, const lt_hmm_data *data,
                              const lt_hmm_counts *counts, lt_hmm_slopes slopes,
                              latens_error *error) LATENS_MUST_CHECK;

#endif
