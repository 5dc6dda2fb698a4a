#include "bayes/statistics.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "bayes/kernels.h"

#include <math.h>
#include <string.h>

/* Rows are cut into at most MOST_TASKS equal stretches, whose statistics are merged in order. */
enum { MOST_TASKS = 256, MOST_TASK_DOUBLES = 1 << 22 };
/* The cells that are worth a task, and those that cost as much as starting a sequence. */
enum { TASK_CELLS = 64 * LT_BLOCK_ROWS, CELLS_IN_START = 512 };

void lt_statistics_add(const latens_prior *prior, double *into, const double *statistics,
                       double *work)
{
    const size_t n = prior->n_state;
    if (statistics[n + LT_TALLY_COUNT] == 0)
        return;
    if (into[n + LT_TALLY_COUNT] == 0) {
        memcpy(into, statistics, lt_statistics_size(prior) * sizeof *into);
        return;
    }
    const double loss = prior->pair->core->merge(prior, into, statistics, work);
    into[n + LT_TALLY_PEAK] += statistics[n + LT_TALLY_PEAK] - loss;
    into[n + LT_TALLY_COUNT] += statistics[n + LT_TALLY_COUNT];
}

lt_summarizer lt_summarizer_new(const latens_prior *prior, size_t n_rows, lt_arena *arena)
{
    return (lt_summarizer){lt_block_new(prior, lt_min(n_rows, LT_BLOCK_ROWS), arena),
                           LT_NEW(arena, double, lt_statistics_size(prior)),
                           LT_NEW(arena, double, prior->n_work)};
}

void lt_summarize_block(const latens_prior *prior, lt_summarizer *summarizer, double *statistics)
{
    const lt_block *block = &summarizer->block;
    const double count = LT_KERNELS(lt_row_kernels)->sum(block->n, block->weights);
    if (prior->layout.categorical) {
        for (size_t i = 0; i < block->n; i++)
            statistics[(int32_t)block->features[i]] += block->weights[i];
        statistics[prior->n_state + LT_TALLY_COUNT] += count;
        return;
    }
    double *part = memset(summarizer->statistics, 0, lt_statistics_size(prior) * sizeof *part);
    lt_kernels_of(prior)->summarize(prior, block, part);
    part[prior->n_state + LT_TALLY_COUNT] = count;
    lt_statistics_add(prior, statistics, part, summarizer->work);
}

/* A task's first sequence may have begun in an earlier task, so it goes to the task's own `head`.
 */
typedef struct summing {
    const lt_bayes_rows *rows;
    const size_t *starts;
    size_t n_sequences, task_rows;
    double *statistics, *heads;
    size_t *head_sequences;
    lt_summarizer *summarizers;
} summing;

static size_t sequence_of(const summing *job, size_t row)
{
    size_t low = 0, high = job->n_sequences;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(job->starts[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

static latens_status sum_stretch(void *context, size_t task, size_t worker, latens_error *error)
{
    const summing *job = context;
    const latens_prior *prior = job->rows->prior;
    const size_t size = lt_statistics_size(prior);
    lt_summarizer summarizer = job->summarizers[worker];
    size_t row = task * job->task_rows, sequence = sequence_of(job, row);
    const size_t end = lt_min(row + job->task_rows, job->starts[job->n_sequences]);
    double *statistics = job->heads + task * lt_round_up(size, LT_MOST_LANES);
    job->head_sequences[task] = sequence;
    while (row < end) {
        while (job->starts[sequence + 1] == row)
            statistics = job->statistics + ++sequence * size;
        const size_t count = lt_min(LT_BLOCK_ROWS, lt_min(end, job->starts[sequence + 1]) - row);
        latens_status status = lt_bayes_rows_load(job->rows, row, count, &summarizer.block, error);
        if (status || (status = lt_check_cancel(error)))
            return status;
        lt_summarize_block(prior, &summarizer, statistics);
        row += count;
    }
    return LATENS_OK;
}

latens_status lt_summarize_rows(const lt_bayes_rows *rows, bool pooled, double **statistics,
                                lt_arena *arena, latens_error *error)
{
    const latens_prior *prior = rows->prior;
    const size_t n_rows = rows->starts[rows->n_sequences], whole[] = {0, n_rows};
    const size_t size = lt_statistics_size(prior), head_size = lt_round_up(size, LT_MOST_LANES);
    const size_t most_tasks = lt_max(2, lt_min(MOST_TASKS, MOST_TASK_DOUBLES / size));
    const size_t n_sequences = pooled ? 1 : rows->n_sequences;
    const size_t row_cells = prior->n_features + CELLS_IN_START * n_sequences / (n_rows + 1);
    const size_t least_rows = lt_round_up(lt_ceil_div(TASK_CELLS, row_cells), LT_BLOCK_ROWS);
    summing job = {.rows = rows,
                   .starts = pooled ? whole : rows->starts,
                   .n_sequences = n_sequences,
                   .task_rows = lt_max(least_rows, lt_ceil_div(n_rows, most_tasks))};
    const size_t n_tasks = lt_ceil_div(n_rows, job.task_rows), n_workers = lt_workers_for(n_tasks);
    *statistics = job.statistics = LT_ZEROED(arena, double, lt_times(job.n_sequences, size));
    job.heads = LT_ZEROED(arena, double, n_tasks *head_size);
    job.head_sequences = LT_NEW(arena, size_t, n_tasks);
    job.summarizers = LT_NEW(arena, lt_summarizer, n_workers);
    for (size_t w = 0; w < n_workers && !arena->failed; w++)
        job.summarizers[w] = lt_summarizer_new(prior, n_rows, arena);
    if (arena->failed)
        return lt_fail_memory(error);
    latens_status status = lt_parallel_for(n_tasks, n_workers, sum_stretch, &job, error);
    for (size_t task = 0; task < n_tasks && !status; task++)
        lt_statistics_add(prior, job.statistics + job.head_sequences[task] * size,
                          job.heads + task * head_size, job.summarizers->work);
    return status;
}

double lt_log_evidence(const latens_prior *prior, const double *state, const double *statistics,
                       double *work)
{
    return statistics[prior->n_state + LT_TALLY_COUNT] > 0
               ? prior->pair->core->log_evidence(prior, state, statistics, work)
               : 0;
}

void lt_state_after(const latens_prior *prior, const double *statistics, double *after,
                    double *work)
{
    memcpy(after, prior->state, prior->n_state * sizeof *after);
    prior->pair->core->merge(prior, after, statistics, work);
}

latens_status lt_absorb(const latens_prior *prior, const double *statistics,
                        latens_prior **posterior, double *log_evidence, latens_error *error)
{
    double *after = lt_alloc(prior->n_state + prior->n_work, sizeof *after);
    if (!after)
        return lt_fail_memory(error);
    double *work = after + prior->n_state;
    latens_status status = LATENS_OK;
    if (log_evidence &&
        isnan(*log_evidence = lt_log_evidence(prior, prior->state, statistics, work)))
        status = lt_fail(error, LATENS_INPUT, "the evidence overflows; rescale the data");
    if (posterior && !status) {
        lt_state_after(prior, statistics, after, work);
        status = lt_prior_with_state(prior, after, posterior, error);
    }
    lt_free(after);
    return status;
}
