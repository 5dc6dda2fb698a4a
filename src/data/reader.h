/* Reading blocks of a column as numbers, or as positions among a model's names. A reader is
 * read-only once opened, so threads may share it. Errors name the row. */
#ifndef LT_DATA_READER_H
#define LT_DATA_READER_H

#include "data/names.h"

#include <latens/table.h>

typedef struct lt_reader {
    const latens_column *column;
    const lt_names *names; /* NULL when reading numbers */
    bool codes;
    double *label_numbers;    /* for each label; +inf for text that is no finite number */
    int32_t *label_positions; /* for each label; -1 for text that is no name */
} lt_reader;

/* `names` is NULL to read numbers. `codes` is as in latens_table. */
latens_status lt_reader_open(lt_reader *reader, const latens_column *column, const lt_names *names,
                             bool codes, lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;

/* Missing values are NaN. */
latens_status lt_read_numbers(const lt_reader *reader, size_t first, size_t count, double *values,
                              latens_error *error) LATENS_MUST_CHECK;

/* The position of the first value that is infinite or, for `counts`, negative or fractional; or
 * `count` if there is none. Missing values pass. */
size_t lt_first_unfit(const double *values, size_t count, bool counts);

/* Missing values are names->count. */
latens_status lt_read_positions(const lt_reader *reader, size_t first, size_t count,
                                int32_t *positions, latens_error *error) LATENS_MUST_CHECK;

/* Positions in the column's own labels; missing values are n_labels. */
latens_status lt_read_labels(const latens_column *column, size_t first, size_t count,
                             int32_t *positions, latens_error *error) LATENS_MUST_CHECK;

#endif
