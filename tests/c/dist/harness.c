#include "dist/harness.h"

const example examples[] = {
    {LT_DIST_NORMAL, 1, {1, 2}},
    {LT_DIST_LOGNORMAL, 1, {1, 0.5}},
    {LT_DIST_STUDENT_T, 1, {1.5, 1, 2}},
    {LT_DIST_STUDENT_T, 1, {40, 1, 2}},
    {LT_DIST_LAPLACE, 1, {1, 2}},
    {LT_DIST_UNIFORM, 1, {-1, 2}},
    {LT_DIST_EXPONENTIAL, 1, {3}},
    {LT_DIST_GAMMA, 1, {0.4, 2}},
    {LT_DIST_GAMMA, 1, {20, 2}},
    {LT_DIST_INVERSE_GAMMA, 1, {2.5, 2}},
    {LT_DIST_BETA, 1, {0.6, 2}},
    {LT_DIST_BETA, 1, {30, 2}},
    {LT_DIST_WEIBULL, 1, {1.5, 2}},
    {LT_DIST_VON_MISES, 1, {3, 2}},
    {LT_DIST_VON_MISES, 1, {0, 50}},
    {LT_DIST_TRUNCATED_NORMAL, 1, {0, 1, -2, 1}},
    {LT_DIST_TRUNCATED_NORMAL, 1, {0, 1, -3.01, -3}},
    {LT_DIST_MULTI_NORMAL, 3, {1, 2, 3, 4, 1, -1, 1, 3, 0.5, -1, 0.5, 2}},
    {LT_DIST_MULTI_NORMAL, 3, {0, 0, 9, 1, 0, 0, 0, 2, 1, 0, 1, 3}},
    {LT_DIST_DIRICHLET, 3, {0.5, 2, 20}},
    {LT_DIST_DIRICHLET, 3, {3, 2, 1}},
    {LT_DIST_BERNOULLI, 1, {0.3}},
    {LT_DIST_CATEGORICAL, 4, {0.2, 0, 0.8, 0}},
    {LT_DIST_CATEGORICAL, 4, {0.1, 0.2, 0.3, 0.4}},
    {LT_DIST_BINOMIAL, 1, {30, 0.7}},
    {LT_DIST_BINOMIAL, 1, {200, 0.3}},
    {LT_DIST_MULTINOMIAL, 3, {150, 0.2, 0.5, 0.3}},
    {LT_DIST_MULTINOMIAL, 3, {7, 0.6, 0.4, 0}},
    {LT_DIST_POISSON, 1, {4}},
    {LT_DIST_POISSON, 1, {5000}},
    {LT_DIST_NEG_BINOMIAL, 1, {30, 0.8}},
    {LT_DIST_NEG_BINOMIAL, 1, {30, 25}},
    {LT_DIST_BETA_BINOMIAL, 1, {150, 0.8, 2}},
    {LT_DIST_ROUNDED_NORMAL, 1, {3, 4}},
    {LT_DIST_ROUNDED_NORMAL, 1, {300, 40}},
};
const size_t n_examples = LT_COUNT(examples);

size_t value_size(const example *e)
{
    return lt_dist_rank_size(lt_dist_get(e->id)->value.rank, e->dim);
}

lt_source source_of(uint64_t seed)
{
    return (lt_source){.stream = lt_stream_from_seed(seed), .step = 3, .draw = 2};
}

static lt_dist_block block_of(const example *e, size_t n, lt_dist_operand args[MOST_ARGS])
{
    static double work[WORK];
    for (size_t c = 0; c < MOST_ARGS; c++)
        args[c] = (lt_dist_operand){&e->args[c], false};
    assert_true(lt_dist_work_size(lt_dist_get(e->id), e->dim) <= WORK);
    return (lt_dist_block){lt_dist_get(e->id), e->dim, n, args, NULL, work};
}

void draw(const example *e, lt_source source, size_t n, double *const *out)
{
    lt_dist_operand args[MOST_ARGS];
    lt_dist_block block = block_of(e, n, args);
    lt_dist_fault fault;
    assert_true(lt_dist_sample(&block, source, out, &fault));
}

void log_densities(const example *e, size_t n, double *const *columns, double *out)
{
    lt_dist_operand args[MOST_ARGS], value[MOST_DIM];
    lt_dist_block block = block_of(e, n, args);
    lt_dist_fault fault;
    for (size_t c = 0; c < value_size(e); c++)
        value[c] = (lt_dist_operand){columns[c], true};
    assert_true(lt_dist_log_density(&block, value, out, &fault));
}

double log_density_at(const example *e, const double *value)
{
    double copy[MOST_DIM], *columns[MOST_DIM], result;
    for (size_t c = 0; c < MOST_DIM; c++) {
        copy[c] = c < value_size(e) ? value[c] : 0;
        columns[c] = &copy[c];
    }
    log_densities(e, 1, columns, &result);
    return result;
}

lt_dist_fixed prepared(const example *e, double storage[WORK])
{
    lt_dist_fixed fixed;
    lt_dist_fault fault;
    assert_true(lt_dist_fixed_size(lt_dist_get(e->id), e->dim) <= WORK);
    assert_true(lt_dist_prepare(lt_dist_get(e->id), e->dim, e->args, storage, &fixed, &fault));
    return fixed;
}

double misfit(size_t n_bins, const double *counts, const double *probabilities)
{
    double n = 0, statistic = 0, freedom = -1, seen = 0, expected = 0;
    for (size_t b = 0; b < n_bins; b++)
        n += counts[b];
    double still_expected = n;
    for (size_t b = 0; b < n_bins; b++) {
        seen += counts[b];
        expected += n * probabilities[b];
        still_expected -= n * probabilities[b];
        if (b + 1 == n_bins || (expected >= 10 && still_expected >= 10)) {
            statistic += (seen - expected) * (seen - expected) / expected;
            freedom++;
            seen = expected = 0;
        }
    }
    if (freedom == 0) /* all but a few draws belong in one bin */
        return fabs(counts[0] - n * probabilities[0]) /
               (1 + sqrt(n * probabilities[0] * (1 - probabilities[0])));
    /* Wilson and Hilferty's cube root. */
    return (cbrt(statistic / freedom) - 1 + 2 / (9 * freedom)) / sqrt(2 / (9 * freedom));
}
