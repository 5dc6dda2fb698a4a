/* Reading a caller's data as blocks of features. Read-only once opened. */
#ifndef LT_BAYES_ROWS_H
#define LT_BAYES_ROWS_H

#include "bayes/pair.h"
#include "data/reader.h"
#include "simd/dispatch.h"

typedef struct lt_row_input {
    lt_reader reader;
    size_t feature; /* where its values go; n_features for the weights */
    const char *noun;
    lt_dist_domain domain;
} lt_row_input;

typedef struct lt_bayes_rows {
    const latens_prior *prior;
    lt_row_input *inputs; /* the observation's columns come first */
    size_t n_inputs;
    bool weighted, has_trials, has_exposure;
    bool skips_peak; /* for the caller to set, as in lt_block */
    size_t n_sequences;
    size_t *starts; /* (n_sequences + 1) */
} lt_bayes_rows;

/* `job` is NULL where weights apply, and otherwise names the job that refuses them. */
latens_status lt_bayes_rows_open(lt_bayes_rows *rows, const latens_prior *prior,
                                 const latens_bayes_data *data, const char *job, lt_arena *arena,
                                 latens_error *error) LATENS_MUST_CHECK;

/* A view of the prior, to make a posterior from. If it has read several columns by position, the
 * view has their names, so that later data is matched to them by name. */
latens_prior lt_named_after(const latens_prior *prior, const latens_bayes_data *data,
                            lt_arena *arena);

/* Room for `capacity` rows, at most LT_BLOCK_ROWS. The weights follow the features. */
lt_block lt_block_new(const latens_prior *prior, size_t capacity, lt_arena *arena);

latens_status lt_bayes_rows_load(const lt_bayes_rows *rows, size_t first, size_t count,
                                 lt_block *block, latens_error *error) LATENS_MUST_CHECK;

/* Squares of numbers beyond this could overflow. */
#define LT_LARGEST_VALUE 1e100

struct lt_row_kernels {
    /* Whether every value of a padded array is in the domain, and not too large. Sets the bit of
     * each other one in `strays`. */
    bool (*all_within)(size_t n, const double *values, lt_dist_domain domain, uint64_t *strays);
    /* out = values, or 0 where the weight is 0. Only `out` needs no padding. */
    void (*keep_weighted)(size_t n, const double *values, const double *weights, double *out);
    void (*fill)(size_t n, double value, double *values);
    /* from -= values; returns whether no result is negative. */
    bool (*subtract)(size_t n, const double *values, double *from);
    double (*sum)(size_t n, const double *values);
};
LT_DECLARE_KERNELS(struct lt_row_kernels, lt_row_kernels);

#endif
