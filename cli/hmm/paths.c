/* Whole paths of states: the most probable, and random ones. */
#include "hmm/segments.h"

typedef struct decoding {
    bool segments;
    hmm_groups groups;
} decoding;

/* Adds a path as an array, in the file's order. */
static latens_status add_path(hmm_job *job, lt_json_writer *json, const char *key,
                              const int32_t *path, latens_error *error)
{
    const cli_block *block = job->block;
    int32_t *ordered = block->order ? lt_alloc(block->table.n_rows, sizeof *ordered) : NULL;
    if (block->order && !ordered)
        return lt_fail_memory(error);
    for (size_t row = 0; ordered && row < block->table.n_rows; row++)
        ordered[row] = path[block->order[row]];
    lt_json_integers(json, key, ordered ? ordered : path, 1, &block->table.n_rows);
    lt_free(ordered);
    return LATENS_OK;
}

static latens_status plot_path(hmm_job *job, const hmm_groups *groups, const int32_t *states,
                               latens_error *error)
{
    const latens_table *table = &job->block->table;
    int32_t *grouped = LT_NEW(&job->block_arena, int32_t, table->n_rows);
    if (!grouped)
        return lt_fail_memory(error);
    for (size_t row = 0; row < table->n_rows; row++)
        grouped[row] = groups->of_state[states[row]];
    const latens_timeline_spec spec = {job->model, groups->names.items,
                                       .n_states = groups->names.count};
    return cli_plot_rows(job->run, spec, job->block,
                         (latens_timeline_rows){*table, .path = grouped}, error);
}

static latens_status decode_block(hmm_job *job, void *context, latens_error *error)
{
    const decoding *decoding = context;
    const cli_block *block = job->block;
    const hmm_groups *groups = &decoding->groups;
    size_t n_rows = block->table.n_rows;
    latens_decoded result = {LT_NEW(&job->block_arena, int32_t, n_rows), 0};
    if (!result.states)
        return lt_fail_memory(error);
    latens_status status = latens_hmm_decode(job->model, &block->table, &result, error);
    lt_json_writer *json = NULL;
    if (status)
        return cli_locate(block, status, error);
    if (job->run->plot.path && (status = plot_path(job, groups, result.states, error)))
        return status;
    if (job->run->json && (status = cli_write_json(job->run, &json, error)))
        return status;
    if (json)
        lt_json_number(json, "logprob", result.logprob);
    if (decoding->segments)
        return hmm_write_segments(job, groups, result.states, error);
    for (size_t row = 0; groups->given.keys.count && row < n_rows; row++)
        result.states[row] = groups->of_state[result.states[row]];
    if (json) {
        lt_json_strings(json, "state_names", groups->names.items, groups->names.count);
        cli_json_index(json, block);
        return add_path(job, json, "states", result.states, error);
    }
    latens_column column = {"state", result.states,       LATENS_INT32,
                            0,       groups->names.items, groups->names.count};
    return cli_write_rows(job->run, &(cli_rows){n_rows, &column, 1, .about = block}, error);
}

static latens_status run_decode(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    decoding decoding = {0};
    hmm_groups *groups = &decoding.groups;
    cli_parse(
        run,
        (const cli_option[]){
            hmm_column_option(&job),
            {"segments", CLI_FLAG, &decoding.segments, NULL, "give runs of one state, not rows"},
            {"group", CLI_PAIRS, &groups->given, "NAME=STATE,...",
             "merge these states under one name; may be repeated"},
            {"only", CLI_LIST, &groups->only, "NAME",
             "give only the runs of this state or group; may be repeated"},
            {"bed", CLI_FLAG, &groups->is_bed, NULL, "give the runs as BED, as -o FILE.bed does"},
            {0}});
    groups->is_bed |= cli_output_is(run, ".bed");
    decoding.segments |= groups->is_bed || groups->only.count;
    if (groups->is_bed && run->json)
        cli_wrong_usage(run, "choose either BED or JSON");
    latens_status status = hmm_open(&job, error);
    if (!status && groups->is_bed)
        status = hmm_choose_coordinates(&job, error);
    if (!status)
        status = hmm_make_groups(&job, groups, error);
    if (!status)
        status = hmm_each_block(&job, (cli_extent){hmm_block_rows(&job, 0), true, 0}, decode_block,
                                &decoding, error);
    return hmm_close(&job, status);
}

static latens_status write_draws(hmm_job *job, const int32_t *paths, size_t n_draws,
                                 latens_error *error)
{
    size_t n_rows = job->block->table.n_rows;
    if (job->run->json) {
        lt_json_writer *json;
        latens_status status = cli_write_json(job->run, &json, error);
        if (status)
            return status;
        lt_json_count(json, "seed", job->run->seed);
        lt_json_strings(json, "state_names", job->spec->states, job->n_states);
        cli_json_index(json, job->block);
        lt_json_begin_array(json, "paths");
        for (size_t i = 0; i < n_draws && !status; i++)
            status = add_path(job, json, NULL, paths + i * n_rows, error);
        lt_json_end_array(json);
        return status;
    }
    latens_column *columns = LT_NEW(&job->block_arena, latens_column, n_draws);
    if (!columns)
        return lt_fail_memory(error);
    for (size_t i = 0; i < n_draws; i++)
        columns[i] = hmm_state_column(job, lt_arena_printf(&job->run->arena, "draw_%zu", i),
                                      paths + i * n_rows);
    cli_rows rows = {n_rows, columns, n_draws, .is_matrix = true, .about = job->block};
    return cli_write_rows(job->run, &rows, error);
}

static latens_status draw_block(hmm_job *job, void *context, latens_error *error)
{
    size_t n_draws = *(const size_t *)context;
    const latens_table *table = &job->block->table;
    int32_t *paths = LT_NEW(&job->block_arena, int32_t, lt_times(n_draws, table->n_rows));
    if (!paths)
        return lt_fail_memory(error);
    latens_status status =
        latens_hmm_sample_paths(job->model, table, n_draws, cli_seed(job->run), paths, error);
    return status ? cli_locate(job->block, status, error) : write_draws(job, paths, n_draws, error);
}

static latens_status run_sample_paths(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    size_t n_draws = 1;
    cli_parse(run, (const cli_option[]){hmm_column_option(&job),
                                        {"draws", CLI_COUNT, &n_draws, "N", "how many paths"},
                                        {0}});
    if (!n_draws)
        cli_wrong_usage(run, "--draws must be 1 or more");
    latens_status status = hmm_open(&job, error);
    if (!status)
        status = hmm_each_block(&job, (cli_extent){0}, draw_block, &n_draws, error);
    return hmm_close(&job, status);
}

const cli_command hmm_decode = {
    .name = "decode",
    .arguments = "MODEL DATA",
    .summary = "The jointly most probable states",
    .details = "A run's start counts from 0 within its sequence, and its end is one past its\n"
               "last row, as in BED.",
    .example =
        "latens hmm decode examples/casino.json rolls.csv\n"
        "latens hmm decode cpg.json chr21.fa.gz --group island=A+,C+,G+,T+ --only island --bed",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP | CLI_TAKES_PLOT,
    .run = run_decode};

const cli_command hmm_sample_paths = {
    .name = "sample-paths",
    .arguments = "MODEL DATA",
    .summary = "Draw paths of states given the data, a column for each",
    .example = "latens hmm sample-paths examples/casino.json rolls.csv --draws 10 --seed 1",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP | CLI_TAKES_SEED,
    .run = run_sample_paths};
