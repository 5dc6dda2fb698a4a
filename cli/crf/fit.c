#include "crf/family.h"

#include <latens/labels.h>

static void report_fit(cli_run *run, const latens_crf_fitted *fitted, lt_json_writer *json)
{
    const latens_crf_parts parts = latens_crf_describe(fitted->model);
    cli_note(run, "%s after %zu iterations: %s", fitted->converged ? "converged" : "NOT converged",
             fitted->iterations, fitted->stop_reason);
    cli_note(run, "objective %.10g, loglik %.10g; %zu labels, %zu features, %zu parameters",
             fitted->objective, fitted->loglik, parts.n_labels, parts.n_features,
             fitted->n_parameters);
    if (parts.n_features && parts.n_labels > parts.n_features && !cli_given(run, "l1"))
        cli_note(run,
                 "latens: warning: there are more labels, such as \"%s\", than features; a line "
                 "must start with its label",
                 parts.labels[parts.n_labels - 1]);
    if (!json)
        return;
    lt_json_number(json, "objective", fitted->objective);
    lt_json_number(json, "loglik", fitted->loglik);
    lt_json_count(json, "n_parameters", fitted->n_parameters);
    lt_json_count(json, "iterations", fitted->iterations);
    lt_json_bool(json, "converged", fitted->converged);
    lt_json_string(json, "stop_reason", fitted->stop_reason);
}

static latens_status note_twins(const cli_run *run, const latens_crf *model, latens_error *error)
{
    const latens_crf_parts parts = latens_crf_describe(model);
    latens_twins twins;
    latens_status status = latens_find_twins(parts.labels, parts.n_labels, &twins, error);
    if (twins.first)
        cli_note(run,
                 "latens: the labels \"%s\" and \"%s\" differ only in %s, but are fitted as two",
                 twins.first, twins.second, twins.difference);
    return status;
}

static latens_status fit_and_write(cli_run *run, const latens_crf_fit_options *options,
                                   latens_error *error)
{
    latens_crf_data *data = NULL;
    latens_crf_fitted fitted = {0};
    char *text = NULL;
    latens_status status = latens_crf_data_read(run->arguments.items[0], &data, error);
    if (!status)
        status = latens_crf_fit(data, options, &fitted, error);
    latens_crf_data_destroy(data);
    if (!status && !(status = note_twins(run, fitted.model, error)))
        status = latens_crf_to_text(fitted.model, &text, error);
    lt_json_writer *json;
    if (!status && !(status = cli_write_model(run, text, &json, error)))
        report_fit(run, &fitted, json);
    latens_free(text);
    latens_crf_destroy(fitted.model);
    return status;
}

static latens_status run_fit(cli_run *run, latens_error *error)
{
    latens_crf_fit_options options = latens_crf_fit_defaults();
    cli_parse(run, (const cli_option[]){
                       {"l1", CLI_NUMBER, &options.l1, "X", "penalty on the sizes of the weights"},
                       {"l2", CLI_NUMBER, &options.l2, "X", "penalty on their squares"},
                       {"max-iter", CLI_COUNT, &options.max_iter, "N", "the most iterations"},
                       {"tol", CLI_NUMBER, &options.tol, "X",
                        "stop once 10 iterations gain less than this share"},
                       {"min-count", CLI_COUNT, &options.min_count, "N",
                        "rows that a feature and label must share to get a weight"},
                       {"all-labels", CLI_FLAG, &options.all_labels, NULL,
                        "give each feature a weight for every label"},
                       {"all-transitions", CLI_FLAG, &options.all_transitions, NULL,
                        "also fit the transitions that the data never takes"},
                       {0},
                   });
    latens_status status = cli_output_open(run, error);
    return status ? status : fit_and_write(run, &options, error);
}

const cli_command crf_fit = {.name = "fit",
                             .arguments = "DATA",
                             .summary = "Learn a model from labelled sequences",
                             .details = CRF_DATA_HELP
                             "\nThe model goes to -o FILE, or else to standard output.",
                             .example = "latens crf fit train.txt --l1 0.1 --l2 0.1 -o model.crf",
                             .takes = CLI_TAKES_CHECKPOINT,
                             .run = run_fit};
