/* Dates and periods as people spell them, the same in every locale. A period is its first day. */
#ifndef LT_DATA_DATES_H
#define LT_DATA_DATES_H

#include "base/common.h"

#include <latens/order.h>

/* The last way only puts dates in order: it also reads 24/01/31, and 2024-13 as a week. */
enum { LT_DAY_FIRST, LT_MONTH_FIRST, LT_YEAR_FIRST };
typedef unsigned lt_date_ways; /* a bit for each */
enum { LT_ANY_WAY = (1 << LATENS_DATE_WAYS) - 1 };

/* Days since 1970 by each way, or -INFINITY where that way makes no date of the text. */
typedef struct lt_date {
    double days[LATENS_DATE_WAYS];
} lt_date;

/* False if no way makes a date of all `length` characters. */
bool lt_read_date(const char *chars, size_t length, lt_date *date) LATENS_MUST_CHECK;

/* The day before a time of day, which a long series repeats. Start from {0}. */
typedef struct lt_last_day {
    char chars[2 * sizeof(uint64_t)];
    size_t length;
    lt_date date;
} lt_last_day;

/* One way of lt_read_date, the same each time, for the rows of a column. NaN for no date. */
double lt_read_next_date(lt_last_day *last, const char *chars, size_t length, size_t way);

/* Likewise every way of many rows, into an array (count) for each. */
void lt_read_dates(lt_last_day *last, const char *const *chars, const size_t *lengths, size_t count,
                   double *const *days);

/* Years of two digits are put before the year 0, where they keep their order but tell no time. */
static inline bool lt_has_century(double days)
{
    return days >= -719528;
}

typedef enum lt_reading { LT_READ, LT_UNREADABLE, LT_AMBIGUOUS } lt_reading;

/* The time that a date tells by the `ways` that its column has left, which it narrows in turn. */
lt_reading lt_settle_date(const lt_date *date, lt_date_ways *ways, double *days);

#endif
