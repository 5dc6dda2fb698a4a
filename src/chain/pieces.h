/* Cutting long sequences into pieces, so that one sequence can fill the bundles and the threads. */
#ifndef LT_CHAIN_PIECES_H
#define LT_CHAIN_PIECES_H

#include "chain/runner.h"

/* The stretches that cover the data, in its order. An empty sequence has none. A piece has an
 * `entry` if another comes before it in its sequence, and a `from_next` if one comes after. */
typedef struct lt_pieces {
    lt_stretch *all;
    size_t count, longest, n_cuts;
    size_t warm_up; /* rows over which the chain forgets where it started; 0 if it does not */
} lt_pieces;

latens_status lt_cut_pieces(const lt_chain_job *job, lt_pieces *pieces, lt_arena *arena,
                            latens_error *error) LATENS_MUST_CHECK;

static inline size_t lt_n_sequences(const lt_chain_job *job)
{
    return job->lengths ? job->n_sequences : 1;
}

static inline size_t lt_sequence_length(const lt_chain_job *job, size_t sequence)
{
    return job->lengths ? job->lengths[sequence] : job->n_rows;
}

/* Whether two vectors of logs, or two messages, are the same to rounding. Logs must agree in every
 * entry, however small its probability: a later row can make that entry the one that matters. */
bool lt_seam_agrees(const double *a, const double *b, size_t count);

#endif
