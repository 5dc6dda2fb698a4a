/* A lower bound on a grid's cost that needs no list of its factors, to refuse a large one at once.
 */
#ifndef LT_GRAPH_EXACT_GRID_WIDTH_H
#define LT_GRAPH_EXACT_GRID_WIDTH_H

#include "graph/exact/exact.h"

/* Fails if the model is a grid that is certainly far past the limit on operations. */
latens_status lt_check_grid_width(const lt_exact_query *query,
                                  latens_error *error) LATENS_MUST_CHECK;

#endif
