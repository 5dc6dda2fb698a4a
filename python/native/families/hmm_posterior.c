/* Bindings of hmm_posterior.h. */
#include "bayes.h"
#include "hmm_model.h"
#include "workers.h"

static void destroy_draws(void *draws)
{
    latens_hmm_posterior_destroy(draws);
}

latens_hmm_prior py_hmm_prior(py_call *call, PyObject *tuple)
{
    latens_hmm_prior prior = latens_hmm_posterior_defaults().prior;
    PyObject *fields[4];
    py_unpack(call, tuple, 4, fields);
    prior.keep_zeros = py_switch(call, fields[3], "keep_zeros");
    prior.concentration = py_double_or(call, fields[0], "concentration", prior.concentration);
    prior.stickiness = py_double_or(call, fields[1], "stickiness", prior.stickiness);
    PyObject *const *items = py_items(call, fields[2], &prior.n_emissions);
    const latens_prior **priors = py_alloc(call, prior.n_emissions, sizeof *priors);
    for (size_t i = 0; priors && i < prior.n_emissions; i++)
        priors[i] = items[i] == Py_None ? NULL : py_unwrap(call, &py_prior_kind, items[i]);
    prior.emissions = priors;
    return prior;
}

static latens_hmm_posterior_options read_options(py_call *call, PyObject *const *args)
{
    latens_hmm_posterior_options options = latens_hmm_posterior_defaults();
    options.prior = py_hmm_prior(call, args[2]);
    options.seed = py_size(call, args[3], "seed");
    options.chains = py_size_or(call, args[4], "chains", options.chains);
    options.draws = py_size_or(call, args[5], "draws", options.draws);
    options.warmup = py_size_or(call, args[6], "warmup", options.warmup);
    return options;
}

static PyObject *task(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const latens_table table = py_table(call, args[1]);
    const latens_hmm_posterior_options options = read_options(call, args);
    const latens_message request = py_request(call, args[7]);
    latens_message reply = {0};
    PY_RUN(call, latens_hmm_posterior_task(model, &table, &options, request, &reply, &call->error));
    return py_take_bytes(call, reply.bytes, reply.size);
}

/* Returns the draws, each parameter's name and shape, and any warning. */
static PyObject *sample(py_call *call, PyObject *const *args)
{
    const latens_hmm *model = py_unwrap(call, &py_hmm_kind, args[0]);
    const latens_table table = py_table(call, args[1]);
    latens_hmm_posterior_options options = read_options(call, args);
    options.workers = py_workers(call, args[7]);
    latens_hmm_draws *d = NULL;
    PY_RUN(call, latens_hmm_posterior(model, &table, &options, &d, &call->error));
    py_defer(call, destroy_draws, d);
    PyObject *shapes = py_list(call);
    if (call->failed)
        return NULL;
    for (const latens_parameter *p = d->parameters; p < d->parameters + d->n_parameters; p++)
        py_append(call, shapes,
                  Py_BuildValue("sO", p->name,
                                py_copy(call, p->shape, PY_SIZE_TYPE, PY_SHAPE(p->n_dims))));
    return Py_BuildValue(
        "OOO",
        py_copy(call, d->values, LATENS_FLOAT64, PY_SHAPE(d->chains, d->draws, d->n_numbers)),
        shapes, py_string(call, d->warning));
}

const py_function py_family_hmm_posterior[] = {
    {"sample", 8, sample},
    {"task", 8, task},
    {0},
};
