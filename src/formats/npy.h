/* The header of NumPy's .npy files, for arrays of numbers with one or two dimensions. */
#ifndef LT_FORMATS_NPY_H
#define LT_FORMATS_NPY_H

#include "formats/file.h"

#include <latens/table.h>

enum { LT_NPY_HEADER_SIZE = 128 };

typedef struct lt_npy {
    latens_type type;
    size_t item_size;
    bool big_endian, by_columns;
    size_t n_dims, n_rows, n_columns;
} lt_npy;

bool lt_is_npy(const char *start, size_t length);

/* Leaves `input` at the first value. The size of all the values together fits in a size_t. */
latens_status lt_npy_read_header(lt_input *input, lt_npy *npy,
                                 latens_error *error) LATENS_MUST_CHECK;

/* For little-endian values, row by row. The header's size does not depend on the shape. */
void lt_npy_write_header(const lt_npy *npy, char header[LT_NPY_HEADER_SIZE]);

#endif
