#include "lang/source.h"

#include "base/error.h"

#include <stdio.h>
#include <string.h>

/* Bytes of a long line that are shown before the span's start, and in all. */
enum { SHOWN_BEFORE = 70, SHOWN = 110 };

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

static size_t count_characters(const char *text, size_t start, size_t end)
{
    size_t count = 0;
    for (size_t i = start; i < end; i++)
        count += !continues_character(text[i]);
    return count;
}

size_t lt_source_line(const lang_source *source, lang_span span)
{
    size_t line = 1;
    for (size_t i = 0; i < span.start; i++)
        line += lt_ends_line(source->text + i);
    return line;
}

typedef struct {
    char text[SHOWN + 1], carets[SHOWN + 2];
    const char *before, *after; /* "..." where the line was cut */
} excerpt;

static excerpt make_excerpt(const lang_source *source, size_t line_start, lang_span span)
{
    const char *text = source->text;
    size_t line_end = span.start + strcspn(text + span.start, "\r\n");
    size_t start = line_start;
    if (line_end - start > SHOWN && span.start - start > SHOWN_BEFORE)
        start = span.start - SHOWN_BEFORE;
    while (start < span.start && continues_character(text[start]))
        start++;
    size_t end = lt_min(line_end, start + SHOWN);
    while (end > span.start && continues_character(text[end]))
        end--;

    excerpt shown = {.before = start > line_start ? "..." : "",
                     .after = end < line_end ? "..." : ""};
    for (size_t i = start; i < end; i++)
        shown.text[i - start] = (char)((unsigned char)text[i] < ' ' ? ' ' : text[i]);
    size_t indent = count_characters(text, start, span.start);
    size_t width = lt_max(1, count_characters(text, span.start, lt_min(span.end, end)));
    memset(shown.carets, ' ', indent);
    memset(shown.carets + indent, '^', width);
    return shown;
}

void lt_source_report(const lang_source *source, lang_span span, latens_status status,
                      latens_error *error, const char *format, va_list arguments)
{
    char message[512];
    vsnprintf(message, sizeof message, format, arguments);
    size_t line_start = span.start;
    while (line_start > 0 && !lt_ends_line(source->text + line_start - 1))
        line_start--;
    excerpt shown = make_excerpt(source, line_start, span);
    lt_error_set(error, status, LATENS_NO_ROW, "%s\n  %s%s%s\n  %*s%s", message, shown.before,
                 shown.text, shown.after, (int)strlen(shown.before), "", shown.carets);

    size_t line = lt_source_line(source, span);
    size_t column = 1 + count_characters(source->text, line_start, span.start);
    if (source->name)
        lt_error_within(error, "%s:%zu:%zu", source->name, line, column);
    else
        lt_error_within(error, "model line %zu, column %zu", line, column);
}

latens_status lt_source_fail(const lang_source *source, lang_span span, latens_error *error,
                             const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lt_source_report(source, span, LATENS_INPUT, error, format, arguments);
    va_end(arguments);
    return LATENS_INPUT;
}
