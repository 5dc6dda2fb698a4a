/* Rows as a .npy array. */
#ifndef CLI_TABLES_NPY_WRITER_H
#define CLI_TABLES_NPY_WRITER_H

#include "formats/npy.h"
#include "tables/output.h"

/* `npy` starts from {0}. */
latens_status cli_npy_write(lt_sink *sink, lt_npy *npy, const cli_rows *rows,
                            latens_error *error) LATENS_MUST_CHECK;
/* Call after the last rows, once they are counted. */
latens_status cli_npy_write_header(lt_sink *sink, lt_npy *npy,
                                   latens_error *error) LATENS_MUST_CHECK;

#endif
