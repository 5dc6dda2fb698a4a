/* Python's side of latens/workers.h. */
#ifndef LATENS_PYTHON_WORKERS_H
#define LATENS_PYTHON_WORKERS_H

#include "binding.h"

/* From a function of a list of bytes that returns another. NULL for None or NULL. */
const latens_workers *py_workers(py_call *call, PyObject *function);
/* From (function, rows of each, sequences, checksums). NULL likewise. */
const latens_partitions *py_partitions(py_call *call, PyObject *tuple);

latens_message py_request(py_call *call, PyObject *bytes);

#endif
