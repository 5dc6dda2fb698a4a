#include "ssm/begin.h"
#include "ssm/exact/exact.h"

static bool keeps_particles(const latens_ssm_filtered *result)
{
    return result && (result->particles || result->weights || result->parents);
}

latens_status lt_ssm_begin(const lt_ssm_call *call, lt_arena *arena, lt_ssm_job *job, lt_rows *rows,
                           latens_error *error)
{
    latens_status status =
        lt_ssm_job_open(job, call->model, call->data, call->options, arena, rows, error);
    if (status || (status = lt_ssm_identify(call, error)))
        return status;
    if (!job->automatic || !keeps_particles(call->filtered))
        return lt_exact_choose(job, rows, error);
    job->method = LT_BY_PARTICLES;
    return LATENS_OK;
}
