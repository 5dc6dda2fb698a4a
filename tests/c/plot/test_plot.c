#include "plot/figure.h"
#include "support/testing.h"

#include <string.h>

enum { N_ROWS = 20011 };

static double values[N_ROWS], times[N_ROWS];
static int32_t path[N_ROWS];

static latens_figure *plot_in_parts(size_t part)
{
    latens_timeline *timeline;
    latens_figure *figure;
    assert_ok(
        latens_timeline_create(&(latens_timeline_spec){.n_states = 3}, &timeline, &test_error));
    for (size_t first = 0; first < N_ROWS; first += part) {
        const latens_column column = {.values = values + first};
        const latens_timeline_rows rows = {{lt_min(part, N_ROWS - first), &column, .n_columns = 1},
                                           .continues = true,
                                           .times = times + first,
                                           .path = path + first};
        assert_ok(latens_timeline_add(timeline, &rows, &test_error));
    }
    assert_ok(latens_timeline_plot(timeline, &figure, &test_error));
    latens_timeline_destroy(timeline);
    return figure;
}

static int make_rows(void **state)
{
    (void)state;
    for (size_t i = 0; i < N_ROWS; i++) {
        const double t = (double)i;
        values[i] = i / 1000 == 7 ? NAN : sin(t * t) * t;
        times[i] = t * sqrt(t);
        path[i] = (int32_t)(i / 777 % 3);
    }
    return 0;
}

TEST(the_parts_make_no_difference)
{
    static const size_t parts[] = {N_ROWS, 1, 17, 4096};
    char *texts[LT_COUNT(parts)];
    for (size_t i = 0; i < LT_COUNT(parts); i++) {
        latens_figure *figure = plot_in_parts(parts[i]);
        assert_ok(latens_figure_to_svg(figure, &texts[i], &test_error));
        assert_string_equal(texts[i], texts[0]);
        latens_figure_destroy(figure);
    }
    for (size_t i = 0; i < LT_COUNT(parts); i++)
        latens_free(texts[i]);
}

TEST(a_thinned_line_spans_every_value_and_nothing_else)
{
    latens_figure *figure = plot_in_parts(N_ROWS);
    const latens_mark *line = figure->panels->marks;
    while (line->kind != LATENS_MARK_LINE)
        line++;
    assert_in_range(line->n_rows, 1000, 3200);
    size_t row = 0, n_gaps = 0;
    for (const double *at = line->values; at < line->values + 2 * line->n_rows; at += 4) {
        if (isnan(at[0])) {
            n_gaps++;
            at += 2;
        }
        double low = INFINITY, high = -INFINITY;
        for (; row < N_ROWS && times[row] <= at[2]; row++)
            low = fmin(low, values[row]), high = fmax(high, values[row]);
        assert_close(fmin(at[1], at[3]), low, 0);
        assert_close(fmax(at[1], at[3]), high, 0);
    }
    assert_int_equal(row, N_ROWS);
    assert_int_equal(n_gaps, 1);
    latens_figure_destroy(figure);
}

TEST(ticks_are_round_and_say_where_they_are)
{
    static const struct {
        latens_scale scale;
        double low, high;
        const char *labels;
    } cases[] = {
        {LATENS_SCALE_NUMBERS, -0.25, 0.25, "−0.2|0.0|0.2|"},
        {LATENS_SCALE_NUMBERS, 1890, 2010, "1900|1950|2000|"},
        {LATENS_SCALE_NUMBERS, 0, 2e6, "0|500,000|1,000,000|1,500,000|2,000,000|"},
        {LATENS_SCALE_NUMBERS, 0, 1.6e-9, "0|5e-10|1e-9|1.5e-9|"},
        {LATENS_SCALE_NUMBERS, -1e300, 1.1e300, "−1e300|0|1e300|"},
        {LATENS_SCALE_NUMBERS, 1000.001, 1000.0035, "1000.001|1000.002|1000.003|"},
        {LATENS_SCALE_COUNTS, -0.5, 1.5, "0|1|"},
        {LATENS_SCALE_DATES, -26000, -15000, "1900|1910|1920|"},
        {LATENS_SCALE_DATES, 18262, 18600, "2020-01|2020-04|2020-07|2020-10|"},
        {LATENS_SCALE_DATES, 18262.7, 18263.3, "2020-01-01 18:00|2020-01-02|06:00|"},
        {LATENS_SCALE_DATES, -719162, -719000, "1-01|1-03|1-05|"},
    };
    for (size_t i = 0; i < LT_COUNT(cases); i++) {
        lt_arena arena = {0};
        latens_axis axis = {.scale = cases[i].scale, .low = cases[i].low, .high = cases[i].high};
        lt_choose_ticks(&axis, 4, &arena);
        const char *labels = "";
        for (size_t k = 0; k < axis.n_ticks; k++)
            labels = lt_arena_printf(&arena, "%s%s|", labels, axis.tick_labels[k]);
        assert_string_equal(labels, cases[i].labels);
        lt_arena_free(&arena);
    }
}

TEST(rows_that_do_not_fit_are_refused)
{
    const latens_column columns[] = {{.values = values}, {.values = times}};
    latens_timeline *timeline;
    assert_ok(latens_timeline_create(&(latens_timeline_spec){0}, &timeline, &test_error));
    latens_timeline_rows rows = {.data = {3, columns, .n_columns = 1}};
    assert_ok(latens_timeline_add(timeline, &rows, &test_error));
    rows.data.n_columns = 2;
    assert_fails(latens_timeline_add(timeline, &rows, &test_error), LATENS_INPUT, "2 columns");
    latens_timeline_destroy(timeline);
    latens_figure *figure;
    rows.data.lengths = (const size_t[]){1, 2};
    rows.data.n_sequences = 2;
    assert_fails(
        latens_plot_forecast(&(latens_timeline_spec){0}, &rows, &rows, &figure, &test_error),
        LATENS_INPUT, "do not divide");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_parts_make_no_difference),
        cmocka_unit_test(a_thinned_line_spans_every_value_and_nothing_else),
        cmocka_unit_test(ticks_are_round_and_say_where_they_are),
        cmocka_unit_test(rows_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, make_rows, NULL);
}
