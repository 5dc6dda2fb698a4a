/* Bindings of the changepoint posterior and the run-length filter. */
#include "bayes.h"

static void destroy_filter(void *filter)
{
    latens_run_filter_destroy(filter);
}

static const py_kind filter_kind = {"latens.bayes.Online", destroy_filter};

/* (hazard, changes, max_runs), each None for the default. */
static latens_changepoint_options read_options(py_call *call, PyObject *tuple)
{
    latens_changepoint_options options = latens_changepoint_defaults();
    PyObject *fields[3];
    py_unpack(call, tuple, 3, fields);
    options.hazard = py_double_or(call, fields[0], "hazard", options.hazard);
    options.changes = py_size_or(call, fields[1], "changes", options.changes);
    options.max_runs = py_size_or(call, fields[2], "max_runs", options.max_runs);
    return options;
}

/* A new array, which is also added to `list`. */
static void *add_array(py_call *call, PyObject *list, latens_type type, const py_shape *shape)
{
    const py_array array = py_output(call, type, shape);
    py_append(call, list, Py_XNewRef(array.object));
    return array.values;
}

static size_t n_tracked(const latens_prior *prior)
{
    return prior ? latens_prior_layout_of(prior)->n_tracked : 0;
}

static PyObject *offline(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_bayes_data data = py_bayes_data(call, args[1]);
    const latens_changepoint_options options = read_options(call, args[2]);
    const size_t n = data.table.n_rows;
    PyObject *arrays = py_list(call);
    latens_changepoints out = {0};
    out.probs = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(n));
    out.means = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(n, n_tracked(prior)));
    out.segments = add_array(call, arrays, LATENS_INT32, PY_SHAPE(n));
    out.count_probs = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(n));
    out.log_evidences = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(data.table.n_sequences));
    PY_RUN(call, latens_bayes_changepoints(prior, &data, &options, &out, &call->error));
    return call->failed
               ? NULL
               : Py_BuildValue("Odzd", arrays, out.log_evidence, out.warning, out.expected_changes);
}

/* The last argument is a filter, or the options of a fresh one for each sequence. */
static PyObject *online(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_bayes_data data = py_bayes_data(call, args[1]);
    const size_t n = data.table.n_rows;
    PyObject *arrays = py_list(call);
    latens_runs out = {0};
    out.probs = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(n));
    out.means = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(n, n_tracked(prior)));
    out.run_lengths = add_array(call, arrays, LATENS_INT64, PY_SHAPE(n));
    out.mean_run_lengths = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(n));
    out.increments = add_array(call, arrays, LATENS_FLOAT64, PY_SHAPE(n));
    if (PyTuple_Check(args[2])) {
        const latens_changepoint_options options = read_options(call, args[2]);
        PY_RUN(call, latens_bayes_filter_runs(prior, &data, &options, &out, &call->error));
    } else {
        latens_run_filter *filter = py_unwrap_filter(call, &filter_kind, args[2]);
        PY_RUN(call, latens_run_filter_update(filter, &data, &out, &call->error));
    }
    return call->failed ? NULL
                        : Py_BuildValue("OddOz", arrays, out.log_evidence, out.discarded,
                                        out.exact ? Py_True : Py_False, out.warning);
}

static PyObject *create(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_changepoint_options options = read_options(call, args[1]);
    latens_run_filter *filter = NULL;
    PY_RUN(call, latens_run_filter_create(prior, &options, &filter, &call->error));
    return Py_XNewRef(py_wrap(call, &filter_kind, filter, args[0]));
}

static PyObject *n_rows(py_call *call, PyObject *const *args)
{
    const latens_run_filter *filter = py_unwrap_filter(call, &filter_kind, args[0]);
    return filter ? PyLong_FromSize_t(latens_run_filter_n_rows(filter)) : NULL;
}

static PyObject *runs(py_call *call, PyObject *const *args)
{
    const latens_run_filter *filter = py_unwrap_filter(call, &filter_kind, args[0]);
    const py_shape *shape = PY_SHAPE(filter ? latens_run_filter_runs(filter, NULL, NULL) : 0);
    PyObject *arrays = py_list(call);
    int64_t *lengths = add_array(call, arrays, LATENS_INT64, shape);
    double *probs = add_array(call, arrays, LATENS_FLOAT64, shape);
    if (!call->failed)
        latens_run_filter_runs(filter, lengths, probs);
    return Py_XNewRef(arrays);
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    const latens_run_filter *filter = py_unwrap_filter(call, &filter_kind, args[0]);
    void *bytes = NULL;
    size_t size = 0;
    PY_RUN(call, latens_run_filter_save(filter, &bytes, &size, &call->error));
    return py_take_bytes(call, bytes, size);
}

static PyObject *restore(py_call *call, PyObject *const *args)
{
    latens_run_filter *filter = py_unwrap_filter(call, &filter_kind, args[0]);
    const Py_buffer *state = py_view(call, args[1]);
    PY_RUN(call, latens_run_filter_restore(filter, state->buf, (size_t)state->len, &call->error));
    return NULL;
}

const py_function py_family_changepoints[] = {
    {"save", 1, save},     {"restore", 2, restore}, {"offline", 3, offline}, {"online", 3, online},
    {"create", 2, create}, {"n_rows", 1, n_rows},   {"runs", 1, runs},       {0},
};
