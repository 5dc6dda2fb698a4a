/* The linear core's unknowns: p x d coefficients (p or d is 1), then the d x d covariance. */
#include "bayes/linear.h"

#include <math.h>
#include <string.h>

/* Entry (i, i) of the inverse of the coefficients' precision. */
static double coefficient_spread(const latens_prior *prior, const double *state, size_t i,
                                 double *row)
{
    const size_t m = prior->n_features;
    double sum = 0;
    for (size_t k = i; k < prior->n_predictors; k++) {
        row[k] = k == i;
        for (size_t j = i; j < k; j++)
            row[k] -= row[j] * state[j * m + k];
        sum += row[k] * row[k] / state[k * (m + 1)];
    }
    return sum;
}

static double scale_entry(const latens_prior *prior, const double *state, size_t j, size_t k)
{
    const size_t p = prior->n_predictors;
    return lt_factor_entry(prior->n_features, state, p, p + j, p + k);
}

static lt_marginal covariance_marginal(const latens_prior *prior, const double *state, size_t j,
                                       size_t k)
{
    const double spare = state[prior->n_state - 1] - (double)prior->layout.n_columns;
    const double entry = scale_entry(prior, state, j, k);
    if (j == k)
        return (lt_marginal){LT_MARGINAL_INVERSE_GAMMA, (spare + 1) / 2, entry / 2, 0};
    const double product = scale_entry(prior, state, j, j) * scale_entry(prior, state, k, k);
    const double variance = ((spare + 1) * entry * entry + (spare - 1) * product) /
                            (spare * (spare - 1) * (spare - 1) * (spare - 3));
    return (lt_marginal){LT_MARGINAL_MOMENTS, 0, spare > 3 ? sqrt(variance) : INFINITY,
                         spare > 1 ? entry / (spare - 1) : NAN};
}

void lt_linear_marginals(const latens_prior *prior, const double *state, lt_marginal *marginals,
                         double *work)
{
    const size_t p = prior->n_predictors, d = prior->layout.n_columns;
    const double df = state[prior->n_state - 1] - (double)(d - 1);
    if (lt_has_known_variance(prior)) {
        *marginals =
            (lt_marginal){LT_MARGINAL_NORMAL, 0, sqrt(prior->constant / state[0]), state[1]};
        return;
    }
    for (size_t j = 0; j < d; j++) {
        lt_linear_coefficients(prior, state, j, work);
        for (size_t i = 0; i < p; i++) {
            const double spread = coefficient_spread(prior, state, i, work + p);
            *marginals++ =
                (lt_marginal){LT_MARGINAL_STUDENT, df,
                              sqrt(spread * scale_entry(prior, state, j, j) / df), work[i]};
        }
    }
    for (size_t i = 0; i < d * d; i++)
        marginals[i] = covariance_marginal(prior, state, i / d, i % d);
}

void lt_linear_mode(const latens_prior *prior, const double *state, double *mode)
{
    const size_t p = prior->n_predictors, d = prior->layout.n_columns;
    for (size_t j = 0; j < d; j++)
        lt_linear_coefficients(prior, state, j, mode + j * p);
    for (size_t i = 0; i < d * d && !lt_has_known_variance(prior); i++)
        mode[p * d + i] = scale_entry(prior, state, i / d, i % d) /
                          (state[prior->n_state - 1] + (double)(p + d + 1));
}

/* out += scale a b, for each element. */
static void add_products(size_t n, double scale, const double *a, const double *b, double *out)
{
#pragma omp simd
    for (size_t i = 0; i < n; i++)
        out[i] += scale * a[i] * b[i];
}

static void draw_normals(lt_draws *draws, double *out)
{
    lt_draw_scalar(draws, LT_DIST_NORMAL, LT_FIXED(0), LT_FIXED(1), out);
}

/* Leaves in the first d x d work arrays an R with R R' a draw of the covariance. By Bartlett, that
 * is C (A A')^-1 C' for C C' the scale matrix and A lower triangular, with normals below the
 * diagonal and roots of chi-squares on it; so each row of R solves A r = that row of C. */
static void draw_root(const latens_prior *prior, const double *state, lt_draws *draws)
{
    const size_t m = prior->n_features, p = prior->n_predictors, d = m - p;
    const size_t n = draws->n, stride = draws->stride;
    double *root = draws->work, *a = root + d * d * stride;
    for (size_t k = 0; k < d; k++) {
        const double *u = state + (p + k) * m + p;
        for (size_t l = 0; l < k; l++)
            draw_normals(draws, a + l * stride);
        double *diagonal = a + k * stride;
        lt_draw_scalar(draws, LT_DIST_GAMMA, LT_FIXED((state[m * m] - (double)k) / 2),
                       LT_FIXED(0.5), diagonal);
        for (size_t i = 0; i < n; i++)
            diagonal[i] = 1 / sqrt(fmax(diagonal[i], 1e-300));
        for (size_t j = 0; j < d; j++) {
            double *r = root + (j * d + k) * stride;
            const double entry = j < k ? 0 : sqrt(u[k]) * (j == k ? 1 : u[j]);
            for (size_t i = 0; i < n; i++)
                r[i] = entry;
            for (size_t l = 0; l < k; l++)
                add_products(n, -1, a + l * stride, root + (j * d + l) * stride, r);
            for (size_t i = 0; i < n; i++)
                r[i] *= diagonal[i];
        }
    }
}

/* Adds scale R z, for fresh normals z, to d arrays. */
static void add_noise(size_t d, double scale, lt_draws *draws, double *out)
{
    const size_t stride = draws->stride;
    double *z = draws->work + d * d * stride;
    for (size_t k = 0; k < d; k++) {
        draw_normals(draws, z);
        for (size_t j = 0; j < d; j++)
            add_products(draws->n, scale, draws->work + (j * d + k) * stride, z, out + j * stride);
    }
}

void lt_linear_draw(const latens_prior *prior, const double *state, lt_draws *draws)
{
    const size_t m = prior->n_features, p = prior->n_predictors, d = m - p;
    const size_t n = draws->n, stride = draws->stride;
    if (lt_has_known_variance(prior)) {
        for (size_t i = 0; i < n; i++)
            draws->work[i] = sqrt(prior->constant);
    } else {
        draw_root(prior, state, draws);
        for (size_t jk = 0; jk < d * d; jk++) {
            double *cov = memset(draws->values + (p * d + jk) * stride, 0, n * sizeof *cov);
            for (size_t l = 0; l < d; l++)
                add_products(n, 1, draws->work + (jk / d * d + l) * stride,
                             draws->work + (jk % d * d + l) * stride, cov);
        }
    }
    for (size_t r = p; r--;) {
        double *out = draws->values + r * stride;
        for (size_t j = 0; j < d; j++) {
            for (size_t i = 0; i < n; i++)
                out[j * stride + i] = state[r * m + p + j];
        }
        add_noise(d, 1 / sqrt(state[r * (m + 1)]), draws, out);
        for (size_t k = r + 1; k < p; k++) {
            for (size_t i = 0; i < n; i++)
                out[i] -= state[r * m + k] * draws->values[k * stride + i];
        }
    }
}

void lt_linear_draw_next(const latens_prior *prior, const double *covariates, lt_draws *draws)
{
    const size_t p = prior->n_predictors, intercept = p - prior->layout.n_covariates;
    double *out = draws->values;
    for (size_t i = 0; !intercept && i < draws->n; i++)
        out[i] *= covariates[0];
    for (size_t k = 1; k < p; k++) {
        for (size_t i = 0; i < draws->n; i++)
            out[i] += covariates[k - intercept] * out[k * draws->stride + i];
    }
    add_noise(prior->layout.n_columns, 1, draws, out);
}
