/* Bindings of a hidden Markov model itself: making and describing it, sampling, forecasts. */
#include "hmm_model.h"

static void destroy_model(void *model)
{
    latens_hmm_destroy(model);
}

const py_kind py_hmm_kind = {"latens.hmm.Model", destroy_model};

static latens_parameter read_parameter(py_call *call, PyObject *object)
{
    enum { NAME, VALUES, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    latens_parameter parameter = {.name = py_text(call, fields[NAME], "a parameter's name")};
    const py_array array = py_input(call, fields[VALUES], LATENS_FLOAT64, NULL, parameter.name);
    if (array.shape.n_dims > sizeof parameter.shape / sizeof *parameter.shape)
        py_fail(call, LATENS_INPUT, "%s has %zu axes, which is more than any parameter has",
                parameter.name, array.shape.n_dims);
    parameter.values = array.values;
    for (; !call->failed && parameter.n_dims < array.shape.n_dims; parameter.n_dims++)
        parameter.shape[parameter.n_dims] = array.shape.sizes[parameter.n_dims];
    return parameter;
}

static latens_emission read_emission(py_call *call, PyObject *object)
{
    enum { FAMILY, COLUMNS, SYMBOLS, PARAMETERS, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    latens_emission emission = {.family = py_text(call, fields[FAMILY], "an emission's family")};
    emission.columns = py_texts(call, fields[COLUMNS], "a column's name", &emission.n_columns);
    emission.symbols = py_texts(call, fields[SYMBOLS], "a symbol", &emission.n_symbols);
    PyObject *const *items = py_items(call, fields[PARAMETERS], &emission.n_parameters);
    latens_parameter *parameters = py_alloc(call, emission.n_parameters, sizeof *parameters);
    for (size_t i = 0; parameters && i < emission.n_parameters; i++)
        parameters[i] = read_parameter(call, items[i]);
    emission.parameters = parameters;
    return emission;
}

const latens_emission *py_hmm_emissions(py_call *call, PyObject *list, size_t *count)
{
    PyObject *const *items = py_items(call, list, count);
    latens_emission *emissions = items ? py_alloc(call, *count, sizeof *emissions) : NULL;
    for (size_t i = 0; emissions && i < *count; i++)
        emissions[i] = read_emission(call, items[i]);
    return emissions;
}

py_array py_initial(py_call *call, PyObject *object)
{
    const py_array initial = py_input(call, object, LATENS_FLOAT64, NULL, "initial");
    if (initial.shape.n_dims != 1)
        py_fail(call, LATENS_INPUT, "initial has %zu axes, but needs one number for each state",
                initial.shape.n_dims);
    return initial;
}

static PyObject *create(py_call *call, PyObject *const *args)
{
    enum { INITIAL, TRANSITION, EMISSIONS, STATES };
    const py_array initial = py_initial(call, args[INITIAL]);
    const size_t n = initial.size;
    latens_hmm_spec spec = {.n_states = n, .initial = initial.values};
    spec.transition =
        py_input(call, args[TRANSITION], LATENS_FLOAT64, PY_SHAPE(n, n), "transition").values;
    spec.emissions = py_hmm_emissions(call, args[EMISSIONS], &spec.n_emissions);
    size_t n_names;
    spec.states = py_texts(call, args[STATES], "a state's name", &n_names);
    if (spec.states && n_names != n)
        py_fail(call, LATENS_INPUT, "states has %zu names, but initial has %zu states", n_names, n);
    latens_hmm *model = NULL;
    PY_RUN(call, latens_hmm_create(&spec, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &py_hmm_kind, model, NULL));
}

static PyObject *describe_emission(py_call *call, const latens_emission *emission)
{
    PyObject *parameters = py_list(call);
    for (size_t i = 0; i < emission->n_parameters && !call->failed; i++) {
        const latens_parameter *parameter = &emission->parameters[i];
        py_shape shape = {parameter->n_dims, {0}};
        for (size_t axis = 0; axis < shape.n_dims; axis++)
            shape.sizes[axis] = parameter->shape[axis];
        PyObject *values = py_copy(call, parameter->values, LATENS_FLOAT64, &shape);
        py_append(call, parameters, Py_BuildValue("sO", parameter->name, values));
    }
    PyObject *columns = py_strings(call, emission->columns, emission->n_columns);
    PyObject *symbols =
        py_strings(call, emission->n_symbols ? emission->symbols : NULL, emission->n_symbols);
    return Py_BuildValue("(sOOO)n", emission->family, columns, symbols, parameters,
                         (Py_ssize_t)emission->n_columns);
}

static PyObject *describe(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    if (!model)
        return NULL;
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    const size_t n = spec->n_states;
    PyObject *emissions = py_list(call);
    for (size_t i = 0; i < spec->n_emissions && !call->failed; i++)
        py_append(call, emissions, describe_emission(call, &spec->emissions[i]));
    PyObject *initial = py_copy(call, spec->initial, LATENS_FLOAT64, PY_SHAPE(n));
    PyObject *transition = py_copy(call, spec->transition, LATENS_FLOAT64, PY_SHAPE(n, n));
    return Py_BuildValue("OOOO", initial, transition, emissions, py_strings(call, spec->states, n));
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
    if (!call->failed)
        latens_hmm_dwell_times(model, rows.values);
    return Py_NewRef(rows.object);
}

static PyObject *summary(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    char *text = NULL;
    PY_RUN(call, latens_hmm_summary(model, &text, &call->error));
    py_defer(call, latens_free, text);
    return Py_XNewRef(py_string(call, text));
}

static PyObject *sample(py_call *call, PyObject *const *args)
{
    enum { MODEL, ROWS, LENGTHS, SEED };
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[MODEL]);
    if (!model)
        return NULL;
    const size_t n_rows = py_size(call, args[ROWS], "rows");
    const py_array lengths = py_input(call, args[LENGTHS], PY_SIZE_TYPE, NULL, "lengths");
    const py_array states = py_output(call, LATENS_INT32, PY_SHAPE(n_rows));
    const py_array observations =
        py_output(call, LATENS_FLOAT64, PY_SHAPE(n_rows, latens_hmm_n_columns(model)));
    const latens_hmm_draw draw = {.n_rows = n_rows,
                                  .lengths = lengths.values,
                                  .n_sequences = lengths.size,
                                  .seed = py_size(call, args[SEED], "seed"),
                                  .states = states.values,
                                  .observations = observations.values};
    PY_RUN(call, latens_hmm_sample(model, &draw, &call->error));
    return Py_BuildValue("OO", states.object, observations.object);
}

latens_forecast py_hmm_forecast(py_call *call, const latens_hmm *model, size_t n_sequences,
                                size_t steps, PyObject **arrays)
{
    *arrays = NULL;
    if (call->failed)
        return (latens_forecast){0};
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    size_t n_symbols = 0;
    for (size_t i = 0; i < spec->n_emissions; i++)
        n_symbols += spec->emissions[i].n_symbols;
    enum { PROBS, MEAN, SD, SYMBOL_PROBS, N_ARRAYS };
    const size_t n_columns = latens_hmm_n_columns(model);
    const size_t widths[N_ARRAYS] = {spec->n_states, n_columns, n_columns, n_symbols};
    double *values[N_ARRAYS];
    *arrays = py_list(call);
    for (size_t i = 0; i < N_ARRAYS; i++) {
        py_array array = py_output(call, LATENS_FLOAT64, PY_SHAPE(n_sequences, steps, widths[i]));
        values[i] = array.values;
        py_append(call, *arrays, Py_NewRef(array.object));
    }
    return (latens_forecast){steps,      values[PROBS],        values[MEAN],
                             values[SD], values[SYMBOL_PROBS], NULL};
}

static PyObject *forecast(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const latens_table table = py_table(call, args[1]);
    PyObject *arrays;
    const latens_forecast result =
        py_hmm_forecast(call, model, table.n_sequences, py_size(call, args[2], "steps"), &arrays);
    PY_RUN(call, latens_hmm_forecast(model, &table, &result, &call->error));
    return Py_XNewRef(arrays);
}

const py_function py_family_hmm[] = {
    {"create", 4, create},         {"describe", 1, describe},
    {"stationary", 1, stationary}, {"dwell_times", 1, dwell_times},
    {"summary", 1, summary},       {"sample", 4, sample},
    {"forecast", 3, forecast},     {0},
};
