/* The vector functions against libm's long double ones. */
#include "numeric/functions.h"
#include "numeric/random.h"
#include "support/testing.h"

#include <float.h>

enum { N = 8192 };
static double x[N], y[N];

static const double edges[] = {0,
                               -0.0,
                               1,
                               -1,
                               INFINITY,
                               -INFINITY,
                               NAN,
                               DBL_MIN,
                               DBL_TRUE_MIN,
                               -DBL_TRUE_MIN,
                               1e-310,
                               DBL_MAX,
                               -DBL_MAX,
                               0.75,
                               1.5,
                               0.5,
                               -0.5,
                               -2.5,
                               0.5 - 0x1p-54,
                               0x1p52 + 1,
                               0x1p52 - 0.5,
                               709.78,
                               709.79,
                               -745.1,
                               -745.2,
                               -1500};

static void fill_between(double low, double high)
{
    lt_random_uniforms(lt_stream_from_seed(1), 0, N, x);
    for (size_t i = 0; i < N; i++)
        x[i] = low + (high - low) * x[i];
}

static void fill_log_uniform(double low, double high)
{
    fill_between(log(low), log(high));
    for (size_t i = 0; i < N; i++)
        x[i] = exp(x[i]);
}

/* Edge cases go among ordinary values, so that a vector holds both. */
static void add_edges(void)
{
    for (size_t i = 0; i < LT_COUNT(edges); i++)
        x[3 * i] = edges[i];
}

static void check(array_function *function, long double (*reference)(long double), double relative,
                  double absolute)
{
    function(N, x, y);
    for (size_t i = 0; i < N; i++) {
        double expected = (double)reference(x[i]);
        bool close =
            isfinite(expected) && fabs(y[i] - expected) <= relative * fabs(expected) + absolute;
        if (!(close || y[i] == expected || (isnan(expected) && isnan(y[i]))))
            fail_msg("at %.17g: %.17g, not %.17g", x[i], y[i], expected);
    }
}

TEST(exp_and_logs_are_within_a_few_ulps)
{
    const struct functions *f = LT_KERNELS(functions);
    const double ranges[][2] = {{-760, 720}, {-1, 2}, {0.999, 1.001}, {-1e-9, 1e-9}};
    for (size_t r = 0; r <= LT_COUNT(ranges); r++) {
        if (r < LT_COUNT(ranges))
            fill_between(ranges[r][0], ranges[r][1]);
        else
            fill_log_uniform(1e-320, 1e308);
        add_edges();
        check(f->exp, expl, DBL_EPSILON, DBL_TRUE_MIN);
        check(f->log, logl, 1.5 * DBL_EPSILON, 0);
        check(f->log1p, log1pl, 2.5 * DBL_EPSILON, 0);
    }
}

TEST(rounding_is_exact)
{
    fill_between(-100, 100);
    add_edges();
    check(LT_KERNELS(functions)->floor, floorl, 0, 0);
    check(LT_KERNELS(functions)->ceil, ceill, 0, 0);
    check(LT_KERNELS(functions)->round, roundl, 0, 0);
}

static long double power_0_976(long double a)
{
    return powl(a, 0.976);
}

static long double cube(long double a)
{
    return a * a * a;
}

TEST(quick_powers_keep_their_bound_and_exact_cases)
{
    fill_log_uniform(1e-20, 1e20);
    add_edges();
    check(LT_KERNELS(functions)->power_0_976, power_0_976, 1e-14, DBL_TRUE_MIN);
    for (size_t i = 0; i < N; i++)
        x[i] = (double)i - 100;
    check(LT_KERNELS(functions)->cube, cube, 0, 0);
}

static long double log_factorial(long double k)
{
    return lgammal(k + 1);
}

static long double factorial_rest(long double a)
{
    return lgammal(a + 1) - (a * logl(a) - a);
}

TEST(log_factorials_match_lgamma)
{
    for (size_t i = 0; i < N; i++)
        x[i] = (double)(i < 100 ? i : i * i * i);
    check(LT_KERNELS(functions)->log_factorial, log_factorial, 4 * DBL_EPSILON, 3e-16);
    fill_log_uniform(1e-12, 1000);
    check(LT_KERNELS(functions)->factorial_rest, factorial_rest, 0, 2e-14);
}

static long double normal_cdf(long double a)
{
    return erfcl(-a / sqrtl(2)) / 2;
}

TEST(normal_cdf_and_quantile_match_erfc)
{
    fill_between(-5, 9);
    add_edges();
    check(LT_KERNELS(functions)->normal_cdf, normal_cdf, 3e-15, 0);
    fill_between(-37, -5);
    check(LT_KERNELS(functions)->normal_cdf, normal_cdf, 2e-13, 0);

    const double lowest[] = {1e-300, 1e-6};
    for (size_t r = 0; r < 2; r++) {
        fill_log_uniform(lowest[r], 1);
        for (size_t i = 0; r && i < N; i += 2)
            x[i] = 1 - x[i];
        LT_KERNELS(functions)->normal_quantile(N, x, y);
        for (size_t i = 0; i < N; i++) {
            /* The size of a Newton step from the answer. */
            long double density = expl(-0.5L * y[i] * y[i]) / sqrtl(2 * M_PIl);
            long double miss = normal_cdf(-fabs(y[i])) - fmin(x[i], 1 - x[i]);
            assert_close((double)(miss / density), 0, 1e-15 * (1 + fabs(y[i])));
        }
    }
}

TEST(lanes_move_as_asked)
{
    fill_between(-1, 1);
    size_t kept = LT_KERNELS(functions)->keep_positive(N, x, y), at = 0;
    for (size_t i = 0; i < N; i++) {
        if (x[i] > 0)
            assert_close(y[at++], x[i], 0);
    }
    assert_int_equal(kept, at);
    size_t lanes = LT_KERNELS(functions)->reverse_lanes(x, y);
    for (size_t i = 0; i < lanes; i++)
        assert_close(y[i], x[lanes - 1 - i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_and_logs_are_within_a_few_ulps),
        cmocka_unit_test(rounding_is_exact),
        cmocka_unit_test(quick_powers_keep_their_bound_and_exact_cases),
        cmocka_unit_test(log_factorials_match_lgamma),
        cmocka_unit_test(normal_cdf_and_quantile_match_erfc),
        cmocka_unit_test(lanes_move_as_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
