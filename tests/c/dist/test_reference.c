/* The scalar families against reference.txt (see scripts/dist_reference.py), and each sampler
 * against its own density. LATENS_TEST_DRAWS=100000000 looks for smaller faults. */
#include "base/number.h"
#include "dist/harness.h"
#include "dist/methods.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POINTS = 20, MOST_CASES = 200, BATCH = 4096 };

typedef struct curve {
    size_t n;
    double x[MOST_POINTS], y[MOST_POINTS];
} curve;

static struct reference {
    example e;
    curve cdf, log_density;
} cases[MOST_CASES];
static size_t n_cases;

static double read_number(FILE *file)
{
    char word[40];
    double value = NAN;
    assert_true(fscanf(file, "%39s", word) == 1 && lt_parse_number(word, strlen(word), &value));
    return value;
}

static void read_curve(FILE *file, curve *points)
{
    points->n = (size_t)read_number(file);
    assert_in_range(points->n, 1, MOST_POINTS - 1);
    for (size_t i = 0; i < points->n; i++) {
        points->x[i] = read_number(file);
        points->y[i] = read_number(file);
    }
}

TEST(the_reference_covers_every_scalar_family)
{
    FILE *file = fopen(LATENS_SOURCE_DIR "/tests/c/dist/reference.txt", "r");
    assert_non_null(file);
    bool covered[LT_DIST_COUNT] = {0};
    for (char name[40]; n_cases < MOST_CASES && fscanf(file, "%39s", name) == 1; n_cases++) {
        example *e = &cases[n_cases].e;
        const lt_dist_family *family = lt_dist_find(name, strlen(name));
        assert_non_null(family);
        while (lt_dist_get(e->id) != family)
            e->id++;
        e->dim = 1;
        covered[e->id] = true;
        for (size_t p = 0; p < family->n_parameters; p++)
            e->args[p] = read_number(file);
        read_curve(file, &cases[n_cases].cdf);
        read_curve(file, &cases[n_cases].log_density);
    }
    assert_int_equal(fclose(file), 0);
    for (lt_dist_id id = 0; id < LT_DIST_COUNT; id++)
        assert_true(covered[id] ||
                    lt_dist_argument_count(lt_dist_get(id), 2) > lt_dist_get(id)->n_parameters);
}

static void expect(bool holds, const example *e, const char *what, double at, double got,
                   double expected)
{
    if (!holds)
        fail_msg("%s(%g, %g, %g, %g): %s at %.13g is %.16g, not %.16g", lt_dist_get(e->id)->name,
                 e->args[0], e->args[1], e->args[2], e->args[3], what, at, got, expected);
}

TEST(log_densities_match)
{
    for (const struct reference *c = cases; c < cases + n_cases; c++) {
        /* An argument's own rounding moves the log density by ulps times the spread of a count. */
        double largest = 1, storage[WORK], scores[MOST_POINTS],
               shared[LT_DIST_MOST_SHARED * MOST_POINTS];
        for (size_t p = 0; p < 2; p++)
            largest = fmax(largest, fmin(fabs(c->e.args[p]), 1e9));
        lt_dist_fixed fixed = prepared(&c->e, storage);
        lt_dist_rows rows = {.n = c->log_density.n,
                             .columns = (const double *[]){c->log_density.x}};
        rows.shared = lt_dist_share(&fixed, &rows, shared);
        lt_dist_score(&fixed, &rows, false, scores);
        for (size_t i = 0; i < rows.n; i++) {
            double x = c->log_density.x[i], y = c->log_density.y[i],
                   got = log_density_at(&c->e, &x);
            double tolerance = 1e-13 * (1 + fabs(y)) + 4e-15 * sqrt(largest);
            if (c->e.id == LT_DIST_LOGNORMAL || c->e.id == LT_DIST_TRUNCATED_NORMAL)
                tolerance *= 10;
            expect(got == y || fabs(got - y) < tolerance, &c->e, "log density", x, got, y);
            expect(scores[i] == y || fabs(scores[i] - y) < tolerance + 2e-11, &c->e, "score", x,
                   scores[i], y);
        }
    }
}

/* P(low < X <= high) for a count. */
static double sum_density(const example *e, double low, double high)
{
    double k[BATCH], log_mass[BATCH], sum = 0;
    for (size_t done = 0, n, count = (size_t)(high - low); done < count; done += n) {
        n = lt_min(count - done, BATCH);
        for (size_t i = 0; i < n; i++)
            k[i] = low + 1 + (double)(done + i);
        log_densities(e, n, (double *[]){k}, log_mass);
        for (size_t i = 0; i < n; i++)
            sum += exp(log_mass[i]);
    }
    return sum;
}

/* The tanh-sinh rule, in log |x| where the ends have one sign. */
static double integrate_density(const example *e, double low, double high)
{
    enum { HALF = 120, NODES = 2 * HALF + 1 };
    const double step = 3.0 / HALF;
    const bool in_logs = low / high > 0 && fabs(log(low / high)) > 1 && isfinite(low / high);
    const double a = in_logs ? log(fabs(low)) : low, b = in_logs ? log(fabs(high)) : high;
    double x[NODES], weight[NODES], log_density[NODES], sum = 0;
    for (int j = 0; j < NODES; j++) {
        double t = (j - HALF) * step, inner = M_PI_2 * sinh(t);
        x[j] = a + (b - a) * (1 + tanh(inner)) / 2;
        weight[j] = step * (b - a) / 2 * M_PI_2 * cosh(t) / (cosh(inner) * cosh(inner));
        if (in_logs) {
            x[j] = copysign(exp(x[j]), low);
            weight[j] *= x[j];
        }
    }
    log_densities(e, NODES, (double *[]){x}, log_density);
    for (int j = 0; j < NODES; j++)
        sum += weight[j] * exp(log_density[j]);
    return sum;
}

static void count_draws(const struct reference *c, double *counts)
{
    const char *asked = getenv("LATENS_TEST_DRAWS");
    const size_t n = asked ? strtoul(asked, NULL, 10) : 200000;
    lt_source source = source_of((uint64_t)(c - cases));
    for (double x[BATCH]; source.first < n; source.first += BATCH) {
        draw(&c->e, source, BATCH, (double *[]){x});
        for (size_t i = 0; i < BATCH; i++) {
            size_t bin = 0;
            for (size_t edge = 0; edge < c->cdf.n; edge++)
                bin += !(x[i] <= c->cdf.x[edge]);
            counts[bin]++;
        }
    }
}

TEST(draws_follow_scipy_and_their_own_densities)
{
    for (const struct reference *c = cases; c < cases + n_cases; c++) {
        const curve *cdf = &c->cdf;
        const bool is_count = lt_dist_get(c->e.id)->value.domain == LT_DIST_WHOLE;
        double counts[MOST_POINTS] = {0}, theirs[MOST_POINTS], ours[MOST_POINTS];
        for (size_t b = 0; b <= cdf->n; b++) {
            ours[b] = theirs[b] = (b < cdf->n ? cdf->y[b] : 1) - (b ? cdf->y[b - 1] : 0);
            if (b > 0 && b < cdf->n)
                ours[b] =
                    (is_count ? sum_density : integrate_density)(&c->e, cdf->x[b - 1], cdf->x[b]);
            expect(fabs(ours[b] - theirs[b]) < 2e-6, &c->e, "mass of the bin", (double)b, ours[b],
                   theirs[b]);
        }
        count_draws(c, counts);
        double worse = fmax(misfit(cdf->n + 1, counts, theirs), misfit(cdf->n + 1, counts, ours));
        expect(worse < MOST_MISFIT, &c->e, "misfit", 0, worse, 0);
    }
}

TEST(tails_match)
{
    for (const struct reference *c = cases; c < cases + n_cases; c++) {
        double storage[WORK];
        const lt_dist_fixed fixed = prepared(&c->e, storage);
        /* The reference for a narrow von Mises is a normal approximation. */
        if (c->e.id == LT_DIST_VON_MISES && c->e.args[1] >= 50)
            continue;
        for (size_t i = 0; i < c->cdf.n && fixed.family->methods->tails; i++) {
            const double x = c->cdf.x[i], p = c->cdf.y[i];
            const lt_dist_tails tails = lt_dist_tails_at(&fixed, &(lt_dist_point){.x = x});
            expect(fabs(tails.lower - p) <= 1e-7 * p, &c->e, "lower tail", x, tails.lower, p);
            expect(fabs(tails.lower + tails.upper - 1) < 1e-11, &c->e, "upper tail", x, tails.upper,
                   1 - p);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_covers_every_scalar_family),
        cmocka_unit_test(log_densities_match),
        cmocka_unit_test(draws_follow_scipy_and_their_own_densities),
        cmocka_unit_test(tails_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
