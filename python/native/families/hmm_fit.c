/* The binding of latens_hmm_fit. */
#include "hmm_model.h"
#include "workers.h"

static void destroy_fitted(void *fitted)
{
    latens_hmm_fit_destroy(fitted);
}

static const py_kind fitted_kind = {"latens.hmm.Fit", destroy_fitted};

static latens_when read_when(py_call *call, PyObject *dict, const char *name)
{
    PyObject *value = py_entry(call, dict, name);
    return !value ? LATENS_AUTO : py_bool(call, value) ? LATENS_ALWAYS : LATENS_NEVER;
}

static void read_shape(py_call *call, PyObject *dict, latens_hmm_fit_options *options)
{
    PyObject *value;
    if ((value = py_entry(call, dict, "states")) && PyTuple_Check(value))
        options->states = py_texts(call, value, "a state's name", &options->n_states);
    else if (value)
        options->n_states = py_size(call, value, "states");
    if ((value = py_entry(call, dict, "emissions")))
        options->emissions = py_hmm_emissions(call, value, &options->n_emissions);
    if ((value = py_entry(call, dict, "order")))
        options->order = py_size(call, value, "order");
    if (value && !options->order) /* which the library would take for its default */
        py_fail(call, LATENS_INPUT, "order is 0; for states with no memory, tie \"transition\"");
    if ((value = py_entry(call, dict, "transition_covariates")))
        options->covariates = py_texts(call, value, "a covariate", &options->n_covariates);
    if ((value = py_entry(call, dict, "dwell")))
        options->dwell = py_text(call, value, "dwell");
    if ((value = py_entry(call, dict, "sort_by")))
        options->sort_by = py_text(call, value, "sort_by");
    options->longest_dwell = py_size_in(call, dict, "longest_dwell", options->longest_dwell);
    if ((value = py_entry(call, dict, "tied")))
        options->tied = py_texts(call, value, "a tied parameter", &options->n_tied);
    if ((value = py_entry(call, dict, "fixed")))
        options->fixed = py_texts(call, value, "a fixed parameter", &options->n_fixed);
    if ((value = py_entry(call, dict, "known")))
        options->known = py_table(call, value).columns;
    options->stationary = py_entry(call, dict, "initial") != NULL;
}

latens_hmm_fit_options py_hmm_fit_options(py_call *call, PyObject *dict)
{
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    PyObject *value;
    read_shape(call, dict, &options);
    if ((value = py_entry(call, dict, "start")))
        options.start = py_unwrap(call, &py_hmm_kind, value);
    options.restarts = py_size_in(call, dict, "restarts", options.restarts);
    options.max_iter = py_size_in(call, dict, "max_iter", options.max_iter);
    options.tol = py_double_in(call, dict, "tol", options.tol);
    options.seed = py_size_in(call, dict, "seed", options.seed);
    options.level = py_double_in(call, dict, "level", options.level);
    latens_hmm_prior *prior = py_alloc(call, 1, sizeof *prior);
    if (prior && (value = py_entry(call, dict, "prior"))) {
        *prior = py_hmm_prior(call, value);
        options.prior = prior;
    }
    options.partitions = py_partitions(call, py_entry(call, dict, "partitions"));
    options.workers = py_workers(call, py_entry(call, dict, "workers"));
    options.direct = read_when(call, dict, "direct");
    options.standard_errors = read_when(call, dict, "standard_errors");
    return options;
}

PyObject *py_hmm_fitted(py_call *call, latens_hmm_fitted *fitted)
{
    PyObject *owner = py_wrap(call, &fitted_kind, fitted, NULL);
    if (call->failed)
        return NULL;
    PyObject *model = py_wrap_part(call, &py_hmm_kind, fitted->model, owner);
    PyObject *history =
        py_copy(call, fitted->history, LATENS_FLOAT64, PY_SHAPE(fitted->iterations + 1));
    PyObject *warnings = py_strings(call, fitted->warnings, fitted->n_warnings);
    PyObject *summary = py_string(call, fitted->summary);
    /* clang-format off */
    return Py_BuildValue("{sO sd sd sd sn sn sO sO ss sn sO sn sn sK sO sO ss sO sO sO sO}",
        "model", model,
        "loglik", fitted->loglik,
        "aic", fitted->aic,
        "bic", fitted->bic,
        "n_parameters", (Py_ssize_t)fitted->n_parameters,
        "n_observations", (Py_ssize_t)fitted->n_observations,
        "converged", fitted->converged ? Py_True : Py_False,
        "collapsed", fitted->collapsed ? Py_True : Py_False,
        "stop_reason", fitted->stop_reason,
        "iterations", (Py_ssize_t)fitted->iterations,
        "history", history,
        "restarts", (Py_ssize_t)fitted->restarts,
        "agreed", (Py_ssize_t)fitted->agreed,
        "seed", (unsigned long long)fitted->seed,
        "warnings", warnings,
        "_summary", summary,
        "method", fitted->method,
        "standard_errors", py_hmm_description(call, fitted->standard_errors),
        "lower", py_hmm_description(call, fitted->lower),
        "upper", py_hmm_description(call, fitted->upper),
        "on_boundary", py_hmm_description(call, fitted->on_boundary));
    /* clang-format on */
}

static PyObject *fit(py_call *call, PyObject *const *args)
{
    const latens_table table = py_table(call, args[0]);
    const latens_hmm_fit_options options = py_hmm_fit_options(call, args[1]);
    latens_hmm_fitted *fitted = NULL;
    PY_RUN(call, latens_hmm_fit(&table, &options, &fitted, &call->error));
    return py_hmm_fitted(call, fitted);
}

static PyObject *task(py_call *call, PyObject *const *args)
{
    const latens_table table = py_table(call, args[0]);
    const latens_hmm_fit_options options = py_hmm_fit_options(call, args[1]);
    const latens_message request = py_request(call, args[2]);
    latens_message reply = {0};
    PY_RUN(call, latens_hmm_fit_task(&table, &options, request, &reply, &call->error));
    return py_take_bytes(call, reply.bytes, reply.size);
}

static PyObject *partition_task(py_call *call, PyObject *const *args)
{
    const latens_table table = py_table(call, args[0]);
    const latens_column *known = args[1] == Py_None ? NULL : py_table(call, args[1]).columns;
    const latens_message request = py_request(call, args[2]);
    latens_message reply = {0};
    PY_RUN(call, latens_hmm_partition_task(&table, known, request, &reply, &call->error));
    return py_take_bytes(call, reply.bytes, reply.size);
}

const py_function py_family_hmm_fit[] = {
    {"fit", 2, fit},
    {"task", 3, task},
    {"partition_task", 3, partition_task},
    {0},
};
