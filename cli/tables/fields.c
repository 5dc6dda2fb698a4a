#include "tables/fields.h"

#include "base/number.h"

cli_scanner cli_scan_lines(const char *chars, size_t length, bool ended, char separator)
{
    const char *end = chars + length;
    if (!ended) {
        /* The line feed of a last CR may be yet to come. */
        while (end > chars && end[-1] == '\r')
            end--;
        while (end > chars && end[-1] != '\n' && end[-1] != '\r')
            end--;
    }
    return (cli_scanner){.next = chars, .end = end, .separator = separator};
}

const char *cli_scan_quoted(cli_scanner *scanner, const char *quote, cli_field *field)
{
    const char *start = quote + 1, *close = start;
    size_t n_lines = 0;
    for (; close < scanner->end && (*close != '"' || close[1] == '"'); close++) {
        if (!*close)
            return close;
        n_lines += *close == '\n' || (*close == '\r' && close[1] != '\n');
        close += *close == '"';
    }
    if (close >= scanner->end)
        return NULL;
    const char *after = close + 1;
    while (!cli_ends_field(*after, scanner->separator) &&
           cli_is_padding(*after, scanner->separator))
        after++;
    if (!cli_ends_field(*after, scanner->separator))
        return quote;
    *field = (cli_field){start, (size_t)(close - start), true};
    scanner->line += n_lines;
    return after;
}

bool cli_is_formula(const char *chars, size_t length)
{
    while (length && *chars == '\'') {
        chars++;
        length--;
    }
    if (length < 2)
        return false;
    double value;
    bool is_signed = *chars == '+' || *chars == '-';
    return is_signed ? !lt_parse_number(chars, length, &value)
                     : *chars == '=' || *chars == '@' || *chars == '\t' || *chars == '\r';
}

size_t cli_unquote(cli_field field, char *out)
{
    size_t length = 0;
    size_t first =
        field.length && *field.chars == '\'' && cli_is_formula(field.chars, field.length);
    if (!field.quoted) {
        memcpy(out, field.chars + first, field.length - first);
        return field.length - first;
    }
    for (size_t i = first; i < field.length; i += field.chars[i] == '"' ? 2 : 1)
        out[length++] = field.chars[i];
    return length;
}
