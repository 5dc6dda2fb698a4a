/* Every pair through the C interface, on enough rows to fill vectors, tiles and pieces. */
#include "support/testing.h"

#include <latens/latens.h>

#include <string.h>

enum { N_ROWS = 700 };

static const char *const priors[] = {
    "beta_bernoulli(2, 3)",
    "beta_binomial(2, 3)",
    "beta_geometric(2, 3)",
    "beta_neg_binomial(2, 3, 2.5)",
    "dirichlet_categorical([1, 2, 3])",
    "dirichlet_multinomial([1, 2])",
    "gamma_poisson(2, 1)",
    "gamma_exponential(2, 1)",
    "normal_normal(0, 2, 1)",
    "normal_inverse_gamma(0, 1, 2, 2)",
    "normal_inverse_wishart([0, 0], 1, 4, 1)",
    "linear_regression([0, 0], 1, 2, 2)",
    "pareto_uniform(2, 0.5)",
};

static double values[2][N_ROWS];

/* Rows from `first` on, with a change at row 300. */
static latens_bayes_data data_for(const latens_prior *prior, size_t first, size_t count,
                                  latens_column *columns)
{
    const latens_prior_layout *layout = latens_prior_layout_of(prior);
    for (size_t t = 0; t < N_ROWS && count == N_ROWS; t++) {
        values[0][t] = (t % 7 == 0) != (t >= 300);
        values[1][t] = (double)(1 + t % 5 * (t % 31 ? 1 : 9));
    }
    for (size_t j = 0; j < 2; j++)
        columns[j] = (latens_column){.values = values[j] + first};
    const bool trials = !strcmp(latens_prior_describe(prior)->family, "beta_binomial");
    return (latens_bayes_data){{count, columns, .n_columns = layout->n_columns},
                               .trials = trials ? &columns[1] : NULL,
                               .covariates = &columns[1],
                               .n_covariates = layout->n_covariates};
}

static double chain_rule(const latens_prior *prior)
{
    latens_prior *current = NULL, *next;
    latens_column columns[2];
    double sum = 0, density;
    for (size_t t = 0; t < N_ROWS; t++, current = next) {
        const latens_bayes_data row = data_for(prior, t, 1, columns);
        assert_ok(latens_bayes_log_predictive(t ? current : prior, &row, &density, &test_error));
        assert_ok(latens_bayes_update(t ? current : prior, &row, &next, NULL, &test_error));
        latens_prior_destroy(current);
        sum += density;
    }
    latens_prior_destroy(current);
    return sum;
}

static void check_pair(const latens_prior *prior)
{
    static double probs[N_ROWS], counts[N_ROWS], means[3 * N_ROWS];
    latens_column columns[2];
    const latens_bayes_data data = data_for(prior, 0, N_ROWS, columns);
    double evidence, expected = 0;
    assert_ok(latens_bayes_update(prior, &data, NULL, &evidence, &test_error));
    assert_close(chain_rule(prior), evidence, 1e-9);

    latens_changepoint_options options = latens_changepoint_defaults();
    latens_runs runs = {.means = means};
    options.hazard = 0;
    assert_ok(latens_bayes_filter_runs(prior, &data, &options, &runs, &test_error));
    assert_close(runs.log_evidence, evidence, 1e-9);

    latens_changepoints found = {.probs = probs, .means = means, .count_probs = counts};
    options.hazard = 0.01;
    assert_ok(latens_bayes_changepoints(prior, &data, &options, &found, &test_error));
    for (size_t t = 0; t < N_ROWS; t++)
        expected += probs[t] - (double)t * counts[t];
    assert_close(expected, 0, 1e-8);
    options.max_runs = 690;
    assert_ok(latens_bayes_filter_runs(prior, &data, &options, &runs, &test_error));
    assert_false(runs.exact);
    assert_close(runs.log_evidence, found.log_evidence, 0.01);
}

TEST(evidence_agrees_by_every_route)
{
    for (size_t i = 0; i < sizeof priors / sizeof *priors; i++) {
        latens_prior *prior;
        assert_ok(latens_prior_parse(priors[i], &prior, &test_error));
        check_pair(prior);
        latens_prior_destroy(prior);
    }
}

TEST(text_that_is_cut_short_is_refused)
{
    char text[] = "linear_regression([0, 1/2], [[2, 0], [0, 1]], 2, scale=2, covariates=['a\\'b'])";
    latens_prior *prior;
    assert_ok(latens_prior_parse(text, &prior, &test_error));
    assert_string_equal(latens_prior_describe(prior)->names[0], "a'b");
    latens_prior_destroy(prior);
    for (size_t length = strlen(text); length--;) {
        text[length] = 0;
        assert_fails(latens_prior_parse(text, &prior, &test_error), LATENS_INPUT, "at character");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(evidence_agrees_by_every_route),
        cmocka_unit_test(text_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
