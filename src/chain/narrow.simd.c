/* Chains of up to four states. The slots' rows lie side by side, so a vector holds several, each in
 * a group of `width` lanes, and they stay in registers from step to step. Only best paths
 * are traced with a slot in each lane, which serves rows as wide as a vector. */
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

/* From the rows of VEC_LANES slots to a vector for each state, with the slots in its lanes. */
LT_INLINE void load_by_state(const double *rows, size_t n_vectors, size_t width, vec *by_state)
{
    LT_UNROLL
    for (size_t v = 0; v < width; v++)
        by_state[v] = vec_load(rows + lt_min(v, n_vectors - 1) * VEC_LANES);
    LT_UNROLL
    for (int round = 0; round < __builtin_ctzll(width); round++) {
        vec parted[VEC_LANES];
        LT_UNROLL
        for (size_t v = 0; v < width / 2; v++)
            vec_unzip(by_state[2 * v], by_state[2 * v + 1], &parted[v], &parted[width / 2 + v]);
        LT_UNROLL
        for (size_t v = 0; v < width; v++)
            by_state[v] = parted[v];
    }
}

/* Each lane's best source of its `next` state. Ties go to the lowest. Spoils `scores`. */
LT_INLINE ivec best_sources(vec *scores, const vec *matrix, ivec next, size_t width)
{
    /* With two states it is quicker to answer for both than to wait for `next`. */
    if (width == 2) {
        ivec sources[2];
        LT_UNROLL
        for (size_t j = 0; j < 2; j++)
            sources[j] =
                (ivec)vec_select(vec_lt(scores[0] + matrix[0][j], scores[1] + matrix[1][j]),
                                 (vec)((ivec){0} + 1), vec_zero());
        return sources[0] ^ (next & (sources[0] ^ sources[1]));
    }
    vec best[VEC_LANES];
    LT_UNROLL
    for (size_t i = 0; i < width; i++) {
        scores[i] += vec_permute(matrix[i], next);
        best[i] = (vec)((ivec){0} + (long long)i);
    }
    LT_UNROLL
    for (int round = 1; round <= __builtin_ctzll(width); round++) {
        LT_UNROLL
        for (size_t i = 0; i < width >> round; i++) {
            const vec low = scores[2 * i], high = scores[2 * i + 1];
            best[i] = vec_select(vec_lt(low, high), best[2 * i + 1], best[2 * i]);
            scores[i] = vec_max(low, high);
        }
    }
    return (ivec)best[0];
}

/* Traces VEC_LANES slots from `first`. A lane keeps its last state until its own rows begin. */
LT_INLINE void trace_lanes(const lt_tile *tile, size_t first, size_t width, lt_path *paths)
{
    const double *logs = tile->bundle->markov->forms[LT_BY_SOURCE | LT_IN_LOGS];
    const size_t count = lt_min(tile->n_active - first, VEC_LANES), n_rows = tile->n_rows[first];
    const size_t n_vectors = lt_ceil_div(count * width, VEC_LANES), row_step = tile->row_step;
    const double *rows = tile->rows + first * width;
    vec matrix[VEC_LANES], history[LT_TILE], lasts = vec_zero();
    LT_UNROLL
    for (size_t i = 0; i < width; i++)
        matrix[i] = vec_load_first(logs + lt_min(i, tile->n_states) * width, width, 0);
    ivec next = {0};
    LT_UNROLL
    for (size_t i = 0; i < VEC_LANES; i++) {
        const size_t slot = first + lt_min(i, count - 1), last = tile->n_rows[slot] - 1;
        lasts[i] = (int)last;
        next[i] = paths[slot][last];
    }
    for (size_t t = n_rows - 1; t < lt_round_up(n_rows, VEC_LANES); t++)
        history[t] = (vec)next;
    for (size_t t = n_rows - 1; t--;) {
        vec scores[VEC_LANES];
        load_by_state(rows + t * row_step, n_vectors, width, scores);
        history[t] = vec_select(vec_lt(vec_splat((int)t), lasts),
                                (vec)best_sources(scores, matrix, next, width), (vec)next);
        next = (ivec)history[t];
    }
    for (size_t t = 0; t < n_rows; t += VEC_LANES) {
        vec_transpose(history + t);
        LT_UNROLL
        for (size_t i = 0; i < VEC_LANES; i++)
            index_store(paths[first + i] + t,
                        __builtin_convertvector((ivec)history[t + i], index_vec));
    }
}

static void trace(const lt_tile *tile, lt_path *paths)
{
    for (size_t first = 0; first < tile->n_active; first += VEC_LANES) {
        if (tile->stride == VEC_LANES)
            trace_lanes(tile, first, VEC_LANES, paths);
        else if (VEC_LANES > LT_NARROW && tile->stride == LT_NARROW)
            trace_lanes(tile, first, LT_NARROW, paths);
        else
            trace_lanes(tile, first, 2, paths);
    }
}

const struct lt_narrow_kernels LT_KERNEL(lt_narrow_kernels) = {sweep, add_pair_sums, trace};
