/* The best assignment found so far, and the least bound. Every decoding method improves one of
 * these, so each can go on from where another stopped. */
#ifndef LT_GRAPH_DECODE_INCUMBENT_H
#define LT_GRAPH_DECODE_INCUMBENT_H

#include "graph/decode/problem.h"

/* How far a method may go, and how far it went. */
typedef struct lt_effort {
    size_t max_iter;
    double deadline; /* on lt_clock, or infinite */
    size_t iterations;
    bool converged;
} lt_effort;

bool lt_effort_is_spent(const lt_effort *effort);

typedef struct lt_incumbent {
    lt_decode_problem *problem;
    uint32_t *states;
    lt_score score; /* of `states`, whenever a method returns */
    double bound;   /* on the log weight of any assignment */
    /* A finite stand-in for -inf, so low that one more of them always makes an assignment worse.
     * With it, impossible assignments can be ranked. */
    double floor;

    uint32_t *candidate; /* (n), for a method to fill and offer */
    uint32_t *queue, *before;
    bool *waiting;
    double *scores; /* (most states) */
} lt_incumbent;

/* Starts from the best state of each variable's own node, and the sum of each table's largest entry
 * as the bound. Its memory is the problem's. */
latens_status lt_incumbent_start(lt_decode_problem *problem, lt_incumbent *best,
                                 latens_error *error) LATENS_MUST_CHECK;

/* Where the candidate differs, the variables fall into groups that share no table. Takes each group
 * that gains, and returns whether any did. The candidate is left equal to the result, and the score
 * is left stale. Unless `members` is NULL, only those variables may differ. */
bool lt_incumbent_offer(lt_incumbent *best, const uint32_t *members, size_t n_members);

/* Changes one variable of `states` at a time, until no such change gains (iterated conditional
 * modes: Besag, 1986). Without an `effort` it makes at most LT_CLIMBING_SWEEPS, which it needs only
 * if huge terms cancel and rounding leads it in circles. */
enum { LT_CLIMBING_SWEEPS = 10000 };
latens_status lt_incumbent_climb(lt_incumbent *best, uint32_t *states, lt_effort *effort,
                                 latens_error *error) LATENS_MUST_CHECK;

/* Sets best->scores to the log weight of v's node and tables for each of its states. A zero in a
 * table counts as its least log plus `zero`. */
void lt_incumbent_weigh_states(const lt_incumbent *best, const uint32_t *states, size_t v,
                               double zero);

static inline void incumbent_rescore(lt_incumbent *best)
{
    best->score = lt_decode_problem_score(best->problem, best->states);
}

/* Also true once every assignment is proved impossible. */
static inline bool incumbent_is_proved(const lt_incumbent *best)
{
    return best->bound <= best->score.log_weight + best->score.rounding;
}

#endif
