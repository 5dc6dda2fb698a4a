#include "ssm/cloud.h"

#include <string.h>

/* An odd number of cache lines, so that the arrays do not compete for the same sets. */
static size_t stride_for(size_t n)
{
    return (lt_ceil_div(n, LANG_PADDING) | 1) * LANG_PADDING;
}

static size_t arrays_in_rings(const lt_lang_declarations *declared, bool simulated)
{
    return declared->n_history + declared->n_states + declared->n_reports +
           (simulated ? declared->n_data : 0);
}

size_t lt_cloud_bytes(const lt_lang_declarations *declared, size_t n, bool simulated)
{
    size_t n_arrays = arrays_in_rings(declared, simulated) + (simulated ? 0 : declared->n_history);
    return lt_times(lt_times(n_arrays, stride_for(n)), sizeof(double));
}

static lt_rings rings_over(const lt_cloud *cloud, double **tables)
{
    lt_rings rings = {.history = tables, .next = tables + cloud->declared->n_history};
    rings.reports = rings.next + cloud->declared->n_states;
    rings.data = cloud->spare ? NULL : rings.reports + cloud->declared->n_reports;
    return rings;
}

lt_cloud lt_cloud_new(const lt_lang_declarations *declared, size_t n, bool simulated,
                      lt_arena *arena)
{
    lt_cloud cloud = {
        .declared = declared, .n = n, .n_arrays = arrays_in_rings(declared, simulated)};
    size_t n_all = cloud.n_arrays + (simulated ? 0 : declared->n_history);
    double *memory = lt_arena_alloc(arena, lt_cloud_bytes(declared, n, simulated), 1);
    double **tables = LT_NEW(arena, double *, n_all);
    if (arena->failed)
        return cloud;
    for (size_t a = 0; a < n_all; a++)
        tables[a] = memory + a * stride_for(n);
    cloud.spare = simulated ? NULL : tables + cloud.n_arrays;
    cloud.rings = rings_over(&cloud, tables);
    return cloud;
}

void lt_cloud_copy(lt_cloud *to, const lt_cloud *from)
{
    for (size_t h = 0; h < from->declared->n_history; h++)
        memcpy(to->rings.history[h], from->rings.history[h], from->n * sizeof(double));
}

void lt_cloud_values(const lt_cloud *cloud, const lt_rings *rings, size_t n_values,
                     const double **values)
{
    size_t n_shown = n_values - cloud->declared->n_reports;
    for (size_t v = 0; v < n_values; v++) {
        values[v] = v < n_shown ? rings->history[cloud->declared->states[v].offset]
                                : rings->reports[v - n_shown];
    }
}

void lt_cloud_flip(lt_cloud *cloud)
{
    for (size_t h = 0; h < cloud->declared->n_history; h++) {
        double *array = cloud->spare[h];
        cloud->spare[h] = cloud->rings.history[h];
        cloud->rings.history[h] = array;
    }
}

lt_rings lt_cloud_rings(const lt_cloud *cloud, double **tables)
{
    memcpy(tables, cloud->rings.history, cloud->n_arrays * sizeof *tables);
    return rings_over(cloud, tables);
}

/* Puts `newest` at the front, and returns the array that falls off the back. */
static double *turn(double **ring, size_t depth, double *newest)
{
    double *oldest = ring[depth - 1];
    if (depth > 1)
        memmove(ring + 1, ring, (depth - 1) * sizeof *ring);
    ring[0] = newest;
    return oldest;
}

void lt_rings_turn_step(const lt_cloud *cloud, const lt_rings *rings)
{
    for (size_t s = 0; s < cloud->declared->n_states; s++) {
        const lt_lang_state *state = &cloud->declared->states[s];
        rings->next[s] = turn(rings->history + state->offset, state->accumulates ? 1 : state->depth,
                              rings->next[s]);
    }
}

void lt_rings_turn_row(const lt_cloud *cloud, const lt_rings *rings)
{
    const lt_lang_declarations *declared = cloud->declared;
    for (size_t s = 0; s < declared->n_states; s++) {
        const lt_lang_state *state = &declared->states[s];
        double **ring = rings->history + state->offset;
        if (state->accumulates)
            turn(ring, state->depth, ring[state->depth - 1]);
    }
    for (size_t c = 0; rings->data && c < declared->n_columns; c++) {
        double **ring = rings->data + declared->columns[c].offset;
        turn(ring, declared->columns[c].depth, ring[declared->columns[c].depth - 1]);
    }
}
