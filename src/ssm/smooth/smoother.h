/* What the particle smoothers share: one run of the filter, and writing down a row from weights on
 * its particles. */
#ifndef LT_SSM_SMOOTH_SMOOTHER_H
#define LT_SSM_SMOOTH_SMOOTHER_H

#include "ssm/ensemble.h"
#include "ssm/itinerary.h"
#include "ssm/saving.h"
#include "ssm/summary.h"

typedef struct lt_smoother {
    lt_arena arena;
    const lt_ssm_job *job;
    const lt_rows *rows;
    latens_ssm_smoothed *result;
    lt_ensemble ensemble;
    lt_summariser summariser;
    size_t n, n_values;    /* the particles of all replicates together */
    const double **values; /* of the row in hand */
    double *weights;       /* likewise */
    double *ess;           /* by row: the result's, or its own */
} lt_smoother;

/* Free it even after a failure. */
latens_status lt_smoother_init(lt_smoother *smoother, const lt_ssm_job *job, const lt_rows *rows,
                               latens_ssm_smoothed *result, latens_error *error) LATENS_MUST_CHECK;
void lt_smoother_free(lt_smoother *smoother);

/* Filters all the rows, and writes their times and the estimate. */
latens_status lt_smoother_filter(lt_smoother *smoother, lt_row_watcher watcher,
                                 latens_error *error) LATENS_MUST_CHECK;

/* The summaries of rows `first` to end - 1. */
void lt_smoother_archive(lt_archive *archive, const lt_smoother *smoother, size_t first,
                         size_t end);

/* The row's summary, from the first n values and weights. */
latens_status lt_smoother_summarise(const lt_smoother *smoother, size_t row, size_t n,
                                    latens_error *error) LATENS_MUST_CHECK;
/* The row of each path, if any are wanted, from the values. */
void lt_smoother_write_paths(const lt_smoother *smoother, size_t row, const int32_t *picks);

/* tracing.c. Each row is summarised from the descendants of its particles `lag` or up to a quarter
 * more rows on, or in the last row if that comes first or `lag` is 0. */
latens_status lt_smooth_by_tracing(lt_smoother *smoother, size_t lag,
                                   latens_error *error) LATENS_MUST_CHECK;

/* backward.c. The first says why backward simulation cannot run, with LATENS_LIMIT, or else writes
 * the itinerary, which is to be freed either way. */
latens_status lt_plan_backward(const lt_ssm_job *job, const lt_rows *rows, lt_itinerary *itinerary,
                               lt_arena *arena, latens_error *error) LATENS_MUST_CHECK;
size_t lt_backward_bytes(const lt_ssm_job *job, const lt_rows *rows);
latens_status lt_smooth_backward(lt_smoother *smoother, const lt_itinerary *itinerary,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
