/* Bindings of labels.h. */
#include "binding.h"

#include <string.h>

/* Whatever is not text in C's sense is no twin, as the empty label is none. */
static const char *text_or_empty(PyObject *item)
{
    Py_ssize_t length = 0;
    const char *text = PyUnicode_Check(item) ? PyUnicode_AsUTF8AndSize(item, &length) : "";
    if (!text)
        PyErr_Clear();
    return text && strlen(text) == (size_t)length ? text : "";
}

static PyObject *find_twins(py_call *call, PyObject *const *args)
{
    size_t count;
    PyObject *const *items = py_items(call, args[0], &count);
    const char **texts = py_alloc(call, count, sizeof *texts);
    for (size_t i = 0; texts && i < count; i++)
        texts[i] = text_or_empty(items[i]);
    latens_twins twins = {0};
    if (!PY_RUN(call, latens_find_twins(texts, count, &twins, &call->error)) || !twins.first)
        return NULL;
    return Py_BuildValue("sss", twins.first, twins.second, twins.difference);
}

static PyObject *find_ids(py_call *call, PyObject *const *args)
{
    size_t n_ids, n_wanted;
    const char *const *ids = py_texts(call, args[0], "an id", &n_ids);
    const char *noun = py_text(call, args[1], "noun");
    const char *const *wanted = py_texts(call, args[2], "an id", &n_wanted);
    const py_array positions = py_output(call, LATENS_INT64, PY_SHAPE(n_wanted));
    PY_RUN(call,
           latens_find_ids(ids, n_ids, noun, wanted, n_wanted, positions.values, &call->error));
    return Py_NewRef(positions.object);
}

const py_function py_family_labels[] = {
    {"find_twins", 1, find_twins},
    {"find_ids", 3, find_ids},
    {0},
};
