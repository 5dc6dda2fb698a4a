/* The Kalman filter in square-root array form (Morf and Kailath 1975).
 *
 * Given the rows so far, the history is mean + S z for standard normals z. The next row's
 * observations, history and reports are linear in z and in new normals; reducing that array to a
 * triangle gives the innovations' factor, the gain and the next S at once. Nothing is inverted and
 * no variance is subtracted, so covariances may be singular or differ by many orders. Carrying z
 * itself along as further rows gives what smoothing needs:
 *
 *     z at the row before = its mean + G z + W w,   for normals w that no later row depends on.
 *
 * The observations' pivots alone already leave an S, only a wider one. So unless it is smoothing,
 * the filter lets S widen for some rows before it reduces the rest.
 *
 * While the map and the missing cells stay the same, S comes to rest, and only the mean moves. */
#ifndef LT_SSM_EXACT_KALMAN_H
#define LT_SSM_EXACT_KALMAN_H

#include "ssm/exact/system.h"
#include "ssm/job.h"

typedef struct lt_kalman {
    const lt_ssm_job *job;
    lt_system system;
    size_t n_rows; /* of the array: the system's outputs, and then z when smoothing */

    double *mean;
    lt_matrix triangle;       /* a column for each observation, and then S */
    size_t width, most_width; /* S's columns; as many as its rows when it is a triangle */
    lt_matrix array;          /* its rows of z hold W */
    size_t n_columns;
    bool moved; /* the triangle was worked out for the latest row */
    double loglik, increment;

    double *earlier_mean;
    lt_matrix earlier_triangle;
    double *squares, *values, *precisions, *innovations;
    bool *missing; /* by pivot */
    bool settling; /* the innovations are as at the row before, so S may be at rest */
    bool at_rest;
    bool tidy; /* all the normals of the system's map form one lower triangle */
    double log_constant;
} lt_kalman;

/* At the start, with the job's parameters. A failure shows in the arena. */
void lt_kalman_init(lt_kalman *kalman, const lt_ssm_job *job, bool smoothing, lt_arena *arena);
void lt_kalman_restart(lt_kalman *kalman, const double *params);
/* Makes `to` carry on as `from` would. Both were made alike. */
void lt_kalman_copy(lt_kalman *to, const lt_kalman *from);

/* Saves or restores what lt_kalman_copy copies. */
void lt_kalman_archive(lt_archive *archive, lt_kalman *kalman);

/* Takes all the rows, which start at the filter's next one. Rows without cells count as missing.
 * `inputs` may be NULL. */
latens_status lt_kalman_run(lt_kalman *kalman, const lt_rows *rows, const lt_rows *inputs,
                            lt_row_watcher watcher, latens_error *error) LATENS_MUST_CHECK;

/* The latest row's S, and below it the reports' factor and G. */
static inline lt_matrix lt_kalman_factor(const lt_kalman *kalman)
{
    return lt_matrix_from(kalman->triangle, kalman->system.n_observed, kalman->system.n_observed);
}

/* Writes draws of the latest row's history to history[place][0 .. count - 1]. */
latens_status lt_kalman_draw_history(const lt_kalman *kalman, lt_stream stream, size_t count,
                                     double *const *history, latens_error *error) LATENS_MUST_CHECK;

/* ---- kalman_results.c ---- */

/* Writes the rows of a summary whose values are normal. */
typedef struct lt_normal_writer {
    latens_ssm_summary summary;
    size_t width;
    size_t *places;    /* of each value, counting from the first of the history */
    double *quantiles; /* of the standard normal */
    const lt_lang_state *states;
    size_t n_states; /* the first values */
} lt_normal_writer;

latens_status lt_normal_writer_init(lt_normal_writer *writer, const latens_ssm *model,
                                    const latens_ssm_summary *summary, lt_arena *arena,
                                    latens_error *error) LATENS_MUST_CHECK;
/* `means` and `sds` are by place. Fails if a state's have overflowed. */
latens_status lt_normal_write(const lt_normal_writer *writer, size_t row, const double *means,
                              const double *sds, latens_error *error) LATENS_MUST_CHECK;

latens_status lt_kalman_filter(lt_kalman *kalman, const lt_rows *rows, latens_ssm_filtered *result,
                               latens_error *error) LATENS_MUST_CHECK;

/* Whether the rows to come are normal too: no line reads a data cell, and each column has one. */
bool lt_kalman_can_forecast(const latens_ssm *model);
/* The summary of rows that have no cells, with the data columns after the values. */
latens_status lt_kalman_forecast(const lt_kalman *kalman, const lt_rows *rows,
                                 const lt_rows *inputs, const latens_ssm_summary *summary,
                                 latens_error *error) LATENS_MUST_CHECK;

/* ---- kalman_smooth.c ---- */

/* The filter was made for smoothing, and is at its start. The estimate is left alone. */
latens_status lt_kalman_smooth(lt_kalman *kalman, const lt_rows *rows, lt_stream stream,
                               const latens_ssm_smoothed *result,
                               latens_error *error) LATENS_MUST_CHECK;

#endif
