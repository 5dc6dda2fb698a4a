/* P(1) = p and P(0) = 1 - p. */
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    const input p = span_arg(span, 0);
    const output out = span_uniforms(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, vec_select(vec_lt(get_back(out, i), get(p, i)), vec_splat(1), vec_zero()));
}

static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), probability = span_arg(span, 0);
    const output out = span_out(span, 0);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get(value, i), p = get(probability, i);
        vec_mask zero = vec_eq(x, vec_zero());
        vec log_mass = vec_log_near_one(vec_select(zero, 1 - p, p), vec_select(zero, -p, p - 1));
        put(out, i, impossible_unless(vec_le(x, vec_splat(1)), log_mass));
    }
}

/* ---- Fixed parameters ---- */

static bool prepare(size_t dim, const double *p, double *logs, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    logs[0] = log1p(-*p);
    logs[1] = log(*p);
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const input values = rows_column(rows, 0);
    const vec of_zero = vec_splat(fixed->derived[0]), of_one = vec_splat(fixed->derived[1]);
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i), log_mass = vec_select(vec_eq(x, vec_zero()), of_zero, of_one);
        put_score((output){out, values.n}, i, add,
                  zero_where_missing(x, impossible_unless(vec_le(x, vec_splat(1)), log_mass)));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)current, (void)centre;
    accumulate_outcomes(rows_column(rows, 0), (input){&(double){1}, rows->n, false}, weights,
                        statistics);
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)current, (void)centre, (void)sd_floor, (void)work;
    return fit_proportion(statistics, parameters);
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    proportion_gradient(statistics, *current->parameters, slope, information);
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    return (lt_dist_moments){*fixed->parameters, *fixed->parameters * (1 - *fixed->parameters)};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    const double p = *fixed->parameters;
    return point->x < 0 || point->x >= 1 ? lt_dist_edge_tails(point->x > 0)
                                         : (lt_dist_tails){1 - p, p, log(fmin(p, 1 - p))};
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .n_derived = 2,
    .n_statistics = 2,
    .prepare = prepare,
    .score = score,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_bernoulli) = {
    .name = "bernoulli",
    .n_parameters = 1,
    .parameters = {{"p", LT_DIST_PROBABILITY, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};
