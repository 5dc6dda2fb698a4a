#include "numeric/incomplete.h"

#include <math.h>

/* From this shape on, the saddlepoint formula is as good as the sums, which grow long. */
#define LARGE_SHAPE 1e5
enum { MOST_TERMS = 20000, MOST_STEPS = 200 };

/* With v = (x - mean) / (x + mean), the deviance is (x - mean) v + 2 x (v^3 / 3 + v^5 / 5 + ...).
 */
static double deviance_given_excess(double x, double mean, double excess)
{
    if (x == 0)
        return mean;
    const double v = excess / (x + mean), square = v * v;
    if (!(fabs(v) < 0.1))
        return x * (isnormal(x / mean) ? log(x / mean) : log(x) - log(mean)) - excess;
    double sum = 0;
    for (int k = 17; k >= 3; k -= 2)
        sum = (sum + 1.0 / k) * square;
    return v * (excess + 2 * x * sum);
}

double lt_deviance(double x, double mean)
{
    return deviance_given_excess(x, mean, x - mean);
}

double lt_gamma_rest(double x)
{
    int sign;
    if (x < 16)
        return lgamma_r(x, &sign) - x * (log(x) - 1);
    const double r = 1 / x, s = r * r;
    return 0.5 * log(2 * M_PI * r) +
           r * (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188))));
}

double lt_log_rising(double x, double n)
{
    return n * log(x + n) - lt_deviance(x, x + n) + lt_gamma_rest(x + n) - lt_gamma_rest(x);
}

double lt_digamma_rest(double x)
{
    double below = 0, y = x;
    while (y < 16)
        below += 1 / y++;
    const double s = 1 / (y * y);
    return (y > x ? log(y / x) : 0) - 0.5 / y - below -
           s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132))));
}

double lt_digamma(double x)
{
    return log(x) + lt_digamma_rest(x);
}

double lt_trigamma_rest(double x)
{
    double below = 0;
    while (x < 16) {
        below += 1 / (x * x * (x + 1));
        x++;
    }
    const double s = 1 / (x * x);
    return below + s * (0.5 + (1.0 / 6 - s * (1.0 / 30 - s * (1.0 / 42 - s / 30))) / x);
}

lt_tails lt_normal_tails(double z)
{
    return (lt_tails){0.5 * erfc(-z * M_SQRT1_2), 0.5 * erfc(z * M_SQRT1_2)};
}

/* Lugannani and Rice: Phi(w) + phi(w) (1 / w - 1 / u), with w^2 twice the deviance and u the
 * standardised point. `central` is the limit of the bracket at the mean. */
static lt_tails saddlepoint(double deviance, double u, double central)
{
    const double w = copysign(sqrt(2 * deviance), u);
    const double shift =
        exp(-deviance) / sqrt(2 * M_PI) * (fabs(w) < 1e-4 ? central : 1 / w - 1 / u);
    const lt_tails tails = lt_normal_tails(w);
    return (lt_tails){fmax(tails.lower + shift, 0), fmax(tails.upper - shift, 0)};
}

/* b0 + a1 / (b1 + a2 / (b2 + ...)) by Lentz's method. */
typedef struct fraction {
    double value, c, d;
} fraction;

static bool has_settled(fraction *f, double a, double b)
{
    f->d = 1 / (b + a * f->d);
    f->c = b + a / f->c;
    f->value *= f->c * f->d;
    return !(fabs(f->c * f->d - 1) > 1e-15);
}

double lt_gamma_log_kernel(double shape, double x)
{
    return -lt_deviance(shape, x) - lt_gamma_rest(shape);
}

lt_tails lt_gamma_tails(double shape, double x)
{
    if (x <= 0 || isinf(x))
        return (lt_tails){x > 0, x <= 0};
    if (shape >= LARGE_SHAPE)
        return saddlepoint(lt_deviance(shape, x), (x - shape) / sqrt(shape), 1 / (3 * sqrt(shape)));
    const double kernel = exp(lt_gamma_log_kernel(shape, x));
    if (x < shape + 1) {
        double term = 1, sum = 1;
        for (int k = 1; k < MOST_TERMS && term > 1e-17 * sum; k++)
            sum += term *= x / (shape + k);
        const double lower = fmin(kernel / shape * sum, 1);
        return (lt_tails){lower, 1 - lower};
    }
    fraction f = {x + 1 - shape, x + 1 - shape, 0};
    for (int k = 1; k < MOST_TERMS; k++) {
        if (has_settled(&f, k * (shape - k), x + 1 - shape + 2 * k))
            break;
    }
    return (lt_tails){1 - kernel / f.value, kernel / f.value};
}

static double beta_deviance(double a, double b, double x, double y)
{
    const double excess = a * y - b * x;
    return deviance_given_excess(a, (a + b) * x, excess) +
           deviance_given_excess(b, (a + b) * y, -excess);
}

double lt_beta_log_kernel(double a, double b, double x, double y)
{
    return lt_gamma_rest(a + b) - lt_gamma_rest(a) - lt_gamma_rest(b) - beta_deviance(a, b, x, y);
}

/* The even part of the usual continued fraction, written in x and y so that neither is lost. */
static double beta_lower(double a, double b, double x, double y)
{
    const double excess = a * y - b * x + 1, first = a * excess / (a + 1);
    fraction f = {first, first, 0};
    for (int m = 1; m < MOST_TERMS; m++) {
        const double odd = a + (2 * m - 1), part = m * (b - m) * x / odd;
        if (has_settled(&f, (a + (m - 1)) / odd * (a + b + (m - 1)) * x * part,
                        m + part + (a + m) / (odd + 2) * (excess + m * (1 + y))))
            break;
    }
    return fmin(exp(lt_beta_log_kernel(a, b, x, y)) / f.value, 1);
}

lt_tails lt_beta_tails(double a, double b, double x, double y)
{
    if (x <= 0 || y <= 0)
        return (lt_tails){x > 0, x <= 0};
    if (fmin(a, b) >= LARGE_SHAPE) {
        const double spread = sqrt(a / (a + b) * b);
        return saddlepoint(beta_deviance(a, b, x, y), (b * x - a * y) / spread,
                           (b - a) / (a + b) / (3 * spread));
    }
    if (x * (b + 1) < y * (a + 1)) {
        const double lower = beta_lower(a, b, x, y);
        return (lt_tails){lower, 1 - lower};
    }
    const double upper = beta_lower(b, a, y, x);
    return (lt_tails){1 - upper, upper};
}

/* The tails and log kernel at a gamma's x (when b is 0) or at a beta's odds. */
static lt_tails tails_at(double a, double b, double point, double *log_kernel)
{
    const double y = 1 / (1 + point), x = point * y;
    *log_kernel = b > 0 ? lt_beta_log_kernel(a, b, x, y) : lt_gamma_log_kernel(a, point);
    return b > 0 ? lt_beta_tails(a, b, x, y) : lt_gamma_tails(a, point);
}

/* Newton's method on the log of a tail against the log of the point, where it is concave. A step
 * that leaves what is known to bracket the answer is replaced by bisection. */
static double solve(double a, double b, lt_tails wanted)
{
    const bool lower = wanted.lower <= wanted.upper;
    const double target = lower ? wanted.lower : wanted.upper, side = lower ? -1 : 1;
    if (!(target > 0))
        return lower ? 0 : INFINITY;
    const double t = sqrt(-2 * log(target));
    const double z = t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t));
    const double spread = fmin(sqrt(1 / a + (b > 0 ? 1 / b : 0)), 1);
    double low = 1e-306, high = 1e306;
    double point = fmin(fmax((b > 0 ? a / b : a) * exp(side * z * spread), low), high);
    for (int i = 0; i < MOST_STEPS && high > low * (1 + 1e-15); i++) {
        double log_kernel;
        const lt_tails tails = tails_at(a, b, point, &log_kernel);
        const double tail = lower ? tails.lower : tails.upper, miss = log(tail / target);
        *(miss * side > 0 ? &low : &high) = point;
        const double next = point * exp(side * miss * exp(log(tail) - log_kernel));
        if (fabs(miss) < 1e-7 || next == point)
            return next;
        point = next > low && next < high ? next : sqrt(low) * sqrt(high);
    }
    return point < 1e-305 ? 0 : point > 1e305 ? INFINITY : point;
}

double lt_gamma_quantile(double shape, lt_tails tails)
{
    return solve(shape, 0, tails);
}

double lt_beta_quantile_odds(double a, double b, lt_tails tails)
{
    return solve(a, b, tails);
}
