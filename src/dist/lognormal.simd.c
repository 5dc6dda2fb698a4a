/* exp(X) for X ~ normal(meanlog, sdlog). */
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    const input mean = span_arg(span, 0), sd = span_arg(span, 1);
    const output out = span_normals(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, vec_exp(vec_fma(get(sd, i), get_back(out, i), get(mean, i))));
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), mean = span_arg(span, 0), sd = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec log_x = vec_zero(), constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(x, i))
            log_x = vec_log(get(x, i));
        if (is_new(sd, i))
            constant = -LT_LOG_SQRT_2PI - vec_log(get(sd, i));
        vec z = (log_x - get(mean, i)) / get(sd, i);
        put(out, i, vec_fma(-0.5 * z, z, constant - log_x));
    }
}

/* ---- Fixed parameters ---- */

/* These are the normal's, on the logs. */

static lt_dist_fixed normal_of(const lt_dist_fixed *fixed)
{
    return (lt_dist_fixed){lt_dist_get(LT_DIST_NORMAL), 1, fixed->parameters, fixed->derived};
}

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    return lt_dist_get(LT_DIST_NORMAL)->methods->prepare(dim, parameters, derived, fault);
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const lt_dist_fixed normal = normal_of(fixed);
    lt_dist_score(&normal, &(lt_dist_rows){.n = rows->n, .columns = &rows->shared}, add, out);
    const input logs = rows_shared(rows, 0);
    for (size_t i = 0; i < logs.n; i += VEC_LANES) {
        const vec log_x = get(logs, i);
        put_score((output){out, logs.n}, i, true, zero_where_missing(log_x, -log_x));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    const lt_dist_fixed normal = normal_of(current);
    lt_dist_accumulate(&normal, &(lt_dist_rows){.n = rows->n, .columns = &rows->shared}, weights,
                       centre, statistics);
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    const lt_dist_fixed normal = normal_of(current);
    const double least = least_variation(sd_floor, exp(current->parameters[0]));
    return lt_dist_fit(&normal, statistics, centre, &least, work, parameters);
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    const lt_dist_fixed normal = normal_of(current);
    lt_dist_gradient(&normal, statistics, centre, slope, information);
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double spread = fixed->parameters[1] * fixed->parameters[1],
                 mean = exp(fixed->parameters[0] + spread / 2);
    return (lt_dist_moments){mean, expm1(spread) * mean * mean};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return lt_dist_normal_tails((log(fmax(point->x, 0)) - fixed->parameters[0]) /
                                fixed->parameters[1]);
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .open_support = true,
    .n_derived = 2,
    .share = share_logs,
    .n_statistics = 3,
    .accumulates_shared = true,
    .prepare = prepare,
    .score = score,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_lognormal) = {
    .name = "lognormal",
    .n_parameters = 2,
    .parameters = {{"meanlog", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"sdlog", LT_DIST_SCALE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_POSITIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
