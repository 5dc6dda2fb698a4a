/* A date is cut into two or three parts, whose kinds spell its shape: "Jan 5, 2024" is "bnY". */
#include "data/dates.h"

#include "base/date.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { MOST_PARTS = 3, NO_CENTURY = -400, FIRST_YEAR = 1000, LAST_YEAR = 2999 };

/* The kinds: Y a year, n one or two digits, b a month's name, and with their numbers w a week, q a
 * quarter, h a half year. 2024M05 has the shape "Yb". */
typedef struct parts {
    char shape[MOST_PARTS + 1];
    int values[MOST_PARTS];
    size_t count;
    char mark; /* what stood between them */
    const char *next, *end;
} parts;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static size_t count_letters(const parts *text)
{
    const char *c = text->next;
    while (c < text->end && (*c | ' ') >= 'a' && (*c | ' ') <= 'z')
        c++;
    return (size_t)(c - text->next);
}

static size_t take_digits(parts *text, size_t most, int *value)
{
    size_t count = 0;
    for (*value = 0; count < most && text->next < text->end && is_digit(*text->next); count++)
        *value = 10 * *value + *text->next++ - '0';
    return count;
}

/* Takes a word that is at least the first `least` letters of a name. Returns its number from 1. */
static int take_name(parts *text, const char *const *names, int count, size_t least)
{
    size_t length = count_letters(text);
    for (int i = 0; i < count && length >= least; i++) {
        if ((*text->next | ' ') == *names[i] &&
            !lt_compare_folded_start(text->next, names[i], length)) {
            text->next += length;
            return i + 1;
        }
    }
    return 0;
}

/* Returns the first mark that is not a space, or else a space, or 0 for none. */
static char take_marks(parts *text)
{
    char mark = 0;
    for (char c; text->next < text->end && ((c = *text->next) == '/' || c == '-' || c == '.' ||
                                            c == ' ' || c == ',' || c == '_');
         text->next++)
        mark = mark && mark != ' ' ? mark : c;
    return mark;
}

/* Returns the kind, or 0. */
static char take_part(parts *text, int *value)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    static const char *const periods[] = {"week", "wk",       "quarter", "qtr",
                                          "half", "semester", "month"};
    static const char *const ordinals[] = {"st", "nd", "rd", "th"};
    size_t n_digits = take_digits(text, 5, value);
    if (n_digits == 4)
        return *value >= FIRST_YEAR && *value <= LAST_YEAR ? 'Y' : 0;
    if (n_digits) {
        take_name(text, ordinals, LT_COUNT(ordinals), 2);
        return n_digits <= 2 ? 'n' : 0;
    }
    if ((*value = take_name(text, months, LT_COUNT(months), 3)))
        return 'b';
    int period = take_name(text, periods, LT_COUNT(periods), 1);
    text->next += text->next < text->end && *text->next == ' ';
    return period && take_digits(text, 2, value) ? "wwqqhhb"[period - 1] : (char)0;
}

static bool is_numeral(char kind)
{
    return kind == 'Y' || kind == 'n';
}

/* Numerals need one kind of mark between them, and not a space or a comma, which divide columns. */
static bool take_parts(parts *text)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    if (take_name(text, weekdays, LT_COUNT(weekdays), 3))
        take_marks(text);
    for (size_t i = 0; i < MOST_PARTS && text->next < text->end; i = ++text->count) {
        char mark = i ? take_marks(text) : (char)0;
        if (!(text->shape[i] = take_part(text, &text->values[i])))
            return false;
        bool are_numerals = i && is_numeral(text->shape[i]) && is_numeral(text->shape[i - 1]);
        if (are_numerals && text->shape[0] != 'b' && text->shape[1] != 'b' &&
            (mark == ' ' || mark == ',' || (i > 1 && mark != text->mark)))
            return false;
        text->mark = mark;
    }
    return true;
}

/* Moves to any time of day after the parts, past the end of a range such as pandas' weeks have. */
static bool find_clock(parts *text)
{
    if (text->next == text->end)
        return true;
    if (*text->next == '/') {
        const char *last = text->next + 1;
        text->next = text->end;
        return lt_parse_date(last, (size_t)(text->end - last), &(double){0});
    }
    if (*text->next == 'T')
        text->next++;
    else if (!take_marks(text))
        return false;
    return text->next < text->end;
}

/* The Monday of the week with 4 January. */
static double first_monday(int year)
{
    return 7 * floor((lt_days_of(year, 1, 4) + 3) / 7) - 3;
}

/* Other rules than ISO's give any year a week 0 or 53, which has an order but no sure time. */
static lt_date in_week(int year, int week, int weekday)
{
    double days = first_monday(year) + 7 * (week - 1) + weekday - 1;
    if (week > 53 || weekday < 1 || weekday > 7)
        return (lt_date){{NAN, NAN, NAN}};
    if (!week || days >= first_monday(year + 1))
        return (lt_date){{NAN, NAN, first_monday(year + (week > 0))}};
    return (lt_date){{days, days, days}};
}

static lt_date on_day(int year, int month, int day)
{
    double days = lt_days_of(year, month, day);
    return (lt_date){{days, days, days}};
}

/* With points, the month never comes first. */
static lt_date from_numerals(const parts *text, int year, double year_first)
{
    const int *v = text->values;
    return (lt_date){{[LT_DAY_FIRST] = lt_days_of(year, v[1], v[0]),
                      [LT_MONTH_FIRST] = text->mark == '.' ? NAN : lt_days_of(year, v[0], v[1]),
                      [LT_YEAR_FIRST] = year_first}};
}

/* 2024.01 is a number. */
static lt_date from_year_and(const parts *text, int year, char kind, int number)
{
    if (kind == 'w')
        return in_week(year, number, 1);
    int n_months = kind == 'q' ? 3 : kind == 'h' ? 6 : 1;
    bool is_period = kind != 'Y' && (kind != 'n' || text->mark != '.');
    lt_date date = on_day(year, is_period ? 1 + n_months * (number - 1) : 0, 1);
    /* As a week it is placed roughly, and within its year, so that the next year follows on. */
    if (is_period && kind == 'n' && text->shape[0] == 'Y')
        date.days[LT_YEAR_FIRST] = lt_days_of(year, 1, 1) + fmin(6.8 * number, 360 + number / 25.0);
    return date;
}

static lt_date from_parts(const parts *text)
{
    const int *v = text->values;
    const char *shape = text->shape;
    int last_year = shape[2] == 'n' ? NO_CENTURY + v[2] : v[2];
    if (text->count == 2 && shape[0] == 'Y')
        return from_year_and(text, v[0], shape[1], v[1]);
    if (text->count == 2 && shape[1] == 'Y')
        return from_year_and(text, v[1], shape[0], v[0]);
    if (!memcmp(shape, "nnY", 4))
        return from_numerals(text, v[2], NAN);
    if (!memcmp(shape, "nnn", 4))
        return from_numerals(text, last_year, lt_days_of(NO_CENTURY + v[0], v[1], v[2]));
    if (!memcmp(shape, "Ynn", 4) || !memcmp(shape, "Ybn", 4))
        return on_day(v[0], v[1], v[2]);
    if (!memcmp(shape, "Ywn", 4))
        return in_week(v[0], v[1], v[2]);
    if (!memcmp(shape, "bnY", 4) || !memcmp(shape, "bnn", 4))
        return on_day(last_year, v[0], v[1]);
    if (!memcmp(shape, "nbY", 4) || !memcmp(shape, "nbn", 4))
        return on_day(last_year, v[1], v[0]);
    /* Jan-24 is how a spreadsheet shows a month. */
    if (!memcmp(shape, "bn", 3) && text->mark == '-')
        return on_day(NO_CENTURY + v[1], v[0], 1);
    return (lt_date){{NAN, NAN, NAN}};
}

/* Reads up to the time of day, and returns where that starts; NULL if this is no day. */
static const char *read_day(const char *chars, size_t length, lt_date *date)
{
    const size_t n_iso = strlen("2020-01-31");
    bool has_clock = length > n_iso + 1 && (chars[n_iso] == 'T' || chars[n_iso] == ' ');
    double days;
    if (lt_parse_date(chars, has_clock ? n_iso : length, &days)) {
        *date = (lt_date){{days, days, days}};
        return chars + (has_clock ? n_iso + 1 : length);
    }
    parts text = {.next = chars, .end = chars + length};
    if (!take_parts(&text) || !find_clock(&text))
        return NULL;
    *date = from_parts(&text);
    bool is_day = false;
    for (size_t i = 0; i < LATENS_DATE_WAYS; i++) {
        is_day |= !isnan(date->days[i]);
        date->days[i] = isnan(date->days[i]) ? -INFINITY : date->days[i];
    }
    return is_day ? text.next : NULL;
}

bool lt_read_date(const char *chars, size_t length, lt_date *date)
{
    const char *clock = read_day(chars, length, date), *end = chars + length;
    if (!clock || clock == end)
        return clock;
    double seconds = lt_parse_clock(clock, (size_t)(end - clock));
    for (size_t i = 0; i < LATENS_DATE_WAYS; i++)
        date->days[i] = lt_add_seconds(date->days[i], seconds);
    return !isnan(seconds);
}

/* Leaves the day in `last`, and returns the seconds into it; NaN for no date. */
LT_INLINE double read_next(lt_last_day *last, const char *chars, size_t length)
{
    const size_t word = sizeof(uint64_t);
    size_t n_day = last->length;
    if (n_day && length > n_day && !memcmp(chars, last->chars, word) &&
        !memcmp(chars + n_day - word, last->chars + n_day - word, word)) {
        /* If no clock follows, more marks may. */
        double seconds = lt_parse_clock(chars + n_day, length - n_day);
        if (!isnan(seconds))
            return seconds;
    }
    const char *clock = read_day(chars, length, &last->date);
    last->length = 0;
    if (!clock || clock == chars + length)
        return clock ? 0 : NAN;
    n_day = (size_t)(clock - chars);
    last->length = n_day >= word && n_day <= sizeof last->chars ? n_day : 0;
    memcpy(last->chars, chars, last->length);
    return lt_parse_clock(clock, length - n_day);
}

LT_INLINE double into_day(double days, double seconds)
{
    return seconds == 0 ? days : lt_add_seconds(days, seconds);
}

double lt_read_next_date(lt_last_day *last, const char *chars, size_t length, size_t way)
{
    const double seconds = read_next(last, chars, length);
    return into_day(last->date.days[way], seconds);
}

void lt_read_dates(lt_last_day *last, const char *const *chars, const size_t *lengths, size_t count,
                   double *const *days)
{
    for (size_t row = 0; row < count; row++) {
        const double seconds = read_next(last, chars[row], lengths[row]), *day = last->date.days;
        const double first = into_day(day[0], seconds);
        for (size_t i = 0; i < LATENS_DATE_WAYS; i++)
            days[i][row] = day[i] == day[0] ? first : into_day(day[i], seconds);
    }
}

bool latens_is_date(const char *chars, size_t length)
{
    lt_date date;
    return lt_read_date(chars, length, &date);
}

lt_reading lt_settle_date(const lt_date *date, lt_date_ways *ways, double *days)
{
    lt_date_ways fitting = 0;
    bool differ = false;
    for (size_t i = LT_DAY_FIRST; i <= LT_MONTH_FIRST; i++) {
        if (!(*ways >> i & 1) || !lt_has_century(date->days[i]))
            continue;
        differ |= fitting && date->days[i] != *days;
        fitting |= 1U << i;
        *days = date->days[i];
    }
    *ways = fitting ? fitting : *ways;
    return !fitting ? LT_UNREADABLE : differ ? LT_AMBIGUOUS : LT_READ;
}
