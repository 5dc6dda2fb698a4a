/* A CRF's rows, from Python's dicts and lists. */
#ifndef LATENS_PYTHON_FEATURE_ROWS_H
#define LATENS_PYTHON_FEATURE_ROWS_H

#include "binding.h"

/* `pairs` yields tuples of a sequence and its labels, which are None or a tuple. */
void py_add_sequences(py_call *call, latens_crf_data *data, PyObject *pairs);

#endif
