/* What is kept of a run of values when a series is thinned. */
#ifndef LT_PLOT_EXTREMES_H
#define LT_PLOT_EXTREMES_H

#include "plot/figure.h"

/* Start from {0}. */
typedef struct lt_extremes {
    double low, high, sum;
    size_t count;
    size_t low_row, high_row;
} lt_extremes;

/* Takes in what came later. */
static inline void lt_extremes_join(lt_extremes *first, const lt_extremes *later)
{
    if (!later->count)
        return;
    if (!first->count || later->low < first->low)
        first->low = later->low, first->low_row = later->low_row;
    if (!first->count || later->high > first->high)
        first->high = later->high, first->high_row = later->high_row;
    first->sum += later->sum;
    first->count += later->count;
}

static inline void lt_extremes_add(lt_extremes *extremes, double value, size_t row)
{
    if (isfinite(value))
        lt_extremes_join(extremes, &(lt_extremes){value, value, value, 1, row, row});
}

/* Adds at most two rows to a line: the extremes in their order, between two places. */
static inline void lt_extremes_draw(const lt_extremes *e, latens_mark *line, double from, double to)
{
    const bool rises = e->low_row <= e->high_row;
    if (!e->count) {
        lt_mark_gap(line);
        return;
    }
    LT_PUT(line, from, rises ? e->low : e->high);
    if (to > from)
        LT_PUT(line, to, rises ? e->high : e->low);
}

/* A line through values `step` apart, in at most so many bins. */
static inline void lt_draw_trace(lt_plot_panel *panel, latens_mark style, const double *values,
                                 size_t step, size_t count, size_t most_bins)
{
    const size_t length = count > 2 * most_bins ? lt_ceil_div(count, most_bins) : 1;
    latens_mark *line = lt_add_mark(panel, style, 2 * most_bins);
    for (size_t first = 0; first < count; first += length) {
        const size_t end = lt_min(first + length, count);
        lt_extremes kept = {0};
        for (size_t i = first; i < end; i++)
            lt_extremes_add(&kept, values[i * step], i);
        lt_extremes_draw(&kept, line, (double)first, (double)(end - 1));
    }
    panel->shown.x.scale = LATENS_SCALE_COUNTS;
}

#endif
