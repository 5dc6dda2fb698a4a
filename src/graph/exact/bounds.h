/* Ruling out states that the most probable assignment does not need, which often leaves little to
 * eliminate. graph/decode/proof.h says how. */
#ifndef LT_GRAPH_EXACT_BOUNDS_H
#define LT_GRAPH_EXACT_BOUNDS_H

#include "graph/exact/search.h"

/* For the search's part, unless eliminating it is quicker. Message passing gets at most the
 * search's `most_work`. `ruled_out` has an entry for each state of the model, and `count` is raised
 * by the number that were set. */
latens_status lt_rule_out_by_bounds(const lt_exact_query *query, const lt_network *network,
                                    const lt_search *search, bool *ruled_out, size_t *count,
                                    latens_error *error);

/* Decodes every variable of a grid, without listing its factors if a cut or a bound solves it. */
latens_status lt_decode_grid(const lt_exact_query *query, latens_graph_list targets,
                             int32_t *states, double *log_weight, latens_error *error);

#endif
