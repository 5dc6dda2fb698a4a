/* Checking a caller's table, and finding a model's columns in it. */
#ifndef LT_DATA_TABLE_H
#define LT_DATA_TABLE_H

#include "base/common.h"

#include <latens/table.h>

/* That `lengths`, unless NULL, add up to n_rows. A sequence may be empty. */
latens_status lt_check_lengths(const size_t *lengths, size_t n_sequences, size_t n_rows,
                               latens_error *error) LATENS_MUST_CHECK;
latens_status lt_table_check(const latens_table *table, latens_error *error) LATENS_MUST_CHECK;

/* Finds the column for each of `names` by the rule in <latens/table.h>. `names`, or any of them,
 * may be NULL, which makes the match one by position. */
latens_status lt_table_match(const latens_table *table, const char *const *names, size_t n_names,
                             size_t *positions, latens_error *error) LATENS_MUST_CHECK;

/* For messages: `column "count"`, or `the value` when it has no name. */
typedef struct lt_column_title {
    char chars[160];
} lt_column_title;
lt_column_title lt_title_of(const latens_column *column);

/* By lt_is_same_name. NULL is no name. */
bool lt_is_one_of(const char *name, const char *const *names, size_t count);

#endif
