/* Every verb on every kind of model, against enumeration. */
#include "kinds.h"
#include "support/testing.h"

#include <string.h>

enum { T = 7, MOST_STATES = 3 };

struct truth {
    double loglik, best, probs[T * MOST_STATES], last_mean;
};

static struct truth enumerate(const latens_hmm_spec *spec, const latens_table *table,
                              size_t n_scored)
{
    struct truth truth = {.best = -INFINITY};
    double total = 0;
    int32_t states[T] = {0};
    for (size_t t = 0; t < T;) {
        const double logprob = path_logprob(spec, table, states, n_scored), weight = exp(logprob);
        truth.best = fmax(truth.best, logprob);
        total += weight;
        truth.last_mean += weight * path_mean(spec, table, states, T - 1);
        for (t = 0; t < T; t++)
            truth.probs[t * spec->n_states + (size_t)states[t]] += weight;
        for (t = 0; t < T && (size_t)++states[t] == spec->n_states; t++)
            states[t] = 0;
    }
    for (size_t i = 0; i < LT_COUNT(truth.probs); i++)
        truth.probs[i] /= total;
    truth.last_mean /= total;
    truth.loglik = log(total);
    return truth;
}

static latens_table inputs_of(const latens_hmm *model, latens_table rows)
{
    size_t n_inputs;
    latens_hmm_inputs(model, &n_inputs);
    return (latens_table){rows.n_rows, rows.columns + 1, .n_columns = n_inputs};
}

static void check_forecast(const latens_hmm *model, const latens_table *table, lt_arena *arena)
{
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    const struct truth truth = enumerate(spec, table, T - 1);
    const latens_table past = some_rows(table, 0, T - 1, arena);
    const latens_table inputs = inputs_of(model, some_rows(table, T - 1, 1, arena));
    double probs[MOST_STATES], mean;
    assert_ok(latens_hmm_forecast(
        model, &past, &(latens_forecast){1, probs, &mean, .inputs = &inputs}, &test_error));
    assert_all_close(probs, truth.probs + (T - 1) * spec->n_states, spec->n_states, 1e-10);
    assert_close(mean, truth.last_mean, 1e-10);
}

TEST(short_sequences_match_enumeration)
{
    for (size_t i = 0; i < 2 * n_model_kinds; i++) {
        lt_arena arena = {0};
        latens_hmm *model = random_model(model_kinds[i / 2], i, &arena);
        const latens_hmm_spec *spec = latens_hmm_describe(model);
        const latens_table table = random_rows(model, T, i, &arena);
        if (i % 2)
            ((double *)table.columns->values)[1] = NAN;
        const struct truth truth = enumerate(spec, &table, T);
        double probs[T * MOST_STATES];
        latens_smoothed smoothed = {.probs = probs};
        assert_ok(latens_hmm_smooth(model, &table, &smoothed, &test_error));
        assert_close(smoothed.loglik, truth.loglik, 1e-10);
        assert_all_close(probs, truth.probs, T * spec->n_states, 1e-10);
        latens_decoded decoded = {(int32_t[T]){0}, 0};
        assert_ok(latens_hmm_decode(model, &table, &decoded, &test_error));
        /* A stationary start also chooses the history before the first row. */
        if (!spec->stationary || !spec->emissions->centred)
            assert_close(decoded.logprob, truth.best, 1e-10);
        assert_close(path_logprob(spec, &table, decoded.states, T), truth.best, 1e-10);
        if (i % 2 == 0)
            check_forecast(model, &table, &arena);
        latens_hmm_destroy(model);
        lt_arena_free(&arena);
    }
}

TEST(the_online_filter_and_split_sequences_equal_the_batch)
{
    enum { N = 2100, LAG = 3 };
    for (size_t i = 0; i < n_model_kinds; i++) {
        lt_arena arena = {0};
        latens_hmm *model = random_model(model_kinds[i], i, &arena);
        const size_t n = model_kinds[i].n_states, lengths[] = {2, 0, 70, N - 72};
        latens_table table = random_rows(model, N, i, &arena);
        latens_filtered part = {0}, whole = {.probs = LT_NEW(&arena, double, N *n)};
        double *probs = LT_NEW(&arena, double, N *n), *lagged = LT_NEW(&arena, double, N *n),
               apart[4];
        latens_hmm_online *online;
        assert_ok(latens_hmm_online_create(model, LAG, &online, &test_error));
        for (size_t first = 0, count = 1; first < N;
             first += count, count = lt_min(count + 1 + count / 4, N - first)) {
            const latens_table rows = some_rows(&table, first, count, &arena);
            part.probs = probs + first * n;
            assert_ok(latens_hmm_online_update(
                online, &rows, &part, first + count == N ? lagged + first * n : NULL, &test_error));
        }
        assert_ok(latens_hmm_filter(model, &table, &whole, &test_error));
        assert_close(part.loglik, whole.loglik, 1e-8);
        assert_all_close(probs, whole.probs, N * n, 1e-10);
        for (size_t end = N; end > N - 100; end -= 33) {
            const latens_table so_far = some_rows(&table, 0, end, &arena);
            assert_ok(
                latens_hmm_smooth(model, &so_far, &(latens_smoothed){.probs = probs}, &test_error));
            assert_all_close(lagged + (end - 1) * n, probs + (end - 1 - LAG) * n, n, 1e-10);
        }

        const latens_table last = some_rows(&table, 72, N - 72, &arena);
        table.lengths = lengths;
        table.n_sequences = LT_COUNT(lengths);
        assert_ok(latens_hmm_loglik(model, &table, NULL, apart, &test_error));
        assert_ok(latens_hmm_loglik(model, &last, &whole.loglik, NULL, &test_error));
        assert_close(apart[3], whole.loglik, 1e-8);
        latens_hmm_online_destroy(online);
        latens_hmm_destroy(model);
        lt_arena_free(&arena);
    }
}

TEST(a_stationary_start_stays_put_with_history_and_dwell_times)
{
    const model_kind kinds[] = {{3, .order = 2, .stationary = true},
                                {3, .dwell = "poisson", .stationary = true}};
    for (size_t i = 0; i < LT_COUNT(kinds); i++) {
        lt_arena arena = {0};
        latens_hmm *model = random_model(kinds[i], i, &arena);
        double probs[5 * 3], stationary[3];
        const latens_table none = {0, &(latens_column){.name = "y"}, .n_columns = 1};
        assert_ok(latens_hmm_forecast(model, &none, &(latens_forecast){.steps = 5, .probs = probs},
                                      &test_error));
        assert_ok(latens_hmm_stationary(model, stationary, &test_error));
        for (size_t step = 0; step < 5; step++)
            assert_all_close(probs + 3 * step, stationary, 3, 1e-10);
        latens_hmm_destroy(model);
        lt_arena_free(&arena);
    }
}

/* Over rows drawn from the model, errors one and two steps ahead have the forecast's own spread. */
TEST(draws_agree_with_forecasts)
{
    enum { N = 40000, EVERY = 400 };
    for (size_t i = 0; i < n_model_kinds; i++) {
        lt_arena arena = {0};
        latens_hmm *model = random_model(model_kinds[i], i, &arena);
        const latens_table table = random_rows(model, N, i, &arena);
        const double *y = table.columns->values;
        latens_hmm_online *online;
        assert_ok(latens_hmm_online_create(model, 0, &online, &test_error));
        double sum = 0, squares = 0, count = 0, mean[2], sd[2];
        for (size_t t = 20; t + 2 < N; t += 20) {
            const size_t steps = t % EVERY ? 1 : 2;
            const latens_table rows = some_rows(&table, t - 20, 20, &arena);
            const latens_table inputs = inputs_of(model, some_rows(&table, t, steps, &arena));
            assert_ok(
                latens_hmm_online_update(online, &rows, &(latens_filtered){0}, NULL, &test_error));
            assert_ok(latens_hmm_online_forecast(
                online, &(latens_forecast){steps, NULL, mean, sd, .inputs = &inputs}, &test_error));
            const double z = (y[t + steps - 1] - mean[steps - 1]) / sd[steps - 1];
            sum += z;
            squares += z * z;
            count++;
        }
        assert_close(sum / count, 0, 4 / sqrt(count));
        assert_close(squares / count, 1, 4 * sqrt(4 / count));
        latens_hmm_online_destroy(online);
        latens_hmm_destroy(model);
        lt_arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_sequences_match_enumeration),
        cmocka_unit_test(the_online_filter_and_split_sequences_equal_the_batch),
        cmocka_unit_test(a_stationary_start_stays_put_with_history_and_dwell_times),
        cmocka_unit_test(draws_agree_with_forecasts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
