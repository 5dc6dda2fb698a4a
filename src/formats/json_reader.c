#include "formats/json_reader.h"

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "formats/file.h"

#include <string.h>

static latens_status check_format(const json_t *root, const char *file,
                                  const lt_json_format *format, latens_error *error)
{
    const char *name = json_string_value(json_object_get(root, "format"));
    if (!name)
        return lt_fail(error, LATENS_INPUT, "%s: an object with \"format\": \"%s\" is needed", file,
                       format->name);
    if (strcmp(name, format->name) != 0)
        return lt_fail(error, LATENS_INPUT, "%s: the format is \"%s\", but \"%s\" is needed", file,
                       name, format->name);
    double version = json_number_value(json_object_get(root, "version"));
    if (version > format->newest_version)
        return lt_fail(error, LATENS_INPUT,
                       "%s: this is version %s of \"%s\", but latens %s reads only up to version "
                       "%d; use a newer latens",
                       file, lt_format_number(version).chars, name, latens_version(),
                       format->newest_version);
    if (version < 1 || version != (int)version)
        return lt_fail(error, LATENS_INPUT, "%s: \"version\" must be a whole number, such as %d",
                       file, format->newest_version);
    return LATENS_OK;
}

static latens_status read_named(const lt_json_format *format, const char *text, size_t length,
                                const char *file, void *result, latens_error *error)
{
    lt_json_tree tree;
    lt_arena arena = {0};
    latens_status status = lt_json_tree_parse(&tree, text, length, file, error);
    if (!status)
        status = check_format(tree.root, file, format, error);
    if (!status && (status = format->read(tree.root, &arena, result, error)))
        lt_error_within(error, "%s", file);
    lt_arena_free(&arena);
    lt_json_tree_free(&tree);
    return status;
}

latens_status lt_json_read_text(const lt_json_format *format, const char *text, size_t length,
                                void *result, latens_error *error)
{
    return read_named(format, text, length, format->subject, result, error);
}

static bool may_be_object(const char *start)
{
    return strchr("{", start[strspn(start, " \t\r\n")]);
}

latens_status lt_json_read_file(const lt_json_format *format, const char *path, void *result,
                                latens_error *error)
{
    lt_input input;
    latens_status status = lt_input_open(&input, path, error);
    if (!status)
        status = lt_input_fill_text(&input, may_be_object, error);
    if (!status)
        status = read_named(format, input.next, lt_input_size(&input), input.name, result, error);
    lt_input_close(&input);
    return status;
}

latens_status lt_json_check_keys(json_t *object, const char *const *keys, size_t n_keys,
                                 latens_error *error)
{
    if (!json_is_object(object))
        return lt_fail(error, LATENS_INPUT, "an object with %s is needed",
                       lt_list_names(keys, n_keys).chars);
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        size_t i = 0;
        while (i < n_keys && strcmp(key, keys[i]) != 0)
            i++;
        if (i < n_keys)
            continue;
        size_t nearest = lt_nearest_name(key, keys, n_keys);
        if (nearest != SIZE_MAX)
            return lt_fail(error, LATENS_INPUT, "the key \"%s\" is unknown; did you mean \"%s\"?",
                           key, keys[nearest]);
        return lt_fail(error, LATENS_INPUT, "the key \"%s\" is unknown; the keys are %s", key,
                       lt_list_names(keys, n_keys).chars);
    }
    return LATENS_OK;
}

typedef struct walk {
    const char *key;
    lt_json_array *array;
    size_t index[LT_JSON_MOST_DIMS];
    size_t count;
} walk;

static latens_status refuse_item(const walk *walk, const json_t *item, size_t depth,
                                 latens_error *error)
{
    char place[LT_JSON_MOST_DIMS * 24] = "";
    for (size_t i = 0, used = 0; i < depth; i++)
        used += (size_t)snprintf(place + used, sizeof place - used, "[%zu]", walk->index[i]);
    if (depth == walk->array->n_dims)
        return lt_fail(error, LATENS_INPUT, "%s%s must be a number", walk->key, place);
    if (!json_is_array(item))
        return lt_fail(error, LATENS_INPUT, "%s%s must be a list, like the first", walk->key,
                       place);
    return lt_fail(error, LATENS_INPUT, "%s%s has length %zu, but the first has length %zu",
                   walk->key, place, json_array_size(item), walk->array->shape[depth]);
}

/* Checks and counts the values, and copies them once there is room. */
static latens_status visit(walk *walk, const json_t *item, size_t depth, latens_error *error)
{
    lt_json_array *array = walk->array;
    if (depth == array->n_dims) {
        if (!json_is_number(item))
            return refuse_item(walk, item, depth, error);
        if (array->values)
            array->values[walk->count] = json_number_value(item);
        walk->count++;
        return LATENS_OK;
    }
    if (!json_is_array(item) || json_array_size(item) != array->shape[depth])
        return refuse_item(walk, item, depth, error);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < array->shape[depth] && !status; i++) {
        walk->index[depth] = i;
        status = visit(walk, json_array_get(item, i), depth + 1, error);
    }
    return status;
}

latens_status lt_json_read_array(const json_t *object, const char *key, lt_arena *arena,
                                 lt_json_array *array, latens_error *error)
{
    const json_t *value = json_object_get(object, key);
    *array = (lt_json_array){0};
    if (!value)
        return lt_fail(error, LATENS_INPUT, "\"%s\" is missing", key);
    for (const json_t *first = value; json_is_array(first) && array->n_dims < LT_JSON_MOST_DIMS;
         first = json_array_get(first, 0))
        array->shape[array->n_dims++] = json_array_size(first);
    walk walk = {.key = key, .array = array};
    latens_status status = visit(&walk, value, 0, error);
    if (status)
        return status;
    array->values = LT_NEW(arena, double, walk.count);
    walk.count = 0;
    return array->values ? visit(&walk, value, 0, error) : lt_fail_memory(error);
}

latens_status lt_json_read_names(const json_t *object, const char *key, lt_arena *arena,
                                 const char *const **names, size_t *count, latens_error *error)
{
    const json_t *list = json_object_get(object, key);
    *names = NULL;
    *count = json_array_size(list);
    if (!list || json_is_null(list))
        return LATENS_OK;
    if (!json_is_array(list))
        return lt_fail(error, LATENS_INPUT, "\"%s\" must be a list of names", key);
    const char **found = LT_NEW(arena, const char *, *count);
    for (size_t i = 0; i < *count && !arena->failed; i++) {
        const json_t *item = json_array_get(list, i);
        if (json_is_number(item))
            found[i] =
                lt_arena_printf(arena, "%s", lt_format_number(json_number_value(item)).chars);
        else if (json_is_string(item))
            found[i] = json_string_value(item);
        else
            return lt_fail(error, LATENS_INPUT, "%s[%zu] must be a name in quotes", key, i);
    }
    *names = found;
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}
