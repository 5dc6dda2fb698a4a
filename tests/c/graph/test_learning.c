/* The gradients of learning against finite differences, and a fit through the public calls. */
#include "graph/learn/examples.h"
#include "numeric/random.h"
#include "support/testing.h"

enum { N = 4, M = 5, K = 3, N_EXAMPLES = 11, MOST_WEIGHTS = 128 };
static const int64_t ends[2 * M] = {0, 1, 1, 2, 3, 2, 3, 0, 0, 2};
static const uint32_t kinds[M] = {0, 1, 0, 1, 1};
static const double step = 1e-4;

static lt_inference inference_by(const char *method)
{
    latens_graph_fit_options options = latens_graph_fit_defaults();
    options.method = method;
    lt_inference inference;
    assert_ok(lt_inference_choose(&options, &inference, &test_error));
    return inference;
}

static double loglik_at(lt_examples *all, const double *weights)
{
    assert_ok(lt_examples_evaluate(all, weights, &test_error));
    return all->sums.totals[terms_end(&all->layout.edges) + LT_SUM_LOG_Z];
}

static void check_examples(const char *method, bool gaps)
{
    lt_random random = {.stream = lt_stream_from_seed(1)};
    double features[N_EXAMPLES][2 * N + M], weights[MOST_WEIGHTS];
    int32_t labels[N_EXAMPLES][N];
    latens_example examples[N_EXAMPLES];
    lt_labelled labelled[N_EXAMPLES];
    for (size_t i = 0; i < N_EXAMPLES; i++) {
        lt_random_uniforms(random.stream, 100 * (i + 1), LT_COUNT(features[i]), features[i]);
        for (size_t v = 0; v < N; v++)
            labels[i][v] =
                gaps && v == i ? LATENS_GRAPH_FREE : (int32_t)lt_random_below(&random, K);
        examples[i] =
            (latens_example){{N, features[i] + M, NULL}, {i % 4 ? M : 3, features[i], kinds}, ends};
        labelled[i] = (lt_labelled){&examples[i], i, labels[i], !gaps || i >= N};
    }
    lt_inference inference = inference_by(method);
    lt_examples all = {.inference = &inference, .labelled = labelled, .count = N_EXAMPLES};
    latens_loglinear_spec form = {K, .nodes = {1, 2, NULL, NULL}, .edges = {2, 1, NULL, NULL}};
    assert_ok(lt_loglinear_lay_out(&form, &all.layout, &test_error));
    assert_ok(lt_examples_prepare(&all, &test_error));
    lt_random_uniforms(random.stream, 5000, MOST_WEIGHTS, weights);
    for (size_t i = 0; i < terms_end(&all.layout.edges); i++) {
        weights[i] += step;
        double above = loglik_at(&all, weights);
        weights[i] -= 2 * step;
        double below = loglik_at(&all, weights);
        weights[i] += step;
        loglik_at(&all, weights);
        assert_close(all.sums.totals[i], (above - below) / (2 * step), 1e-5);
    }
    lt_examples_free(&all);
}

TEST(examples_have_the_gradient_of_their_likelihood)
{
    check_examples("pseudo", false);
    for (int gaps = 0; gaps < 2; gaps++) {
        check_examples("exact", gaps);
        check_examples("bp", gaps);
    }
}

static double log_z_at(lt_expectation *expectation, const double *values)
{
    assert_ok(lt_expect_counts(expectation, values, &test_error));
    return expectation->sums.totals[expectation->shape->n_values + LT_SUM_LOG_Z];
}

/* A spread of 3000 takes the engine into logarithms. */
static void check_rows(const char *method, double spread, bool in_lanes)
{
    enum { N_ROWS = 20 };
    lt_random random = {.stream = lt_stream_from_seed(2)};
    int32_t cells[N_ROWS * N];
    double weights[N_ROWS], values[N * K + M * K * K];
    size_t origins[N_ROWS] = {0};
    for (size_t i = 0; i < LT_COUNT(cells); i++)
        cells[i] = i % 8 < 3 ? LATENS_GRAPH_FREE : (int32_t)lt_random_below(&random, K + 1) - 1;
    lt_random_uniforms(random.stream, 1000, N_ROWS, weights);
    for (size_t i = 0; i < LT_COUNT(values); i++)
        values[i] = spread * lt_random_uniform(&random);
    latens_graph *outline, shape;
    latens_example example = {.nodes.count = N, .edges.count = M, .ends = ends};
    assert_ok(lt_example_outline(K, &example, &outline, &test_error));
    lt_arena arena = {0};
    assert_true(lt_shape_of(outline, &arena, &shape));
    lt_inference inference = inference_by(method);
    lt_training_rows rows = {.kept = {cells, weights, origins, N_ROWS},
                             .observed = (bool[N]){true, true, true, true}};
    lt_expectation e;
    assert_ok(lt_expectation_start(&e, &shape, &inference, &rows, &arena, &test_error));
    assert_true(e.pieces.count && e.in_lanes == in_lanes && (rows.kept.count || !in_lanes));
    for (size_t i = 0; i < LT_COUNT(values); i++) {
        values[i] += step;
        double above = log_z_at(&e, values);
        values[i] -= 2 * step;
        double below = log_z_at(&e, values);
        values[i] += step;
        log_z_at(&e, values);
        assert_close(e.sums.totals[i], (above - below) / (2 * step), 1e-5);
    }
    lt_expectation_free(&e);
    lt_arena_free(&arena);
    latens_graph_destroy(outline);
}

TEST(expected_counts_are_the_gradient_of_log_z)
{
    check_rows("exact", 1, true);
    check_rows("exact", 3000, true);
    check_rows("bp", 1, false);
}

TEST(em_fills_in_a_missing_child)
{
    latens_graph_spec spec = {.n_variables = 2,
                              .n_states = (uint32_t[]){3, 2},
                              .n_factors = 2,
                              .scope_start = (size_t[]){0, 1, 3},
                              .scopes = (uint32_t[]){0, 0, 1},
                              .values = (double[]){1, 0, 0, 1, 0, 1, 0, 1, 0},
                              .n_values = 9,
                              .directed = true};
    latens_graph *model;
    assert_ok(latens_graph_create(&spec, &model, &test_error));
    latens_column columns[] = {{.values = (double[]){0, 0, 0, 0, 1}},
                               {.values = (double[]){0, 1, 1, NAN, 0}}};
    latens_table rows = {5, columns, .n_columns = 2};
    latens_graph_fitted fitted;
    assert_ok(
        latens_graph_fit(model, (latens_graph_list){0}, &rows, NULL, NULL, &fitted, &test_error));
    const double expected[] = {0.8, 0.2, 0, 1.0 / 3, 2.0 / 3, 1, 0, 0.5, 0.5};
    assert_all_close(latens_graph_describe(fitted.model).values, expected, LT_COUNT(expected),
                     1e-7);
    assert_true(fitted.report.converged && fitted.n_unseen == 1 && fitted.unseen->row == 2);
    latens_graph_fitted_free(&fitted);
    latens_graph_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(examples_have_the_gradient_of_their_likelihood),
        cmocka_unit_test(expected_counts_are_the_gradient_of_log_z),
        cmocka_unit_test(em_fills_in_a_missing_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
