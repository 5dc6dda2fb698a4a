/* Telling titles, the header and the data apart. The header is the row with the names that the
 * caller knows; or else a row of text above columns of numbers; or else, in a table of text, a
 * first row whose values never come again. */
#include "base/number.h"
#include "tables/sample.h"

#include <math.h>
#include <stdio.h>

enum { MOST_TITLES = 100, SURELY_NUMBERED = 4, LONGEST_ID_NAME = 64, LEAST_JOINED_ROWS = 16 };

static bool is_absent(const cli_sample *sample, cli_field field)
{
    return cli_is_missing(field, &sample->input->run->data, true);
}

static bool is_text(const cli_sample *sample, cli_field field)
{
    return !is_absent(sample, field) && !cli_is_quantity(sample, field) &&
           !cli_is_among(field, &sample->input->known_symbols);
}

static bool is_number(cli_field field)
{
    double value;
    return cli_read_number(cli_trimmed(field), CLI_MARK_LIKELY_POINT, &value) != LT_UNREADABLE;
}

static size_t count_filled(const cli_record *record)
{
    size_t count = 0;
    for (size_t i = 0; i < record->reach; i++)
        count += record->fields[i].length > 0;
    return count;
}

static size_t count_numbers(const cli_record *record)
{
    size_t count = 0;
    for (size_t i = 0; i < record->reach; i++)
        count += is_number(record->fields[i]);
    return count;
}

static bool is_known_name(const cli_sample *sample, cli_field field, size_t column)
{
    const cli_request *request = &sample->input->request;
    cli_list names = request->columns;
    if (!field.length || is_number(field) || cli_is_among(field, &sample->input->known_symbols))
        return false;
    return (column < names.count && cli_field_spells(field, names.items[column])) ||
           cli_is_among(field, &sample->input->known_columns) ||
           (request->by && cli_field_spells(field, request->by));
}

static size_t find_known_names(const cli_sample *sample)
{
    size_t best = SIZE_MAX, best_score = 0;
    for (size_t i = 0; i < lt_min(sample->count, MOST_TITLES); i++) {
        const cli_record *record = &sample->records[i];
        size_t hits = 0;
        for (size_t j = 0; j < record->reach; j++)
            hits += is_known_name(sample, record->fields[j], j);
        bool is_full =
            record->n_fields == sample->width && count_filled(record) >= lt_min(sample->reach, 2);
        size_t score = 2 * hits + is_full;
        if (hits && score > best_score) {
            best = i;
            best_score = score;
        }
        /* Names further down are values, or the header of another table. */
        if (is_full && (hits || best < i))
            break;
    }
    return best;
}

typedef enum content { TEXT, NUMBERS, DATES } content;

/* Finds what each column holds in the later rows. False if all hold text. */
static bool find_quantities(const cli_sample *sample, content *holds)
{
    bool any = false;
    size_t first = lt_min(sample->count / 2, MOST_TITLES);
    for (size_t column = 0; column < sample->width; column++) {
        size_t counts[DATES + 1] = {0}, n_seen = 0;
        for (size_t i = first; i < sample->count && n_seen < MOST_TITLES; i++) {
            const cli_record *record = &sample->records[i];
            if (record->n_fields != sample->width || is_absent(sample, record->fields[column]))
                continue;
            cli_field field = record->fields[column];
            counts[is_number(field) ? NUMBERS : cli_is_quantity(sample, field) ? DATES : TEXT]++;
            n_seen++;
        }
        size_t n_quantities = n_seen - counts[TEXT];
        bool is_quantity = n_quantities > 4 * counts[TEXT] || (n_quantities && sample->count < 8);
        holds[column] = !is_quantity ? TEXT : counts[DATES] ? DATES : NUMBERS;
        any |= is_quantity;
    }
    return any;
}

/* A date is a name above numbers, and a title on a line of its own. */
static bool is_data(const cli_sample *sample, const cli_record *record, const content *holds)
{
    size_t n_numbers = 0, n_texts = 0;
    for (size_t i = 0; i < lt_min(record->reach, sample->width); i++) {
        cli_field field = record->fields[i];
        bool is_date = holds[i] && !is_number(field) && cli_is_quantity(sample, field);
        n_texts += is_date ? holds[i] == NUMBERS : holds[i] && is_text(sample, field);
        n_numbers += holds[i] && is_number(field);
    }
    bool fits = record->n_fields == sample->width;
    return !record->is_comment && !n_texts && (fits || n_numbers == count_filled(record));
}

/* A spreadsheet pads a title with separators, so that it looks like an id with missing values. The
 * header below it tells the two apart. */
static size_t count_padded_titles(const cli_sample *sample)
{
    size_t count = 0;
    while (count + 1 < lt_min(sample->count, MOST_TITLES) && sample->records[count].reach == 1 &&
           !is_number(sample->records[count].fields[0]))
        count++;
    const cli_record *next = &sample->records[count];
    return count_filled(next) > 1 && !count_numbers(next) ? count : 0;
}

/* Whether the row reads as a title: words with spaces between, or set apart from the next row. */
static bool is_prose(const cli_record *record)
{
    bool has_space = false;
    for (size_t i = 0; i < record->reach; i++)
        has_space |= memchr(record->fields[i].chars, ' ', record->fields[i].length) != NULL;
    return has_space || record->is_comment || record[1].line > record->after.line;
}

/* Of two rows with as many names, the second is the header only if the first is a title. Otherwise
 * it is data with a fault, which must be refused and not passed over. */
static cli_start start_above_numbers(const cli_sample *sample, const content *holds)
{
    size_t data = count_padded_titles(sample);
    data = is_data(sample, &sample->records[data], holds) ? 0 : data;
    while (data < sample->count && !is_data(sample, &sample->records[data], holds))
        data++;
    if (data == sample->count)
        return (cli_start){0, .is_header = true};
    cli_start start = {.record = data};
    size_t most = lt_min(sample->reach, 2);
    for (size_t i = 0; i < data; i++) {
        const cli_record *record = &sample->records[i];
        bool fits = record->n_fields == sample->width, is_last = i + 1 == data;
        size_t n_names =
            count_filled(record) + (fits && !record->fields[0].length && sample->reach > 1);
        bool is_ragged = is_last && !start.is_header && !record->is_comment;
        if (n_names < most || !(fits || is_ragged) ||
            (record->is_comment &&
             (!is_last || (start.is_header && !sample->records[start.record].is_comment))))
            continue;
        if (!start.is_header || n_names > most ||
            (is_prose(&sample->records[start.record]) && !count_numbers(record))) {
            start = (cli_start){i, .is_header = true};
            most = n_names;
        }
    }
    return start;
}

static bool recurs(const cli_sample *sample, size_t index)
{
    const cli_record *record = &sample->records[index];
    size_t n_recurring = 0;
    for (size_t column = 0; column < record->reach; column++) {
        cli_field field = record->fields[column];
        bool found = cli_is_among(field, &sample->input->known_symbols) ||
                     cli_is_missing(field, &sample->input->run->data, false);
        n_recurring +=
            field.length && (found || cli_count_in_column(sample, index + 1, column, field));
    }
    return 2 * n_recurring >= count_filled(record);
}

static bool is_title(const cli_sample *sample, size_t index)
{
    const cli_record *record = &sample->records[index], *next = record + 1;
    if (record->is_comment)
        return next->is_comment || record->n_fields != sample->width || !recurs(sample, index + 1);
    if (sample->reach > 1)
        return count_filled(record) == 1 && record->reach == 1 && !recurs(sample, index);
    bool stands_apart =
        next->line > record->after.line || (is_prose(record) && sample->count > MOST_TITLES / 4);
    return stands_apart && !recurs(sample, index) && !recurs(sample, index + 1);
}

/* The header of files that were joined comes again, but seldom, and only as a whole. */
static bool heads_joined_files(const cli_sample *sample, size_t index)
{
    const cli_record *record = &sample->records[index], *end = sample->records + sample->count;
    size_t n_copies = 0;
    for (const cli_record *other = record + 1; other < end; other++) {
        size_t n_same = 0;
        for (size_t i = 0; i < lt_min(record->reach, other->reach); i++)
            n_same += cli_fields_agree(record->fields[i], other->fields[i]) ||
                      lt_byte_order_mark(other->fields[i].chars, other->fields[i].length);
        if (n_same && n_same < record->reach)
            return false;
        n_copies += n_same > 0;
    }
    return record->reach > 1 && record->fields[0].length > 1 && n_copies &&
           n_copies * LEAST_JOINED_ROWS < sample->count;
}

static cli_start start_above_text(const cli_sample *sample)
{
    size_t first = 0;
    while (first + 1 < lt_min(sample->count, MOST_TITLES) && is_title(sample, first))
        first++;
    return (cli_start){first, !recurs(sample, first) || heads_joined_files(sample, first),
                       .is_above_text = true};
}

/* As pandas writes unnamed columns with an id added: "0,1,id". */
static bool numbers_columns_beside_id(const cli_sample *sample, size_t index)
{
    const cli_record *record = &sample->records[index];
    size_t n_ids = 0, n_numbers = 0;
    for (size_t i = 0; i < record->reach; i++) {
        cli_field field = record->fields[i];
        char name[LONGEST_ID_NAME];
        snprintf(name, sizeof name, "%.*s", (int)lt_min(field.length, sizeof name), field.chars);
        if (field.length > 1 && latens_names_an_id(name) &&
            !cli_count_in_column(sample, index + 1, i, field))
            n_ids++;
        else if ((i || field.length) &&
                 !cli_field_is(field, lt_format_number((double)n_numbers++).chars))
            return false;
    }
    return n_ids;
}

/* A row 0, 1, 2, ... is how pandas names columns that have no names, but may be data. So may the
 * names of a model's numbered variables. */
static latens_status weigh_numbers(const cli_sample *sample, cli_start *start, latens_error *error)
{
    const cli_record *record = &sample->records[start->record];
    cli_list known = sample->input->request.columns;
    size_t indexed = !record->fields[0].length, width = record->n_fields - indexed;
    bool counts_up = record->n_fields > 1, all_known = record->n_fields > 1 && width <= known.count;
    for (size_t i = 0; i < width; i++) {
        counts_up &= cli_field_is(record->fields[indexed + i], lt_format_number((double)i).chars);
        all_known =
            all_known && cli_is_among(record->fields[indexed + i], &sample->input->known_columns);
        for (size_t j = 0; j < i && all_known && !counts_up; j++)
            all_known = !cli_fields_agree(record->fields[indexed + i], record->fields[indexed + j]);
    }
    start->is_header = all_known || counts_up;
    /* Without a header, there would be a column for each known name. */
    if (!start->is_header || (all_known && width < known.count) ||
        (counts_up && width >= SURELY_NUMBERED) ||
        (indexed && start->record + 1 < sample->count && cli_field_is(record[1].fields[0], "0")))
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "%s:%zu: this row may number the columns or be data; add --header yes or "
                   "--header no",
                   sample->input->header.file, record->line);
}

latens_status cli_find_start(const cli_sample *sample, lt_arena *arena, cli_start *start,
                             latens_error *error)
{
    const cli_run *run = sample->input->run;
    int header = run->data.header;
    bool at_top = cli_given(run, "skip");
    *start = (cli_start){0, .is_header = header == CLI_HEADER_YES};
    if (header == CLI_HEADER_NO || (at_top && header == CLI_HEADER_YES))
        return LATENS_OK;
    content *holds = LT_NEW(arena, content, sample->width);
    if (!holds)
        return lt_fail_memory(error);
    *start = (cli_start){find_known_names(sample), .is_header = true};
    if (start->record == SIZE_MAX) {
        *start = find_quantities(sample, holds) ? start_above_numbers(sample, holds)
                                                : start_above_text(sample);
        start->is_header &= sample->reach > 1 || !recurs(sample, start->record);
        start->is_guess = start->is_header && sample->reach == 1 && header != CLI_HEADER_YES;
    }
    if (at_top && start->record)
        *start = (cli_start){0, .is_header = true};
    start->is_header |=
        header == CLI_HEADER_YES || numbers_columns_beside_id(sample, start->record);
    return start->is_header ? LATENS_OK : weigh_numbers(sample, start, error);
}
