/* Draws from a posterior, and its predictions. */
#include "bayes/job.h"

#include <math.h>
#include <string.h>

static latens_status write_draws(const bayes_job *job, const double *draws, size_t n, size_t width,
                                 const char *const *names, bool symbols, latens_error *error)
{
    cli_run *run = job->run;
    const latens_prior_spec *spec = latens_prior_describe(job->prior);
    lt_json_writer *json;
    if (run->json) {
        latens_status status = cli_write_json(run, &json, error);
        if (status)
            return status;
        lt_json_strings(json, "columns", names, width);
        if (symbols && spec->names)
            lt_json_strings(json, "symbols", spec->names, spec->n_names);
        lt_json_numbers(json, "draws", draws, width > 1 ? 2 : 1, (size_t[]){n, width});
        lt_json_count(json, "seed", run->seed);
        return LATENS_OK;
    }
    latens_column *columns = LT_NEW(&run->arena, latens_column, width);
    if (!columns)
        return lt_fail_memory(error);
    cli_matrix_columns(run, draws, width, "", names, columns);
    if (symbols)
        columns->labels = spec->names, columns->n_labels = spec->n_names;
    return cli_write_rows(run, &(cli_rows){.n_rows = n, .columns = columns, .n_columns = width},
                          error);
}

static latens_status run_sample(cli_run *run, latens_error *error)
{
    bayes_job job = {.run = run};
    size_t n = LATENS_BAYES_DRAWS;
    bayes_parse(&job, (const cli_option[]){{"draws", CLI_COUNT, &n, "N", "how many"}, {0}}, true);
    latens_status status = bayes_start(&job, error);
    if (status || (status = bayes_learn(&job, &(double){0}, error)))
        return bayes_close(&job, status);
    const latens_prior_layout *layout = latens_prior_layout_of(job.prior);
    double *draws = LT_NEW(&run->arena, double, lt_times(n, layout->n_components));
    status = draws ? latens_prior_sample(job.prior, n, cli_seed(run), draws, error)
                   : lt_fail_memory(error);
    if (!status)
        status =
            write_draws(&job, draws, n, layout->n_components, layout->components, false, error);
    return bayes_close(&job, status);
}

const cli_command bayes_sample = {
    .name = "sample",
    .arguments = "PRIOR [DATA]",
    .summary = "Draw the unknowns from the posterior",
    .details = BAYES_PRIOR_HELP,
    .example = "latens bayes sample 'gamma_poisson(2, 1)' quakes.csv --column count --draws 500",
    .takes = CLI_TAKES_DATA | CLI_TAKES_SEED,
    .run = run_sample};

/* --given, and any --trials or --exposure that is a number. */
static latens_bayes_setting read_setting(const bayes_job *job, cli_pairs given, double *numbers)
{
    latens_bayes_setting setting = {.covariates = numbers + BAYES_N_ROLES};
    const double **roles[] = {[BAYES_TRIALS] = &setting.trials, &setting.exposure};
    for (size_t role = BAYES_TRIALS; role < BAYES_N_ROLES; role++) {
        if (bayes_is_number(job->roles[role], &numbers[role]))
            *roles[role] = &numbers[role];
    }
    const latens_prior_spec *spec = latens_prior_describe(job->prior);
    const cli_list names = spec->names && latens_prior_layout_of(job->prior)->n_covariates
                               ? (cli_list){(const char **)spec->names, spec->n_names}
                               : job->covariates;
    for (size_t i = 0; i < given.keys.count; i++) {
        const char *key = given.keys.items[i];
        size_t at = setting.n_covariates;
        const size_t role = !strcmp(key, "trials")     ? BAYES_TRIALS
                            : !strcmp(key, "exposure") ? BAYES_EXPOSURE
                                                       : BAYES_N_ROLES;
        if (role == BAYES_N_ROLES && names.count &&
            (latens_find_column(key, names.items, names.count, &at, NULL) ||
             at >= given.keys.count))
            cli_wrong_usage(job->run, "--given needs each covariate once, but has \"%s\"", key);
        double *number = role == BAYES_N_ROLES ? &numbers[role + at] : &numbers[role];
        if (!bayes_is_number(given.values.items[i], number))
            cli_wrong_usage(job->run, "--given %s needs a number", key);
        if (role == BAYES_N_ROLES)
            setting.n_covariates++;
        else
            *roles[role] = number;
    }
    return setting;
}

static latens_status draw_next(const bayes_job *job, cli_pairs given, size_t n, latens_error *error)
{
    cli_run *run = job->run;
    const latens_prior_layout *layout = latens_prior_layout_of(job->prior);
    const latens_prior_spec *spec = latens_prior_describe(job->prior);
    const size_t width = layout->n_columns, n_numbers = BAYES_N_ROLES + given.keys.count;
    double *draws = LT_NEW(&run->arena, double, lt_times(n, width));
    double *numbers = LT_NEW(&run->arena, double, n_numbers);
    const char **names = LT_NEW(&run->arena, const char *, width);
    for (size_t i = 0; i < width && !run->arena.failed; i++)
        names[i] = width > 1 && spec->names      ? spec->names[i]
                   : job->columns.count == width ? job->columns.items[i]
                   : width == 1                  ? "y"
                                                 : lt_arena_printf(&run->arena, "y%zu", i);
    if (run->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < n_numbers; i++)
        numbers[i] = NAN;
    const latens_bayes_setting setting = read_setting(job, given, numbers);
    latens_status status =
        latens_bayes_sample_predictive(job->prior, &setting, n, cli_seed(run), draws, error);
    return status ? status : write_draws(job, draws, n, width, names, layout->categorical, error);
}

static latens_status score_block(bayes_job *job, latens_error *error)
{
    latens_status status = bayes_read(job, !job->run->json, error);
    if (status)
        return status;
    const size_t n = job->data.table.n_rows;
    double *densities = LT_NEW(&job->block_arena, double, n);
    status = densities ? latens_bayes_log_predictive(job->prior, &job->data, densities, error)
                       : lt_fail_memory(error);
    if (status)
        return cli_locate(job->block, status, error);
    const latens_column column = {.name = "log_predictive", .values = densities};
    if (!job->run->json)
        return cli_write_rows(job->run, &(cli_rows){n, &column, 1, .about = job->block}, error);
    lt_json_writer *json;
    if (!(status = cli_write_json(job->run, &json, error))) {
        cli_json_index(json, job->block);
        cli_json_rows(json, column.name, job->block, densities, 0);
    }
    return status;
}

static latens_status run_predict(cli_run *run, latens_error *error)
{
    bayes_job job = {.run = run};
    size_t n = LATENS_BAYES_DRAWS;
    const char *fresh = NULL;
    cli_pairs given = {0};
    bayes_parse(&job,
                (const cli_option[]){
                    {"new", CLI_TEXT, &fresh, "FILE",
                     "give the log density of each of these rows, which have the columns of DATA"},
                    {"draws", CLI_COUNT, &n, "N", "without --new: how many draws"},
                    {"given", CLI_PAIRS, &given, "NAME=X",
                     "the trials, the exposure or a covariate of the draws; may be repeated"},
                    {0}},
                true);
    if (fresh && (cli_given(run, "draws") || given.keys.count))
        cli_wrong_usage(run, "give --new, or else --draws and --given");
    latens_status status = bayes_start(&job, error);
    if (status || (status = bayes_learn(&job, &(double){0}, error)))
        return bayes_close(&job, status);
    if (!fresh)
        return bayes_close(&job, draw_next(&job, given, n, error));
    job.roles[BAYES_WEIGHTS] = NULL;
    job.block = NULL;
    status = bayes_open(&job, fresh, error);
    while (!status && !(job.block && job.block->last))
        status = score_block(&job, error);
    return bayes_close(&job, status);
}

const cli_command bayes_predict = {
    .name = "predict",
    .arguments = "PRIOR [DATA]",
    .summary = "Draw the next observation, or score new rows",
    .details = BAYES_PRIOR_HELP,
    .example = "latens bayes predict 'gamma_poisson(2, 1)' quakes.csv --column count --draws 500\n"
               "latens bayes predict posterior.json --new later.csv --column count",
    .takes = CLI_TAKES_DATA | CLI_TAKES_KEEP | CLI_TAKES_SEED,
    .run = run_predict};
