/* The two sparse products of a CRF: rows times weights, and features times marginals. */
#ifndef LT_CRF_KERNELS_H
#define LT_CRF_KERNELS_H

#include "crf/potentials.h"

/* The marginals of rows first_row to end_row - 1, to be added to the expectation of each weight. */
typedef struct lt_crf_expectation {
    const lt_crf_potentials *potentials;
    lt_crf_matrix columns; /* each feature's rows, in order */
    size_t *cursors; /* (n_features): the first entry not yet added; set when first_row is 0 */
    size_t first_row, end_row;
    const double *probs; /* (rows, K), and a vector's worth more that may be read */
    double *expected;
} lt_crf_expectation;

struct lt_crf_kernels {
    /* The log-likelihoods of a tile whose context is an lt_crf_lattice. Returns how many rows come
     * before the first that overflows. */
    size_t (*score)(const lt_tile_request *tile, double *by_state);
    void (*expect)(const lt_crf_expectation *job, size_t first_feature, size_t end_feature);
};
LT_DECLARE_KERNELS(struct lt_crf_kernels, lt_crf_kernels);

#endif
