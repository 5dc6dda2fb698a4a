/* A graph's marginals as bars. */
#include "plot/figure.h"

enum { MOST_VARIABLES = 60, MOST_STATES = 8, COLUMN_BARS = 24, BAR_PIXELS = 17 };

typedef struct bars {
    const latens_graph *graph;
    const uint32_t *n_states;
    latens_graph_list targets;
    const double *probs; /* of the next target */
} bars;

static size_t variable_at(const bars *b, size_t target)
{
    return b->targets.variables ? b->targets.variables[target] : target;
}

/* Its bars, and the space after them. */
static double room_of(const bars *b, size_t target)
{
    return (double)lt_min(b->n_states[variable_at(b, target)], MOST_STATES) + 0.6;
}

/* Where there are too many states, the most probable are kept, in their order. */
static bool is_kept(const double *probs, size_t count, size_t k)
{
    size_t n_above = 0;
    for (size_t j = 0; count > MOST_STATES && j < count && n_above < MOST_STATES; j++)
        n_above += probs[j] > probs[k] || (probs[j] == probs[k] && j < k);
    return n_above < MOST_STATES - 1;
}

static void add_bar(lt_plot_panel *panel, double y, const char *variable, const char *state,
                    double prob)
{
    latens_mark *boxes = &panel->marks[0], *texts = &panel->marks[1];
    lt_name_tick(panel, &panel->shown.y, y,
                 variable ? lt_arena_printf(panel->arena, "%s = %s", variable, state) : state);
    if (isnan(prob))
        return;
    LT_PUT(boxes, 0, prob, y - 0.38, y + 0.38);
    if (texts->texts)
        ((const char **)texts->texts)[texts->n_rows] =
            prob > 0 && prob < 0.0005 ? "< 0.001"
            : prob < 1 && prob > 0.9995
                ? "> 0.999"
                : lt_shown_text(panel->arena, lt_shown_number(prob, 3).chars);
    LT_PUT(texts, prob + 0.02, y);
}

static void add_column(lt_figure *figure, bars *b, size_t first, size_t end, double room)
{
    lt_plot_panel *panel = lt_add_panel(figure, BAR_PIXELS * room, "probability", NULL);
    const size_t most = (end - first) * MOST_STATES;
    latens_axis *x = &panel->shown.x, *y = &panel->shown.y;
    x->low = 0, x->high = figure->shown.n_columns > 1 ? 1.3 : 1.15;
    y->low = 0, y->high = room;
    lt_name_axis(panel, x, 3);
    for (int half = 0; half <= 2; half++)
        lt_name_tick(panel, x, half / 2.0, lt_format_number(half / 2.0).chars);
    lt_name_axis(panel, y, most);
    lt_add_mark(panel, (latens_mark){LATENS_MARK_BOXES, .colour = lt_colour(0)}, most);
    lt_add_mark(panel, (latens_mark){LATENS_MARK_TEXTS, .colour = LT_INK}, most)->texts =
        LT_NEW(panel->arena, const char *, most);
    for (size_t i = first; i < end; room -= room_of(b, i++)) {
        const size_t v = variable_at(b, i), count = b->n_states[v];
        const char *name = latens_graph_variables(b->graph)[v];
        const char *const *states = latens_graph_states(b->graph, v);
        double at = room - 0.7, rest = 0;
        for (size_t k = 0; k < count; k++) {
            if (is_kept(b->probs, count, k))
                add_bar(panel, at--, name, states[k], b->probs[k]);
            else
                rest += b->probs[k];
        }
        if (count > MOST_STATES)
            add_bar(panel, at, NULL,
                    lt_arena_printf(panel->arena, "%zu others", count - MOST_STATES + 1), rest);
        b->probs += count;
    }
}

latens_status latens_plot_marginals(const latens_graph *graph, latens_graph_list targets,
                                    const double *probs, bool exact, latens_figure **result,
                                    latens_error *error)
{
    const latens_graph_spec spec = latens_graph_outline(graph);
    const size_t n_targets = targets.variables ? targets.count : spec.n_variables;
    const size_t count = lt_min(n_targets, MOST_VARIABLES);
    bars b = {graph, spec.n_states, targets, probs};
    double total = 0;
    *result = NULL;
    for (size_t i = 0; i < count; i++) {
        if (variable_at(&b, i) >= spec.n_variables)
            return lt_fail(error, LATENS_INPUT, "target %zu is not one of the %zu variables",
                           variable_at(&b, i), spec.n_variables);
        total += room_of(&b, i);
    }
    const size_t n_columns = total > 3 * COLUMN_BARS ? 3 : total > COLUMN_BARS ? 2 : 1;
    lt_figure *figure = lt_figure_create(n_columns);
    if (!figure)
        return lt_fail_memory(error);
    size_t ends[3] = {count, count, count};
    double room = 1, used = 0;
    for (size_t i = 0, c = 0; i < count; i++) {
        used += room_of(&b, i);
        room = fmax(room, used);
        if (used >= total / (double)n_columns && c + 1 < n_columns)
            ends[c++] = i + 1, used = 0;
    }
    figure->shown.width = n_columns > 1 ? 440 * (double)n_columns : 560;
    for (size_t c = 0; c < n_columns; c++)
        add_column(figure, &b, c ? ends[c - 1] : 0, ends[c], room);
    if (!exact)
        lt_figure_note(figure, "These probabilities are approximate.");
    if (count < n_targets)
        lt_figure_note(figure, "The first %zu of %zu variables; choose others as targets.", count,
                       n_targets);
    return lt_figure_finish(figure, result, error);
}
