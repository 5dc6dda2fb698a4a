/* The one loop behind every iterative job. A job is a plain state and a step function; the driver
 * owns progress, cancelling and checkpoints. Between two steps the state is whole, so that is where
 * a job is saved. */
#ifndef LT_RUN_DRIVER_H
#define LT_RUN_DRIVER_H

#include "base/archive.h"

typedef struct lt_job {
    const char *name; /* static text, shown with progress */
    void *state;
    /* Does one step, which should be short, and brings `progress` up to date. */
    latens_status (*step)(void *state, latens_progress *progress, bool *finished,
                          latens_error *error);
    /* NULL for a job that is not saved (run/checkpoint.h). It writes after a step, the last one
     * too, and reads into the state as lt_run was given it. It covers all that later steps need,
     * and all that the caller takes from the state afterwards. */
    lt_archive_function *archive;
    /* Whether a step that fails leaves what is archived as it was, which spares copies of it. */
    bool steps_are_atomic;
    bool is_one_step; /* so the progress shown is that of whatever the step runs */
} lt_job;

latens_status lt_run(const lt_job *job, latens_error *error) LATENS_MUST_CHECK;

#endif
