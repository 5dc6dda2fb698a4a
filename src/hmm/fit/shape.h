/* The shape of the model to fit, from the options and the data. */
#ifndef LT_HMM_FIT_SHAPE_H
#define LT_HMM_FIT_SHAPE_H

#include "hmm/model.h"

/* Allocates a model whose numbers are still to be written. */
latens_status lt_hmm_shape_for(const latens_table *table, const latens_hmm_fit_options *options,
                               latens_hmm **model, latens_error *error) LATENS_MUST_CHECK;

/* Whether the column is an id that a fit which names no columns passes over for the others. */
bool lt_hmm_leaves_out(const latens_table *table, const latens_hmm_fit_options *options,
                       size_t column);

#endif
