/* Data as the caller already holds it: a view of columns, never copied. */
#ifndef LATENS_TABLE_H
#define LATENS_TABLE_H

#include <latens/core.h>

typedef enum latens_type {
    LATENS_FLOAT64 = 0,
    LATENS_FLOAT32,
    LATENS_INT64,
    LATENS_INT32,
    LATENS_INT16,
    LATENS_INT8,
    LATENS_UINT64,
    LATENS_UINT32,
    LATENS_UINT16,
    LATENS_UINT8,
} latens_type;

/* A column of numbers, where NaN is missing; or, with `labels`, of text: each value is then a
 * position in `labels`, and is missing when it is negative or NaN, or its label is NULL. */
typedef struct latens_column {
    const char *name; /* NULL when it has none */
    const void *values;
    latens_type type;
    ptrdiff_t stride; /* bytes from one row to the next; 0 for contiguous values */
    const char *const *labels;
    size_t n_labels;
} latens_column;

/* Sequences laid end to end. A model finds its columns by name (exactly, or else ignoring case)
 * when both sides have names, and otherwise by position, in which case the counts must agree. */
typedef struct latens_table {
    size_t n_rows;
    const latens_column *columns;
    size_t n_columns;
    const size_t *lengths; /* rows of each sequence, adding up to n_rows; NULL for one sequence */
    size_t n_sequences;
    /* Numbers match the names that spell them (3 and 3.0 match "3"). With `codes`, they are
     * positions among the names instead. */
    bool codes;
} latens_table;

/* Finds the column that a model would read for `name` among `names` (NULL entries never match), or
 * fails with the names that there are. */
LATENS_CALL latens_find_column(const char *name, const char *const *names, size_t n_names,
                               size_t *position, latens_error *error);
/* The same for each of `wanted`, and much quicker when they are many. */
LATENS_CALL latens_find_columns(const char *const *wanted, size_t n_wanted,
                                const char *const *names, size_t n_names, size_t *positions,
                                latens_error *error);

/* Whether a column so named identifies rows rather than measuring them: "id", "year" and the like.
 */
LATENS_API bool latens_names_an_id(const char *name);

#endif
