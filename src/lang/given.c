/* Phases that score their draws in place of making them. The values come from further arrays of
 * history: either the draws themselves, or the next states, from which the draws are solved. */
#include "lang/code.h"
#include "lang/structure.h"

#include <math.h>

enum { MOST_NODES = 100000 };

typedef struct {
    lang_compiler *compiler;
    const lt_lang_declarations *declared;
    const ssa_graph *old;
    ssa_graph graph;
    ssa_id *renamed;
    LIST(ssa_id) operands;
} rewriter;

static rewriter start(lang_compiler *compiler, const checked_model *model, lt_lang_phase phase)
{
    const ssa_graph *old = model->graphs[phase];
    rewriter write = {.compiler = compiler,
                      .declared = &model->declarations,
                      .old = old,
                      .graph = lt_ssa_new(compiler),
                      .renamed = SCRATCH(compiler, ssa_id, old->nodes.count)};
    write.graph.unlimited = true;
    return write;
}

static ssa_id apply(rewriter *write, ssa_op op, ssa_id a, ssa_id b, size_t n_operands)
{
    return lt_ssa_add(&write->graph, (ssa_node){.op = op}, (ssa_id[]){a, b}, n_operands);
}

static ssa_id given(rewriter *write, size_t number)
{
    ssa_node leaf = {.op = SSA_HISTORY, .index = (uint32_t)(write->declared->n_states + number)};
    return lt_ssa_add(&write->graph, leaf, NULL, 0);
}

/* The node over the new operands. A draw becomes the density of its results. */
static ssa_id copy_node(rewriter *write, ssa_id id)
{
    ssa_node node = *ssa_at(write->old, id);
    write->operands.count = 0;
    for (size_t i = 0; i < node.n_operands; i++)
        LIST_ADD(write->compiler, write->operands,
                 write->renamed[ssa_operand(write->old, &node, i)]);
    if (node.op == SSA_DRAW) {
        node.op = SSA_DENSITY;
        for (ssa_id i = 0; i < ssa_value_size(node.site); i++)
            LIST_ADD(write->compiler, write->operands, write->renamed[id + 1 + i]);
    }
    node.skip = ssa_is_effect(node.op) ? write->renamed[node.skip] : SSA_FALSE;
    return lt_ssa_add(&write->graph, node, write->operands.items, write->operands.count);
}

static void weigh(rewriter *write, ssa_id amount, const ssa_site *draw)
{
    ssa_site *site = KEPT(write->compiler, ssa_site, 1);
    *site = (ssa_site){draw->span, .column = SIZE_MAX, .before = "this draw has the log density ",
                       .after = ", which must be a number below inf"};
    lt_ssa_add(&write->graph, (ssa_node){.op = SSA_WEIGH, .site = site}, &amount, 1);
}

static const code_phase *finish(rewriter *write, size_t n_given)
{
    lt_lang_declarations wider = *write->declared;
    lt_lang_state *states = SCRATCH(write->compiler, lt_lang_state, wider.n_states + n_given);
    for (size_t s = 0; s < wider.n_states + n_given; s++)
        states[s] = s < wider.n_states ? wider.states[s]
                                       : (lt_lang_state){.offset = wider.n_history++, .depth = 1};
    wider.states = states;
    ssa_graph graph = lt_ssa_optimise(&write->graph);
    return lt_schedule(&graph, &wider);
}

/* ---- Given the draws, each of which has a few values ---- */

/* The largest value of a draw's first result. */
static ssa_id largest_value(rewriter *write, const ssa_node *draw)
{
    const ssa_site *site = draw->site;
    if (lt_site_is(site, LT_DIST_BERNOULLI))
        return ssa_constant(&write->graph, 1);
    if (lt_site_is(site, LT_DIST_CATEGORICAL))
        return ssa_constant(&write->graph, (double)site->dim - 1);
    return write->renamed[ssa_operand(write->old, draw, 0)];
}

static const char *find_endless_draw(lang_compiler *compiler, const ssa_graph *graph)
{
    static const lt_dist_id bounded[] = {LT_DIST_BERNOULLI, LT_DIST_CATEGORICAL, LT_DIST_BINOMIAL,
                                         LT_DIST_BETA_BINOMIAL, LT_DIST_MULTINOMIAL};
    size_t n_results = 0;
    for (const ssa_node *node = graph->nodes.items; node < graph->nodes.items + graph->nodes.count;
         node++) {
        bool endless = node->op == SSA_DRAW;
        for (size_t i = 0; endless && i < LT_COUNT(bounded); i++)
            endless = !lt_site_is(node->site, bounded[i]);
        if (endless)
            return lt_site_text(compiler, node->site,
                                lt_compiler_printf(compiler, &compiler->scratch,
                                                   "%s has endlessly many values",
                                                   node->site->family->name));
        n_results += node->op == SSA_RESULT;
    }
    return n_results > LANG_MOST_GIVEN || graph->nodes.count > MOST_NODES
               ? "a block is too long, or has too many draws, to be gone through case by case"
               : NULL;
}

static const char *find_own_draw(lang_compiler *compiler, const ssa_graph *observe)
{
    for (ssa_id id = 1; id < observe->nodes.count; id++) {
        const ssa_node *node = ssa_at(observe, id);
        if (node->op == SSA_DRAW)
            return lt_site_text(compiler, node->site, "\"observe\" makes a draw of its own");
    }
    return NULL;
}

static const code_phase *give_draws(rewriter *write, size_t *n_given)
{
    ssa_graph *graph = &write->graph;
    ssa_id so_far = SSA_FALSE, never = ssa_constant(graph, -INFINITY);
    for (ssa_id id = 1; id < write->old->nodes.count; id++) {
        const ssa_node *node = ssa_at(write->old, id);
        if (node->op == SSA_RESULT)
            continue;
        if (node->op != SSA_DRAW) {
            write->renamed[id] = copy_node(write, id);
            continue;
        }
        ssa_id largest = largest_value(write, node);
        for (ssa_id i = 0; i < ssa_value_size(node->site); i++) {
            ssa_id choice[] = {apply(write, SSA_EQUAL, so_far, never, 2), never, largest};
            ssa_id bound = lt_ssa_add(graph, (ssa_node){.op = SSA_SELECT}, choice, 3);
            lt_ssa_add(graph, (ssa_node){.op = SSA_STORE_REPORT, .index = (uint32_t)*n_given},
                       &bound, 1);
            write->renamed[id + 1 + i] = given(write, (*n_given)++);
            largest = apply(write, SSA_SUBTRACT, largest, write->renamed[id + 1 + i], 2);
        }
        ssa_id density = copy_node(write, id);
        weigh(write, density, node->site);
        so_far = apply(write, SSA_ADD, so_far, density, 2);
    }
    return finish(write, *n_given);
}

static void find_cases(lang_compiler *compiler, const checked_model *model,
                       lt_lang_program *program)
{
    static const lt_lang_phase plain[] = {LANG_INITIAL, LANG_STEP};
    lt_lang_structure *found = &program->structure;
    for (size_t k = 0; k < 2 && !found->endless; k++)
        found->endless = find_endless_draw(compiler, model->graphs[plain[k]]);
    found->own_draw = find_own_draw(compiler, model->graphs[LANG_OBSERVE]);
    if (!found->endless) /* each joint value is scored once, which averages over nothing */
        found->endless = found->own_draw;
    for (size_t k = 0; k < 2 && !found->endless; k++) {
        rewriter write = start(compiler, model, plain[k]);
        program->phases[k ? LANG_STEP_GIVEN : LANG_INITIAL_GIVEN] =
            give_draws(&write, k ? &found->n_step_draws : &found->n_initial_draws);
    }
}

/* ---- Given the next states ---- */

/* Each state must be made from a draw of its own, and from earlier ones. Then the draws can be
 * solved in order, and the Jacobian is a product. */
typedef struct {
    rewriter write;
    ssa_id *latest;   /* by old id: the last result of a draw that it depends on, or 0 */
    ssa_id *store_of; /* by result: the store of the state that it makes */
    ssa_id *follower; /* by old id: the next value with the same `latest`, or 0 */
} solver;

/* Undoes one operation of `node` on `value`, where `position` is that of the unknown operand. */
static ssa_id undo(solver *solve, const ssa_node *node, size_t position, ssa_id value,
                   const ssa_site *site)
{
    rewriter *write = &solve->write;
    ssa_id other = node->n_operands == 2 ? write->renamed[ssa_operand(write->old, node, !position)]
                                         : SSA_FALSE;
    if (node->op == SSA_ADD || (node->op == SSA_SUBTRACT && position) || node->op == SSA_NEGATE)
        return node->op == SSA_ADD ? apply(write, SSA_SUBTRACT, value, other, 2)
                                   : apply(write, SSA_SUBTRACT, other, value, 2);
    if (node->op == SSA_SUBTRACT)
        return apply(write, SSA_ADD, value, other, 2);
    ssa_id slope = node->op == SSA_EXP ? value : other;
    ssa_id log_slope = apply(write, SSA_LOG, apply(write, SSA_ABS, slope, 0, 1), 0, 1);
    weigh(write, node->op == SSA_DIVIDE ? log_slope : apply(write, SSA_NEGATE, log_slope, 0, 1),
          site);
    if (node->op == SSA_EXP) /* a value that is not positive gets an infinite one, of density 0 */
        return apply(write, SSA_LOG, apply(write, SSA_MAX, value, SSA_FALSE, 2), 0, 1);
    return apply(write, node->op == SSA_DIVIDE ? SSA_MULTIPLY : SSA_DIVIDE, value, other, 2);
}

static bool solve_result(solver *solve, ssa_id result)
{
    rewriter *write = &solve->write;
    const ssa_graph *old = write->old;
    const ssa_site *site = ssa_at(old, ssa_operand(old, ssa_at(old, result), 0))->site;
    const ssa_node *store = ssa_at(old, solve->store_of[result]);
    ssa_id value = given(write, store->index), at = ssa_operand(old, store, 0);
    while (at != result) {
        const ssa_node *node = ssa_at(old, at);
        size_t position = solve->latest[ssa_operand(old, node, 0)] != result;
        bool shifts = node->op == SSA_ADD || node->op == SSA_SUBTRACT || node->op == SSA_NEGATE;
        bool scales = node->op == SSA_MULTIPLY || node->op == SSA_EXP ||
                      (node->op == SSA_DIVIDE && !position);
        if (!(shifts || (scales && site->family->value.domain != LT_DIST_WHOLE)) ||
            (node->n_operands == 2 && solve->latest[ssa_operand(old, node, !position)] == result))
            return false;
        value = undo(solve, node, position, value, site);
        at = ssa_operand(old, node, position);
    }
    write->renamed[result] = value;
    return true;
}

static const char *state_text(const solver *solve, const ssa_node *store, const char *format)
{
    lang_compiler *compiler = solve->write.compiler;
    return lt_compiler_printf(compiler, compiler->kept, format,
                              solve->write.declared->states[store->index].name);
}

static const char *match_states(solver *solve)
{
    const ssa_graph *old = solve->write.old;
    ssa_id *tail = SCRATCH(solve->write.compiler, ssa_id, old->nodes.count);
    for (ssa_id id = 1; id < old->nodes.count; id++) {
        const ssa_node *node = ssa_at(old, id);
        ssa_id latest = node->op == SSA_RESULT ? id : 0;
        for (size_t i = 0; i < node->n_operands; i++)
            latest = (ssa_id)lt_max(latest, solve->latest[ssa_operand(old, node, i)]);
        solve->latest[id] = latest;
        if (node->op < SSA_RESULT)
            solve->follower[tail[latest]] = id;
        if (node->op <= SSA_RESULT)
            tail[latest] = id;
        if (node->op != SSA_STORE_NEXT)
            continue;
        if (solve->write.declared->states[node->index].accumulates)
            return state_text(solve, node, "state \"%s\" accumulates");
        if (!latest || solve->store_of[latest])
            return state_text(solve, node, "state \"%s\" has no draw of its own");
        solve->store_of[latest] = id;
    }
    return NULL;
}

static const char *score_step(solver *solve)
{
    rewriter *write = &solve->write;
    const ssa_graph *old = write->old;
    const char *obstacle = old->nodes.count > MOST_NODES ? "it is too long" : match_states(solve);
    for (ssa_id first = 0; first < old->nodes.count && !obstacle; first++) {
        const ssa_node *node = ssa_at(old, first);
        if (first && node->op != SSA_RESULT)
            continue;
        if (first && !solve->store_of[first])
            return lt_site_text(write->compiler, ssa_at(old, ssa_operand(old, node, 0))->site,
                                "this draw cannot be worked out from the states");
        if (first && !solve_result(solve, first))
            return state_text(solve, ssa_at(old, solve->store_of[first]),
                              "state \"%s\" cannot be solved for its draw");
        for (ssa_id id = solve->follower[first]; id; id = solve->follower[id])
            write->renamed[id] = copy_node(write, id);
    }
    for (ssa_id id = 1; id < old->nodes.count && !obstacle; id++) {
        const ssa_node *node = ssa_at(old, id);
        if (node->op == SSA_DRAW)
            weigh(write, copy_node(write, id), node->site);
        else if (node->op == SSA_CHECK)
            copy_node(write, id);
    }
    return obstacle;
}

void lt_find_structure(lang_compiler *compiler, const checked_model *model,
                       lt_lang_program *program)
{
    size_t n_nodes = model->graphs[LANG_STEP]->nodes.count;
    solver solve = {start(compiler, model, LANG_STEP), SCRATCH(compiler, ssa_id, n_nodes),
                    SCRATCH(compiler, ssa_id, n_nodes), SCRATCH(compiler, ssa_id, n_nodes)};
    if (!(program->structure.no_density = score_step(&solve)))
        program->phases[LANG_STEP_SCORED] = finish(&solve.write, model->declarations.n_states);
    find_cases(compiler, model, program);
    program->linear = lt_find_linear(compiler, model);
}
