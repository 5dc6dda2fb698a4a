/* Two rebuildings of a graph: the first simplifies it and shares equal values, the second fuses
 * pairs of operations.
 *
 * Sums and products are never regrouped: I / N must stay exactly 1 where I = N, and a count must
 * stay whole. Only the rules for powers, for exp under log or sqrt, and for zeros in a matrix can
 * change a value, by its rounding or by sparing it an overflow. */
#include "lang/ssa.h"

#include <math.h>
#include <string.h>

typedef struct {
    ssa_graph graph;
    uint32_t *table; /* of the values so far; open addressing; id + 1, or 0 where empty */
    size_t table_size;
    const ssa_graph *old;
    const uint32_t *uses; /* by old id */
    ssa_id *renamed;      /* old id to new */
} rebuilder;

/* Adds what stands for `node`, whose operands are already new, to the new graph. */
typedef ssa_id rebuild_rule(rebuilder *build, const ssa_node *node, ssa_id *operands);

static ssa_graph rebuild(const ssa_graph *old, rebuild_rule *rule)
{
    lang_compiler *compiler = old->compiler;
    rebuilder build = {.graph = lt_ssa_new(compiler),
                       .old = old,
                       .uses = lt_ssa_count_uses(old),
                       .renamed = SCRATCH(compiler, ssa_id, old->nodes.count)};
    build.graph.unlimited = true;
    LIST(ssa_id) operands = {0};
    for (ssa_id id = 1; id < old->nodes.count; id++) {
        ssa_node node = *ssa_at(old, id);
        if (!build.uses[id] && node.op < SSA_RESULT)
            continue;
        node.skip = ssa_is_effect(node.op) ? build.renamed[node.skip] : SSA_FALSE;
        LIST_RESERVE(compiler, operands, node.n_operands + 1);
        for (size_t i = 0; i < node.n_operands; i++)
            operands.items[i] = build.renamed[ssa_operand(old, &node, i)];
        build.renamed[id] = rule(&build, &node, operands.items);
    }
    build.graph.unguided = build.renamed[old->unguided];
    return build.graph;
}

/* ---- Sharing equal values ---- */

static uint64_t number_bits(const ssa_node *node)
{
    uint64_t bits;
    memcpy(&bits, &node->number, sizeof bits);
    return bits;
}

static bool same_value(const ssa_graph *graph, const ssa_node *a, const ssa_node *b)
{
    const ssa_id *operands = graph->operands.items;
    return a->op == b->op && a->index == b->index && a->lag == b->lag &&
           number_bits(a) == number_bits(b) && a->n_operands == b->n_operands &&
           memcmp(operands + a->first_operand, operands + b->first_operand,
                  a->n_operands * sizeof *operands) == 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static uint32_t *find_slot(const rebuilder *build, const ssa_node *node)
{
    uint64_t hash = mix(mix(mix(node->op, number_bits(node)), node->index), node->lag);
    for (size_t i = 0; i < node->n_operands; i++)
        hash = mix(hash, ssa_operand(&build->graph, node, i));
    for (uint64_t at = mix(hash, 0);; at++) {
        uint32_t *slot = &build->table[at & (build->table_size - 1)];
        if (!*slot || same_value(&build->graph, node, ssa_at(&build->graph, *slot - 1)))
            return slot;
    }
}

static ssa_id add_once(rebuilder *build, ssa_node node, const ssa_id *operands, size_t n_operands)
{
    ssa_graph *graph = &build->graph;
    if (2 * graph->nodes.count > build->table_size) {
        build->table_size = 256;
        while (build->table_size < 4 * graph->nodes.count)
            build->table_size *= 2;
        build->table = SCRATCH(graph->compiler, uint32_t, build->table_size);
        for (ssa_id id = 0; id < graph->nodes.count; id++) {
            if (ssa_at(graph, id)->op < SSA_RESULT)
                *find_slot(build, ssa_at(graph, id)) = id + 1;
        }
    }
    ssa_id id = lt_ssa_add(graph, node, operands, n_operands);
    uint32_t *slot = find_slot(build, ssa_at(graph, id));
    if (*slot) {
        graph->operands.count = ssa_at(graph, id)->first_operand;
        graph->nodes.count--;
    } else {
        *slot = id + 1;
    }
    return *slot - 1;
}

static ssa_id constant(rebuilder *build, double number)
{
    return add_once(build, (ssa_node){.op = SSA_CONSTANT, .number = number}, NULL, 0);
}

static ssa_id unary(rebuilder *build, ssa_op op, ssa_id a)
{
    return add_once(build, (ssa_node){.op = op}, &a, 1);
}

static ssa_id binary(rebuilder *build, ssa_op op, ssa_id a, ssa_id b)
{
    bool swap = (op == SSA_ADD || op == SSA_MULTIPLY) && a > b;
    return add_once(build, (ssa_node){.op = op}, (ssa_id[]){swap ? b : a, swap ? a : b}, 2);
}

/* ---- Simplifying ---- */

/* NaN unless the value is a constant. */
static double known(const rebuilder *build, ssa_id id)
{
    const ssa_node *node = ssa_at(&build->graph, id);
    return node->op == SSA_CONSTANT ? node->number : NAN;
}

static bool varies(const rebuilder *build, ssa_id id)
{
    return ssa_at(&build->graph, id)->level == LEVEL_VARYING;
}

static bool made_by(const rebuilder *build, ssa_id id, ssa_op op)
{
    return ssa_at(&build->graph, id)->op == op;
}

static ssa_id part(const rebuilder *build, ssa_id id, size_t position)
{
    return ssa_operand(&build->graph, ssa_at(&build->graph, id), position);
}

/* Whether the value is the product of a shared factor and a varying rest. */
static bool split_product(const rebuilder *build, ssa_id id, ssa_id *factor, ssa_id *rest)
{
    if (!made_by(build, id, SSA_MULTIPLY))
        return false;
    size_t position = varies(build, part(build, id, 0));
    *factor = part(build, id, position);
    *rest = part(build, id, !position);
    return !varies(build, *factor) && varies(build, *rest);
}

/* A sign costs nothing once it has moved onto a shared factor. */
static ssa_id negate(rebuilder *build, ssa_id a)
{
    ssa_id factor, rest;
    if (made_by(build, a, SSA_NEGATE))
        return part(build, a, 0);
    if (split_product(build, a, &factor, &rest))
        return binary(build, SSA_MULTIPLY, unary(build, SSA_NEGATE, factor), rest);
    return unary(build, SSA_NEGATE, a);
}

static ssa_id add(rebuilder *build, ssa_op op, ssa_id a, ssa_id b)
{
    if (b == SSA_FALSE)
        return a;
    if (a == SSA_FALSE && op == SSA_ADD)
        return b;
    if (made_by(build, b, SSA_NEGATE))
        return binary(build, op == SSA_ADD ? SSA_SUBTRACT : SSA_ADD, a, part(build, b, 0));
    if (made_by(build, a, SSA_NEGATE) && op == SSA_ADD)
        return binary(build, SSA_SUBTRACT, b, part(build, a, 0));
    return binary(build, op, a, b);
}

static ssa_id scale(rebuilder *build, ssa_op op, ssa_id a, ssa_id b)
{
    if (op == SSA_MULTIPLY && (varies(build, b) ? !varies(build, a) : known(build, a) == 1)) {
        ssa_id first = a;
        a = b;
        b = first;
    }
    double number = known(build, b);
    int exponent;
    if (number == 1)
        return a;
    if (op == SSA_DIVIDE && fabs(frexp(number, &exponent)) == 0.5 && isnormal(1 / number)) {
        op = SSA_MULTIPLY;
        b = constant(build, 1 / number);
    }
    if (made_by(build, a, SSA_NEGATE) && varies(build, a) && !varies(build, b))
        return binary(build, op, part(build, a, 0), unary(build, SSA_NEGATE, b));
    return binary(build, op, a, b);
}

static ssa_id square_root(rebuilder *build, ssa_id a)
{
    if (!made_by(build, a, SSA_EXP))
        return unary(build, SSA_SQRT, a);
    return unary(build, SSA_EXP,
                 scale(build, SSA_MULTIPLY, part(build, a, 0), constant(build, 0.5)));
}

static ssa_id power(rebuilder *build, ssa_id base, ssa_id exponent)
{
    double number = known(build, exponent), size = fabs(number);
    if (number == 0.5)
        return square_root(build, base);
    if (size != 1 && size != 2 && size != 3 && size != 4)
        return binary(build, varies(build, base) ? SSA_QUICK_POWER : SSA_POWER, base, exponent);
    ssa_id result = size == 1 ? base : binary(build, SSA_MULTIPLY, base, base);
    if (size > 2)
        result = binary(build, SSA_MULTIPLY, result, size == 3 ? base : result);
    return number > 0 ? result : binary(build, SSA_DIVIDE, constant(build, 1), result);
}

static ssa_id dot(rebuilder *build, ssa_id *pairs, size_t n_operands)
{
    size_t kept = 0;
    for (size_t k = 0; k < n_operands; k += 2) {
        if (pairs[k] == SSA_FALSE || pairs[k + 1] == SSA_FALSE)
            continue;
        pairs[kept++] = pairs[k];
        pairs[kept++] = pairs[k + 1];
    }
    if (kept <= 2)
        return kept ? scale(build, SSA_MULTIPLY, pairs[0], pairs[1]) : SSA_FALSE;
    return add_once(build, (ssa_node){.op = SSA_DOT}, pairs, kept);
}

/* A normal density whose sd is an exponential needs neither a log nor a division. */
static ssa_id density(rebuilder *build, ssa_node node, const ssa_id *operands)
{
    if (node.site->family == lt_dist_get(LT_DIST_NORMAL) && varies(build, operands[1])) {
        ssa_id factor, rest;
        if (!split_product(build, operands[1], &factor, &rest)) {
            factor = constant(build, 1);
            rest = operands[1];
        }
        if (made_by(build, rest, SSA_EXP)) {
            node.op = SSA_NORMAL_LOG_SCALE;
            ssa_id parts[] = {operands[0], factor, part(build, rest, 0), operands[2]};
            return lt_ssa_add(&build->graph, node, parts, LT_COUNT(parts));
        }
    }
    return lt_ssa_add(&build->graph, node, operands, node.n_operands);
}

static ssa_id simplify(rebuilder *build, const ssa_node *node, ssa_id *operands)
{
    ssa_id a = operands[0];
    switch (node->op) {
    case SSA_NEGATE:
        return negate(build, a);
    case SSA_ADD:
    case SSA_SUBTRACT:
        return add(build, node->op, a, operands[1]);
    case SSA_MULTIPLY:
    case SSA_DIVIDE:
        return scale(build, node->op, a, operands[1]);
    case SSA_POWER:
        return power(build, a, operands[1]);
    case SSA_SQRT:
        return square_root(build, a);
    case SSA_LOG:
        return made_by(build, a, SSA_EXP) ? part(build, a, 0) : unary(build, SSA_LOG, a);
    case SSA_DOT:
        return dot(build, operands, node->n_operands);
    case SSA_DENSITY:
        return density(build, *node, operands);
    case SSA_SELECT:
        if (made_by(build, a, SSA_CONSTANT) || operands[1] == operands[2])
            return operands[known(build, a) == 0 ? 2 : 1];
        break;
    default:
        break;
    }
    if (node->op >= SSA_RESULT)
        return lt_ssa_add(&build->graph, *node, operands, node->n_operands);
    return add_once(build, *node, operands, node->n_operands);
}

/* ---- Fusing. A cheap operation takes the time of its loads and its store. ---- */

static const struct {
    ssa_op outer, inner;
    size_t position; /* of the inner among the outer's operands */
    ssa_op fused;
} fusions[] = {
    {SSA_ADD, SSA_MULTIPLY, 0, SSA_MULTIPLY_ADD},
    {SSA_ADD, SSA_MULTIPLY, 1, SSA_MULTIPLY_ADD},
    {SSA_SUBTRACT, SSA_MULTIPLY, 0, SSA_MULTIPLY_SUBTRACT},
    {SSA_SUBTRACT, SSA_MULTIPLY, 1, SSA_SUBTRACT_PRODUCT},
    {SSA_MULTIPLY, SSA_ADD, 0, SSA_ADD_MULTIPLY},
    {SSA_MULTIPLY, SSA_ADD, 1, SSA_ADD_MULTIPLY},
    {SSA_MULTIPLY, SSA_SUBTRACT, 0, SSA_SUBTRACT_MULTIPLY},
    {SSA_MULTIPLY, SSA_SUBTRACT, 1, SSA_SUBTRACT_MULTIPLY},
    {SSA_ADD, SSA_ADD, 0, SSA_ADD_ADD},
    {SSA_ADD, SSA_ADD, 1, SSA_ADD_ADD},
    {SSA_SUBTRACT, SSA_ADD, 0, SSA_ADD_SUBTRACT},
    {SSA_MULTIPLY, SSA_MULTIPLY, 0, SSA_MULTIPLY_MULTIPLY},
    {SSA_MULTIPLY, SSA_MULTIPLY, 1, SSA_MULTIPLY_MULTIPLY},
};

static ssa_id fuse(rebuilder *build, const ssa_node *node, ssa_id *operands)
{
    for (size_t i = 0; i < LT_COUNT(fusions); i++) {
        if (node->op != fusions[i].outer)
            continue;
        size_t position = fusions[i].position;
        ssa_id inner = operands[position];
        if (made_by(build, inner, fusions[i].inner) && varies(build, inner) &&
            build->uses[ssa_operand(build->old, node, position)] == 1) {
            ssa_id parts[] = {part(build, inner, 0), part(build, inner, 1), operands[!position]};
            return lt_ssa_add(&build->graph, (ssa_node){.op = fusions[i].fused}, parts, 3);
        }
    }
    return lt_ssa_add(&build->graph, *node, operands, node->n_operands);
}

ssa_graph lt_ssa_optimise(const ssa_graph *graph)
{
    ssa_graph simple = rebuild(graph, simplify);
    return rebuild(&simple, fuse);
}
