/* One start of a fit, on its way up to a local maximum. */
#ifndef LT_HMM_FIT_CLIMB_H
#define LT_HMM_FIT_CLIMB_H

#include "hmm/fit/em.h"
#include "hmm/fit/survey.h"

/* What all the starts share. */
typedef struct lt_hmm_problem {
    const latens_hmm_fit_options *options;
    const latens_hmm *shape; /* the options' start, where there is one */
    lt_hmm_data data;
    lt_hmm_survey survey;
} lt_hmm_problem;

/* When to stop, as in latens_hmm_fit_options. */
typedef struct lt_hmm_goal {
    double tol;
    size_t max_iter;
} lt_hmm_goal;

/* Start from {0}. `counts` and the last entry of `history` are those of `model`. */
typedef struct lt_hmm_climb {
    lt_arena arena;
    latens_hmm *model;
    lt_hmm_counts counts;
    lt_dist_fit_result *outcomes; /* of the last update */
    double *history;
    size_t iterations, capacity;
} lt_hmm_climb;

latens_status lt_hmm_climb_begin(lt_hmm_climb *climb, const lt_hmm_problem *problem, size_t start,
                                 latens_error *error) LATENS_MUST_CHECK;
latens_status lt_hmm_climb_update(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                  latens_error *error) LATENS_MUST_CHECK;
void lt_hmm_climb_free(lt_hmm_climb *climb);

bool lt_hmm_climb_converged(const lt_hmm_climb *climb, double tol);
bool lt_hmm_climb_reached(const lt_hmm_climb *climb, lt_hmm_goal goal);

/* Whether a state's spread is at its floor, or rests on too few rows to mean anything. The
 * likelihood of such a model says nothing of its worth. */
bool lt_hmm_climb_collapsed(const lt_hmm_climb *climb);
bool lt_hmm_too_few_rows(const lt_hmm_part *part, double n_rows);

#endif
