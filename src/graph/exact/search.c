#include "graph/exact/search.h"

#include "base/error.h"
#include "graph/exact/anneal.h"

#include <math.h>

/* Search can make up this factor in operations, so a tree within it of the limit gets
 * `doubtful_work` before it is refused, and any other `hopeless_work`. */
static const double within_reach = 1e4, doubtful_work = 5e8, hopeless_work = 1e7;

double lt_search_budget(const lt_search *search, double time, double operations)
{
    double excess = operations / search->max_operations;
    double most = excess <= 1 ? INFINITY : excess < within_reach ? doubtful_work : hopeless_work;
    return fmin(0.12 * search->passes * time, fmin(most, search->most_work));
}

/* For each cell of an order's cliques: pairing a bucket's tables saves much, and annealing more. */
static const double time_per_cell = 0.05;

/* Past this much work, annealing repays effort better than further trials, which then get only the
 * geometric mean of this and the budget. */
static const double greedy_work = 2e5;

static latens_status try_orders(const lt_search *search, lt_ordering *ordering, latens_error *error)
{

    latens_status status = LATENS_OK;
    for (uint64_t trial = 0; ordering->core && !status; trial++) {
        double budget = lt_search_budget(search, time_per_cell * ordering->cells, ordering->cells);
        bool owes_sweep = trial == 1 && budget >= hopeless_work;
        budget = fmin(budget, sqrt(budget * greedy_work));
        if (trial && !owes_sweep && ordering->work * (1 + 1 / (double)trial) > budget)
            break;
        status = lt_ordering_try(ordering, trial, error);
    }
    return status;
}

/* Each round is longer than all before it, and the budget falls as the tree improves. */
static latens_status improve(const lt_search *search, lt_tree *tree, latens_error *error)
{
    const double setting_up = 20000 + 100 * (double)tree->n_nodes;
    latens_status status = LATENS_OK;
    double spent = 0;
    for (uint64_t round = 1; !status; round++) {
        double left =
            lt_search_budget(search,
                             tree->time - lt_node_time(0, 0) * (double)(tree->n_nodes - tree->unit),
                             tree->operations) -
            spent;
        double work = fmax(4 * spent, 8 * setting_up);
        if (left < fmax(setting_up, spent / 2))
            break;
        work = left < 2 * work ? left : work;
        status = lt_tree_anneal(search->part, search->sizes, work, round, tree, error);
        spent += work + setting_up;
    }
    return status;
}

static latens_status keep_better(const lt_search *search, const lt_ordering *ordering,
                                 lt_tree *tree, latens_error *error)
{
    lt_tree found = {0};
    latens_status status = lt_tree_from_order(ordering, &found, error);
    if (!status && tree->nodes)
        status = lt_tree_rebuild(search->part, search->sizes, tree, tree, error);
    bool better = !status && (!tree->nodes || found.time < tree->time);
    lt_tree_free(better ? tree : &found);
    *tree = better ? found : *tree;
    return status;
}

static latens_status find_order(const lt_search *search, const uint32_t *sizes,
                                lt_ordering *ordering, latens_error *error)
{
    latens_status status = lt_ordering_start(ordering, search->part, sizes, error);
    return status ? status : try_orders(search, ordering, error);
}

/* A model costs no less than any piece of it, so a huge one is tried on a piece first. If even that
 * is far out of reach, its ordering stands in as an incomplete one. */
static latens_status order_piece_then_whole(const lt_search *search, lt_ordering *ordering,
                                            latens_error *error)
{
    enum { PIECE = 8000 };
    const lt_part *part = search->part;
    *ordering = (lt_ordering){0};
    if (part->n_variables < 4 * (size_t)PIECE || part->n_leaves <= part->n_variables)
        return find_order(search, search->sizes, ordering, error);
    uint32_t *near = lt_alloc(part->n_variables, sizeof *near);
    latens_status status = near && lt_part_neighbourhood(part, search->sizes, PIECE, near)
                               ? find_order(search, near, ordering, error)
                               : lt_fail_memory(error);
    lt_free(near);
    ordering->complete = false;
    if (status || ordering->cells > 100 * search->max_operations)
        return status;
    lt_ordering_free(ordering);
    return find_order(search, search->sizes, ordering, error);
}

latens_status lt_guess_time(const lt_search *search, double *time, latens_error *error)
{
    lt_search hasty = *search;
    hasty.most_work = 0;
    lt_ordering ordering;
    latens_status status = order_piece_then_whole(&hasty, &ordering, error);
    *time = search->passes * time_per_cell * ordering.cells;
    lt_ordering_free(&ordering);
    return status;
}

latens_status lt_search_tree(const lt_search *search, lt_tree *tree, latens_error *error)
{
    lt_ordering ordering;
    latens_status status = order_piece_then_whole(search, &ordering, error);
    if (!status && ordering.complete)
        status = keep_better(search, &ordering, tree, error);
    /* The order of a forest cannot be bettered, unless rows of evidence ride on it. */
    bool has_rows = search->part->roles[search->part->n_variables - 1] == LT_KEPT;
    if (!status && ordering.complete && (ordering.width > 1 || has_rows))
        status = improve(search, tree, error);
    if (ordering.complete) {
        tree->width = lt_min(tree->width, ordering.width);
    } else {
        lt_tree_free(tree);
        *tree = (lt_tree){.width = ordering.width, .operations = ordering.cells};
    }
    lt_ordering_free(&ordering);
    return status;
}

void lt_tree_savings(const lt_tree *tree, const uint32_t *sizes, double *saving)
{
    for (size_t i = tree->unit + 1; i < tree->n_nodes; i++) {
        const lt_node *node = &tree->nodes[i];
        double share =
            (lt_node_time(node->operations, node->size) - lt_node_time(0, 0)) / tree->time;
        lt_scope a = lt_node_scope(tree, node->child[0]), b = lt_node_scope(tree, node->child[1]);
        for (size_t x = 0, y = 0; x < a.arity || y < b.arity;) {
            uint32_t from_a = x < a.arity ? a.variables[x] : UINT32_MAX;
            uint32_t from_b = y < b.arity ? b.variables[y] : UINT32_MAX;
            uint32_t v = from_a < from_b ? from_a : from_b;
            x += from_a == v;
            y += from_b == v;
            saving[v] += share * (1 - 1.0 / sizes[v]);
        }
    }
}
