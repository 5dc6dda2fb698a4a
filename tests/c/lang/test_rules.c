/* The rules of docs/language.md, on values worked out by hand. */
#include "lang/rig.h"

#include <stdio.h>
#include <string.h>

static void start(const char *text, size_t n_particles)
{
    rig_open(text, n_particles, false);
    assert_ok(rig_run(LANG_INITIAL));
}

static double log_normal(double x, double mean, double sd)
{
    return -0.5 * pow((x - mean) / sd, 2) - log(sd * sqrt(2 * M_PI));
}

/* Each holds with `two` as a constant, a parameter and a state. */
static const struct {
    const char *text;
    double value;
} expressions[] = {
    {"two^3^2", 512},
    {"-two^2", -4},
    {"two^-1", 0.5},
    {"two^-two^2", 0.0625},
    {"1 + two * 3 - 8 / two / 2", 5},
    {"-7 % two", 1},
    {"7 % -two", -1},
    {"5.5 % two", 1.5},
    {"round(two + 0.5)", 3},
    {"round(-two - 0.5)", -3},
    {"round(two / 4 - 1e-16)", 0},
    {"not two < 1", 1},
    {"not two and 0", 0},
    {"two or 1 and 0", 1},
    {"1 + 1 == two", 1},
    {"if two > 2 then 1 else if two >= 2 then 3 else 4 + 1", 3},
    {"if two then 1 else log(-1)", 1},
    {"min(two, inf) + max([1, 5, two])", 7},
    {"cos(pi * two) + atan2(0, -two) / pi", 2},
    {"exp(lgamma(two + 3))", 24},
    {"inv_logit(logit(1 / two)) + normal_cdf(two - 2)", 1},
    {"sum([1, two] * [3, 4] + 1)", 13},
    {"[1, two] @ [[1, 2], [3, 4]] @ [1, 0]", 7},
    {"[5, 6, 7].(two)", 7},
    {"transpose([[1, 2, 3], [4, 5, 6]]).(two, 1)", 6},
    {"sum(diag([two, 3]) + zeros(2, 2))", 5},
    {"1 + # goes on\n two", 3},
    {"(1\n + two)", 3},
};

TEST(expressions_have_their_values)
{
    static const char *const settings[] = {"const two = 2\ninitial { x = 0 }",
                                           "param two = 2\ninitial { x = 0 }",
                                           "initial { x = 0; two = 2 }"};
    for (size_t i = 0; i < 6 * LT_COUNT(expressions); i++) {
        char text[200];
        snprintf(text, sizeof text, "%s\nstep { x = %s }", settings[i % 3],
                 expressions[i / 6].text);
        rig_open(text, 9, i % 2);
        assert_ok(rig_run(LANG_INITIAL));
        assert_ok(rig_run(LANG_STEP));
        if (!(fabs(rig_state("x")[8] - expressions[i / 6].value) < 1e-13))
            fail_msg("%s gives %.17g", text, rig_state("x")[8]);
    }
}

TEST(declarations_are_published_and_their_words_are_free_elsewhere)
{
    start("version 1; const n = 2\nparam b = [n, 3] in [2, inf) ~ gamma(2, 1)\n"
          "time time from 1970-01-11 by 1/4\ninput const, `a b` interpolated\ninput step\n"
          "initial { param = 1; report = 2 }\nobserve { `if` ~ normal(param[-2] + const, 1) }",
          1);
    const lt_lang_declarations *declared = rig.declared;
    assert_string_equal(declared->time.column, "time");
    assert_true(declared->time.start == 10 && declared->time.step == 0.25);
    assert_string_equal(declared->inputs[1].name, "a b");
    assert_true(declared->inputs[0].interpolated && declared->inputs[1].interpolated &&
                !declared->inputs[2].interpolated);
    assert_string_equal(declared->params[1].name, "b.(1)");
    assert_string_equal(declared->columns[0].name, "if");
    assert_true(declared->states[0].depth == 3 && declared->states[1].depth == 1);
    double log_prior;
    assert_ok(lt_lang_program_log_prior(rig.program, rig.params, &log_prior, &test_error));
    assert_close(log_prior, log(2 * 3) - 5, 1e-13);
    assert_fails(lt_lang_program_check_params(rig.program, (double[]){2, 1.5}, &test_error),
                 LATENS_INPUT, "\"b.(1)\" is 1.5, but it must be in [2, inf)");
}

TEST(a_bare_name_is_its_latest_value_and_lag_1_is_where_the_step_began)
{
    start("initial { a = 1; b = 0; c = 0; kept = 7 }\nstep { a = a + 1; b = a; c = a[-1] }\n"
          "observe { report now = a; report before = a[-1] }",
          1);
    assert_ok(rig_run(LANG_STEP));
    assert_ok(rig_run(LANG_OBSERVE_REPORTED));
    assert_true(*rig_state("b") == 2 && *rig_state("c") == 1 && *rig_state("kept") == 7);
    assert_true(*rig_report("now") == 2 && *rig_report("before") == 1);
}

TEST(history_starts_as_the_initial_state_unless_it_is_set)
{
    start("initial { x = 1; z = 0; z[-3] = 9; seen = 0 }\nstep { x = x[-1] + x[-2]; seen = z[-4] }",
          1);
    for (size_t i = 0; i < 4; i++) {
        assert_ok(rig_run(LANG_STEP));
        assert_close(*rig_state("x"), ((double[]){2, 3, 5, 8})[i], 0);
        assert_close(*rig_state("seen"), i ? 0 : 9, 0);
    }
}

TEST(an_accumulator_s_lags_count_rows)
{
    start("accumulate H\ninitial { late = 0 }\nstep { H = H + 1; late = H[-1] }\nobserve { report "
          "r = H[-2] }",
          1);
    for (size_t row = 0; row < 4; row++, rig_end_row()) {
        for (size_t step = 0; step <= row; step++)
            assert_ok(rig_run(LANG_STEP));
        assert_ok(rig_run(LANG_OBSERVE_REPORTED));
        assert_true(*rig_state("H") == (double)row + 1 && *rig_state("late") == (double)row);
        assert_close(*rig_report("r"), fmax((double)row - 1, 0), 0);
    }
}

static double score_row(double y, double z)
{
    rig_set_cell("y", y);
    rig_set_cell("z", z);
    rig.log_weights[0] = 0;
    assert_ok(rig_run(LANG_OBSERVE));
    rig_end_row();
    return rig.log_weights[0];
}

TEST(a_missing_cell_skips_only_the_lines_that_depend_on_it)
{
    start("initial { x = 1 }\nobserve { y ~ normal(x, 1); let m = y + z[-1]; z ~ normal(m, 2); "
          "factor -5 }",
          1);
    assert_close(score_row(2, 3), log_normal(2, 1, 1) - 5, 1e-13);
    assert_close(score_row(2, 4), log_normal(2, 1, 1) + log_normal(4, 5, 2) - 5, 1e-13);
    assert_close(score_row(NAN, 4), -5, 0);
    start("initial { x = [1, 2] }\nobserve { [y, z] ~ normal(x, 1) }", 1);
    assert_close(score_row(NAN, 4), log_normal(4, 2, 1), 1e-13);
    start("initial { x = [1, 2] }\nobserve { [y, z] ~ multi_normal(x, [[1, 1], [1, 4]]) }", 1);
    assert_close(score_row(NAN, 4), log_normal(4, 2, 2), 1e-13);
}

TEST(initial_supplies_the_cells_before_the_first_row)
{
    start("initial { x ~ normal(0, 1); y[-1] = 6; y[-2] = x }\nobserve { y ~ normal(y[-2], 1); z ~ "
          "poisson(1) }",
          1);
    assert_close(score_row(2, NAN), log_normal(2, *rig_state("x"), 1), 1e-13);
    assert_close(score_row(3, NAN), log_normal(3, 6, 1), 1e-13);
    assert_close(score_row(4, NAN), log_normal(4, 2, 1), 1e-13);
}

TEST(the_line_that_scores_also_draws)
{
    start("initial { x = 3; y[-1] = 1 }\nstep { x = y[-1] }\n"
          "observe { y ~ binomial(x + y[-1], 1); [a, b] ~ binomial([y, 0], 1); factor -1 }",
          1);
    for (size_t row = 0; row < 2; row++) {
        assert_ok(rig_run(LANG_OBSERVE_SAMPLED));
        assert_true(*rig_sampled("a") == (row ? 8 : 4) && *rig_sampled("b") == 0 &&
                    *rig.log_weights == 0);
        rig_end_row();
        assert_ok(rig_run(LANG_STEP_SAMPLED));
    }
}

TEST(elements_count_from_0_and_are_drawn_apart)
{
    start("initial { k ~ categorical([0, 0, 1]); v = zeros(3); v.(k) = 5; w ~ normal([0, 0], 1) }",
          1);
    assert_true(*rig_state("v.(2)") == 5 && *rig_state("v.(1)") == 0);
    assert_true(*rig_state("w.(0)") != *rig_state("w.(1)"));
}

TEST(degenerate_edges_are_exact)
{
    start("initial { a ~ poisson(0); b ~ binomial(0, 0.3); c ~ binomial(7, 1); d ~ neg_binomial(0, "
          "2) }\n"
          "observe { y ~ poisson(a + b + d); z ~ binomial(c, 1) }",
          1);
    assert_close(score_row(0, 7), 0, 1e-15);
    assert_close(score_row(1, 7), -INFINITY, 0);
}

/* With the exact conditional as the proposal, every particle gets the evidence as its weight. */
TEST(a_proposal_adds_log_p_less_log_q_unless_its_cell_is_missing)
{
    rig_open("initial { x ~ normal(0, 1) }\nstep { let e ~ normal(0, 1); x = x + e }\nobserve { y "
             "~ normal(x, 1) }\n"
             "propose initial { x ~ normal(y / 2, sqrt(0.5)) }\npropose { let gap = y - x; e ~ "
             "normal(gap / 2, sqrt(0.5)) }",
             20, false);
    double expected[20];
    rig_set_cell("y", 3);
    assert_ok(rig_run(LANG_INITIAL_GUIDED));
    assert_ok(rig_run(LANG_OBSERVE));
    for (size_t i = 0; i < 20; i++)
        expected[i] = log_normal(3, 0, M_SQRT2) + log_normal(-1, rig_state("x")[i], M_SQRT2);
    rig_end_row();
    rig_set_cell("y", -1);
    assert_ok(rig_run(LANG_STEP_GUIDED));
    assert_ok(rig_run(LANG_OBSERVE));
    rig_end_row();
    double before = *rig_state("x");
    assert_ok(rig_run(LANG_STEP_GUIDED));
    assert_true(isfinite(*rig_state("x")) && *rig_state("x") != before);
    for (size_t i = 0; i < 20; i++)
        assert_close(rig.log_weights[i], expected[i], 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_have_their_values),
        cmocka_unit_test(declarations_are_published_and_their_words_are_free_elsewhere),
        cmocka_unit_test(a_bare_name_is_its_latest_value_and_lag_1_is_where_the_step_began),
        cmocka_unit_test(history_starts_as_the_initial_state_unless_it_is_set),
        cmocka_unit_test(an_accumulator_s_lags_count_rows),
        cmocka_unit_test(a_missing_cell_skips_only_the_lines_that_depend_on_it),
        cmocka_unit_test(initial_supplies_the_cells_before_the_first_row),
        cmocka_unit_test(the_line_that_scores_also_draws),
        cmocka_unit_test(elements_count_from_0_and_are_drawn_apart),
        cmocka_unit_test(degenerate_edges_are_exact),
        cmocka_unit_test(a_proposal_adds_log_p_less_log_q_unless_its_cell_is_missing),
    };
    return cmocka_run_group_tests(tests, NULL, rig_close);
}
