#include "ssm/onward.h"

#include "ssm/report.h"

#include <latens/checkpoint.h>

static latens_status create(ssm_onward *onward, latens_error *error)
{
    const ssm_request *request = onward->request;
    return latens_ssm_online_create(request->model, &request->options, &onward->online, error);
}

static latens_status save(const void *onward, void **bytes, size_t *size, latens_error *error)
{
    return latens_ssm_online_save(((const ssm_onward *)onward)->online, bytes, size, error);
}

static latens_status restore(void *context, const void *bytes, size_t size, latens_error *error)
{
    ssm_onward *onward = context;
    cli_run *run = onward->request->run;
    latens_status status =
        cli_given(run, "seed") ? LATENS_OK : latens_state_seed(bytes, size, &run->seed, error);
    onward->request->options.seed = run->seed;
    if (!status)
        status = create(onward, error);
    return status ? status : latens_ssm_online_restore(onward->online, bytes, size, error);
}

static latens_status start(ssm_onward *onward, latens_error *error)
{
    cli_run *run = onward->request->run;
    if (cli_given(run, "checkpoint"))
        cli_wrong_usage(run, "--state keeps the filter itself, and cannot go with --checkpoint");
    onward->state = (cli_state){onward->state.path, onward, save, restore};
    latens_status status = cli_state_read(run, &onward->state, error);
    return status || onward->online ? status : create(onward, error);
}

/* The library counts from the first row ever given. */
static size_t row_in_file(size_t row, size_t n_before)
{
    return row == LATENS_NO_ROW || row < n_before ? LATENS_NO_ROW : row - n_before;
}

latens_status ssm_filter_onward(ssm_request *request, ssm_onward *onward,
                                latens_ssm_filtered *result, latens_error *error)
{
    const latens_table *rows = &request->data->table;
    onward->request = request;
    latens_status status = onward->state.path ? start(onward, error) : LATENS_OK;
    if (status)
        return status;
    const size_t n_before = onward->online ? latens_ssm_online_where(onward->online).n_rows : 0;
    status = onward->online
                 ? latens_ssm_online_update(onward->online, rows, result, error)
                 : latens_ssm_filter(request->model, rows, &request->options, result, error);
    if (status) {
        error->row = row_in_file(error->row, n_before);
        return cli_locate(request->data, status, error);
    }
    latens_ssm_estimate estimate = result->estimate;
    estimate.min_ess_row = row_in_file(estimate.min_ess_row, n_before);
    ssm_note_estimate(request, &estimate);
    return LATENS_OK;
}
