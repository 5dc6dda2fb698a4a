#include "lang/lowering.h"

#include "base/number.h"

#include <math.h>
#include <string.h>

const char *lt_name_kind_text(name_kind kind)
{
    static const char *const texts[] = {
        [NAME_FREE] = "not declared",    [NAME_LATER] = "declared further down",
        [NAME_CONSTANT] = "a constant",  [NAME_PARAM] = "a parameter",
        [NAME_INPUT] = "an input",       [NAME_STATE] = "a state",
        [NAME_COLUMN] = "a data column",
    };
    return texts[kind];
}

const char *lt_suggest_name(lowering *lower, lang_symbol symbol)
{
    static const char *const built_in[] = {"pi", "inf", "dt", "t"};
    size_t n_names = lower->scope->syntax->n_names;
    const char **names = SCRATCH(lower->compiler, const char *, n_names + LT_COUNT(built_in));
    for (lang_symbol other = 0; other < n_names; other++) {
        bool is_known = lower->scope->globals[other].kind > NAME_LATER ||
                        lower->names[other].value.ids ||
                        (lower->proposed && lower->proposed[other].value.ids);
        if (is_known && other != symbol)
            names[other] = symbol_text(lower, other);
    }
    memcpy(names + n_names, built_in, sizeof built_in);
    return lt_compiler_suggest(lower->compiler, symbol_text(lower, symbol), names,
                               n_names + LT_COUNT(built_in));
}

static bool is_local_elsewhere(const lowering *lower, lang_symbol symbol)
{
    for (block_kind kind = 0; kind < BLOCK_KINDS; kind++) {
        const syntax_block *block = &lower->scope->syntax->blocks[kind];
        for (size_t i = 0; kind != lower->block && i < block->statements.count; i++) {
            const syntax_statement *statement = &block->statements.items[i];
            if (statement->local && statement->targets[0].name.symbol == symbol)
                return true;
        }
    }
    return false;
}

static _Noreturn void fail_unknown(lowering *lower, syntax_name name)
{
    const char *text = symbol_text(lower, name.symbol), *time = lower->scope->time.column;
    const char *mend = lt_suggest_name(lower, name.symbol);
    if (time && strcmp(time, text) == 0)
        mend = "; the time is called \"t\"";
    else if (is_local_elsewhere(lower, name.symbol))
        mend = "; a name made with \"let\" is known only further down in its own block";
    else if (!*mend && lower->block == BLOCK_OBSERVE)
        mend = "; a data column that stands left of no \"~\" is declared with \"input\"";
    lt_compiler_fail(lower->compiler, name.span, "unknown name \"%s\"%s", text, mend);
}

static ssa_id leaf(lowering *lower, ssa_op op, size_t index, size_t lag)
{
    const bool *per_particle = lower->compiler->per_particle;
    if (op == SSA_PARAM && per_particle && per_particle[index])
        op = SSA_PARTICLE_PARAM;
    ssa_node node = {.op = op, .index = (uint32_t)index, .lag = (uint32_t)lag};
    return lt_ssa_add(&lower->graph, node, NULL, 0);
}

static lang_value leaves(lowering *lower, ssa_op op, syntax_name name, size_t lag)
{
    const global_name *global = &lower->scope->globals[name.symbol];
    lang_value value = lt_value_new(lower, global->shape, name.span);
    for (size_t i = 0; i < shape_size(global->shape); i++)
        value.ids[i] = op == SSA_CONSTANT ? ssa_constant(&lower->graph, global->numbers[i])
                                          : leaf(lower, op, global->first + i, lag);
    return value;
}

/* ---- Data ---- */

/* The cell, or in the first `lag` rows what `initial` gave in its place. With `marks_only`, a
 * hidden state counts as 0: only where the result is NaN matters, and that is shared. */
static ssa_id with_early_cells(lowering *lower, const global_name *column, ssa_id cell, size_t lag,
                               bool marks_only)
{
    if (!column->early.capacity || !lag)
        return cell;
    ssa_id row = leaf(lower, SSA_ROW, 0, 0), missing = ssa_constant(&lower->graph, NAN);
    ssa_id *choices = SCRATCH(lower->compiler, ssa_id, 1 + lag);
    choices[0] = row;
    for (size_t i = 0; i < lag; i++) {
        const early_cell *early =
            lag - i < column->early.capacity ? &column->early.items[lag - i] : NULL;
        if (!early || early->kind == EARLY_MISSING)
            choices[1 + i] = missing;
        else if (early->kind == EARLY_NUMBER)
            choices[1 + i] = ssa_constant(&lower->graph, early->number);
        else
            choices[1 + i] = marks_only ? SSA_FALSE : leaf(lower, SSA_HISTORY, early->state, 0);
    }
    ssa_id is_early = APPLY(lower, SSA_LESS, row, ssa_constant(&lower->graph, (double)lag));
    return APPLY(lower, SSA_SELECT, is_early, lt_apply(lower, SSA_PICK, choices, 1 + lag), cell);
}

static lang_value read_cell(lowering *lower, syntax_name name, size_t lag, lang_span span)
{
    lang_compiler *compiler = lower->compiler;
    global_name *column = &lower->scope->globals[name.symbol];
    column->deepest = lt_max(column->deepest, lag);
    lower->reads_data = true;
    ssa_id cell;
    if (lower->sampled && !lag) /* not drawn yet: missing, but not folded as a constant would be */
        cell = APPLY(lower, SSA_ADD, leaf(lower, SSA_ROW, 0, 0), ssa_constant(&lower->graph, NAN));
    else
        cell = leaf(lower, lower->sampled ? SSA_SAMPLED_DATA : SSA_DATA, column->first, lag);
    ssa_id missing = APPLY(lower, SSA_IS_NAN, with_early_cells(lower, column, cell, lag, true));
    cell = with_early_cells(lower, column, cell, lag, false);

    if (lower->block == BLOCK_STEP) {
        const char *text = symbol_text(lower, name.symbol);
        const char *message = lt_compiler_printf(
            compiler, compiler->kept,
            "the step needs %s[-%zu], which is missing or lies before the first row; "
            "\"%s[-1] = ...\" in \"initial\" gives the value before the first row",
            text, lag, text);
        lt_require_present(lower, missing, (ssa_site){.span = span, .before = message});
    } else {
        lower->graph.nodes.items[cell].skip = missing;
    }
    if (lower->proposed)
        lower->graph.unguided = APPLY(lower, SSA_OR, lower->graph.unguided, missing);
    return lt_value_scalar(lower, cell, span);
}

/* ---- The present ---- */

static lang_value read_built_in(lowering *lower, syntax_name name)
{
    const char *text = symbol_text(lower, name.symbol);
    if (strcmp(text, "pi") == 0 || strcmp(text, "inf") == 0) {
        double number = text[0] == 'p' ? M_PI : INFINITY;
        return lt_value_scalar(lower, ssa_constant(&lower->graph, number), name.span);
    }
    if (strcmp(text, "t") != 0 && strcmp(text, "dt") != 0)
        fail_unknown(lower, name);
    if (lower->block == BLOCK_KINDS)
        lt_compiler_fail(lower->compiler, name.span, "\"%s\" has a value only inside a block",
                         text);
    ssa_op op = text[0] == 't' ? SSA_TIME : SSA_TIME_STEP;
    return lt_value_scalar(lower, leaf(lower, op, 0, 0), name.span);
}

static lang_value read_global(lowering *lower, syntax_name name)
{
    lang_compiler *compiler = lower->compiler;
    const char *text = symbol_text(lower, name.symbol);
    switch (lower->scope->globals[name.symbol].kind) {
    case NAME_CONSTANT:
        return leaves(lower, SSA_CONSTANT, name, 0);
    case NAME_PARAM:
        return leaves(lower, SSA_PARAM, name, 0);
    case NAME_INPUT:
        if (lower->block == BLOCK_KINDS)
            lt_compiler_fail(compiler, name.span, "an input has a value only inside a block");
        return leaves(lower, SSA_INPUT, name, 0);
    case NAME_STATE:
        if (in_initial(lower))
            lt_compiler_fail(compiler, name.span, "\"%s\" has no value yet", text);
        return leaves(lower, SSA_HISTORY, name, 0);
    case NAME_COLUMN:
        if (lower->block != BLOCK_OBSERVE)
            lt_compiler_fail(compiler, name.span,
                             "\"%s\" is a data column, whose coming row only \"observe\" and "
                             "\"propose\" can read; a step can read %s[-1]",
                             text, text);
        return read_cell(lower, name, 0, name.span);
    case NAME_LATER:
        lt_compiler_fail(compiler, name.span, "\"%s\" is used before its declaration", text);
    case NAME_FREE:
        break;
    }
    return (lang_value){0};
}

lang_value lt_read_name(lowering *lower, syntax_name name)
{
    if (lower->proposed && lower->proposed[name.symbol].value.ids)
        return lower->proposed[name.symbol].value;
    if (lower->proposed && lower->scope->globals[name.symbol].kind == NAME_COLUMN)
        return read_cell(lower, name, 0, name.span);
    local_name *known = &lower->names[name.symbol];
    if (!known->value.ids)
        known->value = read_global(lower, name);
    return known->value.ids ? known->value : read_built_in(lower, name);
}

/* ---- The past ---- */

size_t lt_read_lag(lowering *lower, syntax_name name, lang_value offset)
{
    const char *text = symbol_text(lower, name.symbol);
    const ssa_node *node = ssa_at(&lower->graph, offset.ids[0]);
    double lag = -node->number;
    if (offset.shape.rank || node->op != SSA_CONSTANT || !(lag >= 1 && lag == floor(lag)))
        lt_compiler_fail(lower->compiler, offset.span,
                         "brackets after a name mean time, and take a negative whole constant, as "
                         "in %s[-1]; an element is written %s.(i)",
                         text, text);
    if (lag > LANG_MOST_LAG)
        lt_compiler_refuse(lower->compiler, offset.span, "a lag of %s is past the limit of %d",
                           lt_format_number(lag).chars, LANG_MOST_LAG);
    return (size_t)lag;
}

lang_value lt_read_past(lowering *lower, syntax_name name, size_t lag, lang_span span)
{
    const char *text = symbol_text(lower, name.symbol);
    global_name *global = &lower->scope->globals[name.symbol];
    const local_name *known = &lower->names[name.symbol];
    if (in_initial(lower) && lag < known->past.capacity && known->past.items[lag].ids)
        return known->past.items[lag];
    bool is_local = known->local;
    if (lower->proposed) /* where the block's own locals hide neither a column nor a state */
        is_local = global->kind < NAME_STATE && (is_local || lower->proposed[name.symbol].local);
    if (global->kind == NAME_FREE && !is_local)
        fail_unknown(lower, name);
    if (global->kind < NAME_STATE || is_local)
        lt_compiler_fail(lower->compiler, span,
                         "only states and data columns have a past, and \"%s\" is %s", text,
                         is_local ? "made with \"let\"" : lt_name_kind_text(global->kind));
    if (in_initial(lower))
        lt_compiler_fail(lower->compiler, span, "%s[-%zu] has no value yet", text, lag);
    if (global->kind == NAME_COLUMN)
        return read_cell(lower, name, lag, span);
    /* A step counts back from the state that it is making; an accumulator counts rows. */
    if (lower->block != BLOCK_OBSERVE && !global->accumulates)
        lag--;
    global->deepest = lt_max(global->deepest, lag);
    return leaves(lower, SSA_HISTORY, name, lag);
}
