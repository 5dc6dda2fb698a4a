/* Bindings of the verbs of ssm.h. Each takes the model and the options first. */
#include "ssm_model.h"

#include <latens/ssm_fit.h>

/* The arrays behind an estimate and a summary. */
struct outputs {
    py_array logliks, times, mean, sd, quantiles;
};

static const latens_ssm_param *read_params(py_call *call, PyObject *pairs, size_t *count)
{
    PyObject *const *items = py_items(call, pairs, count);
    latens_ssm_param *params = py_alloc(call, *count, sizeof *params);
    for (size_t i = 0; params && i < *count; i++) {
        PyObject *pair[2];
        py_unpack(call, items[i], 2, pair);
        py_array values = py_input(call, pair[1], LATENS_FLOAT64, NULL, "a parameter");
        params[i] = (latens_ssm_param){py_text(call, pair[0], "a parameter's name"), values.values,
                                       values.size};
    }
    return params;
}

void py_ssm_read_run(py_call *call, PyObject *const *args, py_ssm_run *run)
{
    enum { SEED, PARTICLES, REPLICATES, METHOD, RESAMPLING, THRESHOLD, PARAMS, INPUTS, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, args[1], N_FIELDS, fields);
    *run = (py_ssm_run){py_unwrap(call, &py_ssm_kind, args[0]), latens_ssm_defaults(), 0, 0, 0};
    latens_ssm_options *options = &run->options;
    options->seed = py_size(call, fields[SEED], "seed");
    options->particles = py_size_or(call, fields[PARTICLES], "particles", options->particles);
    options->replicates = py_size_or(call, fields[REPLICATES], "replicates", options->replicates);
    if (fields[METHOD] != Py_None)
        options->method = py_text(call, fields[METHOD], "method");
    if (fields[RESAMPLING] != Py_None)
        options->resampling = py_text(call, fields[RESAMPLING], "resampling");
    options->ess_threshold =
        py_double_or(call, fields[THRESHOLD], "ess_threshold", options->ess_threshold);
    options->params = read_params(call, fields[PARAMS], &options->n_params);
    options->inputs = py_optional_table(call, fields[INPUTS]);
    if (PY_RUN(call, latens_ssm_particles(options, &run->particles, &call->error))) {
        run->n_values = latens_ssm_describe(run->model)->n_values;
        run->n_columns = latens_ssm_describe(run->model)->n_columns;
    }
}

static latens_ssm_estimate new_estimate(py_call *call, const py_ssm_run *run, struct outputs *out)
{
    out->logliks = py_floats(call, PY_SHAPE(run->options.replicates));
    return (latens_ssm_estimate){.logliks = out->logliks.values};
}

static latens_ssm_summary new_summary(py_call *call, PyObject *quantiles, size_t n_rows,
                                      size_t width, struct outputs *out)
{
    py_array probs = py_input(call, quantiles, LATENS_FLOAT64, NULL, "quantiles");
    out->times = py_floats(call, PY_SHAPE(n_rows));
    out->mean = py_floats(call, PY_SHAPE(n_rows, width));
    out->sd = py_floats(call, PY_SHAPE(n_rows, width));
    out->quantiles = py_floats(call, PY_SHAPE(n_rows, probs.size, width));
    return (latens_ssm_summary){out->times.values, out->mean.values, out->sd.values,
                                probs.values,      probs.size,       out->quantiles.values};
}

/* The fields of latens.ssm._results.Estimated, as a new reference. */
static PyObject *estimate_fields(const py_ssm_run *run, const latens_ssm_estimate *estimate,
                                 const struct outputs *out)
{
    return Py_BuildValue(
        "{sd sd sO sd sn ss sO sn sK sz}", "loglik", estimate->loglik, "standard_error",
        estimate->standard_error, "logliks", out->logliks.object, "min_ess", estimate->min_ess,
        "min_ess_row", (Py_ssize_t)estimate->min_ess_row, "method", estimate->method, "exact",
        estimate->exact ? Py_True : Py_False, "n_particles", (Py_ssize_t)estimate->particles,
        "seed", (unsigned long long)run->options.seed, "warning", estimate->warning);
}

/* A verb's result: its estimate, its summary's arrays and `rest`, which it takes over. */
static PyObject *answer(const py_ssm_run *run, const latens_ssm_estimate *estimate,
                        const struct outputs *out, PyObject *rest)
{
    return Py_BuildValue("(N(OOOO)N)", estimate_fields(run, estimate, out), out->times.object,
                         out->mean.object, out->sd.object, out->quantiles.object, rest);
}

static PyObject *loglik(py_call *call, PyObject *const *args)
{
    py_ssm_run run;
    struct outputs out;
    py_ssm_read_run(call, args, &run);
    latens_table data = py_table(call, args[2]);
    latens_ssm_estimate estimate = new_estimate(call, &run, &out);
    if (!PY_RUN(call, latens_ssm_loglik(run.model, &data, &run.options, &estimate, &call->error)))
        return NULL;
    return estimate_fields(&run, &estimate, &out);
}

static void destroy_online(void *online)
{
    latens_ssm_online_destroy(online);
}

static const py_kind online_kind = {"latens.ssm.Online", destroy_online};

static PyObject *online(py_call *call, PyObject *const *args)
{
    py_ssm_run run;
    py_ssm_read_run(call, args, &run);
    const size_t scheme = py_size(call, args[2], "scheme"),
                 digest = py_size(call, args[3], "digest");
    latens_ssm_online *made = NULL;
    if (PY_RUN(call, latens_ssm_online_create(run.model, &run.options, &made, &call->error)))
        latens_ssm_online_tag(made, scheme, digest);
    return Py_XNewRef(py_wrap(call, &online_kind, made, args[0]));
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    const latens_ssm_online *ongoing = py_unwrap_filter(call, &online_kind, args[0]);
    void *bytes = NULL;
    size_t size = 0;
    PY_RUN(call, latens_ssm_online_save(ongoing, &bytes, &size, &call->error));
    return py_take_bytes(call, bytes, size);
}

static PyObject *restore(py_call *call, PyObject *const *args)
{
    latens_ssm_online *ongoing = py_unwrap_filter(call, &online_kind, args[0]);
    const Py_buffer *state = py_view(call, args[1]);
    if (!PY_RUN(call,
                latens_ssm_online_restore(ongoing, state->buf, (size_t)state->len, &call->error)))
        return NULL;
    latens_ssm_online_place place = latens_ssm_online_where(ongoing);
    return Py_BuildValue("ndO", (Py_ssize_t)place.n_rows, place.loglik,
                         place.dated ? Py_True : Py_False);
}

/* With an online filter, the rows are its next ones, and come with covariances. */
static PyObject *filter(py_call *call, PyObject *const *args)
{
    enum { DATA = 2, ONLINE, KEEP, QUANTILES };
    py_ssm_run run;
    struct outputs out;
    py_ssm_read_run(call, args, &run);
    latens_table data = py_table(call, args[DATA]);
    latens_ssm_online *ongoing =
        args[ONLINE] == Py_None ? NULL : py_unwrap_filter(call, &online_kind, args[ONLINE]);
    bool keep = py_switch(call, args[KEEP], "keep_particles");
    size_t rows = data.n_rows, width = run.n_values, n = run.particles * run.options.replicates;
    py_array increments = py_floats(call, PY_SHAPE(rows)), ess = py_floats(call, PY_SHAPE(rows));
    py_array resampled = py_output(call, LATENS_UINT8, PY_SHAPE(rows));
    py_array cov = py_floats(call, ongoing ? PY_SHAPE(rows, width, width) : NULL);
    py_array particles = py_floats(call, keep ? PY_SHAPE(rows, width, n) : NULL);
    py_array weights = py_floats(call, keep ? PY_SHAPE(rows, n) : NULL);
    py_array parents = py_output(call, LATENS_INT32, keep ? PY_SHAPE(rows, n) : NULL);
    latens_ssm_filtered result = {.estimate = new_estimate(call, &run, &out),
                                  .summary = new_summary(call, args[QUANTILES], rows, width, &out),
                                  .increments = increments.values,
                                  .ess = ess.values,
                                  .resampled = resampled.values,
                                  .cov = cov.values,
                                  .particles = particles.values,
                                  .weights = weights.values,
                                  .parents = parents.values};
    latens_error *error = &call->error;
    if (!PY_RUN(call, ongoing ? latens_ssm_online_update(ongoing, &data, &result, error)
                              : latens_ssm_filter(run.model, &data, &run.options, &result, error)))
        return NULL;
    return answer(&run, &result.estimate, &out,
                  PyTuple_Pack(7, increments.object, ess.object, resampled.object, cov.object,
                               particles.object, weights.object, parents.object));
}

static PyObject *smooth(py_call *call, PyObject *const *args)
{
    enum { DATA = 2, DRAWS, QUANTILES, SMOOTHER, LAG };
    py_ssm_run run;
    struct outputs out;
    py_ssm_read_run(call, args, &run);
    if (args[SMOOTHER] != Py_None)
        run.options.smoother = py_text(call, args[SMOOTHER], "smoother");
    run.options.lag = py_size_or(call, args[LAG], "lag", run.options.lag);
    latens_table data = py_table(call, args[DATA]);
    size_t rows = data.n_rows, draws = py_size(call, args[DRAWS], "draws");
    py_array ancestors = py_floats(call, PY_SHAPE(rows)), ess = py_floats(call, PY_SHAPE(rows));
    py_array paths = py_floats(call, PY_SHAPE(rows, run.n_values, draws));
    latens_ssm_smoothed result = {.estimate = new_estimate(call, &run, &out),
                                  .summary =
                                      new_summary(call, args[QUANTILES], rows, run.n_values, &out),
                                  .ancestors = ancestors.values,
                                  .ess = ess.values,
                                  .draws = draws,
                                  .paths = paths.values};
    if (!PY_RUN(call, latens_ssm_smooth(run.model, &data, &run.options, &result, &call->error)))
        return NULL;
    return answer(&run, &result.estimate, &out,
                  Py_BuildValue("(OOOsn)", paths.object, ancestors.object, ess.object,
                                result.smoother, (Py_ssize_t)result.lag));
}

/* A forecast after data or after an online filter, or with neither, a sample. */
static PyObject *simulate(py_call *call, PyObject *const *args)
{
    enum { DATA = 2, ONLINE, STEPS, TIMES, DRAWS, QUANTILES, N_PARAM_DRAWS, PARAM_DRAWS };
    py_ssm_run run;
    struct outputs out;
    py_ssm_read_run(call, args, &run);
    bool has_data = args[DATA] != Py_None;
    latens_table data = has_data ? py_table(call, args[DATA]) : (latens_table){0};
    const latens_ssm_online *ongoing =
        args[ONLINE] == Py_None ? NULL : py_unwrap_filter(call, &online_kind, args[ONLINE]);
    latens_table times = args[TIMES] == Py_None
                             ? (latens_table){.n_rows = py_size(call, args[STEPS], "steps")}
                             : py_table(call, args[TIMES]);
    size_t width = run.n_values + run.n_columns, draws = py_size(call, args[DRAWS], "draws");
    size_t rows, n_series = data.lengths && data.n_sequences ? data.n_sequences : 1;
    if (__builtin_mul_overflow(times.n_rows, n_series, &rows))
        rows = SIZE_MAX; /* which is refused below */
    latens_ssm_param_draws drawn = {.n_draws = py_size(call, args[N_PARAM_DRAWS], "draws")};
    drawn.params = read_params(call, args[PARAM_DRAWS], &drawn.n_params);
    py_array paths = py_floats(call, PY_SHAPE(rows, width, draws));
    latens_ssm_simulated result = {.steps = times.n_rows,
                                   .times = times.columns,
                                   .summary = new_summary(call, args[QUANTILES], rows, width, &out),
                                   .draws = draws,
                                   .paths = paths.values,
                                   .estimate = new_estimate(call, &run, &out)};
    const latens_ssm_options *options = &run.options;
    latens_error *error = &call->error;
    if (ongoing)
        PY_RUN(call, latens_ssm_online_forecast(ongoing, options->inputs, &result, error));
    else if (drawn.n_params)
        PY_RUN(call, latens_ssm_simulate_draws(run.model, has_data ? &data : NULL, options, &drawn,
                                               &result, error));
    else if (has_data)
        PY_RUN(call, latens_ssm_forecast(run.model, &data, options, &result, error));
    else
        PY_RUN(call, latens_ssm_sample(run.model, options, &result, error));
    return call->failed ? NULL
                        : answer(&run, &result.estimate, &out, PyTuple_Pack(1, paths.object));
}

static PyObject *default_draws(py_call *call, PyObject *const *args)
{
    (void)call;
    (void)args;
    return PyLong_FromLong(LATENS_SSM_DRAWS);
}

static PyObject *fixed_seed(py_call *call, PyObject *const *args)
{
    (void)call, (void)args;
    return PyLong_FromUnsignedLongLong(latens_ssm_defaults().seed);
}

static PyObject *check_inputs(py_call *call, PyObject *const *args)
{
    const latens_ssm *model = py_unwrap(call, &py_ssm_kind, args[0]);
    const latens_table inputs = py_table(call, args[1]);
    PY_RUN(call, latens_ssm_check_inputs(model, &inputs, &call->error));
    return NULL;
}

const py_function py_family_ssm[] = {
    {"fixed_seed", 0, fixed_seed},
    {"check_inputs", 2, check_inputs},
    {"default_draws", 0, default_draws},
    {"loglik", 3, loglik},
    {"online", 4, online},
    {"save", 1, save},
    {"restore", 2, restore},
    {"filter", 6, filter},
    {"smooth", 7, smooth},
    {"simulate", 10, simulate},
    {0},
};
