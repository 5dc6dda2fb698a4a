/* The vector work of pseudo-residuals, on arrays of LT_TILE rows. */
#ifndef LT_HMM_SCORES_H
#define LT_HMM_SCORES_H

#include "chain/chain.h"

typedef struct lt_tile_tails {
    double lower[LT_TILE], upper[LT_TILE];
} lt_tile_tails;

struct lt_score_kernels {
    /* Adds `weights` times the standard normal's tails at z. */
    void (*add_normal_tails)(const double *z, const double *weights, size_t count,
                             lt_tile_tails *sums);
    /* The standard normal's points with these tails; NaN where one is too far out to be sure of. */
    void (*invert)(const lt_tile_tails *tails, size_t count, double *scores);
};
LT_DECLARE_KERNELS(struct lt_score_kernels, lt_score_kernels);

#endif
