/* Finding the separator: the one that divides most of the first rows alike. */
#include "tables/sample.h"

#include "base/number.h"

enum { MOST_RECORDS = 1000, ENOUGH_RECORDS = 16, ENOUGH_FIELDS = 1 << 14 };

bool cli_is_quantity(const cli_sample *sample, cli_field field)
{
    return cli_is_number_or_date(field, &sample->input->run->data);
}

bool cli_is_among(cli_field field, const lt_column_index *names)
{
    return lt_next_column_like(names, field.chars, field.length, SIZE_MAX) != SIZE_MAX;
}

/* False at a row that cannot be read, which the reader will report. */
static bool read_record(cli_scanner *scanner, lt_arena *arena, cli_record *record)
{
    *record = (cli_record){.line = scanner->line};
    const char *start = scanner->next;
    record->is_comment = start[0] == '#' && (start[1] == ' ' || start[1] == '#');
    scanner->next += record->is_comment ? strspn(start, "#") : 0;
    cli_scanner counter = *scanner;
    cli_field field;
    for (cli_stop stop = CLI_AT_SEPARATOR; stop != CLI_AT_LINE_END;) {
        stop = cli_next_field(&counter, &field);
        if (stop > CLI_AT_LINE_END)
            return false;
        record->n_fields++;
        record->reach = field.length ? record->n_fields : record->reach;
    }
    cli_field *fields = LT_NEW(arena, cli_field, record->n_fields);
    for (size_t i = 0; fields && i < record->n_fields; i++)
        cli_next_field(scanner, &fields[i]);
    record->fields = fields;
    record->after = *scanner;
    return fields;
}

/* Lines above the first that the separator divides may be titles, and have no say. */
static void find_width(cli_sample *sample)
{
    size_t first = 0;
    while (first < sample->count &&
           (sample->records[first].n_fields == 1 || sample->records[first].is_comment))
        first++;
    sample->width = 1;
    for (size_t i = first; i + sample->n_usual <= sample->count && i < sample->count; i++) {
        size_t width = sample->records[i].n_fields, count = 0;
        if (i > first && width == sample->records[i - 1].n_fields)
            continue;
        for (size_t j = i; j < sample->count; j++)
            count += sample->records[j].n_fields == width;
        if (count > sample->n_usual || (count == sample->n_usual && width > sample->width)) {
            sample->n_usual = count;
            sample->width = width;
        }
    }
    for (size_t i = 0; i < sample->count; i++) {
        if (sample->records[i].n_fields == sample->width)
            sample->reach = lt_max(sample->reach, sample->records[i].reach);
    }
}

static cli_sample sample_with(const cli_input *input, size_t line, char separator, lt_arena *arena)
{
    const lt_input *file = &input->file;
    cli_scanner scanner = cli_scan_lines(file->next, lt_input_size(file), file->ended, separator);
    scanner.line = line;
    cli_sample sample = {input, separator, .records = LT_NEW(arena, cli_record, MOST_RECORDS)};
    size_t n_fields = 0;
    while (!arena->failed && scanner.next < scanner.end && sample.count < MOST_RECORDS &&
           (sample.count < ENOUGH_RECORDS || n_fields < ENOUGH_FIELDS) &&
           read_record(&scanner, arena, &sample.records[sample.count])) {
        n_fields += sample.records[sample.count].n_fields;
        sample.count += sample.records[sample.count].reach > 0;
    }
    find_width(&sample);
    return sample;
}

bool cli_lacks_first_name(const cli_sample *sample, size_t header)
{
    const cli_record *names = &sample->records[header], *end = sample->records + sample->count;
    bool lacks = names + 1 < end;
    for (size_t i = 0; i < names->n_fields; i++)
        lacks &= names->fields[i].quoted;
    size_t reach = 0;
    for (const cli_record *row = names + 1; lacks && row < end; row++) {
        lacks =
            row->n_fields == names->n_fields + 1 && row->fields[0].quoted &&
            !cli_count_in_column(sample, (size_t)(row - sample->records) + 1, 0, row->fields[0]);
        reach = lt_max(reach, row->reach);
    }
    return lacks && reach > names->n_fields;
}

/* Blanks divide columns of numbers, but not the words of one column of text. */
static bool blanks_divide(const cli_sample *blanks, const cli_sample *whole)
{
    if (blanks->width == 1 || !whole->count)
        return false;
    if (cli_lacks_first_name(blanks, 0))
        return true;
    cli_field last_line = whole->records[whole->count - 1].fields[0];
    const cli_record *last = &blanks->records[blanks->count - 1];
    bool has_header = false;
    for (size_t i = 0; i < lt_min(whole->count, ENOUGH_RECORDS); i++) {
        cli_field line = whole->records[i].fields[0];
        if (cli_is_among(line, &whole->input->known_columns) ||
            cli_is_among(line, &whole->input->known_symbols))
            return false;
    }
    for (size_t i = 0; i < last->n_fields; i++) {
        const cli_record *first = &blanks->records[blanks->count - blanks->n_usual];
        has_header |=
            i < first->n_fields && cli_is_among(first->fields[i], &whole->input->known_columns);
    }
    size_t n_numbers = 0, n_missing = 0;
    for (size_t i = 0; i < last->n_fields; i++) {
        n_numbers += cli_is_quantity(blanks, last->fields[i]);
        n_missing += cli_is_missing(last->fields[i], &whole->input->run->data, false);
    }
    bool all_alike = blanks->n_usual == blanks->count;
    return has_header ||
           (n_numbers && all_alike && blanks->count > 1 && n_numbers == last->n_fields) ||
           (!cli_is_quantity(whole, last_line) &&
            (n_numbers + n_missing >= last->n_fields || (n_numbers && all_alike)));
}

/* Lines such as 1,5 with no header of two names are two columns, or one with decimal commas. */
static latens_status weigh_commas(cli_sample *commas, const cli_sample *whole, latens_error *error)
{
    const cli_input *input = whole->input;
    size_t first = whole->count, n_plain = 0;
    for (double value; first; first--) {
        cli_field line = whole->records[first - 1].fields[0];
        bool has_comma = memchr(line.chars, ',', line.length);
        if (cli_read_number(line, CLI_MARK_COMMA, &value) != LT_READ &&
            !cli_is_missing(line, &input->run->data, true))
            break;
        n_plain += !has_comma;
    }
    const cli_field *above = first ? whole->records[first - 1].fields : NULL;
    const char *decimal = input->run->data.decimal;
    if (first == whole->count || first > ENOUGH_RECORDS || (decimal && *decimal == '.') ||
        (above && memchr(above->chars, ',', above->length)))
        return LATENS_OK;
    for (size_t i = 0; i < first && i < commas->count; i++) {
        for (size_t j = 0; commas->records[i].reach > 1 && j < commas->records[i].reach; j++) {
            if (i + 1 < first && cli_is_quantity(commas, commas->records[i].fields[j]) &&
                commas->records[i].n_fields == 2)
                return LATENS_OK;
        }
    }
    if (decimal || (above && (cli_is_among(*above, &input->known_columns) ||
                              !memchr(above->chars, ' ', above->length)))) {
        *commas = *whole;
        return LATENS_OK;
    }
    if (!n_plain && lt_max(input->request.width, input->request.columns.count) == 2)
        return LATENS_OK;
    while (
        !memchr(whole->records[first].fields->chars, ',', whole->records[first].fields->length) &&
        first + 1 < whole->count)
        first++;
    const cli_record *record = &whole->records[first];
    return lt_fail(error, LATENS_INPUT,
                   "%s:%zu: \"%.*s\" may be two columns or one number; add --separator , or "
                   "--decimal ,",
                   input->header.file, record->line,
                   (int)lt_min(record->fields->length, CLI_LONGEST_SHOWN), record->fields->chars);
}

latens_status cli_take_sample(const cli_input *input, size_t line, char separator, lt_arena *arena,
                              cli_sample *sample, latens_error *error)
{
    *sample = sample_with(input, line, separator ? separator : (char)CLI_NO_SEPARATOR, arena);
    const cli_sample whole = *sample;
    for (const char *candidate = "\t;|,"; *candidate && !separator; candidate++) {
        if (!memchr(input->file.next, *candidate, lt_input_size(&input->file)))
            continue;
        cli_sample trial = sample_with(input, line, *candidate, arena);
        if (trial.width > 1 && trial.n_usual > sample->n_usual &&
            (trial.n_usual > 1 || trial.count <= ENOUGH_RECORDS))
            *sample = trial;
    }
    if (!separator && sample->width == 1) {
        cli_sample blanks = sample_with(input, line, CLI_BLANKS, arena);
        if (blanks_divide(&blanks, &whole))
            *sample = blanks;
    }
    if (arena->failed)
        return lt_fail_memory(error);
    bool may_be_decimals = !separator && sample->separator == ',' && sample->width == 2;
    return may_be_decimals ? weigh_commas(sample, &whole, error) : LATENS_OK;
}
