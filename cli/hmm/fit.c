#include "base/text.h"
#include "hmm/job.h"

#include <string.h>

typedef struct fitting {
    latens_hmm_fit_options options;
    cli_list families; /* --emission */
    const char *symbols, *start;
    latens_emission *emissions;
} fitting;

static bool has_symbols(const latens_emission *emission)
{
    return !strcmp(emission->family, "categorical");
}

static void append(cli_list *list, const char *const *items, size_t count)
{
    for (size_t i = 0; i < count; i++)
        list->items[list->count++] = items[i];
}

/* Reads each --emission, and gives the request the names among them. */
static latens_status read_emissions(hmm_job *job, fitting *fitting, cli_request *request,
                                    latens_error *error)
{
    cli_run *run = job->run;
    size_t count = fitting->options.n_emissions = fitting->families.count,
           most = job->columns.count;
    for (size_t i = 0; i < count; i++)
        most += strlen(fitting->families.items[i]);
    fitting->options.emissions = fitting->emissions = LT_NEW(&run->arena, latens_emission, count);
    request->columns.items = LT_NEW(&run->arena, const char *, most);
    request->symbols = fitting->symbols ? cli_split(run, fitting->symbols) : (cli_list){0};
    for (size_t i = 0; i < count && !run->arena.failed; i++) {
        const char *text = fitting->families.items[i], *equals = strrchr(text, '=');
        if (equals ? job->columns.count > 0 : count > 1)
            cli_wrong_usage(run, "give one --emission FAMILY with any --column, or else an "
                                 "--emission COLUMN=FAMILY for each column");
        const char *names =
            lt_arena_string(&run->arena, text, equals ? (size_t)(equals - text) : 0);
        cli_list columns = equals && names ? cli_split(run, names) : job->columns;
        latens_emission *emission = &fitting->emissions[i];
        *emission = (latens_emission){equals ? equals + 1 : text, columns.items,
                                      .n_columns = columns.count};
        if (has_symbols(emission)) {
            emission->symbols = request->symbols.items;
            emission->n_symbols = request->symbols.count;
        }
        append(&request->columns, columns.items, columns.count);
    }
    return run->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

static latens_status select_column(hmm_job *job, const latens_emission *emission, size_t column,
                                   latens_error *error)
{
    return cli_input_select(
        job->input, column, has_symbols(emission) ? CLI_AS_LABELS : CLI_AS_NUMBERS,
        (cli_list){(const char **)emission->symbols, emission->n_symbols}, error);
}

/* With no column named: all but the ids and dates. */
static latens_status select_measures(hmm_job *job, const latens_emission *emission,
                                     latens_error *error)
{
    const cli_header *header = cli_input_header(job->input);
    cli_list used = {LT_NEW(&job->run->arena, const char *, header->n_columns), 0};
    latens_status status = used.items ? LATENS_OK : lt_fail_memory(error);
    for (size_t i = 0; i < header->n_columns && !status; i++) {
        if (header->is_key[i] && (header->n_columns > 1 || job->run->by))
            continue;
        used.items[used.count++] = header->names ? header->names[i] : NULL;
        status = select_column(job, emission, i, error);
    }
    if (!status && !used.count)
        return lt_fail(error, LATENS_INPUT,
                       "%s seems to hold only ids and dates; name the data with --column",
                       header->file);
    if (!status && header->names && header->n_columns > 1)
        cli_note(job->run, "latens: fitting %s; --column chooses others",
                 lt_list_names(used.items, used.count).chars);
    return status;
}

static latens_status open_for_shape(hmm_job *job, fitting *fitting, latens_error *error)
{
    cli_request request = {.path = job->run->arguments.items[0], .by = job->run->by};
    latens_status status = read_emissions(job, fitting, &request, error);
    if (!status)
        status = cli_input_open(job->run, request, &job->input, error);
    if (!status && !request.columns.count)
        return select_measures(job, fitting->emissions, error);
    for (size_t i = 0; i < fitting->families.count && !status; i++) {
        const latens_emission *emission = &fitting->emissions[i];
        for (size_t j = 0, column; j < emission->n_columns && !status; j++) {
            status = cli_input_find(job->input, emission->columns[j], &column, error);
            status = status ? status : select_column(job, emission, column, error);
        }
    }
    job->columns = request.columns;
    return status;
}

/* Without a header, columns go by their numbers where several emissions must tell them apart. */
static latens_status name_columns(hmm_job *job, fitting *fitting, latens_table *table,
                                  latens_error *error)
{
    if (fitting->start || cli_input_header(job->input)->names)
        return LATENS_OK;
    if (fitting->families.count == 1) {
        fitting->emissions->columns = NULL;
        return LATENS_OK;
    }
    latens_column *columns =
        lt_arena_copy(&job->run->arena, table->columns, table->n_columns, sizeof *columns);
    for (size_t i = 0; columns && i < table->n_columns; i++)
        columns[i].name = job->columns.items[i];
    table->columns = columns;
    return columns ? LATENS_OK : lt_fail_memory(error);
}

static latens_status write_report(cli_run *run, const latens_hmm_fitted *fitted, const char *model,
                                  latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    if (status)
        return status;
    lt_json_number(json, "loglik", fitted->loglik);
    lt_json_number(json, "aic", fitted->aic);
    lt_json_number(json, "bic", fitted->bic);
    lt_json_count(json, "n_parameters", fitted->n_parameters);
    lt_json_count(json, "n_observations", fitted->n_observations);
    lt_json_bool(json, "converged", fitted->converged);
    lt_json_string(json, "stop_reason", fitted->stop_reason);
    lt_json_count(json, "iterations", fitted->iterations);
    lt_json_count(json, "restarts", fitted->restarts);
    lt_json_count(json, "agreed", fitted->agreed);
    lt_json_count(json, "seed", fitted->seed);
    lt_json_strings(json, "warnings", fitted->warnings, fitted->n_warnings);
    lt_json_numbers(json, "history", fitted->history, 1, (size_t[]){fitted->iterations + 1});
    lt_json_verbatim(json, "model", model, strlen(model) - 1);
    return LATENS_OK;
}

/* -o takes the model, and --json puts the report on standard output. */
static latens_status write_fit(cli_run *run, const latens_hmm_fitted *fitted, latens_error *error)
{
    char *model;
    latens_status status = latens_hmm_to_json(fitted->model, &model, error);
    bool reports = cli_given(run, "json");
    if (!status)
        cli_note(run, "%s", fitted->summary);
    if (!status && (run->output_path || !reports))
        status = cli_write_text(run, model, strlen(model), error);
    if (!status && reports) {
        status = cli_output_close(run, status, error);
        run->output_path = NULL;
        status = status ? status : write_report(run, fitted, model, error);
    }
    latens_free(model);
    return status;
}

static latens_status fit_block(hmm_job *job, void *context, latens_error *error)
{
    fitting *fitting = context;
    latens_table table = job->block->table;
    latens_hmm_fitted *fitted = NULL;
    latens_status status = name_columns(job, fitting, &table, error);
    if (!status)
        status = latens_hmm_fit(&table, &fitting->options, &fitted, error);
    status = status ? cli_locate(job->block, status, error) : write_fit(job->run, fitted, error);
    latens_hmm_fit_destroy(fitted);
    return status;
}

static void parse(hmm_job *job, fitting *fitting)
{
    cli_run *run = job->run;
    latens_hmm_fit_options *options = &fitting->options;
    cli_parse(run,
              (const cli_option[]){
                  {"states", CLI_COUNT, &options->n_states, "K", "the number of hidden states"},
                  {"emission", CLI_LIST, &fitting->families, "FAMILY",
                   "such as categorical, poisson, normal or multi_normal; to mix families, repeat "
                   "it as COLUMN=FAMILY or COLUMN,COLUMN=FAMILY"},
                  {"column", CLI_LIST, &job->columns, "NAME",
                   "a column to fit; may be repeated (default: all but the ids and dates)"},
                  {"symbols", CLI_TEXT, &fitting->symbols, "A,B,...",
                   "those of a categorical column, in order (default: the data's, sorted)"},
                  {"start", CLI_TEXT, &fitting->start, "MODEL",
                   "start from this model, whose states keep their order and whose zeros stay"},
                  {"restarts", CLI_COUNT, &options->restarts, "N",
                   "starts to try (default: by the size of the job)"},
                  {"max-iter", CLI_COUNT, &options->max_iter, "N", "the most updates of a start"},
                  {"tol", CLI_NUMBER, &options->tol, "X",
                   "stop when the log-likelihood has less than this to gain"},
                  {0}});
    bool has_shape = cli_given(run, "states") || fitting->families.count || fitting->symbols;
    if (fitting->start ? has_shape : !cli_given(run, "states") || !fitting->families.count)
        cli_wrong_usage(run, "give either --states and --emission, or --start");
    if (cli_given(run, "seed"))
        options->seed = run->seed;
}

static latens_status run_fit(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    fitting fitting = {.options = latens_hmm_fit_defaults()};
    parse(&job, &fitting);
    latens_status status = fitting.start ? hmm_load(&job, fitting.start, error)
                                         : open_for_shape(&job, &fitting, error);
    if (!status && fitting.start)
        status = hmm_open_data(&job, run->arguments.items[0], error);
    fitting.options.start = job.model;
    if (!status)
        status = cli_output_open(run, error);
    if (!status)
        status = hmm_each_block(&job, (cli_extent){0}, fit_block, &fitting, error);
    return hmm_close(&job, status);
}

const cli_command hmm_fit = {
    .name = "fit",
    .arguments = "DATA",
    .summary = "Fit a model by maximum likelihood",
    .details = "The model goes to standard output or to -o, and a summary to standard error.\n"
               "--json prints the figures of the fit, with the model, as one object.",
    .example =
        "latens hmm fit quakes.csv --column count --states 3 --emission poisson -o quakes.json",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_SEED,
    .run = run_fit};
