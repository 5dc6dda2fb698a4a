/* Bindings of the pictures. Each returns a figure as the tuples that latens._plot reads. */
#include "bayes.h"
#include "graph.h"
#include "hmm_model.h"

static void destroy_figure(void *figure)
{
    latens_figure_destroy(figure);
}

static void destroy_timeline(void *timeline)
{
    latens_timeline_destroy(timeline);
}

static PyObject *axis_tuple(py_call *call, const latens_axis *axis)
{
    PyObject *ticks = py_copy(call, axis->ticks, LATENS_FLOAT64, PY_SHAPE(axis->n_ticks));
    PyObject *labels = py_strings(call, axis->tick_labels, axis->n_ticks);
    return call->failed ? NULL
                        : py_keep(call, Py_BuildValue("ziddOO", axis->label, axis->scale, axis->low,
                                                      axis->high, ticks, labels));
}

static PyObject *mark_tuple(py_call *call, const latens_mark *mark)
{
    PyObject *values =
        py_copy(call, mark->values, LATENS_FLOAT64, PY_SHAPE(mark->n_rows, mark->n_columns));
    PyObject *texts = py_strings(call, mark->texts, mark->n_rows);
    return call->failed ? NULL
                        : Py_BuildValue("izIddiOO", mark->kind, mark->label, mark->colour,
                                        mark->opacity, mark->size, mark->dashed, values, texts);
}

/* Takes the figure over. */
static PyObject *figure_tuple(py_call *call, latens_figure *figure)
{
    py_defer(call, destroy_figure, figure);
    PyObject *panels = py_list(call);
    for (size_t i = 0; !call->failed && i < figure->n_panels; i++) {
        const latens_panel *panel = &figure->panels[i];
        PyObject *x = axis_tuple(call, &panel->x), *y = axis_tuple(call, &panel->y);
        PyObject *marks = py_list(call);
        for (size_t m = 0; m < panel->n_marks && !call->failed; m++)
            py_append(call, marks, mark_tuple(call, &panel->marks[m]));
        if (!call->failed)
            py_append(call, panels,
                      Py_BuildValue("zdOOO", panel->title, panel->height, x, y, marks));
    }
    PyObject *columns = py_list(call);
    for (size_t c = 0; !call->failed && c < figure->n_columns; c++)
        py_append(call, columns, Py_BuildValue("di", figure->widths[c], figure->shares_x[c]));
    return call->failed ? NULL
                        : Py_BuildValue("zdOO", figure->note, figure->width, columns, panels);
}

static const double *numbers(py_call *call, PyObject *object, const py_shape *shape)
{
    return py_input(call, object, LATENS_FLOAT64, shape, "an array of the result").values;
}

static const char *const *names_of(py_call *call, PyObject *object, size_t count)
{
    size_t found = 0;
    const char *const *names = py_optional_texts(call, object, "a name", &found);
    if (names && found != count)
        py_fail(call, LATENS_INPUT, "there are %zu names, but %zu are needed", found, count);
    return names;
}

/* ---- Timelines ---- */

/* A latens._timeline.Spec. */
static latens_timeline_spec read_spec(py_call *call, PyObject *tuple)
{
    enum { MODEL, STATES, VALUES, ESTIMATE, LEVEL, DATED, TIME, RESIDUALS, N_FIELDS };
    PyObject *fields[N_FIELDS];
    py_unpack(call, tuple, N_FIELDS, fields);
    latens_timeline_spec spec = {0};
    spec.model = fields[MODEL] == Py_None ? NULL : py_unwrap(call, &py_hmm_kind, fields[MODEL]);
    spec.states = py_texts(call, fields[STATES], "a state", &spec.n_states);
    spec.values = py_texts(call, fields[VALUES], "a name", &spec.n_values);
    spec.estimate = py_text(call, fields[ESTIMATE], "estimate");
    spec.level = py_double_or(call, fields[LEVEL], "level", latens_hmm_fit_defaults().level);
    spec.dated = py_bool(call, fields[DATED]);
    spec.time = py_text(call, fields[TIME], "time");
    spec.residuals = py_bool(call, fields[RESIDUALS]);
    return spec;
}

/* A latens._timeline.Part. */
static latens_timeline_rows read_rows(py_call *call, const latens_timeline_spec *spec,
                                      PyObject *tuple)
{
    enum {
        DATA,
        KEYS,
        TIMES,
        PROBS,
        PATH,
        MEAN,
        LOWER,
        UPPER,
        SD,
        ESS,
        CHANGES,
        SEGMENTS,
        RUNS,
        SYMBOLS,
        APPROXIMATE,
        N
    };
    PyObject *fields[N];
    py_unpack(call, tuple, N, fields);
    latens_timeline_rows rows = {.data = py_table(call, fields[DATA])};
    const py_shape *each = PY_SHAPE(rows.data.n_rows);
    const py_shape *wide = PY_SHAPE(rows.data.n_rows, spec->n_values);
    rows.sequences = names_of(call, fields[KEYS], rows.data.n_sequences);
    rows.times = numbers(call, fields[TIMES], each);
    rows.probs = numbers(call, fields[PROBS], PY_SHAPE(rows.data.n_rows, spec->n_states));
    rows.path = py_input(call, fields[PATH], LATENS_INT32, each, "states").values;
    rows.mean = numbers(call, fields[MEAN], wide);
    rows.lower = numbers(call, fields[LOWER], wide);
    rows.upper = numbers(call, fields[UPPER], wide);
    rows.sd = numbers(call, fields[SD], wide);
    rows.ess = numbers(call, fields[ESS], each);
    rows.changes = numbers(call, fields[CHANGES], each);
    rows.segments = py_input(call, fields[SEGMENTS], LATENS_INT32, each, "segments").values;
    rows.run_lengths = numbers(call, fields[RUNS], each);
    rows.symbol_probs =
        numbers(call, fields[SYMBOLS], PY_SHAPE(rows.data.n_rows, py_hmm_n_symbols(spec->model)));
    rows.approximate = py_bool(call, fields[APPROXIMATE]);
    return rows;
}

static PyObject *timeline(py_call *call, PyObject *const *args)
{
    const latens_timeline_spec spec = read_spec(call, args[0]);
    const latens_timeline_rows rows = read_rows(call, &spec, args[1]);
    latens_timeline *gathered = NULL;
    latens_figure *figure = NULL;
    PY_RUN(call, latens_timeline_create(&spec, &gathered, &call->error));
    py_defer(call, destroy_timeline, gathered);
    PY_RUN(call, latens_timeline_add(gathered, &rows, &call->error));
    PY_RUN(call, latens_timeline_plot(gathered, &figure, &call->error));
    return figure_tuple(call, figure);
}

static PyObject *forecast(py_call *call, PyObject *const *args)
{
    const latens_timeline_spec spec = read_spec(call, args[0]);
    const latens_timeline_rows past = read_rows(call, &spec, args[1]);
    const latens_timeline_rows future = read_rows(call, &spec, args[2]);
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_forecast(&spec, &past, &future, &figure, &call->error));
    return figure_tuple(call, figure);
}

static PyObject *band(py_call *call, PyObject *const *args)
{
    (void)call, (void)args;
    return Py_BuildValue("dd", LATENS_PLOT_LOWER, LATENS_PLOT_UPPER);
}

/* ---- Traces ---- */

static PyObject *draws(py_call *call, PyObject *const *args)
{
    const py_array all = py_input(call, args[0], LATENS_FLOAT64, NULL, "draws");
    const size_t *sizes = all.shape.sizes;
    if (all.shape.n_dims != 3 || args[1] == Py_None)
        py_fail(call, LATENS_INPUT, "draws need three axes, and names");
    const char *const *names = names_of(call, args[1], sizes[2]);
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_draws(all.values, sizes[0], sizes[1], names, sizes[2], &figure,
                                   &call->error));
    return figure_tuple(call, figure);
}

static PyObject *history(py_call *call, PyObject *const *args)
{
    const py_array values = py_input(call, args[0], LATENS_FLOAT64, NULL, "history");
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_history(values.values, values.size, &figure, &call->error));
    return figure_tuple(call, figure);
}

static PyObject *starts(py_call *call, PyObject *const *args)
{
    const py_array values = py_input(call, args[0], LATENS_FLOAT64, NULL, "start_logliks");
    const bool exact = py_bool(call, args[1]);
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_starts(values.values, values.size, exact, &figure, &call->error));
    return figure_tuple(call, figure);
}

static PyObject *criteria(py_call *call, PyObject *const *args)
{
    const py_array counts = py_input(call, args[0], PY_SIZE_TYPE, NULL, "states");
    const double *aic = numbers(call, args[1], &counts.shape);
    const double *bic = numbers(call, args[2], &counts.shape);
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_criteria(counts.values, aic, bic, counts.size, &figure, &call->error));
    return figure_tuple(call, figure);
}

static PyObject *profile(py_call *call, PyObject *const *args)
{
    latens_ssm_profiled found = {.name = py_text(call, args[0], "name")};
    const py_array values = py_input(call, args[1], LATENS_FLOAT64, NULL, "values");
    found.values = values.values;
    found.n_values = values.size;
    found.logliks = (double *)numbers(call, args[2], &values.shape);
    found.loglik_se = (double *)numbers(call, args[3], &values.shape);
    found.best.loglik = py_double(call, args[4], "loglik");
    found.lower = py_double(call, args[5], "lower");
    found.upper = py_double(call, args[6], "upper");
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_profile(&found, &figure, &call->error));
    return figure_tuple(call, figure);
}

/* ---- Distributions ---- */

static PyObject *marginals(py_call *call, PyObject *const *args)
{
    const py_graph model = py_graph_of(call, args[0]);
    const py_targets targets = py_targets_of(call, &model, args[1]);
    const double *probs = numbers(call, args[2], PY_SHAPE(targets.n_states));
    const bool exact = py_bool(call, args[3]);
    latens_figure *figure = NULL;
    PY_RUN(call,
           latens_plot_marginals(model.graph, targets.list, probs, exact, &figure, &call->error));
    return figure_tuple(call, figure);
}

static PyObject *posteriors(py_call *call, PyObject *const *args)
{
    const latens_prior *prior =
        args[0] == Py_None ? NULL : py_unwrap(call, &py_prior_kind, args[0]);
    size_t count = 0;
    PyObject *const *handles = py_items(call, args[1], &count);
    const latens_prior **each = py_alloc(call, count, sizeof(const latens_prior *));
    for (size_t i = 0; each && i < count; i++)
        each[i] = py_unwrap(call, &py_prior_kind, handles[i]);
    const char *const *labels = names_of(call, args[2], count);
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_posteriors(prior, each, labels, count, &figure, &call->error));
    return figure_tuple(call, figure);
}

static PyObject *groups(py_call *call, PyObject *const *args)
{
    const latens_groups *all = py_unwrap(call, &py_groups_kind, args[0]);
    const char *const *names = names_of(call, args[1], all ? all->n_groups : 0);
    latens_figure *figure = NULL;
    PY_RUN(call, latens_plot_groups(all, names, &figure, &call->error));
    return figure_tuple(call, figure);
}

const py_function py_family_plot[] = {
    {"timeline", 2, timeline},     {"forecast", 3, forecast}, {"band", 0, band},
    {"draws", 2, draws},           {"history", 1, history},   {"starts", 2, starts},
    {"criteria", 3, criteria},     {"profile", 7, profile},   {"marginals", 4, marginals},
    {"posteriors", 3, posteriors}, {"groups", 2, groups},     {0},
};
