#include "hmm/lagged.h"

#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "hmm/expand.h"
#include "hmm/steps.h"

#include <string.h>

/* Matrix products pay once both the lag and the rows are this many for each state. */
enum { DEEP = 32 };

struct blocks {
    lt_lagged_rows rows;
    size_t first, count;
    bool deep;
    size_t task_rows, work_size;
    double *work, *lagged;
};

/* Lists the edges that are not zero, with probabilities that add up as the chain's do. */
static void list_edges(lt_lagged_rows *rows)
{
    const latens_hmm *model = rows->model;
    const size_t n_edges = lt_hmm_n_edges(model);
    const bool varies = model->spec.n_covariates;
    for (size_t e = 0, first = 0; e < n_edges; e++) {
        const lt_edge edge = lt_hmm_edge(model, e);
        if (!varies)
            rows->steps[rows->n_edges] = model->steps[edge.place];
        rows->edges[rows->n_edges] = edge;
        rows->n_edges += varies || model->steps[edge.place] > 0;
        if (varies || (e + 1 < n_edges && lt_hmm_edge(model, e + 1).from == edge.from))
            continue;
        const double divisor = lt_probability_divisor(rows->steps + first, rows->n_edges - first);
        for (; first < rows->n_edges; first++)
            rows->steps[first] /= divisor;
    }
}

static void read_steps(const lt_hmm_run *run, const lt_lagged_rows *rows, double *scratch)
{
    const size_t n_rows = run->job.n_rows;
    memset(rows->steps, 0, run->model->n_transitions * rows->pitch * sizeof(double));
    for (size_t row = 1; row < n_rows; row += LT_TILE) {
        const lt_tile_request tile = {NULL, run->offset + row, lt_min(LT_TILE, n_rows - row),
                                      scratch};
        const double *probs =
            LT_KERNELS(lt_step_kernels)->probabilities(run->model, run->data, &tile);
        for (size_t e = 0; e < run->model->n_transitions; e++)
            memcpy(rows->steps + e * rows->pitch + row, probs + e * LT_TILE,
                   tile.count * sizeof *probs);
    }
}

/* Gives every state of the chain, by way of the memory of the ratios. */
static latens_status filter(const lt_hmm_run *run, const lt_lagged_rows *rows, latens_error *error)
{
    const size_t n = rows->n_states, n_rows = run->job.n_rows;
    const lt_markov markov = lt_hmm_ungrouped(run->model);
    lt_chain_job job = run->job;
    job.markov = &markov;
    latens_status status = lt_chain_filter(&job, &(latens_filtered){.probs = rows->ratios}, error);
    for (size_t first = 0; first < n_rows && !status; first += LT_LAGGED_BLOCK) {
        for (size_t k = 0; k < n; k++) {
            for (size_t t = first; t < lt_min(first + LT_LAGGED_BLOCK, n_rows); t++)
                rows->filtered[k * rows->pitch + t] = rows->ratios[t * n + k];
        }
    }
    for (size_t k = 0; k < n; k++) {
        const size_t end = k * rows->pitch + n_rows, slack = rows->pitch - n_rows;
        memset(rows->filtered + end, 0, slack * sizeof(double));
        memset(rows->ratios + end, 0, slack * sizeof(double));
    }
    return status;
}

static latens_status smooth_block(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)error;
    const struct blocks *b = context;
    const struct lt_lagged_kernels *kernels = LT_KERNELS(lt_lagged_kernels);
    const size_t done = task * b->task_rows;
    (b->deep ? kernels->smooth_deep : kernels->smooth)(
        &b->rows, b->first + done, lt_min(b->task_rows, b->count - done),
        b->work + worker * b->work_size, b->lagged + done * b->rows.model->n_states);
    return LATENS_OK;
}

latens_status lt_hmm_smooth_lagged(const lt_hmm_run *run, size_t lag, size_t count, double *lagged,
                                   latens_error *error)
{
    const latens_hmm *model = run->model;
    const size_t n = model->markov.n_states, n_rows = run->job.n_rows;
    const size_t pitch = lt_round_up(n_rows, LT_LAGGED_BLOCK) + LT_LAGGED_BLOCK + LT_MOST_LANES;
    const bool deep = lt_min(lag, count) >= DEEP * n;
    const size_t task_rows = deep ? lag : LT_LAGGED_BLOCK;
    const size_t n_tasks = lt_ceil_div(count, task_rows), n_workers = lt_workers_for(n_tasks);
    const size_t work_size =
        2 * n * LT_LAGGED_BLOCK + (deep ? (lag + 2 * n) * lt_round_up(n, LT_MOST_LANES) : 0);
    const size_t n_steps =
        model->spec.n_covariates ? lt_times(model->n_transitions, pitch) : lt_hmm_n_edges(model);
    lt_arena arena = {0};
    double *memory = LT_NEW(&arena, double, lt_times(2 * n, pitch));
    double *scratch = LT_NEW(&arena, double, lt_hmm_steps_size(model));
    struct blocks b = {{model, n, lag, pitch, LT_NEW(&arena, lt_edge, lt_hmm_n_edges(model)), 0,
                        LT_NEW(&arena, double, n_steps), memory,
                        memory ? memory + n * pitch : NULL},
                       n_rows - count,
                       count,
                       deep,
                       task_rows,
                       work_size,
                       LT_NEW(&arena, double, n_workers *work_size),
                       lagged};
    latens_status status =
        arena.failed || !memory ? lt_fail_memory(error) : filter(run, &b.rows, error);
    if (!status) {
        list_edges(&b.rows);
        if (model->spec.n_covariates)
            read_steps(run, &b.rows, scratch);
        for (size_t first = 1; first < n_rows; first += LT_LAGGED_BLOCK)
            LT_KERNELS(lt_lagged_kernels)->divide(&b.rows, first, b.work);
        status = lt_parallel_parts("smooth", n_tasks, n_workers, smooth_block, &b, error);
    }
    lt_arena_free(&arena);
    return status;
}
