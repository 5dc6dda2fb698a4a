/* The one loop behind every iterative job. A job is a plain state and a step function; the driver
 * owns progress and cancelling. Between two steps the state is whole, so that is where a job can be
 * stopped or saved. */
#ifndef LT_RUN_DRIVER_H
#define LT_RUN_DRIVER_H

#include "base/common.h"

typedef struct lt_job {
    const char *name; /* static text, shown with progress */
    void *state;
    /* Does one step, which should be short, and brings `progress` up to date. */
    latens_status (*step)(void *state, latens_progress *progress, bool *finished,
                          latens_error *error);
} lt_job;

latens_status lt_run(const lt_job *job, latens_error *error) LATENS_MUST_CHECK;

#endif
