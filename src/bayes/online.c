/* The run-length filter (Adams and MacKay, "Bayesian online changepoint detection", 2007). When the
 * runs reach their limit, the least probable quarter is dropped. */
#include "base/error.h"
#include "base/meter.h"
#include "base/parallel.h"
#include "bayes/changes.h"
#include "bayes/mark.h"
#include "bayes/misfit.h"
#include "run/container.h"
#include "run/driver.h"

#include <math.h>
#include <string.h>

#define DEFAULT_HAZARD 0.01
enum { JUDGED_ROWS = 20 };

struct latens_run_filter {
    lt_sweep sweep;
    size_t max_runs;
    double hazard;
    double log_stay; /* log(1 - hazard) */
    double log_kept; /* of the share of probability that pruning has left */
    bool pruned;
    double *work, *saved;
    size_t work_capacity, saved_capacity;
    /* The prior is judged by the first JUDGED_ROWS values that this filter is given. */
    lt_misfit misfit;
    const char *warning;
};

static latens_status check_options(const latens_changepoint_options *options, latens_error *error)
{
    if (options->changes != LATENS_ANY_CHANGES)
        return lt_fail(error, LATENS_INPUT, "the online filter takes a hazard, not changes");
    if (options->max_runs == 1)
        return lt_fail(error, LATENS_INPUT, "max_runs is 1, but must be at least 2, or 0 for all");
    return lt_check_hazard(options->hazard, error);
}

latens_status latens_run_filter_create(const latens_prior *prior,
                                       const latens_changepoint_options *options,
                                       latens_run_filter **filter, latens_error *error)
{
    const latens_changepoint_options given = options ? *options : latens_changepoint_defaults();
    const double hazard = isnan(given.hazard) ? DEFAULT_HAZARD : given.hazard;
    latens_status status = check_options(&given, error);
    if (status)
        return status;
    latens_run_filter *made = lt_alloc_zeroed(1, sizeof *made);
    if (!made)
        return lt_fail_memory(error);
    made->max_runs = given.max_runs ? given.max_runs : SIZE_MAX;
    made->hazard = hazard;
    made->log_stay = log1p(-hazard);
    const lt_sweep_setup setup = {.rows = &(lt_bayes_rows){.prior = prior},
                                  .log_odds = log(hazard) - made->log_stay};
    status = lt_sweep_open(&made->sweep, &setup, error);
    made->sweep.setup.rows = NULL;
    if (!status && !lt_misfit_open(&made->misfit, prior, JUDGED_ROWS, &made->sweep.arena))
        status = lt_fail_memory(error);
    if (status)
        latens_run_filter_destroy(made);
    *filter = status ? NULL : made;
    return status;
}

void latens_run_filter_destroy(latens_run_filter *filter)
{
    if (!filter)
        return;
    lt_sweep_close(&filter->sweep);
    lt_free(filter->work);
    lt_free(filter->saved);
    lt_free(filter);
}

typedef struct feeding {
    latens_run_filter *filter;
    size_t next, end; /* rows of the data */
    const latens_runs *out;
} feeding;

static void write_tile(const feeding *f, size_t count)
{
    const lt_sweep *sweep = &f->filter->sweep;
    const latens_runs *out = f->out;
    const size_t width = sweep->prior->layout.n_tracked;
    for (size_t i = 0, at = f->next; i < count; i++, at++) {
        const lt_sweep_row *row = &sweep->results[i];
        const double t = (double)(sweep->n_rows - count + i);
        if (out->probs)
            out->probs[at] = t > 0 ? fmin(exp(row->log_newest), 1) : 0;
        if (out->run_lengths)
            out->run_lengths[at] = (int64_t)(t - row->best_start);
        if (out->mean_run_lengths)
            out->mean_run_lengths[at] = fmax(t - row->mean_start, 0);
        if (out->increments)
            out->increments[at] = row->growth + (t > 0 ? f->filter->log_stay : 0);
    }
    if (out->means)
        memcpy(out->means + f->next * width, sweep->means, count * width * sizeof(double));
}

static latens_status feed_tile(void *state, latens_progress *progress, bool *finished,
                               latens_error *error)
{
    feeding *f = state;
    latens_run_filter *filter = f->filter;
    lt_sweep *sweep = &filter->sweep;
    if (sweep->n_runs == filter->max_runs) {
        if (!lt_reserve(&filter->work, &filter->work_capacity, sweep->n_runs, sizeof(double)))
            return lt_fail_memory(error);
        const size_t keep = sweep->n_runs - lt_ceil_div(sweep->n_runs, 4);
        filter->log_kept += log1p(-lt_sweep_prune(sweep, keep, filter->work));
        filter->pruned = true;
    }
    const size_t count =
        lt_min(lt_min(LT_TILE_ROWS, f->end - f->next), filter->max_runs - sweep->n_runs);
    latens_status status = lt_sweep_advance(sweep, f->next, count, error);
    if (!status)
        write_tile(f, count);
    f->next += count;
    progress->done = f->next, progress->total = f->end;
    *finished = f->next == f->end;
    return status;
}

static latens_status judge_prior(latens_run_filter *filter, const lt_bayes_rows *rows, size_t row,
                                 size_t end, latens_error *error)
{
    lt_misfit *misfit = &filter->misfit;
    const double *n_values = misfit->statistics + misfit->prior->n_state + LT_TALLY_COUNT;
    for (size_t next; row < end && *n_values < JUDGED_ROWS; row = next) {
        next = lt_min(row + JUDGED_ROWS - (size_t)*n_values, end);
        latens_status status = lt_misfit_add(misfit, rows, row, next, error);
        if (status)
            return status;
        filter->warning = lt_misfit_warning(misfit);
    }
    return LATENS_OK;
}

static latens_status feed(latens_run_filter *filter, const lt_bayes_rows *rows, size_t sequence,
                          latens_runs *result, latens_error *error)
{
    lt_sweep *sweep = &filter->sweep;
    feeding f = {filter, rows->starts[sequence], rows->starts[sequence + 1], result};
    sweep->setup.rows = rows;
    sweep->setup.tracks = result->means;
    sweep->setup.most_runs = lt_min(filter->max_runs, sweep->n_runs + f.end - f.next);
    latens_status status =
        f.next < f.end
            ? lt_run(&(lt_job){.name = "changepoints", .state = &f, .step = feed_tile}, error)
            : LATENS_OK;
    sweep->setup.rows = NULL;
    if (!status)
        status = judge_prior(filter, rows, rows->starts[sequence], f.end, error);
    result->warning = filter->warning;
    result->log_evidence = sweep->offset + sweep->log_total +
                           (double)(lt_max(sweep->n_rows, 1) - 1) * filter->log_stay;
    result->discarded = 0 - expm1(filter->log_kept);
    result->exact = !filter->pruned;
    return status;
}

/* Copies the runs to or from `saved`. */
static void copy_runs(latens_run_filter *filter, bool save)
{
    const lt_sweep *sweep = &filter->sweep;
    const size_t n = lt_round_up(sweep->n_runs, LT_MOST_LANES);
    for (size_t k = 0; k < sweep->n_fields && n; k++) {
        double *field = sweep->fields + k * sweep->stride, *saved = filter->saved + k * n;
        memcpy(save ? saved : field, save ? field : saved, n * sizeof *field);
    }
}

static latens_status feed_or_undo(latens_run_filter *filter, const lt_bayes_rows *rows,
                                  latens_runs *result, latens_error *error)
{
    lt_sweep *sweep = &filter->sweep;
    const size_t n_rows = sweep->n_rows, n_runs = sweep->n_runs;
    const double offset = sweep->offset, log_total = sweep->log_total, log_kept = filter->log_kept;
    const double leader = sweep->leader;
    const bool pruned = filter->pruned;
    if (!lt_reserve(&filter->saved, &filter->saved_capacity,
                    sweep->n_fields * (n_runs + LT_MOST_LANES), sizeof(double)))
        return lt_fail_memory(error);
    copy_runs(filter, true);
    latens_status status = feed(filter, rows, 0, result, error);
    if (status) {
        sweep->n_rows = n_rows, sweep->n_runs = n_runs;
        sweep->offset = offset, sweep->log_total = log_total, sweep->leader = leader;
        filter->log_kept = log_kept, filter->pruned = pruned;
        copy_runs(filter, false);
    }
    return status;
}

latens_status latens_run_filter_update(latens_run_filter *filter, const latens_bayes_data *data,
                                       latens_runs *result, latens_error *error)
{
    _Alignas(LT_ALIGNMENT) char buffer[1024];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    lt_bayes_rows rows;
    latens_status status =
        lt_bayes_rows_open(&rows, filter->sweep.prior, data, "changepoints", &arena, error);
    if (!status && rows.n_sequences != 1)
        status = lt_fail(error, LATENS_INPUT, "a filter follows one series, but the rows hold %zu",
                         rows.n_sequences);
    if (!status)
        status = feed_or_undo(filter, &rows, result, error);
    lt_arena_free(&arena);
    return status;
}

size_t latens_run_filter_n_rows(const latens_run_filter *filter)
{
    return filter->sweep.n_rows;
}

size_t latens_run_filter_runs(const latens_run_filter *filter, int64_t *run_lengths, double *probs)
{
    const lt_sweep *sweep = &filter->sweep;
    for (size_t i = 0; i < sweep->n_runs && run_lengths && probs; i++) {
        const double *run = sweep->fields + sweep->n_runs - 1 - i;
        run_lengths[i] = (int64_t)sweep->n_rows - 1 - (int64_t)run[LT_RUN_START * sweep->stride];
        probs[i] = exp(run[LT_RUN_LOG_WEIGHT * sweep->stride] - sweep->log_total);
    }
    return sweep->n_runs;
}

static void identify_filter(lt_fingerprint *print, const void *subject)
{
    const latens_run_filter *filter = subject;
    lt_mark_prior(print, filter->sweep.prior);
    lt_mark_number(print, "hazard", filter->hazard);
    lt_mark_count(print, "max_runs", filter->max_runs == SIZE_MAX ? 0 : filter->max_runs);
}

static void archive_filter(lt_archive *archive, void *state)
{
    latens_run_filter *filter = state;
    lt_sweep_archive(archive, &filter->sweep, filter->max_runs);
    lt_archive_double(archive, "log kept", &filter->log_kept);
    lt_archive_flag(archive, "pruned", &filter->pruned);
}

static lt_packing packing_of(const latens_run_filter *filter)
{
    return (lt_packing){"changepoint filter", identify_filter, archive_filter,
                        .state = (void *)filter};
}

latens_status latens_run_filter_save(const latens_run_filter *filter, void **bytes, size_t *size,
                                     latens_error *error)
{
    const lt_packing packing = packing_of(filter);
    return lt_pack(&packing, bytes, size, error);
}

latens_status latens_run_filter_restore(latens_run_filter *filter, const void *bytes, size_t size,
                                        latens_error *error)
{
    const latens_changepoint_options options = {filter->hazard, LATENS_ANY_CHANGES,
                                                filter->max_runs};
    latens_run_filter *fresh = NULL;
    latens_status status = latens_run_filter_create(filter->sweep.prior, &options, &fresh, error);
    const lt_packing packing = packing_of(fresh);
    if (!status && !(status = lt_unpack(&packing, bytes, size, error))) {
        const latens_run_filter old = *filter;
        *filter = *fresh;
        *fresh = old;
    }
    latens_run_filter_destroy(fresh);
    return status;
}

typedef struct batch {
    lt_bayes_rows rows;
    const latens_changepoint_options *options;
    latens_runs *results; /* one for each sequence, all pointing at the caller's arrays */
} batch;

static latens_status filter_sequence(void *context, size_t sequence, size_t worker,
                                     latens_error *error)
{
    (void)worker;
    const batch *job = context;
    latens_run_filter *filter = NULL;
    latens_status status = latens_run_filter_create(job->rows.prior, job->options, &filter, error);
    if (!status)
        status = feed(filter, &job->rows, sequence, &job->results[sequence], error);
    latens_run_filter_destroy(filter);
    return status;
}

latens_status latens_bayes_filter_runs(const latens_prior *prior, const latens_bayes_data *data,
                                       const latens_changepoint_options *options,
                                       latens_runs *result, latens_error *error)
{
    lt_arena arena = {0};
    batch job = {.options = options};
    latens_status status =
        lt_bayes_rows_open(&job.rows, prior, data, "changepoints", &arena, error);
    const size_t n = job.rows.n_sequences;
    if (!status && !(job.results = LT_NEW(&arena, latens_runs, n)))
        status = lt_fail_memory(error);
    for (size_t s = 0; s < n && !status; s++)
        job.results[s] = *result;
    if (!status)
        status = lt_parallel_parts("sequences", n, lt_workers_for(n), filter_sequence, &job, error);
    result->log_evidence = result->discarded = 0;
    result->exact = true;
    result->warning = NULL;
    for (size_t s = 0; s < n && !status; s++) {
        result->log_evidence += job.results[s].log_evidence;
        result->discarded = fmax(result->discarded, job.results[s].discarded);
        result->exact &= job.results[s].exact;
        result->warning = result->warning ? result->warning : job.results[s].warning;
    }
    lt_arena_free(&arena);
    return status;
}
