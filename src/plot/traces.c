/* Pictures of samplers and searches. */
#include "numeric/select.h"
#include "plot/extremes.h"

#include <latens/diagnostics.h>
#include <string.h>

enum { TRACE_BINS = 250, HISTORY_BINS = 800, MOST_TRACED = 12, DENSITY_CELLS = 120 };

/* A line through values `step` apart, in at most so many bins. */
static void draw_trace(lt_plot_panel *panel, latens_mark style, const double *values, size_t step,
                       size_t count, size_t most_bins)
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

/* ---- Draws ---- */

typedef struct sample {
    const double *draws; /* of one parameter */
    size_t n_chains, n_draws, step;
} sample;

/* A Gaussian kernel over cells of the range, reflected at its ends so that no mass lies beyond. */
static void draw_density(lt_plot_panel *panel, const sample *s, size_t chain, lt_extremes range,
                         double bandwidth)
{
    const double width = (range.high - range.low) / DENSITY_CELLS;
    const double sd = fmax(bandwidth / width, 0.7);
    double counts[DENSITY_CELLS] = {0};
    for (size_t i = 0; i < s->n_draws; i++) {
        const double cell = (s->draws[(chain * s->n_draws + i) * s->step] - range.low) / width;
        counts[(size_t)fmin(fmax(cell, 0), DENSITY_CELLS - 1)]++;
    }
    latens_mark *line =
        lt_add_mark(panel, (latens_mark){LATENS_MARK_LINE, .colour = lt_colour(chain), .size = 1.2},
                    DENSITY_CELLS + 1);
    for (size_t i = 0; i <= DENSITY_CELLS; i++) {
        double sum = 0;
        for (size_t j = 0; j < DENSITY_CELLS; j++) {
            const double centre = (double)j + 0.5;
            const double images[] = {centre, -centre, 2 * DENSITY_CELLS - centre};
            for (size_t k = 0; k < LT_COUNT(images) && counts[j] > 0; k++)
                sum += counts[j] * exp(-0.5 * pow(((double)i - images[k]) / sd, 2));
        }
        LT_PUT(line, range.low + (double)i * width,
               sum / (sd * width * sqrt(2 * M_PI) * (double)s->n_draws));
    }
}

static void add_parameter(lt_figure *figure, const sample *s, const char *name, double rhat,
                          double ess)
{
    const size_t total = s->n_chains * s->n_draws;
    double *copy = lt_alloc(total, sizeof *copy);
    if (!copy) {
        figure->arena.failed = true;
        return;
    }
    lt_extremes range = {0};
    for (size_t i = 0; i < total; i++)
        lt_extremes_add(&range, copy[i] = s->draws[i * s->step], i);
    /* Silverman's rule, on the interquartile range. */
    const double spread = lt_select(copy, total, 3 * total / 4) - lt_select(copy, total, total / 4);
    const double bandwidth = 0.9 * spread / 1.349 * pow((double)s->n_draws, -0.2);
    lt_free(copy);
    const bool is_first = !figure->shown.n_panels;
    lt_plot_panel *trace = lt_add_panel(figure, 70, "draw", NULL);
    lt_plot_panel *density = lt_add_panel(figure, 70, NULL, NULL);
    trace->shown.title = lt_shown_text(trace->arena, name);
    trace->shown.x.low = 0;
    trace->shown.x.high = (double)s->n_draws;
    if (!isnan(rhat))
        density->shown.title =
            lt_arena_printf(density->arena, "R-hat %s, ESS %s", lt_shown_number(rhat, 3).chars,
                            lt_shown_number(ess, 0).chars);
    density->shown.y.low = 0;
    lt_name_axis(density, &density->shown.y, 0);
    for (size_t chain = 0; chain < lt_min(s->n_chains, LT_N_COLOURS); chain++) {
        const char *label = is_first ? lt_arena_printf(trace->arena, "chain %zu", chain) : NULL;
        const latens_mark style = {LATENS_MARK_LINE, label, lt_colour(chain), 0.7, .size = 0.7};
        draw_trace(trace, style, s->draws + chain * s->n_draws * s->step, s->step, s->n_draws,
                   TRACE_BINS);
        draw_density(density, s, chain, range, bandwidth);
    }
}

static bool moves(const sample *s)
{
    bool differs = false;
    for (size_t i = 0; i < s->n_chains * s->n_draws; i++) {
        if (!isfinite(s->draws[i * s->step]))
            return false;
        differs |= fabs(s->draws[i * s->step] - s->draws[0]) > 1e-300;
    }
    return differs;
}

/* Marks those with the highest R-hat, and returns how many there were to choose from. */
static size_t choose(sample all, const char *const *names, const double *rhat, bool *is_shown)
{
    size_t count = 0;
    for (size_t p = 0; p < all.step; p++, all.draws++)
        count += is_shown[p] = names[p] && moves(&all);
    if (count <= MOST_TRACED)
        return count;
    size_t worst[MOST_TRACED];
    for (size_t i = 0; i < MOST_TRACED; i++) {
        worst[i] = SIZE_MAX;
        for (size_t p = 0; p < all.step; p++) {
            if (is_shown[p] && (worst[i] == SIZE_MAX || rhat[p] > rhat[worst[i]]))
                worst[i] = p;
        }
        is_shown[worst[i]] = false;
    }
    memset(is_shown, 0, all.step * sizeof *is_shown);
    for (size_t i = 0; i < MOST_TRACED; i++)
        is_shown[worst[i]] = true;
    return count;
}

latens_status latens_plot_draws(const double *draws, size_t n_chains, size_t n_draws,
                                const char *const *names, size_t n_parameters,
                                latens_figure **result, latens_error *error)
{
    lt_figure *figure = lt_figure_create(2);
    *result = NULL;
    if (!figure)
        return lt_fail_memory(error);
    const latens_diagnostics found = {.rhat = LT_NEW(&figure->arena, double, n_parameters),
                                      .ess = LT_NEW(&figure->arena, double, n_parameters)};
    bool *is_shown = LT_NEW(&figure->arena, bool, n_parameters);
    latens_status status = figure->arena.failed ? lt_fail_memory(error)
                                                : latens_diagnose(draws, n_chains, n_draws,
                                                                  n_parameters, &found, error);
    if (status) {
        latens_figure_destroy(&figure->shown);
        return status;
    }
    figure->shown.widths[0] = 0.68;
    figure->shown.widths[1] = 0.32;
    figure->shown.shares_x[0] = true;
    sample s = {draws, n_chains, n_draws, n_parameters};
    const size_t count = choose(s, names, found.rhat, is_shown);
    for (size_t p = 0; p < n_parameters; p++, s.draws++) {
        if (is_shown[p])
            add_parameter(figure, &s, names[p], found.rhat[p], found.ess[p]);
    }
    if (!count) {
        lt_add_panel(figure, 70, "draw", NULL);
        lt_figure_note(figure, "No parameter moves.");
    }
    if (count > MOST_TRACED)
        lt_figure_note(figure, "The %d of %zu parameters with the highest R-hat.", MOST_TRACED,
                       count);
    if (n_chains > LT_N_COLOURS)
        lt_figure_note(figure, "The first %d of %zu chains.", LT_N_COLOURS, n_chains);
    return lt_figure_finish(figure, result, error);
}

/* ---- Searches ---- */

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
    draw_trace(panel, style, history, 1, count, HISTORY_BINS);
    if (count && isfinite(history[count - 1])) {
        const char *label = lt_arena_printf(panel->arena, "ends at %s",
                                            lt_shown_number(history[count - 1], 2).chars);
        LT_PUT(add_dots(panel, label, 0, 1), (double)(count - 1), history[count - 1]);
    }
    double *logs = LT_NEW(&figure->arena, double, count);
    for (size_t i = 0; logs && i < count; i++)
        logs[i] = log10(fabs(history[count - 1] - history[i]));
    panel = lt_add_panel(figure, 200, "update", "distance from the end, log10");
    draw_trace(panel, style, logs, 1, logs ? count : 0, HISTORY_BINS);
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
