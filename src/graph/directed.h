/* What makes a model a Bayes net. */
#ifndef LT_GRAPH_DIRECTED_H
#define LT_GRAPH_DIRECTED_H

#include "graph/model.h"

/* Checks that `graph`, which is still being made, is a Bayes net, and if so puts its factors in the
 * order of their variables and marks it. Without `normalize`, a failure leaves it as it was. */
latens_status lt_graph_direct(latens_graph *graph, bool normalize,
                              latens_error *error) LATENS_MUST_CHECK;

/* Whether a row of probabilities with this sum is off by no more than rounding to three decimals.
 */
bool lt_graph_sums_to_one(double sum);
double lt_graph_row_sum(const double *row, size_t count, bool logs);
/* Divides by `sum`, unless that is 1 to rounding: a second time changes no bit. */
void lt_graph_normalize_row(double *row, size_t count, bool logs, double sum);

/* For messages: ` given ("low", "yes")`, or nothing for a root. `scope` ends with the child. */
typedef struct lt_row_title {
    char chars[280];
} lt_row_title;
lt_row_title lt_graph_row_title(const latens_graph_spec *spec, const uint32_t *scope, size_t arity,
                                size_t row);

#endif
