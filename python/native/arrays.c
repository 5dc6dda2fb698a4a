/* Arrays through the buffer protocol. latens._arrays converts and allocates them, so nothing here
 * depends on NumPy's headers or version. */
#include "binding.h"

#include <string.h>

static void release_view(void *view)
{
    PyBuffer_Release(view);
}

const Py_buffer *py_view(py_call *call, PyObject *object)
{
    Py_buffer *view = py_alloc(call, 1, sizeof *view);
    if (!view || PyObject_GetBuffer(object, view, PyBUF_RECORDS_RO) != 0) {
        call->failed = true;
        return NULL;
    }
    py_defer(call, release_view, view);
    return call->failed ? NULL : view;
}

/* An attribute of latens._arrays, looked up once. */
static PyObject *helper(py_call *call, const char *name, PyObject **cached)
{
    if (!*cached && !call->failed) {
        PyObject *module = py_keep(call, PyImport_ImportModule("latens._arrays"));
        *cached = module ? PyObject_GetAttrString(module, name) : NULL;
        call->failed = !*cached;
    }
    return call->failed ? NULL : *cached;
}

static PyObject *shape_tuple(py_call *call, const py_shape *shape)
{
    if (call->failed || !shape)
        return Py_None;
    PyObject *tuple = py_keep(call, PyTuple_New((Py_ssize_t)shape->n_dims));
    for (size_t i = 0; i < shape->n_dims && !call->failed; i++) {
        PyObject *size = PyLong_FromSize_t(shape->sizes[i]);
        call->failed = !size || PyTuple_SetItem(tuple, (Py_ssize_t)i, size) != 0;
    }
    return tuple;
}

/* Takes over a new reference to a contiguous array. */
static py_array adopt(py_call *call, PyObject *object)
{
    const Py_buffer *view = py_view(call, py_keep(call, object));
    if (view && view->ndim > PY_MOST_DIMS)
        py_fail(call, LATENS_LIMIT, "an array has more than %d axes", PY_MOST_DIMS);
    if (!view || call->failed)
        return (py_array){.object = Py_None};
    py_array array = {object, view->buf, (size_t)(view->len / view->itemsize), {0}};
    for (; array.shape.n_dims < (size_t)view->ndim; array.shape.n_dims++)
        array.shape.sizes[array.shape.n_dims] = (size_t)view->shape[array.shape.n_dims];
    return array;
}

py_array py_input(py_call *call, PyObject *object, latens_type type, const py_shape *shape,
                  const char *name)
{
    static PyObject *cached;
    PyObject *convert = helper(call, "native_input", &cached), *sizes = shape_tuple(call, shape);
    if (call->failed || object == Py_None)
        return (py_array){.object = Py_None};
    return adopt(call, PyObject_CallFunction(convert, "OiOs", object, (int)type, sizes, name));
}

py_array py_output(py_call *call, latens_type type, const py_shape *shape)
{
    static PyObject *cached[3];
    PyObject *allocate = helper(call, "allocate", &cached[0]), *sizes = shape_tuple(call, shape);
    PyObject *types = helper(call, "NATIVE_TYPES", &cached[1]);
    PyObject *refuse = helper(call, "refuse_output", &cached[2]);
    if (call->failed || !shape)
        return (py_array){.object = Py_None};
    PyObject *dtype = PyTuple_GetItem(types, type);
    PyObject *array = PyObject_CallFunctionObjArgs(allocate, sizes, dtype, NULL);
    if (!array &&
        (PyErr_ExceptionMatches(PyExc_MemoryError) || PyErr_ExceptionMatches(PyExc_ValueError))) {
        PyErr_Clear();
        array = PyObject_CallFunctionObjArgs(refuse, sizes, dtype, NULL);
    }
    return adopt(call, array);
}

PyObject *py_copy(py_call *call, const void *values, latens_type type, const py_shape *shape)
{
    py_array array = py_output(call, type, shape);
    const Py_buffer *view = array.size ? py_view(call, array.object) : NULL;
    if (view)
        memcpy(view->buf, values, (size_t)view->len);
    return array.object;
}
