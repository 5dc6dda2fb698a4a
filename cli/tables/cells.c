#include "tables/cells.h"

#include "base/date.h"
#include "base/number.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>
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
    return !strncasecmp(text, field.chars, field.length) && !text[field.length];
}

bool cli_is_missing(cli_field field, const cli_data_options *options, bool loosely)
{
    static const char *const usual[] = {"NA",   "N/A",  "n/a",  "NaN", "nan",
                                        "NULL", "null", "#N/A", "<NA>"};
    static const char *const loose[] = {"na",   "n/a", "n.a.", "nan", "nat", "null",
                                        "none", "nil", "#n/a", "\\N", "-",   "--",
                                        ".",    "..",  "?",    "–",   "—",   "missing"};
    if (!field.length)
        return true;
    for (size_t i = 0; i < options->missing.count; i++) {
        if (cli_field_is(field, options->missing.items[i]))
            return true;
    }
    if (options->missing.count)
        return false;
    for (size_t i = 0; i < LT_COUNT(usual); i++) {
        if (cli_field_is(field, usual[i]))
            return true;
    }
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

cli_reading cli_read_number(cli_field field, cli_mark mark, double *value)
{
    if (mark == CLI_MARK_LIKELY_POINT && lt_parse_number(field.chars, field.length, value))
        return CLI_READ;
    double other;
    if (mark != CLI_MARK_COMMA && read_with_mark(field, '.', value))
        return mark != CLI_MARK_POINT && read_with_mark(field, ',', &other) &&
                       (other < *value || other > *value)
                   ? CLI_AMBIGUOUS
                   : CLI_READ;
    if (mark != CLI_MARK_POINT && read_with_mark(field, ',', value))
        return CLI_READ;
    *value = cli_field_spells(field, "true");
    return *value != 0 || cli_field_spells(field, "false") ? CLI_READ : CLI_UNREADABLE;
}

/* ---- Dates ---- */

/* A time of day may follow the date, as in ISO 8601 or with AM or PM. */
static bool read_in_form(const char *text, const char *form, double *days)
{
    struct tm parts = {.tm_mday = 1, .tm_year = 70};
    const char *rest = strptime(text, form, &parts);
    if (!rest || parts.tm_year < 1000 - 1900)
        return false;
    const char *clocks[] = {" %I:%M:%S %p", " %I:%M %p"};
    for (size_t i = 0; i < LT_COUNT(clocks) && *rest; i++) {
        struct tm timed = parts;
        const char *after = strptime(rest, clocks[i], &timed);
        if (after && !*after) {
            parts = timed;
            rest = after;
        }
    }
    char iso[2 * LONGEST_CELL];
    size_t length = strftime(iso, LONGEST_CELL, *rest ? "%F" : "%FT%T%z", &parts);
    return lt_parse_date(iso, (size_t)(stpcpy(iso + length, rest) - iso), days);
}

cli_reading cli_read_date(cli_field field, const cli_data_options *options, cli_date_forms *forms,
                          double *days)
{
    static const char *const known[] = {
        "%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d", "%d.%m.%Y", "%d/%m/%Y",     "%m/%d/%Y", "%d-%m-%Y",
        "%m-%d-%Y", "%b %d, %Y", "%b %d %Y", "%d-%b-%Y", "%a, %d %b %Y", "%d %b %Y", "%Y-%m"};
    char text[LONGEST_CELL] = "";
    if (field.length >= sizeof text)
        return CLI_UNREADABLE;
    if (!options->date_format && lt_parse_date(field.chars, field.length, days))
        return CLI_READ;
    memcpy(text, field.chars, field.length);
    if (options->date_format)
        return read_in_form(text, options->date_format, days) ? CLI_READ : CLI_UNREADABLE;
    cli_date_forms fitting = 0;
    bool differ = false;
    for (size_t i = 0; i < LT_COUNT(known); i++) {
        double reading;
        if (!(*forms >> i & 1) || !read_in_form(text, known[i], &reading))
            continue;
        differ |= fitting && reading != *days;
        fitting |= 1U << i;
        *days = reading;
    }
    *forms = fitting ? fitting : *forms;
    return !fitting ? CLI_UNREADABLE : differ ? CLI_AMBIGUOUS : CLI_READ;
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
    cli_date_forms forms = CLI_ANY_DATE;
    return cli_read_number(field, CLI_MARK_LIKELY_POINT, &value) != CLI_UNREADABLE ||
           (cli_has_digit(field) &&
            cli_read_date(field, options, &forms, &value) != CLI_UNREADABLE);
}
