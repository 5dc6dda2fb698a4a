/* The probability of each state at each row: filter, smooth, and smooth with a fixed lag. */
#include "common/state.h"
#include "formats/hmm_json.h"
#include "hmm/job.h"

#include <string.h>

typedef struct answers {
    bool predicted, increments;
    size_t lag;
    latens_filtered rows; /* for the block */
    double *lagged;
    latens_column *columns;
    size_t n_columns;
    bool counts;
    cli_state state;
    double *transition_counts;
} answers;

static double *new_matrix(hmm_job *job, size_t width)
{
    return LT_NEW(&job->block_arena, double, lt_times(job->block->table.n_rows, width));
}

static latens_status name_columns(hmm_job *job, answers *answers, latens_error *error)
{
    size_t n_states = job->n_states, n_probs = answers->predicted ? 2 * n_states : n_states;
    answers->n_columns = n_probs + answers->increments;
    latens_column *columns = answers->columns =
        LT_NEW(&job->run->arena, latens_column, n_probs + 1);
    if (!columns)
        return lt_fail_memory(error);
    cli_matrix_columns(job->run, NULL, n_states, "p_", job->spec->states, columns);
    if (answers->predicted)
        cli_matrix_columns(job->run, NULL, n_states, "predicted_", job->spec->states,
                           columns + n_states);
    columns[n_probs] = (latens_column){.name = "increment"};
    return LATENS_OK;
}

static latens_status write_json(hmm_job *job, const answers *answers, latens_error *error)
{
    const latens_filtered *rows = &answers->rows;
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    lt_json_number(json, "loglik", rows->loglik);
    lt_json_strings(json, "state_names", job->spec->states, job->n_states);
    cli_json_index(json, job->block);
    cli_json_rows(json, "probs", job->block, rows->probs, job->n_states);
    if (rows->predicted)
        cli_json_rows(json, "predicted", job->block, rows->predicted, job->n_states);
    if (rows->increments)
        cli_json_rows(json, "increments", job->block, rows->increments, 0);
    if (answers->transition_counts)
        lt_hmm_json_steps(json, "transition_counts", job->spec, "counts",
                          answers->transition_counts);
    return LATENS_OK;
}

static latens_status write_answers(hmm_job *job, const answers *answers, size_t n_rows,
                                   latens_error *error)
{
    latens_timeline_rows drawn = {job->block->table, .probs = answers->rows.probs};
    drawn.data.n_rows = n_rows;
    latens_status status = cli_plot_rows(job->run, hmm_plot_spec(job), job->block, drawn, error);
    if (status)
        return status;
    if (job->run->json)
        return write_json(job, answers, error);
    latens_column *column = answers->columns;
    for (size_t k = 0; k < job->n_states; k++)
        column++->values = answers->rows.probs + k;
    for (size_t k = 0; answers->predicted && k < job->n_states; k++)
        column++->values = answers->rows.predicted + k;
    column->values = answers->rows.increments;
    cli_rows rows = {n_rows, answers->columns, answers->n_columns, .is_matrix = true,
                     .about = job->block};
    return cli_write_rows(job->run, &rows, error);
}

/* ---- filter ---- */

static double *from_row(double *matrix, size_t row, size_t width)
{
    return matrix ? matrix + row * width : NULL;
}

static latens_status filter_part(hmm_job *job, const hmm_part *part, void *context,
                                 latens_error *error)
{
    latens_filtered *rows = &((answers *)context)->rows;
    latens_filtered result = {from_row(rows->probs, part->first_row, job->n_states),
                              from_row(rows->predicted, part->first_row, job->n_states),
                              from_row(rows->increments, part->first_row, 1), 0};
    latens_status status =
        part->is_online ? latens_hmm_online_update(job->online, &part->table, &result, NULL, error)
                        : latens_hmm_filter(job->model, &part->table, &result, error);
    rows->loglik += part->ends ? result.loglik : 0;
    return status;
}

static latens_status filter_block(hmm_job *job, void *context, latens_error *error)
{
    answers *answers = context;
    if (answers->state.path && job->block->table.n_sequences > 1)
        return lt_fail(error, LATENS_INPUT,
                       "--state follows one sequence, but the data has several");
    answers->rows.probs = new_matrix(job, job->n_states);
    answers->rows.predicted = answers->predicted ? new_matrix(job, job->n_states) : NULL;
    answers->rows.increments = answers->increments ? new_matrix(job, 1) : NULL;
    latens_status status = hmm_each_part(job, 0, filter_part, answers, error);
    return status ? status : write_answers(job, answers, job->block->table.n_rows, error);
}

static latens_status filter(hmm_job *job, answers *answers, latens_error *error)
{
    latens_status status = name_columns(job, answers, error);
    cli_extent extent = {.rows = hmm_block_rows(job, answers->n_columns)};
    return status ? status : hmm_each_block(job, extent, filter_block, answers, error);
}

static latens_status save_filter(const void *online, void **bytes, size_t *size,
                                 latens_error *error)
{
    return latens_hmm_online_save(online, bytes, size, error);
}

static latens_status restore_filter(void *online, const void *bytes, size_t size,
                                    latens_error *error)
{
    return latens_hmm_online_restore(online, bytes, size, error);
}

static latens_status filter_onward(hmm_job *job, answers *answers, latens_error *error)
{
    latens_status status = latens_hmm_online_create(job->model, 0, &job->online, error);
    answers->state = (cli_state){answers->state.path, job->online, save_filter, restore_filter};
    job->continues = true;
    if (status || (status = cli_state_read(job->run, &answers->state, error)) ||
        (status = filter(job, answers, error)))
        return status;
    return cli_state_write(job->run, &answers->state, error);
}

static latens_status run_filter(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    answers answers = {0};
    cli_parse(run,
              (const cli_option[]){hmm_column_option(&job),
                                   {"predicted", CLI_FLAG, &answers.predicted, NULL,
                                    "add each state's probability given only the rows before"},
                                   {"increments", CLI_FLAG, &answers.increments, NULL,
                                    "add the log probability of each row given the rows before"},
                                   cli_state_option(&answers.state),
                                   {0}});
    answers.predicted |= run->json;
    answers.increments |= run->json;
    latens_status status = hmm_open(&job, error);
    if (!status)
        status = (answers.state.path ? filter_onward : filter)(&job, &answers, error);
    return hmm_close(&job, status);
}

/* ---- smooth --lag ---- */

/* A row's answer comes with the row `lag` later, or at the end of its sequence. */
static latens_status lag_part(hmm_job *job, const hmm_part *part, void *context,
                              latens_error *error)
{
    answers *answers = context;
    size_t n_states = job->n_states, lag = answers->lag, first = part->first_row;
    size_t start = job->block->starts[part->first_sequence], end = first + part->table.n_rows;
    latens_filtered result = {0};
    latens_status status = latens_hmm_online_update(job->online, &part->table, &result,
                                                    answers->lagged + first * n_states, error);
    if (!status && start + lag < end)
        memcpy(answers->rows.probs + start * n_states, answers->lagged + (start + lag) * n_states,
               (end - start - lag) * n_states * sizeof(double));
    if (status || !part->ends || end == start)
        return status;
    answers->rows.loglik += result.loglik;
    size_t n_last = lt_min(lag + 1, end - start);
    return latens_hmm_online_smooth(job->online, answers->rows.probs + (end - n_last) * n_states,
                                    error);
}

static latens_status lag_block(hmm_job *job, void *context, latens_error *error)
{
    answers *answers = context;
    const latens_table *table = &job->block->table;
    answers->rows.probs = new_matrix(job, job->n_states);
    answers->lagged = new_matrix(job, job->n_states);
    size_t n_waiting =
        job->block->unfinished ? lt_min(answers->lag, table->lengths[table->n_sequences - 1]) : 0;
    latens_status status = hmm_each_part(job, answers->lag, lag_part, answers, error);
    return status ? status : write_answers(job, answers, table->n_rows - n_waiting, error);
}

/* ---- smooth ---- */

static latens_status smooth_block(hmm_job *job, void *context, latens_error *error)
{
    answers *answers = context;
    size_t n_cells = answers->transition_counts ? latens_hmm_n_transitions(job->model) : 0;
    bool gives_probs = job->run->json || !answers->counts;
    latens_smoothed result = {gives_probs ? new_matrix(job, job->n_states) : NULL,
                              n_cells ? LT_NEW(&job->block_arena, double, n_cells) : NULL, 0};
    if (job->block_arena.failed)
        return lt_fail_memory(error);
    latens_status status = latens_hmm_smooth(job->model, &job->block->table, &result, error);
    if (status)
        return cli_locate(job->block, status, error);
    for (size_t i = 0; i < n_cells; i++)
        answers->transition_counts[i] += result.transition_counts[i];
    answers->rows = (latens_filtered){.probs = result.probs, .loglik = result.loglik};
    return gives_probs ? write_answers(job, answers, job->block->table.n_rows, error) : LATENS_OK;
}

static latens_status smooth(hmm_job *job, answers *answers, latens_error *error)
{
    cli_run *run = job->run;
    bool is_lagged = cli_given(run, "lag");
    if (is_lagged && !answers->lag)
        return filter(job, answers, error);
    if (!is_lagged && (answers->counts || run->json))
        answers->transition_counts =
            LT_ZEROED(&run->arena, double, latens_hmm_n_transitions(job->model));
    latens_status status =
        run->arena.failed ? lt_fail_memory(error) : name_columns(job, answers, error);
    cli_extent extent = {hmm_block_rows(job, job->n_states), !is_lagged, answers->lag};
    if (!status)
        status = hmm_each_block(job, extent, is_lagged ? lag_block : smooth_block, answers, error);
    return status || run->json || !answers->counts
               ? status
               : hmm_write_counts(job, answers->transition_counts, error);
}

static latens_status run_smooth(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    answers answers = {0};
    cli_parse(run, (const cli_option[]){
                       hmm_column_option(&job),
                       {"lag", CLI_COUNT, &answers.lag, "N",
                        "look only this many rows ahead, which takes constant memory"},
                       {"transition-counts", CLI_FLAG, &answers.counts, NULL,
                        "give the expected number of steps between each two states instead"},
                       {0}});
    if (answers.counts && run->plot.path)
        cli_wrong_usage(run, "--transition-counts has no picture, so it takes no --plot");
    if (answers.counts && cli_given(run, "lag"))
        cli_wrong_usage(run, "--transition-counts needs all the data, and cannot go with --lag");
    latens_status status = hmm_open(&job, error);
    return hmm_close(&job, status ? status : smooth(&job, &answers, error));
}

const cli_command hmm_filter = {.name = "filter",
                                .arguments = "MODEL DATA",
                                .summary = "Each row's state, given the data up to that row",
                                .example = "latens hmm filter examples/casino.json rolls.csv",
                                .takes =
                                    CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP | CLI_TAKES_PLOT,
                                .run = run_filter};

const cli_command hmm_smooth = {
    .name = "smooth",
    .arguments = "MODEL DATA",
    .summary = "Each row's state, given all the data",
    .example = "latens hmm smooth examples/casino.json rolls.csv -o probs.csv",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP | CLI_TAKES_PLOT,
    .run = run_smooth};
