/* A model as it was written. Expressions are in postfix order, so that walking one, however long,
 * needs no recursion. */
#ifndef LT_LANG_SYNTAX_H
#define LT_LANG_SYNTAX_H

#include "lang/lexer.h"
#include "lang/ssa.h"

typedef enum {
    TERM_NUMBER,
    TERM_NAME,
    TERM_PAST,    /* name[a] */
    TERM_ELEMENT, /* a.(b) */
    TERM_LIST,    /* [a, b, ...] */
    TERM_CALL,    /* name(a, b, ...) */
    TERM_PRODUCT, /* a @ b */
    TERM_OPERATOR,
    TERM_SWAPPED, /* an operator that takes its two operands the other way round */
} term_kind;

/* Takes `n_operands` values from the stack, and leaves one. */
typedef struct {
    term_kind kind;
    uint32_t n_operands;
    ssa_op op;
    lang_symbol symbol;
    double number;
    lang_span span;  /* the name or the operator */
    lang_span whole; /* with its operands */
} syntax_term;

/* The terms first .. end - 1: none, one or several expressions in a row. */
typedef struct {
    uint32_t first, end;
} syntax_range;

static inline bool range_is_empty(syntax_range range)
{
    return range.first == range.end;
}

typedef struct {
    lang_symbol symbol;
    lang_span span;
} syntax_name;

/* name[lag].(indices) */
typedef struct {
    syntax_name name;
    syntax_range lag, indices;
} syntax_target;

typedef struct {
    syntax_name family;
    syntax_range arguments;
    lang_span span;
} syntax_distribution;

typedef enum {
    STATEMENT_ASSIGN,
    STATEMENT_DRAW,
    STATEMENT_FACTOR,
    STATEMENT_REPORT
} statement_kind;

typedef struct {
    statement_kind kind;
    bool local;  /* let */
    bool listed; /* [a, b] on the left */
    const syntax_target *targets;
    size_t n_targets;
    syntax_range value;
    syntax_distribution distribution;
    lang_span span;
} syntax_statement;

typedef enum {
    BLOCK_INITIAL,
    BLOCK_STEP,
    BLOCK_OBSERVE,
    BLOCK_PROPOSE,
    BLOCK_PROPOSE_INITIAL,
    BLOCK_KINDS
} block_kind;

typedef struct {
    bool present;
    lang_span span; /* of its name */
    LIST(syntax_statement) statements;
} syntax_block;

typedef enum {
    DECLARE_CONST,
    DECLARE_PARAM,
    DECLARE_TIME,
    DECLARE_INPUT,
    DECLARE_ACCUMULATE
} declaration_kind;

/* Of one name: a line with several becomes several. */
typedef struct {
    declaration_kind kind;
    syntax_name name;
    syntax_range value;
    lang_span value_span;
    syntax_range low, high;
    bool includes_low, includes_high;
    bool has_prior;
    syntax_distribution prior;
    syntax_range start, step;
    bool interpolated;
} syntax_declaration;

typedef struct {
    const char *const *names;
    size_t n_names;
    LIST(syntax_term) terms;
    LIST(syntax_declaration) declarations;
    syntax_block blocks[BLOCK_KINDS];
} syntax_model;

syntax_model lt_parse(lang_compiler *compiler);

#endif
