/* Chains of up to four states. The slots' rows lie side by side, so a vector holds several, each in
 * a group of `width` lanes, and they stay in registers from step to step. */
#include "chain/sweep.h"
#include "simd/groups.h"

enum { MOST_VECTORS = LT_BUNDLE, MOST_GROUPS = VEC_LANES / 2 };

LT_INLINE bool is_wide(size_t stride)
{
    return VEC_LANES >= LT_NARROW && stride == LT_NARROW;
}

/* Past the states a row is zero, so it does not matter what the matrix holds there. */
LT_INLINE void load_matrix(const double *matrix, size_t width, vec *rows)
{
    LT_UNROLL
    for (size_t i = 0; i < width; i++)
        rows[i] = vec_repeat_group(matrix + i * width, width);
}

LT_INLINE vec multiply(vec row, const vec *matrix, bool best, size_t width)
{
    vec halves[2];
    LT_UNROLL
    for (size_t i = 0; i < width; i++) {
        const vec left = vec_spread(row, i, width);
        if (best)
            halves[i % 2] = i < 2 ? left + matrix[i] : vec_max(halves[i % 2], left + matrix[i]);
        else
            halves[i % 2] = i < 2 ? left * matrix[i] : vec_fma(left, matrix[i], halves[i % 2]);
    }
    return best ? vec_max(halves[0], halves[1]) : halves[0] + halves[1];
}

LT_INLINE void store_lanes(double *target, size_t count, vec value)
{
    if (count >= VEC_LANES)
        vec_store(target, value);
    else
        vec_store_first(target, count, value);
}

/* Takes vector v of the slots' rows to row `to`. Returns the product before the likelihoods. */
LT_INLINE vec step_vector(const struct sweep *s, lt_sweep_kind kind, size_t n_slots, size_t v,
                          size_t to, const vec *matrix, vec *row)
{
    const size_t width = s->stride, n_groups = VEC_LANES / width;
    const double *sources[MOST_GROUPS];
    LT_UNROLL
    for (size_t g = 0; g < n_groups; g++)
        sources[g] = likelihoods_at(s, lt_min(v * n_groups + g, n_slots - 1), to);
    const vec likelihood = vec_load_groups(sources, width);
    const vec product = multiply(*row, matrix, kind == LT_SWEEP_BEST, width);
    *row = kind == LT_SWEEP_BEST ? product + likelihood : product * likelihood;

    const size_t at = to * s->row_step + v * VEC_LANES;
    const size_t count = n_groups == 1 ? VEC_LANES : n_slots * width - v * VEC_LANES;
    store_lanes((kind == LT_SWEEP_BACKWARD ? s->ratios : s->rows) + at, count, *row);
    if (kind == LT_SWEEP_BACKWARD)
        store_lanes(s->probs + at, count, product * vec_load(s->rows + at));
    else if (kind == LT_SWEEP_FORWARD && s->probs)
        store_lanes(s->probs + at, count, product);
    return product;
}

/* Serves up to `most` slots. */
LT_INLINE void sweep_slots(struct sweep s, lt_sweep_kind kind, size_t n_slots, size_t most)
{
    const bool backward = kind == LT_SWEEP_BACKWARD;
    const size_t n_lanes = n_slots * s.stride, n_vectors = lt_ceil_div(most * s.stride, VEC_LANES);
    const double *first = moving_row(&s, kind, backward ? s.end - 1 : s.begin);
    vec matrix[LT_NARROW], rows[MOST_VECTORS], lowest[MOST_VECTORS];
    load_matrix(s.matrices.first, s.stride, matrix);
    LT_UNROLL
    for (size_t v = 0; v < n_vectors; v++) {
        const size_t at = lt_min(v * VEC_LANES, n_lanes);
        rows[v] = vec_load_first(first + at, n_lanes - at, 0);
        lowest[v] = vec_splat(INFINITY);
    }
    for (size_t done = 0; done < s.end - s.begin; done++) {
        const size_t to = backward ? s.end - 1 - done : s.begin + done + 1;
        LT_UNROLL
        for (size_t v = 0; v < n_vectors; v++) {
            if (v * VEC_LANES < n_lanes)
                lowest[v] =
                    vec_min(lowest[v], step_vector(&s, kind, n_slots, v, to, matrix, &rows[v]));
        }
    }
    LT_UNROLL
    for (size_t v = 0; v < n_vectors; v++) {
        double *target = s.lowest + v * VEC_LANES;
        if (kind == LT_SWEEP_FORWARD && v * VEC_LANES < n_lanes)
            vec_store(target, vec_select(mask_first(n_lanes - v * VEC_LANES),
                                         vec_min(vec_load(target), lowest[v]), vec_load(target)));
    }
}

LT_INLINE void sweep_width(struct sweep s, lt_sweep_kind kind, size_t n_slots, size_t width)
{
    s.stride = width;
    if (n_slots == LT_BUNDLE) {
        s.row_step = LT_BUNDLE * width;
        sweep_slots(s, kind, LT_BUNDLE, LT_BUNDLE);
    } else {
        sweep_slots(s, kind, n_slots, LT_BUNDLE - 1);
    }
}

LT_INLINE void sweep_kind(const struct sweep *s, lt_sweep_kind kind, size_t n_slots)
{
    if (is_wide(s->stride))
        sweep_width(*s, kind, n_slots, LT_NARROW);
    else
        sweep_width(*s, kind, n_slots, 2);
}

static void sweep(const struct sweep *s, lt_sweep_kind kind, size_t n_slots)
{
    if (kind == LT_SWEEP_FORWARD)
        sweep_kind(s, LT_SWEEP_FORWARD, n_slots);
    else if (kind == LT_SWEEP_BACKWARD)
        sweep_kind(s, LT_SWEEP_BACKWARD, n_slots);
    else
        sweep_kind(s, LT_SWEEP_BEST, n_slots);
}

LT_INLINE void add_pair(vec row, vec ratios, size_t width, vec *sums)
{
    LT_UNROLL
    for (size_t i = 0; i < width; i++)
        sums[i] = vec_fma(vec_spread(row, i, width), ratios, sums[i]);
}

LT_INLINE void add_pairs(const lt_tile *tile, const size_t *n_steps, size_t width)
{
    const size_t step = tile->row_step, n_groups = VEC_LANES / width;
    vec even[LT_NARROW] = {0}, odd[LT_NARROW] = {0};
    for (size_t slot = 0; slot < tile->n_active; slot += n_groups) {
        const double *rows = tile->rows + slot * width;
        const double *ratios = tile->bundle->ratios + step + slot * width;
        size_t fewest = SIZE_MAX, most = 0, t = 0;
        vec ends = vec_zero();
        LT_UNROLL
        for (size_t g = 0; g < n_groups; g++) {
            fewest = lt_min(fewest, n_steps[slot + g]);
            most = lt_max(most, n_steps[slot + g]);
            ends = vec_select(mask_first(g * width), ends, vec_splat((int)n_steps[slot + g]));
        }
        for (; t + 1 < fewest; t += 2) {
            add_pair(vec_load(rows + t * step), vec_load(ratios + t * step), width, even);
            add_pair(vec_load(rows + (t + 1) * step), vec_load(ratios + (t + 1) * step), width,
                     odd);
        }
        for (; t < most; t++) {
            const vec_mask within = vec_lt(vec_splat((int)t), ends);
            add_pair(vec_select(within, vec_load(rows + t * step), vec_zero()),
                     vec_select(within, vec_load(ratios + t * step), vec_zero()), width, even);
        }
    }
    LT_UNROLL
    for (size_t i = 0; i < width; i++) {
        vec sum = even[i] + odd[i];
        LT_UNROLL
        for (size_t distance = width; distance < VEC_LANES; distance *= 2)
            sum += vec_swap(sum, (int)distance);
        double *target = tile->bundle->pair_sums + i * width;
        store_lanes(target, width, vec_load_first(target, width, 0) + sum);
    }
}

static void add_pair_sums(const lt_tile *tile, const size_t *n_steps)
{
    if (is_wide(tile->stride))
        add_pairs(tile, n_steps, LT_NARROW);
    else
        add_pairs(tile, n_steps, 2);
}

/* Ties go to the lowest state. */
LT_INLINE void point_rows(const lt_tile *tile, size_t width)
{
    vec matrix[LT_NARROW];
    load_matrix(tile->bundle->markov->forms[LT_BY_SOURCE | LT_IN_LOGS], width, matrix);
    const double *rows = tile->rows;
    int64_t *pointers = tile->bundle->pointers;
    for (size_t at = 0, end = tile->n_rows[0] * tile->row_step; at < end; at += VEC_LANES) {
        const vec row = vec_load(rows + at);
        vec top = vec_spread(row, 0, width) + matrix[0], best = vec_zero();
        LT_UNROLL
        for (size_t i = 1; i < width; i++) {
            const vec score = vec_spread(row, i, width) + matrix[i];
            best = vec_select(vec_lt(top, score), (vec)((ivec){0} + (long long)i), best);
            top = vec_max(top, score);
        }
        memcpy(pointers + at, &best, sizeof best);
    }
}

static void point_back(const lt_tile *tile)
{
    if (is_wide(tile->stride))
        point_rows(tile, LT_NARROW);
    else
        point_rows(tile, 2);
}

const struct lt_narrow_kernels LT_KERNEL(lt_narrow_kernels) = {sweep, add_pair_sums, point_back};
