/* Starts that are one move away from a fit, after Ueda, Nakano, Ghahramani and Hinton (2000). At a
 * poor peak two states often share what one could explain, while another covers two groups of rows.
 * A move gives one state's rows to the rest, and then has it take a part of another's. */
#ifndef LT_HMM_FIT_REGROUP_H
#define LT_HMM_FIT_REGROUP_H

#include "hmm/fit/survey.h"

/* Writes a state for each row of the survey. The likeliest moves have the lowest numbers, and after
 * K (K - 1) they come round again with other ways of parting. Memory comes from `arena`. */
latens_status lt_hmm_regroup_rows(const latens_hmm *fit, const lt_hmm_survey *survey, size_t move,
                                  lt_random *random, size_t *labels, lt_arena *arena,
                                  latens_error *error) LATENS_MUST_CHECK;

#endif
