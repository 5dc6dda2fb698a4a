/* p(x) = rate exp(-rate x). */
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    const input rate = span_arg(span, 0);
    const output out = span_uniforms(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, -vec_log(get_back(out, i)) / get(rate, i));
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), rate = span_arg(span, 0);
    const output out = span_out(span, 0);
    vec log_rate = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(rate, i))
            log_rate = vec_log(get(rate, i));
        put(out, i, log_rate - get(rate, i) * get(x, i));
    }
}

/* ---- Fixed parameters ---- */

enum { TOTAL, SUM, ZEROS, N_STATISTICS };

static bool prepare(size_t dim, const double *rate, double *log_rate, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    *log_rate = log(*rate);
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const input values = rows_column(rows, 0);
    const vec rate = vec_splat(*fixed->parameters), log_rate = vec_splat(*fixed->derived);
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i);
        put_score((output){out, values.n}, i, add,
                  zero_where_missing(x, vec_fma(-rate, x, log_rate)));
    }
}

static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)current, (void)centre;
    const input values = rows_column(rows, 0);
    vec sums[N_STATISTICS] = {0};
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i), one = vec_splat(1),
                  zero = vec_select(vec_eq(x, vec_zero()), one, vec_zero());
        add_terms(x, get_weights(weights, values.n, i), (vec[]){one, x, zero}, N_STATISTICS, sums);
    }
    add_totals(sums, N_STATISTICS, statistics);
}

/* It can collapse only onto zeros; a state of values that are merely tiny is sound. */
static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *parameters)
{
    (void)current, (void)centre, (void)work;
    if (!(statistics[TOTAL] > 0))
        return LT_DIST_FIT_EMPTY;
    const double mean = statistics[SUM] / statistics[TOTAL],
                 least =
                     sd_floor && statistics[ZEROS] > statistics[TOTAL] / 2 ? *sd_floor : DBL_MIN;
    *parameters = 1 / fmax(mean, least);
    return mean < least ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const double rate = *current->parameters;
    *slope = statistics[TOTAL] / rate - statistics[SUM];
    *information = statistics[TOTAL] / (rate * rate);
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    const double mean = 1 / *fixed->parameters;
    return (lt_dist_moments){mean, mean * mean};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return lt_dist_hazard_tails(log(fmax(*fixed->parameters * point->x, 0)));
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .open_support = true,
    .n_derived = 1,
    .n_statistics = N_STATISTICS,
    .prepare = prepare,
    .score = score,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_exponential) = {
    .name = "exponential",
    .n_parameters = 1,
    .parameters = {{"rate", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
