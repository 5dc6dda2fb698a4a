/* One phase of a model in static single assignment form, free of any detail of the processor.
 *
 * Every value is one double for each particle: vectors and matrices are taken apart into their
 * elements, and truth is 1 or 0. There are no branches, and operands come before their uses. Draws
 * and densities keep their family and arguments, so that a later analysis can read the model's
 * structure from the graph. Effects happen in the order of the graph, and none is ever removed,
 * merged or moved. */
#ifndef LT_LANG_SSA_H
#define LT_LANG_SSA_H

#include "dist/dist.h"
#include "lang/compiler.h"

typedef enum {
    /* Leaves. `index` and `lag` say which. */
    SSA_CONSTANT,
    SSA_PARAM,
    SSA_INPUT,
    SSA_DATA,
    SSA_TIME,
    SSA_TIME_STEP,
    SSA_ROW,
    SSA_HISTORY,
    SSA_SAMPLED_DATA,
    SSA_PARTICLE_PARAM,

    /* Functions of their operands alone. */
    SSA_COPY,
    SSA_NEGATE,
    SSA_NOT,
    SSA_IS_NAN,
    SSA_ABS,
    SSA_SQRT,
    SSA_FLOOR,
    SSA_CEIL,
    SSA_ROUND,
    SSA_EXP,
    SSA_EXPM1,
    SSA_LOG,
    SSA_LOG1P,
    SSA_SIN,
    SSA_COS,
    SSA_TAN,
    SSA_TANH,
    SSA_LGAMMA,
    SSA_LOGIT,
    SSA_INV_LOGIT,
    SSA_NORMAL_CDF,
    SSA_ADD,
    SSA_SUBTRACT,
    SSA_MULTIPLY,
    SSA_DIVIDE,
    SSA_MODULO,
    SSA_POWER,
    SSA_QUICK_POWER, /* within 1e-14 of it, and the same for a whole exponent */
    SSA_ATAN2,
    SSA_MIN,
    SSA_MAX,
    SSA_LESS,
    SSA_LESS_EQUAL,
    SSA_EQUAL,
    SSA_NOT_EQUAL,
    SSA_AND,
    SSA_OR,
    SSA_IS_INDEX, /* a is one of 0 .. b - 1 */
    SSA_SELECT,   /* a ? b : c */
    /* Two operations in one pass, each rounded, so that fusing changes no bit. */
    SSA_MULTIPLY_ADD,      /* a * b + c */
    SSA_MULTIPLY_SUBTRACT, /* a * b - c */
    SSA_SUBTRACT_PRODUCT,  /* c - a * b */
    SSA_ADD_MULTIPLY,      /* (a + b) * c */
    SSA_SUBTRACT_MULTIPLY, /* (a - b) * c */
    SSA_ADD_ADD,           /* (a + b) + c */
    SSA_ADD_SUBTRACT,      /* (a + b) - c */
    SSA_MULTIPLY_MULTIPLY, /* (a * b) * c */
    SSA_DOT,               /* a0 * b0 + a1 * b1 + ... of the operands a0, b0, a1, b1, ... */
    SSA_PICK,              /* of i, a0, a1, ...: a_i, or NaN if there is none */

    SSA_RESULT, /* a component of the draw before it; a draw's results follow it in order */

    /* Effects. Each has a site, and but for a store is left out where its `skip` is true. */
    SSA_DRAW,             /* the arguments' components; `index` numbers it. Skipped, it gives NaN */
    SSA_DENSITY,          /* the arguments' components, then the value's */
    SSA_NORMAL_LOG_SCALE, /* the density of d under normal(a, b * exp(c)), where b does not vary */
    SSA_WEIGH,            /* adds a to the log weight */
    SSA_CHECK,            /* fails unless a; b is the value for the message */
    SSA_CHECK_DATUM,      /* fails if a is a number that the site's family cannot produce */
    SSA_STORE_HISTORY,
    SSA_STORE_NEXT,
    SSA_STORE_REPORT,
    SSA_STORE_DATA,
} ssa_op;

static inline bool ssa_is_function(ssa_op op)
{
    return op >= SSA_COPY && op < SSA_RESULT;
}

static inline bool ssa_is_effect(ssa_op op)
{
    return op >= SSA_DRAW;
}

static inline bool ssa_is_store(ssa_op op)
{
    return op >= SSA_STORE_HISTORY;
}

/* How often a value must be worked out: when compiling, once a phase, or for each particle. It
 * follows from the leaves alone. */
typedef enum { LEVEL_CONSTANT, LEVEL_SHARED, LEVEL_VARYING } ssa_level;

typedef uint32_t ssa_id;

/* Every graph starts with the constant 0. */
enum { SSA_FALSE = 0 };

/* Where an effect stands in the text, and what its messages need. In the program's memory. */
typedef struct {
    lang_span span;
    const lt_dist_family *family;
    size_t dim;
    size_t column; /* that is scored, or SIZE_MAX */
    /* The message of a check or a weighing is `before`, the value if `after` is set, `after`. */
    const char *before, *after;
} ssa_site;

/* The numbers that one draw makes, or one density scores. */
static inline size_t ssa_value_size(const ssa_site *site)
{
    return lt_dist_rank_size(site->family->value.rank, site->dim);
}

typedef struct {
    ssa_op op;
    ssa_level level;
    uint32_t first_operand, n_operands;
    uint32_t index, lag;
    ssa_id skip; /* true where a cell that the node depends on is missing */
    double number;
    const ssa_site *site;
} ssa_node;

typedef struct {
    lang_compiler *compiler;
    LIST(ssa_node) nodes;
    LIST(ssa_id) operands;
    size_t n_operations;
    bool unlimited;  /* made from a graph that was within the limit of operations */
    ssa_id unguided; /* true where a guided phase must give way to the plain one */
    LIST(double) folded;
} ssa_graph;

ssa_graph lt_ssa_new(lang_compiler *compiler);

/* Sets the node's level and operands. A function of constants becomes a constant. */
ssa_id lt_ssa_add(ssa_graph *graph, ssa_node node, const ssa_id *operands, size_t n_operands);

static inline ssa_id ssa_constant(ssa_graph *graph, double number)
{
    return lt_ssa_add(graph, (ssa_node){.op = SSA_CONSTANT, .number = number}, NULL, 0);
}

static inline const ssa_node *ssa_at(const ssa_graph *graph, ssa_id id)
{
    return &graph->nodes.items[id];
}

static inline ssa_id ssa_operand(const ssa_graph *graph, const ssa_node *node, size_t position)
{
    return graph->operands.items[node->first_operand + position];
}

/* For each node, its uses by effects and by what they need: 0 for a value that nothing needs. */
uint32_t *lt_ssa_count_uses(const ssa_graph *graph);

/* A graph with the same effects, whose values agree to rounding. */
ssa_graph lt_ssa_optimise(const ssa_graph *graph);

#endif
