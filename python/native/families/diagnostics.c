/* The binding of diagnostics.h. */
#include "binding.h"

/* Returns a row for each member of latens_diagnostics. */
static PyObject *diagnose(py_call *call, PyObject *const *args)
{
    const py_array draws = py_input(call, args[0], LATENS_FLOAT64, NULL, "draws");
    const size_t *sizes = draws.shape.sizes, n = sizes[2];
    if (draws.shape.n_dims != 3)
        py_fail(call, LATENS_INPUT, "draws needs the axes chain, draw and parameter");
    const py_array out = py_floats(call, PY_SHAPE(7, n));
    if (call->failed)
        return NULL;
    double *at = out.values;
    const latens_diagnostics rows = {at,         at + n,     at + 2 * n, at + 3 * n,
                                     at + 4 * n, at + 5 * n, at + 6 * n};
    PY_RUN(call, latens_diagnose(draws.values, sizes[0], sizes[1], n, &rows, &call->error));
    return Py_XNewRef(out.object);
}

const py_function py_family_diagnostics[] = {
    {"diagnose", 1, diagnose},
    {0},
};
