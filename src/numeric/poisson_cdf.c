#include "numeric/poisson_cdf.h"

#include <math.h>

/* P(X < a) = Q(a, rate) by two terms of Temme's uniform expansion (DLMF 8.12), for a >= 1e5.
 * Beyond |eta| = 0.2 the result is 0 or 1 to the last bit. */
static double cdf_by_expansion(double a, double rate)
{
    double excess = (rate - a) / a;
    if (fabs(excess) > 0.2)
        return excess < 0;
    double series = 0; /* (excess - log1p(excess)) / excess^2 */
    for (int k = 26; k >= 2; k--)
        series = 1.0 / k - excess * series;
    double eta = excess * sqrt(2 * series);
    double c0 =
        -1.0 / 3 +
        eta * (1.0 / 12 +
               eta * (-2.0 / 135 + eta * (1.0 / 864 + eta * (1.0 / 2835 - eta * 139.0 / 777600))));
    double c1 = -1.0 / 540 + eta * (-1.0 / 288 + eta / 378);
    return 0.5 * erfc(eta * sqrt(a / 2)) +
           exp(-a * eta * eta / 2) / sqrt(2 * M_PI * a) * (c0 + c1 / a);
}

/* Sums the tail on the side of k that is away from the mean, where the terms fall. */
static double cdf_by_summing(double k, double rate)
{
    int sign;
    double mass = exp(k * log(rate) - rate - lgamma_r(k + 1, &sign)), term = 1, sum = 0;
    if (k < rate) {
        for (int step = 0; term > 0x1p-60 * sum; step++) {
            sum += term;
            term *= (k - step) / rate;
        }
        return mass * sum;
    }
    for (int step = 1; term > 0x1p-60 * sum; step++) {
        term *= rate / (k + step);
        sum += term;
    }
    return 1 - mass * sum;
}

double lt_poisson_cdf(double rate, double x)
{
    double k = floor(x);
    if (k < 0 || rate == 0 || k == INFINITY)
        return k >= 0;
    return k + 1 >= 1e5 ? cdf_by_expansion(k + 1, rate) : cdf_by_summing(k, rate);
}

double lt_poisson_quantile(double rate, double p)
{
    if (p == 0 || rate == 0)
        return 0;
    if (p == 1)
        return INFINITY;
    /* cdf(low) < p <= cdf(high) */
    double low = -1, high = ceil(rate + 10 * sqrt(rate) + 40);
    for (;;) {
        double middle = floor(low + (high - low) / 2);
        if (middle <= low || middle >= high)
            return high;
        if (lt_poisson_cdf(rate, middle) >= p)
            high = middle;
        else
            low = middle;
    }
}
