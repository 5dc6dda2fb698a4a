/* A hidden Markov model as conjugate pairs. Its numbers are one vector: `initial`, `transition`,
 * and then each parameter of each emission. */
#ifndef LT_HMM_POSTERIOR_CONJUGATE_H
#define LT_HMM_POSTERIOR_CONJUGATE_H

#include "bayes/statistics.h"
#include "hmm/model.h"

#include <latens/hmm_posterior.h>

/* One column, or several that are modelled jointly. Unknown u of state k starts at number
 * offsets[u] + k * steps[u], and has sizes[u] of them. */
typedef struct lt_hmm_pair {
    latens_prior *prior;
    lt_bayes_rows rows;
    size_t offsets[2], steps[2], sizes[2];
    double *spreads; /* of each column in the data */
} lt_hmm_pair;

typedef struct lt_hmm_conjugate {
    const latens_hmm_spec *spec;
    const latens_table *data;
    const latens_partitions *partitions; /* NULL, or where the rows of a fit are instead */
    size_t n_states, n_numbers, n_pairs;
    double *start;
    double *alpha;     /* (K + 1, K): the prior of `initial`, then of each row; 0 for a zero */
    bool exchangeable; /* whether no zero is kept */
    lt_hmm_pair *pairs;
    lt_arena arena;
} lt_hmm_conjugate;

/* Close it after a failure too. */
latens_status lt_hmm_conjugate_open(lt_hmm_conjugate *c, const latens_hmm *model,
                                    const latens_table *data, const latens_partitions *partitions,
                                    const latens_hmm_prior *prior,
                                    latens_error *error) LATENS_MUST_CHECK;
void lt_hmm_conjugate_close(lt_hmm_conjugate *c);

/* Of a column's values; `squares` are about the mean. */
typedef struct lt_hmm_moments {
    double count, mean, squares;
} lt_hmm_moments;
latens_status lt_hmm_find_moments(const latens_table *table, const latens_column *column,
                                  lt_hmm_moments *moments, latens_error *error) LATENS_MUST_CHECK;

latens_status lt_hmm_from_numbers(const lt_hmm_conjugate *c, const double *numbers,
                                  latens_hmm **model, latens_error *error) LATENS_MUST_CHECK;

/* Replaces the numbers by a draw from their posterior given a path. Unless `worth` is NULL, a row
 * in state k counts as worth[k] rows. */
latens_status lt_hmm_renew(const lt_hmm_conjugate *c, const int32_t *path, const double *worth,
                           lt_stream stream, double *numbers,
                           latens_error *error) LATENS_MUST_CHECK;

#endif
