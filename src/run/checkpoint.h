/* A checkpoint is the log of a run: for each call its fingerprint, and for each job of that call
 * its last state. To resume is to make the same calls again. A job that had finished gets its last
 * state back and takes no step, and the code between jobs is simply run again.
 *
 * Another kernel set may decide otherwise on the last jobs of a call. Those that only the log has
 * are passed over, and those that it lacks are run unsaved.
 *
 * Only the outermost jobs are in the log. Inside a step or an lt_parallel_for, on any number of
 * threads, there is no checkpoint. */
#ifndef LT_RUN_CHECKPOINT_H
#define LT_RUN_CHECKPOINT_H

#include "run/driver.h"
#include "run/fingerprint.h"

typedef struct lt_checkpoint lt_checkpoint;

/* A public call whose jobs have archives starts with this, once its input is checked. `call` is
 * such as "hmm fit". Without a checkpoint it does nothing, and `identify` is not called. */
latens_status lt_checkpoint_identify(const char *call, lt_identify_function *identify,
                                     const void *subject, latens_error *error) LATENS_MUST_CHECK;

/* The checkpoint that a job started here would be saved in, or NULL. */
lt_checkpoint *lt_checkpoint_in_force(void);

/* Jobs between these two calls are not saved. The first returns what the second needs. */
lt_checkpoint *lt_checkpoint_suspend(void);
void lt_checkpoint_reinstate(lt_checkpoint *checkpoint);

/* Warns, if a checkpoint is in force, that `work` (as in "belief propagation") is not saved. */
void lt_checkpoint_decline(const char *work);

/* A method that changes a call's jobs, or what their states mean, starts an edition. */
typedef enum lt_edition {
    LT_FIRST_EDITION,
    LT_ROUNDS_EDITION, /* rounds of IF2, regrouped states, and standardised features */
    LT_LATEST_EDITION = LT_ROUNDS_EDITION,
} lt_edition;

/* Whether the call identified last was begun before `edition`, and so must end without `method`
 * (as in "regrouping of states"). The user is then told. */
bool lt_checkpoint_predates(lt_edition edition, const char *method);

/* ---- For the driver ---- */

typedef struct lt_stage {
    const lt_job *job;
    latens_progress progress;
    bool finished;
    bool whole; /* the state is as a step left it, and is newer than the log */
} lt_stage;

/* Restores the job if it is in the log. */
latens_status lt_checkpoint_enter(lt_checkpoint *self, lt_stage *stage,
                                  latens_error *error) LATENS_MUST_CHECK;
void lt_checkpoint_after_step(lt_checkpoint *self, lt_stage *stage);
void lt_checkpoint_leave(lt_checkpoint *self, lt_stage *stage, latens_status status);

#endif
