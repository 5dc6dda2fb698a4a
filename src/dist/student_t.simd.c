/* location + scale Z / sqrt(G / a) for G ~ gamma(a), with a = df / 2. */
#include "dist/draws.h"
#include "dist/fitting.h"

/* Kept where its inverse is finite. */
LT_INLINE vec half_of(vec df)
{
    return vec_max(0.5 * df, vec_splat(DBL_MIN));
}

static void sample(const lt_dist_span *span)
{
    SPAN_BUFFER buffers[3][LT_DIST_SPAN];
    const input df = span_arg(span, 0), location = span_arg(span, 1), scales = span_arg(span, 2);
    const output out = span_normals(span), shape = {buffers[0], out.n};
    const output body = {buffers[1], out.n}, log_factor = {buffers[2], out.n};
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(shape, i, half_of(get(df, i)));
    bool small = LT_KERNEL(lt_draw_gamma_parts)((input){shape.data, out.n, df.varies},
                                                source_part(span->source, 1), body, log_factor);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec t = get_back(out, i) * vec_sqrt(get_back(shape, i) / get_back(body, i));
        if (small)
            t *= vec_exp(-0.5 * get_back(log_factor, i));
        vec scale = get(scales, i);
        put(out, i, get(location, i) + vec_select(vec_eq(scale, vec_zero()), scale, scale * t));
    }
}

/* log Gamma(a + 1/2) - log Gamma(a) - log sqrt(2 pi a) */
static vec log_normaliser(vec a)
{
    return vec_factorial_rest(a + 0.5) - vec_factorial_rest(a) + (a - 0.5) * vec_log1p(0.5 / a) -
           (0.5 + LT_LOG_SQRT_2PI);
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), freedom = span_arg(span, 0);
    const input location = span_arg(span, 1), scale = span_arg(span, 2);
    const output out = span_out(span, 0);
    vec constant = vec_zero(), log_scale = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec df = get(freedom, i), distance = vec_abs(get(x, i) - get(location, i));
        if (is_new(freedom, i))
            constant = log_normaliser(half_of(df));
        if (is_new(scale, i))
            log_scale = vec_log(get(scale, i));
        vec z = distance / get(scale, i), log_base = vec_log1p(z * z / df);
        vec_mask overflows = vec_eq(log_base, vec_splat(INFINITY));
        if (mask_any(overflows))
            log_base =
                vec_select(overflows, 2 * (vec_log(distance) - log_scale) - vec_log(df), log_base);
        put(out, i, constant - log_scale - 0.5 * (df + 1) * log_base);
    }
}

/* ---- Fixed parameters ---- */

enum { DF, LOCATION, SCALE };
enum { UNIT, CONSTANT, N_DERIVED };
/* With u = (x - location) / (scale sqrt(df)) and v = 1 / (1 + u^2): the sums of w, w v, w v u,
 * w v u^2 and w log(1 + u^2). */
enum { TOTAL, PULL, FIRST, SECOND, LOGS, N_STATISTICS };

/* Beyond this, u^2 could overflow. */
#define FARTHEST 1e150

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    derived[UNIT] = 1 / (parameters[SCALE] * sqrt(parameters[DF]));
    derived[CONSTANT] =
        log_normaliser(half_of(vec_splat(parameters[DF])))[0] - log(parameters[SCALE]);
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const input values = rows_column(rows, 0);
    const double location = fixed->parameters[LOCATION], unit = fixed->derived[UNIT];
    const vec power = vec_splat(-0.5 * (fixed->parameters[DF] + 1)),
              constant = vec_splat(fixed->derived[CONSTANT]);
    vec farthest = vec_splat(unit);
    for (size_t i = 0; i < values.n; i += VEC_LANES)
        farthest = vec_max(vec_abs(get(values, i) - location) * unit, farthest);
    if (mask_any(vec_lt(vec_splat(FARTHEST), farthest))) {
        LT_KERNEL(lt_dist_kernels).score(fixed, rows, add, out);
        return;
    }
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec u = (get(values, i) - location) * unit;
        put_score((output){out, values.n}, i, add,
                  zero_where_missing(u, vec_fma(power, vec_log1p(u * u), constant)));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    const input values = rows_column(rows, 0);
    const double location = current->parameters[LOCATION], unit = current->derived[UNIT];
    vec sums[N_STATISTICS] = {0};
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i);
        const vec u =
            vec_max(vec_min((x - location) * unit, vec_splat(FARTHEST)), vec_splat(-FARTHEST));
        const vec square = u * u, pull = 1 / (1 + square);
        add_terms(x, get_weights(weights, values.n, i),
                  (vec[]){vec_splat(1), pull, pull * u, pull * square, vec_log1p(square)},
                  N_STATISTICS, sums);
    }
    add_totals(sums, N_STATISTICS, statistics);
}

/* The information on df is within 5% of the exact one from df = 1 on. */
static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const double df = current->parameters[DF], scale = current->parameters[SCALE],
                 total = statistics[TOTAL];
    const double excess = (df + 1) * statistics[SECOND] - total,
                 precision = total / (scale * scale * (df + 3));
    const double digammas = log1p(1 / df) + lt_digamma_rest((df + 1) / 2) - lt_digamma_rest(df / 2);
    slope[DF] = (total * digammas - statistics[LOGS] + excess / df) / 2;
    slope[LOCATION] = (df + 1) * statistics[FIRST] * current->derived[UNIT];
    slope[SCALE] = excess / scale;
    information[DF] = 3.5 * total / (df * df * (df + 1) * (df + 3));
    information[LOCATION] = (df + 1) * precision;
    information[SCALE] = 2 * df * precision;
}

/* The location and scale take a step of EM, in the quicker form of Kent, Tyler and Vardi (1994). */
static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)work;
    if (!(statistics[PULL] > 0))
        return LT_DIST_FIT_EMPTY;
    double slope[3], information[3];
    gradient(current, statistics, centre, slope, information);
    const double unit = current->derived[UNIT], shift = statistics[FIRST] / statistics[PULL];
    const double scale =
        sqrt(fmax(statistics[SECOND] / statistics[PULL] - shift * shift, 0)) / unit;
    const double least = sd_floor ? *sd_floor : 0;
    parameters[DF] = step_in_log(current->parameters[DF], slope[DF], information[DF], 50);
    parameters[LOCATION] = current->parameters[LOCATION] + shift / unit;
    parameters[SCALE] = fmax(scale, least);
    return scale < least ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

/* Where there is no mean, the location stands in. */
static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double df = fixed->parameters[DF], scale = fixed->parameters[SCALE];
    return (lt_dist_moments){fixed->parameters[LOCATION],
                             df > 2 ? scale * scale * df / (df - 2) : INFINITY};
}

static double spread(const lt_dist_fixed *fixed)
{
    return fixed->parameters[SCALE];
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    const double u = (point->x - fixed->parameters[LOCATION]) * fixed->derived[UNIT];
    const lt_dist_tails beyond =
        lt_dist_beta_tails(fixed->parameters[DF] / 2, 0.5, 1 / (1 + u * u), 1 / (1 + 1 / (u * u)));
    const lt_dist_tails left = {beyond.lower / 2, 0.5 + beyond.upper / 2,
                                beyond.lower < LT_DIST_FAR ? beyond.log_far - M_LN2
                                                           : log(beyond.lower / 2)};
    return u < 0 ? left : lt_dist_swap_tails(left);
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .n_derived = N_DERIVED,
    .n_statistics = N_STATISTICS,
    .prepare = prepare,
    .score = score,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .spread = spread,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_student_t) = {
    .name = "student_t",
    .n_parameters = 3,
    .parameters = {{"df", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"location", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"scale", LT_DIST_SCALE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};
