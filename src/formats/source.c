#include "formats/source.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/monitor.h"
#include "base/output.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK = 1 << 16 };

static latens_status read_chunks(lt_source *source, gzFile file, latens_error *error)
{
    size_t capacity = 0;
    for (int count = 1; count > 0;) {
        latens_status status = lt_check_cancel(error);
        if (status)
            return status;
        if (!lt_reserve(&source->text, &capacity, source->length + CHUNK + 1, 1))
            return lt_fail_memory(error);
        char *chunk = source->text + source->length;
        count = gzread(file, chunk, CHUNK);
        size_t added = count > 0 ? (size_t)count : 0;
        chunk[added] = '\0';
        source->length += added;
        if (strlen(chunk) < added)
            return lt_fail(error, LATENS_INPUT, "%s is not UTF-8 text: it holds a zero byte",
                           source->path);
    }
    int cause = errno, code;
    gzerror(file, &code);
    if (code == Z_ERRNO)
        return lt_fail(error, LATENS_IO, "cannot read %s: %s", source->path, strerror(cause));
    if (code != Z_OK)
        return lt_fail(error, LATENS_INPUT, "%s is a gzip file that is damaged or cut short",
                       source->path);
    return LATENS_OK;
}

latens_status lt_source_read(lt_source *source, const char *path, latens_error *error)
{
    *source = (lt_source){.path = path};
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return lt_fail(error, LATENS_IO, "cannot read %s: %s", path, strerror(errno));
    latens_status status = read_chunks(source, file, error);
    gzclose(file);
    if (status) {
        lt_source_free(source);
    } else if (!strncmp(source->text, "\xEF\xBB\xBF", 3)) {
        source->length -= 3;
        memmove(source->text, source->text + 3, source->length + 1);
    }
    return status;
}

void lt_source_free(lt_source *source)
{
    lt_free(source->text);
    *source = (lt_source){0};
}

void lt_source_place(const lt_source *source, const char *at, latens_error *error)
{
    size_t line = 1, column = 1;
    for (const char *c = source->text; c < at; c++) {
        bool line_ends = *c == '\n' || (*c == '\r' && c[1] != '\n');
        line += line_ends;
        column = line_ends ? 1 : column + ((*c & 0xC0) != 0x80);
    }
    lt_error_within(error, "%s:%zu:%zu", source->path, line, column);
}

static latens_status write_gzipped(const lt_output *output, const char *text, latens_error *error)
{
    int descriptor = dup(fileno(output->stream));
    gzFile file = descriptor < 0 ? NULL : gzdopen(descriptor, "wb");
    size_t length = strlen(text);
    bool written = file && gzfwrite(text, 1, length, file) == length;
    if (file)
        written &= gzclose(file) == Z_OK;
    else if (descriptor >= 0)
        close(descriptor);
    if (!written)
        return lt_fail(error, LATENS_IO, "cannot write %s: %s", output->path, strerror(errno));
    return LATENS_OK;
}

latens_status lt_save_text(const char *path, const char *text, latens_error *error)
{
    lt_output output;
    latens_status status = lt_output_open(&output, path, error);
    if (status)
        return status;
    const char *suffix = strrchr(path, '.');
    if (suffix && !strcasecmp(suffix, ".gz"))
        status = write_gzipped(&output, text, error);
    else
        fputs(text, output.stream);
    return lt_output_close(&output, status, error);
}
