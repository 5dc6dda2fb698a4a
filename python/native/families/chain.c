/* Bindings of the verbs that hidden Markov models share with chains of given log-likelihoods.
 * Each starts with two arguments: a model and a table, or None and a chain's arrays. */
#include "hmm_model.h"

struct subject {
    const latens_hmm *model; /* NULL for a chain */
    latens_table table;
    latens_chain chain; /* its sizes hold for a model too */
};

static latens_chain read_chain(py_call *call, PyObject *object)
{
    enum { INITIAL, TRANSITION, LOG_LIKELIHOODS, LENGTHS, TIME_VARYING, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    const py_array initial = py_initial(call, fields[INITIAL]);
    const py_array rows =
        py_input(call, fields[LOG_LIKELIHOODS], LATENS_FLOAT64, NULL, "log_likelihoods");
    const size_t n = initial.size, n_rows = rows.shape.sizes[0];
    if (rows.shape.n_dims != 2 || rows.shape.sizes[1] != n)
        py_fail(call, LATENS_INPUT, "log_likelihoods needs shape (rows, %zu), as initial has %zu",
                n, n);
    const bool varying = py_bool(call, fields[TIME_VARYING]);
    const py_array transition =
        py_input(call, fields[TRANSITION], LATENS_FLOAT64,
                 varying ? PY_SHAPE(n_rows - (n_rows > 0), n, n) : PY_SHAPE(n, n), "transition");
    const py_array lengths = py_input(call, fields[LENGTHS], PY_SIZE_TYPE, NULL, "lengths");
    return (latens_chain){.n_states = n,
                          .n_rows = n_rows,
                          .initial = initial.values,
                          .transition = transition.values,
                          .time_varying = varying,
                          .log_likelihoods = rows.values,
                          .lengths = lengths.values,
                          .n_sequences = lengths.values ? lengths.size : 1};
}

static struct subject read_subject(py_call *call, PyObject *const *args)
{
    if (args[0] == Py_None)
        return (struct subject){.chain = read_chain(call, args[1])};
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const latens_table table = py_table(call, args[1]);
    const latens_chain sizes = {.n_states = model ? latens_hmm_describe(model)->n_states : 0,
                                .n_rows = table.n_rows,
                                .n_sequences = table.n_sequences};
    return (struct subject){model, table, sizes};
}

#define RUN_VERB(call, subject, verb, ...)                                                         \
    PY_RUN(call,                                                                                   \
           (subject).model                                                                         \
               ? latens_hmm_##verb((subject).model, &(subject).table, __VA_ARGS__, &(call)->error) \
               : latens_chain_##verb(&(subject).chain, __VA_ARGS__, &(call)->error))

static PyObject *loglik(py_call *call, PyObject *const *args)
{
    const struct subject subject = read_subject(call, args);
    double total = 0;
    if (!py_switch(call, args[2], "per_sequence")) {
        RUN_VERB(call, subject, loglik, &total, NULL);
        return PyFloat_FromDouble(total);
    }
    const py_array each = py_floats(call, PY_SHAPE(subject.chain.n_sequences));
    RUN_VERB(call, subject, loglik, &total, each.values);
    return Py_NewRef(each.object);
}

latens_filtered py_filtered(py_call *call, size_t n_rows, size_t n_states, PyObject **arrays)
{
    const py_array probs = py_floats(call, PY_SHAPE(n_rows, n_states));
    const py_array predicted = py_floats(call, PY_SHAPE(n_rows, n_states));
    const py_array increments = py_floats(call, PY_SHAPE(n_rows));
    *arrays = py_keep(call, PyTuple_Pack(3, probs.object, predicted.object, increments.object));
    return (latens_filtered){probs.values, predicted.values, increments.values, 0};
}

static PyObject *filter(py_call *call, PyObject *const *args)
{
    const struct subject subject = read_subject(call, args);
    PyObject *arrays;
    latens_filtered result =
        py_filtered(call, subject.chain.n_rows, subject.chain.n_states, &arrays);
    RUN_VERB(call, subject, filter, &result);
    return Py_BuildValue("Od", arrays, result.loglik);
}

static PyObject *smooth(py_call *call, PyObject *const *args)
{
    const struct subject subject = read_subject(call, args);
    const size_t n = subject.chain.n_states;
    const py_array probs = py_floats(call, PY_SHAPE(subject.chain.n_rows, n));
    const py_shape steps = subject.model
                               ? py_hmm_transition_shape(latens_hmm_describe(subject.model))
                               : *PY_SHAPE(n, n);
    const py_array counts =
        py_floats(call, py_switch(call, args[2], "transition_counts") ? &steps : NULL);
    latens_smoothed result = {probs.values, counts.values, 0};
    RUN_VERB(call, subject, smooth, &result);
    return Py_BuildValue("OdO", probs.object, result.loglik, counts.object);
}

static PyObject *decode(py_call *call, PyObject *const *args)
{
    const struct subject subject = read_subject(call, args);
    const py_array states = py_output(call, LATENS_INT32, PY_SHAPE(subject.chain.n_rows));
    latens_decoded result = {states.values, 0};
    RUN_VERB(call, subject, decode, &result);
    return Py_BuildValue("Od", states.object, result.logprob);
}

static PyObject *sample_paths(py_call *call, PyObject *const *args)
{
    const struct subject subject = read_subject(call, args);
    const size_t n_draws = py_size(call, args[2], "draws");
    const uint64_t seed = py_size(call, args[3], "seed");
    const py_array paths = py_output(call, LATENS_INT32, PY_SHAPE(n_draws, subject.chain.n_rows));
    RUN_VERB(call, subject, sample_paths, n_draws, seed, paths.values);
    return Py_NewRef(paths.object);
}

/* Returns an array with the rows: sequence, start, end and state. */
static PyObject *segments(py_call *call, PyObject *const *args)
{
    enum { STATES, LENGTHS, GROUPS };
    const py_array states = py_input(call, args[STATES], LATENS_INT32, NULL, "states");
    const py_array lengths = py_input(call, args[LENGTHS], PY_SIZE_TYPE, NULL, "lengths");
    const py_array groups = py_input(call, args[GROUPS], LATENS_INT32, NULL, "groups");
    const latens_path path = {states.values, states.size, lengths.values, lengths.size};
    latens_segment *found = NULL;
    size_t n = 0;
    PY_RUN(call, latens_path_segments(&path, groups.values, groups.size, &found, &n, &call->error));
    py_defer(call, latens_free, found);
    const py_array table = py_output(call, LATENS_INT64, PY_SHAPE(4, n));
    int64_t *values = table.values;
    for (size_t i = 0; i < n && !call->failed; i++) {
        values[i] = (int64_t)found[i].sequence;
        values[n + i] = (int64_t)found[i].start;
        values[2 * n + i] = (int64_t)found[i].end;
        values[3 * n + i] = found[i].state;
    }
    return Py_NewRef(table.object);
}

const py_function py_family_chain[] = {
    {"loglik", 3, loglik},
    {"filter", 2, filter},
    {"smooth", 3, smooth},
    {"decode", 2, decode},
    {"sample_paths", 4, sample_paths},
    {"segments", 3, segments},
    {0},
};
