/* A text file held whole, gzipped on disk or not, and places in it. */
#ifndef LT_FORMATS_SOURCE_H
#define LT_FORMATS_SOURCE_H

#include "base/common.h"

typedef struct lt_source {
    const char *path; /* the caller's, for messages */
    char *text;       /* terminated, with no NUL inside and no byte-order mark */
    size_t length;
} lt_source;

/* After a failure there is nothing to free. */
latens_status lt_source_read(lt_source *source, const char *path,
                             latens_error *error) LATENS_MUST_CHECK;
void lt_source_free(lt_source *source);

/* Puts "path:line:column: " before the message of a failure that has just been reported. */
void lt_source_place(const lt_source *source, const char *at, latens_error *error);

/* Replaces the file whole, gzipped if its name ends in .gz. */
latens_status lt_save_text(const char *path, const char *text,
                           latens_error *error) LATENS_MUST_CHECK;

#endif
