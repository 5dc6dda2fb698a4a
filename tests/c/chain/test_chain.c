#include "chain/reference.h"
#include "support/testing.h"

#include <string.h>

/* Steps `states` through every path; false after the last. */
static bool next_path(int32_t *states, const latens_chain *chain)
{
    for (size_t t = 0; t < chain->n_rows; t++) {
        if ((size_t)++states[t] < chain->n_states)
            return true;
        states[t] = 0;
    }
    return false;
}

TEST(the_reference_agrees_with_enumeration)
{
    enum { K = 3, T = 6 };
    for (uint64_t seed = 0; seed < 12; seed++) {
        lt_arena arena = {0};
        chain_recipe recipe = {seed % N_KINDS, K, T, 1, 1, .time_varying = seed >= N_KINDS,
                               .seed = seed};
        const latens_chain chain = random_chain(recipe, &arena);
        const reference expected = reference_run(&chain, &arena);
        double total = 0, best = -INFINITY, smoothed[T * K] = {0}, counts[K * K] = {0};
        int32_t states[T] = {0};
        do {
            double logprob = reference_path_logprob(&chain, states);
            double share = exp(logprob - expected.loglik);
            total += share;
            best = fmax(best, logprob);
            for (int t = 0; t < T; t++) {
                smoothed[t * K + states[t]] += share;
                if (t)
                    counts[states[t - 1] * K + states[t]] += share;
            }
        } while (next_path(states, &chain));
        assert_close(total, 1, 1e-12);
        assert_close(best, expected.best_logprob, 1e-12);
        assert_all_close(smoothed, expected.smoothed, LT_COUNT(smoothed), 1e-12);
        assert_all_close(counts, expected.transition_counts, LT_COUNT(counts), 1e-12);
        lt_arena_free(&arena);
    }
}

static void check_against_reference(chain_recipe recipe)
{
    lt_arena arena = {0};
    const latens_chain chain = random_chain(recipe, &arena);
    const reference expected = reference_run(&chain, &arena);
    const size_t n = chain.n_states, size = n * chain.n_rows;
    const double tolerance = 1e-10 * fmax(1, fabs(expected.loglik));
    double loglik;
    assert_ok(latens_chain_loglik(&chain, &loglik, NULL, &test_error));
    assert_close(loglik, expected.loglik, tolerance);

    latens_filtered filtered = {LT_NEW(&arena, double, size), LT_NEW(&arena, double, size),
                                LT_NEW(&arena, double, chain.n_rows), 0};
    assert_ok(latens_chain_filter(&chain, &filtered, &test_error));
    assert_all_close(filtered.probs, expected.filtered, size, 1e-9);
    assert_all_close(filtered.predicted, expected.predicted, size, 1e-9);
    assert_all_close(filtered.increments, expected.increments, chain.n_rows, 1e-9);

    latens_smoothed smoothed = {filtered.probs, LT_NEW(&arena, double, n *n), 0};
    assert_ok(latens_chain_smooth(&chain, &smoothed, &test_error));
    assert_close(smoothed.loglik, expected.loglik, tolerance);
    assert_all_close(smoothed.probs, expected.smoothed, size, 1e-9);
    assert_all_close(smoothed.transition_counts, expected.transition_counts, n * n, 1e-9);

    latens_decoded decoded = {LT_NEW(&arena, int32_t, 2 * chain.n_rows), 0};
    assert_ok(latens_chain_decode(&chain, &decoded, &test_error));
    assert_close(decoded.logprob, expected.best_logprob, tolerance);
    assert_close(reference_path_logprob(&chain, decoded.states), expected.best_logprob, tolerance);

    assert_ok(latens_chain_sample_paths(&chain, 2, recipe.seed, decoded.states, &test_error));
    for (size_t i = 0; i < 2 * chain.n_rows; i++)
        assert_true(expected.smoothed[i % chain.n_rows * n + (size_t)decoded.states[i]] > 1e-12);
    assert_true(isfinite(reference_path_logprob(&chain, decoded.states + chain.n_rows)));
    lt_arena_free(&arena);
}

static chain_recipe varied_recipe(uint64_t seed, size_t n_states, size_t n_rows, size_t n_sequences)
{
    static const double sharpness[] = {1, 0.03, 40, 0.3, 5};
    const uint64_t bits = seed * 0x9E3779B97F4A7C15U >> 40;
    return (chain_recipe){.kind = seed % N_KINDS,
                          .n_states = n_states,
                          .n_rows = n_rows,
                          .n_sequences = n_sequences,
                          .sharpness = sharpness[seed % LT_COUNT(sharpness)],
                          .outliers = bits % 3 == 0,
                          .impossible_states = bits / 3 % 4 == 0,
                          .time_varying = bits / 12 % 5 == 0,
                          .gaps = bits / 60 % 3 == 0,
                          .seed = seed};
}

TEST(short_and_ragged_sequences_match_the_reference)
{
    for (uint64_t seed = 0; seed < 210; seed++)
        check_against_reference(
            varied_recipe(seed, 1 + seed % 11, 1 + seed * 37 % 400, 1 + seed % 13));
}

/* More than one batch of them, with and without longer ones between. */
TEST(very_short_sequences_match_the_reference)
{
    for (uint64_t seed = 0; seed < 40; seed++)
        check_against_reference(varied_recipe(seed, 1 + seed % 11, 300 + seed * 37, 100 + seed));
}

TEST(long_sequences_that_are_cut_match_the_reference)
{
    for (uint64_t seed = 0; seed < 60; seed++)
        check_against_reference(
            varied_recipe(seed, 2 + seed % 7 / 2, 4000 + seed * 71, 1 + seed % 11 / 9));
}

TEST(many_states_match_the_reference)
{
    static const size_t n_states[] = {16, 17, 25, 40, 71};
    for (uint64_t seed = 0; seed < 18; seed++) {
        size_t n = n_states[seed % LT_COUNT(n_states)];
        check_against_reference(varied_recipe(seed, n, 12000 / n + 130, seed % 4 == 3 ? 11 : 1));
    }
}

/* Rows that say little leave most sources in the race, so pruning starts and stops. */
TEST(pruned_decoding_matches_the_reference)
{
    static const chain_kind kinds[] = {DENSE, STICKY, TINY};
    for (uint64_t seed = 0; seed < 6; seed++) {
        chain_recipe recipe = varied_recipe(seed, 41 + seed * 19, 150, 1 + seed % 2 * 2);
        recipe.kind = kinds[seed % LT_COUNT(kinds)];
        recipe.time_varying = false;
        check_against_reference(recipe);
    }
}

TEST(sparse_transitions_match_the_reference)
{
    static const chain_kind kinds[] = {SPARSE, LEFT_TO_RIGHT, CYCLE, BANDED, HUB};
    for (uint64_t seed = 0; seed < 20; seed++) {
        chain_recipe recipe =
            varied_recipe(seed, 33 + seed * 5, 150 + seed % 3 * 100, 1 + seed % 4);
        recipe.kind = kinds[seed / 4];
        recipe.time_varying = false;
        check_against_reference(recipe);
    }
}

/* Too long to store whole, and never forgetting: the state is fixed, so the answer is a sum. */
TEST(a_chain_that_never_forgets_is_exact_across_cuts)
{
    enum { K = 24, T = 180000 };
    lt_arena arena = {0};
    double *initial = LT_NEW(&arena, double, K),
           *identity = LT_ZEROED(&arena, double, (size_t)K *K);
    double *likelihoods = LT_ZEROED(&arena, double, (size_t)T *K), totals[K], sum = 0;
    for (size_t k = 0; k < K; k++) {
        initial[k] = 1.0 / K;
        identity[k * K + k] = 1;
        likelihoods[k] = -(double)k;
        likelihoods[(size_t)(T - 1) * K + k] = 1.25 * (double)k;
        sum += totals[k] = exp(0.25 * (double)k) / K;
    }
    const latens_chain chain = {K, T, initial, identity, .log_likelihoods = likelihoods};
    latens_smoothed smoothed = {LT_NEW(&arena, double, (size_t)T *K),
                                LT_NEW(&arena, double, (size_t)K *K), 0};
    assert_ok(latens_chain_smooth(&chain, &smoothed, &test_error));
    assert_close(smoothed.loglik, log(sum), 1e-10);
    for (size_t i = 0; i < (size_t)T * K; i += 997)
        assert_close(smoothed.probs[i], totals[i % K] / sum, 1e-10);
    assert_close(smoothed.transition_counts[K * K - 1], (T - 1) * totals[K - 1] / sum, 1e-6);
    lt_arena_free(&arena);
}

TEST(results_too_large_for_the_cache_match_the_reference_at_any_alignment)
{
    enum { K = 17, PART = 239, N_PARTS = 260, SIZE = K * PART };
    lt_arena arena = {0};
    latens_chain chain = random_chain((chain_recipe){DENSE, K, PART, 1, 1, .seed = 5}, &arena);
    const reference expected = reference_run(&chain, &arena);
    double *likelihoods = LT_NEW(&arena, double, (size_t)SIZE *N_PARTS);
    double *probs = LT_NEW(&arena, double, (size_t)SIZE *N_PARTS);
    size_t lengths[N_PARTS];
    for (size_t i = 0; i < N_PARTS; i++) {
        memcpy(likelihoods + i * SIZE, chain.log_likelihoods, SIZE * sizeof(double));
        lengths[i] = PART;
    }
    chain.log_likelihoods = likelihoods;
    chain.lengths = lengths;
    chain.n_sequences = N_PARTS;
    chain.n_rows = (size_t)PART * N_PARTS;
    assert_ok(latens_chain_smooth(&chain, &(latens_smoothed){.probs = probs}, &test_error));
    for (size_t i = 0; i < N_PARTS; i++)
        assert_all_close(probs + i * SIZE, expected.smoothed, SIZE, 1e-12);
    lt_arena_free(&arena);
}

TEST(drawn_paths_follow_the_posterior)
{
    enum { DRAWS = 3000, T = 12 };
    for (uint64_t seed = 0; seed < 12; seed++) {
        lt_arena arena = {0};
        const size_t n = seed % 2 ? 3 : seed % 8 ? 10 : 40;
        chain_recipe recipe = {n > 10 ? BANDED : seed / 2 % N_KINDS, n,           T, 2, 1,
                               .time_varying = seed % 5 == 1,        .seed = seed};
        const latens_chain chain = random_chain(recipe, &arena);
        const reference expected = reference_run(&chain, &arena);
        int32_t *paths = LT_NEW(&arena, int32_t, (size_t)DRAWS * T);
        double *shares = LT_ZEROED(&arena, double, T *n), *steps = LT_ZEROED(&arena, double, n *n);
        assert_ok(latens_chain_sample_paths(&chain, DRAWS, seed, paths, &test_error));
        for (size_t i = 0; i < (size_t)DRAWS * T; i++) {
            shares[i % T * n + (size_t)paths[i]] += 1.0 / DRAWS;
            if (i % T && i % T != chain.lengths[0])
                steps[(size_t)paths[i - 1] * n + (size_t)paths[i]] += 1.0 / DRAWS;
        }
        for (size_t i = 0; i < T * n; i++)
            assert_close(shares[i], expected.smoothed[i],
                         5 * sqrt((expected.smoothed[i] + 1e-3) / DRAWS));
        /* A count lies in [0, T], so its variance is at most T times its mean. */
        for (size_t i = 0; i < n * n; i++)
            assert_close(steps[i], expected.transition_counts[i],
                         4 * sqrt(T * (expected.transition_counts[i] + 1e-3) / DRAWS));
        lt_arena_free(&arena);
    }
}

TEST(the_thread_count_changes_no_bit)
{
    enum { K = 5, T = 60000 };
    lt_arena arena = {0};
    const latens_chain chain =
        random_chain((chain_recipe){STICKY, K, T, 3, 1, .gaps = true, .seed = 3}, &arena);
    struct results {
        double probs[T * K], counts[K * K], loglik;
        int32_t paths[2 * T];
    } *results = LT_ZEROED(&arena, struct results, 2);
    for (size_t i = 0; i < 2; i++) {
        latens_set_threads(i ? 7 : 1);
        latens_smoothed smoothed = {results[i].probs, results[i].counts, 0};
        assert_ok(latens_chain_smooth(&chain, &smoothed, &test_error));
        assert_ok(latens_chain_loglik(&chain, &results[i].loglik, NULL, &test_error));
        assert_ok(latens_chain_sample_paths(&chain, 2, 1, results[i].paths, &test_error));
    }
    latens_set_threads(0);
    assert_memory_equal(&results[0], &results[1], sizeof *results);
    lt_arena_free(&arena);
}

TEST(the_first_impossible_or_bad_row_is_named)
{
    enum { K = 3, T = 50000 };
    lt_arena arena = {0};
    latens_chain chain = random_chain((chain_recipe){DENSE, K, T, 1, 1, .seed = 1}, &arena);
    double *likelihoods = lt_arena_copy(&arena, chain.log_likelihoods, T, K * sizeof(double)),
           loglik;
    chain.log_likelihoods = likelihoods;
    for (size_t t = T - 1; t > 20000; t -= 1234) {
        for (size_t k = 0; k < K; k++)
            likelihoods[t * K + k] = -INFINITY;
    }
    assert_ok(latens_chain_loglik(&chain, &loglik, NULL, &test_error));
    assert_close(loglik, -INFINITY, 0);
    assert_fails(latens_chain_smooth(&chain, &(latens_smoothed){0}, &test_error), LATENS_IMPOSSIBLE,
                 "row 20383:");
    assert_fails(latens_chain_decode(&chain, &(latens_decoded){0}, &test_error), LATENS_IMPOSSIBLE,
                 "row 20383:");
    for (size_t t = 777; t < T; t += 500)
        likelihoods[t * K + 1] = NAN;
    assert_fails(latens_chain_loglik(&chain, &loglik, NULL, &test_error), LATENS_INPUT,
                 "row 777: the log-likelihood of state 1 is nan");
    lt_arena_free(&arena);
}

TEST(an_extreme_outlier_does_not_blur_later_rows)
{
    const double initial[] = {0.5, 0.5, 0}, transition[] = {0.9, 0.1, 0, 0.1, 0.9, 0, 0, 0, 1};
    const double likelihoods[] = {-1e18, -1e18, 0, -3, 0, 0, -3, 0, 0};
    const latens_chain chain = {3, 3, initial, transition, .log_likelihoods = likelihoods};
    int32_t states[3];
    double probs[9];
    assert_ok(latens_chain_decode(&chain, &(latens_decoded){states, 0}, &test_error));
    assert_memory_equal(states, ((int32_t[]){1, 1, 1}), sizeof states);
    assert_ok(latens_chain_filter(&chain, &(latens_filtered){.probs = probs}, &test_error));
    assert_close(probs[4], 1 / (1 + exp(-3)), 1e-14);
}

TEST(runs_are_merged_by_group_but_not_across_sequences)
{
    const int32_t states[] = {0, 0, 1, 2, 2, 2, 0}, groups[] = {0, 0, 1};
    const size_t lengths[] = {5, 0, 2};
    const latens_segment expected[] = {{0, 0, 3, 0}, {0, 3, 5, 1}, {2, 5, 6, 1}, {2, 6, 7, 0}};
    latens_segment *segments;
    size_t count;
    assert_ok(latens_path_segments(&(latens_path){states, 7, lengths, 3}, groups, 3, &segments,
                                   &count, &test_error));
    assert_int_equal(count, LT_COUNT(expected));
    for (size_t i = 0; i < LT_COUNT(expected); i++)
        assert_memory_equal(&segments[i], &expected[i],
                            offsetof(latens_segment, state) + sizeof(int32_t));
    latens_free(segments);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_agrees_with_enumeration),
        cmocka_unit_test(short_and_ragged_sequences_match_the_reference),
        cmocka_unit_test(very_short_sequences_match_the_reference),
        cmocka_unit_test(long_sequences_that_are_cut_match_the_reference),
        cmocka_unit_test(many_states_match_the_reference),
        cmocka_unit_test(pruned_decoding_matches_the_reference),
        cmocka_unit_test(sparse_transitions_match_the_reference),
        cmocka_unit_test(a_chain_that_never_forgets_is_exact_across_cuts),
        cmocka_unit_test(results_too_large_for_the_cache_match_the_reference_at_any_alignment),
        cmocka_unit_test(drawn_paths_follow_the_posterior),
        cmocka_unit_test(the_thread_count_changes_no_bit),
        cmocka_unit_test(the_first_impossible_or_bad_row_is_named),
        cmocka_unit_test(an_extreme_outlier_does_not_blur_later_rows),
        cmocka_unit_test(runs_are_merged_by_group_but_not_across_sequences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
