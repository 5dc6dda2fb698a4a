/* Pictures of a sampler's chains. */
#include "numeric/select.h"
#include "plot/extremes.h"

#include <latens/diagnostics.h>
#include <string.h>

enum { TRACE_BINS = 250, MOST_TRACED = 12, DENSITY_CELLS = 120 };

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
        lt_draw_trace(trace, style, s->draws + chain * s->n_draws * s->step, s->step, s->n_draws,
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
