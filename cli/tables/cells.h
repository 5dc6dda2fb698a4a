/* What the text of one cell means: a number, a date or a missing value. */
#ifndef CLI_TABLES_CELLS_H
#define CLI_TABLES_CELLS_H

#include "common/command.h"
#include "data/dates.h"
#include "tables/fields.h"

/* A column's decimal mark. The other one may group thousands. */
typedef enum cli_mark {
    CLI_MARK_POINT,
    CLI_MARK_COMMA,
    CLI_MARK_LIKELY_POINT, /* nothing shows which: 1.234 has decimals, and 1,234 is ambiguous */
    CLI_MARK_UNKNOWN,      /* both are ambiguous */
} cli_mark;

/* Also reads true and false as 1 and 0. */
lt_reading cli_read_number(cli_field field, cli_mark mark, double *value);

/* As lt_read_date, or by --date-format alone. */
bool cli_read_date(cli_field field, const cli_data_options *options, lt_date *date);
/* The time that a date tells, as lt_settle_date gives it. */
lt_reading cli_read_time(cli_field field, const cli_data_options *options, lt_date_ways *ways,
                         double *days);

/* Words such as "none" and "-" are missing values only where `loosely` says that they cannot be
 * values of their own. */
bool cli_is_missing(cli_field field, const cli_data_options *options, bool loosely);

/* Without the spaces that quotes kept, or the no-break ones of a web page. */
cli_field cli_trimmed(cli_field field);

bool cli_has_digit(cli_field field);
/* Whether it is a number or a date, however written. */
bool cli_is_number_or_date(cli_field field, const cli_data_options *options);

bool cli_fields_agree(cli_field a, cli_field b);
bool cli_field_is(cli_field field, const char *text);
/* Likewise, but in any letter case. */
bool cli_field_spells(cli_field field, const char *text);

#endif
