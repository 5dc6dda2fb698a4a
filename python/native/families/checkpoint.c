/* Bindings of checkpoint.h. */
#include "binding.h"

/* This runs with or without the GIL, and perhaps while an exception is on its way out. */
static void pass_note(void *listener, bool warning, const char *text)
{
    const PyGILState_STATE held = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    Py_DecRef(PyObject_CallFunction(listener, "iy", (int)warning, text));
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(held);
}

/* The caller keeps the listener alive until the end. */
static PyObject *begin(py_call *call, PyObject *const *args)
{
    latens_checkpoint_options options = latens_checkpoint_defaults();
    options.path = py_path(call, args[0]);
    options.every = py_double_or(call, args[1], "checkpoint_every", options.every);
    options.tag = py_text(call, args[2], "the tag");
    options.note = pass_note;
    options.user = args[3];
    PY_RUN(call, latens_checkpoint_begin(&options, &call->error));
    return NULL;
}

static PyObject *end(py_call *call, PyObject *const *args)
{
    (void)args;
    py_leave_python(call);
    latens_checkpoint_end();
    py_enter_python(call);
    return NULL;
}

static PyObject *write_state(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    const Py_buffer *state = py_view(call, args[1]);
    PY_RUN(call, latens_write_state(path, state->buf, (size_t)state->len, &call->error));
    return NULL;
}

static PyObject *state_seed(py_call *call, PyObject *const *args)
{
    const Py_buffer *state = py_view(call, args[0]);
    uint64_t seed = 0;
    PY_RUN(call, latens_state_seed(state->buf, (size_t)state->len, &seed, &call->error));
    return call->failed ? NULL : PyLong_FromUnsignedLongLong(seed);
}

const py_function py_family_checkpoint[] = {{"write_state", 2, write_state},
                                            {"state_seed", 1, state_seed},
                                            {"begin", 4, begin},
                                            {"end", 0, end},
                                            {0}};
