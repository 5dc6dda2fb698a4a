/* The core of the normal pairs, each of which is a regression of d observed columns on p predictors
 * (for all but linear_regression, on the constant 1).
 *
 * A row's features are its predictors and then its observation. The state holds their matrix of
 * sums of products, prior included, as U' D U with U unit upper triangular: D on the diagonal of an
 * m x m array, m = p + d, and U above it. The degrees of freedom follow. The first p rows give the
 * coefficients and their precision, and the rest the residual scale matrix. Sums of squares are
 * never formed and subtracted, so data far from zero keeps its digits. */
#ifndef LT_BAYES_LINEAR_H
#define LT_BAYES_LINEAR_H

#include "bayes/pair.h"

static inline bool lt_has_known_variance(const latens_prior *prior)
{
    return prior->pair->id == LT_NORMAL_NORMAL;
}

/* Adds `weight` times the outer product of `row`, which is spoiled, to a factor. With `gains`,
 * also adds there what each entry of D grows by. */
void lt_factor_add_row(size_t m, double *factor, double *row, double weight, double *gains);

/* Entry (j, k) of the matrix that rows first to m - 1 of a factor make. */
double lt_factor_entry(size_t m, const double *factor, size_t first, size_t j, size_t k);

/* The p coefficients of observed column j. */
void lt_linear_coefficients(const latens_prior *prior, const double *state, size_t j, double *out);

/* Parts of lt_linear_core: the first three in linear_parameters.c, the rest in linear_unknowns.c.
 */
const char *lt_linear_to_state(const latens_prior *prior, double *state, double *work);
const char *lt_linear_from_totals(const latens_prior *prior, const double *totals,
                                  double *statistics, double *work);
void lt_linear_to_parameters(const latens_prior *prior, const double *state, double *parameters);
void lt_linear_marginals(const latens_prior *prior, const double *state, lt_marginal *marginals,
                         double *work);
void lt_linear_mode(const latens_prior *prior, const double *state, double *mode);
void lt_linear_draw(const latens_prior *prior, const double *state, lt_draws *draws);
void lt_linear_draw_next(const latens_prior *prior, const double *covariates, lt_draws *draws);

#endif
