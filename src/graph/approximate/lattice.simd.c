/* Into a tile from the field, and out again as beliefs and log Z. */
#include "graph/approximate/lattice.h"

#include "graph/approximate/waves.h"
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

/* Sets `line` to the tile's strip of that number, unless they have run out. */
LT_INLINE bool find_strip(const lt_lattice_tile *tile, size_t number, strip *line)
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

LT_INLINE void load(const lt_lattice_tile *tile)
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

LT_INLINE void believe(const lt_lattice_tile *tile)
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
LT_INLINE void measure_edge(const lt_lattice_tile *tile, const double *const cells[2],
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

LT_INLINE void measure_edges(const lt_lattice_tile *tile)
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

LT_INLINE void do_stage(const lt_lattice_tile *tile, lt_lattice_stage stage)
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
static void run(const lt_lattice_tile *tile, lt_lattice_stage stage)
{
    lt_lattice grid = *tile->grid;
    lt_lattice_tile own = *tile;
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
