/* Declarations, blocks and statements. */
#include "lang/parser.h"

#include <string.h>

/* The words of the language are names that mean something in certain places, unless quoted. */
static bool at_word(const lang_parser *parser, const char *word)
{
    const lang_token *token = parser->next;
    return token->kind == TOKEN_NAME && parser->compiler->source.text[token->span.start] != '`' &&
           strcmp(parser->model.names[token->symbol], word) == 0;
}

static bool accept_word(lang_parser *parser, const char *word)
{
    bool matches = at_word(parser, word);
    parser->next += matches;
    return matches;
}

static const char *suggest_word(lang_parser *parser, const lang_token *token,
                                const char *const *words, size_t n_words)
{
    if (token->kind != TOKEN_NAME)
        return "";
    return lt_compiler_suggest(parser->compiler, parser->model.names[token->symbol], words,
                               n_words);
}

static void expect(lang_parser *parser, token_kind kind, const char *wanted, const char *mend)
{
    if (!parser_accept(parser, kind))
        lt_parser_expected(parser, wanted, mend);
}

static syntax_name parse_name(lang_parser *parser)
{
    const lang_token *token = parser->next;
    expect(parser, TOKEN_NAME, "a name",
           token->kind >= TOKEN_NOT ? "; as a name, this word needs `backquotes`" : "");
    return (syntax_name){token->symbol, token->span};
}

static bool skip_separators(lang_parser *parser)
{
    const lang_token *first = parser->next;
    while (parser->next->kind == TOKEN_NEWLINE || parser->next->kind == TOKEN_SEMICOLON)
        parser->next++;
    return parser->next != first;
}

static syntax_distribution parse_distribution(lang_parser *parser)
{
    const lang_token *first = parser->next;
    if (first->kind != TOKEN_NAME || first[1].kind != TOKEN_OPEN_PAREN)
        lt_parser_expected(parser, "a distribution, such as normal(0, 1)", "");
    syntax_distribution distribution = {.family = parse_name(parser)};
    uint32_t count;
    distribution.arguments = lt_parse_bracketed(parser, &count);
    distribution.span = parser_span_from(parser, first);
    if (parser->next->kind >= TOKEN_CARET && parser->next->kind <= TOKEN_MINUS)
        lt_compiler_fail(parser->compiler, parser->next->span,
                         "a draw cannot be part of an expression; name it first, with "
                         "\"let z ~ ...\"");
    return distribution;
}

/* ---- Statements ---- */

static syntax_target parse_target(lang_parser *parser)
{
    syntax_target target = {.name = parse_name(parser)};
    if (parser->next->kind == TOKEN_OPEN_BRACKET)
        target.lag = lt_parse_lag(parser);
    target.indices.first = (uint32_t)parser->model.terms.count;
    uint32_t count;
    while (lt_parser_accept_element(parser))
        lt_parse_bracketed(parser, &count);
    target.indices.end = (uint32_t)parser->model.terms.count;
    return target;
}

static void parse_targets(lang_parser *parser, syntax_statement *statement)
{
    statement->listed = parser_accept(parser, TOKEN_OPEN_BRACKET);
    if (!statement->listed) {
        syntax_target *only = SCRATCH(parser->compiler, syntax_target, 1);
        *only = parse_target(parser);
        statement->targets = only;
        statement->n_targets = 1;
        return;
    }
    LIST(syntax_target) targets = {0};
    do {
        syntax_target target = parse_target(parser);
        LIST_ADD(parser->compiler, targets, target);
    } while (parser_accept(parser, TOKEN_COMMA) && parser->next->kind != TOKEN_CLOSE_BRACKET);
    expect(parser, TOKEN_CLOSE_BRACKET, "\",\" or \"]\"", "");
    statement->targets = targets.items;
    statement->n_targets = targets.count;
}

/* `report x = 1` starts with the word; `report = 1` and `report[-1] = 1` set a name. */
static bool accept_opening_word(lang_parser *parser, const char *word)
{
    if (!at_word(parser, word))
        return false;
    const lang_token *after = parser->next + 1;
    bool is_lag = after->kind == TOKEN_OPEN_BRACKET && after->span.start == parser->next->span.end;
    if (is_lag || after->kind == TOKEN_ASSIGN || after->kind == TOKEN_TILDE ||
        after->kind == TOKEN_DOT)
        return false;
    parser->next++;
    return true;
}

static const char *const opening_words[] = {"const",   "param", "time",    "input",   "accumulate",
                                            "version", "step",  "initial", "observe", "propose"};

static const char backquotes[] = "; a name with spaces goes in `backquotes`";

static _Noreturn void fail_after_target(lang_parser *parser, const lang_token *first)
{
    static const char *const words[] = {"let", "factor", "report"};
    for (size_t i = 0; first->kind == TOKEN_NAME && i < LT_COUNT(opening_words); i++) {
        if (strcmp(parser->model.names[first->symbol], opening_words[i]) == 0)
            lt_compiler_fail(parser->compiler, first->span,
                             "\"%s\" cannot stand inside a block; is a \"}\" missing?",
                             opening_words[i]);
    }
    const char *mend = "";
    if (parser->next->kind == TOKEN_NAME) {
        const bool is_drawn = parser->next[1].kind == TOKEN_TILDE;
        mend = suggest_word(parser, first, words, is_drawn ? 1 : LT_COUNT(words));
        mend = *mend ? mend : backquotes;
    }
    lt_parser_expected(parser, "\"=\" or \"~\"", mend);
}

static void check_statement_start(lang_parser *parser)
{
    token_kind kind = parser->next->kind;
    if (kind == TOKEN_NAME || kind == TOKEN_OPEN_BRACKET)
        return;
    const char *mend = "";
    if (kind == TOKEN_IF)
        mend = "; a choice is a value, as in \"x = if c then a else b\"";
    else if (kind >= TOKEN_CARET)
        mend = "; a line goes on when the operator stands at the end of the line before";
    lt_parser_expected(parser, "a statement", mend);
}

static syntax_statement parse_statement(lang_parser *parser)
{
    const lang_token *first = parser->next;
    check_statement_start(parser);
    syntax_statement statement = {.kind = STATEMENT_ASSIGN};
    if (accept_opening_word(parser, "factor")) {
        statement.kind = STATEMENT_FACTOR;
    } else if (accept_opening_word(parser, "report")) {
        statement.kind = STATEMENT_REPORT;
        statement.local = true;
        parse_targets(parser, &statement);
        expect(parser, TOKEN_ASSIGN, "\"=\"", "");
    } else {
        statement.local = accept_opening_word(parser, "let");
        parse_targets(parser, &statement);
        if (parser_accept(parser, TOKEN_TILDE))
            statement.kind = STATEMENT_DRAW;
        else if (!parser_accept(parser, TOKEN_ASSIGN))
            fail_after_target(parser, first);
    }
    if (statement.kind == STATEMENT_DRAW)
        statement.distribution = parse_distribution(parser);
    else
        statement.value = lt_parse_expression(parser);
    statement.span = parser_span_from(parser, first);
    return statement;
}

static void parse_block(lang_parser *parser, block_kind kind, const lang_token *first)
{
    lang_compiler *compiler = parser->compiler;
    syntax_block *block = &parser->model.blocks[kind];
    if (block->present)
        lt_compiler_fail(compiler, parser_span_from(parser, first),
                         "the model has this block already, on line %zu",
                         lt_source_line(&compiler->source, block->span));
    block->present = true;
    block->span = parser_span_from(parser, first);
    parser_accept(parser, TOKEN_NEWLINE);
    expect(parser, TOKEN_OPEN_BRACE, "\"{\"", "");
    skip_separators(parser);
    while (!parser_accept(parser, TOKEN_CLOSE_BRACE)) {
        if (parser->next->kind == TOKEN_END)
            lt_compiler_fail(compiler, block->span, "this block has no closing \"}\"");
        syntax_statement statement = parse_statement(parser);
        LIST_ADD(compiler, block->statements, statement);
        if (!skip_separators(parser) && parser->next->kind != TOKEN_CLOSE_BRACE &&
            parser->next->kind != TOKEN_END)
            lt_parser_expected(parser, "an operator or the end of the statement", "");
    }
}

static bool accept_block(lang_parser *parser)
{
    const lang_token *first = parser->next;
    if (accept_word(parser, "initial"))
        parse_block(parser, BLOCK_INITIAL, first);
    else if (accept_word(parser, "step"))
        parse_block(parser, BLOCK_STEP, first);
    else if (accept_word(parser, "observe"))
        parse_block(parser, BLOCK_OBSERVE, first);
    else if (accept_word(parser, "propose"))
        parse_block(parser, accept_word(parser, "initial") ? BLOCK_PROPOSE_INITIAL : BLOCK_PROPOSE,
                    first);
    return parser->next != first;
}

/* ---- Declarations ---- */

static void parse_range(lang_parser *parser, syntax_declaration *param)
{
    param->includes_low = parser_accept(parser, TOKEN_OPEN_BRACKET);
    if (!param->includes_low)
        expect(parser, TOKEN_OPEN_PAREN, "a range, such as (0, inf)", "");
    param->low = lt_parse_expression(parser);
    expect(parser, TOKEN_COMMA, "\",\"", "");
    param->high = lt_parse_expression(parser);
    param->includes_high = parser_accept(parser, TOKEN_CLOSE_BRACKET);
    if (!param->includes_high)
        expect(parser, TOKEN_CLOSE_PAREN, "\")\" or \"]\"", "");
}

static void parse_valued(lang_parser *parser, declaration_kind kind)
{
    syntax_declaration declaration = {.kind = kind, .name = parse_name(parser)};
    expect(parser, TOKEN_ASSIGN, "\"=\" and a value", "");
    const lang_token *first = parser->next;
    declaration.value = lt_parse_expression(parser);
    declaration.value_span = parser_span_from(parser, first);
    if (kind == DECLARE_PARAM) {
        if (accept_word(parser, "in"))
            parse_range(parser, &declaration);
        declaration.has_prior = parser_accept(parser, TOKEN_TILDE);
        if (declaration.has_prior)
            declaration.prior = parse_distribution(parser);
        if (at_word(parser, "in"))
            lt_compiler_fail(parser->compiler, parser->next->span,
                             "a parameter has one range, which stands before its prior");
    }
    LIST_ADD(parser->compiler, parser->model.declarations, declaration);
}

static void parse_time(lang_parser *parser)
{
    if ((at_word(parser, "from") || at_word(parser, "by")) && parser->next[1].kind == TOKEN_NUMBER)
        lt_parser_expected(parser, "the name of the data's time column", "");
    syntax_declaration declaration = {.kind = DECLARE_TIME, .name = parse_name(parser)};
    for (;;) {
        if (range_is_empty(declaration.start) && accept_word(parser, "from"))
            declaration.start = lt_parse_expression(parser);
        else if (range_is_empty(declaration.step) && accept_word(parser, "by"))
            declaration.step = lt_parse_expression(parser);
        else
            break;
    }
    LIST_ADD(parser->compiler, parser->model.declarations, declaration);
}

static void parse_names(lang_parser *parser, declaration_kind kind)
{
    size_t first = parser->model.declarations.count;
    do {
        syntax_declaration declaration = {.kind = kind, .name = parse_name(parser)};
        LIST_ADD(parser->compiler, parser->model.declarations, declaration);
    } while (parser_accept(parser, TOKEN_COMMA));
    if (kind == DECLARE_INPUT && accept_word(parser, "interpolated")) {
        for (size_t i = first; i < parser->model.declarations.count; i++)
            parser->model.declarations.items[i].interpolated = true;
    }
}

static void parse_version(lang_parser *parser)
{
    const lang_token *number = parser->next;
    expect(parser, TOKEN_NUMBER, "a version number", "");
    if (number->number != LANG_VERSION)
        lt_compiler_fail(parser->compiler, number->span,
                         "the model is in version %g of the language, but this latens reads "
                         "version %d",
                         number->number, LANG_VERSION);
}

static void parse_declaration(lang_parser *parser)
{
    static const char *const inner_words[] = {"in", "from", "by", "interpolated"};
    if (accept_word(parser, "const"))
        parse_valued(parser, DECLARE_CONST);
    else if (accept_word(parser, "param"))
        parse_valued(parser, DECLARE_PARAM);
    else if (accept_word(parser, "time"))
        parse_time(parser);
    else if (accept_word(parser, "input"))
        parse_names(parser, DECLARE_INPUT);
    else if (accept_word(parser, "accumulate"))
        parse_names(parser, DECLARE_ACCUMULATE);
    else if (accept_word(parser, "version"))
        parse_version(parser);
    else
        lt_parser_expected(
            parser,
            "a declaration (const, param, time, input, accumulate) or a block (initial, step, "
            "observe, propose)",
            suggest_word(parser, parser->next, opening_words, LT_COUNT(opening_words)));
    if (skip_separators(parser) || parser->next->kind == TOKEN_END)
        return;
    const char *mend = suggest_word(parser, parser->next, inner_words, LT_COUNT(inner_words));
    const bool is_second_word =
        parser->next->kind == TOKEN_NAME && parser->next[-1].kind == TOKEN_NAME;
    lt_parser_expected(parser, "the end of the declaration",
                       !*mend && is_second_word ? backquotes : mend);
}

syntax_model lt_parse(lang_compiler *compiler)
{
    lang_tokens tokens = lt_lex(compiler);
    lang_parser parser = {.compiler = compiler,
                          .next = tokens.tokens,
                          .model = {.names = tokens.names, .n_names = tokens.n_names}};
    for (skip_separators(&parser); parser.next->kind != TOKEN_END; skip_separators(&parser)) {
        if (!accept_block(&parser))
            parse_declaration(&parser);
    }
    if (!parser.model.blocks[BLOCK_INITIAL].present)
        lt_compiler_fail(compiler, parser.next->span,
                         "the model needs an \"initial\" block, such as \"initial { x = 0 }\"");
    return parser.model;
}
