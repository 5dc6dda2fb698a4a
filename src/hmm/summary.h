/* A model as tables for a person to read. */
#ifndef LT_HMM_SUMMARY_H
#define LT_HMM_SUMMARY_H

#include "base/text.h"
#include "hmm/model.h"

latens_status lt_hmm_add_summary(const latens_hmm *model, lt_text *text,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
