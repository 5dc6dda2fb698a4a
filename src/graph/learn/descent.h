/* Maximising a penalised log likelihood over the weights of an undirected model. */
#ifndef LT_GRAPH_LEARN_DESCENT_H
#define LT_GRAPH_LEARN_DESCENT_H

#include "graph/learn/expect.h"

typedef struct lt_likelihood {
    size_t n_weights;
    /* Fills in the gradient, and then the extras of a sum: the log likelihood stands for log Z. */
    latens_status (*evaluate)(void *context, const double *weights, double *gradient,
                              latens_error *error);
    void *context;
    const double *curvatures; /* a guess at minus the second derivative along each weight */
} lt_likelihood;

/* `weights` holds the start, and then the result. */
latens_status lt_maximize(const lt_likelihood *likelihood, const latens_graph_fit_options *options,
                          double *weights, latens_graph_fit_report *report,
                          latens_error *error) LATENS_MUST_CHECK;

latens_status lt_refuse_bayes_options(const latens_graph_fit_options *options,
                                      latens_error *error) LATENS_MUST_CHECK;

/* Returns the sum over variables of log P(state | all other states) under the log tables `values`,
 * and adds its gradient to `gradient`, both times `weight`. `scores` is scratch memory for all the
 * variables' states. */
double lt_pseudo_loglik(const latens_graph *shape, const double *values, const int32_t *states,
                        double weight, double *scores, double *gradient);

#endif
