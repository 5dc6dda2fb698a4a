/* poisson(mean G / size) for G ~ gamma(size): the variance is mean + mean^2 / size. */
#include "dist/draws.h"

static void sample(const lt_dist_span *span)
{
    SPAN_BUFFER buffer[LT_DIST_SPAN];
    const input mean = span_arg(span, 0), size = span_arg(span, 1);
    const output rate = {buffer, span->n};
    LT_KERNEL(lt_draw_gamma)(size, span->source, rate);
    for (size_t i = 0; i < rate.n; i += VEC_LANES)
        put(rate, i, vec_min(get_back(rate, i) / get(size, i) * get(mean, i), vec_splat(DBL_MAX)));
    LT_KERNEL(lt_draw_poisson)
    (array_input(buffer, rate.n), source_part(span->source, 1), span_out(span, 0));
}

/* P(k) = r / (r + k) binomial(r; r + k, r / (r + mean)), with r the size. */
static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), means = span_arg(span, 0), size = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec size_constant = vec_zero(), constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec k = get(value, i), mean = get(means, i), r = get(size, i);
        if (is_new(size, i))
            size_constant = vec_gamma_constant(r);
        if (is_new(size, i) || value.varies)
            constant = size_constant - vec_gamma_constant(r + k) - vec_count_rest(k);
        vec scale = (r + k) / (r + mean);
        put(out, i, constant - vec_deviance(r, scale, r) - vec_deviance(k, scale, mean));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_neg_binomial) = {
    .name = "neg_binomial",
    .n_parameters = 2,
    .parameters = {{"mean", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
                   {"size", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};
