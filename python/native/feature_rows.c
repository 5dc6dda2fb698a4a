/* Each function here returns false once the call has failed. */
#include "feature_rows.h"

#include <string.h>

enum { MOST_DEPTH = 32 };

typedef struct builder {
    py_call *call;
    latens_crf_data *data;
    size_t sequence, row, depth;
    char *name; /* the keys on the way down, joined by colons */
    size_t length, capacity;
} builder;

static bool accept(builder *b, latens_status status)
{
    if (status)
        py_fail(b->call, status, "sequence %zu, row %zu: %s", b->sequence, b->row,
                b->call->error.message);
    return !status;
}

static bool refuse(builder *b, PyObject *object, const char *rule)
{
    if (!py_dismiss_error(b->call))
        return false;
    PyObject *shown = py_keep(b->call, PyObject_ASCII(object));
    py_fail(b->call, LATENS_INPUT, "sequence %zu, row %zu: found %.80s, but %s", b->sequence,
            b->row, shown ? PyUnicode_AsUTF8AndSize(shown, NULL) : "", rule);
    return false;
}

static bool is_text(PyObject *object)
{
    return PyUnicode_CheckExact(object) || PyUnicode_Check(object) || PyBytes_Check(object);
}

static const char *chars_of(builder *b, PyObject *object, size_t *length)
{
    Py_ssize_t size = 0;
    char *bytes = NULL;
    const char *chars = NULL;
    if (PyUnicode_CheckExact(object) || PyUnicode_Check(object))
        chars = PyUnicode_AsUTF8AndSize(object, &size);
    else if (PyBytes_AsStringAndSize(object, &bytes, &size) == 0)
        chars = bytes;
    if (!chars)
        refuse(b, object, "a name must be text that UTF-8 can hold");
    *length = (size_t)size;
    return chars;
}

/* Adds a key to the name, and a colon for whatever may follow it. */
static inline bool extend_name(builder *b, PyObject *key)
{
    size_t length;
    const char *chars = chars_of(b, key, &length);
    if (!chars)
        return false;
    if (b->length + length + 1 > b->capacity) {
        b->capacity = 2 * (b->length + length + 1);
        char *larger = py_alloc(b->call, b->capacity, 1);
        if (!larger)
            return false;
        b->name = memcpy(larger, b->name, b->length);
    }
    memcpy(b->name + b->length, chars, length);
    b->length += length + 1;
    b->name[b->length - 1] = ':';
    return true;
}

static bool add_name(builder *b, double value)
{
    return accept(b, latens_crf_data_add(b->data, b->name, b->length - 1, value, &b->call->error));
}

static bool add_features(builder *b, PyObject *features);

/* NumPy's numbers and pandas' NA and NaT have types of their own. */
static bool add_other_value(builder *b, PyObject *value)
{
    double number = PyFloat_AsDouble(value);
    if (number != -1 || !PyErr_Occurred())
        return add_name(b, number);
    PyObject *type = py_dismiss_error(b->call) ? PyType_GetName(Py_TYPE(value)) : NULL;
    if (!type)
        return py_keep(b->call, NULL);
    const bool missing = (PyUnicode_CompareWithASCIIString(type, "NAType") == 0 ||
                          PyUnicode_CompareWithASCIIString(type, "NaTType") == 0);
    Py_XDECREF(type);
    return missing || add_features(b, value);
}

static bool add_value(builder *b, PyObject *value)
{
    if (value == Py_True || value == Py_False)
        return add_name(b, value == Py_True);
    if (PyFloat_CheckExact(value))
        return add_name(b, PyFloat_AsDouble(value));
    if (is_text(value))
        return extend_name(b, value) && add_name(b, 1);
    if (value == Py_None)
        return true;
    Py_INCREF(value); /* its own methods may run, and change the dict that holds it */
    bool added = PyDict_Check(value) || PyList_Check(value) ? add_features(b, value)
                                                            : add_other_value(b, value);
    Py_DECREF(value);
    return added;
}

/* Calls `add` on each item of an iterable that is not text. */
static bool add_each(builder *b, PyObject *items, bool (*add)(builder *, PyObject *),
                     const char *rule)
{
    PyObject *iterator = is_text(items) ? NULL : PyObject_GetIter(items);
    if (!iterator)
        return refuse(b, items, rule);
    bool added = true;
    for (PyObject *item; added && (item = PyIter_Next(iterator));) {
        added = add(b, item);
        Py_DECREF(item);
    }
    Py_DECREF(iterator);
    if (added && PyErr_Occurred())
        py_keep(b->call, NULL);
    return !b->call->failed;
}

static bool add_listed(builder *b, PyObject *name)
{
    const size_t length = b->length;
    const bool added = extend_name(b, name) && add_name(b, 1);
    b->length = length;
    return added;
}

static bool add_dict(builder *b, PyObject *dict)
{
    const size_t length = b->length;
    PyObject *key, *value;
    bool added = true;
    for (Py_ssize_t at = 0; added && PyDict_Next(dict, &at, &key, &value); b->length = length)
        added = extend_name(b, key) && add_value(b, value);
    return added;
}

/* Iterating over a mapping that is no dict would drop its values. */
static bool add_mapping(builder *b, PyObject *mapping)
{
    PyObject *dict = PyObject_CallFunctionObjArgs((PyObject *)&PyDict_Type, mapping, NULL);
    const bool added = dict ? add_dict(b, dict) : py_keep(b->call, NULL) != NULL;
    Py_XDECREF(dict);
    return added;
}

static bool has_keys(builder *b, PyObject *features)
{
    PyObject *keys = PyObject_GetAttrString(features, "keys");
    Py_XDECREF(keys);
    return py_dismiss_error(b->call) && keys;
}

static bool add_features(builder *b, PyObject *features)
{
    if (b->depth == MOST_DEPTH)
        return refuse(b, features, "features are nested too deeply");
    bool added;
    b->depth++;
    if (PyDict_CheckExact(features))
        added = add_dict(b, features);
    else if (!PyList_Check(features) && has_keys(b, features))
        added = add_mapping(b, features);
    else
        added = !b->call->failed &&
                add_each(b, features, add_listed, "features are a dict, or a list of names");
    b->depth--;
    return added;
}

static bool end_row(builder *b, PyObject *label)
{
    size_t length = 0;
    if (PyList_Check(label) || PyTuple_Check(label))
        return refuse(
            b, label,
            "a row has one label; in sentences, give each word a dict or list of features");
    const char *chars = label == Py_None ? NULL : chars_of(b, label, &length);
    return !b->call->failed &&
           accept(b, latens_crf_data_end_row(b->data, chars, length, &b->call->error));
}

/* `labels` is None, or a tuple of text and None. */
static void add_sequence(builder *b, PyObject *sequence, PyObject *labels)
{
    b->row = 0;
    PyObject *rows =
        is_text(sequence) || PyDict_Check(sequence) ? NULL : PySequence_Tuple(sequence);
    if (!rows) {
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_TypeError))
            py_keep(b->call, NULL);
        else
            refuse(b, sequence, "a sequence is a list of rows");
        return;
    }
    const Py_ssize_t n_rows = PyTuple_Size(rows);
    if (labels != Py_None && PyTuple_Size(labels) != n_rows)
        py_fail(b->call, LATENS_INPUT, "sequence %zu has %zd rows but %zd labels", b->sequence,
                n_rows, PyTuple_Size(labels));
    for (Py_ssize_t t = 0; t < n_rows && !b->call->failed; t++, b->row++) {
        if (add_features(b, PyTuple_GetItem(rows, t)))
            end_row(b, labels == Py_None ? labels : PyTuple_GetItem(labels, t));
    }
    Py_DECREF(rows);
    if (!b->call->failed)
        accept(b, latens_crf_data_end_sequence(b->data, &b->call->error));
}

/* The argument yields a sequence and its labels at a time. */
static bool add_pair(builder *b, PyObject *pair)
{
    PyObject *items[2];
    py_unpack(b->call, pair, 2, items);
    if (!b->call->failed)
        add_sequence(b, items[0], items[1]);
    b->sequence++;
    if (!b->call->failed && PyErr_CheckSignals() < 0)
        py_keep(b->call, NULL);
    return !b->call->failed;
}

void py_add_sequences(py_call *call, latens_crf_data *data, PyObject *pairs)
{
    char name[256];
    builder b = {.call = call, .data = data, .name = name, .capacity = sizeof name};
    if (!call->failed)
        add_each(&b, pairs, add_pair, "the data is a list of sequences");
}
