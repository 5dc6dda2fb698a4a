#include "hmm/job.h"

#include <latens/tracks.h>

static latens_status measure_block(hmm_job *job, void *context, latens_error *error)
{
    const cli_block *block = job->block;
    const latens_tracks tracks = {.lonlat = *(const bool *)context,
                                  .steps = LT_NEW(&job->block_arena, double, block->table.n_rows),
                                  .angles = LT_NEW(&job->block_arena, double, block->table.n_rows)};
    if (job->block_arena.failed)
        return lt_fail_memory(error);
    latens_status status =
        cli_locate(block, latens_steps_and_angles(&block->table, &tracks, error), error);
    const latens_column columns[] = {{.name = "step", .values = tracks.steps},
                                     {.name = "angle", .values = tracks.angles}};
    if (!status && !job->run->json)
        return cli_write_rows(job->run,
                              &(cli_rows){block->table.n_rows, columns, 2, .about = block}, error);
    lt_json_writer *json;
    if (status || (status = cli_write_json(job->run, &json, error)))
        return status;
    cli_json_index(json, block);
    for (size_t i = 0; i < LT_COUNT(columns); i++)
        cli_json_rows(json, columns[i].name, block, columns[i].values, 0);
    return LATENS_OK;
}

static latens_status run_steps_and_angles(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    const char *names[] = {"x", "y"};
    bool lonlat = false;
    cli_parse(run, (const cli_option[]){
                       {"x", CLI_TEXT, &names[0], "NAME", "the column of eastings, or longitudes"},
                       {"y", CLI_TEXT, &names[1], "NAME", "the column of northings, or latitudes"},
                       {"lonlat", CLI_FLAG, &lonlat, NULL,
                        "they are degrees, as names such as lon and lat also show; steps are then "
                        "kilometres on WGS 84"},
                       {0}});
    const cli_request request = {run->arguments.items[0], run->by, .passes_through = true,
                                 .is_series = true, .columns = {names, 2}};
    latens_status status = cli_input_open(run, request, &job.input, error);
    for (size_t axis = 0; axis < 2 && !status; axis++)
        status = cli_input_select_named(job.input, names[axis], CLI_AS_NUMBERS, error);
    if (!status && !(status = cli_output_open(run, error)))
        status = hmm_each_block(&job, (cli_extent){0}, measure_block, &lonlat, error);
    return hmm_close(&job, status);
}

const cli_command hmm_steps_and_angles = {
    .name = "steps-and-angles",
    .arguments = "DATA",
    .summary = "Turn positions into step lengths and turning angles",
    .details = "A row's step leads to the next row of its track. Its angle is the turn made\n"
               "there, in radians, left positive.",
    .example = "latens hmm steps-and-angles elk.csv --x easting --y northing --by ID -o moves.csv",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP,
    .run = run_steps_and_angles};
