/* What dist.h promises of every family. */
#include "base/memory.h"
#include "dist/harness.h"

#include <float.h>
#include <string.h>

enum { N = 1103 };

static double work[WORK];

/* A block whose arguments all vary. Each array is allocated at its exact size. */
typedef struct mixture {
    lt_dist_block block;
    lt_dist_operand args[MOST_ARGS], value[MOST_DIM];
    double *columns[MOST_ARGS], *x[MOST_DIM], *log_density;
    lt_dist_fault fault;
} mixture;

static double *new_column(void)
{
    double *column = lt_alloc_zeroed(N, sizeof *column);
    assert_non_null(column);
    return column;
}

/* Every third element takes the arguments of `other`. */
static void mix(mixture *m, const example *e, const example *other)
{
    for (size_t c = 0; c < MOST_ARGS; c++) {
        m->columns[c] = new_column();
        m->args[c] = (lt_dist_operand){m->columns[c], true};
        for (size_t i = 0; i < N; i++)
            m->columns[c][i] = (i % 3 ? e : other)->args[c];
    }
    for (size_t c = 0; c < MOST_DIM; c++) {
        m->x[c] = new_column();
        m->value[c] = (lt_dist_operand){m->x[c], true};
    }
    m->log_density = new_column();
    m->block = (lt_dist_block){lt_dist_get(e->id), e->dim, N, m->args, NULL, work};
}

static void unmix(mixture *m)
{
    for (size_t c = 0; c < MOST_ARGS; c++)
        lt_free(m->columns[c]);
    for (size_t c = 0; c < MOST_DIM; c++)
        lt_free(m->x[c]);
    lt_free(m->log_density);
}

static bool draw_mixed(mixture *m)
{
    return lt_dist_sample(&m->block, source_of(1), m->x, &m->fault);
}

static bool score_mixed(mixture *m)
{
    return lt_dist_log_density(&m->block, m->value, m->log_density, &m->fault);
}

/* Element i of the block, drawn and scored on its own, gives the same bits. */
static void check_alone(const mixture *m, const example *e, size_t i)
{
    double x[MOST_DIM];
    lt_source source = source_of(1);
    source.first = i;
    draw(e, source, 1, (double *[]){x, x + 1, x + 2, x + 3});
    for (size_t c = 0; c < value_size(e); c++)
        assert_close(m->x[c][i], x[c], 0);
    assert_close(m->log_density[i], log_density_at(e, x), 0);
    assert_true(isfinite(m->log_density[i]));
}

TEST(results_depend_on_neither_neighbours_nor_block_nor_sharing)
{
    for (size_t k = 0; k < n_examples; k++) {
        const example *e = &examples[k], *other = k && e[-1].id == e->id ? e - 1 : e;
        mixture m;
        mix(&m, e, other);
        assert_true(draw_mixed(&m) && score_mixed(&m));
        for (size_t i = 0; i < N; i++)
            check_alone(&m, i % 3 ? e : other, i);
        unmix(&m);
    }
}

TEST(each_operand_may_be_shared_while_the_others_vary)
{
    for (const example *e = examples; e < examples + n_examples; e++) {
        const lt_dist_family *family = lt_dist_get(e->id);
        if (lt_dist_argument_count(family, e->dim) != family->n_parameters)
            continue;
        for (size_t p = 0; p < family->n_parameters; p++) {
            example other = *e;
            other.args[p] += family->parameters[p].domain == LT_DIST_WHOLE ? 1 : 0x1p-10;
            mixture m;
            mix(&m, e, &other);
            for (size_t c = 0; c < family->n_parameters; c++)
                m.args[c].varies = c == p;
            assert_true(draw_mixed(&m) && score_mixed(&m));
            for (size_t i = 0; i < N; i += 41)
                check_alone(&m, i % 3 ? e : &other, i);
            m.value[0].varies = false;
            assert_true(score_mixed(&m));
            for (size_t i = 0; i < N; i += 41)
                assert_close(m.log_density[i], log_density_at(i % 3 ? e : &other, m.x[0]), 0);
            unmix(&m);
        }
    }
}

static double rank_correlation(const double *a, const double *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i + 1 < n; i += 2)
        sum += ((a[i] < a[i + 1]) - (a[i] > a[i + 1])) * ((b[i] < b[i + 1]) - (b[i] > b[i + 1]));
    return sum / sqrt((double)n / 2);
}

TEST(every_part_of_the_source_gives_independent_draws)
{
    static double x[2][MOST_DIM][4000];
    for (const example *e = examples; e < examples + n_examples; e++) {
        lt_source others[] = {source_of(2), source_of(1), source_of(1), source_of(1), source_of(1)};
        others[1].step++;
        others[2].draw++;
        others[3].first = 8;
        others[4].first = 16;
        draw(e, source_of(1), 4000, (double *[]){x[0][0], x[0][1], x[0][2]});
        for (size_t k = 0; k < LT_COUNT(others); k++) {
            draw(e, others[k], 4000, (double *[]){x[1][0], x[1][1], x[1][2]});
            assert_close(rank_correlation(x[0][0], x[1][0], 4000), 0, MOST_MISFIT);
        }
    }
}

TEST(a_bad_argument_is_found_unless_its_element_is_dead)
{
    for (const example *e = examples; e < examples + n_examples; e++) {
        const size_t last = lt_dist_argument_count(lt_dist_get(e->id), e->dim) - 1;
        mixture m;
        mix(&m, e, e);
        m.columns[0][700] = m.columns[last][N - 1] = m.columns[last][600] = NAN;
        assert_false(draw_mixed(&m));
        assert_int_equal(m.fault.element, 600);
        assert_int_equal(m.fault.parameter, m.block.family->n_parameters - 1);

        double log_weights[N] = {0};
        m.block.log_weights = log_weights;
        log_weights[600] = log_weights[700] = -INFINITY;
        assert_false(score_mixed(&m));
        assert_int_equal(m.fault.element, N - 1);
        log_weights[N - 1] = -INFINITY;
        assert_true(draw_mixed(&m) && score_mixed(&m));
        assert_close(m.x[0][600], 0, 0);
        assert_close(m.log_density[700], -INFINITY, 0);
        for (size_t i = 590; i < 720; i++) {
            if (i % 100)
                check_alone(&m, e, i);
        }
        unmix(&m);
    }
}

TEST(faults_name_the_argument_and_its_value)
{
    static const struct {
        example e;
        const char *text;
    } faults[] = {
        {{LT_DIST_BINOMIAL, 1, {-3, 0.5}},
         "binomial's n is -3, but it must be a whole number that is not negative"},
        {{LT_DIST_BINOMIAL, 1, {2.5, 0.5}}, "binomial's n is 2.5"},
        {{LT_DIST_BINOMIAL, 1, {2, 1.25}}, "binomial's p is 1.25, but it must be between 0 and 1"},
        {{LT_DIST_POISSON, 1, {INFINITY}}, "poisson's rate is inf"},
        {{LT_DIST_NORMAL, 1, {0, -1}}, "normal's sd is -1, but it must be positive"},
        {{LT_DIST_GAMMA, 1, {0, 1}}, "gamma's shape is 0"},
        {{LT_DIST_UNIFORM, 1, {2, 1}}, "uniform's high is 1, but it must be greater than low"},
        {{LT_DIST_TRUNCATED_NORMAL, 1, {0, 1, 2, 2}}, "truncated_normal's high is 2"},
        {{LT_DIST_CATEGORICAL, 2, {0.5, 0.25}},
         "the sum of categorical's probs is 0.75, but it must be 1"},
        {{LT_DIST_MULTINOMIAL, 2, {3, 1.5, -0.5}}, "element 1 of multinomial's probs is -0.5"},
        {{LT_DIST_MULTINOMIAL, 2, {3, 1, 1}}, "the sum of multinomial's probs is 2"},
        {{LT_DIST_MULTI_NORMAL, 2, {0, 0, 1, 2, 2, 1}},
         "row 1, column 1 of multi_normal's cov is 1, but it must be larger"},
        {{LT_DIST_MULTI_NORMAL, 2, {0, 0, 0, 1, 1, 1}},
         "row 0, column 0 of multi_normal's cov is 0"},
        {{LT_DIST_MULTI_NORMAL, 2, {0, 0, 1, 0, 0.5, 1}},
         "row 1, column 0 of multi_normal's cov is 0.5, but it must be equal"},
    };
    for (size_t k = 0; k < LT_COUNT(faults); k++) {
        const example *e = &faults[k].e;
        mixture m;
        mix(&m, e, e);
        for (int way = 0; way < 3; way++) {
            double storage[WORK];
            lt_dist_fixed fixed;
            char text[200];
            assert_false(way == 0   ? draw_mixed(&m)
                         : way == 1 ? score_mixed(&m)
                                    : lt_dist_prepare(m.block.family, e->dim, e->args, storage,
                                                      &fixed, &m.fault));
            lt_dist_fault_text(m.block.family, e->dim, &m.fault, text, sizeof text);
            if (m.fault.element != 0 || strstr(text, faults[k].text) != text)
                fail_msg("%s", text);
        }
        unmix(&m);
    }
}

TEST(missing_values_score_0_and_infinite_ones_are_impossible)
{
    for (const example *e = examples; e < examples + n_examples; e++) {
        assert_close(log_density_at(e, NUMBERS(NAN, NAN, NAN)), 0, 0);
        assert_close(log_density_at(e, NUMBERS(INFINITY, 1, 1)), -INFINITY, 0);
        assert_close(log_density_at(e, NUMBERS(-INFINITY, 1, 1)), -INFINITY, 0);
        if (lt_dist_get(e->id)->value.domain == LT_DIST_WHOLE) {
            assert_close(log_density_at(e, NUMBERS(-1, 4, 4)), -INFINITY, 0);
            assert_close(log_density_at(e, NUMBERS(0.5, 6.5, 0)), -INFINITY, 0);
        }
    }
}

TEST(degenerate_edges_are_exact)
{
    static const struct {
        example e;
        double x;
    } edges[] = {
        {{LT_DIST_POISSON, 1, {0}}, 0},
        {{LT_DIST_BINOMIAL, 1, {0, 0.3}}, 0},
        {{LT_DIST_BINOMIAL, 1, {1e9, 1}}, 1e9},
        {{LT_DIST_BINOMIAL, 1, {9, 1}}, 9},
        {{LT_DIST_BINOMIAL, 1, {9, 0}}, 0},
        {{LT_DIST_NEG_BINOMIAL, 1, {0, 2.5}}, 0},
        {{LT_DIST_BERNOULLI, 1, {0}}, 0},
        {{LT_DIST_BERNOULLI, 1, {1}}, 1},
        {{LT_DIST_BETA_BINOMIAL, 1, {0, 2, 3}}, 0},
        {{LT_DIST_CATEGORICAL, 3, {0, 1, 0}}, 1},
        {{LT_DIST_MULTINOMIAL, 1, {49, 1}}, 49},
        {{LT_DIST_ROUNDED_NORMAL, 1, {0, 1e-18}}, 0},
        {{LT_DIST_ROUNDED_NORMAL, 1, {2.5, 0}}, 3},
    };
    for (size_t k = 0; k < LT_COUNT(edges); k++) {
        double x[N];
        draw(&edges[k].e, source_of(k), N, (double *[]){x});
        for (size_t i = 0; i < N; i++)
            assert_close(x[i], edges[k].x, 0);
        assert_close(log_density_at(&edges[k].e, x), 0, 0);
        assert_true(log_density_at(&edges[k].e, NUMBERS(x[0] + 1)) < -1e30);
        assert_close(log_density_at(&edges[k].e, NUMBERS(x[0] - 1)), -INFINITY, 0);
    }
}

TEST(densities_are_right_at_the_ends_of_their_support)
{
    const struct {
        example e;
        double x, log_density;
    } ends[] = {
        {{LT_DIST_GAMMA, 1, {0.5, 3}}, 0, INFINITY},
        {{LT_DIST_GAMMA, 1, {1, 3}}, 0, log(3)},
        {{LT_DIST_GAMMA, 1, {2, 3}}, 0, -INFINITY},
        {{LT_DIST_GAMMA, 1, {2, 1e-20}}, 1e-310, log(1e-40) + log(1e-310)},
        {{LT_DIST_BETA, 1, {1, 4}}, 0, log(4)},
        {{LT_DIST_BETA, 1, {4, 1}}, 1, log(4)},
        {{LT_DIST_BETA, 1, {4, 2}}, 1, -INFINITY},
        {{LT_DIST_WEIBULL, 1, {1, 2}}, 0, -log(2)},
        {{LT_DIST_WEIBULL, 1, {2, 2}}, 0, -INFINITY},
        {{LT_DIST_EXPONENTIAL, 1, {2}}, 0, log(2)},
        {{LT_DIST_LOGNORMAL, 1, {0, 1}}, 0, -INFINITY},
        {{LT_DIST_INVERSE_GAMMA, 1, {2, 1}}, 0, -INFINITY},
        {{LT_DIST_UNIFORM, 1, {0, 2}}, 2, -log(2)},
        {{LT_DIST_UNIFORM, 1, {0, 2}}, 2.1, -INFINITY},
        {{LT_DIST_TRUNCATED_NORMAL, 1, {0, 1, 1e8, INFINITY}}, 1e8, log(1e8)},
        {{LT_DIST_TRUNCATED_NORMAL, 1, {0, 1, 1, 2}}, 0.9, -INFINITY},
        {{LT_DIST_STUDENT_T, 1, {1, 0, 1}}, 1e200, -log(M_PI) - 2 * log(1e200)},
        {{LT_DIST_VON_MISES, 1, {0, 0}}, 100, -log(2 * M_PI)},
        {{LT_DIST_POISSON, 1, {1e-320}}, 2, 2 * log(1e-320) - log(2)},
        {{LT_DIST_ROUNDED_NORMAL, 1, {0, 1}},
         30,
         log(erfc(29.5 * M_SQRT1_2) / 2 - erfc(30.5 * M_SQRT1_2) / 2)},
    };
    for (size_t k = 0; k < LT_COUNT(ends); k++)
        assert_close(log_density_at(&ends[k].e, &ends[k].x), ends[k].log_density, 1e-12);
}

TEST(a_draw_with_no_spread_is_its_centre)
{
    const example points[] = {{LT_DIST_NORMAL, 1, {1, 0}},
                              {LT_DIST_LOGNORMAL, 1, {0, 0}},
                              {LT_DIST_LAPLACE, 1, {1, 0}},
                              {LT_DIST_STUDENT_T, 1, {1e-3, 1, 0}},
                              {LT_DIST_UNIFORM, 1, {1, 1}}};
    for (size_t k = 0; k < LT_COUNT(points); k++) {
        mixture m;
        mix(&m, &points[k], &points[k]);
        assert_true(draw_mixed(&m));
        for (size_t i = 0; i < N; i++)
            assert_close(m.x[0][i], 1, 0);
        assert_false(score_mixed(&m));
        unmix(&m);
    }
}

static double extreme_in(lt_dist_domain domain, lt_random *random)
{
    static const double numbers[] = {0,  DBL_TRUE_MIN, 1e-300, 1e-17, 0.5,     1 - 0x1p-53, 1,
                                     33, 1e17,         1e150,  1e300, DBL_MAX, INFINITY};
    for (;;) {
        double x = numbers[lt_random_below(random, LT_COUNT(numbers))];
        x = lt_random_below(random, 2) && x != 0 ? -x : x;
        if (lt_dist_domain_holds(domain, x))
            return x;
    }
}

TEST(extreme_arguments_end_and_never_give_nan)
{
    lt_random random = {.stream = lt_stream_from_seed(3)};
    for (const example *e = examples; e < examples + n_examples; e++) {
        const lt_dist_family *family = lt_dist_get(e->id);
        double dead[N];
        mixture m;
        mix(&m, e, e);
        m.block.log_weights = dead;
        for (size_t i = 0; i < N; i++) {
            dead[i] = -INFINITY;
            for (size_t c = 0; c < family->n_parameters; c++)
                m.columns[c][i] = extreme_in(family->parameters[c].domain, &random);
        }
        assert_true(draw_mixed(&m));
        for (size_t i = 0; i < N; i++) {
            double x = m.x[0][i];
            if (!lt_dist_domain_holds(family->value.domain, x) && x != 0 && !isinf(x))
                fail_msg("%s(%g, %g, %g, %g) drew %g", family->name, m.columns[0][i],
                         m.columns[1][i], m.columns[2][i], m.columns[3][i], x);
            m.x[0][i] = i % 2 ? x : extreme_in(family->value.domain, &random);
        }
        assert_true(score_mixed(&m));
        for (size_t i = 0; i < N; i++) {
            if (isnan(m.log_density[i]))
                fail_msg("%s(%g, %g, %g, %g) is NaN at %g", family->name, m.columns[0][i],
                         m.columns[1][i], m.columns[2][i], m.columns[3][i], m.x[0][i]);
        }
        unmix(&m);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_depend_on_neither_neighbours_nor_block_nor_sharing),
        cmocka_unit_test(each_operand_may_be_shared_while_the_others_vary),
        cmocka_unit_test(every_part_of_the_source_gives_independent_draws),
        cmocka_unit_test(a_bad_argument_is_found_unless_its_element_is_dead),
        cmocka_unit_test(faults_name_the_argument_and_its_value),
        cmocka_unit_test(missing_values_score_0_and_infinite_ones_are_impossible),
        cmocka_unit_test(degenerate_edges_are_exact),
        cmocka_unit_test(densities_are_right_at_the_ends_of_their_support),
        cmocka_unit_test(a_draw_with_no_spread_is_its_centre),
        cmocka_unit_test(extreme_arguments_end_and_never_give_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
