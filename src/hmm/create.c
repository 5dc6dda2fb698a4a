/* A model from a caller's description: working out its shape, and checking every array against it.
 */
#include "base/error.h"
#include "base/text.h"
#include "hmm/model.h"

#include <stdio.h>
#include <string.h>

struct shape_text {
    char chars[80];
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

static latens_status check_parameter_names(const latens_emission *emission,
                                           const lt_dist_family *dist, latens_error *error)
{
    const char *names[LT_DIST_MAX_PARAMETERS];
    for (size_t p = 0; p < dist->n_parameters; p++)
        names[p] = dist->parameters[p].name;
    for (size_t i = 0; i < emission->n_parameters; i++) {
        size_t p = 0;
        while (p < dist->n_parameters && strcmp(names[p], emission->parameters[i].name) != 0)
            p++;
        if (p == dist->n_parameters)
            return lt_fail(error, LATENS_INPUT, "a %s emission has no \"%s\"; it takes %s",
                           dist->name, emission->parameters[i].name,
                           lt_list_names(names, dist->n_parameters).chars);
    }
    for (size_t p = 0; p < dist->n_parameters; p++) {
        if (!find_parameter(emission, names[p]))
            return lt_fail(error, LATENS_INPUT, "a %s emission needs \"%s\"", dist->name, names[p]);
    }
    return LATENS_OK;
}

/* Where names do not give the number of columns or symbols, the first parameter's width does. */
static latens_status complete_shape(latens_emission *emission, latens_error *error)
{
    const lt_hmm_family *family;
    latens_status status = lt_hmm_find_family(emission->family, &family, error);
    if (status)
        return status;
    const lt_dist_family *dist = lt_dist_get(family->id);
    status = check_parameter_names(emission, dist, error);
    if (status)
        return status;
    const latens_parameter *first = find_parameter(emission, dist->parameters[0].name);
    const size_t width = first->n_dims > 1 ? first->shape[1] : 1;
    if (family->symbols && first->n_dims != 2)
        return lt_fail(
            error, LATENS_INPUT,
            "%s has shape %s, but must have a row for each state and a column for each symbol",
            first->name, shape_text(first).chars);
    if (!emission->columns)
        emission->n_columns = family->symbols ? 1 : width;
    if (!emission->symbols)
        emission->n_symbols = family->symbols ? width : 0;
    return LATENS_OK;
}

/* One independent column may be given as (K) or as (K, 1), and reads back as it was given. */
static latens_status copy_parameter(const latens_parameter *given, latens_parameter *own,
                                    latens_error *error)
{
    if (own->n_dims == 1 && given->n_dims == 2 && given->shape[1] == 1)
        own->shape[own->n_dims++] = 1;
    if (given->n_dims != own->n_dims ||
        memcmp(given->shape, own->shape, own->n_dims * sizeof(size_t)) != 0)
        return lt_fail(error, LATENS_INPUT,
                       "%s has shape %s, but must have shape %s, with the states first", own->name,
                       shape_text(given).chars, shape_text(own).chars);
    size_t count = 1;
    for (size_t i = 0; i < own->n_dims; i++)
        count *= own->shape[i];
    memcpy((double *)own->values, given->values, count * sizeof(double));
    return LATENS_OK;
}

static latens_status copy_numbers(const latens_hmm_spec *spec, latens_hmm *model,
                                  latens_error *error)
{
    const size_t n = spec->n_states;
    memcpy(model->initial, spec->initial, n * sizeof(double));
    memcpy(model->transition, spec->transition, n * n * sizeof(double));
    for (size_t i = 0; i < spec->n_emissions; i++) {
        const latens_emission *own = &model->spec.emissions[i];
        for (size_t p = 0; p < own->n_parameters; p++) {
            latens_parameter *parameter = (latens_parameter *)&own->parameters[p];
            if (!copy_parameter(find_parameter(&spec->emissions[i], parameter->name), parameter,
                                error))
                continue;
            if (own->columns)
                lt_error_within(error, "emission of column \"%s\"", own->columns[0]);
            return LATENS_INPUT;
        }
    }
    return lt_hmm_refresh(model, error);
}

latens_status latens_hmm_create(const latens_hmm_spec *spec, latens_hmm **model,
                                latens_error *error)
{
    *model = NULL;
    latens_emission *shapes = lt_alloc(spec->n_emissions, sizeof *shapes);
    latens_status status = shapes ? LATENS_OK : lt_fail_memory(error);
    for (size_t i = 0; i < spec->n_emissions && !status; i++) {
        shapes[i] = spec->emissions[i];
        status = complete_shape(&shapes[i], error);
    }
    if (!status)
        status =
            lt_hmm_allocate(spec->n_states, spec->states, shapes, spec->n_emissions, model, error);
    lt_free(shapes);
    if (!status)
        status = copy_numbers(spec, *model, error);
    if (status) {
        latens_hmm_destroy(*model);
        *model = NULL;
    }
    return status;
}
