#include "base/memory.h"
#include "numeric/random.h"
#include "ssm/quantile.h"
#include "support/testing.h"

enum { MOST = 20000 };

/* Smooth, tied, heavy-tailed, across every exponent, nearly equal, and infinite values. */
static double awkward_value(lt_random *random, size_t kind)
{
    double u = lt_random_uniform(random);
    const double values[] = {u,
                             floor(5 * u) - 2,
                             pow(tan(M_PI * u), 9),
                             exp(1400 * u - 700),
                             1 + 1e-15 * u,
                             u < 0.1   ? -INFINITY
                             : u > 0.9 ? INFINITY
                                       : u};
    return values[kind % LT_COUNT(values)];
}

/* The weights are whole numbers, so these sums are exact. */
static void assert_quantile(const double *values, const double *weights, size_t n, double prob,
                            double quantile)
{
    double below = 0, at = 0, total = 0;
    for (size_t i = 0; i < n; i++) {
        below += values[i] < quantile ? weights[i] : 0;
        at += values[i] == quantile ? weights[i] : 0;
        total += weights[i];
    }
    assert_true(at > 0 && below + at >= prob * total);
    assert_true(below == 0 || below < prob * total);
}

TEST(quantiles_meet_their_definition)
{
    static double values[MOST], weights[MOST];
    const double probs[] = {0.5, 0, 1, 0.025, 0.975, 0.25, 0.5, 0.501};
    enum { N_PROBS = LT_COUNT(probs) };
    lt_random random = {.stream = lt_stream_from_seed(1)};
    for (size_t trial = 0; trial < 300; trial++) {
        size_t n = 1 + lt_random_below(&random, trial % 5 ? MOST : 10);
        for (size_t i = 0; i < n; i++) {
            weights[i] = (double)(lt_random_below(&random, 4) + (i == 0));
            values[i] = weights[i] == 0 && i % 2 ? NAN : awkward_value(&random, trial);
        }
        double found[N_PROBS], *scratch = lt_alloc(lt_quantile_scratch(n, N_PROBS), sizeof(double));
        assert_non_null(scratch);
        assert_ok(lt_quantiles(values, weights, n, &(lt_quantile_request){probs, N_PROBS, found, 1},
                               scratch, &test_error));
        for (size_t j = 0; j < N_PROBS; j++)
            assert_quantile(values, weights, n, probs[j], found[j]);
        lt_free(scratch);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(quantiles_meet_their_definition)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
