/* p(x) = rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape). */
#include "dist/draws.h"
#include "dist/fitting.h"
#include "dist/rejection.h"
#include "numeric/normal.h"

/* Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). With
 * d = shape - 1/3 and w = z / sqrt(9 d), the candidate d (1 + w)^3 is accepted with log probability
 *     3 d (log1p(w) - w + w^2 / 2 - w^3 / 3) >= -3 d w^4 / (4 min(1, 1 + w)). */
LT_INLINE vec candidate(vec d, vec w)
{
    vec root = 1 + w;
    return (d * root) * (root * root);
}

/* a is d, and u is w. */
LT_INLINE vec_mask judge(trial *t)
{
    vec w = t->u, rest = vec_log1p(w) - w * (1 - w * (0.5 - w * (1.0 / 3)));
    t->x = candidate(t->a, w);
    return vec_lt(vec_log(t->v), 3 * t->a * rest);
}

/* b is 1 / sqrt(9 d). */
LT_INLINE vec_mask propose(trial *t)
{
    t->u = vec_normal_quantile(t->u) * t->b;
    return judge(t);
}

/* Below 1, gamma(shape) is gamma(shape + 1) u^(1 / shape). */
LT_INLINE vec d_of(vec shape)
{
    return vec_select(vec_lt(shape, vec_splat(1)), shape + 2.0 / 3, shape - 1.0 / 3);
}

/* The first try goes straight through the span, on the bound alone, which settles over 90% of the
 * elements. It turns the normals into w, and leaves the indices of the rest in the queue. */
static void try_bound(input shape, double *w, const double *v, queue *rest, output body)
{
    vec d = vec_zero(), scale = d;
    size_t n_rest = 0;
    for (size_t i = 0; i < body.n; i += VEC_LANES) {
        if (is_new(shape, i)) {
            d = d_of(get(shape, i));
            scale = (1.0 / 3) / vec_sqrt(d);
        }
        vec step = vec_load(w + i) * scale, square = step * step;
        vec room = (1 - vec_load(v + i)) * vec_min(1 + step, vec_splat(1));
        vec_mask unsure = vec_le(room, 0.75 * d * square * square) & mask_first(body.n - i);
        vec_store(w + i, step);
        put(body, i, candidate(d, step));
        vec_store(rest->index + n_rest, vec_compress(unsure, (vec)(uvec_iota() + i)));
        n_rest += mask_count(unsure);
    }
    rest->n = n_rest;
}

static void draw_body(input shape, lt_source source, output body)
{
    SPAN_BUFFER w[SPAN_ROOM], v[SPAN_ROOM];
    queue rest;
    source.attempt++;
    lt_source_normals(source, lt_round_up(body.n, VEC_LANES), w);
    source.attempt++;
    lt_source_uniforms(source, lt_round_up(body.n, VEC_LANES), v);
    try_bound(shape, w, v, &rest, body);
    if (!rest.n)
        return;
    for (size_t i = 0; i < rest.n; i++) {
        size_t element = queue_element(&rest, i);
        rest.a[i] = shape.data[shape.varies ? element : 0];
        w[i] = w[element];
        v[i] = v[element];
    }
    pad(rest.a, rest.n);
    pad(w, rest.n);
    pad(v, rest.n);
    for (size_t i = 0; i < rest.n; i += VEC_LANES) {
        vec d = d_of(vec_load(rest.a + i));
        vec_store(rest.a + i, d);
        vec_store(rest.b + i, (1.0 / 3) / vec_sqrt(d));
    }
    pad(rest.index, rest.n);
    try_all(&rest, judge, w, v, body);
    sample_by_rejection(&rest, source, propose, body);
}

bool LT_KERNEL(lt_draw_gamma_parts)(input shape, lt_source source, output body, output log_factor)
{
    draw_body(shape, source, body);
    vec least = vec_splat(1);
    for (size_t i = 0; i < body.n && is_new(shape, i); i += VEC_LANES)
        least = vec_min(least, get(shape, i));
    if (!mask_any(vec_lt(least, vec_splat(1))))
        return false;
    lt_source_uniforms(source, body.n, log_factor.data);
    vec power = vec_zero();
    for (size_t i = 0; i < body.n; i += VEC_LANES) {
        if (is_new(shape, i)) {
            vec a = vec_max(get(shape, i), vec_splat(1e-300));
            power = vec_select(vec_lt(a, vec_splat(1)), 1 / a, vec_zero());
        }
        put(log_factor, i, power * vec_log(get_back(log_factor, i)));
    }
    return true;
}

void LT_KERNEL(lt_draw_gamma)(input shape, lt_source source, output out)
{
    SPAN_BUFFER buffer[LT_DIST_SPAN];
    const output log_factor = {buffer, out.n};
    if (!LT_KERNEL(lt_draw_gamma_parts)(shape, source, out, log_factor))
        return;
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, get_back(out, i) * vec_exp(get_back(log_factor, i)));
}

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
