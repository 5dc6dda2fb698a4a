/* Checking a model and lowering it to SSA, which are one walk over its text: a value's shape, and
 * whether it is a constant, are known as soon as it is built.
 *
 *     declare.c      declarations, and the lists that the program publishes
 *     names.c        what a name means; history
 *     values.c       shapes, elements and products
 *     expressions.c  terms and built-in functions
 *     targets.c      the left side of a statement
 *     draws.c        the right side of `~`: draws, observations and priors
 *     proposals.c    draws that replace others
 *     lower.c        statements, blocks and phases */
#ifndef LT_LANG_LOWERING_H
#define LT_LANG_LOWERING_H

#include "lang/model.h"

/* A scalar is 1 x 1, and a vector rows x 1. */
typedef struct {
    uint32_t rank, rows, columns;
} lang_shape;

static const lang_shape SCALAR_SHAPE = {0, 1, 1};

static inline lang_shape vector_shape(size_t length)
{
    return (lang_shape){1, (uint32_t)length, 1};
}

static inline size_t shape_size(lang_shape shape)
{
    return (size_t)shape.rows * shape.columns;
}

static inline bool shapes_match(lang_shape a, lang_shape b)
{
    return a.rank == b.rank && a.rows == b.rows && a.columns == b.columns;
}

/* The elements, row by row, are never changed once it is made. Without them it is no value. */
typedef struct {
    lang_shape shape;
    ssa_id *ids;
    lang_span span;
} lang_value;

/* A scalar stands for every element. */
static inline ssa_id value_element(lang_value value, size_t position)
{
    return value.ids[value.shape.rank ? position : 0];
}

typedef enum {
    NAME_FREE,
    NAME_LATER, /* declared further down than the declaration in hand */
    NAME_CONSTANT,
    NAME_PARAM,
    NAME_INPUT,
    NAME_STATE,
    NAME_COLUMN,
} name_kind;

/* A column's cell before the first row: a number, or where that differs from run to run or from
 * particle to particle, a hidden state that holds it. */
typedef struct {
    enum { EARLY_MISSING, EARLY_NUMBER, EARLY_STATE } kind;
    double number;
    size_t state;
} early_cell;

/* What a name means throughout the model. */
typedef struct {
    name_kind kind;
    lang_span span;
    lang_shape shape;
    size_t first;   /* its first scalar in the list of its kind */
    size_t deepest; /* lag that is read */
    const double *numbers;
    bool accumulates, reported;
    LIST(early_cell) early; /* by lag; as many as the capacity */
} global_name;

typedef struct {
    lang_compiler *compiler;
    const syntax_model *syntax;
    global_name *globals; /* by symbol */
    lt_lang_time time;
    LIST(lt_lang_state) states;
    LIST(lt_lang_column) columns;
    LIST(lt_lang_input) inputs;
    LIST(lt_lang_param) params;
    LIST(const char *) reports;
    LIST(lt_lang_variable) state_variables, param_variables, report_variables;
    bool has_factor;
} model_scope;

/* What a name means at this point of a block. */
typedef struct {
    lang_value value;
    bool local;
    LIST(lang_value) past; /* by lag, as `initial` sets it; as many as the capacity */
} local_name;

typedef struct proposal proposal;

typedef struct {
    lang_compiler *compiler;
    model_scope *scope;
    ssa_graph graph;
    lt_lang_phase phase;
    block_kind block;  /* in hand; BLOCK_KINDS among the declarations */
    bool sampled;      /* data is drawn rather than read */
    bool reads_data;   /* so far */
    local_name *names; /* by symbol */
    /* While a proposal's statement is in hand, its own names, which hide the block's. */
    local_name *proposed;
    proposal *proposal;
    uint32_t n_draws, n_reports;
    LIST(lang_value) stack;
} lowering;

static inline const char *symbol_text(const lowering *lower, lang_symbol symbol)
{
    return lower->scope->syntax->names[symbol];
}

static inline bool in_initial(const lowering *lower)
{
    return lower->block == BLOCK_INITIAL || lower->block == BLOCK_PROPOSE_INITIAL;
}

/* ---- declare.c ---- */

/* Lowers the priors as it goes. */
void lt_declare_all(lowering *lower);
void lt_declare_state(model_scope *scope, syntax_name name, lang_shape shape);
void lt_declare_report(model_scope *scope, syntax_name name, lang_shape shape);
/* After `initial` is lowered: makes the accumulators, and the cells before the first row. */
void lt_declare_after_initial(lowering *initial);
/* After every block is lowered: lays out history. */
lt_lang_declarations lt_declare_finish(model_scope *scope);

/* ---- names.c ---- */

lang_value lt_read_name(lowering *lower, syntax_name name);
lang_value lt_read_past(lowering *lower, syntax_name name, size_t lag, lang_span span);
/* The k of `[-k]`. */
size_t lt_read_lag(lowering *lower, syntax_name name, lang_value offset);
/* "a parameter", and so on. */
const char *lt_name_kind_text(name_kind kind);
/* Among the names that may be used here: see lt_compiler_suggest. */
const char *lt_suggest_name(lowering *lower, lang_symbol symbol);

/* ---- values.c ---- */

lang_value lt_value_new(lowering *lower, lang_shape shape, lang_span span);
lang_value lt_value_scalar(lowering *lower, ssa_id id, lang_span span);
/* "a number", "a vector of 3" or "a 2 x 3 matrix". */
const char *lt_shape_text(lowering *lower, lang_shape shape);
/* The value itself, or a scalar repeated; else fails, saying that `what` has the shape. */
lang_value lt_value_fit(lowering *lower, lang_value value, lang_shape shape, const char *what);
/* The shape of an element-wise result that has `shape` so far and takes in `value`. */
lang_shape lt_shape_combine(lowering *lower, lang_shape shape, lang_value value);
/* The number that a scalar constant is; `what` names it in a failure. */
double lt_value_number(lowering *lower, lang_value value, const char *what);

/* True where any of the nodes depends on a missing cell. */
ssa_id lt_skip_any(lowering *lower, const ssa_id *ids, size_t n_ids);
ssa_id lt_apply(lowering *lower, ssa_op op, const ssa_id *operands, size_t n_operands);
#define APPLY(lower, op, ...)                                                                      \
    lt_apply(lower, op, (const ssa_id[]){__VA_ARGS__}, LT_COUNT(((const ssa_id[]){__VA_ARGS__})))
/* Adds an effect, which is left out where one of its first `n_needed` operands is missing. */
ssa_id lt_effect(lowering *lower, ssa_node node, const ssa_id *operands, size_t n_operands,
                 size_t n_needed);
/* Stops a run, with the site's message, where `missing` is true. */
void lt_require_present(lowering *lower, ssa_id missing, ssa_site site);
const ssa_site *lt_keep_site(lowering *lower, ssa_site site);

lang_value lt_value_map(lowering *lower, ssa_op op, const lang_value *values, size_t n_values);
lang_value lt_value_list(lowering *lower, const lang_value *items, size_t n_items);
lang_value lt_value_product(lowering *lower, lang_value a, lang_value b, lang_span sign);
/* An element of a vector, or a row of a matrix; and the whole with that part replaced. */
lang_value lt_value_part(lowering *lower, lang_value whole, lang_value index);
lang_value lt_value_with_part(lowering *lower, lang_value whole, lang_value index, lang_value part);

/* ---- expressions.c ---- */

/* One value for each expression of the range. */
lang_value *lt_lower_expressions(lowering *lower, syntax_range range, size_t *count);
lang_value lt_lower_expression(lowering *lower, syntax_range range);

/* ---- targets.c ---- */

/* What one target of a statement writes. */
typedef struct {
    syntax_name name;
    bool local;
    size_t lag;
    const lang_value *indices;
    size_t n_indices;
    bool has_shape; /* a new name takes the shape of its value */
    lang_shape shape;
} lang_place;

typedef struct {
    lang_place *places;
    size_t n_places;
    bool listed;
} lang_targets;

lang_targets lt_open_targets(lowering *lower, const syntax_statement *statement);
/* The shape that the targets give a value of this shape, or a failure at `span`. */
lang_shape lt_targets_shape(lowering *lower, const lang_targets *targets, lang_shape shape,
                            lang_span span);
void lt_assign(lowering *lower, const lang_targets *targets, lang_value value);

/* ---- draws.c ---- */

/* A distribution with checked arguments. A family of vectors makes its value in one draw; any
 * other makes each element in a draw of its own. */
typedef struct {
    const ssa_site *site;
    const lang_value *arguments;
    lang_shape shape;
} lang_call;

static inline size_t call_draw_size(const lang_call *call)
{
    return ssa_value_size(call->site);
}

lang_call lt_lower_call(lowering *lower, const syntax_distribution *distribution);
/* The draw that makes the elements from `first` on. */
void lt_draw(lowering *lower, const lang_call *call, size_t first, ssa_id *ids);
/* Its log density at `ids`, times `sign` (1 or -1), is added to the log weight. */
void lt_weigh_draw(lowering *lower, const lang_call *call, size_t first, const ssa_id *ids,
                   int sign);
void lt_weigh(lowering *lower, ssa_id amount, lang_span span, size_t column);
lang_value lt_draw_all(lowering *lower, const lang_call *call, lang_shape shape);
void lt_lower_observation(lowering *lower, const syntax_statement *statement);
const lt_dist_family *lt_lower_prior(lowering *lower, const syntax_distribution *prior,
                                     lang_value param);

/* ---- proposals.c ---- */

/* Before the block's statements, and after them. */
void lt_proposal_open(lowering *lower, block_kind kind);
void lt_proposal_close(lowering *lower);
/* A draw statement of either block, once a proposal is open. */
void lt_lower_guided_draw(lowering *lower, const syntax_statement *statement);

/* ---- lower.c ---- */

void lt_lower_statement(lowering *lower, const syntax_statement *statement);
void lt_store(lowering *lower, ssa_op op, size_t index, size_t lag, ssa_id value);

#endif
