/* What the bindings of state-space models share. */
#ifndef LATENS_PYTHON_SSM_MODEL_H
#define LATENS_PYTHON_SSM_MODEL_H

#include "binding.h"

#include <latens/ssm.h>

extern const py_kind py_ssm_kind;

typedef struct py_ssm_run {
    const latens_ssm *model;
    latens_ssm_options options;
    size_t n_values, n_columns, particles;
} py_ssm_run;

/* From a handle and a latens.ssm._options.Settings, where None leaves a default. */
void py_ssm_read_run(py_call *call, PyObject *const *args, py_ssm_run *run);

#endif
