#include "formats/hmm_json.h"
#include "hmm/priors.h"
#include "hmm/shape.h"

#include <string.h>

static latens_status write_report(cli_run *run, const latens_hmm_fitted *fitted, const char *model,
                                  latens_error *error)
{
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    if (status)
        return status;
    lt_json_number(json, "loglik", fitted->loglik);
    lt_json_number(json, "aic", fitted->aic);
    lt_json_number(json, "bic", fitted->bic);
    lt_json_count(json, "n_parameters", fitted->n_parameters);
    lt_json_count(json, "n_observations", fitted->n_observations);
    lt_json_bool(json, "converged", fitted->converged);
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
    return LATENS_OK;
}

/* -o takes the model, and --json puts the report on standard output. */
static latens_status write_fit(cli_run *run, const latens_hmm_fitted *fitted, latens_error *error)
{
    char *model;
    latens_status status = latens_hmm_to_json(fitted->model, &model, error);
    bool reports = cli_given(run, "json");
    if (!status)
        cli_note(run, "%s", fitted->summary);
    if (!status && (run->output_path || !reports))
        status = cli_write_text(run, model, strlen(model), error);
    if (!status && reports) {
        status = cli_output_close(run, status, error);
        run->output_path = NULL;
        status = status ? status : write_report(run, fitted, model, error);
    }
    latens_free(model);
    return status;
}

static latens_status fit_block(hmm_job *job, void *context, latens_error *error)
{
    hmm_fitting *fitting = context;
    latens_table table;
    latens_hmm_fitted *fitted = NULL;
    latens_status status = hmm_fitting_table(job, fitting, &table, error);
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
               "as one object.",
    .example =
        "latens hmm fit quakes.csv --column count --states 3 --emission poisson -o quakes.json\n"
        "latens hmm fit gnp.csv --states 2 --emission normal --lags 4 --centred --tied ar,sd",
    .takes = CLI_TAKES_DATA | CLI_TAKES_BY | CLI_TAKES_SEED,
    .run = run_fit};
