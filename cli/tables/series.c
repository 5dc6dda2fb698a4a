/* Signs that a table's rows are not the series that they are taken for: times that run backwards,
 * as in a download with the newest row first, and the ids of several series with no --by. */
#include "base/text.h"
#include "tables/source.h"

#include <math.h>

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!lt_compare_folded(name, names[i]))
            return true;
    }
    return false;
}

/* Not "time" or "day", which may go round with the clock or the week. */
static bool names_times(const char *name)
{
    static const char *const names[] = {"date", "datetime", "timestamp", "year"};
    return is_one_of(name, names, LT_COUNT(names));
}

static bool names_series(const char *name)
{
    static const char *const places[] = {"",         "index",     "row",   "t",       "time",
                                         "day",      "week",      "month", "quarter", "period",
                                         "position", "pos",       "start", "end",     "chromStart",
                                         "chromEnd", "Unnamed: 0"};
    return latens_names_an_id(name) && !names_times(name) &&
           !is_one_of(name, places, LT_COUNT(places));
}

static bool is_spare(const cli_input *input, size_t column)
{
    for (size_t i = 0; i < input->n_selected; i++) {
        if (input->stores[i].column == column && input->stores[i].use != CLI_USE_TIMES)
            return false;
    }
    return !input->request.by || column != input->by_column;
}

latens_status cli_watch_series(cli_input *input, latens_error *error)
{
    const cli_header *header = &input->header;
    size_t dates = SIZE_MAX, times = SIZE_MAX, ids = SIZE_MAX;
    if (!input->request.is_series || input->run->data.any_order ||
        input->format != &cli_text_format)
        return LATENS_OK;
    size_t declared =
        input->n_selected && input->stores->use == CLI_USE_TIMES ? input->stores->column : SIZE_MAX;
    for (size_t i = header->n_columns; i-- > 0;) {
        if (!is_spare(input, i) || (declared != SIZE_MAX && i != declared))
            continue;
        if (header->is_date[i])
            dates = i;
        else if (header->names && names_times(header->names[i]))
            times = i;
        else if (header->names && names_series(header->names[i]) && !input->request.by)
            ids = i;
    }
    input->watch.latest = -INFINITY;
    times = dates == SIZE_MAX ? times : dates;
    latens_status status = LATENS_OK;
    if (times != SIZE_MAX)
        status = cli_add_store(input, times, CLI_USE_ORDER, (cli_list){0}, error);
    if (!status && ids != SIZE_MAX)
        status = cli_add_store(input, ids, CLI_USE_HASHES, (cli_list){0}, error);
    return status;
}

static latens_status check_order(cli_input *input, size_t column, const double *times,
                                 latens_error *error)
{
    const cli_block *block = &input->block;
    double latest = input->watch.latest;
    for (size_t s = 0; s < block->table.n_sequences; s++) {
        latest = s || !block->offset ? -INFINITY : latest;
        for (size_t row = s ? block->starts[s] : block->n_repeated; row < block->starts[s + 1];
             row++) {
            if (times[row] < latest - input->watch.slack)
                return cli_locate(
                    block,
                    lt_fail_at_row(error, LATENS_INPUT, row,
                                   "column \"%s\" runs backwards; put the oldest row first%s, or "
                                   "take the rows as they lie with --any-order",
                                   cli_column_name(input, column),
                                   input->request.by ? "" : ", tell series apart with --by"),
                    error);
            latest = times[row] > latest ? times[row] : latest;
        }
    }
    input->watch.latest = latest;
    return LATENS_OK;
}

/* Ids that are all alike, or all different, are those of one series or of its rows. */
static void note_ids(cli_input *input, size_t column, const double *hashes)
{
    const cli_block *block = &input->block;
    cli_series_watch *watch = &input->watch;
    if (watch->id_recurs && watch->id_changes)
        return;
    for (size_t row = block->n_repeated; row < block->table.n_rows; row++) {
        if (!row && !block->offset)
            watch->first_id = hashes[row];
        else
            *(hashes[row] == watch->first_id ? &watch->id_recurs : &watch->id_changes) = true;
    }
    const char *name = cli_column_name(input, column);
    if (watch->id_recurs && watch->id_changes)
        cli_note(input->run,
                 "latens: %s is read as one series; if column \"%s\" tells several apart, name it "
                 "with --by",
                 input->header.file, name);
}

latens_status cli_check_series(cli_input *input, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < input->n_stores && input->block.table.n_rows && !status; i++) {
        const cli_store *store = &input->stores[i];
        size_t skipped = input->block_row - input->first_row;
        if (store->use == CLI_USE_ORDER)
            status =
                check_order(input, store->column, (const double *)store->values + skipped, error);
        else if (store->use == CLI_USE_HASHES)
            note_ids(input, store->column, (const double *)store->values + skipped);
    }
    return status;
}
