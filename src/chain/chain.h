/* Inference on a chain. It sees only the transitions and a source of log-likelihoods.
 *
 * Sequences are cut into pieces (pieces.c) that run eight at a time (bundle.h), each from a guess
 * that is verified afterwards (seams.c). Results are exact to rounding whatever the model, and do
 * not depend on the thread count. */
#ifndef LT_CHAIN_CHAIN_H
#define LT_CHAIN_CHAIN_H

#include "chain/codes.h"
#include "numeric/random.h"

#include <latens/chain.h>

/* Rows are fetched, rescaled and checked for underflow a tile at a time. */
enum { LT_TILE = 64 };

/* Rows `first` to first + count - 1; count is at most LT_TILE. Only for `fill` and `read_codes` may
 * they be of several sequences. */
typedef struct lt_tile_request {
    const void *context;
    size_t first, count;
    double *scratch; /* the source's scratch_size doubles, private to the thread */
} lt_tile_request;

/* Callbacks run on any thread, and may see a row more than once. `by_state` is (K, LT_TILE). */
typedef struct lt_row_source {
    const void *context;
    size_t scratch_size;

    /* Either each row has a code in a table ... */
    const lt_code_table *table;
    latens_status (*read_codes)(const lt_tile_request *tile, int32_t *codes, latens_error *error);

    /* ... or its log-likelihoods are computed; they are never NaN or +inf. */
    latens_status (*fill)(const lt_tile_request *tile, double *by_state, latens_error *error);
    size_t n_groups; /* unless 0, `fill` gives only a row for each of the chain's `group_of` */
    /* Adds the rows, weighted by their smoothed probabilities, to n_statistics numbers. */
    latens_status (*collect)(const lt_tile_request *tile, const double *by_state,
                             double *statistics, latens_error *error);
    size_t n_statistics;

    /* Where transitions vary, and there is no table. `by_entry` is (K * K, LT_TILE): first the
     * probabilities of the steps from each of the rows to the next, then their expected counts. */
    void (*fill_steps)(const lt_tile_request *tile, double *by_entry);
    void (*collect_steps)(const lt_tile_request *tile, const double *by_entry, double *statistics);
    /* NULL, or given the logs of what fill_steps wrote, sets the true logs of the steps that
     * underflowed. The chain's `smallest` must then be 0. */
    void (*set_tiny_steps)(const lt_tile_request *tile, double *by_entry);
} lt_row_source;

typedef enum lt_chain_verb {
    LT_CHAIN_FILTER, /* with no arrays to fill, just the log-likelihood */
    LT_CHAIN_SMOOTH,
    LT_CHAIN_DECODE,
    LT_CHAIN_DRAW,
} lt_chain_verb;

/* Every array of results may be NULL. */
typedef struct lt_chain_job {
    lt_chain_verb verb;
    const lt_markov *markov;
    const lt_row_source *source;
    size_t n_rows;
    const size_t *lengths; /* checked; NULL for one sequence */
    size_t n_sequences;
    const double *entry; /* (K) logs that take the place of the initial distribution, or NULL */
    bool impossible_is_minus_inf;

    double loglik;        /* when decoding, the log probability of the path */
    double *per_sequence; /* (S) */
    double *exits;        /* (S, K): logs of p after the last row; where transitions vary, at it */
    double *probs;        /* (T, groups), filtered or smoothed */

    double *predicted, *increments; /* filter */

    /* Smooth: expectations. With a table, `statistics` is (K, symbols), each symbol's count. */
    double *initial_counts, *transition_counts, *statistics;

    int32_t *paths; /* (T) when decoding, (n_draws, T) when drawing */
    size_t n_draws;
    lt_stream stream;
} lt_chain_job;

latens_status lt_chain_run(lt_chain_job *job, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_fail_impossible(size_t row, latens_error *error);

/* The public verbs, on a job that has only its chain, source and rows filled in. */
latens_status lt_chain_loglik(lt_chain_job *job, double *loglik, double *per_sequence,
                              latens_error *error) LATENS_MUST_CHECK;
latens_status lt_chain_filter(lt_chain_job *job, latens_filtered *result,
                              latens_error *error) LATENS_MUST_CHECK;
latens_status lt_chain_smooth(lt_chain_job *job, latens_smoothed *result,
                              latens_error *error) LATENS_MUST_CHECK;
latens_status lt_chain_decode(lt_chain_job *job, latens_decoded *result,
                              latens_error *error) LATENS_MUST_CHECK;
latens_status lt_chain_draw(lt_chain_job *job, size_t n_draws, uint64_t seed, int32_t *paths,
                            latens_error *error) LATENS_MUST_CHECK;

#endif
