/* A figure as SVG. Paths are in whole tenths of a pixel, each point relative to the last. */
#include "base/text.h"
#include "formats/file.h"
#include "plot/figure.h"

#include <stdio.h>
#include <string.h>

enum { MARGIN = 12, LINE = 17, TICK = 4, SWATCH = 16, FINE = 10 };

typedef struct frame {
    lt_text *out;
    const latens_panel *panel;
    double left, top, width;
    long x, y; /* the pen */
} frame;

static lt_number_text pixels(double value)
{
    return lt_format_number(round(value * FINE) / FINE);
}

static void add(lt_text *out, const char *chars)
{
    lt_text_add(out, chars, strlen(chars));
}

static void add_text(lt_text *out, double x, double y, const char *attributes, const char *text)
{
    if (!text)
        return;
    lt_text_printf(out, "<text x=\"%s\" y=\"%s\"%s>", pixels(x).chars, pixels(y).chars, attributes);
    for (; *text; text++)
        add(out, *text == '&'   ? "&amp;"
                 : *text == '<' ? "&lt;"
                 : *text == '>' ? "&gt;"
                                : (char[]){*text, 0});
    add(out, "</text>\n");
}

static double x_of(const frame *f, double value)
{
    const latens_axis *axis = &f->panel->x;
    return f->left + (value - axis->low) / (axis->high - axis->low) * f->width;
}

static double y_of(const frame *f, double value)
{
    const latens_axis *axis = &f->panel->y;
    return f->top + (axis->high - value) / (axis->high - axis->low) * f->panel->height;
}

/* ---- Marks ---- */

static void move(frame *f, double x, double y)
{
    f->x = lround(x * FINE);
    f->y = lround(y * FINE);
    lt_text_printf(f->out, "M%ld %ld", f->x, f->y);
}

static void draw(frame *f, double x, double y)
{
    const long dx = lround(x * FINE) - f->x, dy = lround(y * FINE) - f->y;
    if (dx && dy)
        lt_text_printf(f->out, "l%ld%s%ld", dx, dy < 0 ? "" : " ", dy);
    else
        lt_text_printf(f->out, "%c%ld", dy ? 'v' : 'h', dx + dy);
    f->x += dx;
    f->y += dy;
}

static void box(frame *f, double left, double right, double bottom, double top)
{
    move(f, left, bottom);
    draw(f, right, bottom);
    draw(f, right, top);
    draw(f, left, top);
    add(f->out, "z");
}

static void begin_path(lt_text *out, const latens_mark *mark, const char *class)
{
    lt_text_printf(out, "<path class=\"%s\" transform=\"scale(.1)\" ", class);
    if (mark->kind == LATENS_MARK_BAND || mark->kind == LATENS_MARK_BOXES)
        lt_text_printf(out, "fill=\"#%06x\"", mark->colour);
    else
        lt_text_printf(out, "fill=\"none\" stroke=\"#%06x\" stroke-width=\"%ld\"%s", mark->colour,
                       lround(mark->size * FINE), mark->dashed ? " stroke-dasharray=\"40\"" : "");
    if (mark->opacity < 1)
        lt_text_printf(out, " opacity=\"%s\"", lt_format_number(mark->opacity).chars);
    add(out, " d=\"");
}

static void end_path(lt_text *out)
{
    add(out, "\"/>\n");
}

/* Goes through one column of `count` rows, `step` numbers apart, skipping the middle of level runs.
 */
static void follow(frame *f, const double *row, ptrdiff_t step, size_t count, size_t column)
{
    for (size_t i = 0; i < count; i++, row += i < count ? step : 0) {
        const double y = y_of(f, row[column]);
        if (!i || i + 1 == count || lround(y * FINE) != f->y ||
            lround(y_of(f, (row + step)[column]) * FINE) != f->y)
            draw(f, x_of(f, row[0]), y);
    }
}

static void add_stretches(frame *f, const latens_mark *mark)
{
    const size_t width = mark->n_columns;
    for (size_t first = 0, end; first < mark->n_rows; first = end + 1) {
        for (end = first; end < mark->n_rows && !isnan(mark->values[end * width]);)
            end++;
        if (end == first)
            continue;
        const double *row = mark->values + first * width;
        move(f, x_of(f, row[0]), y_of(f, row[1]));
        follow(f, row, (ptrdiff_t)width, end - first, 1);
        if (mark->kind == LATENS_MARK_BAND) {
            follow(f, mark->values + (end - 1) * width, -(ptrdiff_t)width, end - first, 2);
            add(f->out, "z");
        }
    }
}

static void add_mark(frame *f, const latens_mark *mark)
{
    static const char *const classes[] = {"line", "points", "band", "boxes"};
    const double *row = mark->values;
    if (mark->kind == LATENS_MARK_TEXTS) {
        for (size_t i = 0; i < mark->n_rows; i++, row += 2)
            add_text(f->out, x_of(f, row[0]), y_of(f, row[1]) + 4, "", mark->texts[i]);
        return;
    }
    begin_path(f->out, mark, classes[mark->kind]);
    if (mark->kind == LATENS_MARK_LINE || mark->kind == LATENS_MARK_BAND)
        add_stretches(f, mark);
    for (size_t i = 0; mark->kind == LATENS_MARK_POINTS && i < mark->n_rows; i++, row += 2) {
        move(f, x_of(f, row[0]), y_of(f, row[1]));
        add(f->out, "h0");
    }
    for (size_t i = 0; mark->kind == LATENS_MARK_BOXES && i < mark->n_rows; i++, row += 4)
        box(f, x_of(f, row[0]), x_of(f, row[1]), y_of(f, row[2]), y_of(f, row[3]));
    end_path(f->out);
}

/* ---- Around a panel ---- */

static void add_swatch(frame *f, const latens_mark *mark, double x, double y)
{
    begin_path(f->out, mark, "key");
    if (mark->kind == LATENS_MARK_BAND || mark->kind == LATENS_MARK_BOXES) {
        box(f, x, x + SWATCH, y + 5, y - 5);
    } else {
        const double inset = mark->kind == LATENS_MARK_POINTS ? SWATCH / 2.0 : 0;
        move(f, x + inset, y);
        draw(f, x + SWATCH - inset, y);
    }
    end_path(f->out);
}

/* The title and the legend flow in lines from `top`. Returns their height; writes if f->out. */
static double add_heading(frame *f, double top)
{
    const latens_panel *panel = f->panel;
    double x = panel->title ? 1.1 * lt_text_width(panel->title) + 20 : 0, y = top + LINE / 2.0;
    if (f->out)
        add_text(f->out, f->left, y + 4, " font-weight=\"bold\"", panel->title);
    for (const latens_mark *mark = panel->marks; mark < panel->marks + panel->n_marks; mark++) {
        if (!mark->label)
            continue;
        const double width = SWATCH + 5 + lt_text_width(mark->label);
        if (x > 0 && x + width > f->width)
            x = 0, y += LINE;
        if (f->out) {
            add_swatch(f, mark, f->left + x, y);
            add_text(f->out, f->left + x + SWATCH + 5, y + 4, "", mark->label);
        }
        x += width + 14;
    }
    return x > 0 ? y - top + LINE / 2.0 + 4 : 0;
}

static double widest_tick(const latens_axis *axis)
{
    double width = 0;
    for (size_t i = 0; i < axis->n_ticks; i++)
        width = fmax(width, lt_text_width(axis->tick_labels[i]));
    return width;
}

static void add_axes(frame *f, double gutter, bool labels_x)
{
    static const char *const middle = " text-anchor=\"middle\"";
    const latens_axis *x = &f->panel->x, *y = &f->panel->y;
    const double bottom = f->top + f->panel->height;
    begin_path(f->out, &(latens_mark){.colour = LT_INK, .opacity = 1, .size = 0.8}, "axes");
    move(f, f->left, f->top);
    draw(f, f->left, bottom);
    draw(f, f->left + f->width, bottom);
    for (size_t i = 0; i < x->n_ticks; i++) {
        move(f, x_of(f, x->ticks[i]), bottom);
        draw(f, x_of(f, x->ticks[i]), bottom + TICK);
    }
    for (size_t i = 0; i < y->n_ticks; i++) {
        move(f, f->left, y_of(f, y->ticks[i]));
        draw(f, f->left - TICK, y_of(f, y->ticks[i]));
    }
    end_path(f->out);
    add(f->out, "<g class=\"x\" text-anchor=\"middle\">\n");
    double free_from = -INFINITY;
    for (size_t i = 0; labels_x && i < x->n_ticks; i++) {
        const double at = x_of(f, x->ticks[i]), half = lt_text_width(x->tick_labels[i]) / 2;
        if (at - half < free_from || at + half > f->left + f->width + 2 * MARGIN)
            continue;
        add_text(f->out, at, bottom + LINE, "", x->tick_labels[i]);
        free_from = at + half + 6;
    }
    add(f->out, "</g>\n<g class=\"y\" text-anchor=\"end\">\n");
    for (size_t i = 0; i < y->n_ticks; i++)
        add_text(f->out, f->left - TICK - 3, y_of(f, y->ticks[i]) + 4, "", y->tick_labels[i]);
    add(f->out, "</g>\n");
    add_text(f->out, f->left + f->width / 2, bottom + 2 * LINE, middle, x->label);
    add_text(f->out, -(f->top + f->panel->height / 2), f->left - gutter + 10,
             " transform=\"rotate(-90)\" text-anchor=\"middle\"", y->label);
}

/* ---- The page ---- */

/* The room left of a column's panels. */
static double gutter_of(const latens_figure *figure, size_t column)
{
    double ticks = 0, label = 0;
    for (size_t i = column; i < figure->n_panels; i += figure->n_columns) {
        ticks = fmax(ticks, widest_tick(&figure->panels[i].y));
        label = figure->panels[i].y.label ? LINE + 2 : label;
    }
    return ticks + label + TICK + 3;
}

/* Returns the bottom of the row of panels that starts with `first`. */
static double add_row(lt_text *out, const latens_figure *figure, size_t first, double top)
{
    const size_t count = lt_min(figure->n_columns, figure->n_panels - first);
    frame frames[LT_COUNT(figure->widths)];
    double left = MARGIN, heading = 0, bottom = top;
    for (size_t c = 0; c < count; c++) {
        const double width = (figure->width - MARGIN) * figure->widths[c];
        const double gutter = gutter_of(figure, c);
        frames[c] = (frame){.panel = &figure->panels[first + c],
                            .left = left + gutter,
                            .width = fmax(width - gutter - 2 * MARGIN, MARGIN)};
        heading = fmax(heading, add_heading(&frames[c], top));
        left += width;
    }
    for (size_t c = 0; c < count; c++) {
        frame *f = &frames[c];
        const bool labels_x =
            !figure->shares_x[c] || first + c + figure->n_columns >= figure->n_panels;
        f->out = out;
        f->top = top + heading;
        add(out, "<g class=\"panel\">\n");
        for (size_t i = 0; i < f->panel->n_marks; i++)
            add_mark(f, &f->panel->marks[i]);
        add_axes(f, gutter_of(figure, c), labels_x);
        add_heading(f, top);
        add(out, "</g>\n");
        bottom = fmax(bottom, f->top + f->panel->height + MARGIN + 2 +
                                  LINE * (labels_x + (f->panel->x.label != NULL)));
    }
    return bottom;
}

/* Breaks the note between words, and returns its bottom. */
static double add_note(lt_text *out, const latens_figure *figure, double top)
{
    const size_t most = (size_t)(figure->width / 5.8);
    for (const char *rest = figure->note; rest && *rest; top += LINE) {
        char line[256];
        size_t length = lt_min(strlen(rest), lt_min(most, sizeof line - 1));
        while (length > 1 && rest[length] && rest[length] != ' ')
            length--;
        snprintf(line, sizeof line, "%.*s", (int)length, rest);
        add_text(out, MARGIN, top + 6, " font-size=\"11\" fill=\"#595959\"", line);
        rest += length + (rest[length] == ' ');
    }
    return top;
}

latens_status latens_figure_to_svg(const latens_figure *figure, char **text, latens_error *error)
{
    lt_text body = {0}, page = {0};
    double bottom = MARGIN;
    for (size_t first = 0; first < figure->n_panels; first += figure->n_columns)
        bottom = add_row(&body, figure, first, bottom);
    const long width = lround(figure->width), height = lround(add_note(&body, figure, bottom));
    lt_text_printf(&page,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%ld\" height=\"%ld\" "
                   "viewBox=\"0 0 %ld %ld\" font-family=\"Helvetica, Arial, sans-serif\" "
                   "font-size=\"12\" fill=\"#%06x\" stroke-linecap=\"round\" "
                   "stroke-linejoin=\"round\">\n"
                   "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                   width, height, width, height, LT_INK);
    add(&page, body.chars ? body.chars : "");
    add(&page, "</svg>\n");
    page.failed |= body.failed;
    lt_free(body.chars);
    return lt_text_finish(&page, text, error);
}

latens_status latens_figure_save(const latens_figure *figure, const char *path, latens_error *error)
{
    char *text = NULL;
    latens_status status = latens_figure_to_svg(figure, &text, error);
    return status ? status : lt_write_and_free(path, text, error);
}
