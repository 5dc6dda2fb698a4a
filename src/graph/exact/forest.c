#include "graph/exact/forest.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "graph/exact/blocking.h"
#include "graph/exact/solve.h"

#include <string.h>

/* With more than FEW_STATES, the vector kernels repay the compiling, unless that means copying a
 * table for most edges. */
enum { FEW_STATES = 16, MOST_STATES = 256, BLOCK = 1024, CACHED_VARIABLES = 1 << 14, AHEAD = 8 };

/* Plain numbers serve while the model's non-zero values lie within this factor of 1, and those of
 * beliefs within its square below: no product of two beliefs and a value then leaves the range. */
static const double reach = 0x1p180;

/* ---- The shape ---- */

static bool may_be_forest(const lt_exact_query *query)
{
    const latens_graph *graph = query->graph;
    size_t n_edges = 0;
    double operations = 0;
    for (size_t f = 0; f < graph->n_factors; f++) {
        n_edges += graph_arity(graph, f) == 2;
        if (graph_arity(graph, f) > 2 || n_edges == graph->n_variables)
            return false;
        operations += 3 * (double)graph_table_size(graph, f);
    }
    const bool shares_tables = operations > 2 * 3 * (double)graph->n_values;
    for (size_t v = 0; v < graph->n_variables; v++) {
        if (graph->n_states[v] > (shares_tables ? FEW_STATES : MOST_STATES))
            return false;
    }
    return operations <= query->max_operations &&
           sizeof(double) * (double)graph->state_start[graph->n_variables] <= query->max_bytes;
}

/* Takes off one leaf after another. A variable keeps the exclusive or of its edges' factors and
 * other ends, which name its last edge once the others have gone. */
static bool peel_leaves(lt_forest *forest, uint32_t *degree)
{
    const latens_graph *graph = forest->graph;
    uint32_t n = (uint32_t)graph->n_variables, count = 0;
    for (uint32_t f = 0; f < graph->n_factors; f++) {
        const uint32_t *scope = graph_scope(graph, f);
        for (size_t end = 0; end < 2 && graph_arity(graph, f) == 2; end++) {
            degree[scope[end]]++;
            forest->factor[scope[end]] ^= f;
            forest->parent[scope[end]] ^= scope[!end];
        }
    }
    for (uint32_t next = n; next--;) {
        for (uint32_t v = next; v >= next && v < n && degree[v] <= 1; v = forest->parent[v]) {
            if (degree[v]) {
                degree[forest->parent[v]]--;
                forest->factor[forest->parent[v]] ^= forest->factor[v];
                forest->parent[forest->parent[v]] ^= v;
            } else {
                forest->factor[v] = (uint32_t)graph->n_factors;
                forest->parent[v] = n;
            }
            degree[v] = UINT32_MAX;
            forest->order[count++] = v;
        }
    }
    return count == n;
}

latens_status lt_forest_find(const lt_exact_query *query, lt_forest *forest, latens_error *error)
{
    const latens_graph *graph = query->graph;
    *forest = (lt_forest){.graph = graph, .log_weight = NAN};
    if (!may_be_forest(query))
        return LATENS_OK;
    lt_arena *arena = &forest->arena;
    uint32_t *degree = LT_ZEROED(arena, uint32_t, graph->n_variables);
    forest->order = LT_NEW(arena, uint32_t, graph->n_variables);
    forest->factor = LT_ZEROED(arena, uint32_t, graph->n_variables);
    forest->parent = LT_ZEROED(arena, uint32_t, graph->n_variables);
    if (arena->failed)
        return lt_fail_memory(error);
    forest->found = peel_leaves(forest, degree);
    return LATENS_OK;
}

static uint32_t states_left(const lt_exact_query *query, size_t v)
{
    return query->given && query->given[v] != LATENS_GRAPH_FREE ? 1 : query->graph->n_states[v];
}

latens_graph_cost lt_forest_cost(const lt_exact_query *query)
{
    const latens_graph *graph = query->graph;
    latens_graph_cost cost = {.slices = 1, .feasible = true};
    cost.bytes = sizeof(double) * (double)graph->state_start[graph->n_variables];
    for (size_t v = 0; v < graph->n_variables; v++)
        cost.variables += states_left(query, v) > 1;
    cost.components = cost.variables;
    for (size_t f = 0; f < graph->n_factors; f++) {
        size_t first = states_left(query, graph_scope(graph, f)[0]);
        size_t second =
            graph_arity(graph, f) == 2 ? states_left(query, graph_scope(graph, f)[1]) : 1;
        cost.factors += first * second > 1;
        cost.components -= first > 1 && second > 1;
        cost.operations += first * second > 1 ? 3 * (double)(first * second) : 0;
    }
    cost.width = cost.components < cost.variables;
    return cost;
}

/* A variable and its parent. The table's entry for states x and p is at x * step + p * parent_step.
 */
typedef struct edge {
    const double *table;
    double *belief, *parent_belief;
    size_t n, n_parent, step, parent_step;
} edge;

LT_INLINE edge edge_above(const lt_forest *forest, uint32_t v)
{
    static const double ones[] = {[LT_SUM_PRODUCT] = 1, [LT_MAX_PLUS] = 0, [LT_LOG_SUM] = 0};
    const latens_graph *graph = forest->graph;
    uint32_t f = forest->factor[v], parent = forest->parent[v];
    edge e = {.table = &ones[forest->algebra],
              .belief = forest->beliefs + graph->state_start[v],
              .parent_belief = forest->beliefs + graph->state_start[parent],
              .n = graph->n_states[v],
              .n_parent = 1};
    if (f < graph->n_factors) {
        bool first = graph_scope(graph, f)[0] == v;
        e.table = forest->values + graph->table_start[f];
        e.n_parent = graph->n_states[parent];
        e.step = first ? e.n_parent : 1;
        e.parent_step = first ? 1 : e.n;
    }
    return e;
}

/* A parent may lie anywhere in memory. This fetches, in two stages, for the variable at a place in
 * the order that a pass will soon reach, and for one twice as far on. */
LT_INLINE void look_ahead(const lt_forest *forest, size_t soon, size_t later)
{
    const latens_graph *graph = forest->graph;
    if (graph->n_variables < CACHED_VARIABLES || later >= graph->n_variables)
        return;
    const uint32_t parent = forest->parent[forest->order[later]];
    __builtin_prefetch(graph->state_start + parent);
    __builtin_prefetch(graph->n_states + parent);
    __builtin_prefetch(forest->beliefs + graph->state_start[forest->parent[forest->order[soon]]]);
}

/* Sets weights[x] to the weight of state x given parent state p, and returns their total. In logs,
 * they are relative to the largest, whose log goes to `shift`; maximising leaves them as logs. */
LT_INLINE double weigh(lt_algebra algebra, edge e, size_t p, double *weights, double *shift)
{
    const double *column = e.table + p * e.parent_step;
    double total = 0, largest = -INFINITY;
    if (algebra == LT_SUM_PRODUCT) {
        for (size_t x = 0; x < e.n; x++)
            total += weights[x] = e.belief[x] * column[x * e.step];
        return total;
    }
    for (size_t x = 0; x < e.n; x++) {
        weights[x] = e.belief[x] + column[x * e.step];
        largest = weights[x] > largest ? weights[x] : largest;
    }
    for (size_t x = 0; x < e.n && algebra == LT_LOG_SUM; x++)
        total += weights[x] = weights[x] < largest ? exp(weights[x] - largest) : 1;
    *shift = largest;
    return total;
}

/* ---- Upward ---- */

/* Multiplies a belief by `weights`. Returns false if plain numbers can no longer hold it. */
LT_INLINE bool absorb(lt_algebra algebra, double *belief, const double *weights, size_t n,
                      lt_scale *scale)
{
    double most = -INFINITY, least = 1;
    for (size_t x = 0; x < n; x++) {
        belief[x] = algebra == LT_SUM_PRODUCT ? belief[x] * weights[x] : belief[x] + weights[x];
        most = belief[x] > most ? belief[x] : most;
        least = belief[x] < least && belief[x] > 0 ? belief[x] : least;
    }
    if (algebra != LT_SUM_PRODUCT) {
        for (size_t x = 0; x < n && most > -INFINITY; x++)
            belief[x] -= most;
        scale->log += most;
        return true;
    }
    if (most < reach && least > 1 / reach)
        return true;
    int twos = ilogb(most);
    double factor = ldexp(1, -twos);
    bool safe = true;
    for (size_t x = 0; x < n; x++) {
        safe &= belief[x] == 0 || belief[x] * factor > 1 / (reach * reach);
        belief[x] *= factor;
    }
    scale->twos += twos;
    return safe;
}

LT_INLINE bool start_beliefs(lt_algebra algebra, lt_forest *forest, const int32_t *given)
{
    const latens_graph *graph = forest->graph;
    double one = algebra == LT_SUM_PRODUCT;
    for (size_t i = 0; i <= graph->state_start[graph->n_variables]; i++)
        forest->beliefs[i] = one;
    for (size_t v = 0; given && v < graph->n_variables; v++) {
        for (size_t x = 0; given[v] != LATENS_GRAPH_FREE && x < graph->n_states[v]; x++)
            forest->beliefs[graph->state_start[v] + x] =
                x == (size_t)given[v] ? one : lt_empty_sum(algebra);
    }
    forest->scale = (lt_scale){.log = graph->log_constant};
    for (size_t f = 0; f < graph->n_factors; f++) {
        uint32_t v = graph_scope(graph, f)[0];
        if (graph_arity(graph, f) == 1 &&
            !absorb(algebra, forest->beliefs + graph->state_start[v],
                    forest->values + graph->table_start[f], graph->n_states[v], &forest->scale))
            return false;
    }
    return true;
}

/* message[p] = sum_x belief[x] * table[x, p]. Sets log_weight unless plain numbers gave out. */
LT_INLINE latens_status pass_up(lt_algebra algebra, lt_forest *forest, const int32_t *given,
                                latens_error *error)
{
    const latens_graph *graph = forest->graph;
    forest->algebra = algebra;
    if (!start_beliefs(algebra, forest, given))
        return LATENS_OK;
    for (size_t i = 0; i < graph->n_variables; i++) {
        look_ahead(forest, i + AHEAD, i + 2 * (size_t)AHEAD);
        edge e = edge_above(forest, forest->order[i]);
        double message[MOST_STATES], weights[MOST_STATES], shift = 0;
        for (size_t p = 0; p < e.n_parent; p++) {
            double total = weigh(algebra, e, p, weights, &shift);
            message[p] = algebra == LT_SUM_PRODUCT ? total
                         : algebra == LT_LOG_SUM   ? shift + log(total)
                                                   : shift;
        }
        if (!absorb(algebra, e.parent_belief, message, e.n_parent, &forest->scale))
            return LATENS_OK;
        if (i % BLOCK == 0 && lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    double top = forest->beliefs[graph->state_start[graph->n_variables]];
    forest->log_weight = lt_scale_log(forest->scale) + (algebra == LT_SUM_PRODUCT ? log(top) : top);

    return LATENS_OK;
}

static bool is_within_reach(const latens_graph *graph)
{
    double least, most, limit = graph->logs ? log(reach) : reach;
    LT_KERNELS(lt_tensor_kernels)
        ->measure(graph->values, graph->n_values, graph->logs ? -INFINITY : 0, &least, &most);
    return most < limit && least > (graph->logs ? -limit : 1 / limit);
}

static bool use_values(lt_forest *forest, bool logs)
{
    const latens_graph *graph = forest->graph;
    forest->values = graph->values;
    if (logs == graph->logs)
        return true;
    double *values = lt_arena_copy(&forest->arena, graph->values, graph->n_values, sizeof(double));
    if (values && logs)
        LT_KERNELS(lt_tensor_kernels)->log(values, graph->n_values, values);
    else if (values)
        LT_KERNELS(lt_tensor_kernels)->exp(values, graph->n_values);
    return (forest->values = values);
}

latens_status lt_forest_go_up(lt_forest *forest, const int32_t *given, lt_role role,
                              latens_error *error)
{
    const latens_graph *graph = forest->graph;
    forest->beliefs = LT_NEW(&forest->arena, double, graph->state_start[graph->n_variables] + 1);
    if (!forest->beliefs)
        return lt_fail_memory(error);
    latens_status status = LATENS_OK;
    if (role == LT_SUMMED && is_within_reach(graph) && use_values(forest, false))
        status = pass_up(LT_SUM_PRODUCT, forest, given, error);
    if (status || !isnan(forest->log_weight))
        return status;
    if (!use_values(forest, true))
        return lt_fail_memory(error);
    return role == LT_SUMMED ? pass_up(LT_LOG_SUM, forest, given, error)
                             : pass_up(LT_MAX_PLUS, forest, given, error);
}

/* ---- Downward ---- */

/* P(x, p) = P(p) * weights[x] / total. Beliefs become marginals, and pairs go to `pair` if given.
 */
LT_INLINE void find_marginal(lt_algebra algebra, edge e, double *pair)
{
    double marginal[MOST_STATES], weights[MOST_STATES], shift;
    for (size_t p = 0; p < e.n_parent; p++) {
        double total = weigh(algebra, e, p, weights, &shift);
        double inverse = total > 0 ? 1 / total : 0;
        for (size_t x = 0; x < e.n; x++) {
            double both = weights[x] * inverse * e.parent_belief[p];
            marginal[x] = p ? marginal[x] + both : both;
            if (pair)
                pair[x * e.step + p * e.parent_step] = both;
        }
    }
    /* Dividing by the sum keeps rounding from building up along a chain. */
    // NOLINTBEGIN(clang-analyzer-core.*): the loops above set e.n entries
    double sum = 0;
    for (size_t x = 0; x < e.n; x++)
        sum += marginal[x];
    for (size_t x = 0; x < e.n; x++)
        e.belief[x] = marginal[x] / sum;
    // NOLINTEND(clang-analyzer-core.*)
}

/* `start` is where each factor's marginal goes in `pairs`, or NULL. */
static latens_status pass_down(lt_forest *forest, double *pairs, const size_t *start,
                               latens_error *error)
{
    const latens_graph *graph = forest->graph;
    forest->beliefs[graph->state_start[graph->n_variables]] = 1;
    for (size_t i = graph->n_variables; i--;) {
        look_ahead(forest, i - AHEAD, i - 2 * (size_t)AHEAD);
        uint32_t v = forest->order[i], f = forest->factor[v];
        edge e = edge_above(forest, v);
        double *pair = start && f < graph->n_factors ? pairs + start[f] : NULL;
        if (forest->algebra == LT_SUM_PRODUCT)
            find_marginal(LT_SUM_PRODUCT, e, pair);
        else
            find_marginal(LT_LOG_SUM, e, pair);
        if (i % BLOCK == 0 && lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

static double *copy_marginal(const lt_forest *forest, uint32_t v, double *probs)
{
    const latens_graph *graph = forest->graph;
    memcpy(probs, forest->beliefs + graph->state_start[v], graph->n_states[v] * sizeof *probs);
    return probs + graph->n_states[v];
}

latens_status lt_forest_marginals(lt_forest *forest, latens_graph_list targets, double *probs,
                                  latens_error *error)
{
    latens_status status = pass_down(forest, NULL, NULL, error);
    for (size_t i = 0; !status && i < graph_list_count(forest->graph, targets); i++)
        probs = copy_marginal(forest, graph_list_at(targets, i), probs);
    return status;
}

latens_status lt_forest_factor_marginals(lt_forest *forest, double *probs, latens_error *error)
{
    const latens_graph *graph = forest->graph;
    size_t *start = LT_NEW(&forest->arena, size_t, graph->n_factors);
    if (!start)
        return lt_fail_memory(error);
    for (size_t f = 0; f < graph->n_factors; f++)
        start[f] = f ? start[f - 1] + graph_table_size(graph, f - 1) : 0;
    latens_status status = pass_down(forest, probs, start, error);
    for (size_t f = 0; !status && f < graph->n_factors; f++) {
        if (graph_arity(graph, f) == 1)
            copy_marginal(forest, graph_scope(graph, f)[0], probs + start[f]);
    }
    return status;
}

LT_INLINE size_t choose_state(lt_algebra algebra, edge e, size_t p, double uniform)
{
    double weights[MOST_STATES], largest;
    weigh(algebra, e, p, weights, &largest);
    size_t best = 0;
    for (size_t x = 1; x < e.n; x++) {
        // NOLINTBEGIN(clang-analyzer-core.*): weigh sets e.n entries
        if (algebra == LT_MAX_PLUS)
            best = weights[x] > weights[best] ? x : best;
        else
            weights[x] += weights[x - 1];
        // NOLINTEND(clang-analyzer-core.*)
    }
    return algebra == LT_MAX_PLUS ? best : lt_pick_term(weights, e.n, uniform);
}

/* The draws of a task, and the variables for which each gets its uniforms at once. */
enum { MOST_DRAWS = 32, STRETCH = 64 };

typedef struct walk {
    const lt_forest *forest;
    lt_choices choices;
    size_t per_task; /* draws */
} walk;

/* The draws of one task go down the forest together. */
static latens_status walk_down(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const walk *w = context;
    const lt_forest *forest = w->forest;
    size_t n = forest->graph->n_variables, first = task * w->per_task;
    size_t count = lt_min(w->per_task, w->choices.n_draws - first);
    double uniforms[MOST_DRAWS][STRETCH] = {0};
    for (size_t done = 0; done < n; done++) {
        for (size_t i = 0; done % STRETCH == 0 && forest->algebra != LT_MAX_PLUS && i < count; i++)
            lt_random_uniforms(w->choices.stream, (w->choices.first + first + i) * n + done,
                               lt_min(STRETCH, n - done), uniforms[i]);
        if (done % BLOCK == 0 && lt_check_cancel(error))
            return LATENS_CANCELLED;
        uint32_t v = forest->order[n - 1 - done], parent = forest->parent[v];
        edge e = edge_above(forest, v);
        for (size_t i = 0; i < count; i++) {
            int32_t *states = w->choices.states + (first + i) * n;
            size_t p = parent < n ? (size_t)states[parent] : 0;
            states[v] = (int32_t)choose_state(forest->algebra, e, p, uniforms[i][done % STRETCH]);
        }
    }
    return LATENS_OK;
}

static latens_status choose_states(const lt_forest *forest, lt_choices choices, latens_error *error)
{
    walk w = {forest, choices, lt_min(choices.n_draws / 16 + 1, MOST_DRAWS)};
    size_t n_tasks = lt_ceil_div(choices.n_draws, w.per_task);
    return lt_parallel_for(n_tasks, lt_workers_for(n_tasks), walk_down, &w, error);
}

latens_status lt_forest_decode(lt_forest *forest, latens_graph_list targets, int32_t *states,
                               latens_error *error)
{
    int32_t *chosen = LT_NEW(&forest->arena, int32_t, forest->graph->n_variables);
    if (!chosen)
        return lt_fail_memory(error);
    latens_status status =
        choose_states(forest, (lt_choices){.states = chosen, .n_draws = 1}, error);
    for (size_t i = 0; !status && i < forest->graph->n_variables; i++)
        states[i] = chosen[graph_list_at(targets, i)];
    return status;
}

latens_status lt_forest_sample(const lt_forest *forest, size_t n_draws, uint64_t seed,
                               size_t first_draw, int32_t *states, latens_error *error)
{
    return choose_states(
        forest, (lt_choices){states, n_draws, lt_stream_from_seed(seed), first_draw}, error);
}
