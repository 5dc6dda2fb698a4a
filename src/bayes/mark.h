/* The fingerprint of a prior (run/fingerprint.h). */
#ifndef LT_BAYES_MARK_H
#define LT_BAYES_MARK_H

#include "run/fingerprint.h"

#include <latens/bayes.h>

static inline void lt_mark_prior(lt_fingerprint *print, const latens_prior *prior)
{
    const latens_prior_spec *spec = latens_prior_describe(prior);
    lt_mark_text(print, "prior", spec->family);
    lt_mark_texts(print, "prior", spec->names, spec->n_names);
    for (size_t i = 0; i < spec->n_parameters; i++) {
        const latens_bayes_value *value = &spec->parameters[i];
        size_t size = 1;
        for (size_t axis = 0; axis < value->n_dims; axis++)
            size *= value->shape[axis];
        lt_mark_numbers(print, "prior", value->values, size);
    }
}

#endif
