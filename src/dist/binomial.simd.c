/* P(k) = C(n, k) p^k (1 - p)^(n - k). The samplers count the rarer outcome. */
#include "dist/draws.h"
#include "dist/inversion.h"
#include "dist/rejection.h"

/* BTRS: Hormann, "The generation of binomial random variates" (1993), for p <= 1/2. v is left as
 * the height of the point under the hat, where the mode's probability is 1. */
LT_INLINE vec_mask propose(trial *t)
{
    vec p = t->b, mean = t->a * p, sd = vec_sqrt(mean * (1 - p));
    vec b = 1.15 + 2.53 * sd, a = 0.0248 * b + (0.01 * p - 0.0873);
    vec u = t->u - 0.5, edge = 0.5 - vec_abs(u), slope = a / edge, whole = vec_floor(mean);
    t->x = whole + vec_floor(vec_fma(2 * slope + b, u, mean - whole + 0.5));
    vec_mask sure = vec_le(vec_splat(0.07), edge) & vec_le(vec_splat(4.2), (0.92 - t->v) * b);
    t->v *= (2.83 * b + 5.1) * sd * edge / (b * vec_fma(b, edge, slope));
    return sure;
}

/* With m the mode, d = k - m, M = m + 1, N = n - m + 1 and e Stirling's error,
 *     log P(k) / P(m) = d log(p N / (q M)) - (k + 1/2) log1p(d / M) - (n - k + 1/2) log1p(-d / N)
 *                       + e(M) + e(N) - e(k + 1) - e(n - k + 1),
 * in which no term is much larger than d. */
LT_INLINE vec_mask confirm(trial *t)
{
    const vec n = t->a, p = t->b, k = vec_min(vec_max(t->x, vec_zero()), n), rest = n - k;
    vec mode = vec_floor((n + 1) * p), d = k - mode, below = mode + 1, above = n - mode + 1;
    vec per_below = 1 / below, per_above = 1 / above;
    vec errors = vec_stirling_series(per_below) + vec_stirling_series(per_above) -
                 vec_stirling_error(k + 1, 1 / (k + 1)) -
                 vec_stirling_error(rest + 1, 1 / (rest + 1));
    vec log_ratio = d * vec_log(p * above * per_below / (1 - p)) -
                    (k + 0.5) * vec_log1p(d * per_below) -
                    (rest + 0.5) * vec_log1p(-d * per_above) + errors;
    return vec_eq(k, t->x) & vec_le(vec_log(t->v), log_ratio);
}

LT_INLINE vec rarer(vec p)
{
    return vec_min(p, 1 - p);
}

LT_INLINE vec_mask is_large(vec n, vec p)
{
    return vec_le(vec_splat(INVERSION_LIMIT), n * p);
}

static void draw_small(input trials, input probability, lt_source source, output out)
{
    count_terms terms;
    vec p = vec_zero(), log_miss = p, odds = p;
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        if (is_new(probability, i)) {
            p = rarer(get(probability, i));
            log_miss = vec_log1p(-p);
            odds = p / (1 - p);
        }
        vec n = get(trials, i);
        n = vec_select(is_large(n, p), vec_zero(), n);
        vec_store(terms.log_first + i, n * log_miss);
        vec_store(terms.a + i, (n + 1) * odds);
        vec_store(terms.s + i, odds);
    }
    LT_KERNEL(lt_invert_counts)(&terms, source, out);
}

void LT_KERNEL(lt_draw_binomial)(input trials, input probability, lt_source source, output out)
{
    queue large;
    large.n = 0;
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec n = get(trials, i), p = rarer(get(probability, i));
        if (mask_any(is_large(n, p)))
            queue_add(&large, i, out.n, is_large(n, p), n, p);
    }
    if (large.n < out.n)
        draw_small(trials, probability, source, out);
    sample_by_rejection(&large, source, propose, confirm, out);
    for (size_t i = 0; i < out.n; i += VEC_LANES) {
        vec n = get(trials, i), k = vec_min(get_back(out, i), n);
        put(out, i, vec_select(vec_lt(vec_splat(0.5), get(probability, i)), n - k, k));
    }
}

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
