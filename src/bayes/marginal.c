#include "bayes/marginal.h"

#include <math.h>

static lt_tails swapped(lt_tails tails)
{
    return (lt_tails){tails.upper, tails.lower};
}

double lt_marginal_mean(const lt_marginal *m)
{
    switch (m->kind) {
    case LT_MARGINAL_BETA:
        return m->a / (m->a + m->b);
    case LT_MARGINAL_GAMMA:
        return m->a / m->b;
    case LT_MARGINAL_INVERSE_GAMMA:
        return m->a > 1 ? m->b / (m->a - 1) : INFINITY;
    case LT_MARGINAL_PARETO:
        return m->a > 1 ? m->a * m->b / (m->a - 1) : INFINITY;
    case LT_MARGINAL_STUDENT:
        return m->a > 1 ? m->location : NAN;
    default:
        return m->location;
    }
}

double lt_marginal_sd(const lt_marginal *m)
{
    const double a = m->a, b = m->b;
    switch (m->kind) {
    case LT_MARGINAL_BETA:
        return sqrt(a / (a + b) * (b / (a + b)) / (a + b + 1));
    case LT_MARGINAL_GAMMA:
        return sqrt(a) / b;
    case LT_MARGINAL_INVERSE_GAMMA:
        return a > 2 ? b / (a - 1) / sqrt(a - 2) : INFINITY;
    case LT_MARGINAL_PARETO:
        return a > 2 ? b / (a - 1) * sqrt(a / (a - 2)) : INFINITY;
    case LT_MARGINAL_STUDENT:
        return a > 2 ? b * sqrt(a / (a - 2)) : INFINITY;
    default:
        return b;
    }
}

double lt_marginal_log_density(const lt_marginal *m, double x)
{
    const double a = m->a, b = m->b, z = (x - m->location) / b;
    switch (m->kind) {
    case LT_MARGINAL_BETA:
        return x > 0 && x < 1 ? lt_beta_log_kernel(a, b, x, 1 - x) - log(x * (1 - x)) : -INFINITY;
    case LT_MARGINAL_GAMMA:
        return x > 0 ? lt_gamma_log_kernel(a, b * x) - log(x) : -INFINITY;
    case LT_MARGINAL_INVERSE_GAMMA:
        return x > 0 ? lt_gamma_log_kernel(a, b / x) - log(x) : -INFINITY;
    case LT_MARGINAL_PARETO:
        return x >= b ? log(a / x) - a * log1p((x - b) / b) : -INFINITY;
    case LT_MARGINAL_NORMAL:
        return -0.5 * (z * z + log(2 * M_PI)) - log(b);
    case LT_MARGINAL_STUDENT:
        return lt_log_rising(a / 2, 0.5) - 0.5 * (log(a * M_PI) + (a + 1) * log1p(z * z / a)) -
               log(b);
    default:
        return NAN;
    }
}

static lt_tails student_tails(double df, double z)
{
    const double odds = z * z / df, y = 1 / (1 + odds);
    const double beyond = isinf(odds) ? 0 : 0.5 * lt_beta_tails(0.5, df / 2, odds * y, y).upper;
    return z < 0 ? (lt_tails){beyond, 1 - beyond} : (lt_tails){1 - beyond, beyond};
}

lt_tails lt_marginal_tails(const lt_marginal *m, double x)
{
    const double a = m->a, b = m->b;
    switch (m->kind) {
    case LT_MARGINAL_BETA:
        return lt_beta_tails(a, b, x, 1 - x);
    case LT_MARGINAL_GAMMA:
        return lt_gamma_tails(a, b * x);
    case LT_MARGINAL_INVERSE_GAMMA:
        return swapped(lt_gamma_tails(a, x > 0 ? b / x : INFINITY));
    case LT_MARGINAL_PARETO: {
        const double log_upper = x > b ? -a * log1p((x - b) / b) : 0;
        return (lt_tails){-expm1(log_upper), exp(log_upper)};
    }
    case LT_MARGINAL_NORMAL:
        return lt_normal_tails((x - m->location) / b);
    case LT_MARGINAL_STUDENT:
        return student_tails(a, (x - m->location) / b);
    default:
        return (lt_tails){NAN, NAN};
    }
}

double lt_marginal_quantile(const lt_marginal *m, lt_tails tails)
{
    const double a = m->a, b = m->b, beyond = 2 * fmin(tails.lower, tails.upper);
    const double scale = tails.lower < tails.upper ? -b : b;
    const lt_tails folded = {1 - beyond, beyond};
    switch (m->kind) {
    case LT_MARGINAL_BETA:
        return 1 / (1 + 1 / lt_beta_quantile_odds(a, b, tails));
    case LT_MARGINAL_GAMMA:
        return lt_gamma_quantile(a, tails) / b;
    case LT_MARGINAL_INVERSE_GAMMA:
        return b / lt_gamma_quantile(a, swapped(tails));
    case LT_MARGINAL_PARETO:
        return b * pow(tails.upper, -1 / a);
    case LT_MARGINAL_NORMAL:
        return m->location + scale * sqrt(2 * lt_gamma_quantile(0.5, folded));
    case LT_MARGINAL_STUDENT:
        return m->location + scale * sqrt(a * lt_beta_quantile_odds(0.5, a / 2, folded));
    default:
        return NAN;
    }
}

/* Stein's kernel: times the density at x, it is E[mean - X; X <= x]. */
static double stein_kernel(const lt_marginal *m, double x)
{
    const double a = m->a, b = m->b, offset = x - m->location;
    switch (m->kind) {
    case LT_MARGINAL_BETA:
        return x * (1 - x) / (a + b);
    case LT_MARGINAL_GAMMA:
        return x / b;
    case LT_MARGINAL_INVERSE_GAMMA:
        return x * x / (a - 1);
    case LT_MARGINAL_PARETO:
        return x * (x - b) / (a - 1);
    case LT_MARGINAL_STUDENT:
        return (a * b * b + offset * offset) / (a - 1);
    default:
        return b * b;
    }
}

lt_tails lt_marginal_shortfalls(const lt_marginal *m, double x)
{
    const double excess = x - lt_marginal_mean(m), density = exp(lt_marginal_log_density(m, x));
    const double shared = density > 0 && isfinite(density) ? density * stein_kernel(m, x) : 0;
    const lt_tails tails = lt_marginal_tails(m, x);
    return (lt_tails){fmax(shared + excess * tails.lower, 0),
                      fmax(shared - excess * tails.upper, 0)};
}
