/* The verbs of an online filter. New rows join a copy of those that it kept, on which filtering and
 * smoothing are ordinary jobs. */
#include "base/error.h"
#include "hmm/expand.h"
#include "hmm/forecast.h"
#include "hmm/lagged.h"
#include "hmm/online.h"
#include "hmm/run.h"
#include "hmm/steps.h"

#include <math.h>
#include <string.h>

enum { CHUNK_CELLS = 1 << 19, LAGGED_CELLS = 1 << 17, FEWEST_IN_LANES = 8 };

/* The state while rows are taken in, so that a failure leaves the filter as it was. Row r of the
 * sequence is row r - origin of the table. */
struct work {
    const latens_hmm *model;
    lt_arena arena;
    size_t lag, n_rows, origin, capacity;
    double loglik;
    double *leading, *trailing, *entry, *cells, *scratch;
    latens_table table;
    lt_hmm_data data;
};

static size_t n_trailed(const struct work *w, size_t n_rows)
{
    return n_rows - lt_min(n_rows, w->lag + 1);
}

static latens_status bind_table(struct work *w, size_t n_rows, latens_error *error)
{
    w->table.n_rows = n_rows;
    return lt_hmm_data_open(&w->data, w->model, &w->table, &w->arena, error);
}

/* Free the arena whether or not this fails. */
static latens_status open_work(const latens_hmm_online *online, size_t n_new, struct work *w,
                               latens_error *error)
{
    const latens_hmm *model = online->model;
    const size_t n = model->markov.n_states, width = lt_hmm_n_readers(model);
    const size_t room = lt_hmm_most_kept(model, online->lag), n_kept = lt_min(online->n_rows, room);
    *w = (struct work){.model = model,
                       .lag = online->lag,
                       .n_rows = online->n_rows,
                       .origin = online->n_rows - n_kept,
                       .capacity = n_kept + lt_min(n_new, room + CHUNK_CELLS / width),
                       .loglik = online->loglik};
    w->leading = lt_arena_copy(&w->arena, online->numbers, n, sizeof(double));
    w->trailing = lt_arena_copy(&w->arena, online->numbers + n, n, sizeof(double));
    w->entry = LT_NEW(&w->arena, double, 2 * n);
    w->cells = LT_NEW(&w->arena, double, width * w->capacity);
    w->scratch =
        LT_NEW(&w->arena, double, lt_max(lt_hmm_steps_size(model), lt_hmm_read_size(model)));
    latens_column *columns = LT_NEW(&w->arena, latens_column, width);
    if (w->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < width; i++) {
        columns[i] =
            (latens_column){.name = model->columns[i], .values = w->cells + i * w->capacity};
        memcpy(w->cells + i * w->capacity, online->numbers + 2 * n + i * room,
               n_kept * sizeof(double));
    }
    w->table = (latens_table){.columns = columns, .n_columns = width, .codes = true};
    return n_new ? LATENS_OK : bind_table(w, n_kept, error);
}

/* Moves the rows that are still needed to the start of each column of `target`. */
static void keep_last_rows(const struct work *w, double *target, size_t pitch)
{
    const size_t n_kept = lt_min(w->n_rows, lt_hmm_most_kept(w->model, w->lag));
    for (size_t i = 0; i < lt_hmm_n_readers(w->model); i++)
        memmove(target + i * pitch, w->cells + i * w->capacity + (w->n_rows - n_kept - w->origin),
                n_kept * sizeof *target);
}

/* With covariates a belief is that of the row before, so it has a step to take first. */
static const double *entry_at(const struct work *w, const double *belief, size_t row)
{
    const latens_hmm *model = w->model;
    const size_t n = model->markov.n_states;
    if (!model->spec.n_covariates || !row)
        return memcpy(w->entry, belief, n * sizeof *belief);
    const lt_tile_request entered = {NULL, row - w->origin, 1, w->scratch};
    const double *log_steps = LT_KERNELS(lt_step_kernels)->logs(model, &w->data, &entered);
    double *top = w->entry, *sums = w->entry + n;
    for (size_t i = 0; i < n; i++) {
        top[i] = -INFINITY;
        sums[i] = 0;
    }
    for (size_t e = 0; e < lt_hmm_n_edges(model); e++) {
        const lt_edge edge = lt_hmm_edge(model, e);
        const double term = belief[edge.from] + log_steps[edge.place * LT_TILE],
                     higher = fmax(top[edge.to], term);
        if (higher > -INFINITY)
            sums[edge.to] = sums[edge.to] * exp(top[edge.to] - higher) + exp(term - higher);
        top[edge.to] = higher;
    }
    for (size_t i = 0; i < n; i++)
        top[i] += log(sums[i]);
    return top;
}

/* A job on rows `first` to end - 1 of the sequence. */
static void open_run(const struct work *w, const double *belief, size_t first, size_t end,
                     lt_hmm_run *run)
{
    lt_hmm_run_init(run, w->model, &w->data);
    run->offset = first - w->origin;
    run->job.n_rows = end - first;
    run->job.entry = first < end ? entry_at(w, belief, first) : belief;
}

/* Moves a belief on over some rows. An impossible row is reported by its place in the table. */
static latens_status filter_rows(const struct work *w, double *belief, size_t first, size_t end,
                                 latens_filtered *result, latens_error *error)
{
    result->loglik = 0;
    if (first == end)
        return LATENS_OK;
    lt_hmm_run run;
    open_run(w, belief, first, end, &run);
    run.job.exits = belief;
    latens_status status = lt_chain_filter(&run.job, result, error);
    return status == LATENS_IMPOSSIBLE && error ? lt_fail_impossible(error->row + run.offset, error)
                                                : status;
}

static latens_status smooth_kept(const struct work *w, double *probs, latens_error *error)
{
    lt_hmm_run run;
    open_run(w, w->trailing, n_trailed(w, w->n_rows), w->n_rows, &run);
    return lt_chain_smooth(&run.job, &(latens_smoothed){.probs = probs}, error);
}

static double *moved(double *array, size_t offset)
{
    return array ? array + offset : NULL;
}

/* Filters up to row `end`, and moves the pointers of `out` past what it wrote. */
static latens_status lead_to(struct work *w, size_t end, latens_filtered *out, latens_error *error)
{
    const size_t count = end - w->n_rows, n = w->model->n_states;
    latens_status status = filter_rows(w, w->leading, w->n_rows, end, out, error);
    w->n_rows = end;
    w->loglik += out->loglik;
    *out = (latens_filtered){moved(out->probs, count * n), moved(out->predicted, count * n),
                             moved(out->increments, count), 0};
    return status;
}

static latens_status take_until(struct work *w, size_t end, latens_filtered *out,
                                latens_error *error)
{
    const size_t trailed = n_trailed(w, end);
    latens_status status;
    if (trailed >= w->n_rows) {
        status = lead_to(w, trailed, out, error);
        memcpy(w->trailing, w->leading, w->model->markov.n_states * sizeof(double));
    } else {
        status = filter_rows(w, w->trailing, n_trailed(w, w->n_rows), trailed,
                             &(latens_filtered){0}, error);
    }
    return status ? status : lead_to(w, end, out, error);
}

static latens_status take_one_by_one(struct work *w, size_t end, latens_filtered *out,
                                     double *lagged, latens_error *error)
{
    const size_t n = w->model->n_states;
    double *smoothed = lt_alloc(lt_min(w->lag + 1, end) * n, sizeof *smoothed);
    latens_status status = smoothed ? LATENS_OK : lt_fail_memory(error);
    while (w->n_rows < end && !status) {
        status = take_until(w, w->n_rows + 1, out, error);
        if (!status && !(status = smooth_kept(w, smoothed, error)))
            memcpy(lagged, smoothed, n * sizeof *lagged);
        lagged += n;
    }
    lt_free(smoothed);
    return status;
}

/* Writes the lagged rows up to `end` all at once, when there are `lag` rows before them, and then
 * takes the rows: one by one, where that could not be proved right. */
static latens_status take_in_lanes(struct work *w, size_t end, latens_filtered *out, double *lagged,
                                   latens_error *error)
{
    const size_t n = w->model->n_states, first = w->n_rows;
    lt_hmm_run run;
    open_run(w, w->trailing, n_trailed(w, first), end, &run);
    latens_status status = lt_hmm_smooth_lagged(&run, w->lag, end - first, lagged, error);
    if (status == LATENS_IMPOSSIBLE && error)
        return lt_fail_impossible(error->row + run.offset, error);
    for (size_t row = first; row < end && !status; row++) {
        if (isnan(lagged[(row - first) * n]) && !(status = take_until(w, row, out, error)))
            status = take_one_by_one(w, row + 1, out, lagged + (row - first) * n, error);
    }
    return status ? status : take_until(w, end, out, error);
}

static latens_status take_with_lagged(struct work *w, size_t end, latens_filtered *out,
                                      double *lagged, latens_error *error)
{
    const latens_hmm *model = w->model;
    const size_t n = model->n_states;
    const size_t row_cells =
        model->markov.n_states + (model->spec.n_covariates ? model->n_transitions : 0);
    latens_status status = LATENS_OK;
    while (w->n_rows < end && !status) {
        const size_t n_empty = w->lag - lt_min(w->lag, w->n_rows);
        const size_t most = LT_LAGGED_BLOCK + w->lag + LAGGED_CELLS / row_cells;
        const size_t count = lt_min(end - w->n_rows, n_empty ? n_empty : most);
        for (size_t i = 0; n_empty && i < count * n; i++)
            lagged[i] = NAN;
        if (n_empty)
            status = take_until(w, w->n_rows + count, out, error);
        else if (count < FEWEST_IN_LANES)
            status = take_one_by_one(w, w->n_rows + count, out, lagged, error);
        else
            status = take_in_lanes(w, w->n_rows + count, out, lagged, error);
        lagged += count * n;
    }
    return status;
}

/* Appends rows of the caller's to the table. The jobs check them further. */
static latens_status append(struct work *w, const lt_hmm_data *rows, size_t first, size_t count,
                            latens_error *error)
{
    const size_t n_held = w->n_rows - w->origin;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < lt_hmm_n_readers(w->model) && !status; i++) {
        double *cells = w->cells + i * w->capacity + n_held;
        status = rows->readers[i].names
                     ? lt_hmm_read_symbols(&rows->readers[i], first, count, cells, error)
                     : lt_read_numbers(&rows->readers[i], first, count, cells, error);
    }
    return status;
}

static latens_status take_rows(struct work *w, const lt_hmm_data *rows, latens_filtered out,
                               double *lagged, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t done = 0, count = 0; done < rows->table->n_rows && !status; done += count) {
        keep_last_rows(w, w->cells, w->capacity);
        const size_t n_held = lt_min(w->n_rows, lt_hmm_most_kept(w->model, w->lag));
        w->origin = w->n_rows - n_held;
        count = lt_min(rows->table->n_rows - done, w->capacity - n_held);
        status = append(w, rows, done, count, error);
        if (status)
            return status;
        status = bind_table(w, n_held + count, error);
        if (!status)
            status = lagged ? take_with_lagged(w, w->n_rows + count, &out,
                                               lagged + done * w->model->n_states, error)
                            : take_until(w, w->n_rows + count, &out, error);
        if (status)
            lt_error_move_row(error, done - n_held);
    }
    return status;
}

latens_status latens_hmm_online_update(latens_hmm_online *online, const latens_table *rows,
                                       latens_filtered *result, double *lagged, latens_error *error)
{
    if (rows->lengths && rows->n_sequences > 1)
        return lt_fail(error, LATENS_INPUT,
                       "an online filter follows one sequence, but the rows hold %zu",
                       rows->n_sequences);
    const size_t n = online->model->markov.n_states;
    struct work w;
    lt_hmm_data data;
    latens_status status = open_work(online, rows->n_rows, &w, error);
    if (!status)
        status = lt_hmm_data_open(&data, online->model, rows, &w.arena, error);
    if (!status)
        status = take_rows(&w, &data, *result, lagged, error);
    if (!status) {
        online->n_rows = w.n_rows;
        online->loglik = w.loglik;
        memcpy(online->numbers, w.leading, n * sizeof(double));
        memcpy(online->numbers + n, w.trailing, n * sizeof(double));
        keep_last_rows(&w, online->numbers + 2 * n, lt_hmm_most_kept(w.model, w.lag));
    }
    result->loglik = online->loglik;
    lt_arena_free(&w.arena);
    return status;
}

latens_status latens_hmm_online_smooth(const latens_hmm_online *online, double *probs,
                                       latens_error *error)
{
    struct work w;
    latens_status status = open_work(online, 0, &w, error);
    if (!status)
        status = smooth_kept(&w, probs, error);
    lt_arena_free(&w.arena);
    return status;
}

latens_status latens_hmm_online_forecast(const latens_hmm_online *online,
                                         const latens_forecast *result, latens_error *error)
{
    struct work w;
    latens_status status = open_work(online, 0, &w, error);
    if (!status)
        status = lt_hmm_forecast_from(online->model, &w.data, w.leading, result, error);
    lt_arena_free(&w.arena);
    return status;
}
