/* Bindings of graph_fit.h. */
#include "graph.h"

#include <stdio.h>

static void destroy_model(void *model)
{
    latens_loglinear_destroy(model);
}

static const py_kind loglinear_kind = {"latens.loglinear", destroy_model};

/* `given` is a dict; what it lacks or leaves None keeps its default. */
static void take_options(py_call *call, PyObject *given, latens_graph_fit_options *options)
{
    PyObject *method = py_entry(call, given, "method");
    options->method = method ? py_text(call, method, "method") : NULL;
    options->max_iter = py_size_in(call, given, "max_iter", options->max_iter);
    options->restarts = py_size_in(call, given, "restarts", options->restarts);
    options->seed = py_size_in(call, given, "seed", options->seed);
    options->tied = py_switch(call, py_entry(call, given, "tied"), "tied");
    options->warm_start = py_switch(call, py_entry(call, given, "warm_start"), "warm_start");
    options->tol = py_double_in(call, given, "tol", options->tol);
    options->memory = py_double_in(call, given, "memory", options->memory);
    options->max_operations = py_double_in(call, given, "max_operations", options->max_operations);
    options->prior = py_double_in(call, given, "prior", options->prior);
    options->ess = py_double_in(call, given, "ess", options->ess);
    options->model_weight = py_double_in(call, given, "model_weight", options->model_weight);
    options->l1 = py_double_in(call, given, "l1", options->l1);
    options->l2 = py_double_in(call, given, "l2", options->l2);
}

static PyObject *report_tuple(const latens_graph_fit_report *report)
{
    return Py_BuildValue("ddsNNsnn", report->loglik, report->objective, report->method,
                         PyBool_FromLong(report->exact), PyBool_FromLong(report->converged),
                         report->stop_reason, (Py_ssize_t)report->iterations,
                         (Py_ssize_t)report->n_parameters);
}

static PyObject *fit(py_call *call, PyObject *const *args)
{
    py_graph model = py_graph_of(call, args[0]);
    py_targets columns = py_targets_of(call, &model, args[1]);
    latens_table rows = py_table(call, args[2]);
    py_array weights = py_input(call, args[3], LATENS_FLOAT64, PY_SHAPE(rows.n_rows), "weights");
    latens_graph_fit_options options = latens_graph_fit_defaults();
    take_options(call, args[4], &options);
    latens_graph_fitted fitted = {0};
    PyObject *result = NULL;
    if (PY_RUN(call, latens_graph_fit(model.graph, columns.list, &rows, weights.values, &options,
                                      &fitted, &call->error))) {
        PyObject *handle = py_wrap(call, &py_graph_kind, fitted.model, NULL);
        fitted.model = NULL;
        PyObject *counts = fitted.counts
                               ? py_copy(call, fitted.counts, LATENS_FLOAT64,
                                         PY_SHAPE(latens_graph_factor_entries(model.graph)))
                               : Py_None;
        PyObject *hidden = py_copy(call, fitted.hidden, LATENS_UINT32, PY_SHAPE(fitted.n_hidden));
        PyObject *unseen = fitted.unseen ? py_copy(call, fitted.unseen, LATENS_UINT32,
                                                   PY_SHAPE(fitted.n_unseen, 2))
                                         : Py_None;
        result = Py_BuildValue("ONnOOO", handle, report_tuple(&fitted.report),
                               (Py_ssize_t)fitted.report.restarts, hidden, unseen, counts);
    }
    latens_graph_fitted_free(&fitted);
    return result;
}

/* The arrays of a latens.graph.Example. */
enum { NODES, EDGES, EDGE_FEATURES, NODE_KINDS, EDGE_KINDS, N_FIELDS };

/* Messages start with `place`. */
static void take_part(py_call *call, PyObject *const *fields, bool edges, size_t n_features,
                      const char *place, latens_example_part *part)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", place, edges ? "edge_features" : "nodes");
    part->features = py_input(call, fields[edges ? EDGE_FEATURES : NODES], LATENS_FLOAT64,
                              PY_SHAPE(part->count, n_features), name)
                         .values;
    snprintf(name, sizeof name, "%s%s", place, edges ? "edge_kinds" : "node_kinds");
    part->kinds = py_input(call, fields[edges ? EDGE_KINDS : NODE_KINDS], LATENS_UINT32,
                           PY_SHAPE(part->count), name)
                      .values;
}

static latens_example example_of(py_call *call, PyObject *tuple, const latens_loglinear_spec *spec,
                                 const char *place)
{
    PyObject *fields[N_FIELDS];
    py_unpack(call, tuple, N_FIELDS, fields);
    py_array nodes = py_input(call, fields[NODES], LATENS_FLOAT64, NULL, "nodes");
    py_array ends = py_input(call, fields[EDGES], LATENS_INT64, NULL, "edges");
    latens_example example = {
        .nodes.count = nodes.shape.sizes[0], .edges.count = ends.size / 2, .ends = ends.values};
    take_part(call, fields, false, spec->nodes.n_features, place, &example.nodes);
    take_part(call, fields, true, spec->edges.n_features, place, &example.edges);
    return example;
}

static void take_names(py_call *call, PyObject *names, const char *const **texts, size_t count,
                       const char *noun)
{
    size_t n_names;
    if ((*texts = py_texts(call, names, noun, &n_names)) && n_names != count)
        py_fail(call, LATENS_INPUT, "%s has %zu names, but %zu are needed", noun, n_names, count);
}

/* A tuple of the counts of states, node features and edge features, and then of their names. */
static latens_loglinear_spec form_of(py_call *call, PyObject *tuple)
{
    PyObject *fields[6];
    py_unpack(call, tuple, 6, fields);
    latens_loglinear_spec spec = {.n_states = py_size(call, fields[0], "states"),
                                  .nodes.n_features = py_size(call, fields[1], "features"),
                                  .edges.n_features = py_size(call, fields[2], "features")};
    take_names(call, fields[3], &spec.states, spec.n_states, "states");
    take_names(call, fields[4], &spec.nodes.features, spec.nodes.n_features, "node_features");
    take_names(call, fields[5], &spec.edges.features, spec.edges.n_features, "edge_features");
    return spec;
}

static PyObject *wrap(py_call *call, latens_loglinear *model)
{
    return Py_XNewRef(py_wrap(call, &loglinear_kind, model, NULL));
}

static PyObject *fit_loglinear(py_call *call, PyObject *const *args)
{
    latens_loglinear_data data = {.form = form_of(call, args[0]),
                                  .coupling = py_text(call, args[1], "coupling"),
                                  .labels = py_table(call, args[3])};
    PyObject *const *items = py_items(call, args[2], &data.n_examples);
    latens_example *examples = py_alloc(call, data.n_examples, sizeof *examples);
    for (size_t i = 0; i < data.n_examples && !call->failed; i++) {
        char place[32];
        snprintf(place, sizeof place, "example %zu: ", i);
        examples[i] = example_of(call, items[i], &data.form, place);
    }
    data.examples = examples;
    latens_graph_fit_options options = latens_loglinear_fit_defaults();
    take_options(call, args[4], &options);
    latens_loglinear *model = NULL;
    latens_graph_fit_report report = {0};
    PY_RUN(call, latens_loglinear_fit(&data, &options, &model, &report, &call->error));
    return Py_BuildValue("NN", wrap(call, model), report_tuple(&report));
}

static void take_weights(py_call *call, PyObject *object, size_t n_states, bool edges,
                         latens_loglinear_part *part)
{
    const char *name = edges ? "edge_weights" : "node_weights";
    part->n_kinds = py_input(call, object, LATENS_FLOAT64, NULL, name).shape.sizes[0];
    py_shape shape = {3 + (size_t)edges, {part->n_kinds, 1 + part->n_features, n_states, n_states}};
    part->weights = py_input(call, object, LATENS_FLOAT64, &shape, name).values;
}

static PyObject *create(py_call *call, PyObject *const *args)
{
    latens_loglinear_spec spec = form_of(call, args[0]);
    take_weights(call, args[1], spec.n_states, false, &spec.nodes);
    take_weights(call, args[2], spec.n_states, true, &spec.edges);
    latens_loglinear *model = NULL;
    PY_RUN(call, latens_loglinear_create(&spec, &model, &call->error));
    return wrap(call, model);
}

static PyObject *describe(py_call *call, PyObject *const *args)
{
    const latens_loglinear *model = py_unwrap(call, &loglinear_kind, args[0]);
    if (!model)
        return NULL;
    latens_loglinear_spec spec = latens_loglinear_describe(model);
    latens_loglinear_part nodes = spec.nodes, edges = spec.edges;
    size_t k = spec.n_states;
    return Py_BuildValue("OOOOO", py_strings(call, spec.states, k),
                         py_strings(call, nodes.features, nodes.n_features),
                         py_strings(call, edges.features, edges.n_features),
                         py_copy(call, nodes.weights, LATENS_FLOAT64,
                                 PY_SHAPE(nodes.n_kinds, 1 + nodes.n_features, k)),
                         py_copy(call, edges.weights, LATENS_FLOAT64,
                                 PY_SHAPE(edges.n_kinds, 1 + edges.n_features, k, k)));
}

static PyObject *graph_of(py_call *call, PyObject *const *args)
{
    const latens_loglinear *model = py_unwrap(call, &loglinear_kind, args[0]);
    if (!model)
        return NULL;
    latens_loglinear_spec spec = latens_loglinear_describe(model);
    latens_example example = example_of(call, args[1], &spec, "");
    latens_graph *graph = NULL;
    PY_RUN(call, latens_loglinear_graph(model, &example, &graph, &call->error));
    return Py_XNewRef(py_wrap(call, &py_graph_kind, graph, NULL));
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    const latens_loglinear *model = py_unwrap(call, &loglinear_kind, args[0]);
    const char *path = py_path(call, args[1]);
    PY_RUN(call, latens_loglinear_save(model, path, &call->error));
    return NULL;
}

static PyObject *load(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    latens_loglinear *model = NULL;
    PY_RUN(call, latens_loglinear_load(path, &model, &call->error));
    return wrap(call, model);
}

static PyObject *grid_edges(py_call *call, PyObject *const *args)
{
    const uint32_t *sides =
        py_input(call, args[0], LATENS_UINT32, PY_SHAPE(2), "(height, width)").values;
    const size_t count = sides ? latens_example_grid(sides[0], sides[1], NULL) : 0;
    const py_array ends = py_output(call, LATENS_INT64, PY_SHAPE(count, 2));
    if (sides && !call->failed)
        latens_example_grid(sides[0], sides[1], ends.values);
    return Py_NewRef(ends.object);
}

const py_function py_family_graph_fit[] = {
    {"fit", 5, fit},
    {"fit_loglinear", 5, fit_loglinear},
    {"create", 3, create},
    {"describe", 1, describe},
    {"graph", 2, graph_of},
    {"save", 2, save},
    {"load", 1, load},
    {"grid_edges", 1, grid_edges},
    {0},
};
