/* A prior as JSON: its family, its parameters by name, any names, and any factor. */
#include "base/error.h"
#include "formats/json_reader.h"
#include "formats/json_writer.h"

#include <latens/bayes.h>

#include <string.h>

enum { MOST_PARAMETERS = 8 };

static latens_status read_member(json_t *root, const char *key, latens_prior_spec *spec,
                                 latens_bayes_value *values, lt_arena *arena, latens_error *error)
{
    if (!strcmp(key, "format") || !strcmp(key, "version") || !strcmp(key, "family"))
        return LATENS_OK;
    if (!strcmp(key, "symbols") || !strcmp(key, "columns") || !strcmp(key, "covariates"))
        return lt_json_read_names(root, key, arena, &spec->names, &spec->n_names, error);
    lt_json_array array;
    latens_status status = lt_json_read_array(root, key, arena, &array, error);
    if (status)
        return status;
    if (!strcmp(key, "factor")) {
        spec->factor = array.values;
        spec->n_factor = array.n_dims == 1 ? array.shape[0] : 0;
    } else if (spec->n_parameters < MOST_PARAMETERS) {
        values[spec->n_parameters++] =
            (latens_bayes_value){key, array.values, array.n_dims, {array.shape[0], array.shape[1]}};
    }
    return LATENS_OK;
}

static latens_status read_prior(json_t *root, lt_arena *arena, void *prior, latens_error *error)
{
    latens_bayes_value values[MOST_PARAMETERS];
    latens_prior_spec spec = {.family = json_string_value(json_object_get(root, "family")),
                              .parameters = values};
    latens_status status = LATENS_OK;
    for (void *at = json_object_iter(root); at && !status; at = json_object_iter_next(root, at))
        status = read_member(root, json_object_iter_key(at), &spec, values, arena, error);
    return status ? status : latens_prior_create(&spec, prior, error);
}

static const lt_json_format format = {"latens-bayes", 1, "the prior", read_prior};

latens_status latens_prior_from_json(const char *text, size_t length, latens_prior **prior,
                                     latens_error *error)
{
    *prior = NULL;
    return lt_json_read_text(&format, text, length, prior, error);
}

latens_status latens_prior_load(const char *path, latens_prior **prior, latens_error *error)
{
    *prior = NULL;
    return lt_json_read_file(&format, path, prior, error);
}

latens_status latens_prior_to_json(const latens_prior *prior, char **text, latens_error *error)
{
    const latens_prior_spec *spec = latens_prior_describe(prior);
    lt_json_writer json = lt_json_begin_model(format.name, format.newest_version);
    *text = NULL;
    lt_json_string(&json, "family", spec->family);
    for (size_t i = 0; i < spec->n_parameters; i++) {
        const latens_bayes_value *value = &spec->parameters[i];
        lt_json_numbers(&json, value->name, value->values, value->n_dims, value->shape);
    }
    if (spec->names)
        lt_json_strings(&json, latens_prior_layout_of(prior)->names, spec->names, spec->n_names);
    if (spec->factor)
        lt_json_numbers(&json, "factor", spec->factor, 1, &spec->n_factor);
    lt_json_end_object(&json);
    return lt_json_finish(&json, text, error);
}

latens_status latens_prior_save(const latens_prior *prior, const char *path, latens_error *error)
{
    char *text;
    latens_status status = latens_prior_to_json(prior, &text, error);
    return status ? status : lt_write_and_free(path, text, error);
}
