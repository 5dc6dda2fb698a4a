#include "graph/approximate/lattice.h"

#include "graph/approximate/passing.h"
#include "simd/vmath.h"

/* A state this far below a node's best, in logs, is taken to have no weight: no messages could
 * lift it above e^-160. */
static const double deepest = 400;

/* One row of a vector's worth of bands. */
typedef struct strip {
    double *cells;
    size_t cell, row;          /* doubles from one to the next */
    int32_t starts[VEC_LANES]; /* of the row's nodes in the field; a filler has the last row's */
    vec_mask real, has_below;
} strip;

static strip strip_of(const lt_tile *tile, size_t row, size_t first)
{
    const lt_lattice *grid = tile->grid;
    size_t height = grid->field->height, width = grid->field->width;
    strip made = {.cells = lattice_cell(grid, tile->number, row + 1, 0) + first,
                  .cell = LT_PLANES * grid->plane,
                  .row = LT_PLANES * grid->plane * width};
    vec rows = vec_zero();
    for (size_t lane = 0; lane < VEC_LANES; lane++) {
        size_t y = (tile->number * LT_BANDS + first + lane) * grid->n_rows + row;
        rows[lane] = (double)y;
        made.starts[lane] = (int32_t)(lt_min(y, height - 1) * width * grid->n_states);
    }
    made.real = vec_lt(rows, vec_splat((double)height));
    made.has_below = vec_lt(rows + 1, vec_splat((double)height));
    return made;
}

/* The last row has nothing below it, whatever the fillers have sent. */
static void silence_fillers(const lt_lattice *grid, const strip *line)
{
    if (mask_all(line->has_below))
        return;
    for (size_t x = 0; x < grid->field->width; x++) {
        double *message = line->cells + x * line->cell + LT_FROM_BELOW * grid->plane;
        for (size_t at = 0; at < grid->plane; at += LT_BANDS)
            vec_store(message + at,
                      vec_select(line->has_below, vec_load(message + at), vec_splat(1)));
    }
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

static void load(const lt_tile *tile)
{
    const lt_lattice *grid = tile->grid;
    size_t width = grid->field->width;
    double *above = lattice_cell(grid, tile->number, 0, 0);
    double *below = lattice_cell(grid, tile->number, grid->n_rows + 1, 0);
    for (size_t at = 0; at < width * LT_PLANES * grid->plane; at++)
        above[at] = below[at] = 1;
    for (size_t row = 0; row < grid->n_rows; row++) {
        for (size_t first = 0; first < LT_BANDS; first += VEC_LANES) {
            strip line = strip_of(tile, row, first);
            vec peaks = vec_zero();
            for (size_t x = 0; x < width; x++)
                peaks += load_cell(grid, &line, x, (vec *)tile->scratch);
            tile->sums->log_z += sum_where(line.real, peaks);
        }
    }
}

/* What a sweep needs at every cell, in locals that no store can change. */
typedef struct sender {
    lt_coupling table;
    size_t count, plane;
    vec damping, tol;
    vec excess; /* the greatest of change - tol * message */
    vec weights[4];
    vec *scratch;
} sender;

LT_INLINE void deliver(sender *work, double *place, vec fresh)
{
    vec change = vec_load(place) - fresh;
    work->excess = vec_max(work->excess, vec_fma(fresh, -work->tol, vec_abs(change)));
    vec_store(place, vec_fma(change, work->damping, fresh));
}

LT_INLINE void send(sender *work, const vec *cavity, bool backwards, double *place, bool binary)
{
    if (binary) {
        const vec *w = work->weights;
        deliver(work, place,
                vec_fma(*cavity, w[3], w[backwards ? 2 : 1]) /
                    vec_fma(*cavity, w[backwards ? 1 : 2], w[0]));
        return;
    }
    size_t count = work->count;
    vec *out = work->scratch + 4 * count;
    pass_through(&work->table, count, backwards, cavity, out, out + count);
    vec scale = (double)count / sum_of(out, count);
    for (size_t k = 0; k < count; k++)
        deliver(work, place + k * LT_BANDS, out[k] * scale);
}

/* The belief without each of the four messages, `step` apart. */
LT_INLINE void find_cavities(const double *cell, size_t plane, bool reweighted, vec *cavities,
                             size_t step)
{
    vec left = vec_load(cell + LT_FROM_LEFT * plane),
        right = vec_load(cell + LT_FROM_RIGHT * plane);
    vec above = vec_load(cell + LT_FROM_ABOVE * plane);
    vec below = vec_load(cell + LT_FROM_BELOW * plane), node = vec_load(cell + LT_NODE * plane);
    vec across = left * right, along = above * below;
    if (reweighted)
        node /= vec_sqrt(across * along);
    across *= node, along *= node;
    cavities[LT_FROM_LEFT * step] = along * right;
    cavities[LT_FROM_RIGHT * step] = along * left;
    cavities[LT_FROM_ABOVE * step] = across * below;
    cavities[LT_FROM_BELOW * step] = across * above;
}

LT_INLINE vec sweep_strip(const lt_tile *tile, const strip *line, bool backwards, bool binary)
{
    const lt_lattice *grid = tile->grid;
    sender work = {grid->table,
                   binary ? 1 : grid->n_states,
                   binary ? LT_BANDS : grid->plane,
                   vec_splat(grid->damping),
                   vec_splat(grid->tol),
                   .scratch = (vec *)tile->scratch};
    for (size_t i = 0; binary && i < 4; i++)
        work.weights[i] = vec_splat(grid->table.weights[i]);
    const size_t width = grid->field->width, plane = work.plane, count = work.count;
    const size_t next = LT_PLANES * plane, down = line->row;
    const bool reweighted = grid->reweighted;
    double *const cells = line->cells;
    for (size_t i = 0; i < width; i++) {
        size_t x = backwards ? width - 1 - i : i;
        double *cell = cells + x * next;
        vec ratios[4], *cavities = binary ? ratios : work.scratch;
        for (size_t k = 0; k < count; k++)
            find_cavities(cell + k * LT_BANDS, plane, reweighted, cavities + k, count);
        if (x + 1 < width)
            send(&work, cavities + LT_FROM_RIGHT * count, false, cell + next + LT_FROM_LEFT * plane,
                 binary);
        if (x > 0)
            send(&work, cavities + LT_FROM_LEFT * count, true, cell - next + LT_FROM_RIGHT * plane,
                 binary);
        send(&work, cavities + LT_FROM_BELOW * count, false, cell + down + LT_FROM_ABOVE * plane,
             binary);
        send(&work, cavities + LT_FROM_ABOVE * count, true, cell - down + LT_FROM_BELOW * plane,
             binary);
    }
    return work.excess;
}

static void sweep(const lt_tile *tile, bool backwards)
{
    const lt_lattice *grid = tile->grid;
    bool settled = true;
    for (size_t i = 0; i < grid->n_rows; i++) {
        for (size_t first = 0; first < LT_BANDS; first += VEC_LANES) {
            strip line = strip_of(tile, backwards ? grid->n_rows - 1 - i : i, first);
            silence_fillers(grid, &line);
            vec excess = grid->n_states == 2 ? sweep_strip(tile, &line, backwards, true)
                                             : sweep_strip(tile, &line, backwards, false);
            settled &= !mask_any(line.real & vec_lt(vec_zero(), excess));
        }
    }
    tile->sums->settled = settled;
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

static void believe(const lt_tile *tile, double *probs)
{
    const lt_lattice *grid = tile->grid;
    size_t count = grid->n_states;
    vec *belief = (vec *)tile->scratch;
    for (size_t row = 0; row < grid->n_rows; row++) {
        for (size_t first = 0; first < LT_BANDS; first += VEC_LANES) {
            strip line = strip_of(tile, row, first);
            silence_fillers(grid, &line);
            size_t n_real = probs ? (size_t)__builtin_popcount(mask_bits(line.real)) : 0;
            vec logs = vec_zero();
            for (size_t x = 0; x < grid->field->width; x++) {
                logs += vec_log(believe_cell(grid, line.cells + x * line.cell, belief));
                for (size_t lane = 0; lane < n_real; lane++) {
                    for (size_t k = 0; k < count; k++)
                        probs[(size_t)line.starts[lane] + x * count + k] = belief[k][lane];
                }
            }
            tile->sums->log_z += sum_where(line.real, logs);
        }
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

static void measure_edges(const lt_tile *tile)
{
    static const size_t across[] = {LT_FROM_RIGHT, LT_FROM_LEFT};
    static const size_t along[] = {LT_FROM_BELOW, LT_FROM_ABOVE};
    const lt_lattice *grid = tile->grid;
    double share = grid->reweighted ? 0.5 : 1;
    for (size_t row = 0; row < grid->n_rows; row++) {
        for (size_t first = 0; first < LT_BANDS; first += VEC_LANES) {
            strip line = strip_of(tile, row, first);
            vec right[2] = {0}, down[2] = {0};
            for (size_t x = 0; x < grid->field->width; x++) {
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
}

const struct lt_lattice_kernels LT_KERNEL(lt_lattice_kernels) = {load, sweep, believe,
                                                                 measure_edges};
