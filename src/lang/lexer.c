#include "lang/lexer.h"

#include "base/date.h"
#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

typedef struct {
    lang_compiler *compiler;
    const char *text;
    uint32_t at;
    size_t open_brackets;
    LIST(lang_token) tokens;
    LIST(const char *) names;
    uint32_t *table; /* open addressing; symbol + 1, or 0 where empty */
    size_t table_size;
} lexer;

typedef struct {
    const char *text;
    token_kind kind;
    const char *mend; /* for the signs of other languages */
} spelling;

/* Longer signs stand before their own beginnings. */
static const spelling signs[] = {
    {"**", TOKEN_END, "write \"^\" for a power"},
    {"&", TOKEN_END, "write \"and\""},
    {"|", TOKEN_END, "write \"or\""},
    {"//", TOKEN_END, "a comment starts with \"#\", and floor(a / b) divides whole numbers"},
    {"%*%", TOKEN_END, "write \"@\" for a matrix product"},
    {"+=", TOKEN_END, "write \"x = x + ...\""},
    {"-=", TOKEN_END, "write \"x = x - ...\""},
    {"\"", TOKEN_END, "an unusual name goes in `backquotes`"},
    {"'", TOKEN_END, "an unusual name goes in `backquotes`"},
    {"?", TOKEN_END, "write \"if c then a else b\""},
    {"\xE2\x88\x92", TOKEN_END, "write the plain minus sign, \"-\""},
    {"\xC2\xA0", TOKEN_END, "it is a no-break space; write a plain one"},
    {"<=", TOKEN_LESS_EQUAL, NULL},
    {">=", TOKEN_GREATER_EQUAL, NULL},
    {"==", TOKEN_EQUAL, NULL},
    {"!=", TOKEN_NOT_EQUAL, NULL},
    {"!", TOKEN_END, "write \"not\""},
    {"(", TOKEN_OPEN_PAREN, NULL},
    {")", TOKEN_CLOSE_PAREN, NULL},
    {"[", TOKEN_OPEN_BRACKET, NULL},
    {"]", TOKEN_CLOSE_BRACKET, NULL},
    {"{", TOKEN_OPEN_BRACE, NULL},
    {"}", TOKEN_CLOSE_BRACE, NULL},
    {",", TOKEN_COMMA, NULL},
    {";", TOKEN_SEMICOLON, NULL},
    {".", TOKEN_DOT, NULL},
    {"=", TOKEN_ASSIGN, NULL},
    {"~", TOKEN_TILDE, NULL},
    {"^", TOKEN_CARET, NULL},
    {"*", TOKEN_STAR, NULL},
    {"/", TOKEN_SLASH, NULL},
    {"%", TOKEN_PERCENT, NULL},
    {"@", TOKEN_AT, NULL},
    {"+", TOKEN_PLUS, NULL},
    {"-", TOKEN_MINUS, NULL},
    {"<", TOKEN_LESS, NULL},
    {">", TOKEN_GREATER, NULL},
};

static const spelling reserved_words[] = {
    {"not", TOKEN_NOT, NULL}, {"and", TOKEN_AND, NULL},   {"or", TOKEN_OR, NULL},
    {"if", TOKEN_IF, NULL},   {"then", TOKEN_THEN, NULL}, {"else", TOKEN_ELSE, NULL},
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* The bytes of a letter at `text`, or 0. Beyond ASCII all are letters but for the blocks of signs
 * and spaces: U+0080 to U+00BF, the times and division signs, and U+2000 to U+2FFF less the
 * subscripts. */
static uint32_t letter_length(const char *text)
{
    unsigned char lead = (unsigned char)text[0];
    if (lead < 0x80)
        return lead == '_' || ((lead | 0x20) >= 'a' && (lead | 0x20) <= 'z');
    unsigned char second = (unsigned char)text[1];
    bool is_sign = lead == 0xC2 || (lead == 0xC3 && (second == 0x97 || second == 0xB7)) ||
                   (lead == 0xE2 && second != 0x82);
    return is_sign ? 0 : (uint32_t)lt_character_length(text);
}

static uint32_t *find_slot(const lexer *lex, const char *name, size_t length)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)name[i]) * 16777619U;
    for (size_t at = hash;; at++) {
        uint32_t *slot = &lex->table[at % lex->table_size];
        if (!*slot)
            return slot;
        const char *other = lex->names.items[*slot - 1];
        if (strncmp(other, name, length) == 0 && !other[length])
            return slot;
    }
}

static lang_symbol intern(lexer *lex, lang_span span)
{
    const char *name = lex->text + span.start;
    size_t length = span.end - span.start;
    if (length > LANG_MOST_NAME)
        lt_compiler_refuse(lex->compiler, span, "a name may have at most %d bytes", LANG_MOST_NAME);
    uint32_t *slot = find_slot(lex, name, length);
    if (!*slot) {
        const char *kept = memcpy(KEPT(lex->compiler, char, length + 1), name, length);
        LIST_ADD(lex->compiler, lex->names, kept);
        *slot = (uint32_t)lex->names.count;
    }
    return *slot - 1;
}

static lang_token read_word(lexer *lex)
{
    lang_span span = {lex->at, lex->at};
    for (uint32_t length = 1; length; span.end += length)
        length = is_digit(lex->text[span.end]) ? 1 : letter_length(lex->text + span.end);
    size_t length = span.end - span.start;
    for (size_t i = 0; i < LT_COUNT(reserved_words); i++) {
        const char *word = reserved_words[i].text;
        if (strncmp(word, lex->text + span.start, length) == 0 && !word[length])
            return (lang_token){.kind = reserved_words[i].kind, .span = span};
    }
    return (lang_token){.kind = TOKEN_NAME, .span = span, .symbol = intern(lex, span)};
}

static lang_token read_quoted(lexer *lex)
{
    lang_span inside = {lex->at + 1, lex->at + 1};
    inside.end += (uint32_t)strcspn(lex->text + inside.start, "`\r\n");
    lang_span span = {lex->at, inside.end + 1};
    if (lex->text[inside.end] != '`')
        lt_compiler_fail(lex->compiler, span, "this name has no closing backquote");
    if (inside.start == inside.end)
        lt_compiler_fail(lex->compiler, span, "a name cannot be empty");
    return (lang_token){.kind = TOKEN_NAME, .span = span, .symbol = intern(lex, inside)};
}

/* After `from`, 2020-03-01 is a date and not a subtraction. */
static bool at_date(const lexer *lex)
{
    const char *text = lex->text + lex->at;
    const lang_token *last = lex->tokens.count ? &lex->tokens.items[lex->tokens.count - 1] : NULL;
    return last && last->kind == TOKEN_NAME &&
           strcmp(lex->names.items[last->symbol], "from") == 0 && strspn(text, "0123456789") == 4 &&
           text[4] == '-' && is_digit(text[5]) &&
           strchr(text + 5, '-') == text + 5 + strspn(text + 5, "0123456789");
}

static lang_token read_date(lexer *lex)
{
    const char *text = lex->text + lex->at;
    uint32_t length = (uint32_t)strspn(text, "0123456789-+:.TZ");
    lang_token token = {.kind = TOKEN_NUMBER, .span = {lex->at, lex->at + length}};
    if (!lt_parse_date(text, length, &token.number))
        lt_compiler_fail(lex->compiler, token.span, "this is not a date of the form 2020-03-01");
    return token;
}

static lang_token read_number(lexer *lex)
{
    const char *text = lex->text;
    uint32_t end = lex->at + (uint32_t)strspn(text + lex->at, "0123456789.");
    if (text[end] == 'e' || text[end] == 'E') {
        uint32_t digits = end + 1 + (text[end + 1] == '+' || text[end + 1] == '-');
        if (is_digit(text[digits]))
            end = digits + (uint32_t)strspn(text + digits, "0123456789.");
    }
    lang_token token = {.kind = TOKEN_NUMBER, .span = {lex->at, end}};
    if (letter_length(text + end))
        lt_compiler_fail(lex->compiler, (lang_span){lex->at, end + 1},
                         "a number runs into a name; a product is written \"2 * x\"");
    if (!lt_parse_number(text + lex->at, end - lex->at, &token.number) || isinf(token.number))
        lt_compiler_fail(lex->compiler, token.span, "this is not a number, or is above 1.8e308");
    return token;
}

static lang_token read_sign(lexer *lex)
{
    const char *text = lex->text + lex->at;
    for (const spelling *sign = signs; sign < signs + LT_COUNT(signs); sign++) {
        if (sign->text[0] != text[0] || strncmp(sign->text, text, strlen(sign->text)) != 0)
            continue;
        lang_span span = {lex->at, lex->at + (uint32_t)strlen(sign->text)};
        if (sign->mend)
            lt_compiler_fail(lex->compiler, span, "\"%s\" is not part of the language: %s",
                             sign->text, sign->mend);
        return (lang_token){.kind = sign->kind, .span = span};
    }
    size_t length = lt_character_length(text);
    lang_span span = {lex->at, lex->at + 1};
    if (!length || (unsigned char)text[0] < ' ')
        lt_compiler_fail(lex->compiler, span, "unexpected byte 0x%02X; a model is UTF-8 text",
                         (unsigned char)text[0]);
    lt_compiler_fail(lex->compiler, span, "unexpected character \"%.*s\"", (int)length, text);
}

static lang_token read_token(lexer *lex)
{
    const char *text = lex->text + lex->at;
    if (lt_ends_line(text))
        return (lang_token){.kind = TOKEN_NEWLINE, .span = {lex->at, lex->at + 1}};
    if (text[0] == '`')
        return read_quoted(lex);
    if (is_digit(text[0]) || (text[0] == '.' && is_digit(text[1])))
        return at_date(lex) ? read_date(lex) : read_number(lex);
    return letter_length(text) ? read_word(lex) : read_sign(lex);
}

static void add_token(lexer *lex, lang_token token)
{
    token_kind last =
        lex->tokens.count ? lex->tokens.items[lex->tokens.count - 1].kind : TOKEN_NEWLINE;
    if (token.kind == TOKEN_NEWLINE &&
        (lex->open_brackets || last == TOKEN_NEWLINE || last >= TOKEN_OPEN_PAREN))
        return;
    /* No statement starts with these words, so a line that does goes on from the one before. */
    if ((token.kind == TOKEN_THEN || token.kind == TOKEN_ELSE) && last == TOKEN_NEWLINE &&
        lex->tokens.count)
        lex->tokens.count--;
    if (token.kind == TOKEN_OPEN_PAREN || token.kind == TOKEN_OPEN_BRACKET)
        lex->open_brackets++;
    if ((token.kind == TOKEN_CLOSE_PAREN || token.kind == TOKEN_CLOSE_BRACKET) &&
        lex->open_brackets)
        lex->open_brackets--;
    LIST_ADD(lex->compiler, lex->tokens, token);
}

lang_tokens lt_lex(lang_compiler *compiler)
{
    uint32_t length = compiler->source.length;
    /* A name and what parts it from the next take two bytes, so the table stays half empty. */
    lexer lex = {.compiler = compiler, .text = compiler->source.text, .table_size = length + 2};
    lex.table = SCRATCH(compiler, uint32_t, lex.table_size);
    uint32_t last_end = 0;
    while (lex.at < length) {
        char c = lex.text[lex.at];
        if (c == ' ' || c == '\t' || (c == '\r' && !lt_ends_line(lex.text + lex.at))) {
            lex.at++;
        } else if (c == '#') {
            lex.at += (uint32_t)strcspn(lex.text + lex.at, "\r\n");
        } else {
            lang_token token = read_token(&lex);
            lex.at = token.span.end;
            /* A message about the end of a line points just after its last token. */
            if (token.kind == TOKEN_NEWLINE)
                token.span = (lang_span){last_end, last_end};
            last_end = token.span.end;
            add_token(&lex, token);
        }
    }
    add_token(&lex, (lang_token){.kind = TOKEN_END, .span = {last_end, last_end}});
    return (lang_tokens){lex.tokens.items, lex.names.items, lex.names.count};
}
