#include "graph/decode/problem.h"

#include "base/error.h"

#include <math.h>

/* Sums are taken in blocks, which keeps their error far below LT_ROUNDING. */
enum { BLOCK = 1024 };

static void link_factor(lt_decode_problem *problem, size_t factor, uint32_t *next)
{
    const lt_field *field = &problem->field;
    const uint32_t *scope = field_scope(field, factor);
    const size_t arity = field_arity(field, factor);
    size_t lowest = SIZE_MAX, highest = 0;
    for (size_t axis = 0; axis < arity; axis++) {
        lowest = lt_min(lowest, scope[axis]);
        highest = lt_max(highest, scope[axis]);
    }
    uint32_t n_places = 0;
    for (size_t axis = 0; axis < arity; axis++) {
        uint32_t v = scope[axis];
        problem->links[next[v]++] = (lt_link){.table = field_table(field, factor),
                                              .scope = scope,
                                              .places = problem->n_places,
                                              .own_places = n_places,
                                              .other = scope[!axis],
                                              .axis = (uint8_t)axis,
                                              .arity = (uint8_t)arity,
                                              .has_earlier = v != lowest,
                                              .has_later = v != highest};
        n_places += field->n_states[v];
    }
    problem->n_places += n_places;
}

latens_status lt_decode_problem_build(const latens_graph *graph, const int32_t *given,
                                      lt_decode_problem *problem, latens_error *error)
{
    *problem = (lt_decode_problem){0};
    lt_field *field = &problem->field;
    latens_status status = lt_field_build(graph, given, field, error);
    if (status || field->width) {
        problem->n_places = 2 * field->n_factors * field->most_states;
        return status;
    }
    status = lt_field_link(field, error);
    if (status)
        return status;
    const size_t n = field->n_variables;
    problem->links = LT_NEW(&field->arena, lt_link, field->link_start[n]);
    uint32_t *next = lt_arena_copy(&field->arena, field->link_start, n, sizeof *next);
    if (field->arena.failed)
        return lt_fail_memory(error);
    for (size_t f = 0; f < field->n_factors; f++)
        link_factor(problem, f, next);
    return LATENS_OK;
}

LT_INLINE void add_term(lt_score *score, double term)
{
    score->log_weight += term;
    score->rounding += fabs(term);
}

static lt_score score_row(const lt_field *field, const uint32_t *states, size_t y)
{
    const size_t n = field->most_states, width = field->width;
    lt_score nodes = {0}, across = {0}, down = {0};
    for (size_t x = 0, v = y * width; x < width; x++, v++) {
        const size_t row = states[v] * n;
        add_term(&nodes, field->nodes[v * n + states[v]]);
        if (x + 1 < width)
            add_term(&across,
                     grid_table(field, grid_edge(field, y, x, false))->logs[row + states[v + 1]]);
        if (y + 1 < field->height)
            add_term(
                &down,
                grid_table(field, grid_edge(field, y, x, true))->logs[row + states[v + width]]);
    }
    return (lt_score){nodes.log_weight + across.log_weight + down.log_weight,
                      nodes.rounding + across.rounding + down.rounding};
}

static lt_score score_block(const lt_decode_problem *problem, const uint32_t *states, size_t block)
{
    const lt_field *field = &problem->field;
    lt_score score = {0};
    for (size_t v = block * BLOCK; v < lt_min((block + 1) * BLOCK, field->n_variables); v++) {
        problem_look_ahead(problem, v, false, NULL);
        add_term(&score, field_node(field, v)[states[v]]);
        for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++) {
            if (problem->links[i].has_later)
                continue;
            lt_line line = link_line(field, v, &problem->links[i], states);
            add_term(&score, line.logs[states[v] * line.stride]);
        }
    }
    return score;
}

lt_score lt_decode_problem_score(const lt_decode_problem *problem, const uint32_t *states)
{
    const lt_field *field = &problem->field;
    lt_score total = {field->log_constant, fabs(field->log_constant)};
    size_t count = field->width ? field->height : lt_ceil_div(field->n_variables, BLOCK);
    for (size_t i = 0; i < count; i++) {
        lt_score part =
            field->width ? score_row(field, states, i) : score_block(problem, states, i);
        total.log_weight += part.log_weight;
        total.rounding += part.rounding;
    }
    total.rounding = total.log_weight > -INFINITY ? LT_ROUNDING * total.rounding : 0;
    return total;
}
