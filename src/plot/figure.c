#include "plot/figure.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_CHARACTERS = 44 };

/* Differences of values within this stay finite. */
static const double largest = 1e300;

uint32_t lt_colour(size_t number)
{
    static const uint32_t colours[LT_N_COLOURS] = {0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7,
                                                   0x56B4E9, 0xD55E00, 0xF0E442, 0x666666};
    return colours[number % LT_N_COLOURS];
}

/* ---- Text ---- */

/* The control characters, and the two that XML forbids. */
static bool is_unprintable(const unsigned char *c)
{
    return c[0] < ' ' || c[0] == 0x7F || (c[0] == 0xC2 && c[1] < 0xA0) ||
           (c[0] == 0xEF && c[1] == 0xBF && c[2] >= 0xBE);
}

const char *lt_shown_text(lt_arena *arena, const char *text)
{
    if (!text)
        return NULL;
    char shown[4 * (MOST_CHARACTERS + 1)];
    size_t used = 0;
    for (size_t count = 0; *text && count <= MOST_CHARACTERS; count++) {
        const size_t length = lt_character_length(text);
        const char *instead = count == MOST_CHARACTERS && text[lt_max(length, 1)]      ? "…"
                              : !length || is_unprintable((const unsigned char *)text) ? "\uFFFD"
                                                                                       : NULL;
        const size_t size = instead ? strlen(instead) : length;
        for (size_t i = 0; i < size; i++)
            shown[used++] = (instead ? instead : text)[i];
        text += lt_max(length, 1);
    }
    return lt_arena_string(arena, shown, used);
}

double lt_text_width(const char *text)
{
    double width = 0;
    for (const unsigned char *c = (const unsigned char *)text; c && *c; c++) {
        if (*c >= 0xE3)
            width += 12; /* mostly East Asian, and square */
        else if ((*c & 0xC0) != 0x80)
            width += strchr(" .,:;il[]()", *c) ? 3.5 : *c >= 'A' && *c <= 'Z' ? 8.5 : 6.7;
    }
    return width;
}

/* ---- Parts ---- */

lt_figure *lt_figure_create(size_t n_columns)
{
    lt_figure *figure = lt_alloc_zeroed(1, sizeof *figure);
    if (!figure)
        return NULL;
    figure->shown = (latens_figure){.n_columns = n_columns, .width = LT_FIGURE_WIDTH};
    for (size_t c = 0; c < n_columns; c++)
        figure->shown.widths[c] = 1 / (double)n_columns;
    return figure;
}

void latens_figure_destroy(latens_figure *figure)
{
    if (figure)
        lt_arena_free(&((lt_figure *)figure)->arena);
    lt_free(figure);
}

void lt_figure_note(lt_figure *figure, const char *format, ...)
{
    char sentence[200];
    va_list values;
    va_start(values, format);
    vsnprintf(sentence, sizeof sentence, format, values);
    va_end(values);
    const char *before = figure->shown.note;
    figure->shown.note = lt_arena_printf(&figure->arena, "%s%s%s", before ? before : "",
                                         before ? " " : "", sentence);
}

lt_plot_panel *lt_add_panel(lt_figure *figure, double height, const char *x_label,
                            const char *y_label)
{
    lt_plot_panel *panel = &figure->panels[figure->shown.n_panels++];
    panel->arena = &figure->arena;
    panel->shown =
        (latens_panel){.height = height,
                       .x = {lt_shown_text(panel->arena, x_label), .low = NAN, .high = NAN},
                       .y = {lt_shown_text(panel->arena, y_label), .low = NAN, .high = NAN},
                       .marks = panel->marks};
    if (lt_text_width(panel->shown.y.label) > height + 10) {
        panel->shown.title = panel->shown.y.label;
        panel->shown.y.label = NULL;
    }
    return panel;
}

latens_mark *lt_add_mark(lt_plot_panel *panel, latens_mark style, size_t most_rows)
{
    style.n_columns = style.kind == LATENS_MARK_BOXES ? 4 : style.kind == LATENS_MARK_BAND ? 3 : 2;
    style.opacity = style.opacity > 0 ? style.opacity : 1;
    style.label = lt_shown_text(panel->arena, style.label);
    style.values = LT_NEW(panel->arena, double, lt_times(most_rows, style.n_columns));
    latens_mark *mark = &panel->marks[panel->shown.n_marks++];
    *mark = style;
    return mark;
}

void lt_mark_row(latens_mark *mark, const double row[static 4])
{
    if (!mark->values)
        return;
    double *to = (double *)mark->values + mark->n_rows++ * mark->n_columns;
    for (size_t i = 0; i < mark->n_columns; i++)
        to[i] = isfinite(row[i]) ? fmin(fmax(row[i], -largest), largest) : row[i];
}

void lt_mark_gap(latens_mark *mark)
{
    if (mark->n_rows && !isnan(mark->values[(mark->n_rows - 1) * mark->n_columns]))
        LT_PUT(mark, NAN, NAN, NAN);
}

void lt_add_level(lt_plot_panel *panel, double y, const char *label)
{
    latens_mark *line = lt_add_mark(
        panel, (latens_mark){LATENS_MARK_LINE, label, LT_GREY, .size = 1, .dashed = true}, 2);
    LT_PUT(line, -INFINITY, y);
    LT_PUT(line, INFINITY, y);
}

void lt_name_axis(lt_plot_panel *panel, latens_axis *axis, size_t most_ticks)
{
    axis->scale = LATENS_SCALE_NAMES;
    axis->ticks = LT_NEW(panel->arena, double, most_ticks);
    axis->tick_labels = LT_NEW(panel->arena, const char *, most_ticks);
}

void lt_name_tick(lt_plot_panel *panel, latens_axis *axis, double place, const char *name)
{
    if (!axis->ticks || !axis->tick_labels)
        return;
    ((double *)axis->ticks)[axis->n_ticks] = place;
    ((const char **)axis->tick_labels)[axis->n_ticks++] = lt_shown_text(panel->arena, name);
}

/* ---- Fitting the axes ---- */

static bool is_x(const latens_mark *mark, size_t column)
{
    return column < (mark->kind == LATENS_MARK_BOXES ? 2 : 1);
}

static void fit_ends(lt_plot_panel *panel, latens_axis *axis)
{
    double low = fmin(axis->low, axis->high), high = fmax(axis->low, axis->high);
    for (const latens_mark *m = panel->marks; m < panel->marks + panel->shown.n_marks; m++) {
        for (size_t i = 0; i < m->n_rows * m->n_columns; i++) {
            if (is_x(m, i % m->n_columns) == (axis == &panel->shown.x) && isfinite(m->values[i])) {
                low = fmin(low, m->values[i]);
                high = fmax(high, m->values[i]);
            }
        }
    }
    if (isnan(low))
        low = high = 0;
    axis->low = isnan(axis->low) ? low - 0.05 * (high - low) : fmax(axis->low, -largest);
    axis->high = isnan(axis->high) ? high + 0.05 * (high - low) : fmin(axis->high, largest);
    const double least = fmax(1e-12 * fabs(axis->high), 1 / largest);
    if (axis->high - axis->low < least) {
        const double room = axis->scale == LATENS_SCALE_NUMBERS && high != 0
                                ? fmax(0.05 * fabs(high), least)
                                : fmax(1, least);
        axis->low -= room;
        axis->high += room;
    }
}

static void keep_within(lt_plot_panel *panel)
{
    for (latens_mark *m = panel->marks; m < panel->marks + panel->shown.n_marks; m++) {
        double *values = (double *)m->values;
        for (size_t i = 0; i < m->n_rows * m->n_columns; i++) {
            const latens_axis *axis = is_x(m, i % m->n_columns) ? &panel->shown.x : &panel->shown.y;
            if (!isnan(values[i]))
                values[i] = fmin(fmax(values[i], axis->low), axis->high);
        }
    }
}

static void drop_empty_marks(lt_plot_panel *panel)
{
    size_t count = 0;
    for (size_t i = 0; i < panel->shown.n_marks; i++) {
        if (panel->marks[i].n_rows)
            panel->marks[count++] = panel->marks[i];
    }
    panel->shown.n_marks = count;
}

latens_status lt_figure_finish(lt_figure *figure, latens_figure **result, latens_error *error)
{
    latens_figure *shown = &figure->shown;
    latens_panel *panels = LT_NEW(&figure->arena, latens_panel, shown->n_panels);
    for (size_t i = 0; i < shown->n_panels && !figure->arena.failed; i++) {
        lt_plot_panel *panel = &figure->panels[i];
        const size_t column = i % shown->n_columns;
        drop_empty_marks(panel);
        fit_ends(panel, &panel->shown.x);
        fit_ends(panel, &panel->shown.y);
        keep_within(panel);
        lt_choose_ticks(&panel->shown.x, shown->width * shown->widths[column] / 75, panel->arena);
        lt_choose_ticks(&panel->shown.y, panel->shown.height / 28, panel->arena);
        if (shown->shares_x[column] && i + shown->n_columns < shown->n_panels)
            panel->shown.x.label = NULL;
        panels[i] = panel->shown;
    }
    shown->panels = panels;
    *result = figure->arena.failed ? NULL : shown;
    if (*result)
        return LATENS_OK;
    latens_figure_destroy(shown);
    return lt_fail_memory(error);
}
