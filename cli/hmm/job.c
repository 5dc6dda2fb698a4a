#include "hmm/job.h"

#include <strings.h>

cli_option hmm_column_option(hmm_job *job)
{
    return (cli_option){"column", CLI_LIST, &job->columns, "NAME",
                        "the data's column, if not the one that the model names; repeat it for "
                        "each of the model's columns"};
}

bool hmm_has_symbols(const latens_emission *emission)
{
    return !strcasecmp(emission->family, "categorical");
}

latens_status hmm_load(hmm_job *job, const char *path, latens_error *error)
{
    latens_status status = latens_hmm_load(path, &job->model, error);
    if (!status) {
        job->spec = latens_hmm_describe(job->model);
        job->n_states = job->spec->n_states;
    }
    return status;
}

const char **hmm_column_names(const hmm_job *job)
{
    lt_arena *arena = &job->run->arena;
    size_t width = latens_hmm_n_columns(job->model), at = 0, n_inputs;
    const char *const *inputs = latens_hmm_inputs(job->model, &n_inputs);
    const char **names = LT_NEW(arena, const char *, width + n_inputs);
    for (size_t i = 0; names && i < n_inputs; i++)
        names[width + i] = inputs[i];
    for (size_t i = 0; names && i < job->spec->n_emissions; i++) {
        const latens_emission *emission = &job->spec->emissions[i];
        for (size_t j = 0; j < emission->n_columns; j++, at++)
            names[at] = emission->columns ? emission->columns[j]
                        : width == 1      ? "y"
                                          : lt_arena_printf(arena, "y%zu", at);
    }
    return arena->failed ? NULL : names;
}

static cli_list all_symbols(const hmm_job *job)
{
    const latens_emission *emissions = job->spec->emissions;
    size_t count = 0;
    for (size_t i = 0; i < job->spec->n_emissions; i++)
        count += emissions[i].n_symbols;
    cli_list symbols = {LT_NEW(&job->run->arena, const char *, count), 0};
    for (size_t i = 0; symbols.items && i < job->spec->n_emissions; i++) {
        for (size_t j = 0; j < emissions[i].n_symbols; j++)
            symbols.items[symbols.count++] = emissions[i].symbols[j];
    }
    return symbols;
}

/* Makes the model one that reads the columns of --column. */
static latens_status rename_columns(hmm_job *job, latens_error *error)
{
    size_t width = latens_hmm_n_columns(job->model);
    if (job->columns.count != width)
        return lt_fail(error, LATENS_INPUT, "the model reads %zu column%s, but --column names %zu",
                       width, width == 1 ? "" : "s", job->columns.count);
    latens_hmm_spec spec = *job->spec;
    latens_emission *emissions =
        lt_arena_copy(&job->run->arena, spec.emissions, spec.n_emissions, sizeof *emissions);
    if (!emissions)
        return lt_fail_memory(error);
    for (size_t i = 0, at = 0; i < spec.n_emissions; at += emissions[i++].n_columns)
        emissions[i].columns = job->columns.items + at;
    spec.emissions = emissions;
    latens_hmm *renamed;
    latens_status status = latens_hmm_create(&spec, &renamed, error);
    if (!status) {
        latens_hmm_destroy(job->model);
        job->model = renamed;
        job->spec = latens_hmm_describe(renamed);
    }
    return status;
}

/* By name; or, where either side has none, all the columns or all but the ids and dates. */
static latens_status find_columns(const hmm_job *job, cli_list names, size_t *positions,
                                  latens_error *error)
{
    const cli_header *header = cli_input_header(job->input);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < names.count && !status; i++)
        status = cli_input_find(job->input, names.items[i], &positions[i], error);
    if (!status || job->columns.count || (header->names && job->spec->emissions->columns))
        return status;
    return cli_input_find_spare(job->input, (cli_spare){"the model", .wanted = names.count},
                                positions, error);
}

latens_status hmm_open_data(hmm_job *job, const char *path, latens_error *error)
{
    cli_run *run = job->run;
    latens_status status = job->columns.count ? rename_columns(job, error) : LATENS_OK;
    if (status)
        return status;
    size_t n_inputs;
    latens_hmm_inputs(job->model, &n_inputs);
    cli_request request = {
        .path = path,
        .by = run->by,
        .is_series = true,
        .passes_through = run->command->takes & CLI_TAKES_KEEP,
        .columns = {hmm_column_names(job), latens_hmm_n_columns(job->model) + n_inputs},
        .symbols = all_symbols(job)};
    size_t *positions = LT_NEW(&run->arena, size_t, request.columns.count);
    if (run->arena.failed)
        return lt_fail_memory(error);
    status = cli_input_open(run, request, &job->input, error);
    if (!status)
        status = find_columns(job, request.columns, positions, error);
    for (size_t i = 0; i < job->spec->n_emissions && !status; i++) {
        const latens_emission *emission = &job->spec->emissions[i];
        cli_list symbols = {(const char **)emission->symbols, emission->n_symbols};
        for (size_t j = 0; j < emission->n_columns && !status; j++)
            status =
                cli_input_select(job->input, *positions++,
                                 symbols.count ? CLI_AS_LABELS : CLI_AS_NUMBERS, symbols, error);
    }
    for (size_t i = 0; i < n_inputs && !status; i++)
        status = cli_input_select(job->input, *positions++, CLI_AS_NUMBERS, (cli_list){0}, error);
    return status;
}

latens_status hmm_open(hmm_job *job, latens_error *error)
{
    cli_list arguments = job->run->arguments;
    latens_status status = hmm_load(job, arguments.items[0], error);
    if (!status && arguments.count > 1)
        status = hmm_open_data(job, arguments.items[1], error);
    return status ? status : cli_output_open(job->run, error);
}

latens_status hmm_close(hmm_job *job, latens_status status)
{
    latens_hmm_online_destroy(job->online);
    latens_hmm_destroy(job->model);
    lt_arena_free(&job->block_arena);
    return status;
}

latens_timeline_spec hmm_plot_spec(const hmm_job *job)
{
    return (latens_timeline_spec){job->model, job->spec->states, .n_states = job->n_states};
}

latens_column hmm_state_column(const hmm_job *job, const char *name, const int32_t *states)
{
    return (latens_column){name, states, LATENS_INT32, 0, job->spec->states, job->n_states};
}
