/* The model language: compiles the text, and runs each kind of job on three rows. */
#include "support/fuzzing.h"

#include <math.h>

enum { ROWS = 3, MOST_COLUMNS = 8, MOST_VALUES = 64 };

static void run(const latens_ssm *model, const latens_ssm_description *about)
{
    static const double cells[ROWS] = {1, NAN, 2}, times[ROWS] = {1, 2, 3};
    latens_column columns[2 * MOST_COLUMNS + 1];
    latens_table data = {.n_rows = ROWS, .columns = columns};
    for (size_t c = 0; c < about->n_columns; c++)
        columns[data.n_columns++] = (latens_column){.name = about->columns[c], .values = cells};
    for (size_t c = 0; c < about->n_inputs; c++)
        columns[data.n_columns++] = (latens_column){.name = about->inputs[c], .values = times};
    if (about->time_column)
        columns[data.n_columns++] = (latens_column){.name = about->time_column, .values = times};

    double mean[ROWS * (MOST_VALUES + MOST_COLUMNS)];
    latens_ssm_options options = latens_ssm_defaults();
    options.particles = 5;
    latens_ssm_filtered filtered = {.summary.mean = mean};
    if (ran(latens_ssm_filter(model, &data, &options, &filtered, &fuzz_error))) {
        require(!isnan(filtered.estimate.loglik));
        latens_ssm_smoothed smoothed = {.summary.mean = mean, .draws = 2};
        ran(latens_ssm_smooth(model, &data, &options, &smoothed, &fuzz_error));
        latens_ssm_simulated forecast = {.steps = 2, .summary.mean = mean, .draws = 2};
        ran(latens_ssm_forecast(model, &data, &options, &forecast, &fuzz_error));
    }
    options = latens_ssm_defaults();
    options.method = "exact";
    ran(latens_ssm_filter(model, &data, &options, &filtered, &fuzz_error));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    latens_ssm *model;
    if (!accepted(latens_ssm_parse((const char *)bytes, size, "model", &model, &fuzz_error)))
        return 0;
    const latens_ssm_description *about = latens_ssm_describe(model);
    if (about->n_values <= MOST_VALUES && about->n_columns <= MOST_COLUMNS &&
        about->n_inputs <= MOST_COLUMNS) {
        latens_set_monitor(impatient);
        run(model, about);
        latens_set_monitor((latens_monitor){0});
    }
    latens_ssm_destroy(model);
    return 0;
}
