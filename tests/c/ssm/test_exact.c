/* The exact methods and the particle smoothers, on models whose answers are known in closed form.
 */
#include "ssm/series.h"

#include <math.h>

enum { ROWS = 40, STATES = 11 };

/* A constant vector of independent standard normals, whose sum is seen with unit noise. Given k
 * cells of total s, each element has the mean s / (1 + 11 k) and the variance 1 - k / (1 + 11 k).
 */
TEST(kalman_learns_a_sum_of_constants)
{
    latens_ssm *model = parse_model("initial { x ~ normal(zeros(11), 1) }\n step { }\n"
                                    "observe { y ~ normal(sum(x), 1) }");
    double y[ROWS], total = 0, squares = 0, count = 0;
    for (size_t t = 0; t < ROWS; t++) {
        y[t] = t % 7 == 3 ? NAN : sin((double)t) + 2;
        total += isnan(y[t]) ? 0 : y[t];
        squares += isnan(y[t]) ? 0 : y[t] * y[t];
        count += !isnan(y[t]);
    }
    latens_ssm_options options = latens_ssm_defaults();
    double mean[ROWS][STATES], sd[ROWS][STATES], paths[ROWS][STATES][3];
    latens_ssm_smoothed result = {
        .summary = {.mean = *mean, .sd = *sd}, .draws = 3, .paths = **paths};
    assert_ok(latens_ssm_smooth(model, TABLE_OF_Y(y, ROWS), &options, &result, &test_error));
    assert_string_equal(result.estimate.method, "kalman");
    double scale = 1 + STATES * count;
    assert_close(result.estimate.loglik,
                 -(count * log(2 * M_PI) + log(scale) + squares - STATES * total * total / scale) /
                     2,
                 1e-10);
    for (size_t t = 0; t < ROWS; t++) {
        for (size_t v = 0; v < STATES; v++) {
            assert_close(mean[t][v], total / scale, 1e-13);
            assert_close(sd[t][v], sqrt(1 - count / scale), 1e-13);
            assert_close(paths[t][v][2], paths[0][v][2], 1e-12);
        }
    }
    latens_ssm_destroy(model);
}

/* The rows are independent: a count of 6 trials is thinned, so that the rest are binomial too. */
TEST(the_chain_and_each_smoother_find_what_thinning_hid)
{
    latens_ssm *model =
        parse_model("initial { x ~ binomial(6, 0.5) }\n step { x ~ binomial(6, 0.5) }\n"
                    "observe { y ~ binomial(x, 0.5) }");
    double y[ROWS], mean[ROWS], ess[ROWS];
    for (size_t t = 0; t < ROWS; t++)
        y[t] = (double)(t % 4);
    const char *asked[] = {"auto", "backward", "ancestry", "fixed_lag"};
    for (size_t k = 0; k < 4; k++) {
        latens_ssm_options options = latens_ssm_defaults();
        options.smoother = asked[k];
        options.lag = k == 3 ? 4 : 0;
        latens_ssm_smoothed result = {.summary.mean = mean, .ess = ess};
        assert_ok(latens_ssm_smooth(model, TABLE_OF_Y(y, ROWS), &options, &result, &test_error));
        assert_string_equal(result.estimate.method, k ? "particle" : "chain");
        assert_string_equal(result.smoother, k ? asked[k] : "exact");
        for (size_t t = 0; t < ROWS; t++)
            assert_close(mean[t], y[t] + (6 - y[t]) / 3, 1e-12 + 5 / sqrt(ess[t]));
    }
    latens_ssm_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kalman_learns_a_sum_of_constants),
        cmocka_unit_test(the_chain_and_each_smoother_find_what_thinning_hid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
