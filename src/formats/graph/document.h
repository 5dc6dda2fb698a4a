/* A text file held whole, and places in it. */
#ifndef LT_FORMATS_GRAPH_DOCUMENT_H
#define LT_FORMATS_GRAPH_DOCUMENT_H

#include "formats/file.h"

typedef struct lt_document {
    const char *name; /* for messages */
    const char *text; /* terminated, with no zero byte inside and no byte-order mark */
    size_t length;
    lt_input source;
} lt_document;

/* `may_be_right` is as in lt_input_fill_text. Free the document after a failure too. */
latens_status lt_document_read(lt_document *document, const char *path,
                               bool (*may_be_right)(const char *start),
                               latens_error *error) LATENS_MUST_CHECK;
void lt_document_free(lt_document *document);

/* Puts "name:line:column: " before the message of a failure that has just been reported. */
void lt_document_place(const lt_document *document, const char *at, latens_error *error);

#endif
