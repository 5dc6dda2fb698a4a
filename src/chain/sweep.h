/* What the kernels of a sweep share. The general ones are in sweep.simd.c. */
#ifndef LT_CHAIN_SWEEP_H
#define LT_CHAIN_SWEEP_H

#include "chain/tile.h"

/* Steps `begin` to end - 1 of some slots. Step t joins rows t and t + 1. */
struct sweep {
    size_t n_states, stride, pitch, row_step, begin, end;
    lt_matrices matrices;
    const lt_terms *terms; /* NULL unless sparse */
    const double *emissions;
    const int32_t *codes;
    double *rows, *ratios, *probs;
    double *lowest; /* a vector for each slot, which going forward is lowered to every p */
    bool prefetches;
};

/* 1, hidden from the compiler, for add_beside_max. */
LT_INLINE vec hidden_one(void)
{
    const volatile double one = 1;
    return vec_splat(one);
}

/* a + b on the units that multiply: on some processors those that add also take the maxima. */
LT_INLINE vec add_beside_max(vec a, vec b, vec one)
{
    return VEC_LANES > 2 ? vec_fma(a, one, b) : a + b;
}

/* The row that a step multiplies by the matrix. */
LT_INLINE const double *moving_row(const struct sweep *s, lt_sweep_kind kind, size_t t)
{
    return kind == LT_SWEEP_BACKWARD ? s->ratios + (t + 1) * s->row_step
                                     : s->rows + t * s->row_step;
}

LT_INLINE const double *likelihoods_at(const struct sweep *s, size_t slot, size_t t)
{
    return s->emissions + (size_t)s->codes[slot * LT_CODE_PITCH + t] * s->stride;
}

LT_INLINE void skip_slots(struct sweep *s, size_t count)
{
    s->codes += count * LT_CODE_PITCH;
    s->rows += count * s->stride;
    s->ratios = s->ratios ? s->ratios + count * s->stride : NULL;
    s->probs = s->probs ? s->probs + count * s->stride : NULL;
    s->lowest += count * VEC_LANES;
    if (s->matrices.slot_step)
        s->matrices.first += count * s->matrices.slot_step;
}

typedef int32_t lt_path[LT_TILE];

/* narrow.simd.c: for a dense chain whose row is one vector of at most LT_NARROW lanes. They run
 * under the widest kernel set, with several slots to a vector. */
struct lt_narrow_kernels {
    void (*sweep)(const struct sweep *s, lt_sweep_kind kind, size_t n_slots);
    /* Adds the first n_steps[slot] steps of each of LT_BUNDLE slots to the bundle's pair sums. */
    void (*add_pair_sums)(const lt_tile *tile, const size_t *n_steps);
    /* Given the last state of each slot's best path in a tile, finds the others. This serves any
     * dense chain whose row is one vector. There must be LT_BUNDLE paths. */
    void (*trace)(const lt_tile *tile, lt_path *paths);
};
LT_DECLARE_KERNELS(struct lt_narrow_kernels, lt_narrow_kernels);

LT_INLINE bool is_narrow(const lt_markov *markov)
{
    return VEC_LANES <= LT_NARROW && markov->stride == VEC_LANES && markov->layout == LT_DENSE;
}

/* pruned.simd.c: LT_SWEEP_BEST on a dense chain that has `log_stays`. Returns the rows
 * of the matrix that it read. */
size_t LT_KERNEL(lt_sweep_pruned)(const struct sweep *s, const lt_bundle *bundle, size_t n_slots);

#endif
