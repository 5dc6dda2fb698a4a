/* Writing down a Kalman filter's rows: those of the data, and those to come. */
#include "base/error.h"
#include "ssm/exact/kalman.h"
#include "ssm/saving.h"
#include "ssm/summary.h"

#include <math.h>

latens_status lt_normal_writer_init(lt_normal_writer *writer, const latens_ssm *model,
                                    const latens_ssm_summary *summary, lt_arena *arena,
                                    latens_error *error)
{
    const lt_lang_declarations *declared = model->declared;
    size_t width = model->description.n_values;
    lt_summariser checked;
    latens_status status = lt_summariser_init(&checked, summary, 1, 1, arena, error);
    *writer = (lt_normal_writer){checked.summary,
                                 width,
                                 LT_NEW(arena, size_t, width + declared->n_columns),
                                 LT_NEW(arena, double, summary->n_probs),
                                 declared->states,
                                 width - declared->n_reports};
    if (status || arena->failed)
        return status ? status : lt_fail_memory(error);
    for (size_t v = 0; v < width; v++)
        writer->places[v] = lt_value_place(model, v);
    for (size_t j = 0; writer->summary.quantiles && j < summary->n_probs; j++) {
        double prob = summary->probs[j];
        writer->quantiles[j] = prob == 0   ? -INFINITY
                               : prob == 1 ? INFINITY
                                           : LT_KERNELS(lt_matrix_kernels)->normal_quantile(prob);
    }
    return LATENS_OK;
}

latens_status lt_normal_write(const lt_normal_writer *writer, size_t row, const double *means,
                              const double *sds, latens_error *error)
{
    const latens_ssm_summary *summary = &writer->summary;
    size_t width = writer->width;
    for (size_t v = 0; v < width; v++) {
        double mean = means[writer->places[v]], sd = isnan(mean) ? NAN : sds[writer->places[v]];
        if (v < writer->n_states && !isfinite(mean + sd))
            return lt_fail(error, LATENS_INPUT,
                           "the mean or the variance of state \"%s\" has overflowed",
                           writer->states[v].name);
        if (summary->mean)
            summary->mean[row * width + v] = mean;
        if (summary->sd)
            summary->sd[row * width + v] = sd;
        for (size_t j = 0; summary->quantiles && j < summary->n_probs; j++)
            summary->quantiles[(row * summary->n_probs + j) * width + v] =
                sd == 0 ? mean : mean + sd * writer->quantiles[j];
    }
    return LATENS_OK;
}

struct recorder {
    const lt_kalman *kalman;
    const latens_ssm_filtered *result;
    lt_normal_writer writer;
    double *sds;
    bool has_sds;
};

static void write_covariance(const struct recorder *recorder, double *cov)
{
    lt_matrix factor = lt_kalman_factor(recorder->kalman);
    const size_t *places = recorder->writer.places, width = recorder->writer.width;
    for (size_t a = 0; a < width; a++) {
        for (size_t b = 0; b <= a; b++) {
            double sum = 0;
            for (size_t k = 0; k < recorder->kalman->width; k++)
                sum += *lt_matrix_at(factor, places[a], k) * *lt_matrix_at(factor, places[b], k);
            cov[a * width + b] = cov[b * width + a] = sum;
        }
    }
}

static latens_status record_filtered(void *context, size_t row, latens_error *error)
{
    struct recorder *recorder = context;
    const lt_kalman *kalman = recorder->kalman;
    const lt_system *system = &kalman->system;
    const latens_ssm_filtered *result = recorder->result;
    if (kalman->moved || !recorder->has_sds)
        LT_KERNELS(lt_matrix_kernels)
            ->norms(lt_kalman_factor(kalman), system->n_outputs - system->n_observed, kalman->width,
                    recorder->sds);
    recorder->has_sds = true;
    if (result->summary.times)
        result->summary.times[row] = system->course.clock.time;
    if (result->increments)
        result->increments[row] = kalman->increment;
    if (result->cov)
        write_covariance(recorder,
                         result->cov + row * recorder->writer.width * recorder->writer.width);
    return lt_normal_write(&recorder->writer, row, kalman->mean + system->n_observed, recorder->sds,
                           error);
}

static void archive_filtered(lt_archive *archive, void *context, size_t n_done)
{
    const struct recorder *recorder = context;
    lt_archive_filtered(archive, recorder->result,
                        (lt_result_rows){.end = n_done, .n_values = recorder->writer.width});
}

latens_status lt_kalman_filter(lt_kalman *kalman, const lt_rows *rows, latens_ssm_filtered *result,
                               latens_error *error)
{
    char buffer[4096];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    struct recorder recorder = {kalman, result, .sds = lt_matrix_new(kalman->n_rows, 1, &arena).at};
    latens_status status = lt_normal_writer_init(&recorder.writer, kalman->job->model,
                                                 &result->summary, &arena, error);
    if (!status)
        status =
            lt_kalman_run(kalman, rows, kalman->job->inputs,
                          (lt_row_watcher){record_filtered, archive_filtered, &recorder}, error);
    lt_arena_free(&arena);
    return status;
}

bool lt_kalman_can_forecast(const latens_ssm *model)
{
    const lt_linear_model *linear = lt_lang_program_linear(model->program);
    bool can = linear->n_observations == model->declared->n_columns;
    for (lt_linear_kind kind = 0; kind < LINEAR_N_BLOCKS; kind++)
        can &= !linear->blocks[kind].offsets.reads_data && !linear->blocks[kind].slopes.reads_data;
    return can;
}

/* Here places count from the first observation. One that is passed over has its own noise left in
 * the array, but the reduction began by measuring its whole row. */
static latens_status record_forecast(void *context, size_t row, latens_error *error)
{
    const struct recorder *recorder = context;
    const lt_kalman *kalman = recorder->kalman;
    const lt_system *system = &kalman->system;
    LT_KERNELS(lt_matrix_kernels)
        ->norms(lt_kalman_factor(kalman), system->n_outputs - system->n_observed, kalman->width,
                recorder->sds + system->n_observed);
    for (size_t i = 0; i < system->n_observed; i++)
        recorder->sds[i] = sqrt(kalman->squares[i]);
    return lt_normal_write(&recorder->writer, row, kalman->mean, recorder->sds, error);
}

static void add_columns(lt_normal_writer *writer, const lt_kalman *kalman)
{
    const lt_lang_column *columns = kalman->job->model->declared->columns;
    size_t n_observed = kalman->system.n_observed;
    for (size_t v = 0; v < writer->width; v++)
        writer->places[v] += n_observed;
    for (size_t c = 0; c < n_observed; c++) {
        for (size_t i = 0; i < n_observed; i++) {
            if (kalman->system.linear->cells[i] == columns[c].offset)
                writer->places[writer->width + c] = i;
        }
    }
    writer->width += n_observed;
}

latens_status lt_kalman_forecast(const lt_kalman *kalman, const lt_rows *rows,
                                 const lt_rows *inputs, const latens_ssm_summary *summary,
                                 latens_error *error)
{
    lt_arena arena = {0};
    lt_kalman ahead;
    lt_kalman_init(&ahead, kalman->job, false, &arena);
    struct recorder recorder = {&ahead, .sds = lt_matrix_new(ahead.n_rows, 1, &arena).at};
    latens_status status =
        lt_normal_writer_init(&recorder.writer, kalman->job->model, summary, &arena, error);
    if (!status) {
        lt_kalman_copy(&ahead, kalman);
        ahead.at_rest = false; /* the copy lacks the rows' sums of squares */
        add_columns(&recorder.writer, &ahead);
        status = lt_kalman_run(&ahead, rows, inputs,
                               (lt_row_watcher){.after_row = record_forecast, .context = &recorder},
                               error);
    }
    lt_arena_free(&arena);
    return status;
}
