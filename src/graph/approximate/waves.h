/* The sweeps over a tile of lattice.h, for *.simd.c files. */
#ifndef LT_GRAPH_APPROXIMATE_WAVES_H
#define LT_GRAPH_APPROXIMATE_WAVES_H

#include "graph/approximate/lattice.h"
#include "graph/approximate/passing.h"

/* The grid's rows from the top of each band down, which may be none or negative. */
LT_INLINE vec rows_left(const lt_lattice_tile *tile, size_t lane)
{
    vec bands = vec_iota() + (double)(tile->number * LT_BANDS + lane);
    return (double)tile->grid->field->height - bands * (double)tile->grid->n_rows;
}

/* The last row has nothing below it, whatever the fillers have sent. */
LT_INLINE void silence_fillers(double *cell, size_t plane, vec_mask has_below)
{
    if (mask_all(has_below))
        return;
    double *message = cell + LT_FROM_BELOW * plane;
    for (size_t at = 0; at < plane; at += LT_BANDS)
        vec_store(message + at, vec_select(has_below, vec_load(message + at), vec_splat(1)));
}

/* What a sweep needs at every cell, in locals that no store can change. */
typedef struct sender {
    lt_coupling table;
    size_t count, plane;
    bool binary, reweighted, checks;
    vec damping, renewal;                              /* 1 - damping */
    vec tol, excess;                                   /* the greatest of change - tol * message */
    vec gain, offset, skew, ahead_offset, back_offset; /* of pass_ratios */
    vec surest; /* a node's ratio past which no message would change by a bit */
    vec *scratch;
} sender;

/* value * scale is the new message times the renewal. */
LT_INLINE void deliver(sender *work, double *place, vec value, vec scale)
{
    const vec old = vec_load(place), renewed = value * scale;
    if (work->checks)
        work->excess =
            vec_max(work->excess,
                    vec_fma(renewed, -work->tol, vec_abs(vec_fma(old, -work->renewal, renewed))));
    vec_store(place, vec_fma(value, scale, old * work->damping));
}

LT_INLINE void send(sender *work, const vec *cavity, bool backwards, double *place)
{
    size_t count = work->count;
    vec *out = work->scratch + 4 * count;
    pass_through(&work->table, count, backwards, cavity, out, out + count);
    vec scale = work->renewal * (double)count / sum_of(out, count);
    for (size_t k = 0; k < count; k++)
        deliver(work, place + k * LT_BANDS, out[k], scale);
}

/* The messages to two opposite neighbours, as values that share a scale. */
typedef struct ratios {
    vec ahead, back, scale;
} ratios;

/* Two ratios for the price of one division:
 *
 *     forwards:  (w1 + w3 r) / (w0 + w2 r) = (w3 / w2) (r + w1 / w3) / (r + w0 / w2)
 *     backwards: (w2 + w3 r) / (w0 + w1 r) = (w3 / w2) (r + w2 / w3) / (r w1 / w2 + w0 / w2)
 *
 * On the right, additions take the place of multiplications, which are the scarcer. */
LT_INLINE ratios pass_ratios(const sender *work, vec ahead, vec back)
{
    const vec ahead_below = ahead + work->offset,
              back_below = vec_fma(back, work->skew, work->offset);
    return (ratios){(ahead + work->ahead_offset) * back_below,
                    (back + work->back_offset) * ahead_below,
                    work->gain / (ahead_below * back_below)};
}

/* The belief without each of the four messages, `step` apart. */
LT_INLINE void find_cavities(const double *cell, size_t plane, const sender *work, vec *cavities,
                             size_t step)
{
    vec left = vec_load(cell + LT_FROM_LEFT * plane),
        right = vec_load(cell + LT_FROM_RIGHT * plane);
    vec above = vec_load(cell + LT_FROM_ABOVE * plane);
    vec below = vec_load(cell + LT_FROM_BELOW * plane), node = vec_load(cell + LT_NODE * plane);
    vec across = left * right, along = above * below;
    if (work->binary)
        node = vec_min(node, work->surest);
    if (work->reweighted)
        node /= vec_sqrt(across * along);
    across *= node, along *= node;
    cavities[LT_FROM_LEFT * step] = along * right;
    cavities[LT_FROM_RIGHT * step] = along * left;
    cavities[LT_FROM_ABOVE * step] = across * below;
    cavities[LT_FROM_BELOW * step] = across * above;
}

/* Where a cell's messages go. */
typedef struct targets {
    double *right, *left, *below, *above;
    bool has_right, has_left;
} targets;

/* The cells beside it, if there are any, are `across` away. */
LT_INLINE targets targets_of(double *cell, size_t plane, size_t across, bool has_left,
                             bool has_right)
{
    return (targets){has_right ? cell + across + LT_FROM_LEFT * plane : NULL,
                     has_left ? cell - across + LT_FROM_RIGHT * plane : NULL,
                     cell + (LT_PLANES + LT_FROM_ABOVE) * plane,
                     cell - (LT_PLANES - LT_FROM_BELOW) * plane,
                     has_right,
                     has_left};
}

typedef struct binary_messages {
    ratios across, along;
} binary_messages;

LT_INLINE binary_messages make_binary(const sender *work, const double *cell)
{
    vec cavities[4];
    find_cavities(cell, LT_BANDS, work, cavities, 1);
    return (binary_messages){pass_ratios(work, cavities[LT_FROM_RIGHT], cavities[LT_FROM_LEFT]),
                             pass_ratios(work, cavities[LT_FROM_BELOW], cavities[LT_FROM_ABOVE])};
}

LT_INLINE void deliver_binary(sender *work, binary_messages made, targets to)
{
    if (to.has_right)
        deliver(work, to.right, made.across.ahead, made.across.scale);
    if (to.has_left)
        deliver(work, to.left, made.across.back, made.across.scale);
    deliver(work, to.below, made.along.ahead, made.along.scale);
    deliver(work, to.above, made.along.back, made.along.scale);
}

LT_INLINE void update_cell(sender *work, const double *cell, targets to)
{
    if (work->binary) {
        deliver_binary(work, make_binary(work, cell), to);
        return;
    }
    const size_t count = work->count;
    vec *cavities = work->scratch;
    for (size_t k = 0; k < count; k++)
        find_cavities(cell + k * LT_BANDS, work->plane, work, cavities + k, count);
    if (to.has_right)
        send(work, cavities + LT_FROM_RIGHT * count, false, to.right);
    if (to.has_left)
        send(work, cavities + LT_FROM_LEFT * count, true, to.left);
    send(work, cavities + LT_FROM_BELOW * count, false, to.below);
    send(work, cavities + LT_FROM_ABOVE * count, true, to.above);
}

/* Hands each band what its neighbours in the tile have left in their ghosts. */
LT_INLINE void cross_bands(double *column, size_t n_rows, size_t plane, size_t lane)
{
    const size_t down = LT_PLANES * plane;
    vec bands = vec_iota() + (double)lane;
    vec_mask has_above = vec_lt(vec_zero(), bands),
             has_below = vec_lt(bands, vec_splat(LT_BANDS - 1));
    for (size_t at = 0; at < plane; at += LT_BANDS) {
        double *top = column + down + LT_FROM_ABOVE * plane + at;
        double *bottom = column + n_rows * down + LT_FROM_BELOW * plane + at;
        vec_store(top, vec_select(has_above, vec_load(top + n_rows * down - 1), vec_load(top)));
        vec_store(bottom,
                  vec_select(has_below, vec_load(bottom - n_rows * down + 1), vec_load(bottom)));
    }
}

LT_INLINE bool has_fillers(const lt_lattice_tile *tile)
{
    return (tile->number + 1) * LT_BANDS * tile->grid->n_rows > tile->grid->field->height;
}

/* The odd rows go first and then the even, so that no cell has to wait for the one before it.
 * Returns whether a message changed by the tolerance. */
LT_INLINE bool sweep_column(sender *work, const lt_lattice_tile *tile, size_t x, bool checks)
{
    const size_t n_rows = tile->grid->n_rows, down = LT_PLANES * work->plane;
    const size_t across = (n_rows + 2) * down;
    const bool has_left = x > 0, has_right = x + 1 < tile->grid->field->width;
    const bool silences = has_fillers(tile);
    bool changed = false;
    work->checks = checks;
    work->reweighted = tile->grid->reweighted;
    for (size_t lane = 0; lane < LT_BANDS; lane += VEC_LANES) {
        double *column = lattice_cell(tile->grid, tile->number, 0, x) + lane;
        vec rows = rows_left(tile, lane);
        cross_bands(column, n_rows, work->plane, lane);
        for (size_t parity = 1; parity <= 2; parity++) {
            for (size_t row = parity; row <= n_rows; row += 2) {
                double *cell = column + row * down;
                if (silences)
                    silence_fillers(cell, work->plane, vec_lt(vec_splat((int)row), rows));
                work->excess = vec_zero();
                update_cell(work, cell, targets_of(cell, work->plane, across, has_left, has_right));
                if (checks)
                    changed |= mask_any(vec_le(vec_splat((int)row), rows) &
                                        vec_lt(vec_zero(), work->excess));
            }
        }
    }
    return changed;
}

/* The same for a binary column that has others on both sides, no fillers and no reweighting. Each
 * cell's messages are delivered only after the next one's are begun, when their division is done.
 */
LT_INLINE void sweep_plain_column(sender *work, const lt_lattice_tile *tile, size_t x)
{
    const size_t n_rows = tile->grid->n_rows, down = (size_t)LT_PLANES * LT_BANDS,
                 across = (n_rows + 2) * down;
    work->checks = work->reweighted = false;
    for (size_t lane = 0; lane < LT_BANDS; lane += VEC_LANES) {
        double *column = lattice_cell(tile->grid, tile->number, 0, x) + lane;
        cross_bands(column, n_rows, LT_BANDS, lane);
        for (size_t parity = 1; parity <= lt_min(n_rows, 2); parity++) {
            double *cell = column + parity * down;
            binary_messages made = make_binary(work, cell);
            for (size_t row = parity + 2; row <= n_rows; row += 2, cell += 2 * down) {
                const binary_messages next = make_binary(work, cell + 2 * down);
                deliver_binary(work, made, targets_of(cell, LT_BANDS, across, true, true));
                made = next;
            }
            deliver_binary(work, made, targets_of(cell, LT_BANDS, across, true, true));
        }
    }
}

/* Each sweep of a wave fetches its share of a column that the first is about to reach. */
LT_INLINE void fetch_share(const lt_lattice_tile *tile, size_t x, size_t sweep, size_t n_sweeps)
{
    const size_t lines = (tile->grid->n_rows + 2) * LT_PLANES, share = lines / n_sweeps + 1;
    const double *column = lattice_cell(tile->grid, tile->number, 0, x);
    for (size_t i = sweep * share; i < lt_min((sweep + 1) * share, lines); i++)
        __builtin_prefetch(column + i * LT_BANDS, 1, 2);
}

LT_INLINE void wave(const lt_lattice_tile *tile)
{
    const lt_lattice *grid = tile->grid;
    const size_t n_sweeps = tile->n_sweeps;
    const bool binary = grid->n_states == 2, backwards = tile->backwards;
    sender work = {.table = grid->table,
                   .count = binary ? 1 : grid->n_states,
                   .plane = grid->plane,
                   .binary = binary,
                   .damping = vec_splat(grid->damping),
                   .renewal = vec_splat(1 - grid->damping),
                   .surest = vec_splat(exp(4 * grid->range + 37)),
                   .tol = vec_splat(grid->tol),
                   .scratch = (vec *)tile->scratch};
    if (binary) {
        const double *w = grid->table.weights;
        work.gain = w[3] / w[2] * work.renewal;
        work.offset = vec_splat(w[0] / w[2]);
        work.skew = vec_splat(w[1] / w[2]);
        work.ahead_offset = vec_splat(w[1] / w[3]);
        work.back_offset = vec_splat(w[2] / w[3]);
    }
    const size_t width = grid->field->width;
    const bool plain = binary && !grid->reweighted && !has_fillers(tile);
    bool changed = false;
    for (size_t front = 0; front + 1 < width + n_sweeps; front++) {
        for (size_t behind = front < width ? 0 : front + 1 - width;
             behind < n_sweeps && behind <= front; behind++) {
            size_t x = backwards ? width - 1 - (front - behind) : front - behind;
            if (binary && front + 3 < width)
                fetch_share(tile, backwards ? width - 4 - front : front + 3, behind, n_sweeps);
            if ((behind || changed) && plain && x && x + 1 < width)
                sweep_plain_column(&work, tile, x);
            else if (behind || changed)
                sweep_column(&work, tile, x, false);
            else
                changed = sweep_column(&work, tile, x, true);
        }
    }
    tile->sums->settled = !changed;
}

#endif
