#include "ssm/plot.h"

#include "common/plot.h"

#include <string.h>

void ssm_add_band(const ssm_request *request, latens_ssm_summary *summary)
{
    double *probs =
        request->run->plot.path ? ssm_new_numbers(request, summary->n_probs + 2, 1) : NULL;
    if (!probs)
        return;
    for (size_t j = 0; j < summary->n_probs; j++)
        probs[j] = summary->probs[j];
    probs[summary->n_probs++] = LATENS_PLOT_LOWER;
    probs[summary->n_probs++] = LATENS_PLOT_UPPER;
    summary->probs = probs;
}

static void take_band(const ssm_report *report, latens_ssm_summary *summary, double *lower,
                      double *upper)
{
    const size_t width = report->width, n_own = (summary->n_probs -= 2) * width;
    for (size_t row = 0; row < report->n_rows; row++) {
        const double *all = summary->quantiles + row * (n_own + 2 * width);
        memcpy(lower + row * width, all + n_own, width * sizeof *all);
        memcpy(upper + row * width, all + n_own + width, width * sizeof *all);
        memmove(summary->quantiles + row * n_own, all, n_own * sizeof *all);
    }
}

/* The data's columns under the model's names, without the time and the inputs. */
static latens_table observed(const ssm_request *request)
{
    const latens_ssm_description *about = request->about;
    latens_table table = request->data->table;
    table.n_columns = about->n_columns;
    latens_column *columns =
        lt_arena_copy(&request->run->arena, table.columns + !!about->time_column, table.n_columns,
                      sizeof *columns);
    for (size_t c = 0; columns && c < table.n_columns; c++)
        columns[c].name = about->columns[c];
    table.columns = columns;
    return table;
}

latens_status ssm_plot(const ssm_report *report, latens_ssm_summary *summary, const double *ess,
                       const char *estimate, bool exact, latens_error *error)
{
    const ssm_request *request = report->request;
    const latens_ssm_description *about = request->about;
    cli_run *run = request->run;
    if (!run->plot.path)
        return LATENS_OK;
    double *lower = ssm_new_numbers(request, report->n_rows, report->width);
    double *upper = ssm_new_numbers(request, report->n_rows, report->width);
    const char **names = LT_NEW(&run->arena, const char *, report->width);
    const latens_table data = observed(request);
    if (run->arena.failed)
        return lt_fail_memory(error);
    take_band(report, summary, lower, upper);
    for (size_t v = 0; v < report->width; v++)
        names[v] = ssm_name_of(report, v);
    const latens_timeline_spec spec = {.values = names,
                                       .n_values = report->width,
                                       .estimate = estimate,
                                       .level = LATENS_PLOT_UPPER - LATENS_PLOT_LOWER,
                                       .dated = report->dated,
                                       .time = about->time_column};
    latens_timeline_rows rows = {data,
                                 .times = about->time_column ? summary->times : NULL,
                                 .mean = summary->mean,
                                 .lower = lower,
                                 .upper = upper,
                                 .ess = ess,
                                 .approximate = !exact};
    if (ess)
        return cli_plot_rows(run, spec, request->data, rows, error);
    const latens_column *time = about->time_column ? request->data->table.columns : NULL;
    const latens_timeline_rows past = {
        data, request->data->ids,
        .times = time && time->type == LATENS_FLOAT64 && !time->stride ? time->values : NULL};
    rows.data.n_rows = report->n_rows;
    return latens_plot_forecast(&spec, &past, &rows, &run->plot.figure, error);
}
