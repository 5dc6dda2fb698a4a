/* Dwell times as chances of leaving. With f(d) the probability that a visit lasts d + 1 rows and
 * S(d) that it lasts at least so long, a visit that has lasted d + 1 rows ends with f(d) / S(d). */
#ifndef LT_HMM_DWELL_H
#define LT_HMM_DWELL_H

#include "hmm/model.h"

/* Writes the model's `steps` and `log_leaving`. */
latens_status lt_hmm_dwell_steps(latens_hmm *model, latens_error *error) LATENS_MUST_CHECK;

/* After lt_markov_set: gives the chain the true logs of the steps that underflowed. */
void lt_hmm_dwell_set_tiny(latens_hmm *model);
/* From expected steps by place, adds statistics of the dwell distribution that have the same
 * gradient. */
latens_status lt_hmm_dwell_statistics(const latens_hmm *model, const double *by_place,
                                      double *statistics, latens_error *error) LATENS_MUST_CHECK;

#endif
