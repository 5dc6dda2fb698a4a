/* Bindings of the queries of graph.h. Each takes a latens.graph._query.Query first. */
#include "graph.h"

typedef struct asking {
    py_graph model;
    latens_graph_query query;
    py_targets targets;
    latens_graph_outcome outcome;
} asking;

static const latens_graph_options *options_of(py_call *call, PyObject *const *fields)
{
    enum { MAX_ITER, TOL, DAMPING, SECONDS, SEED };
    latens_graph_options *options = py_alloc(call, 1, sizeof *options);
    if (!options)
        return NULL;
    *options = latens_graph_default_options();
    options->max_iter = py_size_or(call, fields[MAX_ITER], "max_iter", options->max_iter);
    options->tol = py_double_or(call, fields[TOL], "tol", options->tol);
    options->damping = py_double_or(call, fields[DAMPING], "damping", options->damping);
    options->seconds = py_double_or(call, fields[SECONDS], "seconds", options->seconds);
    options->seed = py_size_or(call, fields[SEED], "seed", options->seed);
    return options;
}

static asking asking_of(py_call *call, PyObject *object)
{
    enum { GRAPH, GIVEN, TARGETS, METHOD, MEMORY, MAX_OPERATIONS, OPTIONS, N_FIELDS = OPTIONS + 5 };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    asking job = {.model = py_graph_of(call, fields[GRAPH])};
    job.targets = py_targets_of(call, &job.model, fields[TARGETS]);
    job.query.given = py_given(call, &job.model, fields[GIVEN]);
    job.query.method = py_text(call, fields[METHOD], "method");
    job.query.memory = py_double_or(call, fields[MEMORY], "memory", 0);
    job.query.max_operations = py_double_or(call, fields[MAX_OPERATIONS], "max_operations", 0);
    job.query.options = options_of(call, fields + OPTIONS);
    return job;
}

static PyObject *number_or_none(double value)
{
    return isnan(value) ? Py_NewRef(Py_None) : PyFloat_FromDouble(value);
}

/* A latens.graph._outcome.Outcome. It takes over the last three arguments. */
static PyObject *outcome_tuple(const latens_graph_outcome *outcome, PyObject *converged,
                               PyObject *lower, PyObject *upper)
{
    return Py_BuildValue("NsNNNnzNNNN", PyBool_FromLong(outcome->exact), outcome->method, converged,
                         lower, upper, (Py_ssize_t)outcome->iterations, outcome->warning,
                         outcome->seed == LATENS_GRAPH_NO_SEED
                             ? Py_NewRef(Py_None)
                             : PyLong_FromUnsignedLongLong(outcome->seed),
                         number_or_none(outcome->rhat), number_or_none(outcome->ess),
                         number_or_none(outcome->standard_error));
}

/* A latens.graph._query.Answer. */
static PyObject *answer(const asking *job, py_array values)
{
    const latens_graph_outcome *outcome = &job->outcome;
    return Py_BuildValue("OdN", values.object, outcome->log_value,
                         outcome_tuple(outcome, PyBool_FromLong(outcome->converged),
                                       PyFloat_FromDouble(outcome->lower),
                                       PyFloat_FromDouble(outcome->upper)));
}

/* The same for a batch. `rows` is NULL if the method is the exact one. */
static PyObject *answer_of_rows(py_call *call, const asking *job, py_array values, py_array logs,
                                const latens_graph_outcome *rows)
{
    py_array lower = rows ? py_floats(call, &logs.shape) : logs;
    py_array upper = rows ? py_floats(call, &logs.shape) : logs;
    py_array converged = py_output(call, LATENS_UINT8, &logs.shape);
    if (call->failed)
        return NULL;
    for (size_t i = 0; i < logs.size; i++) {
        ((uint8_t *)converged.values)[i] = !rows || rows[i].converged;
        if (rows) {
            ((double *)lower.values)[i] = rows[i].lower;
            ((double *)upper.values)[i] = rows[i].upper;
        }
    }
    return Py_BuildValue("OON", values.object, logs.object,
                         outcome_tuple(&job->outcome,
                                       PyObject_CallMethod(converged.object, "view", "s", "bool"),
                                       Py_NewRef(lower.object), Py_NewRef(upper.object)));
}

static PyObject *log_z(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    PY_RUN(call, latens_graph_log_z(job.model.graph, &job.query, &job.outcome, &call->error));
    return answer(&job, (py_array){.object = Py_None});
}

static PyObject *marginals(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    py_array probs = py_floats(call, PY_SHAPE(job.targets.n_states));
    PY_RUN(call, latens_graph_marginals(job.model.graph, &job.query, job.targets.list, probs.values,
                                        &job.outcome, &call->error));
    return answer(&job, probs);
}

static PyObject *factor_marginals(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    size_t size = call->failed ? 0 : latens_graph_factor_entries(job.model.graph);
    py_array probs = py_floats(call, PY_SHAPE(size));
    PY_RUN(call, latens_graph_factor_marginals(job.model.graph, &job.query, probs.values,
                                               &job.outcome, &call->error));
    return answer(&job, probs);
}

static PyObject *joint(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    size_t size = 0;
    PY_RUN(call, latens_graph_joint_size(job.model.graph, job.targets.list, &size, &call->error));
    py_array probs = py_floats(call, PY_SHAPE(size));
    PY_RUN(call, latens_graph_joint(job.model.graph, &job.query, job.targets.list, probs.values,
                                    &job.outcome, &call->error));
    return answer(&job, probs);
}

static PyObject *decode(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    py_array states = py_output(call, LATENS_INT32, PY_SHAPE(job.targets.count));
    PY_RUN(call, latens_graph_decode(job.model.graph, &job.query, job.targets.list, states.values,
                                     &job.outcome, &call->error));
    return answer(&job, states);
}

static PyObject *sample(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    size_t n_draws = py_size(call, args[1], "draws");
    uint64_t seed = py_size(call, args[2], "seed");
    py_array states = py_output(call, LATENS_INT32, PY_SHAPE(n_draws, job.model.spec.n_variables));
    PY_RUN(call, latens_graph_sample(job.model.graph, &job.query, n_draws, seed, states.values,
                                     &job.outcome, &call->error));
    return answer(&job, states);
}

static PyObject *cost_tuple(const latens_graph_cost *cost)
{
    return Py_BuildValue("nnnndddNN", (Py_ssize_t)cost->variables, (Py_ssize_t)cost->factors,
                         (Py_ssize_t)cost->components, (Py_ssize_t)cost->width, cost->operations,
                         cost->bytes, cost->slices, PyBool_FromLong(cost->feasible),
                         PyBool_FromLong(cost->at_least));
}

static PyObject *plan(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    latens_graph_cost cost = {0};
    PY_RUN(call, latens_graph_plan(job.model.graph, &job.query, &cost, &call->error));
    return cost_tuple(&cost);
}

static PyObject *suggest(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    size_t most = py_size(call, args[1], "suggest"), count = 0;
    most = most < job.model.spec.n_variables ? most : job.model.spec.n_variables;
    uint32_t *variables = py_alloc(call, most, sizeof *variables);
    latens_graph_cost *costs = py_alloc(call, most, sizeof *costs);
    PY_RUN(call, latens_graph_suggest(job.model.graph, &job.query, most, variables, costs, &count,
                                      &call->error));
    PyObject *found = py_list(call);
    for (size_t i = 0; i < count && !call->failed; i++)
        py_append(call, found, Py_BuildValue("IN", variables[i], cost_tuple(&costs[i])));
    return Py_XNewRef(found);
}

static PyObject *match_columns(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    latens_graph_header header = {.targets = job.targets.list};
    header.columns = py_optional_texts(call, args[1], "a column's name", &header.n_columns);
    header.keep = py_texts(call, args[2], "keep", &header.n_keep);
    header.ignore = py_texts(call, args[3], "ignore", &header.n_ignore);
    if (header.n_columns && !header.columns[0])
        header.columns = NULL;
    py_array found = py_output(call, LATENS_INT32, PY_SHAPE(header.n_columns));
    PY_RUN(call, latens_graph_match_columns(job.model.graph, &header, found.values, &call->error));
    return Py_NewRef(found.object);
}

static void destroy_batch(void *batch)
{
    latens_graph_batch_destroy(batch);
}

static PyObject *answer_rows(py_call *call, PyObject *const *args)
{
    asking job = asking_of(call, args[0]);
    py_targets columns = py_targets_of(call, &job.model, args[1]);
    latens_table rows = py_table(call, args[2]);
    bool decodes = py_bool(call, args[3]);
    size_t first = py_size(call, args[4], "first"), expected = py_size(call, args[5], "rows");
    latens_graph_batch *batch = NULL;
    PY_RUN(call,
           latens_graph_batch_create(job.model.graph, &job.query, columns.list, job.targets.list,
                                     expected ? expected : rows.n_rows, &batch, &call->error));
    py_defer(call, destroy_batch, batch);
    if (!call->failed)
        latens_graph_batch_start_at(batch, first);
    py_array logs = py_floats(call, PY_SHAPE(rows.n_rows));
    py_array values =
        py_output(call, decodes ? LATENS_INT32 : LATENS_FLOAT64,
                  PY_SHAPE(rows.n_rows, decodes ? job.targets.count : job.targets.n_states));
    if (!PY_RUN(call, (decodes ? latens_graph_batch_decode(batch, &rows, values.values, logs.values,
                                                           &call->error)
                               : latens_graph_batch_marginals(batch, &rows, values.values,
                                                              logs.values, &call->error))))
        return NULL;
    job.outcome = latens_graph_batch_outcome(batch);
    return answer_of_rows(call, &job, values, logs, latens_graph_batch_outcomes(batch));
}

const py_function py_family_graph_query[] = {
    {"log_z", 1, log_z},
    {"marginals", 1, marginals},
    {"factor_marginals", 1, factor_marginals},
    {"joint", 1, joint},
    {"decode", 1, decode},
    {"sample", 3, sample},
    {"plan", 1, plan},
    {"suggest", 2, suggest},
    {"match_columns", 4, match_columns},
    {"answer_rows", 6, answer_rows},
    {0},
};
