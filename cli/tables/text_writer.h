/* Rows as delimited text, formatted on all threads. */
#ifndef CLI_TABLES_TEXT_WRITER_H
#define CLI_TABLES_TEXT_WRITER_H

#include "tables/output.h"

enum { CLI_TEXT_PIECES = 8 };

/* Start from {0}, and set the first three members. */
typedef struct cli_text_writer {
    lt_sink *sink;
    char separator;
    bool is_bed; /* no header and no quotes */
    bool started;
    lt_text pieces[2][CLI_TEXT_PIECES]; /* one set is written while the other is filled */
    size_t filling, n_waiting;
} cli_text_writer;

/* The last rows may wait for the next call, or for cli_text_finish. */
latens_status cli_text_write(cli_text_writer *writer, const cli_rows *rows,
                             latens_error *error) LATENS_MUST_CHECK;

/* Writes what waits, unless `status` is a failure, and frees the writer. */
latens_status cli_text_finish(cli_text_writer *writer, latens_status status,
                              latens_error *error) LATENS_MUST_CHECK;

#endif
