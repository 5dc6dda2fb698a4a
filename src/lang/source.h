/* A model's text, and messages that point into it. */
#ifndef LT_LANG_SOURCE_H
#define LT_LANG_SOURCE_H

#include "base/common.h"

#include <stdarg.h>

typedef struct {
    const char *name; /* of the file, or NULL */
    const char *text; /* terminated */
    uint32_t length;
} lang_source;

/* The bytes start .. end - 1 of the text. */
typedef struct {
    uint32_t start, end;
} lang_span;

static inline lang_span span_join(lang_span first, lang_span last)
{
    return (lang_span){first.start, last.end};
}

/* From 1. */
size_t lt_source_line(const lang_source *source, lang_span span);

/* Reports "file:line:column: message", then the line, then carets under the span. */
void lt_source_report(const lang_source *source, lang_span span, latens_status status,
                      latens_error *error, const char *format, va_list arguments) LT_PRINTF(5, 0);

/* The same with LATENS_INPUT, which it returns. */
latens_status lt_source_fail(const lang_source *source, lang_span span, latens_error *error,
                             const char *format, ...) LT_PRINTF(4, 5) __attribute__((cold));

/* Whether this is the last byte of a line's end: LF, CR LF, CR CR LF or CR. */
static inline bool lt_ends_line(const char *byte)
{
    return *byte == '\n' || (*byte == '\r' && byte[1 + (byte[1] == '\r')] != '\n');
}

#endif
