#include "ssm/exact/kalman.h"

#include "base/error.h"
#include "run/driver.h"
#include "ssm/saving.h"

#include <math.h>
#include <string.h>

/* Multiplications, roughly, between two looks at the monitor. */
enum { WORK_IN_STEP = 1 << 20 };

static const double log_two_pi = 1.8378770664093454836;

/* Reducing every k rows spreads the cost of the history's pivots, and widens each row's other
 * work. The costs are in cycles, roughly, and this is the k with the least sum. Saved
 * filters may be this wide, so the result must never shrink. */
static size_t widest_factor(const lt_system *system)
{
    const lt_linear_block *step = &system->linear->blocks[LINEAR_STEP];
    size_t n = system->n_history, vectors = lt_ceil_div(system->n_outputs, LT_MOST_LANES);
    size_t growth = lt_max(1, lt_min(step->n_normals, n) + system->n_observed);
    double pivots = (double)(n * (50 + 2 * vectors * n));
    double widening = (double)(growth * vectors * (4 * system->n_observed + n + 1));
    size_t k = (size_t)(2 * sqrt(pivots / widening));
    return n + lt_min(growth * (lt_max(k, 1) - 1), lt_max(n, 2 * LT_MOST_LANES));
}

void lt_kalman_init(lt_kalman *kalman, const lt_ssm_job *job, bool smoothing, lt_arena *arena)
{
    size_t n = job->model->declared->n_history, n_extra = smoothing ? n : 0;
    *kalman = (lt_kalman){.job = job, .system = lt_system_new(job->model, n_extra, arena)};
    size_t n_observed = kalman->system.n_observed;
    size_t n_rows = kalman->n_rows = kalman->system.n_outputs + n_extra;
    kalman->mean = lt_matrix_new(n_rows, 1, arena).at;
    kalman->earlier_mean = lt_matrix_new(n_rows, 1, arena).at;
    size_t most = kalman->most_width = smoothing ? n : widest_factor(&kalman->system);
    kalman->width = n;
    kalman->triangle = lt_matrix_new(n_rows, n_observed + most, arena);
    kalman->earlier_triangle = lt_matrix_new(n_rows, n_observed + most, arena);
    kalman->array = lt_matrix_new(n_rows, most + n + n_observed, arena);
    kalman->squares = lt_matrix_new(n_rows, 1, arena).at;
    kalman->values = LT_NEW(arena, double, n_observed);
    kalman->innovations = LT_NEW(arena, double, n_observed);
    kalman->precisions = LT_ZEROED(arena, double, n_observed);
    kalman->missing = LT_ZEROED(arena, bool, n_observed + n);
    kalman->system.params = job->params;
    kalman->system.course.clock.dated = job->dated;
}

static size_t triangle_bytes(const lt_kalman *kalman)
{
    return (kalman->system.n_observed + kalman->width) * kalman->triangle.pitch * sizeof(double);
}

void lt_kalman_restart(lt_kalman *kalman, const double *params)
{
    lt_course_restart(&kalman->system.course);
    kalman->system.params = params;
    kalman->loglik = kalman->log_constant = 0;
    kalman->width = kalman->system.n_history;
    kalman->settling = false;
    memset(kalman->mean, 0, kalman->n_rows * sizeof(double));
    memset(kalman->triangle.at, 0, triangle_bytes(kalman));
}

void lt_kalman_copy(lt_kalman *to, const lt_kalman *from)
{
    size_t n_observed = from->system.n_observed;
    lt_system_copy(&to->system, &from->system);
    memcpy(to->mean, from->mean, from->n_rows * sizeof(double));
    memcpy(to->triangle.at, from->triangle.at, triangle_bytes(from));
    memcpy(to->precisions, from->precisions, n_observed * sizeof(double));
    memcpy(to->missing, from->missing, n_observed * sizeof(bool));
    to->loglik = from->loglik;
    to->width = from->width;
    to->settling = from->settling;
    to->at_rest = from->at_rest;
    to->tidy = from->tidy;
    to->log_constant = from->log_constant;
}

static const char *column_name(const lt_kalman *kalman, size_t observation)
{
    const lt_lang_column *column = kalman->job->model->declared->columns;
    while (column->offset != kalman->system.linear->cells[observation])
        column++;
    return column->name;
}

/* Reads the row's observations, and tells whether other ones are missing than before. */
static bool read_values(lt_kalman *kalman)
{
    const lt_system *system = &kalman->system;
    bool changed = false, has_cells = system->course.rows->cells;
    for (size_t i = 0; i < system->n_observed; i++) {
        double value = kalman->values[i] = system->course.cells[system->linear->cells[i]];
        bool missing = !has_cells || isnan(value) || system->skipped[i];
        changed |= missing != kalman->missing[i];
        kalman->missing[i] = missing;
    }
    return changed;
}

static latens_status weigh_innovations(lt_kalman *kalman, latens_error *error)
{
    /* One logarithm serves the row, unless the product leaves a safe range. */
    double product = 1, log_constant = 0;
    for (size_t i = 0; i < kalman->system.n_observed; i++) {
        double sd = *lt_matrix_at(kalman->triangle, i, i);
        kalman->precisions[i] = kalman->missing[i] ? 0 : 1 / sd;
        if (kalman->missing[i])
            continue;
        if (!(sd > 0 && sd < INFINITY))
            return lt_fail_at_row(error, LATENS_INPUT, kalman->system.course.clock.n_rows - 1,
                                  sd == 0
                                      ? "the model leaves column \"%s\" no spread at all, so it "
                                        "has no density; give it a positive sd"
                                      : "the variance of column \"%s\" has overflowed",
                                  column_name(kalman, i));
        log_constant -= log_two_pi / 2;
        product *= sd;
        if (!(product > 1e-100 && product < 1e100)) {
            log_constant -= log(product);
            product = 1;
        }
    }
    log_constant -= log(product);
    kalman->settling =
        fabs(log_constant - kalman->log_constant) <= 1e-14 * (1 + fabs(log_constant));
    kalman->log_constant = log_constant;
    return LATENS_OK;
}

/* A map that serves more than one row is worth a reduction of its own, which shortens theirs. */
static void tidy_normals(lt_kalman *kalman)
{
    const struct lt_matrix_kernels *kernels = LT_KERNELS(lt_matrix_kernels);
    const lt_system *system = &kalman->system;
    size_t side = system->n_observed + system->n_history;
    kalman->tidy &= !system->remapped;
    if (kalman->tidy || system->remapped || system->row.n_normals < side)
        return;
    lt_matrix normals = lt_matrix_from(system->row.map, 0, system->n_history);
    kernels->copy(kalman->array, normals, kalman->n_rows, side);
    kernels->reduce(&(lt_reduction){normals, kalman->array, kalman->n_rows, side, side,
                                    .n_dense = side, .squares = kalman->squares});
    kalman->tidy = true;
}

/* An observation without noise of its own can pin a state exactly, and only that state's pivot
 * tells what is left of it from rounding. */
static bool may_stay_wide(const lt_kalman *kalman)
{
    const lt_system *system = &kalman->system;
    bool may = !kalman->settling && kalman->n_columns <= kalman->most_width;
    for (size_t i = 0; i < system->n_observed && may; i++)
        may = *lt_matrix_at(system->blocks[LINEAR_OBSERVE].map, i, system->n_history + i) > 0;
    return may;
}

static latens_status move_factor(lt_kalman *kalman, latens_error *error)
{
    const struct lt_matrix_kernels *kernels = LT_KERNELS(lt_matrix_kernels);
    const lt_system *system = &kalman->system;
    size_t n = system->n_history, n_observed = system->n_observed, n_rows = kalman->n_rows;
    size_t width = kalman->width;
    lt_matrix before = lt_kalman_factor(kalman), triangle = kalman->earlier_triangle;
    kalman->earlier_triangle = kalman->triangle;
    kalman->triangle = triangle;
    kalman->n_columns = width + system->row.n_normals;
    bool wide = may_stay_wide(kalman) && kalman->n_columns > n;
    kalman->width = wide ? kalman->n_columns : n;
    /* A wide S is worked out in its place. */
    lt_matrix array = wide ? lt_matrix_from(triangle, 0, n_observed) : kalman->array;
    tidy_normals(kalman);
    kernels->multiply(
        &(lt_product){array, system->row.map, before.at, 1, before.pitch, n_rows, n, width});
    kernels->copy(lt_matrix_from(array, 0, width), lt_matrix_from(system->row.map, 0, n), n_rows,
                  system->row.n_normals);
    for (size_t row = system->n_outputs; row < n_rows; row++)
        *lt_matrix_at(array, row, row - system->n_outputs) = 1;
    kernels->reduce(&(lt_reduction){
        triangle, array, n_rows, kalman->n_columns, n_observed + (wide ? 0 : n),
        kalman->tidy ? width : kalman->n_columns - n_observed, kalman->missing, kalman->squares});
    kalman->at_rest =
        kalman->settling && width == n && !wide &&
        kernels->agree(before, lt_kalman_factor(kalman), n, kalman->squares + n_observed);
    return weigh_innovations(kalman, error);
}

static latens_status explain_increment(const lt_kalman *kalman, latens_error *error)
{
    size_t row = kalman->system.course.clock.n_rows - 1;
    for (size_t i = 0; i < kalman->system.n_observed; i++) {
        if (!kalman->missing[i] && isinf(kalman->values[i]))
            return lt_fail_at_row(
                error, LATENS_INPUT, row, "column \"%s\" is %s, but under normal it must be finite",
                column_name(kalman, i), lt_format_number(kalman->values[i]).chars);
    }
    return lt_fail_at_row(error, LATENS_IMPOSSIBLE, row,
                          "the row is so far from the model's prediction that its log density "
                          "overflows");
}

static latens_status advance(lt_kalman *kalman, latens_error *error)
{
    lt_system *system = &kalman->system;
    latens_status status = lt_system_advance(system, error);
    if (status)
        return status;
    bool changed = read_values(kalman) || system->remapped;
    kalman->settling &= !changed;
    kalman->moved = changed || !kalman->at_rest;
    if (kalman->moved && (status = move_factor(kalman, error)))
        return status;
    double *before = kalman->mean;
    kalman->mean = kalman->earlier_mean;
    kalman->earlier_mean = before;
    double squares =
        LT_KERNELS(lt_matrix_kernels)
            ->correct(&(lt_correction){
                kalman->mean, system->row.offset, before + system->n_observed, system->row.map,
                kalman->triangle, kalman->n_rows, system->n_history, system->n_observed,
                kalman->values, kalman->precisions, kalman->innovations});
    kalman->increment = kalman->log_constant - squares / 2;
    kalman->loglik += kalman->increment;
    return isfinite(squares) ? LATENS_OK : explain_increment(kalman, error);
}

struct pass {
    lt_kalman *kalman;
    size_t n_done, n_rows;
    lt_row_watcher watcher;
};

static latens_status take_rows(void *state, latens_progress *progress, bool *finished,
                               latens_error *error)
{
    struct pass *pass = state;
    lt_kalman *kalman = pass->kalman;
    size_t side = kalman->triangle.pitch;
    size_t end = lt_min(pass->n_rows, pass->n_done + 1 + WORK_IN_STEP / (side * side * side));
    latens_status status = LATENS_OK;
    for (; pass->n_done < end && !status; pass->n_done++) {
        status = advance(kalman, error);
        if (!status && pass->watcher.after_row)
            status = pass->watcher.after_row(pass->watcher.context, pass->n_done, error);
    }
    progress->done = end;
    progress->total = pass->n_rows;
    progress->objective = kalman->loglik;
    *finished = end == pass->n_rows;
    return status;
}

void lt_kalman_archive(lt_archive *archive, lt_kalman *kalman)
{
    size_t n_observed = kalman->system.n_observed;
    lt_system_archive(archive, &kalman->system, kalman->n_rows);
    lt_archive_doubles(archive, "mean", kalman->mean, kalman->n_rows);
    if (lt_archive_has(archive, "width")) {
        lt_archive_size(archive, "width", &kalman->width, kalman->most_width);
        lt_archive_require(archive, kalman->width >= kalman->system.n_history, "width");
        lt_archive_flag(archive, "settling", &kalman->settling);
    }
    for (size_t k = 0; k < n_observed + lt_min(kalman->width, kalman->most_width); k++)
        lt_archive_doubles(archive, "triangle", lt_matrix_at(kalman->triangle, 0, k),
                           kalman->n_rows);
    lt_archive_doubles(archive, "precisions", kalman->precisions, n_observed);
    lt_archive_flags(archive, "missing", kalman->missing, n_observed);
    lt_archive_double(archive, "loglik", &kalman->loglik);
    lt_archive_double(archive, "log constant", &kalman->log_constant);
    lt_archive_flag(archive, "at rest", &kalman->at_rest);
    lt_archive_flag(archive, "tidy", &kalman->tidy);
}

static void archive_pass(lt_archive *archive, void *state)
{
    struct pass *pass = state;
    const lt_course *course = &pass->kalman->system.course;
    lt_archive_size(archive, "rows done", &pass->n_done, pass->n_rows);
    lt_kalman_archive(archive, pass->kalman);
    if (lt_archive_require(archive, course->clock.n_rows == course->rows->first + pass->n_done,
                           "rows"))
        pass->watcher.archive(archive, pass->watcher.context, pass->n_done);
}

latens_status lt_kalman_run(lt_kalman *kalman, const lt_rows *rows, const lt_rows *inputs,
                            lt_row_watcher watcher, latens_error *error)
{
    struct pass pass = {kalman, 0, rows->n, watcher};
    lt_course_attach(&kalman->system.course, rows, inputs);
    return lt_run(&(lt_job){.name = "filter",
                            .state = &pass,
                            .step = take_rows,
                            .archive = watcher.archive ? archive_pass : NULL},
                  error);
}

latens_status lt_kalman_draw_history(const lt_kalman *kalman, lt_stream stream, size_t count,
                                     double *const *history, latens_error *error)
{
    size_t n = kalman->system.n_history, width = kalman->width;
    const double *mean = kalman->mean + kalman->system.n_observed;
    lt_arena arena = {0};
    lt_matrix factor = lt_kalman_factor(kalman), normals = lt_matrix_new(LT_BLOCK, width, &arena),
              drawn = lt_matrix_new(LT_BLOCK, n, &arena);
    bool failed = arena.failed;
    for (size_t first = 0; first < count && !failed; first += LT_BLOCK) {
        size_t size = lt_min(LT_BLOCK, count - first);
        for (uint32_t k = 0; k < width; k++)
            lt_source_normals((lt_source){stream, .draw = k, .first = first}, size,
                              lt_matrix_at(normals, 0, k));
        LT_KERNELS(lt_matrix_kernels)
            ->multiply(&(lt_product){drawn, normals, factor.at, factor.pitch, 1, size, width, n});
        for (size_t k = 0; k < n; k++) {
            for (size_t i = 0; i < size; i++)
                history[k][first + i] = mean[k] + *lt_matrix_at(drawn, i, k);
        }
    }
    lt_arena_free(&arena);
    return failed ? lt_fail_memory(error) : LATENS_OK;
}
