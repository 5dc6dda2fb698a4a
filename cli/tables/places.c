/* Finding a block's rows in the file, for messages. */
#include "data/table.h"
#include "tables/source.h"
#include "tables/values.h"

#include <math.h>
#include <string.h>

size_t cli_sequence_of(const cli_block *block, size_t row)
{
    size_t low = 0, high = block->table.n_sequences;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(block->starts[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

size_t cli_file_row(const cli_block *block, size_t row)
{
    for (size_t i = 0; block->order && i < block->table.n_rows; i++) {
        if (block->order[i] == row)
            return i;
    }
    return row;
}

latens_status cli_locate(const cli_block *block, latens_status status, latens_error *error)
{
    if ((status != LATENS_INPUT && status != LATENS_IMPOSSIBLE) ||
        !strncmp(error->message, "checkpoint ", strlen("checkpoint ")))
        return status;
    const cli_input *input = block->input;
    const char *file = input->header.file;
    size_t row = error->row;
    if (row >= block->table.n_rows) {
        lt_error_within(error, "%s", file);
        return status;
    }
    latens_error cause = *error;
    const char *detail = cause.message + cause.detail;
    if (block->has_positions) {
        size_t sequence = cli_sequence_of(block, row);
        return lt_fail(error, status, "%s: sequence \"%s\", position %zu: %s", file,
                       block->ids[sequence],
                       row - block->starts[sequence] + (sequence ? 0 : block->offset), detail);
    }
    size_t file_row = input->block_row + cli_file_row(block, row);
    if (!input->n_lines)
        return lt_fail(error, status, "%s: row %zu: %s", file, file_row, detail);
    const cli_line_mark *mark = input->lines + input->n_lines - 1;
    while (mark->row > file_row)
        mark--;
    return lt_fail(error, status, "%s:%zu: %s", file, mark->line + file_row - mark->row, detail);
}

latens_status cli_refuse_gaps(const cli_block *block, size_t first, size_t count,
                              latens_error *error)
{
    for (size_t c = first; c < first + count; c++) {
        const latens_column *column = &block->table.columns[c];
        for (size_t row = 0; row < block->table.n_rows; row++) {
            if (isnan(cli_value_at(column, row)))
                return cli_locate(block,
                                  lt_fail_at_row(error, LATENS_INPUT, row,
                                                 "%s is missing, but is needed in every row",
                                                 lt_title_of(column).chars),
                                  error);
        }
    }
    return LATENS_OK;
}
