/* The textbook recursions, in logs and long double, on one latens_chain. */
#ifndef TESTS_CHAIN_REFERENCE_H
#define TESTS_CHAIN_REFERENCE_H

#include "base/memory.h"

#include <latens/chain.h>

typedef struct reference {
    double loglik, best_logprob;
    double *filtered, *predicted, *increments, *smoothed, *transition_counts;
} reference;

reference reference_run(const latens_chain *chain, lt_arena *arena);
double reference_path_logprob(const latens_chain *chain, const int32_t *states);

typedef enum chain_kind {
    DENSE,
    SPARSE,
    LEFT_TO_RIGHT,
    STICKY,
    TINY,
    CYCLE,
    N_KINDS,
    BANDED,
    HUB
} chain_kind;

typedef struct chain_recipe {
    chain_kind kind;
    size_t n_states, n_rows, n_sequences;
    double sharpness; /* the scale of the log-likelihoods */
    bool outliers, impossible_states, time_varying, gaps;
    uint64_t seed;
} chain_recipe;

/* A random chain whose data is possible. */
latens_chain random_chain(chain_recipe recipe, lt_arena *arena);

#endif
