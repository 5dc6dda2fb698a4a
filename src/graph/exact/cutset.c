/* Fitting a part into the memory limit: first by recomputing values, then by conditioning on a
 * cutset. Each assignment of the cutset is a slice, a smaller problem with the same tree. */
#include "base/error.h"
#include "graph/exact/anneal.h"
#include "graph/exact/contraction.h"
#include "graph/exact/job.h"

#include <math.h>
#include <string.h>

/* One weight is stored for each slice. */
static const double most_slices = 0x1p22;

typedef struct cutter {
    const lt_exact_query *query;
    const lt_network *network;
    lt_search search; /* over `sizes` */
    uint32_t *sizes;
    double *memory_share, *time_saved;
    double n_slices;
} cutter;

static bool fits(const lt_exact_query *query, const lt_program *program)
{
    return lt_program_bytes(program) <= query->max_bytes && program->largest <= LT_LARGEST_TABLE;
}

static latens_status make_program(const cutter *c, const lt_tree *tree, lt_arena *arena,
                                  lt_program *program, latens_error *error)
{
    latens_status status = lt_program_lay_out(c->network, c->search.part, c->search.sizes, tree,
                                              arena, program, error);
    if (!status)
        status = lt_program_schedule(program, false, arena, error);
    if (status || fits(c->query, program) || program->n_steps == program->n_upward)
        return status;
    double memory = program->memory;
    status = lt_program_schedule(program, true, arena, error);
    if (!status && program->memory >= memory)
        status = lt_program_schedule(program, false, arena, error);
    return status;
}

/* Large tables count by their squares, since the peak follows the largest. */
static void share_memory(cutter *c, const lt_tree *tree)
{
    double total = 0;
    for (size_t node = tree->unit; node < tree->n_nodes; node++)
        total += tree->nodes[node].size * tree->nodes[node].size;
    for (size_t node = tree->unit; node < tree->n_nodes; node++) {
        lt_scope scope = lt_node_scope(tree, node);
        for (size_t i = 0; i < scope.arity; i++)
            c->memory_share[scope.variables[i]] +=
                tree->nodes[node].size * tree->nodes[node].size / total;
    }
}

/* The variable that frees the most memory for the time that it adds, or SIZE_MAX. A sum cannot be
 * taken outside a maximum, so summed variables wait until every maximised one is cut. */
static size_t choose_variable(cutter *c, const lt_tree *tree)
{
    const lt_part *part = c->search.part;
    memset(c->memory_share, 0, part->n_variables * sizeof(double));
    memset(c->time_saved, 0, part->n_variables * sizeof(double));
    share_memory(c, tree);
    lt_tree_savings(tree, c->sizes, c->time_saved);
    size_t best = SIZE_MAX;
    double best_gain = -1;
    for (size_t v = 0; v < part->n_variables; v++) {
        if (c->sizes[v] == 1 || part->roles[v] == LT_KEPT)
            continue;
        double size = c->sizes[v];
        double freed = -log1p(-c->memory_share[v] * (1 - 1 / (size * size)) * (1 - 1e-9));
        double gain = freed / (log(size * fmax(1 - c->time_saved[v], 1 / size)) + 0.05);
        if (best == SIZE_MAX || part->roles[v] > part->roles[best] ||
            (part->roles[v] == part->roles[best] && gain > best_gain)) {
            best = v;
            best_gain = gain;
        }
    }
    return best;
}

/* Cuts one variable after another until the program fits. Leaves `fitted` false if that would take
 * too many operations. */
static latens_status cut_until_it_fits(cutter *c, lt_tree *tree, bool *fitted, latens_error *error)
{
    const lt_part *part = c->search.part;
    latens_status status = LATENS_OK;
    for (uint64_t round = 1; !status && !*fitted; round++) {
        size_t variable = choose_variable(c, tree);
        if (variable == SIZE_MAX || (c->n_slices *= c->sizes[variable]) > most_slices)
            break;
        c->sizes[variable] = 1;
        status = lt_tree_rebuild(part, c->sizes, tree, tree, error);
        double budget =
            lt_search_budget(&c->search, c->n_slices * tree->time, c->n_slices * tree->operations);
        if (!status)
            status = lt_tree_anneal(part, c->sizes, budget / (double)(4 + round * round), round,
                                    tree, error);
        lt_arena arena = {0};
        lt_program program = {0};
        if (!status)
            status = make_program(c, tree, &arena, &program, error);
        lt_arena_free(&arena);
        if (c->n_slices * program.operations > c->query->max_operations)
            break;
        *fitted = !status && fits(c->query, &program);
    }
    return status;
}

/* Leaves the program as it is if no cutset will do. */
static latens_status condition_on_cutset(cutter *c, const lt_tree *whole, lt_arena *arena,
                                         lt_program *program, latens_error *error)
{
    const lt_part *part = c->search.part;
    lt_arena scratch = {0};
    c->search.sizes = c->sizes =
        lt_arena_copy(&scratch, c->search.sizes, part->n_variables, sizeof(uint32_t));
    c->memory_share = LT_NEW(&scratch, double, part->n_variables);
    c->time_saved = LT_NEW(&scratch, double, part->n_variables);
    lt_tree tree = {0};
    bool fitted = false;
    latens_status status = scratch.failed ? lt_fail_memory(error) : LATENS_OK;
    if (!status)
        status = lt_tree_rebuild(part, c->sizes, whole, &tree, error);
    if (!status)
        status = cut_until_it_fits(c, &tree, &fitted, error);
    if (!status && fitted)
        status = make_program(c, &tree, arena, program, error);
    c->n_slices = fitted ? c->n_slices : 1;
    lt_tree_free(&tree);
    lt_arena_free(&scratch);
    return status;
}

latens_status lt_fit_part(const lt_exact_query *query, const lt_network *network,
                          const lt_search *search, lt_tree *tree, lt_arena *arena,
                          lt_program *program, latens_graph_cost *cost, latens_error *error)
{
    cutter c = {.query = query, .network = network, .search = *search, .n_slices = 1};
    latens_status status = lt_search_tree(search, tree, error);
    *program = (lt_program){.operations = tree->operations, .memory = tree->operations / 2};
    if (!status && tree->nodes)
        status = make_program(&c, tree, arena, program, error);
    if (!status && tree->nodes && !fits(query, program) &&
        program->operations <= query->max_operations && network->question != LT_ASK_ROWS)
        status = condition_on_cutset(&c, tree, arena, program, error);

    cost->width = lt_max(cost->width, tree->width);
    cost->operations += c.n_slices * program->operations;
    cost->bytes = fmax(cost->bytes, lt_program_bytes(program));
    cost->slices = fmax(cost->slices, c.n_slices);
    cost->at_least |= !tree->nodes;
    cost->feasible &=
        tree->nodes && fits(query, program) && cost->operations <= query->max_operations;
    return status;
}
