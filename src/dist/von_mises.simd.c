/* p(x) = exp(k cos(x - mean)) / (2 pi I0(k)), with k the concentration. Draws lie in [-pi, pi];
 * the density takes any angle. */
#include "dist/rejection.h"

/* Best and Fisher, "Efficient simulation of the von Mises distribution" (1979), restated in
 * x = tan(angle / 2) so that nothing cancels at any k. Their r enters as h = k (r - 1); the wrapped
 * Cauchy candidate is x = sqrt(h / (h + 2 k)) tan(pi (u - 1/2)), and is accepted with probability
 * c exp(1 - c), where c = k (r - cos(angle)). a is k and b is h. */
LT_INLINE vec_mask propose(trial *t)
{
    vec k = t->a, h = t->b, turn = t->u - 0.5;
    t->x = vec_sqrt(0.5 * h / (0.5 * h + k)) * vec_sin_pi_central(turn) /
           vec_sin_pi_central(0.5 - vec_abs(turn));
    vec square = t->x * t->x, c = h + k * (2 * square / (1 + square));
    return vec_le(t->v, c * vec_exp(1 - c));
}

static void sample(const lt_dist_span *span)
{
    const input mean = span_arg(span, 0), concentration = span_arg(span, 1);
    const output out = span_out(span, 0);
    queue all;
    all.n = 0;
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec k = get(concentration, i), h = 0.5 + 0.5 / (vec_sqrt(1 + 4 * k * k) + 2 * k);
        queue_add(&all, i, out.n, mask_first(VEC_LANES), k, h);
    }
    sample_by_rejection(&all, span->source, propose, out);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec angle = get(mean, i) + 2 * vec_atan(get_back(out, i));
        put(out, i, angle - 2 * M_PI * vec_round(angle / (2 * M_PI)));
    }
}

/* log(2 pi I0(k) exp(-k)): the power series below 20 and the asymptotic one from there on. */
static vec log_normaliser(vec k)
{
    vec_mask small = vec_lt(k, vec_splat(20));
    vec sum = vec_splat(1), asymptotic = sum;
    if (mask_any(small)) {
        LT_UNROLL
        for (int j = 36; j > 0; j--)
            sum = vec_fma(sum, k * k * (0.25 / (j * j)), vec_splat(1));
        sum = 2 * M_PI * sum * vec_exp(-k);
    }
    if (!mask_all(small)) {
        vec inverse = 1 / k;
        LT_UNROLL
        for (int j = 24; j > 0; j--)
            asymptotic =
                vec_fma(asymptotic, inverse * ((j - 0.5) * (j - 0.5) / (2 * j)), vec_splat(1));
        asymptotic *= LT_SQRT_2PI * vec_sqrt(inverse);
    }
    return vec_log(vec_select(small, sum, asymptotic));
}

/* cos(d) - 1 = -2 sin(d / 2)^2 */
static void log_density(const lt_dist_span *span)
{
    const input x = span_value(span, 0), mean = span_arg(span, 0), k = span_arg(span, 1);
    const output out = span_out(span, 0);
    vec constant = vec_zero();
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(k, i))
            constant = -log_normaliser(get(k, i));
        vec turns = (get(x, i) - get(mean, i)) / (2 * M_PI);
        vec sine = vec_sin_pi_central(turns - vec_round(turns));
        put(out, i, constant - get(k, i) * (2 * sine * sine));
    }
}

static const struct lt_dist_methods methods = {.sample = sample, .log_density = log_density};

const lt_dist_family LT_KERNEL(lt_family_von_mises) = {
    .name = "von_mises",
    .n_parameters = 2,
    .parameters = {{"mean", LT_DIST_FINITE, LT_DIST_SCALAR},
                   {"concentration", LT_DIST_NONNEGATIVE, LT_DIST_SCALAR}},
    .value = {"value", LT_DIST_FINITE, LT_DIST_SCALAR},
    .methods = &methods,
};
