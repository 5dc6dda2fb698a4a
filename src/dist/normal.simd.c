/* p(x) = exp(-z^2 / 2) / (sd sqrt(2 pi)), with z = (x - mean) / sd. */
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    const input mean = span_arg(span, 0), sd = span_arg(span, 1);
    const output out = span_normals(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, vec_fma(get(sd, i), get_back(out, i), get(mean, i)));
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), mean = span_arg(span, 0), sd = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(sd, i))
            constant = -LT_LOG_SQRT_2PI - vec_log(get(sd, i));
        vec z = (get(x, i) - get(mean, i)) / get(sd, i);
        put(out, i, vec_fma(-0.5 * z, z, constant));
    }
}

/* ---- Fixed parameters ---- */

enum { SCALE, CONSTANT, N_DERIVED };
/* Rows that go through unrolled code, without a check for the end at each vector. */
enum { RUN = 8 * VEC_LANES };

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    derived[SCALE] = fmin(M_SQRT1_2 / parameters[1], DBL_MAX);
    derived[CONSTANT] = -LT_LOG_SQRT_2PI - log(parameters[1]);
    return true;
}

LT_INLINE vec score_of(vec x, vec mean, vec scale, vec constant)
{
    const vec z = (x - mean) * scale;
    return zero_where_missing(x, vec_fma(-z, z, constant));
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const input values = array_input(rows->columns[0], rows->n);
    const vec mean = vec_splat(fixed->parameters[0]), scale = vec_splat(fixed->derived[SCALE]);
    const vec constant = vec_splat(fixed->derived[CONSTANT]);
    size_t i = 0;
    for (; i + RUN <= values.n; i += RUN) {
        LT_UNROLL
        for (size_t v = 0; v < RUN; v += VEC_LANES)
            put_score((output){out + i, RUN}, v, add,
                      score_of(vec_load(values.data + i + v), mean, scale, constant));
    }
    for (; i < values.n; i += VEC_LANES)
        put_score((output){out, values.n}, i, add, score_of(get(values, i), mean, scale, constant));
}

LT_INLINE void add_moments(vec x, vec weight, double centre, vec sums[3])
{
    const vec deviation = zero_where_missing(x, x - centre), weighted = weight * deviation;
    sums[0] += zero_where_missing(x, weight);
    sums[1] += weighted;
    sums[2] = vec_fma(weighted, deviation, sums[2]);
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)current;
    const input values = array_input(rows->columns[0], rows->n);
    vec sums[3] = {0};
    size_t i = 0;
    for (; i + RUN <= values.n; i += RUN) {
        LT_UNROLL
        for (size_t v = 0; v < RUN; v += VEC_LANES)
            add_moments(vec_load(values.data + i + v), vec_load(weights + i + v), *centre, sums);
    }
    for (; i < values.n; i += VEC_LANES)
        add_moments(get(values, i), get_weights(weights, values.n, i), *centre, sums);
    add_totals(sums, 3, statistics);
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)current, (void)work;
    if (!(statistics[0] > 0))
        return LT_DIST_FIT_EMPTY;
    double shift = statistics[1] / statistics[0], least = sd_floor ? *sd_floor : 0;
    double sd = sqrt(fmax(statistics[2] / statistics[0] - shift * shift, 0));
    parameters[0] = *centre + shift;
    parameters[1] = fmax(sd, least);
    return sd < least ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    const double sd = current->parameters[1], precision = 1 / (sd * sd);
    const double shift = current->parameters[0] - *centre,
                 sum = statistics[1] - shift * statistics[0];
    slope[0] = sum * precision;
    slope[1] = ((statistics[2] - shift * (statistics[1] + sum)) * precision - statistics[0]) / sd;
    information[0] = statistics[0] * precision;
    information[1] = 2 * information[0];
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    return (lt_dist_moments){fixed->parameters[0], fixed->parameters[1] * fixed->parameters[1]};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return lt_dist_normal_tails((point->x - fixed->parameters[0]) / fixed->parameters[1]);
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .n_derived = N_DERIVED,
    .prepare = prepare,
    .score = score,
    .n_statistics = 3,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_normal) = {
    .name = "normal",
    .n_parameters = 2,
    .parameters = {{"mean", LT_DIST_FINITE, LT_DIST_SCALAR}, {"sd", LT_DIST_SCALE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};
