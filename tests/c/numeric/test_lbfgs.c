#include "base/error.h"
#include "numeric/lbfgs.h"
#include "support/testing.h"

/* The value, with the gradient written out. */
typedef double (*function)(size_t n, const double *x, double *gradient);

typedef struct trial {
    function f;
    size_t n, fail_at;
    const double *start, *l1;
    lt_lbfgs search;
    lt_arena arena;
} trial;

static latens_status evaluate(void *context, const double *x, double *value, double *gradient,
                              latens_error *error)
{
    trial *run = context;
    if (run->fail_at && --run->fail_at == 0)
        return lt_fail(error, LATENS_CANCELLED, "interrupted");
    *value = run->f(run->n, x, gradient);
    return LATENS_OK;
}

static latens_status resume(trial *run)
{
    return lt_run(&(lt_job){.name = "test", .state = &run->search, .step = lt_lbfgs_step},
                  &test_error);
}

static latens_status minimize(trial *run, lt_lbfgs_options options)
{
    lt_lbfgs_problem problem = {run->n, evaluate, run, run->l1};
    assert_ok(lt_lbfgs_init(&run->search, &problem, run->start, options, &run->arena, &test_error));
    return resume(run);
}

static double rosenbrock(size_t n, const double *x, double *gradient)
{
    double sum = 0;
    for (size_t i = 0; i < n; i += 2) {
        double valley = x[i + 1] - x[i] * x[i];
        sum += 100 * valley * valley + (1 - x[i]) * (1 - x[i]);
        gradient[i] = -400 * x[i] * valley - 2 * (1 - x[i]);
        gradient[i + 1] = 200 * valley;
    }
    return sum;
}

TEST(rosenbrock_is_solved_in_the_usual_number_of_evaluations)
{
    trial run = {.f = rosenbrock, .n = 2, .start = (const double[]){-1.2, 1}};
    assert_ok(minimize(&run, lt_lbfgs_defaults()));
    assert_int_equal(run.search.stop, LT_LBFGS_GRADIENT);
    assert_close(run.search.x[0], 1, 1e-6);
    assert_close(run.search.x[1], 1, 1e-6);
    assert_in_range(run.search.evaluations, 20, 60);
    lt_arena_free(&run.arena);
}

TEST(threads_and_an_interruption_leave_the_bits_alone)
{
    enum { N = 40002 };
    static double start[N];
    for (size_t i = 0; i < N; i++)
        start[i] = 0.2 * sin((double)i);
    trial one = {.f = rosenbrock, .n = N, .start = start}, three = one;
    three.fail_at = 17;
    latens_set_threads(1);
    assert_ok(minimize(&one, lt_lbfgs_defaults()));
    latens_set_threads(3);
    assert_fails(minimize(&three, lt_lbfgs_defaults()), LATENS_CANCELLED, "interrupted");
    assert_ok(resume(&three));
    latens_set_threads(0);
    assert_true(lt_lbfgs_converged(one.search.stop));
    assert_memory_equal(one.search.x, three.search.x, sizeof start);
    for (size_t i = 0; i < N; i++)
        assert_close(one.search.x[i], 1, 1e-4);
    lt_arena_free(&one.arena);
    lt_arena_free(&three.arena);
}

/* NaN below zero, and least at x[i] = 10^-(i + 1). */
static double barrier(size_t n, const double *x, double *gradient)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++) {
        double rate = pow(10, (double)i + 1);
        sum += rate * x[i] - log(x[i]);
        gradient[i] = rate - 1 / x[i];
    }
    return sum;
}

TEST(trial_points_where_the_objective_is_nan_are_backed_away_from)
{
    trial run = {.f = barrier, .n = 3, .start = (const double[]){0.5, 0.5, 0.5}};
    assert_ok(minimize(&run, lt_lbfgs_defaults()));
    assert_true(lt_lbfgs_converged(run.search.stop));
    for (size_t i = 0; i < 3; i++)
        assert_close(run.search.x[i] * pow(10, (double)i + 1), 1, 1e-5);
    run.start = (const double[]){1, -1, 1};
    assert_fails(minimize(&run, lt_lbfgs_defaults()), LATENS_INPUT, "not finite");
    lt_arena_free(&run.arena);
}

/* Neighbours are tied by springs, and each coordinate is pulled to its own place. */
static double springs(size_t n, const double *x, double *gradient)
{
    double sum = 1e6;
    for (size_t i = 0; i < n; i++) {
        double gap = x[i] - 3 * sin(0.3 * (double)i), pull = i ? x[i] - x[i - 1] : 0;
        sum += 0.5 * gap * gap + 10 * pull * pull;
        gradient[i] = gap + 20 * pull;
        if (i)
            gradient[i - 1] -= 20 * pull;
    }
    return sum;
}

TEST(penalties_give_exact_zeros_and_meet_the_optimality_conditions)
{
    enum { N = 101 };
    double l1[N], gradient[N];
    for (size_t i = 0; i < N; i++)
        l1[i] = 1.5 * (double)(i % 3);
    trial run = {.f = springs, .n = N, .l1 = l1};
    lt_lbfgs_options options = lt_lbfgs_defaults();
    options.value_tolerance = 0;
    assert_ok(minimize(&run, options));
    assert_int_equal(run.search.stop, LT_LBFGS_GRADIENT);
    const double *x = run.search.x;
    double value = springs(N, x, gradient);
    size_t n_zeros = 0;
    for (size_t i = 0; i < N; i++) {
        n_zeros += x[i] == 0;
        value += l1[i] * fabs(x[i]);
        if (x[i] == 0)
            assert_true(fabs(gradient[i]) <= l1[i] + 1e-6);
        else
            assert_close(gradient[i], -copysign(l1[i], x[i]), 1e-6);
    }
    assert_in_range(n_zeros, 5, N - 5);
    assert_close(run.search.value, value, 1e-8);
    lt_arena_free(&run.arena);
}

static double cliff(size_t n, const double *x, double *gradient)
{
    (void)n;
    gradient[0] = 2 * (x[0] - 5);
    return x[0] < 2 ? (x[0] - 5) * (x[0] - 5) : INFINITY;
}

static double wrong_gradient(size_t n, const double *x, double *gradient)
{
    (void)n;
    gradient[0] = -2 * (x[0] - 5);
    return (x[0] - 5) * (x[0] - 5);
}

static double far_and_flat(size_t n, const double *x, double *gradient)
{
    (void)n;
    gradient[0] = 2e-12 * (x[0] - 1e9);
    return 1e-12 * (x[0] - 1e9) * (x[0] - 1e9);
}

static lt_lbfgs_stop stop_of(function f, size_t n, lt_lbfgs_options options, double *first)
{
    trial run = {.f = f, .n = n};
    assert_ok(minimize(&run, options));
    *first = run.search.x[0];
    lt_arena_free(&run.arena);
    return run.search.stop;
}

TEST(the_reason_for_stopping_is_the_true_one)
{
    lt_lbfgs_options options = lt_lbfgs_defaults();
    double x;
    assert_int_equal(stop_of(cliff, 1, options, &x), LT_LBFGS_BLOCKED);
    assert_close(x, 2, 1e-6);
    assert_int_equal(stop_of(wrong_gradient, 1, options, &x), LT_LBFGS_STALLED);
    assert_close(x, 0, 0);
    assert_int_equal(stop_of(far_and_flat, 1, options, &x), LT_LBFGS_GRADIENT);
    assert_close(x, 1e9, 1);
    options.gradient_tolerance = 0;
    assert_int_equal(stop_of(springs, 50, options, &x), LT_LBFGS_VALUE);
    options.value_tolerance = 0;
    assert_int_equal(stop_of(springs, 50, options, &x), LT_LBFGS_ROUNDING);
    options.max_iterations = 3;
    assert_int_equal(stop_of(rosenbrock, 2, options, &x), LT_LBFGS_ITERATIONS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rosenbrock_is_solved_in_the_usual_number_of_evaluations),
        cmocka_unit_test(threads_and_an_interruption_leave_the_bits_alone),
        cmocka_unit_test(trial_points_where_the_objective_is_nan_are_backed_away_from),
        cmocka_unit_test(penalties_give_exact_zeros_and_meet_the_optimality_conditions),
        cmocka_unit_test(the_reason_for_stopping_is_the_true_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
