/* Going through the data in blocks, and through a block in parts. */
#include "hmm/job.h"
#include "tables/values.h"

enum { BLOCK_CELLS = 1 << 19, FEWEST_ROWS = 1 << 13 };

size_t hmm_block_rows(const hmm_job *job, size_t width)
{
    size_t cells = width + latens_hmm_n_columns(job->model);
    return job->run->json ? 0 : lt_max(BLOCK_CELLS / cells, FEWEST_ROWS);
}

latens_status hmm_each_block(hmm_job *job, cli_extent extent, hmm_block_step step, void *context,
                             latens_error *error)
{
    for (;;) {
        latens_status status = cli_input_read(job->input, extent, &job->block, error);
        lt_arena_free(&job->block_arena);
        if (!status)
            status = step(job, context, error);
        if (status || job->block->last)
            return status;
        job->continues = job->block->unfinished;
    }
}

/* The new rows of sequences `first` to `end` - 1. */
static void slice(const cli_block *block, size_t first, size_t end, latens_column *columns,
                  hmm_part *part)
{
    part->first_sequence = first;
    part->first_row = first ? block->starts[first] : block->n_repeated;
    part->ends = end < block->table.n_sequences || !block->unfinished;
    part->table = block->table;
    part->table.n_rows = block->starts[end] - part->first_row;
    part->table.lengths = part->is_online ? NULL : block->table.lengths + first;
    part->table.n_sequences = end - first;
    part->table.columns = columns;
    for (size_t i = 0; i < block->table.n_columns; i++) {
        columns[i] = block->table.columns[i];
        columns[i].values =
            (const char *)columns[i].values + part->first_row * cli_type_size(columns[i].type);
    }
}

latens_status hmm_each_part(hmm_job *job, size_t lag, hmm_part_step step, void *context,
                            latens_error *error)
{
    const cli_block *block = job->block;
    latens_column *columns = LT_NEW(&job->block_arena, latens_column, block->table.n_columns);
    if (job->block_arena.failed)
        return lt_fail_memory(error);
    latens_status status =
        job->online ? LATENS_OK : latens_hmm_online_create(job->model, lag, &job->online, error);
    size_t count = block->table.n_sequences, n_whole = count - block->unfinished;
    for (size_t first = 0, end; first < count && !status; first = end) {
        bool continues = !first && job->continues;
        hmm_part part = {.is_online = lag || continues || first == n_whole};
        end = part.is_online ? first + 1 : n_whole;
        slice(block, first, end, columns, &part);
        if (!continues)
            latens_hmm_online_reset(job->online);
        status = step(job, &part, context, error);
        if (status && error->row != LATENS_NO_ROW)
            error->row += part.first_row;
        status = cli_locate(block, status, error);
    }
    return status;
}
