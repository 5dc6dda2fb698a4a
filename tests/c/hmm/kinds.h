/* Random models of every kind, and the probability of a path worked out from a description alone.
 */
#ifndef TESTS_HMM_KINDS_H
#define TESTS_HMM_KINDS_H

#include "base/memory.h"

#include <latens/hmm.h>

typedef struct model_kind {
    size_t n_states, order, lags;
    bool centred, covariate_of_y, covariate_of_steps, stationary, sparse;
    const char *dwell;
    bool more_columns; /* a count, a symbol and two correlated numbers, beside the normal "y" */
} model_kind;

extern const model_kind model_kinds[];
extern const size_t n_model_kinds;

latens_hmm *random_model(model_kind kind, uint64_t seed, lt_arena *arena);

/* One sequence drawn from the model, with random inputs: the model's columns, and then "x". */
latens_table random_rows(const latens_hmm *model, size_t n_rows, uint64_t seed, lt_arena *arena);
/* Rows `first` to first + count - 1 of that. */
latens_table some_rows(const latens_table *table, size_t first, size_t count, lt_arena *arena);

/* log p(states, the first n_scored rows of "y"), for a model without more columns. A stationary
 * start must be of the first order. */
double path_logprob(const latens_hmm_spec *spec, const latens_table *table, const int32_t *states,
                    size_t n_scored);
/* The mean of y in a row, given the states and the rows before it. */
double path_mean(const latens_hmm_spec *spec, const latens_table *table, const int32_t *states,
                 size_t row);

#endif
