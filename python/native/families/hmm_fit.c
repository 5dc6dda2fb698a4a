/* The binding of latens_hmm_fit. */
#include "hmm_model.h"

static void destroy_fitted(void *fitted)
{
    latens_hmm_fit_destroy(fitted);
}

static void leave_alone(void *model)
{
    (void)model;
}

static const py_kind fitted_kind = {"latens.hmm.Fit", destroy_fitted};
/* A fit owns its model. The name is that of py_hmm_kind, so this passes wherever that does. */
static const py_kind fitted_model_kind = {"latens.hmm.Model", leave_alone};

/* NULL where the option is None, and so keeps the library's default. */
static PyObject *given(py_call *call, PyObject *options, const char *name)
{
    PyObject *value = call->failed ? NULL : PyDict_GetItemString(options, name);
    return value == Py_None ? NULL : value;
}

static latens_hmm_fit_options read_options(py_call *call, PyObject *dict)
{
    latens_hmm_fit_options options = latens_hmm_fit_defaults();
    PyObject *value;
    if ((value = given(call, dict, "states")))
        options.n_states = py_size(call, value, "states");
    if ((value = given(call, dict, "emissions")))
        options.emissions = py_hmm_emissions(call, value, &options.n_emissions);
    if ((value = given(call, dict, "start")))
        options.start = py_unwrap(call, &py_hmm_kind, value);
    if ((value = given(call, dict, "restarts")))
        options.restarts = py_size(call, value, "restarts");
    if ((value = given(call, dict, "max_iter")))
        options.max_iter = py_size(call, value, "max_iter");
    if ((value = given(call, dict, "tol")))
        options.tol = py_double(call, value, "tol");
    if ((value = given(call, dict, "seed")))
        options.seed = py_size(call, value, "seed");
    return options;
}

/* Returns a dict with the fields of latens.hmm.Fit. */
static PyObject *fit(py_call *call, PyObject *const *args)
{
    const latens_table table = py_table(call, args[0]);
    const latens_hmm_fit_options options = read_options(call, args[1]);
    latens_hmm_fitted *fitted = NULL;
    PY_RUN(call, latens_hmm_fit(&table, &options, &fitted, &call->error));
    PyObject *owner = py_wrap(call, &fitted_kind, fitted, NULL);
    if (call->failed)
        return NULL;
    PyObject *model = py_wrap(call, &fitted_model_kind, (void *)fitted->model, owner);
    PyObject *history =
        py_copy(call, fitted->history, LATENS_FLOAT64, PY_SHAPE(fitted->iterations + 1));
    PyObject *warnings = py_strings(call, fitted->warnings, fitted->n_warnings);
    PyObject *summary = py_string(call, fitted->summary);
    /* clang-format off */
    return Py_BuildValue("{sO sd sd sd sn sn sO ss sn sO sn sn sK sO sO}",
        "model", model,
        "loglik", fitted->loglik,
        "aic", fitted->aic,
        "bic", fitted->bic,
        "n_parameters", (Py_ssize_t)fitted->n_parameters,
        "n_observations", (Py_ssize_t)fitted->n_observations,
        "converged", fitted->converged ? Py_True : Py_False,
        "stop_reason", fitted->stop_reason,
        "iterations", (Py_ssize_t)fitted->iterations,
        "history", history,
        "restarts", (Py_ssize_t)fitted->restarts,
        "agreed", (Py_ssize_t)fitted->agreed,
        "seed", (unsigned long long)fitted->seed,
        "warnings", warnings,
        "_summary", summary);
    /* clang-format on */
}

const py_function py_family_hmm_fit[] = {
    {"fit", 2, fit},
    {0},
};
