/* p(x) = 1 / (high - low), ends included. */
#include "dist/conditions.h"

static bool check(const lt_dist_span *span, lt_dist_fault *fault)
{
    return check_order(span, 0, span->drawing, fault);
}

/* The width itself may overflow. */
LT_INLINE vec half_width(vec low, vec high)
{
    return 0.5 * high - 0.5 * low;
}

static void sample(const lt_dist_span *span)
{
    const input lows = span_arg(span, 0), highs = span_arg(span, 1);
    const output out = span_uniforms(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec low = get(lows, i), high = get(highs, i),
            half = half_width(low, high) * get_back(out, i);
        put(out, i, vec_min(low + half + half, high));
    }
}

static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), lows = span_arg(span, 0), highs = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get(value, i), low = get(lows, i), high = get(highs, i);
        if (is_new(lows, i) || highs.varies)
            constant = -M_LN2 - vec_log(half_width(low, high));
        put(out, i, impossible_unless(vec_le(low, x) & vec_le(x, high), constant));
    }
}

static const struct lt_dist_methods methods = {
    .sample = sample, .log_density = log_density, .check = check};

const lt_dist_family LT_KERNEL(lt_family_uniform) = {
    .name = "uniform",
    .n_parameters = 2,
    .parameters = {{"low", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"high", LT_DIST_FINITE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};
