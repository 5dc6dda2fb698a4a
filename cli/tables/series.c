/* Signs that a table's rows are not the series that they are taken for: times that run backwards
 * or skip, and the ids of several series with no --by. */
#include "data/table.h"
#include "tables/source.h"

#include <math.h>

/* For each column, whether the command reads it as data or ids. NULL for lack of memory. */
static const bool *find_taken(const cli_input *input)
{
    bool *is_taken = LT_ZEROED(&input->run->arena, bool, input->header.n_columns);
    for (size_t i = 0; is_taken && i < input->n_selected; i++)
        is_taken[input->stores[i].column] |= input->stores[i].use != CLI_USE_TIMES;
    if (is_taken && input->request.by)
        is_taken[input->by_column] = true;
    return is_taken;
}

/* Adds a store for each way that the times may be read. */
static latens_status watch_times(cli_input *input, struct cli_watched_times *times, size_t column,
                                 latens_times kind, latens_error *error)
{
    *times =
        (struct cli_watched_times){column, {.kind = column == SIZE_MAX ? LATENS_NOT_TIMES : kind}};
    for (size_t way = 0; way < LATENS_DATE_WAYS && times->order.kind; way++) {
        if (!(lt_max(input->date_ways[column], 1) >> way & 1))
            continue;
        latens_status status = cli_add_store(input, column, CLI_USE_ORDER, (cli_list){0}, error);
        if (status)
            return status;
        input->stores[input->n_stores - 1].way = way;
    }
    return LATENS_OK;
}

static bool may_hold_ids(const cli_input *input, size_t column)
{
    const cli_header *header = &input->header;
    return !input->request.by && !header->is_date[column] &&
           (column == input->stacked_ids ||
            (header->names && latens_names_series(header->names[column])));
}

latens_status cli_watch_series(cli_input *input, latens_error *error)
{
    const cli_header *header = &input->header;
    size_t first[] = {SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX}; /* column of each latens_times */
    if (!input->request.is_series || input->run->data.any_order ||
        input->format != &cli_text_format)
        return LATENS_OK;
    const bool *is_taken = find_taken(input);
    if (!is_taken)
        return lt_fail_memory(error);
    size_t declared =
        input->n_selected && input->stores->use == CLI_USE_TIMES ? input->stores->column : SIZE_MAX;
    for (size_t i = header->n_columns; i-- > 0;) {
        if (is_taken[i] || input->request.checks_own_times ||
            (declared != SIZE_MAX && i != declared))
            continue;
        if (header->is_date[i])
            first[LATENS_TIMES_DAYS] = i;
        else if (header->names)
            first[latens_names_times(header->names[i])] = i;
    }
    struct cli_watched_times *times = input->watch.times;
    latens_times kind =
        first[LATENS_TIMES_DAYS] == SIZE_MAX ? LATENS_TIMES_RISING : LATENS_TIMES_DAYS;
    latens_status status = watch_times(input, &times[0], first[kind], kind, error);
    if (!status && kind != LATENS_TIMES_DAYS)
        status =
            watch_times(input, &times[1], first[LATENS_TIMES_CYCLING], LATENS_TIMES_CYCLING, error);
    for (size_t i = 0; i < header->n_columns && !status; i++) {
        if (!is_taken[i] && i != declared && may_hold_ids(input, i))
            status = cli_add_store(input, i, CLI_USE_HASHES, (cli_list){0}, error);
    }
    return status;
}

static const double *values_in_block(const cli_input *input, const cli_store *store)
{
    return (const double *)store->values + (input->block_row - input->first_row);
}

/* The times run backwards from the row at which the last way to read them does. */
static size_t first_early(const cli_input *input, struct cli_watched_times *times, size_t start,
                          size_t end)
{
    size_t n_sound = 0;
    for (const cli_store *store = input->stores; store < input->stores + input->n_stores; store++) {
        if (store->use == CLI_USE_ORDER && store->column == times->column)
            n_sound =
                lt_max(n_sound, lt_order_scan(&times->order, store->way,
                                              values_in_block(input, store) + start, end - start));
    }
    return start + n_sound;
}

static latens_status refuse_times(cli_input *input, const struct cli_watched_times *times,
                                  size_t row, latens_error *error)
{
    const char *fault = latens_order_skipped(&times->order)
                            ? "skips many steps; add empty rows for them"
                            : "runs backwards; put the oldest row first";
    return cli_locate(&input->block,
                      lt_fail_at_row(error, LATENS_INPUT, row,
                                     "column \"%s\" %s%s, or take the rows as they lie with "
                                     "--any-order",
                                     cli_column_name(input, times->column), fault,
                                     input->request.by ? "" : ", tell series apart with --by"),
                      error);
}

static latens_status check_order(cli_input *input, struct cli_watched_times *times,
                                 latens_error *error)
{
    const cli_block *block = &input->block;
    for (size_t s = 0; s < block->table.n_sequences && times->order.kind; s++) {
        if (s || !block->offset)
            latens_order_restart(&times->order);
        size_t end = block->starts[s + 1];
        size_t row = first_early(input, times, s ? block->starts[s] : block->n_repeated, end);
        if (row < end)
            return refuse_times(input, times, row, error);
    }
    return LATENS_OK;
}

/* Ids that are all alike, or all different, are those of one series or of its rows. */
static latens_status check_ids(cli_input *input, cli_store *store, latens_error *error)
{
    const cli_block *block = &input->block;
    const double *hashes = values_in_block(input, store);
    for (size_t row = block->n_repeated; row < block->table.n_rows; row++) {
        if (isnan(hashes[row]))
            continue;
        if (!store->has_id)
            store->first_id = hashes[row];
        else
            *(hashes[row] == store->first_id ? &store->id_recurs : &store->id_changes) = true;
        store->has_id = true;
        if (store->id_recurs && store->id_changes)
            return cli_locate(block,
                              lt_fail_at_row(error, LATENS_INPUT, row,
                                             "column \"%s\" seems to tell several series apart; "
                                             "name it with --by, or take the rows as one series "
                                             "with --any-order",
                                             cli_column_name(input, store->column)),
                              error);
    }
    return LATENS_OK;
}

latens_status cli_check_series(cli_input *input, latens_error *error)
{
    latens_status status = LATENS_OK;
    if (!input->block.table.n_rows)
        return status;
    for (size_t i = 0; i < LT_COUNT(input->watch.times) && !status; i++)
        status = check_order(input, &input->watch.times[i], error);
    for (size_t i = 0; i < input->n_stores && !status; i++) {
        if (input->stores[i].use == CLI_USE_HASHES)
            status = check_ids(input, &input->stores[i], error);
    }
    return status;
}
