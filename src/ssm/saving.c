#include "ssm/saving.h"

#include "ssm/ensemble.h"
#include "ssm/job.h"

#include <string.h>

/* The code of functions is the caller's to vouch for, with a tag. */
static void mark_model(lt_fingerprint *print, const latens_ssm *model)
{
    const latens_ssm_description *about = &model->description;
    const latens_ssm_functions *functions = model->functions;
    lt_mark_text(print, "model", about->text);
    if (!functions)
        return;
    lt_mark_texts(print, "model", about->value_names, about->n_values);
    lt_mark_texts(print, "model", about->columns, about->n_columns);
    lt_mark_texts(print, "model", about->inputs, about->n_inputs);
    lt_mark_text(print, "model", about->time_column);
    lt_mark_numbers(print, "model", about->param_values, about->n_param_values);
    lt_mark_count(print, "model", functions->history);
    lt_mark_count(print, "model", functions->observation_history);
    lt_mark_numbers(print, "model", functions->start, 1);
    lt_mark_number(print, "model", functions->longest_step);
    lt_mark_count(print, "model", functions->interpolated);
}

static void mark_options(lt_fingerprint *print, const latens_ssm_options *options)
{
    lt_mark_count(print, "seed", options->seed);
    lt_mark_count(print, "particles", options->particles);
    lt_mark_count(print, "replicates", options->replicates);
    lt_mark_text(print, "method", options->method);
    lt_mark_text(print, "resampling", options->resampling);
    lt_mark_number(print, "ess_threshold", options->ess_threshold);
    lt_mark_text(print, "smoother", options->smoother);
    lt_mark_count(print, "lag", options->lag);
    lt_mark_count(print, "params", options->n_params);
    for (size_t i = 0; i < options->n_params; i++) {
        lt_mark_text(print, "params", options->params[i].name);
        lt_mark_numbers(print, "params", options->params[i].values, options->params[i].n_values);
    }
    lt_mark_count(print, "inputs", options->inputs != NULL);
    if (options->inputs)
        lt_mark_table(print, "inputs", options->inputs);
}

static void mark_outputs(lt_fingerprint *print, const latens_ssm_summary *summary,
                         const void *const *others, size_t n_others)
{
    lt_mark_numbers(print, "quantiles", summary->quantiles ? summary->probs : NULL,
                    summary->n_probs);
    const void *own[] = {summary->times, summary->mean, summary->sd};
    for (size_t i = 0; i < LT_COUNT(own) + n_others; i++)
        lt_mark_count(print, "outputs",
                      (i < LT_COUNT(own) ? own[i] : others[i - LT_COUNT(own)]) != NULL);
}

void lt_ssm_mark_call(lt_fingerprint *print, const void *call)
{
    const lt_ssm_call *own = call;
    const latens_ssm_options defaults = latens_ssm_defaults();
    mark_model(print, own->model);
    if (own->data)
        lt_mark_table(print, "data", own->data);
    mark_options(print, own->options ? own->options : &defaults);
    const latens_ssm_filtered *filtered = own->filtered;
    if (filtered) {
        const void *others[] = {filtered->increments, filtered->ess,       filtered->resampled,
                                filtered->cov,        filtered->particles, filtered->weights,
                                filtered->parents};
        mark_outputs(print, &filtered->summary, others, LT_COUNT(others));
    }
    const latens_ssm_smoothed *smoothed = own->smoothed;
    if (smoothed) {
        const void *others[] = {smoothed->ancestors, smoothed->ess};
        mark_outputs(print, &smoothed->summary, others, LT_COUNT(others));
        lt_mark_count(print, "draws", smoothed->paths ? smoothed->draws : 0);
    }
}

latens_status lt_ssm_identify(const lt_ssm_call *call, latens_error *error)
{
    const char *name = call->filtered ? "ssm filter" : call->smoothed ? "ssm smooth" : "ssm loglik";
    return lt_checkpoint_identify(name, lt_ssm_mark_call, call, error);
}

void lt_archive_flags(lt_archive *archive, const char *name, bool *flags, size_t count)
{
    uint8_t *bytes = (uint8_t *)flags;
    _Static_assert(sizeof *flags == 1, "flags are stored as bytes");
    lt_archive_bytes(archive, name, bytes, count);
    for (size_t i = 0; lt_archive_restoring(archive) && i < count; i++)
        bytes[i] = bytes[i] != 0;
}

void lt_archive_column(lt_archive *archive, const char *name, double *values, lt_result_rows rows,
                       size_t width)
{
    if (values && width)
        lt_archive_doubles(archive, name, values + rows.first * width,
                           (rows.end - rows.first) * width);
}

static void archive_summary(lt_archive *archive, const latens_ssm_summary *summary,
                            lt_result_rows rows)
{
    lt_archive_column(archive, "mean", summary->mean, rows, rows.n_values);
    lt_archive_column(archive, "sd", summary->sd, rows, rows.n_values);
    lt_archive_column(archive, "quantiles", summary->quantiles, rows,
                      summary->n_probs * rows.n_values);
}

void lt_archive_filtered(lt_archive *archive, const latens_ssm_filtered *result,
                         lt_result_rows rows)
{
    size_t count = rows.end - rows.first;
    archive_summary(archive, &result->summary, rows);
    lt_archive_column(archive, "times", result->summary.times, rows, 1);
    lt_archive_column(archive, "increments", result->increments, rows, 1);
    lt_archive_column(archive, "ess", result->ess, rows, 1);
    lt_archive_column(archive, "cov", result->cov, rows, rows.n_values * rows.n_values);
    lt_archive_column(archive, "particles", result->particles, rows, rows.n_values * rows.n);
    lt_archive_column(archive, "weights", result->weights, rows, rows.n);
    if (result->resampled)
        lt_archive_flags(archive, "resampled", result->resampled + rows.first, count);
    if (result->parents)
        lt_archive_ints(archive, "parents", result->parents + rows.first * rows.n, count * rows.n,
                        0, (int32_t)rows.n - 1);
}

void lt_archive_smoothed(lt_archive *archive, const latens_ssm_smoothed *result,
                         lt_result_rows rows)
{
    archive_summary(archive, &result->summary, rows);
    lt_archive_column(archive, "ancestors", result->ancestors, rows, 1);
    lt_archive_column(archive, "ess", result->ess, rows, 1);
}

void lt_archive_estimate(lt_archive *archive, latens_ssm_estimate *estimate,
                         const latens_ssm_options *options)
{
    size_t method = LT_BY_PARTICLES;
    while (!archive->reading &&
           strcmp(estimate->method, lt_ssm_method_name((lt_ssm_method)method)) != 0)
        method++;
    estimate->method = lt_ssm_method_name(
        (lt_ssm_method)lt_archive_choice(archive, "method", method, LT_BY_CHAIN));
    lt_archive_double(archive, "loglik", &estimate->loglik);
    lt_archive_double(archive, "standard error", &estimate->standard_error);
    lt_archive_double(archive, "least ess", &estimate->min_ess);
    lt_archive_size(archive, "its row", &estimate->min_ess_row, SIZE_MAX);
    lt_archive_flag(archive, "exact", &estimate->exact);
    lt_archive_doubles(archive, "logliks", estimate->logliks, options->replicates);
    if (lt_archive_has(archive, "particles of each"))
        lt_archive_size(archive, "particles of each", &estimate->particles, SIZE_MAX);
    else if (lt_archive_restoring(archive) && !estimate->exact)
        archive->status = latens_ssm_particles(options, &estimate->particles, archive->error);
    size_t warning = LT_SHORT_LAG;
    while (warning && estimate->warning != lt_ssm_warnings[warning])
        warning--;
    if (lt_archive_has(archive, "warning"))
        estimate->warning =
            lt_ssm_warnings[lt_archive_choice(archive, "warning", warning, LT_SHORT_LAG)];
    else
        lt_judge_collapse(estimate);
}
