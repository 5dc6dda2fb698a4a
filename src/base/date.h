/* Dates as days from 1970-01-01, in UTC. */
#ifndef LT_BASE_DATE_H
#define LT_BASE_DATE_H

#include "base/number.h"

enum { LT_SECONDS_A_DAY = 86400 };

/* NaN if there is no such day. The year is from -400 on. */
double lt_days_of(int year, int month, int day);

/* Reads all `length` characters as a time of day (12:30, 12:30:15.5 or 1:30 PM) with any offset (Z,
 * UTC or +01:00), as seconds from midnight in UTC. NaN if they are not one. */
double lt_parse_clock(const char *chars, size_t length);
/* Rounds once, so that every spelling of a time gives the same bits. */
static inline double lt_add_seconds(double days, double seconds)
{
    return (days * LT_SECONDS_A_DAY + seconds) / LT_SECONDS_A_DAY;
}

/* Reads all `length` characters as an ISO 8601 date, 2020-01-31, which may go on with T or a space
 * and a time of day. False if they are not one. data/dates.h has the other spellings. */
bool lt_parse_date(const char *chars, size_t length, double *days) LATENS_MUST_CHECK;

/* The date, with the time of day to the second unless that is midnight. */
lt_number_text lt_format_date(double days);

#endif
