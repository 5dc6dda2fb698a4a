/* Choosing the columns of a fit. */
#include "hmm/shape.h"

#include "base/text.h"

#include <string.h>

enum { FREE, SELECTED, SET_ASIDE };

typedef struct chooser {
    hmm_job *job;
    hmm_fitting *fitting;
    const cli_header *header;
    uint8_t *uses; /* of each of the file's columns */
} chooser;

static latens_status select_column(const chooser *chooser, const latens_emission *emission,
                                   size_t column, latens_error *error)
{
    if (chooser->uses[column] == SELECTED)
        return LATENS_OK;
    chooser->uses[column] = SELECTED;
    cli_list *names = &chooser->fitting->names;
    names->items[names->count++] = chooser->header->names
                                       ? chooser->header->names[column]
                                       : lt_arena_printf(&chooser->job->run->arena, "%zu", column);
    return cli_input_select(
        chooser->job->input, column, hmm_has_symbols(emission) ? CLI_AS_LABELS : CLI_AS_NUMBERS,
        (cli_list){(const char **)emission->symbols, emission->n_symbols}, error);
}

/* Without an `emission` to read them, the columns are only kept from select_measures. */
static latens_status select_named(const chooser *chooser, const latens_emission *emission,
                                  const char *const *names, size_t count, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t i = 0, column; i < count && !status; i++) {
        if ((status = cli_input_find(chooser->job->input, names[i], &column, error)))
            break;
        if (emission)
            status = select_column(chooser, emission, column, error);
        else
            chooser->uses[column] = SET_ASIDE;
    }
    return status;
}

/* With no column named: all but the ids, the dates, and those that have another use. */
static latens_status select_measures(const chooser *chooser, latens_error *error)
{
    const cli_header *header = chooser->header;
    const hmm_fitting *fitting = chooser->fitting;
    cli_run *run = chooser->job->run;
    latens_status status =
        select_named(chooser, NULL, fitting->inputs.items, fitting->inputs.count, error);
    if (!status)
        status = select_named(chooser, NULL, &fitting->known, fitting->known != NULL, error);
    for (size_t i = 0; i < header->n_columns && !status; i++) {
        if (chooser->uses[i] == FREE && !(header->is_key[i] && (header->n_columns > 1 || run->by)))
            status = select_column(chooser, fitting->emissions, i, error);
    }
    if (!status && !fitting->names.count)
        return lt_fail(error, LATENS_INPUT,
                       "%s seems to hold only ids%s; name the data with --column", header->file,
                       fitting->inputs.count ? ", dates and covariates" : " and dates");
    if (!status && header->names && header->n_columns > 1)
        cli_note(run, "latens: fitting %s; --column chooses others",
                 lt_list_names(fitting->names.items, fitting->names.count).chars);
    return status;
}

static latens_status make_request(hmm_job *job, const hmm_fitting *fitting, cli_request *request,
                                  latens_error *error)
{
    cli_run *run = job->run;
    size_t count = fitting->inputs.count;
    for (size_t i = 0; i < fitting->families.count; i++)
        count += fitting->emissions[i].n_columns;
    *request = (cli_request){.path = run->arguments.items[0],
                             .by = run->by,
                             .is_series = true,
                             .columns = {LT_NEW(&run->arena, const char *, count), 0},
                             .symbols = fitting->symbols ? cli_split(run, fitting->symbols)
                                                         : (cli_list){0}};
    cli_list *names = &request->columns;
    for (size_t i = 0; names->items && i < fitting->families.count; i++) {
        for (size_t j = 0; j < fitting->emissions[i].n_columns; j++)
            names->items[names->count++] = fitting->emissions[i].columns[j];
    }
    for (size_t i = 0; names->items && i < fitting->inputs.count; i++)
        names->items[names->count++] = fitting->inputs.items[i];
    return names->items ? LATENS_OK : lt_fail_memory(error);
}

static latens_status open_for_shape(hmm_job *job, hmm_fitting *fitting, latens_error *error)
{
    lt_arena *arena = &job->run->arena;
    cli_request request;
    latens_status status = make_request(job, fitting, &request, error);
    if (status || (status = cli_input_open(job->run, request, &job->input, error)))
        return status;
    const cli_header *header = cli_input_header(job->input);
    const chooser chooser = {job, fitting, header, LT_ZEROED(arena, uint8_t, header->n_columns)};
    fitting->names.items = LT_NEW(arena, const char *, header->n_columns);
    if (arena->failed)
        return lt_fail_memory(error);
    if (!fitting->emissions->n_columns)
        status = select_measures(&chooser, error);
    for (size_t i = 0; i < fitting->families.count && !status; i++) {
        const latens_emission *emission = &fitting->emissions[i];
        status = select_named(&chooser, emission, emission->columns, emission->n_columns, error);
    }
    return status ? status
                  : select_named(&chooser, &(latens_emission){.family = ""}, fitting->inputs.items,
                                 fitting->inputs.count, error);
}

latens_status hmm_fitting_open(hmm_job *job, hmm_fitting *fitting, latens_error *error)
{
    latens_hmm_fit_options *options = &fitting->options;
    latens_status status =
        fitting->start ? hmm_load(job, fitting->start, error) : open_for_shape(job, fitting, error);
    if (!status && fitting->start)
        status = hmm_open_data(job, job->run->arguments.items[0], error);
    options->start = job->model;
    size_t column;
    if (status || !fitting->known ||
        (status = cli_input_find(job->input, fitting->known, &column, error)))
        return status;
    const cli_list states = job->model ? (cli_list){(const char **)job->spec->states, job->n_states}
                                       : (cli_list){(const char **)options->states,
                                                    options->states ? options->n_states : 0};
    return cli_input_select(job->input, column, CLI_AS_LABELS, states, error);
}

/* Without a header, columns go by their numbers where the model must tell them apart. */
latens_status hmm_fitting_table(hmm_job *job, hmm_fitting *fitting, latens_table *table,
                                latens_error *error)
{
    *table = job->block->table;
    if (fitting->known)
        fitting->options.known = &table->columns[--table->n_columns];
    if (fitting->start || cli_input_header(job->input)->names)
        return LATENS_OK;
    if (fitting->families.count == 1 && !fitting->inputs.count) {
        fitting->emissions->columns = NULL;
        return LATENS_OK;
    }
    latens_column *columns =
        lt_arena_copy(&job->run->arena, table->columns, table->n_columns, sizeof *columns);
    for (size_t i = 0; columns && i < table->n_columns; i++)
        columns[i].name = fitting->names.items[i];
    table->columns = columns;
    return job->run->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}
