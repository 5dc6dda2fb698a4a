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

/* A strip goes against the order of memory, so the processor does not see what is coming. */
LT_INLINE void fetch_cell(const double *cell)
{
    LT_UNROLL
    for (size_t line = 0; line < LT_PLANES; line++)
        __builtin_prefetch(cell + line * LT_BANDS, 1);
}

/* A sum of up to a strip's worth of logs, for the price of one. */
typedef struct log_sum {
    vec mantissa, exponent;
} log_sum;

LT_INLINE log_sum no_logs(void)
{
    return (log_sum){vec_splat(1), vec_zero()};
}

LT_INLINE void add_log(log_sum *sum, vec value)
{
    vec exponent;
    sum->mantissa *= vec_mantissa(value, &exponent);
    sum->exponent += exponent;
}

LT_INLINE double total_where(vec_mask mask, log_sum sum)
{
    return sum_where(mask, vec_fma(sum.exponent, vec_splat(M_LN2), vec_log(sum.mantissa)));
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
    fetch_cell(cell + line->row);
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
        for (size_t at = 0; at < LT_PLANES * grid->plane; at += VEC_LANES) {
            vec_store(above + at, vec_splat(1));
            vec_store(below + at, vec_splat(1));
        }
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
    vec damping, renewal;                              /* 1 - damping */
    vec tol, excess;                                   /* the greatest of change - tol * message */
    vec gain, offset, skew, ahead_offset, back_offset; /* of send_ratios */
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

/* Two ratios, forwards and backwards, for the price of one division.
 *
 *     forwards:  (w1 + w3 r) / (w0 + w2 r) = (w3 / w2) (r + w1 / w3) / (r + w0 / w2)
 *     backwards: (w2 + w3 r) / (w0 + w1 r) = (w3 / w2) (r + w2 / w3) / (r w1 / w2 + w0 / w2)
 *
 * On the right, additions take the place of multiplications, which are the scarcer. */
LT_INLINE void send_ratios(sender *work, vec ahead, vec back, double *ahead_place,
                           double *back_place, bool has_ahead, bool has_back)
{
    const vec ahead_below = ahead + work->offset,
              back_below = vec_fma(back, work->skew, work->offset);
    const vec scale = work->gain / (ahead_below * back_below);
    if (has_ahead)
        deliver(work, ahead_place, (ahead + work->ahead_offset) * back_below * scale);
    if (has_back)
        deliver(work, back_place, (back + work->back_offset) * ahead_below * scale);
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

/* The cells beside it, if there are any, are `across` away. */
LT_INLINE void update_cell(sender *work, double *cell, size_t across, bool has_left, bool has_right)
{
    const size_t plane = work->plane, count = work->count, down = LT_PLANES * plane;
    vec ratios[4], *cavities = work->binary ? ratios : work->scratch;
    for (size_t k = 0; k < count; k++)
        find_cavities(cell + k * LT_BANDS, plane, work, cavities + k, count);
    double *right = has_right ? cell + across + LT_FROM_LEFT * plane : NULL;
    double *left = has_left ? cell - across + LT_FROM_RIGHT * plane : NULL;
    double *below = cell + down + LT_FROM_ABOVE * plane,
           *above = cell - down + LT_FROM_BELOW * plane;
    if (work->binary) {
        send_ratios(work, ratios[LT_FROM_RIGHT], ratios[LT_FROM_LEFT], right, left, has_right,
                    has_left);
        send_ratios(work, ratios[LT_FROM_BELOW], ratios[LT_FROM_ABOVE], below, above, true, true);
        return;
    }
    if (has_right)
        send(work, cavities + LT_FROM_RIGHT * count, false, right);
    if (has_left)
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

LT_INLINE bool has_fillers(const lt_tile *tile)
{
    return (tile->number + 1) * LT_BANDS * tile->grid->n_rows > tile->grid->field->height;
}

typedef struct sweep_case {
    bool checks;
    bool inner; /* with a column on either side, no fillers, and no reweighting */
} sweep_case;

/* The odd rows go first and then the even, so that no cell has to wait for the one before it.
 * Returns whether a message changed by the tolerance. */
LT_INLINE bool sweep_column(sender *work, const lt_tile *tile, size_t x, sweep_case known)
{
    const size_t n_rows = tile->grid->n_rows, down = LT_PLANES * work->plane;
    const size_t across = (n_rows + 2) * down;
    const bool has_left = known.inner || x > 0,
               has_right = known.inner || x + 1 < tile->grid->field->width;
    const bool silences = !known.inner && has_fillers(tile), checks = known.checks;
    bool changed = false;
    work->checks = checks;
    work->reweighted = !known.inner && tile->grid->reweighted;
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
                update_cell(work, cell, across, has_left, has_right);
                if (checks)
                    changed |= mask_any(vec_le(vec_splat((int)row), rows) &
                                        vec_lt(vec_zero(), work->excess));
            }
        }
    }
    return changed;
}

/* Each sweep of a wave fetches its share of a column that the first is about to reach. */
LT_INLINE void fetch_share(const lt_tile *tile, size_t x, size_t sweep)
{
    const size_t lines = (tile->grid->n_rows + 2) * LT_PLANES,
                 share = lines / LT_SWEEPS_IN_WAVE + 1;
    const double *column = lattice_cell(tile->grid, tile->number, 0, x);
    for (size_t i = sweep * share; i < lt_min((sweep + 1) * share, lines); i++)
        __builtin_prefetch(column + i * LT_BANDS, 1, 2);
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
                fetch_share(tile, backwards ? width - 4 - front : front + 3, behind);
            /* Each call is compiled for its case, and the first is by far the most common. */
            if ((behind || changed) && plain && x && x + 1 < width)
                sweep_column(&work, tile, x, (sweep_case){.inner = true});
            else if (behind || changed)
                sweep_column(&work, tile, x, (sweep_case){0});
            else
                changed = sweep_column(&work, tile, x, (sweep_case){.checks = true});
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

/* Lane i of the `count` vectors goes to the row at starts[i]. */
LT_INLINE void write_rows(const vec *values, size_t count, const int32_t *starts, size_t n_rows,
                          double *rows)
{
    size_t at = 0;
    for (; n_rows == VEC_LANES && at + VEC_LANES <= count; at += VEC_LANES) {
        vec square[VEC_LANES];
        LT_UNROLL
        for (size_t i = 0; i < VEC_LANES; i++)
            square[i] = values[at + i];
        vec_transpose(square);
        LT_UNROLL
        for (size_t lane = 0; lane < VEC_LANES; lane++)
            vec_store(rows + starts[lane] + at, square[lane]);
    }
    for (size_t lane = 0; lane < n_rows; lane++) {
        for (size_t i = at; i < count; i++)
            rows[(size_t)starts[lane] + i] = values[i][lane];
    }
}

LT_INLINE void believe(const lt_tile *tile)
{
    double *probs = tile->probs;
    const lt_lattice *grid = tile->grid;
    size_t count = grid->n_states;
    vec *belief = (vec *)tile->scratch;
    strip line;
    for (size_t i = 0; find_strip(tile, i, &line); i++) {
        size_t n_real = (size_t)__builtin_popcount(mask_bits(line.real));
        log_sum logs = no_logs();
        for (size_t x = line.first; x < line.end; x++) {
            double *cell = line.cells + x * line.cell;
            silence_fillers(cell, grid->plane, line.has_below);
            fetch_cell(cell + line.row);
            add_log(&logs, believe_cell(grid, cell, belief + (x - line.first) * count));
        }
        if (probs)
            write_rows(belief, (line.end - line.first) * count, line.starts, n_real,
                       probs + line.first * count);
        tile->sums->log_z += total_where(line.real, logs);
    }
}

LT_INLINE void load_cavity(const lt_lattice *grid, const double *cell, size_t from, vec *cavity)
{
    vec scale = grid->n_states == 2 ? 1 / (1 + entry(grid, cell, LT_NODE, 1)) : vec_splat(1);
    for (size_t k = 0; k < grid->n_states; k++)
        cavity[k] = entry(grid, cell, LT_NODE, k) * scale / entry(grid, cell, from, k);
}

/* Adds the edge's log Z_f, less the table's scale, and its slack to `sums`. The cells hold its
 * messages in the two planes. */
LT_INLINE void measure_edge(const lt_tile *tile, const double *const cells[2],
                            const size_t planes[2], log_sum sums[2])
{
    const lt_lattice *grid = tile->grid;
    size_t count = grid->n_states;
    vec few[8], *cavities = count == 2 ? few : (vec *)tile->scratch, *out = cavities + 2 * count;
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
    add_log(&sums[0], total);
    if (grid->reweighted)
        add_log(&sums[1], peak / total);
}

LT_INLINE void measure_edges(const lt_tile *tile)
{
    static const size_t across[] = {LT_FROM_RIGHT, LT_FROM_LEFT};
    static const size_t along[] = {LT_FROM_BELOW, LT_FROM_ABOVE};
    const lt_lattice *grid = tile->grid;
    double share = grid->reweighted ? 0.5 : 1;
    strip line;
    for (size_t i = 0; find_strip(tile, i, &line); i++) {
        log_sum right[2] = {no_logs(), no_logs()}, down[2] = {no_logs(), no_logs()};
        for (size_t x = line.first; x < line.end; x++) {
            const double *cell = line.cells + x * line.cell;
            fetch_cell(cell + 2 * line.row);
            if (x + 1 < grid->field->width)
                measure_edge(tile, (const double *[]){cell, cell + line.cell}, across, right);
            measure_edge(tile, (const double *[]){cell, cell + line.row}, along, down);
        }
        tile->sums->log_z +=
            share * (total_where(line.real, right[0]) + total_where(line.has_below, down[0]));
        tile->sums->slack +=
            share * (total_where(line.real, right[1]) + total_where(line.has_below, down[1]));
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
