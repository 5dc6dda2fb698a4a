/* The log-likelihood as a smooth function of a chart's coordinates. */
#ifndef LT_HMM_FIT_SURFACE_H
#define LT_HMM_FIT_SURFACE_H

#include "hmm/fit/chart.h"
#include "hmm/fit/problem.h"

/* A model, with what the data says under it. */
typedef struct lt_hmm_point {
    lt_arena arena;
    latens_hmm *model;
    lt_hmm_counts counts;
    double objective;             /* the log-likelihood, plus any log prior */
    lt_dist_fit_result *outcomes; /* for each part and state */
} lt_hmm_point;

/* Copies a model, which then needs a refresh. Free the point whether or not this fails. */
latens_status lt_hmm_point_init(lt_hmm_point *point, const latens_hmm *model,
                                latens_error *error) LATENS_MUST_CHECK;
/* Takes in the model's numbers, and brings the counts up to date. */
latens_status lt_hmm_point_evaluate(lt_hmm_point *point, const lt_hmm_problem *problem,
                                    latens_error *error) LATENS_MUST_CHECK;
/* Sets the outcomes to what an EM update would find, as far as constraints let that be told. */
void lt_hmm_point_inspect(lt_hmm_point *point, const lt_hmm_problem *problem);
void lt_hmm_point_free(lt_hmm_point *point);

typedef struct lt_hmm_surface {
    const lt_hmm_problem *problem;
    lt_hmm_point *point;
    lt_hmm_chart chart;
    lt_hmm_slopes slopes;
    double *at; /* the coordinates that the point was evaluated at last; NaN if that failed */
} lt_hmm_surface;

/* About a point that has been evaluated and inspected. `least_count` is as in chart.h. */
latens_status lt_hmm_surface_init(lt_hmm_surface *surface, const lt_hmm_problem *problem,
                                  lt_hmm_point *point, double least_count, lt_arena *arena,
                                  latens_error *error) LATENS_MUST_CHECK;

/* Moves the point of the surface at `context`. As the `evaluate` of lt_lbfgs_problem, it gives
 * minus the log-likelihood. */
latens_status lt_hmm_surface_evaluate(void *context, const double *x, double *value,
                                      double *gradient, latens_error *error) LATENS_MUST_CHECK;

#endif
