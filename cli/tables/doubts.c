/* Tables that read two ways, which only the user can tell apart. */
#include "tables/sample.h"

#include <ctype.h>

enum { RARE_SHARE = 20, LEAST_FLOATS = 6, LEAST_ROUNDS = 3 };

size_t cli_count_in_column(const cli_sample *sample, size_t first, size_t column, cli_field field)
{
    size_t count = 0;
    for (size_t i = first; i < sample->count; i++) {
        const cli_record *other = &sample->records[i];
        count += column < other->reach && cli_fields_agree(other->fields[column], field);
    }
    return count;
}

/* Such as "<5" or "1O". */
static bool is_nearly_a_number(cli_field field)
{
    size_t n_digits = 0;
    for (size_t i = 0; i < field.length; i++)
        n_digits += isdigit((unsigned char)field.chars[i]) != 0;
    return 2 * n_digits >= field.length && !isalpha((unsigned char)*field.chars);
}

/* The share of values that occur once is the chance that a first value does (Good, 1953). Where
 * that is large, as in any short file, it is no sign of a header. */
static bool has_many_rare_values(const cli_sample *sample, size_t first)
{
    size_t n_rows = sample->count - first, n_rare = 0;
    for (size_t i = first; i < sample->count && n_rare * RARE_SHARE < n_rows; i++)
        n_rare += cli_count_in_column(sample, first, 0, sample->records[i].fields[0]) == 1;
    return n_rare * RARE_SHARE >= n_rows;
}

static latens_status weigh_header(const cli_sample *sample, cli_start start, latens_error *error)
{
    const cli_record *record = &sample->records[start.record];
    cli_field name = record->fields[0];
    bool may_be_data = start.is_above_text ? !sample->input->request.symbols.count &&
                                                 has_many_rare_values(sample, start.record)
                                           : is_nearly_a_number(name);
    if (!may_be_data)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "%s:%zu: \"%.*s\" may be the column's name or its first value; add --header yes "
                   "or --header no",
                   sample->input->header.file, record->line,
                   (int)lt_min(name.length, CLI_LONGEST_SHOWN), name.chars);
}

static bool is_dash(cli_field field)
{
    return cli_field_is(field, "-") || cli_field_is(field, "--") || cli_field_is(field, "–") ||
           cli_field_is(field, "—");
}

/* A row of units has a dash for a number without one. It holds no numbers where the next row does,
 * and unlike a mark for missing values, its dash does not come again. */
static bool may_be_units(const cli_sample *sample, size_t index)
{
    const cli_record *record = &sample->records[index], *next = record + 1;
    bool has_dash = false;
    if (index + 1 >= sample->count || !record->fields[0].length ||
        sample->input->run->data.missing.count)
        return false;
    for (size_t i = 0; i < record->reach; i++) {
        cli_field field = record->fields[i];
        if (!field.length)
            continue;
        if (i >= next->reach || !cli_is_quantity(sample, next->fields[i]) ||
            cli_is_quantity(sample, field) || cli_is_among(field, &sample->input->known_symbols) ||
            (is_dash(field) && cli_count_in_column(sample, index + 1, i, field)))
            return false;
        has_dash |= is_dash(field);
    }
    return has_dash;
}

/* pandas heads a lone column without a name "0", and gives each of its floats a decimal point. */
static bool may_be_unnamed_floats(const cli_sample *sample, cli_start start)
{
    if (start.is_header || start.record || sample->width > 1 || sample->count < LEAST_FLOATS ||
        sample->input->run->data.header != CLI_HEADER_FOUND ||
        !cli_field_is(sample->records->fields[0], "0"))
        return false;
    for (const cli_record *row = sample->records + 1; row < sample->records + sample->count;
         row++) {
        const cli_field field = row->fields[0];
        if (!memchr(field.chars, '.', field.length) && !memchr(field.chars, 'e', field.length))
            return false;
    }
    return true;
}

latens_status cli_weigh_start(const cli_sample *sample, cli_start start, latens_error *error)
{
    if (start.is_header && may_be_units(sample, start.record + 1))
        return lt_fail(error, LATENS_INPUT,
                       "%s:%zu: this row may give units or be missing values; remove it, or name "
                       "its dash with --missing",
                       sample->input->header.file, sample->records[start.record + 1].line);
    return start.is_guess || may_be_unnamed_floats(sample, start)
               ? weigh_header(sample, start, error)
               : LATENS_OK;
}

static bool rows_agree(const cli_sample *data, size_t first, size_t second, size_t column)
{
    const cli_record *a = &data->records[first], *b = &data->records[second];
    return column < lt_min(a->reach, b->reach) &&
           cli_fields_agree(a->fields[column], b->fields[column]);
}

/* The parts of a day, week or year go round within one series. */
static bool may_name_series(cli_field field)
{
    static const char *const parts[] = {"am",  "pm",     "morning", "evening", "day", "night",
                                        "mon", "monday", "sun",     "sunday",  "jan", "january"};
    for (size_t i = 0; i < LT_COUNT(parts); i++) {
        if (cli_field_spells(field, parts[i]))
            return false;
    }
    return field.length && (isalpha((unsigned char)*field.chars) || *field.chars & 0x80);
}

static size_t find_round_of_names(const cli_sample *data, size_t dates)
{
    size_t round = 1;
    while (round < data->count && rows_agree(data, 0, round, dates))
        round++;
    if (round == 1 || LEAST_ROUNDS * round > data->count)
        return SIZE_MAX;
    for (size_t column = 0; column < lt_min(data->records->reach, data->input->header.n_columns);
         column++) {
        bool goes_round =
            may_name_series(data->records->fields[column]) && !rows_agree(data, 0, 1, column);
        for (size_t row = round; goes_round && row < LEAST_ROUNDS * round; row++)
            goes_round = rows_agree(data, row, row - round, column);
        if (goes_round)
            return column;
    }
    return SIZE_MAX;
}

size_t cli_find_stacked_ids(const cli_sample *data)
{
    const cli_header *header = &data->input->header;
    const cli_field first = data->count ? data->records->fields[0] : (cli_field){.chars = ""};
    if (!header->names && header->n_columns > 3 && first.length > 3 &&
        !memcmp(first.chars, "chr", 3))
        return 0;
    for (size_t i = 0; i < header->n_columns; i++) {
        if (data->input->date_ways[i] ||
            (header->names && latens_names_times(header->names[i]) == LATENS_TIMES_CYCLING))
            return find_round_of_names(data, i);
    }
    return SIZE_MAX;
}
