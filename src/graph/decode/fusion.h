/* The best assignment in which each variable has one of two states, by one minimum cut (Kolmogorov
 * and Zabih, 2004). The field must be pairwise.
 *
 * The answer is exact if each edge is submodular in those states, with 0 for the first and 1 for
 * the second: table(0, 0) + table(1, 1) >= table(0, 1) + table(1, 0). Of any other edge, the
 * entries (0, 1) and (1, 0) are lowered until it is. */
#ifndef LT_GRAPH_DECODE_FUSION_H
#define LT_GRAPH_DECODE_FUSION_H

#include "graph/decode/flow.h"
#include "graph/decode/problem.h"

typedef struct lt_fusion {
    const lt_decode_problem *problem;
    const uint32_t *first; /* (n) */
    /* (n), equal to `first` for a variable without a choice; if NULL, all have `common`. */
    const uint32_t *second;
    uint32_t common;
    double floor; /* that the edges' entries are raised to */

    /* The variables that may have a choice, ascending. NULL for all. */
    const uint32_t *members;
    size_t n_members;

    lt_flow flow;     /* node i is member i */
    uint32_t *places; /* (n): among the members */
} lt_fusion;

/* Makes room for any fusion of the field that has members, or for any that has none. Check the
 * arena. */
lt_fusion lt_fusion_new(const lt_decode_problem *problem, bool has_members, lt_arena *arena);

latens_status lt_fusion_solve(lt_fusion *fusion, latens_error *error) LATENS_MUST_CHECK;

static inline uint32_t fusion_member(const lt_fusion *fusion, size_t i)
{
    return fusion->members ? fusion->members[i] : (uint32_t)i;
}

static inline uint32_t fusion_second(const lt_fusion *fusion, size_t v)
{
    if (fusion->second)
        return fusion->second[v];
    return fusion->common < fusion->problem->field.n_states[v] ? fusion->common : fusion->first[v];
}

/* The state that member i took. */
static inline uint32_t fusion_choice(const lt_fusion *fusion, size_t i)
{
    uint32_t v = fusion_member(fusion, i);
    const uint32_t states[] = {fusion->first[v], fusion_second(fusion, v)};
    return states[fusion->flow.sides[i] == LT_SINK_SIDE];
}

/* An edge's entries for the two states of each end; rows belong to its first axis. */
typedef struct lt_corners {
    double at[2][2];
} lt_corners;

LT_INLINE lt_corners fusion_corners(const lt_fusion *fusion, const double *table, size_t row,
                                    size_t column)
{
    const size_t n_columns = fusion->problem->field.n_states[column];
    const double *upper = table + fusion->first[row] * n_columns;
    const double *lower = table + fusion_second(fusion, row) * n_columns;
    const uint32_t left = fusion->first[column], right = fusion_second(fusion, column);
    return (lt_corners){{{upper[left], upper[right]}, {lower[left], lower[right]}}};
}

#endif
