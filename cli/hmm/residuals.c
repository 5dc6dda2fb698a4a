#include "hmm/job.h"

#include <latens/hmm_checking.h>

static latens_status residuals_block(hmm_job *job, void *context, latens_error *error)
{
    const latens_column *named = context;
    const cli_block *block = job->block;
    const size_t width = latens_hmm_n_columns(job->model);
    double *values = LT_NEW(&job->block_arena, double, lt_times(block->table.n_rows, width));
    latens_column *columns = lt_arena_copy(&job->block_arena, named, width, sizeof *named);
    if (job->block_arena.failed)
        return lt_fail_memory(error);
    latens_status status =
        cli_locate(block, latens_hmm_residuals(job->model, &block->table, values, error), error);
    lt_json_writer *json;
    if (!status && job->run->json && !(status = cli_write_json(job->run, &json, error))) {
        cli_json_index(json, block);
        cli_json_rows(json, "residuals", block, values, width > 1 ? width : 0);
    }
    for (size_t i = 0; i < width; i++)
        columns[i].values = values + i;
    const latens_timeline_rows drawn = {.data = {block->table.n_rows, columns, .n_columns = width}};
    if (!status)
        status =
            cli_plot_rows(job->run, (latens_timeline_spec){.residuals = true}, block, drawn, error);
    if (status || job->run->json)
        return status;
    return cli_write_rows(job->run,
                          &(cli_rows){block->table.n_rows, columns, width, .about = block}, error);
}

static latens_status residuals(hmm_job *job, latens_error *error)
{
    const size_t width = latens_hmm_n_columns(job->model);
    const char **names = hmm_column_names(job);
    latens_column *columns = LT_NEW(&job->run->arena, latens_column, width);
    if (!names || !columns)
        return lt_fail_memory(error);
    cli_matrix_columns(job->run, NULL, width, "residual_", names, columns);
    const cli_extent extent = {hmm_block_rows(job, width + job->n_states), .whole_sequences = true};
    return hmm_each_block(job, extent, residuals_block, columns, error);
}

static latens_status run_residuals(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    cli_parse(run, (const cli_option[]){hmm_column_option(&job), {0}});
    latens_status status = hmm_open(&job, error);
    return hmm_close(&job, status ? status : residuals(&job, error));
}

const cli_command hmm_residuals = {
    .name = "residuals",
    .arguments = "MODEL DATA",
    .summary = "Pseudo-residuals, which are standard normal if the model is right",
    .details = "Each is the normal quantile of a value's place in its distribution, given the\n"
               "rows before it. A categorical column has none.",
    .example = "latens hmm residuals quakes.json quakes.csv",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP | CLI_TAKES_PLOT,
    .run = run_residuals};
