/* Arguments that the bindings of graphical models share. */
#ifndef LATENS_PYTHON_GRAPH_H
#define LATENS_PYTHON_GRAPH_H

#include "binding.h"

extern const py_kind py_graph_kind;

typedef struct py_graph {
    const latens_graph *graph;
    latens_graph_spec spec; /* an outline */
} py_graph;

static inline py_graph py_graph_of(py_call *call, PyObject *object)
{
    const latens_graph *graph = py_unwrap(call, &py_graph_kind, object);
    return graph ? (py_graph){graph, latens_graph_outline(graph)} : (py_graph){0};
}

/* An array of a position for each variable, or None. */
static inline const int32_t *py_given(py_call *call, const py_graph *model, PyObject *object)
{
    return py_input(call, object, LATENS_INT32, PY_SHAPE(model->spec.n_variables), "given").values;
}

typedef struct py_targets {
    latens_graph_list list;
    size_t count, n_states;
} py_targets;

/* An array of variables' positions, or None for all of them. */
static inline py_targets py_targets_of(py_call *call, const py_graph *model, PyObject *object)
{
    py_array array = py_input(call, object, LATENS_UINT32, NULL, "targets");
    py_targets targets = {.list = {array.values, array.size},
                          .count = array.values ? array.size : model->spec.n_variables};
    size_t all_states = 0;
    const size_t n_all = array.values ? 0 : targets.count;
#pragma omp simd reduction(+ : all_states)
    for (size_t v = 0; v < n_all; v++)
        all_states += model->spec.n_states[v];
    targets.n_states = all_states;
    for (size_t i = 0; array.values && i < targets.count && !call->failed; i++) {
        size_t v = targets.list.variables[i];
        if (v < model->spec.n_variables)
            targets.n_states += model->spec.n_states[v];
        else
            py_fail(call, LATENS_INPUT, "there is no variable %zu", v);
    }
    return targets;
}

#endif
