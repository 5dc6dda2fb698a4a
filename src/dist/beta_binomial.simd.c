/* binomial(n, p) for p ~ beta(a, b). */
#include "dist/draws.h"

static void sample(const lt_dist_span *span)
{
    SPAN_BUFFER p[LT_DIST_SPAN];
    LT_KERNEL(lt_draw_beta)
    (span_arg(span, 1), span_arg(span, 2), span->source, (output){p, span->n});
    LT_KERNEL(lt_draw_binomial)
    (span_arg(span, 0), array_input(p, span->n), source_part(span->source, 2), span_out(span, 0));
}

static vec beta_constant(vec a, vec b)
{
    return vec_gamma_constant(a) + vec_gamma_constant(b) - vec_gamma_constant(a + b);
}

/* P(k) = likelihood x prior / posterior at any p; at the posterior mean every term is small. */
static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), trials = span_arg(span, 0);
    const input first = span_arg(span, 1), second = span_arg(span, 2);
    const output out = span_out(span, 0);
    vec prior_constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec n = get(trials, i), k = vec_min(get(value, i), n), a = get(first, i),
            b = get(second, i);
        if (is_new(first, i) || second.varies)
            prior_constant = beta_constant(a, b);
        vec new_a = a + k, new_b = b + (n - k), p = new_a / (new_a + new_b),
            q = new_b / (new_a + new_b);
        vec likelihood = vec_choose_rest(n, k) - vec_deviance(k, n, p) - vec_deviance(n - k, n, q);
        vec prior = prior_constant - vec_deviance(a, a + b, p) - vec_deviance(b, a + b, q);
        vec log_mass = likelihood + prior - beta_constant(new_a, new_b);
        log_mass = vec_select(vec_eq(n, vec_zero()), vec_zero(), log_mass);
        put(out, i, impossible_unless(vec_le(get(value, i), n), log_mass));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_beta_binomial) = {
    .name = "beta_binomial",
    .n_parameters = 3,
    .parameters = {{"n", LT_DIST_WHOLE, LT_DIST_SCALAR},
                   {"a", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"b", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_WHOLE, LT_DIST_SCALAR},
    .methods = &methods,
};
