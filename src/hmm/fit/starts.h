/* Starting values from the data. */
#ifndef LT_HMM_FIT_STARTS_H
#define LT_HMM_FIT_STARTS_H

#include "hmm/fit/survey.h"

/* Writes all of a model's numbers, none of them a zero probability. Each `start` gives others. */
latens_status lt_hmm_choose_start(latens_hmm *model, const lt_hmm_survey *survey, size_t start,
                                  lt_stream stream, latens_error *error) LATENS_MUST_CHECK;

#endif
