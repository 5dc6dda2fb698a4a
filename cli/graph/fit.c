/* fit: a model's tables from rows. */
#include "base/text.h"
#include "graph/learning.h"

typedef struct fitting {
    cli_run *run;
    latens_graph_fit_options options;
    const char *weights, *format;
    cli_list ignore, ignored;
    latens_graph *model;
    latens_graph_fitted fitted;
} fitting;

static latens_status select_variables(fitting *job, cli_input *input, latens_graph_list *columns,
                                      latens_error *error)
{
    const cli_header *header = cli_input_header(input);
    latens_graph_spec spec = latens_graph_outline(job->model);
    int32_t *matches = cli_need(job->run, header->n_columns, sizeof *matches);
    uint32_t *variables = cli_need(job->run, header->n_columns, sizeof *variables);
    const char **ignore = cli_need(job->run, job->ignore.count + 1, sizeof *ignore);
    job->ignored.items = cli_need(job->run, header->n_columns, sizeof *ignore);
    for (size_t i = 0; i <= job->ignore.count; i++)
        ignore[i] = i < job->ignore.count ? job->ignore.items[i] : job->weights;
    latens_graph_header asked = {header->names, header->n_columns, .ignore = ignore,
                                 .n_ignore = job->ignore.count + (job->weights != NULL)};
    latens_status status = latens_graph_match_columns(job->model, &asked, matches, error);
    if (status)
        lt_error_within(error, "%s", header->file);
    *columns = (latens_graph_list){variables, 0};
    for (size_t c = 0; c < header->n_columns && !status; c++) {
        if (matches[c] == LATENS_GRAPH_FREE) {
            job->ignored.items[job->ignored.count++] = header->names[c];
            continue;
        }
        uint32_t v = variables[columns->count++] = (uint32_t)matches[c];
        cli_list states = {(const char **)latens_graph_states(job->model, v), spec.n_states[v]};
        status = cli_input_select(input, c, CLI_AS_LABELS, states, error);
    }
    return status;
}

static latens_status fit(fitting *job, latens_error *error)
{
    cli_request request = {.path = job->run->arguments.items[1],
                           .columns = {(const char **)latens_graph_variables(job->model),
                                       latens_graph_outline(job->model).n_variables}};
    cli_input *input;
    latens_graph_list columns;
    const cli_block *block;
    latens_status status = cli_input_open(job->run, request, &input, error);
    if (status || (status = select_variables(job, input, &columns, error)))
        return status;
    if (job->weights)
        status = cli_input_select_named(input, job->weights, CLI_AS_NUMBERS, error);
    if (status || (status = cli_input_read(input, (cli_extent){0}, &block, error)))
        return status;
    latens_table rows = block->table;
    rows.n_columns = columns.count;
    const double *weights = NULL;
    if (job->weights &&
        (status = graph_read_numbers(job->run, block, columns.count, 1, &weights, error)))
        return status;
    return cli_locate(
        block,
        latens_graph_fit(job->model, columns, &rows, weights, &job->options, &job->fitted, error),
        error);
}

/* Returns how many parents there are. */
static size_t name_parent_states(const latens_graph *model, latens_graph_unseen unseen,
                                 const char **names)
{
    latens_graph_spec spec = latens_graph_describe(model);
    graph_factor family = graph_factor_of(&spec, unseen.variable);
    for (size_t i = family.arity - 1, row = unseen.row; i-- > 0; row /= family.shape[i])
        names[i] = latens_graph_states(model, family.scope[i])[row % family.shape[i]];
    return family.arity - 1;
}

static latens_status write_json(const fitting *job, cli_list hidden, latens_error *error)
{
    const latens_graph_fitted *fitted = &job->fitted;
    latens_graph_spec spec = latens_graph_describe(fitted->model);
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    graph_json_fit(json, &fitted->report);
    lt_json_count(json, "restarts", fitted->report.restarts);
    lt_json_strings(json, "hidden", hidden.items, hidden.count);
    lt_json_strings(json, "ignored", job->ignored.items, job->ignored.count);
    lt_json_begin_object(json, "unseen");
    for (size_t i = 0; i < fitted->n_unseen;) {
        uint32_t v = fitted->unseen[i].variable;
        const char *names[LATENS_GRAPH_MAX_SCOPE];
        lt_json_begin_array(json, latens_graph_variables(fitted->model)[v]);
        for (; i < fitted->n_unseen && fitted->unseen[i].variable == v; i++)
            lt_json_strings(json, NULL, names,
                            name_parent_states(fitted->model, fitted->unseen[i], names));
        lt_json_end_array(json);
    }
    lt_json_end_object(json);
    graph_json_factors(fitted->model, spec.n_factors, NULL, json,
                       spec.logs ? "log_factors" : "factors");
    return LATENS_OK;
}

static latens_status report(const fitting *job, latens_error *error)
{
    const latens_graph_fitted *fitted = &job->fitted;
    const char *const *variables = latens_graph_variables(fitted->model);
    cli_list hidden = {cli_need(job->run, fitted->n_hidden, sizeof(char *)), fitted->n_hidden};
    for (size_t i = 0; i < hidden.count; i++)
        hidden.items[i] = variables[fitted->hidden[i]];
    if (job->ignored.count)
        cli_note(job->run, "columns that are no variable: %s",
                 lt_list_names(job->ignored.items, job->ignored.count).chars);
    if (hidden.count)
        cli_note(job->run, "never observed: %s", lt_list_names(hidden.items, hidden.count).chars);
    if (fitted->n_unseen) {
        const char *names[LATENS_GRAPH_MAX_SCOPE];
        size_t count = name_parent_states(fitted->model, fitted->unseen[0], names);
        cli_note(job->run, "rows of tables that have no data: %zu, such as \"%s\" given (%s)",
                 fitted->n_unseen, variables[fitted->unseen[0].variable],
                 lt_list_names(names, count).chars);
    }
    graph_note_fit(job->run, &fitted->report);
    cli_run *run = job->run;
    bool reports = run->json;
    /* A graph has no JSON format, so a file of that name takes the report, with its tables. */
    if (reports && (!run->output_path || cli_output_is(run, ".json")))
        return write_json(job, hidden, error);
    run->json = false;
    latens_status status = graph_write_model(run, fitted->model, job->format, error);
    if (!status && reports && !(status = cli_turn_to_report(run, error)))
        status = write_json(job, hidden, error);
    return status;
}

/* Tries the output's format on the model as given, so that no fit is lost to it. */
static latens_status check_format(const fitting *job, latens_error *error)
{
    const char *path = job->run->output_path, *format = job->format ? job->format : path;
    if (!format || (job->run->json && (!path || lt_has_extension(path, ".json"))))
        return LATENS_OK;
    char *text;
    latens_status status = latens_graph_write(job->model, format, &text, error);
    latens_free(text);
    return status;
}

static latens_status run_fit(cli_run *run, latens_error *error)
{
    fitting job = {.run = run, .options = latens_graph_fit_defaults()};
    latens_graph_fit_options *options = &job.options;
    const cli_option own[] = {
        {"weights", CLI_TEXT, &job.weights, "COLUMN", "how many times each row counts"},
        {"ignore", CLI_LIST, &job.ignore, "COLUMN", "a column to leave out; may be repeated"},
        {"format", CLI_TEXT, &job.format, "NAME",
         "uai, bif or xml (default: as -o ends, or else uai)"},
        {"tied", CLI_FLAG, &options->tied, NULL, "factors that share a table go on sharing one"},
        {"warm-start", CLI_FLAG, &options->warm_start, NULL, "start from the model's tables"},
        {"prior", CLI_NUMBER, &options->prior, "X", "for a Bayes net: add this to every count"},
        {"ess", CLI_NUMBER, &options->ess, "X", "spread this many rows evenly over each table"},
        {"model-weight", CLI_NUMBER, &options->model_weight, "X",
         "count each row of the model's tables as this many rows"},
        {"restarts", CLI_COUNT, &options->restarts, "N",
         "starts of EM (default: 10 if a variable is hidden, or else 1)"},
        {0}};
    graph_parse_fit(run, own, options);
    options->seed = cli_given(run, "seed") ? run->seed : options->seed;
    latens_status status = latens_graph_load(run->arguments.items[0], &job.model, error);
    if (!status)
        status = check_format(&job, error);
    if (!status)
        status = fit(&job, error);
    if (!status)
        status = report(&job, error);
    latens_graph_fitted_free(&job.fitted);
    latens_graph_destroy(job.model);
    return status;
}

const cli_command graph_fit_command = {
    .name = "fit",
    .arguments = "MODEL DATA",
    .summary = "Learn a model's tables from rows, which may have gaps",
    .details = "MODEL gives the variables and the graph, and DATA has a column for each variable\n"
               "that is observed. A Bayes net is fitted by counting or EM, and a Markov network\n"
               "by likelihood or pseudo-likelihood.",
    .example = "latens graph fit examples/greenhouse.bif examples/greenhouse.csv --warm-start "
               "--model-weight 20 -o tuned.bif",
    .takes = CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_CHECKPOINT,
    .run = run_fit};
