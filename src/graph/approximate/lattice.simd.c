#include "graph/approximate/lattice.h"

#include "graph/approximate/passing.h"
#include "simd/vmath.h"

/* A state this far below a node's best, in logs, is taken to have no weight: no messages could
 * lift it above e^-200. */
static const double deepest = 400;

/* The field lies by rows and a tile by columns, so they meet in strips of this many cells. */
enum { STRIP = LT_TILE_SCRATCH / LT_MOST_LANES };

/* Part of one row of a vector's worth of bands. */
typedef struct strip {
    double *cells;             /* of the whole row */
    size_t first, end;         /* its columns */
    size_t cell, row;          /* doubles from one to the next */
    int32_t starts[VEC_LANES]; /* of the row's nodes in the field; a filler has the last row's */
    vec_mask real, has_below;
} strip;

/* The grid's rows from the top of each band down, which may be none or negative. */
LT_INLINE vec rows_left(const lt_tile *tile, size_t lane)
{
    vec bands = vec_iota() + (double)(tile->number * LT_BANDS + lane);
    return (double)tile->grid->field->height - bands * (double)tile->grid->n_rows;
}

/* Sets `line` to the tile's strip of that number, unless they have run out. */
LT_INLINE bool find_strip(const lt_tile *tile, size_t number, strip *line)
{
    const lt_lattice *grid = tile->grid;
    size_t height = grid->field->height, width = grid->field->width, parts = LT_BANDS / VEC_LANES;
    size_t lane = number % parts * VEC_LANES, row = number / parts % grid->n_rows;
    vec left = rows_left(tile, lane) - (double)row;
    line->cells = lattice_cell(grid, tile->number, row + 1, 0) + lane;
    line->first = number / parts / grid->n_rows * STRIP;
    line->end = lt_min(line->first + STRIP, width);
    line->row = LT_PLANES * grid->plane;
    line->cell = line->row * (grid->n_rows + 2);
    line->real = vec_lt(vec_zero(), left);
    line->has_below = vec_lt(vec_splat(1), left);
    vec y = (double)height - vec_max(left, vec_splat(1));
    index_store(line->starts, vec_to_index(y * (double)(width * grid->n_states)));
    return line->first < width;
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

LT_INLINE double sum_where(vec_mask mask, vec values)
{
    return vec_sum_across(vec_select(mask, values, vec_zero()))[0];
}

/* Returns the log that it took out of the node. */
LT_INLINE vec load_cell(const lt_lattice *grid, const strip *line, size_t x, vec *logs)
{
    size_t count = grid->n_states;
    double *cell = line->cells + x * line->cell, *node = cell + LT_NODE * grid->plane;
    vec peak = vec_splat(-INFINITY), depth = vec_splat(-deepest);
    for (size_t k = 0; k < count; k++)
        peak =
            vec_max(peak, logs[k] = vec_gather(grid->field->nodes + x * count + k, line->starts));
    for (size_t at = 0; at < LT_NODE * grid->plane; at += LT_BANDS)
        vec_store(cell + at, vec_splat(1));
    if (count == 2)
        vec_store(node, vec_exp(vec_max(vec_min(logs[1] - logs[0], -depth), depth)));
    for (size_t k = 0; count > 2 && k < count; k++)
        vec_store(node + k * LT_BANDS, vec_select(vec_lt(logs[k] - peak, depth), vec_zero(),
                                                  vec_exp(vec_max(logs[k] - peak, depth))));
    return peak;
}

LT_INLINE void load(const lt_tile *tile)
{
    const lt_lattice *grid = tile->grid;
    for (size_t x = 0; x < grid->field->width; x++) {
        double *above = lattice_cell(grid, tile->number, 0, x);
        double *below = lattice_cell(grid, tile->number, grid->n_rows + 1, x);
        for (size_t at = 0; at < LT_PLANES * grid->plane; at++)
            above[at] = below[at] = 1;
    }
    strip line;
    for (size_t i = 0; find_strip(tile, i, &line); i++) {
        vec peaks = vec_zero();
        for (size_t x = line.first; x < line.end; x++)
            peaks += load_cell(grid, &line, x, (vec *)tile->scratch);
        tile->sums->log_z += sum_where(line.real, peaks);
    }
}

/* What a sweep needs at every cell, in locals that no store can change. */
typedef struct sender {
    lt_coupling table;
    size_t count, plane;
    bool binary, reweighted, checks;
    vec damping, renewal; /* 1 - damping */
    vec tol, excess;      /* the greatest of change - tol * message */
    vec weights[4], renewed_weights[4];
    vec surest; /* a node's ratio past which no message would change by a bit */
    vec *scratch;
} sender;

/* `renewed` is the new message times the renewal. */
LT_INLINE void deliver(sender *work, double *place, vec renewed)
{
    vec old = vec_load(place);
    if (work->checks)
        work->excess =
            vec_max(work->excess,
                    vec_fma(renewed, -work->tol, vec_abs(vec_fma(old, -work->renewal, renewed))));
    vec_store(place, vec_fma(old, work->damping, renewed));
}

LT_INLINE void send(sender *work, const vec *cavity, bool backwards, double *place)
{
    size_t count = work->count;
    vec *out = work->scratch + 4 * count;
    pass_through(&work->table, count, backwards, cavity, out, out + count);
    vec scale = work->renewal * (double)count / sum_of(out, count);
    for (size_t k = 0; k < count; k++)
        deliver(work, place + k * LT_BANDS, out[k] * scale);
}

/* Two ratios, forwards and backwards, for the price of one division. A place may be NULL. */
LT_INLINE void send_ratios(sender *work, vec ahead, vec back, double *ahead_place,
                           double *back_place)
{
    const vec *w = work->weights, *renewed = work->renewed_weights;
    vec ahead_below = vec_fma(ahead, w[2], w[0]), back_below = vec_fma(back, w[1], w[0]);
    vec inverse = 1 / (ahead_below * back_below);
    if (ahead_place)
        deliver(work, ahead_place, vec_fma(ahead, renewed[3], renewed[1]) * back_below * inverse);
    if (back_place)
        deliver(work, back_place, vec_fma(back, renewed[3], renewed[2]) * ahead_below * inverse);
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

/* `left` and `right` are the cells beside it, or NULL. */
LT_INLINE void update_cell(sender *work, double *cell, double *left, double *right)
{
    const size_t plane = work->plane, count = work->count, down = LT_PLANES * plane;
    vec ratios[4], *cavities = work->binary ? ratios : work->scratch;
    for (size_t k = 0; k < count; k++)
        find_cavities(cell + k * LT_BANDS, plane, work, cavities + k, count);
    right = right ? right + LT_FROM_LEFT * plane : NULL;
    left = left ? left + LT_FROM_RIGHT * plane : NULL;
    double *below = cell + down + LT_FROM_ABOVE * plane,
           *above = cell - down + LT_FROM_BELOW * plane;
    if (work->binary) {
        send_ratios(work, ratios[LT_FROM_RIGHT], ratios[LT_FROM_LEFT], right, left);
        send_ratios(work, ratios[LT_FROM_BELOW], ratios[LT_FROM_ABOVE], below, above);
        return;
    }
    if (right)
        send(work, cavities + LT_FROM_RIGHT * count, false, right);
    if (left)
        send(work, cavities + LT_FROM_LEFT * count, true, left);
    send(work, cavities + LT_FROM_BELOW * count, false, below);
    send(work, cavities + LT_FROM_ABOVE * count, true, above);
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

/* The odd rows go first and then the even, so that no cell has to wait for the one before it.
 * Returns whether a message changed by the tolerance. */
LT_INLINE bool sweep_column(sender *work, const lt_tile *tile, size_t x, bool checks)
{
    const size_t n_rows = tile->grid->n_rows, down = LT_PLANES * work->plane;
    const size_t across = (n_rows + 2) * down;
    const bool has_left = x > 0, has_right = x + 1 < tile->grid->field->width;
    const bool has_fillers = (tile->number + 1) * LT_BANDS * n_rows > tile->grid->field->height;
    bool changed = false;
    work->checks = checks;
    for (size_t lane = 0; lane < LT_BANDS; lane += VEC_LANES) {
        double *column = lattice_cell(tile->grid, tile->number, 0, x) + lane;
        vec rows = rows_left(tile, lane);
        cross_bands(column, n_rows, work->plane, lane);
        for (size_t parity = 1; parity <= 2; parity++) {
            for (size_t row = parity; row <= n_rows; row += 2) {
                double *cell = column + row * down;
                if (has_fillers)
                    silence_fillers(cell, work->plane, vec_lt(vec_splat((int)row), rows));
                work->excess = vec_zero();
                update_cell(work, cell, has_left ? cell - across : NULL,
                            has_right ? cell + across : NULL);
                if (checks)
                    changed |= mask_any(vec_le(vec_splat((int)row), rows) &
                                        vec_lt(vec_zero(), work->excess));
            }
        }
    }
    return changed;
}

LT_INLINE void wave(const lt_tile *tile)
{
    const lt_lattice *grid = tile->grid;
    const size_t n_sweeps = tile->n_sweeps;
    const bool binary = grid->n_states == 2, backwards = tile->backwards;
    sender work = {.table = grid->table,
                   .count = binary ? 1 : grid->n_states,
                   .plane = grid->plane,
                   .binary = binary,
                   .reweighted = grid->reweighted,
                   .damping = vec_splat(grid->damping),
                   .renewal = vec_splat(1 - grid->damping),
                   .surest = vec_splat(exp(4 * grid->range + 37)),
                   .tol = vec_splat(grid->tol),
                   .scratch = (vec *)tile->scratch};
    for (size_t i = 0; binary && i < 4; i++) {
        work.weights[i] = vec_splat(grid->table.weights[i]);
        work.renewed_weights[i] = work.weights[i] * work.renewal;
    }
    const size_t width = grid->field->width;
    bool changed = false;
    for (size_t front = 0; front + 1 < width + n_sweeps; front++) {
        for (size_t behind = front < width ? 0 : front + 1 - width;
             behind < n_sweeps && behind <= front; behind++) {
            size_t x = backwards ? width - 1 - (front - behind) : front - behind;
            if (behind || changed)
                sweep_column(&work, tile, x, false);
            else
                changed = sweep_column(&work, tile, x, true);
        }
    }
    tile->sums->settled = !changed;
}

/* Entry k of a plane, in either form. */
LT_INLINE vec entry(const lt_lattice *grid, const double *cell, size_t plane, size_t k)
{
    if (grid->n_states == 2)
        return k ? vec_load(cell + plane * LT_BANDS) : vec_splat(1);
    return vec_load(cell + plane * grid->plane + k * LT_BANDS);
}

/* Returns Z_v. */
LT_INLINE vec believe_cell(const lt_lattice *grid, double *cell, vec *belief)
{
    size_t count = grid->n_states;
    for (size_t k = 0; k < count; k++) {
        vec product = entry(grid, cell, LT_FROM_LEFT, k) * entry(grid, cell, LT_FROM_RIGHT, k) *
                      entry(grid, cell, LT_FROM_ABOVE, k) * entry(grid, cell, LT_FROM_BELOW, k);
        belief[k] =
            entry(grid, cell, LT_NODE, k) * (grid->reweighted ? vec_sqrt(product) : product);
    }
    double *node = cell + LT_NODE * grid->plane;
    if (count == 2) {
        vec ratio = vec_load(node), limit = vec_splat(exp(deepest - 1e-9));
        vec scale = 1 / vec_max(ratio, vec_splat(1));
        vec_store(node, belief[1]);
        belief[0] = vec_select(vec_lt(ratio, limit), scale, vec_zero());
        belief[1] = vec_select(vec_lt(1 / limit, ratio), belief[1] * scale, vec_zero());
    }
    vec sum = sum_of(belief, count), scale = 1 / sum;
    for (size_t k = 0; k < count; k++) {
        belief[k] = vec_select(vec_eq(belief[k], sum), vec_splat(1), belief[k] * scale);
        if (count > 2)
            vec_store(node + k * LT_BANDS, belief[k]);
    }
    return sum;
}

LT_INLINE void believe(const lt_tile *tile)
{
    double *probs = tile->probs;
    const lt_lattice *grid = tile->grid;
    size_t count = grid->n_states;
    vec *belief = (vec *)tile->scratch;
    strip line;
    for (size_t i = 0; find_strip(tile, i, &line); i++) {
        size_t n_real = probs ? (size_t)__builtin_popcount(mask_bits(line.real)) : 0;
        vec logs = vec_zero();
        for (size_t x = line.first; x < line.end; x++) {
            double *cell = line.cells + x * line.cell;
            silence_fillers(cell, grid->plane, line.has_below);
            logs += vec_log(believe_cell(grid, cell, belief + (x - line.first) * count));
        }
        for (size_t lane = 0; lane < n_real; lane++) {
            double *row = probs + line.starts[lane] + line.first * count;
            for (size_t at = 0; at < (line.end - line.first) * count; at++)
                row[at] = tile->scratch[at * VEC_LANES + lane];
        }
        tile->sums->log_z += sum_where(line.real, logs);
    }
}

LT_INLINE void load_cavity(const lt_lattice *grid, const double *cell, size_t from, vec *cavity)
{
    vec scale = grid->n_states == 2 ? 1 / (1 + entry(grid, cell, LT_NODE, 1)) : vec_splat(1);
    for (size_t k = 0; k < grid->n_states; k++)
        cavity[k] = entry(grid, cell, LT_NODE, k) * scale / entry(grid, cell, from, k);
}

/* Adds the edge's log Z_f and slack to `sums`. The cells hold its messages in the two planes. */
LT_INLINE void measure_edge(const lt_tile *tile, const double *const cells[2],
                            const size_t planes[2], vec sums[2])
{
    const lt_lattice *grid = tile->grid;
    size_t count = grid->n_states;
    vec *cavities = (vec *)tile->scratch, *out = cavities + 2 * count;
    vec total = vec_zero(), peak = vec_zero();
    for (size_t end = 0; end < 2; end++)
        load_cavity(grid, cells[end], planes[end], cavities + end * count);
    for (size_t end = 0; end < (grid->reweighted ? 2 : 1); end++) {
        pass_through(&grid->table, count, end, cavities + end * count, out, out + count);
        for (size_t k = 0; !end && k < count; k++)
            total = vec_fma(out[k], cavities[count + k], total);
        for (size_t k = 0; grid->reweighted && k < count; k++)
            peak = vec_max(peak, out[k] / entry(grid, cells[!end], planes[!end], k));
    }
    sums[0] += vec_log(total) + grid->table.log_scale;
    if (grid->reweighted)
        sums[1] += vec_log(peak / total);
}

LT_INLINE void measure_edges(const lt_tile *tile)
{
    static const size_t across[] = {LT_FROM_RIGHT, LT_FROM_LEFT};
    static const size_t along[] = {LT_FROM_BELOW, LT_FROM_ABOVE};
    const lt_lattice *grid = tile->grid;
    double share = grid->reweighted ? 0.5 : 1;
    strip line;
    for (size_t i = 0; find_strip(tile, i, &line); i++) {
        vec right[2] = {0}, down[2] = {0};
        for (size_t x = line.first; x < line.end; x++) {
            const double *cell = line.cells + x * line.cell;
            if (x + 1 < grid->field->width)
                measure_edge(tile, (const double *[]){cell, cell + line.cell}, across, right);
            measure_edge(tile, (const double *[]){cell, cell + line.row}, along, down);
        }
        tile->sums->log_z +=
            share * (sum_where(line.real, right[0]) + sum_where(line.has_below, down[0]));
        tile->sums->slack +=
            share * (sum_where(line.real, right[1]) + sum_where(line.has_below, down[1]));
    }
}

LT_INLINE void do_stage(const lt_tile *tile, lt_lattice_stage stage)
{
    if (stage == LT_LOAD)
        load(tile);
    else if (stage == LT_WAVE)
        wave(tile);
    else if (stage == LT_BELIEVE)
        believe(tile);
    else
        measure_edges(tile);
}

/* With two states, the copies let the compiler see every size. */
static void run(const lt_tile *tile, lt_lattice_stage stage)
{
    lt_lattice grid = *tile->grid;
    lt_tile own = *tile;
    own.grid = &grid;
    if (grid.n_states > 2) {
        do_stage(&own, stage);
        return;
    }
    grid.n_states = 2;
    grid.plane = LT_BANDS;
    grid.table.form = LT_TABLE_GENERAL;
    do_stage(&own, stage);
}

const struct lt_lattice_kernels LT_KERNEL(lt_lattice_kernels) = {run};
