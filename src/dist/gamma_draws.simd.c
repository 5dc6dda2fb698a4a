/* Draws from gamma(shape, 1), on which several families are built. */
#include "dist/draws.h"
#include "dist/rejection.h"
#include "numeric/normal.h"

/* Marsaglia and Tsang, "A simple method for generating gamma variables" (2000). With
 * d = shape - 1/3 and w = z / sqrt(9 d), the candidate d (1 + w)^3 is accepted with log probability
 *     3 d (log1p(w) - w + w^2 / 2 - w^3 / 3) >= -3 d w^4 / (4 min(1, 1 + w)). */
LT_INLINE vec candidate(vec d, vec w)
{
    vec root = 1 + w;
    return (d * root) * (root * root);
}

/* a is d, and u is w. */
LT_INLINE vec_mask judge(trial *t)
{
    vec w = t->u, rest = vec_log1p(w) - w * (1 - w * (0.5 - w * (1.0 / 3)));
    t->x = candidate(t->a, w);
    return vec_lt(vec_log(t->v), 3 * t->a * rest);
}

/* b is 1 / sqrt(9 d). */
LT_INLINE vec_mask propose(trial *t)
{
    t->u = vec_normal_quantile(t->u) * t->b;
    return judge(t);
}

/* Below 1, gamma(shape) is gamma(shape + 1) u^(1 / shape). */
LT_INLINE vec d_of(vec shape)
{
    return vec_select(vec_lt(shape, vec_splat(1)), shape + 2.0 / 3, shape - 1.0 / 3);
}

/* The first try goes straight through the span, on the bound alone, which settles over 90% of the
 * elements. It turns the normals into w, and leaves the indices of the rest in the queue. */
static void try_bound(input shape, double *w, const double *v, queue *rest, output body)
{
    vec d = vec_zero(), scale = d;
    size_t n_rest = 0;
    for (size_t i = 0; i < body.n; i += VEC_LANES) {
        if (is_new(shape, i)) {
            d = d_of(get(shape, i));
            scale = (1.0 / 3) / vec_sqrt(d);
        }
        vec step = vec_load(w + i) * scale, square = step * step;
        vec room = (1 - vec_load(v + i)) * vec_min(1 + step, vec_splat(1));
        vec_mask unsure = vec_le(room, 0.75 * d * square * square) & mask_first(body.n - i);
        vec_store(w + i, step);
        put(body, i, candidate(d, step));
        vec_store(rest->index + n_rest, vec_compress(unsure, (vec)(uvec_iota() + i)));
        n_rest += mask_count(unsure);
    }
    rest->n = n_rest;
}

static void draw_body(input shape, lt_source source, output body)
{
    SPAN_BUFFER w[SPAN_ROOM], v[SPAN_ROOM];
    queue rest;
    source.attempt++;
    lt_source_normals(source, lt_round_up(body.n, VEC_LANES), w);
    source.attempt++;
    lt_source_uniforms(source, lt_round_up(body.n, VEC_LANES), v);
    try_bound(shape, w, v, &rest, body);
    if (!rest.n)
        return;
    for (size_t i = 0; i < rest.n; i++) {
        size_t element = queue_element(&rest, i);
        rest.a[i] = shape.data[shape.varies ? element : 0];
        w[i] = w[element];
        v[i] = v[element];
    }
    pad(rest.a, rest.n);
    pad(w, rest.n);
    pad(v, rest.n);
    for (size_t i = 0; i < rest.n; i += VEC_LANES) {
        vec d = d_of(vec_load(rest.a + i));
        vec_store(rest.a + i, d);
        vec_store(rest.b + i, (1.0 / 3) / vec_sqrt(d));
    }
    pad(rest.index, rest.n);
    try_all(&rest, judge, w, v, body);
    sample_by_rejection(&rest, source, propose, body);
}

bool LT_KERNEL(lt_draw_gamma_parts)(input shape, lt_source source, output body, output log_factor)
{
    draw_body(shape, source, body);
    vec least = vec_splat(1);
    for (size_t i = 0; i < body.n && is_new(shape, i); i += VEC_LANES)
        least = vec_min(least, get(shape, i));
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
