#include "workers.h"

struct courier {
    py_call *call;
    PyObject *function;
    PyObject *replies; /* the last list, whose bytes the library reads */
};

static void release_replies(void *courier)
{
    Py_DecRef(((struct courier *)courier)->replies);
}

static PyObject *as_bytes(latens_message message)
{
    return PyBytes_FromStringAndSize(message.bytes, (Py_ssize_t)message.size);
}

static PyObject *list_requests(const latens_message *requests, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count), *item = NULL;
    for (size_t i = 0; list && i < count; i++) {
        const bool again = i && requests[i].bytes == requests[i - 1].bytes;
        if ((item = again ? Py_NewRef(item) : as_bytes(requests[i])))
            PyList_SetItem(list, (Py_ssize_t)i, item);
        else
            Py_CLEAR(list);
    }
    return list;
}

static bool view_bytes(PyObject *bytes, latens_message *message)
{
    char *chars = NULL;
    Py_ssize_t size = 0;
    const bool viewed = bytes && PyBytes_AsStringAndSize(bytes, &chars, &size) == 0;
    *message = (latens_message){chars, (size_t)size};
    return viewed;
}

static bool carry(void *user, const latens_message *requests, size_t count, latens_message *replies)
{
    struct courier *courier = user;
    py_call *call = courier->call;
    py_enter_python(call);
    Py_CLEAR(courier->replies);
    PyObject *list = call->failed ? NULL : list_requests(requests, count);
    courier->replies = list ? PyObject_CallFunctionObjArgs(courier->function, list, NULL) : NULL;
    Py_DecRef(list);
    call->failed = !courier->replies;
    for (size_t i = 0; i < count && !call->failed; i++)
        call->failed = !view_bytes(PyList_GetItem(courier->replies, (Py_ssize_t)i), &replies[i]);
    py_leave_python(call);
    return !call->failed;
}

const latens_workers *py_workers(py_call *call, PyObject *function)
{
    if (!function || function == Py_None)
        return NULL;
    struct courier *courier = py_alloc(call, 1, sizeof *courier);
    latens_workers *workers = py_alloc(call, 1, sizeof *workers);
    if (call->failed)
        return NULL;
    *courier = (struct courier){call, function, NULL};
    *workers = (latens_workers){carry, courier};
    py_defer(call, release_replies, courier);
    return workers;
}

const latens_partitions *py_partitions(py_call *call, PyObject *tuple)
{
    if (!tuple || tuple == Py_None)
        return NULL;
    enum { FUNCTION, ROWS, SEQUENCES, CHECKSUMS, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, tuple, N_FIELDS, fields);
    const latens_workers *workers = py_workers(call, fields[FUNCTION]);
    const py_array rows = py_input(call, fields[ROWS], PY_SIZE_TYPE, NULL, "rows");
    const py_array sums = py_input(call, fields[CHECKSUMS], PY_SIZE_TYPE, &rows.shape, "checksums");
    latens_partitions *partitions = py_alloc(call, 1, sizeof *partitions);
    if (!workers || !partitions)
        return NULL;
    *partitions = (latens_partitions){*workers, rows.size, rows.values,
                                      py_size(call, fields[SEQUENCES], "sequences"), sums.values};
    return partitions;
}

latens_message py_request(py_call *call, PyObject *bytes)
{
    latens_message request = {0};
    call->failed = call->failed || !view_bytes(bytes, &request);
    return request;
}
