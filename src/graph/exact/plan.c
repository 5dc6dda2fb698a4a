/* What a query would cost, and which variables to fix to make it cheap. */
#include "base/error.h"
#include "graph/exact/forest.h"
#include "graph/exact/job.h"

#include <math.h>
#include <string.h>

/* Each suggestion is priced by a search of its own, of at most about this much work. */
static const double work_for_each = 3e7;

static const lt_goal all_marginals = {.question = LT_ASK_MARGINALS};

static latens_status is_forest(const lt_exact_query *query, bool *found, latens_error *error)
{
    lt_forest forest;
    latens_status status = lt_forest_find(query, &forest, error);
    lt_arena_free(&forest.arena);
    *found = forest.found;
    return status;
}

latens_status lt_exact_plan(const lt_exact_query *query, latens_graph_cost *cost,
                            latens_error *error)
{
    bool forest;
    latens_status status = is_forest(query, &forest, error);
    if (forest)
        *cost = lt_forest_cost(query);
    if (status || forest)
        return status;
    lt_exact_job job;
    status = lt_exact_job_plan(query, &all_marginals, &job, error);
    *cost = job.cost;
    lt_exact_job_free(&job);
    return status;
}

/* A part, with the variables suggested so far at size 1. */
typedef struct candidate {
    uint32_t *sizes;
    lt_tree tree;
    latens_graph_cost cost;
} candidate;

typedef struct adviser {
    const lt_exact_query *query;
    lt_exact_job job;
    candidate *candidates;
    uint32_t *leader;
    double *saving;
} adviser;

static latens_status price(adviser *a, size_t p, latens_error *error)
{
    candidate *c = &a->candidates[p];
    lt_search search = lt_exact_job_search(a->query, &all_marginals, &a->job.parts.items[p]);
    search.sizes = c->sizes;
    search.most_work = work_for_each;
    c->cost = (latens_graph_cost){.slices = 1, .feasible = true};
    lt_arena arena = {0};
    lt_program program;
    latens_status status = lt_fit_part(a->query, &a->job.network, &search, &c->tree, &arena,
                                       &program, &c->cost, error);
    lt_arena_free(&arena);
    lt_part_count(search.part, c->sizes, a->query->graph->n_factors, a->leader, &c->cost);
    return status;
}

static latens_graph_cost total_cost(const adviser *a)
{
    latens_graph_cost total = {.slices = 1, .feasible = true};
    for (size_t p = 0; p < a->job.parts.count; p++) {
        latens_graph_cost cost = a->candidates[p].cost;
        total.variables += cost.variables;
        total.factors += cost.factors;
        total.components += cost.components;
        total.width = lt_max(total.width, cost.width);
        total.operations += cost.operations;
        total.bytes = fmax(total.bytes, cost.bytes);
        total.slices = fmax(total.slices, cost.slices);
        total.at_least |= cost.at_least;
        total.feasible &= cost.feasible && total.operations <= a->query->max_operations;
    }
    return total;
}

/* The dearest part that is not yet a forest, or SIZE_MAX. */
static size_t dearest_part(const adviser *a)
{
    size_t dearest = SIZE_MAX;
    for (size_t p = 0; p < a->job.parts.count; p++) {
        const candidate *c = &a->candidates[p];
        if (c->cost.width > 1 &&
            (dearest == SIZE_MAX || c->cost.operations > a->candidates[dearest].cost.operations))
            dearest = p;
    }
    return dearest;
}

/* The variable that saves most. Where that is close, or there is no tree, the one in most tables.
 */
static size_t best_variable(adviser *a, size_t p)
{
    const lt_part *part = &a->job.parts.items[p];
    const candidate *c = &a->candidates[p];
    memset(a->saving, 0, part->n_variables * sizeof *a->saving);
    lt_tree_savings(&c->tree, c->sizes, a->saving);
    size_t best = 0;
    for (size_t v = 0; v < part->n_variables; v++)
        best = a->saving[v] > a->saving[best] ? v : best;
    double nudge = c->tree.nodes ? 0.01 * a->saving[best] : 1;
    for (size_t i = 0; i < part->scope_start[part->n_leaves]; i++)
        a->saving[part->scopes[i]] += c->sizes[part->scopes[i]] > 1 ? nudge : 0;
    for (size_t v = 0; v < part->n_variables; v++)
        best = a->saving[v] > a->saving[best] ? v : best;
    return best;
}

static latens_status start_adviser(adviser *a, latens_error *error)
{
    lt_exact_job *job = &a->job;
    latens_status status = lt_exact_job_split(a->query, &all_marginals, job, error);
    if (status)
        return status;
    a->candidates = LT_ZEROED(&job->arena, candidate, job->parts.count);
    a->leader = LT_NEW(&job->arena, uint32_t, job->network.n_variables);
    a->saving = LT_NEW(&job->arena, double, job->network.n_variables);
    status = job->arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t p = 0; p < job->parts.count && !status; p++) {
        const lt_part *part = &job->parts.items[p];
        a->candidates[p].sizes =
            lt_arena_copy(&job->arena, part->sizes, part->n_variables, sizeof(uint32_t));
        if (job->arena.failed)
            return lt_fail_memory(error);
        status = price(a, p, error);
    }
    return status;
}

latens_status lt_exact_suggest(const lt_exact_query *query, size_t most, uint32_t *variables,
                               latens_graph_cost *costs, size_t *count, latens_error *error)
{
    adviser a = {.query = query};
    bool forest;
    latens_status status = is_forest(query, &forest, error);
    if (!status && !forest)
        status = start_adviser(&a, error);
    *count = 0;
    for (size_t p; !status && *count < most && (p = dearest_part(&a)) != SIZE_MAX; ++*count) {
        size_t variable = best_variable(&a, p);
        a.candidates[p].sizes[variable] = 1;
        variables[*count] = a.job.parts.items[p].variables[variable];
        status = price(&a, p, error);
        costs[*count] = total_cost(&a);
    }
    for (size_t p = 0; a.candidates && p < a.job.parts.count; p++)
        lt_tree_free(&a.candidates[p].tree);
    lt_exact_job_free(&a.job);
    return status;
}
