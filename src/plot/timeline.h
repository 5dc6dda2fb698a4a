/* Inside a timeline. Rows fall into bins of equal length, and when the bins run out, each two
 * become one. A bin keeps the extremes of each track, and the sums of each share. */
#ifndef LT_PLOT_TIMELINE_H
#define LT_PLOT_TIMELINE_H

#include "plot/extremes.h"

enum {
    LT_MOST_BINS = 1600,
    LT_MOST_DATA = 4, /* columns that are drawn */
    LT_MOST_VALUES = 6,
    LT_MOST_SYMBOLS = 20,   /* of a column; the last stands for all the rest */
    LT_STATE_LANES = 40,    /* more states share lanes with their neighbours */
    LT_MOST_SEQUENCES = 24, /* that are set apart */
    LT_RANK_CELLS = 320,    /* of equal width, for the quantiles of residuals */
    LT_RANK_REACH = 8,
};

enum {
    LT_TRACK_DATA = 0,
    LT_TRACK_MEAN = LT_TRACK_DATA + LT_MOST_DATA,
    LT_TRACK_LOWER = LT_TRACK_MEAN + LT_MOST_VALUES,
    LT_TRACK_UPPER = LT_TRACK_LOWER + LT_MOST_VALUES,
    LT_TRACK_ESS = LT_TRACK_UPPER + LT_MOST_VALUES,
    LT_TRACK_CHANGES,
    LT_TRACK_SEGMENTS,
    LT_TRACK_RUNS,
    LT_N_TRACKS,
};

typedef struct lt_bin {
    double first_time, last_time;
    bool starts;             /* a sequence, at its first row */
    size_t n_rows, n_stated; /* all, and those whose states are known */
    lt_extremes tracks[LT_N_TRACKS];
    double probs[LT_STATE_LANES];
    size_t leads[LT_N_COLOURS]; /* rows at which each state is the most probable */
    double symbols[LT_MOST_DATA][LT_MOST_SYMBOLS]; /* rows with each, or expected to */
} lt_bin;

typedef struct lt_data_column {
    const char *name;
    const char *symbols[LT_MOST_SYMBOLS];
    size_t n_symbols; /* 0 for numbers */
    lt_extremes ranks[LT_RANK_CELLS];
} lt_data_column;

struct latens_timeline {
    latens_timeline_spec spec; /* with its own copies of the names that are shown */
    lt_arena arena;
    size_t n_columns; /* drawn or not; SIZE_MAX until rows with data come */
    lt_data_column columns[LT_MOST_DATA];
    size_t lane_states, n_lanes;
    size_t first_value; /* of those shown */

    size_t n_rows, bin_rows, n_bins;
    lt_bin *bins;
    size_t capacity;
    bool has_times, has_probs, has_sd_band, approximate;
    double last_time;
    size_t n_sequences, last_start, starts[LT_MOST_SEQUENCES];
    const char *sequences[LT_MOST_SEQUENCES];
    double borders[LT_MOST_SEQUENCES]; /* the times at which they meet those before */

    /* Of a forecast. */
    bool foresees;
    double first_number; /* of the first row, where the last that was seen is 0 */
    size_t n_left_out;   /* sequences */
};

/* ---- Drawing ---- */

/* Where a bin's first and last rows lie, and where it meets the bin before (of n_bins + 1). */
double lt_bin_from(const latens_timeline *timeline, size_t bin);
double lt_bin_to(const latens_timeline *timeline, size_t bin);
double lt_bin_edge(const latens_timeline *timeline, size_t bin);

/* timeline_states.c */
/* Names the colours of the states in the panel's legend. */
void lt_explain_states(const latens_timeline *timeline, lt_plot_panel *panel);
void lt_shade_states(const latens_timeline *timeline, lt_plot_panel *panel);
void lt_stack_states(const latens_timeline *timeline, lt_plot_panel *panel);
void lt_map_states(const latens_timeline *timeline, lt_plot_panel *panel);
void lt_draw_symbols(const latens_timeline *timeline, size_t column, lt_plot_panel *panel);

#endif
