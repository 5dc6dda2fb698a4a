/* Writing a file so that it is replaced whole or not at all. */
#ifndef LT_BASE_OUTPUT_H
#define LT_BASE_OUTPUT_H

#include "base/common.h"

#include <stdio.h>

typedef struct lt_output {
    FILE *stream;
    char *path;      /* with links resolved */
    char *temporary; /* NULL for a device or pipe, which is written directly */
} lt_output;

latens_status lt_output_open(lt_output *output, const char *path,
                             latens_error *error) LATENS_MUST_CHECK;

/* Closes the stream. With `status` LATENS_OK the file takes the place of any old one, and a write
 * that failed at any point is reported; otherwise it is discarded and `status` is returned. */
latens_status lt_output_close(lt_output *output, latens_status status,
                              latens_error *error) LATENS_MUST_CHECK;

/* Reports what errno says of a file that could not be read or written, as `verb` has it. */
latens_status lt_fail_file(const char *verb, const char *name, latens_error *error);

#endif
