/* What a family's bindings are written with.
 *
 * A binding gets a py_call, which owns every buffer, object and allocation that the functions here
 * hand out, until the binding returns. Failure is sticky: once `failed` is set, with a Python
 * exception, they all do nothing and return zeros, PY_RUN skips the library, and whatever the
 * binding returns is dropped. So a binding is straight-line code, which checks `failed` only before
 * it follows a pointer itself. */
#ifndef LATENS_PYTHON_BINDING_H
#define LATENS_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <latens/latens.h>

enum { PY_MOST_DIMS = 32, PY_SCRATCH_BYTES = 1024 };

typedef struct py_call {
    bool failed;
    latens_error error;
    /* Private to call.c, handles.c and table.c. */
    struct py_deferred *deferred;
    PyThreadState *thread;
    struct py_call *outer; /* the call from whose callback this one was made */
    const void *filter;
    latens_monitor outer_monitor;
    PyObject *watcher; /* of progress, from the first poll on */
    const size_t *row_order;
    size_t n_ordered_rows;
    size_t scratch_used;
    _Alignas(max_align_t) char scratch[PY_SCRATCH_BYTES];
} py_call;

/* families/<name>.c defines `const py_function py_family_<name>[]`, ended by {0}. Arguments are
 * positional. `run` returns a new reference (usually from Py_BuildValue), or NULL for None. */
typedef struct py_function {
    const char *name;
    size_t n_args;
    PyObject *(*run)(py_call *call, PyObject *const *args);
} py_function;

PyObject *py_invoke(const py_function *function, PyObject *const *args);

/* ---- Calling the library ---- */

/* Evaluates a library call, which is given &call->error, without the GIL and watching for Ctrl-C,
 * and turns its status into an exception. True when all is well. */
#define PY_RUN(call, status) (py_start(call) ? py_finish(call, status) : false)
bool py_start(py_call *call);
bool py_finish(py_call *call, latens_status status);

/* A callback from the library, on the calling thread, brackets its use of Python with these. When
 * it leaves `failed` set and stops the job, its exception is the one that the caller sees. */
void py_enter_python(py_call *call);
void py_leave_python(py_call *call);
/* The call whose PY_RUN this thread is in, for a callback that is not given it. */
py_call *py_running(void);

/* Raises the exception of `status`, with a printf message. */
void py_fail(py_call *call, latens_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* ---- Ownership ---- */

/* Zeroed memory; NULL only on failure. */
void *py_alloc(py_call *call, size_t count, size_t size);
/* Calls release(item), with the GIL, when the call ends; at once if the call has failed. */
void py_defer(py_call *call, void (*release)(void *item), void *item);
/* Takes over a new reference and lends it back. NULL fails the call. */
PyObject *py_keep(py_call *call, PyObject *object);

/* A library handle inside a Python object. `owner` is NULL, or is kept alive as long. */
typedef struct py_kind {
    const char *name;
    void (*destroy)(void *handle);
} py_kind;
PyObject *py_wrap(py_call *call, const py_kind *kind, void *handle, PyObject *owner);
/* The same for a handle that is a part of `owner`, and so is not destroyed. */
PyObject *py_wrap_part(py_call *call, const py_kind *kind, const void *handle, PyObject *owner);
void *py_unwrap(py_call *call, const py_kind *kind, PyObject *object);
/* For a handle that calls change. A Python lock keeps other threads out; this refuses a callback or
 * a signal handler that has interrupted a call on the same handle. */
void *py_unwrap_filter(py_call *call, const py_kind *kind, PyObject *object);

/* ---- Arguments. `name` is the user's word for one, for messages. ---- */

size_t py_size(py_call *call, PyObject *object, const char *name);
double py_double(py_call *call, PyObject *object, const char *name);
/* These two give `fallback` for None or NULL. */
size_t py_size_or(py_call *call, PyObject *object, const char *name, size_t fallback);
double py_double_or(py_call *call, PyObject *object, const char *name, double fallback);
/* False for NULL. Text is refused, since "no" would be true. */
bool py_switch(py_call *call, PyObject *object, const char *name);
/* The same for one that the package has set itself. */
static inline bool py_bool(py_call *call, PyObject *object)
{
    return py_switch(call, object, "a switch");
}
/* Clears an exception that a bad value may have caused. Ctrl-C and a lack of memory stay, fail the
 * call and give false. */
bool py_dismiss_error(py_call *call);
/* The value under `name` in a dict; NULL where that is absent or None. */
PyObject *py_entry(py_call *call, PyObject *dict, const char *name);
/* Likewise, as a number. */
size_t py_size_in(py_call *call, PyObject *dict, const char *name, size_t fallback);
double py_double_in(py_call *call, PyObject *dict, const char *name, double fallback);
/* Each of these four gives NULL for None. Only the third takes None among its items. */
const char *py_text(py_call *call, PyObject *object, const char *name);
const char *const *py_texts(py_call *call, PyObject *object, const char *name, size_t *count);
const char *const *py_optional_texts(py_call *call, PyObject *object, const char *name,
                                     size_t *count);
PyObject *const *py_items(py_call *call, PyObject *object, size_t *count);
/* A str, bytes or os.PathLike. */
const char *py_path(py_call *call, PyObject *object);
/* Copies the items of a tuple of `count` items; after a failure they are all None. */
void py_unpack(py_call *call, PyObject *tuple, size_t count, PyObject **items);

/* A latens._table.Table, or a plain 1-D array (see latens._table.as_native). Rows in the call's
 * errors are then numbered as the user gave them, even where `by` has regrouped them. */
latens_table py_table(py_call *call, PyObject *object);
/* NULL for None. */
const latens_table *py_optional_table(py_call *call, PyObject *object);

/* ---- Arrays ---- */

#define PY_SIZE_TYPE (sizeof(size_t) == 8 ? LATENS_UINT64 : LATENS_UINT32)

typedef struct py_shape {
    size_t n_dims;
    size_t sizes[PY_MOST_DIMS];
} py_shape;
#define PY_SHAPE(...) (&(py_shape){sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), {__VA_ARGS__}})

typedef struct py_array {
    PyObject *object; /* None when there is no array */
    void *values;     /* row-major; NULL when there is no array */
    size_t size;
    py_shape shape;
} py_array;

/* Anything array-like, as contiguous values of `type`, copied only if need be; None gives no array.
 * A `shape` that is not NULL is insisted on. Do not write to the values. */
py_array py_input(py_call *call, PyObject *object, latens_type type, const py_shape *shape,
                  const char *name);
/* A new NumPy array, not initialised; no array when `shape` is NULL. */
py_array py_output(py_call *call, latens_type type, const py_shape *shape);
static inline py_array py_floats(py_call *call, const py_shape *shape)
{
    return py_output(call, LATENS_FLOAT64, shape);
}
/* A new NumPy array with a copy of `values`. */
PyObject *py_copy(py_call *call, const void *values, latens_type type, const py_shape *shape);
/* A view of any object's buffer, with strides and format; NULL on failure. */
const Py_buffer *py_view(py_call *call, PyObject *object);

/* ---- Results, lent like the rest: pass them to Py_BuildValue as "O" ---- */

/* None for NULL. Bytes that are not UTF-8 are replaced. */
PyObject *py_string(py_call *call, const char *text);
/* These two take over what the library allocated, and return a new reference, as a binding does. */
PyObject *py_take_text(py_call *call, char *text);
PyObject *py_take_bytes(py_call *call, void *bytes, size_t size);
/* A tuple of str; None for NULL. */
PyObject *py_strings(py_call *call, const char *const *texts, size_t count);
PyObject *py_list(py_call *call);
/* Appends a new reference, which it takes over. */
void py_append(py_call *call, PyObject *list, PyObject *item);

#endif
