/* Making and describing state-space models, from text or from Python functions. */
#include "ssm_model.h"

#include <string.h>

static void destroy_model(void *model)
{
    latens_ssm_destroy(model);
}

const py_kind py_ssm_kind = {"latens.ssm.Model", destroy_model};

static PyObject *parse(py_call *call, PyObject *const *args)
{
    const char *text = py_text(call, args[0], "the model");
    latens_ssm *model = NULL;
    if (!text)
        py_fail(call, LATENS_INPUT, "the model is None, but text is needed");
    else
        PY_RUN(call, latens_ssm_parse(text, strlen(text), NULL, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &py_ssm_kind, model, NULL));
}

static PyObject *load(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    latens_ssm *model = NULL;
    PY_RUN(call, latens_ssm_load(path, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &py_ssm_kind, model, NULL));
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    const latens_ssm *model = py_unwrap(call, &py_ssm_kind, args[0]);
    const char *path = py_path(call, args[1]);
    PY_RUN(call, latens_ssm_save(model, path, &call->error));
    return NULL;
}

/* Each as (name, first, shape). */
static PyObject *variables(py_call *call, const latens_ssm_variable *items, size_t count)
{
    static const char *const formats[] = {"(sn())", "(sn(n))", "(sn(nn))"};
    PyObject *list = py_list(call);
    for (const latens_ssm_variable *item = items; item < items + count && !call->failed; item++) {
        py_append(call, list,
                  Py_BuildValue(formats[item->rank], item->name, (Py_ssize_t)item->first,
                                (Py_ssize_t)item->shape[0], (Py_ssize_t)item->shape[1]));
    }
    return list;
}

static PyObject *describe(py_call *call, PyObject *const *args)
{
    const latens_ssm *model = py_unwrap(call, &py_ssm_kind, args[0]);
    if (!model)
        return NULL;
    const latens_ssm_description *about = latens_ssm_describe(model);
    PyObject *fields[] = {
        py_string(call, about->text),
        py_string(call, about->time_column),
        variables(call, about->variables, about->n_state_variables),
        variables(call, about->variables + about->n_state_variables,
                  about->n_variables - about->n_state_variables),
        py_strings(call, about->columns, about->n_columns),
        py_strings(call, about->inputs, about->n_inputs),
        variables(call, about->params, about->n_params),
        py_copy(call, about->param_values, LATENS_FLOAT64, PY_SHAPE(about->n_param_values)),
    };
    return call->failed ? NULL
                        : Py_BuildValue("(OOOOOOOO)", fields[0], fields[1], fields[2], fields[3],
                                        fields[4], fields[5], fields[6], fields[7]);
}

/* ---- Python functions, all behind one latens.ssm._functions.Bridge ---- */

struct bridge {
    PyObject *object;
    size_t n_states, n_columns, n_inputs, history, observation_history;
};

/* A copy of `count` arrays of n doubles, laid end to end; None for NULL. */
static PyObject *pack(const double *const *arrays, size_t count, size_t n)
{
    if (!arrays)
        return Py_NewRef(Py_None);
    size_t size = n * sizeof(double);
    PyObject *bytes = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * size));
    for (size_t j = 0; bytes && j < count; j++)
        memcpy(PyByteArray_AsString(bytes) + j * size, arrays[j], size);
    return bytes;
}

static bool unpack(PyObject *array, double *const *out, size_t count, size_t n)
{
    Py_buffer view;
    if (!array || PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS) != 0)
        return false;
    bool fits = (size_t)view.len == count * n * sizeof(double);
    for (size_t j = 0; fits && j < count; j++)
        memcpy(out[j], (const double *)view.buf + j * n, n * sizeof(double));
    PyBuffer_Release(&view);
    if (!fits)
        PyErr_SetString(PyExc_SystemError, "a model's function gave an array of the wrong size");
    return fits;
}

static latens_status cross(const struct bridge *bridge, const char *method, size_t n_out,
                           const latens_ssm_block *block, double *const *out)
{
    py_call *call = py_running();
    py_enter_python(call);
    size_t n = block->n, n_earlier = bridge->observation_history * bridge->n_columns;
    PyObject *array = PyObject_CallMethod(
        bridge->object, "call", "s(nddKNNNNN)", method, (Py_ssize_t)n, block->t, block->dt,
        (unsigned long long)block->seed, pack(&block->inputs, 1, bridge->n_inputs),
        pack(block->past, bridge->history * bridge->n_states, n),
        pack(block->proposed, bridge->n_states, n),
        pack(block->cells ? &block->cells : NULL, 1, bridge->n_columns),
        pack(block->earlier, n_earlier, block->cells ? 1 : n));
    call->failed = !unpack(array, out, n_out, n);
    Py_DecRef(array);
    py_leave_python(call);
    return call->failed ? LATENS_CANCELLED : LATENS_OK;
}

#define CROSSING(name, n_out)                                                                      \
    static latens_status name(void *user, const latens_ssm_block *block, double *const *out,       \
                              latens_error *error)                                                 \
    {                                                                                              \
        (void)error;                                                                               \
        const struct bridge *bridge = user;                                                        \
        return cross(bridge, #name, n_out, block, out);                                            \
    }
CROSSING(initial, bridge->n_states)
CROSSING(step, bridge->n_states)
CROSSING(observe, 1)
CROSSING(draw, bridge->n_columns)
CROSSING(propose, bridge->n_states + 1)
CROSSING(step_logpdf, 1)
CROSSING(propose_initial, bridge->n_states + 1)
CROSSING(initial_logpdf, 1)

static void set_optional(py_call *call, PyObject *given, latens_ssm_functions *functions)
{
    PyObject *flags[5];
    py_unpack(call, given, 5, flags);
    functions->draw = py_bool(call, flags[0]) ? draw : NULL;
    functions->propose = py_bool(call, flags[1]) ? propose : NULL;
    functions->step_logpdf = py_bool(call, flags[2]) ? step_logpdf : NULL;
    functions->propose_initial = py_bool(call, flags[3]) ? propose_initial : NULL;
    functions->initial_logpdf = py_bool(call, flags[4]) ? initial_logpdf : NULL;
}

static PyObject *from_functions(py_call *call, PyObject *const *args)
{
    enum { BRIDGE, OPTIONAL, STATES, COLUMNS, INPUTS, HISTORY, LAGS, TIME, START, BY, LINEAR };
    latens_ssm_functions given = {
        .initial = initial, .step = step, .observe = observe, .serial = true};
    set_optional(call, args[OPTIONAL], &given);
    given.states = py_texts(call, args[STATES], "a state's name", &given.n_states);
    given.columns = py_texts(call, args[COLUMNS], "a column's name", &given.n_columns);
    given.inputs = py_texts(call, args[INPUTS], "an input's name", &given.n_inputs);
    given.history = py_size(call, args[HISTORY], "history");
    given.observation_history = py_size(call, args[LAGS], "observation_history");
    given.time_column = py_text(call, args[TIME], "time");
    double start = py_double_or(call, args[START], "start", 0);
    given.start = args[START] == Py_None ? NULL : &start;
    given.longest_step = py_double_or(call, args[BY], "longest_step", 0);
    given.interpolated = py_switch(call, args[LINEAR], "interpolated");

    /* The model owns the bridge, and the memory that describes it. */
    PyObject *memory = py_keep(call, PyByteArray_FromStringAndSize(NULL, sizeof(struct bridge)));
    PyObject *owner = memory ? py_keep(call, PyTuple_Pack(2, memory, args[BRIDGE])) : NULL;
    if (!owner)
        return NULL;
    given.user = PyByteArray_AsString(memory);
    *(struct bridge *)given.user =
        (struct bridge){args[BRIDGE],   given.n_states, given.n_columns,
                        given.n_inputs, given.history,  given.observation_history};
    latens_ssm *model = NULL;
    PY_RUN(call, latens_ssm_from_functions(&given, &model, &call->error));
    return Py_XNewRef(py_wrap(call, &py_ssm_kind, model, owner));
}

/* Fills a new array of doubles. Each argument is one number, or as many as that. */
static PyObject *draw_into(py_call *call, PyObject *const *args)
{
    enum { FAMILY, SEED, ARGUMENTS, OUT };
    latens_ssm_distribution distribution = {.family = py_text(call, args[FAMILY], "family")};
    const Py_buffer *out = py_view(call, args[OUT]);
    const latens_ssm_block block = {.n = out ? (size_t)out->len / sizeof(double) : 0,
                                    .seed = py_size(call, args[SEED], "seed")};
    size_t count;
    PyObject *const *items = py_items(call, args[ARGUMENTS], &count);
    for (size_t i = 0;
         i < count && i < sizeof distribution.arguments / sizeof *distribution.arguments; i++) {
        const py_array values = py_input(call, items[i], LATENS_FLOAT64, NULL, "an argument");
        distribution.arguments[i] = (latens_ssm_argument){values.values, values.size == block.n};
    }
    return PY_RUN(call, latens_ssm_draw(&block, 0, &distribution, out->buf, &call->error))
               ? Py_NewRef(Py_None)
               : NULL;
}

const py_function py_family_ssm_model[] = {
    {"parse", 1, parse},
    {"load", 1, load},
    {"save", 2, save},
    {"describe", 1, describe},
    {"from_functions", 11, from_functions},
    {"draw", 4, draw_into},
    {0},
};
