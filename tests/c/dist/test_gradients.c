/* The gradient of every family that has one, against differences of its weighted scores. */
#include "harness.h"

#include <math.h>

enum { N = 203 };

static const example families[] = {
    {LT_DIST_NORMAL, 1, {1, 2}},
    {LT_DIST_POISSON, 1, {4}},
    {LT_DIST_BERNOULLI, 1, {0.3}},
    {LT_DIST_BINOMIAL, 1, {40, 0.3}},
    {LT_DIST_BINOMIAL, 1, {9000, 0.9}},
    {LT_DIST_BINOMIAL_TRIALS, 1, {0.3}},
    {LT_DIST_MULTINOMIAL_ROWS, 3, {20, 0.2, 0.3, 0.5}},
    {LT_DIST_NEG_BINOMIAL, 1, {14, 0.7}},
    {LT_DIST_NEG_BINOMIAL, 1, {14, 3000}},
    {LT_DIST_NEG_BINOMIAL, 1, {20000, 8}},
    {LT_DIST_STUDENT_T, 1, {0.6, 1, 2}},
    {LT_DIST_STUDENT_T, 1, {900, -1, 0.1}},
    {LT_DIST_NORMAL_MIXTURE, 3, {0.2, 0.3, 0.5, -2, 1, 2, 1, 0.5, 2}},
    {LT_DIST_VON_MISES, 1, {3, 0.2}},
    {LT_DIST_VON_MISES, 1, {-1, 18}},
    {LT_DIST_VON_MISES, 1, {-1, 4000}},
    {LT_DIST_GAMMA, 1, {0.4, 3}},
    {LT_DIST_GAMMA, 1, {3000, 3}},
    {LT_DIST_LOGNORMAL, 1, {-1, 2}},
    {LT_DIST_WEIBULL, 1, {0.7, 3}},
    {LT_DIST_WEIBULL, 1, {600, 3}},
    {LT_DIST_EXPONENTIAL, 1, {3}},
    {LT_DIST_BETA, 1, {0.6, 3}},
    {LT_DIST_BETA, 1, {700, 2000}},
    {LT_DIST_ZERO_GAMMA, 1, {2, 3, 0.2}},
    {LT_DIST_ZERO_LOGNORMAL, 1, {2, 3, 0.2}},
    {LT_DIST_ZERO_WEIBULL, 1, {2, 3, 0.2}},
    {LT_DIST_ZERO_EXPONENTIAL, 1, {2, 0.2}},
    {LT_DIST_ZERO_BETA, 1, {2, 3, 0.2}},
};

static double x[3][N], weights[N], work[WORK], storage[WORK], shared[LT_DIST_MOST_SHARED * N];
static const double *const columns[] = {x[0], x[1], x[2]};

/* Some weights are negative, as they are for dwell times. */
static void make_rows(const example *e)
{
    static const int32_t which[N];
    const lt_dist_fixed fixed = prepared(e, storage);
    lt_random_uniforms(lt_stream_from_seed(2), 0, N, weights);
    for (size_t i = 0; i < N; i++) {
        x[1][i] = (double)(i % 50);
        weights[i] -= 0.2;
    }
    if (lt_dist_given_size(fixed.family, e->dim))
        lt_dist_draw_given(&fixed, which, &(lt_dist_rows){N, columns + 1, NULL, work}, source_of(1),
                           x[0]);
    else
        lt_dist_draw(&fixed, which, N, source_of(1), work, (double *[]){x[0], x[1], x[2]});
    for (size_t i = 0; i < N; i += 9)
        x[0][i] = NAN;
}

static double weighted_score(const example *e)
{
    const lt_dist_fixed fixed = prepared(e, storage);
    lt_dist_rows rows = {N, columns, NULL, work};
    double scores[N], sum = 0;
    rows.shared = lt_dist_share(&fixed, &rows, shared);
    lt_dist_score(&fixed, &rows, false, scores);
    for (size_t i = 0; i < N; i++)
        sum += weights[i] * scores[i];
    return sum;
}

/* A probability among several moves at the cost of the one before it. */
static bool has_partner(const example *e, size_t c)
{
    return (e->id == LT_DIST_MULTINOMIAL_ROWS && c > 1) ||
           (e->id == LT_DIST_NORMAL_MIXTURE && c && c < e->dim);
}

static double moved_score(example e, size_t c, double step)
{
    e.args[c] += step;
    if (has_partner(&e, c))
        e.args[c - 1] -= step;
    return weighted_score(&e);
}

TEST(gradients_match_finite_differences)
{
    for (const example *e = families; e < families + LT_COUNT(families); e++) {
        make_rows(e);
        const lt_dist_fixed fixed = prepared(e, storage);
        double statistics[16] = {0}, slope[MOST_ARGS], information[MOST_ARGS];
        lt_dist_rows rows = {N, columns, NULL, work};
        rows.shared = lt_dist_share_for_statistics(&fixed, &rows, shared);
        lt_dist_accumulate(&fixed, &rows, weights, NULL, statistics);
        lt_dist_gradient(&fixed, statistics, NULL, slope, information);
        const size_t n_held = e->id == LT_DIST_MULTINOMIAL_ROWS
                                  ? 2
                                  : e->id == LT_DIST_BINOMIAL || e->id == LT_DIST_NORMAL_MIXTURE;
        for (size_t c = n_held; c < lt_dist_argument_count(fixed.family, e->dim); c++) {
            assert_true(information[c] > 0);
            const double step = 1e-4 * fmin(1 / sqrt(information[c]), fabs(e->args[c]));
            const double rise = (moved_score(*e, c, step) - moved_score(*e, c, -step)) / 2;
            const double promised = step * (slope[c] - (has_partner(e, c) ? slope[c - 1] : 0));
            if (!(fabs(rise - promised) < 1e-6 * fabs(rise) + 1e-10))
                fail_msg("%s(%g, %g), parameter %zu: %.10g, not %.10g", fixed.family->name,
                         e->args[0], e->args[1], c, promised, rise);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gradients_match_finite_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
