/* Bindings of crf.h. */
#include "feature_rows.h"

#include <string.h>

static void destroy_model(void *model)
{
    latens_crf_destroy(model);
}

static void destroy_data(void *data)
{
    latens_crf_data_destroy(data);
}

static const py_kind model_kind = {"latens.crf.Model", destroy_model};
static const py_kind data_kind = {"latens.crf.Data", destroy_data};

/* ---- Data ---- */

static latens_crf_data_view view_of(const latens_crf_data *rows)
{
    return rows ? latens_crf_data_describe(rows) : (latens_crf_data_view){0};
}

static PyObject *lengths_of(py_call *call, const latens_crf_data *rows)
{
    const latens_crf_data_view view = view_of(call->failed ? NULL : rows);
    const py_array lengths = py_output(call, LATENS_INT64, PY_SHAPE(view.n_sequences));
    for (size_t i = 0; i < lengths.size; i++)
        ((int64_t *)lengths.values)[i] = (int64_t)view.lengths[i];
    return lengths.object;
}

static PyObject *with_lengths(py_call *call, PyObject *handle, const latens_crf_data *rows)
{
    PyObject *lengths = lengths_of(call, rows);
    return call->failed ? NULL : PyTuple_Pack(2, handle, lengths);
}

static latens_crf_data *empty_data(py_call *call)
{
    latens_crf_data *made = NULL;
    if (latens_crf_data_create(&made, &call->error))
        py_fail(call, call->error.status, "%s", call->error.message);
    return made;
}

static PyObject *data(py_call *call, PyObject *const *args)
{
    latens_crf_data *made = empty_data(call);
    PyObject *handle = py_wrap(call, &data_kind, made, NULL);
    py_add_sequences(call, made, args[0]);
    return with_lengths(call, handle, made);
}

/* Whether each sequence of a list is a list that starts with a dict or a list, or is empty. */
static PyObject *are_plain(py_call *call, PyObject *const *args)
{
    (void)call;
    bool plain = PyList_CheckExact(args[0]);
    for (Py_ssize_t i = 0; plain && i < PyList_Size(args[0]); i++) {
        PyObject *rows = PyList_GetItem(args[0], i);
        plain = PyList_CheckExact(rows);
        PyObject *first = plain && PyList_Size(rows) ? PyList_GetItem(rows, 0) : NULL;
        plain &= !first || PyDict_CheckExact(first) || PyList_CheckExact(first);
    }
    return PyBool_FromLong(plain);
}

/* Takes a handle, or else what `data` does, and then lasts as long as the call. */
static const latens_crf_data *data_of(py_call *call, PyObject *object)
{
    if (PyCapsule_CheckExact(object))
        return py_unwrap(call, &data_kind, object);
    latens_crf_data *made = empty_data(call);
    py_defer(call, destroy_data, made);
    py_add_sequences(call, made, object);
    return call->failed ? NULL : made;
}

static PyObject *read_data(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    latens_crf_data *made = NULL;
    PY_RUN(call, latens_crf_data_read(path, &made, &call->error));
    return with_lengths(call, py_wrap(call, &data_kind, made, NULL), made);
}

/* What a pickle holds: each sequence's rows; each row's features, and its label's length or -1;
 * each feature's length and value (None if all are 1); and each row's names and label as bytes. */
enum { LENGTHS, ROW_SIZES, NAME_LENGTHS, VALUES, TEXT, N_PACKED };

static size_t bytes_of_names(latens_crf_row row)
{
    size_t size = 0;
    for (size_t i = 0; i < row.n_features; i++)
        size += row.name_lengths[i];
    return size;
}

static char *append(char *to, const void *from, size_t size)
{
    return from && size ? (char *)memcpy(to, from, size) + size : to;
}

static PyObject *pack_data(py_call *call, PyObject *const *args)
{
    const latens_crf_data *rows = py_unwrap(call, &data_kind, args[0]);
    const size_t n_rows = view_of(rows).n_rows;
    size_t n_features = 0, n_bytes = 0;
    bool has_values = false;
    for (size_t t = 0; t < n_rows; t++) {
        const latens_crf_row row = latens_crf_data_row(rows, t);
        n_features += row.n_features;
        n_bytes += bytes_of_names(row) + row.label_length;
        has_values = row.values;
    }
    PyObject *lengths = lengths_of(call, rows);
    const py_array sizes = py_output(call, LATENS_INT64, PY_SHAPE(n_rows, 2));
    const py_array names = py_output(call, LATENS_UINT32, PY_SHAPE(n_features));
    const py_array values = py_floats(call, has_values ? PY_SHAPE(n_features) : NULL);
    const py_array text = py_output(call, LATENS_UINT8, PY_SHAPE(n_bytes));
    if (call->failed)
        return NULL;
    int64_t *size = sizes.values;
    char *name = names.values, *value = values.values, *next = text.values;
    for (size_t t = 0; t < n_rows; t++) {
        const latens_crf_row row = latens_crf_data_row(rows, t);
        *size++ = (int64_t)row.n_features;
        *size++ = row.label ? (int64_t)row.label_length : -1;
        name = append(name, row.name_lengths, row.n_features * sizeof(uint32_t));
        value = append(value, row.values, has_values * row.n_features * sizeof(double));
        next = append(append(next, row.names, bytes_of_names(row)), row.label, row.label_length);
    }
    return PyTuple_Pack(N_PACKED, lengths, sizes.object, names.object, values.object, text.object);
}

/* Moves past `count` items of an array, and gives the first. */
static const void *take(py_call *call, py_array *array, size_t count, size_t item_size)
{
    const char *first = array->values;
    if (count > array->size)
        py_fail(call, LATENS_INPUT, "the pickled data is damaged");
    if (call->failed || !first)
        return NULL;
    array->size -= count;
    array->values = (char *)array->values + count * item_size;
    return first;
}

static latens_status unpack_row(py_call *call, py_array *packed, latens_crf_data *made)
{
    const int64_t *sizes = take(call, &packed[ROW_SIZES], 2, sizeof *sizes);
    const size_t count = sizes ? (size_t)sizes[0] : 0;
    const uint32_t *lengths = take(call, &packed[NAME_LENGTHS], count, sizeof *lengths);
    const double *values =
        packed[VALUES].values ? take(call, &packed[VALUES], count, sizeof *values) : NULL;
    latens_status status = LATENS_OK;
    for (size_t i = 0; lengths && i < count && !call->failed && !status; i++) {
        const char *name = take(call, &packed[TEXT], lengths[i], 1);
        if (name)
            status =
                latens_crf_data_add(made, name, lengths[i], values ? values[i] : 1, &call->error);
    }
    const bool known = sizes && sizes[1] >= 0;
    const size_t length = known ? (size_t)sizes[1] : 0;
    const char *label = known ? take(call, &packed[TEXT], length, 1) : NULL;
    return status ? status : latens_crf_data_end_row(made, label, length, &call->error);
}

static PyObject *unpack_data(py_call *call, PyObject *const *args)
{
    static const latens_type types[] = {LATENS_INT64, LATENS_INT64, LATENS_UINT32, LATENS_FLOAT64,
                                        LATENS_UINT8};
    py_array packed[N_PACKED];
    for (size_t i = 0; i < N_PACKED; i++)
        packed[i] = py_input(call, args[i], types[i], NULL, "the pickled data");
    latens_crf_data *made = empty_data(call);
    PyObject *handle = py_wrap(call, &data_kind, made, NULL);
    const int64_t *lengths = packed[LENGTHS].values;
    latens_status status = LATENS_OK;
    for (size_t s = 0; s < packed[LENGTHS].size && !call->failed && !status; s++) {
        for (int64_t t = 0; t < lengths[s] && !call->failed && !status; t++)
            status = unpack_row(call, packed, made);
        status = status ? status : latens_crf_data_end_sequence(made, &call->error);
    }
    if (status)
        py_fail(call, status, "%s", call->error.message);
    return with_lengths(call, handle, made);
}

/* ---- Models ---- */

static latens_crf_parts parts_of(const latens_crf *model)
{
    return model ? latens_crf_describe(model) : (latens_crf_parts){0};
}

static PyObject *create(py_call *call, PyObject *const *args)
{
    latens_crf_parts parts = {0};
    parts.labels = py_texts(call, args[0], "a label", &parts.n_labels);
    parts.transition = py_input(call, args[1], LATENS_FLOAT64,
                                PY_SHAPE(parts.n_labels, parts.n_labels), "transition")
                           .values;
    parts.features = py_texts(call, args[2], "a feature", &parts.n_features);
    parts.starts =
        py_input(call, args[3], LATENS_UINT32, PY_SHAPE(parts.n_features + 1), "starts").values;
    const size_t n_weights = parts.starts ? parts.starts[parts.n_features] : 0;
    parts.weight_labels =
        py_input(call, args[4], LATENS_INT32, PY_SHAPE(n_weights), "labels").values;
    parts.weights = py_input(call, args[5], LATENS_FLOAT64, PY_SHAPE(n_weights), "weights").values;
    latens_crf *model = NULL;
    PY_RUN(call, latens_crf_create(&parts, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &model_kind, model, NULL));
}

static PyObject *chain(py_call *call, PyObject *const *args)
{
    const latens_crf_parts parts = parts_of(py_unwrap(call, &model_kind, args[0]));
    PyObject *labels = py_strings(call, parts.labels, parts.n_labels);
    PyObject *transition =
        py_copy(call, parts.transition, LATENS_FLOAT64, PY_SHAPE(parts.n_labels, parts.n_labels));
    return call->failed ? NULL : Py_BuildValue("OOn", labels, transition, parts.n_features);
}

static PyObject *weights(py_call *call, PyObject *const *args)
{
    const latens_crf_parts parts = parts_of(py_unwrap(call, &model_kind, args[0]));
    const size_t n_weights = parts.starts ? parts.starts[parts.n_features] : 0;
    PyObject *features = py_strings(call, parts.features, parts.n_features);
    PyObject *starts = py_copy(call, parts.starts, LATENS_UINT32, PY_SHAPE(parts.n_features + 1));
    PyObject *labels = py_copy(call, parts.weight_labels, LATENS_INT32, PY_SHAPE(n_weights));
    PyObject *values = py_copy(call, parts.weights, LATENS_FLOAT64, PY_SHAPE(n_weights));
    return call->failed ? NULL : Py_BuildValue("OOOO", features, starts, labels, values);
}

static PyObject *load(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    latens_crf *model = NULL;
    PY_RUN(call, latens_crf_load(path, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &model_kind, model, NULL));
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    const latens_crf *model = py_unwrap(call, &model_kind, args[0]);
    const char *path = py_path(call, args[1]);
    PY_RUN(call, latens_crf_save(model, path, &call->error));
    return NULL;
}

static PyObject *from_text(py_call *call, PyObject *const *args)
{
    const Py_buffer *text = py_view(call, args[0]);
    latens_crf *model = NULL;
    PY_RUN(call, latens_crf_from_text(text->buf, (size_t)text->len, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &model_kind, model, NULL));
}

static PyObject *to_text(py_call *call, PyObject *const *args)
{
    const latens_crf *model = py_unwrap(call, &model_kind, args[0]);
    char *text = NULL;
    const bool made = PY_RUN(call, latens_crf_to_text(model, &text, &call->error));
    py_defer(call, latens_free, text);
    return made && !call->failed ? PyBytes_FromString(text) : NULL;
}

/* ---- Verbs: each takes a model and data ---- */

typedef struct operands {
    const latens_crf *model;
    const latens_crf_data *data;
    size_t n_labels, n_rows, n_sequences;
} operands;

static operands operands_of(py_call *call, PyObject *const *args)
{
    const latens_crf *model = py_unwrap(call, &model_kind, args[0]);
    const latens_crf_data *rows = data_of(call, args[1]);
    const latens_crf_data_view view = view_of(rows);
    return (operands){model, rows, parts_of(model).n_labels, view.n_rows, view.n_sequences};
}

/* A list for each sequence, of the items of the tuple `names`. */
static PyObject *name_states(py_call *call, const latens_crf_data *rows, const int32_t *states,
                             PyObject *names)
{
    const latens_crf_data_view view = view_of(rows);
    PyObject *sequences = py_list(call);
    for (size_t i = 0; i < view.n_sequences && !call->failed; i++) {
        const Py_ssize_t length = (Py_ssize_t)view.lengths[i];
        PyObject *labels = PyList_New(length);
        for (Py_ssize_t t = 0; labels && t < length; t++) {
            PyObject *name = PyTuple_GetItem(names, *states++);
            if (name)
                PyList_SetItem(labels, t, Py_NewRef(name));
            else
                Py_CLEAR(labels);
        }
        py_append(call, sequences, labels);
    }
    return sequences;
}

static PyObject *decode(py_call *call, PyObject *const *args)
{
    const operands on = operands_of(call, args);
    py_array states = py_output(call, LATENS_INT32, PY_SHAPE(on.n_rows));
    latens_decoded result = {.states = states.values};
    if (!PY_RUN(call, latens_crf_decode(on.model, on.data, &result, &call->error)))
        return NULL;
    PyObject *labels = name_states(call, on.data, result.states, args[2]);
    PyObject *lengths = lengths_of(call, on.data);
    return call->failed ? NULL
                        : Py_BuildValue("OOdO", labels, states.object, result.logprob, lengths);
}

static PyObject *marginals(py_call *call, PyObject *const *args)
{
    const operands on = operands_of(call, args);
    py_array probs = py_output(call, LATENS_FLOAT64, PY_SHAPE(on.n_rows, on.n_labels));
    double log_z = 0;
    if (!PY_RUN(call, latens_crf_marginals(on.model, on.data, probs.values, &log_z, &call->error)))
        return NULL;
    PyObject *lengths = lengths_of(call, on.data);
    return call->failed ? NULL : Py_BuildValue("OdO", probs.object, log_z, lengths);
}

static PyObject *loglik(py_call *call, PyObject *const *args)
{
    const operands on = operands_of(call, args);
    py_array each = py_output(call, LATENS_FLOAT64, PY_SHAPE(on.n_sequences));
    double total = 0;
    if (!PY_RUN(call, latens_crf_loglik(on.model, on.data, &total, each.values, &call->error)))
        return NULL;
    return Py_BuildValue("dO", total, each.object);
}

static PyObject *evaluate(py_call *call, PyObject *const *args)
{
    const operands on = operands_of(call, args);
    py_array precision = py_output(call, LATENS_FLOAT64, PY_SHAPE(on.n_labels));
    py_array recall = py_output(call, LATENS_FLOAT64, PY_SHAPE(on.n_labels));
    py_array f1 = py_output(call, LATENS_FLOAT64, PY_SHAPE(on.n_labels));
    py_array support = py_output(call, PY_SIZE_TYPE, PY_SHAPE(on.n_labels));
    latens_crf_scores scores = {precision.values, recall.values, f1.values, support.values, 0, 0};
    if (!PY_RUN(call, latens_crf_evaluate(on.model, on.data, &scores, &call->error)))
        return NULL;
    return Py_BuildValue("ddOOOO", scores.accuracy, scores.sequence_accuracy, precision.object,
                         recall.object, f1.object, support.object);
}

static PyObject *fit(py_call *call, PyObject *const *args)
{
    const latens_crf_data *rows = data_of(call, args[0]);
    latens_crf_fit_options options = latens_crf_fit_defaults();
    options.l1 = py_double_or(call, args[1], "l1", options.l1);
    options.l2 = py_double_or(call, args[2], "l2", options.l2);
    options.max_iter = py_size_or(call, args[3], "max_iter", options.max_iter);
    options.tol = py_double_or(call, args[4], "tol", options.tol);
    options.min_count = py_size_or(call, args[5], "min_count", options.min_count);
    options.all_labels = py_switch(call, args[6], "all_labels");
    options.all_transitions = py_switch(call, args[7], "all_transitions");
    latens_crf_fitted fitted = {0};
    PY_RUN(call, latens_crf_fit(rows, &options, &fitted, &call->error));
    PyObject *model = py_wrap(call, &model_kind, fitted.model, NULL);
    return model ? Py_BuildValue("OddnnOs", model, fitted.objective, fitted.loglik,
                                 fitted.n_parameters, fitted.iterations,
                                 fitted.converged ? Py_True : Py_False, fitted.stop_reason)
                 : NULL;
}

const py_function py_family_crf[] = {
    {"data", 1, data},
    {"are_plain", 1, are_plain},
    {"read_data", 1, read_data},
    {"pack_data", 1, pack_data},
    {"unpack_data", N_PACKED, unpack_data},
    {"create", 6, create},
    {"chain", 1, chain},
    {"weights", 1, weights},
    {"load", 1, load},
    {"save", 2, save},
    {"from_text", 1, from_text},
    {"to_text", 1, to_text},
    {"decode", 3, decode},
    {"marginals", 2, marginals},
    {"loglik", 2, loglik},
    {"evaluate", 2, evaluate},
    {"fit", 8, fit},
    {0},
};
