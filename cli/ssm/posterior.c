/* posterior. */
#include "common/plot.h"
#include "ssm/unknowns.h"

#include <latens/diagnostics.h>

#include <string.h>

enum { N_FIGURES = 7, MOST_NOTED = 40 };

struct sampling {
    ssm_unknowns unknowns;
    latens_ssm_sampler sampler;
    latens_ssm_drawn drawn;
    size_t n_paths;  /* of a chain */
    double *figures; /* (N_FIGURES, G, P), in the order of latens_diagnostics */
};

static latens_status diagnose(const struct sampling *sampling, latens_error *error)
{
    const ssm_unknowns *unknowns = &sampling->unknowns;
    const cli_run *run = unknowns->request->run;
    const latens_ssm_drawn *drawn = &sampling->drawn;
    size_t n = unknowns->width;
    double *all = sampling->figures;
    latens_diagnostics found = {all,         all + n,     all + 2 * n, all + 3 * n,
                                all + 4 * n, all + 5 * n, all + 6 * n};
    latens_status status = latens_diagnose(drawn->params, sampling->sampler.chains,
                                           sampling->sampler.draws, n, &found, error);
    if (status)
        return status;
    cli_note(run, "%-20s %11s %11s %11s %11s %6s %7s", "", "mean", "sd", "2.5%", "97.5%", "R-hat",
             "ESS");
    for (size_t k = 0; k < lt_min(unknowns->n_numbers, MOST_NOTED); k++) {
        size_t i = unknowns->places[k];
        if (drawn->estimated[i % unknowns->request->about->n_param_values])
            cli_note(run, "%-20s %11.5g %11.5g %11.5g %11.5g %6.3f %7.0f", unknowns->names[k],
                     found.mean[i], found.sd[i], found.lower[i], found.upper[i], found.rhat[i],
                     found.ess[i]);
    }
    if (drawn->exact)
        cli_note(run, "exact likelihood (%s); %.0f%% of proposals taken", drawn->method,
                 100 * drawn->acceptance);
    else
        cli_note(run, "%zu particles, for a log-likelihood of sd %.2g; %.0f%% of proposals taken",
                 drawn->particles, drawn->loglik_sd, 100 * drawn->acceptance);
    if (drawn->warning[0])
        cli_note(run, "latens: warning: %s", drawn->warning);
    return LATENS_OK;
}

static latens_status plot_chains(const struct sampling *sampling, latens_error *error)
{
    const ssm_unknowns *unknowns = &sampling->unknowns;
    cli_run *run = unknowns->request->run;
    const char **names = LT_ZEROED(&run->arena, const char *, unknowns->width);
    if (!names)
        return lt_fail_memory(error);
    for (size_t k = 0; k < unknowns->n_numbers; k++)
        names[unknowns->places[k]] = unknowns->names[k];
    return latens_plot_draws(sampling->drawn.params, sampling->sampler.chains,
                             sampling->sampler.draws, names, unknowns->width, &run->plot.figure,
                             error);
}

/* A row for each chain and draw; or with paths, for each of those that has one and each row. */
static latens_status write_table(const struct sampling *sampling, latens_error *error)
{
    const ssm_unknowns *unknowns = &sampling->unknowns;
    const ssm_request *request = unknowns->request;
    const latens_ssm_drawn *drawn = &sampling->drawn;
    size_t n_draws = sampling->sampler.draws, width = request->about->n_values;
    size_t n_rows = drawn->paths ? request->data->table.n_rows : n_draws;
    size_t n_parts = drawn->paths ? sampling->n_paths : 1;
    size_t n_columns = 2 + (drawn->paths ? width : unknowns->n_numbers + 1);
    latens_column *columns = LT_NEW(&request->run->arena, latens_column, n_columns);
    double *keys = ssm_new_numbers(request, 2, n_rows);
    if (request->run->arena.failed)
        return lt_fail_memory(error);
    columns[0] = cli_strided("chain", keys, 1);
    columns[1] = cli_strided("draw", keys + n_rows, 1);
    latens_status status = LATENS_OK;
    for (size_t part = 0; part < sampling->sampler.chains * n_parts && !status; part++) {
        size_t chain = part / n_parts;
        for (size_t i = 0; i < n_rows; i++) {
            keys[i] = (double)chain;
            keys[n_rows + i] = drawn->paths ? (double)drawn->path_draws[part % n_parts] : (double)i;
        }
        for (size_t v = 0; drawn->paths && v < width; v++)
            columns[2 + v] = cli_strided(request->about->value_names[v],
                                         drawn->paths + part * n_rows * width + v, width);
        if (!drawn->paths) {
            ssm_param_columns(unknowns, drawn->params + chain * n_draws * unknowns->width,
                              columns + 2);
            columns[n_columns - 1] = cli_strided("loglik", drawn->logliks + chain * n_draws, 1);
        }
        cli_rows rows = {n_rows, columns, n_columns, .n_keys = 2,
                         .about = drawn->paths ? request->data : NULL};
        status = cli_write_rows(request->run, &rows, error);
    }
    return status;
}

static void json_paths(lt_json_writer *json, const struct sampling *sampling)
{
    const ssm_request *request = sampling->unknowns.request;
    size_t width = request->about->n_values, n_rows = request->data->table.n_rows;
    const ssm_axes axes = {.count = 3,
                           .lengths = {sampling->sampler.chains, sampling->n_paths, n_rows},
                           .steps = {sampling->n_paths * n_rows * width, n_rows * width, width},
                           .value_step = 1,
                           .order = request->data->order,
                           .row_axis = 2};
    lt_json_begin_object(json, "paths");
    for (size_t v = 0; v < request->about->n_variables; v++)
        ssm_json_variable(json, &request->about->variables[v], sampling->drawn.paths, &axes);
    lt_json_end_object(json);
    lt_json_begin_array(json, "path_draws");
    for (size_t path = 0; path < sampling->n_paths; path++)
        lt_json_count(json, NULL, (uint64_t)sampling->drawn.path_draws[path]);
    lt_json_end_array(json);
}

static void json_posterior(lt_json_writer *json, const struct sampling *sampling)
{
    static const char *const figures[N_FIGURES] = {"mean", "sd",  "lower",   "upper",
                                                   "rhat", "ess", "ess_tail"};
    const ssm_unknowns *unknowns = &sampling->unknowns;
    const cli_block *data = unknowns->request->data;
    const latens_ssm_drawn *drawn = &sampling->drawn;
    const size_t shape[] = {sampling->sampler.chains, sampling->sampler.draws};
    ssm_json_params(json, "draws", unknowns, drawn->params, 2, shape);
    for (size_t f = 0; f < N_FIGURES; f++)
        ssm_json_params(json, figures[f], unknowns, sampling->figures + f * unknowns->width, 0,
                        NULL);
    lt_json_numbers(json, "logliks", drawn->logliks, 2, shape);
    if (drawn->paths)
        json_paths(json, sampling);
    lt_json_strings(json, "series", data->ids, data->ids ? data->table.n_sequences : 0);
    lt_json_string(json, "method", drawn->method);
    lt_json_bool(json, "exact", drawn->exact);
    lt_json_count(json, "n_particles", drawn->particles);
    lt_json_number(json, "loglik_sd", drawn->loglik_sd);
    lt_json_number(json, "acceptance", drawn->acceptance);
    lt_json_count(json, "warmup", drawn->warmup);
    lt_json_count(json, "seed", unknowns->request->options.seed);
    lt_json_string(json, "warning", drawn->warning[0] ? drawn->warning : NULL);
}

static latens_status answer(ssm_request *request, latens_error *error)
{
    cli_run *run = request->run;
    struct sampling *sampling = request->own;
    latens_ssm_sampler *sampler = &sampling->sampler;
    const latens_table *data = &request->data->table;
    latens_status status =
        ssm_find_unknowns(request, &sampling->unknowns, &sampler->unknowns, error);
    if (!status)
        status = latens_ssm_sampler_paths(request->model, data, sampler, &sampling->n_paths, error);
    if (status)
        return status;
    size_t n_draws = sampler->chains * sampler->draws,
           n_paths = sampler->chains * sampling->n_paths;
    sampling->drawn = (latens_ssm_drawn){
        .params = ssm_new_numbers(request, n_draws, sampling->unknowns.width),
        .logliks = ssm_new_numbers(request, n_draws, 1),
        .estimated = LT_NEW(&run->arena, bool, request->about->n_param_values),
        .paths = n_paths
                     ? ssm_new_numbers(request, n_paths, data->n_rows * request->about->n_values)
                     : NULL,
        .path_draws = LT_NEW(&run->arena, int64_t, sampling->n_paths)};
    sampling->figures = ssm_new_numbers(request, N_FIGURES, sampling->unknowns.width);
    if (run->arena.failed)
        return lt_fail_memory(error);
    status = latens_ssm_posterior(request->model, data, &request->options, sampler,
                                  &sampling->drawn, error);
    if (status)
        return cli_locate_row(request->data, status, error);
    if ((status = diagnose(sampling, error)) ||
        (run->plot.path && (status = plot_chains(sampling, error))))
        return status;
    if (!run->json)
        return write_table(sampling, error);
    lt_json_writer *json;
    if (!(status = cli_write_json(run, &json, error)))
        json_posterior(json, sampling);
    return status;
}

static latens_status run_posterior(cli_run *run, latens_error *error)
{
    struct sampling sampling = {.sampler = latens_ssm_sampler_defaults()};
    latens_ssm_sampler *sampler = &sampling.sampler;
    sampler->paths = 0;
    const cli_option options[] = {
        {"draws", CLI_COUNT, &sampler->draws, "N", "of each chain"},
        {"chains", CLI_COUNT, &sampler->chains, "N", "run side by side"},
        {"warmup", CLI_COUNT, &sampler->warmup, "N", "iterations that tune each chain first"},
        {"paths", CLI_COUNT, &sampler->paths, "N",
         "state trajectories from each chain: when given, the table holds these"},
        SSM_UNKNOWNS_OPTIONS(sampling.unknowns),
        {0}};
    ssm_verb verb = {options, &sampling, .filters = true, .estimates = true, .answer = answer};
    return ssm_serve(run, &verb, error);
}

const cli_command ssm_posterior = {
    .name = "posterior",
    .arguments = "MODEL DATA",
    .summary = "Draw the parameters from their posterior",
    .details = "Every parameter needs a prior, unless it is --fixed. Warm-up tunes the proposals\n"
               "and the number of particles. Give the table to \"forecast --posterior\".",
    .example = "latens ssm posterior examples/volatility.ssm returns.csv -o draws.csv",
    .takes = CLI_TAKES_CHECKPOINT | CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_BY |
             CLI_TAKES_KEEP | CLI_TAKES_PLOT,
    .run = run_posterior};
