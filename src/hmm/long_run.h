/* How a model's chain behaves in the long run. Arrays have an entry for each state of the chain. */
#ifndef LT_HMM_LONG_RUN_H
#define LT_HMM_LONG_RUN_H

#include "hmm/model.h"

/* Fails if the chain has several stationary distributions. */
latens_status lt_hmm_only_stationary(const latens_hmm *model, double *probs,
                                     latens_error *error) LATENS_MUST_CHECK;

/* For a stationary start: adds, to expected steps by place, the steps that would have the same
 * gradient as the expected first states have through the stationary distribution. */
latens_status lt_hmm_add_start_steps(const latens_hmm *model, const double *first_states,
                                     double *by_place, latens_error *error) LATENS_MUST_CHECK;

/* Whether the geometric tail past `longest_dwell` moves a mean dwell time by over a thousandth. */
bool lt_hmm_dwell_is_cut_short(const latens_hmm *model);

#endif
