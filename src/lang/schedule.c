/* From a graph to the interpreter's code. Values that nothing needs are dropped, shared ones are
 * hoisted out of the blocks, a value that is stored is made in its destination, and the rest take
 * turns in as few registers as their order allows. */
#include "lang/code.h"

typedef struct {
    lang_compiler *compiler;
    const ssa_graph *graph;
    const lt_lang_declarations *declarations;
    uint32_t *uses;   /* by node: those still to come */
    uint32_t *places; /* by node: its shared slot or its array */
    ssa_id *made_for; /* by node: the store in whose array it is made, or 0 */
    bool *reads;
    code_phase *code;
    code_operand *next_operand;
    LIST(double) constants;
    LIST(code_instruction) shared, varying;
    LIST(code_array) arrays;
    LIST(uint32_t) free_registers;
} scheduler;

static uint32_t add_array(scheduler *plan, code_table table, size_t index)
{
    LIST_ADD(plan->compiler, plan->arrays, (code_array){table, (uint32_t)index});
    return (uint32_t)plan->arrays.count - 1;
}

/* The caller's array that a leaf reads or a store writes. */
static uint32_t outside_array(scheduler *plan, const ssa_node *node)
{
    const lt_lang_declarations *declared = plan->declarations;
    if (node->op == SSA_STORE_NEXT)
        return add_array(plan, IN_NEXT, node->index);
    if (node->op == SSA_PARTICLE_PARAM)
        return add_array(plan, IN_PARAMS, node->index);
    if (node->op == SSA_STORE_REPORT)
        return add_array(plan, IN_REPORTS, node->index);
    if (node->op == SSA_STORE_DATA || node->op == SSA_SAMPLED_DATA)
        return add_array(plan, IN_DATA, declared->columns[node->index].offset + node->lag);
    size_t place = declared->states[node->index].offset + node->lag;
    plan->reads[place] |= node->op == SSA_HISTORY;
    return add_array(plan, IN_HISTORY, place);
}

/* The register that was freed last is the likeliest to be in the cache. */
static uint32_t take_array(scheduler *plan, ssa_id id)
{
    if (plan->made_for[id])
        plan->places[id] = outside_array(plan, ssa_at(plan->graph, plan->made_for[id]));
    else if (plan->free_registers.count)
        plan->places[id] = plan->free_registers.items[--plan->free_registers.count];
    else
        plan->places[id] = add_array(plan, IN_REGISTERS, plan->code->n_registers++);
    return plan->places[id];
}

static void free_if_done(scheduler *plan, ssa_id id)
{
    if (!plan->uses[id] && ssa_at(plan->graph, id)->level == LEVEL_VARYING &&
        plan->arrays.items[plan->places[id]].table == IN_REGISTERS)
        LIST_ADD(plan->compiler, plan->free_registers, plan->places[id]);
}

static void release_operands(scheduler *plan, const ssa_node *node)
{
    for (size_t i = 0; i < node->n_operands; i++) {
        ssa_id operand = ssa_operand(plan->graph, node, i);
        plan->uses[operand]--;
        free_if_done(plan, operand);
    }
}

static code_instruction start_instruction(scheduler *plan, const ssa_node *node)
{
    code_instruction instruction = {.op = node->op,
                                    .n_operands = node->n_operands,
                                    .operands = plan->next_operand,
                                    .skip = ssa_is_effect(node->op) ? plan->places[node->skip] : 0,
                                    .index = node->index,
                                    .site = node->site};
    for (size_t i = 0; i < node->n_operands; i++) {
        ssa_id operand = ssa_operand(plan->graph, node, i);
        *plan->next_operand++ = (code_operand){
            plan->places[operand], ssa_at(plan->graph, operand)->level == LEVEL_VARYING};
    }
    return instruction;
}

static void schedule_shared(scheduler *plan, ssa_id id)
{
    const ssa_node *node = ssa_at(plan->graph, id);
    code_instruction instruction = start_instruction(plan, node);
    if (node->op == SSA_DATA)
        instruction.index = (uint32_t)plan->declarations->columns[node->index].offset + node->lag;
    instruction.out = plan->places[id] = (uint32_t)plan->code->n_slots++;
    LIST_ADD(plan->compiler, plan->shared, instruction);
}

/* A distribution's output must not overlap its arguments, so they are freed after it is placed. */
static void place_distribution(scheduler *plan, ssa_id id, code_instruction *instruction)
{
    const ssa_node *node = ssa_at(plan->graph, id);
    const ssa_site *site = node->site;
    code_phase *code = plan->code;
    code->n_dist_operands = lt_max(code->n_dist_operands, node->n_operands);
    code->n_dist_work = lt_max(code->n_dist_work, lt_dist_work_size(site->family, site->dim));
    ssa_id end = id + 1;
    if (node->op == SSA_DRAW) {
        end += (ssa_id)ssa_value_size(site);
        for (ssa_id result = id + 1; result < end; result++)
            *plan->next_operand++ = (code_operand){take_array(plan, result), true};
    } else {
        instruction->out = take_array(plan, id);
    }
    release_operands(plan, node);
    for (ssa_id result = id + 1; result < end; result++)
        free_if_done(plan, result);
}

static void schedule_varying(scheduler *plan, ssa_id id)
{
    const ssa_node *node = ssa_at(plan->graph, id);
    if (node->op < SSA_COPY) {
        plan->places[id] = outside_array(plan, node);
        return;
    }
    if (node->op == SSA_RESULT ||
        (ssa_is_store(node->op) && plan->made_for[ssa_operand(plan->graph, node, 0)] == id))
        return;
    code_instruction instruction = start_instruction(plan, node);
    if (node->op >= SSA_DRAW && node->op <= SSA_NORMAL_LOG_SCALE) {
        place_distribution(plan, id, &instruction);
    } else {
        release_operands(plan, node);
        if (ssa_is_function(node->op))
            instruction.out = take_array(plan, id);
    }
    if (ssa_is_store(node->op)) {
        instruction.op = SSA_COPY;
        instruction.out = outside_array(plan, node);
    }
    LIST_ADD(plan->compiler, plan->varying, instruction);
}

static void place_constants_and_stores(scheduler *plan)
{
    for (ssa_id id = 0; id < plan->graph->nodes.count; id++) {
        const ssa_node *node = ssa_at(plan->graph, id);
        if (node->op == SSA_CONSTANT && (plan->uses[id] || id == SSA_FALSE)) {
            plan->places[id] = (uint32_t)plan->code->n_slots++;
            LIST_ADD(plan->compiler, plan->constants, node->number);
        } else if (ssa_is_store(node->op)) {
            ssa_id stored = ssa_operand(plan->graph, node, 0);
            const ssa_node *value = ssa_at(plan->graph, stored);
            if (value->level == LEVEL_VARYING && value->op >= SSA_COPY && !plan->made_for[stored])
                plan->made_for[stored] = id;
        }
    }
}

const code_phase *lt_schedule(const ssa_graph *graph, const lt_lang_declarations *declarations)
{
    lang_compiler *compiler = graph->compiler;
    code_phase *code = KEPT(compiler, code_phase, 1);
    /* Each result's operand, the draw, makes room for the result among the draw's operands. */
    scheduler plan = {.compiler = compiler,
                      .graph = graph,
                      .declarations = declarations,
                      .uses = lt_ssa_count_uses(graph),
                      .places = SCRATCH(compiler, uint32_t, graph->nodes.count),
                      .made_for = SCRATCH(compiler, ssa_id, graph->nodes.count),
                      .reads = KEPT(compiler, bool, declarations->n_history),
                      .code = code,
                      .next_operand = KEPT(compiler, code_operand, graph->operands.count)};
    place_constants_and_stores(&plan);
    for (ssa_id id = 0; id < graph->nodes.count; id++) {
        const ssa_node *node = ssa_at(graph, id);
        if (!plan.uses[id] && !ssa_is_effect(node->op))
            continue;
        if (node->level == LEVEL_SHARED)
            schedule_shared(&plan, id);
        else if (node->level == LEVEL_VARYING)
            schedule_varying(&plan, id);
    }
    code->constants = LIST_KEEP(compiler, plan.constants);
    code->shared = LIST_KEEP(compiler, plan.shared);
    code->varying = LIST_KEEP(compiler, plan.varying);
    code->arrays = LIST_KEEP(compiler, plan.arrays);
    code->reads = plan.reads;
    code->n_constants = plan.constants.count;
    code->n_shared = plan.shared.count;
    code->n_varying = plan.varying.count;
    code->n_arrays = plan.arrays.count;
    code->unguided = plan.places[graph->unguided];
    return code;
}
