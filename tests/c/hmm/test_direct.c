/* Gradients, direct maximisation, constraints and standard errors. */
#include "hmm/fit/surface.h"
#include "kinds.h"
#include "models.h"
#include "support/testing.h"

#include <string.h>

static latens_hmm_fit_options from(const latens_hmm *start)
{
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.start = start;
    return options;
}

/* Away from the chart's origin, so that its own derivatives are tested too. */
static void check_gradient(const latens_table *table, const latens_hmm_fit_options *options,
                           lt_arena *arena)
{
    lt_hmm_problem problem;
    lt_hmm_point point;
    lt_hmm_surface surface;
    assert_ok(lt_hmm_problem_open(&problem, table, options, &test_error));
    assert_ok(lt_hmm_point_init(&point, problem.shape, &test_error));
    lt_hmm_tie(&problem.freedom, NULL, point.model->numbers);
    assert_ok(lt_hmm_point_evaluate(&point, &problem, &test_error));
    assert_ok(lt_hmm_surface_init(&surface, &problem, &point, 0, arena, &test_error));
    const size_t n = surface.chart.n_axes;
    assert_int_equal(n, problem.freedom.n_parameters);
    double *x = LT_NEW(arena, double, n), *gradient = LT_NEW(arena, double, 2 * n), ahead, behind;
    for (size_t a = 0; a < n; a++)
        x[a] = 0.1 * sin((double)a);
    assert_ok(lt_hmm_surface_evaluate(&surface, x, &ahead, gradient, &test_error));
    for (size_t a = 0; a < n; a++) {
        x[a] += 1e-4;
        assert_ok(lt_hmm_surface_evaluate(&surface, x, &ahead, gradient + n, &test_error));
        x[a] -= 2e-4;
        assert_ok(lt_hmm_surface_evaluate(&surface, x, &behind, gradient + n, &test_error));
        x[a] += 1e-4;
        assert_close(gradient[a], (ahead - behind) / 2e-4, 1e-6);
    }
    lt_hmm_point_free(&point);
    lt_hmm_problem_close(&problem);
}

TEST(every_gradient_matches_finite_differences)
{
    static const char *const tied[] = {"y.sd", "cov", "probs", "y.mean", "ar"},
                             *const fixed[] = {"count.rate[0]", "transition[0,0]"};
    for (size_t i = 0; i < 4 * n_model_kinds; i++) {
        lt_arena arena = {0};
        model_kind kind = model_kinds[i / 4];
        kind.more_columns = true;
        kind.stationary ^= i % 2;
        latens_hmm *model = random_model(kind, i, &arena);
        latens_table table = random_rows(model, 150, i, &arena);
        for (size_t c = 0; c < 5; c++)
            ((double *)table.columns[c].values)[(20 + 7 * c) * 5] = NAN;
        table.lengths = (const size_t[]){70, 1, 79};
        table.n_sequences = 3;
        latens_hmm_fit_options options = from(model);
        options.tied = tied;
        options.fixed = fixed;
        options.n_tied = i % 4 < 2 ? 0 : kind.lags ? 5 : 3;
        options.n_fixed = i % 4 < 2 ? 0 : kind.sparse ? 1 : 2;
        check_gradient(&table, &options, &arena);
        latens_hmm_destroy(model);
        lt_arena_free(&arena);
    }
}

static latens_hmm_fit_options shaped_like(const latens_hmm *model)
{
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.n_states = spec->n_states;
    options.emissions = spec->emissions;
    options.n_emissions = spec->n_emissions;
    options.stationary = spec->stationary;
    options.order = spec->order;
    options.covariates = spec->covariates;
    options.n_covariates = spec->n_covariates;
    options.dwell = spec->dwell ? spec->dwell->family : NULL;
    options.longest_dwell = spec->longest_dwell;
    return options;
}

TEST(fits_from_the_data_reach_those_from_the_truth)
{
    for (size_t i = 0; i < n_model_kinds; i++) {
        lt_arena arena = {0};
        model_kind kind = model_kinds[i];
        kind.more_columns = true;
        latens_hmm *truth = random_model(kind, i, &arena);
        const latens_table table = random_rows(truth, 600, i, &arena);
        latens_hmm_fit_options own = shaped_like(truth), given = from(truth);
        own.max_iter = given.max_iter = 400;
        own.restarts = 12;
        latens_hmm_fitted *found, *best;
        double loglik;
        assert_ok(latens_hmm_fit(&table, &own, &found, &test_error));
        assert_ok(latens_hmm_fit(&table, &given, &best, &test_error));
        assert_ok(latens_hmm_loglik(found->model, &table, &loglik, NULL, &test_error));
        assert_close(found->loglik, loglik, 1e-8);
        assert_true(found->loglik > best->loglik - 1e-3);
        assert_true(found->converged || strstr(found->summary, "a covariate may separate"));
        latens_hmm_fit_destroy(found);
        latens_hmm_fit_destroy(best);
        latens_hmm_destroy(truth);
        lt_arena_free(&arena);
    }
}

/* With every state known, estimates and their errors are those of counting. */
TEST(known_states_give_the_textbook_standard_errors)
{
    enum { N = 12 };
    const double y[N] = {1, 2, 3, 2, 9, 8, 13, 1, 3, 10, 2, 2};
    const int8_t states[N] = {1, 1, 1, 1, 0, 0, 0, 1, 1, 0, 1, 1};
    latens_column column;
    const latens_table table = table_of(y, N, &column);
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    options.emissions = &(latens_emission){.family = "poisson"};
    options.n_emissions = 1;
    options.known = &(latens_column){.values = states,
                                     .type = LATENS_INT8,
                                     .labels = (const char *[]){"busy", "calm"},
                                     .n_labels = 2};
    latens_hmm_fitted *fitted;
    assert_ok(latens_hmm_fit(&table, &options, &fitted, &test_error));
    const latens_hmm_spec *spec = latens_hmm_describe(fitted->model),
                          *errors = fitted->standard_errors;
    assert_string_equal(spec->states[0], "busy");
    assert_close(parameter_of(fitted->model, 0)[0], 10, 1e-12);
    assert_close(errors->emissions->parameters->values[0], sqrt(10.0 / 4), 1e-4);
    assert_close(spec->transition[2], 2.0 / 7, 1e-12);
    assert_close(errors->transition[2], sqrt(2.0 / 7 * 5 / 7 / 7), 1e-4);
    assert_close(fitted->upper->emissions->parameters->values[0],
                 10 * exp(1.959964 * sqrt(2.5) / 10), 1e-3);
    assert_true(isnan(errors->initial[0]) && fitted->on_boundary->initial[0] == 1 &&
                fitted->on_boundary->transition[0] == 0);
    latens_hmm_fit_destroy(fitted);
}

TEST(intervals_cover_at_their_level)
{
    enum { N_FITS = 100 };
    lt_arena arena = {0};
    latens_hmm *truth =
        random_model((model_kind){2, .lags = 1, .covariate_of_y = true, .covariate_of_steps = true,
                                  .stationary = true, .more_columns = true},
                     3, &arena);
    /* The theory is for large samples, which a thousand rows are only if the states stand apart. */
    truth->numbers[truth->parts->arguments->offset] += 2;
    assert_ok(lt_hmm_refresh(truth, &test_error));
    const latens_hmm_fit_options options = from(truth);
    double n_covered = 0, n_intervals = 0;
    for (uint64_t seed = 0; seed < N_FITS; seed++) {
        const latens_table table = random_rows(truth, 1000, seed, &arena);
        latens_hmm_fitted *fitted;
        assert_ok(latens_hmm_fit(&table, &options, &fitted, &test_error));
        for (size_t i = 0; i < truth->n_numbers; i++) {
            const bool is_estimated = fitted->standard_errors->initial[i] != 0;
            n_intervals += is_estimated;
            n_covered += is_estimated && fitted->lower->initial[i] < truth->numbers[i] &&
                         truth->numbers[i] < fitted->upper->initial[i];
        }
        latens_hmm_fit_destroy(fitted);
    }
    /* A fit's intervals are correlated, so they count as a quarter of their number. */
    assert_close(n_covered / n_intervals, 0.95, 3 * sqrt(0.95 * 0.05 * 4 / n_intervals));
    latens_hmm_destroy(truth);
    lt_arena_free(&arena);
}

TEST(tied_and_fixed_numbers_stay_so)
{
    lt_arena arena = {0};
    latens_hmm *truth = two_normals(3, 0.9);
    latens_column column;
    const latens_table table = table_of(sample_of(truth, 500, 1, &arena), 500, &column);
    latens_hmm_fit_options options = from(truth);
    options.tied = (const char *[]){"sd"};
    options.fixed = (const char *[]){"mean[1]", "transition[0]", "initial"};
    options.n_tied = 1;
    options.n_fixed = 3;
    latens_hmm_fitted *fitted;
    assert_ok(latens_hmm_fit(&table, &options, &fitted, &test_error));
    const double *mean = parameter_of(fitted->model, 0), *sd = parameter_of(fitted->model, 1);
    assert_true(sd[0] == sd[1] && sd[0] != 1 && mean[0] != 0 && mean[1] == 3);
    assert_true(latens_hmm_describe(fitted->model)->transition[0] == 0.9 &&
                fitted->standard_errors->transition[0] == 0);
    assert_int_equal(fitted->n_parameters, 3);
    latens_hmm_fit_destroy(fitted);
    options.fixed = (const char *[]){"mean[2]", "", ""};
    assert_fails(latens_hmm_fit(&table, &options, &fitted, &test_error), LATENS_INPUT,
                 "\"mean[2]\" is not a part of mean");
    options.tied = (const char *[]){"variance"};
    assert_fails(latens_hmm_fit(&table, &options, &fitted, &test_error), LATENS_INPUT,
                 "no parameter \"variance\"");
    latens_hmm_destroy(truth);
    lt_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_gradient_matches_finite_differences),
        cmocka_unit_test(fits_from_the_data_reach_those_from_the_truth),
        cmocka_unit_test(known_states_give_the_textbook_standard_errors),
        cmocka_unit_test(intervals_cover_at_their_level),
        cmocka_unit_test(tied_and_fixed_numbers_stay_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
