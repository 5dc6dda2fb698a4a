/* What the bindings of conjugate pairs share. */
#ifndef LATENS_PYTHON_BAYES_H
#define LATENS_PYTHON_BAYES_H

#include "binding.h"

extern const py_kind py_prior_kind, py_groups_kind;

/* A latens.bayes._data.Observed. */
latens_bayes_data py_bayes_data(py_call *call, PyObject *object);

#endif
