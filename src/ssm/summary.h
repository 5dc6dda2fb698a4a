/* Means, standard deviations and quantiles of weighted particles, for one row of a result. */
#ifndef LT_SSM_SUMMARY_H
#define LT_SSM_SUMMARY_H

#include "ssm/weights.h"

/* n particles with n_values values each. Those of weight zero may hold anything. */
typedef struct lt_sample {
    size_t n, n_values;
    const double *const *values; /* [value][particle] */
    const double *weights;
} lt_sample;

typedef struct lt_summariser {
    latens_ssm_summary summary;
    size_t most, n_workers;
    double *scratch; /* for quantiles */
} lt_summariser;

/* Checks the probabilities, and makes room for samples of up to `most` particles. */
latens_status lt_summariser_init(lt_summariser *summariser, const latens_ssm_summary *summary,
                                 size_t n_values, size_t most, lt_arena *arena,
                                 latens_error *error) LATENS_MUST_CHECK;

/* Writes the mean and the standard deviation at `place` of the summary's arrays. */
void lt_summary_set(const latens_ssm_summary *summary, size_t place, lt_moments moments);

/* Fills in whichever of the row's means, standard deviations and quantiles are wanted. */
latens_status lt_summarise(const lt_summariser *summariser, const lt_sample *sample, size_t row,
                           latens_error *error) LATENS_MUST_CHECK;

/* The same for `n` rows of one particle: the sample's elements are then rows, from `row` on. */
void lt_summarise_path(const lt_summariser *summariser, const lt_sample *sample, size_t row);

/* (n_values, n_values). `means` is scratch memory for n_values. */
void lt_sample_covariance(const lt_sample *sample, double *means, double *cov);

#endif
