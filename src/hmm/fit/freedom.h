/* Which of a model's numbers a fit may move, and which must move together. */
#ifndef LT_HMM_FIT_FREEDOM_H
#define LT_HMM_FIT_FREEDOM_H

#include "hmm/model.h"

/* `size` numbers from `offset` with one range. If it is tied, it has a copy for each state. */
typedef struct lt_hmm_block {
    lt_hmm_range range;
    size_t offset, size, n_copies, step;
    const lt_hmm_part *part; /* of the model that it was made for; NULL for the chain's numbers */
    size_t argument, state;
} lt_hmm_block;

typedef struct lt_hmm_freedom {
    lt_hmm_block *blocks;
    size_t n_blocks;
    bool *held;        /* for each number: fixed by the caller, a zero that stays, or a reference */
    bool *constrained; /* for each part: whether the caller tied or fixed any of it */
    size_t n_parameters;
} lt_hmm_freedom;

/* With a start in the options, `model` has its numbers. */
latens_status lt_hmm_find_freedom(const latens_hmm *model, const latens_hmm_fit_options *options,
                                  lt_hmm_freedom *freedom, lt_arena *arena,
                                  latens_error *error) LATENS_MUST_CHECK;

/* Gives tied numbers their mean, weighted by state unless `weights` is NULL. */
void lt_hmm_tie(const lt_hmm_freedom *freedom, const double *weights, double *numbers);

#endif
