#include "hmm/forecast.h"

#include "base/error.h"
#include "base/monitor.h"
#include "hmm/data.h"

#include <math.h>
#include <string.h>

/* The variance of a mixture is the mean of the variances plus the variance of the means. */
static void mix_moments(const lt_hmm_part *part, size_t column, const double *probs,
                        size_t n_states, double *mixed_mean, double *mixed_sd)
{
    double overall = 0, spread = 0, mean, variance;
    for (size_t k = 0; k < n_states; k++) {
        part->family->moments(&part->by_state[k], column, &mean, &variance);
        overall += probs[k] * mean;
    }
    for (size_t k = 0; k < n_states; k++) {
        part->family->moments(&part->by_state[k], column, &mean, &variance);
        spread += probs[k] * (variance + (mean - overall) * (mean - overall));
    }
    *mixed_mean = overall;
    *mixed_sd = sqrt(spread);
}

/* out = weights (n) times matrix (n, width) */
static void mix_rows(const double *weights, const double *matrix, size_t n, size_t width,
                     double *out)
{
    memset(out, 0, width * sizeof *out);
    for (size_t i = 0; i < n; i++) {
#pragma omp simd
        for (size_t j = 0; j < width; j++)
            out[j] += weights[i] * matrix[i * width + j];
    }
}

/* Writes one step, and moves the result's pointers on to the next. */
static void write_step(const latens_hmm *model, const double *probs, latens_forecast *result)
{
    const size_t n = model->n_states;
    if (result->probs) {
        memcpy(result->probs, probs, n * sizeof *probs);
        result->probs += n;
    }
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        if (part->family->symbols && result->symbol_probs) {
            mix_rows(probs, part->values[0], n, part->dim, result->symbol_probs);
            result->symbol_probs += part->dim;
        }
        for (size_t column = 0; column < part->n_columns; column++) {
            double mean = NAN, sd = NAN;
            if (!part->family->symbols)
                mix_moments(part, column, probs, n, &mean, &sd);
            if (result->mean)
                *result->mean++ = mean;
            if (result->sd)
                *result->sd++ = sd;
        }
    }
}

latens_status lt_hmm_forecast_from(const latens_hmm *model, const double *log_next,
                                   size_t n_sequences, const latens_forecast *result,
                                   latens_error *error)
{
    const size_t n = model->n_states;
    latens_forecast rest = *result;
    double *probs = lt_alloc(2 * n, sizeof *probs);
    latens_status status = probs ? LATENS_OK : lt_fail_memory(error);
    for (size_t i = 0; i < n_sequences && !status; i++) {
        double *next = probs + n;
        for (size_t k = 0; k < n; k++)
            next[k] = exp(log_next[i * n + k]);
        for (size_t step = 0; step < result->steps && !status; step++) {
            /* Rows may sum to 1 only within 1e-12, which would build up over many steps. */
            status = latens_normalize(next, 1, n, 1, false, probs, NULL, error);
            write_step(model, probs, &rest);
            mix_rows(probs, model->transition, n, n, next);
            status = status ? status : lt_check_cancel(error);
        }
    }
    lt_free(probs);
    return status;
}

latens_status latens_hmm_forecast(const latens_hmm *model, const latens_table *data,
                                  const latens_forecast *result, latens_error *error)
{
    const size_t n_sequences = data->lengths ? data->n_sequences : 1;
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    double *exits = call.run.job.exits =
        LT_NEW(&call.arena, double, lt_times(n_sequences, model->n_states));
    if (!status)
        status = exits ? lt_chain_filter(&call.run.job, &(latens_filtered){0}, error)
                       : lt_fail_memory(error);
    if (!status)
        status = lt_hmm_forecast_from(model, exits, n_sequences, result, error);
    return lt_hmm_call_close(&call, status);
}
