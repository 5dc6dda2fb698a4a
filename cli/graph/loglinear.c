/* fit-loglinear and apply: conditional random fields on graphs. */
#include "graph/sheets.h"

#include <string.h>

static latens_status write_fitted(cli_run *run, const latens_loglinear *model,
                                  const latens_graph_fit_report *report, latens_error *error)
{
    char *text;
    lt_json_writer *json;
    latens_status status = latens_loglinear_to_json(model, &text, error);
    if (!status && !(status = cli_write_model(run, text, &json, error)) && json) {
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
    graph_sheets sheets = {.nodes = {{"label"}, 1, .form = &data.form.nodes},
                           .edges.form = &data.form.edges};
    const char *states = NULL;
    const cli_option own[] = {
        {"label", CLI_TEXT, &sheets.nodes.leading[0], "COLUMN", "the column of labels"},
        {"states", CLI_TEXT, &states, "A,B", "the states (default: the labels that occur)"},
        {"coupling", CLI_TEXT, &data.coupling, "NAME", "full, symmetric or potts tables of edges"},
        graph_ignore_option(&sheets),
        {0}};
    graph_parse_fit(run, own, &options);
    cli_list names = states ? cli_split(run, states) : (cli_list){0};
    data.form.states = names.items;
    data.form.n_states = names.count;
    latens_status status = graph_read_sheets(run, run->arguments.items, &sheets, error);
    if (status)
        return status;
    data.examples = sheets.examples;
    data.n_examples = sheets.n_examples;
    data.labels = sheets.nodes.block->table;
    data.labels.n_columns = 1;
    latens_loglinear *model;
    latens_graph_fit_report report;
    status = latens_loglinear_fit(&data, &options, &model, &report, error);
    if (status)
        return cli_locate_row(sheets.nodes.block, status, error);
    graph_note_fit(run, &report);
    status = write_fitted(run, model, &report, error);
    latens_loglinear_destroy(model);
    return status;
}

static latens_status rename_variables(latens_graph **graph, const char *const *names,
                                      latens_error *error)
{
    latens_graph_spec spec = latens_graph_describe(*graph);
    spec.variables = names;
    latens_graph *renamed;
    latens_status status = latens_graph_create(&spec, &renamed, error);
    if (!status) {
        latens_graph_destroy(*graph);
        *graph = renamed;
    }
    return status;
}

static latens_status run_apply(cli_run *run, latens_error *error)
{
    graph_sheets sheets = {0};
    const char *format = NULL;
    cli_parse(run, (cli_option[]){{"format", CLI_TEXT, &format, "NAME",
                                   "uai or dot (default: as -o ends, or else uai)"},
                                  graph_ignore_option(&sheets),
                                  {0}});
    latens_loglinear *model;
    latens_status status = latens_loglinear_load(run->arguments.items[0], &model, error);
    if (status)
        return status;
    latens_loglinear_spec spec = latens_loglinear_describe(model);
    sheets.nodes.form = &spec.nodes;
    sheets.edges.form = &spec.edges;
    latens_graph *graph = NULL;
    status = graph_read_sheets(run, run->arguments.items + 1, &sheets, error);
    if (!status && (status = latens_loglinear_graph(model, sheets.examples, &graph, error)))
        status = cli_locate_row(sheets.nodes.block, status, error);
    if (!status && sheets.nodes.ids)
        status = rename_variables(&graph, sheets.nodes.ids, error);
    if (!status)
        status = graph_write_model(run, graph, format, error);
    latens_graph_destroy(graph);
    latens_loglinear_destroy(model);
    return status;
}

const cli_command graph_fit_loglinear_command = {
    .name = "fit-loglinear",
    .arguments = "NODES EDGES",
    .summary = "Learn a conditional random field from labelled graphs",
    .details = "NODES has a row for each node, with its label. EDGES has the columns from and\n"
               "to, which name nodes by their column id, node or name, or without one count them\n"
               "from 0. In both, --by tells examples apart, rows with the same number in a\n"
               "column named kind share weights, and all but ids and dates are features.",
    .example = "latens graph fit-loglinear examples/plots.csv examples/borders.csv -o blight.json",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_CHECKPOINT,
    .run = run_fit};

const cli_command graph_apply_command = {
    .name = "apply",
    .arguments = "MODEL.json NODES EDGES",
    .summary = "The Markov network that a fitted log-linear model makes of one graph",
    .details = "The tables are those of fit-loglinear, and need no labels.",
    .example = "latens graph fit-loglinear examples/plots.csv examples/borders.csv -o blight.json\n"
               "latens graph apply blight.json examples/plots.csv examples/borders.csv -o farm.uai",
    .takes = CLI_TAKES_DATA,
    .run = run_apply};
