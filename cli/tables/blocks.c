/* Cutting the rows in hand into blocks. */
#include "tables/source.h"
#include "tables/values.h"

#include <string.h>

bool cli_add_sequence(cli_input *input, const char *name, size_t length)
{
    if (!lt_reserve(&input->sequences, &input->sequences_capacity, input->n_sequences + 1,
                    sizeof *input->sequences))
        return false;
    input->sequences[input->n_sequences++] =
        (cli_sequence){input->first_row + input->n_rows, input->names.length};
    lt_text_add(&input->names, name, length);
    lt_text_add(&input->names, "", 1);
    return !input->names.failed;
}

static void drop_front(void *array, size_t dropped, size_t *count, size_t size)
{
    *count -= dropped;
    if (dropped && *count)
        memmove(array, (char *)array + dropped * size, *count * size);
}

static void drop_values(cli_store *store, size_t dropped, size_t n_rows)
{
    drop_front(store->values, dropped, &n_rows, cli_type_size(store->type));
    if (store->use != CLI_USE_TEXT)
        return;
    size_t *starts = store->values, shift = n_rows ? starts[0] : store->chars.length;
    drop_front(store->chars.chars, shift, &store->chars.length, 1);
    for (size_t i = 0; i < n_rows; i++)
        starts[i] -= shift;
}

/* Forgets all that comes before the block to be. */
static void drop_used(cli_input *input)
{
    size_t dropped = input->block_row - input->first_row, old_lines = 0;
    for (size_t i = 0; i < input->n_stores && dropped; i++)
        drop_values(&input->stores[i], dropped, input->n_rows);
    input->first_row += dropped;
    input->n_rows -= dropped;
    while (old_lines + 1 < input->n_lines && input->lines[old_lines + 1].row <= input->first_row)
        old_lines++;
    drop_front(input->lines, old_lines, &input->n_lines, sizeof *input->lines);
    if (!input->next_sequence)
        return;
    drop_front(input->sequences, input->next_sequence, &input->n_sequences, sizeof(cli_sequence));
    input->next_sequence = 0;
    size_t shift = input->n_sequences ? input->sequences[0].name : input->names.length;
    drop_front(input->names.chars, shift, &input->names.length, 1);
    for (size_t i = 0; i < input->n_sequences; i++)
        input->sequences[i].name -= shift;
}

/* Reads until the file ends or the rows in hand go past `end`, and a sequence starts there or later
 * if it must. */
static latens_status read_past(cli_input *input, size_t end, bool whole_sequences,
                               latens_error *error)
{
    latens_status status = LATENS_OK;
    while (!status && !input->ended) {
        size_t n_sequences = input->n_sequences;
        if (input->first_row + input->n_rows > end &&
            (!whole_sequences || (n_sequences && input->sequences[n_sequences - 1].row >= end)))
            break;
        drop_used(input);
        status = input->format->read(input, error);
    }
    return status;
}

static latens_status start(cli_input *input, latens_error *error)
{
    input->started = true;
    input->block.input = input;
    latens_status status = cli_add_unselected(input, error);
    if (!status && !input->block.has_positions && !cli_add_sequence(input, "", 0))
        status = lt_fail_memory(error);
    if (status || !input->request.by)
        return status;
    status = read_past(input, SIZE_MAX, false, error);
    return status ? status : cli_group_rows(input, error);
}

const char *cli_column_name(cli_input *input, size_t column)
{
    const char *name = input->header.names ? input->header.names[column]
                                           : lt_arena_printf(&input->block_arena, "%zu", column);
    return name ? name : "";
}

static void show_columns(cli_input *input)
{
    cli_block *block = &input->block;
    lt_arena *arena = &input->block_arena;
    size_t skipped = input->block_row - input->first_row;
    latens_column *columns = LT_NEW(arena, latens_column, input->n_selected);
    cli_kept *kept = LT_NEW(arena, cli_kept, block->n_kept);
    for (size_t i = 0; i < input->n_selected + block->n_kept && !arena->failed; i++) {
        static const char *const no_labels[1];
        cli_store *store = &input->stores[i];
        arena->failed |= !cli_store_reserve(store, 0);
        const void *values = (char *)store->values + skipped * cli_type_size(store->type);
        if (i >= input->n_selected) {
            kept[i - input->n_selected] =
                (cli_kept){cli_column_name(input, store->column), store->chars.chars, values};
            continue;
        }
        columns[i] =
            (latens_column){.name = input->header.names ? input->header.names[store->column] : NULL,
                            .values = values,
                            .type = store->type,
                            .n_labels = store->labels.count};
        if (store->use == CLI_USE_LABELS)
            columns[i].labels = store->labels.count ? store->labels.texts : no_labels;
    }
    block->table.columns = columns;
    block->table.n_columns = input->n_selected;
    block->table.codes = input->run->data.codes;
    block->kept = kept;
    if (input->request.by)
        block->id_name = cli_column_name(input, input->by_column);
}

static void show_sequences(cli_input *input, size_t count, size_t end)
{
    cli_block *block = &input->block;
    const cli_sequence *sequences = input->sequences + input->next_sequence;
    size_t *starts = LT_NEW(&input->block_arena, size_t, count + 1);
    size_t *lengths = LT_NEW(&input->block_arena, size_t, count);
    const char **ids = LT_NEW(&input->block_arena, const char *, count);
    if (input->block_arena.failed)
        return;
    starts[0] = 0;
    for (size_t i = 0; i < count; i++) {
        starts[i + 1] = (i + 1 < count ? sequences[i + 1].row : end) - input->block_row;
        lengths[i] = starts[i + 1] - starts[i];
        ids[i] = input->names.chars + sequences[i].name;
    }
    block->starts = starts;
    block->ids = block->id_name ? ids : NULL;
    block->offset = count ? input->block_row - sequences[0].row : 0;
    block->table.lengths = lengths;
    block->table.n_sequences = count;
    block->table.n_rows = end - input->block_row;
}

latens_status cli_input_read(cli_input *input, cli_extent extent, const cli_block **result,
                             latens_error *error)
{
    cli_block *block = &input->block;
    *result = block;
    size_t n_sequences = block->table.n_sequences;
    block->n_repeated =
        block->unfinished ? lt_min(extent.overlap, block->table.lengths[n_sequences - 1]) : 0;
    input->block_row = input->next_row - block->n_repeated;
    size_t end = extent.rows && !input->request.by ? input->next_row + extent.rows : SIZE_MAX;
    latens_status status = input->started ? LATENS_OK : start(input, error);
    if (!status)
        status = read_past(input, end, extent.whole_sequences, error);
    if (status)
        return status;

    size_t after = input->next_sequence, in_hand = input->first_row + input->n_rows;
    while (after < input->n_sequences && input->sequences[after].row < end)
        after++;
    size_t boundary = after < input->n_sequences ? input->sequences[after].row : in_hand;
    end = extent.whole_sequences ? boundary : lt_min(end, in_hand);
    block->last = input->ended && end == in_hand && after == input->n_sequences;
    block->unfinished = end < boundary;

    lt_arena_free(&input->block_arena);
    show_columns(input);
    show_sequences(input, after - input->next_sequence, end);
    input->next_row = end;
    input->next_sequence = after - block->unfinished;
    return input->block_arena.failed ? lt_fail_memory(error) : cli_check_series(input, error);
}
