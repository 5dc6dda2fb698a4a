/* What the text of one cell means: a number, a date or a missing value. */
#ifndef CLI_TABLES_CELLS_H
#define CLI_TABLES_CELLS_H

#include "common/command.h"
#include "tables/fields.h"

/* A column's decimal mark. The other one may group thousands. */
typedef enum cli_mark {
    CLI_MARK_POINT,
    CLI_MARK_COMMA,
    CLI_MARK_LIKELY_POINT, /* nothing shows which: 1.234 has decimals, and 1,234 is ambiguous */
    CLI_MARK_UNKNOWN,      /* both are ambiguous */
} cli_mark;

typedef enum cli_reading { CLI_READ, CLI_UNREADABLE, CLI_AMBIGUOUS } cli_reading;

/* Also reads true and false as 1 and 0. */
cli_reading cli_read_number(cli_field field, cli_mark mark, double *value);

/* The spellings of a date, as a set. They are CLI_ANY_DATE or, with --date-format, that alone. */
typedef uint32_t cli_date_forms;
enum { CLI_ANY_DATE = 0xFFFF };

/* Reads days since 1970, and narrows `forms` to those that fit if any does. */
cli_reading cli_read_date(cli_field field, const cli_data_options *options, cli_date_forms *forms,
                          double *days);

/* Whether `forms` have been narrowed, but not to one. */
static inline bool cli_dates_are_ambiguous(cli_date_forms forms)
{
    return forms != CLI_ANY_DATE && forms & (forms - 1);
}

/* Words such as "none" and "-" are missing values only where `loosely` says that they cannot be
 * values of their own. */
bool cli_is_missing(cli_field field, const cli_data_options *options, bool loosely);

bool cli_has_digit(cli_field field);
/* Whether it is a number or a date, however written. */
bool cli_is_number_or_date(cli_field field, const cli_data_options *options);

bool cli_fields_agree(cli_field a, cli_field b);
bool cli_field_is(cli_field field, const char *text);
/* Likewise, but in any letter case. */
bool cli_field_spells(cli_field field, const char *text);

#endif
