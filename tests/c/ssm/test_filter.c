/* The verbs through the public header. The published cases are in the Python tests. */
#include "base/common.h"
#include "ssm/series.h"

#include <stdio.h>
#include <string.h>

enum { ROWS = FIBONACCI_ROWS };

static const double levels[] = {0.3, 1.4, NAN, -0.6, 2.1};
static const char level_text[] = "initial { x ~ normal(0, 1) }\n"
                                 "step    { x ~ normal(0.8 * x, 1) }\n"
                                 "observe { y ~ normal(x, 1) }\n";

static double level_loglik(void)
{
    double mean = 0, variance = 1, loglik = 0;
    for (size_t t = 0; t < LT_COUNT(levels); t++) {
        if (!isnan(levels[t])) {
            double gap = levels[t] - mean, spread = variance + 1;
            loglik -= (log(2 * M_PI * spread) + gap * gap / spread) / 2;
            mean += variance / spread * gap;
            variance /= spread;
        }
        mean *= 0.8;
        variance = 0.64 * variance + 1;
    }
    return loglik;
}

TEST(the_likelihood_is_unbiased_under_every_scheme_and_threshold)
{
    latens_ssm *model = parse_model(level_text);
    latens_ssm_options options = options_with(3, 10000);
    for (size_t i = 0; i < 3 * LT_COUNT(resampling_schemes); i++) {
        options.resampling = resampling_schemes[i / 3];
        options.ess_threshold = (double)(i % 3) / 2;
        options.seed = i;
        assert_estimates(model, TABLE_OF_Y(levels, LT_COUNT(levels)), &options, level_loglik(),
                         0.03);
    }
    latens_ssm_destroy(model);
}

TEST(one_particle_is_unbiased_under_a_proposal)
{
    char text[400];
    snprintf(text, sizeof text,
             "%spropose initial { x ~ student_t(5, y / 2, 0.8) }\n"
             "propose { x ~ normal(0.3 * x + 0.6 * y, 0.9) }\n",
             level_text);
    latens_ssm *model = parse_model(text);
    latens_ssm_options options = options_with(1, 20000);
    assert_estimates(model, TABLE_OF_Y(levels, LT_COUNT(levels)), &options, level_loglik(), 0.02);
    latens_ssm_destroy(model);
}

TEST(fibonacci_is_smoothed_to_the_exact_means)
{
    latens_ssm *model = parse_model(fibonacci_text);
    latens_ssm_options options = options_with(10000, 20);
    assert_estimates(model, &fibonacci_data, &options, fibonacci_loglik, 0.01);
    double mean[ROWS], sd[ROWS], ess[ROWS];
    latens_ssm_smoothed result = {.summary = {.mean = mean, .sd = sd}, .ess = ess};
    assert_ok(latens_ssm_smooth(model, &fibonacci_data, &options, &result, &test_error));
    for (size_t t = 0; t < ROWS; t++)
        assert_close(mean[t], fibonacci_smoothed[t], 4 * sd[t] / sqrt(ess[t]));
    latens_ssm_destroy(model);
}

struct outputs {
    double loglik, mean[3][ROWS * 2], quantiles[3][ROWS * 2], paths[2][ROWS * 2 * 5], ess[ROWS];
};

static void run_every_verb(const latens_ssm *model, const latens_ssm_options *options,
                           struct outputs *out)
{
    static const double prob = 0.3;
    memset(out, 0, sizeof *out);
    latens_ssm_summary parts[3];
    for (size_t i = 0; i < 3; i++)
        parts[i] = (latens_ssm_summary){
            .mean = out->mean[i], .probs = &prob, .n_probs = 1, .quantiles = out->quantiles[i]};
    latens_ssm_estimate estimate = {0};
    latens_ssm_filtered filtered = {.summary = parts[0], .ess = out->ess};
    latens_ssm_smoothed smoothed = {.summary = parts[1], .draws = 5, .paths = out->paths[0]};
    latens_ssm_simulated ahead = {
        .steps = 3, .summary = parts[2], .draws = 5, .paths = out->paths[1]};
    assert_ok(latens_ssm_loglik(model, &fibonacci_data, options, &estimate, &test_error));
    assert_ok(latens_ssm_filter(model, &fibonacci_data, options, &filtered, &test_error));
    assert_ok(latens_ssm_smooth(model, &fibonacci_data, options, &smoothed, &test_error));
    assert_ok(latens_ssm_forecast(model, &fibonacci_data, options, &ahead, &test_error));
    out->loglik = estimate.loglik;
    assert_close(filtered.estimate.loglik, out->loglik, 0);
    assert_close(smoothed.estimate.loglik, out->loglik, 0);
    assert_close(ahead.estimate.loglik, out->loglik, 0);
}

TEST(one_seed_gives_the_same_bits_on_any_threads)
{
    latens_ssm *model = parse_model(fibonacci_text);
    for (size_t i = 0; i < 2 * LT_COUNT(resampling_schemes); i++) {
        latens_ssm_options options = i % 2 ? options_with(3001, 3) : options_with(40003, 1);
        options.resampling = resampling_schemes[i / 2];
        struct outputs alone, shared;
        latens_set_threads(1);
        run_every_verb(model, &options, &alone);
        for (size_t n_threads = 2; n_threads <= 7; n_threads += 5) {
            latens_set_threads(n_threads);
            run_every_verb(model, &options, &shared);
            assert_memory_equal(&alone, &shared, sizeof alone);
        }
    }
    latens_set_threads(0);
    latens_ssm_destroy(model);
}

TEST(the_online_filter_has_the_bits_of_the_batch_despite_bad_rows)
{
    latens_ssm *model = parse_model(fibonacci_text);
    latens_ssm_options options = options_with(2000, 2);
    double batch[ROWS], mean[2];
    latens_ssm_filtered whole = {.summary.mean = batch}, part = {.summary.mean = mean};
    assert_ok(latens_ssm_filter(model, &fibonacci_data, &options, &whole, &test_error));
    latens_ssm_online *online = NULL;
    assert_ok(latens_ssm_online_create(model, &options, &online, &test_error));
    const double *counts = fibonacci_data.columns->values;
    for (size_t t = 0; t < ROWS; t++) {
        const double bad[] = {counts[t], -3};
        assert_fails(latens_ssm_online_update(online, TABLE_OF_Y(bad, 2), &part, &test_error),
                     LATENS_INPUT, "-3");
        assert_int_equal(test_error.row, t + 1);
        assert_ok(latens_ssm_online_update(online, TABLE_OF_Y(counts + t, 1), &part, &test_error));
        assert_close(mean[0], batch[t], 0);
    }
    assert_close(part.estimate.loglik, whole.estimate.loglik, 0);
    latens_ssm_online_destroy(online);
    latens_ssm_destroy(model);
}

TEST(a_collapse_is_minus_infinity_or_an_error_with_its_place)
{
    latens_ssm *model = parse_model("initial { H ~ binomial(4, 0.5) }\nstep { H = H }\n"
                                    "observe { y ~ binomial(H, 0.9) }\n");
    const double counts[] = {1, 5, 1};
    latens_ssm_options options = options_with(600, 2);
    latens_ssm_filtered result = {0};
    assert_ok(
        latens_ssm_loglik(model, TABLE_OF_Y(counts, 3), &options, &result.estimate, &test_error));
    assert_close(result.estimate.loglik, -INFINITY, 0);
    assert_int_equal(result.estimate.min_ess_row, 1);
    assert_fails(latens_ssm_filter(model, TABLE_OF_Y(counts, 3), &options, &result, &test_error),
                 LATENS_IMPOSSIBLE, "row 1: column \"y\" is 5");
    assert_non_null(strstr(test_error.message, "more particles may help"));
    latens_ssm_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_likelihood_is_unbiased_under_every_scheme_and_threshold),
        cmocka_unit_test(one_particle_is_unbiased_under_a_proposal),
        cmocka_unit_test(fibonacci_is_smoothed_to_the_exact_means),
        cmocka_unit_test(one_seed_gives_the_same_bits_on_any_threads),
        cmocka_unit_test(the_online_filter_has_the_bits_of_the_batch_despite_bad_rows),
        cmocka_unit_test(a_collapse_is_minus_infinity_or_an_error_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
