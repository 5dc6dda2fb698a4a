/* P(1) = p and P(0) = 1 - p. */
#include "dist/kernel.h"

static void sample(const lt_dist_span *span)
{
    const input p = span_arg(span, 0);
    const output out = span_uniforms(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, vec_select(vec_lt(get_back(out, i), get(p, i)), vec_splat(1), vec_zero()));
}

static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), probability = span_arg(span, 0);
    const output out = span_out(span, 0);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get(value, i), p = get(probability, i);
        vec_mask zero = vec_eq(x, vec_zero());
        vec log_mass = vec_log_near_one(vec_select(zero, 1 - p, p), vec_select(zero, -p, p - 1));
        put(out, i, impossible_unless(vec_le(x, vec_splat(1)), log_mass));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_bernoulli) = {
    .name = "bernoulli",
    .n_parameters = 1,
    .parameters = {{"p", LT_DIST_PROBABILITY, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};
