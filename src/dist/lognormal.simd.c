/* exp(X) for X ~ normal(meanlog, sdlog). */
#include "dist/kernel.h"

static void sample(const lt_dist_span *span)
{
    const input mean = span_arg(span, 0), sd = span_arg(span, 1);
    const output out = span_normals(span);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, vec_exp(vec_fma(get(sd, i), get_back(out, i), get(mean, i))));
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), mean = span_arg(span, 0), sd = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec log_x = vec_zero(), constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(x, i))
            log_x = vec_log(get(x, i));
        if (is_new(sd, i))
            constant = -LT_LOG_SQRT_2PI - vec_log(get(sd, i));
        vec z = (log_x - get(mean, i)) / get(sd, i);
        put(out, i, vec_fma(-0.5 * z, z, constant - log_x));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_lognormal) = {
    .name = "lognormal",
    .n_parameters = 2,
    .parameters = {{"meanlog", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"sdlog", LT_DIST_SCALE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_POSITIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
