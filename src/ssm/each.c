/* The verbs on several series: each runs alone, and writes its own rows of the result. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "ssm/ensemble.h"
#include "ssm/exact/exact.h"
#include "ssm/panel.h"
#include "ssm/saving.h"

#include <math.h>
#include <string.h>

/* Under a checkpoint, series that are few or long go in turn, so that each is saved as it goes. */
enum { FEW_SERIES = 4, LONG_SERIES_MOVES = 1 << 30 };

/* A Kalman filter that takes one series after another, as making one costs more than a short run.
 */
struct relay {
    _Alignas(LT_ALIGNMENT) lt_rows rows; /* a cache line of each worker's own */
    lt_exact *exact;
};

struct rounds {
    const lt_panel *panel;
    lt_verb verb;
    void *result;
    size_t particles;               /* of all replicates */
    latens_ssm_estimate *estimates; /* by series */
    latens_ssm_smoothed *smoothed;  /* likewise, when smoothing */
    latens_ssm_param *params;       /* by worker */
    lt_ssm_job job;                 /* of the relays */
    struct relay *relays;           /* by worker, or NULL */
};

/* Moves an array that may be NULL. */
#define SKIP(array, count) ((array) = (array) ? (array) + (count) : NULL)

static void skip_rows(latens_ssm_summary *summary, size_t rows, size_t width)
{
    SKIP(summary->times, rows);
    SKIP(summary->mean, rows * width);
    SKIP(summary->sd, rows * width);
    SKIP(summary->quantiles, rows * summary->n_probs * width);
}

static latens_status filter(const struct rounds *rounds, size_t s,
                            const latens_ssm_options *options, latens_error *error)
{
    const lt_series *series = &rounds->panel->series[s];
    size_t rows = series->first, width = rounds->panel->model->description.n_values;
    latens_ssm_filtered part = *(const latens_ssm_filtered *)rounds->result;
    part.estimate = rounds->estimates[s];
    skip_rows(&part.summary, rows, width);
    SKIP(part.increments, rows);
    SKIP(part.ess, rows);
    SKIP(part.resampled, rows);
    SKIP(part.cov, rows * width * width);
    SKIP(part.particles, rows * width * rounds->particles);
    SKIP(part.weights, rows * rounds->particles);
    SKIP(part.parents, rows * rounds->particles);
    latens_status status =
        latens_ssm_filter(rounds->panel->model, &series->data, options, &part, error);
    rounds->estimates[s] = part.estimate;
    return status;
}

static latens_status smooth(const struct rounds *rounds, size_t s,
                            const latens_ssm_options *options, latens_error *error)
{
    const lt_series *series = &rounds->panel->series[s];
    size_t rows = series->first, width = rounds->panel->model->description.n_values;
    latens_ssm_smoothed part = *(const latens_ssm_smoothed *)rounds->result;
    part.estimate = rounds->estimates[s];
    skip_rows(&part.summary, rows, width);
    SKIP(part.ancestors, rows);
    SKIP(part.ess, rows);
    SKIP(part.paths, rows * width * part.draws);
    latens_status status =
        latens_ssm_smooth(rounds->panel->model, &series->data, options, &part, error);
    rounds->estimates[s] = part.estimate;
    rounds->smoothed[s] = part;
    return status;
}

static void name_smoother(const struct rounds *rounds)
{
    latens_ssm_smoothed *result = rounds->result;
    result->smoother = rounds->smoothed->smoother;
    result->lag = 0;
    for (size_t s = 0; s < rounds->panel->n_series; s++) {
        if (strcmp(rounds->smoothed[s].smoother, result->smoother) != 0)
            result->smoother = "mixed";
        result->lag = lt_max(result->lag, rounds->smoothed[s].lag);
    }
}

static latens_status forecast(const struct rounds *rounds, size_t s,
                              const latens_ssm_options *options, latens_error *error)
{
    const latens_ssm *model = rounds->panel->model;
    latens_ssm_simulated part = *(const latens_ssm_simulated *)rounds->result;
    size_t rows = s * part.steps,
           width = model->description.n_values + model->description.n_columns;
    part.estimate = rounds->estimates[s];
    skip_rows(&part.summary, rows, width);
    SKIP(part.paths, rows * width * part.draws);
    latens_status status =
        latens_ssm_forecast(model, &rounds->panel->series[s].data, options, &part, error);
    rounds->estimates[s] = part.estimate;
    return status;
}

static latens_status loglik(const struct rounds *rounds, size_t s,
                            const latens_ssm_options *options, latens_error *error)
{
    return latens_ssm_loglik(rounds->panel->model, &rounds->panel->series[s].data, options,
                             &rounds->estimates[s], error);
}

static latens_status run_relay(const struct rounds *rounds, size_t s, struct relay *relay,
                               latens_error *error)
{
    const lt_panel *panel = rounds->panel;
    char buffer[2048];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    double loglik = 0;
    latens_status status =
        lt_rows_of_data(panel->model, &panel->series[s].data, NULL, &arena, &relay->rows, error);
    if (!status)
        status = lt_exact_loglik(relay->exact, lt_panel_values(panel, s), &loglik, error);
    lt_exact_estimate(&rounds->job, LT_BY_KALMAN, loglik, &rounds->estimates[s]);
    lt_arena_free(&arena);
    return status;
}

/* Makes them where series differ only in their rows and parameters, and none is saved part way. */
static latens_status make_relays(struct rounds *rounds, size_t n_workers, lt_arena *arena,
                                 latens_error *error)
{
    const lt_panel *panel = rounds->panel;
    if (rounds->verb != LT_LOGLIK || panel->series->inputs || lt_checkpoint_in_force())
        return LATENS_OK;
    const latens_ssm_options options = lt_panel_options(panel, 0, rounds->params);
    latens_status status = lt_ssm_job_init(&rounds->job, panel->model, &options, arena, error);
    if (status || rounds->job.likelihood_method != LT_BY_KALMAN)
        return status;
    if (!(rounds->relays = LT_ZEROED(arena, struct relay, n_workers)))
        return lt_fail_memory(error);
    for (struct relay *relay = rounds->relays; relay < rounds->relays + n_workers && !status;
         relay++)
        status = lt_exact_new(&rounds->job, &relay->rows, &relay->exact, error);
    return status;
}

static latens_status run_series(void *context, size_t s, size_t worker, latens_error *error)
{
    static __typeof__(loglik) *const verbs[] = {
        [LT_LOGLIK] = loglik, [LT_FILTER] = filter, [LT_SMOOTH] = smooth, [LT_FORECAST] = forecast};
    const struct rounds *rounds = context;
    const lt_panel *panel = rounds->panel;
    if (rounds->relays)
        return lt_panel_locate(panel, s, run_relay(rounds, s, &rounds->relays[worker], error),
                               error);
    latens_ssm_options options =
        lt_panel_options(panel, s, rounds->params + worker * panel->model->description.n_params);
    return lt_panel_locate(panel, s, verbs[rounds->verb](rounds, s, &options, error), error);
}

static void archive_series(lt_archive *archive, void *context, size_t n_done)
{
    const struct rounds *rounds = context;
    const lt_panel *panel = rounds->panel;
    lt_result_rows rows = {0,
                           n_done < panel->n_series ? panel->series[n_done].first : panel->n_rows,
                           panel->model->description.n_values, rounds->particles};
    for (size_t s = 0; s < n_done; s++)
        lt_archive_estimate(archive, &rounds->estimates[s], &panel->options);
    if (rounds->verb == LT_FILTER)
        lt_archive_filtered(archive, rounds->result, rows);
    if (rounds->verb != LT_SMOOTH)
        return;
    const latens_ssm_smoothed *result = rounds->result;
    lt_archive_smoothed(archive, result, rows);
    lt_archive_column(archive, "times", result->summary.times, rows, 1);
    lt_archive_column(archive, "paths", result->paths, rows, rows.n_values * result->draws);
    for (latens_ssm_smoothed *part = rounds->smoothed; part < rounds->smoothed + n_done; part++) {
        /* No result names "auto", so its number stands for "exact". */
        size_t kind = LT_SMOOTH_FIXED_LAG;
        while (!archive->reading && kind &&
               strcmp(part->smoother, lt_ssm_smoother_name((lt_ssm_smoother)kind)) != 0)
            kind--;
        kind = lt_archive_choice(archive, "smoother", kind, LT_SMOOTH_FIXED_LAG);
        part->smoother = kind ? lt_ssm_smoother_name((lt_ssm_smoother)kind) : "exact";
        lt_archive_size(archive, "lag", &part->lag, SIZE_MAX);
    }
}

static latens_status run_each(struct rounds *rounds, size_t n_workers, latens_error *error)
{
    size_t n = rounds->panel->n_series;
    bool saves = rounds->verb != LT_FORECAST && lt_checkpoint_in_force();
    if (!saves || (n > FEW_SERIES &&
                   lt_times(rounds->panel->n_rows / n, rounds->particles) < LONG_SERIES_MOVES))
        return lt_run_parts(
            &(lt_parts){"series", n, n_workers, run_series, rounds, saves ? archive_series : NULL},
            error);
    latens_status status = LATENS_OK;
    lt_meter meter;
    lt_meter_open_parts(&meter, "series", n);
    for (size_t s = 0; s < n && !status; s++) {
        status = run_series(rounds, s, 0, error);
        lt_meter_next_part(&meter);
    }
    lt_meter_close(&meter);
    return status;
}

/* The series are independent, so their log-likelihoods add up, and so do the variances. */
static void add_up(const struct rounds *rounds, latens_ssm_estimate *total)
{
    const lt_panel *panel = rounds->panel;
    double *logliks = total->logliks, variance = 0;
    *total = *rounds->estimates;
    total->logliks = logliks;
    total->loglik = 0;
    for (size_t s = 0; s < panel->n_series; s++) {
        const latens_ssm_estimate *part = &rounds->estimates[s];
        total->loglik += part->loglik;
        variance += part->standard_error * part->standard_error;
        total->exact &= part->exact;
        total->particles = lt_max(total->particles, part->particles);
        if (!total->warning || part->warning == lt_ssm_warnings[LT_COLLAPSED])
            total->warning = part->warning;
        if (part->min_ess < total->min_ess) {
            total->min_ess = part->min_ess;
            total->min_ess_row = panel->series[s].first + part->min_ess_row;
        }
        for (size_t r = 0; logliks && r < panel->options.replicates; r++)
            logliks[r] = (s ? logliks[r] : 0) + part->logliks[r];
    }
    total->standard_error = sqrt(variance);
}

static latens_status run_all(const lt_panel *panel, lt_verb verb, void *result,
                             latens_ssm_estimate *total, latens_error *error)
{
    size_t n = panel->n_series, replicates = panel->options.replicates, particles = 0;
    /* Too few series to go round leave the threads to each in turn. */
    size_t n_workers = panel->model->serial || n < 2 * latens_threads() ? 1 : lt_workers_for(n);
    latens_status status = latens_ssm_particles(&panel->options, &particles, error);
    if (status)
        return status;
    lt_arena arena = {0};
    struct rounds rounds = {
        panel,
        verb,
        result,
        particles * replicates,
        LT_ZEROED(&arena, latens_ssm_estimate, n),
        LT_ZEROED(&arena, latens_ssm_smoothed, verb == LT_SMOOTH ? n : 0),
        .params = LT_NEW(&arena, latens_ssm_param, panel->model->description.n_params * n_workers)};
    double *logliks = LT_NEW(&arena, double, lt_times(n, replicates));
    for (size_t s = 0; s < n && !arena.failed; s++)
        rounds.estimates[s].logliks = logliks + s * replicates;
    status = arena.failed ? lt_fail_memory(error) : make_relays(&rounds, n_workers, &arena, error);
    if (!status)
        status = run_each(&rounds, n_workers, error);
    for (size_t w = 0; rounds.relays && w < n_workers; w++)
        lt_exact_free(rounds.relays[w].exact);
    if (!status)
        add_up(&rounds, total);
    if (!status && verb == LT_SMOOTH)
        name_smoother(&rounds);
    lt_arena_free(&arena);
    return status;
}

latens_status lt_panel_loglik(const lt_panel *panel, latens_ssm_estimate *estimate,
                              latens_error *error)
{
    return run_all(panel, LT_LOGLIK, estimate, estimate, error);
}

latens_status lt_on_each_series(lt_verb verb, const latens_ssm *model, const latens_table *data,
                                const latens_ssm_options *options, void *result,
                                latens_error *error)
{
    lt_arena arena = {0};
    lt_panel panel;
    /* The others start with their estimates. */
    latens_ssm_estimate *total =
        verb == LT_FORECAST ? &((latens_ssm_simulated *)result)->estimate : result;
    latens_status status = lt_panel_init(&panel, model, data, options, NULL, &arena, error);
    lt_ssm_call call = {model, data, options, verb == LT_FILTER ? result : NULL,
                        verb == LT_SMOOTH ? result : NULL};
    if (!status && verb != LT_FORECAST)
        status = lt_ssm_identify(&call, error);
    if (!status)
        status = run_all(&panel, verb, result, total, error);
    lt_arena_free(&arena);
    return status;
}
