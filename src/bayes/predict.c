/* Predictive densities of rows. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "bayes/kernels.h"
#include "bayes/rows.h"

enum { TASK_ROWS = 16 * LT_BLOCK_ROWS };

typedef struct predicting {
    lt_bayes_rows rows;
    size_t n_rows;
    lt_block *blocks;
    double *out;
} predicting;

static latens_status predict_stretch(void *context, size_t task, size_t worker, latens_error *error)
{
    const predicting *job = context;
    const size_t end = lt_min((task + 1) * TASK_ROWS, job->n_rows);
    lt_block block = job->blocks[worker];
    _Alignas(LT_ALIGNMENT) double densities[LT_BLOCK_ROWS];
    for (size_t row = task * TASK_ROWS; row < end; row += block.n) {
        latens_status status =
            lt_bayes_rows_load(&job->rows, row, lt_min(LT_BLOCK_ROWS, end - row), &block, error);
        if (status)
            return status;
        lt_kernels_of(job->rows.prior)->predict(job->rows.prior, &block, densities);
        LT_KERNELS(lt_row_kernels)
            ->keep_weighted(block.n, densities, block.weights, job->out + row);
    }
    return LATENS_OK;
}

latens_status latens_bayes_log_predictive(const latens_prior *prior, const latens_bayes_data *data,
                                          double *log_densities, latens_error *error)
{
    lt_arena arena = {0};
    predicting job = {.n_rows = data->table.n_rows, .out = log_densities};
    const size_t n_tasks = lt_ceil_div(job.n_rows, TASK_ROWS), n_workers = lt_workers_for(n_tasks);
    job.blocks = LT_NEW(&arena, lt_block, n_workers);
    for (size_t w = 0; w < n_workers && !arena.failed; w++)
        job.blocks[w] = lt_block_new(prior, lt_min(job.n_rows, LT_BLOCK_ROWS), &arena);
    latens_status status = lt_bayes_rows_open(&job.rows, prior, data, "predictions", &arena, error);
    if (!status)
        status = lt_parallel_parts("predicting", n_tasks, n_workers, predict_stretch, &job, error);
    lt_arena_free(&arena);
    return status;
}
