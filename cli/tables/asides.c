/* Rows that look like data and are not: totals, notes, and the header of a second file. */
#include "tables/piece.h"

#include <strings.h>

static const char total[] = "total";
enum { TOTAL_LENGTH = sizeof total - 1 };

static bool holds_times(const cli_header *header, size_t column)
{
    return header->is_date[column] || (header->names && latens_names_times(header->names[column]));
}

/* Among numbers or dates, any text with that word at either end is a total. Among names it may be
 * a name, unless it stands alone or, as in a spreadsheet's subtotal, follows the name above. */
static bool is_total(const cli_row_rules *rules, size_t column, cli_field label, cli_field above)
{
    if (label.length < TOTAL_LENGTH)
        return false;
    const size_t rest = label.length - TOTAL_LENGTH;
    const bool ends = !strncasecmp(label.chars + rest, total, TOTAL_LENGTH);
    if ((!column && rules->layout.is_numbered) || holds_times(&rules->input->header, column))
        return ends || !strncasecmp(label.chars, total, TOTAL_LENGTH);
    return ends && (rest ? cli_fields_agree((cli_field){label.chars, rest - 1, false}, above)
                         : *label.chars == 'T');
}

/* Names of one letter may well be values too. */
static bool repeats_header(const cli_header *header, const cli_field *fields)
{
    bool has_word = false;
    for (size_t i = 0; i < header->n_columns; i++) {
        cli_field field = fields[i];
        const size_t mark = lt_byte_order_mark(field.chars, field.length);
        if (!mark && !cli_field_is(field, header->names[i]))
            return false;
        has_word |= field.length > 1;
    }
    return has_word && header->n_columns > 1;
}

latens_status cli_refuse_aside(const cli_row_rules *rules, const cli_field *fields, cli_field above,
                               latens_error *error)
{
    if (rules->input->header.names && repeats_header(&rules->input->header, fields))
        return lt_fail(error, LATENS_INPUT,
                       "this row repeats the header, as where files were joined; remove it, or if "
                       "both rows are data, add --header no");
    if ((rules->checks_first && is_total(rules, 0, fields[0], above)) ||
        (rules->checks_key && is_total(rules, rules->key, fields[rules->key], above)))
        return lt_fail(error, LATENS_INPUT, "this row is a total, not data; remove it");
    return LATENS_OK;
}

/* These are also ordinary labels, so they count only in a column that is not read. */
static bool names_summary(cli_field label)
{
    static const char *const summaries[] = {"mean", "average", "median", "mittelwert", "moyenne"};
    static const char qualified[] = "total (";
    for (size_t i = 0; i < LT_COUNT(summaries); i++) {
        if (cli_field_spells(label, summaries[i]))
            return true;
    }
    return label.length >= sizeof qualified &&
           !strncasecmp(label.chars, qualified, sizeof qualified - 1);
}

bool cli_may_be_footer(const cli_row_rules *rules, cli_field label, size_t reach)
{
    static const char *const totals[] = {
        "total",         "totals",        "total:", "grand total", "sum",
        "all",           "summe",         "gesamt", "insgesamt",   "gesamtergebnis",
        "total général", "total general", "totale", "totaal"};
    const cli_data_options *options = &rules->input->run->data;
    for (size_t i = 0; i < LT_COUNT(totals); i++) {
        if (cli_field_spells(label, totals[i]))
            return true;
    }
    if (rules->checks_first && names_summary(label))
        return true;
    if (!rules->layout.is_numbered || !reach)
        return false;
    if (!label.length)
        return rules->key == 0;
    /* A short word may be an id, as chromosome X is after 22, but not a time. */
    const bool is_word =
        label.length > 2 ? !cli_has_digit(label) : holds_times(&rules->input->header, 0);
    return !cli_is_missing(label, options, true) && !cli_is_number_or_date(label, options) &&
           (reach == 1 || is_word);
}

/* Whether the command reads the column as data, or as the ids of its sequences. */
static bool is_read(const cli_input *input, size_t column)
{
    bool found = input->request.by && input->by_column == column;
    for (size_t i = 0; i < input->n_selected; i++)
        found |= input->stores[i].column == column;
    return found;
}

void cli_watch_asides(cli_row_rules *rules)
{
    const cli_input *input = rules->input;
    const cli_header *header = &input->header;
    bool reads_numbers = false;
    for (size_t i = 0; i < input->n_selected; i++)
        reads_numbers |= input->stores[i].use == CLI_USE_NUMBERS;
    if (!reads_numbers && header->names && header->n_columns > 1)
        rules->last_name = header->names[header->n_columns - 1];
    rules->checks_first = reads_numbers && !is_read(input, 0);
    rules->checks_key =
        reads_numbers && rules->key && rules->key != SIZE_MAX && !is_read(input, rules->key);
}
