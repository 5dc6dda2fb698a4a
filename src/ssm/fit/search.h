/* The two ways to a maximum of the likelihood. */
#ifndef LT_SSM_FIT_SEARCH_H
#define LT_SSM_FIT_SEARCH_H

#include "ssm/fit/problem.h"

/* Where one start has got to. */
typedef struct lt_summit {
    double *point; /* the start, and then the end */
    double loglik, standard_error;
    const char *trouble; /* static text: why a direct search has not converged; or NULL */
    size_t number;       /* of the start; 0 is the given values */
    size_t round;        /* after the first, it starts near a top */
} lt_summit;

/* Its point of n coordinates, its log-likelihood and its trouble. */
void lt_summit_archive(lt_archive *archive, lt_summit *summit, size_t n);

/* Direct searches on an exact likelihood. One that cannot start gets the log-likelihood -inf. */
latens_status lt_climb_directly(const lt_problem *problem, size_t max_iter, lt_summit *summits,
                                size_t n_starts, latens_error *error) LATENS_MUST_CHECK;

/* Iterated filtering. It sets only the points. */
latens_status lt_climb_by_filtering(const lt_problem *problem, size_t passes, size_t particles,
                                    lt_summit *summits, size_t n_starts,
                                    latens_error *error) LATENS_MUST_CHECK;

/* The log-likelihood of the series that coordinate k bears on, or with SIZE_MAX of all, once
 * that coordinate has been moved by `shift`. NaN where the model refuses the values. */
latens_status lt_score_shifted(const lt_scorer *scorer, double *point, size_t k, double shift,
                               double *loglik, latens_error *error) LATENS_MUST_CHECK;

/* For each coordinate, roughly the step over which the exact log-likelihood bends by 1; at most a
 * unit, unless the axis is the line. */
latens_status lt_find_scales(const lt_scorer *scorer, double *point, double *scales,
                             latens_error *error) LATENS_MUST_CHECK;

/* Gives each coordinate a large step, its reach: a unit, or on the line, what the likelihood
 * allows. With `leaves_ends`, it also brings back those that have run so far towards an end of
 * their range that they have no effect. */
latens_status lt_scout(const lt_problem *problem, size_t particles, bool leaves_ends, double *point,
                       double *reaches, latens_error *error) LATENS_MUST_CHECK;

/* Standard errors at a maximum of an exact likelihood, as in latens_ssm_fitted. */
latens_status lt_standard_errors(const lt_problem *problem, double *point, double *errors,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
