/* Particle weights, kept as logs in blocks of LT_BLOCK, and the kernels that work on them. */
#ifndef LT_SSM_WEIGHTS_H
#define LT_SSM_WEIGHTS_H

#include "simd/dispatch.h"
#include "ssm/model.h"

/* Particle i of the block has weight exp(log_scale + log_weights[i]). The block's largest log
 * weight is 0, unless all are -inf, as log_scale then is. */
typedef struct lt_block_weight {
    double log_scale;
    double sum, sum_squares; /* of exp(log_weights[i]) */
} lt_block_weight;

typedef struct lt_weights {
    size_t n, n_blocks;
    double *log_weights; /* padded to whole vectors */
    lt_block_weight *blocks;
    double *scales; /* exp(log_scale) of each block; the largest is 1 */
    double total;   /* of all the weights */
    double ess;
} lt_weights;

/* The total weight, the weighted mean, and the weighted sum of squares about it. An infinite value
 * that has weight is the mean, and the squares are then infinite unless all values are the same.
 * Infinities of both signs make both NaN. */
typedef struct lt_moments {
    double weight, mean, squares;
} lt_moments;

/* Arrays need no padding, but for `log_weights` and the `weights` that `weigh` writes. */
struct lt_weight_kernels {
    /* Takes the largest log weight out into log_scale, and works out the rest of the block. */
    void (*weigh)(double *log_weights, size_t n, lt_block_weight *block, double *weights);
    /* weights[i] = scale * exp(log_weights[i]) */
    void (*expand)(const double *log_weights, size_t n, double scale, double *weights);
    /* The place of the largest weight. */
    size_t (*heaviest)(const double *weights, size_t n);
    /* Values of weight zero are passed over, even NaN. Sums are taken about `centre`; the value of
     * the heaviest particle keeps their cancellation within a factor of n. */
    lt_moments (*moments)(const double *values, const double *weights, size_t n, double centre);
    /* The sum of weights[i] * (a[i] - a_mean) * (b[i] - b_mean), likewise. */
    double (*comoment)(const double *a, double a_mean, const double *b, double b_mean,
                       const double *weights, size_t n);
    /* The least and the greatest value of positive weight; false if one of them is NaN. */
    bool (*range)(const double *values, const double *weights, size_t n, double range[2]);
    /* bins[i] = floor((values[i] - low) * scale), each value first brought within `range`, and a
     * NaN to its low end; up to a whole vector */
    void (*bin)(const double *values, size_t n, const double range[2], double scale, int32_t *bins);
    /* out[i] = source[parents[i]] */
    void (*gather)(const double *source, const int32_t *parents, size_t n, double *out);
    /* Where log(uniforms[i]) < trials[i] - scores[i], the trial replaces the score, and others[i]
     * replaces picks[i]. Only `picks` needs no padding. */
    void (*accept)(const double *uniforms, const double *trials, const int32_t *others, size_t n,
                   double *scores, int32_t *picks);
};
LT_DECLARE_KERNELS(struct lt_weight_kernels, lt_weight_kernels);

/* The log weights are left unset. A failure shows in the arena. */
lt_weights lt_weights_new(size_t n, lt_arena *arena);
void lt_weights_copy(lt_weights *to, const lt_weights *from);

/* Gives the blocks those of equal weights. The caller sets the log weights to 0. */
void lt_weights_level(lt_weights *weights);

/* Once every block has been weighed: rescales and totals them. Returns the log of the factor by
 * which the total has grown since the last call; -inf when no weight is left. */
double lt_weights_combine(lt_weights *weights);

/* Writes the n weights, scaled to add up to `total`. */
void lt_weights_expand(const lt_weights *weights, double total, double *out);

/* Adds `part`, its weights multiplied by `scale` (Chan, Golub and LeVeque 1979). */
void lt_moments_add(lt_moments *moments, lt_moments part, double scale);

#endif
