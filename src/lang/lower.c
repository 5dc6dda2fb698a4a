#include "lang/lowering.h"

#include <math.h>

void lt_store(lowering *lower, ssa_op op, size_t index, size_t lag, ssa_id value)
{
    ssa_node node = {.op = op, .index = (uint32_t)index, .lag = (uint32_t)lag};
    lt_ssa_add(&lower->graph, node, &value, 1);
}

/* ---- Statements ---- */

static void lower_draw(lowering *lower, const syntax_statement *statement)
{
    if (lower->block == BLOCK_OBSERVE && !statement->local) {
        lt_lower_observation(lower, statement);
    } else if (lower->proposal) {
        lt_lower_guided_draw(lower, statement);
    } else {
        lang_call call = lt_lower_call(lower, &statement->distribution);
        lang_targets targets = lt_open_targets(lower, statement);
        lang_shape shape = lt_targets_shape(lower, &targets, call.shape, call.site->span);
        lt_assign(lower, &targets, lt_draw_all(lower, &call, shape));
    }
}

static void lower_assignment(lowering *lower, const syntax_statement *statement)
{
    lang_value value = lt_lower_expression(lower, statement->value);
    lang_targets targets = lt_open_targets(lower, statement);
    lt_assign(lower, &targets, value);
}

static void lower_factor(lowering *lower, const syntax_statement *statement)
{
    lower->scope->has_factor = true;
    lang_value value = lt_lower_expression(lower, statement->value);
    if (value.shape.rank)
        lt_compiler_fail(lower->compiler, value.span,
                         "a factor must be a number, but this is %s; sum(...) adds it up",
                         lt_shape_text(lower, value.shape));
    if (!lower->sampled)
        lt_weigh(lower, value.ids[0], statement->span, SIZE_MAX);
}

static void lower_report(lowering *lower, const syntax_statement *statement)
{
    lower_assignment(lower, statement);
    for (size_t i = 0; i < statement->n_targets; i++) {
        syntax_name name = statement->targets[i].name;
        lang_value value = lower->names[name.symbol].value;
        if (lower->phase == LANG_OBSERVE) {
            lt_declare_report(lower->scope, name, value.shape);
            continue;
        }
        for (size_t j = 0; j < shape_size(value.shape); j++) {
            ssa_id id = value.ids[j], skip = ssa_at(&lower->graph, id)->skip;
            if (skip != SSA_FALSE)
                id = APPLY(lower, SSA_SELECT, skip, ssa_constant(&lower->graph, NAN), id);
            lt_store(lower, SSA_STORE_REPORT, lower->n_reports++, 0, id);
        }
    }
}

void lt_lower_statement(lowering *lower, const syntax_statement *statement)
{
    lower->compiler->current = statement->span;
    if (statement->kind >= STATEMENT_FACTOR && lower->block != BLOCK_OBSERVE)
        lt_compiler_fail(lower->compiler, statement->span, "a %s belongs in \"observe\"",
                         statement->kind == STATEMENT_FACTOR ? "factor" : "report");
    switch (statement->kind) {
    case STATEMENT_ASSIGN:
        lower_assignment(lower, statement);
        break;
    case STATEMENT_DRAW:
        lower_draw(lower, statement);
        break;
    case STATEMENT_FACTOR:
        lower_factor(lower, statement);
        break;
    case STATEMENT_REPORT:
        lower_report(lower, statement);
        break;
    }
}

/* ---- Phases ---- */

static lowering *start_lowering(model_scope *scope, block_kind block)
{
    lowering *lower = SCRATCH(scope->compiler, lowering, 1);
    *lower = (lowering){.compiler = scope->compiler,
                        .scope = scope,
                        .graph = lt_ssa_new(scope->compiler),
                        .block = block,
                        .names = SCRATCH(scope->compiler, local_name, scope->syntax->n_names)};
    return lower;
}

static void store_next(lowering *step)
{
    const model_scope *scope = step->scope;
    for (lang_symbol symbol = 0; symbol < scope->syntax->n_names; symbol++) {
        const global_name *global = &scope->globals[symbol];
        if (global->kind != NAME_STATE)
            continue;
        lang_value value = lt_read_name(step, (syntax_name){symbol, global->span});
        for (size_t i = 0; i < shape_size(value.shape); i++)
            lt_store(step, SSA_STORE_NEXT, global->first + i, 0, value.ids[i]);
    }
    for (size_t i = 0; i < scope->states.count; i++) {
        ssa_node held = {.op = SSA_HISTORY, .index = (uint32_t)i};
        if (scope->states.items[i].hidden)
            lt_store(step, SSA_STORE_NEXT, i, 0, lt_ssa_add(&step->graph, held, NULL, 0));
    }
}

/* Whether the operation can make NaN of finite operands. */
static bool is_partial(const ssa_graph *graph, const ssa_node *node)
{
    if (node->op == SSA_DIVIDE || node->op == SSA_MODULO || node->op == SSA_POWER) {
        const ssa_node *right = ssa_at(graph, ssa_operand(graph, node, 1));
        return right->op != SSA_CONSTANT ||
               (node->op == SSA_POWER ? right->number != floor(right->number) : right->number == 0);
    }
    return node->op == SSA_SQRT || node->op == SSA_LOG || node->op == SSA_LOG1P ||
           node->op == SSA_LOGIT || node->op == SSA_LGAMMA ||
           (node->op == SSA_CONSTANT && isnan(node->number));
}

static void check_number(lowering *lower, lang_symbol symbol, lang_value value,
                         const bool *doubtful)
{
    for (size_t i = 0; value.ids && i < shape_size(value.shape); i++) {
        if (!doubtful[value.ids[i]])
            continue;
        ssa_site site = {.span = value.span,
                         .before =
                             lt_compiler_printf(lower->compiler, lower->compiler->kept,
                                                "state \"%s\" becomes NaN, but it must be a number",
                                                symbol_text(lower, symbol))};
        ssa_id holds = APPLY(lower, SSA_EQUAL, value.ids[i], value.ids[i]);
        ssa_node check = {.op = SSA_CHECK, .site = lt_keep_site(lower, site)};
        lt_ssa_add(&lower->graph, check, (ssa_id[]){holds, SSA_FALSE}, 2);
    }
}

/* Draws check their arguments, but a state that none of them reads would carry NaN into the
 * results. */
static void check_states(lowering *lower)
{
    const ssa_graph *graph = &lower->graph;
    bool *doubtful = SCRATCH(lower->compiler, bool, graph->nodes.count);
    for (ssa_id id = 1; id < graph->nodes.count; id++) {
        const ssa_node *node = ssa_at(graph, id);
        doubtful[id] = is_partial(graph, node);
        for (size_t i = 0; ssa_is_function(node->op) && i < node->n_operands; i++)
            doubtful[id] |= doubtful[ssa_operand(graph, node, i)];
    }
    for (lang_symbol symbol = 0; symbol < lower->scope->syntax->n_names; symbol++) {
        const local_name *name = &lower->names[symbol];
        if (lower->scope->globals[symbol].kind != NAME_STATE || name->local)
            continue;
        check_number(lower, symbol, name->value, doubtful);
        for (size_t lag = 1; lag < name->past.capacity; lag++)
            check_number(lower, symbol, name->past.items[lag], doubtful);
    }
}

static lowering *lower_phase(model_scope *scope, lt_lang_phase phase)
{
    block_kind kind = phase < LANG_STEP      ? BLOCK_INITIAL
                      : phase < LANG_OBSERVE ? BLOCK_STEP
                                             : BLOCK_OBSERVE;
    lowering *lower = start_lowering(scope, kind);
    lower->phase = phase;
    lower->sampled = phase == LANG_STEP_SAMPLED || phase == LANG_OBSERVE_SAMPLED;
    if (phase == LANG_INITIAL_GUIDED || phase == LANG_STEP_GUIDED)
        lt_proposal_open(lower, kind == BLOCK_STEP ? BLOCK_PROPOSE : BLOCK_PROPOSE_INITIAL);
    const syntax_block *block = &scope->syntax->blocks[kind];
    for (size_t i = 0; i < block->statements.count; i++)
        lt_lower_statement(lower, &block->statements.items[i]);
    if (lower->proposal)
        lt_proposal_close(lower);
    if (kind != BLOCK_OBSERVE)
        check_states(lower);
    if (kind == BLOCK_STEP)
        store_next(lower);
    return lower;
}

/* History starts as the initial state, but for the lags that the block has set. */
static void store_state_history(lowering *initial, const local_name *name, const global_name *state)
{
    lang_value present = name->value;
    if (!present.ids || name->local) /* an accumulator that the block leaves out */
        present = lt_value_scalar(initial, SSA_FALSE, state->span);
    for (size_t lag = 0; lag < lt_max(state->deepest + 1, name->past.capacity); lag++) {
        lang_value value = present;
        if (lag < name->past.capacity && name->past.items[lag].ids)
            value = lt_value_fit(initial, name->past.items[lag], state->shape, "the state");
        for (size_t i = 0; lag <= state->deepest && i < shape_size(state->shape); i++)
            lt_store(initial, SSA_STORE_HISTORY, state->first + i, lag, value.ids[i]);
    }
}

static void store_history(lowering *initial)
{
    for (lang_symbol symbol = 0; symbol < initial->scope->syntax->n_names; symbol++) {
        const global_name *global = &initial->scope->globals[symbol];
        const local_name *name = &initial->names[symbol];
        if (global->kind == NAME_STATE)
            store_state_history(initial, name, global);
        for (size_t lag = 1; lag < global->early.capacity; lag++) {
            if (global->early.items[lag].kind == EARLY_STATE)
                lt_store(initial, SSA_STORE_HISTORY, global->early.items[lag].state, 0,
                         name->past.items[lag].ids[0]);
        }
    }
}

checked_model lt_check_model(lang_compiler *compiler, const syntax_model *syntax)
{
    model_scope *scope = SCRATCH(compiler, model_scope, 1);
    *scope = (model_scope){.compiler = compiler,
                           .syntax = syntax,
                           .globals = SCRATCH(compiler, global_name, syntax->n_names)};
    lowering *phases[N_GRAPHS];
    phases[PHASE_PRIOR] = start_lowering(scope, BLOCK_KINDS);
    lt_declare_all(phases[PHASE_PRIOR]);

    lowering *initial = phases[LANG_INITIAL] = lower_phase(scope, LANG_INITIAL);
    lt_declare_after_initial(initial);
    lowering *step = phases[LANG_STEP] = lower_phase(scope, LANG_STEP);
    lowering *observe = phases[LANG_OBSERVE] = lower_phase(scope, LANG_OBSERVE);
    phases[LANG_INITIAL_GUIDED] = syntax->blocks[BLOCK_PROPOSE_INITIAL].present
                                      ? lower_phase(scope, LANG_INITIAL_GUIDED)
                                      : initial;
    phases[LANG_STEP_GUIDED] =
        syntax->blocks[BLOCK_PROPOSE].present ? lower_phase(scope, LANG_STEP_GUIDED) : step;
    phases[LANG_STEP_SAMPLED] = step->reads_data ? lower_phase(scope, LANG_STEP_SAMPLED) : step;
    phases[LANG_OBSERVE_REPORTED] =
        scope->reports.count ? lower_phase(scope, LANG_OBSERVE_REPORTED) : observe;
    phases[LANG_OBSERVE_SAMPLED] = lower_phase(scope, LANG_OBSERVE_SAMPLED);

    /* Only now is it known how much history the other blocks read. */
    checked_model model = {.declarations = lt_declare_finish(scope)};
    store_history(initial);
    if (phases[LANG_INITIAL_GUIDED] != initial)
        store_history(phases[LANG_INITIAL_GUIDED]);
    for (size_t phase = 0; phase < N_GRAPHS; phase++)
        model.graphs[phase] = &phases[phase]->graph;
    return model;
}
