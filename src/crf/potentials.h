/* A CRF's numbers laid out for the kernels, and its reduction to a Markov chain.
 *
 * With r[i] = log sum_j exp(transition[i][j]), the chain steps from i to j with probability
 * exp(transition[i][j] - r[i]) and starts anywhere alike. Each row's log-likelihood is its score,
 * plus r where another row follows. Every path then has its CRF weight, divided by K. */
#ifndef LT_CRF_POTENTIALS_H
#define LT_CRF_POTENTIALS_H

#include "chain/chain.h"

/* Feature f has the weights starts[f] to starts[f + 1] - 1. Feature n_features has none, and stands
 * for all that are unknown. A feature with weights for many labels has them in a dense row too. */
typedef struct lt_crf_potentials {
    size_t n_labels, n_features;
    uint32_t *starts; /* (n_features + 2) */
    int32_t *labels;
    double *weights;
    double *transition; /* (K, K) */

    size_t stride;       /* n_labels, rounded up to whole vectors */
    int32_t *dense_rows; /* (n_features + 1), or -1 */
    double *dense;
    double *row_totals;        /* (stride): r */
    double *chain_transitions; /* (K + 1, K); the last row is the initial distribution */
    lt_markov markov;
} lt_crf_potentials;

/* Given the sizes and `starts`, allocates the second group. */
latens_status lt_crf_lay_out(lt_crf_potentials *potentials, lt_arena *arena,
                             latens_error *error) LATENS_MUST_CHECK;
/* Each brings the second group up to date with the first. */
void lt_crf_update_features(const lt_crf_potentials *potentials, size_t first, size_t end);
void lt_crf_update_transitions(lt_crf_potentials *potentials);

/* A sparse matrix by its lines: line i has the entries starts[i] to starts[i + 1] - 1. */
typedef struct lt_crf_matrix {
    size_t *starts;
    uint32_t *indices;
    double *values; /* NULL when all are 1 */
} lt_crf_matrix;

/* Whole sequences to run the chain on. */
typedef struct lt_crf_lattice {
    const lt_crf_potentials *potentials;
    lt_crf_matrix rows;    /* of features */
    const bool *continues; /* whether another row follows in the sequence */
    const size_t *lengths;
    size_t n_sequences, n_rows;
} lt_crf_lattice;

/* NULL when the arena fails. */
bool *lt_crf_mark_continuing(const size_t *lengths, size_t n_sequences, size_t n_rows,
                             lt_arena *arena);

/* Runs a job that has only its verb and arrays of results filled in. `loglik` and `per_sequence`
 * come back as log Z or, when decoding, the path's score. A score that overflows is LATENS_INPUT.
 */
latens_status lt_crf_run(const lt_crf_lattice *lattice, lt_chain_job *job,
                         latens_error *error) LATENS_MUST_CHECK;

#endif
