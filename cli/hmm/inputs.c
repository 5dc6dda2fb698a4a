/* The file of --inputs: covariates and trials for rows that are to be drawn or forecast. */
#include "data/names.h"
#include "hmm/job.h"
#include "tables/values.h"

cli_option hmm_inputs_option(hmm_job *job)
{
    return (cli_option){"inputs", CLI_TEXT, &job->inputs_path, "FILE",
                        "the model's covariates and trials, with a row for each row to come"};
}

latens_status hmm_read_inputs(hmm_job *job, latens_error *error)
{
    cli_run *run = job->run;
    size_t count;
    const char *const *names = latens_hmm_inputs(job->model, &count);
    if (!job->inputs_path)
        return count ? lt_fail(error, LATENS_INPUT,
                               "the model reads column \"%s\"; give its values for the rows to "
                               "come with --inputs FILE",
                               names[0])
                     : LATENS_OK;
    if (!count)
        return lt_fail(error, LATENS_INPUT,
                       "the model has no covariates or trials, so it takes no --inputs");
    const cli_request request = {.path = job->inputs_path,
                                 .by = run->by,
                                 .is_series = true,
                                 .passes_through = true,
                                 .columns = {(const char **)names, count}};
    cli_input *input;
    latens_status status = cli_input_open(run, request, &input, error);
    size_t *columns = cli_need(run, count, sizeof *columns);
    const bool by_position =
        !status && !cli_input_header(input)->names &&
        !cli_input_find_spare(input, (cli_spare){"", .wanted = count}, columns, NULL);
    for (size_t i = 0; i < count && !status; i++)
        status = by_position
                     ? cli_input_select(input, columns[i], CLI_AS_NUMBERS, (cli_list){0}, error)
                     : cli_input_select_named(input, names[i], CLI_AS_NUMBERS, error);
    if (status || (status = cli_input_read(input, (cli_extent){0}, &job->inputs, error)))
        return status;
    /* Drawing states checks every value now, while an error's row is known to be of this file. */
    const latens_table *table = &job->inputs->table;
    const latens_hmm_draw check = {.n_rows = table->n_rows,
                                   .states = lt_alloc(table->n_rows, sizeof(int32_t)),
                                   .inputs = table};
    status = check.states ? latens_hmm_sample(job->model, &check, error) : lt_fail_memory(error);
    lt_free(check.states);
    return cli_locate(job->inputs, status, error);
}

/* Where each of the data's sequences starts among the inputs. */
static latens_status find_starts(hmm_job *job, size_t steps, size_t *starts, latens_error *error)
{
    const cli_block *inputs = job->inputs;
    lt_names ids;
    latens_status status = lt_names_index(&ids, inputs->ids, inputs->table.n_sequences, "sequence",
                                          &job->block_arena, error);
    for (size_t i = 0; i < job->block->table.n_sequences && !status; i++) {
        const size_t found = lt_names_find(&ids, job->block->ids[i]);
        const size_t length = found == SIZE_MAX ? 0 : inputs->table.lengths[found];
        if (length != steps || !length)
            return lt_fail(error, LATENS_INPUT,
                           "%s has %zu rows for %s \"%s\", but needs one for each of the %zu steps",
                           job->inputs_path, length, inputs->id_name, job->block->ids[i], steps);
        starts[i] = inputs->starts[found];
    }
    return status;
}

/* Makes the ids and dates of `future` those of the rows from each of `starts`. */
static void gather_kept(hmm_job *job, const size_t *starts, size_t steps, cli_block *future)
{
    lt_arena *arena = &job->block_arena;
    size_t n_rows = future->table.n_rows;
    cli_kept *kept = LT_NEW(arena, cli_kept, future->n_kept);
    for (size_t i = 0; kept && i < future->n_kept; i++) {
        size_t *gathered = LT_NEW(arena, size_t, n_rows);
        for (size_t row = 0; gathered && row < n_rows; row++)
            gathered[row] = future->kept[i].starts[starts[row / steps] + row % steps];
        kept[i] = (cli_kept){future->kept[i].name, future->kept[i].chars, gathered};
    }
    future->kept = kept;
}

latens_status hmm_future_inputs(hmm_job *job, size_t steps, cli_block *future, latens_error *error)
{
    latens_table *table = &future->table;
    *future =
        (cli_block){job->inputs->table, .kept = job->inputs->kept, .n_kept = job->inputs->n_kept};
    if (!job->block || !job->block->ids || !job->inputs->ids)
        return LATENS_OK;
    lt_arena *arena = &job->block_arena;
    const size_t n_sequences = job->block->table.n_sequences;
    size_t *starts = LT_ZEROED(arena, size_t, n_sequences);
    latens_status status = starts ? find_starts(job, steps, starts, error) : lt_fail_memory(error);
    if (status)
        return status;
    const size_t n_rows = n_sequences * steps;
    latens_column *columns = LT_NEW(arena, latens_column, table->n_columns);
    double *values = LT_NEW(arena, double, n_rows * table->n_columns);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < table->n_columns; i++) {
        columns[i] = (latens_column){.name = table->columns[i].name, .values = values};
        for (size_t row = 0; row < n_rows; row++)
            *values++ = cli_value_at(&table->columns[i], starts[row / steps] + row % steps);
    }
    *table = (latens_table){n_rows, columns, .n_columns = table->n_columns};
    gather_kept(job, starts, steps, future);
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}
