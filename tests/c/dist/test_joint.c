/* Samplers against their densities value by value, and the families of vectors. */
#include "dist/harness.h"

#include <string.h>

enum { N = 100000, BINS = 8192 };

static double x[3][N], counts[BINS], probabilities[BINS];
static double *const columns[] = {x[0], x[1], x[2]};

TEST(each_count_is_drawn_as_often_as_its_probability_says)
{
    for (const example *e = examples; e < examples + n_examples; e++) {
        if (lt_dist_get(e->id)->value.domain != LT_DIST_WHOLE || value_size(e) > 1)
            continue;
        for (size_t k = 0; k < BINS; k++)
            x[0][k] = (double)k;
        log_densities(e, BINS, columns, probabilities);
        draw(e, source_of(e->id), N, columns);
        memset(counts, 0, sizeof counts);
        for (size_t i = 0; i < N; i++) {
            assert_true(x[0][i] >= 0 && x[0][i] < BINS &&
                        probabilities[(size_t)x[0][i]] > -INFINITY);
            counts[(size_t)x[0][i]]++;
        }
        double total = 0;
        for (size_t k = 0; k < BINS; k++) {
            probabilities[k] = exp(probabilities[k]);
            total += probabilities[k];
        }
        assert_close(total, 1, 1e-12);
        assert_true(misfit(BINS, counts, probabilities) < MOST_MISFIT);
    }
}

/* The logpmf and logpdf of scipy.stats. */
TEST(vector_densities_match_scipy)
{
    const example multinomial = {LT_DIST_MULTINOMIAL, 3, {150, 0.2, 0.5, 0.3}},
                  dirichlet = {LT_DIST_DIRICHLET, 3, {0.5, 2, 20}};
    const example normal = {LT_DIST_MULTI_NORMAL, 3, {1, 2, 3, 4, 1, -1, 1, 3, 0.5, -1, 0.5, 2}};
    assert_close(log_density_at(&multinomial, NUMBERS(25, 80, 45)), -5.647055748692992, 1e-12);
    assert_close(log_density_at(&multinomial, NUMBERS(25, 80, 44)), -INFINITY, 0);
    assert_close(log_density_at(&dirichlet, NUMBERS(0.05, 0.15, 0.8)), 2.3687483426057154, 1e-12);
    assert_close(log_density_at(&dirichlet, NUMBERS(0.05, 0.15, 0.7)), -INFINITY, 0);
    assert_close(log_density_at(&normal, NUMBERS(0, 4, 2)), -6.342539918700952, 1e-13);
    assert_close(log_density_at(&normal, NUMBERS(0, NAN, 2)), -3.3822607123655732, 1e-13);
}

TEST(multinomial_draws_follow_their_density)
{
    const example e = {LT_DIST_MULTINOMIAL, 3, {89, 0.4, 0.25, 0.35}};
    const size_t side = 90;
    draw(&e, source_of(1), N, columns);
    memset(counts, 0, sizeof counts);
    for (size_t i = 0; i < N; i++) {
        assert_close(x[0][i] + x[1][i] + x[2][i], 89, 0);
        counts[(size_t)x[0][i] * side + (size_t)x[1][i]]++;
    }
    for (size_t a = 0; a < side; a++) {
        for (size_t b = 0; b < side; b++)
            probabilities[a * side + b] =
                exp(log_density_at(&e, NUMBERS((double)a, (double)b, 89 - (double)(a + b))));
    }
    assert_true(misfit(side * side, counts, probabilities) < MOST_MISFIT);
}

/* E[q(X) / p(X)] = 1 for X drawn from p, where q is a lighter-tailed member of the family. */
static void check_importance_weights(const example *p, const example *q)
{
    static double log_p[N], log_q[N];
    draw(p, source_of(2), N, columns);
    log_densities(p, N, columns, log_p);
    log_densities(q, N, columns, log_q);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < N; i++) {
        double weight = exp(log_q[i] - log_p[i]);
        sum += weight;
        squares += weight * weight;
    }
    double error = sqrt((squares / N - 1) / N);
    assert_true(error < 0.01);
    assert_close(sum / N, 1, MOST_MISFIT * error);
}

TEST(dirichlet_and_multi_normal_draws_follow_their_densities)
{
    check_importance_weights(&(example){LT_DIST_DIRICHLET, 3, {0.5, 2, 6}},
                             &(example){LT_DIST_DIRICHLET, 3, {1, 3, 6}});
    check_importance_weights(
        &(example){LT_DIST_MULTI_NORMAL, 3, {1, 2, 3, 4, 1, -1, 1, 3, 0.5, -1, 0.5, 2}},
        &(example){LT_DIST_MULTI_NORMAL, 3, {2, 2, 3, 2, 0, 0, 0, 2, 1, 0, 1, 1.5}});
}

TEST(a_dirichlet_of_tiny_alpha_picks_a_corner)
{
    draw(&(example){LT_DIST_DIRICHLET, 3, {1e-6, 3e-6, 4e-6}}, source_of(3), N, columns);
    double corners[3] = {0};
    for (size_t i = 0; i < N; i++) {
        assert_close(x[0][i] + x[1][i] + x[2][i], 1, 1e-15);
        corners[x[0][i] > 0.5 ? 0 : x[1][i] > 0.5 ? 1 : 2]++;
    }
    assert_true(misfit(3, corners, NUMBERS(0.125, 0.375, 0.5)) < MOST_MISFIT);
}

TEST(a_singular_covariance_draws_on_its_subspace)
{
    draw(&(example){LT_DIST_MULTI_NORMAL, 3, {0, 1, 5, 0.01, 0.03, 0, 0.03, 0.09, 0, 0, 0, 0}},
         source_of(4), N, columns);
    double squares = 0;
    for (size_t i = 0; i < N; i++) {
        assert_close(x[1][i], 1 + 3 * x[0][i], 1e-14);
        assert_close(x[2][i], 5, 0);
        squares += x[0][i] * x[0][i];
    }
    assert_close(squares / N / 0.01, 1, MOST_MISFIT * sqrt(2.0 / N));
}

TEST(von_mises_draws_wrap_round)
{
    draw(&(example){LT_DIST_VON_MISES, 1, {3, 2}}, source_of(5), N, columns);
    draw(&(example){LT_DIST_VON_MISES, 1, {0, 2}}, source_of(5), N, columns + 1);
    for (size_t i = 0; i < N; i++) {
        assert_true(fabs(x[0][i]) <= M_PI);
        assert_close(remainder(x[0][i] - x[1][i] - 3, 2 * M_PI), 0, 1e-14);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_count_is_drawn_as_often_as_its_probability_says),
        cmocka_unit_test(vector_densities_match_scipy),
        cmocka_unit_test(multinomial_draws_follow_their_density),
        cmocka_unit_test(dirichlet_and_multi_normal_draws_follow_their_densities),
        cmocka_unit_test(a_dirichlet_of_tiny_alpha_picks_a_corner),
        cmocka_unit_test(a_singular_covariance_draws_on_its_subspace),
        cmocka_unit_test(von_mises_draws_wrap_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
