/* 1 / X for X ~ gamma(shape, rate = scale). */
#include "dist/draws.h"

static void sample(const lt_dist_span *span)
{
    const input scale = span_arg(span, 1);
    const output out = span_out(span, 0);
    LT_KERNEL(lt_draw_gamma)(span_arg(span, 0), span->source, out);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, get(scale, i) / get_back(out, i));
}

static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), shape = span_arg(span, 0), scale = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(shape, i))
            constant = vec_gamma_constant(get(shape, i));
        vec x = get(value, i), inverse = vec_min(1 / x, vec_splat(DBL_MAX));
        put(out, i, constant - vec_log(x) - vec_deviance(get(shape, i), get(scale, i), inverse));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_inverse_gamma) = {
    .name = "inverse_gamma",
    .n_parameters = 2,
    .parameters = {{"shape", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"scale", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_POSITIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
