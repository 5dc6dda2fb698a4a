/* Dates as days from 1970-01-01, in UTC. */
#ifndef LT_BASE_DATE_H
#define LT_BASE_DATE_H

#include "base/number.h"

/* Reads all `length` characters as an ISO 8601 date, 2020-01-31, which may go on with a time of day
 * (T12:30 or 12:30:15.5) and an offset (Z or +01:00). False if they are not one. */
bool lt_parse_date(const char *chars, size_t length, double *days) LATENS_MUST_CHECK;

/* The date, with the time of day to the second unless that is midnight. */
lt_number_text lt_format_date(double days);

#endif
