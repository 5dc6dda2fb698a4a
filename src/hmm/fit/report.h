/* The result of a fit: the model with its states in order, figures, warnings and a summary. */
#ifndef LT_HMM_FIT_REPORT_H
#define LT_HMM_FIT_REPORT_H

#include "hmm/fit/climb.h"

typedef struct lt_hmm_finish {
    const lt_hmm_problem *problem;
    lt_hmm_climb *winner; /* gives up its model to the result */
    size_t restarts, agreed, collapsed;
    size_t n_updates; /* of all the starts */
} lt_hmm_finish;

latens_status lt_hmm_report(const lt_hmm_finish *finish, latens_hmm_fitted **fitted,
                            latens_error *error) LATENS_MUST_CHECK;

#endif
