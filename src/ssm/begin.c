#include "ssm/begin.h"
#include "ssm/exact/exact.h"
#include "ssm/filter.h"

enum { GROWTH = 10, MOST_GROWN = 1000000, MOST_GROWN_MOVES = 200000000 };
/* With the first, a row's mean is good to a fifth of its sd. */
static const double least_ess = 25, hopeful_ess = 1.5;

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

static bool can_afford(const lt_ssm_job *job, const lt_rows *rows, size_t factor)
{
    const size_t total = lt_times(factor * job->particles, job->replicates);
    return total <= MOST_GROWN && lt_times(total, rows->n) <= MOST_GROWN_MOVES &&
           !lt_check_particle_memory(lt_times(lt_filter_bytes(job), factor * job->replicates), "",
                                     NULL);
}

/* A sample size grows no faster than the particles, and at an outlier it stays near 1. */
static bool may_recover(const lt_ssm_job *job, const lt_rows *rows, double ess)
{
    return ess == 0 || job->was_impossible || ess >= hopeful_ess ||
           can_afford(job, rows, (size_t)GROWTH * GROWTH);
}

bool lt_ssm_grow(lt_ssm_job *job, const lt_rows *rows, latens_status status,
                 const latens_ssm_estimate *estimate)
{
    if (!job->may_grow || (status && status != LATENS_IMPOSSIBLE))
        return false;
    const double ess = status ? 0 : estimate->min_ess;
    if (!(ess < least_ess) || !can_afford(job, rows, GROWTH) || !may_recover(job, rows, ess))
        return false;
    job->was_impossible = ess == 0;
    job->particles *= GROWTH;
    return true;
}
