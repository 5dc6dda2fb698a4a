#include "graph/decode/cut.h"

#include "base/error.h"
#include "graph/decode/fusion.h"

#include <math.h>

lt_obstacle lt_check_pairwise(const lt_field *field)
{
    for (size_t f = 0; field->most_arity > 2 && f < field->n_factors; f++) {
        const uint32_t *scope = field_scope(field, f);
        if (field_arity(field, f) > 2)
            return (lt_obstacle){
                LT_NOT_PAIRWISE, {scope[0], scope[1], scope[2]}, .count = field_arity(field, f)};
    }
    return (lt_obstacle){0};
}

static lt_obstacle find_states(const lt_field *field, uint32_t *first, uint32_t *second)
{
    for (uint32_t v = 0; v < field->n_variables; v++) {
        const double *node = field_node(field, v);
        uint32_t count = 0, lowest = 0, highest = 0;
        for (uint32_t x = 0; x < field->n_states[v]; x++) {
            if (node[x] == -INFINITY)
                continue;
            lowest = count++ ? lowest : x;
            highest = x;
        }
        if (count > 2)
            return (lt_obstacle){LT_NOT_BINARY, {v}, .count = count};
        first[v] = lowest;
        second[v] = highest;
    }
    return (lt_obstacle){0};
}

/* A product of two vectors is submodular, though its rounded logs may be slightly less. */
static lt_obstacle check_edge(lt_corners edge, uint32_t row, uint32_t column)
{
    double agreeing = edge.at[0][0] + edge.at[1][1], differing = edge.at[0][1] + edge.at[1][0];
    double size = 1 + fabs(edge.at[0][1]) + fabs(edge.at[1][0]);
    if (agreeing >= differing || agreeing >= differing - 1e-14 * size)
        return (lt_obstacle){0};
    return (lt_obstacle){LT_NOT_SUBMODULAR, {row, column}, 2, agreeing, differing};
}

/* Then no variable or edge needs a look of its own. */
static bool is_plainly_submodular(const lt_field *field)
{
    if (field->most_states != 2)
        return false;
    for (size_t t = 0; t < field->n_tables; t++) {
        const double *logs = field->tables[t].logs;
        if (field->tables[t].size != 4 ||
            check_edge((lt_corners){{{logs[0], logs[1]}, {logs[2], logs[3]}}}, 0, 0).kind)
            return false;
    }
    return true;
}

static lt_obstacle check_edges(const lt_fusion *fusion)
{
    const lt_field *field = &fusion->problem->field;
    lt_obstacle obstacle = {0};
    for (uint32_t v = 0; v < field->n_variables && !obstacle.kind; v++) {
        lt_links links;
        problem_links(fusion->problem, v, &links);
        for (const lt_link *link = links.first; link < links.end && !obstacle.kind; link++) {
            if (!link->axis)
                obstacle = check_edge(fusion_corners(fusion, link->table->logs, v, link->other), v,
                                      link->other);
        }
    }
    return obstacle;
}

static latens_status cut_in(const lt_decode_problem *problem, uint32_t *states,
                            lt_obstacle *obstacle, lt_arena *arena, latens_error *error)
{
    const size_t n = problem->field.n_variables;
    const bool is_plain = is_plainly_submodular(&problem->field);
    uint32_t *first = LT_ZEROED(arena, uint32_t, n);
    uint32_t *second = is_plain ? NULL : LT_NEW(arena, uint32_t, n);
    if (arena->failed)
        return lt_fail_memory(error);
    if (!is_plain)
        *obstacle = find_states(&problem->field, first, second);
    if (!is_plain && !obstacle->kind)
        *obstacle = check_edges(&(lt_fusion){.problem = problem, .first = first, .second = second});
    if (obstacle->kind)
        return LATENS_OK;
    lt_fusion fusion = lt_fusion_new(problem, false, arena);
    fusion.first = first;
    fusion.second = second;
    fusion.common = 1;
    latens_status status = arena->failed ? lt_fail_memory(error) : lt_fusion_solve(&fusion, error);
    for (size_t v = 0; v < n && !status; v++)
        states[v] = fusion_choice(&fusion, v);
    return status;
}

latens_status lt_cut(const lt_decode_problem *problem, uint32_t *states, lt_obstacle *obstacle,
                     latens_error *error)
{
    *obstacle = lt_check_pairwise(&problem->field);
    if (obstacle->kind)
        return LATENS_OK;
    lt_arena arena = {0};
    latens_status status = cut_in(problem, states, obstacle, &arena, error);
    lt_arena_free(&arena);
    return status;
}
