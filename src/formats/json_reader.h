/* Reading the JSON formats of latens. A message names the member at fault by its `key`; callers put
 * the enclosing place before it. */
#ifndef LT_FORMATS_JSON_READER_H
#define LT_FORMATS_JSON_READER_H

#include "formats/json_tree.h"

enum { LT_JSON_MOST_DIMS = 16 };

typedef struct lt_json_array {
    double *values;
    size_t n_dims, shape[LT_JSON_MOST_DIMS];
} lt_json_array;

typedef struct lt_json_format {
    const char *name;
    int newest_version;
    const char *subject; /* what messages call text that came from no file */
    /* Makes the result from an object whose "format" and "version" are right. The arena is for
     * scratch memory. */
    latens_status (*read)(json_t *root, lt_arena *arena, void *result, latens_error *error);
} lt_json_format;

latens_status lt_json_read_text(const lt_json_format *format, const char *text, size_t length,
                                void *result, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_json_read_file(const lt_json_format *format, const char *path, void *result,
                                latens_error *error) LATENS_MUST_CHECK;

/* That `object` is one, and has no keys but these. */
latens_status lt_json_check_keys(json_t *object, const char *const *keys, size_t n_keys,
                                 latens_error *error) LATENS_MUST_CHECK;

/* A number, or lists of them that are nested evenly. */
latens_status lt_json_read_array(const json_t *object, const char *key, lt_arena *arena,
                                 lt_json_array *array, latens_error *error) LATENS_MUST_CHECK;

/* A list of strings, or of numbers that stand for their spelling. *names is NULL if the key is
 * absent, and otherwise points into `object`. */
latens_status lt_json_read_names(const json_t *object, const char *key, lt_arena *arena,
                                 const char *const **names, size_t *count,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
