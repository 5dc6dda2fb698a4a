/* p(x) = rate exp(-rate x). */
#include "dist/kernel.h"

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

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_exponential) = {
    .name = "exponential",
    .n_parameters = 1,
    .parameters = {{"rate", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
