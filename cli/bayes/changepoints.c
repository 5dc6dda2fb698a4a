#include "base/number.h"
#include "bayes/job.h"
#include "common/state.h"
#include "tables/values.h"

enum { MOST_OWN_COLUMNS = 4 };

/* The arrays of a block, as columns. In JSON each has the name in `keys`. */
typedef struct answer {
    latens_column *columns;
    const char *keys[MOST_OWN_COLUMNS];
    size_t count;
    double *means;
} answer;

static void *add_column(bayes_job *job, answer *arrays, const char *name, const char *key,
                        latens_type type)
{
    void *values = LT_NEW(&job->block_arena, double, job->data.table.n_rows);
    arrays->keys[arrays->count] = key;
    arrays->columns[arrays->count++] =
        (latens_column){.name = name, .values = values, .type = type};
    return values;
}

static latens_status begin_answer(bayes_job *job, bool in_parts, answer *arrays,
                                  latens_error *error)
{
    const size_t width = latens_prior_layout_of(job->prior)->n_tracked;
    latens_status status = bayes_read(job, in_parts, error);
    if (status)
        return status;
    *arrays = (answer){
        .columns = LT_NEW(&job->block_arena, latens_column, MOST_OWN_COLUMNS + width),
        .means = LT_NEW(&job->block_arena, double, lt_times(job->data.table.n_rows, width))};
    return job->block_arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

static void add_members(const bayes_job *job, const answer *arrays, lt_json_writer *json)
{
    const latens_prior_layout *layout = latens_prior_layout_of(job->prior);
    const size_t n = job->data.table.n_rows, width = layout->n_tracked;
    const size_t dim = layout->unknowns->n_dims ? layout->unknowns->shape[0] : 1;
    double *scratch = LT_NEW(&job->run->arena, double, n);
    cli_json_index(json, job->block);
    for (size_t k = 0; scratch && k < arrays->count; k++) {
        const latens_column *column = &arrays->columns[k];
        for (size_t i = 0; i < n; i++)
            scratch[i] = cli_value_at(column, i);
        cli_json_rows(json, arrays->keys[k], job->block, scratch, 0);
    }
    for (size_t i = 0; scratch && i < n; i++) {
        scratch[i] = arrays->means[i * width + width - 1];
        for (size_t k = 0; k < dim; k++)
            arrays->means[i * dim + k] = arrays->means[i * width + k];
    }
    cli_json_rows(json, "mean", job->block, arrays->means, layout->unknowns->n_dims ? dim : 0);
    if (scratch && width > dim)
        cli_json_rows(json, "precision", job->block, scratch, 0);
}

/* Sets *json if the object is open for more. */
static latens_status write_answer(const bayes_job *job, const answer *arrays, lt_json_writer **json,
                                  latens_error *error)
{
    const latens_prior_layout *layout = latens_prior_layout_of(job->prior);
    if (job->run->json) {
        latens_status status = cli_write_json(job->run, json, error);
        if (!status)
            add_members(job, arrays, *json);
        return job->run->arena.failed ? lt_fail_memory(error) : status;
    }
    cli_matrix_columns(job->run, arrays->means, layout->n_tracked, "", layout->tracked,
                       arrays->columns + arrays->count);
    const cli_rows rows = {job->data.table.n_rows, arrays->columns,
                           arrays->count + layout->n_tracked, .about = job->block};
    return cli_write_rows(job->run, &rows, error);
}

static latens_status plot_changes(const bayes_job *job, latens_timeline_rows rows,
                                  latens_error *error)
{
    const latens_prior_layout *layout = latens_prior_layout_of(job->prior);
    const latens_timeline_spec spec = {
        .values = layout->tracked, .n_values = layout->n_tracked, .estimate = "posterior mean"};
    rows.data = job->data.table;
    return cli_plot_rows(job->run, spec, job->block, rows, error);
}

static void add_counts(const bayes_job *job, const latens_changepoints *result,
                       lt_json_writer *json)
{
    const cli_block *block = job->block;
    lt_json_begin_array(json, "starts");
    for (size_t row = 1; row < block->table.n_rows; row++) {
        const size_t at = cli_row_at(block, row);
        if (at && result->segments[at] > result->segments[at - 1])
            lt_json_count(json, NULL, row);
    }
    lt_json_end_array(json);
    if (block->ids)
        lt_json_begin_array(json, "count_probs");
    for (size_t s = 0; s < block->table.n_sequences; s++)
        lt_json_numbers(json, block->ids ? NULL : "count_probs",
                        result->count_probs + block->starts[s], 1, &block->table.lengths[s]);
    if (block->ids)
        lt_json_end_array(json);
    lt_json_number(json, "log_evidence", result->log_evidence);
    lt_json_string(json, "warning", result->warning);
    lt_json_number(json, "expected_changes", result->expected_changes);
}

static latens_status run_offline(bayes_job *job, const latens_changepoint_options *options,
                                 latens_error *error)
{
    answer arrays;
    latens_status status = begin_answer(job, false, &arrays, error);
    if (status)
        return status;
    const size_t n = job->data.table.n_rows;
    latens_changepoints result = {.means = arrays.means};
    result.probs = add_column(job, &arrays, "prob", "probs", LATENS_FLOAT64);
    result.segments = add_column(job, &arrays, "segment", "segments", LATENS_INT32);
    result.count_probs = job->run->json ? LT_NEW(&job->block_arena, double, n) : NULL;
    status = job->block_arena.failed
                 ? lt_fail_memory(error)
                 : latens_bayes_changepoints(job->prior, &job->data, options, &result, error);
    if (status)
        return cli_locate(job->block, status, error);
    const latens_timeline_rows drawn = {
        .mean = arrays.means, .changes = result.probs, .segments = result.segments};
    if ((status = plot_changes(job, drawn, error)))
        return status;
    size_t best = 0;
    for (size_t i = 1; i < n; i++)
        best += result.segments[i] > result.segments[i - 1];
    cli_note(job->run, "changes: %.2f expected, %zu in the best segmentation\nlog evidence: %s",
             result.expected_changes, best, lt_format_number(result.log_evidence).chars);
    if (result.warning)
        cli_note(job->run, "latens: warning: %s", result.warning);
    lt_json_writer *json = NULL;
    status = write_answer(job, &arrays, &json, error);
    if (!status && json)
        add_counts(job, &result, json);
    return status;
}

/* Without a filter, the block is everything, and each of its sequences gets its own. */
static latens_status filter_block(bayes_job *job, const latens_changepoint_options *options,
                                  latens_run_filter *filter, bool streams, latens_error *error)
{
    answer arrays;
    latens_status status = begin_answer(job, streams, &arrays, error);
    if (status)
        return status;
    latens_runs result = {.means = arrays.means};
    result.probs = add_column(job, &arrays, "prob", "probs", LATENS_FLOAT64);
    result.run_lengths = add_column(job, &arrays, "run_length", "run_lengths", LATENS_INT64);
    result.mean_run_lengths =
        add_column(job, &arrays, "mean_run_length", "mean_run_lengths", LATENS_FLOAT64);
    result.increments = add_column(job, &arrays, "increment", "increments", LATENS_FLOAT64);
    if (streams)
        job->data.table.lengths = NULL;
    status = job->block_arena.failed ? lt_fail_memory(error)
             : filter                ? latens_run_filter_update(filter, &job->data, &result, error)
                      : latens_bayes_filter_runs(job->prior, &job->data, options, &result, error);
    if (status)
        return cli_locate(job->block, status, error);
    const latens_timeline_rows drawn = {.mean = arrays.means,
                                        .changes = result.probs,
                                        .run_lengths = result.mean_run_lengths,
                                        .approximate = !result.exact};
    if ((status = plot_changes(job, drawn, error)))
        return status;
    lt_json_writer *json = NULL;
    status = write_answer(job, &arrays, &json, error);
    if (!status && json) {
        lt_json_number(json, "log_evidence", result.log_evidence);
        lt_json_number(json, "discarded", result.discarded);
        lt_json_bool(json, "exact", result.exact);
        lt_json_string(json, "warning", result.warning);
    }
    if (!status && result.warning && !job->block->offset)
        cli_note(job->run, "latens: warning: %s", result.warning);
    if (!status && job->block->last)
        cli_note(job->run, "log evidence: %s", lt_format_number(result.log_evidence).chars);
    if (!status && job->block->last && !result.exact)
        cli_note(job->run, "approximate: keeping %zu runs dropped %.3g of the probability",
                 options->max_runs, result.discarded);
    return status;
}

static latens_status save_filter(const void *filter, void **bytes, size_t *size,
                                 latens_error *error)
{
    return latens_run_filter_save(filter, bytes, size, error);
}

static latens_status restore_filter(void *filter, const void *bytes, size_t size,
                                    latens_error *error)
{
    return latens_run_filter_restore(filter, bytes, size, error);
}

static latens_status run_online(bayes_job *job, const latens_changepoint_options *options,
                                cli_state *state, latens_error *error)
{
    /* Symbols may come from FASTA, whose sequences are separate series. */
    const bool streams =
        !job->run->by && !job->run->json && !latens_prior_layout_of(job->prior)->categorical;
    latens_run_filter *filter = NULL;
    latens_status status = streams || state->path
                               ? latens_run_filter_create(job->prior, options, &filter, error)
                               : LATENS_OK;
    state->filter = filter;
    if (!status)
        status = cli_state_read(job->run, state, error);
    while (!status && !(job->block && job->block->last))
        status = filter_block(job, options, filter, streams, error);
    if (!status)
        status = cli_state_write(job->run, state, error);
    latens_run_filter_destroy(filter);
    return status;
}

static latens_status run_changepoints(cli_run *run, latens_error *error)
{
    bayes_job job = {.run = run, .is_series = true};
    latens_changepoint_options options = latens_changepoint_defaults();
    double hazard = 0;
    size_t changes = 0;
    bool online = false;
    cli_state state = {.save = save_filter, .restore = restore_filter};
    bayes_parse(&job,
                (const cli_option[]){
                    {"hazard", CLI_NUMBER, &hazard, "P",
                     "the prior probability that a row starts a segment (default: 1 / rows; "
                     "online, 0.01)"},
                    {"changes", CLI_COUNT, &changes, "K", "instead, exactly this many changes"},
                    {"online", CLI_FLAG, &online, NULL,
                     "judge each row by the rows up to it, in bounded memory"},
                    {"max-runs", CLI_COUNT, &options.max_runs, "N",
                     "online: the most run lengths to keep; 0 for all"},
                    cli_state_option(&state),
                    {0}},
                false);
    if ((cli_given(run, "max-runs") || state.path) && !online)
        cli_wrong_usage(run, "--%s needs --online", state.path ? "state" : "max-runs");
    options.hazard = cli_given(run, "hazard") ? hazard : options.hazard;
    options.changes = cli_given(run, "changes") ? changes : options.changes;
    latens_status status = bayes_start(&job, error);
    if (!status)
        status =
            online ? run_online(&job, &options, &state, error) : run_offline(&job, &options, error);
    return bayes_close(&job, status);
}

const cli_command bayes_changepoints = {
    .name = "changepoints",
    .arguments = "PRIOR DATA",
    .summary = "Find where the unknowns change",
    .details = "Each row gets the probability that a new segment starts there, its segment in\n"
               "the best segmentation (or online its run length), and the unknowns' means.\n"
               "--json adds the distribution of the number of changes.\n\n" BAYES_PRIOR_HELP,
    .example =
        "latens bayes changepoints 'gamma_poisson(1, 1)' coal.csv --column count --changes 1",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_KEEP | CLI_TAKES_PLOT,
    .run = run_changepoints};
