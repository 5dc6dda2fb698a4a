/* Bindings of priors, statistics and groups. */
#include "bayes.h"

#include <string.h>

static void destroy_prior(void *prior)
{
    latens_prior_destroy(prior);
}

static void destroy_statistics(void *statistics)
{
    latens_statistics_destroy(statistics);
}

static void destroy_groups(void *groups)
{
    latens_groups_destroy(groups);
}

const py_kind py_prior_kind = {"latens.bayes.Prior", destroy_prior};
static const py_kind statistics_kind = {"latens.bayes.Statistics", destroy_statistics};
const py_kind py_groups_kind = {"latens.bayes.Groups", destroy_groups};

latens_bayes_data py_bayes_data(py_call *call, PyObject *object)
{
    enum { TABLE, WEIGHTS, TRIALS, EXPOSURE, COVARIATES, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, object, N_FIELDS, fields);
    latens_bayes_data data = {.table = py_table(call, fields[TABLE])};
    const latens_column **roles[] = {
        [WEIGHTS] = &data.weights, &data.trials, &data.exposure, &data.covariates};
    for (size_t role = WEIGHTS; role < N_FIELDS; role++) {
        if (fields[role] == Py_None)
            continue;
        const latens_table table = py_table(call, fields[role]);
        if (table.n_rows != data.table.n_rows || (role != COVARIATES && table.n_columns != 1))
            py_fail(call, LATENS_INPUT, "the columns differ in their rows");
        *roles[role] = table.columns;
        data.n_covariates = role == COVARIATES ? table.n_columns : 0;
    }
    return data;
}

/* A list of (name, array). */
static const latens_bayes_value *read_values(py_call *call, PyObject *list, size_t *count)
{
    PyObject *const *items = py_items(call, list, count);
    latens_bayes_value *values = py_alloc(call, *count, sizeof *values);
    for (size_t i = 0; values && i < *count; i++) {
        PyObject *pair[2];
        py_unpack(call, items[i], 2, pair);
        const char *name = py_text(call, pair[0], "a name");
        const py_array array = py_input(call, pair[1], LATENS_FLOAT64, NULL, name);
        values[i] = (latens_bayes_value){
            name, array.values, array.shape.n_dims, {array.shape.sizes[0], array.shape.sizes[1]}};
    }
    return values;
}

static PyObject *new_prior(py_call *call, latens_prior *prior)
{
    return Py_XNewRef(py_wrap(call, &py_prior_kind, prior, NULL));
}

static PyObject *new_statistics(py_call *call, latens_statistics *statistics)
{
    return Py_XNewRef(py_wrap(call, &statistics_kind, statistics, NULL));
}

static PyObject *create(py_call *call, PyObject *const *args)
{
    latens_prior_spec spec = {.family = py_text(call, args[0], "family")};
    spec.parameters = read_values(call, args[1], &spec.n_parameters);
    spec.names = py_texts(call, args[2], "a name", &spec.n_names);
    latens_prior *prior = NULL;
    PY_RUN(call, latens_prior_create(&spec, &prior, &call->error));
    return new_prior(call, prior);
}

static PyObject *parse(py_call *call, PyObject *const *args)
{
    const char *text = py_text(call, args[0], "the prior");
    latens_prior *prior = NULL;
    PY_RUN(call, latens_prior_parse(text ? text : "", &prior, &call->error));
    return new_prior(call, prior);
}

static PyObject *from_json(py_call *call, PyObject *const *args)
{
    const char *text = py_text(call, args[0], "the prior");
    latens_prior *prior = NULL;
    PY_RUN(call, latens_prior_from_json(text, text ? strlen(text) : 0, &prior, &call->error));
    return new_prior(call, prior);
}

static PyObject *load(py_call *call, PyObject *const *args)
{
    const char *path = py_path(call, args[0]);
    latens_prior *prior = NULL;
    PY_RUN(call, latens_prior_load(path, &prior, &call->error));
    return new_prior(call, prior);
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const char *path = py_path(call, args[1]);
    PY_RUN(call, latens_prior_save(prior, path, &call->error));
    return NULL;
}

static PyObject *to_text(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const bool json = py_bool(call, args[1]);
    char *text = NULL;
    PY_RUN(call, (json ? latens_prior_to_json : latens_prior_format)(prior, &text, &call->error));
    return py_take_text(call, text);
}

/* Returns the family, its (name, value) pairs and its names. */
static PyObject *describe(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    PyObject *parameters = py_list(call);
    if (call->failed)
        return NULL;
    const latens_prior_spec *spec = latens_prior_describe(prior);
    for (size_t i = 0; i < spec->n_parameters && !call->failed; i++) {
        const latens_bayes_value *v = &spec->parameters[i];
        const py_shape shape = {v->n_dims, {v->shape[0], v->shape[1]}};
        PyObject *value = v->n_dims ? py_copy(call, v->values, LATENS_FLOAT64, &shape)
                                    : py_keep(call, PyFloat_FromDouble(*v->values));
        py_append(call, parameters, Py_BuildValue("sO", v->name, value));
    }
    return Py_BuildValue("sOO", spec->family, parameters,
                         py_strings(call, spec->names, spec->n_names));
}

/* Returns the fields of latens.bayes._data.Layout. */
static PyObject *layout(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    PyObject *unknowns = py_list(call);
    if (call->failed)
        return NULL;
    const latens_prior_layout *l = latens_prior_layout_of(prior);
    for (const latens_bayes_value *u = l->unknowns; u < l->unknowns + l->n_unknowns; u++) {
        const char *const formats[] = {"s()", "s(n)", "s(nn)"};
        py_append(call, unknowns,
                  Py_BuildValue(formats[u->n_dims], u->name, (Py_ssize_t)u->shape[0],
                                (Py_ssize_t)u->shape[1]));
    }
    return Py_BuildValue("OOOn", unknowns, py_strings(call, l->components, l->n_components),
                         py_strings(call, l->tracked, l->n_tracked), (Py_ssize_t)l->n_columns);
}

static latens_prior_layout layout_of(const latens_prior *prior)
{
    return prior ? *latens_prior_layout_of(prior) : (latens_prior_layout){0};
}

/* The rows of `out` are the mean, sd, mode and, given a level, the interval's ends. */
static latens_bayes_summary new_summary(py_call *call, PyObject *level, size_t size, py_array *out)
{
    const bool interval = level != Py_None;
    const double given = interval ? py_double(call, level, "level") : 0;
    *out = py_output(call, LATENS_FLOAT64, PY_SHAPE(interval ? 5 : 3, size));
    double *at = out->values;
    if (call->failed)
        return (latens_bayes_summary){0};
    return (latens_bayes_summary){given,
                                  at,
                                  at + size,
                                  at + 2 * size,
                                  interval ? at + 3 * size : NULL,
                                  interval ? at + 4 * size : NULL};
}

static PyObject *summarize(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    py_array out;
    const latens_bayes_summary summary =
        new_summary(call, args[1], layout_of(prior).n_components, &out);
    PY_RUN(call, latens_prior_summarize(prior, &summary, &call->error));
    return Py_XNewRef(out.object);
}

static PyObject *sample(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const size_t n = py_size(call, args[1], "draws"), seed = py_size(call, args[2], "seed");
    const py_array out =
        py_output(call, LATENS_FLOAT64, PY_SHAPE(n, layout_of(prior).n_components));
    PY_RUN(call, latens_prior_sample(prior, n, seed, out.values, &call->error));
    return Py_XNewRef(out.object);
}

static PyObject *sample_predictive(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const size_t n = py_size(call, args[1], "draws"), seed = py_size(call, args[2], "seed");
    const py_array covariates = py_input(call, args[5], LATENS_FLOAT64, NULL, "covariates");
    const latens_bayes_setting setting = {
        py_input(call, args[3], LATENS_FLOAT64, &(py_shape){0}, "trials").values,
        py_input(call, args[4], LATENS_FLOAT64, &(py_shape){0}, "exposure").values,
        covariates.values, covariates.values ? covariates.size : 0};
    const py_array out = py_output(call, LATENS_FLOAT64, PY_SHAPE(n, layout_of(prior).n_columns));
    PY_RUN(call,
           latens_bayes_sample_predictive(prior, &setting, n, seed, out.values, &call->error));
    return Py_XNewRef(out.object);
}

static PyObject *from_rows(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_bayes_data data = py_bayes_data(call, args[1]);
    latens_statistics *statistics = NULL;
    PY_RUN(call, latens_statistics_from_rows(prior, &data, &statistics, &call->error));
    return new_statistics(call, statistics);
}

static PyObject *from_totals(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    size_t count;
    const latens_bayes_value *totals = read_values(call, args[1], &count);
    latens_statistics *statistics = NULL;
    PY_RUN(call, latens_statistics_from_totals(prior, totals, count, &statistics, &call->error));
    return new_statistics(call, statistics);
}

static PyObject *merge(py_call *call, PyObject *const *args)
{
    const latens_statistics *first = py_unwrap(call, &statistics_kind, args[0]);
    const latens_statistics *second = py_unwrap(call, &statistics_kind, args[1]);
    latens_statistics *merged = NULL;
    PY_RUN(call, latens_statistics_merge(first, second, &merged, &call->error));
    return new_statistics(call, merged);
}

/* Returns the count and the values. */
static PyObject *unpack(py_call *call, PyObject *const *args)
{
    const latens_statistics *statistics = py_unwrap(call, &statistics_kind, args[0]);
    if (call->failed)
        return NULL;
    size_t n;
    const double *values = latens_statistics_values(statistics, &n);
    return Py_BuildValue("dO", latens_statistics_count(statistics),
                         py_copy(call, values, LATENS_FLOAT64, PY_SHAPE(n)));
}

static PyObject *restore(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const py_array values = py_input(call, args[1], LATENS_FLOAT64, NULL, "statistics");
    latens_statistics *statistics = NULL;
    PY_RUN(call,
           latens_statistics_restore(prior, values.values, values.size, &statistics, &call->error));
    return new_statistics(call, statistics);
}

static PyObject *absorb(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_statistics *statistics = py_unwrap(call, &statistics_kind, args[1]);
    latens_prior *posterior = NULL;
    PY_RUN(call, latens_bayes_absorb(prior, statistics, &posterior, NULL, &call->error));
    return new_prior(call, posterior);
}

static PyObject *update(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_bayes_data data = py_bayes_data(call, args[1]);
    latens_prior *posterior = NULL;
    PY_RUN(call, latens_bayes_update(prior, &data, &posterior, NULL, &call->error));
    return new_prior(call, posterior);
}

static PyObject *log_evidence(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_statistics *statistics = py_unwrap(call, &statistics_kind, args[1]);
    double value = 0;
    PY_RUN(call, latens_bayes_absorb(prior, statistics, NULL, &value, &call->error));
    return PyFloat_FromDouble(value);
}

static PyObject *log_predictive(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_bayes_data data = py_bayes_data(call, args[1]);
    const py_array out = py_output(call, LATENS_FLOAT64, PY_SHAPE(data.table.n_rows));
    PY_RUN(call, latens_bayes_log_predictive(prior, &data, out.values, &call->error));
    return Py_XNewRef(out.object);
}

static PyObject *log_factor(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_prior *against = py_unwrap(call, &py_prior_kind, args[1]);
    const latens_bayes_data data = py_bayes_data(call, args[2]);
    double value = 0;
    PY_RUN(call, latens_bayes_log_factor(prior, against, &data, &value, &call->error));
    return PyFloat_FromDouble(value);
}

static PyObject *log_factor_at(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const char *component = py_text(call, args[1], "of");
    const double at = py_double(call, args[2], "against");
    const latens_bayes_data data = py_bayes_data(call, args[3]);
    double value = 0;
    PY_RUN(call, latens_bayes_log_factor_at(prior, component, at, &data, &value, &call->error));
    return PyFloat_FromDouble(value);
}

static PyObject *compare(py_call *call, PyObject *const *args)
{
    const latens_prior *a = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_prior *b = py_unwrap(call, &py_prior_kind, args[1]);
    const char *component = py_text(call, args[2], "of");
    const double level = py_double(call, args[3], "level");
    latens_comparison c = {0};
    PY_RUN(call, latens_bayes_compare(a, b, component, level, &c, &call->error));
    return Py_BuildValue("dd(dd)d(dd)dd", c.prob_greater, c.difference, c.difference_lower,
                         c.difference_upper, c.lift, c.lift_lower, c.lift_upper, c.loss_a,
                         c.loss_b);
}

static PyObject *groups(py_call *call, PyObject *const *args)
{
    const latens_prior *prior = py_unwrap(call, &py_prior_kind, args[0]);
    const latens_bayes_data data = py_bayes_data(call, args[1]);
    const bool empirical = py_switch(call, args[2], "empirical");
    latens_groups *g = NULL;
    PY_RUN(call, latens_bayes_groups(prior, &data, empirical, &g, &call->error));
    PyObject *owner = py_wrap(call, &py_groups_kind, g, NULL);
    if (call->failed)
        return NULL;
    py_array out;
    const latens_bayes_summary summary =
        new_summary(call, args[3], g->n_groups * layout_of(prior).n_components, &out);
    PY_RUN(call, latens_groups_summarize(g, &summary, &call->error));
    const py_shape *shape = PY_SHAPE(g->n_groups);
    return Py_BuildValue("OOO(OOddOO)", owner, py_wrap_part(call, &py_prior_kind, g->prior, owner),
                         out.object, py_copy(call, g->counts, LATENS_FLOAT64, shape),
                         py_copy(call, g->log_evidences, LATENS_FLOAT64, shape), g->log_evidence,
                         g->log_bayes_factor, g->converged ? Py_True : Py_False,
                         py_string(call, g->warning));
}

static PyObject *group_posterior(py_call *call, PyObject *const *args)
{
    const latens_groups *all = py_unwrap(call, &py_groups_kind, args[0]);
    const size_t group = py_size(call, args[1], "group");
    latens_prior *posterior = NULL;
    PY_RUN(call, latens_groups_posterior(all, group, &posterior, &call->error));
    return new_prior(call, posterior);
}

static PyObject *default_level(py_call *call, PyObject *const *args)
{
    (void)call, (void)args;
    return PyFloat_FromDouble(LATENS_BAYES_LEVEL);
}

static PyObject *default_draws(py_call *call, PyObject *const *args)
{
    (void)call, (void)args;
    return PyLong_FromLong(LATENS_BAYES_DRAWS);
}

const py_function py_family_bayes[] = {
    {"default_level", 0, default_level},
    {"default_draws", 0, default_draws},
    {"create", 3, create},
    {"parse", 1, parse},
    {"from_json", 1, from_json},
    {"load", 1, load},
    {"save", 2, save},
    {"to_text", 2, to_text},
    {"describe", 1, describe},
    {"layout", 1, layout},
    {"summarize", 2, summarize},
    {"sample", 3, sample},
    {"sample_predictive", 6, sample_predictive},
    {"from_rows", 2, from_rows},
    {"from_totals", 2, from_totals},
    {"merge", 2, merge},
    {"unpack", 1, unpack},
    {"restore", 2, restore},
    {"absorb", 2, absorb},
    {"update", 2, update},
    {"log_evidence", 2, log_evidence},
    {"log_predictive", 2, log_predictive},
    {"log_factor", 3, log_factor},
    {"log_factor_at", 4, log_factor_at},
    {"compare", 4, compare},
    {"groups", 4, groups},
    {"group_posterior", 2, group_posterior},
    {0},
};
