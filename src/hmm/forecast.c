#include "hmm/forecast.h"

#include "base/error.h"
#include "base/monitor.h"
#include "dist/tails.h"
#include "hmm/expand.h"
#include "hmm/mixture.h"
#include "hmm/run.h"
#include "hmm/steps.h"

#include <math.h>
#include <string.h>

struct forecaster {
    lt_hmm_future future;
    lt_arena arena;
    double *probs, *next; /* of the chain's states */
    double *shown;        /* of the user's */
    double *given, *scratch;
    size_t n_symbols;
    double reach; /* of an interval of the standard normal */
};

void lt_hmm_future_given(const lt_hmm_future *future, const lt_hmm_part *part, size_t step,
                         double *given)
{
    const latens_hmm *model = future->model;
    memcpy(given, future->recent + part->first_column * model->most_lags,
           part->lags * sizeof *given);
    for (size_t i = part->lags; i < part->n_given; i++)
        lt_hmm_read_checked(&future->inputs, model->n_columns + part->inputs[i - part->lags],
                            future->first_step + step, 1, &given[i]);
}

static void mix_symbols(const lt_hmm_part *part, const double *weights, double *probs)
{
    memset(probs, 0, part->dim * sizeof *probs);
    for (size_t k = 0; k < part->n_fixed; k++) {
        for (size_t c = 0; c < part->dim; c++)
            probs[c] += weights[k] * part->by_state[k].parameters[c];
    }
}

static void write_column(const struct forecaster *f, const lt_hmm_mixture *mixture, size_t at)
{
    const latens_forecast *result = f->future.result;
    const bool symbols = mixture->part->family->symbols;
    const lt_dist_moments moments =
        symbols ? (lt_dist_moments){NAN, NAN} : lt_hmm_mixture_moments(mixture);
    if (result->mean)
        result->mean[at] = moments.mean;
    if (result->sd)
        result->sd[at] = sqrt(moments.variance);
    if (result->lower)
        result->lower[at] = symbols ? NAN : lt_hmm_mixture_quantile(mixture, moments, -f->reach);
    if (result->upper)
        result->upper[at] = symbols ? NAN : lt_hmm_mixture_quantile(mixture, moments, f->reach);
}

static void write_step(const struct forecaster *f, size_t step)
{
    const latens_hmm *model = f->future.model;
    const latens_forecast *result = f->future.result;
    const size_t row = f->future.first_step + step;
    memset(f->shown, 0, model->n_states * sizeof(double));
    for (size_t i = 0; i < model->markov.n_states; i++)
        f->shown[lt_hmm_owner(model, i)] += f->probs[i];
    if (result->probs)
        memcpy(result->probs + row * model->n_states, f->shown, model->n_states * sizeof(double));
    size_t symbol = row * f->n_symbols;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        const double *weights = part->centred ? f->probs : f->shown;
        if (part->family->symbols && result->symbol_probs) {
            mix_symbols(part, weights, result->symbol_probs + symbol);
            symbol += part->dim;
        }
        lt_hmm_future_given(&f->future, part, step, f->given);
        for (size_t column = 0; column < part->n_columns && !(step && part->lags); column++)
            write_column(f, &(lt_hmm_mixture){part, column, weights, f->given},
                         row * model->n_columns + part->first_column + column);
    }
}

static latens_status read_recent(const struct forecaster *f, const lt_hmm_data *data,
                                 size_t sequence, latens_error *error)
{
    const latens_hmm *model = f->future.model;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        double *recent = f->future.recent + part->first_column * model->most_lags;
        for (size_t lag = 1; lag <= part->lags; lag++, recent++) {
            *recent = NAN;
            if (data->starts[sequence] + lag <= data->starts[sequence + 1])
                lt_hmm_read_checked(data, part->first_column, data->starts[sequence + 1] - lag, 1,
                                    recent);
            if (isnan(*recent))
                return lt_fail(error, LATENS_INPUT,
                               "a forecast needs column %s in the last %zu row%s of sequence %zu, "
                               "for its lags",
                               lt_hmm_column_label(model, part->first_column).chars, part->lags,
                               part->lags > 1 ? "s" : "", sequence);
        }
    }
    return LATENS_OK;
}

/* With `at_last_row`, the first step has yet to be taken from `exit`. */
static latens_status forecast_sequence(struct forecaster *f, const double *exit, bool at_last_row,
                                       latens_error *error)
{
    const latens_hmm *model = f->future.model;
    const size_t n = model->markov.n_states, n_steps = f->future.result->steps;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < n; i++)
        f->probs[i] = f->next[i] = exp(exit[i]);
    for (size_t step = 0; step < n_steps && !status; step++) {
        if (step || at_last_row)
            lt_hmm_advance(model,
                           lt_hmm_steps_into(model, &f->future.inputs, f->future.first_step + step,
                                             f->scratch),
                           f->probs, f->next);
        /* Rows may sum to 1 only within 1e-12, which would build up over many steps. */
        status = latens_normalize(f->next, 1, n, 1, false, f->probs, NULL, error);
        if (!step)
            memcpy(f->future.first_probs, f->probs, n * sizeof(double));
        write_step(f, step);
        status = status ? status : lt_check_cancel(error);
    }
    for (size_t p = 0; p < model->n_parts && n_steps > 1 && !status; p++) {
        if (model->parts[p].lags)
            status = lt_hmm_simulate_future(&f->future, &model->parts[p], error);
    }
    return status;
}

latens_status lt_hmm_forecast_from(const latens_hmm *model, const lt_hmm_data *data,
                                   const double *exits, const latens_forecast *result,
                                   latens_error *error)
{
    const size_t n = model->markov.n_states;
    struct forecaster f = {.future = {.model = model, .result = result}};
    if ((result->lower || result->upper) && !(result->level > 0 && result->level < 1))
        return lt_fail(error, LATENS_INPUT, "level is %g, but must lie between 0 and 1",
                       result->level);
    f.reach = lt_dist_normal_reach(result->level);
    f.future.first_probs = LT_NEW(&f.arena, double, n);
    f.future.recent = LT_NEW(&f.arena, double, model->n_columns * model->most_lags);
    f.probs = LT_NEW(&f.arena, double, n);
    f.next = LT_NEW(&f.arena, double, n);
    f.shown = LT_NEW(&f.arena, double, model->n_states);
    f.given = LT_NEW(&f.arena, double, model->n_slots);
    f.scratch = LT_NEW(&f.arena, double, lt_hmm_steps_size(model));
    for (size_t p = 0; p < model->n_parts; p++)
        f.n_symbols += model->parts[p].family->symbols ? model->parts[p].dim : 0;
    latens_status status =
        f.arena.failed
            ? lt_fail_memory(error)
            : lt_hmm_inputs_open(&f.future.inputs, model, result->inputs,
                                 lt_times(data->n_sequences, result->steps), &f.arena, error);
    for (size_t i = 0; i < data->n_sequences && !status;
         i++, f.future.first_step += result->steps) {
        const bool at_last_row = model->spec.n_covariates && data->starts[i + 1] > data->starts[i];
        status = read_recent(&f, data, i, error);
        if (!status)
            status = forecast_sequence(&f, exits + i * n, at_last_row, error);
    }
    lt_arena_free(&f.arena);
    return status;
}

bool latens_hmm_forecast_is_exact(const latens_hmm *model, size_t steps)
{
    return steps < 2 || !model->most_lags;
}

latens_status latens_hmm_forecast(const latens_hmm *model, const latens_table *data,
                                  const latens_forecast *result, latens_error *error)
{
    lt_hmm_call call;
    latens_status status = lt_hmm_call_open(&call, model, data, error);
    double *exits = call.run.job.exits =
        LT_NEW(&call.arena, double, lt_times(call.data.n_sequences, model->markov.n_states));
    if (!status)
        status = exits ? lt_chain_filter(&call.run.job, &(latens_filtered){0}, error)
                       : lt_fail_memory(error);
    if (!status)
        status = lt_hmm_forecast_from(model, &call.data, exits, result, error);
    return lt_hmm_call_close(&call, status);
}
