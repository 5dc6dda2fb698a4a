#include "hmm/fit/scan.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"

#include <math.h>
#include <stdatomic.h>

enum { TASK_ROWS = 256 * LT_TILE };

/* Bit t is set where row t has a value. */
static uint64_t present_rows(const double *values, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t t = 0; t < count; t++)
        sum += values[t];
    uint64_t present = UINT64_MAX >> (LT_TILE - count);
    for (size_t t = 0; isnan(sum) && t < count; t++)
        present ^= (uint64_t)(isnan(values[t]) != 0) << t;
    return present;
}

static latens_status count_in_tile(const latens_hmm *model, const lt_hmm_data *data,
                                   const lt_tile_request *tile, size_t *count, latens_error *error)
{
    uint64_t present = 0;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        lt_dist_rows rows;
        latens_status status = lt_hmm_read_part(model, data, part, tile, &rows, error);
        if (status)
            return status;
        for (size_t i = 0; i < part->n_columns && present != UINT64_MAX; i++)
            present |= present_rows(rows.columns[i], rows.n);
    }
    *count += (size_t)__builtin_popcountll(present);
    return lt_check_cancel(error);
}

struct census {
    const latens_hmm *model;
    const lt_hmm_data *data;
    double *scratch; /* for each worker */
    atomic_size_t count;
};

static latens_status count_in_task(void *context, size_t task, size_t worker, latens_error *error)
{
    struct census *census = context;
    const size_t end = lt_min((task + 1) * TASK_ROWS, census->data->table->n_rows);
    lt_tile_request tile = {.first = task * TASK_ROWS,
                            .scratch = census->scratch + worker * lt_hmm_read_size(census->model)};
    size_t count = 0;
    latens_status status = LATENS_OK;
    for (; tile.first < end && !status; tile.first += LT_TILE) {
        tile.count = lt_min(LT_TILE, end - tile.first);
        status = count_in_tile(census->model, census->data, &tile, &count, error);
    }
    atomic_fetch_add(&census->count, count);
    return status;
}

latens_status lt_hmm_count_observations(const latens_hmm *model, const lt_hmm_data *data,
                                        size_t *count, latens_error *error)
{
    const size_t n_tasks = lt_ceil_div(data->table->n_rows, TASK_ROWS);
    const size_t n_workers = lt_workers_for(n_tasks);
    lt_arena arena = {0};
    struct census census = {model, data, LT_NEW(&arena, double, n_workers *lt_hmm_read_size(model)),
                            0};
    latens_status status = arena.failed
                               ? lt_fail_memory(error)
                               : lt_parallel_for(n_tasks, n_workers, count_in_task, &census, error);
    *count = atomic_load(&census.count);
    lt_arena_free(&arena);
    return status;
}

/* Copies a tile of the data to row `at` of the sample. */
static latens_status copy_tile(const latens_hmm *model, const lt_hmm_data *data,
                               const lt_tile_request *tile, const lt_hmm_survey *survey, size_t at,
                               latens_error *error)
{
    double **columns = survey->columns;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        lt_dist_rows rows;
        latens_status status = lt_hmm_read_part(model, data, part, tile, &rows, error);
        if (status)
            return status;
        for (size_t i = 0; i < part->n_columns + part->n_given; i++) {
            for (size_t t = 0; t < rows.n; t++)
                columns[part->first_slot + i][at + t] =
                    i >= part->n_columns && isnan(rows.columns[0][t]) ? NAN : rows.columns[i][t];
        }
    }
    for (size_t c = 0; c < model->spec.n_covariates; c++)
        lt_hmm_read_checked(data, model->n_columns + model->covariate_inputs[c], tile->first,
                            tile->count, columns[model->n_slots + c] + at);
    return data->known ? lt_hmm_read_symbols(data->known, tile->first, tile->count,
                                             survey->known + at, error)
                       : LATENS_OK;
}

size_t lt_hmm_sampled_before(const lt_hmm_survey *survey, size_t row)
{
    const size_t period = LT_HMM_SAMPLED_RUN + survey->gap;
    return lt_min(row / period * LT_HMM_SAMPLED_RUN + lt_min(row % period, LT_HMM_SAMPLED_RUN),
                  survey->n_rows);
}

void lt_hmm_allocate_sample(const latens_hmm *model, const lt_hmm_data *data, size_t n_rows,
                            lt_hmm_survey *survey, lt_arena *arena)
{
    survey->columns = LT_NEW(arena, double *, lt_hmm_n_sampled_columns(model));
    for (size_t i = 0; survey->columns && i < lt_hmm_n_sampled_columns(model); i++)
        survey->columns[i] = LT_NEW(arena, double, n_rows);
    survey->known = data->known ? LT_NEW(arena, double, n_rows) : NULL;
}

latens_status lt_hmm_copy_sample(const latens_hmm *model, const lt_hmm_data *data, size_t first_row,
                                 const lt_hmm_survey *survey, latens_error *error)
{
    const size_t from = lt_hmm_sampled_before(survey, first_row),
                 to = lt_hmm_sampled_before(survey, first_row + data->table->n_rows);
    lt_arena arena = {0};
    lt_tile_request tile = {.scratch = LT_NEW(&arena, double, lt_hmm_read_size(model))};
    latens_status status = arena.failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t at = from; at < to && !status; at += tile.count) {
        tile.first = at + at / LT_HMM_SAMPLED_RUN * survey->gap - first_row;
        tile.count = lt_min(LT_TILE - at % LT_TILE, to - at);
        status = copy_tile(model, data, &tile, survey, at - from, error);
    }
    lt_arena_free(&arena);
    return status;
}
