/* The problem of fitting a model's tables, and its two solvers. */
#ifndef LT_GRAPH_LEARN_TABLES_H
#define LT_GRAPH_LEARN_TABLES_H

#include "graph/learn/expect.h"

typedef struct lt_table_problem {
    const latens_graph *model;
    latens_graph shape;
    latens_graph_fit_options options;
    lt_inference inference;
    lt_training_rows rows;
    lt_expectation expectation; /* unless the method is pseudo-likelihood */
    lt_row_pieces blankets;     /* if it is */
    /* The parameters are the distinct tables, end to end; factor f has that at start[f]. */
    size_t *start, n_parameters;
    size_t *owner; /* the first factor that has the same table */
    lt_arena arena;
} lt_table_problem;

/* Copies the parameters into each factor's table, and the reverse, adding up those that are tied.
 */
void lt_tables_spread(const lt_table_problem *problem, const double *parameters, double *values);
void lt_tables_pool(const lt_table_problem *problem, const double *values, double *parameters);
/* The model's own tables as parameters, in the shape's form: logs or not. */
void lt_tables_of_model(const lt_table_problem *problem, double *parameters);

/* Each fills in the parameters, and `fitted` apart from its model and hidden variables. */
latens_status lt_fit_bayes_net(lt_table_problem *problem, double *parameters,
                               latens_graph_fitted *fitted, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_fit_markov_network(lt_table_problem *problem, double *parameters,
                                    latens_graph_fitted *fitted,
                                    latens_error *error) LATENS_MUST_CHECK;

#endif
