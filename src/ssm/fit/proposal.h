/* Proposals for some coordinates of a point, learnt from the chains' warm-up: a random walk, and a
 * Student t that does not depend on where the chain is. Where the posterior is nearly normal, the
 * second crosses it in one move. */
#ifndef LT_SSM_FIT_PROPOSAL_H
#define LT_SSM_FIT_PROPOSAL_H

#include "base/memory.h"

/* A jump takes this many normal numbers beside one for each coordinate. */
enum { LT_JUMP_FREEDOM = 5 };

typedef struct lt_proposal {
    size_t n;
    double *mean;
    double *walk;                /* the Cholesky factor of the covariance within chains */
    double *jump, *jump_inverse; /* that of the covariance over all of them, and its inverse */
    double *covariance, *centre; /* scratch memory */
    double jump_share;           /* of the proposals */
} lt_proposal;

/* Draw i of chain c starts at values[c * chain_pitch + i * pitch]. */
typedef struct lt_history {
    const double *values;
    size_t n_chains, n_draws, chain_pitch, pitch;
} lt_history;

/* A failure shows in the arena. */
lt_proposal lt_proposal_new(size_t n, lt_arena *arena);

/* `guesses` are standard deviations, which count for as much as a few moves. */
void lt_proposal_learn(lt_proposal *proposal, const lt_history *history, const double *guesses);

/* `scale` multiplies the step that is best for a normal posterior. */
void lt_propose_walk(const lt_proposal *proposal, const double *from, const double *normals,
                     double scale, double *to);

/* Returns log q(from) - log q(to). */
double lt_propose_jump(const lt_proposal *proposal, const double *from, const double *normals,
                       double *to);

#endif
