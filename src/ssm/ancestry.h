/* The particles' family tree, without the lines that have died out. While resampling goes on it
 * holds about T + N log N nodes (Jacob, Murray and Rubenthaler 2015). */
#ifndef LT_SSM_ANCESTRY_H
#define LT_SSM_ANCESTRY_H

#include "base/archive.h"

typedef struct lt_generation {
    size_t n;
    double *values; /* (n_values, n) */
    /* Places in the generation before; NULL when each node descends from that in its own place. */
    int32_t *parents;
} lt_generation;

/* Start from {.n_values = ...}. */
typedef struct lt_ancestry {
    size_t n_values;
    lt_generation *generations;
    size_t n_generations, capacity;
    size_t n_nodes;
    size_t pruned_nodes, pruned_generations; /* as of the last pruning */
    int32_t *places;                         /* scratch memory */
} lt_ancestry;

/* Adds a generation, always of the same n, and prunes whenever the tree has doubled. `parents` may
 * be NULL, and is in the first. */
latens_status lt_ancestry_add(lt_ancestry *tree, const double *const *values, size_t n,
                              const int32_t *parents, latens_error *error) LATENS_MUST_CHECK;

/* Drops every node that has no descendant in the last generation. After a failure the tree can only
 * be freed. */
latens_status lt_ancestry_prune(lt_ancestry *tree, latens_error *error) LATENS_MUST_CHECK;

/* Of a tree of `n_generations`, each added with n nodes. It reads into an empty one. */
void lt_ancestry_archive(lt_archive *archive, lt_ancestry *tree, size_t n_generations, size_t n);

size_t lt_ancestry_bytes(const lt_ancestry *tree);
void lt_ancestry_free(lt_ancestry *tree);

#endif
