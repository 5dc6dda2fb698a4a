/* A model from a caller's description: working out its shape, and checking every array against it.
 */
#include "base/error.h"
#include "base/text.h"
#include "hmm/expand.h"
#include "hmm/long_run.h"
#include "hmm/parts.h"

#include <stdio.h>
#include <string.h>

struct shape_text {
    char chars[96];
};

static struct shape_text shape_text(const latens_parameter *parameter)
{
    struct shape_text text = {"("};
    size_t used = 1;
    for (size_t i = 0; i < lt_min(parameter->n_dims, LT_COUNT(parameter->shape)); i++)
        used += (size_t)snprintf(text.chars + used, sizeof text.chars - used, "%s%zu",
                                 i ? ", " : "", parameter->shape[i]);
    text.chars[used] = ')';
    return text;
}

static const latens_parameter *find_parameter(const latens_emission *emission, const char *name)
{
    for (size_t i = 0; i < emission->n_parameters; i++) {
        if (!strcmp(emission->parameters[i].name, name))
            return &emission->parameters[i];
    }
    return NULL;
}

static size_t last_axis(const latens_parameter *parameter)
{
    return parameter->n_dims > 1 && parameter->n_dims <= LT_COUNT(parameter->shape)
               ? parameter->shape[parameter->n_dims - 1]
               : 1;
}

/* Where names do not give the number of columns, symbols, components or lags, the arrays do. */
static latens_status complete_shape(latens_emission *emission, latens_error *error)
{
    const latens_parameter *ar = find_parameter(emission, "ar");
    if (ar && !emission->lags)
        emission->lags = last_axis(ar);
    if (find_parameter(emission, "coefficients") && !emission->n_covariates)
        return lt_fail(error, LATENS_INPUT,
                       "an emission with coefficients must name its covariates");
    const lt_hmm_family *family;
    latens_status status = lt_hmm_family_of(emission, &family, error);
    if (status)
        return status;
    const lt_dist_family *dist = lt_dist_get(family->id);
    const lt_dist_parameter *lead = dist->parameters;
    if (lead->domain == LT_DIST_WHOLE)
        lead++;
    const latens_parameter *first = find_parameter(emission, lead->name);
    if (!first)
        return lt_fail(error, LATENS_INPUT, "a %s emission needs \"%s\"", family->name, lead->name);
    if ((family->symbols || family->joint) && first->n_dims != 2)
        return lt_fail(
            error, LATENS_INPUT,
            "%s has shape %s, but must have a row for each state and a column for each %s",
            first->name, shape_text(first).chars, family->symbols ? "symbol" : "of the data's");
    const size_t n_own_axes = family->joint ? 0 : (size_t)lead->rank;
    if (!emission->columns)
        emission->n_columns = first->n_dims > 1 + n_own_axes ? first->shape[1] : 1;
    if (!emission->symbols)
        emission->n_symbols = family->symbols ? last_axis(first) : 0;
    if (family->mixture && !emission->n_components)
        emission->n_components = last_axis(first);
    /* The layout looks at one parameter, to see whether one column was given an axis. */
    emission->parameters = first;
    emission->n_parameters = 1;
    return LATENS_OK;
}

/* Axes of length 1 after the states' may be left out or put in. */
static bool same_shape(const latens_parameter *a, const latens_parameter *b)
{
    if (!a->n_dims || a->n_dims > LT_COUNT(a->shape) || a->shape[0] != b->shape[0])
        return false;
    for (size_t i = 1, j = 1;; i++, j++) {
        while (i < a->n_dims && a->shape[i] == 1)
            i++;
        while (j < b->n_dims && b->shape[j] == 1)
            j++;
        if (i == a->n_dims || j == b->n_dims)
            return i == a->n_dims && j == b->n_dims;
        if (a->shape[i] != b->shape[j])
            return false;
    }
}

static latens_status copy_parameters(const latens_emission *given, const latens_emission *own,
                                     latens_error *error)
{
    const char *names[LT_HMM_MOST_ARGUMENTS];
    for (size_t p = 0; p < own->n_parameters; p++)
        names[p] = own->parameters[p].name;
    for (size_t p = 0; p < given->n_parameters; p++) {
        if (!find_parameter(own, given->parameters[p].name))
            return lt_fail(error, LATENS_INPUT, "a %s emission has no \"%s\"; it takes %s",
                           own->family, given->parameters[p].name,
                           lt_list_names(names, own->n_parameters).chars);
    }
    for (const latens_parameter *to = own->parameters; to < own->parameters + own->n_parameters;
         to++) {
        const latens_parameter *from = find_parameter(given, to->name);
        if (!from)
            return lt_fail(error, LATENS_INPUT, "a %s emission needs \"%s\"", own->family,
                           to->name);
        const bool is_for_all =
            !strcmp(to->name, "n") && (!from->n_dims || (from->n_dims == 1 && from->shape[0] == 1));
        if (!is_for_all && !same_shape(from, to))
            return lt_fail(error, LATENS_INPUT,
                           "%s has shape %s, but must have shape %s, with the states first",
                           to->name, shape_text(from).chars, shape_text(to).chars);
        const size_t count = lt_hmm_parameter_size(to);
        for (size_t i = 0; i < count; i++)
            ((double *)to->values)[i] = from->values[is_for_all ? 0 : i];
    }
    return LATENS_OK;
}

static latens_status copy_numbers(const latens_hmm_spec *spec, latens_hmm *model,
                                  latens_error *error)
{
    if (!spec->stationary)
        memcpy(model->initial, spec->initial, spec->n_states * sizeof(double));
    memcpy(model->transition, spec->transition, model->n_transitions * sizeof(double));
    if (spec->n_covariates && spec->coefficients)
        memcpy(model->coefficients, spec->coefficients,
               spec->n_covariates * model->n_transitions * sizeof(double));
    for (size_t i = 0; i < spec->n_emissions; i++) {
        const latens_emission *own = &model->spec.emissions[i];
        if (!copy_parameters(&spec->emissions[i], own, error))
            continue;
        if (own->columns)
            lt_error_within(error, "emission of column \"%s\"", own->columns[0]);
        return LATENS_INPUT;
    }
    if (spec->dwell && copy_parameters(spec->dwell, model->spec.dwell, error)) {
        lt_error_within(error, "dwell times");
        return LATENS_INPUT;
    }
    return lt_hmm_refresh(model, error);
}

static latens_status create_once(const latens_hmm_spec *spec, latens_hmm **model,
                                 latens_error *error)
{
    *model = NULL;
    latens_hmm_spec shape = *spec;
    const latens_parameter *probs = spec->dwell ? find_parameter(spec->dwell, "probs") : NULL;
    if (probs && !shape.longest_dwell)
        shape.longest_dwell = last_axis(probs);
    latens_emission *emissions = lt_alloc(spec->n_emissions, sizeof *emissions);
    latens_status status = emissions ? LATENS_OK : lt_fail_memory(error);
    for (size_t i = 0; i < spec->n_emissions && !status; i++) {
        emissions[i] = spec->emissions[i];
        status = complete_shape(&emissions[i], error);
    }
    shape.emissions = emissions;
    if (!status)
        status = lt_hmm_allocate(&shape, model, error);
    lt_free(emissions);
    if (!status)
        status = copy_numbers(spec, *model, error);
    if (status) {
        latens_hmm_destroy(*model);
        *model = NULL;
    }
    return status;
}

latens_status latens_hmm_create(const latens_hmm_spec *spec, latens_hmm **model,
                                latens_error *error)
{
    latens_hmm_spec longer = *spec;
    latens_status status = create_once(spec, model, error);
    while (!status && !spec->longest_dwell && lt_hmm_dwell_is_cut_short(*model)) {
        const size_t tried = (*model)->spec.longest_dwell;
        longer.longest_dwell = lt_hmm_longer_dwell(*model);
        latens_hmm_destroy(*model);
        *model = NULL;
        if (!longer.longest_dwell)
            return lt_fail(error, LATENS_LIMIT,
                           "the dwell times reach past %zu rows, the limit for this model; give "
                           "longest_dwell to accept a geometric tail from there on",
                           tried);
        status = create_once(&longer, model, error);
    }
    return status;
}
