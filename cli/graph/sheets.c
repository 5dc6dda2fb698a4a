#include "graph/sheets.h"

#include "base/text.h"
#include "data/names.h"
#include "data/spelling.h"
#include "data/table.h"

#include <latens/labels.h>
#include <string.h>

cli_option graph_ignore_option(graph_sheets *sheets)
{
    return (cli_option){"ignore", CLI_LIST, &sheets->ignore, "COLUMN",
                        "a column that is no feature and no id; may be repeated"};
}

static latens_status read_positions(cli_run *run, const cli_block *block, size_t first,
                                    size_t count, int64_t **positions, latens_error *error)
{
    const double *values;
    latens_status status = graph_read_numbers(run, block, first, count, &values, error);
    *positions = cli_need(run, block->table.n_rows * count, sizeof **positions);
    for (size_t i = 0; i < block->table.n_rows * count && !status; i++) {
        if (!(values[i] >= 0 && values[i] <= UINT32_MAX) || values[i] != (uint32_t)values[i])
            return cli_locate(block,
                              lt_fail_at_row(error, LATENS_INPUT, i / count,
                                             "column \"%s\" is %g, but must be 0, 1, 2, ...",
                                             block->table.columns[first + i % count].name,
                                             values[i]),
                              error);
        (*positions)[i] = (int64_t)values[i];
    }
    return status;
}

static latens_status select_column(cli_input *input, const char *name, cli_kind kind, bool *taken,
                                   latens_error *error)
{
    size_t column;
    latens_status status = cli_input_find(input, name, &column, error);
    if (status)
        return status;
    taken[column] = true;
    return cli_input_select(input, column, kind, (cli_list){0}, error);
}

static bool names_nodes(const char *name)
{
    static const char *const names[] = {"id", "node", "node_id", "name"};
    return lt_is_one_of(name, names, LT_COUNT(names));
}

static latens_status choose_features(cli_run *run, const cli_header *header, const bool *taken,
                                     latens_loglinear_part *form, latens_error *error)
{
    const char **names = cli_need(run, header->n_columns, sizeof *names);
    size_t count = 0;
    for (size_t c = 0; c < header->n_columns; c++) {
        names[count] = header->names[c];
        count += !taken[c] && !header->is_key[c];
    }
    if (form->weights && count != form->n_features)
        return lt_fail(error, LATENS_INPUT, "%s has %zu features, but the model takes %zu",
                       header->file, count, form->n_features);
    form->features = names;
    form->n_features = count;
    cli_note(run, "features in %s: %s%s", header->file,
             count ? lt_list_names(names, count).chars : "none",
             count ? "; --ignore leaves one out" : "");
    return LATENS_OK;
}

typedef struct reading {
    cli_list ignore;
    cli_kind leading;
    bool seeks_ids;
    bool has_kinds, has_ids; /* found */
} reading;

static latens_status select_columns(cli_run *run, cli_input *input, graph_sheet *sheet,
                                    reading *how, latens_error *error)
{
    const cli_header *header = cli_input_header(input);
    if (!header->names)
        return lt_fail(error, LATENS_INPUT, "%s: the columns need names", header->file);
    bool *taken = cli_need(run, header->n_columns, sizeof *taken);
    const char *id = NULL;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < sheet->n_leading && !status; i++)
        status = select_column(input, sheet->leading[i], how->leading, taken, error);
    for (size_t c = 0; c < header->n_columns && !status; c++) {
        const char *name = header->names[c];
        for (size_t i = 0; i < how->ignore.count; i++)
            taken[c] |= lt_is_same_name(name, how->ignore.items[i]);
        if (taken[c] || (run->by && lt_is_same_name(name, run->by)))
            continue;
        if (!how->has_kinds && (how->has_kinds = lt_is_same_name(name, "kind")))
            status = select_column(input, name, CLI_AS_NUMBERS, taken, error);
        if (how->seeks_ids && names_nodes(name)) {
            taken[c] = true;
            id = id ? id : name;
        }
    }
    latens_loglinear_part *form = sheet->form;
    if (!status && !form->features)
        status = choose_features(run, header, taken, form, error);
    for (size_t i = 0; i < form->n_features && !status; i++)
        status = select_column(input, form->features[i], CLI_AS_NUMBERS, taken, error);
    how->has_ids = id;
    return status || !id ? status : select_column(input, id, CLI_AS_LABELS, taken, error);
}

static latens_status read_label(const cli_block *block, const latens_column *column, size_t row,
                                const char **label, latens_error *error)
{
    int32_t position = ((const int32_t *)column->values)[row];
    *label = position < 0 ? "" : column->labels[position];
    if (position >= 0)
        return LATENS_OK;
    return cli_locate(block,
                      lt_fail_at_row(error, LATENS_INPUT, row,
                                     "column \"%s\" is missing, but must name a node",
                                     column->name),
                      error);
}

static latens_status read_sheet(cli_run *run, const char *path, reading how, graph_sheet *sheet,
                                latens_error *error)
{
    cli_request request = {
        .path = path, .by = run->by, .columns = {sheet->leading, sheet->n_leading}};
    cli_input *input;
    latens_status status = cli_input_open(run, request, &input, error);
    if (status || (status = select_columns(run, input, sheet, &how, error)) ||
        (status = cli_input_read(input, (cli_extent){0}, &sheet->block, error)))
        return status;
    const latens_table *table = &sheet->block->table;
    sheet->all.count = table->n_rows;
    sheet->ids = how.has_ids ? cli_need(run, table->n_rows, sizeof *sheet->ids) : NULL;
    for (size_t i = 0; sheet->ids && i < table->n_rows && !status; i++)
        status = read_label(sheet->block, &table->columns[table->n_columns - 1], i, &sheet->ids[i],
                            error);
    if (!status && how.has_kinds) {
        int64_t *read;
        uint32_t *kinds = cli_need(run, sheet->all.count, sizeof *kinds);
        status = read_positions(run, sheet->block, sheet->n_leading, 1, &read, error);
        for (size_t i = 0; i < sheet->all.count; i++)
            kinds[i] = (uint32_t)read[i];
        sheet->all.kinds = kinds;
    }
    return status ? status
                  : graph_read_numbers(run, sheet->block, sheet->n_leading + how.has_kinds,
                                       sheet->form->n_features, &sheet->all.features, error);
}

static latens_example_part part_of(const graph_sheet *sheet, size_t sequence)
{
    size_t first = sheet->block->starts[sequence];
    return (latens_example_part){sheet->block->starts[sequence + 1] - first,
                                 sheet->all.features + first * sheet->form->n_features,
                                 sheet->all.kinds ? sheet->all.kinds + first : NULL};
}

/* Finds the ends of one sequence of edges among the ids of an example's nodes. */
static latens_status find_ends(cli_run *run, const graph_sheets *sheets, size_t example,
                               size_t sequence, int64_t *ends, latens_error *error)
{
    const cli_block *nodes = sheets->nodes.block, *edges = sheets->edges.block;
    const size_t first = 2 * edges->starts[sequence], count = 2 * edges->table.lengths[sequence];
    const char **wanted = cli_need(run, count, sizeof *wanted);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < count && !status; i++)
        status =
            read_label(edges, &edges->table.columns[i % 2], (first + i) / 2, &wanted[i], error);
    if (status)
        return status;
    status =
        latens_find_ids(sheets->nodes.ids + nodes->starts[example], nodes->table.lengths[example],
                        "node", wanted, count, ends + first, error);
    const char *column = nodes->table.columns[nodes->table.n_columns - 1].name;
    for (size_t i = 0; i < count && !status; i++) {
        if (ends[first + i] < 0)
            return cli_locate(
                edges,
                lt_fail_at_row(
                    error, LATENS_INPUT, (first + i) / 2,
                    "no node has the %s \"%s\"; if edges count the nodes from 0, add --ignore %s",
                    column, wanted[i], column),
                error);
    }
    return cli_locate(nodes, status, error);
}

static latens_status pair_up(cli_run *run, graph_sheets *sheets, int64_t *ends, latens_error *error)
{
    const cli_block *nodes = sheets->nodes.block, *edges = sheets->edges.block;
    sheets->n_examples = run->by ? nodes->table.n_sequences : 1;
    latens_example *examples = sheets->examples =
        cli_need(run, sheets->n_examples, sizeof *examples);
    lt_names names;
    latens_status status = run->by ? lt_names_index(&names, nodes->ids, sheets->n_examples,
                                                    "example", &run->arena, error)
                                   : LATENS_OK;
    for (size_t i = 0; i < sheets->n_examples; i++)
        examples[i].nodes = part_of(&sheets->nodes, i);
    for (size_t s = 0; edges->table.n_rows && s < edges->table.n_sequences && !status; s++) {
        size_t i = run->by ? lt_names_find(&names, edges->ids[s]) : 0, first = edges->starts[s];
        if (i == SIZE_MAX || examples[i].ends)
            return cli_locate(edges,
                              lt_fail_at_row(error, LATENS_INPUT, first,
                                             "no nodes have the %s \"%s\"", run->by, edges->ids[s]),
                              error);
        examples[i].edges = part_of(&sheets->edges, s);
        examples[i].ends = ends + 2 * first;
        if (sheets->nodes.ids)
            status = find_ends(run, sheets, i, s, ends, error);
    }
    return status;
}

latens_status graph_read_sheets(cli_run *run, const char *const *paths, graph_sheets *sheets,
                                latens_error *error)
{
    graph_sheet *nodes = &sheets->nodes, *edges = &sheets->edges;
    *edges = (graph_sheet){{"from", "to"}, 2, .form = edges->form};
    latens_status status = read_sheet(
        run, paths[0], (reading){sheets->ignore, CLI_AS_LABELS, .seeks_ids = true}, nodes, error);
    if (!status)
        status = read_sheet(
            run, paths[1],
            (reading){sheets->ignore, .leading = nodes->ids ? CLI_AS_LABELS : CLI_AS_NUMBERS},
            edges, error);
    if (status)
        return status;
    int64_t *ends = nodes->ids ? cli_need(run, 2 * edges->all.count, sizeof *ends) : NULL;
    if (!nodes->ids)
        status = read_positions(run, edges->block, 0, 2, &ends, error);
    return status ? status : pair_up(run, sheets, ends, error);
}
