/* The intervals of many groups, by rank. */
#include "bayes/pair.h"
#include "plot/figure.h"

#include <stdlib.h>

enum { MOST_NAMED = 40, MOST_GROUPS = 400 };

typedef struct ranked {
    double mean;
    size_t group;
} ranked;

static int by_mean(const void *first, const void *second)
{
    const ranked *a = first, *b = second;
    const int order = (a->mean > b->mean) - (a->mean < b->mean);
    return order ? order : (a->group > b->group) - (a->group < b->group);
}

static void add_intervals(lt_figure *figure, const latens_groups *groups, const char *const *names,
                          const latens_bayes_summary *summary, const ranked *order, size_t k)
{
    const latens_prior_layout *layout = &groups->prior->layout;
    const size_t n = groups->n_groups, count = lt_min(n, MOST_GROUPS);
    const bool is_named = n <= MOST_NAMED;
    lt_plot_panel *panel = lt_add_panel(figure, is_named ? 16 * (double)n + 16 : 400,
                                        layout->components[k], is_named || k ? NULL : "rank");
    latens_axis *y = &panel->shown.y;
    y->scale = LATENS_SCALE_COUNTS;
    y->low = -1, y->high = (double)n;
    if (is_named)
        lt_name_axis(panel, y, n);
    const latens_mark line = {LATENS_MARK_LINE, k ? NULL : "95% interval", lt_colour(4),
                              .size = is_named ? 2 : 1};
    const latens_mark dot = {LATENS_MARK_POINTS, k ? NULL : "posterior mean", lt_colour(0),
                             .size = is_named ? 6 : 2.5};
    latens_mark *lines = lt_add_mark(panel, line, 3 * count),
                *dots = lt_add_mark(panel, dot, count);
    for (size_t i = 0; i < count; i++) {
        const size_t rank = count > 1 ? i * (n - 1) / (count - 1) : 0, g = order[rank].group;
        const size_t at = g * layout->n_components + k;
        if (is_named && !k)
            lt_name_tick(panel, y, (double)rank,
                         names ? names[g] : lt_format_number((double)g).chars);
        if (isfinite(summary->mean[at]))
            LT_PUT(dots, summary->mean[at], (double)rank);
        if (!isnan(summary->upper[at] - summary->lower[at])) {
            LT_PUT(lines, summary->lower[at], (double)rank);
            LT_PUT(lines, summary->upper[at], (double)rank);
            lt_mark_gap(lines);
        }
    }
}

latens_status latens_plot_groups(const latens_groups *groups, const char *const *names,
                                 latens_figure **result, latens_error *error)
{
    const size_t n = groups->n_groups, width = groups->prior->layout.n_components;
    lt_figure *figure = lt_figure_create(lt_min(width, 3));
    lt_arena arena = {0};
    const latens_bayes_summary summary = {
        LATENS_BAYES_LEVEL, .mean = LT_NEW(&arena, double, n *width),
        .lower = LT_NEW(&arena, double, n *width), .upper = LT_NEW(&arena, double, n *width)};
    ranked *order = LT_NEW(&arena, ranked, n);
    latens_status status = !figure || arena.failed
                               ? lt_fail_memory(error)
                               : latens_groups_summarize(groups, &summary, error);
    if (!status) {
        for (size_t g = 0; g < n; g++)
            order[g] = (ranked){fmax(summary.mean[g * width], -INFINITY), g};
        qsort(order, n, sizeof *order, by_mean);
        figure->shown.width = width > 1 ? LT_FIGURE_WIDTH : 560;
        for (size_t k = 0; k < figure->shown.n_columns; k++)
            add_intervals(figure, groups, names, &summary, order, k);
        if (n > MOST_GROUPS)
            lt_figure_note(figure, "%d of %zu groups, evenly by rank.", MOST_GROUPS, n);
        if (width > figure->shown.n_columns)
            lt_figure_note(figure, "The first %zu of %zu unknowns.", figure->shown.n_columns,
                           width);
    }
    lt_arena_free(&arena);
    *result = NULL;
    if (!status)
        return lt_figure_finish(figure, result, error);
    latens_figure_destroy(figure ? &figure->shown : NULL);
    return status;
}
