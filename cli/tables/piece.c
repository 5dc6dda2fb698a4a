#include "tables/piece.h"

#include "base/number.h"
#include "data/table.h"

#include <math.h>
#include <stdio.h>

static latens_status refuse(const cli_input *input, size_t column, cli_field field, const char *why,
                            latens_error *error)
{
    const char *name = input->header.names ? input->header.names[column] : NULL;
    lt_column_title title = lt_title_of(&(latens_column){.name = name});
    if (!name && input->header.n_columns > 1)
        snprintf(title.chars, sizeof title.chars, "column %zu", column);
    return lt_fail(error, LATENS_INPUT, "%s is \"%.*s%s\", %s", title.chars,
                   (int)lt_min(field.length, CLI_LONGEST_SHOWN), field.chars,
                   field.length > CLI_LONGEST_SHOWN ? "..." : "", why);
}

/* For text that is no number, and that --missing would lose. NULL for other text. */
static const char *advice_for(cli_field field)
{
    static const char *const signs[] = {"%", "$", "€", "£", "¥", "("};
    for (size_t i = 0; i < LT_COUNT(signs) && cli_has_digit(field); i++) {
        if (memmem(field.chars, field.length, signs[i], strlen(signs[i])))
            return "but a plain number is needed; save the column without %, currency signs or "
                   "brackets";
    }
    return cli_field_spells(field, "yes") || cli_field_spells(field, "no")
               ? "but a number is needed; write yes and no as 1 and 0, or take them as categorical"
               : NULL;
}

static latens_status read_quantity(const cli_row_rules *rules, const cli_store *store,
                                   cli_field field, double *value, latens_error *error)
{
    const cli_input *input = rules->input;
    const cli_data_options *options = &input->run->data;
    lt_date_ways ways = input->date_ways[store->column];
    bool is_date = store->use == CLI_USE_TIMES && ways;
    ways = ways == 1U << LT_YEAR_FIRST ? LT_ANY_WAY : ways;
    field = cli_trimmed(field);
    lt_reading reading = is_date
                             ? cli_read_time(field, options, &ways, value)
                             : cli_read_number(field, rules->layout.marks[store->column], value);
    if ((reading != LT_READ || options->missing.count) && cli_is_missing(field, options, true)) {
        *value = NAN;
        return LATENS_OK;
    }
    if (reading == LT_READ)
        return LATENS_OK;
    const char *why =
        "but a number is needed; if that marks a missing value, name it with --missing";
    if (reading == LT_AMBIGUOUS)
        why = is_date ? "where the day or the month may come first; add --date-format %d/%m/%Y or "
                        "the like"
                      : "where the mark may set off decimals or thousands; add --decimal . or "
                        "--decimal ,";
    else if (store->use == CLI_USE_TIMES)
        why = is_date
                  ? "but a date like those above is needed, with all of its year; see --date-format"
                  : "but a number or a date is needed; see --date-format";
    else if (cli_read_number(field, CLI_MARK_UNKNOWN, value) != LT_UNREADABLE)
        why = "but the file has another decimal mark; see --decimal";
    else if (advice_for(field))
        why = advice_for(field);
    return refuse(input, store->column, field, why, error);
}

LT_INLINE bool read_plain_number(cli_field field, cli_mark mark, double *value)
{
    if (field.length - 1 < 2) {
        unsigned first = (unsigned)field.chars[0] - '0';
        unsigned last = (unsigned)field.chars[field.length - 1] - '0';
        *value = last + first * 10 * (unsigned)(field.length - 1);
        if (first < 10 && last < 10)
            return true;
    }
    return (mark == CLI_MARK_POINT || mark == CLI_MARK_LIKELY_POINT) &&
           lt_parse_number(field.chars, field.length, value);
}

LT_INLINE double time_of(const cli_row_rules *rules, cli_store *store, cli_field field)
{
    const cli_input *input = rules->input;
    double value;
    lt_date date;
    if (field.quoted)
        field = cli_trimmed(field);
    if (!input->date_ways[store->column])
        return read_plain_number(field, rules->layout.marks[store->column], &value) ? value : NAN;
    if (!input->run->data.date_format)
        return lt_read_next_date(&store->last_day, field.chars, field.length, store->way);
    return cli_read_date(field, &input->run->data, &date) ? date.days[store->way] : NAN;
}

/* FNV-1a, in the bits that a double holds; NaN for an empty field. */
static double hash_of(cli_field field)
{
    if (!field.length)
        return NAN;
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < field.length; i++)
        hash = (hash ^ (unsigned char)field.chars[i]) * 0x100000001b3;
    return (double)(int64_t)(hash >> 11);
}

LT_INLINE latens_status store_label(const cli_row_rules *rules, cli_piece *piece, cli_store *store,
                                    cli_field field)
{
    if (field.quoted || *field.chars == '\'') {
        if (!cli_make_room(&piece->scratch, field.length + 1))
            return lt_fail_memory(&piece->error);
        field = (cli_field){piece->scratch.chars, cli_unquote(field, piece->scratch.chars), false};
    }
    if (!field.length && store->use == CLI_USE_IDS)
        return refuse(rules->input, store->column, field, "but --by needs an id in every row",
                      &piece->error);
    int32_t label = cli_labels_add(&store->labels, field.chars, field.length);
    ((int32_t *)store->values)[piece->n_rows] = label;
    return label < 0 ? lt_fail_memory(&piece->error) : LATENS_OK;
}

/* Member by member: one wide load of what was just stored in parts would stall. */
LT_INLINE cli_field stored_field(const cli_piece *piece, size_t column)
{
    const volatile cli_field *stored = &piece->fields[column];
    return (cli_field){stored->chars, stored->length, stored->quoted};
}

LT_INLINE latens_status store_row(const cli_row_rules *rules, cli_piece *piece)
{
    const cli_input *input = rules->input;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < input->n_stores && !status; i++) {
        cli_store *store = &piece->stores[i];
        cli_field field = stored_field(piece, store->column);
        if (store->use == CLI_USE_LABELS || store->use == CLI_USE_IDS) {
            status = store_label(rules, piece, store, field);
        } else if (store->use == CLI_USE_TEXT) {
            lt_text *text = &store->chars;
            if (!cli_make_room(text, field.length + 1))
                return lt_fail_memory(&piece->error);
            ((size_t *)store->values)[piece->n_rows] = text->length;
            text->length += cli_unquote(field, text->chars + text->length);
            text->chars[text->length++] = '\0';
        } else if (store->use >= CLI_USE_ORDER) {
            ((double *)store->values)[piece->n_rows] =
                store->use == CLI_USE_ORDER ? time_of(rules, store, field) : hash_of(field);
        } else {
            double *value = (double *)store->values + piece->n_rows;
            if (input->run->data.missing.count ||
                (store->use == CLI_USE_TIMES && input->date_ways[store->column]) ||
                !read_plain_number(field, rules->layout.marks[store->column], value))
                status = read_quantity(rules, store, field, value, &piece->error);
        }
    }
    return status;
}

typedef struct row_shape {
    size_t n_fields, reach; /* as in cli_record */
    cli_stop stop;
} row_shape;

/* `fields` has room for one more than n_columns. */
LT_INLINE row_shape split_row(cli_scanner *scanner, cli_field *fields, size_t n_columns)
{
    row_shape shape = {0};
    do {
        cli_field *field = &fields[lt_min(shape.n_fields++, n_columns)];
        shape.stop = cli_next_field(scanner, field);
        shape.reach = field->length ? shape.n_fields : shape.reach;
    } while (shape.stop == CLI_AT_SEPARATOR);
    return shape;
}

static latens_status refuse_shape(const cli_row_rules *rules, row_shape shape, latens_error *error)
{
    const cli_header *header = &rules->input->header;
    if (shape.stop == CLI_AT_ZERO)
        return lt_fail(error, LATENS_INPUT,
                       "there is a zero byte, so the file is damaged or not text");
    return lt_fail(error, LATENS_INPUT,
                   "this row has %zu field%s, but the %s has %zu; mend it, or see --separator and "
                   "--skip",
                   shape.n_fields, shape.n_fields == 1 ? "" : "s",
                   header->names ? "header" : "first row", header->n_columns);
}

static bool is_all_missing(const cli_input *input, const cli_field *fields)
{
    for (size_t i = 0; i < input->header.n_columns; i++) {
        if (!cli_is_missing(fields[i], &input->run->data, true))
            return false;
    }
    return true;
}

static cli_emptiness judge_empty(const cli_row_rules *rules, cli_piece *piece, row_shape shape)
{
    size_t n_columns = rules->input->header.n_columns;
    /* "" is how pandas writes a missing value in a table of one column. */
    cli_emptiness meaning = n_columns == 1 && shape.n_fields == 1 && piece->fields->quoted
                                ? CLI_MISSING_ROW
                            : shape.n_fields == 1 ? rules->empty_line
                                                  : rules->empty_cells;
    for (size_t i = 0; i < n_columns; i++)
        piece->fields[i] = (cli_field){.chars = ""};
    return meaning;
}

/* Makes room for the next row, and notes its line. */
LT_INLINE bool start_row(cli_piece *piece, size_t n_stores, size_t line)
{
    /* The room doubles, as a piece of a wide table has few rows. */
    for (size_t i = 0; !(piece->n_rows & (piece->n_rows - 1)) && i < n_stores; i++) {
        if (!cli_store_reserve(&piece->stores[i], 2 * piece->n_rows))
            return false;
    }
    size_t count = piece->n_lines;
    if (count && line - piece->lines[count - 1].line == piece->n_rows - piece->lines[count - 1].row)
        return true;
    if (!lt_reserve(&piece->lines, &piece->lines_capacity, count + 1, sizeof *piece->lines))
        return false;
    piece->lines[piece->n_lines++] = (cli_line_mark){piece->n_rows, line};
    return true;
}

/* Most ids and dates start and end with digits, which lack the bit 0x40 of letters. */
LT_INLINE bool may_be_total(cli_field label)
{
    if (!label.length)
        return false;
    const int first = label.chars[0] | 0x20, last = label.chars[label.length - 1] | 0x20;
    return (first | last) & 0x40 && (first == 't' || last == 'l');
}

/* A quick test of the later columns. A header among numbers needs none, as it fails to be read. */
LT_INLINE bool may_be_aside(const cli_row_rules *rules, const cli_piece *piece, size_t n_columns)
{
    if (rules->checks_key && may_be_total(stored_field(piece, rules->key)))
        return true;
    return rules->last_name && *stored_field(piece, n_columns - 1).chars == *rules->last_name;
}

LT_INLINE bool is_commented_out(const cli_row_rules *rules, const cli_field *first)
{
    return *first->chars == '#' && rules->layout.is_numbered && first->length && !first->quoted &&
           !cli_is_missing(*first, &rules->input->run->data, true);
}

static latens_status parse_rows(const cli_row_rules *rules, cli_piece *piece)
{
    size_t n_columns = rules->input->header.n_columns;
    cli_field label = {.chars = ""}, above = label;
    size_t last_line = 0, last_reach = 0;
    const bool checks_first = rules->checks_first,
               checks_more = rules->checks_key || rules->last_name;
    for (cli_scanner scanner = piece->scanner; scanner.next < piece->stop;
         piece->scanner.next = scanner.next, piece->scanner.line = scanner.line) {
        size_t line = scanner.line;
        row_shape shape = split_row(&scanner, piece->fields, n_columns);
        if (shape.stop == CLI_IN_QUOTES) {
            piece->in_quotes = true;
            break;
        }
        if (is_commented_out(rules, piece->fields))
            return lt_fail(
                &piece->error, LATENS_INPUT,
                "this row starts with #, but comments may only stand above the table; remove it");
        if (shape.stop == CLI_AT_ZERO || shape.reach > n_columns ||
            (shape.reach && shape.n_fields < n_columns))
            return refuse_shape(rules, shape, &piece->error);
        if (!shape.reach || (rules->key != SIZE_MAX && !piece->fields[rules->key].length &&
                             is_all_missing(rules->input, piece->fields))) {
            cli_emptiness meaning = judge_empty(rules, piece, shape);
            if (meaning == CLI_DOUBTFUL_ROW)
                piece->doubtful_line = lt_min(piece->doubtful_line, line);
            if (meaning != CLI_MISSING_ROW)
                continue;
        }
        if (piece->doubtful_line != SIZE_MAX) {
            piece->row_follows_doubt = true;
            break;
        }
        if (!start_row(piece, rules->input->n_stores, line))
            return lt_fail_memory(&piece->error);
        latens_status status = store_row(rules, piece);
        above = label;
        label = stored_field(piece, 0);
        if (__builtin_expect(status || (checks_first && may_be_total(label)) ||
                                 (checks_more && may_be_aside(rules, piece, n_columns)),
                             0)) {
            if (status != LATENS_MEMORY &&
                cli_refuse_aside(rules, piece->fields, above, &piece->error))
                return LATENS_INPUT;
            if (status)
                return status;
        }
        last_line = line;
        last_reach = shape.reach;
        piece->n_rows++;
    }
    if (n_columns > 1 && (piece->n_rows == 1 || !cli_fields_agree(label, above)) &&
        cli_may_be_footer(rules, label, last_reach))
        piece->footer_line = last_line;
    return LATENS_OK;
}

void cli_parse_piece(const cli_row_rules *rules, cli_piece *piece)
{
    piece->n_rows = piece->n_lines = 0;
    piece->doubtful_line = piece->footer_line = SIZE_MAX;
    piece->row_follows_doubt = piece->in_quotes = false;
    for (size_t i = 0; i < rules->input->n_stores; i++) {
        piece->stores[i].chars.length = 0;
        cli_labels_free(&piece->stores[i].labels);
    }
    piece->status = parse_rows(rules, piece);
}
