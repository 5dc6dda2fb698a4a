#include "hmm/job.h"

enum { N_FIGURES = 4 }; /* of each column of numbers */

typedef struct outlook {
    size_t steps, width, n_symbols;
    double level;
    const char **names;    /* of the model's columns */
    latens_forecast block; /* for the sequences that end in it */
    cli_block future;      /* the rows of --inputs that go with it */
} outlook;

static bool make_room(hmm_job *job, outlook *outlook, size_t n_sequences)
{
    lt_arena *arena = &job->block_arena;
    size_t n_rows = lt_times(n_sequences, outlook->steps);
    outlook->block = (latens_forecast){outlook->steps,
                                       LT_NEW(arena, double, lt_times(n_rows, job->n_states)),
                                       LT_NEW(arena, double, lt_times(n_rows, outlook->width)),
                                       LT_NEW(arena, double, lt_times(n_rows, outlook->width)),
                                       LT_NEW(arena, double, lt_times(n_rows, outlook->n_symbols)),
                                       job->inputs ? &outlook->future.table : NULL,
                                       LT_NEW(arena, double, lt_times(n_rows, outlook->width)),
                                       LT_NEW(arena, double, lt_times(n_rows, outlook->width)),
                                       outlook->level};
    return !arena->failed;
}

static latens_status forecast_part(hmm_job *job, const hmm_part *part, void *context,
                                   latens_error *error)
{
    const outlook *outlook = context;
    latens_forecast result = outlook->block;
    size_t row = part->first_sequence * outlook->steps;
    result.probs += row * job->n_states;
    result.mean += row * outlook->width;
    result.sd += row * outlook->width;
    result.lower += row * outlook->width;
    result.upper += row * outlook->width;
    result.symbol_probs += row * outlook->n_symbols;
    if (!part->is_online)
        return latens_hmm_forecast(job->model, &part->table, &result, error);
    latens_status status =
        latens_hmm_online_update(job->online, &part->table, &(latens_filtered){0}, NULL, error);
    return status || !part->ends ? status : latens_hmm_online_forecast(job->online, &result, error);
}

/* The ids and dates of the forecast's rows, or NULL if --inputs has none for them. */
static const cli_block *about_rows(const outlook *outlook, size_t count)
{
    const cli_block *future = &outlook->future;
    return future->n_kept && future->table.n_rows == count * outlook->steps ? future : NULL;
}

static latens_status write_json(hmm_job *job, const outlook *outlook, size_t count,
                                latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(job->run, &json, error);
    if (status)
        return status;
    bool has_ids = job->block && job->block->ids;
    if (has_ids)
        lt_json_strings(json, "sequences", job->block->ids, count);
    if (about_rows(outlook, count))
        cli_json_index(json, &outlook->future);
    lt_json_strings(json, "state_names", job->spec->states, job->n_states);
    lt_json_bool(json, "exact", latens_hmm_forecast_is_exact(job->model, outlook->steps));
    size_t n_numbers = 0;
    for (size_t i = 0; i < job->spec->n_emissions; i++)
        n_numbers = job->spec->emissions[i].n_symbols ? n_numbers : outlook->width;
    const struct {
        const char *key;
        const double *values;
        size_t width;
        bool has_axis;
    } members[] = {{"probs", outlook->block.probs, job->n_states, true},
                   {"mean", outlook->block.mean, n_numbers, n_numbers > 1},
                   {"sd", outlook->block.sd, n_numbers, n_numbers > 1},
                   {"lower", outlook->block.lower, n_numbers, n_numbers > 1},
                   {"upper", outlook->block.upper, n_numbers, n_numbers > 1},
                   {"symbol_probs", outlook->block.symbol_probs, outlook->n_symbols, true}};
    for (size_t i = 0; i < LT_COUNT(members); i++) {
        size_t shape[] = {count, outlook->steps, members[i].width};
        if (members[i].width)
            lt_json_numbers(json, members[i].key, members[i].values,
                            1U + has_ids + members[i].has_axis, shape + !has_ids);
    }
    return LATENS_OK;
}

/* Returns the end of the columns that it adds. */
static latens_column *add_observations(hmm_job *job, const outlook *outlook, latens_column *next)
{
    lt_arena *arena = &job->block_arena;
    static const char *const suffixes[N_FIGURES] = {"mean", "sd", "lower", "upper"};
    const latens_forecast *block = &outlook->block;
    const double *figures[N_FIGURES] = {block->mean, block->sd, block->lower, block->upper};
    const double *symbol_probs = block->symbol_probs;
    for (size_t i = 0, at = 0; i < job->spec->n_emissions; i++) {
        const latens_emission *emission = &job->spec->emissions[i];
        for (size_t j = 0; j < emission->n_symbols; j++)
            *next++ = cli_strided(
                lt_arena_printf(arena, "%s=%s", outlook->names[at], emission->symbols[j]),
                symbol_probs++, outlook->n_symbols);
        for (size_t j = at; !emission->n_symbols && j < at + emission->n_columns; j++) {
            for (size_t f = 0; f < N_FIGURES; f++)
                *next++ =
                    cli_strided(lt_arena_printf(arena, "%s_%s", outlook->names[j], suffixes[f]),
                                figures[f] + j, outlook->width);
        }
        at += emission->n_columns;
    }
    return next;
}

/* Of the first `count` sequences of the first block in which any ends. */
static latens_status plot_forecast(hmm_job *job, const outlook *outlook, size_t count,
                                   latens_error *error)
{
    const latens_forecast *found = &outlook->block;
    latens_timeline_spec spec = hmm_plot_spec(job);
    spec.values = outlook->names;
    spec.n_values = outlook->width;
    spec.level = outlook->level;
    latens_timeline_rows past = {0};
    if (job->block) {
        past = (latens_timeline_rows){job->block->table, .sequences = job->block->ids};
        past.data.n_sequences = count;
        past.data.n_rows = job->block->starts[count];
    }
    const latens_timeline_rows future = {
        .data.n_rows = count * outlook->steps,
        .probs = found->probs,
        .mean = found->mean,
        .lower = found->lower,
        .upper = found->upper,
        .symbol_probs = found->symbol_probs,
        .approximate = !latens_hmm_forecast_is_exact(job->model, outlook->steps)};
    return latens_plot_forecast(&spec, &past, &future, &job->run->plot.figure, error);
}

static latens_status write_forecast(hmm_job *job, const outlook *outlook, size_t count,
                                    latens_error *error)
{
    const cli_plot *plot = &job->run->plot;
    latens_status status =
        plot->path && !plot->figure ? plot_forecast(job, outlook, count, error) : LATENS_OK;
    if (status)
        return status;
    if (job->run->json)
        return write_json(job, outlook, count, error);
    lt_arena *arena = &job->block_arena;
    size_t n_rows = count * outlook->steps;
    uint64_t *sequences = LT_NEW(arena, uint64_t, n_rows), *steps = LT_NEW(arena, uint64_t, n_rows);
    latens_column *columns = LT_NEW(
        arena, latens_column, 2 + job->n_states + N_FIGURES * outlook->width + outlook->n_symbols);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t row = 0; row < n_rows; row++) {
        sequences[row] = row / outlook->steps;
        steps[row] = row % outlook->steps + 1;
    }
    latens_column *next = columns;
    if (job->block && job->block->ids)
        *next++ = cli_id_column(job->block, sequences, LATENS_UINT64);
    *next++ = (latens_column){"step", steps, .type = LATENS_UINT64};
    cli_rows rows = {n_rows, columns, .n_keys = (size_t)(next - columns), .is_matrix = true,
                     .about = about_rows(outlook, count)};
    cli_matrix_columns(job->run, outlook->block.probs, job->n_states, "p_", job->spec->states,
                       next);
    rows.n_columns = (size_t)(add_observations(job, outlook, next + job->n_states) - columns);
    return arena->failed ? lt_fail_memory(error) : cli_write_rows(job->run, &rows, error);
}

static latens_status forecast_block(hmm_job *job, void *context, latens_error *error)
{
    outlook *outlook = context;
    size_t count = job->block->table.n_sequences - job->block->unfinished;
    latens_status status = make_room(job, outlook, count) ? LATENS_OK : lt_fail_memory(error);
    if (!status && job->inputs)
        status = hmm_future_inputs(job, outlook->steps, &outlook->future, error);
    if (!status)
        status = hmm_each_part(job, 0, forecast_part, context, error);
    return status || (!count && !job->block->last) ? status
                                                   : write_forecast(job, context, count, error);
}

static latens_status forecast(hmm_job *job, outlook *outlook, latens_error *error)
{
    if (job->inputs && job->inputs->table.n_rows && !cli_given(job->run, "steps"))
        outlook->steps = job->inputs->table.lengths[0];
    if (!latens_hmm_forecast_is_exact(job->model, outlook->steps))
        cli_note(job->run,
                 "latens: after the first step, a column with lags is forecast from %d simulated "
                 "futures, and so is approximate",
                 LATENS_FORECAST_DRAWS);
    outlook->width = latens_hmm_n_columns(job->model);
    for (size_t i = 0; i < job->spec->n_emissions; i++)
        outlook->n_symbols += job->spec->emissions[i].n_symbols;
    outlook->names = hmm_column_names(job);
    if (!outlook->names || !make_room(job, outlook, 1))
        return lt_fail_memory(error);
    const cli_extent extent = {
        .rows = hmm_block_rows(job, 1),
        .overlap = job->run->plot.path ? latens_plot_forecast_past(outlook->steps) : 0};
    if (job->input)
        return hmm_each_block(job, extent, forecast_block, outlook, error);
    latens_status status =
        job->inputs ? hmm_future_inputs(job, outlook->steps, &outlook->future, error) : LATENS_OK;
    if (!status)
        status = latens_hmm_online_create(job->model, 0, &job->online, error);
    if (!status)
        status = latens_hmm_online_forecast(job->online, &outlook->block, error);
    return status ? status : write_forecast(job, outlook, 1, error);
}

static latens_status run_forecast(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    outlook outlook = {.steps = 1, .level = latens_hmm_fit_defaults().level};
    cli_parse(run,
              (const cli_option[]){hmm_column_option(&job),
                                   {"steps", CLI_COUNT, &outlook.steps, "N", "how far ahead"},
                                   {"level", CLI_NUMBER, &outlook.level, "P", "of the intervals"},
                                   hmm_inputs_option(&job),
                                   {0}});
    latens_status status = hmm_open(&job, error);
    if (!status)
        status = hmm_read_inputs(&job, error);
    return hmm_close(&job, status ? status : forecast(&job, &outlook, error));
}

const cli_command hmm_forecast = {
    .name = "forecast",
    .arguments = "MODEL [DATA]",
    .summary = "The states and observations after the last row",
    .details = "Without data, the first step is the model's initial distribution.\n"
               "--inputs has a row for each step, and with --by, for each sequence.",
    .example = "latens hmm forecast examples/casino.json rolls.csv --steps 5",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_PLOT,
    .run = run_forecast};
