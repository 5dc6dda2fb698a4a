/* Bindings of core.h and table.h. */
#include "binding.h"

#include <string.h>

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
    return PyLong_FromUnsignedLongLong(py_size_or(call, args[0], "seed", latens_default_seed()));
}

static PyObject *find_column(py_call *call, PyObject *const *args)
{
    size_t n_names, position = 0;
    const char *name = py_text(call, args[0], "a column's name");
    const char *const *names = py_optional_texts(call, args[1], "a column's name", &n_names);
    PY_RUN(call, latens_find_column(name, names, n_names, &position, &call->error));
    return PyLong_FromSize_t(position);
}

static PyObject *find_columns(py_call *call, PyObject *const *args)
{
    size_t n_wanted, n_names;
    const char *const *wanted = py_texts(call, args[0], "a column's name", &n_wanted);
    const char *const *names = py_optional_texts(call, args[1], "a column's name", &n_names);
    size_t *positions = py_alloc(call, n_wanted, sizeof *positions);
    PY_RUN(call, latens_find_columns(wanted, n_wanted, names, n_names, positions, &call->error));
    PyObject *found = py_list(call);
    for (size_t i = 0; i < n_wanted && !call->failed; i++)
        py_append(call, found, PyLong_FromSize_t(positions[i]));
    return Py_XNewRef(found);
}

/* The weights have the shape (outer, n, inner). */
static PyObject *normalize(py_call *call, PyObject *const *args)
{
    const py_array weights = py_input(call, args[0], LATENS_FLOAT64, NULL, "weights");
    const size_t *sizes = weights.shape.sizes;
    const bool logs = py_switch(call, args[1], "log");
    const py_array out = py_floats(call, &weights.shape);
    const py_array totals = py_floats(call, PY_SHAPE(sizes[0], sizes[2]));
    PY_RUN(call, latens_normalize(weights.values, sizes[0], sizes[1], sizes[2], logs, out.values,
                                  totals.values, &call->error));
    return Py_BuildValue("OO", out.object, totals.object);
}

/* Distinct objects in a list, and a hash table of their places that is at most half full. A
 * dict takes twice as long, in reads that miss the cache and in boxing the places. */
struct catalogue {
    PyObject *distinct;
    struct entry {
        Py_hash_t hash;
        PyObject *item;
        int64_t position;
    } * entries;
    size_t count, mask;
};

/* While it fits in the cache, a table is kept emptier, so that few searches take a second step. */
enum { MOST_SPARSE = 1 << 15 };

static size_t home_of(const struct catalogue *seen, Py_hash_t hash)
{
    return (size_t)((uint64_t)hash * 0x9E3779B97F4A7C15U >> 32) & seen->mask;
}

static void enlarge(py_call *call, struct catalogue *seen)
{
    const struct catalogue old = *seen;
    seen->mask = 2 * old.mask + 1;
    seen->entries = py_alloc(call, seen->mask + 1, sizeof *seen->entries);
    for (size_t i = 0; old.entries && seen->entries && i <= old.mask; i++) {
        if (!old.entries[i].item)
            continue;
        size_t slot = home_of(seen, old.entries[i].hash);
        while (seen->entries[slot].item)
            slot = (slot + 1) & seen->mask;
        seen->entries[slot] = old.entries[i];
    }
}

static bool are_equal(py_call *call, PyObject *a, PyObject *b)
{
    if (PyUnicode_CheckExact(a) && PyUnicode_CheckExact(b))
        return a == b || !PyUnicode_Compare(a, b);
    const int equal = PyObject_RichCompareBool(a, b, Py_EQ);
    call->failed |= equal < 0;
    return equal;
}

/* The item's position among those seen, which it joins if it is new; -1 for NaN. */
static int64_t position_of(py_call *call, struct catalogue *seen, PyObject *item)
{
    if (!PyUnicode_CheckExact(item) && PyFloat_Check(item) && isnan(PyFloat_AsDouble(item)))
        return -1;
    const Py_hash_t hash = PyObject_Hash(item);
    call->failed = hash == -1;
    if (!seen->entries || (seen->mask < MOST_SPARSE ? 8 : 2) * seen->count > seen->mask)
        enlarge(call, seen);
    if (call->failed)
        return -1;
    size_t slot = home_of(seen, hash);
    for (; seen->entries[slot].item && !call->failed; slot = (slot + 1) & seen->mask) {
        if (seen->entries[slot].hash == hash && are_equal(call, seen->entries[slot].item, item))
            return seen->entries[slot].position;
    }
    call->failed = call->failed || PyList_Append(seen->distinct, item) != 0;
    seen->entries[slot] = (struct entry){hash, item, (int64_t)seen->count};
    return (int64_t)seen->count++;
}

/* The items of a list, or in place those of an array of objects with one axis. */
static const char *objects_of(py_call *call, PyObject *column, size_t *count, ptrdiff_t *stride)
{
    *stride = sizeof(PyObject *);
    if (!PyObject_CheckBuffer(column))
        return (const char *)py_items(call, column, count);
    const Py_buffer *view = py_view(call, column);
    if (view && (view->ndim != 1 || strcmp(view->format, "O") != 0))
        py_fail(call, LATENS_INPUT, "expected an array of objects with one axis");
    *count = view && !call->failed ? (size_t)view->shape[0] : 0;
    *stride = *count ? view->strides[0] : 0;
    return *count ? view->buf : NULL;
}

static PyObject *object_at(const char *items, ptrdiff_t stride, size_t i)
{
    void *item;
    memcpy(&item, items + (ptrdiff_t)i * stride, sizeof item);
    return item ? item : Py_None;
}

/* A column is mostly the same few objects over and over, which are known by their addresses. */
static PyObject *factorize(py_call *call, PyObject *const *args)
{
    enum { REMEMBERED = 61, AHEAD = 16 };
    struct {
        const PyObject *item;
        int64_t position;
    } recent[REMEMBERED] = {{0}};
    size_t count;
    ptrdiff_t stride;
    const char *items = objects_of(call, args[0], &count, &stride);
    const py_array codes = py_output(call, LATENS_INT64, PY_SHAPE(count));
    struct catalogue seen = {.distinct = py_list(call), .mask = 31};
    for (size_t i = 0; i < count && !call->failed; i++) {
        PyObject *item = object_at(items, stride, i);
        size_t slot = (uintptr_t)item % REMEMBERED;
        if (recent[slot].item != item) {
            __builtin_prefetch(object_at(items, stride, i + AHEAD < count ? i + AHEAD : i));
            recent[slot].item = Py_NewRef(item); /* whose __eq__ might change the array */
            recent[slot].position = position_of(call, &seen, item);
            Py_DECREF(item);
        }
        ((int64_t *)codes.values)[i] = recent[slot].position;
    }
    return call->failed ? NULL : PyTuple_Pack(2, codes.object, seen.distinct);
}

/* The rows that have each code from 0 to n - 1, by a counting sort: their numbers, and their order,
 * or None if they are in it already. */
static PyObject *group(py_call *call, PyObject *const *args)
{
    const py_array array = py_input(call, args[0], LATENS_INT64, NULL, "codes");
    const int64_t *codes = array.values;
    const size_t n = py_size(call, args[1], "n");
    size_t *starts = py_alloc(call, n + 1, sizeof *starts);
    bool in_order = true;
    for (size_t i = 0; i < array.size && !call->failed; i++) {
        if ((uint64_t)codes[i] >= n)
            py_fail(call, LATENS_INPUT, "a code is out of range");
        else
            starts[codes[i] + 1]++;
        in_order &= !i || codes[i - 1] <= codes[i];
    }
    const py_array lengths = py_output(call, LATENS_UINT64, PY_SHAPE(n));
    const py_array order = py_output(call, LATENS_UINT64, in_order ? NULL : PY_SHAPE(array.size));
    if (call->failed)
        return NULL;
    for (size_t k = 0; k < n; k++) {
        ((uint64_t *)lengths.values)[k] = starts[k + 1];
        starts[k + 1] += starts[k];
    }
    for (size_t i = 0; i < order.size; i++)
        ((uint64_t *)order.values)[starts[codes[i]]++] = i;
    return PyTuple_Pack(2, lengths.object, order.object);
}

const py_function py_family_core[] = {
    {"version", 0, version},
    {"simd", 0, simd},
    {"threads", 0, threads},
    {"set_threads", 1, set_threads},
    {"seed", 1, seed},
    {"find_column", 2, find_column},
    {"find_columns", 2, find_columns},
    {"normalize", 2, normalize},
    {"factorize", 1, factorize},
    {"group", 2, group},
    {0},
};
