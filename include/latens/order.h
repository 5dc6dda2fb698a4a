/* Telling whether the rows of a series are in the order of their times. A download often has the
 * newest row first, and a model would take that for the first step. */
#ifndef LATENS_ORDER_H
#define LATENS_ORDER_H

#include <latens/core.h>

typedef enum latens_times {
    LATENS_NOT_TIMES = 0,
    LATENS_TIMES_RISING,  /* numbers that may never fall, such as years */
    LATENS_TIMES_DAYS,    /* dates, whose clock may be put back by an hour */
    LATENS_TIMES_CYCLING, /* numbers that go round, such as weeks, but do not count down */
} latens_times;

/* What a column's name says of its numbers: "year" is rising, and "week" cycling. */
LATENS_API latens_times latens_names_times(const char *name);

/* Whether `length` characters are a date or a period, in a spelling of docs/formats.md. */
LATENS_API bool latens_is_date(const char *chars, size_t length);

/* 01/02/03 may have the day, the month or the year first. */
#define LATENS_DATE_WAYS 3

/* Follows one column. Start from {kind}; the rest is private. */
typedef struct latens_order {
    latens_times kind;
    struct latens_order_way {
        double latest, last;
        unsigned n_falls;
        bool started, has_risen, ruled_out;
    } ways[LATENS_DATE_WAYS];
} latens_order;

/* Each takes the next row's time, and returns false once the times run backwards, whichever way
 * they are read. Dates count in days. NaN is passed over, as is text that is no date or number. */
LATENS_API bool latens_order_add(latens_order *order, double time);
LATENS_API bool latens_order_add_text(latens_order *order, const char *chars, size_t length);

/* Call before each sequence. */
LATENS_API void latens_order_restart(latens_order *order);

#endif
