#include "ssm/resample.h"
#include "support/testing.h"

#include <string.h>

enum { MOST = 3000 };

struct bench {
    lt_arena arena;
    lt_weights weights;
    lt_resampler resampler;
    double growth;
};

static void weigh(struct bench *bench, lt_resampling scheme, const double *log_weights, size_t n)
{
    *bench = (struct bench){0};
    lt_weights *weights = &bench->weights;
    *weights = lt_weights_new(n, &bench->arena);
    bench->resampler = lt_resampler_new(scheme, n, &bench->arena);
    assert_false(bench->arena.failed);
    lt_weights_level(weights);
    memcpy(weights->log_weights, log_weights, n * sizeof *log_weights);
    for (size_t start = 0; start < n; start += LT_BLOCK) {
        double scratch[LT_BLOCK];
        LT_KERNELS(lt_weight_kernels)
            ->weigh(weights->log_weights + start, lt_min(LT_BLOCK, n - start),
                    &weights->blocks[start / LT_BLOCK], scratch);
    }
    bench->growth = lt_weights_combine(weights);
}

/* Also checks that the parents are in range and in order. */
static void count_children(struct bench *bench, double uniform, uint64_t seed, double *children)
{
    size_t n = bench->weights.n;
    int32_t *parents = bench->resampler.parents;
    memset(parents, 0xff, n * sizeof *parents);
    memset(children, 0, n * sizeof *children);
    assert_ok(lt_resample(&bench->resampler, &bench->weights, uniform, lt_stream_from_seed(seed),
                          &test_error));
    for (size_t i = 0; i < n; i++) {
        assert_true(parents[i] >= (i ? parents[i - 1] : 0) && (size_t)parents[i] < n);
        children[parents[i]]++;
    }
}

TEST(a_zero_weight_costs_its_share_and_is_never_picked)
{
    const double log_weights[] = {-INFINITY, 0, 0}, uniforms[] = {0, 0.5, 1 - 0x1p-53};
    for (lt_resampling scheme = 0; scheme < LT_N_RESAMPLINGS; scheme++) {
        struct bench bench;
        weigh(&bench, scheme, log_weights, 3);
        assert_close(bench.growth, log(2.0 / 3), 1e-15);
        assert_close(bench.weights.ess, 2, 1e-15);
        for (size_t seed = 0; seed < 99; seed++) {
            double children[3];
            count_children(&bench, uniforms[seed % 3], seed, children);
            assert_close(children[0], 0, 0);
        }
        lt_arena_free(&bench.arena);
    }
}

/* Weights of very different sizes, with zeros at both ends and sometimes in whole blocks. */
static void awkward_weights(lt_random *random, size_t n, double *log_weights, double *expected)
{
    double spread = exp(8 * lt_random_uniform(random) - 2), dead = lt_random_uniform(random);
    size_t first = lt_random_below(random, n), last = first + lt_random_below(random, n - first);
    double top = -INFINITY, total = 0;
    for (size_t i = 0; i < n; i++) {
        bool alive = i == first || (i > first && i <= last && lt_random_uniform(random) > dead);
        log_weights[i] = alive ? spread * lt_random_uniform(random) - 5000 : -INFINITY;
        top = fmax(top, log_weights[i]);
    }
    for (size_t i = 0; i < n; i++)
        total += expected[i] = exp(log_weights[i] - top);
    for (size_t i = 0; i < n; i++)
        expected[i] *= (double)n / total;
}

TEST(children_stay_within_the_bounds_of_each_scheme)
{
    static double log_weights[MOST], expected[MOST], children[MOST];
    const double below[] = {1, 2, MOST, 1}, above[] = {1, 2, MOST, MOST};
    lt_random random = {.stream = lt_stream_from_seed(1)};
    for (size_t trial = 0; trial < 1200; trial++) {
        lt_resampling scheme = (lt_resampling)(trial % LT_N_RESAMPLINGS);
        size_t n = 1 + lt_random_below(&random, trial % 5 ? MOST : 20);
        const double uniforms[] = {0, 1 - 0x1p-53, lt_random_uniform(&random)};
        awkward_weights(&random, n, log_weights, expected);
        struct bench bench;
        weigh(&bench, scheme, log_weights, n);
        count_children(&bench, uniforms[trial % 3], trial, children);
        for (size_t i = 0; i < n; i++) {
            assert_true(children[i] == 0 || log_weights[i] > -INFINITY);
            assert_true(children[i] >= expected[i] - below[scheme] - 1e-9);
            assert_true(children[i] <= expected[i] + above[scheme] + 1e-9);
        }
        lt_arena_free(&bench.arena);
    }
}

TEST(each_scheme_is_unbiased_and_multinomial_has_its_variance)
{
    enum { N = 1100, TRIALS = 2000 };
    static double log_weights[N], children[N];
    lt_random random = {.stream = lt_stream_from_seed(2)};
    double total = 0;
    for (size_t i = 0; i < N; i++)
        total += exp(log_weights[i] = 3 * lt_random_uniform(&random) + (i > 600));
    for (lt_resampling scheme = 0; scheme < LT_N_RESAMPLINGS; scheme++) {
        struct bench bench;
        weigh(&bench, scheme, log_weights, N);
        double sums[N] = {0}, squares = 0;
        for (size_t trial = 0; trial < TRIALS; trial++) {
            count_children(&bench, lt_random_uniform(&random), trial, children);
            for (size_t i = 0; i < N; i++) {
                double expected = N * exp(log_weights[i]) / total, gap = children[i] - expected;
                sums[i] += gap / sqrt(expected * TRIALS);
                squares += gap * gap / expected / (N * TRIALS);
            }
        }
        for (size_t i = 0; i < N; i++)
            assert_close(sums[i], 0, 5);
        if (scheme == LT_MULTINOMIAL)
            assert_close(squares, 1, 0.01);
        else
            assert_true(squares < 0.8);
        lt_arena_free(&bench.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_zero_weight_costs_its_share_and_is_never_picked),
        cmocka_unit_test(children_stay_within_the_bounds_of_each_scheme),
        cmocka_unit_test(each_scheme_is_unbiased_and_multinomial_has_its_variance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
