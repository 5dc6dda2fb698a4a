#include "graph/decode/fusion.h"

#include "base/parallel.h"

#include <math.h>

enum { STRIP = 1 << 14 };

/* The source's side is the first state. An edge becomes a loss for each end that takes its second,
 * and one for each way in which they can differ. */
typedef struct losses {
    double row, column;
    double along, against; /* for (0, 1) and for (1, 0); never negative */
} losses;

/* With a zero at (0, 0) or (1, 1), a submodular edge has a whole row or column of them. */
static losses split_forced(lt_corners edge)
{
    for (size_t side = 0; side < 2; side++) {
        double loss = side ? INFINITY : -INFINITY;
        if (edge.at[side][0] == -INFINITY && edge.at[side][1] == -INFINITY)
            return (losses){.row = loss, .column = edge.at[!side][0] - edge.at[!side][1]};
        if (edge.at[0][side] == -INFINITY && edge.at[1][side] == -INFINITY)
            return (losses){.row = edge.at[0][!side] - edge.at[1][!side], .column = loss};
    }
    return (losses){0};
}

LT_INLINE losses split(lt_corners edge, double floor)
{
    double neither = larger(edge.at[0][0], floor), both = larger(edge.at[1][1], floor);
    if (neither + both == -INFINITY)
        return split_forced(edge);
    double right = larger(edge.at[0][1], floor), below = larger(edge.at[1][0], floor);
    /* A negative loss goes to the ends. Each difference is taken between entries of the edge, so
     * that a row or column of huge ones, standing for zeros, does not swallow the rest. */
    if (neither < right)
        return (losses){right - both, neither - right, 0,
                        larger((neither - below) + (both - right), 0)};
    if (both < below)
        return (losses){neither - below, below - both,
                        larger((neither - below) + (both - right), 0), 0};
    return (losses){neither - both, 0, neither - right, both - below};
}

LT_INLINE double node_loss(const lt_fusion *fusion, size_t v)
{
    const double *node = field_node(&fusion->problem->field, v);
    return node[fusion->first[v]] - node[fusion_second(fusion, v)];
}

/* ---- Grids ---- */

/* The last edge that was split. In an image the next is nearly always the same. */
typedef struct memo {
    const double *table;
    uint64_t row_states, column_states;
    losses edge;
} memo;

LT_INLINE uint64_t both_states(const lt_fusion *fusion, size_t v)
{
    return (uint64_t)fusion->first[v] << 32 | fusion_second(fusion, v);
}

/* The edge from (y, x) to the right, or downwards. */
LT_INLINE void join(const lt_fusion *fusion, size_t y, size_t x, bool downwards, memo *last)
{
    const lt_field *field = &fusion->problem->field;
    const size_t from = y * field->width + x, to = from + (downwards ? field->width : 1);
    const size_t direction = downwards ? LT_DOWN : LT_RIGHT;
    const double *table = grid_table(field, grid_edge(field, y, x, downwards))->logs;
    const uint64_t row_states = both_states(fusion, from), column_states = both_states(fusion, to);
    if (table != last->table || row_states != last->row_states ||
        column_states != last->column_states)
        *last = (memo){table, row_states, column_states,
                       split(fusion_corners(fusion, table, from, to), fusion->floor)};
    fusion->flow.nodes[from].excess += last->edge.row;
    fusion->flow.nodes[to].excess += last->edge.column;
    fusion->flow.capacity[LT_DIRECTIONS * from + direction] = last->edge.along;
    fusion->flow.capacity[LT_DIRECTIONS * to + (direction ^ 1)] = last->edge.against;
}

static size_t strip_height(const lt_field *field)
{
    return lt_max(STRIP / field->width, 16);
}

/* All but the edges to the strip above. */
static latens_status fill_strip(void *context, size_t strip, size_t worker, latens_error *error)
{
    (void)worker, (void)error;
    const lt_fusion *fusion = context;
    const lt_field *field = &fusion->problem->field;
    const size_t top = strip * strip_height(field);
    const size_t end = lt_min(top + strip_height(field), field->height);
    memo last = {0};
    for (size_t y = top, v = top * field->width; y < end; y++) {
        for (size_t x = 0; x < field->width; x++, v++) {
            fusion->flow.nodes[v].excess = node_loss(fusion, v);
            for (size_t direction = 0; direction < LT_DIRECTIONS; direction++)
                fusion->flow.capacity[LT_DIRECTIONS * v + direction] = 0;
            if (x)
                join(fusion, y, x - 1, false, &last);
            if (y > top)
                join(fusion, y - 1, x, true, &last);
        }
    }
    return LATENS_OK;
}

static latens_status fill_grid(lt_fusion *fusion, latens_error *error)
{
    const lt_field *field = &fusion->problem->field;
    const size_t height = strip_height(field), count = lt_ceil_div(field->height, height);
    latens_status status = lt_parallel_for(count, lt_workers_for(count), fill_strip, fusion, error);
    for (size_t seam = height; seam < field->height && !status; seam += height) {
        for (size_t x = 0; x < field->width; x++)
            join(fusion, seam - 1, x, true, &(memo){0});
    }
    return status;
}

/* ---- Other graphs, and some variables of a grid ---- */

static void add_edges_of(lt_fusion *fusion, uint32_t v)
{
    lt_flow *flow = &fusion->flow;
    const uint32_t place = fusion->places[v];
    lt_links links;
    problem_links(fusion->problem, v, &links);
    for (const lt_link *link = links.first; link < links.end; link++) {
        if (fusion->first[link->other] == fusion_second(fusion, link->other)) {
            lt_line line = link_line(&fusion->problem->field, v, link, fusion->first);
            flow->nodes[place].excess +=
                larger(line.logs[fusion->first[v] * line.stride], fusion->floor) -
                larger(line.logs[fusion_second(fusion, v) * line.stride], fusion->floor);
        } else if (link->has_earlier) {
            uint32_t row = link->axis ? link->other : v, column = link->axis ? v : link->other;
            losses edge =
                split(fusion_corners(fusion, link->table->logs, row, column), fusion->floor);
            flow->nodes[fusion->places[row]].excess += edge.row;
            flow->nodes[fusion->places[column]].excess += edge.column;
            flow_add_edge(flow, fusion->places[row], fusion->places[column], edge.along,
                          edge.against);
        }
    }
}

static void fill_list(lt_fusion *fusion)
{
    lt_flow_clear(&fusion->flow, fusion->n_members);
    for (uint32_t i = 0; i < fusion->n_members; i++) {
        uint32_t v = fusion_member(fusion, i);
        fusion->places[v] = i;
        if (fusion->first[v] == fusion_second(fusion, v))
            continue;
        fusion->flow.nodes[i].excess = node_loss(fusion, v);
        add_edges_of(fusion, v);
    }
}

lt_fusion lt_fusion_new(const lt_decode_problem *problem, bool has_members, lt_arena *arena)
{
    const lt_field *field = &problem->field;
    const size_t n = field->n_variables;
    lt_fusion fusion = {.problem = problem, .floor = -INFINITY, .n_members = n};
    if (field->width && !has_members) {
        fusion.flow = lt_flow_grid(n, field->width, arena);
    } else {
        fusion.flow = lt_flow_listed(n, field->n_factors, arena);
        fusion.places = LT_NEW(arena, uint32_t, n);
    }
    return fusion;
}

latens_status lt_fusion_solve(lt_fusion *fusion, latens_error *error)
{
    latens_status status = LATENS_OK;
    if (fusion->flow.width)
        status = fill_grid(fusion, error);
    else
        fill_list(fusion);
    return status ? status : lt_flow_solve(&fusion->flow, error);
}
