/* Starting values from the data. */
#ifndef LT_HMM_FIT_STARTS_H
#define LT_HMM_FIT_STARTS_H

#include "hmm/fit/problem.h"

/* Writes all of a model's numbers, none of them on a boundary; the model then needs a refresh. Each
 * `start` gives others. */
latens_status lt_hmm_choose_start(latens_hmm *model, const lt_hmm_problem *problem, size_t start,
                                  latens_error *error) LATENS_MUST_CHECK;

/* Gives a model with dwell times the emissions, mean visits and onward steps of one without. */
latens_status lt_hmm_follow_guide(latens_hmm *model, const latens_hmm *guide,
                                  latens_error *error) LATENS_MUST_CHECK;

#endif
