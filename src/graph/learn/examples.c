#include "graph/learn/examples.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/learn/descent.h"

#include <stdlib.h>
#include <string.h>

/* A graph is compiled while the factors of all such stay within MOST_COMPILED. A forest is quick
 * without, unless it has many examples. */
enum { MOST_COMPILED = 40000, MANY = 32, SEVERAL = 4, LIKELY_ITERATIONS = 50 };
static const double time_to_plan_factor = 3000, cache_bytes = 5e5;

/* The examples of one graph. */
typedef struct lt_example_family {
    latens_graph *outline, shape;
    lt_circuit *circuit; /* or NULL */
} family;

typedef struct lt_example_group {
    const family *family;
    const lt_labelled *members;
    size_t count;
} group;

static int compare_graphs(const latens_example *a, const latens_example *b)
{
    if (a->nodes.count != b->nodes.count)
        return a->nodes.count < b->nodes.count ? -1 : 1;
    if (a->edges.count != b->edges.count)
        return a->edges.count < b->edges.count ? -1 : 1;
    if (a->ends == b->ends || !a->edges.count)
        return 0;
    if (!a->ends || !b->ends)
        return a->ends ? 1 : -1;
    return memcmp(a->ends, b->ends, 2 * a->edges.count * sizeof *a->ends);
}

static int compare_labelled(const void *left, const void *right)
{
    const lt_labelled *a = left, *b = right;
    int order = compare_graphs(a->example, b->example);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

typedef struct budget {
    size_t factors;
    double bytes;
} budget;

static latens_status try_circuit(lt_examples *all, family *family, size_t count, budget *left,
                                 latens_error *error)
{
    const latens_graph *shape = &family->shape;
    bool loopy = shape->n_factors >= 2 * shape->n_variables;
    if (!all->inference->method || !all->inference->method->exact || !shape->n_variables ||
        shape->n_factors > left->factors || !(loopy || count >= MANY))
        return LATENS_OK;
    lt_circuit_request request = {shape, all->inference->request.query, .own_tables = true,
                                  .width = LT_MOST_LANES};
    lt_circuit *circuit = family->circuit = LT_ZEROED(&all->arena, lt_circuit, 1);
    if (!circuit)
        return lt_fail_memory(error);
    const latens_graph_cost *cost = &circuit->job.cost;
    latens_status status = lt_circuit_plan(circuit, &request, error);
    if (!status && cost->feasible && count >= SEVERAL) {
        double lane_bytes = cost->bytes / LT_MOST_LANES + 16.0 * (double)shape->n_values;
        while (request.width < lt_min(LT_WIDEST_CIRCUIT, count / 8) &&
               2 * (double)request.width * lane_bytes <= cache_bytes)
            request.width *= 2;
        request.repeats = LIKELY_ITERATIONS * (double)lt_ceil_div(count, request.width);
        lt_circuit_free(circuit);
        status = lt_circuit_plan(circuit, &request, error);
    }
    if (status || !cost->feasible || cost->bytes > left->bytes ||
        (count < SEVERAL && circuit->job.time > time_to_plan_factor * (double)shape->n_factors)) {
        lt_circuit_free(circuit);
        family->circuit = NULL;
        return status;
    }
    left->factors -= shape->n_factors;
    left->bytes -= cost->bytes;
    return lt_circuit_compile(circuit, error);
}

static latens_status add_family(lt_examples *all, const lt_labelled *members, size_t count,
                                budget *left, latens_error *error)
{
    family *made = &all->families[all->n_families++];
    latens_status status =
        lt_example_outline(all->layout.n_states, members->example, &made->outline, error);
    if (status) {
        lt_error_within(error, "example %zu", members->number);
        return status;
    }
    if (!lt_shape_of(made->outline, &all->arena, &made->shape))
        return lt_fail_memory(error);
    status = try_circuit(all, made, count, left, error);
    size_t width = made->circuit ? made->circuit->request.width : 1;
    for (size_t at = 0; at < count; at += width)
        all->groups[all->n_groups++] = (group){made, members + at, lt_min(width, count - at)};
    all->table_room = lt_max(all->table_room, width * made->shape.n_values);
    all->scratch_room = lt_max(all->scratch_room, made->shape.n_values);
    return status;
}

latens_status lt_examples_prepare(lt_examples *examples, latens_error *error)
{
    lt_examples *all = examples;
    all->families = LT_ZEROED(&all->arena, family, all->count);
    all->groups = LT_NEW(&all->arena, group, all->count);
    if (all->arena.failed)
        return lt_fail_memory(error);
    qsort(all->labelled, all->count, sizeof *all->labelled, compare_labelled);
    budget left = {MOST_COMPILED, all->inference->request.query.memory / 16};
    for (size_t first = 0, end = 0; first < all->count; first = end) {
        while (end < all->count &&
               !compare_graphs(all->labelled[first].example, all->labelled[end].example))
            end++;
        latens_status status = add_family(all, all->labelled + first, end - first, &left, error);
        if (status || (status = lt_check_cancel(error)))
            return status;
    }
    all->sums =
        lt_sums_new(all->n_groups, terms_end(&all->layout.edges) + LT_SUM_EXTRAS, &all->arena);
    for (size_t i = 0; i < all->n_families; i++) {
        if (all->families[i].circuit)
            all->sums.n_workers = lt_min(all->sums.n_workers, all->families[i].circuit->n_workers);
    }
    /* Tables; slopes with their extras; the scores of pseudo-likelihood; a gap. */
    all->scratch_room = all->table_room + 2 * all->scratch_room + LT_ALIGNMENT;
    all->scratch = LT_NEW(&all->arena, double, all->sums.n_workers * all->scratch_room);
    return all->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

void lt_examples_free(lt_examples *examples)
{
    for (size_t i = 0; i < examples->n_families; i++) {
        if (examples->families[i].circuit)
            lt_circuit_free(examples->families[i].circuit);
        latens_graph_destroy(examples->families[i].outline);
    }
    lt_arena_free(&examples->arena);
}

/* One worker's pass over a group. */
typedef struct pass {
    const lt_examples *all;
    const latens_graph *shape;
    double *slopes, *sums, *extras;
} pass;

static void pull(const pass *p, const latens_example *example, const double *slopes, double sign)
{
    const lt_loglinear_layout *layout = &p->all->layout;
    const double *of_edges = slopes + example->nodes.count * layout->n_states;
    LT_KERNELS(lt_terms_kernels)->pull(&layout->nodes, &example->nodes, slopes, sign, p->sums);
    LT_KERNELS(lt_terms_kernels)->pull(&layout->edges, &example->edges, of_edges, sign, p->sums);
}

/* Into p->slopes. */
static latens_status infer(const pass *p, const lt_labelled *one, const double *tables,
                           const int32_t *given, double sign, latens_error *error)
{
    latens_status status = lt_infer(p->all->inference, p->shape, tables, given, p->slopes, error);
    if (status) {
        lt_error_within(error, "example %zu", one->number);
        return status;
    }
    p->extras[LT_SUM_LOG_Z] += sign * p->slopes[p->shape->n_values + LT_SUM_LOG_Z];
    p->extras[LT_SUM_UNSETTLED] += p->slopes[p->shape->n_values + LT_SUM_UNSETTLED];
    return LATENS_OK;
}

/* Fills in the tables, and adds the terms that depend on the labels, but for the gradient of
 * complete ones. */
static latens_status add_labels(const pass *p, const lt_labelled *one, double *tables,
                                latens_error *error)
{
    const lt_loglinear_layout *layout = &p->all->layout;
    const latens_example *example = one->example;
    double *of_edges = tables + example->nodes.count * layout->n_states, energy = 0;
    LT_KERNELS(lt_terms_kernels)->fill(&layout->nodes, &example->nodes, p->all->weights, tables);
    LT_KERNELS(lt_terms_kernels)->fill(&layout->edges, &example->edges, p->all->weights, of_edges);
    if (!p->all->inference->method) {
        memset(p->slopes, 0, p->shape->n_values * sizeof *p->slopes);
        energy = lt_pseudo_loglik(p->shape, tables, one->labels, 1, p->slopes + p->shape->n_values,
                                  p->slopes);
        pull(p, example, p->slopes, 1);
    } else if (one->complete) {
        for (size_t f = 0; f < p->shape->n_factors; f++)
            energy += tables[shape_entry(p->shape, f, one->labels)];
    } else {
        latens_status status = infer(p, one, tables, one->labels, 1, error);
        if (status)
            return status;
        pull(p, example, p->slopes, 1);
    }
    p->extras[LT_SUM_LOG_Z] += energy;
    return LATENS_OK;
}

static void subtract_marginals(const pass *p, const lt_labelled *one, double *marginals)
{
    for (size_t f = 0; one->complete && f < p->shape->n_factors; f++)
        marginals[shape_entry(p->shape, f, one->labels)] -= 1;
    pull(p, one->example, marginals, -1);
}

static latens_status add_group(const pass *p, const group *group, size_t worker, double *tables,
                               latens_error *error)
{
    size_t n = p->shape->n_values;
    latens_status status = lt_check_cancel(error);
    for (size_t i = 0; i < group->count && !status; i++)
        status = add_labels(p, &group->members[i], tables + i * n, error);
    if (status || !p->all->inference->method)
        return status;
    if (!group->family->circuit) {
        if (!(status = infer(p, group->members, tables, NULL, -1, error)))
            subtract_marginals(p, group->members, p->slopes);
        return status;
    }
    double log_z[LT_WIDEST_CIRCUIT];
    status =
        lt_circuit_solve_each(group->family->circuit, worker, group->count, tables, log_z, error);
    for (size_t i = 0; i < group->count && !status; i++) {
        p->extras[LT_SUM_LOG_Z] -= log_z[i];
        subtract_marginals(p, &group->members[i], tables + i * n);
    }
    return status;
}

static latens_status add_groups(void *context, size_t first, size_t end, size_t worker,
                                double *sums, latens_error *error)
{
    const lt_examples *all = context;
    double *tables = all->scratch + worker * all->scratch_room;
    pass p = {.all = all, .slopes = tables + all->table_room};
    p.sums = sums;
    p.extras = sums + terms_end(&all->layout.edges);
    latens_status status = LATENS_OK;
    for (size_t g = first; g < end && !status; g++) {
        p.shape = &all->groups[g].family->shape;
        status = add_group(&p, &all->groups[g], worker, tables, error);
    }
    return status;
}

latens_status lt_examples_evaluate(lt_examples *examples, const double *weights,
                                   latens_error *error)
{
    examples->weights = weights;
    return lt_sums_add_up(&examples->sums, add_groups, examples, error);
}

size_t latens_example_grid(uint32_t height, uint32_t width, int64_t *ends)
{
    const size_t n_nodes = lt_times(height, width), doubled = lt_times(2, n_nodes);
    if (!n_nodes || doubled == SIZE_MAX)
        return doubled;
    for (int64_t y = 0; ends && y < height; y++) {
        for (int64_t node = y * width; node + 1 < (y + 1) * width; node++)
            *ends++ = node, *ends++ = node + 1;
    }
    for (int64_t node = 0; ends && node + width < (int64_t)n_nodes; node++)
        *ends++ = node, *ends++ = node + width;
    return doubled - height - width;
}
