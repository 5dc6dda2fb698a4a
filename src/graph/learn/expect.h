/* Expected counts: the factor marginals given each row, added up by the rows' weights. */
#ifndef LT_GRAPH_LEARN_EXPECT_H
#define LT_GRAPH_LEARN_EXPECT_H

#include "graph/learn/circuit.h"
#include "graph/learn/pieces.h"
#include "graph/method.h"

#include <latens/graph_fit.h>

/* A method of inference with its limits, for any shape. */
typedef struct lt_inference {
    const lt_graph_method *method; /* NULL for pseudo-likelihood, which needs none */
    lt_graph_request request;
    size_t likely_passes; /* over the data, which sets the effort of planning */
} lt_inference;

/* Checks the options that all fits take. */
latens_status lt_inference_choose(const latens_graph_fit_options *options, lt_inference *inference,
                                  latens_error *error) LATENS_MUST_CHECK;

/* After the n_values of a sum of marginals: that of log Z, and how many runs did not converge. */
enum { LT_SUM_LOG_Z, LT_SUM_UNSETTLED, LT_SUM_EXTRAS };

/* Fills in `marginals` and its extras. `given` may be NULL. */
latens_status lt_infer(const lt_inference *inference, const latens_graph *shape,
                       const double *values, const int32_t *given, double *marginals,
                       latens_error *error) LATENS_MUST_CHECK;

/* Must not be moved. Free it after a failure too. Rows with small pieces are cut up; the others go
 * through a compiled circuit in lanes, or are conditioned one by one. */
typedef struct lt_expectation {
    const latens_graph *shape;
    const lt_inference *inference;
    const lt_weighted_rows *rows;
    lt_row_pieces pieces;
    bool in_lanes;
    lt_circuit circuit;
    const double *values;
    double *marginals; /* for each worker, unless in lanes */
    lt_sums sums;
} lt_expectation;

/* Takes the rows that it cuts up out of rows->kept. */
latens_status lt_expectation_start(lt_expectation *expectation, const latens_graph *shape,
                                   const lt_inference *inference, lt_training_rows *rows,
                                   lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;
void lt_expectation_free(lt_expectation *expectation);
/* Leaves the result, with its extras, in sums.totals. */
latens_status lt_expect_counts(lt_expectation *expectation, const double *values,
                               latens_error *error) LATENS_MUST_CHECK;

#endif
