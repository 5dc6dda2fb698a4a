/* Bindings of the online filter. Each takes the model, then the filter; latens.hmm.Online lets one
 * thread in at a time. */
#include "hmm_model.h"

static void destroy_online(void *online)
{
    latens_hmm_online_destroy(online);
}

static const py_kind online_kind = {"latens.hmm.Online", destroy_online};

static size_t count_states(py_call *call, PyObject *object)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, object);
    return model ? latens_hmm_describe(model)->n_states : 0;
}

static PyObject *create(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const size_t lag = py_size(call, args[1], "lag");
    latens_hmm_online *online = NULL;
    PY_RUN(call, latens_hmm_online_create(model, lag, &online, &call->error));
    return Py_XNewRef(py_wrap(call, &online_kind, online, args[0]));
}

static PyObject *reset(py_call *call, PyObject *const *args)
{
    latens_hmm_online *online = py_unwrap_filter(call, &online_kind, args[1]);
    if (online)
        latens_hmm_online_reset(online);
    return NULL;
}

static PyObject *n_rows(py_call *call, PyObject *const *args)
{
    const latens_hmm_online *online = py_unwrap_filter(call, &online_kind, args[1]);
    return online ? PyLong_FromSize_t(latens_hmm_online_n_rows(online)) : NULL;
}

static PyObject *update(py_call *call, PyObject *const *args)
{
    const size_t n = count_states(call, args[0]);
    latens_hmm_online *online = py_unwrap_filter(call, &online_kind, args[1]);
    const latens_table rows = py_table(call, args[2]);
    const py_array lagged =
        py_floats(call, py_bool(call, args[3]) ? PY_SHAPE(rows.n_rows, n) : NULL);
    PyObject *arrays;
    latens_filtered result = py_filtered(call, rows.n_rows, n, &arrays);
    PY_RUN(call, latens_hmm_online_update(online, &rows, &result, lagged.values, &call->error));
    return Py_BuildValue("OdO", arrays, result.loglik, lagged.object);
}

static PyObject *smooth(py_call *call, PyObject *const *args)
{
    const size_t n = count_states(call, args[0]), lag = py_size(call, args[2], "lag");
    const latens_hmm_online *online = py_unwrap_filter(call, &online_kind, args[1]);
    const size_t seen = online ? latens_hmm_online_n_rows(online) : 0;
    const py_array probs = py_floats(call, PY_SHAPE(seen <= lag ? seen : lag + 1, n));
    PY_RUN(call, latens_hmm_online_smooth(online, probs.values, &call->error));
    return Py_NewRef(probs.object);
}

static PyObject *forecast(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const latens_hmm_online *online = py_unwrap_filter(call, &online_kind, args[1]);
    PyObject *arrays;
    latens_forecast result =
        py_hmm_forecast(call, model, 1, py_size(call, args[2], "steps"), args[4], &arrays);
    result.inputs = py_optional_table(call, args[3]);
    PY_RUN(call, latens_hmm_online_forecast(online, &result, &call->error));
    return Py_XNewRef(arrays);
}

static PyObject *save(py_call *call, PyObject *const *args)
{
    const latens_hmm_online *filter = py_unwrap_filter(call, &online_kind, args[1]);
    void *bytes = NULL;
    size_t size = 0;
    PY_RUN(call, latens_hmm_online_save(filter, &bytes, &size, &call->error));
    return py_take_bytes(call, bytes, size);
}

static PyObject *restore(py_call *call, PyObject *const *args)
{
    latens_hmm_online *filter = py_unwrap_filter(call, &online_kind, args[1]);
    const Py_buffer *state = py_view(call, args[2]);
    PY_RUN(call, latens_hmm_online_restore(filter, state->buf, (size_t)state->len, &call->error));
    return call->failed ? NULL : PyFloat_FromDouble(latens_hmm_online_loglik(filter));
}

const py_function py_family_hmm_online[] = {
    {"save", 2, save},     {"restore", 3, restore},   {"create", 2, create},
    {"reset", 2, reset},   {"n_rows", 2, n_rows},     {"update", 4, update},
    {"smooth", 3, smooth}, {"forecast", 5, forecast}, {0},
};
