/* Fitting a part into the memory limit: first by recomputing values, then by conditioning on a
 * cutset. Each assignment of the cutset is a slice, a smaller problem with the same tree. Within
 * the limit, both still serve wherever the memory that they save costs more time than they add. */
#include "base/error.h"
#include "graph/exact/anneal.h"
#include "graph/exact/contraction.h"
#include "graph/exact/job.h"

#include <math.h>
#include <string.h>

/* One weight is stored for each slice. */
static const double most_slices = 0x1p22;

/* Nanoseconds to get a fresh byte from the system and to work on it outside the cache. */
static const double time_per_byte = 0.3;
static const double cached_bytes = 8e6;

typedef struct cutter {
    const lt_exact_query *query;
    const lt_network *network;
    lt_search search; /* over `sizes` */
    uint32_t *sizes;
    double *memory_share, *time_saved;
    double n_slices; /* not counting the variables that were fixed from the start */
} cutter;

static bool fits(const lt_exact_query *query, const lt_program *program)
{
    return lt_program_bytes(program) <= query->max_bytes && program->largest <= LT_LARGEST_TABLE;
}

static double memory_time(const lt_program *program)
{
    return time_per_byte * fmax(lt_program_bytes(program) - cached_bytes, 0);
}

/* By the cost model; infinite past a limit. */
static double whole_time(const lt_exact_query *query, const lt_program *program)
{
    if (!fits(query, program) || program->n_slices * program->operations > query->max_operations)
        return INFINITY;
    return program->n_slices * program->time + memory_time(program);
}

static bool wants_less_memory(const lt_exact_query *query, const lt_program *program)
{
    return !fits(query, program) || 8 * memory_time(program) > program->n_slices * program->time;
}

static latens_status make_program(const cutter *c, const lt_tree *tree, lt_arena *arena,
                                  lt_program *program, latens_error *error)
{
    latens_status status = lt_program_lay_out(c->network, c->search.part, c->search.sizes, tree,
                                              arena, program, error);
    program->n_slices = c->n_slices;
    if (!status)
        status = lt_program_schedule(program, false, arena, error);
    if (status || !wants_less_memory(c->query, program) || program->n_steps == program->n_upward)
        return status;
    lt_program keeping = *program;
    status = lt_program_schedule(program, true, arena, error);
    if (!status && (program->memory >= keeping.memory ||
                    whole_time(c->query, &keeping) < whole_time(c->query, program)))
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

/* The tree without the variables cut so far, and its program, of which only the figures are left.
 */
static latens_status price_cut(const cutter *c, const lt_tree *tree, double work, lt_tree *cut,
                               lt_program *figures, latens_error *error)
{
    latens_status status = lt_tree_rebuild(c->search.part, c->sizes, tree, cut, error);
    if (!status)
        status = lt_tree_anneal(c->search.part, c->sizes, work, figures->n_cut, cut, error);
    lt_arena arena = {0};
    if (!status)
        status = make_program(c, cut, &arena, figures, error);
    lt_arena_free(&arena);
    return status;
}

/* Cuts one variable after another until the program fits, and then for as long as that saves time.
 * Stops short once it would take too many operations. */
static latens_status cut_variables(cutter *c, lt_tree *tree, lt_program *figures,
                                   latens_error *error)
{
    const lt_part *part = c->search.part;
    latens_status status = LATENS_OK;
    for (size_t round = 1; !status && wants_less_memory(c->query, figures); round++) {
        size_t variable = choose_variable(c, tree);
        double n_slices = figures->n_slices;
        if (variable == SIZE_MAX || n_slices * c->sizes[variable] > most_slices ||
            n_slices * figures->operations > c->query->max_operations)
            break;
        c->n_slices *= c->sizes[variable];
        c->sizes[variable] = 1;
        bool must = !fits(c->query, figures);
        double work =
            lt_search_budget(&c->search, n_slices * tree->time, n_slices * tree->operations);
        lt_tree cut = {0};
        lt_program next = *figures;
        status = price_cut(c, tree, work / ((must ? 4 : 16) + (double)(round * round)), &cut, &next,
                           error);
        if (status || !(must || whole_time(c->query, &next) < whole_time(c->query, figures))) {
            c->n_slices = n_slices;
            c->sizes[variable] = part->sizes[variable];
            lt_tree_free(&cut);
            break;
        }
        lt_tree_free(tree);
        *tree = cut;
        *figures = next;
    }
    return status;
}

/* Leaves the program as it is if no cutset does better. */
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
    lt_program figures = *program;
    latens_status status = scratch.failed ? lt_fail_memory(error)
                                          : lt_tree_rebuild(part, c->sizes, whole, &tree, error);
    if (!status)
        status = cut_variables(c, &tree, &figures, error);
    if (!status && whole_time(c->query, &figures) < whole_time(c->query, program))
        status = make_program(c, &tree, arena, program, error);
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
    *program =
        (lt_program){.n_slices = 1, .operations = tree->operations, .memory = tree->operations / 2};
    if (!status && tree->nodes)
        status = make_program(&c, tree, arena, program, error);
    /* Draws run each slice a second time, and rows have a way of their own to save memory. */
    bool cuts = network->question == LT_ASK_SAMPLE ? !fits(query, program)
                                                   : wants_less_memory(query, program);
    if (!status && tree->nodes && cuts && !network->has_rows)
        status = condition_on_cutset(&c, tree, arena, program, error);

    cost->width = lt_max(cost->width, tree->width);
    cost->operations += program->n_slices * program->operations;
    cost->bytes = fmax(cost->bytes, lt_program_bytes(program));
    cost->slices = fmax(cost->slices, program->n_slices);
    cost->at_least |= !tree->nodes;
    cost->feasible &=
        tree->nodes && fits(query, program) && cost->operations <= query->max_operations;
    return status;
}
