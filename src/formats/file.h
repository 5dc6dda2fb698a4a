/* Reading and writing files that may be gzipped. */
#ifndef LT_FORMATS_FILE_H
#define LT_FORMATS_FILE_H

#include "base/output.h"

/* A window that slides over a file. Take bytes by advancing `next`. */
typedef struct lt_input {
    const char *name;       /* for messages: the path, or "standard input" */
    const char *next, *end; /* read and not yet taken; a zero byte follows */
    bool ended;             /* nothing comes after `end` */
    struct gzFile_s *file;
    char *buffer;
    size_t capacity;
    size_t stored_size; /* of a regular file, else 0 */
} lt_input;

/* `path` is "-" for standard input, and must outlive the input. Close it after a failure too. */
latens_status lt_input_open(lt_input *input, const char *path,
                            latens_error *error) LATENS_MUST_CHECK;
void lt_input_close(lt_input *input);

/* Reads until the window holds `wanted` bytes or the file ends. The window may move, and grows only
 * as bytes arrive. */
latens_status lt_input_fill(lt_input *input, size_t wanted, latens_error *error) LATENS_MUST_CHECK;

/* Reads a text file whole, within the limits of docs/limits.md. It stops early where the caller is
 * bound to refuse the file: at a zero byte, or if `may_be_right` (or NULL) rejects the first of
 * several windows, as it should that of a data file given by mistake. */
latens_status lt_input_fill_text(lt_input *input, bool (*may_be_right)(const char *start),
                                 latens_error *error) LATENS_MUST_CHECK;

static inline size_t lt_input_size(const lt_input *input)
{
    return (size_t)(input->end - input->next);
}

/* The length of the UTF-8 byte-order mark that `text` starts with: 3 or 0. */
size_t lt_byte_order_mark(const char *text, size_t length);

/* Whether `path` ends in `extension` (such as ".csv"), in any case and before any ".gz". */
bool lt_has_extension(const char *path, const char *extension);

/* An lt_output that compresses when its name ends in .gz. */
typedef struct lt_sink {
    const char *name;
    lt_output output;
    struct gzFile_s *compressed;
} lt_sink;

/* `path` must outlive the sink. */
latens_status lt_sink_open(lt_sink *sink, const char *path, latens_error *error) LATENS_MUST_CHECK;
latens_status lt_sink_write(lt_sink *sink, const void *bytes, size_t size,
                            latens_error *error) LATENS_MUST_CHECK;
/* As lt_output_close. */
latens_status lt_sink_close(lt_sink *sink, latens_status status,
                            latens_error *error) LATENS_MUST_CHECK;

latens_status lt_write_file(const char *path, const void *bytes, size_t size,
                            latens_error *error) LATENS_MUST_CHECK;
/* Writes a text that the library allocated, and frees it whatever the outcome. */
latens_status lt_write_and_free(const char *path, char *text,
                                latens_error *error) LATENS_MUST_CHECK;

#endif
