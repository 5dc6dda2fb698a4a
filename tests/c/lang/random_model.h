/* Random models as trees, their text, and a plain evaluator that runs a tree on one particle with
 * libm. It shares nothing with the compiler but the distributions, and keeps whole paths where the
 * product keeps lags. */
#ifndef TESTS_LANG_RANDOM_MODEL_H
#define TESTS_LANG_RANDOM_MODEL_H

#include "base/memory.h"
#include "dist/dist.h"

enum { DIM = 3, N_ROWS = 4, STEPS_A_ROW = 2, MOST_VARIABLES = 32, MOST_STATEMENTS = 16 };

/* Variables: three scalar states, an accumulator, a vector state, the columns, then locals. */
enum { STATE_A, STATE_B, STATE_C, STATE_TOTAL, STATE_VECTOR, COLUMN_Y, COLUMN_Z, FIRST_LOCAL };

typedef enum {
    TREE_NUMBER,
    TREE_SHARED, /* t, dt, the parameter or the input, by `text` */
    TREE_VARIABLE,
    TREE_PREFIX,
    TREE_INFIX,
    TREE_CALL,
    TREE_CHOICE,
    TREE_LIST,
    TREE_ELEMENT,
    TREE_MATRIX_PRODUCT, /* of the model's one matrix and a vector */
} tree_kind;

typedef struct tree {
    tree_kind kind;
    bool is_vector;
    const char *text;
    double number;
    size_t variable, lag;
    const struct tree *children[DIM];
} tree;

typedef enum { LINE_ASSIGN, LINE_DRAW, LINE_OBSERVE, LINE_FACTOR, LINE_REPORT } line_kind;

typedef struct {
    line_kind kind;
    size_t variable, lag;
    bool is_new, is_vector;
    const tree *index; /* or NULL */
    lt_dist_id family;
    const tree *values[2];
} model_line;

typedef struct {
    model_line lines[MOST_STATEMENTS];
    size_t n_lines;
} model_block;

typedef struct {
    double param, matrix[DIM][DIM];
    model_block initial, step, observe;
    double inputs[N_ROWS], cells[N_ROWS][2]; /* only z is ever missing */
} random_model;

random_model make_random_model(lt_arena *arena, uint64_t seed);
/* Free it with lt_free. */
char *random_model_text(const random_model *model);

/* Rows are at the times 1, 2, ..., and the initial state at 0. */
typedef struct {
    double states[STATE_VECTOR + DIM], report, log_weight;
} row_result;

/* Unless `shake` is 0, it seeds errors of 1e-13 in every function that libm rounds, which shows
 * whether a result hangs on such errors. */
void evaluate_model(const random_model *model, lt_stream stream, size_t particle, uint64_t shake,
                    row_result rows[N_ROWS]);

#endif
