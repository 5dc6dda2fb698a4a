#include "ssm/series.h"

#include <string.h>

const char fibonacci_text[] = "initial { x ~ poisson(5) }\n"
                              "step    { x ~ poisson(x[-1] + x[-2]) }\n"
                              "observe { y ~ poisson(x) }\n";
static const double counts[FIBONACCI_ROWS] = {4, 11, 16, 23, 40, 69, 100};
static const latens_column count_column = {.name = "y", .values = counts};
const latens_table fibonacci_data = {
    .n_rows = FIBONACCI_ROWS, .columns = &count_column, .n_columns = 1};
const double fibonacci_loglik = -21.4840017252;
const double fibonacci_smoothed[FIBONACCI_ROWS] = {4.947440,  10.352484, 15.411294, 24.688916,
                                                   40.000448, 66.013942, 103.076485};

const char *const resampling_schemes[4] = {"systematic", "stratified", "multinomial", "residual"};

latens_ssm *parse_model(const char *text)
{
    latens_ssm *model = NULL;
    assert_ok(latens_ssm_parse(text, strlen(text), NULL, &model, &test_error));
    return model;
}

latens_ssm_options options_with(size_t particles, size_t replicates)
{
    latens_ssm_options options = latens_ssm_defaults();
    options.seed = 1;
    options.method = "particle";
    options.particles = particles;
    options.replicates = replicates;
    return options;
}

void assert_estimates(const latens_ssm *model, const latens_table *data,
                      const latens_ssm_options *options, double loglik, double precision)
{
    latens_ssm_estimate estimate = {0};
    assert_ok(latens_ssm_loglik(model, data, options, &estimate, &test_error));
    assert_close(estimate.standard_error, 0, precision);
    assert_close(estimate.loglik, loglik, 4 * estimate.standard_error);
}
