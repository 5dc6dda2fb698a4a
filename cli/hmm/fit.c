#include "formats/hmm_json.h"
#include "hmm/priors.h"
#include "hmm/shape.h"

#include <latens/hmm_checking.h>
#include <string.h>

static void add_report(lt_json_writer *json, const latens_hmm_fitted *fitted, const char *model)
{
    lt_json_number(json, "loglik", fitted->loglik);
    lt_json_number(json, "aic", fitted->aic);
    lt_json_number(json, "bic", fitted->bic);
    lt_json_count(json, "n_parameters", fitted->n_parameters);
    lt_json_count(json, "n_observations", fitted->n_observations);
    lt_json_bool(json, "converged", fitted->converged);
    lt_json_bool(json, "collapsed", fitted->collapsed);
    lt_json_string(json, "stop_reason", fitted->stop_reason);
    lt_json_string(json, "method", fitted->method);
    lt_json_count(json, "iterations", fitted->iterations);
    lt_json_count(json, "restarts", fitted->restarts);
    lt_json_count(json, "agreed", fitted->agreed);
    lt_json_count(json, "seed", fitted->seed);
    lt_json_strings(json, "warnings", fitted->warnings, fitted->n_warnings);
    lt_json_numbers(json, "history", fitted->history, 1, (size_t[]){fitted->iterations + 1});
    lt_json_verbatim(json, "model", model, strlen(model) - 1);
    lt_hmm_json_arrays(json, "standard_errors", fitted->standard_errors);
    lt_hmm_json_arrays(json, "lower", fitted->lower);
    lt_hmm_json_arrays(json, "upper", fitted->upper);
    lt_hmm_json_arrays(json, "on_boundary", fitted->on_boundary);
}

static latens_status write_fit(cli_run *run, const latens_hmm_fitted *fitted, latens_error *error)
{
    char *model;
    latens_status status = latens_hmm_to_json(fitted->model, &model, error);
    if (!status && run->plot.path)
        status =
            latens_plot_history(fitted->history, fitted->iterations + 1, &run->plot.figure, error);
    if (!status)
        cli_note(run, "%s", fitted->summary);
    lt_json_writer *json;
    if (!status && !(status = cli_write_model(run, model, &json, error)) && json)
        add_report(json, fitted, model);
    latens_free(model);
    return status;
}

static latens_status write_table(cli_run *run, const latens_hmm_comparison *comparison,
                                 latens_error *error)
{
    static const char *const names[] = {"states",    "n_parameters", "loglik", "aic",     "bic",
                                        "converged", "collapsed",    "agreed", "restarts"};
    enum { WIDTH = LT_COUNT(names) };
    double *values = LT_NEW(&run->arena, double, WIDTH * comparison->n_fits);
    if (!values)
        return lt_fail_memory(error);
    latens_column columns[WIDTH];
    for (size_t i = 0; i < comparison->n_fits; i++) {
        const latens_hmm_fitted *fit = comparison->fits[i];
        const double row[WIDTH] = {(double)comparison->n_states[i],
                                   (double)fit->n_parameters,
                                   fit->loglik,
                                   fit->aic,
                                   fit->bic,
                                   fit->converged,
                                   fit->collapsed,
                                   (double)fit->agreed,
                                   (double)fit->restarts};
        for (size_t c = 0; c < WIDTH; c++)
            values[c * comparison->n_fits + i] = row[c];
    }
    for (size_t c = 0; c < WIDTH; c++)
        columns[c] = (latens_column){.name = names[c], .values = values + c * comparison->n_fits};
    if (run->plot.path &&
        latens_plot_criteria(comparison->n_states, columns[3].values, columns[4].values,
                             comparison->n_fits, &run->plot.figure, error))
        return LATENS_MEMORY;
    if (!cli_given(run, "json"))
        return cli_write_rows(run, &(cli_rows){comparison->n_fits, columns, .n_columns = WIDTH},
                              error);
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    if (status)
        return status;
    for (size_t c = 0; c < WIDTH; c++)
        lt_json_numbers(json, names[c], columns[c].values, 1, &comparison->n_fits);
    lt_json_count(json, "by_aic", comparison->n_states[comparison->by_aic]);
    lt_json_count(json, "by_bic", comparison->n_states[comparison->by_bic]);
    return LATENS_OK;
}

/* -o FILE.json takes the model that BIC prefers, and leaves the table to standard output. */
static latens_status write_comparison(cli_run *run, const latens_hmm_comparison *comparison,
                                      latens_error *error)
{
    char *text;
    latens_status status = latens_hmm_comparison_summary(comparison, &text, error);
    if (status)
        return status;
    cli_note(run, "%s", text);
    latens_free(text);
    if (run->output_path && run->json) {
        status = latens_hmm_to_json(comparison->fits[comparison->by_bic]->model, &text, error);
        status = cli_write_and_free(run, status, text, error);
        status = status ? status : cli_turn_to_report(run, error);
    }
    return status ? status : write_table(run, comparison, error);
}

static latens_status compare(hmm_job *job, const hmm_fitting *fitting, const latens_table *table,
                             latens_error *error)
{
    const size_t n_fits = fitting->n_compared;
    latens_hmm_comparison comparison = {
        fitting->compared, n_fits, .fits = LT_NEW(&job->block_arena, latens_hmm_fitted *, n_fits)};
    if (job->block_arena.failed)
        return lt_fail_memory(error);
    latens_status status = latens_hmm_compare(table, &fitting->options, &comparison, error);
    status = status ? cli_locate(job->block, status, error)
                    : write_comparison(job->run, &comparison, error);
    for (size_t i = 0; i < n_fits; i++)
        latens_hmm_fit_destroy(comparison.fits[i]);
    return status;
}

static latens_status fit_block(hmm_job *job, void *context, latens_error *error)
{
    hmm_fitting *fitting = context;
    latens_table table;
    latens_hmm_fitted *fitted = NULL;
    latens_status status = hmm_fitting_table(job, fitting, &table, error);
    if (!status && fitting->compared)
        return compare(job, fitting, &table, error);
    if (!status)
        status = latens_hmm_fit(&table, &fitting->options, &fitted, error);
    status = status ? cli_locate(job->block, status, error) : write_fit(job->run, fitted, error);
    latens_hmm_fit_destroy(fitted);
    return status;
}

static latens_status run_fit(cli_run *run, latens_error *error)
{
    hmm_job job = {.run = run};
    hmm_fitting fitting = {.options = latens_hmm_fit_defaults()};
    hmm_priors priors = {.prior = latens_hmm_posterior_defaults().prior};
    hmm_fitting_parse(&job, &fitting, (const cli_option[]){HMM_PRIOR_OPTIONS(&priors), {0}});
    if (priors.texts.count || cli_given(run, "concentration") || cli_given(run, "stickiness"))
        fitting.options.prior = &priors.prior;
    latens_status status = hmm_fitting_open(&job, &fitting, error);
    if (!status)
        status = hmm_priors_read(run, &priors, error);
    if (!status)
        status = cli_output_open(run, error);
    if (!status)
        status = hmm_each_block(&job, (cli_extent){0}, fit_block, &fitting, error);
    hmm_priors_free(&priors);
    return hmm_close(&job, status);
}

const cli_command hmm_fit = {
    .name = "fit",
    .arguments = "DATA",
    .summary = "Fit a model by maximum likelihood, or with priors by its mode",
    .details = "The model goes to standard output or to -o, and a summary to standard error.\n"
               "--json prints the figures of the fit, with the model and its standard errors,\n"
               "as one object.\n"
               "A range, as in --states 1-6, gives a table of AIC and BIC instead; -o FILE.json\n"
               "then takes the model that BIC prefers.",
    .example =
        "latens hmm fit quakes.csv --column count --states 3 --emission poisson -o quakes.json\n"
        "latens hmm fit gnp.csv --states 2 --emission normal --lags 4 --centred --tied ar,sd",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_SEED | CLI_TAKES_CHECKPOINT | CLI_TAKES_PLOT,
    .run = run_fit};
