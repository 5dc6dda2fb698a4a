/* p(x) = exp(k cos(x - mean)) / (2 pi I0(k)), with k the concentration. Draws lie in [-pi, pi];
 * the density takes any angle. */
#include "dist/fitting.h"
#include "dist/rejection.h"

/* Best and Fisher, "Efficient simulation of the von Mises distribution" (1979), restated in
 * x = tan(angle / 2) so that nothing cancels at any k. Their r enters as h = k (r - 1); the wrapped
 * Cauchy candidate is x = sqrt(h / (h + 2 k)) tan(pi (u - 1/2)), and is accepted with probability
 * c exp(1 - c), where c = k (r - cos(angle)). a is k and b is h. */
LT_INLINE vec_mask propose(trial *t)
{
    vec k = t->a, h = t->b, turn = t->u - 0.5;
    t->x = vec_sqrt(0.5 * h / (0.5 * h + k)) * vec_sin_pi_central(turn) /
           vec_sin_pi_central(0.5 - vec_abs(turn));
    vec square = t->x * t->x, c = h + k * (2 * square / (1 + square));
    return vec_le(t->v, c * vec_exp(1 - c));
}

static void sample(const lt_dist_span *span)
{
    const input mean = span_arg(span, 0), concentration = span_arg(span, 1);
    const output out = span_out(span, 0);
    queue all;
    all.n = 0;
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec k = get(concentration, i), h = 0.5 + 0.5 / (vec_sqrt(1 + 4 * k * k) + 2 * k);
        queue_add(&all, i, out.n, mask_first(VEC_LANES), k, h);
    }
    sample_by_rejection(&all, span->source, propose, out);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec angle = get(mean, i) + 2 * vec_atan(get_back(out, i));
        put(out, i, angle - 2 * M_PI * vec_round(angle / (2 * M_PI)));
    }
}

/* log(2 pi I0(k) exp(-k)): the power series below 20 and the asymptotic one from there on. */
static vec log_normaliser(vec k)
{
    vec_mask small = vec_lt(k, vec_splat(20));
    vec sum = vec_splat(1), asymptotic = sum;
    if (mask_any(small)) {
        LT_UNROLL
        for (int j = 36; j > 0; j--)
            sum = vec_fma(sum, k * k * (0.25 / (j * j)), vec_splat(1));
        sum = 2 * M_PI * sum * vec_exp(-k);
    }
    if (!mask_all(small)) {
        vec inverse = 1 / k;
        LT_UNROLL
        for (int j = 24; j > 0; j--)
            asymptotic =
                vec_fma(asymptotic, inverse * ((j - 0.5) * (j - 0.5) / (2 * j)), vec_splat(1));
        asymptotic *= LT_SQRT_2PI * vec_sqrt(inverse);
    }
    return vec_log(vec_select(small, sum, asymptotic));
}

/* cos(d) - 1 = -2 sin(d / 2)^2 */
static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), mean = span_arg(span, 0), k = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(k, i))
            constant = -log_normaliser(get(k, i));
        vec turns = (get(x, i) - get(mean, i)) / (2 * M_PI);
        vec sine = vec_sin_pi_central(turns - vec_round(turns));
        put(out, i, constant - get(k, i) * (2 * sine * sine));
    }
}

/* ---- Fixed parameters ---- */

enum { MEAN, CONCENTRATION };
enum { HALF_SINE, HALF_COSINE, CONSTANT, N_DERIVED };
/* With d = x - mean: the sums of w, w sin d and w (1 - cos d). */
enum { TOTAL, SINES, SHORTFALL, N_STATISTICS };

/* The Gauss-Legendre rule on [0, 1]. */
enum { N_NODES = 24 };
static const double nodes[N_NODES] = {
    0.0024063900014893447, 0.012635722014345263, 0.0308627239986336,  0.056792236497799464,
    0.08999900701304853,   0.12993790421072282,  0.17595317403151223, 0.22728926430558022,
    0.28310324618697746,   0.3424786601519183,   0.40444056626319186, 0.4679715535686972,
    0.5320284464313028,    0.5955594337368082,   0.6575213398480817,  0.7168967538130225,
    0.7727107356944198,    0.8240468259684878,   0.8700620957892772,  0.9100009929869515,
    0.9432077635022005,    0.9691372760013663,   0.9873642779856547,  0.9975936099985107};
static const double node_weights[N_NODES] = {
    0.006170614899994345, 0.01426569431446678,  0.022138719408709706, 0.02964929245771818,
    0.03667324070554008,  0.0430950807659766,   0.04880932605205696,  0.05372213505798278,
    0.05775283402686276,  0.06083523646390165,  0.06291872817341412,  0.06396909767337601,
    0.06396909767337601,  0.06291872817341412,  0.06083523646390165,  0.05775283402686276,
    0.05372213505798278,  0.04880932605205696,  0.0430950807659766,   0.03667324070554008,
    0.02964929245771818,  0.022138719408709706, 0.01426569431446678,  0.006170614899994345};

/* With h(d) = 1 - cos d: the integrals of f, f h and f h^2 from `from` to `to`, for
 * f = exp(-k (h(d) - h(from))) and 0 <= from <= to <= pi. It stops where f is below rounding. */
static void integrate(double k, double from, double to, double integrals[3])
{
    const double sine = sin(from / 2), last = sine * sine + 19 / k;
    const double width = (last < 1 ? fmin(2 * asin(sqrt(last)), to) : to) - from;
    vec sums[3] = {0};
    for (size_t i = 0; i < N_NODES; i += VEC_LANES) {
        const vec half = vec_sin_pi_central((from + width * vec_load(nodes + i)) / (2 * M_PI)),
                  h = 2 * half * half;
        const vec weight =
            width * vec_load(node_weights + i) * vec_exp(-2 * k * (half - sine) * (half + sine));
        add_terms(h, weight, (vec[]){vec_splat(1), h, h * h}, 3, sums);
    }
    integrals[0] = integrals[1] = integrals[2] = 0;
    add_totals(sums, 3, integrals);
}

/* Of 1 - cos d. */
static lt_dist_moments shortfall_at(double k)
{
    double integrals[3];
    integrate(k, 0, M_PI, integrals);
    const double mean = integrals[1] / integrals[0];
    return (lt_dist_moments){mean, integrals[2] / integrals[0] - mean * mean};
}

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    derived[HALF_SINE] = sin(parameters[MEAN] / 2);
    derived[HALF_COSINE] = cos(parameters[MEAN] / 2);
    derived[CONSTANT] = -log_normaliser(vec_splat(parameters[CONCENTRATION]))[0];
    return true;
}

/* The sine and cosine of half the angle, up to a common sign. */
static void share(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared)
{
    (void)any;
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        const vec turns = get(rows_column(rows, 0), i) * (0.5 * M_1_PI),
                  part = turns - vec_floor(turns + 0.5);
        put((output){shared, rows->n}, i, vec_sin_pi_central(part));
        put((output){shared + rows->n, rows->n}, i, vec_cos_pi_central(part));
    }
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const input sines = rows_shared(rows, 0), cosines = rows_shared(rows, 1);
    const double sine = fixed->derived[HALF_SINE], cosine = fixed->derived[HALF_COSINE];
    const vec constant = vec_splat(fixed->derived[CONSTANT]),
              k = vec_splat(fixed->parameters[CONCENTRATION]);
    for (size_t i = 0; i < sines.n; i += VEC_LANES) {
        const vec half = get(sines, i) * cosine - get(cosines, i) * sine;
        put_score((output){out, sines.n}, i, add,
                  zero_where_missing(half, vec_fma(-2 * half * half, k, constant)));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    const input sines = rows_shared(rows, 0), cosines = rows_shared(rows, 1);
    const double sine = current->derived[HALF_SINE], cosine = current->derived[HALF_COSINE];
    vec sums[N_STATISTICS] = {0};
    for (size_t i = 0; i < sines.n; i += VEC_LANES) {
        const vec s = get(sines, i), c = get(cosines, i), half = s * cosine - c * sine;
        add_terms(half, get_weights(weights, sines.n, i),
                  (vec[]){vec_splat(1), 2 * half * (c * cosine + s * sine), 2 * half * half},
                  N_STATISTICS, sums);
    }
    add_totals(sums, N_STATISTICS, statistics);
}

/* The resultant has the length 1 - shortfall. Newton's method is on 1 / shortfall, which is nearly
 * linear in the concentration. */
static double concentration_with(double length, double shortfall)
{
    double k = length * (2 - length * length) / (shortfall * (1 + length)), step = k;
    for (int round = 0; round < 12 && fabs(step) > 1e-8 * k && k > 1e-6; round++) {
        const lt_dist_moments here = shortfall_at(k);
        step = here.mean * (here.mean / shortfall - 1) / here.variance;
        k += step;
    }
    return k;
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)centre, (void)work;
    if (!(statistics[TOTAL] > 0))
        return LT_DIST_FIT_EMPTY;
    const double sine = statistics[SINES] / statistics[TOTAL],
                 short_by = statistics[SHORTFALL] / statistics[TOTAL];
    const double length = hypot(sine, 1 - short_by), least = least_variation(sd_floor, 1);
    const double shortfall = (short_by * (2 - short_by) - sine * sine) / (1 + length);
    const bool floored = !(shortfall > least * least / 2);
    parameters[MEAN] = remainder(current->parameters[MEAN] + atan2(sine, 1 - short_by), 2 * M_PI);
    parameters[CONCENTRATION] =
        floored ? 1 / (least * least) : concentration_with(length, shortfall);
    return floored ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const double k = current->parameters[CONCENTRATION];
    const lt_dist_moments shortfall = shortfall_at(k);
    slope[MEAN] = k * statistics[SINES];
    slope[CONCENTRATION] = statistics[TOTAL] * shortfall.mean - statistics[SHORTFALL];
    information[MEAN] = fmax(statistics[TOTAL] * k * (1 - shortfall.mean), k > 0 ? 0.1 : 0);
    information[CONCENTRATION] = statistics[TOTAL] * shortfall.variance;
}

/* The mean direction, and -2 log of the resultant's length. */
static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double k = fixed->parameters[CONCENTRATION];
    return (lt_dist_moments){remainder(fixed->parameters[MEAN], 2 * M_PI),
                             -2 * (k < 1e-6 ? log(k / 2) : log1p(-shortfall_at(k).mean))};
}

/* The log probability of the arc between two angles from the mean. It is cut wherever the density
 * turns. */
static double log_arc(const lt_dist_fixed *fixed, double from, double to)
{
    const double k = fixed->parameters[CONCENTRATION];
    double top = -INFINITY, sum = 0;
    for (int half_turn = -2; half_turn < 2; half_turn++) {
        const double low = fmax(from, half_turn * M_PI), high = fmin(to, (half_turn + 1) * M_PI);
        if (!(low < high))
            continue;
        const double near = fabs(remainder(half_turn % 2 ? high : low, 2 * M_PI));
        const double peak = -2 * k * sin(near / 2) * sin(near / 2), new_top = fmax(top, peak);
        double integrals[3];
        integrate(k, near, near + (high - low), integrals);
        sum = sum * exp(top - new_top) + integrals[0] * exp(peak - new_top);
        top = new_top;
    }
    return top + log(sum) + fixed->derived[CONSTANT];
}

/* The circle is cut at pi. */
static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    const double mean = remainder(fixed->parameters[MEAN], 2 * M_PI),
                 x = remainder(point->x, 2 * M_PI);
    const double below = log_arc(fixed, -M_PI - mean, x - mean),
                 above = log_arc(fixed, x - mean, M_PI - mean);
    return (lt_dist_tails){exp(below), exp(above), fmin(below, above)};
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .n_derived = N_DERIVED,
    .share = share,
    .n_statistics = N_STATISTICS,
    .accumulates_shared = true,
    .prepare = prepare,
    .score = score,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_von_mises) = {
    .name = "von_mises",
    .n_parameters = 2,
    .parameters = {{"mean", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"concentration", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};
