/* X / (X + Y) for X ~ gamma(a) and Y ~ gamma(b). */
#include "dist/draws.h"

void LT_KERNEL(lt_draw_beta)(input a, input b, lt_source source, output out)
{
    SPAN_BUFFER buffers[3][LT_DIST_SPAN];
    const output other = {buffers[0], out.n}, log_a = {buffers[1], out.n},
                 log_b = {buffers[2], out.n};
    bool small_a = LT_KERNEL(lt_draw_gamma_parts)(a, source, out, log_a);
    bool small_b = LT_KERNEL(lt_draw_gamma_parts)(b, source_part(source, 1), other, log_b);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get_back(out, i), y = get_back(other, i);
        if (small_a || small_b) {
            vec lead = get_log_factor(small_a, log_a, i) - get_log_factor(small_b, log_b, i);
            vec shrink = vec_exp(-vec_abs(lead));
            x = vec_select(vec_lt(lead, vec_zero()), x * shrink, x);
            y = vec_select(vec_lt(lead, vec_zero()), y, y * shrink);
        }
        put(out, i, x / (x + y));
    }
}

static void sample(const lt_dist_span *span)
{
    LT_KERNEL(lt_draw_beta)(span_arg(span, 0), span_arg(span, 1), span->source, span_out(span, 0));
}

/* The density of the two gammas, at rate a + b, given that their sum is 1. */
static void log_density(const lt_dist_span *span)
{
    const input value = span_value(span, 0), first = span_arg(span, 0), second = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec x = get(value, i), a = get(first, i), b = get(second, i);
        if (is_new(first, i) || second.varies)
            constant = vec_gamma_constant(a) + vec_gamma_constant(b) - vec_gamma_constant(a + b);
        put(out, i, constant + vec_gamma_kernel(a, a + b, x) + vec_gamma_kernel(b, a + b, 1 - x));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_beta) = {
    .name = "beta",
    .n_parameters = 2,
    .parameters = {{"a", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"b", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_PROBABILITY, LT_DIST_SCALAR},
    .methods = &methods,
};
