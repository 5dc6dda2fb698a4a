/* fit and profile. */
#include "base/number.h"
#include "common/plot.h"
#include "ssm/unknowns.h"

#include <math.h>
#include <stdio.h>

struct fitting {
    ssm_unknowns unknowns;
    latens_ssm_search search;
    cli_pairs vary;
};

static latens_status start(ssm_request *request, latens_ssm_fitted *fitted, latens_error *error)
{
    struct fitting *fitting = request->own;
    latens_status status =
        ssm_find_unknowns(request, &fitting->unknowns, &fitting->search.unknowns, error);
    *fitted =
        (latens_ssm_fitted){.params = ssm_new_numbers(request, 1, fitting->unknowns.width),
                            .standard_errors = ssm_new_numbers(request, 1, fitting->unknowns.width),
                            .start_logliks = ssm_new_numbers(request, 1, fitting->search.starts)};
    return status || !request->run->arena.failed ? status : lt_fail_memory(error);
}

static void note_fit(const cli_run *run, const latens_ssm_fitted *fitted)
{
    if (fitted->exact)
        cli_note(run, "log-likelihood %.4f, exact (%s); AIC %.2f", fitted->loglik, fitted->method,
                 fitted->aic);
    else
        cli_note(run,
                 "log-likelihood %.2f with standard error %.2g, after iterated filtering with %zu "
                 "particles; AIC %.1f",
                 fitted->loglik, fitted->loglik_se, fitted->particles, fitted->aic);
    if (fitted->warning[0])
        cli_note(run, "latens: warning: %s", fitted->warning);
}

static void json_fit(lt_json_writer *json, const struct fitting *fitting,
                     const latens_ssm_fitted *fitted)
{
    ssm_json_params(json, "params", &fitting->unknowns, fitted->params, 0, NULL);
    ssm_json_params(json, "standard_errors", &fitting->unknowns, fitted->standard_errors, 0, NULL);
    lt_json_number(json, "loglik", fitted->loglik);
    lt_json_number(json, "loglik_se", fitted->loglik_se);
    lt_json_number(json, "aic", fitted->aic);
    lt_json_number(json, "bic", fitted->bic);
    lt_json_count(json, "n_free", fitted->n_free);
    lt_json_string(json, "method", fitted->method);
    lt_json_bool(json, "exact", fitted->exact);
    lt_json_bool(json, "converged", fitted->converged);
    lt_json_string(json, "warning", fitted->warning[0] ? fitted->warning : NULL);
    lt_json_numbers(json, "start_logliks", fitted->start_logliks, 1, &fitting->search.starts);
    lt_json_count(json, "n_particles", fitted->particles);
}

static latens_status write_estimates(const ssm_unknowns *unknowns, const latens_ssm_fitted *fitted,
                                     latens_error *error)
{
    size_t n = unknowns->n_numbers;
    double *cells = ssm_new_numbers(unknowns->request, 2, n);
    if (!cells)
        return lt_fail_memory(error);
    for (size_t k = 0; k < n; k++) {
        cells[k] = fitted->params[unknowns->places[k]];
        cells[n + k] = fitted->standard_errors[unknowns->places[k]];
    }
    const latens_column columns[] = {
        cli_text_column(&unknowns->request->run->arena, "parameter", unknowns->names, n),
        {"estimate", .values = cells},
        {"standard_error", .values = cells + n}};
    return cli_write_rows(unknowns->request->run,
                          &(cli_rows){n, columns, LT_COUNT(columns), .n_keys = 1}, error);
}

static void note_estimates(const ssm_unknowns *unknowns, const latens_ssm_fitted *fitted)
{
    for (size_t k = 0; k < unknowns->n_numbers; k++) {
        const size_t place = unknowns->places[k];
        char spread[64] = "";
        if (fitted->standard_errors[place] > 0)
            snprintf(spread, sizeof spread, ", with standard error %.3g",
                     fitted->standard_errors[place]);
        cli_note(unknowns->request->run, "%s = %.6g%s", unknowns->names[k], fitted->params[place],
                 spread);
    }
}

static latens_status write_model(const ssm_request *request, const latens_ssm_fitted *fitted,
                                 lt_json_writer **json, latens_error *error)
{
    latens_ssm *model = NULL;
    latens_status status = latens_ssm_with_params(request->model, fitted->params, &model, error);
    if (!status)
        status = cli_write_model(request->run, latens_ssm_describe(model)->text, json, error);
    latens_ssm_destroy(model);
    return status;
}

static latens_status answer_fit(ssm_request *request, latens_error *error)
{
    cli_run *run = request->run;
    struct fitting *fitting = request->own;
    bool saves = cli_output_is(run, ".ssm");
    latens_ssm_fitted fitted;
    latens_status status = start(request, &fitted, error);
    if (!status && saves && fitting->unknowns.n_sets > 1)
        return lt_fail(error, LATENS_INPUT,
                       "%s cannot hold a value for each series; write a table or JSON instead",
                       run->output_path);
    if (!status)
        status = latens_ssm_fit(request->model, &request->data->table, &request->options,
                                &fitting->search, &fitted, error);
    if (status)
        return cli_locate_row(request->data, status, error);
    note_fit(run, &fitted);
    if (run->plot.path && (status = latens_plot_starts(fitted.start_logliks, fitting->search.starts,
                                                       fitted.exact, &run->plot.figure, error)))
        return status;
    if (!saves && !run->json)
        return write_estimates(&fitting->unknowns, &fitted, error);
    if (saves)
        note_estimates(&fitting->unknowns, &fitted);
    lt_json_writer *json = NULL;
    status =
        saves ? write_model(request, &fitted, &json, error) : cli_write_json(run, &json, error);
    if (!status && json)
        json_fit(json, fitting, &fitted);
    return status;
}

static latens_status write_profile(const struct fitting *fitting,
                                   const latens_ssm_profiled *profile, latens_error *error)
{
    const ssm_unknowns *unknowns = &fitting->unknowns;
    cli_run *run = unknowns->request->run;
    size_t n = unknowns->n_numbers;
    if (!run->json) {
        latens_column *columns = LT_NEW(&run->arena, latens_column, n + 2);
        if (!columns)
            return lt_fail_memory(error);
        ssm_param_columns(unknowns, profile->params, columns);
        columns[n] = cli_strided("loglik", profile->logliks, 1);
        columns[n + 1] = cli_strided("loglik_se", profile->loglik_se, 1);
        return cli_write_rows(run, &(cli_rows){profile->n_values, columns, .n_columns = n + 2},
                              error);
    }
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    if (status)
        return status;
    lt_json_string(json, "name", profile->name);
    lt_json_numbers(json, "values", profile->values, 1, &profile->n_values);
    lt_json_numbers(json, "logliks", profile->logliks, 1, &profile->n_values);
    lt_json_numbers(json, "loglik_se", profile->loglik_se, 1, &profile->n_values);
    lt_json_numbers(json, "interval", (double[]){profile->lower, profile->upper}, 1, &(size_t){2});
    ssm_json_params(json, "params", unknowns, profile->params, 1, &profile->n_values);
    lt_json_begin_object(json, "best");
    json_fit(json, fitting, &profile->best);
    lt_json_end_object(json);
    return LATENS_OK;
}

static lt_number_text interval_end(double end)
{
    lt_number_text text = {"outside the values", 0};
    if (!isnan(end))
        snprintf(text.chars, sizeof text.chars, "%.5g", end);
    return text;
}

static latens_status answer_profile(ssm_request *request, latens_error *error)
{
    cli_run *run = request->run;
    struct fitting *fitting = request->own;
    if (fitting->vary.keys.count != 1)
        cli_wrong_usage(run, "say which parameter to profile, by one --vary NAME=VALUE,VALUE,...");
    latens_ssm_profiled profile = {.name = fitting->vary.keys.items[0]};
    profile.values = cli_numbers(run, "vary", fitting->vary.values.items[0], &profile.n_values);
    latens_status status = start(request, &profile.best, error);
    profile.logliks = ssm_new_numbers(request, profile.n_values, 1);
    profile.loglik_se = ssm_new_numbers(request, profile.n_values, 1);
    profile.params = ssm_new_numbers(request, profile.n_values, fitting->unknowns.width);
    if (!status)
        status = run->arena.failed
                     ? lt_fail_memory(error)
                     : latens_ssm_profile(request->model, &request->data->table, &request->options,
                                          &fitting->search, &profile, error);
    if (status)
        return cli_locate_row(request->data, status, error);
    note_fit(run, &profile.best);
    cli_note(run, "95%% interval of %s: lower end %s, upper end %s", profile.name,
             interval_end(profile.lower).chars, interval_end(profile.upper).chars);
    if (run->plot.path && (status = latens_plot_profile(&profile, &run->plot.figure, error)))
        return status;
    return write_profile(fitting, &profile, error);
}

static latens_status serve(cli_run *run, bool profiles, latens_error *error)
{
    struct fitting fitting = {.search = latens_ssm_search_defaults()};
    const cli_option options[] = {
        {"vary", CLI_PAIRS, &fitting.vary, "NAME=V,V,...", "the parameter, and its rising values"},
        SSM_UNKNOWNS_OPTIONS(fitting.unknowns),
        {"starts", CLI_COUNT, &fitting.search.starts, "N",
         "the given values, and others near them"},
        {"max-iter", CLI_COUNT, &fitting.search.max_iter, "N",
         "passes of iterated filtering, or the most iterations of a direct search"},
        {0}};
    ssm_verb verb = {options + !profiles,    &fitting,
                     .filters = true,        .estimates = true,
                     .has_fixed_seed = true, .answer = profiles ? answer_profile : answer_fit};
    return ssm_serve(run, &verb, error);
}

static latens_status run_fit(cli_run *run, latens_error *error)
{
    return serve(run, false, error);
}

static latens_status run_profile(cli_run *run, latens_error *error)
{
    return serve(run, true, error);
}

const cli_command ssm_fit = {
    .name = "fit",
    .arguments = "MODEL DATA",
    .summary = "Find the parameters that make the data most probable",
    .details = "Maximises an exact likelihood directly, and any other by iterated filtering.\n"
               "--param gives the start. -o FILE.ssm writes the model with the fitted values.",
    .example = "latens ssm fit examples/nile.ssm nile.csv -o fitted.ssm",
    .takes = CLI_TAKES_CHECKPOINT | CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_BY | CLI_TAKES_PLOT,
    .run = run_fit};

const cli_command ssm_profile = {
    .name = "profile",
    .arguments = "MODEL DATA",
    .summary = "Maximise the likelihood at each of some values of one parameter",
    .example = "latens ssm profile examples/nile.ssm nile.csv --vary drift_var=100,400,1600,6400",
    .takes = CLI_TAKES_CHECKPOINT | CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_BY | CLI_TAKES_PLOT,
    .run = run_profile};
