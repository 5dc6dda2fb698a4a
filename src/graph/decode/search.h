/* Ways to improve an incumbent's assignment. */
#ifndef LT_GRAPH_DECODE_SEARCH_H
#define LT_GRAPH_DECODE_SEARCH_H

#include "graph/decode/incumbent.h"

/* Moves of Boykov, Veksler and Zabih (2001), for pairwise fields; each is one minimum cut. An
 * expansion lets any variables take one state, and a swap lets those that have one of two states
 * take the other. An iteration makes every move once, and they have converged when none gains. */
latens_status lt_expand(lt_incumbent *best, lt_effort *effort,
                        latens_error *error) LATENS_MUST_CHECK;
latens_status lt_swap(lt_incumbent *best, lt_effort *effort, latens_error *error) LATENS_MUST_CHECK;

/* Simulated annealing in ever longer rounds, each of which ends by climbing and is then offered. An
 * iteration is a sweep. It has converged if the last whole round gained nothing. */
latens_status lt_anneal(lt_incumbent *best, uint64_t seed, lt_effort *effort,
                        latens_error *error) LATENS_MUST_CHECK;

/* If the assignment is impossible, searches for a possible one that keeps what it can of it, and
 * climbs from there. It may instead prove that there is none, or give up. States that no possible
 * assignment holds may get -inf in the field's nodes. */
latens_status lt_repair(lt_incumbent *best, latens_error *error) LATENS_MUST_CHECK;

#endif
