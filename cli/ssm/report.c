#include "report.h"

#include "base/date.h"
#include "plot.h"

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
             spread, request->particles * request->options.replicates);
    if (estimate->min_ess_row >= request->data->table.n_rows)
        return;
    latens_error place;
    lt_error_set(&place, LATENS_INPUT, estimate->min_ess_row,
                 "the lowest effective sample size, %.1f%s", estimate->min_ess,
                 estimate->min_ess < 2 ? "; more particles may help" : "");
    if (cli_locate(request->data, LATENS_INPUT, &place))
        cli_note(request->run, "%s", place.message);
}

/* ---- Tables ---- */

const char *ssm_name_of(const ssm_report *report, size_t value)
{
    const latens_ssm_description *about = report->request->about;
    return value < about->n_values ? about->value_names[value]
                                   : about->columns[value - about->n_values];
}

latens_column ssm_strided(const char *name, const double *values, size_t step)
{
    return (latens_column){
        .name = name, .values = values, .stride = (ptrdiff_t)(step * sizeof *values)};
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

static bool has_series(const ssm_report *report)
{
    return report->request->data && report->request->data->ids;
}

/* A forecast has as many rows for each. */
static size_t series_of(const ssm_report *report, size_t row)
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
        positions[i] = (double)series_of(report, only ? *only : i);
    return (latens_column){data->id_name, positions, .labels = data->ids,
                           .n_labels = data->table.n_sequences};
}

latens_status ssm_write_summary(const ssm_report *report, const latens_column *more, size_t n_more,
                                latens_error *error)
{
    const latens_ssm_summary *summary = report->summary;
    lt_arena *arena = arena_of(report);
    size_t width = report->width, n_keys = report->about ? 0 : 1 + has_series(report), n = n_keys;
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
            ssm_strided(lt_arena_printf(arena, "%s_mean", name), summary->mean + v, width);
        columns[n++] = ssm_strided(lt_arena_printf(arena, "%s_sd", name), summary->sd + v, width);
        for (size_t j = 0; j < summary->n_probs; j++)
            columns[n++] = ssm_strided(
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
            ssm_strided(ssm_name_of(report, v),
                        draws->values + v * draws->count + part * (by_row ? each_row : 1),
                        by_row ? 1 : each_row);
    if (by_row) {
        columns[n++] = ssm_strided("weight", draws->weights + part * draws->count, 1);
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
    n_keys += has_series(report);
    latens_status status = LATENS_OK;
    /* With no parts, one without rows writes the header. */
    for (size_t part = 0; part < lt_max(n_parts, 1) && !status; part++) {
        cli_rows rows = {n_parts ? length : 0, columns, .n_keys = n_keys};
        for (size_t i = 0; i < rows.n_rows; i++)
            repeated[i] = keys[part];
        if (has_series(report))
            columns[n_keys - 1] =
                series_column(report, repeated + length, rows.n_rows, by_row ? &part : NULL);
        rows.n_columns = n_keys + lay_out_part(report, draws, part, columns + n_keys);
        status = cli_write_rows(report->request->run, &rows, error);
    }
    return status;
}

/* ---- JSON ---- */

static size_t file_row(const cli_block *data, size_t row)
{
    for (size_t i = 0; data->order && i < data->table.n_rows; i++) {
        if (data->order[i] == row)
            return i;
    }
    return row;
}

void ssm_json_estimate(lt_json_writer *json, const ssm_request *request,
                       const latens_ssm_estimate *estimate)
{
    lt_json_number(json, "loglik", estimate->loglik);
    lt_json_number(json, "standard_error", estimate->standard_error);
    lt_json_numbers(json, "logliks", estimate->logliks, 1, &request->options.replicates);
    lt_json_number(json, "min_ess", estimate->min_ess);
    lt_json_count(json, "min_ess_row", file_row(request->data, estimate->min_ess_row));
    lt_json_string(json, "method", estimate->method);
    lt_json_bool(json, "exact", estimate->exact);
    lt_json_count(json, "n_particles", estimate->exact ? 0 : request->particles);
    lt_json_count(json, "seed", request->options.seed);
}

static void add_axis(lt_json_writer *json, const char *key, const double *values,
                     const ssm_axes *axes, size_t axis)
{
    if (axis == axes->count) {
        lt_json_number(json, key, *values);
        return;
    }
    lt_json_begin_array(json, key);
    for (size_t i = 0; i < axes->lengths[axis]; i++) {
        size_t place = axes->order && axis == axes->row_axis ? axes->order[i] : i;
        add_axis(json, NULL, values + place * axes->steps[axis], axes, axis + 1);
    }
    lt_json_end_array(json);
}

void ssm_json_variable(lt_json_writer *json, const latens_ssm_variable *variable,
                       const double *values, const ssm_axes *axes)
{
    ssm_axes all = *axes;
    for (size_t k = 0, step = variable->size * axes->value_step; k < variable->rank; k++) {
        all.lengths[all.count] = variable->shape[k];
        all.steps[all.count++] = step /= variable->shape[k];
    }
    add_axis(json, variable->name, values + variable->first * axes->value_step, &all, 0);
}

static const size_t *order_of(const ssm_report *report)
{
    return report->about ? report->about->order : NULL;
}

static void add_named(lt_json_writer *json, const char *key, const ssm_report *report,
                      const double *values, const ssm_axes *axes, size_t first, size_t end)
{
    const latens_ssm_description *about = report->request->about;
    lt_json_begin_object(json, key);
    for (size_t i = 0; first < about->n_values && i < about->n_variables; i++)
        ssm_json_variable(json, &about->variables[i], values, axes);
    for (size_t v = about->n_values; v < end; v++)
        ssm_json_variable(json,
                          &(latens_ssm_variable){ssm_name_of(report, v), .first = v, .size = 1},
                          values, axes);
    lt_json_end_object(json);
}

static void json_series(lt_json_writer *json, const ssm_report *report)
{
    if (!has_series(report)) {
        lt_json_string(json, "series", NULL);
        return;
    }
    lt_json_begin_array(json, "series");
    for (size_t row = 0; row < report->n_rows; row++)
        lt_json_string(json, NULL, report->request->data->ids[series_of(report, row)]);
    lt_json_end_array(json);
}

void ssm_json_summary(lt_json_writer *json, const ssm_report *report)
{
    const latens_ssm_summary *summary = report->summary;
    size_t width = report->width;
    if (report->about)
        cli_json_index(json, report->about);
    else
        json_series(json, report);
    lt_json_begin_array(json, "times");
    for (size_t row = 0; row < report->n_rows; row++) {
        if (report->dated)
            lt_json_string(json, NULL,
                           lt_format_date(summary->times[ssm_row_at(report, row)]).chars);
        else
            lt_json_number(json, NULL, summary->times[ssm_row_at(report, row)]);
    }
    lt_json_end_array(json);
    ssm_axes axes = {1, {report->n_rows}, {width}, 1, order_of(report), 0};
    add_named(json, "mean", report, summary->mean, &axes, 0, width);
    add_named(json, "sd", report, summary->sd, &axes, 0, width);
    axes.steps[0] *= summary->n_probs;
    lt_json_begin_object(json, "quantiles");
    for (size_t j = 0; j < summary->n_probs; j++)
        add_named(json, lt_format_number(summary->probs[j]).chars, report,
                  summary->quantiles + j * width, &axes, 0, width);
    lt_json_end_object(json);
}

void ssm_json_draws(lt_json_writer *json, const char *key, const ssm_report *report,
                    const ssm_draws *draws, size_t first, size_t end)
{
    size_t count = draws->count, each_row = report->width * count;
    const ssm_axes by_row = {
        draws->noun ? 2 : 1, {report->n_rows, count}, {each_row, 1}, count, order_of(report), 0};
    const ssm_axes by_draw = {2,     {count, report->n_rows}, {1, each_row},
                              count, order_of(report),        1};
    add_named(json, key, report, draws->values, draws->weights || !draws->noun ? &by_row : &by_draw,
              first, end);
}
