/* The core of beta and Dirichlet pairs. The state is alpha, a beta's (a, b) being a Dirichlet's of
 * length 2, and a row's features are what it adds to each entry. A categorical row has instead one
 * feature, its symbol's position. */
#include "bayes/pair.h"

#include <math.h>
#include <string.h>

static bool is_beta(const latens_prior *prior)
{
    return !prior->pair->names;
}

static double sum_of(const double *values, size_t n)
{
    double sum = 0;
    for (size_t k = 0; k < n; k++)
        sum += values[k];
    return sum;
}

static void lay_out(latens_prior *prior)
{
    prior->n_state = is_beta(prior) ? 2 : prior->dim;
    prior->n_features = prior->layout.categorical ? 1 : prior->n_state;
    prior->constant = prior->pair->id == LT_BETA_NEG_BINOMIAL ? prior->parameters[2] : 1;
    prior->n_run_fields = prior->n_state + 1;
    prior->n_draw_work = 3;
}

static const char *to_state(const latens_prior *prior, double *state, double *work)
{
    lt_plain_to_state(prior, state, work);
    if (prior->n_state < 2)
        return "alpha must have at least two entries";
    return isfinite(sum_of(state, prior->n_state)) ? NULL : "parameters are too large to add up";
}

/* log n! - (n log n - n). */
static double factorial_rest(double n)
{
    return n > 0 ? lt_gamma_rest(n) + log(n) : 0;
}

static const char *from_totals(const latens_prior *prior, const double *totals, double *statistics,
                               double *work)
{
    (void)work;
    const size_t n = prior->n_state;
    const lt_pair_id id = prior->pair->id;
    const bool waits = id == LT_BETA_GEOMETRIC || id == LT_BETA_NEG_BINOMIAL;
    memcpy(statistics, totals, n * sizeof *totals);
    if (is_beta(prior))
        statistics[1] -= statistics[0];
    if (statistics[1] < 0)
        return "successes are more than its trials";
    const double total = sum_of(statistics, n);
    if (waits && total > 0 && statistics[0] == 0)
        return "trials must end in a success";
    double peak = factorial_rest(total);
    for (size_t k = 0; k < n; k++)
        peak -= factorial_rest(statistics[k]);
    if (waits && total > 0)
        peak += log(statistics[0] / total);
    statistics[n + LT_TALLY_PEAK] = prior->pair->has_peak ? peak : 0;
    statistics[n + LT_TALLY_COUNT] = prior->pair->has_peak ? total > 0
                                     : waits               ? statistics[0]
                                                           : total;
    return NULL;
}

/* The deviance of two sets of counts from their pooled proportions. */
static double pooling_loss(size_t n, const double *first, const double *second)
{
    const double n_first = sum_of(first, n), n_second = sum_of(second, n);
    double loss = 0;
    for (size_t k = 0; k < n && n_first > 0 && n_second > 0; k++) {
        const double p = (first[k] + second[k]) / (n_first + n_second);
        loss += lt_deviance(first[k], n_first * p) + lt_deviance(second[k], n_second * p);
    }
    return loss;
}

static double merge(const latens_prior *prior, double *into, const double *statistics, double *work)
{
    (void)work;
    const double loss = prior->pair->has_peak ? pooling_loss(prior->n_state, into, statistics) : 0;
    for (size_t k = 0; k < prior->n_state; k++)
        into[k] += statistics[k];
    return loss;
}

/* log B(alpha + counts) - log B(alpha) and the coefficients, with log Gamma split as in special.h.
 */
static double log_evidence(const latens_prior *prior, const double *alpha, const double *counts,
                           double *work)
{
    (void)work;
    const size_t n = prior->n_state;
    const double strength = sum_of(alpha, n), total = sum_of(counts, n);
    double sum = counts[n + LT_TALLY_PEAK] - pooling_loss(n, alpha, counts) +
                 (lt_gamma_rest(strength) - lt_gamma_rest(strength + total));
    for (size_t k = 0; k < n; k++) {
        if (counts[k] == 0)
            continue;
        sum += lt_gamma_rest(alpha[k] + counts[k]) - lt_gamma_rest(alpha[k]);
        if (!prior->pair->has_peak)
            sum -= counts[k] * log1p((total - counts[k]) / counts[k]);
    }
    return sum;
}

static void marginals(const latens_prior *prior, const double *alpha, lt_marginal *out,
                      double *work)
{
    (void)work;
    /* The other entries are added up from both ends, since subtracting would lose small ones. */
    double before = 0, after = 0;
    for (size_t k = prior->n_state; k--; after += alpha[k]) {
        if (k < prior->dim)
            out[k] = (lt_marginal){LT_MARGINAL_BETA, alpha[k], after, 0};
    }
    for (size_t k = 0; k < prior->dim; before += alpha[k++])
        out[k].b += before;
}

/* One entry below 1 has a single mode only in two dimensions: the corner away from it. */
static void mode(const latens_prior *prior, const double *alpha, double *out)
{
    double excess = 0;
    size_t n_small = 0;
    for (size_t k = 0; k < prior->n_state; k++) {
        excess += fmax(alpha[k] - 1, 0);
        n_small += alpha[k] < 1;
    }
    for (size_t k = 0; k < prior->dim; k++)
        out[k] = !n_small ? (excess > 0 ? (alpha[k] - 1) / excess : NAN)
                 : n_small == 1 && prior->n_state == 2 ? (double)(alpha[k] >= 1)
                                                       : NAN;
}

/* Gamma draws over their sum. A gamma(a) is a gamma(a + 1) times exp(-exponential / a), which is
 * kept in logs when a is small enough for it to underflow. */
static void draw_dirichlet(const latens_prior *prior, const double *alpha, lt_draws *draws)
{
    const size_t n = draws->n, dim = prior->dim;
    double *scale = draws->work, *wait = scale + draws->stride;
    bool in_logs = true;
    for (size_t k = 0; k < dim; k++)
        in_logs &= alpha[k] < 0.5;
    for (size_t i = 0; i < n; i++)
        scale[i] = -INFINITY;
    for (size_t k = 0; k < dim; k++) {
        double *x = draws->values + k * draws->stride;
        if (alpha[k] == 0) {
            for (size_t i = 0; i < n; i++)
                x[i] = in_logs ? -INFINITY : 0;
            continue;
        }
        lt_draw_scalar(draws, LT_DIST_GAMMA, LT_FIXED(alpha[k] + in_logs), LT_FIXED(1), x);
        if (!in_logs)
            continue;
        lt_draw_scalar(draws, LT_DIST_EXPONENTIAL, LT_FIXED(1), LT_FIXED(0), wait);
        for (size_t i = 0; i < n; i++) {
            x[i] = log(x[i]) - wait[i] / fmax(alpha[k], 1e-300);
            scale[i] = fmax(scale[i], x[i]);
        }
    }
    double *total = memset(wait, 0, n * sizeof *wait);
    for (size_t k = 0; k < dim; k++) {
        double *x = draws->values + k * draws->stride;
        for (size_t i = 0; in_logs && i < n; i++)
            x[i] = exp(x[i] - scale[i]);
        for (size_t i = 0; i < n; i++)
            total[i] += x[i];
    }
    for (size_t k = 0; k < dim; k++) {
        for (size_t i = 0; i < n; i++)
            draws->values[k * draws->stride + i] /= total[i];
    }
}

static void draw(const latens_prior *prior, const double *alpha, lt_draws *draws)
{
    if (is_beta(prior))
        lt_draw_scalar(draws, LT_DIST_BETA, LT_FIXED(alpha[0]), LT_FIXED(alpha[1]), draws->values);
    else
        draw_dirichlet(prior, alpha, draws);
}

/* Each symbol, from the last, takes a binomial share of the trials that are left. */
static void draw_multinomial(size_t dim, double trials, lt_draws *draws)
{
    const size_t n = draws->n, stride = draws->stride;
    double *left = draws->work, *p = left + stride, *before = p + stride;
    for (size_t i = 0; i < n; i++) {
        left[i] = trials;
        before[i] = draws->values[i];
    }
    for (size_t k = 1; k < dim; k++) {
        double *x = draws->values + k * stride;
        for (size_t i = 0; i < n; i++) {
            before[i] += x[i];
            x[i] = x[i] > 0 ? x[i] / before[i] : 0;
        }
    }
    for (size_t k = dim - 1; k; k--) {
        double *x = draws->values + k * stride;
        lt_draw_scalar(draws, LT_DIST_BINOMIAL, LT_EACH(left), LT_EACH(memcpy(p, x, n * sizeof *p)),
                       x);
        for (size_t i = 0; i < n; i++)
            left[i] -= x[i];
    }
    memcpy(draws->values, left, n * sizeof *left);
}

static void draw_symbols(size_t dim, lt_draws *draws)
{
    double *u = draws->work;
    lt_draw_scalar(draws, LT_DIST_UNIFORM, LT_FIXED(0), LT_FIXED(1), u);
    for (size_t i = 0; i < draws->n; i++) {
        size_t k = 0;
        while (k + 1 < dim && (u[i] -= draws->values[k * draws->stride + i]) > 0)
            k++;
        draws->values[i] = (double)k;
    }
}

static void draw_next(const latens_prior *prior, const double *trials, lt_draws *draws)
{
    const lt_pair_id id = prior->pair->id;
    double *p = memcpy(draws->work, draws->values, draws->n * sizeof *p);
    if (id == LT_DIRICHLET_CATEGORICAL) {
        draw_symbols(prior->dim, draws);
    } else if (id == LT_DIRICHLET_MULTINOMIAL) {
        draw_multinomial(prior->dim, *trials, draws);
    } else if (id == LT_BETA_BERNOULLI || id == LT_BETA_BINOMIAL) {
        lt_draw_scalar(draws, LT_DIST_BINOMIAL, LT_FIXED(*trials), LT_EACH(p), draws->values);
    } else {
        for (size_t i = 0; i < draws->n; i++)
            p[i] = fmin(prior->constant * (1 - p[i]) / p[i], 1e290);
        lt_draw_scalar(draws, LT_DIST_NEG_BINOMIAL, LT_EACH(p), LT_FIXED(prior->constant),
                       draws->values);
    }
}

const lt_core lt_count_core = {lay_out, to_state,     from_totals, lt_plain_to_parameters,
                               merge,   log_evidence, marginals,   mode,
                               draw,    draw_next};
