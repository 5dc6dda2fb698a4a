#include "tables/cells.h"

#include "base/date.h"
#include "base/number.h"
#include "data/spelling.h"

#include <ctype.h>
#include <math.h>
#include <time.h>

enum { LONGEST_CELL = 128 };

bool cli_fields_agree(cli_field a, cli_field b)
{
    return a.length == b.length && !memcmp(a.chars, b.chars, a.length);
}

bool cli_field_is(cli_field field, const char *text)
{
    return !strncmp(text, field.chars, field.length) && !text[field.length];
}

bool cli_field_spells(cli_field field, const char *text)
{
    return lt_spells_name(field.chars, field.length, text);
}

static bool is_no_break_space(const char *chars, size_t length)
{
    return length >= 2 && !memcmp(chars, "\u00A0", 2);
}

cli_field cli_trimmed(cli_field field)
{
    const char *start = field.chars, *end = start + field.length;
    while (start < end && (*start == ' ' || is_no_break_space(start, (size_t)(end - start))))
        start += *start == ' ' ? 1 : 2;
    while (start < end && (end[-1] == ' ' || (end - start > 1 && is_no_break_space(end - 2, 2))))
        end -= end[-1] == ' ' ? 1 : 2;
    return (cli_field){start, (size_t)(end - start), field.quoted};
}

/* A program that wrote -999 as -999.0 or -999,00 meant the same. */
static bool spells_same_number(cli_field field, const char *text)
{
    double given, value;
    return *field.chars == *text && lt_parse_number(text, strlen(text), &given) &&
           cli_read_number(field, CLI_MARK_LIKELY_POINT, &value) == LT_READ && value == given;
}

/* Stata's .a to .z, and SAS's .A to .Z and ._ */
static bool is_lettered_dot(cli_field field)
{
    return field.length == 2 && *field.chars == '.' &&
           (isalpha((unsigned char)field.chars[1]) || field.chars[1] == '_');
}

bool cli_is_missing(cli_field field, const cli_data_options *options, bool loosely)
{
    static const char *const usual[] = {"NA",   "N/A",  "n/a",  "NaN", "nan",
                                        "NULL", "null", "#N/A", "<NA>"};
    static const char *const loose[] = {"na",  "n/a",  "n.a.", "nan",     "nat",    "null", "none",
                                        "nil", "#n/a", "\\N",  "-",       "--",     ".",    "..",
                                        "?",   "–",    "—",    "missing", "#null!", "#nv"};
    if (!field.length)
        return true;
    for (size_t i = 0; i < options->missing.count; i++) {
        if (cli_field_is(field, options->missing.items[i]) ||
            spells_same_number(field, options->missing.items[i]))
            return true;
    }
    if (options->missing.count)
        return false;
    for (size_t i = 0; i < LT_COUNT(usual); i++) {
        if (cli_field_is(field, usual[i]))
            return true;
    }
    if (loosely && is_lettered_dot(field))
        return true;
    for (size_t i = 0; loosely && i < LT_COUNT(loose); i++) {
        if (cli_field_spells(field, loose[i]))
            return true;
    }
    return false;
}

/* ---- Numbers ---- */

static size_t starts_with(const char *next, const char *end, const char *text)
{
    size_t length = strlen(text);
    return (size_t)(end - next) >= length && !memcmp(next, text, length) ? length : 0;
}

/* The length of the thousands mark at `next`, if exactly three digits follow it. */
static size_t group_mark(const char *next, const char *end, char decimal)
{
    static const char *const marks[] = {",", ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
    size_t length = 0, digits = 0;
    for (size_t i = 0; i < LT_COUNT(marks) && !length && *next != decimal; i++)
        length = starts_with(next, end, marks[i]);
    while (length && next + length + digits < end && isdigit((unsigned char)next[length + digits]))
        digits++;
    return digits == 3 ? length : 0;
}

static bool read_with_mark(cli_field field, char decimal, double *value)
{
    char plain[LONGEST_CELL], *out = plain;
    const char *next = field.chars, *end = next + field.length;
    if (field.length > sizeof plain)
        return decimal == '.' && lt_parse_number(next, field.length, value);
    size_t sign = starts_with(next, end, "\u2212") + starts_with(next, end, "-");
    if (sign)
        *out++ = '-';
    next += sign ? sign : starts_with(next, end, "+");
    const char *digits = next;
    while (next < end && *next >= '0' && *next <= '9')
        *out++ = *next++;
    if (next < end && (*next == '-' || *next == '+'))
        return false;
    bool may_group = next > digits && next - digits <= 3 && *digits != '0';
    for (size_t mark; may_group && next < end && (mark = group_mark(next, end, decimal));) {
        out = mempcpy(out, next + mark, 3);
        next += mark + 3;
    }
    for (; next < end; next++) {
        if (*next == '.' && decimal != '.')
            return false;
        *out++ = *next == decimal ? (char)'.' : *next;
    }
    return lt_parse_number(plain, (size_t)(out - plain), value);
}

lt_reading cli_read_number(cli_field field, cli_mark mark, double *value)
{
    if (mark == CLI_MARK_LIKELY_POINT && lt_parse_number(field.chars, field.length, value))
        return LT_READ;
    double other;
    if (mark != CLI_MARK_COMMA && read_with_mark(field, '.', value))
        return mark != CLI_MARK_POINT && read_with_mark(field, ',', &other) &&
                       (other < *value || other > *value)
                   ? LT_AMBIGUOUS
                   : LT_READ;
    if (mark != CLI_MARK_POINT && read_with_mark(field, ',', value))
        return LT_READ;
    *value = cli_field_spells(field, "true");
    return *value != 0 || cli_field_spells(field, "false") ? LT_READ : LT_UNREADABLE;
}

/* ---- Dates ---- */

/* A time of day may follow the date. */
static bool read_in_format(cli_field field, const char *format, lt_date *date)
{
    char text[LONGEST_CELL];
    if (field.length >= sizeof text)
        return false;
    *(char *)mempcpy(text, field.chars, field.length) = '\0';
    struct tm parts = {.tm_mday = 1, .tm_year = 70};
    const char *rest = strptime(text, format, &parts);
    if (!rest || parts.tm_year < 1000 - 1900 || parts.tm_year > 9999 - 1900)
        return false;
    double seconds =
        3600 * parts.tm_hour + 60 * parts.tm_min + parts.tm_sec - (double)parts.tm_gmtoff;
    if (*rest)
        seconds += *rest == ' ' || *rest == 'T' ? lt_parse_clock(rest + 1, strlen(rest + 1)) : NAN;
    double days =
        lt_add_seconds(lt_days_of(1900 + parts.tm_year, 1 + parts.tm_mon, parts.tm_mday), seconds);
    *date = (lt_date){{days, days, days}};
    return !isnan(days);
}

bool cli_read_date(cli_field field, const cli_data_options *options, lt_date *date)
{
    return options->date_format ? read_in_format(field, options->date_format, date)
                                : lt_read_date(field.chars, field.length, date);
}

lt_reading cli_read_time(cli_field field, const cli_data_options *options, lt_date_ways *ways,
                         double *days)
{
    lt_date date;
    return cli_read_date(field, options, &date) ? lt_settle_date(&date, ways, days) : LT_UNREADABLE;
}

bool cli_has_digit(cli_field field)
{
    for (size_t i = 0; i < field.length; i++) {
        if (field.chars[i] >= '0' && field.chars[i] <= '9')
            return true;
    }
    return false;
}

bool cli_is_number_or_date(cli_field field, const cli_data_options *options)
{
    double value;
    lt_date date;
    field = cli_trimmed(field);
    return cli_read_number(field, CLI_MARK_LIKELY_POINT, &value) != LT_UNREADABLE ||
           (cli_has_digit(field) && cli_read_date(field, options, &date));
}
