/* Telling whether rows are the steps of one series. A download often has the newest row first,
 * lacks a month, or holds several patients, and a model would take each row to follow the one
 * before. */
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

/* Whether a column so named tells series apart: "patient" or "site_id", but not "position". */
LATENS_API bool latens_names_series(const char *name);

/* Whether `length` characters are a date or a period, in a spelling of docs/formats.md. */
LATENS_API bool latens_is_date(const char *chars, size_t length);

/* Whether a column is named as times that rise, such as "date", but this value of it is neither a
 * date nor a number. Then its order cannot be checked, which a user should be told. */
LATENS_API bool latens_is_unread_time(const char *name, const char *chars, size_t length);

/* 01/02/03 may have the day, the month or the year first. */
#define LATENS_DATE_WAYS 3

/* Follows one column. Start from {kind}; the rest is private. */
typedef struct latens_order {
    latens_times kind;
    struct latens_order_way {
        double latest, last;
        double step, unbroken; /* the usual one, and the days since a pause */
        size_t n_steps, lead;  /* of the usual one over all others */
        unsigned n_falls;
        bool started, has_risen, never_closes, ruled_out, skipped;
    } ways[LATENS_DATE_WAYS];
    bool ways_differ;
} latens_order;

/* Each takes the next row's time, and returns false once the times run backwards or skip, whichever
 * way they are read. Dates count in days. NaN is passed over, as is text that is no date or number.
 */
LATENS_API bool latens_order_add(latens_order *order, double time);
LATENS_API bool latens_order_add_text(latens_order *order, const char *chars, size_t length);

/* The same for many rows, several times as fast. Returns how many came before the first fault:
 * `count` if there is none. */
LATENS_API size_t latens_order_add_many(latens_order *order, const double *times, size_t count);
LATENS_API size_t latens_order_add_texts(latens_order *order, const char *const *chars,
                                         const size_t *lengths, size_t count);

/* After that: whether it was because regular dates skipped more than 7 steps. Pauses of up to two
 * weeks pass, as those of a market do, unless the dates have run through a whole week without one.
 */
LATENS_API bool latens_order_skipped(const latens_order *order);

/* Call before each sequence. */
LATENS_API void latens_order_restart(latens_order *order);

#endif
