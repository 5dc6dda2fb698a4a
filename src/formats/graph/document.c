#include "formats/graph/document.h"

#include "base/error.h"

#include <string.h>

latens_status lt_document_read(lt_document *document, const char *path,
                               bool (*may_be_right)(const char *start), latens_error *error)
{
    lt_input *source = &document->source;
    latens_status status = lt_input_open(source, path, error);
    if (!status)
        status = lt_input_fill_text(source, may_be_right, error);
    if (status)
        return status;
    source->next += lt_byte_order_mark(source->next, lt_input_size(source));
    document->name = source->name;
    document->text = source->next;
    document->length = strlen(source->next);
    if (document->length == lt_input_size(source))
        return LATENS_OK;
    status = lt_fail(error, LATENS_INPUT, "there is a zero byte, but the file must be UTF-8 text");
    lt_document_place(document, document->text + document->length, error);
    return status;
}

void lt_document_free(lt_document *document)
{
    lt_input_close(&document->source);
}

void lt_document_place(const lt_document *document, const char *at, latens_error *error)
{
    size_t line = 1, column = 1;
    for (const char *c = document->text; c < at; c++) {
        bool line_ends = *c == '\n' || (*c == '\r' && c[1] != '\n');
        line += line_ends;
        column = line_ends ? 1 : column + ((*c & 0xC0) != 0x80);
    }
    lt_error_within(error, "%s:%zu:%zu", document->name, line, column);
}
