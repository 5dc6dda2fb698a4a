/* The information is the difference of exact gradients along each axis of a chart. With L L' its
 * Cholesky factors, the columns of the inverse of L' are independent directions of unit error, and
 * a number's variance is the sum of its squared changes along them. */
#include "hmm/fit/errors.h"

#include "base/error.h"
#include "base/monitor.h"
#include "dist/tails.h"
#include "hmm/fit/surface.h"
#include "run/driver.h"

#include <math.h>
#include <string.h>

static const double step = 0.01;
/* A number is on a boundary when its expected count, or the information on its log, is below this.
 */
static const double boundary = 1e-3;
/* A direction is flat when this little of the complete-data information is observed. */
static const double flat = 1e-6;

struct work {
    lt_arena arena;
    lt_hmm_point point;
    lt_hmm_surface surface;
    size_t n, n_measured;
    const double *visits; /* at the model itself */
    double *matrix, *x, *ahead, *behind;
    double *variance, *drift; /* by number: squared changes along informed and flat directions */
    bool *is_flat, *is_out;   /* by axis */
};

static latens_status measure_axis(void *state, latens_progress *progress, bool *finished,
                                  latens_error *error)
{
    struct work *w = state;
    const size_t n = w->n, a = w->n_measured;
    if ((*finished = a == n))
        return LATENS_OK;
    double ahead = 0, behind = 0;
    w->x[a] = step;
    latens_status status = lt_hmm_surface_evaluate(&w->surface, w->x, &ahead, w->ahead, error);
    w->x[a] = -step;
    if (status || (status = lt_hmm_surface_evaluate(&w->surface, w->x, &behind, w->behind, error)))
        return status;
    w->x[a] = 0;
    w->is_out[a] = !isfinite(ahead + behind);
    for (size_t b = 0; b < n && !w->is_out[a]; b++)
        w->matrix[lt_max(a, b) * n + lt_min(a, b)] +=
            (w->ahead[b] - w->behind[b]) / (a == b ? 2 * step : 4 * step);
    progress->done = ++w->n_measured;
    progress->total = n;
    return LATENS_OK;
}

static void archive_information(lt_archive *archive, void *state)
{
    struct work *w = state;
    lt_archive_size(archive, "measured", &w->n_measured, w->n);
    for (size_t a = 0; a < w->n; a++) {
        lt_archive_doubles(archive, "row", w->matrix + a * w->n, a + 1);
        lt_archive_flag(archive, "out", &w->is_out[a]);
    }
}

static latens_status measure_information(struct work *w, latens_error *error)
{
    const lt_job job = {.name = "standard errors",
                        .state = w,
                        .step = measure_axis,
                        .archive = archive_information,
                        .steps_are_atomic = true};
    return lt_run(&job, error);
}

/* A positive number can be on its way to 0 or to infinity, as a negative binomial's size is when
 * the counts are Poisson. */
static void find_runaways(const struct work *w)
{
    const lt_hmm_chart *chart = &w->surface.chart;
    for (const lt_hmm_patch *patch = chart->patches; patch < chart->patches + chart->n_patches;
         patch++) {
        for (size_t a = patch->first; a < patch->first + patch->count; a++) {
            const double of_log =
                w->matrix[a * w->n + a] * chart->axes[a].scale * chart->axes[a].scale;
            w->is_out[a] |= patch->block->range == LT_HMM_POSITIVE && fabs(of_log) < boundary;
        }
    }
}

/* An axis that is left out, or adds only a flat direction, gets a unit pivot and no column. */
static latens_status factorise(const struct work *w, latens_error *error)
{
    const size_t n = w->n;
    for (size_t i = 0; i < n; i++) {
        double *row = w->matrix + i * n;
        for (size_t j = 0; j <= i; j++) {
            const double *other = w->matrix + j * n;
            double rest = row[j];
#pragma omp simd reduction(+ : rest)
            for (size_t k = 0; k < j; k++)
                rest -= row[k] * other[k];
            if (j < i)
                row[j] = w->is_out[i] || w->is_out[j] || w->is_flat[j] ? 0 : rest / other[j];
            else
                row[j] = (w->is_flat[i] = w->is_out[i] || !(rest > flat)) ? 1 : sqrt(rest);
        }
        if (lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

static latens_status move_along(const struct work *w, double distance, double *numbers,
                                latens_error *error)
{
    latens_hmm *model = w->point.model;
    for (size_t a = 0; a < w->n; a++)
        w->ahead[a] = distance * w->x[a];
    lt_hmm_chart_place(&w->surface.chart, w->ahead, model->numbers);
    latens_status status =
        model->spec.stationary ? lt_hmm_refresh(model, error) : lt_check_cancel(error);
    memcpy(numbers, model->numbers, model->n_numbers * sizeof *numbers);
    return status;
}

static latens_status add_direction(const struct work *w, size_t axis, latens_error *error)
{
    const size_t n = w->n;
    double longest = 1, *ahead = w->surface.slopes.slope, *behind = w->surface.slopes.information;
    memset(w->x, 0, n * sizeof(double));
    w->x[axis] = 1;
    for (size_t i = axis + 1; i--;) {
        w->x[i] /= w->matrix[i * n + i];
        longest = fmax(longest, fabs(w->x[i]));
        for (size_t j = 0; j < i; j++)
            w->x[j] -= w->matrix[i * n + j] * w->x[i];
    }
    const double distance = step / longest;
    latens_status status = move_along(w, distance, ahead, error);
    if (!status)
        status = move_along(w, -distance, behind, error);
    double *sums = w->is_flat[axis] ? w->drift : w->variance;
    for (size_t i = 0; i < w->point.model->n_numbers && !status; i++) {
        const double change = (ahead[i] - behind[i]) / (2 * distance);
        sums[i] += change * change;
    }
    return status;
}

static void set_interval(const lt_hmm_errors *errors, size_t i, double value, double reach,
                         lt_hmm_range range)
{
    if (range == LT_HMM_REAL || !(reach > 0)) {
        errors->lower[i] = value - reach;
        errors->upper[i] = value + reach;
    } else if (range == LT_HMM_SIMPLEX || range == LT_HMM_PROBABILITY) {
        const double factor = exp(reach / (value * (1 - value)));
        errors->lower[i] = value / (value + (1 - value) * factor);
        errors->upper[i] = value / (value + (1 - value) / factor);
    } else {
        errors->lower[i] = value * exp(-reach / value);
        errors->upper[i] = value * exp(reach / value);
    }
}

/* A free number that no direction moves is on a boundary, unless nothing is known of it at all. */
static void write_block(const struct work *w, const lt_hmm_block *block, const double *information,
                        double z, lt_hmm_errors *errors)
{
    const lt_hmm_chart *chart = &w->surface.chart;
    for (size_t copy = 0; copy < block->n_copies; copy++) {
        const size_t first = block->offset + copy * block->step;
        double known = 0;
        for (size_t i = first; i < first + block->size; i++)
            known += fabs(information[i]);
        const bool is_idle =
            block->part ? w->visits[block->state + copy] < boundary : known < boundary;
        for (size_t i = first; i < first + block->size; i++) {
            lt_hmm_range range = block->range;
            if (range == LT_HMM_COVARIANCE)
                range = (i - first) % (block->part->dim + 1) ? LT_HMM_REAL : LT_HMM_POSITIVE;
            const bool is_held = w->surface.problem->freedom.held[i],
                       is_still = w->variance[i] == 0 && w->drift[i] == 0;
            const bool is_lost = w->drift[i] > 1e-4 * w->variance[i] || (is_still && is_idle);
            errors->sd[i] = is_held ? 0 : is_still || is_lost ? NAN : sqrt(w->variance[i]);
            errors->on_boundary[i] = !is_held && is_still && !is_lost;
            errors->n_unidentified += !is_held && is_lost;
            set_interval(errors, i, chart->base[i], z * errors->sd[i], range);
        }
    }
}

static latens_status analyse(struct work *w, lt_hmm_errors *errors, latens_error *error)
{
    const lt_hmm_problem *problem = w->surface.problem;
    const latens_hmm *model = w->point.model;
    const size_t n = w->n = w->surface.chart.n_axes;
    const double *information =
        lt_arena_copy(&w->arena, w->surface.slopes.information, model->n_numbers, sizeof(double));
    w->visits = lt_arena_copy(&w->arena, w->point.counts.visits, model->n_states, sizeof(double));
    w->matrix = LT_ZEROED(&w->arena, double, n *n);
    w->x = LT_ZEROED(&w->arena, double, n);
    w->ahead = LT_NEW(&w->arena, double, n);
    w->behind = LT_NEW(&w->arena, double, n);
    w->variance = LT_ZEROED(&w->arena, double, model->n_numbers);
    w->drift = LT_ZEROED(&w->arena, double, model->n_numbers);
    w->is_flat = LT_ZEROED(&w->arena, bool, n);
    w->is_out = LT_ZEROED(&w->arena, bool, n);
    latens_status status = w->arena.failed ? lt_fail_memory(error) : measure_information(w, error);
    if (status)
        return status;
    find_runaways(w);
    status = factorise(w, error);
    for (size_t a = 0; a < n && !status; a++)
        status = w->is_out[a] ? LATENS_OK : add_direction(w, a, error);
    const double z = lt_dist_normal_reach(problem->options->level);
    for (size_t i = 0; i < problem->freedom.n_blocks && !status; i++)
        write_block(w, &problem->freedom.blocks[i], information, z, errors);
    if (!status && model->spec.stationary)
        write_block(w, &(lt_hmm_block){LT_HMM_SIMPLEX, 0, model->n_states, .n_copies = 1},
                    information, z, errors);
    return status;
}

latens_status lt_hmm_find_errors(const lt_hmm_problem *problem, const latens_hmm *model,
                                 lt_hmm_errors *errors, lt_arena *arena, latens_error *error)
{
    const size_t n = model->n_numbers;
    *errors = (lt_hmm_errors){LT_ZEROED(arena, double, n), LT_ZEROED(arena, double, n),
                              LT_ZEROED(arena, double, n), LT_ZEROED(arena, double, n), 0};
    struct work w = {0};
    latens_status status =
        arena->failed ? lt_fail_memory(error) : lt_hmm_point_init(&w.point, model, error);
    if (!status)
        status = lt_hmm_point_evaluate(&w.point, problem, error);
    if (!status) {
        lt_hmm_point_inspect(&w.point, problem);
        status = lt_hmm_surface_init(&w.surface, problem, &w.point, boundary, &w.arena, error);
    }
    if (!status)
        status = analyse(&w, errors, error);
    lt_hmm_point_free(&w.point);
    lt_arena_free(&w.arena);
    return status;
}
