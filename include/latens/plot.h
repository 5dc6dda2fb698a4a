/* Pictures of results. Each call describes one as a figure: panels of a few kinds of mark, already
 * thinned and coloured, which latens_figure_save writes as SVG and any toolkit can draw. */
#ifndef LATENS_PLOT_H
#define LATENS_PLOT_H

#include <latens/bayes.h>
#include <latens/graph.h>
#include <latens/hmm.h>
#include <latens/ssm_fit.h>

/* ---- Figures. All their text is UTF-8 without control characters, and NULL where absent. ---- */

typedef enum latens_mark_kind {
    LATENS_MARK_LINE,   /* x, y; a row of NaN is a gap */
    LATENS_MARK_POINTS, /* x, y */
    LATENS_MARK_BAND,   /* x, lower, upper; a row of NaN is a gap */
    LATENS_MARK_BOXES,  /* left, right, bottom, top */
    LATENS_MARK_TEXTS,  /* x, y: the left end of each */
} latens_mark_kind;

typedef struct latens_mark {
    latens_mark_kind kind;
    const char *label; /* for the panel's legend */
    uint32_t colour;   /* 0xRRGGBB */
    double opacity;
    double size; /* a line's width or a point's diameter, in pixels */
    bool dashed;
    size_t n_rows, n_columns;
    const double *values; /* (n_rows, n_columns), within the axes */
    const char *const *texts;
} latens_mark;

typedef enum latens_scale {
    LATENS_SCALE_NUMBERS,
    LATENS_SCALE_COUNTS, /* ticks are whole numbers */
    LATENS_SCALE_DATES,  /* days from 1970-01-01 */
    LATENS_SCALE_NAMES,  /* only its own ticks have a meaning */
} latens_scale;

typedef struct latens_axis {
    const char *label;
    latens_scale scale;
    double low, high;
    size_t n_ticks;
    const double *ticks;
    const char *const *tick_labels;
} latens_axis;

typedef struct latens_panel {
    const char *title;
    double height; /* in pixels */
    latens_axis x, y;
    const latens_mark *marks; /* from back to front */
    size_t n_marks;
} latens_panel;

/* Everything it points to is its own, and goes with latens_figure_destroy. */
typedef struct latens_figure {
    const char *note;           /* says what was thinned or left out */
    const latens_panel *panels; /* row by row */
    size_t n_panels, n_columns;
    double width;     /* in pixels */
    double widths[3]; /* each column's share of that */
    bool shares_x[3]; /* whether a column's panels have one x axis, labelled at the bottom */
} latens_figure;

LATENS_API void latens_figure_destroy(latens_figure *figure);
/* The caller frees *text with latens_free. */
LATENS_CALL latens_figure_to_svg(const latens_figure *figure, char **text, latens_error *error);
/* Writes SVG. The file is replaced whole or not at all. */
LATENS_CALL latens_figure_save(const latens_figure *figure, const char *path, latens_error *error);

/* ---- Timelines: data, and what was inferred at each row, in memory that does not grow ---- */

/* The share of probability in the bands of the command line and Python, for state-space models. */
#define LATENS_PLOT_LOWER 0.025
#define LATENS_PLOT_UPPER 0.975

/* Any of it may be left as zeros. */
typedef struct latens_timeline_spec {
    /* Finds its own columns in the data, and names their symbols. It must outlive the timeline.
     * Without one, every column is drawn. */
    const latens_hmm *model;
    const char *const *states; /* names; NULL for "0", "1", ... */
    size_t n_states;
    /* What the means are of. One is drawn over the data column that has its name, or else over one
     * that it lies close to, or else on its own. */
    const char *const *values;
    size_t n_values;
    const char *estimate; /* what the means are, for the legend: "smoothed mean" */
    double level;         /* of `lower` and `upper` */
    bool dated;           /* times count days from 1970-01-01 */
    const char *time;     /* their name */
    bool residuals;       /* the data should be standard normal, and is compared with that */
} latens_timeline_spec;

/* T rows. Each array may be NULL, and what is not finite is a gap. */
typedef struct latens_timeline_rows {
    latens_table data;            /* it gives T and the sequences, even without columns */
    const char *const *sequences; /* their names */
    bool continues;               /* the first is the last of the rows before */
    const double *times;          /* (T); unless they rise throughout, rows are counted instead */

    const double *probs; /* (T, n_states) */
    const int32_t *path; /* (T) states */
    const double *mean;  /* (T, n_values), like the next three */
    const double *lower, *upper;
    const double *sd;          /* gives a band where there is no `lower` */
    const double *ess;         /* (T) */
    const double *changes;     /* (T): the probability that a segment starts at the row */
    const int32_t *segments;   /* (T) */
    const double *run_lengths; /* (T) */
    /* For rows to come: as in latens_forecast, and read only with a model. */
    const double *symbol_probs;
    bool approximate; /* from particles, a simulated forecast or pruned runs; the note says so */
} latens_timeline_rows;

typedef struct latens_timeline latens_timeline;

LATENS_CALL latens_timeline_create(const latens_timeline_spec *spec, latens_timeline **timeline,
                                   latens_error *error);
LATENS_API void latens_timeline_destroy(latens_timeline *timeline);
/* How the rows are divided among calls makes no difference. After an error, only destroy it. */
LATENS_CALL latens_timeline_add(latens_timeline *timeline, const latens_timeline_rows *rows,
                                latens_error *error);
LATENS_CALL latens_timeline_plot(const latens_timeline *timeline, latens_figure **figure,
                                 latens_error *error);

/* The last rows of each sequence of `past`, and then its `future`, which has as many rows for each
 * and whose own `data` is not read but for n_rows. */
LATENS_CALL latens_plot_forecast(const latens_timeline_spec *spec, const latens_timeline_rows *past,
                                 const latens_timeline_rows *future, latens_figure **figure,
                                 latens_error *error);
/* How many of a sequence's last rows that shows. */
LATENS_API size_t latens_plot_forecast_past(size_t steps);

/* ---- Traces ---- */

/* Each chain's trace and density. `draws` is (n_chains, n_draws, n_parameters). A parameter that
 * never moves, or whose name is NULL, is left out. */
LATENS_CALL latens_plot_draws(const double *draws, size_t n_chains, size_t n_draws,
                              const char *const *names, size_t n_parameters, latens_figure **figure,
                              latens_error *error);
/* A fit's objective at the start and after each update, and what it still had to gain. */
LATENS_CALL latens_plot_history(const double *history, size_t count, latens_figure **figure,
                                latens_error *error);
/* The log-likelihood at which each start of a search ended. */
LATENS_CALL latens_plot_starts(const double *logliks, size_t count, bool exact,
                               latens_figure **figure, latens_error *error);
/* AIC and BIC against the number of states. */
LATENS_CALL latens_plot_criteria(const size_t *n_states, const double *aic, const double *bic,
                                 size_t count, latens_figure **figure, latens_error *error);
/* Of `best`, only the log-likelihood is read. */
LATENS_CALL latens_plot_profile(const latens_ssm_profiled *profile, latens_figure **figure,
                                latens_error *error);

/* ---- Distributions ---- */

/* A bar for each state of each target; `probs` is as latens_graph_marginals gives it. */
LATENS_CALL latens_plot_marginals(const latens_graph *graph, latens_graph_list targets,
                                  const double *probs, bool exact, latens_figure **figure,
                                  latens_error *error);
/* The density of each unknown under some posteriors of one family and size, named by `labels`
 * (NULL for "posterior"), against `prior` unless that is NULL. */
LATENS_CALL latens_plot_posteriors(const latens_prior *prior, const latens_prior *const *posteriors,
                                   const char *const *labels, size_t count, latens_figure **figure,
                                   latens_error *error);
/* Each group's posterior mean and 95% interval, in order of the first unknown's. */
LATENS_CALL latens_plot_groups(const latens_groups *groups, const char *const *names,
                               latens_figure **figure, latens_error *error);

#endif
