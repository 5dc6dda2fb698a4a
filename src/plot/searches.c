/* Pictures of searches: their histories, starts, criteria and profiles. */
#include "plot/extremes.h"

enum { HISTORY_BINS = 800 };

static lt_plot_panel *only_panel(lt_figure *figure, const char *x_label, const char *y_label)
{
    figure->shown.width = 520;
    return lt_add_panel(figure, 220, x_label, y_label);
}

static latens_mark *add_dots(lt_plot_panel *panel, const char *label, size_t colour, size_t count)
{
    return lt_add_mark(
        panel, (latens_mark){LATENS_MARK_POINTS, label, lt_colour(colour), .size = 6}, count);
}

latens_status latens_plot_history(const double *history, size_t count, latens_figure **result,
                                  latens_error *error)
{
    lt_figure *figure = lt_figure_create(2);
    *result = NULL;
    if (!figure)
        return lt_fail_memory(error);
    const latens_mark style = {LATENS_MARK_LINE, .colour = lt_colour(0), .size = 1.6};
    lt_plot_panel *panel = lt_add_panel(figure, 200, "update", "objective");
    lt_draw_trace(panel, style, history, 1, count, HISTORY_BINS);
    if (count && isfinite(history[count - 1])) {
        const char *label = lt_arena_printf(panel->arena, "ends at %s",
                                            lt_shown_number(history[count - 1], 2).chars);
        LT_PUT(add_dots(panel, label, 0, 1), (double)(count - 1), history[count - 1]);
    }
    double *logs = LT_NEW(&figure->arena, double, count);
    for (size_t i = 0; logs && i < count; i++)
        logs[i] = log10(fabs(history[count - 1] - history[i]));
    panel = lt_add_panel(figure, 200, "update", "distance from the end, log10");
    lt_draw_trace(panel, style, logs, 1, logs ? count : 0, HISTORY_BINS);
    return lt_figure_finish(figure, result, error);
}

static void note_particles(lt_figure *figure)
{
    lt_figure_note(figure, "These figures are approximate: they come from particles.");
}

latens_status latens_plot_starts(const double *logliks, size_t count, bool exact,
                                 latens_figure **result, latens_error *error)
{
    lt_figure *figure = lt_figure_create(1);
    *result = NULL;
    if (!figure)
        return lt_fail_memory(error);
    lt_plot_panel *panel = only_panel(figure, "start", "log-likelihood at its end");
    panel->shown.x =
        (latens_axis){panel->shown.x.label, LATENS_SCALE_COUNTS, -0.5, .high = (double)count - 0.5};
    lt_extremes range = {0};
    for (size_t i = 0; i < count; i++)
        lt_extremes_add(&range, logliks[i], i);
    /* Differences far below 1 are rounding, and should look like none. */
    if (range.count)
        lt_add_level(panel, range.high - 1, "1 below the best");
    latens_mark *dots = add_dots(panel, NULL, 0, count);
    for (size_t i = 0; i < count; i++) {
        if (isfinite(logliks[i]))
            LT_PUT(dots, (double)i, logliks[i]);
    }
    if (!exact)
        note_particles(figure);
    if (range.count < count)
        lt_figure_note(figure, "%zu of %zu starts failed.", count - range.count, count);
    return lt_figure_finish(figure, result, error);
}

/* Dots joined by a line, without those that are not finite. */
static void draw_curve(lt_plot_panel *panel, const char *label, size_t colour, const double *x,
                       const double *y, size_t count)
{
    latens_mark *line = lt_add_mark(
        panel, (latens_mark){LATENS_MARK_LINE, .colour = lt_colour(colour), .size = 1.4}, count);
    latens_mark *dots = add_dots(panel, label, colour, count);
    for (size_t i = 0; i < count; i++) {
        if (isfinite(x[i]) && isfinite(y[i])) {
            LT_PUT(line, x[i], y[i]);
            LT_PUT(dots, x[i], y[i]);
        } else {
            lt_mark_gap(line);
        }
    }
}

latens_status latens_plot_criteria(const size_t *n_states, const double *aic, const double *bic,
                                   size_t count, latens_figure **result, latens_error *error)
{
    lt_figure *figure = lt_figure_create(1);
    *result = NULL;
    if (!figure)
        return lt_fail_memory(error);
    lt_plot_panel *panel = only_panel(figure, "states", "criterion (lower is better)");
    panel->shown.x.scale = LATENS_SCALE_COUNTS;
    double *x = LT_NEW(&figure->arena, double, count);
    for (size_t i = 0; x && i < count; i++)
        x[i] = (double)n_states[i];
    draw_curve(panel, "AIC", 0, x, aic, x ? count : 0);
    draw_curve(panel, "BIC", 1, x, bic, x ? count : 0);
    return lt_figure_finish(figure, result, error);
}

latens_status latens_plot_profile(const latens_ssm_profiled *profile, latens_figure **result,
                                  latens_error *error)
{
    lt_figure *figure = lt_figure_create(1);
    *result = NULL;
    if (!figure)
        return lt_fail_memory(error);
    const size_t count = profile->n_values;
    lt_plot_panel *panel = only_panel(figure, profile->name, "profile log-likelihood");
    if (!isnan(profile->lower) || !isnan(profile->upper)) {
        const latens_mark style = {LATENS_MARK_BOXES, "95% interval", lt_colour(0),
                                   .opacity = 0.15};
        LT_PUT(lt_add_mark(panel, style, 1), isnan(profile->lower) ? -INFINITY : profile->lower,
               isnan(profile->upper) ? INFINITY : profile->upper, -INFINITY, INFINITY);
    }
    if (isfinite(profile->best.loglik))
        lt_add_level(panel, profile->best.loglik, "maximum");
    latens_mark *bars = lt_add_mark(
        panel, (latens_mark){LATENS_MARK_LINE, "± 2 standard errors", LT_INK, .size = 1},
        3 * count);
    for (size_t i = 0; profile->loglik_se && i < count; i++) {
        if (profile->loglik_se[i] > 0 && isfinite(profile->logliks[i])) {
            LT_PUT(bars, profile->values[i], profile->logliks[i] - 2 * profile->loglik_se[i]);
            LT_PUT(bars, profile->values[i], profile->logliks[i] + 2 * profile->loglik_se[i]);
            lt_mark_gap(bars);
        }
    }
    if (bars->n_rows)
        note_particles(figure);
    draw_curve(panel, NULL, 0, profile->values, profile->logliks, count);
    return lt_figure_finish(figure, result, error);
}
