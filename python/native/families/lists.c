/* Nested lists of plain numbers as an array, in a fraction of the time that NumPy takes. */
#include "binding.h"

enum { MOST_DIMS = 8 };

typedef struct filling {
    const py_shape *shape;
    double *next;
    bool has_floats;
} filling;

/* -1 for anything but a list or a tuple. */
static Py_ssize_t length_of(PyObject *items)
{
    return PyList_CheckExact(items)    ? PyList_Size(items)
           : PyTuple_CheckExact(items) ? PyTuple_Size(items)
                                       : -1;
}

static PyObject *item_of(PyObject *items, Py_ssize_t i)
{
    return PyList_CheckExact(items) ? PyList_GetItem(items, i) : PyTuple_GetItem(items, i);
}

static bool add_number(filling *to, PyObject *item)
{
    if (PyFloat_CheckExact(item)) {
        *to->next++ = PyFloat_AsDouble(item);
        return to->has_floats = true;
    }
    if (!PyLong_CheckExact(item))
        return false;
    const long long most_exact = 1LL << 53;
    int overflow;
    const long long whole = PyLong_AsLongLongAndOverflow(item, &overflow);
    *to->next++ = (double)whole;
    return !overflow && whole >= -most_exact && whole <= most_exact;
}

static bool fill(filling *to, PyObject *items, size_t axis)
{
    const Py_ssize_t count = length_of(items);
    const bool is_last = axis + 1 == to->shape->n_dims;
    bool is_plain = (size_t)count == to->shape->sizes[axis];
    for (Py_ssize_t i = 0; i < count && is_plain; i++)
        is_plain =
            is_last ? add_number(to, item_of(items, i)) : fill(to, item_of(items, i), axis + 1);
    return is_plain;
}

/* What np.asarray gives, or None for whatever else there is than full rows of ints and floats. */
static PyObject *as_numbers(py_call *call, PyObject *const *args)
{
    py_shape shape = {0};
    PyObject *first = args[0];
    for (; shape.n_dims < MOST_DIMS && length_of(first) > 0; first = item_of(first, 0))
        shape.sizes[shape.n_dims++] = (size_t)length_of(first);
    if (!shape.n_dims || !(PyFloat_CheckExact(first) || PyLong_CheckExact(first)))
        return NULL;
    const py_array floats = py_floats(call, &shape);
    if (call->failed && PyErr_ExceptionMatches(PyExc_MemoryError)) {
        /* The shape is only that of the first rows. */
        PyErr_Clear();
        call->failed = false;
    }
    const double *values = floats.values;
    filling to = {&shape, floats.values, false};
    if (!values || !fill(&to, args[0], 0))
        return NULL;
    if (to.has_floats)
        return Py_NewRef(floats.object);
    const py_array wholes = py_output(call, LATENS_INT64, &shape);
    for (size_t i = 0; i < wholes.size; i++)
        ((int64_t *)wholes.values)[i] = (int64_t)values[i];
    return Py_NewRef(wholes.object);
}

const py_function py_family_lists[] = {
    {"as_numbers", 1, as_numbers},
    {0},
};
