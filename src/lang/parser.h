/* What the two halves of the parser share: expressions, and the lines that hold them. */
#ifndef LT_LANG_PARSER_H
#define LT_LANG_PARSER_H

#include "lang/syntax.h"

typedef struct {
    lang_compiler *compiler;
    const lang_token *next;
    size_t nesting;
    syntax_model model;
} lang_parser;

static inline bool parser_accept(lang_parser *parser, token_kind kind)
{
    bool matches = parser->next->kind == kind;
    parser->next += matches;
    return matches;
}

/* From `first` to the last token that was taken. */
static inline lang_span parser_span_from(const lang_parser *parser, const lang_token *first)
{
    return span_join(first->span, parser->next[-1].span);
}

/* "expected WANTED, but found" the next token, then the mend, which may be "". */
_Noreturn void lt_parser_expected(lang_parser *parser, const char *wanted, const char *mend);

syntax_range lt_parse_expression(lang_parser *parser);

/* Expressions between commas, from the opening bracket, which is next, to its partner. */
syntax_range lt_parse_bracketed(lang_parser *parser, uint32_t *count);

/* The `[a]` after a name. */
syntax_range lt_parse_lag(lang_parser *parser);

/* Takes the dot of `.(`, if it is next. */
bool lt_parser_accept_element(lang_parser *parser);

#endif
