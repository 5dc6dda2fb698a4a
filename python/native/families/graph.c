/* Bindings of graph.h: models, their names and their files. The queries are in graph_query.c. */
#include "graph.h"

static void destroy_graph(void *graph)
{
    latens_graph_destroy(graph);
}

const py_kind py_graph_kind = {"latens.graph", destroy_graph};

static PyObject *wrap(py_call *call, latens_graph *graph)
{
    return Py_XNewRef(py_wrap(call, &py_graph_kind, graph, NULL));
}

/* A list that is the same object as the one before it is converted once. */
static const char *const *const *state_names(py_call *call, PyObject *lists, const uint32_t *counts,
                                             size_t n)
{
    size_t n_lists, count = 0;
    PyObject *const *items = py_items(call, lists, &n_lists);
    const char *const **names = items ? py_alloc(call, n, sizeof *names) : NULL;
    for (size_t v = 0; names && v < n && v < n_lists && !call->failed; v++) {
        names[v] = v && items[v] == items[v - 1] ? names[v - 1]
                                                 : py_texts(call, items[v], "a state", &count);
        if (names[v] && count != counts[v])
            py_fail(call, LATENS_INPUT, "variable %zu has the wrong number of state names", v);
    }
    return names;
}

/* The fields of latens.graph._spec.Spec. */
enum {
    N_STATES,
    VARIABLES,
    STATES,
    SCOPE_START,
    SCOPES,
    TABLE_START,
    VALUES,
    LOGS,
    CONSTANT,
    DIRECTED,
    N_FIELDS
};

static PyObject *create(py_call *call, PyObject *const *args)
{
    PyObject *fields[N_FIELDS];
    py_unpack(call, args[0], N_FIELDS, fields);
    py_array counts = py_input(call, fields[N_STATES], LATENS_UINT32, NULL, "the number of states");
    py_array tables = py_input(call, fields[TABLE_START], PY_SIZE_TYPE, NULL, "table_start");
    py_array scopes = py_input(call, fields[SCOPES], LATENS_UINT32, NULL, "scopes");
    py_array values = py_input(call, fields[VALUES], LATENS_FLOAT64, NULL, "values");
    const size_t *starts =
        py_input(call, fields[SCOPE_START], PY_SIZE_TYPE, PY_SHAPE(tables.size + 1), "scope_start")
            .values;
    size_t n_names;
    latens_graph_spec spec = {
        .n_variables = counts.size,
        .n_states = counts.values,
        .variables = py_texts(call, fields[VARIABLES], "a variable", &n_names),
        .states = state_names(call, fields[STATES], counts.values, counts.size),
        .n_factors = tables.size,
        .scope_start = starts,
        .scopes = scopes.values,
        .table_start = tables.values,
        .values = values.values,
        .n_values = values.size,
        .logs = py_switch(call, fields[LOGS], "log"),
        .log_constant = py_double(call, fields[CONSTANT], "log_constant"),
        .directed = py_bool(call, fields[DIRECTED]),
        .normalize = py_bool(call, args[1])};
    if ((spec.variables && n_names != counts.size) || !starts || starts[tables.size] != scopes.size)
        py_fail(call, LATENS_INPUT, "the parts of the model do not fit together");
    latens_graph *graph = NULL;
    PY_RUN(call, latens_graph_create(&spec, &graph, &call->error));
    return wrap(call, graph);
}

static PyObject *all_state_names(py_call *call, const latens_graph_spec *spec)
{
    PyObject *lists = spec->states ? py_list(call) : Py_None, *names = NULL;
    for (size_t v = 0; spec->states && v < spec->n_variables; v++) {
        if (!v || spec->states[v] != spec->states[v - 1])
            names = py_strings(call, spec->states[v], spec->n_states[v]);
        py_append(call, lists, Py_XNewRef(names));
    }
    return lists;
}

static PyObject *describe(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    if (call->failed)
        return NULL;
    latens_graph_spec spec = latens_graph_describe(model.graph);
    size_t n = spec.n_variables, n_factors = spec.n_factors;
    return Py_BuildValue(
        "OOOOOOONdN", py_copy(call, spec.n_states, LATENS_UINT32, PY_SHAPE(n)),
        py_strings(call, spec.variables, n), all_state_names(call, &spec),
        py_copy(call, spec.scope_start, PY_SIZE_TYPE, PY_SHAPE(n_factors + 1)),
        py_copy(call, spec.scopes, LATENS_UINT32, PY_SHAPE(spec.scope_start[n_factors])),
        py_copy(call, spec.table_start, PY_SIZE_TYPE, PY_SHAPE(n_factors)),
        py_copy(call, spec.values, LATENS_FLOAT64, PY_SHAPE(spec.n_values)),
        PyBool_FromLong(spec.logs), spec.log_constant, PyBool_FromLong(spec.directed));
}

static PyObject *outline(py_call *call, PyObject *const *args)
{
    latens_graph_spec spec = py_graph_of(call, args[0]).spec;
    return Py_BuildValue(
        "OndN", py_copy(call, spec.n_states, LATENS_UINT32, PY_SHAPE(spec.n_variables)),
        (Py_ssize_t)spec.n_factors, spec.log_constant, PyBool_FromLong(spec.directed));
}

/* `nodes` has `n_dims` axes, of which the last runs over the states. */
static latens_graph_potentials potentials_of(py_call *call, PyObject *nodes, size_t n_dims,
                                             py_shape *shape)
{
    py_array array = py_input(call, nodes, LATENS_FLOAT64, NULL, "nodes");
    *shape = array.shape;
    if (shape->n_dims != n_dims)
        py_fail(call, LATENS_INPUT, "nodes has %zu axes, but the shape %s is needed", shape->n_dims,
                n_dims == 2 ? "(variables, states)" : "(height, width, states)");
    return (latens_graph_potentials){.n_states = shape->sizes[n_dims - 1], .nodes = array.values};
}

static void take_tables(py_call *call, PyObject *tables, size_t n_edges, const char *name,
                        latens_graph_potentials *potentials)
{
    size_t k = potentials->n_states;
    py_array array = py_input(call, tables, LATENS_FLOAT64, NULL, name);
    potentials->shared = array.shape.n_dims < 3;
    const py_shape *shape = potentials->shared ? PY_SHAPE(k, k) : PY_SHAPE(n_edges, k, k);
    if (n_edges || array.size)
        potentials->tables = py_input(call, array.object, LATENS_FLOAT64, shape, name).values;
}

static PyObject *pairwise(py_call *call, PyObject *const *args)
{
    py_shape shape;
    latens_graph_potentials potentials = potentials_of(call, args[0], 2, &shape);
    py_array edges = py_input(call, args[1], LATENS_INT64, NULL, "edges");
    size_t n_edges = edges.size ? edges.shape.sizes[0] : 0;
    if (n_edges)
        py_input(call, edges.object, LATENS_INT64, PY_SHAPE(n_edges, 2), "edges");
    take_tables(call, args[2], n_edges, "tables", &potentials);
    potentials.logs = py_switch(call, args[3], "log");
    latens_graph *graph = NULL;
    PY_RUN(call, latens_graph_pairwise(shape.sizes[0], edges.values, n_edges, &potentials, &graph,
                                       &call->error));
    return wrap(call, graph);
}

static PyObject *grid(py_call *call, PyObject *const *args)
{
    py_shape shape;
    latens_graph_potentials potentials = potentials_of(call, args[0], 3, &shape);
    size_t height = shape.sizes[0], width = shape.sizes[1];
    size_t n_edges = height && width ? 2 * height * width - height - width : 0;
    take_tables(call, args[1], n_edges, "table", &potentials);
    potentials.logs = py_switch(call, args[2], "log");
    latens_graph *graph = NULL;
    PY_RUN(call, latens_graph_grid(height, width, &potentials, &graph, &call->error));
    return wrap(call, graph);
}

/* A few names of an unnamed model are spelled here, which spares a grid from listing them all. */
static PyObject *variables(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    py_targets listed = py_targets_of(call, &model, args[1]);
    if (call->failed)
        return NULL;
    if (!listed.list.variables)
        return Py_XNewRef(py_strings(call, latens_graph_variables(model.graph), listed.count));
    PyObject *names = py_list(call);
    for (size_t i = 0; i < listed.count && !call->failed; i++) {
        uint32_t v = listed.list.variables[i];
        py_append(call, names,
                  model.spec.variables ? PyUnicode_FromString(model.spec.variables[v])
                                       : PyUnicode_FromFormat("%u", v));
    }
    return call->failed ? NULL : PyList_AsTuple(names);
}

/* The names of each listed variable's states. Neighbours with the same ones share a tuple. */
static PyObject *states_of(py_call *call, const py_graph *model, py_targets listed)
{
    PyObject *lists = py_list(call), *tuple = NULL;
    const char *const *last = NULL;
    for (size_t i = 0, last_count = 0; i < listed.count && !call->failed; i++) {
        size_t v = listed.list.variables ? listed.list.variables[i] : i;
        const char *const *names = latens_graph_states(model->graph, v);
        if (names != last || model->spec.n_states[v] != last_count)
            tuple = py_strings(call, last = names, last_count = model->spec.n_states[v]);
        py_append(call, lists, Py_XNewRef(tuple));
    }
    return lists;
}

static PyObject *states(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    return Py_XNewRef(states_of(call, &model, py_targets_of(call, &model, args[1])));
}

static latens_status find_each(const latens_graph *graph, const char *const *names, size_t count,
                               uint32_t *found, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = latens_graph_find_variable(graph, names[i], &found[i], error);
    return status;
}

static PyObject *find_variables(py_call *call, PyObject *const *args)
{
    size_t count;
    py_graph model = py_graph_of(call, args[0]);
    const char *const *names = py_texts(call, args[1], "a variable", &count);
    py_array found = py_output(call, LATENS_UINT32, PY_SHAPE(count));
    PY_RUN(call, find_each(model.graph, names, count, found.values, &call->error));
    return Py_NewRef(found.object);
}

static latens_status find_states(const py_graph *model, py_targets listed, const char *const *texts,
                                 bool codes, int32_t *given, latens_error *error)
{
    for (size_t v = 0; v < model->spec.n_variables; v++)
        given[v] = LATENS_GRAPH_FREE;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < listed.count && !status; i++) {
        size_t v = listed.list.variables ? listed.list.variables[i] : i;
        if (texts[i])
            status = latens_graph_find_state(model->graph, v, texts[i], codes, &given[v], error);
    }
    return status;
}

static PyObject *given(py_call *call, PyObject *const *args)
{
    size_t count;
    py_graph model = py_graph_of(call, args[0]);
    py_targets listed = py_targets_of(call, &model, args[1]);
    const char *const *texts = py_optional_texts(call, args[2], "a state", &count);
    bool codes = py_switch(call, args[3], "codes");
    if (count != listed.count)
        py_fail(call, LATENS_INPUT, "the evidence has %zu values, but there are %zu variables",
                count, listed.count);
    py_array found = py_output(call, LATENS_INT32, PY_SHAPE(model.spec.n_variables));
    PY_RUN(call, find_states(&model, listed, texts, codes, found.values, &call->error));
    return Py_NewRef(found.object);
}

static PyObject *condition(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    const int32_t *fixed = py_given(call, &model, args[1]);
    latens_graph *rest = NULL;
    PY_RUN(call, latens_graph_condition(model.graph, fixed, &rest, &call->error));
    return wrap(call, rest);
}

static PyObject *intervene(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    const int32_t *fixed = py_given(call, &model, args[1]);
    latens_graph *changed = NULL;
    PY_RUN(call, latens_graph_intervene(model.graph, fixed, &changed, &call->error));
    return wrap(call, changed);
}

static PyObject *weigh(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    py_targets listed = py_targets_of(call, &model, args[1]);
    py_array weights = py_input(call, args[2], LATENS_FLOAT64, PY_SHAPE(listed.n_states), "soft");
    latens_graph *weighed = NULL;
    PY_RUN(call,
           latens_graph_weigh(model.graph, listed.list, weights.values, &weighed, &call->error));
    return wrap(call, weighed);
}

static PyObject *load(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    latens_graph *graph = NULL;
    PY_RUN(call, latens_graph_load(path, &graph, &call->error));
    return wrap(call, graph);
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    const char *path = py_path(call, args[1]);
    PY_RUN(call, latens_graph_save(model.graph, path, &call->error));
    return NULL;
}

static PyObject *load_evidence(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    const char *path = py_path(call, args[1]);
    int32_t *samples = NULL;
    size_t count = 0;
    PY_RUN(call, latens_graph_load_evidence(model.graph, path, &samples, &count, &call->error));
    py_defer(call, latens_free, samples);
    return Py_XNewRef(
        py_copy(call, samples, LATENS_INT32, PY_SHAPE(count, model.spec.n_variables)));
}

static PyObject *write_model(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    const char *format = py_text(call, args[1], "format");
    char *text = NULL;
    PY_RUN(call, latens_graph_write(model.graph, format ? format : "", &text, &call->error));
    return py_take_text(call, text);
}

static PyObject *write_mar(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    py_targets targets = py_targets_of(call, &model, args[1]);
    py_array probs = py_input(call, args[2], LATENS_FLOAT64, PY_SHAPE(targets.n_states), "probs");
    char *text = NULL;
    PY_RUN(call,
           latens_graph_write_mar(model.graph, targets.list, probs.values, &text, &call->error));
    return py_take_text(call, text);
}

static PyObject *write_map(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    py_targets targets = py_targets_of(call, &model, args[1]);
    py_array best = py_input(call, args[2], LATENS_INT32, PY_SHAPE(targets.count), "states");
    char *text = NULL;
    PY_RUN(call,
           latens_graph_write_map(model.graph, targets.list, best.values, &text, &call->error));
    return py_take_text(call, text);
}

const py_function py_family_graph[] = {
    {"create", 2, create},
    {"describe", 1, describe},
    {"outline", 1, outline},
    {"pairwise", 4, pairwise},
    {"grid", 3, grid},
    {"variables", 2, variables},
    {"states", 2, states},
    {"find_variables", 2, find_variables},
    {"given", 4, given},
    {"condition", 2, condition},
    {"intervene", 2, intervene},
    {"weigh", 3, weigh},
    {"load", 1, load},
    {"save", 2, save},
    {"load_evidence", 2, load_evidence},
    {"write", 2, write_model},
    {"write_mar", 3, write_mar},
    {"write_map", 3, write_map},
    {0},
};
