#include "graph/approximate/support.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/approximate/estimate.h"

#include <string.h>

enum { FIRST_RESTART = 30, MOST_FAILURES = 200000 };

typedef struct variable_state {
    uint32_t variable, state;
} variable_state;

typedef struct decision {
    variable_state choice;
    size_t n_removed, first_open; /* as they were before it */
} decision;

/* Backtracking that keeps arc consistency, and takes first the variables that have failed most for
 * their number of states (Boussemart, Hemery, Lecoutre and Sais, 2004). */
typedef struct search {
    const lt_field *field;
    bool *live, *supported, *queued; /* the first two by state, the last by factor */
    uint32_t *n_live, *queue, *failures, *troubled;
    variable_state *removed;
    decision *decisions;
    size_t n_queued, n_removed, n_troubled, depth;
    size_t first_open; /* variables before it have one state left */
    lt_arena arena;
} search;

bool lt_field_has_zeros(const lt_field *field)
{
    for (size_t t = 0; t < field->n_tables; t++) {
        if (field->tables[t].has_zeros)
            return true;
    }
    return false;
}

/* Moves `states` on to the table's next entry. */
static void advance(const lt_field *field, const uint32_t *scope, size_t arity, uint32_t *states)
{
    while (arity-- > 0 && ++states[arity] == field->n_states[scope[arity]])
        states[arity] = 0;
}

static void enqueue(search *work, uint32_t factor)
{
    if (!work->queued[factor] && field_table(work->field, factor)->has_zeros) {
        work->queued[factor] = true;
        work->queue[work->n_queued++] = factor;
    }
}

static void remove_state(search *work, uint32_t v, uint32_t state)
{
    const lt_field *field = work->field;
    work->live[field->state_start[v] + state] = false;
    work->n_live[v]--;
    work->removed[work->n_removed++] = (variable_state){v, state};
    for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++)
        enqueue(work, field->factors_of[i]);
}

/* Marks the live states below `axis` that have weight, given the entry's earlier states. */
static bool mark_supported(search *work, const uint32_t *scope, size_t left, const double *logs,
                           size_t entry)
{
    size_t start = work->field->state_start[*scope], count = work->field->n_states[*scope];
    bool any = false;
    for (size_t k = 0; k < count; k++) {
        size_t at = entry * count + k;
        if (work->live[start + k] &&
            (left > 1 ? mark_supported(work, scope + 1, left - 1, logs, at) : logs[at] > -INFINITY))
            any = work->supported[start + k] = true;
    }
    return any;
}

/* Returns false if the factor has no weight left. */
static bool revise(search *work, uint32_t factor)
{
    const lt_field *field = work->field;
    const uint32_t *scope = field_scope(field, factor);
    size_t arity = field_arity(field, factor);
    bool any = mark_supported(work, scope, arity, field_table(field, factor)->logs, 0);
    for (size_t i = 0; i < arity; i++) {
        size_t start = field->state_start[scope[i]];
        for (uint32_t k = 0; any && k < field->n_states[scope[i]]; k++) {
            if (work->live[start + k] && !work->supported[start + k])
                remove_state(work, scope[i], k);
            work->supported[start + k] = false;
        }
        if (!any && !work->failures[scope[i]]++)
            work->troubled[work->n_troubled++] = scope[i];
    }
    return any;
}

static bool propagate(search *work)
{
    bool possible = true;
    while (work->n_queued) {
        uint32_t factor = work->queue[--work->n_queued];
        possible = possible && revise(work, factor);
        work->queued[factor] = false;
    }
    return possible;
}

static latens_status start_search(search *work, lt_field *field, latens_error *error)
{
    latens_status status = lt_field_link(field, error);
    size_t n = field->n_variables, all_states = field->state_start[n];
    lt_arena *arena = &work->arena;
    work->field = field;
    work->live = LT_NEW(arena, bool, all_states);
    work->supported = LT_ZEROED(arena, bool, all_states);
    work->queued = LT_ZEROED(arena, bool, field->n_factors);
    work->n_live = LT_ZEROED(arena, uint32_t, n);
    work->queue = LT_NEW(arena, uint32_t, field->n_factors);
    work->failures = LT_ZEROED(arena, uint32_t, n);
    work->troubled = LT_NEW(arena, uint32_t, n);
    work->removed = LT_NEW(arena, variable_state, all_states);
    work->decisions = LT_NEW(arena, decision, n);
    if (status || arena->failed)
        return status ? status : lt_fail_memory(error);
    for (size_t v = 0; v < n; v++) {
        for (size_t i = field->state_start[v]; i < field->state_start[v + 1]; i++)
            work->n_live[v] += work->live[i] = field->nodes[i] > -INFINITY;
    }
    return LATENS_OK;
}

latens_status lt_support_prune(lt_field *field, latens_error *error)
{
    bool possible = field->log_constant > -INFINITY;
    for (size_t v = 0; field->node_size == INFINITY && v < field->n_variables && possible; v++) {
        size_t i = field->state_start[v], end = field->state_start[v + 1];
        while (i < end && field->nodes[i] == -INFINITY)
            i++;
        possible = i < end;
    }
    if (!possible || !lt_field_has_zeros(field))
        return possible ? LATENS_OK : lt_fail_impossible(error);
    search work = {0};
    latens_status status = start_search(&work, field, error);
    for (uint32_t f = 0; !status && f < field->n_factors; f++)
        enqueue(&work, f);
    if (!status && !propagate(&work))
        status = lt_fail_impossible(error);
    for (size_t i = 0; !status && i < work.n_removed; i++)
        field_node(field, work.removed[i].variable)[work.removed[i].state] = -INFINITY;
    lt_arena_free(&work.arena);
    return status;
}

/* The number of variables if all are decided. */
static size_t next_variable(search *work)
{
    size_t n = work->field->n_variables, best = n;
    double highest = 0;
    for (size_t i = 0; i < work->n_troubled; i++) {
        uint32_t v = work->troubled[i];
        if (work->n_live[v] > 1 && work->failures[v] > highest * work->n_live[v])
            best = v, highest = (double)work->failures[v] / work->n_live[v];
    }
    while (work->first_open < n && work->n_live[work->first_open] == 1)
        work->first_open++;
    return best < n ? best : work->first_open;
}

static bool is_live(const lt_field *field, const bool *live, size_t state)
{
    return live ? live[state] : field->nodes[state] > -INFINITY;
}

static uint32_t choose_state(const lt_field *field, const bool *live, size_t v,
                             const double *preference, lt_random *random)
{
    size_t start = field->state_start[v], end = field->state_start[v + 1], best = start, n_live = 0;
    for (size_t i = start; i < end; i++) {
        if (is_live(field, live, i) &&
            (!n_live++ || (preference && preference[i] > preference[best])))
            best = i;
    }
    for (size_t skip = preference || n_live < 2 ? 0 : lt_random_below(random, n_live); skip;)
        skip -= is_live(field, live, ++best);
    return (uint32_t)(best - start);
}

static void decide(search *work, uint32_t v, uint32_t state)
{
    work->decisions[work->depth++] = (decision){{v, state}, work->n_removed, work->first_open};
    for (uint32_t k = 0; k < work->field->n_states[v]; k++) {
        if (k != state && work->live[work->field->state_start[v] + k])
            remove_state(work, v, k);
    }
}

static void back_to(search *work, size_t depth)
{
    work->depth = depth;
    work->first_open = work->decisions[depth].first_open;
    while (work->n_removed > work->decisions[depth].n_removed) {
        variable_state back = work->removed[--work->n_removed];
        work->live[work->field->state_start[back.variable] + back.state] = true;
        work->n_live[back.variable]++;
    }
}

static latens_status run_search(search *work, const double *preference, lt_random *random,
                                double deadline, latens_error *error)
{
    size_t failures = 0, restart = FIRST_RESTART;
    for (size_t v; (v = next_variable(work)) < work->field->n_variables;) {
        decide(work, (uint32_t)v, choose_state(work->field, work->live, v, preference, random));
        for (; !propagate(work); failures++) {
            if (!work->depth)
                return lt_fail_impossible(error);
            back_to(work, work->depth - 1);
            variable_state refuted = work->decisions[work->depth].choice;
            remove_state(work, refuted.variable, refuted.state);
        }
        if (failures > MOST_FAILURES || (failures >= restart && lt_clock() > deadline))
            return lt_fail(error, LATENS_LIMIT,
                           "the search for states of non-zero weight to start from gave up; the "
                           "methods bp, trw and wmb need none");
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
        if (failures >= restart && work->depth) {
            back_to(work, 0);
            restart = failures + FIRST_RESTART + failures / 4;
        }
    }
    return LATENS_OK;
}

latens_status lt_support_find(lt_field *field, const double *preference, lt_random *random,
                              double deadline, int32_t *states, size_t step, latens_error *error)
{
    search work = {0};
    latens_status status = LATENS_OK;
    if (lt_field_has_zeros(field) && !(status = start_search(&work, field, error)))
        status = run_search(&work, preference, random, deadline, error);
    for (size_t v = 0; !status && v < field->n_variables; v++)
        states[v * step] = (int32_t)choose_state(field, work.live, v, preference, random);
    lt_arena_free(&work.arena);
    return status;
}

static bool all_live(const lt_field *field, const uint32_t *scope, size_t arity,
                     const uint32_t *states)
{
    size_t i = 0;
    while (i < arity && field_node(field, scope[i])[states[i]] > -INFINITY)
        i++;
    return i == arity;
}

bool lt_factor_constrains(const lt_field *field, size_t factor)
{
    const lt_log_table *table = field_table(field, factor);
    if (!table->has_zeros)
        return false;
    const uint32_t *scope = field_scope(field, factor);
    size_t arity = field_arity(field, factor);
    uint32_t states[LATENS_GRAPH_MAX_SCOPE] = {0};
    for (size_t entry = 0; entry < table->size; entry++, advance(field, scope, arity, states)) {
        if (table->logs[entry] == -INFINITY && all_live(field, scope, arity, states))
            return true;
    }
    return false;
}

/* A state is unsafe if a move to it from some live entry with weight lands on a zero. */
static void mark_unsafe(const lt_field *field, size_t factor, bool *unsafe)
{
    const lt_log_table *table = field_table(field, factor);
    const uint32_t *scope = field_scope(field, factor);
    size_t arity = field_arity(field, factor);
    uint32_t states[LATENS_GRAPH_MAX_SCOPE] = {0};
    for (size_t entry = 0; entry < table->size; entry++, advance(field, scope, arity, states)) {
        if (table->logs[entry] > -INFINITY || !all_live(field, scope, arity, states))
            continue;
        for (size_t i = arity, stride = 1; i-- > 0; stride *= field->n_states[scope[i]]) {
            const double *line = table->logs + entry - states[i] * stride;
            bool *mark = &unsafe[field->state_start[scope[i]] + states[i]];
            for (size_t k = 0; k < field->n_states[scope[i]] && !*mark; k++)
                *mark = line[k * stride] > -INFINITY && field_node(field, scope[i])[k] > -INFINITY;
        }
    }
}

bool lt_support_has_refuge(const lt_field *field)
{
    bool *unsafe = lt_alloc_zeroed(field->state_start[field->n_variables], sizeof *unsafe);
    bool found = unsafe != NULL;
    for (size_t f = 0; found && f < field->n_factors; f++) {
        if (field_table(field, f)->has_zeros)
            mark_unsafe(field, f, unsafe);
    }
    for (size_t v = 0; found && v < field->n_variables; v++) {
        found = false;
        for (size_t i = field->state_start[v]; i < field->state_start[v + 1]; i++)
            found |= !unsafe[i] && field->nodes[i] > -INFINITY;
    }
    lt_free(unsafe);
    return found;
}

/* Adds the factor's logs along v, unless it also has a later variable. */
static void add_completed(const lt_field *field, size_t factor, size_t v, const int32_t *states,
                          size_t step, double *scores)
{
    const uint32_t *scope = field_scope(field, factor);
    size_t first = 0, stride = 0;
    for (size_t i = 0; i < field_arity(field, factor); i++) {
        const size_t u = scope[i];
        if (u > v)
            return;
        first = first * field->n_states[u] + (u == v ? 0 : (size_t)states[u * step]);
        stride = stride * field->n_states[u] + (u == v);
    }
    for (size_t k = 0; k < field->n_states[v]; k++)
        scores[k] += field_table(field, factor)->logs[first + k * stride];
}

void lt_support_choose_greedily(lt_field *field, int32_t *states, size_t step)
{
    double *scores = LT_NEW(&field->arena, double, field->most_states);
    for (size_t v = 0; scores && v < field->n_variables; v++) {
        memcpy(scores, field_node(field, v), field->n_states[v] * sizeof *scores);
        for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++)
            add_completed(field, field->factors_of[i], v, states, step, scores);
        size_t best = 0;
        for (size_t k = 1; k < field->n_states[v]; k++)
            best = scores[k] > scores[best] ? k : best;
        states[v * step] = (int32_t)best;
    }
}
