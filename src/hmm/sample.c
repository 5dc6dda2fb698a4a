/* Drawing states, and then observations given them. Each draw depends on its row's number alone. */
#include "base/error.h"
#include "base/meter.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "data/table.h"
#include "hmm/steps.h"
#include "hmm/walk.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 1024, LANES = 4, LANE_ROWS = 4 * BLOCK, TASK_ROWS = LANES * LANE_ROWS };

/* Until the end, draw->states holds states of the chain. */
struct sampler {
    const latens_hmm *model;
    const latens_hmm_draw *draw;
    lt_stream stream;
    lt_arena arena;
    lt_hmm_walk walk;
    lt_hmm_data inputs;
    uint64_t *opens; /* a bit for each row that starts a sequence */
    double *scratch;
    double **columns;
    size_t scratch_size;
};

static bool opens_sequence(const struct sampler *sampler, size_t row)
{
    return sampler->opens[row / 64] >> row % 64 & 1;
}

/* The state that a row is drawn from, once the row before it is right. */
static size_t state_before(const struct sampler *sampler, size_t row)
{
    if (opens_sequence(sampler, row))
        return sampler->model->markov.n_states;
    return (size_t)(row ? sampler->draw->states[row - 1] : sampler->draw->previous_state);
}

static void uniforms_at(const struct sampler *sampler, size_t row, size_t count, double *uniforms)
{
    lt_random_uniforms(sampler->stream, sampler->draw->rows_before + row, count, uniforms);
}

/* Several stretches walk side by side, each from a guess, to hide each other's latency. */
static latens_status guess_states(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const struct sampler *sampler = context;
    const lt_hmm_walk walk = sampler->walk;
    const size_t start = sampler->model->markov.n_states;
    int32_t *drawn = sampler->draw->states;
    size_t states[LANES] = {0};
    double uniforms[LANES][BLOCK];
    for (size_t first = task * TASK_ROWS; first < task * TASK_ROWS + LANE_ROWS; first += BLOCK) {
        for (size_t lane = 0; lane < LANES; lane++)
            uniforms_at(sampler, first + lane * LANE_ROWS, BLOCK, uniforms[lane]);
        for (size_t t = 0; t < BLOCK; t++) {
            LT_UNROLL
            for (size_t lane = 0; lane < LANES; lane++) {
                const size_t row = first + lane * LANE_ROWS + t;
                states[lane] = lt_hmm_walk_from(
                    &walk, opens_sequence(sampler, row) ? start : states[lane], uniforms[lane][t]);
                drawn[row] = (int32_t)states[lane];
            }
        }
    }
    return LATENS_OK;
}

/* Walks from the true state. With a guess in place it stops on meeting that, since two walks that
 * share their uniforms stay together. */
static void walk_rows(const struct sampler *sampler, size_t first, size_t end, bool has_guess)
{
    const latens_hmm *model = sampler->model;
    for (; first < end; first += LT_TILE) {
        const lt_tile_request tile = {NULL, first, lt_min(LT_TILE, end - first), sampler->scratch};
        const double *steps =
            model->spec.n_covariates
                ? LT_KERNELS(lt_step_kernels)->probabilities(model, &sampler->inputs, &tile)
                : NULL;
        double uniforms[LT_TILE];
        uniforms_at(sampler, first, tile.count, uniforms);
        for (size_t t = 0; t < tile.count; t++) {
            const size_t from = state_before(sampler, first + t);
            if (steps && from < model->markov.n_states)
                lt_hmm_walk_set_steps(&sampler->walk, from, steps + t, LT_TILE);
            const int32_t state = (int32_t)lt_hmm_walk_from(&sampler->walk, from, uniforms[t]);
            if (has_guess && state == sampler->draw->states[first + t])
                return;
            sampler->draw->states[first + t] = state;
        }
    }
}

static latens_status draw_states(struct sampler *sampler, latens_error *error)
{
    const size_t n_rows = sampler->draw->n_rows;
    const size_t n_tasks = sampler->model->spec.n_covariates ? 0 : n_rows / TASK_ROWS;
    latens_status status =
        lt_parallel_for(n_tasks, lt_workers_for(n_tasks), guess_states, sampler, error);
    for (size_t first = 0; first < n_rows && !status; first += LANE_ROWS) {
        walk_rows(sampler, first, lt_min(first + LANE_ROWS, n_rows), first < n_tasks * TASK_ROWS);
        status = lt_check_cancel(error);
    }
    return status;
}

/* Lags are drawn as zeros here, and added afterwards. */
static void draw_part(const struct sampler *sampler, const lt_hmm_part *part, size_t first,
                      size_t size, const int32_t *which, size_t worker)
{
    const latens_hmm *model = sampler->model;
    double *scratch = sampler->scratch + worker * sampler->scratch_size;
    double **columns = sampler->columns + worker * model->n_slots;
    double *work = scratch + (part->n_columns + part->n_given) * BLOCK;
    const lt_source source = {.stream =
                                  lt_substream(sampler->stream, (size_t)(part - model->parts)),
                              .first = sampler->draw->rows_before + first};
    for (size_t i = 0; i < part->n_columns + part->n_given; i++)
        columns[i] = scratch + i * BLOCK;
    memset(scratch + BLOCK, 0, part->lags * BLOCK * sizeof *scratch);
    for (size_t i = part->lags; i < part->n_given; i++)
        lt_hmm_read_checked(&sampler->inputs, model->n_columns + part->inputs[i - part->lags],
                            first, size, columns[1 + i]);
    if (part->n_given)
        lt_dist_draw_given(part->by_state, which,
                           &(lt_dist_rows){size, (const double *const *)columns + 1, NULL, work},
                           source, scratch);
    else
        lt_dist_draw(part->by_state, which, size, source, work, columns);
    for (size_t i = 0; i < part->n_columns; i++) {
        double *target =
            sampler->draw->observations + first * model->n_columns + part->first_column + i;
        for (size_t t = 0; t < size; t++)
            target[t * model->n_columns] = columns[i][t];
    }
}

static latens_status draw_observations(void *context, size_t task, size_t worker,
                                       latens_error *error)
{
    (void)error;
    const struct sampler *sampler = context;
    const latens_hmm *model = sampler->model;
    const size_t end = lt_min(sampler->draw->n_rows, (task + 1) * TASK_ROWS);
    for (size_t first = task * TASK_ROWS; first < end; first += BLOCK) {
        const size_t size = lt_min(BLOCK, end - first);
        int32_t *states = sampler->draw->states + first, chain_states[BLOCK];
        for (size_t t = 0; t < size && model->markov.group_of; t++) {
            chain_states[t] = states[t];
            states[t] = model->markov.group_of[states[t]];
        }
        for (size_t p = 0; p < model->n_parts && sampler->draw->observations; p++)
            draw_part(sampler, &model->parts[p], first, size,
                      model->parts[p].centred && model->markov.group_of ? chain_states : states,
                      worker);
    }
    return LATENS_OK;
}

static void add_lags(const struct sampler *sampler, const lt_hmm_part *part)
{
    const latens_hmm *model = sampler->model;
    const lt_hmm_argument *mean = &part->arguments[0], *ar = &part->arguments[2];
    double *y = sampler->draw->observations + part->first_column, before = 0;
    for (size_t t = 0, first = 0; t < sampler->draw->n_rows; t++) {
        const size_t state = (size_t)sampler->draw->states[t];
        const double *slopes = model->numbers + ar->offset + state * ar->step;
        if (opens_sequence(sampler, t)) {
            double persistence = 0;
            for (size_t j = 0; j < part->lags && !part->centred; j++)
                persistence += slopes[j];
            before = model->numbers[mean->offset + state * mean->step] /
                     (persistence < 1 ? 1 - persistence : 1);
            first = t;
        }
        for (size_t lag = 1; lag <= part->lags; lag++)
            y[t * model->n_columns] +=
                slopes[lag - 1] * (t - first < lag ? before : y[(t - lag) * model->n_columns]);
    }
}

static latens_status run(struct sampler *sampler, latens_error *error)
{
    const latens_hmm *model = sampler->model;
    const latens_hmm_draw *draw = sampler->draw;
    const size_t n_tasks = lt_ceil_div(draw->n_rows, TASK_ROWS),
                 n_workers = lt_workers_for(n_tasks);
    sampler->scratch_size = lt_hmm_steps_size(model);
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        size_t size =
            (part->n_columns + part->n_given) * BLOCK + lt_dist_work_size(part->dist, part->dim);
        sampler->scratch_size = lt_max(sampler->scratch_size, size);
    }
    lt_hmm_walk_init(&sampler->walk, model, &sampler->arena);
    sampler->opens = LT_ZEROED(&sampler->arena, uint64_t, draw->n_rows / 64 + 1);
    sampler->scratch = LT_NEW(&sampler->arena, double, n_workers * sampler->scratch_size);
    sampler->columns = LT_NEW(&sampler->arena, double *, n_workers * model->n_slots);
    if (sampler->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0, first = 0; first < draw->n_rows; i++) {
        sampler->opens[first / 64] |= (uint64_t)(i || !draw->continues) << first % 64;
        first += draw->lengths ? draw->lengths[i] : draw->n_rows;
    }
    latens_status status = draw_states(sampler, error);
    if (!status)
        status =
            lt_parallel_parts("sampling", n_tasks, n_workers, draw_observations, sampler, error);
    for (size_t p = 0; p < model->n_parts && draw->observations && !status; p++) {
        if (model->parts[p].lags)
            add_lags(sampler, &model->parts[p]);
    }
    return status;
}

latens_status latens_hmm_sample(const latens_hmm *model, const latens_hmm_draw *draw,
                                latens_error *error)
{
    if (draw->continues && !latens_hmm_is_first_order(model))
        return lt_fail(error, LATENS_INPUT,
                       "a model with history, lags or dwell times cannot go on from a state alone");
    if (draw->continues && (size_t)draw->previous_state >= model->n_states)
        return lt_fail(error, LATENS_INPUT, "previous_state is %d, but there are %zu states",
                       draw->previous_state, model->n_states);
    struct sampler sampler = {model, draw, .stream = lt_stream_from_seed(draw->seed)};
    latens_status status = lt_check_lengths(draw->lengths, draw->n_sequences, draw->n_rows, error);
    if (!status)
        status = lt_hmm_inputs_open(&sampler.inputs, model, draw->inputs, draw->n_rows,
                                    &sampler.arena, error);
    if (!status)
        status = run(&sampler, error);
    lt_arena_free(&sampler.arena);
    return status;
}
