#include "hmm/mark.h"

#include "bayes/mark.h"
#include "hmm/model.h"

static void mark_shape(lt_fingerprint *print, const char *what, const latens_emission *emission)
{
    lt_mark_text(print, what, emission->family);
    lt_mark_texts(print, what, emission->columns, emission->n_columns);
    lt_mark_texts(print, what, emission->symbols, emission->n_symbols);
    lt_mark_texts(print, what, emission->covariates, emission->n_covariates);
    lt_mark_text(print, what, emission->trials);
    const size_t counts[] = {emission->n_columns, emission->n_symbols, emission->lags,
                             emission->centred,   emission->n_trials,  emission->n_components};
    lt_mark_sizes(print, what, counts, LT_COUNT(counts));
}

static void mark_emission(lt_fingerprint *print, const char *what, const latens_emission *emission)
{
    mark_shape(print, what, emission);
    for (size_t i = 0; i < emission->n_parameters; i++) {
        const latens_parameter *parameter = &emission->parameters[i];
        lt_mark_numbers(print, what, parameter->values, lt_hmm_parameter_size(parameter));
    }
}

void lt_hmm_mark_model(lt_fingerprint *print, const char *what, const latens_hmm *model)
{
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    const size_t n_transitions = latens_hmm_n_transitions(model);
    lt_mark_texts(print, what, spec->states, spec->n_states);
    lt_mark_numbers(print, what, spec->stationary ? NULL : spec->initial, spec->n_states);
    lt_mark_numbers(print, what, spec->transition, n_transitions);
    lt_mark_bytes(print, what, spec->sources, spec->n_entries * sizeof *spec->sources);
    lt_mark_bytes(print, what, spec->targets, spec->n_entries * sizeof *spec->targets);
    lt_mark_texts(print, what, spec->covariates, spec->n_covariates);
    lt_mark_numbers(print, what, spec->coefficients, spec->n_covariates * n_transitions);
    lt_mark_numbers(print, what, spec->centres, spec->n_covariates);
    for (size_t i = 0; i < spec->n_emissions; i++)
        mark_emission(print, what, &spec->emissions[i]);
    if (spec->dwell) {
        mark_emission(print, what, spec->dwell);
        lt_mark_count(print, what, spec->longest_dwell);
    }
}

void lt_hmm_mark_prior(lt_fingerprint *print, const latens_hmm_prior *prior)
{
    lt_mark_number(print, "prior", prior->concentration);
    lt_mark_number(print, "prior", prior->stickiness);
    lt_mark_count(print, "prior", prior->keep_zeros);
    for (size_t i = 0; i < prior->n_emissions; i++) {
        if (!prior->emissions[i])
            continue;
        lt_mark_count(print, "prior", i);
        lt_mark_prior(print, prior->emissions[i]);
    }
}

/* The level is left out, as nothing that is saved depends on it. */
void lt_hmm_mark_fit_options(lt_fingerprint *print, const latens_hmm_fit_options *options)
{
    lt_mark_count(print, "states", options->n_states);
    lt_mark_texts(print, "states", options->states, options->n_states);
    for (size_t i = 0; i < options->n_emissions; i++)
        mark_shape(print, "emission", &options->emissions[i]);
    if (options->start)
        lt_hmm_mark_model(print, "start", options->start);
    lt_mark_count(print, "restarts", options->restarts);
    lt_mark_count(print, "max_iter", options->max_iter);
    lt_mark_number(print, "tol", options->tol);
    lt_mark_count(print, "seed", options->seed);
    lt_mark_count(print, "initial", options->stationary);
    lt_mark_count(print, "order", lt_max(options->order, 1));
    lt_mark_texts(print, "covariates", options->covariates, options->n_covariates);
    lt_mark_text(print, "dwell", options->dwell);
    lt_mark_count(print, "dwell", options->longest_dwell);
    lt_mark_texts(print, "tied", options->tied, options->n_tied);
    lt_mark_texts(print, "fixed", options->fixed, options->n_fixed);
    lt_mark_count(print, "direct", options->direct);
    lt_mark_count(print, "standard_errors", options->standard_errors);
    if (options->prior)
        lt_hmm_mark_prior(print, options->prior);
}
