/* Bindings of order.h. */
#include "binding.h"

#include <string.h>

static PyObject *names_times(py_call *call, PyObject *const *args)
{
    const char *name = py_text(call, args[0], "a column's name");
    return PyLong_FromLong(name ? latens_names_times(name) : LATENS_NOT_TIMES);
}

static PyObject *names_series(py_call *call, PyObject *const *args)
{
    const char *name = py_text(call, args[0], "a column's name");
    return PyBool_FromLong(name && latens_names_series(name));
}

static PyObject *is_date(py_call *call, PyObject *const *args)
{
    const char *text = py_text(call, args[0], "a time");
    return PyBool_FromLong(text && latens_is_date(text, strlen(text)));
}

static PyObject *is_unread_time(py_call *call, PyObject *const *args)
{
    const char *name = py_text(call, args[0], "a column's name");
    const char *text = py_text(call, args[1], "a time");
    return PyBool_FromLong(name && text && latens_is_unread_time(name, text, strlen(text)));
}

/* Numbers, or a list of objects, or Arrow's text: bytes, and the offsets that divide them. */
typedef struct times {
    const double *numbers;
    PyObject *objects;
    const char *chars;
    const int64_t *offsets;
} times;

static times view_times(py_call *call, PyObject *object, size_t n_rows)
{
    if (PyList_Check(object))
        return (times){.objects = object};
    if (!PyTuple_Check(object))
        return (times){
            .numbers = py_input(call, object, LATENS_FLOAT64, PY_SHAPE(n_rows), "times").values};
    PyObject *parts[2];
    py_unpack(call, object, 2, parts);
    return (times){
        .chars = py_input(call, parts[0], LATENS_UINT8, NULL, "times").values,
        .offsets = py_input(call, parts[1], LATENS_INT64, PY_SHAPE(n_rows + 1), "offsets").values};
}

/* A date, a period and a number all spell themselves. */
static bool add_object(py_call *call, latens_order *order, PyObject *object)
{
    PyObject *text = object ? PyObject_Str(object) : NULL;
    Py_ssize_t length = 0;
    const char *chars = text ? PyUnicode_AsUTF8AndSize(text, &length) : NULL;
    call->failed = !chars;
    bool follows = chars && latens_order_add_text(order, chars, (size_t)length);
    Py_XDECREF(text);
    return follows;
}

enum { BLOCK = 256 };

static const char *chars_in(const times *all, size_t row, size_t *length)
{
    if (!all->objects) {
        *length = (size_t)(all->offsets[row + 1] - all->offsets[row]);
        return all->chars + all->offsets[row];
    }
    PyObject *object = PyList_GetItem(all->objects, (Py_ssize_t)row);
    Py_ssize_t size = 0;
    const char *chars =
        object && PyUnicode_CheckExact(object) ? PyUnicode_AsUTF8AndSize(object, &size) : NULL;
    if (!chars)
        PyErr_Clear();
    *length = (size_t)size;
    return chars;
}

/* Moves `next` past some of the rows before `end`, or to one at fault, and then returns false. */
static bool add_rows(py_call *call, latens_order *order, const times *all, const size_t *places,
                     size_t *next, size_t end)
{
    const size_t first = *next, most = end - first < BLOCK ? end - first : BLOCK;
    size_t count = 0, lengths[BLOCK];
    if (all->numbers) {
        double numbers[BLOCK];
        for (; count < most; count++)
            numbers[count] = all->numbers[places ? places[first + count] : first + count];
        *next += latens_order_add_many(order, numbers, count);
        return *next == first + count;
    }
    const char *chars[BLOCK];
    while (count < most &&
           (chars[count] =
                chars_in(all, places ? places[first + count] : first + count, &lengths[count])))
        count++;
    if (count) {
        *next += latens_order_add_texts(order, chars, lengths, count);
        return *next == first + count;
    }
    PyObject *object = PyList_GetItem(all->objects, (Py_ssize_t)(places ? places[first] : first));
    *next += add_object(call, order, object);
    return *next > first;
}

/* The times are in the user's order of rows, as is the row that is given, with whether it skips. */
static PyObject *first_early(py_call *call, PyObject *const *args)
{
    latens_order order = {.kind = (latens_times)py_size(call, args[0], "kind")};
    const size_t n_rows = py_size(call, args[1], "the number of rows");
    const times all = view_times(call, args[2], n_rows);
    const py_array cuts = py_input(call, args[3], PY_SIZE_TYPE, NULL, "lengths");
    const size_t *places = py_input(call, args[4], PY_SIZE_TYPE, PY_SHAPE(n_rows), "order").values;
    const size_t *lengths = cuts.values ? cuts.values : &n_rows;
    for (size_t s = 0, next = 0; s < (cuts.values ? cuts.size : 1) && !call->failed; s++) {
        latens_order_restart(&order);
        const size_t end = lengths[s] < n_rows - next ? next + lengths[s] : n_rows;
        while (next < end) {
            if (!add_rows(call, &order, &all, places, &next, end))
                return call->failed
                           ? NULL
                           : Py_BuildValue("(ni)", (Py_ssize_t)(places ? places[next] : next),
                                           latens_order_skipped(&order));
        }
    }
    return NULL;
}

const py_function py_family_order[] = {
    {"names_times", 1, names_times}, {"names_series", 1, names_series},
    {"is_date", 1, is_date},         {"is_unread_time", 2, is_unread_time},
    {"first_early", 5, first_early}, {0},
};
