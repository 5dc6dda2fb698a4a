#include "lang/lowering.h"

#include <math.h>
#include <string.h>

typedef struct builtin builtin;
typedef lang_value builtin_rule(lowering *lower, const builtin *function,
                                const lang_value *arguments, size_t n_arguments);

struct builtin {
    const char *name;
    size_t n_arguments; /* 0 for any number */
    builtin_rule *rule;
    ssa_op op;
};

static lang_value each_element(lowering *lower, const builtin *function,
                               const lang_value *arguments, size_t n_arguments)
{
    return lt_value_map(lower, function->op, arguments, n_arguments);
}

/* Over the elements of one argument, or element by element over several. */
static lang_value reduce(lowering *lower, const builtin *function, const lang_value *arguments,
                         size_t n_arguments)
{
    lang_value result = arguments[0];
    for (size_t i = 1; i < n_arguments; i++)
        result = lt_value_map(lower, function->op, (lang_value[]){result, arguments[i]}, 2);
    if (n_arguments > 1)
        return result;
    ssa_id total = result.ids[0];
    for (size_t i = 1; i < shape_size(result.shape); i++)
        total = APPLY(lower, function->op, total, result.ids[i]);
    return lt_value_scalar(lower, total, result.span);
}

static void require_rank(lowering *lower, const builtin *function, lang_value value, uint32_t rank)
{
    if (value.shape.rank != rank)
        lt_compiler_fail(lower->compiler, value.span, "%s takes a %s, but this is %s",
                         function->name, rank == 1 ? "vector" : "matrix",
                         lt_shape_text(lower, value.shape));
}

static lang_value zeros(lowering *lower, const builtin *function, const lang_value *arguments,
                        size_t n_arguments)
{
    if (n_arguments > 2)
        lt_compiler_fail(lower->compiler, arguments[2].span,
                         "%s takes a length, or rows and columns", function->name);
    uint32_t sizes[2] = {1, 1};
    for (size_t i = 0; i < n_arguments; i++) {
        double size = lt_value_number(lower, arguments[i], "a size");
        if (!(size >= 1 && size == floor(size)))
            lt_compiler_fail(lower->compiler, arguments[i].span,
                             "a size must be a whole number from 1");
        if (size > LANG_MOST_ELEMENTS)
            lt_compiler_refuse(lower->compiler, arguments[i].span,
                               "this size is past the limit of %d elements", LANG_MOST_ELEMENTS);
        sizes[i] = (uint32_t)size;
    }
    /* A new value's elements are SSA_FALSE, the constant 0. */
    lang_shape shape = {(uint32_t)n_arguments, sizes[0], sizes[1]};
    return lt_value_new(lower, shape,
                        span_join(arguments[0].span, arguments[n_arguments - 1].span));
}

static lang_value diagonal(lowering *lower, const builtin *function, const lang_value *arguments,
                           size_t n_arguments)
{
    (void)n_arguments;
    require_rank(lower, function, arguments[0], 1);
    uint32_t n = arguments[0].shape.rows;
    lang_value matrix = lt_value_new(lower, (lang_shape){2, n, n}, arguments[0].span);
    for (size_t i = 0; i < n; i++)
        matrix.ids[i * n + i] = arguments[0].ids[i];
    return matrix;
}

static lang_value transpose(lowering *lower, const builtin *function, const lang_value *arguments,
                            size_t n_arguments)
{
    (void)n_arguments;
    require_rank(lower, function, arguments[0], 2);
    uint32_t rows = arguments[0].shape.rows, columns = arguments[0].shape.columns;
    lang_value turned = lt_value_new(lower, (lang_shape){2, columns, rows}, arguments[0].span);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++)
            turned.ids[j * rows + i] = arguments[0].ids[i * columns + j];
    }
    return turned;
}

static const builtin builtins[] = {
    {"exp", 1, each_element, SSA_EXP},
    {"expm1", 1, each_element, SSA_EXPM1},
    {"log", 1, each_element, SSA_LOG},
    {"log1p", 1, each_element, SSA_LOG1P},
    {"sqrt", 1, each_element, SSA_SQRT},
    {"abs", 1, each_element, SSA_ABS},
    {"floor", 1, each_element, SSA_FLOOR},
    {"ceil", 1, each_element, SSA_CEIL},
    {"round", 1, each_element, SSA_ROUND},
    {"sin", 1, each_element, SSA_SIN},
    {"cos", 1, each_element, SSA_COS},
    {"tan", 1, each_element, SSA_TAN},
    {"tanh", 1, each_element, SSA_TANH},
    {"atan2", 2, each_element, SSA_ATAN2},
    {"lgamma", 1, each_element, SSA_LGAMMA},
    {"logit", 1, each_element, SSA_LOGIT},
    {"inv_logit", 1, each_element, SSA_INV_LOGIT},
    {"normal_cdf", 1, each_element, SSA_NORMAL_CDF},
    {"min", 0, reduce, SSA_MIN},
    {"max", 0, reduce, SSA_MAX},
    {"sum", 1, reduce, SSA_ADD},
    {"zeros", 0, zeros, SSA_COPY},
    {"diag", 1, diagonal, SSA_COPY},
    {"transpose", 1, transpose, SSA_COPY},
};

static const builtin *find_builtin(lowering *lower, const syntax_term *call)
{
    const char *name = symbol_text(lower, call->symbol), *names[LT_COUNT(builtins)];
    for (size_t i = 0; i < LT_COUNT(builtins); i++) {
        if (strcmp(builtins[i].name, name) == 0)
            return &builtins[i];
        names[i] = builtins[i].name;
    }
    lang_compiler *compiler = lower->compiler;
    if (lower->names[call->symbol].value.ids || lower->scope->globals[call->symbol].kind)
        lt_compiler_fail(compiler, call->span,
                         "\"%s\" is not a function; an element is written %s.(i), and a product "
                         "%s * (...)",
                         name, name, name);
    if (lt_dist_find(name, strlen(name)))
        lt_compiler_fail(compiler, call->span,
                         "%s is a distribution, not a function; draw from it with "
                         "\"let z ~ %s(...)\"",
                         name, name);
    lt_compiler_fail(compiler, call->span, "unknown function \"%s\"%s", name,
                     lt_compiler_suggest(compiler, name, names, LT_COUNT(names)));
}

static lang_value lower_call(lowering *lower, const syntax_term *call, const lang_value *arguments)
{
    const builtin *function = find_builtin(lower, call);
    if (function->n_arguments && function->n_arguments != call->n_operands)
        lt_compiler_fail(lower->compiler, call->whole, "%s takes %s, but is given %u",
                         function->name, function->n_arguments == 1 ? "1 argument" : "2 arguments",
                         call->n_operands);
    return function->rule(lower, function, arguments, call->n_operands);
}

static lang_value lower_term(lowering *lower, const syntax_term *term, const lang_value *operands)
{
    syntax_name name = {term->symbol, term->span};
    switch (term->kind) {
    case TERM_NUMBER:
        return lt_value_scalar(lower, ssa_constant(&lower->graph, term->number), term->whole);
    case TERM_NAME:
        return lt_read_name(lower, name);
    case TERM_PAST:
        return lt_read_past(lower, name, lt_read_lag(lower, name, operands[0]), term->whole);
    case TERM_ELEMENT:
        return lt_value_part(lower, operands[0], operands[1]);
    case TERM_LIST:
        return lt_value_list(lower, operands, term->n_operands);
    case TERM_CALL:
        return lower_call(lower, term, operands);
    case TERM_PRODUCT:
        return lt_value_product(lower, operands[0], operands[1], term->span);
    case TERM_SWAPPED:
        return lt_value_map(lower, term->op, (lang_value[]){operands[1], operands[0]}, 2);
    case TERM_OPERATOR:
        break;
    }
    return lt_value_map(lower, term->op, operands, term->n_operands);
}

/* Leaves the values at the bottom of the stack. */
static void evaluate(lowering *lower, syntax_range range)
{
    lower->stack.count = 0;
    LIST_RESERVE(lower->compiler, lower->stack, 1);
    for (size_t i = range.first; i < range.end; i++) {
        const syntax_term *term = &lower->scope->syntax->terms.items[i];
        lower->stack.count -= term->n_operands;
        lang_value value = lower_term(lower, term, lower->stack.items + lower->stack.count);
        value.span = term->whole;
        LIST_ADD(lower->compiler, lower->stack, value);
    }
}

lang_value *lt_lower_expressions(lowering *lower, syntax_range range, size_t *count)
{
    evaluate(lower, range);
    *count = lower->stack.count;
    return memcpy(SCRATCH(lower->compiler, lang_value, *count), lower->stack.items,
                  *count * sizeof(lang_value));
}

lang_value lt_lower_expression(lowering *lower, syntax_range range)
{
    evaluate(lower, range);
    return lower->stack.items[0];
}
