#include "run/driver.h"

#include "base/monitor.h"

#include <math.h>

latens_status lt_run(const lt_job *job, latens_error *error)
{
    latens_progress progress = {.job = job->name, .objective = NAN};
    for (;;) {
        bool finished = false;
        latens_status status = job->step(job->state, &progress, &finished, error);
        if (status || finished)
            return status;
        lt_report_progress(progress);
        status = lt_check_cancel(error);
        if (status)
            return status;
    }
}
