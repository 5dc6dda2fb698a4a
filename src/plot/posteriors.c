/* Pictures of conjugate priors and posteriors. */
#include "bayes/pair.h"
#include "plot/figure.h"

enum { MOST_UNKNOWNS = 12, CURVE_POINTS = 160 };

typedef struct span {
    double low, high;
} span;

static span middle_of(const lt_marginal *m, double tail)
{
    return (span){lt_marginal_quantile(m, (lt_tails){tail, 1 - tail}),
                  lt_marginal_quantile(m, (lt_tails){1 - tail, tail})};
}

/* All but the far tails, and no more than a few times the middle half where those are heavy. */
static span body_of(const lt_marginal *m)
{
    const span most = middle_of(m, 1e-4), half = middle_of(m, 0.25);
    const double reach = 5 * (half.high - half.low);
    return (span){fmax(most.low, half.low - reach), fmin(most.high, half.high + reach)};
}

/* A line, or as a band the area beneath it. Returns the greatest density away from the ends,
 * where it may be infinite. */
static double draw_density(lt_plot_panel *panel, latens_mark style, const lt_marginal *m, span over)
{
    latens_mark *mark = lt_add_mark(panel, style, CURVE_POINTS + 1);
    double highest = 0;
    for (size_t i = 0; i <= CURVE_POINTS && isfinite(over.high - over.low); i++) {
        const double share = fmin(fmax((double)i / CURVE_POINTS, 1e-6), 1 - 1e-6);
        const double x = over.low + (over.high - over.low) * share;
        const double density = fmax(exp(lt_marginal_log_density(m, x)), 0);
        LT_PUT(mark, x, style.kind == LATENS_MARK_BAND ? 0 : density, density);
        if (i && i < CURVE_POINTS && isfinite(density))
            highest = fmax(highest, density);
    }
    return highest;
}

/* The posteriors set the scale. The prior may widen it, as long as they stay easy to see. */
static span choose_span(const lt_marginal *prior, const lt_marginal *posteriors, size_t count)
{
    span all = {INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++) {
        const span own = body_of(&posteriors[i]);
        all = (span){fmin(all.low, own.low), fmax(all.high, own.high)};
    }
    if (prior) {
        const span own = body_of(prior);
        const double reach = all.high - all.low;
        all = (span){fmin(all.low, fmax(own.low, all.low - reach)),
                     fmax(all.high, fmin(own.high, all.high + reach))};
    }
    return all;
}

static void add_unknown(lt_figure *figure, const char *name, const lt_marginal *prior,
                        const lt_marginal *posteriors, const char *const *labels, size_t count)
{
    const bool is_first = !figure->shown.n_panels;
    lt_plot_panel *panel =
        lt_add_panel(figure, figure->shown.n_columns > 2 ? 130 : 200, name,
                     figure->shown.n_panels % figure->shown.n_columns ? NULL : "density");
    const span all = choose_span(prior, posteriors, count);
    double highest = 0;
    if (prior) {
        const latens_mark style = {LATENS_MARK_LINE, is_first ? "prior" : NULL, LT_GREY,
                                   .size = 1.4, .dashed = true};
        highest = draw_density(panel, style, prior, all);
    }
    double top = 0;
    for (size_t i = 0; i < count; i++) {
        const char *label = !is_first ? NULL : labels ? labels[i] : "posterior";
        const latens_mark line = {LATENS_MARK_LINE, label, lt_colour(i), .size = 1.8};
        const latens_mark area = {LATENS_MARK_BAND, is_first && count == 1 ? "95% interval" : NULL,
                                  lt_colour(i), .opacity = 0.2};
        const span inner = middle_of(&posteriors[i], (1 - LATENS_BAYES_LEVEL) / 2);
        top = fmax(top, draw_density(panel, line, &posteriors[i], body_of(&posteriors[i])));
        draw_density(panel, area, &posteriors[i],
                     (span){fmax(inner.low, all.low), fmin(inner.high, all.high)});
    }
    if (isfinite(all.high - all.low))
        panel->shown.x.low = all.low, panel->shown.x.high = all.high;
    panel->shown.y.low = 0;
    panel->shown.y.high = 1.06 * fmax(top, fmin(highest, 2 * top));
}

/* NULL for lack of memory. */
static lt_marginal *marginals_of(const latens_prior *prior, lt_arena *arena)
{
    lt_marginal *marginals = LT_NEW(arena, lt_marginal, prior->layout.n_components);
    double *work = LT_NEW(arena, double, prior->n_work);
    if (!marginals || !work)
        return NULL;
    prior->pair->core->marginals(prior, prior->state, marginals, work);
    return marginals;
}

static latens_status check_alike(const latens_prior *a, const latens_prior *b, latens_error *error)
{
    if (a->pair->core == b->pair->core && a->layout.n_components == b->layout.n_components)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT, "this %s and this %s have different unknowns",
                   a->pair->name, b->pair->name);
}

latens_status latens_plot_posteriors(const latens_prior *prior,
                                     const latens_prior *const *posteriors,
                                     const char *const *labels, size_t count,
                                     latens_figure **result, latens_error *error)
{
    *result = NULL;
    if (!count || count > LT_N_COLOURS)
        return lt_fail(error, LATENS_INPUT, "one picture takes 1 to %d posteriors, not %zu",
                       LT_N_COLOURS, count);
    for (size_t i = 0; i < count; i++) {
        if (check_alike(prior ? prior : posteriors[0], posteriors[i], error))
            return LATENS_INPUT;
    }
    const latens_prior_layout *layout = &posteriors[0]->layout;
    const size_t n = layout->n_components;
    lt_figure *figure = lt_figure_create(n == 4 ? 2 : lt_min(n, 3));
    if (!figure)
        return lt_fail_memory(error);
    figure->shown.width = n > 1 ? LT_FIGURE_WIDTH : 520;
    const lt_marginal *before = prior ? marginals_of(prior, &figure->arena) : NULL;
    const lt_marginal *after[LT_N_COLOURS];
    for (size_t i = 0; i < count; i++)
        after[i] = marginals_of(posteriors[i], &figure->arena);
    for (size_t k = 0; k < n && figure->shown.n_panels < MOST_UNKNOWNS && !figure->arena.failed;
         k++) {
        lt_marginal each[LT_N_COLOURS];
        for (size_t i = 0; i < count; i++)
            each[i] = after[i][k];
        if (each[0].kind != LT_MARGINAL_MOMENTS)
            add_unknown(figure, layout->components[k], before ? before + k : NULL, each, labels,
                        count);
    }
    if (figure->shown.n_panels < n)
        lt_figure_note(figure, "%zu of %zu unknowns.", figure->shown.n_panels, n);
    return lt_figure_finish(figure, result, error);
}
