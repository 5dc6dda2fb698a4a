/* The online filter. It keeps the last lag + 1 rows as log-likelihoods, each with the prediction
 * that led into it, so that smoothing them is an ordinary job on a short chain. Predictions stay in
 * logs, as a state that has become too unlikely for a double can still win later. */
#include "base/error.h"
#include "hmm/data.h"
#include "hmm/forecast.h"

#include <math.h>
#include <string.h>

enum { LONGEST_LAG = 10000000 };

struct latens_hmm_online {
    const latens_hmm *model;
    size_t lag, n_rows;
    double loglik;
    /* Row r's prediction and log-likelihoods are in place r % n_places. There are two spare places,
     * so that taking one row can fail and leave the kept ones as they were. */
    size_t n_places;
    double ring[];
};

static size_t size_in_bytes(const latens_hmm *model, size_t n_places)
{
    return sizeof(latens_hmm_online) + n_places * 2 * model->n_states * sizeof(double);
}

static size_t place_of(const latens_hmm_online *online, size_t row)
{
    return row % online->n_places * 2 * online->model->n_states;
}

latens_status latens_hmm_online_create(const latens_hmm *model, size_t lag,
                                       latens_hmm_online **online, latens_error *error)
{
    *online = NULL;
    if (lag > LONGEST_LAG)
        return lt_fail(error, LATENS_LIMIT, "a lag of %zu is more than the limit of %d", lag,
                       LONGEST_LAG);
    *online = lt_alloc_zeroed(size_in_bytes(model, lag + 3), 1);
    if (!*online)
        return lt_fail_memory(error);
    **online = (latens_hmm_online){.model = model, .lag = lag, .n_places = lag + 3};
    latens_hmm_online_reset(*online);
    return LATENS_OK;
}

void latens_hmm_online_destroy(latens_hmm_online *online)
{
    lt_free(online);
}

void latens_hmm_online_reset(latens_hmm_online *online)
{
    online->n_rows = 0;
    online->loglik = 0;
    memcpy(online->ring, online->model->markov.log_initial,
           online->model->n_states * sizeof(double));
}

size_t latens_hmm_online_n_rows(const latens_hmm_online *online)
{
    return online->n_rows;
}

/* A job on kept rows. */
struct window {
    const latens_hmm_online *online;
    size_t first;
    lt_row_source source;
    lt_chain_job job;
};

static latens_status fill_from_ring(const lt_tile_request *tile, double *by_state,
                                    latens_error *error)
{
    (void)error;
    const struct window *window = tile->context;
    const size_t n = window->online->model->n_states;
    for (size_t t = 0; t < tile->count; t++) {
        const double *row =
            window->online->ring + place_of(window->online, window->first + tile->first + t) + n;
        for (size_t k = 0; k < n; k++)
            by_state[k * LT_TILE + t] = row[k];
    }
    return LATENS_OK;
}

static void open_window(struct window *window, const latens_hmm_online *online, size_t first,
                        size_t count)
{
    *window = (struct window){online,
                              first,
                              {.context = window, .fill = fill_from_ring},
                              {.markov = &online->model->markov,
                               .source = &window->source,
                               .n_rows = count,
                               .entry = online->ring + place_of(online, first)}};
}

static latens_status smooth_up_to(const latens_hmm_online *online, size_t end, double *probs,
                                  latens_error *error)
{
    const size_t count = lt_min(end, online->lag + 1);
    struct window window;
    open_window(&window, online, end - count, count);
    return lt_chain_smooth(&window.job, &(latens_smoothed){.probs = probs}, error);
}

latens_status latens_hmm_online_smooth(const latens_hmm_online *online, double *probs,
                                       latens_error *error)
{
    return smooth_up_to(online, online->n_rows, probs, error);
}

latens_status latens_hmm_online_forecast(const latens_hmm_online *online,
                                         const latens_forecast *result, latens_error *error)
{
    return lt_hmm_forecast_from(online->model, online->ring + place_of(online, online->n_rows), 1,
                                result, error);
}

struct update {
    latens_hmm_online *online;
    lt_hmm_call call;
    const latens_filtered *result;
    double *lagged;
    double *scratch, *by_state, *smoothed;
};

/* Rows that will not be kept go through as one job. */
static latens_status take_block(struct update *update, size_t count, latens_error *error)
{
    latens_hmm_online *online = update->online;
    lt_chain_job *job = &update->call.run.job;
    latens_filtered result = *update->result;
    job->n_rows = count;
    job->lengths = NULL;
    job->entry = online->ring + place_of(online, online->n_rows);
    job->exits = update->by_state;
    latens_status status = lt_chain_filter(job, &result, error);
    if (status)
        return status;
    online->n_rows += count;
    online->loglik += result.loglik;
    memcpy(online->ring + place_of(online, online->n_rows), job->exits,
           online->model->n_states * sizeof(double));
    return LATENS_OK;
}

static double *moved(double *array, size_t offset)
{
    return array ? array + offset : NULL;
}

static latens_status take_row(struct update *update, size_t row, latens_error *error)
{
    latens_hmm_online *online = update->online;
    const size_t n = online->model->n_states;
    const lt_row_source *source = &update->call.run.source;
    const lt_tile_request tile = {source->context, row, 1, update->scratch};
    latens_status status = source->fill(&tile, update->by_state, error);
    if (status)
        return status;
    for (size_t k = 0; k < n; k++)
        online->ring[place_of(online, online->n_rows) + n + k] = update->by_state[k * LT_TILE];

    struct window window;
    open_window(&window, online, online->n_rows, 1);
    window.job.exits = online->ring + place_of(online, online->n_rows + 1);
    latens_filtered result = {moved(update->result->probs, row * n),
                              moved(update->result->predicted, row * n),
                              moved(update->result->increments, row), 0};
    status = lt_chain_filter(&window.job, &result, error);
    if (status == LATENS_IMPOSSIBLE)
        return lt_fail_impossible(row, error);
    const bool has_lagged = update->lagged && online->n_rows >= online->lag;
    if (!status && has_lagged)
        status = smooth_up_to(online, online->n_rows + 1, update->smoothed, error);
    if (status)
        return status;
    for (size_t k = 0; update->lagged && k < n; k++)
        update->lagged[row * n + k] = has_lagged ? update->smoothed[k] : NAN;
    online->n_rows++;
    online->loglik += result.loglik;
    return LATENS_OK;
}

static latens_status take_rows(struct update *update, size_t n_rows, latens_error *error)
{
    latens_hmm_online *online = update->online;
    lt_arena *arena = &update->call.arena;
    const size_t n = online->model->n_states, n_kept = online->lag + 1;
    const size_t bytes = size_in_bytes(online->model, online->n_places);
    const void *before = n_rows > 1 ? lt_arena_copy(arena, online, bytes, 1) : NULL;
    update->scratch = LT_NEW(arena, double, update->call.run.source.scratch_size);
    update->by_state = LT_NEW(arena, double, n *LT_TILE);
    update->smoothed = update->lagged ? LT_NEW(arena, double, n_kept *n) : NULL;
    if (arena->failed)
        return lt_fail_memory(error);
    size_t row = !update->lagged && n_rows > n_kept ? n_rows - n_kept : 0;
    latens_status status = row ? take_block(update, row, error) : LATENS_OK;
    for (; row < n_rows && !status; row++)
        status = take_row(update, row, error);
    if (status && before)
        memcpy(online, before, bytes);
    return status;
}

latens_status latens_hmm_online_update(latens_hmm_online *online, const latens_table *rows,
                                       latens_filtered *result, double *lagged, latens_error *error)
{
    if (rows->lengths && rows->n_sequences > 1)
        return lt_fail(error, LATENS_INPUT,
                       "an online filter follows one sequence, but the rows hold %zu",
                       rows->n_sequences);
    struct update update = {.online = online, .result = result, .lagged = lagged};
    latens_status status = lt_hmm_call_open(&update.call, online->model, rows, error);
    if (!status)
        status = take_rows(&update, rows->n_rows, error);
    result->loglik = online->loglik;
    return lt_hmm_call_close(&update.call, status);
}
