/* Forecasts and samples that allow for the uncertainty of the parameters. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "ssm/panel.h"
#include "ssm/summary.h"

#include <math.h>
#include <string.h>

enum { PARTICLES = 1000 };

struct prediction {
    lt_arena arena;
    const latens_ssm *model;
    const latens_table *data;
    latens_ssm_options options;
    const latens_ssm_param_draws *draws;
    const latens_ssm_simulated *result;
    size_t n_rows, width;
    double *paths;                  /* as in the result */
    latens_ssm_estimate *estimates; /* by path */
    /* By worker. */
    latens_ssm_param *params;
    double *single_paths;
};

static latens_status simulate_path(void *context, size_t path, size_t worker, latens_error *error)
{
    const struct prediction *prediction = context;
    const latens_ssm_param_draws *draws = prediction->draws;
    latens_ssm_options options = prediction->options;
    size_t n_paths = prediction->result->draws, length = prediction->n_rows * prediction->width;
    size_t draw = (size_t)(((double)path + 0.5) * (double)draws->n_draws / (double)n_paths);
    latens_ssm_param *params = prediction->params + worker * (draws->n_params + options.n_params);
    for (size_t i = 0; i < draws->n_params; i++) {
        size_t size = draws->params[i].n_values / draws->n_draws;
        params[i] =
            (latens_ssm_param){draws->params[i].name, draws->params[i].values + draw * size, size};
    }
    for (size_t i = 0; i < options.n_params; i++)
        params[draws->n_params + i] = options.params[i];
    options.params = params;
    options.n_params += draws->n_params;
    options.seed = lt_subseed(options.seed, path);
    latens_ssm_simulated single = {.steps = prediction->result->steps,
                                   .times = prediction->result->times,
                                   .summary.times = path ? NULL : prediction->result->summary.times,
                                   .draws = 1,
                                   .paths = prediction->single_paths + worker * length};
    latens_status status =
        prediction->data
            ? latens_ssm_forecast(prediction->model, prediction->data, &options, &single, error)
            : latens_ssm_sample(prediction->model, &options, &single, error);
    for (size_t i = 0; i < length && !status; i++)
        prediction->paths[i * n_paths + path] = single.paths[i];
    prediction->estimates[path] = single.estimate;
    return status;
}

static latens_status summarise(struct prediction *prediction, latens_error *error)
{
    size_t n = prediction->result->draws, width = prediction->width;
    lt_summariser summariser;
    double *weights = LT_NEW(&prediction->arena, double, n);
    const double **values = LT_NEW(&prediction->arena, const double *, width);
    if (prediction->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < n; i++)
        weights[i] = 1;
    latens_status status = lt_summariser_init(&summariser, &prediction->result->summary, width, n,
                                              &prediction->arena, error);
    for (size_t row = 0; row < prediction->n_rows && !status; row++) {
        for (size_t v = 0; v < width; v++)
            values[v] = prediction->paths + (row * width + v) * n;
        status = lt_summarise(&summariser, &(lt_sample){n, width, values, weights}, row, error);
    }
    return status;
}

static void estimate(const struct prediction *prediction, latens_ssm_estimate *result)
{
    const latens_ssm_estimate *worst = prediction->estimates;
    size_t n = prediction->result->draws;
    double mean = 0, *logliks = result->logliks;
    for (const latens_ssm_estimate *own = worst; own < prediction->estimates + n; own++) {
        worst = own->min_ess < worst->min_ess ? own : worst;
        mean += own->loglik / (double)n;
    }
    *result = *worst;
    result->loglik = mean;
    result->standard_error = NAN;
    result->exact = false; /* the summary is of the paths, whatever filtered the data */
    result->logliks = logliks;
    for (size_t r = 0; logliks && r < prediction->options.replicates; r++)
        logliks[r] = mean;
}

static latens_status check(struct prediction *prediction, latens_error *error)
{
    const latens_ssm_param_draws *draws = prediction->draws;
    size_t n_paths = prediction->result->draws;
    if (!n_paths || !draws->n_draws)
        return lt_fail(error, LATENS_INPUT, "%s, but at least 1 is needed",
                       n_paths ? "there are no draws of the parameters" : "draws is 0");
    for (size_t i = 0; i < draws->n_params; i++) {
        if (draws->params[i].n_values % draws->n_draws)
            return lt_fail(error, LATENS_INPUT, "parameter \"%s\" has %zu values for %zu draws",
                           draws->params[i].name, draws->params[i].n_values, draws->n_draws);
    }
    latens_ssm_options plain = prediction->options;
    plain.n_params = 0;
    plain.inputs = NULL;
    lt_ssm_job job;
    latens_status status =
        lt_ssm_job_init(&job, prediction->model, &plain, &prediction->arena, error);
    if (plain.particles == LATENS_SSM_AUTO && job.method == LT_BY_PARTICLES)
        prediction->options.particles = PARTICLES;
    return status;
}

static latens_status predict(struct prediction *prediction, latens_error *error)
{
    lt_arena *arena = &prediction->arena;
    const latens_ssm_simulated *result = prediction->result;
    size_t n_workers = prediction->model->serial ? 1 : lt_workers_for(result->draws);
    size_t length = lt_times(prediction->n_rows, prediction->width);
    prediction->paths =
        result->paths ? result->paths : LT_NEW(arena, double, lt_times(length, result->draws));
    prediction->estimates = LT_NEW(arena, latens_ssm_estimate, result->draws);
    prediction->params =
        LT_NEW(arena, latens_ssm_param,
               (prediction->draws->n_params + prediction->options.n_params) * n_workers);
    prediction->single_paths = LT_NEW(arena, double, lt_times(length, n_workers));
    if (arena->failed)
        return lt_fail_memory(error);
    latens_status status =
        lt_parallel_parts("paths", result->draws, n_workers, simulate_path, prediction, error);
    return status ? status : summarise(prediction, error);
}

latens_status latens_ssm_simulate_draws(const latens_ssm *model, const latens_table *data,
                                        const latens_ssm_options *options,
                                        const latens_ssm_param_draws *draws,
                                        latens_ssm_simulated *result, latens_error *error)
{
    struct prediction prediction = {
        .model = model,
        .data = data,
        .options = *options,
        .draws = draws,
        .result = result,
        .n_rows = lt_times(result->steps, data && lt_has_series(data) ? data->n_sequences : 1),
        .width = model->description.n_values + model->description.n_columns};
    latens_status status = check(&prediction, error);
    if (!status)
        status = predict(&prediction, error);
    if (!status && data)
        estimate(&prediction, &result->estimate);
    lt_arena_free(&prediction.arena);
    return status;
}
