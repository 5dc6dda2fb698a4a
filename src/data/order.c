#include "data/order.h"

#include "base/number.h"
#include "data/table.h"

#include <math.h>
#include <string.h>

/* Falls that are each allowed, but that show a reversed series if nothing rose before them. */
enum { MOST_FIRST_FALLS = 2 };
static const double clock_change = 1.001 / 24, half_century = 50 * 365.25;

enum { BLOCK = 256 };
enum { LEAST_LEAD = 5, MOST_SKIPPED = 7, MOST_MISSED = 2 };
static const double month_spread = 0.11, week = 7, longest_closing = 15;

latens_times latens_names_times(const char *name)
{
    static const char *const rising[] = {"date", "datetime", "timestamp", "year"};
    static const char *const cycling[] = {"day", "week", "epiweek", "month", "quarter", "period"};
    if (lt_is_one_of(name, rising, LT_COUNT(rising)))
        return LATENS_TIMES_RISING;
    return lt_is_one_of(name, cycling, LT_COUNT(cycling)) ? LATENS_TIMES_CYCLING : LATENS_NOT_TIMES;
}

bool latens_is_unread_time(const char *name, const char *chars, size_t length)
{
    return latens_names_times(name) == LATENS_TIMES_RISING && !latens_is_date(chars, length) &&
           !lt_parse_number(chars, length, &(double){0});
}

bool latens_names_series(const char *name)
{
    static const char *const places[] = {
        "",         "index",      "row",          "t",    "time",
        "position", "pos",        "start",        "end",  "chromStart",
        "chromEnd", "Unnamed: 0", "Unnamed: 0.1", "...1", "rownames"};
    return latens_names_an_id(name) && !latens_names_times(name) &&
           !lt_is_one_of(name, places, LT_COUNT(places));
}

/* Local clocks go forward by an hour, to a whole hour in the small hours. */
static bool springs_forward(double time, double skipped, double usual)
{
    const double hour = 24 * (time - floor(time)), slack = 24 * usual;
    return fabs(24 * skipped - 1) < slack / 2 && hour > 1 - slack && hour < 4 + slack &&
           fabs(hour - round(hour)) < slack;
}

/* The usual step is that of the majority (Boyer and Moore 1991). Dates of events have none. */
LT_INLINE bool skips(struct latens_order_way *way, double time)
{
    const double step = time - way->last;
    way->n_steps++;
    if (fabs(step - way->step) < month_spread * way->step) {
        way->lead++;
        way->unbroken += step;
        way->never_closes |= way->unbroken > week;
        return false;
    }
    const bool is_regular = way->lead >= LEAST_LEAD && 3 * way->lead >= way->n_steps;
    way->skipped = is_regular && step > (MOST_SKIPPED + 1.5) * way->step &&
                   (way->never_closes || step > longest_closing) &&
                   !springs_forward(time, step - way->step, way->step);
    const bool is_missed_reading = step < 1 && step < (MOST_MISSED + 1.5) * way->step;
    way->unbroken = is_missed_reading ? way->unbroken + step : 0;
    if (way->lead) {
        way->lead--;
    } else {
        way->step = step;
        way->lead = 1;
        way->never_closes = false;
    }
    return way->skipped;
}

static bool may_fall(struct latens_order_way *way, latens_times kind, double time)
{
    if (kind == LATENS_TIMES_RISING)
        return false;
    if (kind == LATENS_TIMES_CYCLING) {
        way->has_risen |= time != way->last - 1;
        way->latest = time;
    } else if (!lt_has_century(time) && time < way->latest - half_century) {
        way->latest = time; /* from 99 to 00 */
        return true;
    } else if (time < way->latest - clock_change) {
        return false;
    }
    way->n_falls += time < way->last;
    return way->has_risen || way->n_falls <= MOST_FIRST_FALLS;
}

LT_INLINE bool follows(struct latens_order_way *way, latens_times kind, double time)
{
    if (isnan(time))
        return true;
    if (time == -INFINITY)
        return false;
    if (kind == LATENS_TIMES_DAYS && way->started && skips(way, time))
        return false;
    way->has_risen |= way->started && time > way->last;
    if (!way->started || time >= way->latest)
        way->latest = time;
    else if (!may_fall(way, kind, time))
        return false;
    way->last = time;
    way->started = true;
    return true;
}

size_t lt_order_scan(latens_order *order, size_t way, const double *times, size_t count)
{
    struct latens_order_way seen = order->ways[way];
    size_t row = 0;
    while (row < count && !seen.ruled_out && follows(&seen, order->kind, times[row]))
        row++;
    seen.ruled_out |= row < count;
    order->ways[way] = seen;
    return row;
}

static bool add_date(latens_order *order, latens_times kind, const lt_date *date)
{
    bool stands = false;
    for (size_t i = 0; i < LATENS_DATE_WAYS; i++) {
        struct latens_order_way *way = &order->ways[i];
        way->ruled_out = way->ruled_out || !follows(way, kind, date->days[i]);
        stands |= !way->ruled_out;
    }
    return stands;
}

bool latens_order_add(latens_order *order, double time)
{
    return add_date(order, order->kind, &(lt_date){{time, time, time}});
}

bool latens_order_add_text(latens_order *order, const char *chars, size_t length)
{
    lt_date date;
    if (lt_read_date(chars, length, &date)) {
        order->ways_differ |= date.days[1] != date.days[0] || date.days[2] != date.days[0];
        return add_date(order, LATENS_TIMES_DAYS, &date);
    }
    double number;
    bool is_time = order->kind != LATENS_TIMES_DAYS && lt_parse_number(chars, length, &number);
    return latens_order_add(order, is_time ? number : NAN);
}

/* While the ways have all been given the same array, one is followed for all. */
static size_t scan_ways(latens_order *order, const double *const *times, size_t count)
{
    order->ways_differ |= times[1] != times[0] || times[2] != times[0];
    size_t n_sound = lt_order_scan(order, 0, times[0], count);
    for (size_t i = 1; i < LATENS_DATE_WAYS; i++) {
        if (!order->ways_differ)
            order->ways[i] = order->ways[0];
        else
            n_sound = lt_max(n_sound, lt_order_scan(order, i, times[i], count));
    }
    return n_sound;
}

size_t latens_order_add_many(latens_order *order, const double *times, size_t count)
{
    return scan_ways(order, (const double *[]){times, times, times}, count);
}

static size_t add_block_of_dates(latens_order *order, lt_last_day *last, const char *const *chars,
                                 const size_t *lengths, size_t count)
{
    double days[LATENS_DATE_WAYS][BLOCK];
    lt_read_dates(last, chars, lengths, count, (double *[]){days[0], days[1], days[2]});
    const double *times[LATENS_DATE_WAYS] = {days[0]};
    for (size_t i = 1; i < LATENS_DATE_WAYS; i++)
        times[i] =
            memcmp((const void *)days[i], days[0], count * sizeof(double)) ? days[i] : days[0];
    return scan_ways(order, times, count);
}

size_t latens_order_add_texts(latens_order *order, const char *const *chars, const size_t *lengths,
                              size_t count)
{
    size_t row = 0;
    if (order->kind != LATENS_TIMES_DAYS) {
        while (row < count && latens_order_add_text(order, chars[row], lengths[row]))
            row++;
        return row;
    }
    lt_last_day last = {0};
    for (size_t end = 0; row == end && row < count;) {
        end = lt_min(row + BLOCK, count);
        row += add_block_of_dates(order, &last, chars + row, lengths + row, end - row);
    }
    return row;
}

bool latens_order_skipped(const latens_order *order)
{
    const struct latens_order_way *last = order->ways;
    for (const struct latens_order_way *way = last; way < order->ways + LATENS_DATE_WAYS; way++)
        last = way->n_steps > last->n_steps ? way : last;
    return last->skipped;
}

void latens_order_restart(latens_order *order)
{
    for (size_t i = 0; i < LATENS_DATE_WAYS; i++) {
        order->ways[i].started = false;
        order->ways[i].unbroken = 0;
    }
}
