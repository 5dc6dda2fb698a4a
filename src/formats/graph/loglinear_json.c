/* The JSON file of a log-linear model. */
#include "base/error.h"
#include "formats/json_reader.h"
#include "formats/json_writer.h"

#include <latens/graph_fit.h>

/* Weights have axes for the kind and the feature, and then one for the state of each node. */
enum { NODE_DIMS = 3, EDGE_DIMS = 4 };

static latens_status read_part(json_t *object, size_t n_states, size_t n_dims, lt_arena *arena,
                               latens_loglinear_part *part, latens_error *error)
{
    static const char *const keys[] = {"features", "weights"};
    lt_json_array array;
    size_t n_names = 0;
    latens_status status = lt_json_check_keys(object, keys, LT_COUNT(keys), error);
    if (status || (status = lt_json_read_array(object, "weights", arena, &array, error)) ||
        (status = lt_json_read_names(object, "features", arena, &part->features, &n_names, error)))
        return status;
    if (array.n_dims != n_dims || !array.shape[1] || array.shape[2] != n_states ||
        array.shape[n_dims - 1] != n_states || (part->features && array.shape[1] != 1 + n_names))
        return lt_fail(error, LATENS_INPUT, "\"weights\" must be shaped (kinds, 1 + features, %s)",
                       n_dims == NODE_DIMS ? "states" : "states, states");
    part->n_kinds = array.shape[0];
    part->n_features = array.shape[1] - 1;
    part->weights = array.values;
    return LATENS_OK;
}

static latens_status read_model(json_t *root, lt_arena *arena, void *model, latens_error *error)
{
    static const char *const keys[] = {"nodes", "edges", "states", "format", "version"};
    enum { N_PARTS = 2, N_REQUIRED = 3 }; /* of the first keys */
    latens_loglinear_spec spec = {0};
    latens_status status = lt_json_check_keys(root, keys, LT_COUNT(keys), error);
    if (status ||
        (status = lt_json_read_names(root, "states", arena, &spec.states, &spec.n_states, error)))
        return status;
    for (size_t i = 0; i < N_REQUIRED; i++) {
        if (!json_object_get(root, keys[i]))
            return lt_fail(error, LATENS_INPUT, "\"%s\" is missing", keys[i]);
    }
    for (size_t i = 0; i < N_PARTS && !status; i++) {
        status = read_part(json_object_get(root, keys[i]), spec.n_states, i ? EDGE_DIMS : NODE_DIMS,
                           arena, i ? &spec.edges : &spec.nodes, error);
        if (status)
            lt_error_within(error, "%s", keys[i]);
    }
    return status ? status : latens_loglinear_create(&spec, model, error);
}

static const lt_json_format format = {"latens-loglinear", 1, "the model", read_model};

latens_status latens_loglinear_from_json(const char *text, size_t length, latens_loglinear **model,
                                         latens_error *error)
{
    *model = NULL;
    return lt_json_read_text(&format, text, length, model, error);
}

latens_status latens_loglinear_load(const char *path, latens_loglinear **model, latens_error *error)
{
    *model = NULL;
    return lt_json_read_file(&format, path, model, error);
}

static void write_part(lt_json_writer *json, const char *key, const latens_loglinear_part *part,
                       size_t n_states, size_t n_dims)
{
    lt_json_begin_object(json, key);
    if (part->features)
        lt_json_strings(json, "features", part->features, part->n_features);
    lt_json_numbers(json, "weights", part->weights, n_dims,
                    (size_t[]){part->n_kinds, 1 + part->n_features, n_states, n_states});
    lt_json_end_object(json);
}

latens_status latens_loglinear_to_json(const latens_loglinear *model, char **text,
                                       latens_error *error)
{
    latens_loglinear_spec spec = latens_loglinear_describe(model);
    lt_json_writer json = lt_json_begin_model(format.name, format.newest_version);
    *text = NULL;
    lt_json_strings(&json, "states", spec.states, spec.n_states);
    write_part(&json, "nodes", &spec.nodes, spec.n_states, NODE_DIMS);
    write_part(&json, "edges", &spec.edges, spec.n_states, EDGE_DIMS);
    lt_json_end_object(&json);
    return lt_json_finish(&json, text, error);
}

latens_status latens_loglinear_save(const latens_loglinear *model, const char *path,
                                    latens_error *error)
{
    char *text;
    latens_status status = latens_loglinear_to_json(model, &text, error);
    return status ? status : lt_write_and_free(path, text, error);
}
