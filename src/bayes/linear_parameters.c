/* Between the linear core's factor and the parameters and totals that users know. */
#include "bayes/linear.h"
#include "numeric/cholesky.h"

#include <math.h>

/* Factors `scale` times an n x n matrix into rows first to first + n - 1 of an m x m factor.
 * Returns -1, 0 or 1 as the matrix is indefinite, semidefinite or definite. */
static int factor_matrix(size_t m, double *factor, size_t first, size_t n, const double *matrix,
                         double scale)
{
    double *f = factor + first * (m + 1);
    int sign = 1;
    for (size_t j = 0; j < n; j++) {
        const double diagonal = scale * matrix[j * (n + 1)];
        for (size_t k = j; k < n; k++) {
            double entry = scale * matrix[k * n + j];
            for (size_t i = 0; i < j; i++)
                entry -= f[i * (m + 1)] * f[i * m + j] * f[i * m + k];
            const double pivot = f[j * (m + 1)], other = scale * matrix[k * (n + 1)];
            if (k == j ? entry < -1e-8 * diagonal || diagonal < 0
                       : pivot == 0 && fabs(entry) > 1e-6 * sqrt(diagonal) * sqrt(fabs(other)))
                return -1;
            if (k == j)
                f[j * m + k] = entry > lt_pivot_tolerance(n) * diagonal ? entry : 0;
            else
                f[j * m + k] = pivot > 0 ? entry / pivot : 0;
        }
        if (f[j * (m + 1)] == 0)
            sign = 0;
    }
    return sign;
}

static const char *regression_state(const latens_prior *prior, double *state)
{
    const size_t p = prior->dim, m = p + 1;
    const double *mean = prior->parameters, *precision = mean + p, *rest = precision + p * p;
    if (rest[2] > 1)
        return "intercept must be 0 or 1";
    if (factor_matrix(m, state, 0, p, precision, 1) < 1)
        return "precision";
    for (size_t i = 0; i < p; i++) {
        state[i * m + p] = mean[i];
        for (size_t k = i + 1; k < p; k++)
            state[i * m + p] += state[i * m + k] * mean[k];
    }
    state[m * m - 1] = 2 * rest[1];
    state[m * m] = 2 * rest[0];
    return NULL;
}

const char *lt_linear_to_state(const latens_prior *prior, double *state, double *work)
{
    (void)work;
    const size_t m = prior->n_features, d = m - 1;
    const double *mean = prior->parameters, *rest = mean + d;
    if (prior->pair->id == LT_LINEAR_REGRESSION)
        return regression_state(prior, state);
    for (size_t j = 0; j < d; j++)
        state[1 + j] = mean[j];
    if (lt_has_known_variance(prior)) {
        state[0] = prior->constant / (rest[0] * rest[0]);
        return isnormal(state[0]) ? NULL : "sd and noise_sd are too extreme to be squared";
    }
    const double doubling = prior->pair->id == LT_NORMAL_INVERSE_GAMMA ? 2 : 1;
    state[0] = rest[0];
    state[m * m] = doubling * rest[1];
    if (state[m * m] <= (double)d - 1)
        return "df must be more than the number of columns less 1";
    return factor_matrix(m, state, 1, d, rest + 2, doubling) < 1 ? "scale" : NULL;
}

void lt_linear_to_parameters(const latens_prior *prior, const double *state, double *parameters)
{
    const size_t m = prior->n_features, dim = prior->dim;
    double *rest = parameters + dim;
    if (prior->pair->id == LT_LINEAR_REGRESSION) {
        lt_linear_coefficients(prior, state, 0, parameters);
        for (size_t i = 0; i < dim * dim; i++)
            *rest++ = lt_factor_entry(m, state, 0, i / dim, i % dim);
        rest[0] = state[m * m] / 2;
        rest[1] = state[m * m - 1] / 2;
        return;
    }
    for (size_t j = 0; j < dim; j++)
        parameters[j] = state[1 + j];
    if (lt_has_known_variance(prior)) {
        rest[0] = sqrt(prior->constant / state[0]);
        return;
    }
    const double halving = prior->pair->id == LT_NORMAL_INVERSE_GAMMA ? 0.5 : 1;
    rest[0] = state[0];
    rest[1] = halving * state[m * m];
    for (size_t i = 0; i < dim * dim; i++)
        rest[2 + i] = halving * lt_factor_entry(m, state, 1, 1 + i / dim, 1 + i % dim);
}

const char *lt_linear_from_totals(const latens_prior *prior, const double *totals,
                                  double *statistics, double *work)
{
    const size_t m = prior->n_features, dim = prior->dim;
    const double n = *totals++;
    if (n == 0)
        return NULL;
    statistics[m * m] = statistics[prior->n_state + LT_TALLY_COUNT] = n;
    if (prior->pair->id == LT_LINEAR_REGRESSION) {
        for (size_t j = 0; j < m; j++) {
            for (size_t k = 0; k <= j; k++)
                work[j * m + k] = totals[j * dim + k];
        }
        return factor_matrix(m, statistics, 0, m, work, 1) < 0
                   ? "xx, xy and yy are not the sums of products of any data"
                   : NULL;
    }
    statistics[0] = n;
    for (size_t j = 0; j < dim; j++)
        statistics[1 + j] = totals[j];
    const double *cov = prior->pair->names ? totals + dim : &(double){totals[1] * totals[1]};
    return factor_matrix(m, statistics, 1, dim, cov, n - 1) < 0 ? "cov" : NULL;
}
