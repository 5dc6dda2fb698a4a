/* A hidden Markov model: its description, and what is derived from that for the kernels. */
#ifndef LT_HMM_MODEL_H
#define LT_HMM_MODEL_H

#include "chain/markov.h"
#include "data/names.h"
#include "hmm/family.h"

#include <latens/hmm.h>

/* One distribution for each state, on one column or on several jointly. An emission is one part,
 * or one for each of its independent columns. */
typedef struct lt_hmm_part {
    const lt_hmm_family *family;
    const lt_dist_family *dist;
    size_t dim; /* as in src/dist: symbols, joint columns, or 1 */
    size_t emission, first_column, n_columns;
    lt_names symbols;
    size_t statistics_offset, n_statistics; /* state k's are at offset + k * n_statistics */

    /* The description's arrays: argument p of state k is at values[p] + k * steps[p]. */
    double *values[LT_DIST_MAX_PARAMETERS];
    size_t steps[LT_DIST_MAX_PARAMETERS];

    lt_dist_fixed *by_state;
    double *storage;
} lt_hmm_part;

struct latens_hmm {
    lt_arena arena;
    latens_hmm_spec spec;
    double *initial, *transition; /* those of `spec` */
    size_t n_states, n_columns, n_parts, n_statistics;
    const char **columns; /* each may be NULL */
    lt_hmm_part *parts;

    lt_markov markov;
    lt_code_table table; /* when the model is one categorical column; else n_codes is 0 */
};

/* The shape of a model: `emissions` give the family, n_columns and n_symbols, and may give names.
 * Its numbers are still to be written, and then taken in with lt_hmm_refresh. */
latens_status lt_hmm_allocate(size_t n_states, const char *const *states,
                              const latens_emission *emissions, size_t n_emissions,
                              latens_hmm **model, latens_error *error) LATENS_MUST_CHECK;

/* Checks the numbers of the description and derives the rest from them. */
latens_status lt_hmm_refresh(latens_hmm *model, latens_error *error) LATENS_MUST_CHECK;

/* Like lt_hmm_allocate, with the numbers written too: those of state k are those of state order[k],
 * or of k where `order` is NULL. Names stay in their places. */
latens_status lt_hmm_copy(const latens_hmm *model, const size_t *order, latens_hmm **copy,
                          latens_error *error) LATENS_MUST_CHECK;
/* The states by the mean of the first column, a symbol counting as its position. */
void lt_hmm_sort_states(const latens_hmm *model, size_t *order);

/* Writes one state's arguments, laid out as in dist/fixed.h, into the description. */
void lt_hmm_part_store(const lt_hmm_part *part, size_t state, const double *parameters);

/* For messages: the name of a column, or its number. */
typedef struct lt_hmm_label {
    char chars[128];
} lt_hmm_label;
lt_hmm_label lt_hmm_column_label(const latens_hmm *model, size_t column);

#endif
