#include "base/error.h"
#include "ssm/record.h"
#include "ssm/simulate.h"

struct latens_ssm_online {
    lt_arena arena;
    lt_ssm_job job;
    lt_ensemble ensemble;
    lt_ensemble backup; /* as the ensemble was before the current update */
};

latens_status latens_ssm_online_create(const latens_ssm *model, const latens_ssm_options *options,
                                       latens_ssm_online **online, latens_error *error)
{
    *online = NULL;
    latens_ssm_online *made = lt_alloc_zeroed(1, sizeof *made);
    if (!made)
        return lt_fail_memory(error);
    const lt_ssm_job *job = &made->job;
    latens_status status = lt_ssm_job_init(&made->job, model, options, &made->arena, error);
    if (!status)
        status = lt_ensemble_init(&made->ensemble, job, 0, job->replicates, LT_WITH_MOMENTS, error);
    if (!status)
        status = lt_ensemble_init(&made->backup, job, 0, job->replicates, LT_WITH_MOMENTS, error);
    if (status)
        latens_ssm_online_destroy(made);
    else
        *online = made;
    return status;
}

void latens_ssm_online_destroy(latens_ssm_online *online)
{
    if (!online)
        return;
    lt_ensemble_free(&online->ensemble);
    lt_ensemble_free(&online->backup);
    lt_arena_free(&online->arena);
    lt_free(online);
}

latens_status latens_ssm_online_update(latens_ssm_online *online, const latens_table *rows,
                                       latens_ssm_filtered *result, latens_error *error)
{
    lt_ensemble_copy(&online->backup, &online->ensemble);
    latens_status status = lt_record_rows(&online->ensemble, rows, result, error);
    if (status)
        lt_ensemble_copy(&online->ensemble, &online->backup);
    return status;
}

latens_status latens_ssm_online_forecast(const latens_ssm_online *online,
                                         const latens_table *inputs, latens_ssm_simulated *result,
                                         latens_error *error)
{
    lt_arena arena = {0};
    lt_rows future;
    latens_status status =
        inputs ? lt_rows_of_inputs(online->job.model, inputs, &arena, &future, error) : LATENS_OK;
    future.first = online->ensemble.tally.n_rows;
    if (!status)
        status =
            lt_forecast(&online->ensemble, inputs ? &future : online->job.inputs, result, error);
    lt_arena_free(&arena);
    return status;
}
