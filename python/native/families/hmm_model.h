/* What the bindings of hidden Markov models share. */
#ifndef LATENS_PYTHON_HMM_MODEL_H
#define LATENS_PYTHON_HMM_MODEL_H

#include "binding.h"

extern const py_kind py_hmm_kind;

/* From a latens.hmm._parameters.Description, and to a list of its fields (None for NULL). */
latens_hmm_spec py_hmm_spec(py_call *call, PyObject *description);
PyObject *py_hmm_description(py_call *call, const latens_hmm_spec *spec);
py_shape py_hmm_transition_shape(const latens_hmm_spec *spec);

/* The dict of latens.hmm._fit._as_options as options, and a fit as a dict of latens.hmm.Fit's
 * fields, which takes `fitted` over. */
latens_hmm_fit_options py_hmm_fit_options(py_call *call, PyObject *dict);
PyObject *py_hmm_fitted(py_call *call, latens_hmm_fitted *fitted);

/* (concentration, stickiness, priors, keep_zeros), where None keeps a default. */
latens_hmm_prior py_hmm_prior(py_call *call, PyObject *tuple);

/* From a list of what latens.hmm._emissions.to_native gives. */
const latens_emission *py_hmm_emissions(py_call *call, PyObject *list, size_t *count);

/* The symbols of all its emissions; 0 for NULL. */
size_t py_hmm_n_symbols(const latens_hmm *model);

/* New arrays for a forecast of `n_sequences`, and a list of them in *arrays. */
latens_forecast py_hmm_forecast(py_call *call, const latens_hmm *model, size_t n_sequences,
                                size_t steps, PyObject *level, PyObject **arrays);

/* New arrays for the result of a filter, and a tuple of them in *arrays. */
latens_filtered py_filtered(py_call *call, size_t n_rows, size_t n_states, PyObject **arrays);

/* `initial` as a vector, whose size is the number of states. */
py_array py_initial(py_call *call, PyObject *object);

#endif
