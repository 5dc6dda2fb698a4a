#include "hmm/fit/surface.h"

#include "base/error.h"

#include <math.h>
#include <string.h>

latens_status lt_hmm_point_init(lt_hmm_point *point, const latens_hmm *model, latens_error *error)
{
    *point = (lt_hmm_point){0};
    latens_status status = lt_hmm_copy(model, &point->model, error);
    if (status)
        return status;
    lt_hmm_counts_init(&point->counts, point->model, &point->arena);
    point->outcomes =
        LT_ZEROED(&point->arena, lt_dist_fit_result, model->n_parts * model->n_states);
    return point->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_hmm_point_evaluate(lt_hmm_point *point, const lt_hmm_problem *problem,
                                    latens_error *error)
{
    latens_status status = lt_hmm_refresh(point->model, error);
    if (status || (status = lt_hmm_expect(point->model, &problem->data, &point->counts, error)))
        return status;
    point->objective =
        point->counts.loglik +
        (problem->map ? lt_hmm_log_prior(problem->map, point->model, point->counts.work) : 0);
    return LATENS_OK;
}

static bool is_below_floor(const latens_hmm *model, const lt_hmm_part *part, size_t state,
                           double floor)
{
    for (const lt_hmm_argument *a = part->arguments; a < part->arguments + part->n_arguments; a++) {
        if (!strcmp(a->name, "sd") && model->numbers[a->offset + state * a->step] <= floor)
            return true;
    }
    return false;
}

/* With ties or fixed numbers, a state that would collapse on its own may be kept from it. */
static bool has_collapsed(const lt_hmm_point *point, const lt_hmm_problem *problem,
                          const lt_hmm_part *part, size_t state)
{
    const double *sd_floor = problem->survey.sd_floor, floor = sd_floor[part->first_slot];
    return is_below_floor(point->model, part, state, floor) ||
           (part->n_columns == 1 && !part->n_given &&
            lt_hmm_fit_state(&problem->data, part, &point->counts, sd_floor, state) ==
                LT_DIST_FIT_FLOORED &&
            lt_dist_spread(&part->by_state[state]) < 100 * floor);
}

void lt_hmm_point_inspect(lt_hmm_point *point, const lt_hmm_problem *problem)
{
    const latens_hmm *model = point->model;
    const double *sd_floor = problem->survey.sd_floor;
    lt_dist_fit_result *outcome = point->outcomes;
    for (const lt_hmm_part *part = model->parts; part < model->parts + model->n_parts; part++) {
        const bool is_plain = !part->centred && !problem->freedom.constrained[part - model->parts];
        for (size_t k = 0; k < model->n_states; k++, outcome++) {
            if (is_plain)
                *outcome = lt_hmm_fit_state(&problem->data, part, &point->counts, sd_floor, k);
            else
                *outcome =
                    has_collapsed(point, problem, part, k) ? LT_DIST_FIT_FLOORED : LT_DIST_FITTED;
        }
    }
}

void lt_hmm_point_free(lt_hmm_point *point)
{
    latens_hmm_destroy(point->model);
    lt_arena_free(&point->arena);
}

latens_status lt_hmm_surface_init(lt_hmm_surface *surface, const lt_hmm_problem *problem,
                                  lt_hmm_point *point, double least_count, lt_arena *arena,
                                  latens_error *error)
{
    const latens_hmm *model = point->model;
    *surface = (lt_hmm_surface){problem, point,
                                .slopes = {LT_NEW(arena, double, model->n_numbers),
                                           LT_NEW(arena, double, model->n_numbers)},
                                .at = LT_ZEROED(arena, double, problem->freedom.n_parameters + 1)};
    latens_status status = arena->failed ? lt_fail_memory(error)
                                         : lt_hmm_gradient(model, &problem->data, &point->counts,
                                                           surface->slopes, error);
    if (status)
        return status;
    const lt_hmm_chart_request request = {
        model,           &problem->data, &problem->freedom, surface->slopes.information,
        point->outcomes, least_count};
    lt_hmm_chart_init(&surface->chart, &request, arena);
    return arena->failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_hmm_surface_evaluate(void *context, const double *x, double *value,
                                      double *gradient, latens_error *error)
{
    lt_hmm_surface *surface = context;
    lt_hmm_point *point = surface->point;
    const size_t n = surface->chart.n_axes;
    latens_error failure;
    latens_status status = LATENS_OK;
    if (memcmp(x, surface->at, n * sizeof *x) != 0) {
        lt_hmm_chart_place(&surface->chart, x, point->model->numbers);
        status = lt_hmm_point_evaluate(point, surface->problem, &failure);
    }
    if (!status)
        status = lt_hmm_gradient(point->model, &surface->problem->data, &point->counts,
                                 surface->slopes, &failure);
    *value = INFINITY;
    surface->at[0] = NAN;
    /* The data has passed its checks, so these mean that x is too far out to be a model. */
    if (status == LATENS_INPUT || status == LATENS_IMPOSSIBLE)
        return LATENS_OK;
    if (status)
        return lt_fail(error, status, "%s", failure.message);
    memcpy(surface->at, x, n * sizeof *x);
    lt_hmm_chart_pull(&surface->chart, x, surface->slopes.slope, gradient);
    *value = -point->counts.loglik;
    for (size_t a = 0; a < n; a++) {
        gradient[a] = -gradient[a];
        *value = isfinite(gradient[a]) ? *value : INFINITY;
    }
    return LATENS_OK;
}
