/* What fitting minimises, less the L1 penalty:
 *     f(w) = log Z(w) - observed . w + l2 |w|^2,      f'(w) = expected - observed + 2 l2 w
 * as a function of x = w / scales, along which it curves about equally.
 *
 * Marginals are found for a batch of rows at a time, and each feature then gathers its own. So no
 * two threads add to one number, and none needs a copy of the gradient. */
#ifndef LT_CRF_OBJECTIVE_H
#define LT_CRF_OBJECTIVE_H

#include "crf/design.h"
#include "crf/kernels.h"

enum { LT_CRF_MOST_TASKS = 64 };

typedef struct lt_crf_objective {
    lt_crf_design *design;
    double l2;
    double *scales; /* 0 for a parameter that is held at 0 */
    double loglik;  /* at the last point evaluated, whose w is in design->potentials */

    size_t n_tasks, task_starts[LT_CRF_MOST_TASKS + 1]; /* features */
    double task_scores[LT_CRF_MOST_TASKS], task_squares[LT_CRF_MOST_TASKS];
    size_t batch_rows;
    double *probs, *transition_counts;
    const double *x;
    lt_crf_expectation expectation;
} lt_crf_objective;

/* Its memory is the design's. */
latens_status lt_crf_objective_init(lt_crf_objective *objective, lt_crf_design *design, double l2,
                                    latens_error *error) LATENS_MUST_CHECK;

/* As lt_lbfgs_problem.evaluate. */
latens_status lt_crf_objective_at(void *context, const double *x, double *value, double *gradient,
                                  latens_error *error) LATENS_MUST_CHECK;

#endif
