/* States and observations after the last row. */
#ifndef LT_HMM_FORECAST_H
#define LT_HMM_FORECAST_H

#include "hmm/model.h"

/* `log_next` is (n_sequences, K): logs of the state at the first step. */
latens_status lt_hmm_forecast_from(const latens_hmm *model, const double *log_next,
                                   size_t n_sequences, const latens_forecast *result,
                                   latens_error *error) LATENS_MUST_CHECK;

#endif
