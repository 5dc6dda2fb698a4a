/* Reporting failures: `return lt_fail(error, LATENS_INPUT, "...")`. A message starts in lower case,
 * has no full stop, and names the place, the value and the mend. `error` may be NULL. */
#ifndef LT_BASE_ERROR_H
#define LT_BASE_ERROR_H

#include "base/common.h"

void lt_error_set(latens_error *error, latens_status status, size_t row, const char *format, ...)
    LT_PRINTF(4, 5) __attribute__((cold));

/* Macros, so that compilers and analysers see which status comes back. */
#define lt_fail_at_row(error, status, row, ...)                                                    \
    (lt_error_set(error, status, row, __VA_ARGS__), (latens_status)(status))
#define lt_fail(error, status, ...) lt_fail_at_row(error, status, LATENS_NO_ROW, __VA_ARGS__)
#define lt_fail_memory(error) lt_fail(error, LATENS_MEMORY, "out of memory")

/* Puts "place: " before the message of a failure that has just been reported. */
void lt_error_within(latens_error *error, const char *format, ...) LT_PRINTF(2, 3);

/* Adds to the row of a failure that has just been reported, if it has one. The sum may wrap around,
 * to subtract. */
void lt_error_move_row(latens_error *error, size_t by);

#endif
