/* What the fixed-parameter half of a family's file is written with. */
#ifndef LT_DIST_FITTING_H
#define LT_DIST_FITTING_H

#include "dist/kernel.h"
#include "dist/tails.h"

/* Up to these sizes of count and of shape, the textbook forms of log densities lose less than 1e-11
 * to cancellation. Beyond them the forms of numeric/special.h take over. */
#define PLAIN_COUNT_LIMIT 4096
#define PLAIN_SHAPE_LIMIT 512

/* What a family of positive values keeps within, so that it can be given a mass at zero. */
enum { POSITIVE_MOST_DERIVED = 2, POSITIVE_MOST_STATISTICS = 5 };

LT_INLINE input rows_column(const lt_dist_rows *rows, size_t column)
{
    return array_input(rows->columns[column], rows->n);
}

LT_INLINE input rows_shared(const lt_dist_rows *rows, size_t array)
{
    return array_input(rows->shared + array * rows->n, rows->n);
}

static inline void share_logs(const lt_dist_fixed *any, const lt_dist_rows *rows, double *shared)
{
    (void)any;
    const input x = rows_column(rows, 0);
    for (size_t i = 0; i < x.n; i += VEC_LANES)
        put((output){shared, x.n}, i, vec_log(get(x, i)));
}

static inline void share_log_factorials(const lt_dist_fixed *any, const lt_dist_rows *rows,
                                        double *shared)
{
    (void)any;
    const input k = rows_column(rows, 0);
    for (size_t i = 0; i < k.n; i += VEC_LANES)
        put((output){shared, k.n}, i, vec_log_factorial(get(k, i)));
}

/* power log(x) + rest, in which 0^0 is 1. */
LT_INLINE vec add_log_power(vec power, vec log_x, vec rest)
{
    return vec_select(vec_eq(power, vec_zero()), rest, vec_fma(power, log_x, rest));
}

/* sums[j] += weight terms[j], in the lanes where x is not missing. */
LT_INLINE void add_terms(vec x, vec weight, const vec *terms, size_t count, vec *sums)
{
    const vec_mask missing = vec_is_nan(x);
    LT_UNROLL
    for (size_t j = 0; j < count; j++)
        sums[j] = vec_select(missing, sums[j], vec_fma(weight, terms[j], sums[j]));
}

LT_INLINE void add_totals(const vec *sums, size_t count, double *statistics)
{
    LT_UNROLL
    for (size_t j = 0; j < count; j++)
        statistics[j] += vec_total(sums[j]);
}

/* The weights of the successes and of the failures. */
LT_INLINE void accumulate_outcomes(input successes, input trials, const double *weights,
                                   double *statistics)
{
    vec sums[2] = {0};
    for (size_t i = 0; i < successes.n; i += VEC_LANES) {
        const vec k = get(successes, i), failures = get(trials, i) - k;
        add_terms(failures, get_weights(weights, successes.n, i), (vec[]){k, failures}, 2, sums);
    }
    add_totals(sums, 2, statistics);
}

/* A positive value collapses when its spread vanishes beside its own size, however small that is:
 * this is the least ratio of the two. */
static inline double least_variation(const double *sd_floor, double size)
{
    return fmax(sd_floor ? fmin(*sd_floor / size, 1e-6) : 0, 4 * DBL_EPSILON);
}

/* A scoring step in the log of a parameter whose best value may be infinite. It never passes
 * `ceiling`, above which the likelihood is too flat to lead back; direct maximisation goes on. */
static inline double step_in_log(double value, double slope, double information, double ceiling)
{
    const double step = information > 0 ? slope / (value * information) : 0;
    return fmin(value * exp(fmin(fmax(step, -1), 1)), fmax(value, ceiling));
}

/* A probability, from the weights of what has it and of what has the rest. */
static inline lt_dist_fit_result fit_proportion(const double counts[2], double *p)
{
    if (!(counts[0] + counts[1] > 0))
        return LT_DIST_FIT_EMPTY;
    *p = counts[0] / (counts[0] + counts[1]);
    return LT_DIST_FITTED;
}

static inline void proportion_gradient(const double counts[2], double p, double *slope,
                                       double *information)
{
    const bool inside = p > 0 && p < 1;
    *slope = inside ? counts[0] / p - counts[1] / (1 - p) : 0;
    *information = inside ? (counts[0] + counts[1]) / (p * (1 - p)) : 0;
}

#endif
