/* Bindings of core.h and table.h. */
#include "binding.h"

static PyObject *version(py_call *call, PyObject *const *args)
{
    (void)args;
    return Py_XNewRef(py_string(call, latens_version()));
}

static PyObject *simd(py_call *call, PyObject *const *args)
{
    (void)args;
    return Py_XNewRef(py_string(call, latens_simd()));
}

static PyObject *threads(py_call *call, PyObject *const *args)
{
    (void)call, (void)args;
    return PyLong_FromSize_t(latens_threads());
}

static PyObject *set_threads(py_call *call, PyObject *const *args)
{
    size_t n_threads = py_size(call, args[0], "threads");
    if (!call->failed)
        latens_set_threads(n_threads);
    return NULL;
}

static PyObject *seed(py_call *call, PyObject *const *args)
{
    return PyLong_FromUnsignedLongLong(args[0] == Py_None ? latens_random_seed()
                                                          : py_size(call, args[0], "seed"));
}

static PyObject *find_column(py_call *call, PyObject *const *args)
{
    size_t n_names, position = 0;
    const char *name = py_text(call, args[0], "a column's name");
    const char *const *names = py_texts(call, args[1], "a column's name", &n_names);
    PY_RUN(call, latens_find_column(name, names, n_names, &position, &call->error));
    return PyLong_FromSize_t(position);
}

const py_function py_family_core[] = {
    {"version", 0, version},
    {"simd", 0, simd},
    {"threads", 0, threads},
    {"set_threads", 1, set_threads},
    {"seed", 1, seed},
    {"find_column", 2, find_column},
    {0},
};
