#include "base/memory.h"
#include "dist/harness.h"

#include <string.h>

enum { N = 1103 };

static double x[3][N], weights[N], work[WORK], storage[2][WORK];
static double *const columns[] = {x[0], x[1], x[2]};

static lt_dist_rows rows_from(size_t start, size_t n)
{
    static const double *shifted[3];
    for (size_t c = 0; c < 3; c++)
        shifted[c] = x[c] + start;
    return (lt_dist_rows){.n = n, .columns = shifted, .work = work};
}

/* Rows lack one, two or all of their cells; a long stretch lacks none. */
static void draw_with_gaps(const example *e)
{
    draw(e, source_of(1), N, columns);
    lt_random_uniforms(lt_stream_from_seed(2), 0, N, weights);
    for (size_t c = 0; c < 3; c++) {
        for (size_t i = 0; i < N; i += 3 + 2 * c)
            x[c][i] = i > 500 && i < 800 ? x[c][i] : NAN;
    }
}

TEST(scores_equal_the_general_log_density)
{
    for (const example *e = examples; e < examples + n_examples; e++) {
        double expected[N], scores[N], shared[LT_DIST_MOST_SHARED * N];
        lt_dist_fixed fixed = prepared(e, storage[0]);
        draw_with_gaps(e);
        log_densities(e, N, columns, expected);
        lt_dist_rows rows = rows_from(0, N);
        rows.work = lt_alloc(lt_dist_work_size(fixed.family, e->dim), sizeof(double));
        lt_dist_score(&fixed, &rows, false, scores);
        rows.shared = lt_dist_share(&fixed, &rows, shared);
        lt_dist_score(&fixed, &rows, true, scores);
        lt_free(rows.work);
        for (size_t i = 0; i < N; i++)
            assert_close(scores[i], 2 * expected[i], 1e-12);
    }
}

TEST(draws_from_a_choice_equal_the_general_draws)
{
    static double general[2][3][N];
    int32_t which[N];
    for (size_t i = 0; i < N; i++)
        which[i] = i % 7 < 3;
    for (size_t k = 0; k < n_examples; k++) {
        const example *e = &examples[k], *other = k && e[-1].id == e->id ? e - 1 : e;
        lt_dist_fixed choices[] = {prepared(e, storage[0]), prepared(other, storage[1])};
        lt_source source = source_of(k);
        source.first = 5;
        for (size_t j = 0; j < 2; j++)
            draw(j ? other : e, source, N,
                 (double *[]){general[j][0], general[j][1], general[j][2]});
        for (int mixed = 0; mixed < 2; mixed++) {
            lt_dist_draw(choices, mixed ? which : NULL, N, source, work, columns);
            for (size_t c = 0; c < value_size(e); c++) {
                for (size_t i = 0; i < N; i++)
                    assert_close(x[c][i], general[mixed ? which[i] : 0][c][i], 1e-13);
            }
        }
    }
}

static double weighted_score(const example *e)
{
    double scores[N], sum = 0;
    log_densities(e, N, columns, scores);
    for (size_t i = 0; i < N; i++)
        sum += weights[i] * scores[i];
    return sum;
}

/* One update, from statistics gathered over uneven tiles. */
static lt_dist_fit_result update(example *e, const double *centre, const double *sd_floor)
{
    double statistics[16] = {0}, shared[LT_DIST_MOST_SHARED * N];
    lt_dist_fixed fixed = prepared(e, storage[0]);
    assert_in_range(lt_dist_statistics_size(fixed.family, e->dim), 1, 16);
    for (size_t start = 0, n = 1; start < N; start += n, n = 2 * n + 1) {
        lt_dist_rows rows = rows_from(start, lt_min(n, N - start));
        rows.shared = lt_dist_share_for_statistics(&fixed, &rows, shared);
        lt_dist_accumulate(&fixed, &rows, weights + start, centre, statistics);
    }
    return lt_dist_fit(&fixed, statistics, centre, sd_floor, work, e->args);
}

/* Moves one parameter, keeping probabilities summing to 1 and a covariance symmetric. */
static example nudged(example e, size_t c, double step)
{
    e.args[c] *= 1 + step;
    if (e.id == LT_DIST_MULTI_NORMAL && c >= 3)
        e.args[3 + (c % 3) * 3 + (c - 3) / 3] = e.args[c];
    if (e.id == LT_DIST_CATEGORICAL) {
        double total = e.args[0] + e.args[1] + e.args[2] + e.args[3];
        for (size_t j = 0; j < 4; j++)
            e.args[j] /= total;
    }
    return e;
}

TEST(updates_climb_to_the_weighted_maximum_of_incomplete_data)
{
    for (const example *truth = examples; truth < examples + n_examples; truth++) {
        if (!lt_dist_statistics_size(lt_dist_get(truth->id), truth->dim))
            continue;
        draw_with_gaps(truth);
        example e = *truth;
        double best = weighted_score(&e);
        for (int round = 0; round < 80; round++) {
            assert_int_equal(update(&e, round % 2 ? NULL : NUMBERS(-1, 0.5, 7), NULL),
                             LT_DIST_FITTED);
            assert_true(weighted_score(&e) >= best - 1e-9);
            best = weighted_score(&e);
        }
        for (size_t c = e.id == LT_DIST_BINOMIAL;
             c < lt_dist_argument_count(lt_dist_get(e.id), e.dim); c++) {
            if (e.id == LT_DIST_STUDENT_T && e.args[c] == 50)
                continue; /* the ceiling of its updates */
            example up = nudged(e, c, 1e-5), down = nudged(e, c, -1e-5);
            if (!(fmax(weighted_score(&up), weighted_score(&down)) <= best + 1e-10))
                fail_msg("%s is not at its maximum in parameter %zu, which is %g",
                         lt_dist_get(e.id)->name, c, e.args[c]);
        }
    }
}

TEST(data_far_from_zero_lose_nothing)
{
    example fits[] = {{LT_DIST_NORMAL, 1, {1e9 + 3, 5}}, {LT_DIST_MULTI_NORMAL, 1, {1e9 + 3, 25}}};
    for (size_t i = 0; i < N; i++) {
        x[0][i] = 1e9 + (i % 2 ? 2 : -2);
        weights[i] = i > 0;
    }
    for (size_t k = 0; k < 2; k++) {
        assert_int_equal(update(&fits[k], NULL, NULL), LT_DIST_FITTED);
        assert_close(fits[k].args[0], 1e9, 0);
        assert_close(fits[k].args[1], k ? 4 : 2, 1e-14);
    }
}

TEST(a_fit_reports_floors_and_lack_of_weight)
{
    example normal = {LT_DIST_NORMAL, 1, {0, 1}},
            pair = {LT_DIST_MULTI_NORMAL, 2, {0, 0, 1, 0, 0, 1}};
    for (size_t i = 0; i < N; i++) {
        x[0][i] = 4;
        x[1][i] = (double)(i % 2);
        weights[i] = i > 0;
    }
    assert_int_equal(update(&normal, NULL, NUMBERS(0.125)), LT_DIST_FIT_FLOORED);
    assert_memory_equal(normal.args, NUMBERS(4, 0.125), 2 * sizeof(double));
    assert_int_equal(update(&pair, NULL, NUMBERS(0.125, 0.125)), LT_DIST_FIT_FLOORED);
    assert_memory_equal(pair.args, NUMBERS(4, 0.5, 0.015625, 0, 0, 0.25), 6 * sizeof(double));

    for (const example *e = examples; e < examples + n_examples; e++) {
        example same = *e;
        draw_with_gaps(e);
        memset(weights + 1, 0, (N - 1) * sizeof *weights); /* the first row is wholly missing */
        if (lt_dist_statistics_size(lt_dist_get(e->id), e->dim)) {
            assert_int_equal(update(&same, NULL, NULL), LT_DIST_FIT_EMPTY);
            assert_memory_equal(same.args, e->args, sizeof e->args);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_equal_the_general_log_density),
        cmocka_unit_test(draws_from_a_choice_equal_the_general_draws),
        cmocka_unit_test(updates_climb_to_the_weighted_maximum_of_incomplete_data),
        cmocka_unit_test(data_far_from_zero_lose_nothing),
        cmocka_unit_test(a_fit_reports_floors_and_lack_of_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
