/* location + scale Z / sqrt(G / a) for G ~ gamma(a), with a = df / 2. */
#include "dist/draws.h"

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

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_student_t) = {
    .name = "student_t",
    .n_parameters = 3,
    .parameters = {{"df", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"location", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"scale", LT_DIST_SCALE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};
