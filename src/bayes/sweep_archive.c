/* Saving the runs of a sweep. */
#include "bayes/sweep.h"

#include <math.h>

static const size_t most_rows = SIZE_MAX / 4096;

static bool are_counts(const double *values, size_t n, size_t most)
{
    bool all = true;
    for (size_t i = 0; i < n; i++)
        all &= values[i] >= 0 && values[i] <= (double)most && values[i] == floor(values[i]);
    return all;
}

/* Where a core has a table of terms, the last number of a run's state is its place there. */
static bool is_sound(const lt_sweep *sweep)
{
    const size_t n = sweep->n_runs, place = LT_RUN_CORE + sweep->prior->n_state - 1;
    bool sound = n || !sweep->n_rows;
    for (size_t i = 0; i < n; i++)
        sound &= sweep->fields[LT_RUN_LOG_WEIGHT * sweep->stride + i] < INFINITY;
    return sound && isfinite(sweep->log_total) &&
           are_counts(sweep->fields + LT_RUN_START * sweep->stride, n, sweep->n_rows - 1) &&
           (!sweep->kernels->tabulate ||
            are_counts(sweep->fields + place * sweep->stride, n, sweep->n_rows));
}

void lt_sweep_archive(lt_archive *archive, lt_sweep *sweep, size_t most_runs)
{
    lt_archive_size(archive, "rows", &sweep->n_rows, most_rows);
    most_runs = lt_min(most_runs, lt_archive_room(archive, sweep->n_fields * sizeof(double)));
    const size_t n_runs =
        lt_archive_choice(archive, "runs", sweep->n_runs, lt_min(most_runs, sweep->n_rows));
    if (lt_archive_restoring(archive))
        lt_archive_allocated(archive, lt_sweep_make_runs(sweep, n_runs));
    for (size_t k = 0; k < sweep->n_fields && n_runs && !archive->status; k++)
        lt_archive_doubles(archive, "field", sweep->fields + k * sweep->stride, n_runs);
    lt_archive_double(archive, "offset", &sweep->offset);
    lt_archive_double(archive, "log total", &sweep->log_total);
    lt_archive_double(archive, "log best", &sweep->log_best);
    lt_archive_double(archive, "leader", &sweep->leader);
    if (lt_archive_restoring(archive))
        lt_archive_require(archive, is_sound(sweep), "runs");
}
