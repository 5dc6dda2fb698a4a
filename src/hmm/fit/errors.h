/* Standard errors and intervals from the observed information. */
#ifndef LT_HMM_FIT_ERRORS_H
#define LT_HMM_FIT_ERRORS_H

#include "hmm/fit/problem.h"

enum { LT_HMM_MOST_ERRORS = 2000 }; /* parameters */

/* Each is laid out like the model's numbers; see latens_hmm_fitted. */
typedef struct lt_hmm_errors {
    double *sd, *lower, *upper, *on_boundary;
    size_t n_unidentified;
} lt_hmm_errors;

/* The arrays come from `arena`. */
latens_status lt_hmm_find_errors(const lt_hmm_problem *problem, const latens_hmm *model,
                                 lt_hmm_errors *errors, lt_arena *arena,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
