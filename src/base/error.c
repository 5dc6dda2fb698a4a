#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lt_error_set(latens_error *error, latens_status status, size_t row, const char *format, ...)
{
    if (!error)
        return;
    error->status = status;
    error->row = row;
    error->detail = 0;
    if (row != LATENS_NO_ROW)
        error->detail = (size_t)snprintf(error->message, sizeof error->message, "row %zu: ", row);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + error->detail, sizeof error->message - error->detail, format,
              arguments);
    va_end(arguments);
}

void lt_error_within(latens_error *error, const char *format, ...)
{
    if (!error)
        return;
    char place[sizeof error->message], rest[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    memcpy(rest, error->message, sizeof rest);
    lt_error_set(error, error->status, error->row, "%s: %s", place, rest + error->detail);
}

void lt_error_move_row(latens_error *error, size_t by)
{
    if (!error || error->row == LATENS_NO_ROW)
        return;
    const latens_error before = *error;
    lt_error_set(error, before.status, before.row + by, "%s", before.message + before.detail);
}
