/* The life of one call: what it owns, the GIL, Ctrl-C, and statuses as exceptions. */
#include "binding.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct py_deferred {
    struct py_deferred *next;
    void (*release)(void *item);
    void *item;
    max_align_t memory[];
};

/* A record in the call's list, followed by `bytes` of zeros. */
static struct py_deferred *push(py_call *call, size_t bytes)
{
    size_t unit = _Alignof(max_align_t);
    size_t total = sizeof(struct py_deferred) + (bytes + unit - 1) / unit * unit;
    struct py_deferred *record;
    if (total <= PY_SCRATCH_BYTES - call->scratch_used) {
        record = memset(call->scratch + call->scratch_used, 0, total);
        call->scratch_used += total;
    } else if (!(record = PyMem_Calloc(1, total))) {
        py_keep(call, PyErr_NoMemory());
        return NULL;
    }
    record->next = call->deferred;
    return call->deferred = record;
}

void *py_alloc(py_call *call, size_t count, size_t size)
{
    if (size && count > PY_SSIZE_T_MAX / size)
        py_fail(call, LATENS_MEMORY, "out of memory");
    struct py_deferred *record = call->failed ? NULL : push(call, count * size);
    return record ? record->memory : NULL;
}

void py_defer(py_call *call, void (*release)(void *item), void *item)
{
    struct py_deferred *record = call->failed ? NULL : push(call, 0);
    if (record) {
        record->release = release;
        record->item = item;
    } else {
        release(item);
    }
}

static void release_object(void *object)
{
    Py_DecRef(object);
}

PyObject *py_keep(py_call *call, PyObject *object)
{
    if (object)
        py_defer(call, release_object, object);
    else
        call->failed = true;
    return call->failed ? NULL : object;
}

PyObject *py_invoke(const py_function *function, PyObject *const *args)
{
    /* Set field by field, since clearing the message and the scratch would show in a short call. */
    py_call call;
    call.failed = false;
    call.deferred = NULL;
    call.row_order = NULL;
    call.filter = NULL;
    call.scratch_used = 0;
    PyObject *result = function->run(&call, args);
    if (call.failed)
        Py_CLEAR(result);
    else if (!result && !PyErr_Occurred())
        result = Py_NewRef(Py_None);
    while (call.deferred) {
        struct py_deferred *record = call.deferred;
        call.deferred = record->next;
        if (record->release)
            record->release(record->item);
        if ((uintptr_t)record - (uintptr_t)call.scratch >= PY_SCRATCH_BYTES)
            PyMem_Free(record);
    }
    return result;
}

/* `row` is LATENS_NO_ROW, and `code` (an errno) 0, where there is none. */
static void raise_error(py_call *call, latens_status status, const char *text, size_t row, int code)
{
    PyObject *errors = py_keep(call, PyImport_ImportModule("latens._errors"));
    PyObject *message = py_string(call, text);
    PyObject *error = NULL;
    if (!call->failed)
        error = py_keep(call, PyObject_CallMethod(errors, "from_status", "iOni", (int)status,
                                                  message, (Py_ssize_t)row, code));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    call->failed = true;
}

void py_fail(py_call *call, latens_status status, const char *format, ...)
{
    if (call->failed)
        return;
    char message[sizeof call->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    raise_error(call, status, message, LATENS_NO_ROW, 0);
}

static _Thread_local py_call *running;

py_call *py_running(void)
{
    return running;
}

void py_enter_python(py_call *call)
{
    PyEval_RestoreThread(call->thread);
}

void py_leave_python(py_call *call)
{
    call->thread = PyEval_SaveThread();
}

static bool show_progress(py_call *call, const latens_progress *progress)
{
    if (!call->watcher) {
        PyObject *module = PyImport_ImportModule("latens._progress");
        call->watcher = module ? PyObject_CallMethod(module, "Watcher", NULL) : NULL;
        Py_DecRef(module);
        if (!call->watcher)
            return false;
    }
    PyObject *result = PyObject_CallMethod(
        call->watcher, "update", "sKKOdddds", progress->job, (unsigned long long)progress->done,
        (unsigned long long)progress->total, progress->at_most ? Py_True : Py_False,
        progress->share, progress->objective, progress->seconds, progress->seconds_left,
        progress->text);
    Py_DecRef(result);
    return result;
}

/* An exception that is already on its way is the one to keep. */
static void close_watcher(py_call *call)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *result = PyObject_CallMethod(call->watcher, "close", NULL);
    call->failed |= !result;
    Py_DecRef(result);
    Py_CLEAR(call->watcher);
    if (type)
        PyErr_Restore(type, value, traceback);
}

static bool poll_python(void *user, const latens_progress *progress)
{
    py_call *call = user;
    py_enter_python(call);
    call->failed = call->failed || PyErr_CheckSignals() != 0 || !show_progress(call, progress);
    py_leave_python(call);
    return !call->failed;
}

bool py_start(py_call *call)
{
    if (call->failed)
        return false;
    call->watcher = NULL;
    call->outer = running;
    running = call;
    call->outer_monitor = latens_set_monitor((latens_monitor){poll_python, call});
    py_leave_python(call);
    return true;
}

bool py_finish(py_call *call, latens_status status)
{
    int code = errno;
    py_enter_python(call);
    running = call->outer;
    latens_set_monitor(call->outer_monitor);
    if (call->watcher)
        close_watcher(call);
    if (!status || call->failed)
        return !call->failed;
    const latens_error *error = &call->error;
    size_t row = error->row;
    if (call->row_order && row < call->n_ordered_rows)
        row = call->row_order[row];
    /* errno may be stale; it counts only when the message gives it as the cause. */
    bool has_code = status == LATENS_IO && strstr(error->message, strerror(code));
    raise_error(call, status, error->message + error->detail, row, has_code ? code : 0);
    return false;
}
