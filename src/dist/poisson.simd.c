/* P(k) = rate^k exp(-rate) / k!. Counts past 2^53 are rounded to the nearest double. */
#include "dist/draws.h"
#include "dist/fitting.h"

static void sample(const lt_dist_span *span)
{
    LT_KERNEL(lt_draw_poisson)(span_arg(span, 0), span->source, span_out(span, 0));
}

static void log_density(const lt_dist_span *span)
{
    const input k = span_value(span, 0), rate = span_arg(span, 0);
    const output out = span_out(span, 0);
    vec rest = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(k, i))
            rest = vec_count_rest(get(k, i));
        put(out, i, -rest - vec_deviance(get(k, i), vec_splat(1), get(rate, i)));
    }
}

/* ---- A fixed rate ---- */

static bool prepare(size_t dim, const double *rate, double *log_rate, lt_dist_fault *fault)
{
    (void)dim, (void)fault;
    *log_rate = log(*rate);
    return true;
}

static void score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out)
{
    const double rate = fixed->parameters[0];
    if (rate == 0 || rate > PLAIN_COUNT_LIMIT) {
        LT_KERNEL(lt_dist_kernels).score(fixed, rows, add, out);
        return;
    }
    const input counts = array_input(rows->columns[0], rows->n);
    const input log_factorials = array_input(rows->shared, rows->n);
    const vec log_rate = vec_splat(fixed->derived[0]);
    for (size_t i = 0; i < counts.n; i += VEC_LANES) {
        vec k = get(counts, i), log_mass = vec_fma(k, log_rate, -rate - get(log_factorials, i));
        put_score((output){out, counts.n}, i, add, zero_where_missing(k, log_mass));
    }
}

/* The sums of w and of w x. */
static void accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                       const double *weights, const double *centre, double *statistics)
{
    (void)current, (void)centre;
    const input values = rows_column(rows, 0);
    vec sums[2] = {0};
    for (size_t i = 0; i < values.n; i += VEC_LANES) {
        const vec x = get(values, i);
        add_terms(x, get_weights(weights, values.n, i), (vec[]){vec_splat(1), x}, 2, sums);
    }
    add_totals(sums, 2, statistics);
}

static lt_dist_fit_result fit(const lt_dist_fixed *current, const double *statistics,
                              const double *centre, const double *sd_floor, double *work,
                              double *rate)
{
    (void)current, (void)centre, (void)sd_floor, (void)work;
    if (!(statistics[0] > 0))
        return LT_DIST_FIT_EMPTY;
    *rate = statistics[1] / statistics[0];
    return LT_DIST_FITTED;
}

static void gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                     double *slope, double *information)
{
    (void)centre;
    const double rate = current->parameters[0];
    *slope = rate > 0 ? statistics[1] / rate - statistics[0] : 0;
    *information = rate > 0 ? statistics[0] / rate : 0;
}

static lt_dist_moments moments(const lt_dist_fixed *fixed, size_t component, const double *given)
{
    (void)component, (void)given;
    return (lt_dist_moments){fixed->parameters[0], fixed->parameters[0]};
}

static lt_dist_tails tails(const lt_dist_fixed *fixed, const lt_dist_point *point)
{
    return point->x < 0
               ? lt_dist_edge_tails(false)
               : lt_dist_swap_tails(lt_dist_gamma_tails(floor(point->x) + 1, *fixed->parameters));
}

static const struct lt_dist_methods methods = {
    .sample = sample,
    .log_density = log_density,
    .n_derived = 1,
    .prepare = prepare,
    .share = share_log_factorials,
    .score = score,
    .n_statistics = 2,
    .accumulate = accumulate,
    .fit = fit,
    .gradient = gradient,
    .moments = moments,
    .tails = tails,
};

const lt_dist_family LT_KERNEL(lt_family_poisson) = {
    .name = "poisson",
    .n_parameters = 1,
    .parameters = {{"rate", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};
