/* From an impossible assignment to a possible one near it, by backtracking. */
#include "base/error.h"
#include "graph/approximate/support.h"
#include "graph/decode/search.h"

#include <math.h>

static latens_status find_possible(lt_field *field, const lt_incumbent *best, latens_error *error)
{
    double *preference = lt_alloc(field->state_start[field->n_variables], sizeof *preference);
    if (!preference)
        return lt_fail_memory(error);
    for (size_t v = 0; v < field->n_variables; v++) {
        for (size_t x = 0; x < field->n_states[v]; x++)
            preference[field->state_start[v] + x] =
                x == best->states[v] ? INFINITY : field_node(field, v)[x];
    }
    latens_status status = lt_support_prune(field, error);
    if (!status)
        status = lt_support_find(field, preference, NULL, INFINITY, (int32_t *)best->candidate, 1,
                                 error);
    lt_free(preference);
    return status;
}

latens_status lt_repair(lt_incumbent *best, latens_error *error)
{
    if (best->score.log_weight > -INFINITY || incumbent_is_proved(best))
        return LATENS_OK;
    latens_error failure;
    latens_status status = find_possible(&best->problem->field, best, &failure);
    if (status == LATENS_IMPOSSIBLE)
        best->bound = -INFINITY;
    if (status == LATENS_IMPOSSIBLE || status == LATENS_LIMIT)
        return LATENS_OK;
    if (status)
        return lt_fail(error, status, "%s", failure.message);
    for (size_t v = 0; v < best->problem->field.n_variables; v++)
        best->states[v] = best->candidate[v];
    status = lt_incumbent_climb(best, best->states, NULL, error);
    incumbent_rescore(best);
    return status;
}
