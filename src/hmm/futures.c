/* Forecasts of a column with lags, whose distribution has a component for every path of states and
 * so is simulated. Every part walks the same paths. */
#include "base/error.h"
#include "base/monitor.h"
#include "hmm/forecast.h"
#include "hmm/steps.h"
#include "hmm/walk.h"
#include "numeric/select.h"

#include <math.h>
#include <string.h>

enum { N_DRAWS = LATENS_FORECAST_DRAWS };

struct futures {
    const lt_hmm_future *future;
    const lt_hmm_part *part;
    lt_hmm_walk walk;
    int32_t *states, *which;
    double **columns; /* the value being drawn, and then the given ones */
    double *given, *scratch, *ranked;
};

static void move_states(const struct futures *f, size_t step)
{
    const latens_hmm *model = f->future->model;
    const size_t n = model->markov.n_states;
    double *uniforms = f->columns[0];
    const double *steps =
        lt_hmm_steps_into(model, &f->future->inputs, f->future->first_step + step, f->scratch);
    for (size_t i = 0; i < n && model->spec.n_covariates; i++)
        lt_hmm_walk_set_steps(&f->walk, i, steps, 1);
    lt_random_uniforms(lt_stream_from_seed(0), step * N_DRAWS, N_DRAWS, uniforms);
    for (size_t d = 0; d < N_DRAWS; d++) {
        const size_t state =
            lt_hmm_walk_from(&f->walk, step ? (size_t)f->states[d] : n, uniforms[d]);
        f->states[d] = (int32_t)state;
        f->which[d] = (int32_t)(f->part->centred ? state : lt_hmm_owner(model, state));
    }
}

static void draw_values(const struct futures *f, size_t step)
{
    const lt_hmm_part *part = f->part;
    lt_hmm_future_given(f->future, part, step, f->given);
    for (size_t i = step ? part->lags : 0; i < part->n_given; i++) {
        for (size_t d = 0; d < N_DRAWS; d++)
            f->columns[1 + i][d] = f->given[i];
    }
    const lt_source source = {.stream = lt_substream(lt_stream_from_seed(0), part->first_column),
                              .step = (uint32_t)step};
    lt_dist_draw_given(part->by_state, f->which,
                       &(lt_dist_rows){N_DRAWS, (const double *const *)f->columns + 1, NULL, NULL},
                       source, f->columns[0]);
}

static void summarise(const struct futures *f, size_t step)
{
    const latens_forecast *result = f->future->result;
    const size_t at =
        (f->future->first_step + step) * f->future->model->n_columns + f->part->first_column;
    const double *values = f->columns[0];
    double sum = 0, squares = 0;
    for (size_t d = 0; d < N_DRAWS; d++) {
        sum += values[d] - values[0];
        squares += (values[d] - values[0]) * (values[d] - values[0]);
    }
    if (result->mean)
        result->mean[at] = values[0] + sum / N_DRAWS;
    if (result->sd)
        result->sd[at] = sqrt((squares - sum * sum / N_DRAWS) / (N_DRAWS - 1));
    if (!result->lower && !result->upper)
        return;
    const size_t outside = (size_t)((1 - result->level) / 2 * N_DRAWS);
    memcpy(f->ranked, values, N_DRAWS * sizeof *values);
    if (result->lower)
        result->lower[at] = lt_select(f->ranked, N_DRAWS, outside);
    if (result->upper)
        result->upper[at] = lt_select(f->ranked, N_DRAWS, N_DRAWS - 1 - outside);
}

latens_status lt_hmm_simulate_future(const lt_hmm_future *future, const lt_hmm_part *part,
                                     latens_error *error)
{
    lt_arena arena = {0};
    struct futures f = {future,
                        part,
                        .states = LT_NEW(&arena, int32_t, N_DRAWS),
                        .which = LT_NEW(&arena, int32_t, N_DRAWS),
                        .columns = LT_NEW(&arena, double *, 1 + part->n_given),
                        .ranked = LT_NEW(&arena, double, N_DRAWS),
                        .given = LT_NEW(&arena, double, part->n_given),
                        .scratch = LT_NEW(&arena, double, lt_hmm_steps_size(future->model))};
    for (size_t i = 0; f.columns && i <= part->n_given; i++)
        f.columns[i] = LT_NEW(&arena, double, N_DRAWS);
    lt_hmm_walk_init(&f.walk, future->model, &arena);
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    if (!status)
        lt_hmm_walk_set_start(&f.walk, future->first_probs);
    for (size_t step = 0; step < future->result->steps && !status; step++) {
        move_states(&f, step);
        draw_values(&f, step);
        if (step)
            summarise(&f, step);
        double *oldest = f.columns[part->lags];
        for (size_t lag = part->lags; lag; lag--)
            f.columns[lag] = f.columns[lag - 1];
        f.columns[0] = oldest;
        status = lt_check_cancel(error);
    }
    lt_arena_free(&arena);
    return status;
}
