/* Choosing parents in proportion to their weights (Douc, Cappe and Moulines 2005).
 *
 * Lay the weights end to end and throw sorted points at them: a particle has a child for each point
 * that falls in its stretch. The schemes differ in the points. Residual resampling first gives each
 * particle the whole part of its expected count, and throws points at what is left. */
#ifndef LT_SSM_RESAMPLE_H
#define LT_SSM_RESAMPLE_H

#include "numeric/random.h"
#include "ssm/weights.h"

typedef enum lt_resampling {
    LT_SYSTEMATIC,  /* k + u */
    LT_STRATIFIED,  /* k + u_k */
    LT_MULTINOMIAL, /* independent uniforms */
    LT_RESIDUAL,
    LT_N_RESAMPLINGS
} lt_resampling;

typedef struct lt_resampler {
    lt_resampling scheme;
    int32_t *parents; /* in ascending order */
    struct lt_stretch *stretches;
    double *points; /* NULL for the systematic scheme */
} lt_resampler;

/* For n particles. A failure shows in the arena. */
lt_resampler lt_resampler_new(lt_resampling scheme, size_t n, lt_arena *arena);

/* Fills `parents`, never with a particle of weight zero. The weights have been combined, and are
 * not all zero. The systematic scheme takes `uniform`, in [0, 1), and the others use `stream`. */
latens_status lt_resample(lt_resampler *resampler, const lt_weights *weights, double uniform,
                          lt_stream stream, latens_error *error) LATENS_MUST_CHECK;

/* Independent picks among n weights, in no order. The weights become their running sums. */
void lt_pick(double *weights, size_t n, lt_stream stream, size_t n_picks, int32_t *picks);

#endif
