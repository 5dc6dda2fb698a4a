#include "lang/lowering.h"

#include "base/date.h"
#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *element_name(model_scope *scope, const char *name, lang_shape shape, size_t i)
{
    lang_compiler *compiler = scope->compiler;
    if (shape.rank == 0)
        return name;
    if (shape.rank == 1)
        return lt_compiler_printf(compiler, compiler->kept, "%s.(%zu)", name, i);
    return lt_compiler_printf(compiler, compiler->kept, "%s.(%zu, %zu)", name, i / shape.columns,
                              i % shape.columns);
}

static lt_lang_variable variable(const char *name, lang_shape shape, size_t first)
{
    return (lt_lang_variable){
        name, shape.rank, {shape.rows, shape.columns}, first, shape_size(shape)};
}

static global_name *define(model_scope *scope, syntax_name name, name_kind kind, lang_shape shape,
                           size_t first)
{
    global_name *global = &scope->globals[name.symbol];
    *global = (global_name){.kind = kind, .span = name.span, .shape = shape, .first = first};
    return global;
}

static void require_free(model_scope *scope, syntax_name name, const char *use)
{
    const global_name *earlier = &scope->globals[name.symbol];
    if (earlier->kind != NAME_FREE)
        lt_compiler_fail(scope->compiler, name.span, "\"%s\" is already %s on line %zu%s",
                         scope->syntax->names[name.symbol],
                         earlier->kind == NAME_COLUMN ? "observed" : "declared",
                         lt_source_line(&scope->compiler->source, earlier->span), use);
}

/* ---- Constants and parameters ---- */

static const double *constant_numbers(lowering *lower, lang_value value, const char *what)
{
    double *numbers = SCRATCH(lower->compiler, double, shape_size(value.shape));
    for (size_t i = 0; i < shape_size(value.shape); i++) {
        lang_value element = {SCALAR_SHAPE, value.ids + i, value.span};
        numbers[i] = lt_value_number(lower, element, what);
        if (isnan(numbers[i]))
            lt_compiler_fail(lower->compiler, value.span, "%s works out as nan", what);
    }
    return numbers;
}

static void declare_constant(lowering *lower, const syntax_declaration *declaration)
{
    lang_value value = lt_lower_expression(lower, declaration->value);
    const double *numbers = constant_numbers(lower, value, "the value of a \"const\"");
    define(lower->scope, declaration->name, NAME_CONSTANT, value.shape, 0)->numbers = numbers;
}

bool lt_param_admits(const lt_lang_param *param, double value, char *text, size_t size)
{
    bool at_end = value == param->low || value == param->high;
    bool inside = (value > param->low || (param->includes_low && value == param->low)) &&
                  (value < param->high || (param->includes_high && value == param->high));
    if (!inside)
        snprintf(text, size, "parameter \"%s\" is %s, but it must be in %c%s, %s%c%s", param->name,
                 lt_format_number(value).chars, param->includes_low ? '[' : '(',
                 lt_format_number(param->low).chars, lt_format_number(param->high).chars,
                 param->includes_high ? ']' : ')',
                 at_end ? "; a square bracket in its declaration lets in that end" : "");
    return inside;
}

static const double *range_end(lowering *lower, syntax_range range, lang_shape shape)
{
    if (range_is_empty(range))
        return NULL;
    lang_value end = lt_value_fit(lower, lt_lower_expression(lower, range), shape, "the parameter");
    return constant_numbers(lower, end, "the end of a range");
}

static void declare_param(lowering *lower, const syntax_declaration *declaration)
{
    model_scope *scope = lower->scope;
    const char *name = symbol_text(lower, declaration->name.symbol);
    lang_value value = lt_lower_expression(lower, declaration->value);
    const double *numbers = constant_numbers(lower, value, "a parameter's value");
    const double *lows = range_end(lower, declaration->low, value.shape);
    const double *highs = range_end(lower, declaration->high, value.shape);
    define(scope, declaration->name, NAME_PARAM, value.shape, scope->params.count);
    LIST_ADD(lower->compiler, scope->param_variables,
             variable(name, value.shape, scope->params.count));
    for (size_t i = 0; i < shape_size(value.shape); i++) {
        lt_lang_param param = {.name = element_name(scope, name, value.shape, i),
                               .value = numbers[i],
                               .low = lows ? lows[i] : -INFINITY,
                               .high = highs ? highs[i] : INFINITY,
                               .includes_low = declaration->includes_low,
                               .includes_high = declaration->includes_high,
                               .has_prior = declaration->has_prior,
                               .text_start = declaration->value_span.start,
                               .text_end = declaration->value_span.end};
        char text[2 * LANG_MOST_NAME];
        if (!lt_param_admits(&param, param.value, text, sizeof text))
            lt_compiler_fail(lower->compiler, value.span, "%s", text);
        LIST_ADD(lower->compiler, scope->params, param);
    }
}

static void declare_prior(lowering *lower, const syntax_declaration *declaration)
{
    const global_name *global = &lower->scope->globals[declaration->name.symbol];
    if (lower->compiler->without_prior && lower->compiler->without_prior[global->first])
        return;
    const lt_dist_family *family =
        lt_lower_prior(lower, &declaration->prior, lt_read_name(lower, declaration->name));
    for (size_t i = 0; i < shape_size(global->shape); i++) {
        lt_lang_param *param = &lower->scope->params.items[global->first + i];
        param->whole = family->value.domain == LT_DIST_WHOLE;
        param->simplex = family == lt_dist_get(LT_DIST_DIRICHLET);
    }
}

/* ---- Time, inputs and columns ---- */

static void declare_time(lowering *lower, const syntax_declaration *declaration)
{
    lt_lang_time *time = &lower->scope->time;
    if (time->column)
        lt_compiler_fail(lower->compiler, declaration->name.span,
                         "the model has a \"time\" line already");
    time->column = symbol_text(lower, declaration->name.symbol);
    time->has_start = !range_is_empty(declaration->start);
    time->has_step = !range_is_empty(declaration->step);
    if (time->has_start) {
        lang_value start = lt_lower_expression(lower, declaration->start);
        time->start = lt_value_number(lower, start, "the initial time");
        const char *written = lower->compiler->source.text + start.span.start;
        double days;
        time->starts_on_number =
            !lt_parse_date(written, strnlen(written, strlen("2020-03-01")), &days);
        if (!isfinite(time->start))
            lt_compiler_fail(lower->compiler, start.span, "the initial time must be finite");
    }
    if (time->has_step) {
        lang_value step = lt_lower_expression(lower, declaration->step);
        time->step = lt_value_number(lower, step, "the longest step");
        if (!(time->step > 0 && isfinite(time->step)))
            lt_compiler_fail(lower->compiler, step.span,
                             "the longest step is %s, but it must be positive and finite",
                             lt_format_number(time->step).chars);
    }
}

static void declare_input(model_scope *scope, const syntax_declaration *declaration)
{
    define(scope, declaration->name, NAME_INPUT, SCALAR_SHAPE, scope->inputs.count);
    lt_lang_input input = {scope->syntax->names[declaration->name.symbol],
                           declaration->interpolated};
    LIST_ADD(scope->compiler, scope->inputs, input);
}

static void declare_columns(model_scope *scope, const syntax_statement *statement)
{
    for (size_t i = 0; i < statement->n_targets; i++) {
        const syntax_target *target = &statement->targets[i];
        if (!range_is_empty(target->lag) || !range_is_empty(target->indices))
            lt_compiler_fail(scope->compiler, target->name.span,
                             "a data column stands alone left of \"~\", with no lag or element");
        require_free(scope, target->name, "; in \"observe\", \"~\" follows a data column, once");
        define(scope, target->name, NAME_COLUMN, SCALAR_SHAPE, scope->columns.count);
        lt_lang_column column = {.name = scope->syntax->names[target->name.symbol]};
        LIST_ADD(scope->compiler, scope->columns, column);
    }
}

void lt_declare_all(lowering *lower)
{
    model_scope *scope = lower->scope;
    const syntax_declaration *declarations = scope->syntax->declarations.items;
    size_t count = scope->syntax->declarations.count;
    for (size_t i = 0; i < count; i++) {
        if (declarations[i].kind == DECLARE_TIME || declarations[i].kind == DECLARE_ACCUMULATE)
            continue;
        require_free(scope, declarations[i].name, "");
        define(scope, declarations[i].name, NAME_LATER, SCALAR_SHAPE, 0);
    }
    for (size_t i = 0; i < count; i++) {
        lower->compiler->current = declarations[i].name.span;
        if (declarations[i].kind == DECLARE_CONST)
            declare_constant(lower, &declarations[i]);
        else if (declarations[i].kind == DECLARE_PARAM)
            declare_param(lower, &declarations[i]);
        else if (declarations[i].kind == DECLARE_INPUT)
            declare_input(scope, &declarations[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (declarations[i].kind == DECLARE_TIME)
            declare_time(lower, &declarations[i]);
        if (declarations[i].has_prior)
            declare_prior(lower, &declarations[i]);
    }
    const syntax_block *observe = &scope->syntax->blocks[BLOCK_OBSERVE];
    for (size_t i = 0; i < observe->statements.count; i++) {
        const syntax_statement *statement = &observe->statements.items[i];
        if (statement->kind == STATEMENT_DRAW && !statement->local)
            declare_columns(scope, statement);
    }
}

/* ---- States and reports ---- */

void lt_declare_state(model_scope *scope, syntax_name name, lang_shape shape)
{
    const char *text = scope->syntax->names[name.symbol];
    define(scope, name, NAME_STATE, shape, scope->states.count);
    LIST_ADD(scope->compiler, scope->state_variables, variable(text, shape, scope->states.count));
    for (size_t i = 0; i < shape_size(shape); i++) {
        lt_lang_state state = {.name = element_name(scope, text, shape, i)};
        LIST_ADD(scope->compiler, scope->states, state);
    }
}

void lt_declare_report(model_scope *scope, syntax_name name, lang_shape shape)
{
    const char *text = scope->syntax->names[name.symbol];
    global_name *global = &scope->globals[name.symbol];
    if (global->reported)
        lt_compiler_fail(scope->compiler, name.span, "\"%s\" is reported already", text);
    global->reported = true;
    LIST_ADD(scope->compiler, scope->report_variables, variable(text, shape, scope->reports.count));
    for (size_t i = 0; i < shape_size(shape); i++) {
        const char *element = element_name(scope, text, shape, i);
        LIST_ADD(scope->compiler, scope->reports, element);
    }
}

static bool step_sets(const syntax_model *syntax, lang_symbol symbol)
{
    const syntax_block *step = &syntax->blocks[BLOCK_STEP];
    for (size_t i = 0; i < step->statements.count; i++) {
        const syntax_statement *statement = &step->statements.items[i];
        for (size_t j = 0; !statement->local && j < statement->n_targets; j++) {
            if (statement->targets[j].name.symbol == symbol)
                return true;
        }
    }
    return false;
}

/* One that `initial` leaves out starts as the number 0. */
static void declare_accumulator(lowering *initial, syntax_name name)
{
    model_scope *scope = initial->scope;
    global_name *global = &scope->globals[name.symbol];
    if (global->kind == NAME_FREE && step_sets(scope->syntax, name.symbol))
        lt_declare_state(scope, name, SCALAR_SHAPE);
    if (global->kind != NAME_STATE)
        lt_compiler_fail(scope->compiler, name.span,
                         "only a state can accumulate, and \"%s\" is %s%s",
                         symbol_text(initial, name.symbol), lt_name_kind_text(global->kind),
                         lt_suggest_name(initial, name.symbol));
    global->accumulates = true;
}

static void declare_early_cell(lowering *initial, lang_symbol symbol, size_t lag, ssa_id id)
{
    lang_compiler *compiler = initial->compiler;
    model_scope *scope = initial->scope;
    const ssa_node *node = ssa_at(&initial->graph, id);
    early_cell cell = {.kind = EARLY_NUMBER, .number = node->number};
    if (node->op != SSA_CONSTANT) {
        cell = (early_cell){.kind = EARLY_STATE, .state = scope->states.count};
        const char *name = lt_compiler_printf(compiler, compiler->kept, "%s[-%zu]",
                                              symbol_text(initial, symbol), lag);
        LIST_ADD(compiler, scope->states, (lt_lang_state){name, .depth = 1, .hidden = true});
    }
    LIST_RESERVE(compiler, scope->globals[symbol].early, lag + 1);
    scope->globals[symbol].early.items[lag] = cell;
}

void lt_declare_after_initial(lowering *initial)
{
    model_scope *scope = initial->scope;
    for (size_t i = 0; i < scope->syntax->declarations.count; i++) {
        if (scope->syntax->declarations.items[i].kind == DECLARE_ACCUMULATE)
            declare_accumulator(initial, scope->syntax->declarations.items[i].name);
    }
    for (lang_symbol symbol = 0; symbol < scope->syntax->n_names; symbol++) {
        const local_name *name = &initial->names[symbol];
        const global_name *global = &scope->globals[symbol];
        for (size_t lag = 1; lag < name->past.capacity; lag++) {
            lang_value value = name->past.items[lag];
            if (value.ids && global->kind == NAME_FREE)
                lt_compiler_fail(scope->compiler, value.span,
                                 "\"%s\" is given a past, but is neither a state nor a data "
                                 "column%s",
                                 symbol_text(initial, symbol), lt_suggest_name(initial, symbol));
            if (value.ids && global->kind == NAME_COLUMN)
                declare_early_cell(initial, symbol, lag, value.ids[0]);
        }
    }
    if (!scope->state_variables.count)
        lt_compiler_fail(
            scope->compiler, scope->syntax->blocks[BLOCK_INITIAL].span,
            "this block sets no state; a state is a name that it sets without \"let\"");
}

lt_lang_declarations lt_declare_finish(model_scope *scope)
{
    for (lang_symbol symbol = 0; symbol < scope->syntax->n_names; symbol++) {
        const global_name *global = &scope->globals[symbol];
        if (global->kind == NAME_COLUMN)
            scope->columns.items[global->first].depth = global->deepest + 1;
        for (size_t i = 0; global->kind == NAME_STATE && i < shape_size(global->shape); i++) {
            scope->states.items[global->first + i].depth = global->deepest + 1;
            scope->states.items[global->first + i].accumulates = global->accumulates;
        }
    }
    size_t n_history = 0, n_data = 0;
    for (size_t i = 0; i < scope->states.count; n_history += scope->states.items[i++].depth)
        scope->states.items[i].offset = n_history;
    for (size_t i = 0; i < scope->columns.count; n_data += scope->columns.items[i++].depth)
        scope->columns.items[i].offset = n_data;
    lang_compiler *compiler = scope->compiler;
    if (n_history + n_data > LANG_MOST_HISTORY)
        lt_compiler_refuse(compiler, scope->syntax->blocks[BLOCK_INITIAL].span,
                           "the states and columns, with their history, are %zu numbers, but the "
                           "limit is %d",
                           n_history + n_data, LANG_MOST_HISTORY);
    return (lt_lang_declarations){
        .time = scope->time,
        .n_states = scope->states.count,
        .n_columns = scope->columns.count,
        .n_inputs = scope->inputs.count,
        .n_params = scope->params.count,
        .n_reports = scope->reports.count,
        .states = LIST_KEEP(compiler, scope->states),
        .columns = LIST_KEEP(compiler, scope->columns),
        .inputs = LIST_KEEP(compiler, scope->inputs),
        .params = LIST_KEEP(compiler, scope->params),
        .reports = LIST_KEEP(compiler, scope->reports),
        .n_state_variables = scope->state_variables.count,
        .n_param_variables = scope->param_variables.count,
        .n_report_variables = scope->report_variables.count,
        .state_variables = LIST_KEEP(compiler, scope->state_variables),
        .param_variables = LIST_KEEP(compiler, scope->param_variables),
        .report_variables = LIST_KEEP(compiler, scope->report_variables),
        .n_history = n_history,
        .n_data = n_data,
        .has_factor = scope->has_factor,
    };
}
