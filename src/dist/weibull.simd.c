/* P(X > x) = exp(-(x / scale)^shape). */
#include "dist/kernel.h"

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

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_weibull) = {
    .name = "weibull",
    .n_parameters = 2,
    .parameters = {{"shape", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"scale", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
