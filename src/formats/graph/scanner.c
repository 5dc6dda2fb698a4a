#include "formats/graph/scanner.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum kind { LETTER, SLASH, BLANK, COMMENT, MARK };
enum { LONGEST_QUOTED = 40 };

lt_scanner lt_scanner_over(const lt_document *document, lt_syntax syntax, latens_error *error)
{
    lt_scanner scanner = {
        .document = document, .at = document->text, .last = document->text, .error = error};
    lt_scanner_set_syntax(&scanner, syntax);
    return scanner;
}

static void set_kinds(lt_scanner *scanner, const char *characters, enum kind kind)
{
    for (const char *c = characters; *c; c++)
        scanner->kinds[(unsigned char)*c] = (uint8_t)(*c == '/' ? SLASH : kind);
}

void lt_scanner_set_syntax(lt_scanner *scanner, lt_syntax syntax)
{
    memset(scanner->kinds, LETTER, sizeof scanner->kinds);
    scanner->kinds[0] = MARK;
    set_kinds(scanner, " \t\n\r\v\f", BLANK);
    set_kinds(scanner, syntax.marks, MARK);
    set_kinds(scanner, syntax.comments, COMMENT);
}

void lt_scanner_free(lt_scanner *scanner)
{
    lt_free(scanner->word.chars);
    scanner->word = (lt_text){0};
}

bool lt_scan_check(lt_scanner *scanner, const char *at, latens_status status)
{
    if (status && !scanner->status) {
        scanner->status = status;
        if (status != LATENS_MEMORY && status != LATENS_CANCELLED)
            lt_document_place(scanner->document, scanner->origin ? scanner->origin : at,
                              scanner->error);
    }
    return !scanner->status;
}

void lt_scan_fail_memory(lt_scanner *scanner)
{
    if (!scanner->status)
        scanner->status = lt_fail_memory(scanner->error);
}

static enum kind kind_at(const lt_scanner *scanner, const char *at)
{
    enum kind kind = scanner->kinds[(unsigned char)*at];
    if (kind == SLASH)
        kind = at[1] == '/' || at[1] == '*' ? COMMENT : LETTER;
    return kind;
}

static const char *word_end(const lt_scanner *scanner, const char *at)
{
    while (kind_at(scanner, at) == LETTER)
        at++;
    return at;
}

char lt_peek(lt_scanner *scanner)
{
    while (!scanner->status) {
        const char *at = scanner->at;
        while (scanner->kinds[(unsigned char)*at] == BLANK)
            at++;
        scanner->at = at;
        if (kind_at(scanner, at) != COMMENT)
            return *at;
        if (at[0] != '/' || at[1] != '*')
            scanner->at += strcspn(at, "\n\r");
        else if (strstr(at + 2, "*/"))
            scanner->at = strstr(at + 2, "*/") + 2;
        else
            lt_scan_fail(scanner, at, "this comment has no */ to end it");
    }
    return 0;
}

void lt_scan_unexpected(lt_scanner *scanner, const char *what)
{
    if (!lt_peek(scanner)) {
        lt_scan_fail(scanner, scanner->at, "expected %s, but the file ends", what);
        return;
    }
    const char *at = scanner->at;
    size_t length = lt_min((size_t)(word_end(scanner, at + 1) - at), LONGEST_QUOTED);
    if (kind_at(scanner, at) != LETTER)
        length = 1;
    lt_scan_fail(scanner, at, "expected %s, but found \"%.*s\"", what, (int)length, at);
}

bool lt_accept(lt_scanner *scanner, char mark)
{
    bool found = lt_peek(scanner) == mark;
    scanner->at += found;
    return found;
}

void lt_expect(lt_scanner *scanner, char mark)
{
    if (!lt_accept(scanner, mark))
        lt_scan_unexpected(scanner, (char[]){'"', mark, '"', '\0'});
}

bool lt_accept_word(lt_scanner *scanner, const char *keyword)
{
    size_t length = strlen(keyword);
    if (!lt_peek(scanner) || lt_compare_folded_start(scanner->at, keyword, length) != 0 ||
        kind_at(scanner, scanner->at + length) == LETTER)
        return false;
    scanner->last = scanner->at;
    scanner->at += length;
    return true;
}

/* The closing quote of the string that opens at `at`, or NULL. */
static const char *string_end(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += at[0] == '\\' && at[1];
    return *at ? at : NULL;
}

static void take_string(lt_scanner *scanner)
{
    static const char escapes[] = "\\\"nrt", meanings[] = "\\\"\n\r\t";
    const char *end = string_end(scanner->at);
    if (!end) {
        lt_scan_fail(scanner, scanner->at, "this string has no closing quote");
        return;
    }
    for (const char *c = scanner->at + 1; c < end; c++) {
        const char *escape = *c == '\\' ? strchr(escapes, c[1]) : NULL;
        lt_text_add(&scanner->word, escape ? &meanings[escape - escapes] : c, 1);
        c += escape != NULL;
    }
    scanner->at = end + 1;
}

/* Takes the string that comes next, or else the bare word that runs up to `end`. */
static const char *take_text(lt_scanner *scanner, const char *end, const char *what)
{
    scanner->last = scanner->at;
    scanner->word.length = 0;
    if (*scanner->at == '"') {
        take_string(scanner);
    } else if (end > scanner->at) {
        lt_text_add(&scanner->word, scanner->at, (size_t)(end - scanner->at));
        scanner->at = end;
    } else {
        lt_scan_unexpected(scanner, what);
    }
    if (scanner->word.failed)
        lt_scan_fail_memory(scanner);
    return scanner->status || !scanner->word.length ? "" : scanner->word.chars;
}

const char *lt_take_name(lt_scanner *scanner, const char *what)
{
    lt_peek(scanner);
    return take_text(scanner, word_end(scanner, scanner->at), what);
}

const char *lt_take_state(lt_scanner *scanner)
{
    lt_peek(scanner);
    const char *end = scanner->at;
    for (size_t depth = 0; *(end = word_end(scanner, end)); end++) {
        if (*end == '(' || *end == '[')
            depth++;
        else if (depth && (*end == ')' || *end == ']'))
            depth--;
        else if (!strchr(depth ? "|, " : "|]", *end))
            break;
    }
    return take_text(scanner, end, "the name of a state");
}

size_t lt_take_count(lt_scanner *scanner, const char *what)
{
    if (!lt_peek(scanner)) {
        lt_scan_unexpected(scanner, what);
        return 0;
    }
    const char *c = scanner->last = scanner->at;
    size_t count = 0;
    for (; *c >= '0' && *c <= '9'; c++)
        count = lt_min(count, SIZE_MAX / 10 - 1) * 10 + (size_t)(*c - '0');
    if (c == scanner->at || kind_at(scanner, c) == LETTER)
        lt_scan_unexpected(scanner, what);
    else if (count > UINT32_MAX)
        lt_scan_check(scanner, scanner->at,
                      lt_fail(scanner->error, LATENS_LIMIT, "%.*s is too large for %s",
                              (int)lt_min((size_t)(c - scanner->at), LONGEST_QUOTED), scanner->at,
                              what));
    scanner->at = c;
    return scanner->status ? 0 : count;
}

/* The log of a number with an exponent, such as 3e-400; NaN for any other word. */
static double log_of_word(const char *word, size_t length)
{
    size_t split = 0;
    while (split < length && word[split] != 'e' && word[split] != 'E')
        split++;
    double digits, exponent;
    if (split == length || !lt_parse_number(word, split, &digits) ||
        !lt_parse_number(word + split + 1, length - split - 1, &exponent))
        return NAN;
    return log(digits) + exponent * M_LN10;
}

double lt_take_weight(lt_scanner *scanner, bool *is_log)
{
    lt_peek(scanner);
    const char *word = scanner->last = scanner->at;
    size_t length = (size_t)(word_end(scanner, word) - word);
    double value;
    if (scanner->status || !lt_parse_number(word, length, &value)) {
        lt_scan_unexpected(scanner, "a number");
        return 0;
    }
    scanner->at += length;
    if (value >= DBL_MIN && value <= DBL_MAX)
        return value;
    double log_value = log_of_word(word, length);
    if (isfinite(log_value) && is_log) {
        *is_log = true;
        return log_value;
    }
    int shown = (int)lt_min(length, LONGEST_QUOTED);
    if (isfinite(log_value) && (value == 0 || isinf(value)))
        lt_scan_fail(scanner, word, "%.*s is beyond the range of a double", shown, word);
    else if (!(value >= 0 && value < INFINITY))
        lt_scan_fail(scanner, word, "the entry is %.*s, but must be finite and not negative", shown,
                     word);
    return fabs(value);
}

/* Every quote after an unclosed one is unclosed too, so only the first searches the whole text. */
static const char *skipped_string_end(lt_scanner *scanner)
{
    if (scanner->unclosed && scanner->at >= scanner->unclosed)
        return NULL;
    const char *end = string_end(scanner->at);
    if (!end)
        scanner->unclosed = scanner->at;
    return end;
}

void lt_skip_to(lt_scanner *scanner, const char *ends)
{
    size_t depth = 0;
    for (char next; (next = lt_peek(scanner)) && (depth || !strchr(ends, next));) {
        const char *quote = next == '"' ? skipped_string_end(scanner) : NULL;
        if (next == '{')
            depth++;
        else if (next == '}' && depth)
            depth--;
        scanner->at = quote ? quote + 1 : scanner->at + 1;
        scanner->at += strcspn(scanner->at, "{};\"/%#");
    }
}
