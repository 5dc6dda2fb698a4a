/* P(k) = C(n, k) p^k (1 - p)^(n - k). */
#include "dist/draws.h"

static void sample(const lt_dist_span *span)
{
    LT_KERNEL(lt_draw_binomial)
    (span_arg(span, 0), span_arg(span, 1), span->source, span_out(span, 0));
}

static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), trials = span_arg(span, 0),
                probability = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec n = get(trials, i), p = get(probability, i), k = vec_min(get(value, i), n);
        if (is_new(value, i) || trials.varies)
            constant = vec_choose_rest(n, k);
        vec log_mass = constant - vec_deviance(k, n, p) - vec_deviance(n - k, n, 1 - p);
        put(out, i, impossible_unless(vec_le(get(value, i), n), log_mass));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_binomial) = {
    .name = "binomial",
    .n_parameters = 2,
    .parameters = {{"n", LT_DIST_WHOLE, LT_DIST_SCALAR},
                   {"p", LT_DIST_PROBABILITY, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};
