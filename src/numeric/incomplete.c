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

/* It steps down from the y = x + a whole number from which the series holds. */
double lt_digamma_rest(double x)
{
    double y = x, below = 0;
    while (y < 16)
        below += 1 / y++;
    const double s = 1 / (y * y);
    const double rest =
        -0.5 / y - below -
        s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132))));
    return (y > x ? log(y / x) : 0) + rest;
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

static lt_tails gamma_tails(double shape, double x, double kernel)
{
    if (x <= 0 || isinf(x))
        return (lt_tails){x > 0, x <= 0};
    if (shape >= LARGE_SHAPE)
        return saddlepoint(lt_deviance(shape, x), (x - shape) / sqrt(shape), 1 / (3 * sqrt(shape)));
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

lt_tails lt_gamma_tails(double shape, double x)
{
    return gamma_tails(shape, x, exp(lt_gamma_log_kernel(shape, x)));
}

static double beta_deviance(double a, double b, double x, double y)
{
    const double excess = a * y - b * x;
    return deviance_given_excess(a, (a + b) * x, excess) +
           deviance_given_excess(b, (a + b) * y, -excess);
}

static double beta_constant(double a, double b)
{
    return lt_gamma_rest(a + b) - lt_gamma_rest(a) - lt_gamma_rest(b);
}

double lt_beta_log_kernel(double a, double b, double x, double y)
{
    return beta_constant(a, b) - beta_deviance(a, b, x, y);
}

/* The even part of the usual continued fraction, written in x and y so that neither is lost. */
static double beta_lower(double a, double b, double x, double y, double kernel)
{
    const double excess = a * y - b * x + 1, first = a * excess / (a + 1);
    fraction f = {first, first, 0};
    for (int m = 1; m < MOST_TERMS; m++) {
        const double odd = a + (2 * m - 1), part = m * (b - m) * x / odd;
        if (has_settled(&f, (a + (m - 1)) / odd * (a + b + (m - 1)) * x * part,
                        m + part + (a + m) / (odd + 2) * (excess + m * (1 + y))))
            break;
    }
    return fmin(kernel / f.value, 1);
}

static lt_tails beta_tails(double a, double b, double x, double y, double kernel)
{
    if (x <= 0 || y <= 0)
        return (lt_tails){x > 0, x <= 0};
    if (fmin(a, b) >= LARGE_SHAPE) {
        const double spread = sqrt(a / (a + b) * b);
        return saddlepoint(beta_deviance(a, b, x, y), (b * x - a * y) / spread,
                           (b - a) / (a + b) / (3 * spread));
    }
    if (x * (b + 1) < y * (a + 1)) {
        const double lower = beta_lower(a, b, x, y, kernel);
        return (lt_tails){lower, 1 - lower};
    }
    const double upper = beta_lower(b, a, y, x, kernel);
    return (lt_tails){1 - upper, upper};
}

lt_tails lt_beta_tails(double a, double b, double x, double y)
{
    return beta_tails(a, b, x, y, exp(lt_beta_log_kernel(a, b, x, y)));
}

/* The log density of the log of a gamma's x (when b is 0) or of a beta's odds, with its first two
 * derivatives, and the tails there. */
typedef struct sounding {
    double log_kernel, slope, bend;
    lt_tails tails;
} sounding;

static sounding sound(double a, double b, double constant, double point)
{
    if (b == 0) {
        const double log_kernel = constant - lt_deviance(a, point);
        return (sounding){log_kernel, a - point, -point, gamma_tails(a, point, exp(log_kernel))};
    }
    const double y = 1 / (1 + point), x = point * y;
    const double log_kernel = constant - beta_deviance(a, b, x, y);
    return (sounding){log_kernel, a * y - b * x, -(a + b) * x * y,
                      beta_tails(a, b, x, y, exp(log_kernel))};
}

/* The quantile whose normal score is z: by Cornish and Fisher's expansion of its log, in which the
 * polygamma functions are as at large shapes; roughly at small ones. */
static double first_guess(double a, double b, double z)
{
    if (a < 2 || (b > 0 && b < 2) || z * z > 4 * (b > 0 ? fmin(a, b) : a))
        return (b > 0 ? a / b : a) * exp(z * fmin(sqrt(1 / a + (b > 0 ? 1 / b : 0)), 1));
    const double p = 1 / (a - 0.5), q = b > 0 ? 1 / (b - 0.5) : 0;
    const double cubes = p * p * p + q * q * q, variance = p + q - cubes / 12, sd = sqrt(variance);
    const double skew = (q * q - p * p) / (variance * sd),
                 excess = 2 * cubes / (variance * variance);
    const double score = z + skew * (z * z - 1) / 6 +
                         z * (excess * (z * z - 3) / 24 - skew * skew * (2 * z * z - 5) / 36);
    return (b > 0 ? q : 1) / p * exp((p * p - q * q) / 24 + sd * score);
}

/* Newton's method on the log of a tail against the log of the point, where it is concave, with two
 * more terms of the inverse series once they are small. A step that leaves what is known to bracket
 * the answer is replaced by bisection. */
static double solve(double a, double b, lt_tails wanted)
{
    const bool lower = wanted.lower <= wanted.upper;
    const double target = lower ? wanted.lower : wanted.upper, side = lower ? -1 : 1;
    if (!(target > 0))
        return lower ? 0 : INFINITY;
    /* Abramowitz and Stegun 26.2.23. */
    const double t = sqrt(-2 * log(target));
    const double z = t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                             (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    const double constant = b > 0 ? beta_constant(a, b) : -lt_gamma_rest(a);
    double low = 1e-306, high = 1e306, point = fmin(fmax(first_guess(a, b, side * z), low), high);
    for (int i = 0; i < MOST_STEPS && high > low * (1 + 1e-15); i++) {
        const sounding at = sound(a, b, constant, point);
        const double tail = lower ? at.tails.lower : at.tails.upper, miss = log(tail / target);
        *(miss * side > 0 ? &low : &high) = point;
        const double step = side * miss * exp(log(tail) - at.log_kernel);
        const double turn = step * at.slope + miss, curve = step * step * at.bend;
        const double size = fabs(miss) + fabs(step) + fabs(turn) + sqrt(-curve);
        const double series = 1 - turn / 2 + (turn * (2 * turn - miss) - curve) / 6;
        const double next = point * exp(size < 1 ? step * series : step);
        if (fabs(miss) < 1e-7 || size < 2e-3 || next == point)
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
