/* What a log-linear model and its fit share. */
#ifndef LT_GRAPH_LEARN_LOGLINEAR_H
#define LT_GRAPH_LEARN_LOGLINEAR_H

#include "base/memory.h"
#include "graph/learn/terms.h"

typedef struct lt_loglinear_layout {
    size_t n_states;
    lt_feature_terms nodes, edges;
} lt_loglinear_layout;

/* Checks the sizes. */
latens_status lt_loglinear_lay_out(const latens_loglinear_spec *spec, lt_loglinear_layout *layout,
                                   latens_error *error) LATENS_MUST_CHECK;

/* Checks features and kinds. A node at fault is the error's row. */
latens_status lt_example_check(const lt_loglinear_layout *layout, const latens_example *example,
                               latens_error *error) LATENS_MUST_CHECK;
/* Checks the edges, and makes a model with the example's scopes. */
latens_status lt_example_outline(size_t n_states, const latens_example *example,
                                 latens_graph **outline, latens_error *error) LATENS_MUST_CHECK;

#endif
