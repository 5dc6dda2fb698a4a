#include "ssm/record.h"

#include "base/error.h"
#include "ssm/begin.h"
#include "ssm/exact/exact.h"
#include "ssm/panel.h"
#include "ssm/summary.h"

struct recorder {
    const lt_ensemble *ensemble;
    const latens_ssm_filtered *result;
    size_t n, n_values;
    lt_summariser quantiles;
    const double **values;
    double *weights, *pooled; /* for the row's particles, unless the result or a filter has them */
    double *means;
};

static bool needs_sample(const struct recorder *recorder)
{
    return recorder->quantiles.summary.quantiles || recorder->result->cov;
}

static latens_status start(struct recorder *recorder, lt_arena *arena, latens_error *error)
{
    const latens_ssm_filtered *result = recorder->result;
    size_t n = recorder->n, n_values = recorder->n_values;
    latens_ssm_summary summary = result->summary;
    summary.mean = summary.sd = NULL;
    latens_status status =
        lt_summariser_init(&recorder->quantiles, &summary, n_values, n, arena, error);
    if (status)
        return status;
    recorder->values = LT_NEW(arena, const double *, n_values);
    recorder->means = LT_NEW(arena, double, n_values);
    if (needs_sample(recorder) && !result->weights)
        recorder->weights = LT_NEW(arena, double, n);
    if (needs_sample(recorder) && !result->particles && recorder->ensemble->n_filters > 1)
        recorder->pooled = LT_NEW(arena, double, lt_times(n, n_values));
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

static void record_moments(const struct recorder *recorder, size_t row)
{
    const lt_ensemble *ensemble = recorder->ensemble;
    for (size_t v = 0; v < recorder->n_values; v++) {
        lt_moments moments = {0};
        for (size_t r = 0; r < ensemble->n_filters; r++) {
            const lt_filter *filter = &ensemble->filters[r];
            if (ensemble->shares[r] > 0)
                lt_moments_add(&moments, lt_filter_moments(filter, v),
                               ensemble->shares[r] / filter->weights.total);
        }
        lt_summary_set(&recorder->result->summary, row * recorder->n_values + v, moments);
    }
}

static latens_status record_particles(const struct recorder *recorder, size_t row,
                                      latens_error *error)
{
    const latens_ssm_filtered *result = recorder->result;
    size_t n = recorder->n, n_values = recorder->n_values;
    double *weights = result->weights ? result->weights + row * n : recorder->weights;
    if (weights)
        lt_ensemble_weights(recorder->ensemble, weights);
    if (result->particles || needs_sample(recorder))
        lt_ensemble_values(recorder->ensemble,
                           result->particles ? result->particles + row * n_values * n
                                             : recorder->pooled,
                           recorder->values);
    lt_sample sample = {n, n_values, recorder->values, weights};
    if (result->cov)
        lt_sample_covariance(&sample, recorder->means, result->cov + row * n_values * n_values);
    return recorder->quantiles.summary.quantiles
               ? lt_summarise(&recorder->quantiles, &sample, row, error)
               : LATENS_OK;
}

static latens_status record(void *context, size_t row, latens_error *error)
{
    const struct recorder *recorder = context;
    const latens_ssm_filtered *result = recorder->result;
    const lt_tally *tally = &recorder->ensemble->tally;
    if (result->summary.times)
        result->summary.times[row] = lt_ensemble_course(recorder->ensemble)->clock.time;
    if (result->increments)
        result->increments[row] = tally->increment;
    if (result->ess)
        result->ess[row] = tally->ess;
    if (result->summary.mean || result->summary.sd)
        record_moments(recorder, row);
    if (result->resampled)
        result->resampled[row] = lt_ensemble_resampled(recorder->ensemble);
    if (result->parents)
        lt_ensemble_parents(recorder->ensemble, result->parents + row * recorder->n);
    return record_particles(recorder, row, error);
}

static void archive_records(lt_archive *archive, void *context, size_t n_done)
{
    const struct recorder *recorder = context;
    lt_archive_filtered(archive, recorder->result,
                        (lt_result_rows){0, n_done, recorder->n_values, recorder->n});
}

latens_status lt_record_rows(lt_ensemble *ensemble, const lt_rows *rows,
                             latens_ssm_filtered *result, latens_error *error)
{
    const lt_ssm_job *job = ensemble->job;
    char buffer[2048];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    struct recorder recorder = {.ensemble = ensemble,
                                .result = result,
                                .n = job->particles * ensemble->n_filters,
                                .n_values = job->model->description.n_values};
    latens_status status = start(&recorder, &arena, error);
    if (!status) {
        lt_ensemble_attach(ensemble, rows);
        status =
            lt_ensemble_run(ensemble, (lt_row_watcher){record, archive_records, &recorder}, error);
    }
    if (!status)
        lt_estimate(ensemble->job, ensemble->logliks, &ensemble->tally, &result->estimate);
    lt_arena_free(&arena);
    return status;
}

static latens_status filter_particles(const lt_ssm_job *job, const lt_rows *rows,
                                      latens_ssm_filtered *result, latens_error *error)
{
    lt_ensemble ensemble;
    latens_status status =
        lt_ensemble_init(&ensemble, job, 0, job->replicates, LT_WITH_MOMENTS, error);
    if (!status)
        status = lt_record_rows(&ensemble, rows, result, error);
    lt_ensemble_free(&ensemble);
    return status;
}

latens_status latens_ssm_filter(const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, latens_ssm_filtered *result,
                                latens_error *error)
{
    if (lt_has_series(data))
        return lt_on_each_series(LT_FILTER, model, data, options, result, error);
    lt_arena arena = {0};
    lt_ssm_job job;
    lt_rows rows;
    latens_status status = lt_ssm_begin(&(lt_ssm_call){model, data, options, .filtered = result},
                                        &arena, &job, &rows, error);
    if (!status && job.method == LT_BY_PARTICLES) {
        do
            status = filter_particles(&job, &rows, result, error);
        while (lt_ssm_grow(&job, &rows, status, &result->estimate));
    } else if (!status) {
        status = lt_exact_filter(&job, &rows, result, error);
    }
    lt_ssm_end(&job, &arena);
    return status;
}
