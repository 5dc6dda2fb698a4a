/* A field as the decoding methods walk it: from each variable to the tables around it. A grid's
 * links are worked out as they are needed, and take no memory. */
#ifndef LT_GRAPH_DECODE_PROBLEM_H
#define LT_GRAPH_DECODE_PROBLEM_H

#include "graph/field.h"

/* A factor as one of its variables sees it. */
typedef struct lt_link {
    const lt_log_table *table;
    const uint32_t *scope; /* not set in a grid */
    /* A factor has a place for each state of each of its variables in turn. These are its first,
     * and counting from there, this variable's. */
    size_t places;
    uint32_t own_places;
    uint32_t other; /* the other variable of a pair */
    uint8_t axis, arity;
    bool has_earlier, has_later; /* variables, by number */
} lt_link;

typedef struct lt_decode_problem {
    lt_field field;
    lt_link *links; /* at the field's link_start; NULL in a grid */
    size_t n_places;
} lt_decode_problem;

/* As lt_field_build. The field's arena is for whatever lasts as long as the problem. */
latens_status lt_decode_problem_build(const latens_graph *graph, const int32_t *given,
                                      lt_decode_problem *problem,
                                      latens_error *error) LATENS_MUST_CHECK;

typedef struct lt_links {
    const lt_link *first, *end;
    lt_link room[4];
} lt_links;

LT_INLINE const lt_log_table *grid_table(const lt_field *field, size_t edge)
{
    return field->tables + (field->n_tables > 1 ? edge : 0);
}

/* Member by member: a whole link would be put together on the stack, and stall its own copying. */
LT_INLINE void set_grid_link(lt_link *link, const lt_field *field, size_t edge, size_t other,
                             bool is_earlier)
{
    link->table = grid_table(field, edge);
    link->places = 2 * edge * field->most_states;
    link->own_places = is_earlier ? field->most_states : 0;
    link->other = (uint32_t)other;
    link->axis = is_earlier;
    link->arity = 2;
    link->has_earlier = is_earlier;
    link->has_later = !is_earlier;
}

LT_INLINE void problem_links(const lt_decode_problem *problem, size_t v, lt_links *links)
{
    const lt_field *field = &problem->field;
    if (!field->width) {
        links->first = problem->links + field->link_start[v];
        links->end = problem->links + field->link_start[v + 1];
        return;
    }
    const size_t width = field->width, y = (uint32_t)v / (uint32_t)width, x = v - y * width;
    lt_link *link = links->room;
    if (y)
        set_grid_link(link++, field, grid_edge(field, y - 1, x, true), v - width, true);
    if (x)
        set_grid_link(link++, field, grid_edge(field, y, x - 1, false), v - 1, true);
    if (x + 1 < width)
        set_grid_link(link++, field, grid_edge(field, y, x, false), v + 1, false);
    if (y + 1 < field->height)
        set_grid_link(link++, field, grid_edge(field, y, x, true), v + width, false);
    links->first = links->room;
    links->end = link;
}

/* Off a grid, tables lie far from their variables in memory. A walk over the variables in order
 * calls this to fetch those of later ones, and their `places` if there are any. */
LT_INLINE void problem_look_ahead(const lt_decode_problem *problem, size_t v, bool backwards,
                                  const double *places)
{
    enum { AHEAD = 12, CACHED_FACTORS = 1 << 14 };
    const lt_field *field = &problem->field;
    if (field->width || field->n_factors <= CACHED_FACTORS)
        return;
    const size_t n_links = field->link_start[field->n_variables],
                 step = backwards ? -(size_t)AHEAD : AHEAD;
    for (size_t i = field->link_start[v]; i < field->link_start[v + 1]; i++) {
        if (i + 2 * step >= n_links)
            continue;
        const lt_link *soon = &problem->links[i + step], *later = &problem->links[i + 2 * step];
        __builtin_prefetch(later->table);
        __builtin_prefetch(soon->table->logs);
        __builtin_prefetch(soon->table->logs + soon->table->size - 1);
        if (places) {
            __builtin_prefetch(places + soon->places);
            __builtin_prefetch(places + soon->places + soon->own_places + field->n_states[v] - 1);
        }
    }
}

/* A table's entries for each state of one variable, when its others have `states`. */
typedef struct lt_line {
    const double *logs;
    size_t stride;
} lt_line;

LT_INLINE lt_line link_line(const lt_field *field, size_t v, const lt_link *link,
                            const uint32_t *states)
{
    const double *logs = link->table->logs;
    if (link->arity == 2 && link->axis)
        return (lt_line){logs + (size_t)states[link->other] * field->n_states[v], 1};
    if (link->arity == 2)
        return (lt_line){logs + states[link->other], field->n_states[link->other]};
    lt_line line = {logs, 0};
    for (size_t axis = link->arity, stride = 1; axis--;) {
        line.stride = axis == link->axis ? stride : line.stride;
        line.logs += axis == link->axis ? 0 : stride * states[link->scope[axis]];
        stride *= field->n_states[link->scope[axis]];
    }
    return line;
}

/* Unlike fmax, it is one instruction. It gives b if either is NaN. */
LT_INLINE double larger(double a, double b)
{
    return a > b ? a : b;
}

/* The first of the largest. */
LT_INLINE uint32_t best_state(const double *scores, size_t count)
{
    double most = scores[0];
    uint32_t best = 0;
    for (uint32_t x = 1; x < count; x++) {
        best = scores[x] > most ? x : best;
        most = larger(scores[x], most);
    }
    return best;
}

/* Two sums count as equal if they differ by less than this share of their terms' sizes. */
#define LT_ROUNDING 1e-12

typedef struct lt_score {
    double log_weight;
    double rounding; /* a bound that is no further above it proves it the best */
} lt_score;

lt_score lt_decode_problem_score(const lt_decode_problem *problem, const uint32_t *states);

#endif
