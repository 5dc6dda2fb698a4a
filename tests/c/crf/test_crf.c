#include "crf/cases.h"
#include "crf/objective.h"
#include "support/testing.h"

#include <string.h>

static crf_case drawn;

static latens_crf_data *new_data(void)
{
    latens_crf_data *data = NULL;
    assert_ok(latens_crf_data_create(&data, &test_error));
    return data;
}

/* The case comes twice, around an empty sequence. */
static void check_against_enumeration(double tolerance)
{
    latens_crf *model = model_of(&drawn);
    latens_crf_data *data = new_data();
    add_sequence(&drawn, data);
    assert_ok(latens_crf_data_end_sequence(data, &test_error));
    add_sequence(&drawn, data);
    const crf_answer answer = enumerate(&drawn);
    const size_t size = drawn.n_rows * drawn.n_labels;

    double probs[2 * MOST_ROWS * MOST_LABELS], log_z, loglik, each[3];
    assert_ok(latens_crf_marginals(model, data, probs, &log_z, &test_error));
    assert_close(log_z, 2 * answer.log_z, tolerance);
    for (size_t i = 0; i < 2 * size; i++)
        assert_close(probs[i], answer.probs[i % size], tolerance);

    int32_t states[2 * MOST_ROWS];
    latens_decoded best = {.states = states};
    assert_ok(latens_crf_decode(model, data, &best, &test_error));
    assert_close(score_of_path(&drawn, states + drawn.n_rows), answer.best_score, tolerance);
    assert_close(best.logprob, 2 * (answer.best_score - answer.log_z), tolerance);

    assert_ok(latens_crf_loglik(model, data, &loglik, each, &test_error));
    assert_close(loglik, 2 * (answer.label_score - answer.log_z), tolerance);
    assert_close(each[1], 0, 0);
    assert_close(each[2], loglik / 2, tolerance);
    latens_crf_data_destroy(data);
    latens_crf_destroy(model);
}

TEST(inference_equals_enumeration_at_any_size_of_cost)
{
    const size_t shapes[][2] = {{1, 3}, {2, 5}, {3, 1}, {4, 5}, {9, 3}, {13, 3}, {25, 2}, {70, 2}};
    const double sizes[] = {1, 30, 800, 1e5};
    lt_random random = {.stream = lt_stream_from_seed(1)};
    for (size_t i = 0; i < 3 * LT_COUNT(shapes) * LT_COUNT(sizes); i++) {
        const size_t *shape = shapes[i % LT_COUNT(shapes)];
        const double size = sizes[i / LT_COUNT(shapes) % LT_COUNT(sizes)];
        draw_case(&random, shape[0], shape[1], size, &drawn);
        check_against_enumeration(1e-12 * size);
    }
}

TEST(forbidden_steps_are_never_taken)
{
    lt_random random = {.stream = lt_stream_from_seed(2)};
    for (size_t i = 0; i < 30; i++) {
        draw_case(&random, 4, 5, i % 2 ? 2 : 900, &drawn);
        for (size_t j = 1; j < 16; j++) {
            if (j >= 12 || lt_random_below(&random, 3) == 0)
                drawn.transition[j] = -INFINITY;
        }
        check_against_enumeration(1e-9);
    }
}

static latens_crf_data *draw_data(size_t n_labels, size_t n_sequences, bool indicators)
{
    lt_random random = {.stream = lt_stream_from_seed(n_labels)};
    latens_crf_data *data = new_data();
    drawn.n_labels = n_labels;
    for (size_t i = 0; i < n_sequences; i++) {
        drawn.n_rows = lt_random_below(&random, MOST_ROWS + 1);
        draw_rows(&random, indicators, &drawn);
        for (size_t t = 0; t < drawn.n_rows; t++) { /* some features go with only one label */
            for (size_t f = 0; f < 20; f++)
                drawn.values[t][f] *= (size_t)drawn.labels[t] == f % n_labels;
        }
        add_sequence(&drawn, data);
    }
    return data;
}

static void check_gradient(const latens_crf_data *data, const latens_crf_fit_options *options)
{
    lt_crf_design design = {0};
    lt_crf_objective objective;
    assert_ok(lt_crf_design_build(&design, data, options, &test_error));
    assert_ok(lt_crf_objective_init(&objective, &design, 0.3, &test_error));
    const size_t n = design.n_parameters;
    double *x = LT_NEW(&design.arena, double, 3 * n), *gradient = x + n, *unused = x + 2 * n;
    for (size_t i = 0; i < n; i++)
        x[i] = 0.5 * sin((double)i);
    double whole, value, above, below;
    assert_ok(lt_crf_objective_at(&objective, x, &whole, unused, &test_error));
    objective.batch_rows = 17;
    assert_ok(lt_crf_objective_at(&objective, x, &value, gradient, &test_error));
    assert_close(value, whole, 1e-9);
    for (size_t i = 0; i < n; i++)
        assert_close(gradient[i], unused[i], 1e-10);
    for (size_t i = 0; i < n; i += 1 + n / 60) {
        x[i] += 1e-4;
        assert_ok(lt_crf_objective_at(&objective, x, &above, unused, &test_error));
        x[i] -= 2e-4;
        assert_ok(lt_crf_objective_at(&objective, x, &below, unused, &test_error));
        x[i] += 1e-4;
        assert_close(gradient[i], (above - below) / 2e-4, 1e-6);
    }
    lt_crf_design_free(&design);
}

TEST(gradients_match_finite_differences_in_one_batch_or_many)
{
    const size_t label_counts[] = {2, 5, 13, 70};
    for (size_t i = 0; i < 2 * LT_COUNT(label_counts); i++) {
        latens_crf_data *data = draw_data(label_counts[i / 2], 130, i % 2);
        const latens_crf_fit_options options = {
            .min_count = 1 + i % 3, .all_labels = i == 3 || i == 6, .all_transitions = i % 2};
        check_gradient(data, &options);
        latens_crf_data_destroy(data);
    }
}

static char *fit_on_threads(const latens_crf_data *data, size_t n_threads)
{
    latens_crf_fit_options options = latens_crf_fit_defaults();
    options.l1 = 0.5;
    options.max_iter = 12;
    latens_crf_fitted fitted;
    latens_set_threads(n_threads);
    assert_ok(latens_crf_fit(data, &options, &fitted, &test_error));
    latens_set_threads(0);
    double loglik;
    assert_ok(latens_crf_loglik(fitted.model, data, &loglik, NULL, &test_error));
    assert_close(fitted.loglik, loglik, 1e-7);
    char *text = NULL;
    assert_ok(latens_crf_to_text(fitted.model, &text, &test_error));
    latens_crf_destroy(fitted.model);
    return text;
}

TEST(a_fit_has_the_same_bits_on_any_threads)
{
    latens_crf_data *data = draw_data(7, 3000, false);
    char *one = fit_on_threads(data, 1), *three = fit_on_threads(data, 3);
    assert_string_equal(one, three);
    latens_free(one);
    latens_free(three);
    latens_crf_data_destroy(data);
}

static const char first_version[] =
    "latens-crf\t1\nlabels\t2\nO\t0.1\t-inf\nB\\tx\t-800\t1e-300\n"
    "features\t2\nw=a\\\\b\\n\t1\t0.30000000000000004\t0\t-2\n\t0\t5\n"
    "end\n";

TEST(version_1_reads_back_and_no_part_of_it_passes_for_the_whole)
{
    latens_crf *model = NULL;
    assert_ok(latens_crf_from_text(first_version, strlen(first_version), &model, &test_error));
    const latens_crf_parts parts = latens_crf_describe(model);
    assert_string_equal(parts.labels[1], "B\tx");
    assert_string_equal(parts.features[0], "w=a\\b\n");
    assert_close(parts.weights[0], 0.1 + 0.2, 0);
    char *text = NULL;
    assert_ok(latens_crf_to_text(model, &text, &test_error));
    assert_string_equal(text, first_version);
    latens_free(text);
    latens_crf_destroy(model);
    for (size_t length = 0; length + 1 < strlen(first_version); length++)
        assert_int_equal(latens_crf_from_text(first_version, length, &model, NULL), LATENS_INPUT);
    assert_fails(latens_crf_from_text("latens-crf\t2\n", 13, &model, &test_error), LATENS_INPUT,
                 "version 2");
}

TEST(data_that_was_left_open_is_refused)
{
    latens_crf_data *data = new_data();
    latens_crf_fitted fitted;
    assert_fails(latens_crf_fit(data, NULL, &fitted, &test_error), LATENS_INPUT, "no rows");
    assert_ok(latens_crf_data_add(data, "a", 1, 1, &test_error));
    assert_fails(latens_crf_data_end_sequence(data, &test_error), LATENS_INPUT, "row is open");
    assert_ok(latens_crf_data_end_row(data, "y", 1, &test_error));
    assert_fails(latens_crf_fit(data, NULL, &fitted, &test_error), LATENS_INPUT,
                 "sequence is open");
    latens_crf_data_destroy(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inference_equals_enumeration_at_any_size_of_cost),
        cmocka_unit_test(forbidden_steps_are_never_taken),
        cmocka_unit_test(gradients_match_finite_differences_in_one_batch_or_many),
        cmocka_unit_test(a_fit_has_the_same_bits_on_any_threads),
        cmocka_unit_test(version_1_reads_back_and_no_part_of_it_passes_for_the_whole),
        cmocka_unit_test(data_that_was_left_open_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
