#include "graph/exact/program.h"

#include "base/error.h"

#include <string.h>

static const uint32_t none = UINT32_MAX;

typedef struct layout {
    const lt_part *part;
    const lt_tree *tree;
    uint32_t *rank; /* each variable's number in the program */
    uint32_t *host; /* the smallest node that holds it, or the root if it is cut */
    uint32_t *first_guest, *next_guest; /* the one-variable tables to multiply into each node */
    uint32_t *number;                   /* of each node, with its guests, in the program's tree */
} layout;

static bool is_in_tree(const layout *l, size_t node)
{
    return node < l->part->n_leaves || node > l->tree->unit;
}

/* From the root down, variables turn up in the reverse of the order in which they go. */
static void rank_variables(layout *l, const uint32_t *sizes, lt_program *program)
{
    const lt_part *part = l->part;
    const lt_tree *tree = l->tree;
    memset(l->rank, 0xff, part->n_variables * sizeof *l->rank);
    uint32_t unranked = (uint32_t)part->n_variables;
    for (uint32_t node = (uint32_t)tree->n_nodes; node--;) {
        lt_scope scope = lt_node_scope(tree, node);
        for (size_t i = is_in_tree(l, node) ? scope.arity : 0; i--;) {
            uint32_t v = scope.variables[i];
            if (l->rank[v] == none || tree->nodes[node].size < tree->nodes[l->host[v]].size)
                l->host[v] = node;
            if (l->rank[v] == none)
                l->rank[v] = --unranked;
        }
    }
    program->n_cut = unranked;
    for (int role = LT_SUMMED; role <= LT_MAXIMISED; role++) {
        program->n_cut_maximised = unranked;
        for (size_t v = 0; v < part->n_variables && unranked; v++) {
            if (sizes[v] == 1 && part->roles[v] == role) {
                l->rank[v] = --unranked;
                l->host[v] = (uint32_t)tree->n_nodes - 1;
            }
        }
    }
    for (size_t v = 0; v < part->n_variables; v++) {
        program->variables[l->rank[v]] = part->variables[v];
        program->sizes[l->rank[v]] = part->sizes[v];
    }
}

static void rank_scopes(const layout *l, lt_tree *ranked)
{
    for (size_t i = 0; i < l->tree->n_scoped; i++)
        ranked->scopes[i] = l->rank[l->tree->scopes[i]];
    for (size_t node = 0; node < l->tree->n_nodes; node++)
        lt_sort_scope(ranked->scopes + l->tree->nodes[node].start, l->tree->nodes[node].arity);
}

static void copy_nodes(layout *l, lt_tree *ranked)
{
    const lt_part *part = l->part;
    const lt_tree *tree = l->tree;
    memset(l->first_guest, 0xff, tree->n_nodes * sizeof *l->first_guest);
    for (size_t t = part->n_leaves; t < part->n_tables; t++) {
        uint32_t host = l->host[part->scopes[part->scope_start[t]]];
        l->next_guest[t] = l->first_guest[host];
        l->first_guest[host] = (uint32_t)t;
    }
    lt_role leaf_role = LT_MAXIMISED;
    for (size_t v = 0; v < part->n_variables; v++)
        leaf_role = part->roles[v] == LT_MAXIMISED ? leaf_role : LT_SUMMED;

    ranked->n_nodes = tree->unit + 1;
    for (size_t i = 0; i < tree->n_nodes; i++) {
        lt_node node = tree->nodes[i];
        uint32_t number = i > tree->unit ? (uint32_t)ranked->n_nodes++ : (uint32_t)i;
        if (i > tree->unit) {
            node.child[0] = l->number[node.child[0]];
            node.child[1] = l->number[node.child[1]];
        } else {
            node.role = (uint8_t)leaf_role;
        }
        ranked->nodes[number] = node;
        node.operations = node.size;
        for (uint32_t guest = l->first_guest[i]; guest != none; guest = l->next_guest[guest]) {
            node.child[0] = number;
            node.child[1] = guest;
            ranked->nodes[number = (uint32_t)ranked->n_nodes++] = node;
        }
        l->number[i] = number;
    }
}

static void list_readings(const layout *l, lt_program *program)
{
    const lt_network *network = program->network;
    const lt_part *part = l->part;
    if (network->question == LT_ASK_MARGINALS) {
        for (size_t v = 0; v < part->n_variables; v++) {
            if (network->flags[part->variables[v]])
                program->readings[program->n_readings++] =
                    (lt_reading){l->number[l->host[v]], part->variables[v], l->rank[v]};
        }
    } else {
        for (uint32_t t = 0; t < part->n_tables; t++) {
            if (network->tables[part->tables[t]].read)
                program->readings[program->n_readings++] = (lt_reading){t, part->tables[t], 0};
        }
    }
}

latens_status lt_program_lay_out(const lt_network *network, const lt_part *part,
                                 const uint32_t *sizes, const lt_tree *tree, lt_arena *arena,
                                 lt_program *program, latens_error *error)
{
    *program = (lt_program){
        .network = network,
        .part = part,
        .variables = LT_NEW(arena, uint32_t, part->n_variables),
        .sizes = LT_NEW(arena, uint32_t, part->n_variables),

        .tree = *tree,
        .readings = LT_NEW(arena, lt_reading, lt_max(part->n_variables, part->n_tables)),
    };
    program->tree.nodes = LT_NEW(arena, lt_node, tree->n_nodes + part->n_tables - part->n_leaves);
    program->tree.scopes = LT_NEW(arena, uint32_t, tree->n_scoped);
    lt_arena scratch = {0};
    layout l = {
        .part = part,
        .tree = tree,
        .rank = LT_NEW(&scratch, uint32_t, part->n_variables),
        .host = LT_NEW(&scratch, uint32_t, part->n_variables),
        .first_guest = LT_NEW(&scratch, uint32_t, tree->n_nodes),
        .next_guest = LT_NEW(&scratch, uint32_t, part->n_tables),
        .number = LT_NEW(&scratch, uint32_t, tree->n_nodes),
    };
    bool failed = arena->failed || scratch.failed;
    if (!failed) {
        rank_variables(&l, sizes, program);
        rank_scopes(&l, &program->tree);
        copy_nodes(&l, &program->tree);
        list_readings(&l, program);
    }
    lt_arena_free(&scratch);
    return failed ? lt_fail_memory(error) : LATENS_OK;
}
