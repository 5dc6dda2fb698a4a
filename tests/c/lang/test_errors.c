/* Mistakes in a model's text, its limits, and arguments that go out of range in a run. */
#include "base/text.h"
#include "lang/rig.h"

#include <stdio.h>
#include <string.h>

#define START "initial { x = 1; v = [1, 2] }\n"
#define STEP(lines) START "step { " lines " }"
#define OBSERVE(lines) START "observe { " lines " }"
#define GUIDED(step, lines) STEP(step) "\npropose { " lines " }"

/* A dollar sign stands before the place that the message must name. */
static const struct {
    const char *text, *words;
} mistakes[] = {
    /* Signs and words */
    {STEP("x = x $** 2"), "write \"^\" for a power"},
    {STEP("x $+= 1"), "x = x + ..."},
    {STEP("x = x $& 1"), "write \"and\""},
    {STEP("x = $\xE2\x88\x92 1"), "plain minus sign"},
    {STEP("x = $\xFF"), "unexpected byte 0xFF"},
    {STEP("let $\xED\xA0\x80 = 1"), "unexpected byte 0xED"}, /* a surrogate */
    {STEP("let $\xE0\x80\xAF = 1"), "unexpected byte 0xE0"}, /* overlong */
    {STEP("x = $\\"), "unexpected character"},
    {STEP("x = $2x"), "a number runs into a name"},
    {STEP("x = $1.2.3"), "not a number"},
    {STEP("x = $1e999"), "above 1.8e308"},
    {STEP("x = $`a"), "no closing backquote"},
    {STEP("x = $``"), "cannot be empty"},
    {"time day from $2021-02-30\n" START, "not a date"},
    /* Grammar */
    {"$", "needs an \"initial\" block"},
    {"$parm a = 1\n" START, "did you mean \"param\"?"},
    {START "$observ { }", "did you mean \"observe\"?"},
    {START "$initial { }", "has this block already, on line 1"},
    {START "$step { x = 1", "no closing \"}\""},
    {START "step { x = 1\n$observe { }", "is a \"}\" missing?"},
    {"version $2\n" START, "reads version 1"},
    {"const $if = 1\n" START, "needs `backquotes`"},
    {"param a = 1 ~ normal(0, 1) $in (0, 2)\n" START, "stands before its prior"},
    {"time $from 0\n" START, "the name of the data's time column"},
    {"input a $interpolate\n" START, "did you mean \"interpolated\"?"},
    {STEP("x = 1 $2"), "an operator or the end of the statement"},
    {STEP("x = 1\n$+ 2"), "operator stands at the end of the line before"},
    {STEP("x = (1 + 2\n$x = 3"), "the bracket on line 2 is still open"},
    {STEP("x = 1 < x $< 3"), "do not chain"},
    {STEP("x = if x then 1 $; x = 2"), "expected \"else\""},
    {STEP("$if x then x = 1"), "a choice is a value"},
    {STEP("x ~ $3"), "expected a distribution"},
    {STEP("x ~ normal(0, 1) $* 2"), "cannot be part of an expression"},
    {STEP("x ~ normal(mean $= 0, 1)"), "arguments go by position"},
    {STEP("x = v.$a"), "an element is written v.(0)"},
    {STEP("x = v.(0)$[-1]"), "a lag comes straight after a name"},
    /* Declarations */
    {"const a = 1\nparam $a = 2\n" START, "already declared on line 1"},
    {"const a = $b\nconst b = 1\n" START, "used before its declaration"},
    {"param a = 1\nconst b = $a\n" START, "must be a constant"},
    {"const a = $0 / 0\n" START, "works out as nan"},
    {"const a = $t\n" START, "only inside a block"},
    {"param a = $0 in (0, 1)\n" START, "is 0, but it must be in (0, 1); a square bracket"},
    {"param a = 1 ~ gamma($-1, 1)\n" START, "gamma's shape is -1"},
    {"param a = 1 ~ $dirichlet([1, 1])\n" START, "but the parameter is a number"},
    {"time a\ntime $b\n" START, "a \"time\" line already"},
    {"time a by $0\n" START, "must be positive"},
    {"time a from $inf\n" START, "must be finite"},
    {"accumulate $H\n" START, "only a state can accumulate"},
    {"$initial { let x = 1 }", "sets no state"},
    /* Names */
    {"param rate = 1\n" STEP("x = $raet"), "unknown name \"raet\"; did you mean \"rate\"?"},
    {"time week\n" STEP("x = $week"), "the time is called \"t\""},
    {"initial { let a = 1; x = a }\nstep { x = $a }", "only further down in its own block"},
    {OBSERVE("y ~ normal($weather, 1)"), "declared with \"input\""},
    {STEP("$other = 1"), "is not a state"},
    {"const a = 1\n" STEP("$a = 2"), "is a constant, so it cannot be set"},
    {STEP("let $x = 2"), "leave out \"let\""},
    {OBSERVE("$x = 2"), "cannot be assigned in \"observe\""},
    {OBSERVE("y ~ normal(0, 1); $y ~ normal(0, 1)"), "already observed on line 2"},
    {OBSERVE("report a = 1; report $a = 2"), "reported already"},
    {OBSERVE("report $x = 1"), "a name of its own"},
    {STEP("$factor 1"), "belongs in \"observe\""},
    {STEP("x = $y") "\nobserve { y ~ normal(0, 1) }", "a step can read y[-1]"},
    {STEP("x = $sqr(x)"), "did you mean \"sqrt\"?"},
    {STEP("x = $v(0)"), "not a function"},
    {STEP("x = $normal(0, 1)"), "a distribution, not a function"},
    {STEP("x = $atan2(x)"), "takes 2 arguments, but is given 1"},
    {STEP("x ~ $poison(1)"), "did you mean \"poisson\"?"},
    {STEP("x ~ $zipf(1)"), "there are normal, lognormal"},
    {STEP("x ~ $gamma(1)"), "gamma(shape, rate) takes 2 arguments"},
    /* History */
    {STEP("x = v[$0]"), "an element is written v.(i)"},
    {STEP("x = x[$-x]"), "negative whole constant"},
    {STEP("x = x[$-1.5]"), "negative whole constant"},
    {STEP("$x[-1] = 1"), "only \"initial\" can set the past"},
    {STEP("let a = 1; x = $a[-1]"), "only states and data columns have a past"},
    {"initial { x = 1; z = $x[-1] }", "has no value yet"},
    {"initial { x = 1; $z[-1] = 1 }", "neither a state nor a data column"},
    /* Shapes */
    {STEP("x = $v"), "gives a vector of 2, but the left side is a number"},
    {STEP("v = v + $[1, 2, 3]"), "does not go element by element"},
    {STEP("x = v $@ [1, 2, 3]"), "cannot multiply a vector of 2 by a vector of 3"},
    {STEP("x = v.($2)"), "the index is 2, but it must be a whole number from 0 to 1"},
    {STEP("x = $x.(0)"), "has no elements"},
    {STEP("let m = [v, $1]"), "the list's first item is a vector of 2"},
    {STEP("v ~ multi_normal(v, $v)"), "must be a 2 x 2 matrix"},
    {OBSERVE("y ~ $poisson(v)"), "the left side names 1 column"},
    {OBSERVE("factor $v"), "sum(...) adds it up"},
    /* Proposals */
    {GUIDED("x = 1", "$x ~ normal(0, 1)"), "nothing to replace"},
    {GUIDED("x ~ poisson(1)", "x ~ $normal(0, 1)"), "only one of them draws whole numbers"},
    {GUIDED("x ~ normal(0, 1)", "$x = 1"), "cannot be assigned in \"propose\""},
    {GUIDED("v ~ $dirichlet([1, 1])", "v.(0) ~ beta(1, 1)"), "all or none"},
};

TEST(each_mistake_is_explained_at_its_place)
{
    for (size_t i = 0; i < LT_COUNT(mistakes); i++) {
        char text[200] = {0}, place[60];
        const char *marked = mistakes[i].text, *mark = strchr(marked, '$');
        size_t line = 1, column = 1, before = (size_t)(mark - marked);
        for (const char *c = marked; c < mark; c++) {
            line += *c == '\n';
            column = *c == '\n' ? 1 : column + 1;
        }
        snprintf(text, sizeof text, "%.*s%s", (int)before, marked, mark + 1);
        snprintf(place, sizeof place, "model line %zu, column %zu: ", line, column);
        if (rig_compile(text) != LATENS_INPUT || !strstr(test_error.message, mistakes[i].words) ||
            strncmp(test_error.message, place, strlen(place)) != 0)
            fail_msg("%s\ngave\n%s", marked, test_error.message);
    }
}

TEST(a_message_shows_the_file_and_the_line_with_carets_under_characters)
{
    const char *text = "\xEF\xBB\xBFparam b\xC3\xAAta = 1\r\ninitial {\r\n\tx = b\xC3\xAAta + "
                       "gama\r\n}\r\nconst gamma = 1";
    lt_lang_program *program;
    lt_lang_options options = {.file_name = "a.ssm"};
    assert_int_equal(lt_lang_compile(text, strlen(text), &options, &program, &test_error),
                     LATENS_INPUT);
    assert_null(program);
    assert_string_equal(test_error.message,
                        "a.ssm:3:13: unknown name \"gama\"; did you mean \"gamma\"?\n"
                        "   x = b\xC3\xAAta + gama\n"
                        "              ^^^^");
}

/* Compiles before, count times piece, and after. */
static latens_status compile_repeated(const char *before, const char *piece, size_t count,
                                      const char *after)
{
    lt_text text = {0};
    lt_text_printf(&text, "%s", before);
    for (size_t i = 0; i < count; i++)
        lt_text_printf(&text, "%s", piece);
    lt_text_printf(&text, "%s", after);
    char *chars;
    assert_ok(lt_text_finish(&text, &chars, &test_error));
    latens_status status = rig_compile(chars);
    lt_free(chars);
    return status;
}

TEST(models_past_a_limit_are_refused_and_long_ones_are_not)
{
    assert_ok(compile_repeated("initial { x = ", "-", 200, "1 }"));
    assert_fails(compile_repeated("initial { x = ", "-", 201, "1 }"), LATENS_LIMIT, "200 deep");
    assert_fails(compile_repeated("initial { x = ", "(", 100000, "1 }"), LATENS_LIMIT, "200 deep");
    assert_ok(compile_repeated(START "step { x = x", " + x", 20000, " }"));
    assert_fails(compile_repeated(START "step { x = x", " + x", 999, " + z }"), LATENS_INPUT,
                 "...");
    assert_ok(compile_repeated("initial { ", "a", 200, " = 1 }"));
    assert_fails(compile_repeated("initial { ", "a", 201, " = 1 }"), LATENS_LIMIT, "200 bytes");
    assert_fails(compile_repeated(START, "# sixteen bytes\n", 1 << 16, ""), LATENS_LIMIT,
                 "1048576");
    assert_fails(rig_compile("initial { x = zeros(16385) }"), LATENS_LIMIT, "16384 elements");
    assert_fails(rig_compile("initial { x = zeros(200, 200) }"), LATENS_LIMIT, "16384 elements");
    assert_fails(rig_compile(STEP("x = x[-100001]")), LATENS_LIMIT, "limit of 100000");
    assert_fails(rig_compile("initial { v = zeros(9) }\nstep { v = v[-30000] }"), LATENS_LIMIT,
                 "250000");
    assert_fails(rig_compile("initial { m = zeros(128, 128) }\nstep { m = m @ m }"), LATENS_LIMIT,
                 "500000");
}

TEST(every_beginning_of_a_model_compiles_or_is_explained)
{
    char text[] =
        "param p = [0.5, 0.5] in [0, 1) ~ dirichlet([1, 2])\ntime `a day` from 2020-01-01 by 1/2\n"
        "initial { x ~ categorical(p); y[-1] = 0 }\nstep { x ~ poisson(if x[-2] > 1e0 then p.(0) "
        "else 2) }\n"
        "observe { y ~ normal(x, 1); report r = -x^2 }\npropose { x ~ poisson(abs(y)) }";
    assert_ok(rig_compile(text));
    for (size_t length = strlen(text); length--;) {
        text[length] = 0;
        latens_status status = rig_compile(text);
        assert_true(status == LATENS_OK ||
                    (status == LATENS_INPUT && strchr(test_error.message, '^')));
    }
}

/* The phase fails when particle 600 has the value, but not if that particle is dead. */
static void check_run(const char *text, lt_lang_phase phase, double value, const char *words)
{
    for (int i = 0; i < 4; i++) {
        rig_open(text, 700, i % 2);
        assert_ok(rig_run(LANG_INITIAL));
        rig_state("x")[600] = value;
        rig.cells[0] = 1;
        if (i < 2) {
            assert_fails(rig_run(phase), LATENS_INPUT, words);
            assert_non_null(strstr(test_error.message, "line 2"));
        } else {
            rig.log_weights[600] = -INFINITY;
            assert_ok(rig_run(phase));
            assert_close(rig.log_weights[600], -INFINITY, 0);
        }
    }
}

TEST(a_living_particle_out_of_range_stops_the_run)
{
    check_run(STEP("x ~ binomial(x, 0.5)"), LANG_STEP, -3, "binomial's n is -3");
    check_run(STEP("x ~ binomial(x, 0.5)"), LANG_STEP, 2.5, "binomial's n is 2.5");
    check_run(STEP("x ~ poisson(max(0, sqrt(x)))"), LANG_STEP, -1, "poisson's rate is ");
    check_run(STEP("x = v.(x)"), LANG_STEP, 2, "the index is 2");
    check_run(STEP("v.(x) = 0"), LANG_STEP, 0.5, "the index is 0.5");
    check_run(OBSERVE("y ~ normal(0, x)"), LANG_OBSERVE, 0, "normal's sd is 0");
    check_run(OBSERVE("y ~ normal(0, exp(x))"), LANG_OBSERVE, 800, "normal's sd is inf");
    check_run(OBSERVE("factor 1 / x"), LANG_OBSERVE, 0, "this adds inf");
}

TEST(data_that_cannot_be_used_stops_the_run)
{
    rig_open(STEP("x = y[-1]") "\nobserve { y ~ poisson(x) }", 1, false);
    assert_ok(rig_run(LANG_INITIAL));
    rig_set_cell("y", 1.5);
    assert_fails(rig_run(LANG_OBSERVE), LATENS_INPUT, "column \"y\" is 1.5, but under poisson");
    assert_fails(rig_run(LANG_STEP), LATENS_INPUT, "the step needs y[-1]");
    rig_open(OBSERVE("y ~ normal(y[-1], 1)"), 1, false);
    assert_ok(rig_run(LANG_INITIAL));
    assert_fails(rig_run(LANG_OBSERVE_SAMPLED), LATENS_INPUT, "cannot be drawn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mistake_is_explained_at_its_place),
        cmocka_unit_test(a_message_shows_the_file_and_the_line_with_carets_under_characters),
        cmocka_unit_test(models_past_a_limit_are_refused_and_long_ones_are_not),
        cmocka_unit_test(every_beginning_of_a_model_compiles_or_is_explained),
        cmocka_unit_test(a_living_particle_out_of_range_stops_the_run),
        cmocka_unit_test(data_that_cannot_be_used_stops_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, rig_close);
}
