/* loglik, filter and smooth. */
#include "ssm/onward.h"
#include "ssm/plot.h"

static ssm_report report_on_data(const ssm_request *request, const latens_ssm_summary *summary)
{
    return (ssm_report){.request = request,
                        .n_rows = request->data->table.n_rows,
                        .width = request->about->n_values,
                        .summary = summary,
                        .about = request->data,
                        .dated = request->options.dated};
}

static latens_status answer_loglik(ssm_request *request, latens_error *error)
{
    latens_ssm_estimate estimate = ssm_new_estimate(request);
    if (request->run->arena.failed)
        return lt_fail_memory(error);
    latens_status status = latens_ssm_loglik(request->model, &request->data->table,
                                             &request->options, &estimate, error);
    if (status)
        return cli_locate(request->data, status, error);
    ssm_note_estimate(request, &estimate);
    request->drew_nothing = estimate.exact;
    if (!request->run->json)
        return cli_write_number(request->run, "loglik", estimate.loglik, error);
    lt_json_writer *json;
    if (!(status = cli_write_json(request->run, &json, error)))
        ssm_json_estimate(json, request, &estimate);
    return status;
}

static latens_status run_loglik(cli_run *run, latens_error *error)
{
    return ssm_serve(
        run, &(ssm_verb){.filters = true, .may_be_exact = true, .answer = answer_loglik}, error);
}

const cli_command ssm_loglik = {
    .name = "loglik",
    .arguments = "MODEL DATA",
    .summary = "Estimate the log-likelihood of the data",
    .example = "latens ssm loglik examples/fibonacci.ssm examples/fibonacci.csv --replicates 10",
    .takes = CLI_TAKES_CHECKPOINT | CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_BY,
    .run = run_loglik};

static latens_status write_filtered(const ssm_report *report, const latens_ssm_filtered *result,
                                    const ssm_draws *particles, latens_error *error)
{
    cli_run *run = report->request->run;
    const latens_column more[] = {{"increment", .values = result->increments},
                                  {"ess", .values = result->ess}};
    if (!run->json)
        return result->particles ? ssm_write_draws(report, particles, error)
                                 : ssm_write_summary(report, more, LT_COUNT(more), error);
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    if (status)
        return status;
    ssm_json_estimate(json, report->request, &result->estimate);
    ssm_json_summary(json, report);
    cli_json_rows(json, "increments", report->about, result->increments, 0);
    cli_json_rows(json, "ess", report->about, result->ess, 0);
    lt_json_begin_array(json, "resampled");
    for (size_t row = 0; row < report->n_rows; row++)
        lt_json_bool(json, NULL, result->resampled[cli_row_at(report->about, row)]);
    lt_json_end_array(json);
    if (result->particles) {
        ssm_json_draws(json, "particles", report, particles, 0, report->width);
        cli_json_rows(json, "weights", report->about, result->weights, particles->count);
        lt_json_begin_array(json, "parents");
        for (size_t row = 0; row < report->n_rows; row++)
            lt_json_integers(json, NULL,
                             result->parents + cli_row_at(report->about, row) * particles->count, 1,
                             &particles->count);
        lt_json_end_array(json);
    }
    return LATENS_OK;
}

static latens_status filter_and_write(ssm_request *request, latens_error *error)
{
    lt_arena *arena = &request->run->arena;
    latens_ssm_filtered result = {.estimate = ssm_new_estimate(request)};
    ssm_report report = report_on_data(request, &result.summary);
    size_t n_rows = report.n_rows, n = request->particles * request->options.replicates;
    result.summary = ssm_new_summary(&report);
    result.increments = ssm_new_numbers(request, n_rows, 1);
    result.ess = ssm_new_numbers(request, n_rows, 1);
    result.resampled = LT_NEW(arena, bool, n_rows);
    if (cli_given(request->run, "keep-particles")) {
        result.particles = ssm_new_numbers(request, n_rows, lt_times(report.width, n));
        result.weights = ssm_new_numbers(request, n_rows, n);
        result.parents = LT_NEW(arena, int32_t, lt_times(n_rows, n));
    }
    if (arena->failed)
        return lt_fail_memory(error);
    ssm_onward *onward = request->own;
    latens_status status = ssm_filter_onward(request, onward, &result, error);
    if (status)
        return status;
    request->drew_nothing = result.estimate.exact;
    ssm_draws particles = {"particle", n, result.particles, result.weights, result.parents};
    status = ssm_plot(&report, &result.summary, result.ess, "filtered mean", result.estimate.exact,
                      error);
    if (!status)
        status = write_filtered(&report, &result, &particles, error);
    return status ? status : cli_state_write(request->run, &onward->state, error);
}

static latens_status answer_filter(ssm_request *request, latens_error *error)
{
    latens_status status = filter_and_write(request, error);
    latens_ssm_online_destroy(((ssm_onward *)request->own)->online);
    return status;
}

static latens_status run_filter(cli_run *run, latens_error *error)
{
    bool keep = false;
    ssm_onward onward = {0};
    const cli_option options[] = {{"keep-particles", CLI_FLAG, &keep, NULL,
                                   "give every particle, with its weight and parent"},
                                  cli_state_option(&onward.state),
                                  {0}};
    return ssm_serve(run,
                     &(ssm_verb){options, &onward, .filters = true, .summarises = true,
                                 .may_be_exact = true, .answer = answer_filter},
                     error);
}

const cli_command ssm_filter = {
    .name = "filter",
    .arguments = "MODEL DATA",
    .summary = "Estimate each row's states, given the data up to it",
    .example =
        "latens ssm filter examples/fibonacci.ssm examples/fibonacci.csv --quantiles 0.05,0.95",
    .takes = CLI_TAKES_CHECKPOINT | CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_BY |
             CLI_TAKES_KEEP | CLI_TAKES_PLOT,
    .run = run_filter};

struct smoothing {
    size_t draws, lag;
    const char *smoother;
};

static latens_status write_smoothed(const ssm_report *report, const latens_ssm_smoothed *result,
                                    latens_error *error)
{
    cli_run *run = report->request->run;
    const ssm_draws paths = {"draw", result->draws, .values = result->paths};
    const latens_column more[] = {{"ancestors", .values = result->ancestors},
                                  {"ess", .values = result->ess}};
    if (!run->json)
        return result->paths ? ssm_write_draws(report, &paths, error)
                             : ssm_write_summary(report, more, LT_COUNT(more), error);
    lt_json_writer *json;
    latens_status status = cli_write_json(run, &json, error);
    if (status)
        return status;
    ssm_json_estimate(json, report->request, &result->estimate);
    ssm_json_summary(json, report);
    ssm_json_draws(json, "paths", report, &paths, 0, report->width);
    lt_json_string(json, "smoother", result->smoother);
    lt_json_count(json, "lag", result->lag);
    cli_json_rows(json, "ancestors", report->about, result->ancestors, 0);
    cli_json_rows(json, "ess", report->about, result->ess, 0);
    return LATENS_OK;
}

static latens_status answer_smooth(ssm_request *request, latens_error *error)
{
    cli_run *run = request->run;
    const struct smoothing *own = request->own;
    request->options.smoother = own->smoother;
    request->options.lag = own->lag;
    latens_ssm_smoothed result = {.estimate = ssm_new_estimate(request), .draws = own->draws};
    ssm_report report = report_on_data(request, &result.summary);
    result.summary = ssm_new_summary(&report);
    result.ancestors = ssm_new_numbers(request, report.n_rows, 1);
    result.ess = ssm_new_numbers(request, report.n_rows, 1);
    if (run->json || cli_given(run, "draws"))
        result.paths =
            ssm_new_numbers(request, report.n_rows, lt_times(report.width, result.draws));
    if (run->arena.failed)
        return lt_fail_memory(error);
    latens_status status =
        latens_ssm_smooth(request->model, &request->data->table, &request->options, &result, error);
    if (status)
        return cli_locate(request->data, status, error);
    ssm_note_estimate(request, &result.estimate);
    request->drew_nothing = result.estimate.exact && !(result.paths && result.draws);
    if (report.n_rows && !result.estimate.exact)
        cli_note(run,
                 "smoother \"%s\"%s; the first row rests on %.0f distinct particles, worth a "
                 "sample of %.1f",
                 result.smoother,
                 result.lag ? lt_arena_printf(&run->arena, " with lag %zu", result.lag) : "",
                 result.ancestors[0], result.ess[0]);
    status = ssm_plot(&report, &result.summary, result.ess, "smoothed mean", result.estimate.exact,
                      error);
    return status ? status : write_smoothed(&report, &result, error);
}

static latens_status run_smooth(cli_run *run, latens_error *error)
{
    struct smoothing own = {LATENS_SSM_DRAWS, .smoother = latens_ssm_defaults().smoother};
    const cli_option options[] = {
        {"draws", CLI_COUNT, &own.draws, "N",
         "whole trajectories: when given, the table holds these"},
        {"smoother", CLI_TEXT, &own.smoother, "NAME", "auto, backward, ancestry or fixed_lag"},
        {"lag", CLI_COUNT, &own.lag, "ROWS", "of fixed_lag; 0 picks one"},
        {0}};
    return ssm_serve(run,
                     &(ssm_verb){options, &own, .filters = true, .summarises = true,
                                 .may_be_exact = true, .answer = answer_smooth},
                     error);
}

const cli_command ssm_smooth = {
    .name = "smooth",
    .arguments = "MODEL DATA",
    .summary = "Estimate each row's states, given all the data",
    .details = "Exact where the model allows it. With particles, a row's summary is no better\n"
               "than a sample of the size in its column \"ess\".",
    .example = "latens ssm smooth examples/fibonacci.ssm examples/fibonacci.csv --particles 100000",
    .takes = CLI_TAKES_CHECKPOINT | CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_BY |
             CLI_TAKES_KEEP | CLI_TAKES_PLOT,
    .run = run_smooth};
