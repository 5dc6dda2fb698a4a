/* Numbers, text and sequences, from Python and to it. */
#include "binding.h"

#include <math.h>
#include <string.h>

bool py_dismiss_error(py_call *call)
{
    if (PyErr_Occurred() &&
        (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError))) {
        call->failed = true;
        return false;
    }
    PyErr_Clear();
    return true;
}

static void refuse(py_call *call, PyObject *object, const char *name, const char *wanted)
{
    if (!py_dismiss_error(call))
        return;
    PyObject *shown = py_keep(call, PyObject_Repr(object));
    const char *text = shown ? PyUnicode_AsUTF8AndSize(shown, NULL) : NULL;
    PyErr_Clear();
    call->failed = false;
    py_fail(call, LATENS_INPUT, "%s is %.80s, but %s is needed", name, text ? text : "not valid",
            wanted);
}

/* 1e6 counts as a whole number, since that is how people write it. */
static PyObject *whole_number(PyObject *object)
{
    if (!PyFloat_Check(object))
        return PyNumber_Index(object);
    double value = PyFloat_AsDouble(object);
    return value == floor(value) ? PyLong_FromDouble(value) : NULL;
}

size_t py_size(py_call *call, PyObject *object, const char *name)
{
    if (call->failed)
        return 0;
    PyObject *whole = whole_number(object);
    size_t value = whole ? PyLong_AsSize_t(whole) : 0;
    bool valid = whole && !PyErr_Occurred();
    Py_DecRef(whole);
    if (!valid)
        refuse(call, object, name, "a whole number from 0 to 2**64 - 1");
    return valid ? value : 0;
}

double py_double(py_call *call, PyObject *object, const char *name)
{
    double value = call->failed ? 0 : PyFloat_AsDouble(object);
    if (value == -1 && PyErr_Occurred())
        refuse(call, object, name, "a number");
    return value;
}

size_t py_size_or(py_call *call, PyObject *object, const char *name, size_t fallback)
{
    return object && object != Py_None ? py_size(call, object, name) : fallback;
}

double py_double_or(py_call *call, PyObject *object, const char *name, double fallback)
{
    return object && object != Py_None ? py_double(call, object, name) : fallback;
}

bool py_switch(py_call *call, PyObject *object, const char *name)
{
    if (call->failed || !object || object == Py_False)
        return false;
    const int truth = PyUnicode_Check(object) ? -1 : PyObject_IsTrue(object);
    if (truth < 0)
        refuse(call, object, name, "True or False");
    return truth > 0;
}

PyObject *py_entry(py_call *call, PyObject *dict, const char *name)
{
    /* PyDict_GetItemString would take a lack of memory for a missing key. */
    PyObject *key = call->failed ? NULL : PyUnicode_FromString(name);
    PyObject *value = key ? PyDict_GetItem(dict, key) : NULL;
    call->failed = !key;
    Py_XDECREF(key);
    return value == Py_None ? NULL : value;
}

size_t py_size_in(py_call *call, PyObject *dict, const char *name, size_t fallback)
{
    return py_size_or(call, py_entry(call, dict, name), name, fallback);
}

double py_double_in(py_call *call, PyObject *dict, const char *name, double fallback)
{
    return py_double_or(call, py_entry(call, dict, name), name, fallback);
}

const char *py_text(py_call *call, PyObject *object, const char *name)
{
    if (call->failed || object == Py_None)
        return NULL;
    Py_ssize_t length = 0;
    const char *text = PyUnicode_AsUTF8AndSize(object, &length);
    if (text && strlen(text) == (size_t)length)
        return text;
    refuse(call, object, name,
           PyUnicode_Check(object) ? "text without NUL characters or surrogates" : "text");
    return NULL;
}

const char *py_path(py_call *call, PyObject *object)
{
    PyObject *bytes = NULL;
    if (!call->failed && !PyUnicode_FSConverter(object, &bytes))
        refuse(call, object, "path", "a file's path");
    return py_keep(call, bytes) ? PyBytes_AsString(bytes) : NULL;
}

PyObject *const *py_items(py_call *call, PyObject *object, size_t *count)
{
    *count = 0;
    if (call->failed || object == Py_None)
        return NULL;
    /* A tuple keeps the items alive even if another thread empties the list. */
    PyObject *tuple = py_keep(call, PySequence_Tuple(object));
    size_t size = tuple ? (size_t)PyTuple_Size(tuple) : 0;
    PyObject **items = py_alloc(call, size, sizeof(PyObject *));
    for (; items && *count < size; ++*count)
        items[*count] = PyTuple_GetItem(tuple, (Py_ssize_t)*count);
    return items;
}

void py_unpack(py_call *call, PyObject *tuple, size_t count, PyObject **items)
{
    if (!call->failed && (!PyTuple_Check(tuple) || (size_t)PyTuple_Size(tuple) != count))
        py_keep(call, PyErr_Format(PyExc_TypeError, "expected a tuple of %zu items", count));
    for (size_t i = 0; i < count; i++)
        items[i] = call->failed ? Py_None : PyTuple_GetItem(tuple, (Py_ssize_t)i);
}

const char *const *py_optional_texts(py_call *call, PyObject *object, const char *name,
                                     size_t *count)
{
    PyObject *const *items = py_items(call, object, count);
    const char **texts = items ? py_alloc(call, *count, sizeof *texts) : NULL;
    for (size_t i = 0; texts && i < *count; i++)
        texts[i] = py_text(call, items[i], name);
    if (call->failed)
        *count = 0;
    return texts;
}

const char *const *py_texts(py_call *call, PyObject *object, const char *name, size_t *count)
{
    const char *const *texts = py_optional_texts(call, object, name, count);
    for (size_t i = 0; i < *count && !call->failed; i++) {
        if (!texts[i])
            refuse(call, Py_None, name, "text");
    }
    return texts;
}

static PyObject *new_string(const char *text)
{
    if (!text)
        return Py_NewRef(Py_None);
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *py_string(py_call *call, const char *text)
{
    return call->failed ? NULL : py_keep(call, new_string(text));
}

PyObject *py_strings(py_call *call, const char *const *texts, size_t count)
{
    if (call->failed || !texts)
        return Py_None;
    PyObject *tuple = py_keep(call, PyTuple_New((Py_ssize_t)count));
    for (size_t i = 0; i < count && !call->failed; i++) {
        PyObject *text = new_string(texts[i]);
        call->failed = !text || PyTuple_SetItem(tuple, (Py_ssize_t)i, text) != 0;
    }
    return call->failed ? NULL : tuple;
}

PyObject *py_list(py_call *call)
{
    return call->failed ? NULL : py_keep(call, PyList_New(0));
}

void py_append(py_call *call, PyObject *list, PyObject *item)
{
    call->failed = call->failed || !item || PyList_Append(list, item) != 0;
    Py_DecRef(item);
}

PyObject *py_take_text(py_call *call, char *text)
{
    py_defer(call, latens_free, text);
    return Py_XNewRef(py_string(call, text));
}

PyObject *py_take_bytes(py_call *call, void *bytes, size_t size)
{
    PyObject *object = call->failed ? NULL : PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    latens_free(bytes);
    return object;
}
