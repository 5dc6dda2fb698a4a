#include "lang/ssa.h"

#include "lang/code.h"

#include <string.h>

ssa_graph lt_ssa_new(lang_compiler *compiler)
{
    ssa_graph graph = {.compiler = compiler};
    ssa_constant(&graph, 0);
    return graph;
}

static ssa_level level_of(const ssa_graph *graph, ssa_op op, const ssa_id *operands,
                          size_t n_operands)
{
    if (op == SSA_CONSTANT)
        return LEVEL_CONSTANT;
    if (op < SSA_HISTORY)
        return LEVEL_SHARED;
    bool is_check = op == SSA_CHECK || op == SSA_CHECK_DATUM;
    if (!ssa_is_function(op) && !is_check)
        return LEVEL_VARYING;
    ssa_level level = is_check ? LEVEL_SHARED : LEVEL_CONSTANT;
    for (size_t i = 0; i < n_operands; i++) {
        if (ssa_at(graph, operands[i])->level > level)
            level = ssa_at(graph, operands[i])->level;
    }
    return level;
}

/* By the interpreter's own kernel, so that a constant has the bits that a run would give it. */
static double fold(ssa_graph *graph, ssa_op op, const ssa_id *operands, size_t n_operands)
{
    code_operand few[3];
    code_operand *slots = few;
    if (n_operands > LT_COUNT(few))
        slots = SCRATCH(graph->compiler, code_operand, n_operands);
    LIST_RESERVE(graph->compiler, graph->folded, n_operands);
    for (size_t i = 0; i < n_operands; i++) {
        graph->folded.items[i] = ssa_at(graph, operands[i])->number;
        slots[i] = (code_operand){.index = (uint32_t)i};
    }
    code_instruction instruction = {
        .op = op, .operands = slots, .n_operands = (uint32_t)n_operands};
    return code_evaluate(&instruction, graph->folded.items);
}

ssa_id lt_ssa_add(ssa_graph *graph, ssa_node node, const ssa_id *operands, size_t n_operands)
{
    lang_compiler *compiler = graph->compiler;
    graph->n_operations += lt_max(1, n_operands / 2);
    if (graph->n_operations > LANG_MOST_OPERATIONS && !graph->unlimited)
        lt_compiler_refuse(compiler, compiler->current,
                           "taken element by element, this block has more than the limit of %d "
                           "operations",
                           LANG_MOST_OPERATIONS);
    node.level = level_of(graph, node.op, operands, n_operands);
    if (node.level == LEVEL_CONSTANT && node.op != SSA_CONSTANT) {
        node = (ssa_node){.op = SSA_CONSTANT, .number = fold(graph, node.op, operands, n_operands)};
        n_operands = 0;
    }
    node.first_operand = (uint32_t)graph->operands.count;
    node.n_operands = (uint32_t)n_operands;
    LIST_RESERVE(compiler, graph->operands, graph->operands.count + n_operands);
    for (size_t i = 0; i < n_operands; i++)
        graph->operands.items[graph->operands.count++] = operands[i];
    LIST_ADD(compiler, graph->nodes, node);
    return (ssa_id)graph->nodes.count - 1;
}

uint32_t *lt_ssa_count_uses(const ssa_graph *graph)
{
    uint32_t *uses = SCRATCH(graph->compiler, uint32_t, graph->nodes.count);
    uses[graph->unguided]++;
    for (ssa_id id = (ssa_id)graph->nodes.count; id-- > 0;) {
        const ssa_node *node = ssa_at(graph, id);
        if (ssa_is_effect(node->op))
            uses[node->skip]++;
        else if (!uses[id])
            continue;
        for (size_t i = 0; i < node->n_operands; i++)
            uses[ssa_operand(graph, node, i)]++;
    }
    return uses;
}
