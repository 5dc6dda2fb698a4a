#include "bayes/linear.h"

#include <math.h>
#include <string.h>

static void lay_out(latens_prior *prior)
{
    const lt_pair_id id = prior->pair->id;
    const double last = prior->parameters[prior->n_parameters - 1];
    const size_t p = id == LT_LINEAR_REGRESSION ? prior->dim : 1, d = prior->layout.n_columns;
    prior->constant =
        id == LT_NORMAL_NORMAL ? last * last : id != LT_LINEAR_REGRESSION || last != 0;
    prior->layout.n_covariates = id == LT_LINEAR_REGRESSION ? p - (last != 0) : 0;
    prior->n_predictors = p;
    prior->n_features = p + d;
    prior->n_state = (p + d) * (p + d) + 1;
    prior->n_work = prior->n_state + 2 * (p + d);
    prior->n_draw_work = 2 * d * d + d + 1;
    prior->n_run_fields = prior->n_state + 1;
}

/* Gentleman, "Least squares computations by Givens transformations without square roots" (1973).
 * Of the two equal forms of the new U, each is used where it rounds less. */
void lt_factor_add_row(size_t m, double *factor, double *row, double weight, double *gains)
{
    for (size_t i = 0; i < m && weight > 0; i++) {
        double *u = factor + i * m;
        const double gain = weight * row[i] * row[i], total = u[i] + gain;
        if (gain == 0)
            continue;
        const double keep = u[i] / total, step = weight * row[i] / total;
        for (size_t k = i + 1; k < m; k++) {
            const double residual = row[k] - row[i] * u[k];
            u[k] = keep > 0.5 ? u[k] + step * residual : keep * u[k] + step * row[k];
            row[k] = residual;
        }
        u[i] = total;
        weight *= keep;
        if (gains)
            gains[i] += gain;
    }
}

double lt_factor_entry(size_t m, const double *factor, size_t first, size_t j, size_t k)
{
    const size_t low = lt_min(j, k), high = lt_max(j, k);
    double sum = 0;
    for (size_t i = first; i <= low; i++) {
        const double *u = factor + i * m;
        sum += u[i] * (i == low ? 1 : u[low]) * (i == high ? 1 : u[high]);
    }
    return sum;
}

void lt_linear_coefficients(const latens_prior *prior, const double *state, size_t j, double *out)
{
    const size_t m = prior->n_features, p = prior->n_predictors;
    for (size_t i = p; i--;) {
        out[i] = state[i * m + p + j];
        for (size_t k = i + 1; k < p; k++)
            out[i] -= state[i * m + k] * out[k];
    }
}

static void add_factor(size_t m, double *into, const double *factor, double *row, double *gains)
{
    for (size_t i = 0; i < m; i++) {
        for (size_t k = 0; k < m; k++)
            row[k] = k > i ? factor[i * m + k] : k == i;
        lt_factor_add_row(m, into, row, factor[i * m + i], gains);
    }
    into[m * m] += factor[m * m];
}

static double merge(const latens_prior *prior, double *into, const double *statistics, double *work)
{
    add_factor(prior->n_features, into, statistics, work, NULL);
    return 0;
}

/* With L the coefficients' precision and S the scale matrix, before (0) and after n rows:
 *     pi^(-n d / 2) (|L0| / |L|)^(d / 2) |S0|^(df / 2) / |S|^((df + n) / 2)
 *         Gamma_d((df + n) / 2) / Gamma_d(df / 2) */
static double log_evidence(const latens_prior *prior, const double *state, const double *statistics,
                           double *work)
{
    const size_t m = prior->n_features, p = prior->n_predictors;
    const double n = statistics[m * m], df = state[m * m];
    double *gains = memset(work + m, 0, m * sizeof *work), sum = 0;
    double *after = memcpy(gains + m, state, prior->n_state * sizeof *state);
    add_factor(m, after, statistics, work, gains);
    for (size_t i = 0; i < p; i++)
        sum -= (double)(m - p) / 2 * log1p(gains[i] / state[i * (m + 1)]);
    if (lt_has_known_variance(prior))
        return sum - 0.5 * (n * log(2 * M_PI * prior->constant) + gains[1] / prior->constant);
    for (size_t i = p; i < m; i++)
        sum +=
            lt_log_rising((df - (double)(i - p)) / 2, n / 2) -
            0.5 * (df * log1p(gains[i] / state[i * (m + 1)]) + n * log(M_PI * after[i * (m + 1)]));
    return sum;
}

const lt_core lt_linear_core = {
    lay_out,        lt_linear_to_state,  lt_linear_from_totals, lt_linear_to_parameters,
    merge,          log_evidence,        lt_linear_marginals,   lt_linear_mode,
    lt_linear_draw, lt_linear_draw_next,
};
