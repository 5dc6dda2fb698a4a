/* Reading hidden Markov models as JSON. An emission's other keys are its parameters, which the
 * model checks, so a new family needs nothing here. */
#include "formats/hmm_json.h"

#include "base/error.h"
#include "formats/json_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static latens_status read_vector(const json_t *object, const char *key, lt_arena *arena,
                                 lt_json_array *vector, latens_error *error)
{
    latens_status status = lt_json_read_array(object, key, arena, vector, error);
    if (!status && vector->n_dims != 1)
        return lt_fail(error, LATENS_INPUT, "\"%s\" must be a list of numbers", key);
    return status;
}

static bool has_value(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

static latens_status read_flag(const json_t *object, const char *key, bool *flag,
                               latens_error *error)
{
    const json_t *value = json_object_get(object, key);
    *flag = json_is_true(value);
    return json_is_boolean(value) || !has_value(object, key)
               ? LATENS_OK
               : lt_fail(error, LATENS_INPUT, "\"%s\" must be true or false", key);
}

/* ---- Transitions ---- */

typedef struct entry {
    size_t cell; /* in the full matrix */
    double prob;
} entry;

static int compare_cells(const void *a, const void *b)
{
    const size_t left = ((const entry *)a)->cell, right = ((const entry *)b)->cell;
    return (left > right) - (left < right);
}

/* Leaves the entries in order of their cells. */
static latens_status read_entries(json_t *object, size_t n_states, lt_arena *arena, entry **entries,
                                  size_t *count, latens_error *error)
{
    static const char *const keys[] = {"from", "to", "probs", "dense"};
    lt_json_array lists[3] = {0};
    latens_status status = lt_json_check_keys(object, keys, LT_COUNT(keys), error);
    for (size_t i = 0; i < LT_COUNT(lists) && !status; i++) {
        status = read_vector(object, keys[i], arena, &lists[i], error);
        if (!status && lists[i].shape[0] != lists[0].shape[0])
            return lt_fail(error, LATENS_INPUT, "\"%s\" has length %zu, but \"from\" has %zu",
                           keys[i], lists[i].shape[0], lists[0].shape[0]);
    }
    if (status)
        return status;
    entry *all = *entries = LT_ZEROED(arena, entry, *count = lists[0].shape[0]);
    if (!all)
        return lt_fail_memory(error);
    for (size_t e = 0; e < *count; e++) {
        for (size_t i = 0; i < 2; i++) {
            double state = lists[i].values[e];
            if (state < 0 || state >= (double)n_states || state != floor(state))
                return lt_fail(error, LATENS_INPUT, "%s[%zu] must be a state from 0 to %zu",
                               keys[i], e, n_states - 1);
            all[e].cell = all[e].cell * n_states + (size_t)state;
        }
        all[e].prob = lists[2].values[e];
    }
    qsort(all, *count, sizeof *all, compare_cells);
    for (size_t e = 1; e < *count; e++) {
        if (all[e].cell == all[e - 1].cell)
            return lt_fail(error, LATENS_INPUT, "the step from %zu to %zu is given twice",
                           all[e].cell / n_states, all[e].cell % n_states);
    }
    return LATENS_OK;
}

static latens_status read_listed(json_t *object, lt_arena *arena, latens_hmm_spec *spec,
                                 latens_error *error)
{
    const size_t n = spec->n_states;
    entry *entries = NULL;
    size_t count = 0;
    bool dense;
    latens_status status = read_entries(object, n, arena, &entries, &count, error);
    if (status || (status = read_flag(object, "dense", &dense, error)))
        return status;
    double *probs = LT_ZEROED(arena, double, dense ? n *n : count);
    int32_t *sources = LT_NEW(arena, int32_t, count), *targets = LT_NEW(arena, int32_t, count);
    if (arena->failed)
        return lt_fail_memory(error);
    for (size_t e = 0; e < count; e++) {
        probs[dense ? entries[e].cell : e] = entries[e].prob;
        sources[e] = (int32_t)(entries[e].cell / n);
        targets[e] = (int32_t)(entries[e].cell % n);
    }
    spec->transition = probs;
    if (!dense) {
        spec->sources = sources;
        spec->targets = targets;
        spec->n_entries = count;
    }
    return LATENS_OK;
}

static latens_status read_transition(const json_t *root, lt_arena *arena, latens_hmm_spec *spec,
                                     latens_error *error)
{
    json_t *value = json_object_get(root, "transition");
    if (json_is_object(value)) {
        latens_status status = read_listed(value, arena, spec, error);
        if (status)
            lt_error_within(error, "transition");
        return status;
    }
    lt_json_array array;
    latens_status status = lt_json_read_array(root, "transition", arena, &array, error);
    bool fits = array.n_dims >= 2;
    for (size_t axis = 0; axis < array.n_dims; axis++)
        fits &= array.shape[axis] == spec->n_states;
    if (!status && !fits)
        return lt_fail(error, LATENS_INPUT,
                       "\"transition\" must be %zu lists of %zu numbers, as there are %zu states",
                       spec->n_states, spec->n_states, spec->n_states);
    spec->transition = array.values;
    spec->order = array.n_dims - 1;
    return status;
}

static latens_status read_covariates(const json_t *root, lt_arena *arena, latens_hmm_spec *spec,
                                     latens_error *error)
{
    latens_status status = lt_json_read_names(root, "transition_covariates", arena,
                                              &spec->covariates, &spec->n_covariates, error);
    lt_json_array array;
    if (!status && has_value(root, "transition_centres")) {
        status = read_vector(root, "transition_centres", arena, &array, error);
        spec->centres = array.values;
        if (!status && array.shape[0] != spec->n_covariates)
            return lt_fail(error, LATENS_INPUT,
                           "\"transition_centres\" has length %zu, but \"transition_covariates\" "
                           "has %zu",
                           array.shape[0], spec->n_covariates);
    }
    if (status || (!spec->n_covariates && !has_value(root, "transition_coefficients")))
        return status;
    if ((status = lt_json_read_array(root, "transition_coefficients", arena, &array, error)))
        return status;
    const lt_hmm_axes like = lt_hmm_transition_axes(spec);
    spec->coefficients = array.values;
    if (array.n_dims != 1 + like.count || array.shape[0] != spec->n_covariates ||
        memcmp(array.shape + 1, like.sizes, like.count * sizeof *like.sizes) != 0)
        return lt_fail(error, LATENS_INPUT,
                       "\"transition_coefficients\" must hold an array like \"transition\" for "
                       "each of the %zu \"transition_covariates\"",
                       spec->n_covariates);
    return LATENS_OK;
}

/* ---- Emissions ---- */

static latens_status read_columns(const json_t *object, lt_arena *arena, latens_emission *emission,
                                  latens_error *error)
{
    const json_t *column = json_object_get(object, "column");
    if (!column || json_is_null(column))
        return lt_json_read_names(object, "columns", arena, &emission->columns,
                                  &emission->n_columns, error);
    const char *name = json_string_value(column);
    if (!name || json_object_get(object, "columns"))
        return lt_fail(error, LATENS_INPUT,
                       "give one name as \"column\", or else a list as \"columns\"");
    emission->columns = lt_arena_copy(arena, &name, 1, sizeof name);
    emission->n_columns = 1;
    return emission->columns ? LATENS_OK : lt_fail_memory(error);
}

static bool is_parameter(const char *key)
{
    static const char *const others[] = {"family",     "column",  "columns", "symbols",
                                         "covariates", "centred", "trials"};
    for (size_t i = 0; i < LT_COUNT(others); i++) {
        if (!strcmp(key, others[i]))
            return false;
    }
    return true;
}

static latens_status read_settings(const json_t *object, lt_arena *arena, latens_emission *emission,
                                   latens_error *error)
{
    emission->trials = json_string_value(json_object_get(object, "trials"));
    if (!emission->trials && has_value(object, "trials"))
        return lt_fail(error, LATENS_INPUT,
                       "\"trials\" must be the name of a column; give a number as \"n\"");
    latens_status status = read_columns(object, arena, emission, error);
    if (!status)
        status = lt_json_read_names(object, "symbols", arena, &emission->symbols,
                                    &emission->n_symbols, error);
    if (!status)
        status = lt_json_read_names(object, "covariates", arena, &emission->covariates,
                                    &emission->n_covariates, error);
    return status ? status : read_flag(object, "centred", &emission->centred, error);
}

static latens_status read_emission(json_t *object, lt_arena *arena, latens_emission *emission,
                                   latens_error *error)
{
    *emission = (latens_emission){.family = json_string_value(json_object_get(object, "family"))};
    if (!emission->family)
        return lt_fail(error, LATENS_INPUT, "an object with a \"family\" is needed");
    latens_parameter *parameters = LT_ZEROED(arena, latens_parameter, json_object_size(object));
    if (!parameters)
        return lt_fail_memory(error);
    emission->parameters = parameters;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (!is_parameter(key))
            continue;
        lt_json_array array;
        latens_status status = lt_json_read_array(object, key, arena, &array, error);
        if (status && !json_is_array(value))
            return lt_fail(error, LATENS_INPUT,
                           "the key \"%s\" is unknown, or a parameter that needs numbers", key);
        if (status)
            return status;
        latens_parameter *parameter = &parameters[emission->n_parameters++];
        *parameter = (latens_parameter){key, array.values, array.n_dims, {0}};
        if (array.n_dims > LT_COUNT(parameter->shape))
            return lt_fail(error, LATENS_INPUT, "\"%s\" is nested more deeply than any parameter",
                           key);
        memcpy(parameter->shape, array.shape, sizeof parameter->shape);
    }
    return read_settings(object, arena, emission, error);
}

static latens_status read_emissions(const json_t *root, lt_arena *arena, latens_hmm_spec *spec,
                                    latens_error *error)
{
    const json_t *list = json_object_get(root, "emissions");
    spec->n_emissions = json_array_size(list);
    if (!spec->n_emissions)
        return lt_fail(error, LATENS_INPUT, "\"emissions\" must be a list of one or more objects");
    latens_emission *emissions = LT_NEW(arena, latens_emission, spec->n_emissions);
    if (!emissions)
        return lt_fail_memory(error);
    spec->emissions = emissions;
    for (size_t i = 0; i < spec->n_emissions; i++) {
        latens_status status = read_emission(json_array_get(list, i), arena, &emissions[i], error);
        if (status) {
            lt_error_within(error, "emissions[%zu]", i);
            return status;
        }
    }
    return LATENS_OK;
}

static latens_status read_dwell(const json_t *root, lt_arena *arena, latens_hmm_spec *spec,
                                latens_error *error)
{
    const double longest = json_number_value(json_object_get(root, "longest_dwell"));
    if (has_value(root, "longest_dwell") &&
        (longest < 1 || longest > INT32_MAX || longest != floor(longest)))
        return lt_fail(error, LATENS_INPUT, "\"longest_dwell\" must be a whole number, 1 or more");
    spec->longest_dwell = (size_t)longest;
    if (!has_value(root, "dwell"))
        return LATENS_OK;
    latens_emission *dwell = LT_NEW(arena, latens_emission, 1);
    spec->dwell = dwell;
    latens_status status = dwell
                               ? read_emission(json_object_get(root, "dwell"), arena, dwell, error)
                               : lt_fail_memory(error);
    if (status)
        lt_error_within(error, "dwell");
    return status;
}

/* ---- The model ---- */

static latens_status read_states(const json_t *root, lt_arena *arena, latens_hmm_spec *spec,
                                 latens_error *error)
{
    size_t n_names;
    latens_status status =
        lt_json_read_names(root, "states", arena, &spec->states, &n_names, error);
    const char *word = json_string_value(json_object_get(root, "initial"));
    if (!status && word && strcmp(word, "stationary") != 0)
        return lt_fail(error, LATENS_INPUT,
                       "\"initial\" must be a list of numbers, or \"stationary\"");
    lt_json_array initial = {0};
    if (status || (!word && (status = read_vector(root, "initial", arena, &initial, error))))
        return status;
    spec->stationary = word != NULL;
    spec->initial = initial.values;
    const char *counted = !word ? "initial" : spec->states ? "states" : "transition";
    spec->n_states = json_array_size(json_object_get(root, counted));
    if (word && !spec->n_states)
        return lt_fail(error, LATENS_INPUT, "list the \"states\", as nothing else counts them");
    if (!spec->n_states || spec->n_states > LATENS_MAX_STATES)
        return lt_fail(error, spec->n_states ? LATENS_LIMIT : LATENS_INPUT,
                       "\"%s\" has length %zu, but a model has from 1 to %d states", counted,
                       spec->n_states, LATENS_MAX_STATES);
    if (spec->states && n_names != spec->n_states)
        return lt_fail(error, LATENS_INPUT, "\"states\" has length %zu, but \"initial\" has %zu",
                       n_names, spec->n_states);
    return LATENS_OK;
}

static latens_status read_model(json_t *root, lt_arena *arena, void *model, latens_error *error)
{
    static const char *const keys[] = {"format",
                                       "version",
                                       "states",
                                       "initial",
                                       "transition",
                                       "emissions",
                                       "transition_covariates",
                                       "transition_coefficients",
                                       "transition_centres",
                                       "dwell",
                                       "longest_dwell"};
    static latens_status (*const readers[])(const json_t *, lt_arena *, latens_hmm_spec *,
                                            latens_error *) = {
        read_states, read_transition, read_covariates, read_dwell, read_emissions};
    latens_hmm_spec spec = {0};
    latens_status status = lt_json_check_keys(root, keys, LT_COUNT(keys), error);
    for (size_t i = 0; i < LT_COUNT(readers) && !status; i++)
        status = readers[i](root, arena, &spec, error);
    return status ? status : latens_hmm_create(&spec, model, error);
}

static const lt_json_format format = {LT_HMM_FORMAT, LT_HMM_FORMAT_VERSION, "the model",
                                      read_model};

latens_status latens_hmm_from_json(const char *text, size_t length, latens_hmm **model,
                                   latens_error *error)
{
    *model = NULL;
    return lt_json_read_text(&format, text, length, model, error);
}

latens_status latens_hmm_load(const char *path, latens_hmm **model, latens_error *error)
{
    *model = NULL;
    return lt_json_read_file(&format, path, model, error);
}
