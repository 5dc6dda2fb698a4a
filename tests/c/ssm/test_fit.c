/* Fits and posteriors through the public header, on two series of independent normal rows. */
#include "base/common.h"
#include "ssm/series.h"

#include <latens/ssm_fit.h>

enum { ROWS = 8, SERIES = 2, PARAMS = 2, CHAINS = 2, DRAWS = 1500, PATHS = 3 };

static const char text[] = "param level = 1 ~ normal(0, 2)\n"
                           "param noise = 1 in (0, inf)\n"
                           "initial { x ~ normal(level, 1) }\n"
                           "step    { x ~ normal(level, 1) }\n"
                           "observe { y ~ normal(x, noise) }\n";
static const double cells[ROWS] = {0, 2, 4, 2, -3, -1, 1, -1}, means[SERIES] = {2, -1};
static const latens_table data = {
    ROWS, &(latens_column){.name = "y", .values = cells}, 1, (const size_t[]){4, 4}, SERIES, false};
static const latens_ssm_unknowns unknowns = {(const char *const[]){"noise"}, 1,
                                             (const char *const[]){"level"}, 1};
static const char *const methods[] = {"kalman", "particle"};

TEST(each_series_gets_its_mean)
{
    latens_ssm *model = parse_model(text);
    for (size_t m = 0; m < LT_COUNT(methods); m++) {
        latens_ssm_options options = options_with(500, 1);
        options.method = methods[m];
        latens_ssm_search search = latens_ssm_search_defaults();
        search.unknowns = unknowns;
        double params[SERIES * PARAMS], errors[SERIES * PARAMS];
        latens_ssm_fitted fitted = {.params = params, .standard_errors = errors};
        assert_ok(latens_ssm_fit(model, &data, &options, &search, &fitted, &test_error));
        assert_string_equal(fitted.method, methods[m]);
        for (size_t s = 0; s < SERIES; s++) {
            assert_close(params[s * PARAMS], means[s], fitted.exact ? 1e-5 : 0.35);
            assert_true(fitted.exact ? fabs(errors[s * PARAMS] - sqrt(0.5)) < 1e-4
                                     : isnan(errors[s * PARAMS]));
        }
    }
    latens_ssm_destroy(model);
}

TEST(draws_have_the_conjugate_mean)
{
    latens_ssm *model = parse_model(text);
    for (size_t m = 0; m < LT_COUNT(methods); m++) {
        latens_ssm_options options = latens_ssm_defaults();
        options.method = methods[m];
        latens_ssm_sampler sampler = {unknowns, CHAINS, DRAWS, 200, .paths = PATHS};
        static double params[CHAINS * DRAWS * SERIES * PARAMS];
        double paths[CHAINS * PATHS * ROWS], sums[SERIES] = {0};
        int64_t path_draws[PATHS];
        latens_ssm_drawn drawn = {.params = params, .paths = paths, .path_draws = path_draws};
        assert_ok(latens_ssm_posterior(model, &data, &options, &sampler, &drawn, &test_error));
        for (size_t i = 0; i < LT_COUNT(params); i += PARAMS)
            sums[i / PARAMS % SERIES] += params[i];
        /* The posterior sd is 2/3, and the draws are worth at least a fifth of their number. */
        for (size_t s = 0; s < SERIES; s++)
            assert_close(sums[s] / (CHAINS * DRAWS), means[s] * 2 / 2.25,
                         4 * (2.0 / 3) / sqrt(CHAINS * DRAWS / 5.0));
        assert_int_equal(path_draws[PATHS - 1], DRAWS - 1);
    }
    latens_ssm_destroy(model);
}

TEST(a_forecast_takes_each_draw_in_turn)
{
    latens_ssm *model = parse_model(text);
    latens_ssm_options options = options_with(50, 1);
    const latens_ssm_param level = {"level", (const double[]){0, 10, 0, -10}, 4};
    double paths[SERIES][2][2], mean[SERIES][2];
    latens_ssm_simulated result = {
        .steps = 1, .summary.mean = &mean[0][0], .draws = 2, .paths = &paths[0][0][0]};
    assert_ok(latens_ssm_simulate_draws(
        model, &data, &options, &(latens_ssm_param_draws){&level, 1, 2}, &result, &test_error));
    assert_true(paths[1][0][0] > 5 && paths[1][0][1] < -5 && fabs(mean[0][0]) < 4);
    latens_ssm_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_series_gets_its_mean),
                                       cmocka_unit_test(draws_have_the_conjugate_mean),
                                       cmocka_unit_test(a_forecast_takes_each_draw_in_turn)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
