#include "graph/approximate/lattice.h"

#include "base/error.h"
#include "graph/approximate/affinity.h"

#include <string.h>

/* The widest range of logs in the table. A cavity is then below e^(7 * 40 + 37), and the product of
 * two and a ratio of weights is still a double. */
static const double widest_table = 40;
enum { ROWS_IN_BAND = 16, LEAST_TILE_STATES = 1 << 14 };

typedef struct lattice_job {
    lt_lattice grid;
    lt_lattice_stage stage;
    bool backwards;
    size_t n_owed; /* sweeps that are counted, and wait for their wave */
    size_t n_workers;
    double *scratch, *probs;
    lt_tile_sums *sums;
} lattice_job;

static double range_of(const lt_field *field, bool reweighted)
{
    return (field->tables->most - field->tables->least) * (reweighted ? 2 : 1);
}

bool lt_lattice_suits(const lt_field *field, bool reweighted)
{
    return field->height >= LT_BANDS && field->n_tables == 1 && field->most_states > 1 &&
           !field->tables->has_zeros && range_of(field, reweighted) <= widest_table;
}

/* Copies a plane into row `to` of each of a tile's bands, from row `from` of the band above it, or
 * else below. The first and last bands of all keep what they have. */
static void cross_seam(const lt_lattice *grid, size_t tile, size_t plane, size_t from, size_t to,
                       bool from_above)
{
    bool has_other = from_above ? tile > 0 : tile + 1 < grid->n_tiles;
    size_t other = !has_other ? tile : (from_above ? tile - 1 : tile + 1);
    size_t edge = from_above ? 0 : LT_BANDS - 1;
    for (size_t x = 0; x < grid->field->width; x++) {
        const double *source = lattice_cell(grid, tile, from, x) + plane * grid->plane;
        const double *beyond = lattice_cell(grid, other, from, x) + plane * grid->plane;
        double *target = lattice_cell(grid, tile, to, x) + plane * grid->plane;
        for (size_t at = 0; at < grid->plane; at += LT_BANDS) {
            memcpy(target + at + from_above, source + at + !from_above,
                   (LT_BANDS - 1) * sizeof *target);
            if (has_other)
                target[at + edge] = beyond[at + LT_BANDS - 1 - edge];
        }
    }
}

static latens_status do_tile(void *context, size_t number, size_t worker, latens_error *error)
{
    (void)error;
    const lattice_job *job = context;
    const lt_lattice *grid = &job->grid;
    lt_lattice_tile tile = {grid,
                            number,
                            job->scratch + worker * grid->n_states * LT_TILE_SCRATCH,
                            &job->sums[number],
                            job->n_owed,
                            job->backwards,
                            job->probs};
    if (job->stage == LT_MEASURE)
        cross_seam(grid, number, LT_NODE, 1, grid->n_rows + 1, false);
    LT_KERNELS(lt_lattice_kernels)->run(&tile, job->stage);
    return LATENS_OK;
}

static latens_status cross_seams(void *context, size_t tile, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const lt_lattice *grid = context;
    cross_seam(grid, tile, LT_FROM_ABOVE, grid->n_rows + 1, 1, true);
    cross_seam(grid, tile, LT_FROM_BELOW, 0, grid->n_rows, false);
    return LATENS_OK;
}

static latens_status run_stage(lattice_job *job, lt_lattice_stage which, latens_error *error)
{
    job->stage = which;
    return lt_parallel_again(job->grid.n_tiles, job->n_workers, do_tile, job, error);
}

static latens_status run_wave(lattice_job *job, bool *settled, latens_error *error)
{
    latens_status status = run_stage(job, LT_WAVE, error);
    job->backwards = !job->backwards;
    job->n_owed = 0;
    *settled = true;
    for (size_t tile = 0; tile < job->grid.n_tiles; tile++)
        *settled &= job->sums[tile].settled;
    return status ? status
                  : lt_parallel_again(job->grid.n_tiles, job->n_workers, cross_seams, &job->grid,
                                      error);
}

static latens_status sweep(void *state, bool *settled, latens_error *error)
{
    lattice_job *job = state;
    return ++job->n_owed < LT_SWEEPS_IN_WAVE ? LATENS_OK : run_wave(job, settled, error);
}

/* An even number shares out well between threads. */
static size_t count_tiles(const lt_field *field)
{
    size_t by_work = field->n_variables * field->most_states / LEAST_TILE_STATES;
    size_t count = lt_min(by_work, lt_max(field->height / LT_BANDS / ROWS_IN_BAND,
                                          field->height >= ROWS_IN_BAND * LT_BANDS / 2 ? 2 : 1));
    return lt_max(count - count % 2, 1);
}

static lt_lattice lay_out(lt_estimate *estimate, bool reweighted)
{
    lt_field *field = &estimate->field;
    size_t k = field->most_states, n_tiles = count_tiles(field);
    lt_lattice grid = {.field = field,
                       .table = coupling_of(field->tables, reweighted ? 0.5 : 1, &field->arena),
                       .reweighted = reweighted,
                       .damping = estimate->request->options.damping,
                       .tol = estimate->request->options.tol,
                       .range = range_of(field, reweighted),
                       .n_states = k,
                       .n_tiles = n_tiles,
                       .n_rows = lt_ceil_div(field->height, n_tiles * LT_BANDS),
                       .plane = (k == 2 ? 1 : k) * LT_BANDS};
    grid.cells = LT_NEW(&field->arena, double,
                        (n_tiles * (grid.n_rows + 2) * field->width + 1) * LT_PLANES * grid.plane);
    return grid;
}

latens_status lt_lattice_propagate(lt_estimate *estimate, bool reweighted, size_t most_sweeps,
                                   double *slack, latens_error *error)
{
    lt_arena *arena = &estimate->field.arena;
    lattice_job job = {.grid = lay_out(estimate, reweighted), .probs = estimate->probs};
    job.n_workers = lt_workers_for(job.grid.n_tiles);
    job.scratch = LT_NEW(arena, double, job.n_workers *job.grid.n_states *LT_TILE_SCRATCH);
    job.sums = LT_ZEROED(arena, lt_tile_sums, job.grid.n_tiles);
    latens_status status = arena->failed ? lt_fail_memory(error) : run_stage(&job, LT_LOAD, error);
    if (!status)
        status = lt_iterate(estimate, most_sweeps, sweep, &job, error);
    if (!status && job.n_owed)
        status = run_wave(&job, &estimate->outcome->converged, error);
    if (!status)
        status = run_stage(&job, LT_BELIEVE, error);
    if (!status)
        status = run_stage(&job, LT_MEASURE, error);
    estimate->outcome->log_value =
        estimate->field.log_constant +
        (reweighted ? 0.5 : 1) * job.grid.table.log_scale * (double)estimate->field.n_factors;
    for (size_t tile = 0; !status && tile < job.grid.n_tiles; tile++) {
        estimate->outcome->log_value += job.sums[tile].log_z;
        *slack += job.sums[tile].slack;
    }
    return status;
}
