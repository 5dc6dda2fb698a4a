/* p(x) = rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape). */
#include "dist/draws.h"
#include "dist/rejection.h"
#include "numeric/normal.h"

/* Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). With
 * d = shape - 1/3 and w = z / sqrt(9 d), the candidate d (1 + w)^3 is accepted with log probability
 *     3 d (log1p(w) - w + w^2 / 2 - w^3 / 3) >= -3 d w^4 / (4 min(1, 1 + w)).
 * a is d, and b is left as w. */
LT_INLINE vec_mask propose(trial *t)
{
    vec w = vec_normal_quantile(t->u) / (3 * vec_sqrt(t->a)), root = 1 + w, square = w * w;
    t->x = t->a * root * root * root;
    t->b = w;
    return vec_lt(0.75 * t->a * square * square, (1 - t->v) * vec_min(root, vec_splat(1)));
}

LT_INLINE vec_mask confirm(trial *t)
{
    vec w = t->b, rest = vec_log1p(w) - w * (1 - w * (0.5 - w * (1.0 / 3)));
    return vec_lt(vec_log(t->v), 3 * t->a * rest);
}

/* Below 1, gamma(shape) is gamma(shape + 1) u^(1 / shape). */
bool LT_KERNEL(lt_draw_gamma_parts)(input shape, lt_source source, output body, output log_factor)
{
    queue all;
    vec least = vec_splat(1);
    all.n = body.n;
    for (size_t i = 0; i < body.n; i += VEC_LANES) {
        vec a = get(shape, i);
        least = vec_min(least, a);
        vec_store(all.index + i, (vec)(uvec_iota() + i));
        vec_store(all.a + i, vec_select(vec_lt(a, vec_splat(1)), a + 2.0 / 3, a - 1.0 / 3));
        vec_store(all.b + i, a);
    }
    sample_by_rejection(&all, source, propose, confirm, body);
    if (!mask_any(vec_lt(least, vec_splat(1))))
        return false;
    lt_source_uniforms(source, body.n, log_factor.data);
    vec power = vec_zero();
    for (size_t i = 0; i < body.n; i += VEC_LANES) {
        if (is_new(shape, i)) {
            vec a = vec_max(get(shape, i), vec_splat(1e-300));
            power = vec_select(vec_lt(a, vec_splat(1)), 1 / a, vec_zero());
        }
        put(log_factor, i, power * vec_log(get_back(log_factor, i)));
    }
    return true;
}

void LT_KERNEL(lt_draw_gamma)(input shape, lt_source source, output out)
{
    SPAN_BUFFER buffer[LT_DIST_SPAN];
    const output log_factor = {buffer, out.n};
    if (!LT_KERNEL(lt_draw_gamma_parts)(shape, source, out, log_factor))
        return;
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, get_back(out, i) * vec_exp(get_back(log_factor, i)));
}

static void sample(const lt_dist_span *span)
{
    const input rate = span_arg(span, 1);
    const output out = span_out(span, 0);
    LT_KERNEL(lt_draw_gamma)(span_arg(span, 0), span->source, out);
    for (size_t i = 0; i < out.n; i += VEC_LANES)
        put(out, i, get_back(out, i) / get(rate, i));
}

static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), shape = span_arg(span, 0), rate = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(shape, i))
            constant = vec_gamma_constant(get(shape, i));
        put(out, i, constant + vec_gamma_kernel(get(shape, i), get(rate, i), get(x, i)));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_gamma) = {
    .name = "gamma",
    .n_parameters = 2,
    .parameters = {{"shape", LT_DIST_POSITIVE, LT_DIST_SCALAR},
                   {"rate", LT_DIST_POSITIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR},
    .methods = &methods,
};
