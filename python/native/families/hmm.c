/* Bindings of a hidden Markov model itself: making and describing it, sampling, forecasts. */
#include "hmm_model.h"

static void destroy_model(void *model)
{
    latens_hmm_destroy(model);
}

const py_kind py_hmm_kind = {"latens.hmm.Model", destroy_model};

static PyObject *create(py_call *call, PyObject *const *args)
{
    const latens_hmm_spec spec = py_hmm_spec(call, args[0]);
    latens_hmm *model = NULL;
    PY_RUN(call, latens_hmm_create(&spec, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &py_hmm_kind, model, NULL));
}

static PyObject *describe(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    if (!model)
        return NULL;
    size_t n_inputs;
    const char *const *inputs = latens_hmm_inputs(model, &n_inputs);
    PyObject *description = py_hmm_description(call, latens_hmm_describe(model));
    return Py_BuildValue("OO", description, py_strings(call, inputs, n_inputs));
}

static py_array one_per_state(py_call *call, const latens_hmm *model)
{
    return py_output(call, LATENS_FLOAT64,
                     model ? PY_SHAPE(latens_hmm_describe(model)->n_states) : NULL);
}

static PyObject *stationary(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const py_array probs = one_per_state(call, model);
    PY_RUN(call, latens_hmm_stationary(model, probs.values, &call->error));
    return Py_NewRef(probs.object);
}

static PyObject *dwell_times(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const py_array rows = one_per_state(call, model);
    if (!call->failed && !latens_hmm_dwell_times(model, rows.values))
        py_keep(call, PyErr_NoMemory());
    return Py_NewRef(rows.object);
}

static PyObject *summary(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    char *text = NULL;
    PY_RUN(call, latens_hmm_summary(model, &text, &call->error));
    return py_take_text(call, text);
}

static PyObject *sample(py_call *call, PyObject *const *args)
{
    enum { MODEL, ROWS, LENGTHS, SEED, INPUTS };
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[MODEL]);
    if (!model)
        return NULL;
    const size_t n_rows = py_size(call, args[ROWS], "rows");
    const py_array lengths = py_input(call, args[LENGTHS], PY_SIZE_TYPE, NULL, "lengths");
    const py_array states = py_output(call, LATENS_INT32, PY_SHAPE(n_rows));
    const py_array observations = py_floats(call, PY_SHAPE(n_rows, latens_hmm_n_columns(model)));
    const latens_hmm_draw draw = {.n_rows = n_rows,
                                  .lengths = lengths.values,
                                  .n_sequences = lengths.size,
                                  .seed = py_size(call, args[SEED], "seed"),
                                  .states = states.values,
                                  .observations = observations.values,
                                  .inputs = py_optional_table(call, args[INPUTS])};
    PY_RUN(call, latens_hmm_sample(model, &draw, &call->error));
    return Py_BuildValue("OO", states.object, observations.object);
}

size_t py_hmm_n_symbols(const latens_hmm *model)
{
    const latens_hmm_spec *about = model ? latens_hmm_describe(model) : NULL;
    size_t count = 0;
    for (size_t i = 0; about && i < about->n_emissions; i++)
        count += about->emissions[i].n_symbols;
    return count;
}

latens_forecast py_hmm_forecast(py_call *call, const latens_hmm *model, size_t n_sequences,
                                size_t steps, PyObject *level, PyObject **arrays)
{
    *arrays = NULL;
    if (call->failed)
        return (latens_forecast){0};
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    enum { PROBS, MEAN, SD, LOWER, UPPER, SYMBOL_PROBS, N_ARRAYS };
    const size_t n_columns = latens_hmm_n_columns(model), n_symbols = py_hmm_n_symbols(model);
    const size_t widths[N_ARRAYS] = {spec->n_states, n_columns, n_columns,
                                     n_columns,      n_columns, n_symbols};
    double *values[N_ARRAYS];
    *arrays = py_list(call);
    for (size_t i = 0; i < N_ARRAYS; i++) {
        py_array array = py_floats(call, PY_SHAPE(n_sequences, steps, widths[i]));
        values[i] = array.values;
        py_append(call, *arrays, Py_NewRef(array.object));
    }
    return (latens_forecast){
        steps,
        values[PROBS],
        values[MEAN],
        values[SD],
        values[SYMBOL_PROBS],
        .lower = values[LOWER],
        .upper = values[UPPER],
        .level = py_double_or(call, level, "level", latens_hmm_fit_defaults().level)};
}

static PyObject *forecast(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const latens_table table = py_table(call, args[1]);
    PyObject *arrays;
    latens_forecast result = py_hmm_forecast(call, model, table.n_sequences,
                                             py_size(call, args[2], "steps"), args[4], &arrays);
    result.inputs = py_optional_table(call, args[3]);
    PY_RUN(call, latens_hmm_forecast(model, &table, &result, &call->error));
    return Py_XNewRef(arrays);
}

static PyObject *forecast_is_exact(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const size_t steps = py_size(call, args[1], "steps");
    return model ? PyBool_FromLong(latens_hmm_forecast_is_exact(model, steps)) : NULL;
}

const py_function py_family_hmm[] = {
    {"create", 1, create},
    {"describe", 1, describe},
    {"stationary", 1, stationary},
    {"dwell_times", 1, dwell_times},
    {"summary", 1, summary},
    {"sample", 5, sample},
    {"forecast", 5, forecast},
    {"forecast_is_exact", 2, forecast_is_exact},
    {0},
};
