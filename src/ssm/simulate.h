/* Simulating rows, from the model's start or from where a filter has got to. */
#ifndef LT_SSM_SIMULATE_H
#define LT_SSM_SIMULATE_H

#include "ssm/ensemble.h"

/* `inputs` may be NULL. */
latens_status lt_forecast(const lt_ensemble *ensemble, const lt_rows *inputs,
                          latens_ssm_simulated *result, latens_error *error) LATENS_MUST_CHECK;

#endif
