/* p(x) = rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape). */
#include "dist/draws.h"
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    const input rate = span_arg(span, 1);
    const output out = span_out(span, 0);
    LT_KERNEL(lt_draw_gamma)(span_arg(span, 0), span->source, out);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, get_back(out, i) / get(rate, i));
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), shape = span_arg(span, 0), rate = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(shape, i))
            constant = vec_gamma_constant(get(shape, i));
        put(out, i, constant + vec_gamma_kernel(get(shape, i), get(rate, i), get(x, i)));
    }
}

/* ---- Fixed parameters ---- */

enum { SHAPE, RATE };
/* Of r = x / mean, under the current mean: the sums of w, w r and w (r - 1 - log r). */
enum { TOTAL, RATIO, DEVIANCE, N_STATISTICS };

static bool prepare(size_t dim, const double *parameters, double *derived, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    const double shape = parameters[SHAPE];
    *derived = shape * (log(parameters[RATE]) - log(shape) + 1) - lt_gamma_rest(shape);
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    if (fixed->parameters[SHAPE] > PLAIN_SHAPE_LIMIT) {
        LT_KERNEL(lt_dist_kernels).score(fixed, rows, add, out);
        return;
    }
    const input values = rows_column(rows, 0), logs = rows_shared(rows, 0);
    const vec power = vec_splat(fixed->parameters[SHAPE] - 1),
              rate = vec_splat(fixed->parameters[RATE]), constant = vec_splat(*fixed->derived);
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i);
        put_score(
            (output){out, values.n}, i, add,
            zero_where_missing(x, add_log_power(power, get(logs, i), vec_fma(-rate, x, constant))));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)centre;
    const input values = rows_column(rows, 0), logs = rows_shared(rows, 0);
    const double shape = current->parameters[SHAPE],
                 inverse_mean = current->parameters[RATE] / shape;
    const double log_inverse = log(inverse_mean);
    vec sums[N_STATISTICS] = {0};
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i), ratio = x * inverse_mean;
        const vec log_ratio = shape > PLAIN_SHAPE_LIMIT
                                  ? vec_log(vec_max(ratio, vec_splat(DBL_MIN)))
                                  : get(logs, i) + log_inverse;
        add_terms(x, get_weights(weights, values.n, i),
                  (vec[]){vec_splat(1), ratio, ratio - 1 - log_ratio}, N_STATISTICS, sums);
    }
    add_totals(sums, N_STATISTICS, statistics);
}

/* Solves log(shape) - digamma(shape) = gap, by Newton's method in 1 / shape. */
static double shape_with_gap(double gap)
{
    double shape = (3 - gap + sqrt((gap - 3) * (gap - 3) + 24 * gap)) / (12 * gap), miss = 1;
    for (int round = 0; round < 12 && fabs(miss) > 1e-8 * gap; round++) {
        miss = gap + lt_digamma_rest(shape);
        shape = 1 / (1 / shape + miss / (shape * shape * lt_trigamma_rest(shape)));
    }
    return shape;
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)centre, (void)work;
    if (!(statistics[TOTAL] > 0 && statistics[RATIO] > 0))
        return LT_DIST_FIT_EMPTY;
    const double ratio = statistics[RATIO] / statistics[TOTAL];
    const double mean = ratio * current->parameters[SHAPE] / current->parameters[RATE];
    const double gap = statistics[DEVIANCE] / statistics[TOTAL] - lt_deviance(1, ratio);
    const double least = least_variation(sd_floor, mean);
    const bool floored = !(gap > least * least / 2);
    parameters[SHAPE] = floored ? 1 / (least * least) : shape_with_gap(gap);
    parameters[RATE] = parameters[SHAPE] / mean;
    return floored ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const double shape = current->parameters[SHAPE], rate = current->parameters[RATE];
    const double total = statistics[TOTAL], excess = statistics[RATIO] - total;
    slope[SHAPE] = excess - statistics[DEVIANCE] - total * lt_digamma_rest(shape);
    slope[RATE] = -excess * shape / rate;
    information[SHAPE] = total * (1 / shape + lt_trigamma_rest(shape));
    information[RATE] = total * shape / (rate * rate);
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double mean = fixed->parameters[SHAPE] / fixed->parameters[RATE];
    return (lt_dist_moments){mean, mean / fixed->parameters[RATE]};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return lt_dist_gamma_tails(fixed->parameters[SHAPE], fixed->parameters[RATE] * point->x);
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .open_support = true,
    .n_derived = 1,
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

const lt_dist_family LT_KERNEL(lt_family_gamma) = {
    .name = "gamma",
    .n_parameters = 2,
    .parameters = {{"shape", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"rate", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
