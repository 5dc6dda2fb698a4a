/* p(x) = exp(-|x - location| / scale) / (2 scale). */
#include "dist/kernel.h"

static void sample(const lt_dist_span *span)
{
    const input location = span_arg(span, 0), scale = span_arg(span, 1);
    const output out = span_uniforms(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec u = 2 * get_back(out, i) - 1, standard = vec_copysign(vec_log(1 - vec_abs(u)), u);
        put(out, i, vec_fma(get(scale, i), standard, get(location, i)));
    }
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), location = span_arg(span, 0), scale = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(scale, i))
            constant = -M_LN2 - vec_log(get(scale, i));
        put(out, i, constant - vec_abs(get(x, i) - get(location, i)) / get(scale, i));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_laplace) = {
    .name = "laplace",
    .n_parameters = 2,
    .parameters = {{"location", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"scale", LT_DIST_SCALE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};
