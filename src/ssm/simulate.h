/* Simulating rows, from the model's start or from where a filter has got to. */
#ifndef LT_SSM_SIMULATE_H
#define LT_SSM_SIMULATE_H

#include "ssm/ensemble.h"

/* Where a forecast starts. The functions are given `filter`. */
typedef struct lt_launch {
    const lt_ssm_job *job;
    const lt_course *course;
    const void *filter;
    /* Draws the history at the latest row into history[place][0 .. count - 1]. */
    latens_status (*draw)(const void *filter, lt_stream stream, size_t count,
                          double *const *history, latens_error *error);
    /* The exact summary of the rows to come; NULL to summarise simulated ones. */
    latens_status (*summarise)(const void *filter, const lt_rows *rows, const lt_rows *inputs,
                               const latens_ssm_summary *summary, latens_error *error);
} lt_launch;

/* `inputs` may be NULL. The first leaves the estimate alone. */
latens_status lt_forecast_from(const lt_launch *origin, const lt_rows *inputs,
                               latens_ssm_simulated *result, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_forecast(const lt_ensemble *ensemble, const lt_rows *inputs,
                          latens_ssm_simulated *result, latens_error *error) LATENS_MUST_CHECK;

#endif
