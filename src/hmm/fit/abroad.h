/* The starts of a fit as tasks for workers, each of which has all the data. */
#ifndef LT_HMM_FIT_ABROAD_H
#define LT_HMM_FIT_ABROAD_H

#include "hmm/fit/climb.h"

/* Does as lt_hmm_climb_advance for each of the given starts, on the options' workers. */
latens_status lt_hmm_climb_abroad(lt_hmm_climb *climbs, const lt_hmm_problem *problem,
                                  const size_t *starts, size_t n_starts, lt_hmm_stint stint,
                                  latens_error *error) LATENS_MUST_CHECK;

#endif
