/* The bindings of <latens/hmm_checking.h> and <latens/tracks.h>. */
#include "hmm_model.h"

static PyObject *residuals(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const latens_table table = py_table(call, args[1]);
    const py_array result = py_output(
        call, LATENS_FLOAT64, model ? PY_SHAPE(table.n_rows, latens_hmm_n_columns(model)) : NULL);
    PY_RUN(call, latens_hmm_residuals(model, &table, result.values, &call->error));
    return Py_NewRef(result.object);
}

static PyObject *compare(py_call *call, PyObject *const *args)
{
    const latens_table table = py_table(call, args[0]);
    const latens_hmm_fit_options options = py_hmm_fit_options(call, args[1]);
    const py_array n_states = py_input(call, args[2], PY_SIZE_TYPE, NULL, "states");
    latens_hmm_comparison comparison = {
        n_states.values, n_states.size,
        .fits = py_alloc(call, n_states.size, sizeof(latens_hmm_fitted *))};
    if (!PY_RUN(call, latens_hmm_compare(&table, &options, &comparison, &call->error)))
        return NULL;
    char *summary = NULL;
    PY_RUN(call, latens_hmm_comparison_summary(&comparison, &summary, &call->error));
    py_defer(call, latens_free, summary);
    PyObject *fits = py_list(call);
    for (size_t i = 0; i < comparison.n_fits; i++)
        py_append(call, fits, py_hmm_fitted(call, comparison.fits[i]));
    return call->failed ? NULL
                        : Py_BuildValue("Onns", fits, (Py_ssize_t)comparison.by_aic,
                                        (Py_ssize_t)comparison.by_bic, summary);
}

static PyObject *steps_and_angles(py_call *call, PyObject *const *args)
{
    const latens_table table = py_table(call, args[0]);
    const py_array steps = py_floats(call, PY_SHAPE(table.n_rows));
    const py_array angles = py_floats(call, PY_SHAPE(table.n_rows));
    const latens_tracks tracks = {py_text(call, args[1], "x"), py_text(call, args[2], "y"),
                                  py_switch(call, args[3], "lonlat"), steps.values, angles.values};
    PY_RUN(call, latens_steps_and_angles(&table, &tracks, &call->error));
    return Py_BuildValue("OO", steps.object, angles.object);
}

const py_function py_family_hmm_checking[] = {
    {"residuals", 2, residuals},
    {"compare", 3, compare},
    {"steps_and_angles", 4, steps_and_angles},
    {0},
};
