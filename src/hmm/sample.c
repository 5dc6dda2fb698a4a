/* Drawing states, and then observations given them. Each draw depends on its row's number alone. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "data/table.h"
#include "hmm/model.h"

#include <math.h>

enum { BLOCK = 1024, TASK_ROWS = 16 * BLOCK };

struct sampler {
    const latens_hmm *model;
    const latens_hmm_draw *draw;
    lt_stream stream;
    lt_arena arena;
    /* For each state, and last for the start: running sums of where it leads, padded to `width`,
     * a power of two. Made on first use. */
    double **sums;
    size_t width;
    double *scratch;
    double **columns;
    size_t scratch_size;
};

/* From the last possible state on the sums are infinite, so that rounding cannot pass it. */
static const double *make_sums(struct sampler *sampler, size_t state)
{
    const size_t n = sampler->model->n_states;
    const double *probs =
        state < n ? sampler->model->transition + state * n : sampler->model->initial;
    double *sums = sampler->sums[state] = LT_NEW(&sampler->arena, double, sampler->width), sum = 0;
    size_t last = n - 1;
    while (probs[last] == 0)
        last--;
    for (size_t j = 0; sums && j < sampler->width; j++)
        sums[j] = j < last ? sum += probs[j] : INFINITY;
    return sums;
}

static latens_status draw_states(struct sampler *sampler, size_t first, size_t count, size_t state,
                                 latens_error *error)
{
    double uniforms[BLOCK];
    for (size_t row = first; row < first + count; row += BLOCK) {
        const size_t size = lt_min(BLOCK, first + count - row);
        lt_random_uniforms(sampler->stream, sampler->draw->rows_before + row, size, uniforms);
        for (size_t t = 0; t < size; t++) {
            const double *sums = sampler->sums[state];
            if (!sums && !(sums = make_sums(sampler, state)))
                return lt_fail_memory(error);
            state = 0;
            for (size_t half = sampler->width / 2; half; half /= 2)
                state += half * (size_t)(sums[state + half - 1] <= uniforms[t]);
            sampler->draw->states[row + t] = (int32_t)state;
        }
        latens_status status = lt_check_cancel(error);
        if (status)
            return status;
    }
    return LATENS_OK;
}

static latens_status draw_observations(void *context, size_t task, size_t worker,
                                       latens_error *error)
{
    (void)error;
    const struct sampler *sampler = context;
    const latens_hmm *model = sampler->model;
    const latens_hmm_draw *draw = sampler->draw;
    double *scratch = sampler->scratch + worker * sampler->scratch_size;
    double **columns = sampler->columns + worker * model->n_columns;
    const size_t end = lt_min(draw->n_rows, (task + 1) * TASK_ROWS);
    for (size_t first = task * TASK_ROWS; first < end; first += BLOCK) {
        const size_t size = lt_min(BLOCK, end - first);
        for (size_t p = 0; p < model->n_parts; p++) {
            const lt_hmm_part *part = &model->parts[p];
            const lt_source source = {.stream = lt_substream(sampler->stream, p),
                                      .first = draw->rows_before + first};
            for (size_t i = 0; i < part->n_columns; i++)
                columns[i] = scratch + i * BLOCK;
            lt_dist_draw(part->by_state, draw->states + first, size, source,
                         scratch + part->n_columns * BLOCK, columns);
            for (size_t i = 0; i < part->n_columns; i++) {
                double *target =
                    draw->observations + first * model->n_columns + part->first_column + i;
                for (size_t t = 0; t < size; t++)
                    target[t * model->n_columns] = columns[i][t];
            }
        }
    }
    return LATENS_OK;
}

static latens_status run(struct sampler *sampler, latens_error *error)
{
    const latens_hmm *model = sampler->model;
    const latens_hmm_draw *draw = sampler->draw;
    const size_t n_tasks = draw->observations ? lt_ceil_div(draw->n_rows, TASK_ROWS) : 0;
    const size_t n_workers = lt_workers_for(n_tasks);
    while (sampler->width < model->n_states)
        sampler->width *= 2;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        size_t size = part->n_columns * BLOCK + lt_dist_work_size(part->dist, part->dim);
        sampler->scratch_size = lt_max(sampler->scratch_size, size);
    }
    sampler->sums = LT_ZEROED(&sampler->arena, double *, model->n_states + 1);
    sampler->scratch = LT_NEW(&sampler->arena, double, n_workers * sampler->scratch_size);
    sampler->columns = LT_NEW(&sampler->arena, double *, n_workers * model->n_columns);
    latens_status status = sampler->arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t i = 0, first = 0; first < draw->n_rows && !status; i++) {
        const size_t count = draw->lengths ? draw->lengths[i] : draw->n_rows;
        const size_t state = !i && draw->continues ? (size_t)draw->previous_state : model->n_states;
        status = draw_states(sampler, first, count, state, error);
        first += count;
    }
    return status ? status : lt_parallel_for(n_tasks, n_workers, draw_observations, sampler, error);
}

latens_status latens_hmm_sample(const latens_hmm *model, const latens_hmm_draw *draw,
                                latens_error *error)
{
    if (draw->continues && (size_t)draw->previous_state >= model->n_states)
        return lt_fail(error, LATENS_INPUT, "previous_state is %d, but there are %zu states",
                       draw->previous_state, model->n_states);
    struct sampler sampler = {model, draw, lt_stream_from_seed(draw->seed), .width = 1};
    latens_status status = lt_check_lengths(draw->lengths, draw->n_sequences, draw->n_rows, error);
    if (!status)
        status = run(&sampler, error);
    lt_arena_free(&sampler.arena);
    return status;
}
