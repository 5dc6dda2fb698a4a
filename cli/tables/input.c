/* Opening a table, and choosing its columns. */
#include "formats/fasta.h"
#include "formats/npy.h"
#include "tables/source.h"
#include "tables/values.h"

#include <string.h>

bool cli_store_reserve(cli_store *store, size_t n_rows)
{
    size_t size = lt_times(lt_max(n_rows, 1), cli_type_size(store->type));
    return lt_reserve(&store->values, &store->capacity, size, 1);
}

void cli_store_free(cli_store *store)
{
    lt_free(store->values);
    lt_free(store->chars.chars);
    cli_labels_free(&store->labels);
}

static latens_status find_keys(cli_input *input, latens_error *error)
{
    cli_header *header = &input->header;
    bool *is_key = LT_NEW(&input->run->arena, bool, header->n_columns);
    bool *is_date = LT_NEW(&input->run->arena, bool, header->n_columns);
    if (header->names)
        input->by_name =
            lt_index_columns(header->names, header->n_columns, SIZE_MAX, &input->run->arena);
    if (input->run->arena.failed)
        return lt_fail_memory(error);
    header->is_key = is_key;
    header->is_date = is_date;
    for (size_t i = 0; i < header->n_columns; i++) {
        is_date[i] = input->date_ways && input->date_ways[i];
        is_key[i] = is_date[i] || (header->names && latens_names_an_id(header->names[i]));
    }
    cli_list keep = input->run->keep;
    for (size_t i = 0; i <= keep.count; i++) {
        const char *name = i < keep.count ? keep.items[i] : input->request.by;
        if (!name || (i < keep.count && (!*name || !input->request.passes_through)))
            continue;
        size_t column;
        latens_status status = cli_input_find(input, name, &column, error);
        if (status)
            return status;
        is_key[column] = true;
        input->by_column = column;
    }
    return LATENS_OK;
}

latens_status cli_input_open(cli_run *run, cli_request request, cli_input **opened,
                             latens_error *error)
{
    cli_spare_input(run, request.path);
    cli_input *input = *opened = LT_NEW(&run->arena, cli_input, 1);
    if (!input)
        return lt_fail_memory(error);
    *input = (cli_input){.run = run, .older = run->inputs, .request = request};
    run->inputs = input;
    input->known_columns =
        lt_index_columns(request.columns.items, request.columns.count, SIZE_MAX, &run->arena);
    input->known_symbols =
        lt_index_columns(request.symbols.items, request.symbols.count, SIZE_MAX, &run->arena);
    latens_status status = run->arena.failed ? lt_fail_memory(error)
                                             : lt_input_open(&input->file, request.path, error);
    if (!status)
        status = lt_input_fill(&input->file, 1, error);
    if (status)
        return status;
    const char *start = input->file.next;
    size_t size = lt_input_size(&input->file);
    input->header.file = input->file.name;
    input->format = lt_is_npy(start, size)                             ? &cli_npy_format
                    : lt_is_fasta(start, size) && !run->data.separator ? &cli_fasta_format
                                                                       : &cli_text_format;
    status = input->format->open(input, error);
    return status ? status : find_keys(input, error);
}

const cli_header *cli_input_header(const cli_input *input)
{
    return &input->header;
}

static bool names_are_utf8(const cli_header *header)
{
    for (size_t i = 0; i < header->n_columns; i++) {
        for (const char *c = header->names[i]; *c; c += lt_character_length(c)) {
            if (!lt_character_length(c))
                return false;
        }
    }
    return true;
}

latens_status cli_input_find(const cli_input *input, const char *name, size_t *column,
                             latens_error *error)
{
    const cli_header *header = &input->header;
    if (header->names) {
        latens_status status = lt_find_column(&input->by_name, name, column, error);
        if (status)
            lt_error_within(error, "%s%s", header->file,
                            names_are_utf8(header) ? "" : " is not UTF-8, so save it as that");
        return status;
    }
    size_t length = strspn(name, "0123456789");
    *column = 0;
    for (size_t i = 0; i < length && *column < header->n_columns; i++)
        *column = 10 * *column + (size_t)(name[i] - '0');
    if (length && !name[length] && *column < header->n_columns)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "%s: there is no column \"%s\"; with no header, the columns are numbered from 0 "
                   "to %zu",
                   header->file, name, header->n_columns - 1);
}

latens_status cli_add_store(cli_input *input, size_t column, cli_use use, cli_list declared,
                            latens_error *error)
{
    static const latens_type types[] = {[CLI_USE_LABELS] = LATENS_INT32,
                                        [CLI_USE_IDS] = LATENS_INT32,
                                        [CLI_USE_TEXT] = LATENS_UINT64,
                                        [CLI_USE_ORDER] = LATENS_FLOAT64,
                                        [CLI_USE_HASHES] = LATENS_FLOAT64};
    if (!lt_reserve(&input->stores, &input->stores_capacity, input->n_stores + 1,
                    sizeof(cli_store)))
        return lt_fail_memory(error);
    input->stores[input->n_stores++] =
        (cli_store){.column = column, .use = use, .declared = declared, .type = types[use]};
    return LATENS_OK;
}

latens_status cli_input_select(cli_input *input, size_t column, cli_kind kind, cli_list declared,
                               latens_error *error)
{
    input->n_selected++;
    return cli_add_store(input, column, (cli_use)kind, declared, error);
}

latens_status cli_input_select_named(cli_input *input, const char *name, cli_kind kind,
                                     latens_error *error)
{
    size_t column;
    latens_status status = cli_input_find(input, name, &column, error);
    return status ? status : cli_input_select(input, column, kind, (cli_list){0}, error);
}

latens_status cli_input_find_spare(const cli_input *input, cli_spare spare, size_t *columns,
                                   latens_error *error)
{
    const cli_header *header = &input->header;
    const bool takes_all = header->n_columns == spare.wanted + spare.n_taken && !input->request.by;
    size_t count = 0;
    for (size_t column = 0; column < header->n_columns; column++) {
        bool unused = takes_all || !header->is_key[column];
        for (size_t i = 0; i < spare.n_taken; i++)
            unused &= spare.taken[i] != column;
        if (unused && count++ < spare.wanted)
            columns[count - 1] = column;
    }
    if (count == spare.wanted)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "%s has %zu column%s to spare, but %s reads %zu; choose with --column%s%s",
                   header->file, count, count == 1 ? "" : "s", spare.reader, spare.wanted,
                   header->names ? " from " : " 0 or the like",
                   lt_list_names(header->names, header->names ? header->n_columns : 0).chars);
}

static latens_status add_kept(cli_input *input, latens_error *error)
{
    size_t n_columns = input->header.n_columns;
    cli_list keep = input->run->keep;
    bool *passes = LT_NEW(&input->run->arena, bool, n_columns);
    if (!passes)
        return lt_fail_memory(error);
    for (size_t i = 0; i < n_columns; i++)
        passes[i] = input->header.is_key[i] && !keep.count;
    for (size_t i = 0; i < input->n_selected; i++)
        passes[input->stores[i].column] = input->stores[i].use == CLI_USE_TIMES;
    latens_status status = LATENS_OK;
    for (size_t i = 0, column; i < keep.count && !status; i++) {
        if (*keep.items[i] && !(status = cli_input_find(input, keep.items[i], &column, error)))
            passes[column] = true;
    }
    if (input->request.by)
        passes[input->by_column] = false;
    for (size_t i = 0; i < n_columns && !status; i++) {
        if (passes[i])
            status = cli_add_store(input, i, CLI_USE_TEXT, (cli_list){0}, error);
    }
    return status;
}

latens_status cli_add_unselected(cli_input *input, latens_error *error)
{
    latens_status status = input->request.passes_through ? add_kept(input, error) : LATENS_OK;
    input->block.n_kept = input->n_stores - input->n_selected;
    if (!status)
        status = cli_watch_series(input, error);
    if (!status && input->request.by)
        status = cli_add_store(input, input->by_column, CLI_USE_IDS, (cli_list){0}, error);
    return status;
}

void cli_close_inputs(cli_run *run)
{
    for (cli_input *input = run->inputs; input; input = input->older) {
        if (input->state && input->format->close)
            input->format->close(input);
        for (size_t i = 0; i < input->n_stores; i++)
            cli_store_free(&input->stores[i]);
        lt_free(input->stores);
        lt_free(input->lines);
        lt_free(input->sequences);
        lt_free(input->names.chars);
        lt_arena_free(&input->block_arena);
        lt_input_close(&input->file);
    }
    run->inputs = NULL;
}
