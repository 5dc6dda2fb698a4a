/* Chains, trees and forests of variables with few states, or with a table for each edge. There the
 * arithmetic is so slight that compiling it would take much longer, so messages pass straight over
 * the model's tables.
 *
 * Going up, each variable's belief is the weight of its subtree. Going down, a variable given its
 * parent's state p has the weights belief[x] * table[x, p], which answer every question. */
#ifndef LT_GRAPH_EXACT_FOREST_H
#define LT_GRAPH_EXACT_FOREST_H

#include "graph/exact/tensor.h"

typedef struct lt_forest {
    const latens_graph *graph;
    bool found;        /* if not, the model is for the general engine, and nothing below is set */
    double log_weight; /* log Z, or that of the best assignment; NaN until the upward pass */

    uint32_t *order;  /* children before parents */
    uint32_t *factor; /* that joins each variable to its parent; n_factors for a root */
    uint32_t *parent; /* n_variables for a root: a variable of one state, whose belief is Z */
    lt_algebra algebra;
    const double *values; /* the model's, in the algebra's form */
    double *beliefs;
    lt_scale scale; /* taken out of the beliefs */
    lt_arena arena;
} lt_forest;

/* Looks at the shape alone. Free the forest's arena whatever the outcome. */
latens_status lt_forest_find(const lt_exact_query *query, lt_forest *forest, latens_error *error);

/* Of all marginals, without what the evidence fixes. */
latens_graph_cost lt_forest_cost(const lt_exact_query *query);

latens_status lt_forest_go_up(lt_forest *forest, const int32_t *given, lt_role role,
                              latens_error *error);

/* One of these may follow if log_weight is finite. Outputs are as in exact.h. */
latens_status lt_forest_marginals(lt_forest *forest, latens_graph_list targets, double *probs,
                                  latens_error *error);
latens_status lt_forest_factor_marginals(lt_forest *forest, double *probs, latens_error *error);
latens_status lt_forest_decode(lt_forest *forest, latens_graph_list targets, int32_t *states,
                               latens_error *error);
latens_status lt_forest_sample(const lt_forest *forest, size_t n_draws, uint64_t seed,
                               size_t first_draw, int32_t *states, latens_error *error);

#endif
