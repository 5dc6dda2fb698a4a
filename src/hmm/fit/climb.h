/* One start of a fit, on its way up to a local maximum.
 *
 * EM is sure-footed far from the top, and slow near it. So a climb begins with EM, and hands over
 * to L-BFGS in spells, each on a chart of its own. Where EM can express the model it has the last
 * word, since it does not mistake a plateau for the top. */
#ifndef LT_HMM_FIT_CLIMB_H
#define LT_HMM_FIT_CLIMB_H

#include "hmm/fit/surface.h"
#include "numeric/lbfgs.h"

/* When to stop, as in latens_hmm_fit_options. */
typedef struct lt_hmm_goal {
    double tol;
    size_t max_iter;
    double bar; /* a climb gives up once it is too slow to pass this objective; may be -inf */
} lt_hmm_goal;

/* At most so many updates towards a goal. */
typedef struct lt_hmm_stint {
    lt_hmm_goal goal;
    size_t n_updates;
} lt_hmm_stint;

typedef struct lt_hmm_spell {
    lt_arena arena;
    lt_hmm_surface surface;
    lt_lbfgs search;
    size_t first_iteration, n_floored;
    /* What the chart was made from, besides its base. */
    double *information;
    lt_dist_fit_result *outcomes;
} lt_hmm_spell;

/* Start from {0}. The last entry of `history` is that of the point. */
typedef struct lt_hmm_climb {
    lt_hmm_point point;
    double *history;
    size_t iterations, capacity;
    size_t n_direct;     /* of the iterations */
    size_t em_run;       /* EM updates since the last spell */
    lt_hmm_spell *spell; /* the one in hand */
    bool goes_direct;    /* the next update is not by EM */
    bool polished;       /* the last spell converged */
    bool at_rest;        /* it gained nothing, and no EM follows */
} lt_hmm_climb;

/* Begins the climb if need be, and updates it. */
latens_status lt_hmm_climb_advance(lt_hmm_climb *climb, const lt_hmm_problem *problem, size_t start,
                                   lt_hmm_stint stint, latens_error *error) LATENS_MUST_CHECK;
void lt_hmm_climb_free(lt_hmm_climb *climb);

/* Writes a climb that has begun, or reads one into {0}, which takes a pass over the data. */
void lt_hmm_climb_archive(lt_archive *archive, lt_hmm_climb *climb, const lt_hmm_problem *problem);
/* For that: gives the climb a spell about its point, and then starts the spell's search. */
latens_status lt_hmm_spell_open(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                latens_error *error) LATENS_MUST_CHECK;
latens_status lt_hmm_spell_aim(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                               latens_error *error) LATENS_MUST_CHECK;

bool lt_hmm_climb_converged(const lt_hmm_climb *climb, const lt_hmm_problem *problem, double tol);
bool lt_hmm_climb_reached(const lt_hmm_climb *climb, const lt_hmm_problem *problem,
                          lt_hmm_goal goal);

/* Whether a state's spread is at its floor, or rests on too few rows to mean anything. The
 * likelihood of such a model says nothing of its worth. */
bool lt_hmm_climb_collapsed(const lt_hmm_climb *climb, const lt_hmm_problem *problem);
bool lt_hmm_too_few_rows(const lt_hmm_problem *problem, size_t part, double n_rows);

#endif
