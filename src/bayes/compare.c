/* Two independent posteriors, compared by quadrature.
 *
 * Each answer is the mean, over the narrower variable x, of a closed form in the wider one at a
 * point slope x + shift. The mean is taken by the tanh-sinh rule over x's quantiles, which copes
 * with heavy tails and infinite densities, and only where that point is inside the wider one's
 * support, so that the integrand has no kink. */
#include "base/error.h"
#include "bayes/summary.h"

#include <math.h>

enum { HALF_NODES = 52, N_NODES = 2 * HALF_NODES + 1, MOST_STEPS = 200 };
#define NODE_STEP (1.0 / 16)
#define NEGLIGIBLE 1e-15

typedef struct quadrature {
    lt_marginal narrow, wide;
    double below, above; /* the narrow one's probability on either side of the nodes */
    bool placed;
    double nodes[N_NODES], weights[N_NODES];
} quadrature;

static void place_nodes(quadrature *q, double slope, double shift)
{
    const double low = lt_marginal_quantile(&q->wide, (lt_tails){0, 1});
    const double high = lt_marginal_quantile(&q->wide, (lt_tails){1, 0});
    double below = lt_marginal_tails(&q->narrow, (low - shift) / slope).lower;
    double above = lt_marginal_tails(&q->narrow, (high - shift) / slope).upper;
    below = below > NEGLIGIBLE ? below : 0;
    above = above > NEGLIGIBLE ? above : 0;
    if (q->placed && below == q->below && above == q->above)
        return;
    q->placed = true, q->below = below, q->above = above;
    const double span = fmax(1 - below - above, 0);
    for (int i = 0; i < N_NODES; i++) {
        const double t = (i - HALF_NODES) * NODE_STEP, odds = exp(M_PI * sinh(t));
        const double v = 1 / (1 + odds), u = odds * v;
        q->weights[i] = span * NODE_STEP * M_PI * cosh(t) * u * v;
        q->nodes[i] =
            lt_marginal_quantile(&q->narrow, (lt_tails){below + span * u, above + span * v});
    }
}

/* P(wide <= slope narrow + shift), and its complement. */
static lt_tails tails_of(quadrature *q, double slope, double shift)
{
    place_nodes(q, slope, shift);
    lt_tails sum = {q->above, q->below};
    for (int i = 0; i < N_NODES; i++) {
        const lt_tails tails = lt_marginal_tails(&q->wide, slope * q->nodes[i] + shift);
        sum.lower += q->weights[i] * tails.lower;
        sum.upper += q->weights[i] * tails.upper;
    }
    return (lt_tails){sum.lower / (sum.lower + sum.upper), sum.upper / (sum.lower + sum.upper)};
}

/* A quantile of wide - narrow, or with `ratio` of log(wide / narrow). Quantiles of the two bound
 * it; then the Illinois method closes in, on the log odds. */
static double quantile_of(quadrature *q, bool ratio, double p)
{
    double ends[2], misses[2];
    for (int side = 0; side < 2; side++) {
        const double tail = (side ? 1 - p : p) / 2;
        const lt_tails small = {tail, 1 - tail}, large = {1 - tail, tail};
        const double wide = lt_marginal_quantile(&q->wide, side ? large : small);
        const double narrow = lt_marginal_quantile(&q->narrow, side ? small : large);
        ends[side] = ratio ? fmax(fmin(log(wide) - log(narrow), 700), -700) : wide - narrow;
        misses[side] = NAN;
    }
    double x = ends[0];
    for (int i = 0, last = -1; i < MOST_STEPS && ends[0] < ends[1]; i++) {
        x = ends[0] + (ends[1] - ends[0]) * misses[0] / (misses[0] - misses[1]);
        if (!(x > ends[0] && x < ends[1]))
            x = ends[0] / 2 + ends[1] / 2;
        const lt_tails tails = ratio ? tails_of(q, exp(x), 0) : tails_of(q, 1, x);
        const double miss = log(tails.lower / tails.upper * (1 - p) / p);
        if (fabs(miss) < 1e-10 || x == ends[0] || x == ends[1])
            break;
        const int side = miss > 0;
        if (side == last)
            misses[!side] /= 2;
        ends[side] = x, misses[side] = miss, last = side;
    }
    return x;
}

/* E max(narrow - wide, 0) as `lower`, and E max(wide - narrow, 0) as `upper`. Beyond the nodes the
 * wide one is always on the same side, so there the narrow one's own partial means serve. */
static lt_tails losses_of(quadrature *q)
{
    const double mean = lt_marginal_mean(&q->wide), gap = mean - lt_marginal_mean(&q->narrow);
    if (!isfinite(gap))
        return (lt_tails){gap < 0 ? INFINITY : NAN, gap > 0 ? INFINITY : NAN};
    place_nodes(q, 1, 0);
    lt_tails sum = {0, 0};
    for (int i = 0; i < N_NODES; i++) {
        const lt_tails shortfalls = lt_marginal_shortfalls(&q->wide, q->nodes[i]);
        sum.lower += q->weights[i] * shortfalls.lower;
        sum.upper += q->weights[i] * shortfalls.upper;
    }
    if (q->below > 0) {
        const double low = lt_marginal_quantile(&q->wide, (lt_tails){0, 1});
        sum.upper += q->below * (mean - low) + lt_marginal_shortfalls(&q->narrow, low).lower;
    }
    if (q->above > 0) {
        const double high = lt_marginal_quantile(&q->wide, (lt_tails){1, 0});
        sum.lower += q->above * (high - mean) + lt_marginal_shortfalls(&q->narrow, high).upper;
    }
    /* The larger loss follows from the smaller. */
    return gap > 0 ? (lt_tails){sum.lower, sum.lower + gap}
                   : (lt_tails){sum.upper - gap, sum.upper};
}

/* The distance between the quartiles, or between their logs. */
static double width_of(const lt_marginal *m, bool logs)
{
    const double low = lt_marginal_quantile(m, (lt_tails){0.25, 0.75});
    const double high = lt_marginal_quantile(m, (lt_tails){0.75, 0.25});
    return logs ? log(high) - log(low) : high - low;
}

/* Returns 1 if b is the wide one, and otherwise -1. */
static double arrange(quadrature *q, const lt_marginal *a, const lt_marginal *b, bool logs)
{
    const bool b_is_wide = width_of(b, logs) >= width_of(a, logs);
    q->narrow = b_is_wide ? *a : *b;
    q->wide = b_is_wide ? *b : *a;
    q->placed = false;
    return b_is_wide ? 1 : -1;
}

/* Both are moved, and betas mirrored, so that their digits are spent on the difference. Returns -1
 * after mirroring. */
static double recentre(lt_marginal *a, lt_marginal *b)
{
    if (a->kind >= LT_MARGINAL_NORMAL && b->kind >= LT_MARGINAL_NORMAL) {
        b->location -= a->location;
        a->location = 0;
    }
    if (a->kind != LT_MARGINAL_BETA || b->kind != a->kind || fmin(a->a, b->a) <= fmin(a->b, b->b))
        return 1;
    *a = (lt_marginal){a->kind, a->b, a->a, 0};
    *b = (lt_marginal){b->kind, b->b, b->a, 0};
    return -1;
}

static void compare(lt_marginal a, lt_marginal b, double tail, latens_comparison *out)
{
    quadrature q;
    out->difference = lt_marginal_mean(&b) - lt_marginal_mean(&a);
    out->lift = out->lift_lower = out->lift_upper = NAN;
    if (a.kind < LT_MARGINAL_NORMAL && b.kind < LT_MARGINAL_NORMAL) {
        const double sign = arrange(&q, &a, &b, true);
        out->lift = expm1(sign * quantile_of(&q, true, 0.5));
        out->lift_lower = expm1(sign * quantile_of(&q, true, sign > 0 ? tail : 1 - tail));
        out->lift_upper = expm1(sign * quantile_of(&q, true, sign > 0 ? 1 - tail : tail));
    }
    double sign = recentre(&a, &b);
    sign *= arrange(&q, &a, &b, false);
    const lt_tails order = tails_of(&q, 1, 0), losses = losses_of(&q);
    out->prob_greater = sign > 0 ? order.upper : order.lower;
    out->loss_a = sign > 0 ? losses.upper : losses.lower;
    out->loss_b = sign > 0 ? losses.lower : losses.upper;
    out->difference_lower = sign * quantile_of(&q, false, sign > 0 ? tail : 1 - tail);
    out->difference_upper = sign * quantile_of(&q, false, sign > 0 ? 1 - tail : tail);
}

/* Whether a share of the probability that matters lies beyond the range of doubles. */
static bool is_too_vague(const lt_marginal *m)
{
    const double shape = m->kind == LT_MARGINAL_BETA ? fmin(m->a, m->b) : m->a;
    return m->kind != LT_MARGINAL_NORMAL && shape < 0.02;
}

latens_status latens_bayes_compare(const latens_prior *a, const latens_prior *b,
                                   const char *component, double level, latens_comparison *result,
                                   latens_error *error)
{
    lt_marginal first, second;
    latens_status status = lt_check_level(level, error);
    if (!status)
        status = lt_prior_marginal(a, component, &first, error);
    if (!status)
        status =
            lt_prior_marginal(b, component ? component : *a->layout.components, &second, error);
    if (!status && is_too_vague(&first) && is_too_vague(&second))
        status = lt_fail(error, LATENS_LIMIT,
                         "both posteriors have a shape below 0.02, so they reach beyond the range "
                         "of doubles; use a less extreme prior");
    if (!status)
        compare(first, second, (1 - level) / 2, result);
    return status;
}
