/* A latens._table.Table as a latens_table that points into its arrays. */
#include "binding.h"

#include <string.h>

/* Only this machine's byte order gets here. */
static latens_type column_type(py_call *call, const Py_buffer *view)
{
    char code = view->format[view->format[0] == '=' || view->format[0] == '^'];
    int halvings = (view->itemsize < 8) + (view->itemsize < 4) + (view->itemsize < 2);
    if (code == 'd' || code == 'f')
        return (latens_type)(LATENS_FLOAT64 + halvings);
    if (code && strchr("bhilq", code))
        return (latens_type)(LATENS_INT64 + halvings);
    if (!code || !strchr("?BHILQ", code))
        py_fail(call, LATENS_INPUT, "a column has the type \"%s\", not numbers", view->format);
    return (latens_type)(LATENS_UINT64 + halvings);
}

/* Returns the number of rows. */
static size_t view_values(py_call *call, const Py_buffer *view, latens_column *column)
{
    if (view && view->ndim != 1)
        py_fail(call, LATENS_INPUT, "a column has %d axes, but needs one", view->ndim);
    if (!view || call->failed)
        return 0;
    column->type = column_type(call, view);
    column->values = view->buf;
    column->stride = view->strides[0] == view->itemsize ? 0 : view->strides[0];

    /* The library can read neither a broadcast value (to it, stride 0 means contiguous) nor values
     * off their alignment, as the fields of a packed record are. */
    uintptr_t low_bits = (uintptr_t)view->itemsize - 1;
    if (view->strides[0] == 0 || ((uintptr_t)view->buf | (uintptr_t)view->strides[0]) & low_bits) {
        void *copy = py_alloc(call, (size_t)view->len, 1);
        call->failed = !copy || PyBuffer_ToContiguous(copy, view, view->len, 'C') != 0;
        column->values = copy;
        column->stride = 0;
    }
    return (size_t)view->shape[0];
}

static void view_column(py_call *call, PyObject *object, size_t n_rows, latens_column *column)
{
    enum { NAME, VALUES, LABELS, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    column->name = py_text(call, fields[NAME], "a column's name");
    column->labels = py_optional_texts(call, fields[LABELS], "a value", &column->n_labels);
    size_t found = view_values(call, py_view(call, fields[VALUES]), column);
    if (found != n_rows)
        py_fail(call, LATENS_INPUT, "a column has %zu rows instead of %zu", found, n_rows);
}

static void view_rows(py_call *call, PyObject *object, latens_table *table)
{
    enum { COUNT, LENGTHS, ORDER, INDEX, KEYS, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    table->n_rows = py_size(call, fields[COUNT], "the number of rows");
    if (fields[LENGTHS] != Py_None) {
        py_array lengths = py_input(call, fields[LENGTHS], PY_SIZE_TYPE, NULL, "lengths");
        table->lengths = lengths.values;
        table->n_sequences = lengths.size;
    }
    if (fields[ORDER] != Py_None && !call->row_order) {
        py_array order = py_input(call, fields[ORDER], PY_SIZE_TYPE, NULL, "order");
        call->row_order = order.values;
        call->n_ordered_rows = order.size;
    }
}

/* One column, or an aligned matrix of them that has a row for each row. */
static latens_table view_array(py_call *call, PyObject *array)
{
    const Py_buffer *view = py_view(call, array);
    const bool is_matrix = view && view->ndim == 2;
    latens_table table = {.n_columns = is_matrix ? (size_t)view->shape[1] : 1, .n_sequences = 1};
    latens_column *columns = py_alloc(call, table.n_columns, sizeof *columns);
    if (!columns)
        return table;
    table.columns = columns;
    table.n_rows = is_matrix ? (size_t)view->shape[0] : view_values(call, view, columns);
    for (Py_ssize_t i = 0; is_matrix && i < view->shape[1]; i++)
        columns[i] =
            (latens_column){.type = column_type(call, view),
                            .values = (const char *)view->buf + i * view->strides[1],
                            .stride = view->strides[0] == view->itemsize ? 0 : view->strides[0]};
    return table;
}

latens_table py_table(py_call *call, PyObject *object)
{
    if (!PyTuple_Check(object))
        return view_array(call, object);
    latens_table table = {.n_sequences = 1};
    enum { COLUMNS, ROWS, CODES, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    view_rows(call, fields[ROWS], &table);
    table.codes = py_switch(call, fields[CODES], "codes");
    PyObject *const *items = py_items(call, fields[COLUMNS], &table.n_columns);
    latens_column *columns = py_alloc(call, table.n_columns, sizeof *columns);
    for (size_t i = 0; columns && i < table.n_columns; i++)
        view_column(call, items[i], table.n_rows, &columns[i]);
    table.columns = columns;
    return table;
}

const latens_table *py_optional_table(py_call *call, PyObject *object)
{
    latens_table *table = object == Py_None ? NULL : py_alloc(call, 1, sizeof *table);
    if (table)
        *table = py_table(call, object);
    return table;
}
