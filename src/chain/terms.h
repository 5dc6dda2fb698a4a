/* A sparse matrix laid out for products whose results lie across the lanes.
 *
 * Each vector of results (a block) is a sum of terms, and a term is a vector of weights times a
 * vector of inputs. The inputs of a term are consecutive states (a diagonal of the matrix), one
 * state in every lane (a row of it), or any states at all, which is the slowest to load. */
#ifndef LT_CHAIN_TERMS_H
#define LT_CHAIN_TERMS_H

#include "base/memory.h"

/* A transition that may be non-zero. Its probability is at `place` in an array of the caller's, and
 * its expected count is added at the same place of another. Edges may share a place. */
typedef struct lt_edge {
    int32_t from, to;
    size_t place;
} lt_edge;

typedef struct lt_edges {
    const lt_edge *all; /* in order of `from`; NULL for every entry of a K x K matrix */
    size_t count, n_places;
} lt_edges;

typedef enum lt_term_kind {
    LT_CONSECUTIVE,
    LT_REPEATED,
    LT_SCATTERED,
    LT_N_TERM_KINDS
} lt_term_kind;

typedef struct lt_terms {
    size_t count;
    size_t *starts;    /* where block b's terms of a kind begin: [b * LT_N_TERM_KINDS + kind] */
    int32_t *inputs;   /* (count, lanes) */
    size_t *positions; /* of each edge in `weights` */
    double *weights, *logs; /* (count, lanes); 0 and -inf where there is no edge */
    size_t cost;            /* of a product, roughly in cycles */
} lt_terms;

/* Results are the edges' targets or, `backward`, their sources. Rows have `stride` states. Check
 * the arena. */
void lt_terms_init(lt_terms *terms, lt_edges edges, bool backward, size_t stride, size_t lanes,
                   lt_arena *arena);

#endif
