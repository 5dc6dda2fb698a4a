/* Bindings of ssm_fit.h. Each verb takes the model, the options, the data, and the names that are
 * fixed and per series. Arrays of parameters end in the axes (G, P). */
#include "ssm_model.h"
#include "workers.h"

#include <latens/ssm_fit.h>

enum { MODEL, SETTINGS, DATA, FIXED, PER_SERIES, OWN };

struct task {
    py_ssm_run run;
    latens_table data;
    size_t n_sets, n_params;
    py_array per_series, estimated;
};

static void read_task(py_call *call, PyObject *const *args, struct task *task,
                      latens_ssm_unknowns *unknowns)
{
    py_ssm_read_run(call, args, &task->run);
    task->data = py_table(call, args[DATA]);
    unknowns->fixed = py_texts(call, args[FIXED], "a name in fixed", &unknowns->n_fixed);
    unknowns->per_series =
        py_texts(call, args[PER_SERIES], "a name in per_series", &unknowns->n_per_series);
    task->n_params = call->failed ? 0 : latens_ssm_describe(task->run.model)->n_param_values;
    task->n_sets = 0;
    task->per_series = py_output(call, LATENS_UINT8, PY_SHAPE(task->n_params));
    task->estimated = py_output(call, LATENS_UINT8, PY_SHAPE(task->n_params));
    PY_RUN(call, latens_ssm_per_series(task->run.model, &task->data, &task->run.options, unknowns,
                                       &task->n_sets, task->per_series.values, &call->error));
}

struct search {
    struct task task;
    latens_ssm_search options;
    py_array params, errors, start_logliks;
};

static latens_ssm_fitted read_search(py_call *call, PyObject *const *args, struct search *search)
{
    search->options = latens_ssm_search_defaults();
    read_task(call, args, &search->task, &search->options.unknowns);
    search->options.starts = py_size_or(call, args[OWN], "starts", search->options.starts);
    search->options.max_iter =
        py_size_or(call, args[OWN + 1], "max_iter", search->options.max_iter);
    search->params = py_floats(call, PY_SHAPE(search->task.n_sets, search->task.n_params));
    search->errors = py_floats(call, &search->params.shape);
    search->start_logliks = py_floats(call, PY_SHAPE(search->options.starts));
    return (latens_ssm_fitted){.params = search->params.values,
                               .standard_errors = search->errors.values,
                               .estimated = search->task.estimated.values,
                               .start_logliks = search->start_logliks.values};
}

/* A new reference to the fields of latens.ssm.Fit that need no naming, and the arrays that do. */
static PyObject *fit_answer(const struct search *search, const latens_ssm_fitted *fitted)
{
    return Py_BuildValue(
        "({sd sd sd sd sn ss sO sO sn sz sO}OOOO)", "loglik", fitted->loglik, "loglik_se",
        fitted->loglik_se, "aic", fitted->aic, "bic", fitted->bic, "n_free",
        (Py_ssize_t)fitted->n_free, "method", fitted->method, "exact",
        fitted->exact ? Py_True : Py_False, "converged", fitted->converged ? Py_True : Py_False,
        "n_particles", (Py_ssize_t)fitted->particles, "warning",
        fitted->warning[0] ? fitted->warning : NULL, "start_logliks", search->start_logliks.object,
        search->task.per_series.object, search->task.estimated.object, search->params.object,
        search->errors.object);
}

static PyObject *fit(py_call *call, PyObject *const *args)
{
    struct search search;
    latens_ssm_fitted fitted = read_search(call, args, &search);
    const struct task *task = &search.task;
    search.options.workers = py_workers(call, args[OWN + 2]);
    if (!PY_RUN(call, latens_ssm_fit(task->run.model, &task->data, &task->run.options,
                                     &search.options, &fitted, &call->error)))
        return NULL;
    return fit_answer(&search, &fitted);
}

static PyObject *profile(py_call *call, PyObject *const *args)
{
    struct search search;
    const struct task *task = &search.task;
    latens_ssm_profiled result = {.best = read_search(call, args, &search)};
    py_array values = py_input(call, args[OWN + 3], LATENS_FLOAT64, NULL, "values");
    py_array logliks = py_floats(call, PY_SHAPE(values.size)),
             errors = py_floats(call, &logliks.shape);
    py_array params = py_floats(call, PY_SHAPE(values.size, task->n_sets, task->n_params));
    result.name = py_text(call, args[OWN + 2], "the parameter's name");
    search.options.workers = py_workers(call, args[OWN + 4]);
    result.values = values.values;
    result.n_values = values.size;
    result.logliks = logliks.values;
    result.loglik_se = errors.values;
    result.params = params.values;
    if (!PY_RUN(call, latens_ssm_profile(task->run.model, &task->data, &task->run.options,
                                         &search.options, &result, &call->error)))
        return NULL;
    return Py_BuildValue("(N(dd)OOO)", fit_answer(&search, &result.best), result.lower,
                         result.upper, logliks.object, errors.object, params.object);
}

static PyObject *fit_task(py_call *call, PyObject *const *args)
{
    struct search search;
    const struct task *task = &search.task;
    read_search(call, args, &search);
    latens_message request = py_request(call, args[OWN + 2]), reply = {0};
    PY_RUN(call, latens_ssm_fit_task(task->run.model, &task->data, &task->run.options,
                                     &search.options, request, &reply, &call->error));
    return py_take_bytes(call, reply.bytes, reply.size);
}

static latens_ssm_sampler read_sampler(py_call *call, PyObject *const *args, struct task *task)
{
    latens_ssm_sampler sampler = latens_ssm_sampler_defaults();
    read_task(call, args, task, &sampler.unknowns);
    sampler.chains = py_size_or(call, args[OWN], "chains", sampler.chains);
    sampler.draws = py_size_or(call, args[OWN + 1], "draws", sampler.draws);
    sampler.warmup = py_size_or(call, args[OWN + 2], "warmup", sampler.warmup);
    sampler.paths = py_size_or(call, args[OWN + 3], "paths", sampler.paths);
    return sampler;
}

static PyObject *posterior_task(py_call *call, PyObject *const *args)
{
    struct task task;
    latens_ssm_sampler sampler = read_sampler(call, args, &task);
    latens_message request = py_request(call, args[OWN + 4]), reply = {0};
    PY_RUN(call, latens_ssm_posterior_task(task.run.model, &task.data, &task.run.options, &sampler,
                                           request, &reply, &call->error));
    return py_take_bytes(call, reply.bytes, reply.size);
}

static PyObject *posterior(py_call *call, PyObject *const *args)
{
    struct task task;
    latens_ssm_sampler sampler = read_sampler(call, args, &task);
    sampler.workers = py_workers(call, args[OWN + 4]);
    size_t n_paths = 0, chains = sampler.chains;
    PY_RUN(call,
           latens_ssm_sampler_paths(task.run.model, &task.data, &sampler, &n_paths, &call->error));
    py_array params = py_floats(call, PY_SHAPE(chains, sampler.draws, task.n_sets, task.n_params));
    py_array logliks = py_floats(call, PY_SHAPE(chains, sampler.draws));
    py_array paths =
        py_floats(call, PY_SHAPE(chains, n_paths, task.data.n_rows, task.run.n_values));
    py_array path_draws = py_output(call, LATENS_INT64, PY_SHAPE(n_paths));
    latens_ssm_drawn drawn = {.params = params.values,
                              .logliks = logliks.values,
                              .estimated = task.estimated.values,
                              .paths = paths.values,
                              .path_draws = path_draws.values};
    if (!PY_RUN(call, latens_ssm_posterior(task.run.model, &task.data, &task.run.options, &sampler,
                                           &drawn, &call->error)))
        return NULL;
    return Py_BuildValue("({ss sO sn sn sd sd sO sO sO}OOOO)", "method", drawn.method, "exact",
                         drawn.exact ? Py_True : Py_False, "n_particles",
                         (Py_ssize_t)drawn.particles, "warmup", (Py_ssize_t)drawn.warmup,
                         "loglik_sd", drawn.loglik_sd, "acceptance", drawn.acceptance, "warning",
                         py_string(call, drawn.warning[0] ? drawn.warning : NULL), "logliks",
                         logliks.object, "path_draws", path_draws.object, task.per_series.object,
                         task.estimated.object, params.object, paths.object);
}

/* The text of the model with other values. */
static PyObject *rewrite(py_call *call, PyObject *const *args)
{
    const latens_ssm *model = py_unwrap(call, &py_ssm_kind, args[0]);
    size_t n = call->failed ? 0 : latens_ssm_describe(model)->n_param_values;
    py_array values = py_input(call, args[1], LATENS_FLOAT64, PY_SHAPE(n), "the values");
    latens_ssm *made = NULL;
    if (!PY_RUN(call, latens_ssm_with_params(model, values.values, &made, &call->error)))
        return NULL;
    PyObject *text = py_string(call, latens_ssm_describe(made)->text);
    latens_ssm_destroy(made);
    return Py_XNewRef(text);
}

const py_function py_family_ssm_fit[] = {
    {"fit", 8, fit},
    {"fit_task", 8, fit_task},
    {"profile", 10, profile},
    {"posterior", 10, posterior},
    {"posterior_task", 10, posterior_task},
    {"rewrite", 2, rewrite},
    {0},
};
