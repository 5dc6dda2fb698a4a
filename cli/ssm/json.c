/* A result as the members of --json. */
#include "base/date.h"
#include "ssm/report.h"

void ssm_json_estimate(lt_json_writer *json, const ssm_request *request,
                       const latens_ssm_estimate *estimate)
{
    lt_json_number(json, "loglik", estimate->loglik);
    lt_json_number(json, "standard_error", estimate->standard_error);
    lt_json_numbers(json, "logliks", estimate->logliks, 1, &request->options.replicates);
    lt_json_number(json, "min_ess", estimate->min_ess);
    lt_json_count(json, "min_ess_row", cli_file_row(request->data, estimate->min_ess_row));
    lt_json_string(json, "method", estimate->method);
    lt_json_bool(json, "exact", estimate->exact);
    lt_json_count(json, "n_particles", estimate->particles);
    lt_json_count(json, "seed", request->options.seed);
    lt_json_string(json, "warning", estimate->warning);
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
    if (!ssm_has_series(report)) {
        lt_json_string(json, "series", NULL);
        return;
    }
    lt_json_begin_array(json, "series");
    for (size_t row = 0; row < report->n_rows; row++)
        lt_json_string(json, NULL, report->request->data->ids[ssm_series_of(report, row)]);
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
                           lt_format_date(summary->times[cli_row_at(report->about, row)]).chars);
        else
            lt_json_number(json, NULL, summary->times[cli_row_at(report->about, row)]);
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
