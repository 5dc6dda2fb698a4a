/* The plain evaluator that random_model.h declares. */
#include "lang/random_model.h"

#include "support/testing.h"

#include <string.h>

enum { PAST = 3, N_STEPS = N_ROWS * STEPS_A_ROW };

typedef struct {
    const random_model *model;
    lt_source source;
    lt_random shake;
    bool shaken;
    double t, log_weight, report;
    size_t row, step; /* being seen or approached; being made or seen, from 1 */
    double now[MOST_VARIABLES][DIM];
    bool is_missing[MOST_VARIABLES][DIM];
    bool is_fixed[MOST_VARIABLES][DIM];                /* was given a constant in this block */
    double by_step[PAST + 1 + N_STEPS][COLUMN_Y][DIM]; /* the initial state is at PAST */
    double by_row[PAST + N_ROWS][FIRST_LOCAL];         /* the first row is at PAST */
    bool met_missing;
} evaluator;

static double inexact(evaluator *run, double x)
{
    return run->shaken ? x + (fabs(x) + 0.01) * 2e-13 * (lt_random_uniform(&run->shake) - 0.5) : x;
}

static double read_variable(evaluator *run, const tree *node, size_t element)
{
    size_t variable = node->variable;
    element = node->is_vector ? element : 0;
    if (variable == COLUMN_Y || variable == COLUMN_Z || (variable == STATE_TOTAL && node->lag)) {
        double cell = run->by_row[PAST + run->row - node->lag][variable];
        run->met_missing |= isnan(cell);
        return cell;
    }
    if (node->lag)
        return run->by_step[PAST + run->step - node->lag][variable][element];
    run->met_missing |= run->is_missing[variable][element];
    return run->now[variable][element];
}

static double logit(double p)
{
    return log(p) - log1p(-p);
}

static double inv_logit(double x)
{
    return 1 / (1 + exp(-x));
}

static double normal_cdf(double x)
{
    return erfc(-x / sqrt(2)) / 2;
}

static double apply_function(evaluator *run, const char *name, double a, double b)
{
    static const struct {
        const char *name;
        double (*function)(double);
    } exact[] = {{"abs", fabs}, {"floor", floor}, {"ceil", ceil}, {"round", round}},
      rounded[] = {{"exp", exp},
                   {"expm1", expm1},
                   {"log", log},
                   {"log1p", log1p},
                   {"sqrt", sqrt},
                   {"sin", sin},
                   {"cos", cos},
                   {"tan", tan},
                   {"tanh", tanh},
                   {"lgamma", lgamma},
                   {"logit", logit},
                   {"inv_logit", inv_logit},
                   {"normal_cdf", normal_cdf}};
    if (name[0] == 'm')
        return name[1] == 'i' ? fmin(a, b) : fmax(a, b);
    for (size_t i = 0; i < LT_COUNT(exact); i++) {
        if (strcmp(name, exact[i].name) == 0)
            return exact[i].function(a);
    }
    for (size_t i = 0; i < LT_COUNT(rounded); i++) {
        if (strcmp(name, rounded[i].name) == 0)
            return inexact(run, rounded[i].function(a));
    }
    assert_string_equal(name, "atan2");
    return inexact(run, atan2(a, b));
}

static double apply_infix(evaluator *run, const char *sign, double a, double b)
{
    bool or_equal = sign[1] == '=';
    double rest;
    switch (sign[0]) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case '%':
        rest = fmod(a, b);
        rest = rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
        return b == floor(b) ? rest : inexact(run, rest);
    case '^':
        return inexact(run, pow(a, b));
    case '<':
        return or_equal ? a <= b : a < b;
    case '>':
        return or_equal ? a >= b : a > b;
    case '=':
        return a == b;
    case '!':
        return a != b;
    case 'a':
        return a != 0 && b != 0;
    default:
        return a != 0 || b != 0;
    }
}

static double evaluate(evaluator *run, const tree *node, size_t element);

static double weighted_sum(evaluator *run, const double *weights, const tree *vector)
{
    double sum = 0;
    for (size_t i = 0; i < DIM; i++)
        sum += (weights ? weights[i] : 1) * evaluate(run, vector, i);
    return weights ? inexact(run, sum) : sum;
}

/* Whether the compiler can know the value. */
static bool is_constant(evaluator *run, const tree *node, size_t element)
{
    if (node->kind == TREE_SHARED)
        return false;
    if (node->kind == TREE_VARIABLE)
        return !node->lag && run->is_fixed[node->variable][node->is_vector ? element : 0];
    if (node->kind == TREE_LIST)
        return is_constant(run, node->children[element], 0);
    if (node->kind == TREE_ELEMENT && is_constant(run, node->children[1], 0))
        return is_constant(run, node->children[0], (size_t)evaluate(run, node->children[1], 0));
    for (size_t i = 0; i < DIM && node->children[i]; i++) {
        const tree *child = node->children[i];
        bool is_whole = child->is_vector && (!node->is_vector || node->kind == TREE_MATRIX_PRODUCT);
        for (size_t j = 0; j < (is_whole ? DIM : 1); j++) {
            if (!is_constant(run, child, is_whole ? j : element))
                return false;
        }
    }
    return true;
}

/* An index that is known only at run time makes the result depend on every element. */
static double evaluate_element(evaluator *run, const tree *vector, const tree *index)
{
    double position = evaluate(run, index, 0);
    if (!is_constant(run, index, 0))
        weighted_sum(run, NULL, vector);
    return position >= 0 && position < DIM ? evaluate(run, vector, (size_t)position) : NAN;
}

static double evaluate(evaluator *run, const tree *node, size_t element)
{
    const tree *const *children = node->children;
    if (node->kind == TREE_LIST)
        return evaluate(run, children[element], 0);
    if (node->kind == TREE_ELEMENT)
        return evaluate_element(run, children[0], children[1]);
    if (node->kind == TREE_MATRIX_PRODUCT)
        return weighted_sum(run, run->model->matrix[element], children[0]);
    if (node->kind == TREE_CALL && strcmp(node->text, "sum") == 0)
        return weighted_sum(run, NULL, children[0]);
    double values[DIM] = {0};
    for (size_t i = 0; i < DIM && children[i]; i++)
        values[i] = evaluate(run, children[i], element);
    switch (node->kind) {
    case TREE_SHARED:
        return node->text[0] == 't'   ? run->t
               : node->text[0] == 'd' ? 1.0 / STEPS_A_ROW
               : node->text[0] == 'p' ? run->model->param
                                      : run->model->inputs[run->row];
    case TREE_VARIABLE:
        return read_variable(run, node, element);
    case TREE_PREFIX:
        return node->text[0] == '-' ? -values[0] : values[0] == 0;
    case TREE_INFIX:
        return apply_infix(run, node->text, values[0], values[1]);
    case TREE_CALL:
        return apply_function(run, node->text, values[0], values[1]);
    case TREE_CHOICE:
        return values[0] != 0 ? values[1] : values[2];
    default:
        return node->number;
    }
}

/* The value of one element of a line's right side; for an observation, its log density. */
static double evaluate_line(evaluator *run, const model_line *line, size_t element)
{
    double values[2] = {evaluate(run, line->values[0], element), 0}, result = NAN;
    if (line->kind != LINE_DRAW && line->kind != LINE_OBSERVE)
        return values[0];
    if (line->values[1])
        values[1] = evaluate(run, line->values[1], element);
    if (line->family == LT_DIST_BINOMIAL && run->shaken)
        values[1] = fmin(fmax(values[1], 0), 1);
    lt_dist_operand arguments[] = {{&values[0], false}, {&values[1], false}};
    lt_dist_block block = {
        .family = lt_dist_get(line->family), .dim = 1, .n = 1, .args = arguments};
    lt_dist_fault fault;
    if (line->kind == LINE_DRAW) {
        if (!run->met_missing)
            assert_true(lt_dist_sample(&block, run->source, (double *[]){&result}, &fault));
        run->source.draw += 3;
        return line->family == LT_DIST_NORMAL || line->family == LT_DIST_GAMMA
                   ? result * inexact(run, 1)
                   : result;
    }
    double cell = read_variable(run, &(tree){.variable = line->variable}, 0);
    if (!run->met_missing)
        assert_true(lt_dist_log_density(&block, &(lt_dist_operand){&cell, false}, &result, &fault));
    return result;
}

static void assign_element(evaluator *run, const model_line *line, double value, bool is_missing)
{
    run->met_missing = false;
    double position = evaluate(run, line->index, 0);
    for (size_t i = 0; i < DIM; i++) {
        bool *missing = &run->is_missing[line->variable][i];
        if (!is_constant(run, line->index, 0))
            *missing |= is_missing || run->met_missing;
        else if ((double)i == position)
            *missing = is_missing;
        if ((double)i == position)
            run->now[line->variable][i] = value;
    }
}

static void run_line(evaluator *run, const model_line *line)
{
    double values[DIM] = {0};
    bool is_missing[DIM] = {0}, is_fixed[DIM] = {0};
    for (size_t i = 0; i < (line->is_vector ? DIM : 1); i++) {
        run->met_missing = false;
        values[i] = evaluate_line(run, line, i);
        is_missing[i] = run->met_missing;
        is_fixed[i] = line->kind == LINE_ASSIGN && is_constant(run, line->values[0], i);
    }
    if (line->kind == LINE_REPORT) {
        run->report = is_missing[0] ? NAN : values[0];
    } else if (line->kind >= LINE_OBSERVE) {
        run->log_weight += is_missing[0] ? 0 : values[0];
    } else if (line->index) {
        assign_element(run, line, values[0], is_missing[0]);
        memset(run->is_fixed[line->variable], 0, sizeof is_fixed);
    } else if (line->lag && (line->variable == STATE_TOTAL || line->variable == COLUMN_Y)) {
        run->by_row[PAST - line->lag][line->variable] = values[0];
    } else if (line->lag) {
        memcpy(run->by_step[PAST - line->lag][line->variable], values, sizeof values);
    } else {
        memcpy(run->now[line->variable], values, sizeof values);
        memcpy(run->is_missing[line->variable], is_missing, sizeof is_missing);
        memcpy(run->is_fixed[line->variable], is_fixed, sizeof is_fixed);
    }
}

/* Draws are numbered 3 k + block, with k counting through the block. */
static void run_block(evaluator *run, const model_block *block, uint32_t number, size_t step)
{
    run->source.draw = number;
    run->source.step = (uint32_t)step;
    memset(run->is_fixed, 0, sizeof run->is_fixed);
    for (size_t i = 0; i < block->n_lines; i++) {
        /* In `initial`, the lines that set the past come after all others. */
        for (size_t lag = 0;
             number == 0 && block->lines[i].lag && !block->lines[i - 1].lag && lag <= PAST; lag++) {
            memcpy(run->by_step[PAST - lag], run->now, sizeof run->by_step[0]);
            run->by_row[PAST - lag][STATE_TOTAL] = run->now[STATE_TOTAL][0];
        }
        run_line(run, &block->lines[i]);
    }
}

void evaluate_model(const random_model *model, lt_stream stream, size_t particle, uint64_t shake,
                    row_result rows[N_ROWS])
{
    evaluator run = {.model = model,
                     .source = {.stream = stream, .first = particle},
                     .shake = {.stream = lt_stream_from_seed(shake)},
                     .shaken = shake != 0};
    for (size_t row = 0; row < PAST + N_ROWS; row++) {
        run.by_row[row][COLUMN_Y] = row < PAST ? NAN : model->cells[row - PAST][0];
        run.by_row[row][COLUMN_Z] = row < PAST ? NAN : model->cells[row - PAST][1];
    }
    run_block(&run, &model->initial, 0, 0);
    for (; run.row < N_ROWS; run.row++) {
        for (size_t i = 0; i < STEPS_A_ROW; i++) {
            run_block(&run, &model->step, 1, ++run.step);
            memcpy(run.by_step[PAST + run.step], run.now, sizeof run.by_step[0]);
            run.t += 1.0 / STEPS_A_ROW;
        }
        run_block(&run, &model->observe, 2, run.row);
        row_result *result = &rows[run.row];
        *result = (row_result){.report = run.report, .log_weight = run.log_weight};
        for (size_t i = 0; i < STATE_VECTOR + DIM; i++)
            result->states[i] =
                i < STATE_VECTOR ? run.now[i][0] : run.now[STATE_VECTOR][i - STATE_VECTOR];
        run.by_row[PAST + run.row][STATE_TOTAL] = run.now[STATE_TOTAL][0];
        run.now[STATE_TOTAL][0] = 0;
        memset(run.is_missing, 0, sizeof run.is_missing);
    }
}
