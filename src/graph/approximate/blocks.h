/* A field's variables in blocks that are trees once all other variables are fixed. Groups of
 * blocks are coloured so that no factor touches two of one colour, which can then be updated at
 * once. Blocks of one variable are never grouped. */
#ifndef LT_GRAPH_APPROXIMATE_BLOCKS_H
#define LT_GRAPH_APPROXIMATE_BLOCKS_H

#include "base/parallel.h"
#include "graph/field.h"
#include "numeric/random.h"

enum { LT_LARGEST_BLOCK = 64 };
#define LT_NO_FACTOR UINT32_MAX

/* Within a block, the root is first and each other variable comes after its parent. */
typedef struct lt_member {
    uint32_t variable;
    uint32_t factor; /* the only one that joins it to its parent; LT_NO_FACTOR for a root */
    uint32_t parent; /* counted from the root */
} lt_member;

typedef struct lt_blocks {
    lt_member *members; /* (n), colour after colour */
    bool *within; /* by link of the field: it joins a member to its parent or child; or NULL if none
                     can */
    /* A task is a run of whole groups of one colour. */
    size_t n_tasks, n_colours;
    size_t *task_start;   /* (n_tasks + 1), into members */
    size_t *colour_start; /* (n_colours + 1), into the tasks */
    size_t most_states;   /* of one task */
    size_t n_workers;
} lt_blocks;

/* Blocks have up to `largest` variables, and grow along strong factors first. The field is linked,
 * or else a grid with `largest` 1. The memory is the field's own; returns false if that ran out. */
bool lt_blocks_build(lt_field *field, size_t largest, lt_random *random, lt_blocks *blocks);

/* Updates the members from `first` up to `end`. */
typedef void lt_block_update(void *context, size_t first, size_t end, size_t task, size_t worker);

/* Runs every task: colour after colour, each on threads. */
latens_status lt_blocks_sweep(const lt_blocks *blocks, lt_block_update *update, void *context,
                              latens_error *error) LATENS_MUST_CHECK;

#endif
