/* Inference on a Markov chain whose rows' log-likelihoods the caller has computed. T is the number
 * of rows and K that of states. The result types are shared with hidden Markov models. */
#ifndef LATENS_CHAIN_H
#define LATENS_CHAIN_H

#include <latens/core.h>

#define LATENS_MAX_STATES 10000

/* In each result, the caller points the arrays that it wants at its own memory and leaves the rest
 * NULL. The call fills them and sets the numbers. */
typedef struct latens_filtered {
    double *probs;      /* (T, K): the state given the rows up to and including its own */
    double *predicted;  /* (T, K): the state given the rows before its own */
    double *increments; /* (T): log p(row | the rows before it) */
    double loglik;
} latens_filtered;

typedef struct latens_smoothed {
    double *probs;             /* (T, K): the state given all the rows of its sequence */
    double *transition_counts; /* (K, K): expected steps from each state to each state */
    double loglik;
} latens_smoothed;

typedef struct latens_decoded {
    int32_t *states; /* (T): the jointly most probable states */
    double logprob;  /* log p(states, data) */
} latens_decoded;

typedef struct latens_chain {
    size_t n_states, n_rows;
    const double *initial; /* (K) */
    /* (K, K), from by to. With `time_varying`, (T - 1, K, K): matrix t leads from row t to row
     * t + 1, and is not read where a sequence ends at row t. */
    const double *transition;
    bool time_varying;
    const double *log_likelihoods; /* (T, K); -inf is allowed, NaN and +inf are not */
    const size_t *lengths;         /* as in latens_table */
    size_t n_sequences;
} latens_chain;

/* Data of probability zero gives -inf here, and LATENS_IMPOSSIBLE from the other verbs.
 * `per_sequence` is NULL or has room for each sequence's log-likelihood. */
LATENS_CALL latens_chain_loglik(const latens_chain *chain, double *loglik, double *per_sequence,
                                latens_error *error);
LATENS_CALL latens_chain_filter(const latens_chain *chain, latens_filtered *result,
                                latens_error *error);
LATENS_CALL latens_chain_smooth(const latens_chain *chain, latens_smoothed *result,
                                latens_error *error);
LATENS_CALL latens_chain_decode(const latens_chain *chain, latens_decoded *result,
                                latens_error *error);
/* Independent draws of all the states given the data, into `paths` (n_draws, T). */
LATENS_CALL latens_chain_sample_paths(const latens_chain *chain, size_t n_draws, uint64_t seed,
                                      int32_t *paths, latens_error *error);

/* Rows start to end - 1 of one sequence, counted from the first row of the data. */
typedef struct latens_segment {
    size_t sequence, start, end;
    int32_t state; /* the group, where states are grouped */
} latens_segment;

typedef struct latens_path {
    const int32_t *states;
    size_t n_rows;
    const size_t *lengths; /* as in latens_table */
    size_t n_sequences;
} latens_path;

/* Cuts a path into runs of one state or, with `groups` (a number for each of n_states states), of
 * one group. The caller frees *segments with latens_free. */
LATENS_CALL latens_path_segments(const latens_path *path, const int32_t *groups, size_t n_states,
                                 latens_segment **segments, size_t *n_segments,
                                 latens_error *error);

#endif
