/* What the bindings of state-space models share. */
#ifndef LATENS_PYTHON_SSM_MODEL_H
#define LATENS_PYTHON_SSM_MODEL_H

#include "binding.h"

#include <latens/ssm.h>

extern const py_kind py_ssm_kind;

typedef struct py_ssm_run {
    const latens_ssm *model;
    latens_ssm_options options;
    latens_table inputs;
    size_t n_values, n_columns, particles;
} py_ssm_run;

/* From a handle and a latens.ssm._options.Settings, where None leaves a default. */
void py_ssm_read_run(py_call *call, PyObject *const *args, py_ssm_run *run);

/* As PY_RUN, for a library call that may reach a model's Python functions. */
#define PY_RUN_SSM(call, status) PY_RUN(call, (py_ssm_running = (call), (status)))

/* The call that this thread is in. A function puts it back after running Python code. */
extern _Thread_local py_call *py_ssm_running;

#endif
