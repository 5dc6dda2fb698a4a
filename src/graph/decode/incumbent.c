#include "graph/decode/incumbent.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/method.h"

#include <string.h>

bool lt_effort_is_spent(const lt_effort *effort)
{
    return effort->iterations >= effort->max_iter ||
           (effort->deadline < INFINITY && lt_clock() >= effort->deadline);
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
        const lt_log_table *table = field_any_table(field, f);
        best->bound += table->most;
        size += larger(table->most, -table->least);
    }
    best->floor = -fmin(4 * size, 1e290);
}

latens_status lt_incumbent_start(lt_decode_problem *problem, lt_incumbent *best,
                                 latens_error *error)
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

static void enqueue(const lt_incumbent *best, uint32_t v, size_t *count)
{
    best->queue[*count] = v;
    best->before[(*count)++] = best->states[v];
    best->states[v] = best->candidate[v];
}

/* Lists the group in the queue, and exchanges its states with the candidate's. Returns its size. */
static size_t exchange_group(const lt_incumbent *best, uint32_t seed)
{
    size_t count = 0;
    enqueue(best, seed, &count);
    for (size_t i = 0; i < count; i++) {
        lt_links links;
        problem_links(best->problem, best->queue[i], &links);
        for (const lt_link *link = links.first; link < links.end; link++) {
            latens_graph_list near = neighbours_by(link);
            for (const uint32_t *u = near.variables; u < near.variables + near.count; u++) {
                if (best->states[*u] != best->candidate[*u])
                    enqueue(best, *u, &count);
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        best->candidate[best->queue[i]] = best->before[i];
    return count;
}

LT_INLINE void add_change(double won, double lost, double floor, lt_score *gain)
{
    won = larger(won, floor);
    lost = larger(lost, floor);
    gain->log_weight += won - lost;
    gain->rounding += won == lost ? 0 : fabs(won) + fabs(lost);
}

/* A table is counted at the first of its variables that changed. */
static void add_changes_at(const lt_incumbent *best, uint32_t v, lt_score *gain)
{
    const lt_field *field = &best->problem->field;
    const uint32_t now = best->states[v], before = best->candidate[v];
    add_change(field_node(field, v)[now], field_node(field, v)[before], best->floor, gain);
    lt_links links;
    problem_links(best->problem, v, &links);
    for (const lt_link *link = links.first; link < links.end; link++) {
        latens_graph_list near = neighbours_by(link);
        bool is_counted = false;
        for (const uint32_t *u = near.variables; u < near.variables + near.count; u++)
            is_counted |= *u < v && best->states[*u] != best->candidate[*u];
        if (is_counted)
            continue;
        lt_line won = link_line(field, v, link, best->states);
        lt_line lost = link_line(field, v, link, best->candidate);
        add_change(won.logs[now * won.stride], lost.logs[before * lost.stride], best->floor, gain);
    }
}

static bool try_group(const lt_incumbent *best, uint32_t seed)
{
    const size_t count = exchange_group(best, seed);
    lt_score gain = {0};
    for (size_t i = 0; i < count; i++)
        add_changes_at(best, best->queue[i], &gain);
    /* Finer than LT_ROUNDING, so that no gain is passed over that would leave a gap. */
    const bool gains = gain.log_weight > 0.1 * LT_ROUNDING * gain.rounding;
    for (size_t i = 0; i < count; i++) {
        const uint32_t v = best->queue[i];
        best->states[v] = best->candidate[v] = gains ? best->states[v] : best->candidate[v];
    }
    return gains;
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
    problem_look_ahead(best->problem, v, false, NULL);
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
