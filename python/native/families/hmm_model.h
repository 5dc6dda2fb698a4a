/* What the bindings of hidden Markov models share. */
#ifndef LATENS_PYTHON_HMM_MODEL_H
#define LATENS_PYTHON_HMM_MODEL_H

#include "binding.h"

extern const py_kind py_hmm_kind;

/* A list of (family, columns, symbols, parameters), each parameter being (name, array). */
const latens_emission *py_hmm_emissions(py_call *call, PyObject *list, size_t *count);

/* New arrays for a forecast of `n_sequences`, and a list of them in *arrays. */
latens_forecast py_hmm_forecast(py_call *call, const latens_hmm *model, size_t n_sequences,
                                size_t steps, PyObject **arrays);

/* New arrays for the result of a filter, and a tuple of them in *arrays. */
latens_filtered py_filtered(py_call *call, size_t n_rows, size_t n_states, PyObject **arrays);

/* `initial` as a vector, whose size is the number of states. */
py_array py_initial(py_call *call, PyObject *object);

#endif
