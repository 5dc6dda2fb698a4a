/* P(X > x) = exp(-(x / scale)^shape). */
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    const input shape = span_arg(span, 0), scale = span_arg(span, 1);
    const output out = span_uniforms(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, vec_log(-vec_log(get_back(out, i))));
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, get(scale, i) * vec_exp(get_back(out, i) / get(shape, i)));
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), shapes = span_arg(span, 0), scale = span_arg(span, 1);
    const output out = span_out(span, 0);
    const vec one = vec_splat(1);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec shape = get(shapes, i);
        if (is_new(shapes, i) || scale.varies)
            constant = vec_log_ratio(shape, one, get(scale, i));
        vec log_z = vec_log_ratio(get(x, i), one, get(scale, i));
        vec power = vec_select(vec_eq(shape, one), vec_zero(), (shape - 1) * log_z);
        put(out, i, constant + power - vec_exp(shape * log_z));
    }
}

/* ---- Fixed parameters ---- */

enum { SHAPE, SCALE };
enum { LOG_SCALE, CONSTANT, N_DERIVED };
/* With t = shape log(x / scale): the sums of w, w t, w e^t, w t e^t and w t^2 e^t. */
enum { TOTAL, LOGS, HAZARD, FIRST, SECOND, N_STATISTICS };

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    derived[LOG_SCALE] = log(parameters[SCALE]);
    derived[CONSTANT] = log(parameters[SHAPE]) - derived[LOG_SCALE];
    return true;
}

LT_INLINE vec log_ratio_at(const lt_dist_fixed *fixed, const lt_dist_rows *rows, size_t i)
{
    if (__builtin_expect(fixed->parameters[SHAPE] > PLAIN_SHAPE_LIMIT, 0))
        return vec_log_ratio(get(rows_column(rows, 0), i), vec_splat(1),
                             vec_splat(fixed->parameters[SCALE]));
    return get(rows_shared(rows, 0), i) - fixed->derived[LOG_SCALE];
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const vec shape = vec_splat(fixed->parameters[SHAPE]),
              constant = vec_splat(fixed->derived[CONSTANT]);
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        const vec log_z = log_ratio_at(fixed, rows, i);
        const vec density = add_log_power(shape - 1, log_z, constant) - vec_exp(shape * log_z);
        put_score((output){out, rows->n}, i, add,
                  zero_where_missing(log_z, vec_max(density, vec_splat(-INFINITY))));
    }
}

/* A row whose hazard would overflow has no weight. */
static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    vec sums[N_STATISTICS] = {0};
    for (size_t i = 0; i < rows->n; i += VEC_LANES) {
        const vec t =
            vec_min(vec_splat(600), current->parameters[SHAPE] * log_ratio_at(current, rows, i));
        const vec hazard = vec_exp(t);
        add_terms(t, get_weights(weights, rows->n, i),
                  (vec[]){vec_splat(1), t, hazard, t * hazard, t * t * hazard}, N_STATISTICS, sums);
    }
    add_totals(sums, N_STATISTICS, statistics);
}

/* With the shape multiplied by f and M(f) = log mean e^(f t), the best scale is known, and the best
 * f has 1 / f + mean t = M'(f). M is taken as quadratic about 1. */
static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)centre, (void)work;
    if (!(statistics[TOTAL] > 0))
        return LT_DIST_FIT_EMPTY;
    const double shape = current->parameters[SHAPE], scale = current->parameters[SCALE];
    const double hazard = fmax(statistics[HAZARD], DBL_MIN), tilted = statistics[FIRST] / hazard;
    const double spread = fmax(statistics[SECOND] / hazard - tilted * tilted, 0);
    const double gap = tilted - statistics[LOGS] / statistics[TOTAL] - spread;
    const double best = 2 / fmax(gap + sqrt(gap * gap + 4 * spread), DBL_MIN);
    const double most = M_PI / sqrt(6) / least_variation(sd_floor, scale) / shape;
    const bool floored = best > most && most < 4;
    const double factor = floored ? most : fmin(fmax(best, 0.25), 4), step = factor - 1;
    const double log_mean = log(hazard / statistics[TOTAL]) + step * (tilted + step * spread / 2);
    parameters[SHAPE] = shape * factor;
    parameters[SCALE] = scale * exp(log_mean / parameters[SHAPE]);
    return floored ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const double shape = current->parameters[SHAPE], ratio = shape / current->parameters[SCALE];
    slope[SHAPE] = (statistics[TOTAL] + statistics[LOGS] - statistics[FIRST]) / shape;
    slope[SCALE] = (statistics[HAZARD] - statistics[TOTAL]) * ratio;
    information[SHAPE] =
        1.82368 * statistics[TOTAL] / (shape * shape); /* trigamma(1) + digamma(2)^2 */
    information[SCALE] = statistics[TOTAL] * ratio * ratio;
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double power = 1 / fixed->parameters[SHAPE], first = lt_log_rising(1, power);
    const double mean = fixed->parameters[SCALE] * exp(first);
    const double spread = power < 1e-5 ? M_PI * M_PI / 6 * power * power
                                       : expm1(lt_log_rising(1, 2 * power) - 2 * first);
    return (lt_dist_moments){mean, mean * mean * spread};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return lt_dist_hazard_tails(fixed->parameters[SHAPE] *
                                log(fmax(point->x, 0) / fixed->parameters[SCALE]));
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .open_support = true,
    .n_derived = N_DERIVED,
    .share = share_logs,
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

const lt_dist_family LT_KERNEL(lt_family_weibull) = {
    .name = "weibull",
    .n_parameters = 2,
    .parameters = {{"shape", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"scale", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
