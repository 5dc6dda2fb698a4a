/* Text to tokens. Line ends that do not end a statement are left out. */
#ifndef LT_LANG_LEXER_H
#define LT_LANG_LEXER_H

#include "lang/compiler.h"

typedef enum {
    TOKEN_END,
    TOKEN_NEWLINE,
    TOKEN_SEMICOLON,
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_CLOSE_PAREN,
    TOKEN_CLOSE_BRACKET,
    TOKEN_CLOSE_BRACE,
    /* A line goes on after any of the rest. */
    TOKEN_OPEN_PAREN,
    TOKEN_OPEN_BRACKET,
    TOKEN_OPEN_BRACE,
    TOKEN_COMMA,
    TOKEN_DOT,
    TOKEN_ASSIGN,
    TOKEN_TILDE,
    TOKEN_CARET,
    TOKEN_STAR,
    TOKEN_SLASH,
    TOKEN_PERCENT,
    TOKEN_AT,
    TOKEN_PLUS,
    TOKEN_MINUS,
    TOKEN_LESS,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    /* The only words that are reserved everywhere. */
    TOKEN_NOT,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_IF,
    TOKEN_THEN,
    TOKEN_ELSE,
    TOKEN_KINDS
} token_kind;

/* Equal names have the same symbol: their position in lang_tokens.names. */
typedef uint32_t lang_symbol;

typedef struct {
    token_kind kind;
    lang_span span;
    lang_symbol symbol;
    double number;
} lang_token;

typedef struct {
    const lang_token *tokens; /* the last is TOKEN_END */
    const char *const *names; /* in the program's memory */
    size_t n_names;
} lang_tokens;

lang_tokens lt_lex(lang_compiler *compiler);

#endif
