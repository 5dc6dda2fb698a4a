#include "exact/enumeration.h"

#include "support/testing.h"

#include <stdlib.h>

enum { MOST_FACTORS = 3 * MOST_VARIABLES, MOST_ARITY = 4, LARGEST = 7 * 7 * 7 * 7 };

static double random_potential(lt_random *random, potentials kind)
{
    double uniform = lt_random_uniform(random);
    bool zero = kind != MILD && lt_random_uniform(random) < (kind == WITH_ZEROS ? 0.2 : 0.08);
    if (kind == LARGE_LOGS)
        return zero ? -INFINITY : 2000 * round(2 * uniform - 1) + lt_random_uniform(random);
    if (kind == EXTREME)
        return zero ? 0 : pow(1e300, round(2 * uniform - 1)) * lt_random_uniform(random);
    return zero ? 0 : uniform;
}

static void normalize_rows(double *table, size_t size, size_t n_states)
{
    for (double *row = table; row < table + size; row += n_states) {
        double total = 0;
        for (size_t i = 0; i < n_states; i++)
            total += row[i];
        for (size_t i = 0; i < n_states; i++)
            row[i] = total > 0 ? row[i] / total : 1.0 / (double)n_states;
    }
}

static size_t choose_variables(lt_random *random, size_t among, size_t count, uint32_t *chosen)
{
    uint32_t pool[MOST_VARIABLES];
    for (uint32_t v = 0; v < among; v++)
        pool[v] = v;
    count = lt_min(count, among);
    for (size_t i = 0; i < count; i++) {
        size_t pick = i + lt_random_below(random, among - i);
        chosen[i] = pool[pick];
        pool[pick] = pool[i];
    }
    return count;
}

/* Of factor f. In a forest, the first factors join each variable to at most one before it. */
static size_t random_scope(lt_random *random, bool directed, bool forest, size_t n, uint32_t f,
                           uint32_t *scope)
{
    size_t others = lt_random_below(random, MOST_ARITY);
    if (!directed && !(forest && f < n))
        return choose_variables(random, n, forest ? 1 : others + 1, scope);
    size_t arity = choose_variables(random, f, forest ? others > 0 : others, scope);
    bool child_first = !directed && arity && lt_random_below(random, 2);
    scope[arity] = child_first ? scope[0] : f;
    scope[0] = child_first ? f : scope[0];
    return arity + 1;
}

latens_graph *random_model(lt_random *random, potentials kind, size_t most_assignments)
{
    static double values[MOST_FACTORS * LARGEST];
    uint32_t n_states[MOST_VARIABLES], scopes[MOST_FACTORS * MOST_ARITY];
    size_t scope_start[MOST_FACTORS + 1] = {0}, n = 0, n_values = 0;
    size_t most_states = 2 + lt_random_below(random, 2) * lt_random_below(random, MOST_STATES - 1);
    for (size_t count = 1; n < MOST_VARIABLES; n++) {
        bool single = lt_random_below(random, 12) == 0;
        n_states[n] = single ? 1 : 2 + (uint32_t)lt_random_below(random, most_states - 1);
        if ((count *= n_states[n]) > most_assignments)
            break;
    }
    bool forest = lt_random_below(random, 3) == 0;
    size_t n_factors = kind == BAYES_NET ? n : lt_random_below(random, 3 * n + 1);
    for (uint32_t f = 0; f < n_factors; f++) {
        uint32_t *scope = scopes + scope_start[f];
        size_t arity = random_scope(random, kind == BAYES_NET, forest, n, f, scope), size = 1;
        scope_start[f + 1] = scope_start[f] + arity;
        for (size_t i = 0; i < arity; i++)
            size *= n_states[scope[i]];
        bool flat = lt_random_below(random, 10) == 0; /* so that it ignores its first variable */
        size_t period = flat ? size / n_states[scope[0]] : size;
        for (size_t i = 0; i < size; i++)
            values[n_values + i] =
                i < period ? random_potential(random, kind) : values[n_values + i - period];
        if (kind == BAYES_NET)
            normalize_rows(values + n_values, size, n_states[f]);
        n_values += size;
    }
    latens_graph_spec spec = {.n_variables = n,
                              .n_states = n_states,
                              .n_factors = n_factors,
                              .scope_start = scope_start,
                              .scopes = scopes,
                              .values = values,
                              .n_values = n_values,
                              .logs = kind == LARGE_LOGS,
                              .log_constant = kind == BAYES_NET ? 0 : 1.5,
                              .directed = kind == BAYES_NET};
    latens_graph *graph;
    assert_ok(latens_graph_create(&spec, &graph, &test_error));
    return graph;
}

void random_evidence(lt_random *random, const latens_graph *graph, double share, int32_t *given)
{
    for (size_t v = 0; v < graph->n_variables; v++)
        given[v] = lt_random_uniform(random) < share
                       ? (int32_t)lt_random_below(random, graph->n_states[v])
                       : LATENS_GRAPH_FREE;
}

latens_graph_list random_list(lt_random *random, const latens_graph *graph, size_t most,
                              uint32_t *variables)
{
    size_t count = lt_random_below(random, most + 1);
    return (latens_graph_list){variables,
                               choose_variables(random, graph->n_variables, count, variables)};
}

double log_weight_of(const latens_graph *graph, const int32_t *states)
{
    double log_weight = graph->log_constant;
    for (size_t f = 0; f < graph->n_factors; f++) {
        size_t index = 0;
        for (size_t i = graph->scope_start[f]; i < graph->scope_start[f + 1]; i++)
            index = index * graph->n_states[graph->scopes[i]] + (size_t)states[graph->scopes[i]];
        double value = graph->values[graph->table_start[f] + index];
        log_weight += graph->logs ? value : log(value);
    }
    return log_weight;
}

static void next_assignment(const latens_graph *graph, int32_t *states)
{
    for (size_t v = graph->n_variables; v-- && ++states[v] == (int32_t)graph->n_states[v];)
        states[v] = 0;
}

enumeration enumerate(const latens_graph *graph, const int32_t *given)
{
    enumeration all = {.graph = graph, .count = 1};
    for (size_t v = 0; v < graph->n_variables; v++)
        all.count *= graph->n_states[v];
    all.probs = malloc(all.count * sizeof(double));
    assert_non_null(all.probs);
    int32_t states[MOST_VARIABLES] = {0};
    double largest = -INFINITY, total = 0;
    for (size_t i = 0; i < all.count; i++, next_assignment(graph, states)) {
        bool agrees = true;
        for (size_t v = 0; given && v < graph->n_variables; v++)
            agrees &= given[v] == LATENS_GRAPH_FREE || given[v] == states[v];
        all.probs[i] = agrees ? log_weight_of(graph, states) : -INFINITY;
        largest = fmax(largest, all.probs[i]);
    }
    for (size_t i = 0; i < all.count; i++)
        total += all.probs[i] = all.probs[i] > -INFINITY ? exp(all.probs[i] - largest) : 0;
    for (size_t i = 0; i < all.count; i++)
        all.probs[i] /= total;
    all.log_z = largest + log(total);
    return all;
}

size_t joint_index(const latens_graph *graph, latens_graph_list list, const int32_t *states)
{
    size_t index = 0;
    for (size_t i = 0; i < list.count; i++)
        index = index * graph->n_states[list.variables[i]] + (size_t)states[i];
    return index;
}

double *enumerated_joint(const enumeration *all, latens_graph_list list, size_t *size)
{
    *size = 1;
    for (size_t i = 0; i < list.count; i++)
        *size *= all->graph->n_states[list.variables[i]];
    double *joint = calloc(*size, sizeof *joint);
    assert_non_null(joint);
    int32_t states[MOST_VARIABLES] = {0}, listed[MOST_VARIABLES];
    for (size_t i = 0; i < all->count; i++, next_assignment(all->graph, states)) {
        if (all->probs[i] == 0)
            continue;
        for (size_t j = 0; j < list.count; j++)
            listed[j] = states[list.variables[j]];
        joint[joint_index(all->graph, list, listed)] += all->probs[i];
    }
    return joint;
}
