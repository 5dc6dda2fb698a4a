/* A search from several starts, and the parts of it that a worker can do. */
#ifndef LT_SSM_FIT_FIT_H
#define LT_SSM_FIT_FIT_H

#include "ssm/fit/search.h"

enum { LT_MOST_FACTOR = 25 };

typedef struct lt_ssm_fit {
    lt_problem problem;
    const latens_workers *workers; /* NULL where this machine does the work */
    size_t n_starts, max_iter, particles;
    /* Rounds of iterated filtering after the first all set out from `origin`. */
    size_t round, most_rounds;
    lt_summit origin;
    bool gains;      /* the last round ended above the one before */
    size_t factor;   /* of the particles, for measuring */
    size_t n_values; /* G * P */
    lt_summit *summits, *best;
    double *values, *errors; /* (G, P) */
    uint64_t n_measured;
} lt_ssm_fit;

/* Free the problem's arena even after a failure. */
latens_status lt_ssm_fit_open(lt_ssm_fit *fit, const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, const latens_ssm_search *search,
                              latens_error *error) LATENS_MUST_CHECK;

/* Sets out from each of the starts, and climbs. */
latens_status lt_ssm_fit_climb(const lt_ssm_fit *fit, size_t first, size_t count,
                               latens_error *error) LATENS_MUST_CHECK;

/* Measures a start's log-likelihood, for comparing it with the others. */
latens_status lt_ssm_fit_compare(lt_ssm_fit *fit, size_t start,
                                 latens_error *error) LATENS_MUST_CHECK;

/* Climbs from every start and picks the best, whose values it leaves in fit->values. */
latens_status lt_ssm_fit_maximise(lt_ssm_fit *fit, lt_summit *top,
                                  latens_error *error) LATENS_MUST_CHECK;

/* The whole fit. The `result` of what was given is the profile that is to follow, or NULL. */
latens_status lt_ssm_fit_run(lt_ssm_fit *fit, const lt_estimation *given, latens_ssm_fitted *result,
                             latens_error *error) LATENS_MUST_CHECK;

/* ---- profile.c ---- */

/* Makes fit->values the start, and stops estimating one parameter. */
latens_status lt_ssm_fit_hold(lt_ssm_fit *fit, size_t param, latens_error *error) LATENS_MUST_CHECK;

/* One point of a profile, which owes nothing to the others. Leaves its values in fit->values. */
typedef struct lt_profile_point {
    size_t param, index;
    double value;
} lt_profile_point;
latens_status lt_ssm_fit_point(lt_ssm_fit *fit, lt_profile_point point, lt_summit *top,
                               latens_error *error) LATENS_MUST_CHECK;

void lt_ssm_fit_keep_point(const lt_ssm_fit *fit, size_t i, const lt_summit *top,
                           const double *values, latens_ssm_profiled *profile);

/* ---- abroad.c: the same on the workers, for every start or point ---- */

latens_status lt_ssm_climb_abroad(lt_ssm_fit *fit, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_ssm_compare_abroad(lt_ssm_fit *fit, latens_error *error) LATENS_MUST_CHECK;
/* After lt_ssm_fit_hold. */
latens_status lt_ssm_profile_abroad(lt_ssm_fit *fit, size_t param, latens_ssm_profiled *profile,
                                    latens_error *error) LATENS_MUST_CHECK;

#endif
