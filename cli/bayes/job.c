#include "bayes/job.h"

#include "base/number.h"

#include <string.h>
#include <unistd.h>

enum { PART_ROWS = 1 << 18 };

static const char *const role_names[] = {"weights", "trials", "exposure"};

void bayes_parse(bayes_job *job, const cli_option *own, bool pools)
{
    const cli_option columns[] = {
        {"column", CLI_LIST, &job->columns, "NAME",
         "the observations; repeat it for a vector (default: all but the ids and dates)"},
        {"trials", CLI_TEXT, &job->roles[BAYES_TRIALS], "NAME|N", "each row's trials"},
        {"exposure", CLI_TEXT, &job->roles[BAYES_EXPOSURE], "NAME|X",
         "the time or size over which each count was made"},
        {"covariates", CLI_LIST, &job->covariates, "NAME",
         "a regression's covariate; may be repeated"},
        {0}};
    const cli_option pooling[] = {
        {"weights", CLI_TEXT, &job->roles[BAYES_WEIGHTS], "NAME|X", "how often each row counts"},
        {"total", CLI_PAIRS, &job->totals, "NAME=X",
         "totals in place of DATA, as in --total successes=7 --total trials=10; commas separate "
         "the numbers of a vector or matrix"},
        {0}};
    cli_parse(job->run,
              cli_join(job->run, cli_join(job->run, columns, pools ? pooling : NULL), own));
    if (job->totals.keys.count && job->run->arguments.count > 1)
        cli_wrong_usage(job->run, "give DATA or --total, not both");
}

bool bayes_is_number(const char *text, double *value)
{
    return text && lt_parse_number(text, strlen(text), value);
}

latens_status bayes_read_prior(const char *text, latens_prior **prior, latens_error *error)
{
    const bool is_file = !access(text, F_OK) || (!strchr(text, '(') && strpbrk(text, "./-"));
    return (is_file ? latens_prior_load : latens_prior_parse)(text, prior, error);
}

/* The prior's names, if they are of this kind. */
static cli_list names_of(const bayes_job *job, const char *kind)
{
    const latens_prior_spec *spec = latens_prior_describe(job->prior);
    const char *own = latens_prior_layout_of(job->prior)->names;
    return own && !strcmp(own, kind) ? (cli_list){(const char **)spec->names, spec->n_names}
                                     : (cli_list){0};
}

static latens_status find_all(const bayes_job *job, cli_list names, size_t *positions,
                              latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < names.count && !status; i++)
        status = cli_input_find(job->input, names.items[i], &positions[i], error);
    return status;
}

latens_status bayes_open(bayes_job *job, const char *path, latens_error *error)
{
    cli_run *run = job->run;
    const latens_prior_layout *layout = latens_prior_layout_of(job->prior);
    const cli_list symbols = names_of(job, "symbols");
    const cli_list covariates =
        job->covariates.count ? job->covariates : names_of(job, "covariates");
    const cli_list own = symbols.count && !layout->categorical ? symbols : names_of(job, "columns");
    cli_list observed = job->columns.count ? job->columns : own;
    job->n_observed = observed.count ? observed.count : layout->n_columns;
    job->n_covariates = covariates.count;
    const size_t most = job->n_observed + covariates.count + BAYES_N_ROLES;
    cli_list known = {LT_NEW(&run->arena, const char *, most), 0};
    size_t *positions = LT_NEW(&run->arena, size_t, most);
    if (run->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < observed.count + covariates.count; i++)
        known.items[known.count++] =
            i < observed.count ? observed.items[i] : covariates.items[i - observed.count];
    for (size_t role = 0; role < BAYES_N_ROLES; role++) {
        job->is_column[role] = job->roles[role] && !bayes_is_number(job->roles[role], &(double){0});
        if (job->is_column[role])
            known.items[known.count++] = job->roles[role];
    }
    const cli_list others = {known.items + observed.count, known.count - observed.count};
    const cli_request request = {.path = path,
                                 .by = run->by,
                                 .is_series = job->is_series,
                                 .passes_through = run->command->takes & CLI_TAKES_KEEP,
                                 .columns = known,
                                 .symbols = layout->categorical ? symbols : (cli_list){0},
                                 .width = known.count ? 0 : job->n_observed};
    latens_status status = cli_input_open(run, request, &job->input, error);
    if (!status)
        status = find_all(job, others, positions + job->n_observed, error);
    if (!status && (job->columns.count || (own.count && cli_input_header(job->input)->names)))
        status = find_all(job, observed, positions, error);
    else if (!status)
        status = cli_input_find_spare(job->input,
                                      (cli_spare){latens_prior_describe(job->prior)->family,
                                                  job->n_observed, positions + job->n_observed,
                                                  others.count},
                                      positions, error);
    for (size_t i = 0; i < job->n_observed + others.count && !status; i++) {
        const bool labels = layout->categorical && i < job->n_observed;
        status = cli_input_select(job->input, positions[i], labels ? CLI_AS_LABELS : CLI_AS_NUMBERS,
                                  labels ? symbols : (cli_list){0}, error);
    }
    return status;
}

latens_status bayes_start(bayes_job *job, latens_error *error)
{
    const cli_list arguments = job->run->arguments;
    if (job->run->by && arguments.count < 2)
        cli_wrong_usage(job->run, "--by needs DATA");
    latens_status status = bayes_read_prior(arguments.items[0], &job->prior, error);
    if (!status && arguments.count > 1)
        status = bayes_open(job, arguments.items[1], error);
    return status ? status : cli_output_open(job->run, error);
}

latens_status bayes_close(bayes_job *job, latens_status status)
{
    latens_prior_destroy(job->before);
    latens_prior_destroy(job->prior);
    lt_arena_free(&job->block_arena);
    return status;
}

latens_status bayes_read(bayes_job *job, bool in_parts, latens_error *error)
{
    const cli_extent extent = {.rows = in_parts ? PART_ROWS : 0};
    latens_status status = cli_input_read(job->input, extent, &job->block, error);
    if (status)
        return status;
    lt_arena_free(&job->block_arena);
    latens_bayes_data *data = &job->data;
    *data = (latens_bayes_data){job->block->table, .n_covariates = job->n_covariates};
    data->table.n_columns = job->n_observed;
    data->covariates = data->table.columns + job->n_observed;
    const latens_column *next = data->covariates + job->n_covariates;
    const latens_column **roles[] = {&data->weights, &data->trials, &data->exposure};
    for (size_t role = 0; role < BAYES_N_ROLES; role++) {
        double value;
        if (job->is_column[role])
            *roles[role] = next++;
        if (!bayes_is_number(job->roles[role], &value))
            continue;
        double *values = LT_NEW(&job->block_arena, double, data->table.n_rows);
        if (!values)
            return lt_fail_memory(error);
        for (size_t i = 0; i < data->table.n_rows; i++)
            values[i] = value;
        job->constants[role] = (latens_column){.name = role_names[role], .values = values};
        *roles[role] = &job->constants[role];
    }
    return LATENS_OK;
}

cli_option bayes_empirical_option(bool *empirical)
{
    return (cli_option){"empirical", CLI_FLAG, empirical, NULL,
                        "with --by: use the shared prior that has the greatest evidence"};
}
