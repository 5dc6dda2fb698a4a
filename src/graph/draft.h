/* Factors gathered one at a time: the one way in which a model is made and checked. */
#ifndef LT_GRAPH_DRAFT_H
#define LT_GRAPH_DRAFT_H

#include "graph/model.h"

/* Start from {0}. After a failed allocation, additions do nothing and lt_draft_finish reports it.
 */
typedef struct lt_draft {
    size_t n_factors, n_scopes, n_values;
    size_t *scope_start, *table_start;
    uint32_t *scopes;
    double *values;
    struct {
        size_t scope_start, table_start, scopes, values;
    } capacity;
    bool failed;
} lt_draft;

/* Makes room for this many more of each, to save growing by steps. */
void lt_draft_reserve(lt_draft *draft, size_t n_factors, size_t n_scopes, size_t n_values);
void lt_draft_add_factor(lt_draft *draft, const uint32_t *scope, size_t arity, size_t table_start);
/* Appends `count` values, copied from `values` unless that is NULL. Returns where they are until
 * the next addition, or NULL on failure. */
double *lt_draft_add_values(lt_draft *draft, const double *values, size_t count);
void lt_draft_free(lt_draft *draft);

/* Checks the model that has the draft's factors and all else from `spec`, and takes over or frees
 * the draft's memory. */
latens_status lt_draft_finish(lt_draft *draft, const latens_graph_spec *spec, latens_graph **graph,
                              latens_error *error) LATENS_MUST_CHECK;

/* The same for a grid of at least one variable, whose draft has values and no factors. */
latens_status lt_draft_finish_grid(lt_draft *draft, size_t height, size_t width,
                                   const latens_graph_potentials *potentials, latens_graph **graph,
                                   latens_error *error) LATENS_MUST_CHECK;
/* Sets all but the values, from the height and width. Returns false if memory ran out. */
bool lt_grid_lay_out(latens_graph *graph, size_t n_states);

/* The checks of sizes, for readers to make before they allocate. */
latens_status lt_graph_check_states(size_t n_states, size_t states_before,
                                    latens_error *error) LATENS_MUST_CHECK;
latens_status lt_graph_check_scope(const uint32_t *n_states, size_t n_variables,
                                   const uint32_t *scope, size_t arity, size_t *table_size,
                                   latens_error *error) LATENS_MUST_CHECK;

#endif
