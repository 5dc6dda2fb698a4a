/* A timeline as a figure: what goes in which panel. */
#include "bayes/marginal.h"
#include "plot/timeline.h"

#include <string.h>

enum { MOST_AS_POINTS = 400 };

double lt_bin_from(const latens_timeline *t, size_t bin)
{
    return t->has_times ? t->bins[bin].first_time : t->first_number + (double)(bin * t->bin_rows);
}

double lt_bin_to(const latens_timeline *t, size_t bin)
{
    return t->has_times ? t->bins[bin].last_time
                        : lt_bin_from(t, bin) + (double)(t->bins[bin].n_rows - 1);
}

double lt_bin_edge(const latens_timeline *t, size_t bin)
{
    if (bin && bin < t->n_bins)
        return (lt_bin_to(t, bin - 1) + lt_bin_from(t, bin)) / 2;
    if (!t->n_bins)
        return 0;
    const double first = lt_bin_from(t, 0), last = lt_bin_to(t, t->n_bins - 1);
    const double half = t->n_rows > 1 ? (last - first) / (double)(t->n_rows - 1) / 2 : 0.5;
    return bin ? last + half : first - half;
}

/* ---- Tracks ---- */

static bool has_track(const latens_timeline *t, size_t track)
{
    for (size_t b = 0; b < t->n_bins; b++) {
        if (t->bins[b].tracks[track].count)
            return true;
    }
    return false;
}

static bool breaks_before(const latens_timeline *t, size_t b)
{
    return !b || b == t->n_bins || (t->bins[b].starts && t->bin_rows == 1);
}

static bool stands_alone(const latens_timeline *t, size_t track, size_t b)
{
    return t->bins[b].tracks[track].count &&
           (breaks_before(t, b) || !t->bins[b - 1].tracks[track].count) &&
           (breaks_before(t, b + 1) || !t->bins[b + 1].tracks[track].count);
}

/* A line, with a point for a value between two gaps, which a line would not show. */
static void draw_line(const latens_timeline *t, lt_plot_panel *panel, size_t track,
                      latens_mark style)
{
    latens_mark *line = lt_add_mark(panel, style, 3 * t->n_bins);
    latens_mark *points = lt_add_mark(
        panel, (latens_mark){LATENS_MARK_POINTS, .colour = style.colour, .size = 3}, t->n_bins);
    for (size_t b = 0; b < t->n_bins; b++) {
        const lt_extremes *e = &t->bins[b].tracks[track];
        if (breaks_before(t, b))
            lt_mark_gap(line);
        lt_extremes_draw(e, line, lt_bin_from(t, b), lt_bin_to(t, b));
        if (stands_alone(t, track, b) && e->count == 1)
            LT_PUT(points, lt_bin_from(t, b), e->low);
    }
}

static void draw_data(const latens_timeline *t, lt_plot_panel *panel, size_t c, bool has_company)
{
    const char *label = has_company ? "data" : NULL;
    const size_t track = LT_TRACK_DATA + c;
    if (t->n_rows > (t->spec.residuals ? LT_MOST_BINS : MOST_AS_POINTS) ||
        !(has_company || t->spec.residuals)) {
        const latens_mark style = {LATENS_MARK_LINE, label, has_company ? 0x999999 : LT_INK,
                                   .size = t->n_rows > MOST_AS_POINTS ? 0.7 : 1.1};
        draw_line(t, panel, track, style);
        return;
    }
    const latens_mark style = {LATENS_MARK_POINTS, label, LT_INK,
                               .size = t->n_rows > 150 ? 2.4 : 3.6};
    latens_mark *points = lt_add_mark(panel, style, t->n_bins);
    for (size_t b = 0; b < t->n_bins; b++) {
        if (t->bins[b].tracks[track].count)
            LT_PUT(points, lt_bin_from(t, b), t->bins[b].tracks[track].low);
    }
}

static void draw_band(const latens_timeline *t, lt_plot_panel *panel, size_t v, bool is_labelled)
{
    const char *label = t->has_sd_band ? "± 2 sd" : "interval";
    if (!t->has_sd_band && t->spec.level > 0)
        label = lt_arena_printf(panel->arena, "%s%% interval",
                                lt_format_number(round(1e6 * t->spec.level) / 1e4).chars);
    const latens_mark style = {LATENS_MARK_BAND, is_labelled ? label : NULL, lt_colour(0),
                               .opacity = 0.25};
    latens_mark *band = lt_add_mark(panel, style, 3 * t->n_bins);
    for (size_t b = 0; b < t->n_bins; b++) {
        const lt_extremes *lower = &t->bins[b].tracks[LT_TRACK_LOWER + v];
        const lt_extremes *upper = &t->bins[b].tracks[LT_TRACK_UPPER + v];
        const double middle = (lt_bin_from(t, b) + lt_bin_to(t, b)) / 2;
        if (breaks_before(t, b) || !lower->count || !upper->count)
            lt_mark_gap(band);
        if (!lower->count || !upper->count)
            continue;
        const bool is_alone = stands_alone(t, LT_TRACK_LOWER + v, b);
        LT_PUT(band, is_alone ? lt_bin_edge(t, b) : middle, lower->low, upper->high);
        if (is_alone)
            LT_PUT(band, lt_bin_edge(t, b + 1), lower->low, upper->high);
    }
}

static void put_upright(latens_mark *line, double x, double bottom, double top)
{
    LT_PUT(line, x, bottom);
    LT_PUT(line, x, top);
    lt_mark_gap(line);
}

static void draw_segments(const latens_timeline *t, lt_plot_panel *panel, bool is_labelled)
{
    const latens_mark style = {LATENS_MARK_LINE, is_labelled ? "best segmentation" : NULL,
                               lt_colour(5), .size = 1, .dashed = true};
    latens_mark *lines = lt_add_mark(panel, style, 3 * t->n_bins);
    for (size_t b = 0; b < t->n_bins; b++) {
        const lt_extremes *e = &t->bins[b].tracks[LT_TRACK_SEGMENTS];
        const lt_extremes *before = b ? &t->bins[b - 1].tracks[LT_TRACK_SEGMENTS] : NULL;
        if ((e->high > e->low && e->high_row > e->low_row) || (before && e->low > before->high))
            put_upright(lines, lt_bin_from(t, b), -INFINITY, INFINITY);
    }
}

/* ---- Panels ---- */

static bool sets_sequences_apart(const latens_timeline *t)
{
    return t->n_sequences > 1 && t->n_sequences <= LT_MOST_SEQUENCES;
}

static lt_plot_panel *add_panel(const latens_timeline *t, lt_figure *figure, double height,
                                const char *label)
{
    const char *counted = t->foresees ? "steps ahead" : "row";
    lt_plot_panel *panel = lt_add_panel(figure, height,
                                        t->has_times              ? t->spec.time
                                        : sets_sequences_apart(t) ? "sequence"
                                                                  : counted,
                                        label);
    latens_axis *x = &panel->shown.x;
    x->low = lt_bin_edge(t, 0);
    x->high = lt_bin_edge(t, t->n_bins);
    x->scale = !t->has_times   ? LATENS_SCALE_COUNTS
               : t->spec.dated ? LATENS_SCALE_DATES
                               : LATENS_SCALE_NUMBERS;
    return panel;
}

static void set_sequences_apart(const latens_timeline *t, lt_plot_panel *panel)
{
    latens_mark *lines = lt_add_mark(
        panel, (latens_mark){LATENS_MARK_LINE, .colour = LT_INK, .size = 0.8}, 3 * t->n_sequences);
    for (size_t s = 1; s < t->n_sequences; s++)
        put_upright(lines, t->has_times ? t->borders[s] : (double)t->starts[s] - 0.5, -INFINITY,
                    INFINITY);
    if (t->has_times)
        return;
    lt_name_axis(panel, &panel->shown.x, t->n_sequences);
    for (size_t s = 0; s < t->n_sequences; s++) {
        const size_t end = s + 1 < t->n_sequences ? t->starts[s + 1] : t->n_rows;
        lt_name_tick(panel, &panel->shown.x, ((double)(t->starts[s] + end) - 1) / 2,
                     t->sequences[s]);
    }
}

static const char *value_name(const latens_timeline *t, size_t v)
{
    return t->spec.values[(t->first_value + v) % t->spec.n_values];
}

/* The squared distance of a value's means from a column, over the column's own variance. */
static double distance(const latens_timeline *t, size_t c, size_t v)
{
    double count = 0, centre = 0, spread = 0, apart = 0;
    for (const lt_bin *bin = t->bins; bin && bin < t->bins + t->n_bins; bin++) {
        const lt_extremes *data = &bin->tracks[LT_TRACK_DATA + c];
        const lt_extremes *mean = &bin->tracks[LT_TRACK_MEAN + v];
        if (!data->count || !mean->count)
            continue;
        const double y = data->sum / (double)data->count, step = y - centre;
        centre += step / ++count;
        spread += step * (y - centre);
        apart += pow(y - mean->sum / (double)mean->count, 2);
    }
    return spread > 0 ? apart / spread : INFINITY;
}

/* The value to draw over a column, or SIZE_MAX. */
static size_t partner_of(const latens_timeline *t, size_t c, const bool *is_taken)
{
    size_t best = SIZE_MAX;
    double least = 1.25;
    for (size_t v = 0; v < lt_min(t->spec.n_values, LT_MOST_VALUES); v++) {
        const double far = strcmp(value_name(t, v), t->columns[c].name) ? distance(t, c, v) : -1;
        if (!is_taken[v] && far < least)
            best = v, least = far;
    }
    return best;
}

/* Either may be SIZE_MAX. */
static void add_series(const latens_timeline *t, lt_figure *figure, size_t c, size_t v,
                       bool has_legend)
{
    const bool has_data = c != SIZE_MAX, has_value = v != SIZE_MAX;
    const bool is_first = !figure->shown.n_panels;
    const size_t n_symbols = has_data ? t->columns[c].n_symbols : 0;
    const char *name = has_data ? t->columns[c].name : value_name(t, v);
    lt_plot_panel *panel =
        add_panel(t, figure, fmax(is_first ? 170 : 110, 14 * (double)n_symbols), name);
    if (has_data)
        lt_shade_states(t, panel);
    if (has_value)
        draw_band(t, panel, v, has_legend);
    if (n_symbols)
        lt_draw_symbols(t, c, panel);
    else if (has_data)
        draw_data(t, panel, c, has_value);
    if (has_value) {
        const char *label =
            strcmp(name, value_name(t, v)) != 0 && strcmp(value_name(t, v), "mean") != 0
                ? lt_arena_printf(panel->arena, "%s of %s", t->spec.estimate, value_name(t, v))
                : t->spec.estimate;
        draw_line(t, panel, LT_TRACK_MEAN + v,
                  (latens_mark){LATENS_MARK_LINE, has_legend ? label : NULL, lt_colour(0),
                                .size = t->bin_rows > 1 ? 0.9 : 1.6});
    }
    draw_segments(t, panel, is_first);
}

static void add_states(const latens_timeline *t, lt_figure *figure)
{
    if (t->spec.n_states > LT_N_COLOURS)
        lt_map_states(t, add_panel(t, figure, 200, "state"));
    else if (t->has_probs || t->bin_rows > 1)
        lt_stack_states(t,
                        add_panel(t, figure, 80, t->has_probs ? "probability" : "share of rows"));
    else
        lt_stack_states(t, add_panel(t, figure, 30, "state"));
}

static void add_changes(const latens_timeline *t, lt_figure *figure)
{
    lt_plot_panel *panel = add_panel(t, figure, 80, "P(change)");
    panel->shown.y.low = 0;
    const latens_mark style = {LATENS_MARK_LINE, .colour = lt_colour(5),
                               .size = t->n_bins > 200 ? 1.2 : 2.5};
    latens_mark *spikes = lt_add_mark(panel, style, 3 * t->n_bins);
    double highest = 0;
    for (size_t b = 0; b < t->n_bins; b++)
        highest = fmax(highest, t->bins[b].tracks[LT_TRACK_CHANGES].high);
    panel->shown.y.high = highest > 0.5 ? 1 : fmax(1.05 * highest, 0.1);
    for (size_t b = 0; b < t->n_bins; b++) {
        const double prob = t->bins[b].tracks[LT_TRACK_CHANGES].high;
        if (prob > 0.002 * panel->shown.y.high)
            put_upright(spikes, lt_bin_from(t, b), 0, prob);
    }
}

static void add_beneath(const latens_timeline *t, lt_figure *figure, size_t track, const char *name)
{
    if (!has_track(t, track))
        return;
    lt_plot_panel *panel = add_panel(t, figure, 80, name);
    panel->shown.y.low = 0;
    draw_line(t, panel, track, (latens_mark){LATENS_MARK_LINE, .colour = lt_colour(2), .size = 1});
}

/* Each cell of residuals stands at the normal quantile of its middle rank. */
static void add_residuals(const latens_timeline *t, lt_figure *figure, size_t c)
{
    static const lt_marginal normal = {LT_MARGINAL_NORMAL, .b = 1};
    const lt_data_column *column = &t->columns[c];
    const double reach = lt_marginal_quantile(&normal, (lt_tails){0.975, 0.025});
    lt_plot_panel *panel = add_panel(t, figure, 170, column->name);
    draw_data(t, panel, c, false);
    lt_add_level(panel, reach, c ? NULL : "95% should lie within");
    lt_add_level(panel, -reach, NULL);
    panel = lt_add_panel(figure, 170, "normal quantile", "residual");
    latens_mark *line =
        lt_add_mark(panel, (latens_mark){LATENS_MARK_LINE, .colour = LT_GREY, .size = 1}, 2);
    latens_mark *points = lt_add_mark(
        panel, (latens_mark){LATENS_MARK_POINTS, .colour = lt_colour(0), .size = 3}, LT_RANK_CELLS);
    double total = 0, before = 0;
    for (size_t i = 0; i < LT_RANK_CELLS; i++)
        total += (double)column->ranks[i].count;
    for (const lt_extremes *cell = column->ranks; before < total; before += (double)cell++->count) {
        const double share = (before + (double)cell->count / 2) / total;
        if (cell->count)
            LT_PUT(points, lt_marginal_quantile(&normal, (lt_tails){share, 1 - share}),
                   cell->sum / (double)cell->count);
    }
    const double end = points->n_rows ? fmax(-points->values[0], reach) : reach;
    LT_PUT(line, -end, -end);
    LT_PUT(line, end, end);
}

static void add_all_series(const latens_timeline *t, lt_figure *figure, size_t n_columns)
{
    bool is_taken[LT_MOST_VALUES] = {0}, is_explained = false;
    for (size_t v = 0; v < LT_MOST_VALUES; v++)
        is_taken[v] = !has_track(t, LT_TRACK_MEAN + v);
    for (size_t c = 0; c < n_columns; c++) {
        const size_t v = t->columns[c].n_symbols ? SIZE_MAX : partner_of(t, c, is_taken);
        if (v != SIZE_MAX)
            is_taken[v] = true;
        add_series(t, figure, c, v, true);
        is_explained |= v != SIZE_MAX;
    }
    for (size_t v = 0; v < LT_MOST_VALUES; v++) {
        if (!is_taken[v])
            add_series(t, figure, SIZE_MAX, v, !is_explained);
        is_explained |= !is_taken[v];
    }
}

static void add_notes(const latens_timeline *t, lt_figure *figure)
{
    if (t->approximate)
        lt_figure_note(figure, "These figures are approximate: %s.",
                       t->foresees                   ? "the forecast is simulated"
                       : has_track(t, LT_TRACK_RUNS) ? "unlikely run lengths were dropped"
                                                     : "they come from particles");
    if (t->bin_rows > 1)
        lt_figure_note(figure, "%s rows, drawn %s at a time: lines keep the extremes%s.",
                       lt_shown_number((double)t->n_rows, 0).chars,
                       lt_shown_number((double)t->bin_rows, 0).chars,
                       t->spec.n_states ? ", and shares are averages" : "");
    if (t->n_sequences > 1 && !sets_sequences_apart(t))
        lt_figure_note(figure, "%s sequences lie end to end.",
                       lt_shown_number((double)t->n_sequences, 0).chars);
    if (t->n_left_out)
        lt_figure_note(figure, "The first %zu of %zu sequences.", t->n_sequences,
                       t->n_sequences + t->n_left_out);
    if (t->n_columns != SIZE_MAX && t->n_columns > LT_MOST_DATA)
        lt_figure_note(figure, "The first %d of %zu columns.", LT_MOST_DATA, t->n_columns);
    if (t->spec.n_values > LT_MOST_VALUES)
        lt_figure_note(figure, "%d of %zu values.", LT_MOST_VALUES, t->spec.n_values);
    if (t->lane_states > 1)
        lt_figure_note(figure, "Each lane adds up %zu states.", t->lane_states);
}

latens_status latens_timeline_plot(const latens_timeline *t, latens_figure **result,
                                   latens_error *error)
{
    const size_t n_columns = t->n_columns == SIZE_MAX ? 0 : lt_min(t->n_columns, LT_MOST_DATA);
    const bool compares = t->spec.residuals && n_columns;
    lt_figure *figure = lt_figure_create(compares ? 2 : 1);
    *result = NULL;
    if (!figure)
        return lt_fail_memory(error);
    figure->shown.shares_x[0] = true;
    if (compares) {
        figure->shown.widths[0] = 0.68;
        figure->shown.widths[1] = 0.32;
        for (size_t c = 0; c < n_columns; c++)
            add_residuals(t, figure, c);
    } else {
        add_all_series(t, figure, n_columns);
        if (t->spec.n_states) {
            add_states(t, figure);
            lt_explain_states(t, &figure->panels[t->foresees ? figure->shown.n_panels - 1 : 0]);
        }
        if (has_track(t, LT_TRACK_CHANGES))
            add_changes(t, figure);
        add_beneath(t, figure, LT_TRACK_RUNS, "run length");
        add_beneath(t, figure, LT_TRACK_ESS, "ESS");
    }
    if (!figure->shown.n_panels)
        add_panel(t, figure, 80, NULL);
    for (size_t i = 0; sets_sequences_apart(t) && i < figure->shown.n_panels; i += 1 + compares)
        set_sequences_apart(t, &figure->panels[i]);
    add_notes(t, figure);
    return lt_figure_finish(figure, result, error);
}
