/* Hidden Markov models as JSON. An emission's other keys are its parameters, which the model
 * checks, so a new family needs nothing here. */
#include <latens/files.h>

#include "base/error.h"
#include "formats/json_reader.h"
#include "formats/json_writer.h"

#include <math.h>
#include <string.h>

static const lt_json_format format = {"latens-hmm", 1};

/* Transitions are written as lists of their non-zeros from this many states on, if at most one in
 * SPARSE_SHARE is not zero. */
enum { SPARSE_STATES = 32, SPARSE_SHARE = 4 };

/* ---- Reading ---- */

static latens_status read_vector(const json_t *object, const char *key, lt_arena *arena,
                                 lt_json_array *vector, latens_error *error)
{
    latens_status status = lt_json_read_array(object, key, arena, vector, error);
    if (!status && vector->n_dims != 1)
        return lt_fail(error, LATENS_INPUT, "\"%s\" must be a list of numbers", key);
    return status;
}

static latens_status read_sparse(json_t *object, size_t n_states, lt_arena *arena, double *matrix,
                                 latens_error *error)
{
    static const char *const keys[] = {"from", "to", "probs"};
    lt_json_array lists[LT_COUNT(keys)] = {0};
    latens_status status = lt_json_check_keys(object, keys, LT_COUNT(keys), error);
    for (size_t i = 0; i < LT_COUNT(keys) && !status; i++) {
        status = read_vector(object, keys[i], arena, &lists[i], error);
        if (!status && lists[i].shape[0] != lists[0].shape[0])
            return lt_fail(error, LATENS_INPUT, "\"%s\" has length %zu, but \"from\" has %zu",
                           keys[i], lists[i].shape[0], lists[0].shape[0]);
    }
    for (size_t entry = 0; !status && entry < lists[0].shape[0]; entry++) {
        size_t cell = 0;
        for (size_t i = 0; i < 2; i++) {
            double state = lists[i].values[entry];
            if (state < 0 || state >= (double)n_states || state != floor(state))
                return lt_fail(error, LATENS_INPUT, "%s[%zu] must be a state from 0 to %zu",
                               keys[i], entry, n_states - 1);
            cell = cell * n_states + (size_t)state;
        }
        if (matrix[cell] != 0)
            return lt_fail(error, LATENS_INPUT, "the step from %zu to %zu is given twice",
                           cell / n_states, cell % n_states);
        matrix[cell] = lists[2].values[entry];
    }
    return status;
}

static latens_status read_transition(const json_t *root, lt_arena *arena, latens_hmm_spec *spec,
                                     latens_error *error)
{
    json_t *value = json_object_get(root, "transition");
    size_t n_states = spec->n_states;
    if (json_is_object(value)) {
        double *matrix = LT_ZEROED(arena, double, n_states *n_states);
        spec->transition = matrix;
        latens_status status =
            matrix ? read_sparse(value, n_states, arena, matrix, error) : lt_fail_memory(error);
        if (status)
            lt_error_within(error, "transition");
        return status;
    }
    lt_json_array matrix;
    latens_status status = lt_json_read_array(root, "transition", arena, &matrix, error);
    if (!status &&
        (matrix.n_dims != 2 || matrix.shape[0] != n_states || matrix.shape[1] != n_states))
        return lt_fail(error, LATENS_INPUT,
                       "\"transition\" must be %zu lists of %zu numbers, as \"initial\" has %zu",
                       n_states, n_states, n_states);
    spec->transition = matrix.values;
    return status;
}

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
    return strcmp(key, "family") != 0 && strcmp(key, "column") != 0 &&
           strcmp(key, "columns") != 0 && strcmp(key, "symbols") != 0;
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
        memcpy(parameter->shape, array.shape, sizeof array.shape);
    }
    latens_status status = read_columns(object, arena, emission, error);
    return status ? status
                  : lt_json_read_names(object, "symbols", arena, &emission->symbols,
                                       &emission->n_symbols, error);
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

static latens_status read_states(const json_t *root, lt_arena *arena, latens_hmm_spec *spec,
                                 latens_error *error)
{
    lt_json_array initial;
    latens_status status = read_vector(root, "initial", arena, &initial, error);
    if (status)
        return status;
    spec->initial = initial.values;
    spec->n_states = initial.shape[0];
    if (!spec->n_states || spec->n_states > LATENS_MAX_STATES)
        return lt_fail(error, spec->n_states ? LATENS_LIMIT : LATENS_INPUT,
                       "\"initial\" has %zu numbers, but a model has from 1 to %d states",
                       spec->n_states, LATENS_MAX_STATES);
    size_t n_names;
    status = lt_json_read_names(root, "states", arena, &spec->states, &n_names, error);
    if (!status && spec->states && n_names != spec->n_states)
        return lt_fail(error, LATENS_INPUT, "\"states\" has length %zu, but \"initial\" has %zu",
                       n_names, spec->n_states);
    return status;
}

static latens_status read_model(json_t *root, latens_hmm **model, latens_error *error)
{
    static const char *const keys[] = {"format",  "version",    "states",
                                       "initial", "transition", "emissions"};
    lt_arena arena = {0};
    latens_hmm_spec spec = {0};
    latens_status status = lt_json_check_keys(root, keys, LT_COUNT(keys), error);
    if (!status)
        status = read_states(root, &arena, &spec, error);
    if (!status)
        status = read_transition(root, &arena, &spec, error);
    if (!status)
        status = read_emissions(root, &arena, &spec, error);
    if (!status)
        status = latens_hmm_create(&spec, model, error);
    lt_arena_free(&arena);
    return status;
}

static latens_status parse_model(const char *text, size_t length, const char *file,
                                 latens_hmm **model, latens_error *error)
{
    json_t *root;
    latens_status status = lt_json_parse(text, length, file, format, &root, error);
    if (!status) {
        status = read_model(root, model, error);
        if (status)
            lt_error_within(error, "%s", file);
    }
    json_decref(root);
    return status;
}

latens_status latens_hmm_from_json(const char *text, size_t length, latens_hmm **model,
                                   latens_error *error)
{
    *model = NULL;
    return parse_model(text, length, "the model", model, error);
}

latens_status latens_hmm_load(const char *path, latens_hmm **model, latens_error *error)
{
    *model = NULL;
    lt_input input;
    latens_status status = lt_json_open(&input, path, error);
    if (!status)
        status = parse_model(input.next, lt_input_size(&input), input.name, model, error);
    lt_input_close(&input);
    return status;
}

/* ---- Writing ---- */

static latens_status write_transition(lt_json_writer *json, const latens_hmm_spec *spec,
                                      latens_error *error)
{
    size_t n_states = spec->n_states, n_cells = n_states * n_states, count = 0;
    for (size_t cell = 0; cell < n_cells; cell++)
        count += spec->transition[cell] != 0;
    if (n_states < SPARSE_STATES || count > n_cells / SPARSE_SHARE) {
        lt_json_numbers(json, "transition", spec->transition, 2, (size_t[]){n_states, n_states});
        return LATENS_OK;
    }
    double *from = lt_alloc(3 * count, sizeof *from);
    if (!from)
        return lt_fail_memory(error);
    double *to = from + count, *probs = to + count;
    for (size_t i = 0, entry = 0; i < n_states; i++) {
        for (size_t j = 0; j < n_states; j++) {
            if (spec->transition[i * n_states + j] == 0)
                continue;
            from[entry] = (double)i;
            to[entry] = (double)j;
            probs[entry++] = spec->transition[i * n_states + j];
        }
    }
    lt_json_begin_object(json, "transition");
    lt_json_numbers(json, "from", from, 1, &count);
    lt_json_numbers(json, "to", to, 1, &count);
    lt_json_numbers(json, "probs", probs, 1, &count);
    lt_json_end_object(json);
    lt_free(from);
    return LATENS_OK;
}

static void write_emission(lt_json_writer *json, const latens_emission *emission)
{
    lt_json_begin_object(json, NULL);
    if (emission->columns && emission->n_columns == 1)
        lt_json_string(json, "column", emission->columns[0]);
    else if (emission->columns)
        lt_json_strings(json, "columns", emission->columns, emission->n_columns);
    lt_json_string(json, "family", emission->family);
    if (emission->n_symbols)
        lt_json_strings(json, "symbols", emission->symbols, emission->n_symbols);
    for (size_t i = 0; i < emission->n_parameters; i++) {
        const latens_parameter *parameter = &emission->parameters[i];
        lt_json_numbers(json, parameter->name, parameter->values, parameter->n_dims,
                        parameter->shape);
    }
    lt_json_end_object(json);
}

latens_status latens_hmm_to_json(const latens_hmm *model, char **text, latens_error *error)
{
    const latens_hmm_spec *spec = latens_hmm_describe(model);
    lt_json_writer json = {.indented = true};
    *text = NULL;
    lt_json_begin_object(&json, NULL);
    lt_json_string(&json, "format", format.name);
    lt_json_count(&json, "version", (uint64_t)format.newest_version);
    lt_json_strings(&json, "states", spec->states, spec->n_states);
    lt_json_numbers(&json, "initial", spec->initial, 1, &spec->n_states);
    latens_status status = write_transition(&json, spec, error);
    if (status) {
        lt_free(json.text.chars);
        return status;
    }
    lt_json_begin_array(&json, "emissions");
    for (size_t i = 0; i < spec->n_emissions; i++)
        write_emission(&json, &spec->emissions[i]);
    lt_json_end_array(&json);
    lt_json_end_object(&json);
    return lt_json_finish(&json, text, error);
}

latens_status latens_hmm_save(const latens_hmm *model, const char *path, latens_error *error)
{
    char *text;
    latens_status status = latens_hmm_to_json(model, &text, error);
    if (!status)
        status = lt_write_file(path, text, strlen(text), error);
    lt_free(text);
    return status;
}
