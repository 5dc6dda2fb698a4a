/* Writing JSON piece by piece, in constant memory when it goes to a file. Numbers are the shortest
 * that read back to the same bits, and null when they are not finite.
 *
 * Each value takes its `key`, which is NULL inside an array and at the top. After a failure the
 * calls do nothing, and lt_json_finish reports it. */
#ifndef LT_FORMATS_JSON_WRITER_H
#define LT_FORMATS_JSON_WRITER_H

#include "base/text.h"
#include "formats/file.h"

/* Start from {0}, and set the first two members as needed. */
typedef struct lt_json_writer {
    lt_sink *sink; /* NULL to gather the text */
    bool indented; /* a line for each member and each row of a matrix, instead of one in all */
    lt_text text;
    size_t depth;
    bool has_items;
    latens_error failure;
} lt_json_writer;

/* A writer of indented text, whose open object has its "format" and "version". */
lt_json_writer lt_json_begin_model(const char *format, int version);

void lt_json_begin_object(lt_json_writer *json, const char *key);
void lt_json_end_object(lt_json_writer *json);
void lt_json_begin_array(lt_json_writer *json, const char *key);
void lt_json_end_array(lt_json_writer *json);

void lt_json_number(lt_json_writer *json, const char *key, double value);
void lt_json_count(lt_json_writer *json, const char *key, uint64_t value);
void lt_json_bool(lt_json_writer *json, const char *key, bool value);
/* NULL is null. Text that is not UTF-8 is a failure. */
void lt_json_string(lt_json_writer *json, const char *key, const char *text);
void lt_json_strings(lt_json_writer *json, const char *key, const char *const *texts, size_t count);
/* Text that is JSON already. */
void lt_json_verbatim(lt_json_writer *json, const char *key, const char *text, size_t length);

/* Nested arrays of the given shape; a number when n_dims is 0. */
void lt_json_numbers(lt_json_writer *json, const char *key, const double *values, size_t n_dims,
                     const size_t *shape);
void lt_json_integers(lt_json_writer *json, const char *key, const int32_t *values, size_t n_dims,
                      const size_t *shape);

/* Ends the line and frees the writer. Without a sink, *text is the caller's to lt_free. */
latens_status lt_json_finish(lt_json_writer *json, char **text,
                             latens_error *error) LATENS_MUST_CHECK;

#endif
