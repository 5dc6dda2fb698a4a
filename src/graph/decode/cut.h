/* The best assignment of a binary submodular model, exactly, by one minimum cut. A variable counts
 * as binary if at most two of its states have any weight in its own node. */
#ifndef LT_GRAPH_DECODE_CUT_H
#define LT_GRAPH_DECODE_CUT_H

#include "graph/decode/problem.h"

/* Why a method does not apply. */
typedef struct lt_obstacle {
    enum { LT_NO_OBSTACLE, LT_NOT_PAIRWISE, LT_NOT_BINARY, LT_NOT_SUBMODULAR } kind;
    uint32_t variables[3];      /* the first three of a factor, the variable, or the edge */
    size_t count;               /* of the factor's variables, or the variable's states */
    double agreeing, differing; /* the edge's logs: (0, 0) + (1, 1), and (0, 1) + (1, 0) */
} lt_obstacle;

lt_obstacle lt_check_pairwise(const lt_field *field);

/* Sets `states` unless there is an obstacle. If every assignment is impossible, they are any. */
latens_status lt_cut(const lt_decode_problem *problem, uint32_t *states, lt_obstacle *obstacle,
                     latens_error *error) LATENS_MUST_CHECK;

#endif
