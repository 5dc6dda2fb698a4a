#include "base/date.h"

#include <math.h>
#include <string.h>
#include <time.h>

static const double seconds_a_day = 86400;

/* Reads what follows the minutes; NULL if it is malformed. */
static const char *read_seconds(const char *rest, double *seconds)
{
    if (*rest != ':')
        return rest;
    size_t length = strspn(rest + 1, "0123456789.");
    return lt_parse_number(rest + 1, length, seconds) && *seconds < 61 ? rest + 1 + length : NULL;
}

bool lt_parse_date(const char *chars, size_t length, double *days)
{
    char text[64] = "";
    if (length >= sizeof text)
        return false;
    memcpy(text, chars, length);
    struct tm parts = {0}, zone = {0};
    double seconds = 0;
    /* Four digits, or 01-02-03 would pass for a day in the year 1. */
    const char *rest = strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &parts) : NULL;
    if (rest && (*rest == 'T' || *rest == ' ')) {
        rest = strptime(rest + 1, "%H:%M", &parts);
        rest = rest ? read_seconds(rest, &seconds) : NULL;
        rest = rest && *rest ? strptime(rest, "%z", &zone) : rest;
    }
    if (rest != text + length)
        return false;
    int day = parts.tm_mday;
    *days = ((double)(timegm(&parts) - zone.tm_gmtoff) + seconds) / seconds_a_day;
    return parts.tm_mday == day; /* timegm turns February 30 into March */
}

lt_number_text lt_format_date(double days)
{
    if (!(fabs(days) < 1e7))
        return lt_format_number(days);
    time_t seconds = (time_t)llround(days * seconds_a_day);
    struct tm parts;
    gmtime_r(&seconds, &parts);
    lt_number_text text;
    bool midnight = seconds % (time_t)seconds_a_day == 0;
    text.length = strftime(text.chars, sizeof text.chars, midnight ? "%F" : "%FT%T", &parts);
    return text;
}
