#include "run/driver.h"

#include "base/meter.h"
#include "base/monitor.h"
#include "run/checkpoint.h"

#include <math.h>

static latens_status take_steps(lt_stage *stage, lt_checkpoint *checkpoint, lt_meter *meter,
                                latens_error *error)
{
    const lt_job *job = stage->job;
    while (!stage->finished) {
        stage->whole &= job->steps_are_atomic;
        latens_status status = job->step(job->state, &stage->progress, &stage->finished, error);
        if (status)
            return status;
        stage->whole = true;
        if (stage->finished)
            break;
        if (checkpoint)
            lt_checkpoint_after_step(checkpoint, stage);
        meter->progress = stage->progress;
        lt_meter_moved(meter);
        if ((status = lt_check_cancel(error)))
            return status;
    }
    return LATENS_OK;
}

latens_status lt_run(const lt_job *job, latens_error *error)
{
    lt_stage stage = {.job = job, .progress = {.job = job->name, .objective = NAN}};
    lt_checkpoint *checkpoint = job->archive ? lt_checkpoint_in_force() : NULL;
    lt_checkpoint *suspended = lt_checkpoint_suspend();
    latens_status status = checkpoint ? lt_checkpoint_enter(checkpoint, &stage, error) : LATENS_OK;
    if (!status) {
        lt_meter meter;
        meter.part = NULL;
        if (!job->is_one_step)
            lt_meter_open(&meter, job->name, 0);
        status = take_steps(&stage, checkpoint, &meter, error);
        if (!job->is_one_step)
            lt_meter_close(&meter);
        if (checkpoint)
            lt_checkpoint_leave(checkpoint, &stage, status);
    }
    lt_checkpoint_reinstate(suspended);
    return status;
}
