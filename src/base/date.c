#include "base/date.h"

#include "base/text.h"

#include <math.h>
#include <string.h>
#include <time.h>

static const double days_before_1970 = 1011357;

double lt_days_of(int year, int month, int day)
{
    static const uint16_t before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (month < 1 || month > 12 || day < 1)
        return NAN;
    /* The calendar repeats every 400 years, so these count from the year -799. */
    unsigned past = (unsigned)(year + 799);
    unsigned leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
    unsigned in_year = before[month - 1] + (month > 2) * leap + (unsigned)day;
    if (in_year > before[month] + (month > 1) * leap)
        return NAN;
    unsigned n_leap_days = past / 4 - past / 100 + past / 400;
    return 365 * past + n_leap_days + in_year - days_before_1970;
}

typedef struct cursor {
    const char *next, *end;
} cursor;

LT_INLINE bool take(cursor *text, char c)
{
    bool found = text->next < text->end && *text->next == c;
    text->next += found;
    return found;
}

LT_INLINE bool at_digit(const cursor *text)
{
    return text->next < text->end && *text->next >= '0' && *text->next <= '9';
}

/* One digit or two; -1 for none. */
LT_INLINE int take_small(cursor *text)
{
    int value = at_digit(text) ? *text->next++ - '0' : -1;
    return at_digit(text) ? 10 * value + *text->next++ - '0' : value;
}

static bool take_word(cursor *text, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(text->end - text->next) >= length &&
                 !lt_compare_folded_start(text->next, word, length);
    text->next += found ? length : 0;
    return found;
}

static double take_seconds(cursor *text)
{
    const char *start = text->next;
    double seconds = take_small(text);
    if (!take(text, '.'))
        return seconds;
    while (at_digit(text))
        text->next++;
    return lt_parse_number(start, (size_t)(text->next - start), &seconds) ? seconds : -1;
}

/* The seconds that AM or PM and an offset add to an hour. */
static double read_zone(cursor text, int hour)
{
    int minutes = 0;
    take(&text, ' ');
    bool is_late = take_word(&text, "pm");
    if (is_late || take_word(&text, "am")) {
        if (hour > 12)
            return NAN;
        minutes = 12 * 60 * (is_late - (hour == 12));
        take(&text, ' ');
    }
    if (!take(&text, 'Z') && !take_word(&text, "utc"))
        take_word(&text, "gmt");
    int sign = take(&text, '+') ? -1 : take(&text, '-');
    if (sign) {
        int hours = take_small(&text),
            more = take(&text, ':') || at_digit(&text) ? take_small(&text) : 0;
        if (hours < 0 || more < 0 || more > 59)
            return NAN;
        minutes += sign * (60 * hours + more);
    }
    return text.next == text.end ? 60.0 * minutes : NAN;
}

/* The number below `limit` that two digits spell, or else one of a day's seconds or more. */
LT_INLINE unsigned read_pair(const char *chars, unsigned limit)
{
    unsigned tens = (unsigned)chars[0] - '0', units = (unsigned)chars[1] - '0';
    return tens < 10 && units < 10 && 10 * tens + units < limit ? 10 * tens + units
                                                                : LT_SECONDS_A_DAY;
}

__attribute__((noinline)) static double read_any_clock(const char *chars, size_t length)
{
    cursor text = {chars, chars + length};
    int hour = take_small(&text), minute = take(&text, ':') ? take_small(&text) : -1;
    double seconds = take(&text, ':') ? take_seconds(&text) : 0;
    if (hour < 0 || minute < 0 || minute > 59 || 60 * hour + minute > 24 * 60 || seconds < 0 ||
        seconds >= 61)
        return NAN;
    return 3600 * hour + 60 * minute + seconds + (text.next < text.end ? read_zone(text, hour) : 0);
}

double lt_parse_clock(const char *chars, size_t length)
{
    bool has_seconds = length == strlen("12:30:15") && chars[5] == ':';
    if ((has_seconds || length == strlen("12:30")) && chars[2] == ':') {
        unsigned seconds = 3600 * read_pair(chars, 24) + 60 * read_pair(chars + 3, 60) +
                           (has_seconds ? read_pair(chars + 6, 60) : 0);
        if (seconds < LT_SECONDS_A_DAY)
            return seconds;
    }
    return read_any_clock(chars, length);
}

bool lt_parse_date(const char *chars, size_t length, double *days)
{
    if (length < strlen("2020-1-1") || chars[4] != '-')
        return false;
    cursor text = {chars, chars + length};
    int century = take_small(&text), year = take_small(&text);
    if (text.next++ != chars + 4)
        return false;
    int month = take_small(&text), day = take(&text, '-') ? take_small(&text) : 0;
    *days = lt_days_of(100 * century + year, month, day);
    if (text.next < text.end && (take(&text, 'T') || take(&text, ' ')))
        *days = lt_add_seconds(*days, lt_parse_clock(text.next, (size_t)(text.end - text.next)));
    else if (text.next < text.end)
        return false;
    return !isnan(*days);
}

lt_number_text lt_format_date(double days)
{
    if (!(fabs(days) < 1e7))
        return lt_format_number(days);
    time_t seconds = (time_t)llround(days * LT_SECONDS_A_DAY);
    struct tm parts;
    gmtime_r(&seconds, &parts);
    lt_number_text text;
    bool midnight = seconds % LT_SECONDS_A_DAY == 0;
    text.length = strftime(text.chars, sizeof text.chars, midnight ? "%F" : "%FT%T", &parts);
    return text;
}
