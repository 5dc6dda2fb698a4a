/* Coordinates without bounds for the free numbers near one model.
 *
 * Each is 0 at that model, and is scaled by the complete-data information, so that a unit step
 * along the gradient is about an EM update. Positive numbers are taken in logs, and covariances by
 * their Cholesky factors. Numbers that may be 0 are squares: that makes a maximum on the boundary
 * an ordinary one, where a logit would run off to minus infinity. */
#ifndef LT_HMM_FIT_CHART_H
#define LT_HMM_FIT_CHART_H

#include "hmm/fit/freedom.h"
#include "hmm/fit/gradient.h"

/* Before scaling, a coordinate x is origin + x / scale. */
typedef struct lt_hmm_axis {
    size_t number;
    double origin, scale;
} lt_hmm_axis;

/* The axes of one block. */
typedef struct lt_hmm_patch {
    const lt_hmm_block *block;
    size_t first, count;
    size_t reference; /* in a simplex: the entry whose root the others are ratios to */
    double mass;      /* what they share with it */
    /* Slopes turn about their columns' centres, moving the intercepts; NULL where they cannot. */
    const double *pivots;
} lt_hmm_patch;

typedef struct lt_hmm_chart {
    size_t n_axes, n_patches, n_numbers;
    lt_hmm_axis *axes;
    lt_hmm_patch *patches;
    double *base; /* the numbers at 0 */
    double *work;
} lt_hmm_chart;

typedef struct lt_hmm_chart_request {
    const latens_hmm *model;
    const lt_hmm_data *data;
    const lt_hmm_freedom *freedom;
    const double *information;
    const lt_dist_fit_result *outcomes; /* a part's state that is not LT_DIST_FITTED gets no axes */
    double least_count; /* nor does a number whose expected count from a boundary is at most this */
} lt_hmm_chart_request;

/* Check the arena. */
void lt_hmm_chart_init(lt_hmm_chart *chart, const lt_hmm_chart_request *request, lt_arena *arena);

void lt_hmm_chart_place(const lt_hmm_chart *chart, const double *x, double *numbers);

/* The gradient by x, from that by the numbers at x, which it spoils. */
void lt_hmm_chart_pull(const lt_hmm_chart *chart, const double *x, double *slope, double *gradient);

#endif
