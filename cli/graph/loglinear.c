/* fit-loglinear and apply: conditional random fields on graphs given as tables of nodes and edges.
 */
#include "base/text.h"
#include "data/names.h"
#include "data/reader.h"
#include "learning.h"

#include <string.h>
#include <strings.h>

latens_status graph_read_numbers(cli_run *run, const cli_block *block, size_t first, size_t count,
                                 const double **matrix, latens_error *error)
{
    size_t n_rows = block->table.n_rows;
    double *values = LT_NEW(&run->arena, double, lt_times(n_rows, count));
    double *column = LT_NEW(&run->arena, double, n_rows);
    *matrix = values;
    latens_status status = run->arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t c = 0; c < count && !status; c++) {
        lt_reader reader;
        status = lt_reader_open(&reader, &block->table.columns[first + c], NULL, false, &run->arena,
                                error);
        if (!status)
            status = lt_read_numbers(&reader, 0, n_rows, column, error);
        for (size_t row = 0; row < n_rows && !status; row++)
            values[row * count + c] = column[row];
    }
    return cli_locate(block, status, error);
}

/* The table of nodes or of edges. Its block has the leading columns, any kind, and the features. */
typedef struct sheet {
    const char *leading[2]; /* the label, or the two ends */
    size_t n_leading;
    latens_loglinear_part *form; /* with names, the features to read; else it gets all the rest */
    const cli_block *block;
    latens_example_part all;
    int64_t *ends;
} sheet;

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

static latens_status select_columns(cli_run *run, cli_input *input, cli_list ignore, sheet *sheet,
                                    bool *has_kinds, latens_error *error)
{
    const cli_header *header = cli_input_header(input);
    if (!header->names)
        return lt_fail(error, LATENS_INPUT, "%s: the columns need names", header->file);
    bool *taken = cli_need(run, header->n_columns, sizeof *taken);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < sheet->n_leading && !status; i++)
        status =
            select_column(input, sheet->leading[i],
                          sheet->n_leading == 1 ? CLI_AS_LABELS : CLI_AS_NUMBERS, taken, error);
    for (size_t c = 0; c < header->n_columns && !status; c++) {
        for (size_t i = 0; i < ignore.count; i++)
            taken[c] |= !strcasecmp(header->names[c], ignore.items[i]);
        if (!taken[c] && !*has_kinds && (*has_kinds = !strcasecmp(header->names[c], "kind")))
            status = select_column(input, header->names[c], CLI_AS_NUMBERS, taken, error);
    }
    latens_loglinear_part *form = sheet->form;
    if (!form->features) {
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
        cli_note(run, "features in %s: %s", header->file,
                 count ? lt_list_names(names, count).chars : "none");
    }
    for (size_t i = 0; i < form->n_features && !status; i++)
        status = select_column(input, form->features[i], CLI_AS_NUMBERS, taken, error);
    return status;
}

static latens_status read_sheet(cli_run *run, const char *path, cli_list ignore, sheet *sheet,
                                latens_error *error)
{
    cli_request request = {
        .path = path, .by = run->by, .columns = {sheet->leading, sheet->n_leading}};
    cli_input *input;
    bool has_kinds = false;
    latens_status status = cli_input_open(run, request, &input, error);
    if (status || (status = select_columns(run, input, ignore, sheet, &has_kinds, error)) ||
        (status = cli_input_read(input, (cli_extent){0}, &sheet->block, error)))
        return status;
    sheet->all.count = sheet->block->table.n_rows;
    if (sheet->n_leading == 2)
        status = read_positions(run, sheet->block, 0, 2, &sheet->ends, error);
    if (!status && has_kinds) {
        int64_t *read;
        uint32_t *kinds = cli_need(run, sheet->all.count, sizeof *kinds);
        status = read_positions(run, sheet->block, sheet->n_leading, 1, &read, error);
        for (size_t i = 0; i < sheet->all.count; i++)
            kinds[i] = (uint32_t)read[i];
        sheet->all.kinds = kinds;
    }
    return status ? status
                  : graph_read_numbers(run, sheet->block, sheet->n_leading + has_kinds,
                                       sheet->form->n_features, &sheet->all.features, error);
}

static latens_example_part part_of(const sheet *sheet, size_t sequence)
{
    size_t first = sheet->block->starts[sequence];
    return (latens_example_part){sheet->block->starts[sequence + 1] - first,
                                 sheet->all.features + first * sheet->form->n_features,
                                 sheet->all.kinds ? sheet->all.kinds + first : NULL};
}

static latens_status pair_up(cli_run *run, const sheet *nodes, const sheet *edges,
                             latens_loglinear_data *data, latens_error *error)
{
    data->n_examples = run->by ? nodes->block->table.n_sequences : 1;
    latens_example *examples = cli_need(run, data->n_examples, sizeof *examples);
    data->examples = examples;
    if (!run->by) {
        examples[0] = (latens_example){nodes->all, edges->all, edges->ends};
        return LATENS_OK;
    }
    lt_names ids;
    latens_status status =
        lt_names_index(&ids, nodes->block->ids, data->n_examples, "example", &run->arena, error);
    for (size_t i = 0; i < data->n_examples; i++)
        examples[i].nodes = part_of(nodes, i);
    for (size_t s = 0; edges->all.count && s < edges->block->table.n_sequences && !status; s++) {
        size_t i = lt_names_find(&ids, edges->block->ids[s]), first = edges->block->starts[s];
        if (i == SIZE_MAX || examples[i].ends)
            return cli_locate(edges->block,
                              lt_fail_at_row(error, LATENS_INPUT, first,
                                             "no nodes have the %s \"%s\"", run->by,
                                             edges->block->ids[s]),
                              error);
        examples[i].edges = part_of(edges, s);
        examples[i].ends = edges->ends + 2 * first;
    }
    return status;
}

static latens_status write_fitted(cli_run *run, const latens_loglinear *model,
                                  const latens_graph_fit_report *report, latens_error *error)
{
    char *text;
    lt_json_writer *json;
    latens_status status = latens_loglinear_to_json(model, &text, error);
    bool reports = cli_given(run, "json");
    if (!status && (run->output_path || !reports)) {
        run->json = false;
        status = cli_write_text(run, text, strlen(text), error);
    }
    if (!status && reports && !(status = graph_turn_to_report(run, error)) &&
        !(status = cli_write_json(run, &json, error))) {
        graph_json_fit(json, report);
        lt_json_verbatim(json, "model", text, strlen(text) - 1);
    }
    latens_free(text);
    return status;
}

static latens_status run_fit(cli_run *run, latens_error *error)
{
    latens_graph_fit_options options = latens_loglinear_fit_defaults();
    latens_loglinear_data data = {0};
    sheet nodes = {{"label"}, 1, .form = &data.form.nodes};
    sheet edges = {{"from", "to"}, 2, .form = &data.form.edges};
    cli_list ignore = {0};
    const char *states = NULL;
    const cli_option own[] = {
        {"label", CLI_TEXT, &nodes.leading[0], "COLUMN", "the column of labels"},
        {"states", CLI_TEXT, &states, "A,B", "the states; by default the labels that occur"},
        {"coupling", CLI_TEXT, &data.coupling, "NAME", "full, symmetric or potts tables of edges"},
        {"ignore", CLI_LIST, &ignore, "COLUMN", "a column that is no feature"},
        {0}};
    graph_parse_fit(run, own, &options);
    cli_list names = states ? cli_split(run, states) : (cli_list){0};
    data.form.states = names.items;
    data.form.n_states = names.count;
    latens_status status = read_sheet(run, run->arguments.items[0], ignore, &nodes, error);
    if (status || (status = read_sheet(run, run->arguments.items[1], ignore, &edges, error)) ||
        (status = pair_up(run, &nodes, &edges, &data, error)))
        return status;
    data.labels = nodes.block->table;
    data.labels.n_columns = 1;
    latens_loglinear *model;
    latens_graph_fit_report report;
    status = latens_loglinear_fit(&data, &options, &model, &report, error);
    if (status)
        return error->row == LATENS_NO_ROW ? status : cli_locate(nodes.block, status, error);
    graph_note_fit(run, &report);
    status = write_fitted(run, model, &report, error);
    latens_loglinear_destroy(model);
    return status;
}

static latens_status run_apply(cli_run *run, latens_error *error)
{
    const char *format = NULL;
    cli_parse(run, (cli_option[]){{"format", CLI_TEXT, &format, "NAME",
                                   "uai or dot; by default as -o ends, or else uai"},
                                  {0}});
    latens_loglinear *model;
    latens_status status = latens_loglinear_load(run->arguments.items[0], &model, error);
    if (status)
        return status;
    latens_loglinear_spec spec = latens_loglinear_describe(model);
    sheet nodes = {.form = &spec.nodes}, edges = {{"from", "to"}, 2, .form = &spec.edges};
    latens_graph *graph = NULL;
    status = read_sheet(run, run->arguments.items[1], (cli_list){0}, &nodes, error);
    if (!status)
        status = read_sheet(run, run->arguments.items[2], (cli_list){0}, &edges, error);
    if (!status && (status = latens_loglinear_graph(
                        model, &(latens_example){nodes.all, edges.all, edges.ends}, &graph, error)))
        status = error->row == LATENS_NO_ROW ? status : cli_locate(nodes.block, status, error);
    if (!status)
        status = graph_write_model(run, graph, format, error);
    latens_graph_destroy(graph);
    latens_loglinear_destroy(model);
    return status;
}

const cli_command graph_fit_loglinear_command = {
    .name = "fit-loglinear",
    .arguments = "NODES EDGES",
    .summary = "learn a conditional random field from labelled graphs",
    .details = "NODES has a row for each node, with its label. EDGES has the columns from and to,\n"
               "which count an example's nodes from 0. In both, --by tells examples apart, rows\n"
               "with the same number in a column named kind share weights, and the other columns,\n"
               "apart from ids and dates, are features.",
    .example = "latens graph fit-loglinear examples/plots.csv examples/borders.csv -o blight.json",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_CHECKPOINT,
    .run = run_fit};

const cli_command graph_apply_command = {
    .name = "apply",
    .arguments = "MODEL.json NODES EDGES",
    .summary = "the Markov network that a fitted log-linear model makes of one graph",
    .details = "The tables are those of fit-loglinear, and need no labels.",
    .example = "latens graph fit-loglinear examples/plots.csv examples/borders.csv -o blight.json\n"
               "latens graph apply blight.json examples/plots.csv examples/borders.csv -o farm.uai",
    .takes = CLI_TAKES_DATA,
    .run = run_apply};
