/* Binomial and Poisson draws against quantiles from a table of the cdf in long doubles, at uniforms
 * that crowd around its steps, where an error bound that is too tight would show.
 * LATENS_TEST_CASES=100000 looks further. */
#include "base/memory.h"
#include "dist/counts.h"
#include "dist/harness.h"

#include <stdlib.h>

enum { N = LT_DIST_SPAN - 3 };

typedef struct cdf_table {
    double first;
    size_t n;
    long double *cdf;
} cdf_table;

/* p is 0 for the Poisson. */
static cdf_table tabulate(double size, double p)
{
    const double mean = p > 0 ? size * p : size, reach = 10 * sqrt(mean) + 30;
    const double first = fmax(0, floor(mean - reach));
    const double last = fmin(p > 0 ? size : INFINITY, ceil(mean + reach));
    cdf_table table = {first, (size_t)(last - first) + 1, NULL};
    table.cdf = lt_alloc(table.n, sizeof *table.cdf);
    assert_non_null(table.cdf);
    long double mass = 1, total = 0;
    for (size_t i = 0; i < table.n; i++) {
        long double k = first + (long double)i;
        table.cdf[i] = total += mass;
        mass *= (p > 0 ? (size - k) * p / (1.0L - p) : size) / (k + 1);
    }
    for (size_t i = 0; i < table.n; i++)
        table.cdf[i] /= total;
    return table;
}

static size_t position_of(const cdf_table *table, long double u)
{
    size_t low = 0, high = table->n - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (table->cdf[middle] >= u)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Half come from the far tails. Most lie from 1 to 2^24 words away from a step. */
static uint32_t choose_word(const cdf_table *table, lt_random *random)
{
    double u = lt_random_uniform(random);
    if (lt_random_below(random, 2))
        u = lt_random_below(random, 2) ? pow(0x1p-33, u * u) : 1 - pow(0x1p-33, u * u);
    if (lt_random_below(random, 8)) {
        double distance = pow(2, 25 * lt_random_uniform(random) - 33);
        u = (double)table->cdf[position_of(table, u)] +
            (lt_random_below(random, 2) ? distance : -distance);
    }
    return (uint32_t)fmin(fmax(u * 0x1p32, 0), UINT32_MAX);
}

static void check_case(double size, double p, lt_random *random)
{
    cdf_table table = tabulate(size, p);
    const lt_source source = source_of(lt_random_next(random));
    double sizes[N], ps[N], counts[N];
    uint32_t words[N];
    for (size_t i = 0; i < N; i++) {
        sizes[i] = size;
        ps[i] = p;
        words[i] = choose_word(&table, random);
    }
    LT_KERNELS(lt_count_kernels)->quantiles(N, sizes, p > 0 ? ps : NULL, words, source, counts);
    for (uint32_t i = 0; i < N; i++) {
        uint64_t bits[2];
        lt_random_bits(source.stream,
                       (lt_random_place){(uint32_t)source.first + i, source.step, source.draw, 1},
                       bits);
        long double u = (words[i] + (long double)lt_uniform_from_bits(bits[0])) * 0x1p-32L;
        /* The rounding of u, and of the mean. */
        long double slack =
            fminl(u, 1 - u) * 1e-14 * (10 + sqrt(p > 0 ? size * p : size)) + (u < 0.5 ? 0 : 2e-16);
        if (counts[i] < table.first + (double)position_of(&table, u - slack) ||
            counts[i] > table.first + (double)position_of(&table, u + slack) || isnan(counts[i]))
            fail_msg("size %.17g, p %.17g, u %.17Lg: %.0f, not %.0f", size, p, u, counts[i],
                     table.first + (double)position_of(&table, u));
    }
    lt_free(table.cdf);
}

static void check_means(double low, double high, size_t share)
{
    const char *asked = getenv("LATENS_TEST_CASES");
    lt_random random = {.stream = lt_stream_from_seed(share)};
    for (size_t i = 0; i < (asked ? strtoul(asked, NULL, 10) : 600) / share; i++) {
        double mean = low * pow(high / low, lt_random_uniform(&random));
        double u = lt_random_uniform(&random);
        double p = (double[]){0, u / 2, pow(1e-12, u) / 2, 0.5}[i % 4];
        check_case(p > 0 ? ceil(mean / p) : mean, p, &random);
    }
}

TEST(tiny_means_give_exact_quantiles)
{
    check_means(1e-14, 0.5, 4);
}

TEST(means_around_the_change_of_method_give_exact_quantiles)
{
    check_means(0.5, 30, 1);
    lt_random random = {.stream = lt_stream_from_seed(0)};
    check_case(COUNT_SERIES_FROM, 0, &random);
    check_case(nextafter(COUNT_SERIES_FROM, 0), 0, &random);
    check_case(2 * COUNT_SERIES_FROM, 0.5, &random);
}

TEST(large_means_give_exact_quantiles)
{
    check_means(30, 1e5, 2);
    check_means(1e5, 1e9, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiny_means_give_exact_quantiles),
        cmocka_unit_test(means_around_the_change_of_method_give_exact_quantiles),
        cmocka_unit_test(large_means_give_exact_quantiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
