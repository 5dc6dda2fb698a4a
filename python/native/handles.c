/* The library's handles inside Python objects. */
#include "binding.h"

struct wrapped {
    void (*destroy)(void *handle);
    void *handle;
    PyObject *owner;
};

static void destroy_wrapped(PyObject *capsule)
{
    struct wrapped *wrapped = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    wrapped->destroy(wrapped->handle);
    Py_DecRef(wrapped->owner);
    PyMem_Free(wrapped);
}

PyObject *py_wrap(py_call *call, const py_kind *kind, void *handle, PyObject *owner)
{
    struct wrapped *wrapped = call->failed ? NULL : PyMem_Malloc(sizeof *wrapped);
    PyObject *capsule = wrapped ? PyCapsule_New(wrapped, kind->name, destroy_wrapped) : NULL;
    if (capsule) {
        *wrapped = (struct wrapped){kind->destroy, handle, Py_XNewRef(owner)};
        return py_keep(call, capsule);
    }
    PyMem_Free(wrapped);
    kind->destroy(handle);
    return call->failed ? NULL : py_keep(call, PyErr_NoMemory());
}

static void leave_alone(void *handle)
{
    (void)handle;
}

PyObject *py_wrap_part(py_call *call, const py_kind *kind, const void *handle, PyObject *owner)
{
    return py_wrap(call, &(py_kind){kind->name, leave_alone}, (void *)handle, owner);
}

void *py_unwrap(py_call *call, const py_kind *kind, PyObject *object)
{
    struct wrapped *wrapped = call->failed ? NULL : PyCapsule_GetPointer(object, kind->name);
    call->failed = !wrapped;
    return wrapped ? wrapped->handle : NULL;
}

void *py_unwrap_filter(py_call *call, const py_kind *kind, PyObject *object)
{
    void *handle = py_unwrap(call, kind, object);
    for (const py_call *outer = py_running(); outer; outer = outer->outer) {
        if (outer->filter == handle)
            py_fail(call, LATENS_INPUT, "the filter is part way through a call; wait for its end");
    }
    call->filter = handle;
    return call->failed ? NULL : handle;
}
