/* A distribution whose parameters are fixed over many calls: a state's emission, say.
 *
 * Parameters are plain arrays with every component of every argument in order, as in dist.h:
 * {mean, sd}; {rate}; dim probabilities; dim means and then the dim x dim covariance.
 * Every family can be prepared, scored and sampled. Statistics, fits, moments and tails exist for
 * those that hmm/family.c lists. */
#ifndef LT_DIST_FIXED_H
#define LT_DIST_FIXED_H

#include "dist/dist.h"

/* Read-only once prepared. It borrows the storage that was given to lt_dist_prepare. */
typedef struct {
    const lt_dist_family *family;
    size_t dim;
    const double *parameters; /* a copy, at the start of the storage */
    const double *derived;    /* logs, a Cholesky factor, running sums */
} lt_dist_fixed;

/* Observations, one array for each component and then one for each given column. NaN is missing;
 * any other entry must be in the domain family->value.domain, and a categorical one below dim. */
typedef struct {
    size_t n;
    const double *const *columns;
    const double *shared; /* what lt_dist_share gave */
    double *work;         /* lt_dist_work_size doubles */
} lt_dist_rows;

/* The columns that a value's distribution depends on, such as a regression's. A row in which one is
 * missing counts as missing. */
size_t lt_dist_given_size(const lt_dist_family *family, size_t dim);

/* The doubles of storage that lt_dist_prepare needs. */
size_t lt_dist_fixed_size(const lt_dist_family *family, size_t dim);

/* Checks the parameters and derives what scoring and sampling need. For a covariance that is not
 * positive definite, fault->component is the diagonal entry of the first column that depends
 * linearly on those before it: column component / dim. */
LATENS_MUST_CHECK bool lt_dist_prepare(const lt_dist_family *family, size_t dim,
                                       const double *parameters, double *storage,
                                       lt_dist_fixed *fixed, lt_dist_fault *fault);

/* The first of n values that is below `low` or above `high`, or n. */
size_t lt_dist_first_beyond(const double *values, size_t n, double low, double high);

enum { LT_DIST_MOST_SHARED = 3 };

/* Fills up to LT_DIST_MOST_SHARED arrays of n numbers with what scoring needs of the rows under any
 * parameters, such as a count's log factorial, so that it is computed once for all states. Returns
 * `shared`, or NULL if there is nothing. The second gives only what lt_dist_accumulate needs. */
const double *lt_dist_share(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared);
const double *lt_dist_share_for_statistics(const lt_dist_fixed *any, const lt_dist_rows *rows,
                                           double *shared);

/* out[i] = the log density of row i, or with `add`, out[i] += it. A missing value scores 0, and a
 * partly missing multi_normal row its marginal. */
void lt_dist_score(const lt_dist_fixed *fixed, const lt_dist_rows *rows, bool add, double *out);

/* Draws out[component][i] from choices[which[i]] (from choices[0] if `which` is NULL) as element
 * `source.first + i`. The choices share one family and dim. `work` is as in lt_dist_rows. */
void lt_dist_draw(const lt_dist_fixed *choices, const int32_t *which, size_t n, lt_source source,
                  double *work, double *const *out);

/* The same for a family with given columns, which are all that `given` holds. */
void lt_dist_draw_given(const lt_dist_fixed *choices, const int32_t *which,
                        const lt_dist_rows *given, lt_source source, double *out);

/* Weighted sufficient statistics start as zeros and merge by addition. With w the weights and
 * d = x - centre, where `centre` has one entry for each component and lies near the data:
 *
 *     normal        sum w, sum w d, sum w d^2
 *     poisson       sum w, sum w x                                (no centre)
 *     categorical   sum w for each of the dim values              (no centre)
 *     multi_normal  sum w, sum w d_j, sum w d_j d_k for k <= j    (row by row)
 *
 * The other families' are in their files, and many depend on `current`. The size is 0 for
 * a family that has none. */
size_t lt_dist_statistics_size(const lt_dist_family *family, size_t dim);

/* Adds the rows' statistics. A missing value adds nothing; a partly missing multi_normal row adds
 * its expected statistics under `current`, which makes EM exact. A NULL centre stands for the mean
 * of `current`, the most accurate choice; with given columns, the centre is theirs and is needed.
 */
void lt_dist_accumulate(const lt_dist_fixed *current, const lt_dist_rows *rows,
                        const double *weights, const double *centre, double *statistics);

typedef enum {
    LT_DIST_FITTED,
    LT_DIST_FIT_FLOORED, /* a standard deviation was raised to its floor */
    LT_DIST_FIT_EMPTY,   /* the statistics hold no weight; the parameters are those of `current` */
} lt_dist_fit_result;

/* Writes the maximum-likelihood parameters, or where no statistics suffice for those, a step
 * towards them. `current` and `centre` are as they were in
 * lt_dist_accumulate. `sd_floor`, or NULL, gives for each component the least standard deviation
 * (for multi_normal: given the components before it). `work` is as in lt_dist_rows. */
lt_dist_fit_result lt_dist_fit(const lt_dist_fixed *current, const double *statistics,
                               const double *centre, const double *sd_floor, double *work,
                               double *parameters);

/* From statistics that were gathered under `current`: the derivative of their weighted
 * log-likelihood by each parameter, and roughly its expected information, which only sets scales.
 * Probabilities that add up to 1 are treated as free numbers, have their expected counts for their
 * information, and get the slope 0 where they are 0. Both halves of a covariance are free numbers
 * too, with the total weight for their information. */
void lt_dist_gradient(const lt_dist_fixed *current, const double *statistics, const double *centre,
                      double *slope, double *information);

typedef struct {
    double mean, variance;
} lt_dist_moments;

/* Of one component, with `given` a number for each given column. A category counts as its position.
 */
lt_dist_moments lt_dist_moments_of(const lt_dist_fixed *fixed, size_t component,
                                   const double *given);

/* The width of the density's narrowest peak, which goes to 0 as a fit collapses. For a family of
 * one column and none given. */
double lt_dist_spread(const lt_dist_fixed *fixed);

typedef struct {
    size_t component;
    double x;
    const double *given;
    const double
        *row; /* all the components as observed, or NULL. A multinomial takes their total */
} lt_dist_point;

/* P(X <= x) and P(X > x), each accurate however small. Where one is below LT_DIST_FAR, and so may
 * have underflowed, `log_far` is its log. */
typedef struct {
    double lower, upper, log_far;
} lt_dist_tails;

#define LT_DIST_FAR 1e-280

/* Of one component at a finite x, in any family with moments but the categorical. */
lt_dist_tails lt_dist_tails_at(const lt_dist_fixed *fixed, const lt_dist_point *point);

#endif
