/* Drawing what a timeline knows of states and symbols. */
#include "plot/timeline.h"

#include <string.h>

enum { MAP_COLUMNS = 200, RARE_ONE_IN = 10 };

/* Makes the last box longer where it meets the new one. */
static void put_run(latens_mark *boxes, double left, double right, double bottom, double top)
{
    double *last = boxes->n_rows ? (double *)boxes->values + 4 * (boxes->n_rows - 1) : NULL;
    if (last && last[1] == left && last[2] == bottom && last[3] == top)
        last[1] = right;
    else
        LT_PUT(boxes, left, right, bottom, top);
}

/* Adds a bin's width to a band, in at most two rows. */
static void put_step(const latens_timeline *t, latens_mark *band, size_t b, double low, double high)
{
    if (t->bin_rows == 1 || !b || b + 1 == t->n_bins) {
        LT_PUT(band, lt_bin_edge(t, b), low, high);
        LT_PUT(band, lt_bin_edge(t, b + 1), low, high);
    } else {
        LT_PUT(band, (lt_bin_from(t, b) + lt_bin_to(t, b)) / 2, low, high);
    }
}

static bool holds(const lt_bin *bin, size_t state)
{
    return bin->n_stated && 3 * bin->leads[state] >= 2 * bin->n_stated;
}

/* Thinning would hide a rare state's short visits, so each gets a line. */
static void mark_brief_visits(const latens_timeline *t, lt_plot_panel *panel, size_t k)
{
    size_t n_visited = 0;
    for (size_t b = 0; b < t->n_bins; b++)
        n_visited += t->bins[b].leads[k] > 0;
    if (t->bin_rows == 1 || n_visited * RARE_ONE_IN > t->n_bins)
        return;
    latens_mark *lines = lt_add_mark(
        panel, (latens_mark){LATENS_MARK_LINE, .colour = lt_colour(k), .size = 1}, 3 * n_visited);
    for (size_t b = 0; b < t->n_bins; b++) {
        const bool is_in_run =
            (b && holds(&t->bins[b - 1], k)) || (b + 1 < t->n_bins && holds(&t->bins[b + 1], k));
        if (t->bins[b].leads[k] && !is_in_run) {
            LT_PUT(lines, lt_bin_from(t, b), -INFINITY);
            LT_PUT(lines, lt_bin_from(t, b), INFINITY);
            lt_mark_gap(lines);
        }
    }
}

/* Whether states change so much faster than bins that shading would be noise. */
static bool is_blurred(const latens_timeline *t)
{
    size_t n_clear = 0;
    for (const lt_bin *bin = t->bins; bin && bin < t->bins + t->n_bins; bin++) {
        for (size_t k = 0; k < t->spec.n_states; k++)
            n_clear += bin->n_stated && 10 * bin->leads[k] >= 9 * bin->n_stated;
    }
    return 3 * n_clear < t->n_bins;
}

void lt_shade_states(const latens_timeline *t, lt_plot_panel *panel)
{
    if (t->spec.n_states > LT_N_COLOURS || t->foresees)
        return;
    const bool shades = !is_blurred(t);
    for (size_t k = 0; shades && k < t->spec.n_states; k++) {
        latens_mark *boxes = lt_add_mark(
            panel, (latens_mark){LATENS_MARK_BOXES, .colour = lt_colour(k), .opacity = 0.25},
            t->n_bins);
        for (size_t b = 0; b < t->n_bins; b++) {
            if (holds(&t->bins[b], k))
                put_run(boxes, lt_bin_edge(t, b), lt_bin_edge(t, b + 1), -INFINITY, INFINITY);
        }
    }
    for (size_t k = 0; k < t->spec.n_states; k++)
        mark_brief_visits(t, panel, k);
}

/* Each key is a box of no size, since a state may hold no row. */
void lt_explain_states(const latens_timeline *t, lt_plot_panel *panel)
{
    for (size_t k = 0; k < t->spec.n_states && t->spec.n_states <= LT_N_COLOURS; k++) {
        const char *name = t->spec.states[k];
        if (!name[strspn(name, "0123456789")])
            name = lt_arena_printf(panel->arena, "state %s", name);
        const latens_mark style = {LATENS_MARK_BOXES, name, lt_colour(k), .opacity = 0.85};
        LT_PUT(lt_add_mark(panel, style, 1), -INFINITY, -INFINITY, -INFINITY, -INFINITY);
    }
}

void lt_stack_states(const latens_timeline *t, lt_plot_panel *panel)
{
    panel->shown.y.low = 0;
    panel->shown.y.high = 1;
    if (!t->has_probs && t->bin_rows == 1)
        lt_name_axis(panel, &panel->shown.y, 0);
    for (size_t k = 0; k < t->spec.n_states; k++) {
        const latens_mark style = {LATENS_MARK_BAND, .colour = lt_colour(k), .opacity = 0.85};
        latens_mark *band = lt_add_mark(panel, style, 2 * t->n_bins);
        for (size_t b = 0; b < t->n_bins; b++) {
            const lt_bin *bin = &t->bins[b];
            double above = 0;
            for (size_t j = 0; j < k; j++)
                above += bin->probs[j];
            if (bin->n_stated)
                put_step(t, band, b, 1 - (above + bin->probs[k]) / (double)bin->n_stated,
                         1 - above / (double)bin->n_stated);
            else
                lt_mark_gap(band);
        }
    }
}

/* A lane for each state, darker where it is more probable. */
void lt_map_states(const latens_timeline *t, lt_plot_panel *panel)
{
    static const struct {
        double least, opacity;
        const char *label;
    } levels[] = {{0.01, 0.12, "from 0.01"},
                  {0.05, 0.3, "0.05"},
                  {0.2, 0.5, "0.2"},
                  {0.5, 0.75, "0.5"},
                  {0.8, 1, "0.8"}};
    const size_t step = lt_max(lt_ceil_div(t->n_bins, MAP_COLUMNS), 1);
    latens_mark *marks[LT_COUNT(levels)];
    for (size_t i = 0; i < LT_COUNT(levels); i++)
        marks[i] = lt_add_mark(panel,
                               (latens_mark){LATENS_MARK_BOXES, levels[i].label, lt_colour(0),
                                             .opacity = levels[i].opacity},
                               t->n_lanes * MAP_COLUMNS);
    latens_axis *y = &panel->shown.y;
    y->low = -0.5;
    y->high = (double)t->n_lanes - 0.5;
    lt_name_axis(panel, y, t->n_lanes);
    for (size_t lane = 0; lane < t->n_lanes; lane++) {
        if (lane % lt_ceil_div(t->n_lanes, 14) == 0)
            lt_name_tick(panel, y, (double)lane, t->spec.states[lane * t->lane_states]);
        for (size_t first = 0; first < t->n_bins; first += step) {
            const size_t end = lt_min(first + step, t->n_bins);
            double sum = 0, count = 0;
            for (size_t b = first; b < end; b++)
                sum += t->bins[b].probs[lane], count += (double)t->bins[b].n_stated;
            size_t level = LT_COUNT(levels);
            while (level && !(sum > 0 && sum >= levels[level - 1].least * count))
                level--;
            if (level)
                put_run(marks[level - 1], lt_bin_edge(t, first), lt_bin_edge(t, end),
                        (double)lane - 0.5, (double)lane + 0.5);
        }
    }
}

/* A lane for each symbol: a point for each row, or once thinned, the symbol's share of the bin. */
void lt_draw_symbols(const latens_timeline *t, size_t column, lt_plot_panel *panel)
{
    const lt_data_column *about = &t->columns[column];
    const bool is_thinned = t->bin_rows > 1;
    latens_axis *y = &panel->shown.y;
    y->low = is_thinned ? 0 : -0.6;
    y->high = (double)about->n_symbols - (is_thinned || t->foresees ? 0 : 0.4);
    lt_name_axis(panel, y, about->n_symbols);
    const latens_mark style = {is_thinned ? LATENS_MARK_BAND : LATENS_MARK_POINTS, .colour = LT_INK,
                               .opacity = is_thinned ? 0.7 : 1, .size = t->n_bins > 400 ? 2 : 3.2};
    latens_mark *mark = lt_add_mark(panel, style, about->n_symbols * (t->n_bins + 3));
    latens_mark *bars = lt_add_mark(
        panel,
        (latens_mark){LATENS_MARK_BOXES, "probability (a full lane is 1)", .colour = LT_GREY},
        t->foresees ? about->n_symbols * t->n_bins : 0);
    for (size_t k = 0; k < about->n_symbols; k++) {
        lt_name_tick(panel, y, (double)k, about->symbols[k]);
        for (size_t b = 0; b < t->n_bins && !is_thinned; b++) {
            const double share = t->bins[b].symbols[column][k];
            if (t->foresees && t->bins[b].n_stated)
                put_run(bars, lt_bin_edge(t, b), lt_bin_edge(t, b + 1), (double)k,
                        (double)k + share);
            else if (share > 0)
                LT_PUT(mark, lt_bin_from(t, b), (double)k);
        }
        for (size_t b = 0; b < t->n_bins && is_thinned; b++) {
            const double share = t->bins[b].symbols[column][k] / (double)t->bins[b].n_rows;
            put_step(t, mark, b, (double)k, (double)k + share);
        }
        if (is_thinned)
            lt_mark_gap(mark);
    }
}
