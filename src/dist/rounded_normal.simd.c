/* A normal rounded to the nearest count, with everything below 1/2 as 0. */
#include "dist/kernel.h"
#include "numeric/normal.h"

static void sample(const lt_dist_span *span)
{
    const input mean = span_arg(span, 0), sd = span_arg(span, 1);
    const output out = span_normals(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = vec_fma(get(sd, i), get_back(out, i), get(mean, i));
        put(out, i, vec_round(vec_max(x, vec_zero())));
    }
}

/* With sd = 0 all the mass is on the rounded mean. */
static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), means = span_arg(span, 0), sds = span_arg(span, 1);
    const output out = span_out(span, 0);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec k = get(value, i), mean = get(means, i), sd = get(sds, i), excess = k - mean;
        vec_mask zero = vec_eq(k, vec_zero());
        normal_interval z =
            normal_interval_of(vec_select(zero, vec_splat(-INFINITY), (excess - 0.5) / sd),
                               (excess + 0.5) / sd, vec_select(zero, vec_splat(INFINITY), 1 / sd));
        vec peak = vec_max(z.low, vec_zero());
        vec log_mass = normal_interval_log_mass(&z) - (0.5 * peak * peak + LT_LOG_SQRT_2PI);
        vec certain =
            impossible_unless(vec_eq(k, vec_round(vec_max(mean, vec_zero()))), vec_zero());
        put(out, i, vec_select(vec_eq(sd, vec_zero()), certain, vec_min(vec_zero(), log_mass)));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_rounded_normal) = {
    .name = "rounded_normal",
    .n_parameters = 2,
    .parameters = {{"mean", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"sd", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};
