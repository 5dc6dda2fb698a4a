#include "tables/layout.h"

#include "tables/sample.h"

#include <math.h>
#include <strings.h>

enum { SAMPLE_BYTES = 1 << 18, SAMPLE_LINES = 4, ENOUGH_NUMBERS = 20 };

/* strptime passes over weeks in silence, unless they come with a weekday. */
static void check_spellings(cli_run *run)
{
    const char *decimal = run->data.decimal, *format = run->data.date_format;
    bool has_weekday = false, has_week = false;
    for (const char *c = format; c && (c = strchr(c, '%')) && c[1]; c += 2) {
        has_weekday |= strchr("aAuw", c[1]) != NULL;
        has_week |= c[1] == 'U' || c[1] == 'W';
        if (strchr("GgV", c[1]))
            cli_wrong_usage(
                run, "--date-format takes no %%%c; weeks such as 2024-W05 need no option", c[1]);
    }
    if (has_week && !has_weekday)
        cli_wrong_usage(
            run,
            "--date-format needs a weekday beside a week; weeks such as 2024-W05 need no option");
    if (decimal && strcmp(decimal, ".") != 0 && strcmp(decimal, ",") != 0)
        cli_wrong_usage(run, "--decimal is . or , not \"%s\"", decimal);
}

static char given_separator(cli_run *run)
{
    const char *word = run->data.separator;
    if (!word)
        return 0;
    if (!strcmp(word, "tab") || !strcmp(word, "\\t"))
        return '\t';
    if (!strcmp(word, "space"))
        return CLI_BLANKS;
    if (!strcmp(word, "none"))
        return CLI_NO_SEPARATOR;
    if (strlen(word) != 1 || strchr("\"\r\n", *word))
        cli_wrong_usage(run, "--separator is one character, tab, space or none, not \"%s\"", word);
    return *word;
}

static latens_status skip_line(lt_input *file, latens_error *error)
{
    for (;;) {
        file->next += strcspn(file->next, "\r\n");
        bool found = file->next < file->end;
        latens_status status = lt_input_fill(file, 2, error);
        if (status || !lt_input_size(file))
            return status;
        char byte = *file->next;
        file->next += found ? 1 + (byte == '\r' && file->next[1] == '\n') : 0;
        if (found && byte)
            return LATENS_OK;
    }
}

/* Makes the window hold a few lines, however long. */
static latens_status fill_sample(lt_input *file, latens_error *error)
{
    for (size_t wanted = SAMPLE_BYTES;; wanted *= 2) {
        latens_status status = lt_input_fill(file, wanted, error);
        size_t n_lines = 0;
        for (const char *next = file->next; next < file->end && n_lines < SAMPLE_LINES; n_lines++)
            next += strcspn(next, "\r\n") + 1;
        if (status || file->ended || n_lines == SAMPLE_LINES)
            return status;
        if (wanted >= CLI_LONGEST_ROW)
            return n_lines > 1 ? LATENS_OK
                               : lt_fail(error, LATENS_LIMIT, "%s: a row is over %d MiB long",
                                         file->name, CLI_LONGEST_ROW >> 20);
    }
}

/* Such as "track type=bedGraph", which stands above the rows for a genome browser. */
static bool is_browser_line(const char *line)
{
    const size_t length = strcspn(line, "\r\n");
    return !strncmp(line, "browser position ", 17) || !strncmp(line, "browser hide ", 13) ||
           (!strncmp(line, "track", 5) && (line[5] == ' ' || line[5] == '\t') &&
            memchr(line, '=', length));
}

/* A name after "@", the bases, "+", and a quality for each base. */
static bool is_fastq(const char *text)
{
    const char *lines[4];
    size_t lengths[4];
    for (size_t i = 0; i < LT_COUNT(lines); i++) {
        lines[i] = text;
        lengths[i] = strcspn(text, "\r\n");
        text += lengths[i];
        text += strspn(text, "\r\n");
    }
    return *lines[0] == '@' && *lines[2] == '+' && lengths[1] > 1 && lengths[1] == lengths[3];
}

/* Moves past the byte-order mark, the lines of --skip, a spreadsheet's line "sep=;", and those of a
 * genome browser. */
static latens_status skip_preamble(cli_input *input, cli_layout *layout, latens_error *error)
{
    lt_input *file = &input->file;
    if (memchr(file->next, 0, lt_input_size(file)))
        return lt_fail(error, LATENS_INPUT,
                       "%s is not UTF-8 text, .npy or FASTA; save it as CSV in UTF-8", file->name);
    file->next += lt_byte_order_mark(file->next, lt_input_size(file));
    if (!layout->separator && is_fastq(file->next))
        return lt_fail(error, LATENS_INPUT,
                       "%s seems to be FASTQ; convert it to FASTA, or if it is a table, give "
                       "--separator",
                       file->name);
    size_t n_lines = input->run->data.skip;
    if (!strncasecmp(file->next, "sep=", 4) && file->next[4] && strchr("\r\n", file->next[5])) {
        layout->separator = layout->separator ? layout->separator : file->next[4];
        n_lines = lt_max(n_lines, 1);
    }
    latens_status status = LATENS_OK;
    for (; (layout->line <= n_lines || is_browser_line(file->next)) && !status &&
           (lt_input_size(file) || !file->ended);
         layout->line++)
        status = skip_line(file, error);
    return status ? status : fill_sample(file, error);
}

/* Spreadsheets add columns with neither a name nor values. */
static size_t count_columns(const cli_sample *sample, cli_start start)
{
    const cli_record *first = &sample->records[start.record];
    size_t count = first->reach;
    for (size_t i = start.record; i < sample->count; i++)
        count = lt_max(count, lt_min(sample->records[i].reach, first->n_fields));
    return count;
}

static void read_names(cli_input *input, const cli_record *record)
{
    lt_arena *arena = &input->run->arena;
    const char **names = LT_NEW(arena, const char *, input->header.n_columns);
    for (size_t i = 0; i < input->header.n_columns && !arena->failed; i++) {
        cli_field field = cli_trimmed(record->fields[i]);
        char *name = LT_ZEROED(arena, char, field.length + 1);
        if (name)
            cli_unquote(field, name);
        names[i] = name;
    }
    input->header.names = names;
}

/* The ways that read all of a column's first dates, or 0 if it does not start with one. Where those
 * agree, the last stands for all. */
static lt_date_ways find_date_ways(const cli_sample *data, size_t column)
{
    const cli_data_options *options = &data->input->run->data;
    lt_date_ways ways = LT_ANY_WAY;
    bool any = false, differ = false;
    for (const cli_record *record = data->records; record < data->records + data->count; record++) {
        lt_date date;
        if (column >= record->reach)
            continue;
        if (!cli_read_date(cli_trimmed(record->fields[column]), options, &date)) {
            if (!any && !cli_is_missing(record->fields[column], options, true))
                return 0;
            continue;
        }
        lt_date_ways fitting = 0;
        for (size_t i = 0; i < LATENS_DATE_WAYS; i++) {
            fitting |= isfinite(date.days[i]) ? 1U << i : 0;
            differ |= date.days[i] != date.days[0];
        }
        ways = ways & fitting ? ways & fitting : ways;
        any = true;
    }
    return !any ? 0 : differ ? ways : 1U << LT_YEAR_FIRST;
}

static void note_unread_dates(const cli_sample *data, size_t column)
{
    const cli_input *input = data->input;
    const char *name = input->header.names ? input->header.names[column] : "";
    if (!input->request.is_series || input->request.checks_own_times ||
        input->run->data.any_order || !data->count || column >= data->records->reach)
        return;
    cli_field first = data->records->fields[column];
    if (!input->date_ways[column] && latens_is_unread_time(name, first.chars, first.length) &&
        !cli_is_quantity(data, first) && !cli_is_missing(first, &input->run->data, true))
        cli_note(input->run,
                 "latens: %s:%zu: \"%.*s\" is not read as a date, so its column's order is not "
                 "checked; see --date-format",
                 input->header.file, data->records->line,
                 (int)lt_min(first.length, CLI_LONGEST_SHOWN), first.chars);
}

static bool is_numbered(const cli_sample *data)
{
    size_t count = lt_min((data->count + 1) / 2, ENOUGH_NUMBERS);
    for (size_t i = 0; i < count; i++) {
        cli_field field = data->records[i].fields[0];
        if (!cli_is_quantity(data, field) && !(i && field.length && *field.chars == '#'))
            return false;
    }
    return count && data->input->header.n_columns > 1;
}

static void note_start(const cli_input *input, cli_start start, const cli_layout *layout,
                       size_t line)
{
    const cli_header *header = &input->header;
    if (start.record)
        cli_note(input->run, "latens: %s: the table starts on line %zu", header->file, line);
    if (layout->name_is_guess)
        cli_note(input->run,
                 "latens: %s:%zu: \"%s\" is read as the column's name; if it is a value, "
                 "add --header no",
                 header->file, line, header->names[0]);
}

/* Gives the rows' names a column without a name, as R's write.csv does. */
static latens_status add_first_name(cli_sample *sample, lt_arena *arena, latens_error *error)
{
    cli_record *header = sample->records;
    cli_field *fields = LT_NEW(arena, cli_field, header->n_fields + 1);
    if (!fields)
        return lt_fail_memory(error);
    fields[0] = (cli_field){.chars = ""};
    memcpy(fields + 1, header->fields, header->n_fields * sizeof *fields);
    header->fields = fields;
    header->reach = ++header->n_fields;
    sample->n_usual = sample->count;
    cli_note(
        sample->input->run,
        "latens: %s: the header is one name short, so the first column is read as R's row names",
        sample->input->header.file);
    return LATENS_OK;
}

static latens_status read_table_start(cli_input *input, cli_layout *layout, lt_arena *scratch,
                                      latens_error *error)
{
    cli_sample sample;
    cli_start start;
    latens_status status =
        cli_take_sample(input, layout->line, layout->separator, scratch, &sample, error);
    if (!status && !sample.count)
        return lt_fail(error, LATENS_INPUT,
                       strchr(input->file.next, '"') ? "%s: the first row has an open quote"
                                                     : "%s is empty",
                       input->header.file);
    if (!status && input->run->data.header != CLI_HEADER_NO && cli_lacks_first_name(&sample, 0))
        status = add_first_name(&sample, scratch, error);
    if (status || (status = cli_find_start(&sample, scratch, &start, error)) ||
        (status = cli_weigh_start(&sample, start, error)))
        return status;
    size_t n_columns = input->header.n_columns = count_columns(&sample, start);
    const cli_record *first = &sample.records[start.record];
    if (start.is_header)
        read_names(input, first);
    layout->separator = sample.separator;
    layout->marks = LT_NEW(&input->run->arena, cli_mark, n_columns);
    input->date_ways = LT_NEW(&input->run->arena, lt_date_ways, n_columns);
    unsigned *shown = LT_NEW(scratch, unsigned, n_columns);
    if (!shown || input->run->arena.failed)
        return lt_fail_memory(error);
    layout->name_is_guess = start.is_guess && start.is_above_text;
    note_start(input, start, layout, first->line);

    size_t n_above = start.record + start.is_header;
    if (n_above) {
        cli_scanner scanner = sample.records[n_above - 1].after;
        /* The empty lines below a title belong to it. */
        for (cli_field field; !start.is_header && scanner.line < first->line;)
            cli_next_field(&scanner, &field);
        input->file.next = scanner.next;
        layout->line = scanner.line;
    }
    sample.records += n_above;
    sample.count -= n_above;
    layout->is_numbered = is_numbered(&sample);
    cli_find_marks(&sample, layout->marks, shown);
    for (size_t i = 0; i < n_columns; i++) {
        input->date_ways[i] = find_date_ways(&sample, i);
        note_unread_dates(&sample, i);
    }
    input->stacked_ids = cli_find_stacked_ids(&sample);
    return LATENS_OK;
}

latens_status cli_read_layout(cli_input *input, cli_layout *layout, latens_error *error)
{
    check_spellings(input->run);
    *layout = (cli_layout){.separator = given_separator(input->run), .line = 1};
    lt_arena scratch = {0};
    latens_status status = skip_preamble(input, layout, error);
    if (!status)
        status = read_table_start(input, layout, &scratch, error);
    lt_arena_free(&scratch);
    return status;
}
