#include "dist/rejection.h"

#include "numeric/philox.h"

LT_INLINE void fill_batch(const queue *waiting, const lt_source *source, size_t i, size_t n_vectors,
                          double *u, double *v)
{
    uvec counters[PHILOX_BATCH];
    vec first[PHILOX_BATCH], second[PHILOX_BATCH];
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++)
        counters[j] = (uvec)vec_load(waiting->index + i + j * VEC_LANES) + source->first;
    vec_uniform_pairs(source, n_vectors, counters, first, second);
    LT_UNROLL
    for (size_t j = 0; j < n_vectors; j++) {
        vec_store(u + i + j * VEC_LANES, first[j]);
        vec_store(v + i + j * VEC_LANES, second[j]);
    }
}

void LT_KERNEL(lt_queue_uniforms)(const queue *waiting, lt_source source, double *u, double *v)
{
    const size_t n = lt_round_up(waiting->n, VEC_LANES), batch = (size_t)PHILOX_BATCH * VEC_LANES;
    size_t i = 0;
    for (; i + batch <= n; i += batch)
        fill_batch(waiting, &source, i, PHILOX_BATCH, u, v);
    for (; i < n; i += VEC_LANES)
        fill_batch(waiting, &source, i, 1, u, v);
}

void LT_KERNEL(lt_queue_deliver)(const queue *waiting, const double *x, output out)
{
    const size_t n = waiting->n;
    if (n == out.n) {
        memcpy(out.data, x, n * sizeof *x);
        return;
    }
    for (size_t i = 0; i < n; i++)
        out.data[queue_element(waiting, i)] = x[i];
}

void LT_KERNEL(lt_queue_keep_rest)(queue *waiting, const vec_mask *accepted)
{
    const size_t n = waiting->n;
    size_t kept = 0;
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec_mask rest = mask_not(accepted[i / VEC_LANES]);
        if (i + VEC_LANES > n)
            rest &= mask_first(n - i);
        kept = queue_push(waiting, kept, rest, vec_load(waiting->index + i),
                          vec_load(waiting->a + i), vec_load(waiting->b + i));
    }
    waiting->n = kept;
}
