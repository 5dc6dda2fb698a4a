/* Laying out a model's emissions as parts. */
#ifndef LT_HMM_PARTS_H
#define LT_HMM_PARTS_H

#include "hmm/model.h"

/* The family of an emission, in the form that its covariates, lags or trials call for. */
latens_status lt_hmm_family_of(const latens_emission *emission, const lt_hmm_family **family,
                               latens_error *error) LATENS_MUST_CHECK;

/* Copies the emissions and dwell times of `shape` into the model's description, and makes their
 * parts, whose numbers follow the model's n_numbers so far. Needs the chain's size. */
latens_status lt_hmm_add_parts(latens_hmm *model, const latens_hmm_spec *shape,
                               size_t n_chain_states, latens_error *error) LATENS_MUST_CHECK;

/* The positions of names among the model's inputs, which they join if they are new. */
size_t *lt_hmm_add_inputs(latens_hmm *model, const char *const *names, size_t count);

#endif
