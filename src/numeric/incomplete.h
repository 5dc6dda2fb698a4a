/* The gamma and beta functions and their incomplete forms, free of cancellation and in bounded time
 * at any size of argument. */
#ifndef LT_NUMERIC_INCOMPLETE_H
#define LT_NUMERIC_INCOMPLETE_H

#include "base/common.h"

/* x log(x / mean) - (x - mean), for x >= 0. */
double lt_deviance(double x, double mean);
/* log Gamma(x) - (x log x - x). */
double lt_gamma_rest(double x);
/* log Gamma(x + n) - log Gamma(x). */
double lt_log_rising(double x, double n);
/* digamma(x) - log x and trigamma(x) - 1 / x. */
double lt_digamma_rest(double x);
double lt_trigamma_rest(double x);

/* The probabilities on either side of a point, within about 1e-10. */
typedef struct lt_tails {
    double lower, upper;
} lt_tails;

/* Of gamma(shape, 1) at x, and of beta(a, b) at x = 1 - y. */
lt_tails lt_gamma_tails(double shape, double x);
lt_tails lt_beta_tails(double a, double b, double x, double y);
lt_tails lt_normal_tails(double z);

/* The log densities of log x and of log(x / y). */
double lt_gamma_log_kernel(double shape, double x);
double lt_beta_log_kernel(double a, double b, double x, double y);

/* The x, and the odds x / y, with the given tails. The smaller tail is the one used. */
double lt_gamma_quantile(double shape, lt_tails tails);
double lt_beta_quantile_odds(double a, double b, lt_tails tails);

#endif
