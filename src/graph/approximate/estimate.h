/* What the approximate methods for marginals and log Z share: each is a function that fills in an
 * lt_estimate. */
#ifndef LT_GRAPH_APPROXIMATE_ESTIMATE_H
#define LT_GRAPH_APPROXIMATE_ESTIMATE_H

#include "graph/field.h"
#include "graph/method.h"

typedef struct lt_estimate {
    const lt_graph_request *request;
    /* Arc consistent: each state with a finite node has some weight in each of its factors. */
    lt_field field;
    latens_graph_outcome *outcome; /* its logs include the field's constant */
    double *probs;                 /* of all variables; NULL if only log Z is wanted */
    double *factor_probs;          /* of the field's factors, end to end; NULL if not wanted */
} lt_estimate;

/* May fail with lt_fail_impossible, whatever the verb. */
typedef latens_status lt_estimator(lt_estimate *estimate, latens_error *error);

lt_estimator lt_propagate, lt_propagate_reweighted, lt_mean_field, lt_gibbs, lt_mini_buckets;

extern const lt_graph_method lt_bp_method, lt_trw_method, lt_mean_field_method, lt_gibbs_method,
    lt_wmb_method, lt_best_marginals_method;

#define lt_fail_impossible(error)                                                                  \
    lt_fail(error, LATENS_IMPOSSIBLE, "the evidence has probability zero")

/* One sweep over the model. It has `settled` if it changed less than the tolerance. */
typedef latens_status lt_sweep(void *state, bool *settled, latens_error *error);

/* Sweeps until one settles or the sweeps or the time run out, and notes that in the outcome.
 * `most` is the method's own number of sweeps. */
latens_status lt_iterate(const lt_estimate *estimate, size_t most, lt_sweep *sweep, void *state,
                         latens_error *error) LATENS_MUST_CHECK;

/* Whether the factor graph has no cycle. Sets arena.failed if memory runs out. */
bool lt_field_is_forest(lt_field *field);

/* The share of each factor in a mixture of forests, which favours strong factors and gives each one
 * some. The field must be listed. NULL if memory ran out. */
double *lt_forest_shares(lt_field *field);

#endif
