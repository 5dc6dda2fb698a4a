/* A far tail is the first convergent of its continued fraction, whose log is right within 1e-3. */
#include "dist/tails.h"

#include "dist/methods.h"

#include <math.h>

static const double log_sqrt_2pi = 0.918938533204672741780;

static bool is_far(lt_tails tails)
{
    return fmin(tails.lower, tails.upper) < LT_DIST_FAR;
}

/* log(Q(z) / phi(z)) for z above 30. */
static double log_mills_ratio(double z)
{
    return -log(z + 1 / (z + 2 / (z + 3 / z)));
}

lt_dist_tails lt_dist_normal_tails(double z)
{
    const double least = 0.5 * erfc(fabs(z) * M_SQRT1_2);
    const lt_dist_tails tails = {
        least, 1 - least,
        least < LT_DIST_FAR ? log_mills_ratio(fabs(z)) - 0.5 * z * z - log_sqrt_2pi : 0};
    return z < 0 ? tails : lt_dist_swap_tails(tails);
}

lt_dist_tails lt_dist_tails_from_moments(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    const lt_dist_moments moments = lt_dist_moments_of(fixed, point->component, point->given);
    return lt_dist_normal_tails((point->x - moments.mean) / sqrt(moments.variance));
}

lt_dist_tails lt_dist_gamma_tails(double shape, double x)
{
    if (x <= 0 || isinf(x))
        return lt_dist_edge_tails(x > 0);
    const lt_tails tails = lt_gamma_tails(shape, x);
    const double divisor = x < shape ? shape * (1 - x / (shape + 1)) : x + 1 - shape;
    return (lt_dist_tails){tails.lower, tails.upper,
                           is_far(tails) ? lt_gamma_log_kernel(shape, x) - log(divisor) : 0};
}

lt_dist_tails lt_dist_beta_tails(double a, double b, double x, double y)
{
    if (x <= 0 || y <= 0)
        return lt_dist_edge_tails(x > 0);
    const lt_tails tails = lt_beta_tails(a, b, x, y);
    const double near = tails.lower < tails.upper ? a : b;
    const double divisor = near / (near + 1) * (fabs(a * y - b * x) + 1);
    return (lt_dist_tails){tails.lower, tails.upper,
                           is_far(tails) ? lt_beta_log_kernel(a, b, x, y) - log(divisor) : 0};
}

lt_dist_tails lt_dist_binomial_tails(double n, double p, double x)
{
    const double k = floor(x);
    return k < 0 || k >= n ? lt_dist_edge_tails(k >= 0)
                           : lt_dist_beta_tails(n - k, k + 1, 1 - p, p);
}

lt_dist_tails lt_dist_hazard_tails(double log_hazard)
{
    const double hazard = exp(log_hazard);
    return (lt_dist_tails){-expm1(-hazard), exp(-hazard), hazard < 1 ? log_hazard : -hazard};
}

/* The log of a sum matters only if every term of it is far on the same side, or has no weight. */
void lt_dist_add_tails(lt_dist_tails *sum, double weight, lt_dist_tails tails)
{
    if (!(weight > 0))
        return;
    sum->lower += weight * tails.lower;
    sum->upper += weight * tails.upper;
    if (fmin(sum->lower, sum->upper) >= LT_DIST_FAR)
        return;
    const double tail = sum->lower < sum->upper ? tails.lower : tails.upper;
    const double term = log(weight) + (tail < LT_DIST_FAR ? tails.log_far : log(tail));
    const double top = fmax(term, sum->log_far);
    sum->log_far = top > -INFINITY ? top + log1p(exp(fmin(term, sum->log_far) - top)) : top;
}

double lt_dist_normal_score(lt_dist_tails tails)
{
    const double least = fmin(tails.lower, tails.upper), side = tails.lower < tails.upper ? -1 : 1;
    if (!(least < LT_DIST_FAR))
        return -side * LT_KERNELS(lt_dist_kernels)
                           ->normal_quantile(least / (tails.lower + tails.upper)) +
               0.0;
    double z = sqrt(-2 * tails.log_far);
    for (int round = 0; round < 4 && isfinite(z); round++)
        z = sqrt(2 * (log_mills_ratio(z) - log_sqrt_2pi - tails.log_far));
    return side * z;
}
