/* The recursion behind all changepoint results. Each *run* is a row at which the current segment
 * may have started, with the posterior of that segment and log weight = log p(rows before the
 * start, a start there) + log p(the segment's rows so far).
 *
 * Runs do not interact, except that a new one starts from the total of the others. So the rows are
 * taken a tile at a time: threads carry pieces of the older runs, each small enough for the first
 * cache, through the whole tile; then the few young runs go row by row. Weights stay in logs, so a
 * run that has become very unlikely can still recover.
 *
 * After a change, the runs from before it are as a rule too unlikely to alter any sum. Those that
 * provably stay so through a tile are *dormant*, and leap over it in one update. */
#ifndef LT_BAYES_SWEEP_H
#define LT_BAYES_SWEEP_H

#include "base/archive.h"
#include "bayes/kernels.h"
#include "bayes/statistics.h"

enum { LT_TILE_ROWS = 64 };

/* Runs this far below another in logs cannot change a sum. They are kept, but not added up. */
#define LT_LOST_IN_ROUNDING 60

/* A run's first fields; the core's follow. Adding its bonus to a run's log weight replaces the sum
 * over earlier segmentations by the best of them. */
enum { LT_RUN_LOG_WEIGHT, LT_RUN_START, LT_RUN_BONUS, LT_RUN_CORE };

/* What some runs come to after a row. Sums are weighted by exp(log weight - top), and the sums of
 * the tracked means follow. */
enum { LT_SUM_TOP, LT_SUM_WEIGHT, LT_SUM_START, LT_SUM_BEST, LT_SUM_BEST_START, LT_SUM_MEANS };

/* What all runs come to after a row. */
typedef struct lt_sweep_row {
    double log_total, log_best, growth; /* growth is this row's part of log_total */
    double best_start, mean_start;      /* rows from the start of the sweep */
    double log_newest;                  /* of the probability that a run started at this row */
} lt_sweep_row;

typedef struct lt_sweep_setup {
    const lt_bayes_rows *rows;
    size_t most_runs; /* a hint, for allocation */
    bool backward;    /* take the rows of each tile from the last */
    bool maximize;    /* without this every bonus is 0 */
    bool tracks;      /* whether means are wanted */
    /* A run starts with the total before it plus `log_odds`; or, given these, with entries[row]
     * and a best of best_entries[row] (NULL without `maximize`). None starts at -inf. */
    double log_odds;
    const double *entries, *best_entries;
    /* NULL, or room for each run's log weight after each row of a tile, `kept_stride` apart. The
     * places of dormant runs are left alone. */
    double *kept;
    size_t kept_stride;
} lt_sweep_setup;

typedef struct lt_sweep {
    lt_sweep_setup setup;
    const latens_prior *prior;
    const struct lt_pair_kernels *kernels;

    size_t n_rows, n_runs;
    size_t n_fields, stride;
    double *fields;
    double offset;              /* has been taken from every log weight */
    double log_total, log_best; /* after the last row, less the offset */

    double leader; /* the start of the best run then */

    /* The last tile, in the order taken. */
    lt_sweep_row results[LT_TILE_ROWS];
    double kept_totals[LT_TILE_ROWS]; /* log totals on the scale of `kept` */
    size_t n_dormant;                 /* the oldest runs */
    double *means;                    /* (LT_TILE_ROWS, n_tracked) */

    lt_block block;
    double peaks[LT_TILE_ROWS], log_coefficients[LT_TILE_ROWS];
    /* For each row of a tile, a log weight that some run reaches. */
    double floors[LT_TILE_ROWS];
    double rows_taken[LT_TILE_ROWS]; /* up to each row, without the missing ones */
    double *scouts;                  /* a copy of LT_MOST_LANES runs, from which to learn those */
    lt_summarizer summarizer;
    double *statistics; /* of the tile, if some run is dormant */
    double *fresh;      /* the core's fields of a new run */
    double *terms, *sums, *leap_work;
    size_t n_terms, terms_capacity, sum_size;
    lt_arena arena, storage; /* storage holds what grows with the runs */
} lt_sweep;

/* Close it after a failure too. */
latens_status lt_sweep_open(lt_sweep *sweep, const lt_sweep_setup *setup,
                            latens_error *error) LATENS_MUST_CHECK;
void lt_sweep_close(lt_sweep *sweep);

/* Takes rows first to first + count - 1 of the data, at most LT_TILE_ROWS. */
latens_status lt_sweep_advance(lt_sweep *sweep, size_t first, size_t count,
                               latens_error *error) LATENS_MUST_CHECK;

/* Writes the runs between two tiles, or reads them into a sweep that has just been opened. */
void lt_sweep_archive(lt_archive *archive, lt_sweep *sweep, size_t most_runs);
/* For that: gives such a sweep so many runs of no weight. False for lack of memory. */
bool lt_sweep_make_runs(lt_sweep *sweep, size_t n_runs);

/* Keeps the `keep` most probable runs and scales them up to the same total. `work` holds a number
 * for each run. Returns the share of probability dropped. */
double lt_sweep_prune(lt_sweep *sweep, size_t keep, double *work);

struct lt_sweep_kernels {
    /* Makes run `at` fresh, with these first fields, in a vector of runs that has been set. */
    void (*start)(const lt_sweep *sweep, size_t at, const double first_fields[LT_RUN_CORE]);
    /* Takes runs first to first + count - 1, at most LT_BLOCK_ROWS, through row i of the tile. */
    void (*advance)(const lt_sweep *sweep, size_t first, size_t count, size_t i, double *sums,
                    double *work);
    /* Takes the scouts through the tile, to set the floors. */
    void (*scout)(lt_sweep *sweep, double *work);
    /* The largest log weight of those runs, each with as much of its bonus as is above the least.
     */
    double (*top_weight)(const lt_sweep *sweep, size_t first, size_t count, double least_bonus);
    /* Merges n sums, `stride` apart, into the first. */
    void (*merge)(size_t n, size_t stride, size_t n_means, double *sums);
    /* Lists the weights exp(log_weights - log_total) whose logs reach `log_least`, and where they
     * are. */
    size_t (*select)(size_t n, const double *log_weights, double log_total, double log_least,
                     double *weights, double *positions);
    /* out[0..LT_MIX_WIDTH) = sum_i weights[i] sources[i][0..LT_MIX_WIDTH). */
    void (*mix)(size_t n, const double *weights, const double *const *sources, double *out);
};
LT_DECLARE_KERNELS(struct lt_sweep_kernels, lt_sweep_kernels);

enum { LT_MIX_WIDTH = 32 };

#endif
