/* Cutting delimited text into fields: RFC 4180, with any line ending and without the spaces around
 * a field. A quote that does not enclose a whole field is an ordinary character. */
#ifndef CLI_TABLES_FIELDS_H
#define CLI_TABLES_FIELDS_H

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* Separators with a meaning of their own. */
enum { CLI_BLANKS = ' ', CLI_NO_SEPARATOR = '\n' };
enum { CLI_LONGEST_ROW = 1 << 26, CLI_LONGEST_SHOWN = 60 /* of a field, in a message */ };

typedef struct cli_field {
    const char *chars;
    size_t length;
    bool quoted; /* any quote in it is then doubled */
} cli_field;

typedef struct cli_scanner {
    const char *next;
    const char *end; /* after a line ending, or at the zero byte that follows the file */
    size_t line;     /* that of `next` */
    char separator;
} cli_scanner;

typedef enum cli_stop { CLI_AT_SEPARATOR, CLI_AT_LINE_END, CLI_IN_QUOTES, CLI_AT_ZERO } cli_stop;

/* A scanner over the whole lines among `length` bytes, which are all there are if `ended`. */
cli_scanner cli_scan_lines(const char *chars, size_t length, bool ended, char separator);

/* For cli_next_field: reads from an opening quote, and returns what follows the field. That is
 * `quote` itself if the field is not a quoted one, and NULL if the quote is still open. */
const char *cli_scan_quoted(cli_scanner *scanner, const char *quote, cli_field *field);

/* Writes the field's own text, which is never longer, and returns its length. */
size_t cli_unquote(cli_field field, char *out);

/* Whether a spreadsheet would run the text as a formula. Writing puts an apostrophe before such
 * text, and cli_unquote takes it off. */
bool cli_is_formula(const char *chars, size_t length);

/* Where `room` more bytes may be written, or NULL for lack of memory. */
LT_INLINE char *cli_make_room(lt_text *text, size_t room)
{
    if (text->length + room > text->capacity &&
        !lt_reserve(&text->chars, &text->capacity, text->length + room, 1))
        text->failed = true;
    return text->failed ? NULL : text->chars + text->length;
}

LT_INLINE bool cli_is_padding(char byte, char separator)
{
    return byte == ' ' || (byte == '\t' && separator != '\t');
}

/* The next separator or control character up to CR. */
LT_INLINE const char *cli_find_stop(const char *next, const char *end, char separator)
{
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word; end - next >= 8; next += 8) {
        memcpy(&word, next, 8);
        uint64_t differences = word ^ ones * (uint8_t)separator;
        uint64_t stops =
            ((word - ones * ('\r' + 1)) & ~word) | ((differences - ones) & ~differences);
        if (stops & ones << 7)
            return next + __builtin_ctzll(stops & ones << 7) / 8;
    }
    while ((unsigned char)*next > '\r' && *next != separator)
        next++;
    return next;
}

LT_INLINE bool cli_ends_field(char byte, char separator)
{
    return byte == '\n' || byte == separator || byte == '\r' || !byte ||
           (byte == '\t' && separator == CLI_BLANKS);
}

LT_INLINE cli_stop cli_pass_stop(cli_scanner *scanner, const char *next)
{
    while (scanner->separator == CLI_BLANKS && cli_is_padding(*next, CLI_BLANKS) &&
           cli_ends_field(next[1], CLI_BLANKS))
        next++;
    scanner->next = next + 1;
    if (*next == '\r') {
        /* CR CR LF is what a second conversion makes of CR LF. */
        scanner->next += next[1] == '\n' ? 1 : next[1] == '\r' && next[2] == '\n' ? 2 : 0;
    } else if (!*next) {
        scanner->next = next;
        if (next != scanner->end)
            return CLI_AT_ZERO;
    } else if (*next != '\n') {
        return CLI_AT_SEPARATOR;
    }
    scanner->line++;
    return CLI_AT_LINE_END;
}

/* At the start of a row, `next` must be before `end`. */
LT_INLINE cli_stop cli_next_field(cli_scanner *scanner, cli_field *field)
{
    const char *start = scanner->next;
    char separator = scanner->separator;
    if ((unsigned char)*start <= '"') {
        while (cli_is_padding(*start, separator))
            start++;
        cli_scanner moved = *scanner;
        cli_field quoted = {start, 0, true};
        const char *after = *start == '"' ? cli_scan_quoted(&moved, start, &quoted) : start;
        if (after != start) {
            *field = quoted;
            scanner->line = moved.line;
            return after ? cli_pass_stop(scanner, after) : CLI_IN_QUOTES;
        }
    }
    const char *stop = cli_find_stop(start, scanner->end, separator);
    while (!cli_ends_field(*stop, separator))
        stop = cli_find_stop(stop + 1, scanner->end, separator);
    const char *last = stop;
    while (last > start && cli_is_padding(last[-1], separator))
        last--;
    *field = (cli_field){start, (size_t)(last - start), false};
    return cli_pass_stop(scanner, stop);
}

#endif
