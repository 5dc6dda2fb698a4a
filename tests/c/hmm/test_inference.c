#include "models.h"
#include "support/testing.h"

TEST(small_cases_have_their_known_answers)
{
    latens_hmm *model = two_normals(3, 0.9);
    latens_column column;
    double loglik, probs[6], next[2], mean;
    latens_table table = table_of((const double[]){0, 50, 0}, 3, &column);
    assert_ok(latens_hmm_loglik(model, &table, &loglik, NULL, &test_error));
    assert_close(loglik, -1112.364547209, 1e-8);

    table = table_of((const double[]){0, NAN, 3}, 3, &column);
    latens_smoothed smoothed = {.probs = probs};
    assert_ok(latens_hmm_smooth(model, &table, &smoothed, &test_error));
    assert_close(smoothed.loglik, -4.149296224671, 1e-11);
    assert_close(probs[2], 0.5, 1e-12);

    table = table_of((const double[]){0, 1.5, 3}, 3, &column);
    assert_ok(latens_hmm_forecast(
        model, &table, &(latens_forecast){.steps = 1, .probs = next, .mean = &mean}, &test_error));
    assert_close(next[1], 0.863150, 1e-6);
    assert_close(mean, 3 * 0.863150, 3e-6);
    latens_hmm_destroy(model);
}

TEST(the_online_filter_equals_the_batch_in_any_parts)
{
    enum { N = 300, LAG = 4 };
    lt_arena arena = {0};
    latens_hmm *model = casino();
    const double *rolls = sample_of(model, N, 5, &arena);
    double online_probs[2 * N], lagged[2 * N], batch[2 * N];
    latens_hmm_online *online;
    assert_ok(latens_hmm_online_create(model, LAG, &online, &test_error));
    latens_column column;
    latens_filtered part = {0}, whole = {.probs = batch};
    for (size_t first = 0, count = 1; first < N; first += count++) {
        latens_table table = table_of((const double[]){1, 7}, 2, &column);
        part.probs = NULL;
        assert_fails(latens_hmm_online_update(online, &table, &part, NULL, &test_error),
                     LATENS_INPUT, "row 1");
        table = table_of(rolls + first, count, &column);
        part.probs = online_probs + 2 * first;
        assert_ok(latens_hmm_online_update(online, &table, &part,
                                           count % 2 ? NULL : lagged + 2 * first, &test_error));
    }
    const latens_table table = table_of(rolls, N, &column);
    assert_ok(latens_hmm_filter(model, &table, &whole, &test_error));
    assert_close(part.loglik, whole.loglik, 1e-10);
    for (size_t i = 0; i < LT_COUNT(batch); i++)
        assert_close(online_probs[i], batch[i], 1e-12);
    assert_ok(latens_hmm_smooth(model, &table, &(latens_smoothed){.probs = batch}, &test_error));
    assert_close(lagged[2 * N - 1], batch[2 * (N - LAG) - 1], 1e-12);
    latens_hmm_online_destroy(online);
    latens_hmm_destroy(model);
    lt_arena_free(&arena);
}

TEST(the_casino_samples_its_long_run_figures)
{
    enum { N = 200000 };
    lt_arena arena = {0};
    latens_hmm *model = casino();
    const double *rolls = sample_of(model, N, 3, &arena);
    double sixes = 0, stationary[2], dwell[2];
    for (size_t t = 0; t < N; t++)
        sixes += rolls[t] == 5;
    /* With the states' autocorrelation, the variance of one roll's share is 0.48. */
    assert_close(sixes / N, 5.0 / 18, 4 * sqrt(0.48 / N));
    assert_ok(latens_hmm_stationary(model, stationary, &test_error));
    latens_hmm_dwell_times(model, dwell);
    assert_close(stationary[1], 1.0 / 3, 1e-15);
    assert_close(dwell[0], 20, 1e-13);
    latens_hmm_destroy(model);
    lt_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_cases_have_their_known_answers),
        cmocka_unit_test(the_online_filter_equals_the_batch_in_any_parts),
        cmocka_unit_test(the_casino_samples_its_long_run_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
