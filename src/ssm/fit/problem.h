/* What is estimated from what, and the likelihood as a function of it.
 *
 * A point has a coordinate for each shared axis, and then for each series in turn, one for each of
 * the axes that a series has to itself. */
#ifndef LT_SSM_FIT_PROBLEM_H
#define LT_SSM_FIT_PROBLEM_H

#include "ssm/exact/exact.h"
#include "ssm/fit/axis.h"
#include "ssm/panel.h"
#include "ssm/saving.h"

typedef struct lt_problem {
    lt_arena arena;
    lt_panel panel; /* its values are the start */
    size_t n_params;
    lt_ssm_job *jobs; /* of each series, as are `rows` */
    lt_rows *rows;
    bool exact;
    bool *estimated; /* (P) */

    lt_axis *axes; /* the shared ones, then a series' own */
    size_t n_shared, n_own;
    size_t n; /* coordinates of a point */
} lt_problem;

/* Free its arena even after a failure. */
latens_status lt_problem_init(lt_problem *problem, const latens_ssm *model,
                              const latens_table *data, const latens_ssm_options *options,
                              const latens_ssm_unknowns *unknowns,
                              latens_error *error) LATENS_MUST_CHECK;

/* What a fit or a posterior was given, of which `asked` is a search or a sampler. */
typedef struct lt_estimation {
    lt_ssm_call call;
    const latens_ssm_unknowns *unknowns;
    const void *asked, *result;
} lt_estimation;

/* All but `asked` and `result`. */
void lt_estimation_mark(lt_fingerprint *print, const lt_estimation *estimation);

/* Makes the axes of the values that are `estimated`. */
latens_status lt_problem_set_axes(lt_problem *problem, latens_error *error) LATENS_MUST_CHECK;

/* The coordinate of axis j in a series. */
static inline size_t lt_problem_place(const lt_problem *problem, size_t series, size_t j)
{
    return j < problem->n_shared ? j : j + series * problem->n_own;
}

/* The axis of coordinate k. */
static inline const lt_axis *lt_problem_axis(const lt_problem *problem, size_t k)
{
    size_t n_shared = problem->n_shared;
    return problem->axes + (k < n_shared ? k : n_shared + (k - n_shared) % problem->n_own);
}

/* Start 0 is the panel's values. The others are up to `spread` units from it on each axis. */
void lt_problem_start(const lt_problem *problem, size_t number, double spread, double *point);

/* Writes a series' P values, and the log Jacobians of its shared and its own axes. */
void lt_problem_values(const lt_problem *problem, const double *point, size_t series,
                       double *values, double log_jacobians[2]);
/* Writes (G, P) values. */
void lt_problem_all_values(const lt_problem *problem, const double *point, double *values);

/* The name of the method, for results. */
const char *lt_problem_method(const lt_problem *problem);

/* The model compiled again, with the flags of lt_lang_options. */
latens_status lt_problem_compile(const lt_problem *problem, const bool *per_particle,
                                 const bool *without_prior, lt_lang_program **program,
                                 latens_error *error) LATENS_MUST_CHECK;

/* One run of a filter; nothing to an exact method. */
typedef struct lt_trial {
    size_t particles;
    uint64_t seed;
} lt_trial;

/* For one thread at a time. */
typedef struct lt_scorer {
    const lt_problem *problem;
    lt_exact **exact; /* of each series, or NULL */
    double *values;
    lt_trial trial; /* for lt_score_shifted */
} lt_scorer;

/* Free it even after a failure. */
latens_status lt_scorer_init(lt_scorer *scorer, const lt_problem *problem, lt_arena *arena,
                             latens_error *error) LATENS_MUST_CHECK;
void lt_scorer_free(lt_scorer *scorer);

/* The log-likelihood of one series, which may be -inf. */
latens_status lt_score(const lt_scorer *scorer, const double *point, size_t series, lt_trial trial,
                       double *loglik, latens_error *error) LATENS_MUST_CHECK;

/* For a start at which the likelihood is zero: LATENS_IMPOSSIBLE, if possible with the row. */
latens_status lt_problem_explain_zero(const lt_problem *problem, size_t particles,
                                      latens_error *error) LATENS_MUST_CHECK;

#endif
