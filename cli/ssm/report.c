#include "ssm/report.h"

#include "base/date.h"
#include "common/console.h"
#include "ssm/plot.h"

#include <math.h>
#include <stdio.h>

static lt_arena *arena_of(const ssm_report *report)
{
    return &report->request->run->arena;
}

double *ssm_new_numbers(const ssm_request *request, size_t n_rows, size_t width)
{
    return LT_NEW(&request->run->arena, double, lt_times(n_rows, width));
}

latens_ssm_estimate ssm_new_estimate(const ssm_request *request)
{
    return (latens_ssm_estimate){.logliks =
                                     ssm_new_numbers(request, request->options.replicates, 1)};
}

latens_ssm_summary ssm_new_summary(const ssm_report *report)
{
    const ssm_request *request = report->request;
    latens_ssm_summary summary = {.times = ssm_new_numbers(request, report->n_rows, 1),
                                  .mean = ssm_new_numbers(request, report->n_rows, report->width),
                                  .sd = ssm_new_numbers(request, report->n_rows, report->width),
                                  .probs = request->probs,
                                  .n_probs = request->n_probs};
    ssm_add_band(request, &summary);
    summary.quantiles = ssm_new_numbers(request, report->n_rows, summary.n_probs * report->width);
    return summary;
}

void ssm_note_estimate(const ssm_request *request, const latens_ssm_estimate *estimate)
{
    if (isinf(estimate->min_ess) && request->data->table.n_rows) {
        cli_note(request->run, "log-likelihood %.6f, exact by the method \"%s\"%s",
                 estimate->loglik, estimate->method,
                 estimate->exact ? "" : "; the rows to come are simulated");
        return;
    }
    char spread[64] = "";
    if (!isnan(estimate->standard_error))
        snprintf(spread, sizeof spread, " with standard error %.2g", estimate->standard_error);
    cli_note(request->run, "log-likelihood %.3f%s, estimated from %zu particles", estimate->loglik,
             spread, estimate->particles * request->options.replicates);
    if (estimate->warning && isfinite(estimate->loglik))
        cli_report(estimate->warning);
    if (estimate->min_ess_row >= request->data->table.n_rows)
        return;
    latens_error place;
    lt_error_set(&place, LATENS_INPUT, estimate->min_ess_row,
                 "the lowest effective sample size, %.1f%s", estimate->min_ess,
                 estimate->loglik == -INFINITY
                     ? "; no particle explains this row, and `filter` says why"
                     : "");
    if (cli_locate(request->data, LATENS_INPUT, &place))
        cli_note(request->run, "%s", place.message);
}

const char *ssm_name_of(const ssm_report *report, size_t value)
{
    const latens_ssm_description *about = report->request->about;
    return value < about->n_values ? about->value_names[value]
                                   : about->columns[value - about->n_values];
}

/* The rows' times, as dates where the data has those. */
static latens_column time_column(const ssm_report *report)
{
    const char *name = report->request->about->time_column;
    latens_column column = {.name = name ? name : "t", .values = report->summary->times};
    if (!report->dated)
        return column;
    const char **labels = LT_NEW(arena_of(report), const char *, report->n_rows);
    double *positions = LT_NEW(arena_of(report), double, report->n_rows);
    for (size_t row = 0; labels && positions && row < report->n_rows; row++) {
        lt_number_text date = lt_format_date(report->summary->times[row]);
        labels[row] = lt_arena_string(arena_of(report), date.chars, date.length);
        positions[row] = (double)row;
    }
    return (latens_column){
        .name = name, .values = positions, .labels = labels, .n_labels = report->n_rows};
}

bool ssm_has_series(const ssm_report *report)
{
    return report->request->data && report->request->data->ids;
}

/* A forecast has as many rows for each. */
size_t ssm_series_of(const ssm_report *report, size_t row)
{
    const cli_block *data = report->request->data;
    return report->about ? cli_sequence_of(data, row)
                         : row / (report->n_rows / data->table.n_sequences);
}

/* The series of `length` rows, or with `only`, that of this one row each time. */
static latens_column series_column(const ssm_report *report, double *positions, size_t length,
                                   const size_t *only)
{
    const cli_block *data = report->request->data;
    for (size_t i = 0; positions && i < length; i++)
        positions[i] = (double)ssm_series_of(report, only ? *only : i);
    return cli_id_column(data, positions, LATENS_FLOAT64);
}

latens_status ssm_write_summary(const ssm_report *report, const latens_column *more, size_t n_more,
                                latens_error *error)
{
    const latens_ssm_summary *summary = report->summary;
    lt_arena *arena = arena_of(report);
    size_t width = report->width, n_keys = report->about ? 0 : 1 + ssm_has_series(report),
           n = n_keys;
    latens_column *columns =
        LT_NEW(arena, latens_column, n + width * (2 + summary->n_probs) + n_more);
    if (!columns)
        return lt_fail_memory(error);
    if (n_keys)
        columns[n_keys - 1] = time_column(report);
    if (n_keys > 1)
        columns[0] =
            series_column(report, LT_NEW(arena, double, report->n_rows), report->n_rows, NULL);
    for (size_t v = 0; v < width; v++) {
        const char *name = ssm_name_of(report, v);
        columns[n++] =
            cli_strided(lt_arena_printf(arena, "%s_mean", name), summary->mean + v, width);
        columns[n++] = cli_strided(lt_arena_printf(arena, "%s_sd", name), summary->sd + v, width);
        for (size_t j = 0; j < summary->n_probs; j++)
            columns[n++] = cli_strided(
                lt_arena_printf(arena, "%s_q%s", name, lt_format_number(summary->probs[j]).chars),
                summary->quantiles + j * width + v, summary->n_probs * width);
    }
    for (size_t i = 0; i < n_more; i++)
        columns[n++] = more[i];
    cli_rows rows = {report->n_rows, columns, n, .n_keys = n_keys, .about = report->about};
    return arena->failed ? lt_fail_memory(error)
                         : cli_write_rows(report->request->run, &rows, error);
}

/* Fills in the columns of one part: a draw through the rows, or a row through its particles. The
 * keys are the part's own, repeated, and that which runs along it. */
static size_t lay_out_part(const ssm_report *report, const ssm_draws *draws, size_t part,
                           latens_column *columns)
{
    bool by_row = draws->weights;
    size_t n = 0, each_row = report->width * draws->count;
    for (size_t v = 0; v < report->width; v++)
        columns[n++] =
            cli_strided(ssm_name_of(report, v),
                        draws->values + v * draws->count + part * (by_row ? each_row : 1),
                        by_row ? 1 : each_row);
    if (by_row) {
        columns[n++] = cli_strided("weight", draws->weights + part * draws->count, 1);
        columns[n++] =
            (latens_column){"parent", draws->parents + part * draws->count, .type = LATENS_INT32};
    }
    return n;
}

latens_status ssm_write_draws(const ssm_report *report, const ssm_draws *draws, latens_error *error)
{
    bool by_row = draws->weights;
    size_t n_parts = by_row ? report->n_rows : draws->count,
           length = by_row ? draws->count : report->n_rows;
    lt_arena *arena = arena_of(report);
    latens_column *columns = LT_NEW(arena, latens_column, report->width + 5),
                  times = time_column(report);
    double *numbers = LT_NEW(arena, double, draws->count),
           *repeated = LT_NEW(arena, double, 2 * length);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t d = 0; d < draws->count; d++)
        numbers[d] = (double)d;
    const latens_column numbered = {.name = draws->noun, .values = numbers};
    size_t n_keys = 0;
    if (by_row || draws->noun)
        columns[n_keys++] = by_row ? times : numbered;
    const double *keys = n_keys ? columns[0].values : numbers;
    columns[0].values = repeated;
    columns[n_keys++] = by_row ? numbered : times;
    n_keys += ssm_has_series(report);
    latens_status status = LATENS_OK;
    /* With no parts, one without rows writes the header. */
    for (size_t part = 0; part < lt_max(n_parts, 1) && !status; part++) {
        cli_rows rows = {n_parts ? length : 0, columns, .n_keys = n_keys};
        for (size_t i = 0; i < rows.n_rows; i++)
            repeated[i] = keys[part];
        if (ssm_has_series(report))
            columns[n_keys - 1] =
                series_column(report, repeated + length, rows.n_rows, by_row ? &part : NULL);
        rows.n_columns = n_keys + lay_out_part(report, draws, part, columns + n_keys);
        status = cli_write_rows(report->request->run, &rows, error);
    }
    return status;
}
