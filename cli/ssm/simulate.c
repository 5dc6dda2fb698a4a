/* sample and forecast. */
#include "base/date.h"
#include "ssm/plot.h"
#include "ssm/unknowns.h"

#include <latens/order.h>

#include <math.h>
#include <string.h>

static const double most_times = 1e9;

/* The rows to be simulated. */
struct horizon {
    size_t steps, draws;
    const char *text;      /* of --times */
    const char *posterior; /* the file of --posterior */
    latens_column times;
    bool dated;
};

/* FROM:TO or FROM:TO:BY, in numbers or in dates without a time of day. */
static bool parse_range(const char *text, double parts[3], bool *dated)
{
    bool is_day[3] = {0};
    parts[2] = 1;
    for (size_t i = 0; i < 3; i++) {
        size_t length = strcspn(text, ":");
        is_day[i] = i < 2 && lt_parse_date(text, length, &parts[i]);
        if (!is_day[i] && !lt_parse_number(text, length, &parts[i]))
            return false;
        if (!text[length]) {
            *dated |= is_day[0];
            return i > 0 && is_day[0] == is_day[1];
        }
        text += length + 1;
    }
    return false;
}

/* A list goes to the library as text, which it reads as numbers or dates. */
static void read_times(cli_run *run, struct horizon *horizon)
{
    double range[3];
    cli_list items = cli_split(run, horizon->text);
    horizon->steps = items.count;
    horizon->times = (latens_column){"--times", .labels = items.items, .n_labels = items.count};
    horizon->dated = items.count && latens_is_date(items.items[0], strlen(items.items[0]));
    if (parse_range(horizon->text, range, &horizon->dated)) {
        double gaps = floor((range[1] - range[0]) / range[2] + 1e-9);
        if (!(range[2] > 0 && gaps >= 0 && gaps < most_times))
            cli_wrong_usage(run, "--times %s must rise, through at most %.0e times", horizon->text,
                            most_times);
        horizon->steps = (size_t)gaps + 1;
        horizon->times = (latens_column){.name = "--times"};
    } else {
        range[0] = 0;
        range[2] = 1;
    }
    double *values = LT_NEW(&run->arena, double, horizon->steps);
    for (size_t i = 0; values && i < horizon->steps; i++)
        values[i] = range[0] + (double)i * range[2];
    horizon->times.values = values;
}

static ssm_report start(const ssm_request *request, latens_ssm_simulated *result, bool with_paths)
{
    struct horizon *horizon = request->own;
    if (horizon->text)
        read_times(request->run, horizon);
    const cli_block *data = request->data;
    ssm_report report = {
        .request = request,
        .n_rows = lt_times(horizon->steps, data && data->ids ? data->table.n_sequences : 1),
        .width = request->about->n_values + request->about->n_columns,
        .summary = &result->summary,
        .dated = request->options.dated || horizon->dated};
    *result = (latens_ssm_simulated){.steps = horizon->steps,
                                     .times = horizon->times.values ? &horizon->times : NULL,
                                     .summary = ssm_new_summary(&report),
                                     .draws = horizon->draws,
                                     .estimate = ssm_new_estimate(request)};
    if (with_paths)
        result->paths =
            ssm_new_numbers(request, report.n_rows, lt_times(report.width, result->draws));
    return report;
}

/* A sample without `data`. */
static latens_status simulate(const ssm_request *request, const latens_table *data,
                              latens_ssm_simulated *result, latens_error *error)
{
    const struct horizon *horizon = request->own;
    const latens_ssm_options *options = &request->options;
    latens_ssm_param_draws draws;
    latens_status status = horizon->posterior
                               ? ssm_read_param_draws(request, horizon->posterior, &draws, error)
                               : LATENS_OK;
    if (status)
        return status;
    if (horizon->posterior)
        status = latens_ssm_simulate_draws(request->model, data, options, &draws, result, error);
    else if (data)
        status = latens_ssm_forecast(request->model, data, options, result, error);
    else
        status = latens_ssm_sample(request->model, options, result, error);
    return status && data ? cli_locate(request->data, status, error) : status;
}

static void json_simulated(lt_json_writer *json, const ssm_report *report, const ssm_draws *paths)
{
    size_t n_values = report->request->about->n_values;
    ssm_json_summary(json, report);
    ssm_json_draws(json, "states", report, paths, 0, n_values);
    ssm_json_draws(json, "observations", report, paths, n_values, report->width);
}

static latens_status answer_sample(ssm_request *request, latens_error *error)
{
    cli_run *run = request->run;
    struct horizon *horizon = request->own;
    if (cli_given(run, "steps") + cli_given(run, "times") + (request->data != NULL) != 1)
        cli_wrong_usage(run, "say which rows to draw, by one of --steps, --times and DATA");
    if (request->data) {
        const latens_table *table = &request->data->table;
        horizon->steps = table->n_rows;
        if (request->about->time_column)
            horizon->times = table->columns[0];
        if (request->about->n_inputs && !request->options.inputs)
            request->options.inputs = table;
    }
    latens_ssm_simulated result;
    ssm_report report = start(request, &result, true);
    if (run->arena.failed)
        return lt_fail_memory(error);
    if (!run->json)
        result.summary.mean = result.summary.sd = NULL;
    latens_status status = simulate(request, NULL, &result, error);
    if (status)
        return status;
    const ssm_draws paths = {cli_given(run, "draws") ? "draw" : NULL, result.draws,
                             .values = result.paths};
    if (!run->json)
        return ssm_write_draws(&report, &paths, error);
    lt_json_writer *json;
    if (!(status = cli_write_json(run, &json, error))) {
        lt_json_count(json, "seed", request->options.seed);
        json_simulated(json, &report, &paths);
    }
    return status;
}

static latens_status answer_forecast(ssm_request *request, latens_error *error)
{
    cli_run *run = request->run;
    if (cli_given(run, "steps") == cli_given(run, "times"))
        cli_wrong_usage(run, "say which rows to forecast, by either --steps or --times");
    latens_ssm_simulated result;
    ssm_report report = start(request, &result, run->json || cli_given(run, "draws"));
    if (run->arena.failed)
        return lt_fail_memory(error);
    latens_status status = simulate(request, &request->data->table, &result, error);
    if (!status)
        status = ssm_plot(&report, &result.summary, NULL, NULL, result.estimate.exact, error);
    if (status)
        return status;
    if (!cli_given(run, "posterior"))
        ssm_note_estimate(request, &result.estimate);
    const ssm_draws paths = {"draw", result.draws, .values = result.paths};
    if (!run->json)
        return result.paths ? ssm_write_draws(&report, &paths, error)
                            : ssm_write_summary(&report, NULL, 0, error);
    lt_json_writer *json;
    if (!(status = cli_write_json(run, &json, error))) {
        ssm_json_estimate(json, request, &result.estimate);
        json_simulated(json, &report, &paths);
    }
    return status;
}

static latens_status serve(cli_run *run, bool forecasts, latens_error *error)
{
    struct horizon horizon = {.draws = forecasts ? LATENS_SSM_DRAWS : 1};
    const cli_option options[] = {
        {"steps", CLI_COUNT, &horizon.steps, "N", "how many rows"},
        {"times", CLI_TEXT, &horizon.text, "T,T,...",
         "the rows' times or dates, or FROM:TO, or FROM:TO:BY"},
        {"draws", CLI_COUNT, &horizon.draws, "N",
         forecasts ? "joint paths: when given, the table holds these" : "how many series"},
        {"posterior", CLI_TEXT, &horizon.posterior, "FILE",
         "draws of the parameters, of which each path takes its own"},
        {0}};
    ssm_verb verb = {options, &horizon, forecasts, forecasts,
                     .answer = forecasts ? answer_forecast : answer_sample};
    return ssm_serve(run, &verb, error);
}

static latens_status run_sample(cli_run *run, latens_error *error)
{
    return serve(run, false, error);
}

static latens_status run_forecast(cli_run *run, latens_error *error)
{
    return serve(run, true, error);
}

const cli_command ssm_sample = {.name = "sample",
                                .arguments = "MODEL [DATA]",
                                .summary = "Simulate states and observations",
                                .details = "With DATA, the rows have its times and inputs.",
                                .example =
                                    "latens ssm sample examples/fibonacci.ssm --steps 7\n"
                                    "latens ssm sample examples/flu.ssm --times 1:14 --draws 3",
                                .takes = CLI_TAKES_DATA | CLI_TAKES_SEED,
                                .run = run_sample};

const cli_command ssm_forecast = {
    .name = "forecast",
    .arguments = "MODEL DATA",
    .summary = "Simulate states and observations after the data's last row",
    .details = "--steps goes on at the data's spacing. For an input that is a column of the\n"
               "data, --inputs holds what follows it.",
    .example = "latens ssm forecast examples/fibonacci.ssm examples/fibonacci.csv --steps 3",
    .takes = CLI_TAKES_DATA | CLI_TAKES_SEED | CLI_TAKES_BY | CLI_TAKES_PLOT,
    .run = run_forecast};
