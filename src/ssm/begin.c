#include "ssm/begin.h"
#include "ssm/exact/exact.h"
#include "ssm/filter.h"

enum { GROWTH = 10, MOST_GROWN = 1000000, MOST_GROWN_MOVES = 200000000 };
/* A row's mean is then good to a fifth of its sd. */
static const double least_ess = 25;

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
    job->may_grow &= !keeps_particles(call->filtered);
    if (!job->automatic || !keeps_particles(call->filtered))
        return lt_exact_choose(job, rows, arena, error);
    job->method = LT_BY_PARTICLES;
    return LATENS_OK;
}

void lt_ssm_end(const lt_ssm_job *job, lt_arena *arena)
{
    lt_exact_forget(job);
    lt_arena_free(arena);
}

bool lt_ssm_grow(lt_ssm_job *job, const lt_rows *rows, latens_status status,
                 const latens_ssm_estimate *estimate)
{
    const size_t total = lt_times(GROWTH * job->particles, job->replicates);
    const bool collapsed = status ? status == LATENS_IMPOSSIBLE : estimate->min_ess < least_ess;
    if (!job->may_grow || !collapsed || total > MOST_GROWN ||
        lt_times(total, rows->n) > MOST_GROWN_MOVES ||
        lt_check_particle_memory(lt_times(lt_filter_bytes(job), GROWTH * job->replicates), "",
                                 NULL))
        return false;
    job->particles *= GROWTH;
    return true;
}
