/* What the offline and online changepoint jobs share. */
#ifndef LT_BAYES_CHANGES_H
#define LT_BAYES_CHANGES_H

#include "bayes/sweep.h"

latens_status lt_check_hazard(double hazard, latens_error *error) LATENS_MUST_CHECK;

/* The distribution of the number of changes. That of the rows up to t mixes, over where their last
 * segment starts, those of the rows before it with one change more. Terms below 1e-17 are left out.
 */
typedef struct lt_change_counter {
    struct lt_count_window *windows; /* for each row that a segment may start at */
    size_t n_rows;
    double *weights, *positions, *mixed;
    const double **sources;
    lt_arena arena;
} lt_change_counter;

/* Both return false when out of memory. Free the counter's arena afterwards. */
bool lt_counter_open(lt_change_counter *counter, size_t n_rows) LATENS_MUST_CHECK;
/* Takes the next row, given the log weight of a run for each row so far, or for the first alone.
 * Those before `first` are negligible, and not read. */
bool lt_counter_add(lt_change_counter *counter, const double *log_weights, size_t first,
                    size_t n_runs, double log_total) LATENS_MUST_CHECK;
/* Writes a probability for each row taken. */
void lt_counter_finish(const lt_change_counter *counter, double *probs);

#endif
