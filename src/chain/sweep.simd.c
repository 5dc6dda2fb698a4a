/* The inner loops: each step multiplies a few rows by a matrix, a panel of registers at a time. */
#include "chain/sweep.h"

#include "chain/sparse.h"

enum {
    ACCUMULATORS = VEC_REGISTERS / 2,
    TALLEST = ACCUMULATORS / 2, /* rows in a panel at least two vectors wide */
    PRUNING_OVERHEAD = 16,      /* of a step, in rows of a full product */
    UNPRUNED_TILES = 15,        /* after one on which pruning did not pay */
    MOST_CACHED = 1 << 20,      /* numbers that are kept for a backward pass */
    ROWS_AHEAD = 4,             /* of a prefetch */
};

/* The two factors of a product: left[r * left_row + i * left_step] and right[i * right_step + j].
 */
struct factors {
    const double *left, *right;
    size_t left_row, left_step, right_step, depth;
};

/* panel[r][v] = sum over i of left[r][i] * right[i][v], or with `best`, the max of their sums. */
LT_INLINE void multiply(struct factors f, bool best, size_t height, size_t width, vec *panel)
{
    LT_UNROLL
    for (size_t r = 0; r < height; r++) {
        vec left = vec_splat(f.left[r * f.left_row]);
        LT_UNROLL
        for (size_t v = 0; v < width; v++) {
            vec right = vec_load(f.right + v * VEC_LANES);
            panel[r * width + v] = best ? left + right : left * right;
        }
    }
    const vec one = best ? hidden_one() : vec_zero();
    for (size_t i = 1; i < f.depth; i++) {
        LT_UNROLL
        for (size_t r = 0; r < height; r++) {
            vec left = vec_splat(f.left[r * f.left_row + i * f.left_step]);
            LT_UNROLL
            for (size_t v = 0; v < width; v++) {
                vec right = vec_load(f.right + i * f.right_step + v * VEC_LANES);
                vec *sum = &panel[r * width + v];
                *sum = best ? vec_max(*sum, add_beside_max(left, right, one))
                            : vec_fma(left, right, *sum);
            }
        }
    }
}

/* Takes a step's products on to the next row, through its likelihoods. */
LT_INLINE void store_panel(const struct sweep *s, lt_sweep_kind kind, size_t t, size_t j,
                           size_t height, size_t width, const vec *panel, vec *least)
{
    const bool backward = kind == LT_SWEEP_BACKWARD;
    double *moving = backward ? s->ratios : s->rows;
    const size_t to = backward ? t : t + 1;
    LT_UNROLL
    for (size_t r = 0; r < height; r++) {
        const double *emit = likelihoods_at(s, r, to) + j;
        vec lowest = least[r];
        LT_UNROLL
        for (size_t v = 0; v < width; v++) {
            const size_t at = to * s->row_step + r * s->stride + j + v * VEC_LANES;
            const vec product = panel[r * width + v], likelihood = vec_load(emit + v * VEC_LANES);
            vec_store(moving + at,
                      kind == LT_SWEEP_BEST ? product + likelihood : product * likelihood);
            if (backward)
                vec_store(s->probs + at, product * vec_load(s->rows + at));
            else if (kind == LT_SWEEP_FORWARD && s->probs)
                vec_store(s->probs + at, product);
            lowest = vec_min(lowest, product);
        }
        if (kind == LT_SWEEP_FORWARD)
            least[r] = lowest;
    }
}

LT_INLINE void step_panel(const struct sweep *s, lt_sweep_kind kind, size_t t, size_t j,
                          size_t height, size_t width, vec *least)
{
    vec panel[ACCUMULATORS];
    multiply((struct factors){.left = moving_row(s, kind, t),
                              .right = s->matrices.first + t * s->matrices.step + j,
                              .left_row = s->stride,
                              .left_step = 1,
                              .right_step = s->pitch,
                              .depth = s->n_states},
             kind == LT_SWEEP_BEST, height, width, panel);
    store_panel(s, kind, t, j, height, width, panel, least);
}

/* Takes as much of a row as panels of this width fit into, if the registers can hold them. */
LT_INLINE size_t step_panels(const struct sweep *s, lt_sweep_kind kind, size_t t, size_t j,
                             size_t height, size_t width, vec *least)
{
    for (; height * width <= ACCUMULATORS && j + width * VEC_LANES <= s->stride;
         j += width * VEC_LANES)
        step_panel(s, kind, t, j, height, width, least);
    return j;
}

LT_INLINE void sweep_group(struct sweep s, lt_sweep_kind kind, size_t height)
{
    vec least[LT_BUNDLE];
    LT_UNROLL
    for (size_t r = 0; r < height; r++)
        least[r] = vec_load(s.lowest + r * VEC_LANES);
    for (size_t done = 0; done < s.end - s.begin; done++) {
        const size_t t = kind == LT_SWEEP_BACKWARD ? s.end - 1 - done : s.begin + done;
        const size_t soon = kind == LT_SWEEP_BACKWARD ? t - ROWS_AHEAD : t + ROWS_AHEAD;
        for (size_t j = 0; s.prefetches && soon <= LT_TILE && j < height * s.stride;
             j += LT_MOST_LANES)
            __builtin_prefetch(s.rows + soon * s.row_step + j, 0, 2);
        size_t j = height == 1 ? step_panels(&s, kind, t, 0, height, 8, least) : 0;
        j = step_panels(&s, kind, t, j, height, 4, least);
        j = step_panels(&s, kind, t, j, height, 2, least);
        step_panels(&s, kind, t, j, height, 1, least);
    }
    LT_UNROLL
    for (size_t r = 0; r < height; r++)
        vec_store(s.lowest + r * VEC_LANES, least[r]);
}

/* One slot alone is bound by latency, so its row stays in a register from step to step. */
LT_INLINE void sweep_alone(struct sweep s, lt_sweep_kind kind)
{
    const bool backward = kind == LT_SWEEP_BACKWARD, best = kind == LT_SWEEP_BEST;
    vec row = vec_load(moving_row(&s, kind, backward ? s.end - 1 : s.begin));
    vec least = vec_load(s.lowest);
    for (size_t done = 0; done < s.end - s.begin; done++) {
        const size_t t = backward ? s.end - 1 - done : s.begin + done;
        vec product = vec_zero(), other = vec_splat(-INFINITY);
        LT_UNROLL
        for (size_t i = 0; i < VEC_LANES; i++) {
            if (i && i >= s.n_states)
                continue;
            const vec left = vec_splat(row[i]), right = vec_load(s.matrices.first + i * VEC_LANES);
            if (best && i % 2)
                other = vec_max(other, left + right);
            else if (best)
                product = i ? vec_max(product, left + right) : left + right;
            else
                product = i ? vec_fma(left, right, product) : left * right;
        }
        product = best ? vec_max(product, other) : product;
        const vec likelihood = vec_load(likelihoods_at(&s, 0, t + !backward));
        row = best ? product + likelihood : product * likelihood;
        store_panel(&s, kind, t, 0, 1, 1, &product, &least);
    }
    vec_store(s.lowest, least);
}

/* The same sweep, with constant addresses for the compiler. */
LT_INLINE struct sweep of_stride(struct sweep s, size_t stride, size_t height)
{
    s.stride = s.pitch = stride;
    s.matrices.step = 0;
    s.prefetches = false;
    if (height == LT_BUNDLE)
        s.row_step = lt_row_step(LT_BUNDLE, stride);
    return s;
}

/* Rows of one vector, unless they are narrow, get code of their own; so do full panels of two. */
LT_INLINE void sweep_sized(struct sweep s, lt_sweep_kind kind, size_t height)
{
    const bool is_one = s.stride == VEC_LANES && VEC_LANES > LT_NARROW;
    if (is_one && height == 1)
        sweep_alone(of_stride(s, VEC_LANES, 1), kind);
    else if (is_one)
        sweep_group(of_stride(s, VEC_LANES, height), kind, height);
    else if (s.stride == (size_t)2 * VEC_LANES && height == TALLEST)
        sweep_group(of_stride(s, (size_t)2 * VEC_LANES, height), kind, height);
    else if (height <= TALLEST)
        sweep_group(s, kind, height);
}

LT_INLINE void sweep_height(const struct sweep *s, lt_sweep_kind kind, size_t height)
{
    if (height == 8)
        sweep_sized(*s, kind, 8);
    else if (height == 4)
        sweep_sized(*s, kind, 4);
    else if (height == 2)
        sweep_sized(*s, kind, 2);
    else
        sweep_sized(*s, kind, 1);
}

/* Takes the slots in groups of 8, 4, 2 and 1. */
static void sweep_together(struct sweep s, lt_sweep_kind kind, size_t n_slots)
{
    for (size_t height = s.stride == VEC_LANES ? LT_BUNDLE : TALLEST; n_slots; n_slots -= height) {
        while (height > n_slots)
            height /= 2;
        if (kind == LT_SWEEP_FORWARD)
            sweep_height(&s, LT_SWEEP_FORWARD, height);
        else if (kind == LT_SWEEP_BACKWARD)
            sweep_height(&s, LT_SWEEP_BACKWARD, height);
        else
            sweep_height(&s, LT_SWEEP_BEST, height);
        skip_slots(&s, height);
    }
}

/* For sparse or varying matrices, whose loads the slots do not share. They still take each step in
 * turn, to hide each other's latency. */
LT_INLINE void sweep_in_turn(const struct sweep *first, lt_sweep_kind kind, size_t n_slots)
{
    for (size_t done = 0; done < first->end - first->begin; done++) {
        const size_t t = kind == LT_SWEEP_BACKWARD ? first->end - 1 - done : first->begin + done;
        struct sweep s = *first;
        for (size_t slot = 0; slot < n_slots; slot++, skip_slots(&s, 1)) {
            vec least = vec_load(s.lowest);
            if (!s.terms)
                step_panels(&s, kind, t, 0, 1, 1, &least);
            for (size_t j = 0; s.terms && j < s.stride; j += VEC_LANES) {
                vec product =
                    fold_block(s.terms, j, moving_row(&s, kind, t), kind == LT_SWEEP_BEST);
                if (j + VEC_LANES > s.n_states)
                    product = vec_select(mask_first(s.n_states - j), product, vec_splat(1));
                store_panel(&s, kind, t, j, 1, 1, &product, &least);
            }
            vec_store(s.lowest, least);
        }
    }
}

static void sweep_apart(const struct sweep *s, lt_sweep_kind kind, size_t n_slots)
{
    if (kind == LT_SWEEP_FORWARD)
        sweep_in_turn(s, LT_SWEEP_FORWARD, n_slots);
    else if (kind == LT_SWEEP_BACKWARD)
        sweep_in_turn(s, LT_SWEEP_BACKWARD, n_slots);
    else
        sweep_in_turn(s, LT_SWEEP_BEST, n_slots);
}

static void sweep_pruning(struct sweep s, lt_bundle *bundle, size_t n_slots)
{
    if (bundle->n_unpruned) {
        bundle->n_unpruned--;
        sweep_together(s, LT_SWEEP_BEST, n_slots);
        return;
    }
    const size_t n_steps = n_slots * (s.end - s.begin);
    const size_t n_read = LT_KERNEL(lt_sweep_pruned)(&s, bundle, n_slots);
    if (3 * n_read + PRUNING_OVERHEAD * n_steps > n_steps * s.n_states)
        bundle->n_unpruned = UNPRUNED_TILES;
}

static void sweep_phase(const struct sweep *s, lt_bundle *bundle, lt_sweep_kind kind,
                        size_t n_slots)
{
    if (is_narrow(bundle->markov))
        LT_KERNELS(lt_narrow_kernels)->sweep(s, kind, n_slots);
    else if (bundle->markov->layout != LT_DENSE)
        sweep_apart(s, kind, n_slots);
    else if (kind == LT_SWEEP_BEST && bundle->markov->log_stays)
        sweep_pruning(*s, bundle, n_slots);
    else
        sweep_together(*s, kind, n_slots);
}

static bool outgrows_cache(const lt_bundle *bundle)
{
    const size_t n_rows = bundle->stretches[0]->n_rows * bundle->n_stretches;
    return bundle->pass.backward && n_rows * bundle->markov->stride > MOST_CACHED;
}

void LT_KERNEL(lt_sweep)(const lt_tile *tile, lt_sweep_kind kind, double *least)
{
    static const int forms[] = {LT_BY_SOURCE, LT_BY_TARGET, LT_BY_SOURCE | LT_IN_LOGS};
    lt_bundle *bundle = tile->bundle;
    const bool backward = kind == LT_SWEEP_BACKWARD;
    const size_t n_slots = tile->n_active;
    _Alignas(64) double lowest[LT_BUNDLE * VEC_LANES];
    LT_UNROLL
    for (size_t slot = 0; slot < LT_BUNDLE; slot++)
        vec_store(lowest + slot * VEC_LANES, vec_splat(INFINITY));
    struct sweep s = {
        .n_states = tile->n_states,
        .stride = tile->stride,
        .pitch = bundle->markov->pitch,
        .row_step = tile->row_step,
        .matrices = LT_KERNEL(lt_tile_matrices)(tile, forms[kind], 0, n_slots),
        .terms = bundle->markov->layout == LT_SPARSE ? &bundle->markov->terms[backward] : NULL,
        .emissions = tile->emissions,
        .codes = tile->codes,
        .rows = tile->rows,
        .ratios = backward ? bundle->ratios : NULL,
        .probs = backward || keeps_predictions(bundle) ? bundle->probs : NULL,
        .lowest = lowest,
        .prefetches = outgrows_cache(bundle),
    };
    /* The first `count` slots alone have the steps between their shortest and the next slot's. */
    for (size_t phase = 0; phase < n_slots; phase++) {
        size_t count = backward ? phase + 1 : n_slots - phase;
        s.begin = count < n_slots ? tile->n_rows[count] : 0;
        s.end = tile->n_rows[count - 1];
        if (s.begin < s.end)
            sweep_phase(&s, bundle, kind, count);
    }
    for (size_t slot = 0; slot < n_slots && kind == LT_SWEEP_FORWARD; slot++)
        least[slot] = vec_min_across(vec_load(lowest + slot * VEC_LANES))[0];
}

LT_INLINE void add_panel(struct factors f, size_t i, size_t j, size_t height, size_t width,
                         size_t stride, double *sums)
{
    vec panel[ACCUMULATORS];
    f.left += i;
    f.right += j;
    multiply(f, false, height, width, panel);
    LT_UNROLL
    for (size_t r = 0; r < height; r++) {
        LT_UNROLL
        for (size_t v = 0; v < width; v++) {
            double *sum = sums + (i + r) * stride + j + v * VEC_LANES;
            vec_store(sum, vec_load(sum) + panel[r * width + v]);
        }
    }
}

void LT_KERNEL(lt_add_pair_sums)(const lt_tile *tile, size_t slot, size_t n_rows)
{
    const size_t stride = tile->stride, height = lt_min(VEC_LANES, TALLEST);
    const struct factors f = {.left = row_at(tile, tile->rows, slot, 0),
                              .right = row_at(tile, tile->bundle->ratios, slot, 1),
                              .left_row = 1,
                              .left_step = tile->row_step,
                              .right_step = tile->row_step,
                              .depth = n_rows};
    for (size_t j = 0; j < stride; j += (size_t)2 * VEC_LANES) {
        for (size_t i = 0; i < tile->n_states; i += height) {
            if (j + VEC_LANES < stride)
                add_panel(f, i, j, height, 2, stride, tile->bundle->pair_sums);
            else
                add_panel(f, i, j, height, 1, stride, tile->bundle->pair_sums);
        }
    }
}
