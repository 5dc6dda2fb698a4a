/* A part's contraction tree made ready to run: a layout for every table, a list of steps, and a
 * place in one block of memory for everything that the steps write.
 *
 * The upward pass computes each node's value. Marginals come from one downward pass, which computes
 * gradients: the gradient of Z with respect to a node's value, times that value, is the
 * unnormalised marginal of the node's scope. Decoding and sampling trace back through the values
 * instead. */
#ifndef LT_GRAPH_EXACT_PROGRAM_H
#define LT_GRAPH_EXACT_PROGRAM_H

#include "graph/exact/tree.h"

typedef enum lt_step_kind {
    LT_VALUE,         /* of `item`, a node, from its children's */
    LT_LEFT_GRADIENT, /* of a child of `item`, from the gradient of `item` and the other's value */
    LT_RIGHT_GRADIENT,
    LT_READ,  /* reading number `item` */
    LT_TRACE, /* choose states for the variables that node `item` takes out */
} lt_step_kind;

typedef struct lt_step {
    uint32_t kind, item;
    size_t place; /* of what it writes: in memory, or for a reading among the beliefs */
} lt_step;

/* A marginal to be taken at a node. */
typedef struct lt_reading {
    uint32_t node;
    uint32_t source;   /* in the network: a variable for LT_ASK_MARGINALS, and else a table */
    uint32_t variable; /* that variable, in the program */
} lt_reading;

typedef struct lt_program {
    const lt_network *network;
    const lt_part *part;

    /* Variables are numbered by when they go, so tables are laid out with the first to go slowest.
     * The cutset comes first, maximised before summed, and is in no node's scope. */
    uint32_t *variables; /* their numbers in the network */
    uint32_t *sizes;
    size_t n_cut, n_cut_maximised;
    double n_slices;

    lt_tree tree; /* with the one-variable tables in it, and in the arena */
    lt_reading *readings;
    size_t n_readings;

    lt_step *steps;
    size_t n_steps, n_upward;
    /* For one slice. Sizes are in doubles. */
    double memory, n_beliefs, largest, operations, time;
} lt_program;

/* `sizes` are the part's, with 1 for the variables to cut. Leaves n_slices to the caller, and the
 * steps to lt_program_schedule. */
latens_status lt_program_lay_out(const lt_network *network, const lt_part *part,
                                 const uint32_t *sizes, const lt_tree *tree, lt_arena *arena,
                                 lt_program *program, latens_error *error);

/* With `recompute`, only some values are kept for the downward pass, and the others are computed a
 * second time: about the square root of the memory, for at most one more upward pass. */
latens_status lt_program_schedule(lt_program *program, bool recompute, lt_arena *arena,
                                  latens_error *error);

static inline lt_scope lt_reading_scope(const lt_program *program, const lt_reading *reading)
{
    if (program->network->question != LT_ASK_MARGINALS)
        return lt_node_scope(&program->tree, reading->node);
    return (lt_scope){&reading->variable, reading->variable >= program->n_cut};
}

static inline double lt_program_bytes(const lt_program *program)
{
    return sizeof(double) * (program->memory + program->n_beliefs);
}

#endif
