/* The description of a hidden Markov model, from Python and to it. */
#include "families/hmm_model.h"

#include <string.h>

py_shape py_hmm_transition_shape(const latens_hmm_spec *spec)
{
    if (spec->targets)
        return *PY_SHAPE(spec->n_entries);
    py_shape shape = {.n_dims = spec->order + 1};
    for (size_t axis = 0; axis < shape.n_dims; axis++)
        shape.sizes[axis] = spec->n_states;
    return shape;
}

static py_shape coefficients_shape(const latens_hmm_spec *spec)
{
    py_shape shape = py_hmm_transition_shape(spec);
    memmove(shape.sizes + 1, shape.sizes, shape.n_dims++ * sizeof *shape.sizes);
    shape.sizes[0] = spec->n_covariates;
    return shape;
}

/* ---- From Python ---- */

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

static void read_settings(py_call *call, PyObject *settings, latens_emission *emission)
{
    PyObject *value;
    if ((value = py_entry(call, settings, "covariates")))
        emission->covariates = py_texts(call, value, "a covariate", &emission->n_covariates);
    emission->lags = py_size_in(call, settings, "lags", emission->lags);
    if ((value = py_entry(call, settings, "centred")))
        emission->centred = py_switch(call, value, "centred");
    emission->n_components = py_size_in(call, settings, "components", emission->n_components);
    if ((value = py_entry(call, settings, "trials")) && PyUnicode_Check(value))
        emission->trials = py_text(call, value, "trials");
    else if (value)
        emission->n_trials = py_size(call, value, "trials");
}

static latens_emission read_emission(py_call *call, PyObject *object)
{
    enum { FAMILY, COLUMNS, SYMBOLS, PARAMETERS, SETTINGS, N_FIELDS };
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
    read_settings(call, fields[SETTINGS], &emission);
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

/* The fields of latens.hmm._parameters.Description. */
enum {
    STATES,
    INITIAL,
    STATIONARY,
    TRANSITION,
    ENTRIES,
    COVARIATES,
    COEFFICIENTS,
    CENTRES,
    EMISSIONS,
    WIDTHS,
    DWELL,
    LONGEST_DWELL,
    N_FIELDS
};

static void read_transition(py_call *call, PyObject *const *fields, latens_hmm_spec *spec)
{
    const size_t n_axes =
        py_input(call, fields[TRANSITION], LATENS_FLOAT64, NULL, "transition").shape.n_dims;
    if (n_axes >= PY_MOST_DIMS)
        py_fail(call, LATENS_LIMIT, "transition has %zu axes, more than any model has", n_axes);
    spec->order = n_axes > 2 && !call->failed ? n_axes - 1 : 1;
    if (fields[ENTRIES] != Py_None) {
        PyObject *lists[2];
        py_unpack(call, fields[ENTRIES], 2, lists);
        const py_array sources = py_input(call, lists[0], LATENS_INT32, NULL, "sources");
        spec->sources = sources.values;
        spec->n_entries = sources.size;
        spec->targets =
            py_input(call, lists[1], LATENS_INT32, PY_SHAPE(sources.size), "targets").values;
    }
    py_shape shape = py_hmm_transition_shape(spec);
    spec->transition =
        py_input(call, fields[TRANSITION], LATENS_FLOAT64, &shape, "transition").values;
    spec->covariates = py_texts(call, fields[COVARIATES], "a covariate", &spec->n_covariates);
    shape = coefficients_shape(spec);
    spec->coefficients =
        py_input(call, fields[COEFFICIENTS], LATENS_FLOAT64, &shape, "transition_coefficients")
            .values;
    spec->centres = py_input(call, fields[CENTRES], LATENS_FLOAT64, PY_SHAPE(spec->n_covariates),
                             "transition_centres")
                        .values;
}

latens_hmm_spec py_hmm_spec(py_call *call, PyObject *description)
{
    PyObject *fields[N_FIELDS];
    py_unpack(call, description, N_FIELDS, fields);
    const py_array initial = py_initial(call, fields[INITIAL]);
    latens_hmm_spec spec = {.n_states = initial.size,
                            .initial = initial.values,
                            .stationary = py_bool(call, fields[STATIONARY])};
    read_transition(call, fields, &spec);
    spec.emissions = py_hmm_emissions(call, fields[EMISSIONS], &spec.n_emissions);
    size_t n_names;
    spec.states = py_texts(call, fields[STATES], "a state's name", &n_names);
    if (spec.states && n_names != spec.n_states)
        py_fail(call, LATENS_INPUT, "states has %zu names, but %s has %zu states", n_names,
                spec.stationary ? "transition" : "initial", spec.n_states);
    latens_emission *dwell = fields[DWELL] == Py_None ? NULL : py_alloc(call, 1, sizeof *dwell);
    if (dwell)
        *dwell = read_emission(call, fields[DWELL]);
    spec.dwell = dwell;
    spec.longest_dwell =
        py_size_or(call, fields[LONGEST_DWELL], "longest_dwell", spec.longest_dwell);
    return spec;
}

/* ---- To Python ---- */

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
    PyObject *covariates = py_strings(call, emission->covariates, emission->n_covariates);
    return Py_BuildValue("sOOO{sO sO sO}", emission->family, columns, symbols, parameters,
                         "covariates", covariates, "centred", emission->centred ? Py_True : Py_None,
                         "trials", py_string(call, emission->trials));
}

static PyObject *copy_any(py_call *call, const double *values, py_shape shape)
{
    return values ? py_copy(call, values, LATENS_FLOAT64, &shape) : Py_None;
}

PyObject *py_hmm_description(py_call *call, const latens_hmm_spec *spec)
{
    if (!spec || call->failed)
        return Py_None;
    PyObject *fields[N_FIELDS] = {
        [STATES] = py_strings(call, spec->states, spec->n_states),
        [INITIAL] = copy_any(call, spec->initial, *PY_SHAPE(spec->n_states)),
        [STATIONARY] = spec->stationary ? Py_True : Py_False,
        [TRANSITION] = copy_any(call, spec->transition, py_hmm_transition_shape(spec)),
        [COVARIATES] = py_strings(call, spec->covariates, spec->n_covariates),
        [COEFFICIENTS] = copy_any(call, spec->coefficients, coefficients_shape(spec)),
        [CENTRES] = copy_any(call, spec->centres, *PY_SHAPE(spec->n_covariates)),
        [EMISSIONS] = py_list(call),
        [WIDTHS] = py_list(call)};
    for (size_t i = 0; i < spec->n_emissions && !call->failed; i++) {
        py_append(call, fields[EMISSIONS], describe_emission(call, &spec->emissions[i]));
        py_append(call, fields[WIDTHS], PyLong_FromSize_t(spec->emissions[i].n_columns));
    }
    if (spec->targets) {
        PyObject *sources = py_copy(call, spec->sources, LATENS_INT32, PY_SHAPE(spec->n_entries));
        PyObject *targets = py_copy(call, spec->targets, LATENS_INT32, PY_SHAPE(spec->n_entries));
        fields[ENTRIES] = py_keep(call, Py_BuildValue("OO", sources, targets));
    }
    if (spec->dwell) {
        fields[DWELL] = py_keep(call, describe_emission(call, spec->dwell));
        fields[LONGEST_DWELL] = py_keep(call, PyLong_FromSize_t(spec->longest_dwell));
    }
    PyObject *list = py_list(call);
    for (size_t i = 0; i < N_FIELDS; i++)
        py_append(call, list, Py_NewRef(fields[i] ? fields[i] : Py_None));
    return list;
}
