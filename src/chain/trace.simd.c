/* Tracing paths back through a bundle's stored rows: given the next state j, row t takes the state
 * i that maximises a[t][i] A[i][j], or one drawn in proportion to it. No back-pointers are kept. A
 * draw's uniform depends only on its row, so paths from different ends soon join. */
#include "base/monitor.h"
#include "chain/sweep.h"

/* One path in one slot. A few walk in step, to hide each other's latency. */
struct walker {
    const double *rows, *matrices; /* by target, and in logs if the rows are */
    size_t n_rows;
    bool in_logs;
    size_t next; /* the state of the row after, or K at the end of a sequence */
    int32_t *states;
    double uniforms[LT_TILE];
};

LT_INLINE vec largest_sum(const double *row, const double *into, size_t stride)
{
    vec top = vec_load(row) + vec_load(into);
    for (size_t j = VEC_LANES; j < stride; j += VEC_LANES)
        top = vec_max(top, vec_load(row + j) + vec_load(into + j));
    return vec_max_across(top);
}

/* Ties go to the lowest state. */
LT_INLINE size_t best_state(const double *row, const double *into, size_t stride)
{
    const vec top = largest_sum(row, into, stride);
    for (size_t start = 0; start < stride; start += 64) {
        uint64_t equal = 0;
        for (size_t j = start; j < lt_min(stride, start + 64); j += VEC_LANES)
            equal |= (uint64_t)mask_bits(vec_eq(vec_load(row + j) + vec_load(into + j), top))
                     << (j - start);
        if (equal)
            return start + (size_t)__builtin_ctzll(equal);
    }
    return 0;
}

/* The same, where the path is likely to stay: a foreseen branch lets the next row start early. */
LT_INLINE size_t best_state_near(const double *row, const double *into, size_t stride, size_t next)
{
    const vec top = largest_sum(row, into, stride);
    uint64_t equal = 0;
    for (size_t j = 0; j < stride; j += VEC_LANES)
        equal |= (uint64_t)mask_bits(vec_eq(vec_load(row + j) + vec_load(into + j), top)) << j;
    if (__builtin_expect(equal == (uint64_t)1 << next, 1))
        return next;
    return best_state(row, into, stride);
}

/* The last positive weight that starts at or before *target, which becomes the way into it. */
LT_INLINE size_t locate(const double *weights, size_t count, size_t step, double *target)
{
    size_t chosen = 0;
    double starts[LT_MOST_LANES], sum = 0, start = 0;
    for (size_t i = 0; i < count; i++) {
        bool here = (weights[i * step] > 0) & (sum <= *target);
        chosen = here ? i : chosen;
        starts[0] = start;
        starts[1] = sum;
        start = starts[here];
        sum += weights[i * step];
    }
    *target -= start;
    return chosen;
}

/* The lane in which a share of the weights' total falls, and how far into it that is. */
LT_INLINE size_t locate_lane(vec weights, double share, double *within)
{
    vec total = weights, ends = weights;
    LT_UNROLL
    for (int distance = 1; distance < VEC_LANES; distance *= 2) {
        const vec other = vec_swap(total, distance);
        ends = vec_add_where(vec_lt(vec_swap(vec_iota(), distance), vec_iota()), ends, other);
        total += other;
    }
    const vec target = total * share;
    const unsigned positive = mask_bits(vec_lt(vec_zero(), weights));
    const unsigned past = positive & mask_bits(vec_lt(target, ends));
    /* Rounding can leave none past the target. */
    const int lane = past ? __builtin_ctz(past) : 31 - __builtin_clz(positive | 1);
    *within = vec_max(target - (ends - weights), vec_zero())[lane];
    return (size_t)lane;
}

/* First the lane, then the vector. `weights` is scratch for a row. */
LT_INLINE size_t draw_state(const double *row, const double *into, size_t stride, bool in_logs,
                            double uniform, double *weights)
{
    const vec top = in_logs ? largest_sum(row, into, stride) : vec_zero();
    vec by_lane = vec_zero();
    for (size_t j = 0; j < stride; j += VEC_LANES) {
        vec a = vec_load(row + j), transition = vec_load(into + j);
        vec weight = in_logs ? vec_exp(a + transition - top) : a * transition;
        if (stride > VEC_LANES)
            vec_store(weights + j, weight);
        by_lane = j ? by_lane + weight : weight;
    }
    double target;
    const size_t lane = locate_lane(by_lane, uniform, &target);
    if (stride == VEC_LANES)
        return lane;
    return lane + VEC_LANES * locate(weights + lane, stride / VEC_LANES, VEC_LANES, &target);
}

typedef enum walk_kind { WALK_BEST, WALK_ALONE, WALK_DRAWN } walk_kind;

struct course {
    size_t stride, pitch, row_step, matrix_step;
    double *scratch;
};

LT_INLINE size_t step_back(struct course c, walk_kind kind, struct walker *w, size_t t, size_t next)
{
    const double *row = w->rows + t * c.row_step;
    const double *into = w->matrices + t * c.matrix_step + next * c.pitch;
    if (kind == WALK_ALONE)
        next = best_state_near(row, into, c.stride, next);
    else if (kind == WALK_BEST)
        next = best_state(row, into, c.stride);
    else
        next = draw_state(row, into, c.stride, w->in_logs, w->uniforms[t], c.scratch);
    w->states[t] = (int32_t)next;
    return next;
}

/* Walkers come longest first. */
LT_INLINE void walk(struct course c, walk_kind kind, struct walker *walkers, size_t n_walkers)
{
    /* Where a whole bundle walks, the states stay in registers. */
    const size_t n_together =
        n_walkers == LT_BUNDLE && kind != WALK_DRAWN ? walkers[LT_BUNDLE - 1].n_rows - 1 : 0;
    for (size_t t = walkers[0].n_rows, n_started = 0; t-- > n_together;) {
        while (n_started < n_walkers && walkers[n_started].n_rows > t)
            n_started++;
        for (size_t i = 0; i < n_started; i++)
            walkers[i].next = step_back(c, kind, &walkers[i], t, walkers[i].next);
    }
    if (!n_together)
        return;
    size_t next[LT_BUNDLE];
    LT_UNROLL
    for (size_t i = 0; i < LT_BUNDLE; i++)
        next[i] = walkers[i].next;
    for (size_t t = n_together; t--;) {
        LT_UNROLL
        for (size_t i = 0; i < LT_BUNDLE; i++)
            next[i] = step_back(c, kind, &walkers[i], t, next[i]);
    }
    LT_UNROLL
    for (size_t i = 0; i < LT_BUNDLE; i++)
        walkers[i].next = next[i];
}

LT_INLINE struct course of_vectors(struct course c, size_t n_vectors)
{
    c.stride = c.pitch = n_vectors * VEC_LANES;
    return c;
}

/* The states that can lead to `next`, with a[t] times their transitions (or the logs of that), in
 * the order of the terms. Past the end of a sequence they are all the states. Returns how many. */
static size_t list_ways_in(const lt_tile *tile, const struct walker *w, size_t t, int32_t *states,
                           double *weights)
{
    const lt_terms *terms = &tile->bundle->markov->terms[LT_BY_SOURCE];
    const double *row = w->rows + t * tile->row_step;
    size_t count = 0;
    if (w->next == tile->n_states) {
        for (; count < tile->n_states; count++) {
            states[count] = (int32_t)count;
            weights[count] = row[count];
        }
        return count;
    }
    const size_t *starts = terms->starts + w->next / VEC_LANES * LT_N_TERM_KINDS;
    for (size_t term = starts[0]; term < starts[LT_N_TERM_KINDS]; term++) {
        const size_t at = term * VEC_LANES + w->next % VEC_LANES;
        const double a = row[terms->inputs[at]];
        states[count] = terms->inputs[at];
        weights[count] = w->in_logs ? a + terms->logs[at] : a * terms->weights[at];
        count += terms->logs[at] > -INFINITY;
    }
    return count;
}

static void walk_sparse(const lt_tile *tile, struct walker *w)
{
    double *weights = tile->bundle->by_state;
    int32_t *states = (int32_t *)(void *)(weights + tile->stride + 1);
    for (size_t t = w->n_rows; t--;) {
        const size_t count = list_ways_in(tile, w, t, states, weights);
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            best = weights[i] > weights[best] ||
                           (weights[i] == weights[best] && states[i] < states[best])
                       ? i
                       : best;
        if (tile->bundle->job->verb == LT_CHAIN_DRAW && count) {
            const double top = weights[best];
            double total = 0;
            for (size_t i = 0; i < count; i++)
                total += weights[i] = w->in_logs ? exp(weights[i] - top) : weights[i];
            total *= w->uniforms[t];
            best = locate(weights, count, 1, &total);
        }
        /* Only a wrong guess at a seam can leave no way in. */
        w->states[t] = count ? states[best] : 0;
        w->next = (size_t)w->states[t];
    }
}

static void walk_in_lanes(const lt_tile *tile, struct course c, struct walker *walkers,
                          lt_path *paths)
{
    for (struct walker *w = walkers; w < walkers + tile->n_active; w++)
        step_back(c, WALK_BEST, w, w->n_rows - 1, w->next);
    LT_KERNELS(lt_narrow_kernels)->trace(tile, paths);
    for (size_t i = 0; i < tile->n_active; i++)
        walkers[i].next = (size_t)paths[i][0];
}

static void walk_any(const lt_tile *tile, size_t matrix_step, struct walker *walkers,
                     size_t n_walkers, lt_path *paths)
{
    const lt_bundle *bundle = tile->bundle;
    const bool best = bundle->job->verb == LT_CHAIN_DECODE;
    const struct course c = {tile->stride, bundle->markov->pitch, tile->row_step, matrix_step,
                             bundle->by_state};
    if (bundle->markov->layout == LT_SPARSE)
        for (size_t i = 0; i < n_walkers; i++)
            walk_sparse(tile, &walkers[i]);
    else if (best && n_walkers == 1 && c.stride < 64)
        walk(c, WALK_ALONE, walkers, 1);
    else if (best && c.stride == VEC_LANES && !matrix_step)
        walk_in_lanes(tile, of_vectors(c, 1), walkers, paths);
    else if (best && c.stride == (size_t)2 * VEC_LANES)
        walk(of_vectors(c, 2), WALK_BEST, walkers, n_walkers);
    else if (best)
        walk(c, WALK_BEST, walkers, n_walkers);
    else if (c.stride == VEC_LANES)
        walk(of_vectors(c, 1), WALK_DRAWN, walkers, n_walkers);
    else
        walk(c, WALK_DRAWN, walkers, n_walkers);
}

LT_INLINE size_t slot_of(size_t number, size_t n_paths)
{
    return n_paths > 1 ? number / n_paths : number;
}

/* Path `number` is that of slot number / n_paths, and its message is at the same number. `matrices`
 * are by target: as they are, then in logs. */
static void trace_paths(const lt_tile *tile, const lt_matrices matrices[2], size_t first,
                        size_t count)
{
    const lt_bundle *bundle = tile->bundle;
    const lt_chain_job *job = bundle->job;
    const size_t n_paths = lt_message_size(job);
    struct walker walkers[LT_BUNDLE];
    lt_path paths[LT_BUNDLE];
    for (size_t i = 0; i < count; i++) {
        const size_t slot = slot_of(first + i, n_paths), path = first + i - slot * n_paths;
        struct walker *w = &walkers[i];
        w->rows = row_at(tile, tile->rows, slot, 0);
        w->n_rows = tile->n_rows[slot];
        w->in_logs = *tile->in_logs >> slot & 1;
        const lt_matrices form = matrices[w->in_logs];
        w->matrices = form.slot_step ? form.first + slot * form.slot_step : form.first;
        w->states = paths[i];
        w->next = (size_t)bundle->messages[first + i];
        if (job->verb == LT_CHAIN_DRAW)
            lt_random_uniforms(lt_substream(job->stream, path), first_row_of(tile, slot), w->n_rows,
                               w->uniforms);
    }
    walk_any(tile, lt_max(matrices[0].step, matrices[1].step), walkers, count, paths);
    for (size_t i = 0; i < count; i++) {
        const size_t slot = slot_of(first + i, n_paths), path = first + i - slot * n_paths;
        bundle->messages[first + i] = (double)walkers[i].next;
        for (size_t t = 0; bundle->markov->group_of && t < walkers[i].n_rows; t++)
            walkers[i].states[t] = bundle->markov->group_of[walkers[i].states[t]];
        if (bundle->pass.outputs)
            memcpy(job->paths + path * job->n_rows + first_row_of(tile, slot), walkers[i].states,
                   walkers[i].n_rows * sizeof(int32_t));
    }
}

latens_status LT_KERNEL(lt_bundle_trace)(lt_bundle *bundle, latens_error *error)
{
    const size_t n_paths = lt_message_size(bundle->job);
    for (size_t i = 0; i < bundle->n_stretches * n_paths; i++) {
        const double *message = bundle->stretches[i / n_paths]->from_next;
        bundle->messages[i] = message ? message[i % n_paths] : (double)bundle->markov->n_states;
    }
    for (size_t index = count_tiles(bundle); index--;) {
        lt_tile tile;
        LT_KERNEL(lt_tile_at)(bundle, index, &tile);
        const size_t n_walkers = tile.n_active * n_paths;
        lt_matrices matrices[2] = {{0}};
        if (*tile.in_logs != (1U << tile.n_active) - 1)
            matrices[0] = LT_KERNEL(lt_tile_matrices)(&tile, LT_BY_TARGET, 0, tile.n_active);
        if (*tile.in_logs)
            matrices[1] =
                LT_KERNEL(lt_tile_matrices)(&tile, LT_BY_TARGET | LT_IN_LOGS, 0, tile.n_active);
        for (size_t first = 0; first < n_walkers; first += LT_BUNDLE) {
            trace_paths(&tile, matrices, first, lt_min(n_walkers - first, LT_BUNDLE));
            latens_status status = lt_check_cancel(error);
            if (status)
                return status;
        }
        meter_tile(&tile);
    }
    for (size_t slot = 0; slot < bundle->n_stretches; slot++) {
        double *message = bundle->stretches[slot]->to_previous;
        if (message)
            memcpy(message, bundle->messages + slot * n_paths, n_paths * sizeof *message);
    }
    return LATENS_OK;
}
