/* How a large contraction maps onto vectors and caches, in the manner of a packed matrix product.
 *
 * The fastest loops of one table go into the lanes. What is left is a batch of matrix products
 * whose elements are vectors: rows are the loops that b lacks, columns those that a lacks, and
 * terms those that c lacks. Some of each make a block that fits the cache, and the rest step from
 * block to block. An operand whose lanes are scattered is first packed, a block at a time. */
#ifndef LT_GRAPH_EXACT_BLOCKING_H
#define LT_GRAPH_EXACT_BLOCKING_H

#include "graph/exact/contraction.h"

#include <math.h>

/* Where the lanes of one vector lie in a table. */
typedef enum lt_spread {
    LT_IN_A_ROW,
    LT_IN_ONE_PLACE,
    LT_IN_A_WINDOW, /* within one vector's width */
    LT_FAR_APART,
} lt_spread;

typedef struct lt_side {
    lt_spread spread;
    int32_t *lanes;   /* [n_vectors][lanes], from each vector's origin */
    lt_offsets moves; /* [0] in the table and [1] in the pack; none if it is used in place */
    size_t pack;      /* where its pack starts in the scratch memory */
} lt_side;

typedef struct lt_blocking {
    bool swapped;  /* a and b have changed places, so that only b is ever in one place */
    bool scatters; /* c starts empty, and each lane is added to it on its own */

    /* When the lanes do not come out even, the last vector starts early and repeats some. */
    size_t n_vectors, n_repeated;
    lt_offset *origins,
        *block_origins; /* of each vector, in the tables and as the tiles see them */
    lt_side sides[3];

    /* Within a block. The last row and column are repeated to fill the last register tile. */
    lt_offsets batch, rows, columns, terms;
    size_t tile_rows, tile_columns;
    size_t scratch; /* doubles */

    lt_offsets outer_entries, outer_terms;
    double cycles; /* an estimate, for sharing out the work */
} lt_blocking;

/* Some table of the nest must have at least a vector's worth of entries. */
lt_blocking *lt_blocking_plan(const lt_nest *nest, lt_arena *arena);

typedef struct lt_range {
    size_t first, end;
} lt_range;

struct lt_blocking_kernels {
    size_t lanes, registers;
    /* Over ranges of outer_entries and outer_terms. `scratch` starts on a cache line. */
    void (*run)(const lt_blocking *blocking, lt_operands operands, lt_range entries, lt_range terms,
                double *scratch);
};
LT_DECLARE_KERNELS(struct lt_blocking_kernels, lt_blocking_kernels);

static inline double lt_empty_sum(lt_algebra algebra)
{
    return algebra == LT_SUM_PRODUCT ? 0 : -INFINITY;
}

LT_INLINE double lt_add_in(lt_algebra algebra, double x, double y)
{
    if (algebra == LT_SUM_PRODUCT)
        return x + y;
    double larger = x > y ? x : y, smaller = x > y ? y : x;
    if (algebra == LT_MAX_PLUS || smaller == -INFINITY)
        return larger;
    return larger + log1p(exp(smaller - larger));
}

#endif
