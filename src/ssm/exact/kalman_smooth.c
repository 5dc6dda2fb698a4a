/* Smoothing and drawing paths, backwards through the filter's standard normals (see kalman.h). At
 * the last row z has mean 0 and the factor I. From there, with R its factor given all the rows,
 *
 *     values = mean + S z,    z before = mean + G z + W w,    R before = triangle of (G R, W). */
#include "base/error.h"
#include "base/meter.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "ssm/exact/kalman.h"

#include <string.h>

enum { DRAWS_IN_TASK = 256, ROWS_BETWEEN_CHECKS = 64, FIRST_ROOM = 128, LATER_DOUBLES = 3 << 20 };

struct smoother {
    lt_arena arena;
    const lt_kalman *kalman;
    const latens_ssm_smoothed *result;
    lt_stream stream;
    lt_normal_writer writer;
    size_t n_rows, n;
    size_t n_values, height; /* the history and the reports; and with z */
    double *means;           /* (n_rows, height) */
    /* For each row, height x n of S and G, then n x n of W. Rows at rest share one. */
    double **factors;
    double *free; /* room for n_free more */
    size_t n_free, n_kept, bytes;
    lt_matrix array, triangle, earlier_triangle, product;
    double *squares;
    struct path_room *rooms; /* by worker */
};

struct path_room {
    lt_matrix normals, drawn, noise;
};

/* Most filters come to rest within the first room. For the others memory comes in few, ever larger
 * pieces, which are much quicker to touch. */
static latens_status add_room(struct smoother *smoother, size_t row, size_t size,
                              latens_error *error)
{
    size_t wanted =
        smoother->n_kept ? lt_max(LATER_DOUBLES / size, 3 * smoother->n_kept) : FIRST_ROOM;
    smoother->n_free = lt_min(smoother->n_rows - row, wanted);
    smoother->n_kept += smoother->n_free;
    size_t count = lt_times(smoother->n_free + LT_MOST_LANES, size);
    smoother->bytes += count * sizeof(double);
    latens_status status =
        lt_check_particle_memory(smoother->bytes, "smoothing so many rows", error);
    if (!status && !(smoother->free = LT_NEW(&smoother->arena, double, count)))
        return lt_fail_memory(error);
    return status;
}

/* A row's factors are too far from the last one's for the processor to fetch them by itself. */
static void fetch_factors(const struct smoother *smoother, const double *factors)
{
    const size_t size = (smoother->height + smoother->n) * smoother->n;
    for (size_t i = 0; i < size; i += LT_ALIGNMENT / sizeof *factors)
        __builtin_prefetch(factors + i, 1, 2);
}

static latens_status keep_factors(struct smoother *smoother, size_t row, latens_error *error)
{
    const struct lt_matrix_kernels *kernels = LT_KERNELS(lt_matrix_kernels);
    const lt_kalman *kalman = smoother->kalman;
    size_t n = smoother->n, height = smoother->height, size = (height + n) * n;
    latens_status status = smoother->n_free ? LATENS_OK : add_room(smoother, row, size, error);
    if (status)
        return status;
    double *kept = smoother->factors[row] = smoother->free;
    smoother->free += size;
    smoother->n_free--;
    fetch_factors(smoother, smoother->free);
    kernels->copy(smoother->array, lt_matrix_from(kalman->array, kalman->system.n_outputs, 0), n,
                  kalman->n_columns);
    kernels->reduce(&(lt_reduction){smoother->triangle, smoother->array, n, kalman->n_columns, n,
                                    .n_dense = kalman->n_columns, .squares = smoother->squares});
    kernels->copy((lt_matrix){kept, height}, lt_kalman_factor(kalman), height, n);
    kernels->copy((lt_matrix){kept + height * n, n}, smoother->triangle, n, n);
    return LATENS_OK;
}

static latens_status keep_row(void *context, size_t row, latens_error *error)
{
    struct smoother *smoother = context;
    const lt_kalman *kalman = smoother->kalman;
    const double *mean = kalman->mean + kalman->system.n_observed;
    if (smoother->result->summary.times)
        smoother->result->summary.times[row] = kalman->system.course.clock.time;
    LT_KERNELS(lt_matrix_kernels)
        ->copy((lt_matrix){smoother->means + row * smoother->height, 0},
               (lt_matrix){(double *)mean, 0}, smoother->height, 1);
    if (kalman->moved)
        return keep_factors(smoother, row, error);
    smoother->factors[row] = smoother->factors[row - 1];
    return LATENS_OK;
}

/* Works out the row's standard deviations and the factor R before it; tells if R is at rest. */
static bool spread_back(struct smoother *smoother, double *factors, double *sds)
{
    const struct lt_matrix_kernels *kernels = LT_KERNELS(lt_matrix_kernels);
    size_t n = smoother->n, height = smoother->height;
    lt_matrix after = smoother->triangle;
    kernels->multiply(&(lt_product){
        smoother->product, {factors, height}, after.at, 1, after.pitch, height, n, n});
    kernels->norms(smoother->product, smoother->n_values, n, sds);
    kernels->copy(smoother->array, lt_matrix_from(smoother->product, smoother->n_values, 0), n, n);
    kernels->copy(lt_matrix_from(smoother->array, 0, n), (lt_matrix){factors + height * n, n}, n,
                  n);
    smoother->triangle = smoother->earlier_triangle;
    smoother->earlier_triangle = after;
    kernels->reduce(&(lt_reduction){smoother->triangle, smoother->array, n, 2 * n, n, .n_dense = n,
                                    .squares = smoother->squares});
    return kernels->agree(after, smoother->triangle, n, smoother->squares);
}

static latens_status summarise(struct smoother *smoother, latens_error *error)
{
    size_t n = smoother->n, height = smoother->height;
    lt_matrix room = lt_matrix_new(height, 3, &smoother->arena);
    if (!room.at)
        return lt_fail_memory(error);
    double *sds = lt_matrix_at(room, 0, 2);
    memset(smoother->triangle.at, 0, n * smoother->triangle.pitch * sizeof(double));
    for (size_t k = 0; k < n; k++)
        *lt_matrix_at(smoother->triangle, k, k) = 1;
    bool at_rest = false;
    latens_status status = LATENS_OK;
    for (size_t row = smoother->n_rows; row-- > 0 && !status;) {
        double *factors = smoother->factors[row], *mean = lt_matrix_at(room, 0, row % 2);
        if (row && smoother->factors[row - 1] != factors)
            fetch_factors(smoother, smoother->factors[row - 1]);
        if (!at_rest || factors != smoother->factors[row + 1])
            at_rest = spread_back(smoother, factors, sds);
        LT_KERNELS(lt_matrix_kernels)
            ->correct(&(lt_correction){.mean = mean,
                                       .offset = smoother->means + row * height,
                                       .before = lt_matrix_at(room, smoother->n_values, !(row % 2)),
                                       .slopes = {factors, height},
                                       .n_rows = height,
                                       .n_before = n});
        status = lt_normal_write(&smoother->writer, row, mean, sds, error);
        if (!status && row % ROWS_BETWEEN_CHECKS == 0)
            status = lt_check_cancel(error);
    }
    return status;
}

/* Draws lie across the lanes. */
static void draw_row(const struct smoother *smoother, const struct path_room *room, size_t row,
                     size_t first, size_t count)
{
    const struct lt_matrix_kernels *kernels = LT_KERNELS(lt_matrix_kernels);
    const latens_ssm_smoothed *result = smoother->result;
    size_t n = smoother->n, height = smoother->height, width = smoother->writer.width;
    const double *factors = smoother->factors[row], *mean = smoother->means + row * height;
    kernels->multiply(
        &(lt_product){room->drawn, room->normals, factors, height, 1, count, n, height});
    for (size_t v = 0; v < width; v++) {
        size_t place = smoother->writer.places[v];
        const double *drawn = lt_matrix_at(room->drawn, 0, place), centre = mean[place];
        double *out = result->paths + (row * width + v) * result->draws + first;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            out[i] = centre + drawn[i];
    }
    for (uint32_t k = 0; k < n; k++) {
        if (factors[(height + k) * n + k] != 0) /* or the whole column of W is zero */
            lt_source_normals((lt_source){smoother->stream, (uint32_t)row, k, .first = first},
                              count, lt_matrix_at(room->noise, 0, k));
    }
    kernels->multiply(
        &(lt_product){room->normals, room->noise, factors + height * n, n, 1, count, n, n});
    for (size_t k = 0, place = smoother->n_values; k < n; k++, place++) {
        const double *drawn = lt_matrix_at(room->drawn, 0, place), centre = mean[place];
        double *normals = lt_matrix_at(room->normals, 0, k);
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            normals[i] += centre + drawn[i];
    }
}

static latens_status draw_some(void *context, size_t task, size_t worker, latens_error *error)
{
    const struct smoother *smoother = context;
    const struct path_room *room = &smoother->rooms[worker];
    size_t first = task * DRAWS_IN_TASK;
    size_t count = lt_min(DRAWS_IN_TASK, smoother->result->draws - first);
    for (uint32_t k = 0; k < smoother->n; k++)
        lt_source_normals(
            (lt_source){smoother->stream, (uint32_t)smoother->n_rows, k, .first = first}, count,
            lt_matrix_at(room->normals, 0, k));
    latens_status status = LATENS_OK;
    for (size_t row = smoother->n_rows; row-- > 0 && !status;) {
        draw_row(smoother, room, row, first, count);
        status = lt_check_cancel(error);
    }
    return status;
}

static latens_status draw_paths(struct smoother *smoother, latens_error *error)
{
    lt_arena *arena = &smoother->arena;
    size_t draws = smoother->result->draws, most = lt_min(draws, DRAWS_IN_TASK);
    size_t n_tasks = lt_ceil_div(draws, DRAWS_IN_TASK), n_workers = lt_workers_for(n_tasks);
    smoother->rooms = LT_NEW(arena, struct path_room, n_workers);
    for (size_t w = 0; smoother->rooms && w < n_workers; w++)
        smoother->rooms[w] = (struct path_room){lt_matrix_new(most, smoother->n, arena),
                                                lt_matrix_new(most, smoother->height, arena),
                                                lt_matrix_new(most, smoother->n, arena)};
    return arena->failed
               ? lt_fail_memory(error)
               : lt_parallel_parts("paths", n_tasks, n_workers, draw_some, smoother, error);
}

static latens_status start(struct smoother *smoother, latens_error *error)
{
    lt_arena *arena = &smoother->arena;
    size_t n = smoother->n, n_means = lt_times(smoother->n_rows + LT_MOST_LANES, smoother->height);
    smoother->bytes = lt_times(n_means, sizeof(double));
    latens_status status =
        lt_check_particle_memory(smoother->bytes, "smoothing so many rows", error);
    if (status)
        return status;
    smoother->means = LT_NEW(arena, double, n_means);
    smoother->factors = LT_NEW(arena, double *, smoother->n_rows);
    smoother->array = lt_matrix_new(n, 2 * n + smoother->kalman->system.n_observed, arena);
    smoother->triangle = lt_matrix_new(n, n, arena);
    smoother->earlier_triangle = lt_matrix_new(n, n, arena);
    smoother->product = lt_matrix_new(smoother->height, n, arena);
    smoother->squares = lt_matrix_new(n, 1, arena).at;
    return lt_normal_writer_init(&smoother->writer, smoother->kalman->job->model,
                                 &smoother->result->summary, arena, error);
}

latens_status lt_kalman_smooth(lt_kalman *kalman, const lt_rows *rows, lt_stream stream,
                               const latens_ssm_smoothed *result, latens_error *error)
{
    const lt_system *system = &kalman->system;
    struct smoother smoother = {.kalman = kalman,
                                .result = result,
                                .stream = stream,
                                .n_rows = rows->n,
                                .n = system->n_history,
                                .n_values = system->n_outputs - system->n_observed,
                                .height = kalman->n_rows - system->n_observed};
    const latens_ssm_summary *summary = &result->summary;
    latens_status status = start(&smoother, error);
    if (!status)
        status =
            lt_kalman_run(kalman, rows, kalman->job->inputs,
                          (lt_row_watcher){.after_row = keep_row, .context = &smoother}, error);
    if (!status && (summary->mean || summary->sd || summary->quantiles))
        status = summarise(&smoother, error);
    if (!status && result->paths && result->draws)
        status = draw_paths(&smoother, error);
    lt_arena_free(&smoother.arena);
    return status;
}
