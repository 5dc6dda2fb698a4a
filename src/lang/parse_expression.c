/* Expressions, by precedence climbing. */
#include "lang/parser.h"

typedef enum {
    BINDS_NOT_AT_ALL,
    BINDS_OR,
    BINDS_AND,
    BINDS_NOT,
    BINDS_COMPARISON,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER
} precedence;

static const struct {
    precedence binds;
    term_kind kind;
    ssa_op op;
} infix[TOKEN_KINDS] = {
    [TOKEN_OR] = {BINDS_OR, TERM_OPERATOR, SSA_OR},
    [TOKEN_AND] = {BINDS_AND, TERM_OPERATOR, SSA_AND},
    [TOKEN_LESS] = {BINDS_COMPARISON, TERM_OPERATOR, SSA_LESS},
    [TOKEN_LESS_EQUAL] = {BINDS_COMPARISON, TERM_OPERATOR, SSA_LESS_EQUAL},
    [TOKEN_GREATER] = {BINDS_COMPARISON, TERM_SWAPPED, SSA_LESS},
    [TOKEN_GREATER_EQUAL] = {BINDS_COMPARISON, TERM_SWAPPED, SSA_LESS_EQUAL},
    [TOKEN_EQUAL] = {BINDS_COMPARISON, TERM_OPERATOR, SSA_EQUAL},
    [TOKEN_NOT_EQUAL] = {BINDS_COMPARISON, TERM_OPERATOR, SSA_NOT_EQUAL},
    [TOKEN_PLUS] = {BINDS_SUM, TERM_OPERATOR, SSA_ADD},
    [TOKEN_MINUS] = {BINDS_SUM, TERM_OPERATOR, SSA_SUBTRACT},
    [TOKEN_STAR] = {BINDS_PRODUCT, TERM_OPERATOR, SSA_MULTIPLY},
    [TOKEN_SLASH] = {BINDS_PRODUCT, TERM_OPERATOR, SSA_DIVIDE},
    [TOKEN_PERCENT] = {BINDS_PRODUCT, TERM_OPERATOR, SSA_MODULO},
    [TOKEN_AT] = {BINDS_PRODUCT, TERM_PRODUCT, SSA_DOT},
    [TOKEN_CARET] = {BINDS_POWER, TERM_OPERATOR, SSA_POWER},
};

void lt_parser_expected(lang_parser *parser, const char *wanted, const char *mend)
{
    lang_compiler *compiler = parser->compiler;
    const lang_token *found = parser->next;
    if (found->kind == TOKEN_END || found->kind == TOKEN_NEWLINE)
        lt_compiler_fail(compiler, found->span, "expected %s, but the %s ends here%s", wanted,
                         found->kind == TOKEN_END ? "text" : "line", mend);
    lt_compiler_fail(compiler, found->span, "expected %s, but found \"%.*s\"%s", wanted,
                     (int)lt_min(found->span.end - found->span.start, LANG_MOST_NAME),
                     compiler->source.text + found->span.start, mend);
}

static void add_term(lang_parser *parser, syntax_term term, const lang_token *first)
{
    term.whole = parser_span_from(parser, first);
    LIST_ADD(parser->compiler, parser->model.terms, term);
}

static void add_operator(lang_parser *parser, ssa_op op, uint32_t n_operands,
                         const lang_token *prefix)
{
    syntax_term term = {
        .kind = TERM_OPERATOR, .op = op, .n_operands = n_operands, .span = prefix->span};
    add_term(parser, term, prefix);
}

static void close_bracket(lang_parser *parser, const lang_token *open, bool takes_commas)
{
    bool is_round = open->kind == TOKEN_OPEN_PAREN;
    if (parser_accept(parser, is_round ? TOKEN_CLOSE_PAREN : TOKEN_CLOSE_BRACKET))
        return;
    lang_compiler *compiler = parser->compiler;
    size_t line = lt_source_line(&compiler->source, open->span);
    if (parser->next->kind == TOKEN_END ||
        line < lt_source_line(&compiler->source, parser->next->span))
        lt_parser_expected(parser, is_round ? "\")\"" : "\"]\"",
                           lt_compiler_printf(compiler, &compiler->scratch,
                                              "; the bracket on line %zu is still open", line));
    const char *wanted = lt_compiler_printf(compiler, &compiler->scratch, "%s\"%c\"",
                                            takes_commas ? "\",\" or " : "", is_round ? ')' : ']');
    bool is_named = parser->next->kind == TOKEN_ASSIGN;
    lt_parser_expected(parser, wanted,
                       is_named ? "; arguments go by position, and \"==\" compares" : "");
}

syntax_range lt_parse_bracketed(lang_parser *parser, uint32_t *count)
{
    const lang_token *open = parser->next++;
    token_kind close = open->kind == TOKEN_OPEN_PAREN ? TOKEN_CLOSE_PAREN : TOKEN_CLOSE_BRACKET;
    uint32_t first = (uint32_t)parser->model.terms.count;
    *count = 0;
    do {
        lt_parse_expression(parser);
        ++*count;
    } while (parser_accept(parser, TOKEN_COMMA) && parser->next->kind != close);
    close_bracket(parser, open, true);
    return (syntax_range){first, (uint32_t)parser->model.terms.count};
}

static syntax_range parse_enclosed(lang_parser *parser)
{
    const lang_token *open = parser->next++;
    syntax_range range = lt_parse_expression(parser);
    close_bracket(parser, open, false);
    return range;
}

syntax_range lt_parse_lag(lang_parser *parser)
{
    const lang_token *open = parser->next;
    uint32_t count;
    syntax_range range = lt_parse_bracketed(parser, &count);
    if (count > 1)
        lt_compiler_fail(parser->compiler, parser_span_from(parser, open),
                         "brackets after a name mean time; an element is written m.(i, j)");
    return range;
}

bool lt_parser_accept_element(lang_parser *parser)
{
    if (parser->next->kind == TOKEN_OPEN_BRACKET)
        lt_compiler_fail(parser->compiler, parser->next->span,
                         "a lag comes straight after a name, and an element after a dot, as in "
                         "v[-1].(0)");
    if (!parser_accept(parser, TOKEN_DOT))
        return false;
    if (parser->next->kind != TOKEN_OPEN_PAREN)
        lt_parser_expected(parser, "\"(\" after the dot",
                           "; an element is written v.(0), and a name with a dot `like.this`");
    return true;
}

static void parse_name(lang_parser *parser)
{
    const lang_token *name = parser->next++;
    syntax_term term = {.kind = TERM_NAME, .symbol = name->symbol, .span = name->span};
    if (parser->next->kind == TOKEN_OPEN_PAREN) {
        term.kind = TERM_CALL;
        lt_parse_bracketed(parser, &term.n_operands);
    } else if (parser->next->kind == TOKEN_OPEN_BRACKET) {
        term.kind = TERM_PAST;
        term.n_operands = 1;
        lt_parse_lag(parser);
    }
    add_term(parser, term, name);
}

/* m.(i, j) is m.(i).(j). */
static void parse_elements(lang_parser *parser, const lang_token *first)
{
    while (lt_parser_accept_element(parser)) {
        const lang_token *open = parser->next++;
        do {
            lt_parse_expression(parser);
            add_term(parser, (syntax_term){.kind = TERM_ELEMENT, .n_operands = 2}, first);
        } while (parser_accept(parser, TOKEN_COMMA));
        close_bracket(parser, open, true);
        parser->model.terms.items[parser->model.terms.count - 1].whole.end =
            parser->next[-1].span.end;
    }
}

static void parse_primary(lang_parser *parser)
{
    const lang_token *first = parser->next;
    if (parser_accept(parser, TOKEN_NUMBER)) {
        add_term(parser, (syntax_term){.kind = TERM_NUMBER, .number = first->number}, first);
    } else if (first->kind == TOKEN_NAME) {
        parse_name(parser);
    } else if (first->kind == TOKEN_OPEN_PAREN) {
        parse_enclosed(parser);
    } else if (first->kind == TOKEN_OPEN_BRACKET) {
        syntax_term term = {.kind = TERM_LIST};
        lt_parse_bracketed(parser, &term.n_operands);
        add_term(parser, term, first);
    } else {
        lt_parser_expected(parser, "a value", "");
    }
    parse_elements(parser, first);
}

static void parse_choice(lang_parser *parser, const lang_token *first)
{
    lt_parse_expression(parser);
    if (!parser_accept(parser, TOKEN_THEN))
        lt_parser_expected(parser, "\"then\"",
                           parser->next->kind == TOKEN_ASSIGN ? "; \"==\" compares" : "");
    lt_parse_expression(parser);
    if (!parser_accept(parser, TOKEN_ELSE))
        lt_parser_expected(parser, "\"else\"", "; an \"if\" gives a value either way");
    lt_parse_expression(parser);
    add_operator(parser, SSA_SELECT, 3, first);
}

static void parse_binding(lang_parser *parser, precedence weakest);

static void parse_prefixed(lang_parser *parser)
{
    const lang_token *first = parser->next;
    if (parser_accept(parser, TOKEN_MINUS)) {
        parse_binding(parser, BINDS_SIGN);
        add_operator(parser, SSA_NEGATE, 1, first);
    } else if (parser_accept(parser, TOKEN_PLUS)) {
        parse_binding(parser, BINDS_SIGN);
    } else if (parser_accept(parser, TOKEN_NOT)) {
        parse_binding(parser, BINDS_NOT);
        add_operator(parser, SSA_NOT, 1, first);
    } else if (parser_accept(parser, TOKEN_IF)) {
        parse_choice(parser, first);
    } else {
        parse_primary(parser);
    }
}

/* An expression whose operators bind at least as tightly as `weakest`. */
static void parse_binding(lang_parser *parser, precedence weakest)
{
    const lang_token *first = parser->next;
    if (parser->nesting++ > LANG_MOST_NESTING)
        lt_compiler_refuse(parser->compiler, first->span,
                           "this is nested more than the limit of %d deep; name a part of it with "
                           "\"let\"",
                           LANG_MOST_NESTING);
    parse_prefixed(parser);
    while (infix[parser->next->kind].binds >= weakest) {
        const lang_token *sign = parser->next++;
        precedence binds = infix[sign->kind].binds;
        parse_binding(parser, binds == BINDS_POWER ? BINDS_SIGN : binds + 1);
        syntax_term term = {.kind = infix[sign->kind].kind,
                            .op = infix[sign->kind].op,
                            .n_operands = 2,
                            .span = sign->span};
        add_term(parser, term, first);
        if (binds == BINDS_COMPARISON && infix[parser->next->kind].binds == BINDS_COMPARISON)
            lt_compiler_fail(parser->compiler, parser->next->span,
                             "comparisons do not chain; write \"a < b and b < c\"");
    }
    parser->nesting--;
}

syntax_range lt_parse_expression(lang_parser *parser)
{
    uint32_t first = (uint32_t)parser->model.terms.count;
    parse_binding(parser, BINDS_OR);
    return (syntax_range){first, (uint32_t)parser->model.terms.count};
}
