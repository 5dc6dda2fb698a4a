/* The inner loops: each step multiplies a few rows by a matrix, a panel of registers at a time. */
#include "chain/sparse.h"
#include "chain/tile.h"

enum {
    ACCUMULATORS = VEC_REGISTERS / 2,
    TALLEST = ACCUMULATORS / 2, /* rows in a panel at least two vectors wide */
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
    for (size_t i = 1; i < f.depth; i++) {
        LT_UNROLL
        for (size_t r = 0; r < height; r++) {
            vec left = vec_splat(f.left[r * f.left_row + i * f.left_step]);
            LT_UNROLL
            for (size_t v = 0; v < width; v++) {
                vec right = vec_load(f.right + i * f.right_step + v * VEC_LANES);
                vec *sum = &panel[r * width + v];
                *sum = best ? vec_max(*sum, left + right) : vec_fma(left, right, *sum);
            }
        }
    }
}

/* Steps `begin` to end - 1 of some slots. Step t joins rows t and t + 1. */
struct sweep {
    size_t n_states, stride, pitch, row_step, begin, end;
    lt_matrices matrices;
    const lt_terms *terms; /* NULL unless sparse */
    const double *emissions;
    const int32_t *codes;
    double *rows, *ratios, *probs;
};

/* The row that a step multiplies by the matrix. */
LT_INLINE const double *moving_row(const struct sweep *s, lt_sweep_kind kind, size_t t)
{
    return kind == LT_SWEEP_BACKWARD ? s->ratios + (t + 1) * s->row_step
                                     : s->rows + t * s->row_step;
}

/* Takes a step's products on to the next row, through its likelihoods. */
LT_INLINE void store_panel(const struct sweep *s, lt_sweep_kind kind, size_t t, size_t j,
                           size_t height, size_t width, const vec *panel, vec *least)
{
    const bool backward = kind == LT_SWEEP_BACKWARD;
    double *moving = backward ? s->ratios : s->rows;
    const size_t to = backward ? t : t + 1;
    vec lowest = panel[0];
    LT_UNROLL
    for (size_t r = 0; r < height; r++) {
        const double *emit =
            s->emissions + (size_t)s->codes[r * LT_CODE_PITCH + to] * s->stride + j;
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
    }
    if (kind == LT_SWEEP_FORWARD)
        *least = vec_min(*least, lowest);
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

LT_INLINE vec sweep_group(struct sweep s, lt_sweep_kind kind, size_t height, vec least)
{
    for (size_t done = 0; done < s.end - s.begin; done++) {
        const size_t t = kind == LT_SWEEP_BACKWARD ? s.end - 1 - done : s.begin + done;
        size_t j = height == 1 ? step_panels(&s, kind, t, 0, height, 8, &least) : 0;
        j = step_panels(&s, kind, t, j, height, 4, &least);
        j = step_panels(&s, kind, t, j, height, 2, &least);
        step_panels(&s, kind, t, j, height, 1, &least);
    }
    return least;
}

/* One slot alone is bound by latency, so its row stays in a register from step to step. */
LT_INLINE vec sweep_alone(struct sweep s, lt_sweep_kind kind, vec least)
{
    const bool backward = kind == LT_SWEEP_BACKWARD, best = kind == LT_SWEEP_BEST;
    vec row = vec_load(moving_row(&s, kind, backward ? s.end - 1 : s.begin));
    for (size_t done = 0; done < s.end - s.begin; done++) {
        const size_t t = backward ? s.end - 1 - done : s.begin + done;
        vec product = vec_zero();
        LT_UNROLL
        for (size_t i = 0; i < VEC_LANES; i++) {
            if (i && i >= s.n_states)
                continue;
            const vec left = vec_splat(row[i]), right = vec_load(s.matrices.first + i * VEC_LANES);
            if (best)
                product = i ? vec_max(product, left + right) : left + right;
            else
                product = i ? vec_fma(left, right, product) : left * right;
        }
        const vec likelihood = vec_load(s.emissions + (size_t)s.codes[t + !backward] * VEC_LANES);
        row = best ? product + likelihood : product * likelihood;
        store_panel(&s, kind, t, 0, 1, 1, &product, &least);
    }
    return least;
}

/* Rows of one vector get code of their own, with constant addresses. */
LT_INLINE vec sweep_sized(struct sweep s, lt_sweep_kind kind, size_t height, vec least)
{
    if (s.stride > VEC_LANES)
        return height <= TALLEST ? sweep_group(s, kind, height, least) : least;
    s.stride = s.pitch = VEC_LANES;
    return height == 1 ? sweep_alone(s, kind, least) : sweep_group(s, kind, height, least);
}

LT_INLINE vec sweep_height(const struct sweep *s, lt_sweep_kind kind, size_t height, vec least)
{
    if (height == 8)
        return sweep_sized(*s, kind, 8, least);
    if (height == 4)
        return sweep_sized(*s, kind, 4, least);
    return height == 2 ? sweep_sized(*s, kind, 2, least) : sweep_sized(*s, kind, 1, least);
}

LT_INLINE void skip_slots(struct sweep *s, size_t count)
{
    s->codes += count * LT_CODE_PITCH;
    s->rows += count * s->stride;
    s->ratios = s->ratios ? s->ratios + count * s->stride : NULL;
    s->probs = s->probs ? s->probs + count * s->stride : NULL;
    if (s->matrices.slot_step)
        s->matrices.first += count * s->matrices.slot_step;
}

/* Takes the slots in groups of 8, 4, 2 and 1. */
static vec sweep_together(struct sweep s, lt_sweep_kind kind, size_t n_slots, vec least)
{
    for (size_t height = s.stride == VEC_LANES ? LT_BUNDLE : TALLEST; n_slots; n_slots -= height) {
        while (height > n_slots)
            height /= 2;
        if (kind == LT_SWEEP_FORWARD)
            least = sweep_height(&s, LT_SWEEP_FORWARD, height, least);
        else if (kind == LT_SWEEP_BACKWARD)
            least = sweep_height(&s, LT_SWEEP_BACKWARD, height, least);
        else
            least = sweep_height(&s, LT_SWEEP_BEST, height, least);
        skip_slots(&s, height);
    }
    return least;
}

/* For sparse or varying matrices, whose loads the slots do not share. They still take each step in
 * turn, to hide each other's latency. */
LT_INLINE vec sweep_in_turn(const struct sweep *first, lt_sweep_kind kind, size_t n_slots,
                            vec least)
{
    for (size_t done = 0; done < first->end - first->begin; done++) {
        const size_t t = kind == LT_SWEEP_BACKWARD ? first->end - 1 - done : first->begin + done;
        struct sweep s = *first;
        for (size_t slot = 0; slot < n_slots; slot++, skip_slots(&s, 1)) {
            if (!s.terms)
                step_panels(&s, kind, t, 0, 1, 1, &least);
            for (size_t j = 0; s.terms && j < s.stride; j += VEC_LANES) {
                vec product = fold_block(s.terms, j, moving_row(&s, kind, t),
                                         kind == LT_SWEEP_BEST ? FOLD_BEST : FOLD_SUM, vec_zero());
                if (j + VEC_LANES > s.n_states)
                    product = vec_select(mask_first(s.n_states - j), product, vec_splat(1));
                store_panel(&s, kind, t, j, 1, 1, &product, &least);
            }
        }
    }
    return least;
}

static vec sweep_apart(const struct sweep *s, lt_sweep_kind kind, size_t n_slots, vec least)
{
    if (kind == LT_SWEEP_FORWARD)
        return sweep_in_turn(s, LT_SWEEP_FORWARD, n_slots, least);
    if (kind == LT_SWEEP_BACKWARD)
        return sweep_in_turn(s, LT_SWEEP_BACKWARD, n_slots, least);
    return sweep_in_turn(s, LT_SWEEP_BEST, n_slots, least);
}

double LT_KERNEL(lt_sweep)(const lt_tile *tile, lt_sweep_kind kind, size_t slot, size_t n_slots)
{
    static const int forms[] = {LT_BY_SOURCE, LT_BY_TARGET, LT_BY_SOURCE | LT_IN_LOGS};
    const lt_bundle *bundle = tile->bundle;
    const bool backward = kind == LT_SWEEP_BACKWARD;
    struct sweep s = {
        .n_states = tile->n_states,
        .stride = tile->stride,
        .pitch = bundle->markov->pitch,
        .row_step = tile->row_step,
        .matrices = LT_KERNEL(lt_tile_matrices)(tile, forms[kind], slot, n_slots),
        .terms = bundle->markov->layout == LT_SPARSE ? &bundle->markov->terms[backward] : NULL,
        .emissions = tile->emissions,
        .codes = tile->codes,
        .rows = tile->rows,
        .ratios = backward ? bundle->ratios : NULL,
        .probs = backward || keeps_predictions(bundle) ? bundle->probs : NULL,
    };
    skip_slots(&s, slot);
    /* The first `count` slots alone have the steps between their shortest and the next slot's. */
    vec least = vec_splat(INFINITY);
    const size_t *n_rows = tile->n_rows + slot;
    for (size_t phase = 0; phase < n_slots; phase++) {
        size_t count = backward ? phase + 1 : n_slots - phase;
        s.begin = count < n_slots ? n_rows[count] : 0;
        s.end = n_rows[count - 1];
        if (s.begin < s.end)
            least = bundle->markov->layout == LT_DENSE ? sweep_together(s, kind, count, least)
                                                       : sweep_apart(&s, kind, count, least);
    }
    return vec_min_across(least)[0];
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
