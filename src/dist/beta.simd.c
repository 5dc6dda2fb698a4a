/* X / (X + Y) for X ~ gamma(a) and Y ~ gamma(b). */
#include "dist/draws.h"
#include "dist/fitting.h"

void LT_KERNEL(lt_draw_beta)(input a, input b, lt_source source, output out)
{
    SPAN_BUFFER buffers[3][LT_DIST_SPAN];
    const output other = {buffers[0], out.n}, log_a = {buffers[1], out.n},
                 log_b = {buffers[2], out.n};
    bool small_a = LT_KERNEL(lt_draw_gamma_parts)(a, source, out, log_a);
    bool small_b = LT_KERNEL(lt_draw_gamma_parts)(b, source_part(source, 1), other, log_b);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get_back(out, i), y = get_back(other, i);
        if (small_a || small_b) {
            vec lead = get_log_factor(small_a, log_a, i) - get_log_factor(small_b, log_b, i);
            vec shrink = vec_exp(-vec_abs(lead));
            x = vec_select(vec_lt(lead, vec_zero()), x * shrink, x);
            y = vec_select(vec_lt(lead, vec_zero()), y, y * shrink);
        }
        put(out, i, x / (x + y));
    }
}

static void sample(const lt_dist_span *span)
{
    LT_KERNEL(lt_draw_beta)(span_arg(span, 0), span_arg(span, 1), span->source, span_out(span, 0));
}

/* The density of the two gammas, at rate a + b, given that their sum is 1. */
static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), first = span_arg(span, 0), second = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get(value, i), a = get(first, i), b = get(second, i);
        if (is_new(first, i) || second.varies)
            constant = vec_gamma_constant(a) + vec_gamma_constant(b) - vec_gamma_constant(a + b);
        put(out, i, constant + vec_gamma_kernel(a, a + b, x) + vec_gamma_kernel(b, a + b, 1 - x));
    }
}

/* ---- Fixed parameters ---- */

/* The sums of w, w log x and w log(1 - x). */
enum { TOTAL, LOGS, N_STATISTICS = 3 };

/* With both parameters above this, the statistics no longer resolve the spread. */
#define COLLAPSED 1e10

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    const double less = fmin(parameters[0], parameters[1]),
                 more = fmax(parameters[0], parameters[1]);
    *derived = lt_log_rising(more, less) - lt_gamma_rest(less) - less * (log(less) - 1);
    return true;
}

static void share(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared)
{
    share_logs(any, rows, shared);
    for (size_t i = 0; i < rows->n; i += VEC_LANES)
        put((output){shared + rows->n, rows->n}, i, vec_log1p(-get(rows_column(rows, 0), i)));
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const double a = fixed->parameters[0], b = fixed->parameters[1];
    if (fmin(a, b) > PLAIN_SHAPE_LIMIT) {
        LT_KERNEL(lt_dist_kernels).score(fixed, rows, add, out);
        return;
    }
    const input logs = rows_shared(rows, 0), rest_logs = rows_shared(rows, 1);
    const vec constant = vec_splat(*fixed->derived);
    for (size_t i = 0; i < logs.n; i += VEC_LANES) {
        const vec log_x = get(logs, i),
                  rest = add_log_power(vec_splat(b - 1), get(rest_logs, i), constant);
        put_score((output){out, logs.n}, i, add,
                  zero_where_missing(log_x, add_log_power(vec_splat(a - 1), log_x, rest)));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)current, (void)centre;
    const input logs = rows_shared(rows, 0), rest_logs = rows_shared(rows, 1);
    vec sums[N_STATISTICS] = {0};
    for (size_t i = 0; i < logs.n; i += VEC_LANES)
        add_terms(get(logs, i), get_weights(weights, logs.n, i),
                  (vec[]){vec_splat(1), get(logs, i), get(rest_logs, i)}, N_STATISTICS, sums);
    add_totals(sums, N_STATISTICS, statistics);
}

/* The slope by one parameter and its information, for each unit of weight. */
static double unit_slope(double own, double other, double mean_log)
{
    return mean_log + log1p(other / own) + lt_digamma_rest(own + other) - lt_digamma_rest(own);
}

static double unit_information(double own, double other)
{
    return other / (own + other) / own + lt_trigamma_rest(own) - lt_trigamma_rest(own + other);
}

/* Newton's method; the log-likelihood is concave. The determinant's leading terms cancel, and are
 * left out. */
static void solve(const double mean_logs[2], double *parameters)
{
    double change = 1;
    for (int round = 0; round < 60 && change > 1e-8; round++) {
        const double a = parameters[0], b = parameters[1], sum = a + b;
        const double rest_a = lt_trigamma_rest(a), rest_b = lt_trigamma_rest(b),
                     rest = lt_trigamma_rest(sum), cross = 1 / sum + rest;
        const double determinant = (rest_a * a / b + rest_b * b / a) / sum + rest_a * rest_b -
                                   rest * (1 / a + 1 / b + rest_a + rest_b);
        const double by_a = unit_slope(a, b, mean_logs[0]), by_b = unit_slope(b, a, mean_logs[1]);
        const double step_a = (unit_information(b, a) * by_a + cross * by_b) / determinant / a,
                     step_b = (unit_information(a, b) * by_b + cross * by_a) / determinant / b;
        const double share = 1 / fmax(1, -1.5 * fmin(step_a, step_b));
        change = fabs(step_a) + fabs(step_b);
        if (!isfinite(change))
            return;
        parameters[0] *= 1 + share * step_a;
        parameters[1] *= 1 + share * step_b;
    }
}

/* The geometric means of x and 1 - x fall short of 1 by about 1 / (2 (a + b)). */
static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)current, (void)centre, (void)sd_floor, (void)work;
    if (!(statistics[TOTAL] > 0))
        return LT_DIST_FIT_EMPTY;
    const double mean_logs[] = {statistics[LOGS] / statistics[TOTAL],
                                statistics[LOGS + 1] / statistics[TOTAL]};
    const double less = exp(fmin(mean_logs[0], mean_logs[1])),
                 gap = -expm1(fmax(mean_logs[0], mean_logs[1])) - less;
    const bool floored = !(2 * gap * COLLAPSED > less);
    for (size_t p = 0; p < 2; p++)
        parameters[p] = 0.5 + exp(mean_logs[p]) * (floored ? COLLAPSED / less : 0.5 / gap);
    if (!floored)
        solve(mean_logs, parameters);
    return floored ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    for (size_t p = 0; p < 2; p++) {
        const double own = current->parameters[p], other = current->parameters[1 - p];
        slope[p] = statistics[LOGS + p] + statistics[TOTAL] * unit_slope(own, other, 0);
        information[p] = statistics[TOTAL] * unit_information(own, other);
    }
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double a = fixed->parameters[0], b = fixed->parameters[1], mean = a / (a + b);
    return (lt_dist_moments){mean, mean * b / (a + b) / (a + b + 1)};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return lt_dist_beta_tails(fixed->parameters[0], fixed->parameters[1], point->x, 1 - point->x);
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .open_support = true,
    .n_derived = 1,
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

const lt_dist_family LT_KERNEL(lt_family_beta) = {
    .name = "beta",
    .n_parameters = 2,
    .parameters = {{"a", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"b", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_PROBABILITY, LT_DIST_SCALAR},
    .methods = &methods,
};
