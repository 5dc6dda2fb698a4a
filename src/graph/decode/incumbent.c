#include "graph/decode/incumbent.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/method.h"

#include <string.h>

bool lt_effort_is_spent(const lt_effort *effort)
{
    return effort->iterations >= effort->max_iter ||
           (effort->deadline < INFINITY && lt_graph_clock() >= effort->deadline);
}

static void survey(lt_incumbent *best)
{
    const lt_field *field = &best->problem->field;
    double size = 1;
    best->bound = field->log_constant;
    for (size_t v = 0; v < field->n_variables; v++) {
        const double *node = field_node(field, v);
        double largest = 0;
        for (size_t x = 0; x < field->n_states[v]; x++)
            largest = larger(node[x] > -INFINITY ? fabs(node[x]) : 0, largest);
        best->states[v] = best_state(node, field->n_states[v]);
        best->bound += node[best->states[v]];
        size += largest;
    }
    for (size_t f = 0; f < field->n_factors; f++) {
        const lt_log_table *table = field->width ? grid_table(field, f) : field_table(field, f);
        best->bound += table->most;
        size += larger(table->most, -table->least);
    }
    best->floor = -fmin(4 * size, 1e290);
}

latens_status lt_incumbent_start(lt_problem *problem, lt_incumbent *best, latens_error *error)
{
    lt_arena *arena = &problem->field.arena;
    const size_t n = problem->field.n_variables;
    *best = (lt_incumbent){.problem = problem,
                           .states = LT_NEW(arena, uint32_t, n),
                           .candidate = LT_NEW(arena, uint32_t, n),
                           .queue = LT_NEW(arena, uint32_t, n),
                           .before = LT_NEW(arena, uint32_t, n),
                           .waiting = LT_NEW(arena, bool, n),
                           .scores = LT_NEW(arena, double, problem->field.most_states)};
    if (arena->failed)
        return lt_fail_memory(error);
    survey(best);
    incumbent_rescore(best);
    return LATENS_OK;
}

/* The variables that share a table with the link's own, and in a larger table that one too. */
LT_INLINE latens_graph_list neighbours_by(const lt_link *link)
{
    return link->arity == 2 ? (latens_graph_list){&link->other, 1}
                            : (latens_graph_list){link->scope, link->arity};
}

/* ---- Taking what gains ---- */

/* Its variables are at the front of the queue, with their old states in `before`. */
typedef struct group {
    size_t count;
    double gain, size;
} group;

LT_INLINE void add_change(const lt_incumbent *best, lt_line line, size_t from, size_t to,
                          group *changed)
{
    double lost = larger(line.logs[from * line.stride], best->floor);
    double won = larger(line.logs[to * line.stride], best->floor);
    changed->gain += won - lost;
    changed->size += won == lost ? 0 : fabs(won) + fabs(lost);
}

static void change(const lt_incumbent *best, uint32_t v, group *changed)
{
    const lt_field *field = &best->problem->field;
    const uint32_t from = best->states[v], to = best->candidate[v];
    lt_links links;
    problem_links(best->problem, v, &links);
    add_change(best, (lt_line){field_node(field, v), 1}, from, to, changed);
    for (const lt_link *link = links.first; link < links.end; link++)
        add_change(best, link_line(field, v, link, best->states), from, to, changed);
    best->states[v] = to;
    best->queue[changed->count] = v;
    best->before[changed->count++] = from;
}

static bool try_group(const lt_incumbent *best, uint32_t seed)
{
    group changed = {0};
    change(best, seed, &changed);
    for (size_t i = 0; i < changed.count; i++) {
        lt_links links;
        problem_links(best->problem, best->queue[i], &links);
        for (const lt_link *link = links.first; link < links.end; link++) {
            latens_graph_list near = neighbours_by(link);
            for (const uint32_t *u = near.variables; u < near.variables + near.count; u++) {
                if (best->states[*u] != best->candidate[*u])
                    change(best, *u, &changed);
            }
        }
    }
    /* A tenth of LT_ROUNDING, so that the best assignment is told from one that a bound can tell
     * it from. */
    if (changed.gain > 0.1 * LT_ROUNDING * changed.size)
        return true;
    for (size_t i = 0; i < changed.count; i++)
        best->states[best->queue[i]] = best->candidate[best->queue[i]] = best->before[i];
    return false;
}

bool lt_incumbent_offer(lt_incumbent *best, const uint32_t *members, size_t n_members)
{
    bool gained = false;
    for (uint32_t i = 0; i < (members ? n_members : best->problem->field.n_variables); i++) {
        uint32_t v = members ? members[i] : i;
        if (best->states[v] != best->candidate[v])
            gained |= try_group(best, v);
    }
    return gained;
}

/* ---- Climbing ---- */

LT_INLINE void weigh_states(const lt_incumbent *best, const uint32_t *states, size_t v, double zero,
                            size_t n)
{
    const lt_field *field = &best->problem->field;
    const double *node = field_node(field, v);
    double *restrict scores = best->scores;
    for (size_t x = 0; x < n; x++)
        scores[x] = node[x];
    lt_links links;
    problem_links(best->problem, v, &links);
    for (const lt_link *link = links.first; link < links.end; link++) {
        lt_line line = link_line(field, v, link, states);
        const double floor = link->table->least + zero;
        for (size_t x = 0; x < n; x++)
            scores[x] += larger(line.logs[x * line.stride], floor);
    }
}

void lt_incumbent_weigh_states(const lt_incumbent *best, const uint32_t *states, size_t v,
                               double zero)
{
    if (best->problem->field.n_states[v] == 2)
        weigh_states(best, states, v, zero, 2);
    else
        weigh_states(best, states, v, zero, best->problem->field.n_states[v]);
}

static bool climb_at(const lt_incumbent *best, uint32_t *states, size_t v)
{
    lt_incumbent_weigh_states(best, states, v, best->floor);
    const uint32_t state = best_state(best->scores, best->problem->field.n_states[v]);
    const double score = best->scores[state];
    if (!(score - best->scores[states[v]] > LT_ROUNDING * (1 + fabs(score))))
        return false;
    states[v] = state;
    lt_links links;
    problem_links(best->problem, v, &links);
    for (const lt_link *link = links.first; link < links.end; link++) {
        latens_graph_list near = neighbours_by(link);
        for (size_t i = 0; i < near.count; i++)
            best->waiting[near.variables[i]] = true;
    }
    return true;
}

latens_status lt_incumbent_climb(lt_incumbent *best, uint32_t *states, lt_effort *effort,
                                 latens_error *error)
{
    lt_effort unhurried = {LT_CLIMBING_SWEEPS, .deadline = INFINITY};
    effort = effort ? effort : &unhurried;
    const size_t n = best->problem->field.n_variables;
    memset(best->waiting, true, n * sizeof *best->waiting);
    do {
        effort->converged = true;
        for (size_t v = 0; v < n; v++) {
            if (v % 4096 == 0 && lt_check_cancel(error))
                return LATENS_CANCELLED;
            if (best->waiting[v] && climb_at(best, states, v))
                effort->converged = false;
            best->waiting[v] = false;
        }
        effort->iterations++;
    } while (!effort->converged && !lt_effort_is_spent(effort));
    return LATENS_OK;
}
