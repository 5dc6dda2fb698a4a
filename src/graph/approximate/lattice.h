/* The propagation of messages.h on a grid with one table, in plain numbers and in place.
 *
 * The grid is cut into bands of rows. A tile holds one band in each lane, so a cell's neighbours
 * are in the same lane. A sweep goes from column to column, using each message as soon as it is
 * made, and several sweeps follow each other one column apart, while the cells are in the cache.
 * Messages cross from band to band by way of a ghost row on either side; from tile to tile, only
 * after each such wave. Reweighted, the two forests are the rows and the columns, so every share is
 * 1/2. */
#ifndef LT_GRAPH_APPROXIMATE_LATTICE_H
#define LT_GRAPH_APPROXIMATE_LATTICE_H

#include "graph/approximate/coupling.h"
#include "graph/approximate/estimate.h"
#include "simd/dispatch.h"

/* Whether the field is such a grid, and its table mild enough that nothing can underflow. */
bool lt_lattice_suits(const lt_field *field, bool reweighted);

/* Sets the outcome's value, and adds to `slack` what makes it a bound. */
latens_status lt_lattice_propagate(lt_estimate *estimate, bool reweighted, size_t most_sweeps,
                                   double *slack, latens_error *error) LATENS_MUST_CHECK;

/* A cell's planes. Messages have mean 1, and a node's greatest weight is 1; but with two states,
 * a plane holds only the ratio of the second to the first. In the end the node becomes the belief.
 */
enum { LT_FROM_LEFT, LT_FROM_RIGHT, LT_FROM_ABOVE, LT_FROM_BELOW, LT_NODE, LT_PLANES };
enum { LT_BANDS = LT_MOST_LANES, LT_SWEEPS_IN_WAVE = 6 };

typedef struct lt_lattice {
    const lt_field *field;
    lt_coupling table;
    bool reweighted;
    double damping, tol;
    double range; /* of the logs of the table's weights */
    size_t n_states, n_tiles;
    size_t n_rows; /* of a band; those past the grid's last row are fillers */
    size_t plane;  /* its doubles: one for each band and stored state */
    double *cells; /* (tiles, width, n_rows + 2, planes, plane), and a spare cell */
} lt_lattice;

/* Row 0 and row n_rows + 1 are the ghosts. */
static inline double *lattice_cell(const lt_lattice *grid, size_t tile, size_t row, size_t x)
{
    size_t cell = (tile * grid->field->width + x) * (grid->n_rows + 2) + row;
    return grid->cells + cell * LT_PLANES * grid->plane;
}

typedef struct lt_tile_sums {
    double log_z, slack;
    bool settled;
} lt_tile_sums;

typedef struct lt_lattice_tile {
    const lt_lattice *grid;
    size_t number;
    double *scratch; /* aligned, with LT_TILE_SCRATCH doubles for each state */
    lt_tile_sums *sums;
    size_t n_sweeps; /* of a wave */
    bool backwards;
    double *probs; /* the whole grid's, or NULL */
} lt_lattice_tile;

enum { LT_TILE_SCRATCH = 32 * LT_MOST_LANES };

typedef enum lt_lattice_stage {
    LT_LOAD,
    LT_WAVE, /* the tile has settled if the first sweep changes nothing by the tolerance */
    LT_BELIEVE,
    LT_MEASURE, /* needs the beliefs of the row below each band, in its ghost */
} lt_lattice_stage;

struct lt_lattice_kernels {
    void (*run)(const lt_lattice_tile *tile, lt_lattice_stage stage);
};
LT_DECLARE_KERNELS(struct lt_lattice_kernels, lt_lattice_kernels);

#endif
