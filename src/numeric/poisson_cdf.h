/* The Poisson distribution function, in at most a few thousand operations at any rate. */
#ifndef LT_NUMERIC_POISSON_CDF_H
#define LT_NUMERIC_POISSON_CDF_H

/* P(X <= x), within 1e-9 relatively. */
double lt_poisson_cdf(double rate, double x);

/* The least count whose cdf reaches p, for p from 0 to 1. */
double lt_poisson_quantile(double rate, double p);

#endif
