/* Building a figure. A lack of memory makes later additions do nothing, and lt_figure_finish
 * reports it, so drawing is straight-line code. */
#ifndef LT_PLOT_FIGURE_H
#define LT_PLOT_FIGURE_H

#include "base/error.h"
#include "base/memory.h"
#include "base/number.h"

#include <latens/plot.h>
#include <math.h>

enum {
    LT_MOST_PANELS = 32,
    LT_MOST_MARKS = 40, /* in a panel */
    LT_N_COLOURS = 8,
    LT_INK = 0x262626,
    LT_GREY = 0x808080,
    LT_FIGURE_WIDTH = 800,
};

/* Okabe and Ito's colours, which the colour-blind can tell apart, with grey for their black. */
uint32_t lt_colour(size_t number);

/* An end of an axis that is left NaN follows the marks. */
typedef struct lt_plot_panel {
    latens_panel shown;
    latens_mark marks[LT_MOST_MARKS];
    lt_arena *arena;
} lt_plot_panel;

typedef struct lt_figure {
    latens_figure shown;
    lt_arena arena;
    lt_plot_panel panels[LT_MOST_PANELS];
} lt_figure;

/* NULL for lack of memory. */
lt_figure *lt_figure_create(size_t n_columns);
/* Fits the axes, and hands the figure over or frees it. */
latens_status lt_figure_finish(lt_figure *figure, latens_figure **result,
                               latens_error *error) LATENS_MUST_CHECK;
/* Adds a sentence to the note. */
void lt_figure_note(lt_figure *figure, const char *format, ...) LT_PRINTF(2, 3);

lt_plot_panel *lt_add_panel(lt_figure *figure, double height, const char *x_label,
                            const char *y_label);

/* Of `style`, the kind, label, colour, opacity (0 for opaque), size and dashes are read. */
latens_mark *lt_add_mark(lt_plot_panel *panel, latens_mark style, size_t most_rows);
/* Adds a row. An infinite value stands for the end of its axis. */
void lt_mark_row(latens_mark *mark, const double row[static 4]);
#define LT_PUT(mark, ...) lt_mark_row(mark, (const double[4]){__VA_ARGS__})
/* Ends a stretch of a line or band, if one is open. */
void lt_mark_gap(latens_mark *mark);
/* A thin line across the panel. */
void lt_add_level(lt_plot_panel *panel, double y, const char *label);

/* Makes an axis one of names, with room for so many, and adds one. */
void lt_name_axis(lt_plot_panel *panel, latens_axis *axis, size_t most_ticks);
void lt_name_tick(lt_plot_panel *panel, latens_axis *axis, double place, const char *name);

/* A copy that is fit to show: shortened, with U+FFFD for each control character or stray byte. */
const char *lt_shown_text(lt_arena *arena, const char *text);
/* About how wide such text is, in pixels. */
double lt_text_width(const char *text);

/* ---- ticks.c ---- */

/* With so many decimals, commas between thousands from 10,000 on, and a true minus sign. */
lt_number_text lt_shown_number(double value, int decimals);
/* Chooses about so many ticks between the axis' ends. */
void lt_choose_ticks(latens_axis *axis, double wanted, lt_arena *arena);

#endif
