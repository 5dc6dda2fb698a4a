/* Ruling out states that cannot be in the most probable assignment, which often leaves little to
 * eliminate. Weight is moved from tables to variables (MPLP: Globerson and Jaakkola, 2007), so that
 *
 *     log weight(x) <= sum_v belief_v(x_v)
 *
 * for every x. A state goes if that bound on the assignments that hold it is below the weight of
 * one already found, so every best assignment survives. */
#ifndef LT_GRAPH_EXACT_BOUNDS_H
#define LT_GRAPH_EXACT_BOUNDS_H

#include "graph/exact/part.h"

/* Spends at most about `work` nanoseconds. `ruled_out` has an entry for each state of the model,
 * and `count` is raised by the number that were set. */
latens_status lt_rule_out_by_bounds(const lt_network *network, const lt_part *part, double work,
                                    bool *ruled_out, size_t *count, latens_error *error);

#endif
