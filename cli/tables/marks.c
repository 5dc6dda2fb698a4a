/* Finding each column's decimal mark. The hard case is 1.450, which may be a thousand times more.
 */
#include "tables/sample.h"

#include <ctype.h>

enum { SHOWS_POINT = 1, SHOWS_COMMA = 2 };

/* Such as 01.02 or 03.2024, which is a date or a code, whatever the file's decimal mark. */
static bool has_leading_zero(cli_field field)
{
    return field.length > 1 && *field.chars == '0' && isdigit((unsigned char)field.chars[1]);
}

/* The marks that some value is sure to have, as it reads in no other way. */
static unsigned marks_shown(const cli_sample *data, size_t column, bool *holds_codes)
{
    unsigned shown = 0;
    for (size_t i = 0; i < data->count; i++) {
        if (column >= data->records[i].reach)
            continue;
        cli_field field = cli_trimmed(data->records[i].fields[column]);
        *holds_codes |= has_leading_zero(field);
        if (!memchr(field.chars, ',', field.length) &&
            (shown & SHOWS_POINT || !memchr(field.chars, '.', field.length)))
            continue;
        double value;
        bool with_point = cli_read_number(field, CLI_MARK_POINT, &value) == LT_READ;
        if (with_point != (cli_read_number(field, CLI_MARK_COMMA, &value) == LT_READ))
            shown |= with_point ? SHOWS_POINT : SHOWS_COMMA;
    }
    return shown;
}

/* Whether 1.450 stands among values such as 974. No program writes decimals so: it would drop that
 * zero, or else write 974.000. */
static bool seems_grouped(const cli_sample *data, size_t column, char mark)
{
    bool has_whole = false, has_spare_zero = false;
    for (const cli_record *row = data->records; row < data->records + data->count; row++) {
        const cli_field field =
            column < row->reach ? cli_trimmed(row->fields[column]) : (cli_field){.chars = ""};
        if (!cli_has_digit(field) || cli_is_missing(field, &data->input->run->data, true))
            continue;
        if (memchr(field.chars, mark, field.length))
            has_spare_zero |= field.chars[field.length - 1] == '0';
        else
            has_whole |= field.length > 1 && field.length <= 3;
    }
    return has_whole && has_spare_zero;
}

/* Whether some column starts with a date such as 31.01.2020, as where the comma is decimal. */
static bool has_dotted_dates(const cli_sample *data)
{
    for (size_t i = 0; data->count && i < data->records->reach; i++) {
        const cli_field field = data->records->fields[i];
        if (field.length > 5 && field.chars[2] == '.' && field.chars[5] == '.' &&
            cli_is_quantity(data, field))
            return true;
    }
    return false;
}

static bool has_points(const cli_sample *data, size_t column)
{
    for (const cli_record *row = data->records; row < data->records + data->count; row++) {
        if (column < row->reach &&
            memchr(row->fields[column].chars, '.', row->fields[column].length))
            return true;
    }
    return false;
}

/* For a column whose own values show no mark, given those that the `others` show. */
static cli_mark borrowed_mark(const cli_sample *data, size_t column, unsigned others)
{
    if (seems_grouped(data, column, others == SHOWS_COMMA ? ',' : '.'))
        return CLI_MARK_UNKNOWN;
    /* Between commas, another column's "1,2" may well be a list. */
    if (others == SHOWS_COMMA && data->separator == ',' && has_points(data, column))
        return CLI_MARK_UNKNOWN;
    if (others == SHOWS_POINT || others == SHOWS_COMMA)
        return others == SHOWS_POINT ? CLI_MARK_POINT : CLI_MARK_COMMA;
    return others || data->separator == ';' ? CLI_MARK_UNKNOWN : CLI_MARK_LIKELY_POINT;
}

void cli_find_marks(const cli_sample *data, cli_mark *marks, unsigned *shown)
{
    const char *given = data->input->run->data.decimal;
    const size_t n_columns = data->input->header.n_columns;
    unsigned anywhere = 0;
    for (size_t i = 0; i < n_columns; i++) {
        bool holds_codes = false;
        shown[i] = !given          ? marks_shown(data, i, &holds_codes)
                   : *given == ',' ? SHOWS_COMMA
                                   : SHOWS_POINT;
        anywhere |= holds_codes ? 0 : shown[i];
    }
    if (!anywhere && data->separator != ',' && has_dotted_dates(data))
        anywhere = SHOWS_POINT | SHOWS_COMMA;
    for (size_t i = 0; i < n_columns; i++)
        marks[i] = !shown[i]                 ? borrowed_mark(data, i, anywhere)
                   : shown[i] == SHOWS_POINT ? CLI_MARK_POINT
                   : shown[i] == SHOWS_COMMA ? CLI_MARK_COMMA
                                             : CLI_MARK_UNKNOWN;
}
