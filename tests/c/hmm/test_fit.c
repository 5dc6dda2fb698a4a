#include "models.h"
#include "support/testing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static latens_hmm_fitted *fit(latens_table table, const char *family, size_t n_states,
                              uint64_t seed)
{
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.n_states = n_states;
    options.emissions = &(latens_emission){.family = family};
    options.n_emissions = 1;
    options.seed = seed;
    latens_hmm_fitted *fitted;
    assert_ok(latens_hmm_fit(&table, &options, &fitted, &test_error));
    return fitted;
}

static latens_hmm_fitted *fit_from(latens_table table, latens_hmm *start)
{
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.start = start;
    latens_hmm_fitted *fitted;
    assert_ok(latens_hmm_fit(&table, &options, &fitted, &test_error));
    latens_hmm_destroy(start);
    return fitted;
}

static size_t read_earthquakes(double *counts, size_t room)
{
    FILE *file = fopen(test_data_path("hmm/earthquakes.csv"), "r");
    assert_non_null(file);
    char line[64];
    size_t n_lines = 0;
    for (; n_lines <= room && fgets(line, sizeof line, file); n_lines++) {
        if (n_lines)
            counts[n_lines - 1] = strtod(strchr(line, ',') + 1, NULL);
    }
    assert_int_equal(fclose(file), 0);
    return n_lines - 1;
}

TEST(earthquakes_reach_the_published_fits_from_any_seed)
{
    double counts[128];
    latens_column column;
    const latens_table table = table_of(counts, read_earthquakes(counts, 128), &column);
    for (uint64_t seed = 0; seed < 10; seed++) {
        latens_hmm_fitted *two = fit(table, "poisson", 2, seed),
                          *three = fit(table, "poisson", 3, seed),
                          *four = fit(table, "poisson", 4, seed);
        assert_close(two->loglik, -341.8787, 1e-4);
        assert_close(three->loglik, -328.5275, 1e-4);
        assert_close(three->aic, 679.055, 1e-3);
        assert_close(three->bic, 708.456, 1e-3);
        assert_close(parameter_of(three->model, 0)[0], 13.1337, 1e-3);
        assert_close(parameter_of(three->model, 0)[2], 29.7096, 1e-3);
        assert_true(three->converged && three->agreed > 1 && !three->n_warnings);
        assert_true(four->loglik > -326.4637);
        latens_hmm_fit_destroy(two);
        latens_hmm_fit_destroy(three);
        latens_hmm_fit_destroy(four);
    }
}

TEST(a_fit_recovers_the_casino_with_the_same_bits_on_any_threads)
{
    lt_arena arena = {0};
    latens_hmm *truth = casino();
    latens_column column;
    const latens_table table = table_of(sample_of(truth, 30000, 1, &arena), 30000, &column);
    latens_set_threads(1);
    latens_hmm_fitted *one = fit(table, "categorical", 2, 0);
    latens_set_threads(3);
    latens_hmm_fitted *three = fit(table, "categorical", 2, 0);
    latens_set_threads(0);
    assert_string_equal(one->summary, three->summary);
    assert_memory_equal(parameter_of(one->model, 0), parameter_of(three->model, 0),
                        12 * sizeof(double));
    double of_truth, of_fit;
    assert_ok(latens_hmm_loglik(truth, &table, &of_truth, NULL, &test_error));
    assert_ok(latens_hmm_loglik(one->model, &table, &of_fit, NULL, &test_error));
    assert_close(one->loglik, of_fit, 1e-7);
    /* Twice the gain is about chi-squared on 13 degrees of freedom. */
    assert_true(of_fit > of_truth && 2 * (of_fit - of_truth) < 40);
    assert_close(parameter_of(one->model, 0)[11], 0.5, 0.04);
    for (size_t i = 0; i < one->iterations; i++)
        assert_true(one->history[i + 1] > one->history[i] - 1e-8);
    latens_hmm_fit_destroy(one);
    latens_hmm_fit_destroy(three);
    latens_hmm_destroy(truth);
    lt_arena_free(&arena);
}

TEST(a_change_of_units_changes_only_the_units)
{
    enum { N = 400 };
    lt_arena arena = {0};
    latens_hmm *truth = two_normals(2, 0.9);
    double *values = sample_of(truth, N, 2, &arena), moved[N];
    latens_column column;
    latens_hmm_fitted *plain = fit(table_of(values, N, &column), "normal", 2, 0);
    const double scales[] = {1e-6, 1}, shifts[] = {0, 1e9};
    for (size_t i = 0; i < 2; i++) {
        for (size_t t = 0; t < N; t++)
            moved[t] = values[t] * scales[i] + shifts[i];
        latens_hmm_fitted *other = fit(table_of(moved, N, &column), "normal", 2, 0);
        assert_true(other->converged);
        assert_close(other->loglik + N * log(scales[i]), plain->loglik, 1e-4);
        assert_close((parameter_of(other->model, 0)[1] - shifts[i]) / scales[i],
                     parameter_of(plain->model, 0)[1], 1e-4);
        latens_hmm_fit_destroy(other);
    }
    latens_hmm_fit_destroy(plain);
    latens_hmm_destroy(truth);
    lt_arena_free(&arena);
}

TEST(states_that_the_data_cannot_identify_are_kept_and_reported)
{
    const double values[] = {0, 0.1, -0.1, 0.2, -0.2, 100};
    latens_column column;
    latens_hmm_fitted *fitted = fit_from(table_of(values, 6, &column), two_normals(100, 0.9));
    assert_close(latens_hmm_describe(fitted->model)->transition[3], 0.9, 0);
    assert_non_null(strstr(fitted->summary, "state \"1\" is never left"));
    assert_non_null(strstr(fitted->summary, "state \"1\" has collapsed"));
    latens_hmm_fit_destroy(fitted);

    fitted = fit_from(table_of(values, 4, &column), two_normals(1000, 0.9));
    assert_close(fitted->loglik, 3.088299, 1e-6);
    assert_close(parameter_of(fitted->model, 0)[1], 1000, 0);
    assert_non_null(strstr(fitted->summary, "state \"1\" is never used"));
    latens_hmm_fit_destroy(fitted);
}

TEST(data_without_a_maximum_is_refused_by_column)
{
    const double t[] = {0, 1e8, 2e8, 3e8, 10e8, 11e8, 12e8, 13e8},
                 other[] = {3, 1, 4, 1, 5, 9, 2, 6};
    double twice[8], constant[8];
    for (size_t i = 0; i < 8; i++) {
        twice[i] = 2 * t[i];
        constant[i] = 7;
    }
    latens_column columns[] = {{.name = "once", .values = t},
                               {.name = "other", .values = other},
                               {.name = "twice", .values = twice}};
    const latens_table table = {.n_rows = 8, .columns = columns, .n_columns = 3};
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.n_states = 2;
    options.emissions = &(latens_emission){.family = "multi_normal"};
    options.n_emissions = 1;
    latens_hmm_fitted *fitted;
    assert_fails(latens_hmm_fit(&table, &options, &fitted, &test_error), LATENS_INPUT,
                 "column \"twice\" is a linear function of column \"once\", so");
    columns[1].values = constant;
    assert_fails(latens_hmm_fit(&table, &options, &fitted, &test_error), LATENS_INPUT,
                 "column \"other\" is 7 in every row");
}

TEST(symbols_are_found_and_sorted)
{
    const char *labels[] = {"10", "b", "9.0", "unused", "9", "007"};
    const int32_t values[] = {0, 1, 2, 4, -1, 5};
    const latens_column column = {
        .values = values, .type = LATENS_INT32, .labels = labels, .n_labels = 6};
    latens_hmm_fitted *fitted =
        fit((latens_table){.n_rows = 6, .columns = &column, .n_columns = 1}, "categorical", 1, 0);
    const latens_emission *emission = latens_hmm_describe(fitted->model)->emissions;
    const char *expected[] = {"9", "10", "007", "b"};
    assert_int_equal(emission->n_symbols, 4);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(emission->symbols[i], expected[i]);
    assert_int_equal(fitted->n_observations, 5);
    assert_close(fitted->loglik, 2 * log(0.4) + 3 * log(0.2), 1e-12);
    latens_hmm_fit_destroy(fitted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(earthquakes_reach_the_published_fits_from_any_seed),
        cmocka_unit_test(a_fit_recovers_the_casino_with_the_same_bits_on_any_threads),
        cmocka_unit_test(a_change_of_units_changes_only_the_units),
        cmocka_unit_test(states_that_the_data_cannot_identify_are_kept_and_reported),
        cmocka_unit_test(data_without_a_maximum_is_refused_by_column),
        cmocka_unit_test(symbols_are_found_and_sorted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
