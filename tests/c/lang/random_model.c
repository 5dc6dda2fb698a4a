#include "lang/random_model.h"

#include "base/text.h"
#include "support/testing.h"

#include <string.h>

typedef enum { IN_INITIAL, IN_STEP, IN_OBSERVE } block_name;

typedef struct {
    lt_arena *arena;
    lt_random random;
    block_name block;
    bool is_set[MOST_VARIABLES], is_vector[MOST_VARIABLES];
    size_t n_variables;
} generator;

static size_t below(generator *make, size_t n)
{
    return lt_random_below(&make->random, n);
}

static const tree *keep(generator *make, tree made)
{
    for (size_t i = 0; i < DIM && made.children[i] && made.kind < TREE_LIST; i++)
        made.is_vector |= made.children[i]->is_vector;
    return lt_arena_copy(make->arena, &made, 1, sizeof made);
}

static const tree *number(generator *make, double value)
{
    return keep(make, (tree){.kind = TREE_NUMBER, .number = value});
}

static const tree *call(generator *make, const char *name, const tree *a, const tree *b)
{
    return keep(make, (tree){.kind = TREE_CALL, .text = name, .children = {a, b}});
}

static const tree *infix(generator *make, const tree *a, const char *sign, const tree *b)
{
    return keep(make, (tree){.kind = TREE_INFIX, .text = sign, .children = {a, b}});
}

static const tree *prefix(generator *make, const char *sign, const tree *a)
{
    return keep(make, (tree){.kind = TREE_PREFIX, .text = sign, .children = {a}});
}

static const tree *bounded(generator *make, const tree *a)
{
    const tree *low = prefix(make, "-", number(make, 4));
    return call(make, "max", low, call(make, "min", a, number(make, 4)));
}

static const tree *positive(generator *make, const tree *a)
{
    if (below(make, 2))
        return call(make, "exp", bounded(make, a), NULL);
    return infix(make, call(make, "abs", bounded(make, a), NULL), "+", number(make, 0.25));
}

static const tree *whole_below(generator *make, const tree *a, double count)
{
    return infix(make, call(make, "floor", bounded(make, a), NULL), "%", number(make, count));
}

static const tree *make_leaf(generator *make, bool is_vector)
{
    static const double numbers[] = {0, 1, 2, 0.5, 3, 0.1, 1.75, 4};
    static const char *const shared[] = {"t", "dt", "p", "u"};
    size_t variable = below(make, make->n_variables), lag = 0;
    if (variable < FIRST_LOCAL && make->block != IN_INITIAL)
        lag = below(make, 4);
    bool is_readable = make->is_set[variable] || (variable == COLUMN_Y && lag) ||
                       (variable == COLUMN_Z && lag && make->block == IN_OBSERVE);
    if (is_readable && make->is_vector[variable] == is_vector && below(make, 5))
        return keep(make, (tree){TREE_VARIABLE, is_vector, .variable = variable, .lag = lag});
    if (is_vector) {
        tree list = {TREE_LIST, .is_vector = true};
        for (size_t i = 0; i < DIM; i++)
            list.children[i] = make_leaf(make, false);
        return keep(make, list);
    }
    if (below(make, 2))
        return number(make, numbers[below(make, LT_COUNT(numbers))]);
    return keep(make, (tree){.kind = TREE_SHARED, .text = shared[below(make, LT_COUNT(shared))]});
}

/* Arguments are kept where each function is finite. */
static const tree *make_function(generator *make, const tree *a, const tree *b)
{
    static const char *const anywhere[] = {"abs", "floor", "ceil",      "round",     "sin",
                                           "cos", "tanh",  "inv_logit", "normal_cdf"};
    static const char *const of_positives[] = {"log", "log1p", "sqrt", "lgamma"};
    static const double exponents[] = {1, 2, 3, 4, 0.5, 0.7, 0};
    switch (below(make, 9)) {
    case 0:
        return call(make, below(make, 2) ? "exp" : "expm1", bounded(make, a), NULL);
    case 1:
    case 2:
        return call(make, of_positives[below(make, 4)], positive(make, a), NULL);
    case 3:
        return call(make, "atan2", a, positive(make, b));
    case 4: {
        const tree *exponent = number(make, exponents[below(make, LT_COUNT(exponents))]);
        exponent = below(make, 3) ? exponent : call(make, "tanh", b, NULL);
        exponent = below(make, 3) ? exponent : prefix(make, "-", exponent);
        return infix(make, positive(make, a), "^", exponent);
    }
    case 5:
        if (below(make, 2))
            return call(make, "tan", call(make, "sin", a, NULL), NULL);
        return call(make, "logit", call(make, "inv_logit", bounded(make, a), NULL), NULL);
    default:
        return call(make, anywhere[below(make, LT_COUNT(anywhere))], a, NULL);
    }
}

static const tree *make_tree(generator *make, bool is_vector, size_t depth);

static const tree *make_vector_use(generator *make, bool is_vector, size_t depth)
{
    const tree *vector = make_tree(make, true, depth);
    if (is_vector)
        return keep(make, (tree){TREE_MATRIX_PRODUCT, true, .children = {vector}});
    size_t choice = below(make, 3);
    if (choice == 0) {
        tree *sum = lt_arena_copy(make->arena, call(make, "sum", vector, NULL), 1, sizeof *sum);
        sum->is_vector = false;
        return sum;
    }
    const tree *index = choice == 1 ? number(make, (double)below(make, DIM))
                                    : whole_below(make, make_tree(make, false, depth), DIM);
    return keep(make, (tree){.kind = TREE_ELEMENT, .children = {vector, index}});
}

static const tree *make_tree(generator *make, bool is_vector, size_t depth)
{
    static const char *const logic[] = {"<", "<=", ">", ">=", "==", "!=", "and", "or"};
    static const char *const arithmetic[] = {"+", "-", "*"};
    size_t choice = below(make, 16);
    if (depth-- == 0 || choice == 0)
        return make_leaf(make, is_vector);
    if (choice <= 2)
        return make_vector_use(make, is_vector, depth);
    const tree *a = make_tree(make, is_vector, depth);
    const tree *b = below(make, 10) ? make_tree(make, is_vector && below(make, 2), depth) : a;
    if (choice <= 4)
        return prefix(make, below(make, 5) ? "-" : "not ", a);
    if (choice == 5)
        return infix(make, a, logic[below(make, LT_COUNT(logic))], b);
    if (choice == 6)
        return infix(make, a, below(make, 3) ? "/" : "%",
                     below(make, 2) ? positive(make, b) : prefix(make, "-", number(make, 2)));
    if (choice == 7) {
        const tree *condition = infix(make, make_tree(make, false, depth), "<", b);
        return keep(make, (tree){.kind = TREE_CHOICE, .children = {condition, a, b}});
    }
    if (choice <= 10)
        return make_function(make, a, b);
    return below(make, 2) ? infix(make, a, arithmetic[below(make, 3)], b)
                          : infix(make, b, arithmetic[below(make, 3)], a);
}

static void choose_distribution(generator *make, model_line *line, size_t n_families)
{
    static const lt_dist_id families[] = {LT_DIST_NORMAL, LT_DIST_NORMAL, LT_DIST_POISSON,
                                          LT_DIST_GAMMA, LT_DIST_BINOMIAL};
    const tree *a = make_tree(make, line->is_vector, 2), *b = make_tree(make, false, 2);
    line->family = families[below(make, n_families)];
    line->values[0] = line->family == LT_DIST_NORMAL     ? bounded(make, a)
                      : line->family == LT_DIST_BINOMIAL ? whole_below(make, a, 7)
                                                         : positive(make, a);
    if (line->family == LT_DIST_BINOMIAL)
        line->values[1] = call(make, "inv_logit", b, NULL);
    else if (line->family != LT_DIST_POISSON)
        line->values[1] = below(make, 2) ? positive(make, b)
                                         : infix(make, number(make, 1.5), "*", positive(make, b));
}

static void add_line(generator *make, model_block *block, model_line line)
{
    line.is_vector = make->is_vector[line.variable] && !line.index;
    if (line.kind == LINE_DRAW || line.kind == LINE_OBSERVE)
        choose_distribution(make, &line, line.kind == LINE_DRAW ? 5 : 3);
    else
        line.values[0] = bounded(make, make_tree(make, line.is_vector, 1 + below(make, 4)));
    make->is_set[line.variable] |= !line.lag;
    block->lines[block->n_lines++] = line;
}

static void add_random_lines(generator *make, model_block *block, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        model_line line = {.kind = below(make, 3) ? LINE_ASSIGN : LINE_DRAW,
                           .variable = below(make, make->n_variables)};
        bool is_fixed =
            line.variable < FIRST_LOCAL && (line.variable >= COLUMN_Y || make->block == IN_OBSERVE);
        if (is_fixed) {
            line.variable = make->n_variables++;
            line.is_new = true;
            make->is_set[line.variable] = false;
            make->is_vector[line.variable] = below(make, 3) == 0;
        } else if (make->is_vector[line.variable] && below(make, 2)) {
            line.index = below(make, 2) ? number(make, (double)below(make, DIM))
                                        : whole_below(make, make_tree(make, false, 2), DIM);
        }
        if (make->block == IN_OBSERVE && !line.is_new) /* a draw would name a column */
            line.kind = LINE_ASSIGN;
        add_line(make, block, line);
    }
}

static void start_block(generator *make, block_name block)
{
    make->block = block;
    make->n_variables = FIRST_LOCAL;
}

random_model make_random_model(lt_arena *arena, uint64_t seed)
{
    generator state = {.arena = arena, .random = {.stream = lt_stream_from_seed(seed)}};
    generator *make = &state;
    make->is_vector[STATE_VECTOR] = true;
    random_model model = {.param = 0.3 + 0.125 * (double)below(make, 9)};
    for (size_t i = 0; i < (size_t)DIM * DIM; i++)
        model.matrix[i / DIM][i % DIM] = below(make, 2) ? 0 : (double)below(make, 9) / 4 - 1;
    for (size_t row = 0; row < N_ROWS; row++) {
        model.inputs[row] = lt_random_uniform(&make->random);
        model.cells[row][0] = (double)below(make, 5);
        model.cells[row][1] = below(make, 3) ? (double)below(make, 5) : NAN;
    }

    start_block(make, IN_INITIAL);
    for (size_t variable = 0; variable <= STATE_VECTOR; variable++)
        add_line(make, &model.initial, (model_line){LINE_DRAW, .variable = variable});
    add_random_lines(make, &model.initial, 2);
    for (size_t lag = 1; lag <= 3; lag++) {
        add_line(make, &model.initial, (model_line){LINE_ASSIGN, COLUMN_Y, .lag = lag});
        add_line(make, &model.initial,
                 (model_line){LINE_ASSIGN, below(make, COLUMN_Y), .lag = 1 + below(make, 3)});
    }

    start_block(make, IN_STEP);
    add_random_lines(make, &model.step, 2 + below(make, 10));

    start_block(make, IN_OBSERVE);
    for (size_t column = COLUMN_Y; column <= COLUMN_Z; column++) {
        add_random_lines(make, &model.observe, below(make, 4));
        add_line(make, &model.observe, (model_line){LINE_OBSERVE, .variable = column});
    }
    add_line(make, &model.observe, (model_line){.kind = LINE_FACTOR});
    add_line(make, &model.observe, (model_line){.kind = LINE_REPORT});
    return model;
}

/* ---- Text, with only the brackets that precedence needs ---- */

enum { CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM };

static int precedence(const tree *node)
{
    if (node->kind == TREE_CHOICE)
        return CHOICE;
    if (node->kind == TREE_MATRIX_PRODUCT)
        return PRODUCT;
    if (node->kind == TREE_PREFIX)
        return node->text[0] == '-' ? SIGN : NOT;
    if (node->kind != TREE_INFIX)
        return ATOM;
    char sign = node->text[0];
    return sign == '^'            ? POWER
           : strchr("*/%", sign)  ? PRODUCT
           : strchr("+-", sign)   ? SUM
           : strchr("<>=!", sign) ? COMPARISON
           : sign == 'a'          ? AND
                                  : OR;
}

static void print_variable(lt_text *text, size_t variable, size_t lag)
{
    static const char *const names[] = {"a", "b", "c", "total", "v", "y", "z"};
    if (variable < FIRST_LOCAL)
        lt_text_printf(text, "%s", names[variable]);
    else
        lt_text_printf(text, "local%zu", variable);
    if (lag)
        lt_text_printf(text, "[-%zu]", lag);
}

static void print(lt_text *text, const char *before, const tree *node, int weakest);

static void print_all(lt_text *text, const char *open, const tree *const *nodes, size_t most,
                      const char *close)
{
    for (size_t i = 0; i < most && nodes[i]; i++)
        print(text, i ? ",\n " : open, nodes[i], CHOICE);
    lt_text_printf(text, "%s", close);
}

static void print(lt_text *text, const char *before, const tree *node, int weakest)
{
    const tree *const *children = node->children;
    int own = precedence(node);
    lt_text_printf(text, "%s%s", before, own < weakest ? "(" : "");
    switch (node->kind) {
    case TREE_NUMBER:
        lt_text_printf(text, "%.17g", node->number);
        break;
    case TREE_SHARED:
        lt_text_printf(text, "%s", node->text);
        break;
    case TREE_VARIABLE:
        print_variable(text, node->variable, node->lag);
        break;
    case TREE_PREFIX:
        print(text, node->text, children[0], own);
        break;
    case TREE_INFIX:
        print(text, "", children[0], own + (own == POWER || own == COMPARISON));
        lt_text_printf(text, " %s", node->text);
        print(text, own == SUM ? "\n" : " ", children[1], own == POWER ? SIGN : own + 1);
        break;
    case TREE_CALL:
        lt_text_printf(text, "%s", node->text);
        print_all(text, "(", children, DIM, ")");
        break;
    case TREE_CHOICE:
        print(text, "if ", children[0], CHOICE);
        print(text, " then ", children[1], CHOICE);
        print(text, " else ", children[2], CHOICE);
        break;
    case TREE_LIST:
        print_all(text, "[", children, DIM, "]");
        break;
    case TREE_ELEMENT:
        print(text, "", children[0], ATOM);
        print_all(text, ".(", children + 1, 1, ")");
        break;
    case TREE_MATRIX_PRODUCT:
        print(text, "m @ ", children[0], SIGN);
        break;
    }
    lt_text_printf(text, "%s", own < weakest ? ")" : "");
}

static void print_block(lt_text *text, const char *name, const model_block *block)
{
    lt_text_printf(text, "%s {\n", name);
    for (const model_line *line = block->lines; line < block->lines + block->n_lines; line++) {
        if (line->kind >= LINE_FACTOR) {
            print(text, line->kind == LINE_FACTOR ? "factor " : "report r = ", line->values[0], 0);
            lt_text_printf(text, "; ");
            continue;
        }
        lt_text_printf(text, "%s", line->is_new ? "let " : "");
        print_variable(text, line->variable, line->lag);
        if (line->index)
            print_all(text, ".(", &line->index, 1, ")");
        if (line->kind == LINE_ASSIGN) {
            print(text, " = ", line->values[0], CHOICE);
        } else {
            lt_text_printf(text, " ~ %s", lt_dist_get(line->family)->name);
            print_all(text, "(", line->values, 2, ")");
        }
        lt_text_printf(text, "\n");
    }
    lt_text_printf(text, "}\n");
}

char *random_model_text(const random_model *model)
{
    lt_text text = {0};
    lt_text_printf(&text, "param p = %.17g\ninput u\naccumulate total\nconst m = [", model->param);
    for (size_t i = 0; i < DIM; i++)
        lt_text_printf(&text, "[%g, %g, %g],\n", model->matrix[i][0], model->matrix[i][1],
                       model->matrix[i][2]);
    lt_text_printf(&text, "]\n");
    print_block(&text, "initial", &model->initial);
    print_block(&text, "step", &model->step);
    print_block(&text, "observe", &model->observe);
    char *chars;
    assert_ok(lt_text_finish(&text, &chars, &test_error));
    return chars;
}
