/* From probabilities of the joint values to those of the states and the reports. */
#include "base/error.h"
#include "base/monitor.h"
#include "ssm/exact/finite.h"
#include "ssm/simulate.h"
#include "ssm/summary.h"

#include <math.h>
#include <string.h>

/* What is to be written down, and from what. Each of the arrays may be NULL. */
struct writer {
    lt_finite *finite;
    const latens_ssm_summary *summary;
    const double *probs; /* (stops, K) */
    double *cov;
    const int32_t *drawn; /* (draws, stops) */
    size_t draws;
    double *paths;

    lt_summariser summariser;
    const double **values;
    double **reports, *log_weights, *means;
    void *shared;
};

static latens_status work_out_reports(const struct writer *writer, size_t row, latens_error *error)
{
    const lt_finite *finite = writer->finite;
    const lt_lang_moment *sight = &finite->itinerary.sights[row];
    latens_status status = lt_itinerary_prepare(&finite->itinerary, LANG_OBSERVE_REPORTED, *sight,
                                                finite->params, writer->shared, error);
    lt_finite_candidates(finite, row, writer->log_weights);
    lt_lang_particles values = {.history = finite->cases.joint,
                                .reports = writer->reports,
                                .log_weights = writer->log_weights,
                                .count = finite->cases.n_joint};
    return status ? status : lt_lang_run(finite->cases.machine, writer->shared, &values, error);
}

static latens_status write_row(const struct writer *writer, size_t row, latens_error *error)
{
    const lt_finite *finite = writer->finite;
    const latens_ssm *model = finite->job->model;
    size_t n = finite->cases.n_joint, width = model->description.n_values;
    size_t stop = finite->itinerary.stop_of[row];
    latens_status status =
        model->declared->n_reports ? work_out_reports(writer, row, error) : lt_check_cancel(error);
    if (writer->summary->times)
        writer->summary->times[row] = finite->itinerary.sights[row].t;
    for (size_t v = 0; writer->drawn && v < width; v++) {
        for (size_t d = 0; d < writer->draws; d++)
            writer->paths[(row * width + v) * writer->draws + d] =
                writer->values[v][writer->drawn[d * finite->itinerary.n_stops + stop]];
    }
    if (status || !writer->probs)
        return status;
    lt_sample sample = {n, width, writer->values, writer->probs + stop * n};
    if (writer->cov)
        lt_sample_covariance(&sample, writer->means, writer->cov + row * width * width);
    return lt_summarise(&writer->summariser, &sample, row, error);
}

static latens_status write_rows(struct writer *writer, latens_error *error)
{
    lt_finite *finite = writer->finite;
    const latens_ssm *model = finite->job->model;
    lt_arena *arena = &finite->arena;
    size_t n = finite->cases.n_joint, width = model->description.n_values;
    size_t n_history = model->declared->n_history;
    writer->values = LT_NEW(arena, const double *, width);
    writer->reports = LT_NEW(arena, double *, model->declared->n_reports);
    writer->log_weights = LT_NEW(arena, double, n);
    writer->means = LT_NEW(arena, double, width);
    writer->shared = lt_arena_alloc(arena, model->shared_size, 1);
    for (size_t v = 0; v < width && !arena->failed; v++) {
        size_t place = lt_value_place(model, v);
        writer->values[v] = place < n_history
                                ? finite->cases.joint[place]
                                : (writer->reports[place - n_history] = LT_NEW(arena, double, n));
    }
    latens_status status = arena->failed ? lt_fail_memory(error)
                                         : lt_summariser_init(&writer->summariser, writer->summary,
                                                              width, n, arena, error);
    for (size_t row = 0; row < finite->n_rows && !status; row++)
        status = write_row(writer, row, error);
    return status;
}

/* An array with `each` items for every stop. */
static latens_status by_stop(lt_finite *finite, size_t each, size_t size, void *array,
                             latens_error *error)
{
    size_t bytes = lt_times(lt_times(finite->itinerary.n_stops, each), size);
    latens_status status = lt_check_particle_memory(bytes, "the chain's steps", error);
    void *memory = status ? NULL : lt_arena_alloc(&finite->arena, bytes, 1);
    memcpy(array, (const void *)&memory, sizeof memory);
    return status || memory ? status : lt_fail_memory(error);
}

latens_status lt_finite_filter(lt_finite *finite, const latens_ssm_filtered *result, double *loglik,
                               latens_error *error)
{
    lt_chain_job job = {.verb = LT_CHAIN_FILTER};
    latens_status status =
        by_stop(finite, finite->cases.n_joint, sizeof(double), (void *)&job.probs, error);
    if (!status)
        status = by_stop(finite, 1, sizeof(double), (void *)&job.increments, error);
    if (!status)
        status = lt_finite_run(finite, &job, error);
    for (size_t row = 0; !status && result->increments && row < finite->n_rows; row++)
        result->increments[row] = job.increments[finite->itinerary.stop_of[row]];
    *loglik = job.loglik;
    struct writer writer = {finite, &result->summary, job.probs, .cov = result->cov};
    return status ? status : write_rows(&writer, error);
}

latens_status lt_finite_smooth(lt_finite *finite, lt_stream stream,
                               const latens_ssm_smoothed *result, double *loglik,
                               latens_error *error)
{
    lt_chain_job job = {.verb = LT_CHAIN_SMOOTH};
    lt_chain_job drawing = {LT_CHAIN_DRAW, .n_draws = result->paths ? result->draws : 0,
                            .stream = stream};
    latens_status status =
        by_stop(finite, finite->cases.n_joint, sizeof(double), (void *)&job.probs, error);
    if (!status)
        status = lt_finite_run(finite, &job, error);
    if (!status && drawing.n_draws)
        status = by_stop(finite, drawing.n_draws, sizeof(int32_t), (void *)&drawing.paths, error);
    if (!status && drawing.n_draws)
        status = lt_finite_run(finite, &drawing, error);
    *loglik = job.loglik;
    struct writer writer = {finite,
                            &result->summary,
                            job.probs,
                            .drawn = drawing.paths,
                            .draws = drawing.n_draws,
                            .paths = result->paths};
    return status ? status : write_rows(&writer, error);
}

struct last_row {
    const lt_finite *finite;
    double *probs;
};

static latens_status draw_joint(const void *filter, lt_stream stream, size_t count,
                                double *const *history, latens_error *error)
{
    const struct last_row *last = filter;
    const lt_cases *cases = &last->finite->cases;
    int32_t *picks = lt_alloc(count, sizeof *picks);
    if (!picks)
        return lt_fail_memory(error);
    lt_pick(last->probs, cases->n_joint, stream, count, picks);
    for (size_t h = 0; h < cases->model->declared->n_history; h++)
        LT_KERNELS(lt_weight_kernels)->gather(cases->joint[h], picks, count, history[h]);
    lt_free(picks);
    return LATENS_OK;
}

latens_status lt_finite_forecast(lt_finite *finite, latens_ssm_simulated *result, double *loglik,
                                 latens_error *error)
{
    size_t n = finite->cases.n_joint;
    lt_chain_job job = {.verb = LT_CHAIN_FILTER};
    latens_status status = by_stop(finite, n, sizeof(double), (void *)&job.probs, error);
    if (!status)
        status = lt_finite_run(finite, &job, error);
    if (status)
        return status;
    *loglik = job.loglik;
    struct last_row last = {finite, job.probs + (lt_max(finite->itinerary.n_stops, 1) - 1) * n};
    lt_launch origin = {finite->job, &finite->itinerary.course, &last, draw_joint, NULL};
    return lt_forecast_from(&origin, finite->job->inputs, result, error);
}
