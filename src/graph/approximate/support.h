/* The zeros of a field, as constraints: which states can have weight, and finding some that do. */
#ifndef LT_GRAPH_APPROXIMATE_SUPPORT_H
#define LT_GRAPH_APPROXIMATE_SUPPORT_H

#include "graph/field.h"
#include "numeric/random.h"

bool lt_field_has_zeros(const lt_field *field);

/* Gives -inf in `nodes` to each state that some factor leaves without weight, until none does (arc
 * consistency). LATENS_IMPOSSIBLE if a variable has no state left. */
latens_status lt_support_prune(lt_field *field, latens_error *error) LATENS_MUST_CHECK;

/* States of non-zero weight for a pruned field, written to every `step`th of `states`. The search
 * tries those with the highest `preference` first, or random ones if that is NULL. It fails with
 * LATENS_IMPOSSIBLE if there are none, and LATENS_LIMIT if it gives up, as it does if it is still
 * meeting dead ends at the deadline. */
latens_status lt_support_find(lt_field *field, const double *preference, lt_random *random,
                              double deadline, int32_t *states, size_t step,
                              latens_error *error) LATENS_MUST_CHECK;

/* Gives each variable in turn the state of most weight beside those before it, in a linked field
 * whose tables have no zeros. Sets arena.failed if memory runs out. */
void lt_support_choose_greedily(lt_field *field, int32_t *states, size_t step);

/* Whether a factor has a zero among the states that have finite nodes. */
bool lt_factor_constrains(const lt_field *field, size_t factor);

/* Whether each variable has a state to which it can always move without loss of all weight. Moves
 * of one variable then lead from any states to any others. False too if memory runs out. */
bool lt_support_has_refuge(const lt_field *field);

#endif
