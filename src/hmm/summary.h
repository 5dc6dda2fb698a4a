/* A model as tables for a person to read. */
#ifndef LT_HMM_SUMMARY_H
#define LT_HMM_SUMMARY_H

#include "base/text.h"
#include "hmm/model.h"

/* `errors` is NULL, or standard errors laid out like the numbers. */
latens_status lt_hmm_add_summary(const latens_hmm *model, const double *errors, lt_text *text,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
