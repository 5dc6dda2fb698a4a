/* L-BFGS on an exact likelihood, with gradients by central differences. A series' own coordinate
 * costs only that series, so a gradient is linear in their number. */
#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"
#include "numeric/lbfgs.h"
#include "ssm/fit/search.h"

#include <math.h>

/* The scales are found anew for each leg, since those at a poor start say little about the top. */
enum { LEG_ITERATIONS = 50, MOST_PROBES = 12, MOST_STRIDES = 60 };
static const double difference_step = 1e-3, gradient_tolerance = 1e-5, widest_line = 1e6;
/* A change in the log-likelihood that is more than rounding, and than what the search leaves. */
static const double real_change = 1e-4;
/* A bend is looked for that is at least this share of the log-likelihood, lest rounding hide it. */
static const double least_bend = 1e-8;
static const double stride_growth = 16; /* on the line, where nothing says how far to look */

latens_status lt_score_shifted(const lt_scorer *scorer, double *point, size_t k, double shift,
                               double *loglik, latens_error *error)
{
    const lt_problem *problem = scorer->problem;
    bool moves = k != SIZE_MAX, own = moves && k >= problem->n_shared;
    size_t first = own ? (k - problem->n_shared) / problem->n_own : 0;
    size_t end = own ? first + 1 : problem->panel.n_series;
    double held = moves ? point[k] : 0;
    if (moves)
        point[k] += shift;
    latens_status status = lt_check_cancel(error);
    *loglik = 0;
    for (size_t s = first; s < end && !status; s++) {
        double part = 0;
        status = lt_score(scorer, point, s, scorer->trial, &part, error);
        *loglik += status ? NAN : part;
    }
    if (moves)
        point[k] = held;
    return status == LATENS_INPUT ? LATENS_OK : status;
}

/* At -step and +step. */
static latens_status score_sides(const lt_scorer *scorer, double *point, size_t k, double step,
                                 double sides[2], latens_error *error)
{
    latens_status status = lt_score_shifted(scorer, point, k, -step, &sides[0], error);
    return status ? status : lt_score_shifted(scorer, point, k, step, &sides[1], error);
}

latens_status lt_find_scales(const lt_scorer *scorer, double *point, double *scales,
                             latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t k = 0; k < scorer->problem->n && !status; k++) {
        const lt_axis *axis = lt_problem_axis(scorer->problem, k);
        double unit = lt_axis_unit(axis, point[k]), step = unit / 10, middle, sides[2] = {0};
        double widest = axis->kind == LT_AXIS_LINE ? widest_line * fmax(unit, 1) : unit;
        status = lt_score_shifted(scorer, point, k, 0, &middle, error);
        for (size_t probe = 0; probe < MOST_PROBES && !status; probe++) {
            status = score_sides(scorer, point, k, step, sides, error);
            double bend =
                fabs(sides[0] + sides[1] - 2 * middle) / fmax(1, least_bend * fabs(middle));
            double factor = isfinite(bend) ? fmin(fmax(1 / sqrt(bend), 0.03), 30) : 0.1;
            step = fmin(step * factor, widest);
            widest = isfinite(bend) ? widest : step;
            if ((factor > 0.5 && factor < 2) || (factor >= 2 && step == widest))
                break;
        }
        scales[k] = step;
    }
    return status;
}

/* The search moves x, where point = origin + scales * x. */
struct climber {
    lt_arena arena, leg_arena;
    lt_scorer scorer;
    lt_summit *summit; /* its point is the origin */
    double *scales, *point;
    lt_lbfgs search;
    size_t iterations_left;
    bool on_leg, done;
};

static void move_to(const struct climber *climber, const double *x, double *point)
{
    for (size_t k = 0; k < climber->scorer.problem->n; k++)
        point[k] = climber->summit->point[k] + climber->scales[k] * x[k];
}

static latens_status evaluate(void *context, const double *x, double *value, double *gradient,
                              latens_error *error)
{
    const struct climber *climber = context;
    const lt_scorer *scorer = &climber->scorer;
    move_to(climber, x, climber->point);
    latens_status status = lt_score_shifted(scorer, climber->point, SIZE_MAX, 0, value, error);
    *value = -*value;
    for (size_t k = 0; k < scorer->problem->n && !status && isfinite(*value); k++) {
        double sides[2] = {0};
        status = score_sides(scorer, climber->point, k, difference_step * climber->scales[k], sides,
                             error);
        gradient[k] = (sides[0] - sides[1]) / (2 * difference_step);
        *value = isfinite(gradient[k]) ? *value : NAN;
    }
    return status;
}

static latens_status start_search(struct climber *climber, latens_error *error)
{
    lt_lbfgs_problem problem = {climber->scorer.problem->n, evaluate, climber, NULL};
    lt_lbfgs_options options = lt_lbfgs_defaults();
    options.max_iterations = lt_min(climber->iterations_left, LEG_ITERATIONS);
    options.gradient_tolerance = gradient_tolerance;
    lt_arena_free(&climber->leg_arena);
    return lt_lbfgs_init(&climber->search, &problem, NULL, options, &climber->leg_arena, error);
}

static latens_status start_leg(struct climber *climber, latens_error *error)
{
    climber->on_leg = true;
    latens_status status =
        lt_find_scales(&climber->scorer, climber->summit->point, climber->scales, error);
    return status ? status : start_search(climber, error);
}

/* The top is reached when a leg with fresh scales gains next to nothing. */
static void end_leg(struct climber *climber)
{
    const lt_lbfgs *search = &climber->search;
    lt_summit *summit = climber->summit;
    bool level = !(-search->value - summit->loglik > 1e-6 + 1e-12 * fabs(search->value));
    move_to(climber, search->x, summit->point);
    summit->loglik = -search->value;
    bool flat = lt_lbfgs_converged(search->stop) || (level && search->gradient_norm < 1e-2);
    summit->trouble = flat ? NULL : lt_lbfgs_stop_text(search->stop);
    climber->iterations_left -= lt_min(climber->iterations_left, lt_max(search->iterations, 1));
    climber->on_leg = false;
    climber->done = level || !climber->iterations_left;
}

/* Enough to cross what a coordinate has run towards an end of its range. */
static size_t count_strides(const lt_axis *axis, double z, double step)
{
    if (axis->kind == LT_AXIS_LINE)
        return MOST_STRIDES;
    const bool has_one_end = axis->kind == LT_AXIS_ABOVE || axis->kind == LT_AXIS_BELOW;
    const double inward = step < 0 ? (has_one_end ? 0 : z) : (has_one_end ? LT_AXIS_REACH : 0) - z;
    return MOST_STRIDES + (size_t)fmin(fmax(inward, 0), 2 * LT_AXIS_REACH);
}

/* Strides one way along a coordinate until the likelihood falls, and moves to the best place. */
static latens_status stride(struct climber *climber, size_t k, double step, latens_error *error)
{
    lt_summit *summit = climber->summit;
    double here, best = 0, best_shift = 0;
    latens_status status = lt_score_shifted(&climber->scorer, summit->point, k, 0, &here, error);
    double least = real_change + 1e-12 * fabs(here);
    const lt_axis *axis = lt_problem_axis(climber->scorer.problem, k);
    const size_t n_strides = count_strides(axis, summit->point[k], step);
    for (size_t i = 0; i < n_strides && !status; i++) {
        const double far =
            axis->kind == LT_AXIS_LINE ? pow(stride_growth, (double)i) : (double)i + 1;
        double there, shift = far * step;
        status = lt_score_shifted(&climber->scorer, summit->point, k, shift, &there, error);
        if (!(there - here > best - least))
            break;
        if (there - here > best) {
            best = there - here;
            best_shift = shift;
        }
    }
    if (!status && best > least) {
        summit->point[k] += best_shift;
        summit->loglik += best;
        climber->done = false;
    }
    return status;
}

/* The gradient also vanishes at a saddle, and where a value is orders of magnitude too near an end
 * of its range, so that its coordinate has next to no effect. */
static latens_status look_further(struct climber *climber, latens_error *error)
{
    latens_status status = LATENS_OK;
    for (size_t k = 0; k < climber->scorer.problem->n && !status; k++) {
        status = stride(climber, k, climber->scales[k], error);
        if (!status)
            status = stride(climber, k, -climber->scales[k], error);
    }
    return status;
}

static latens_status advance(void *context, size_t start, size_t worker, latens_error *error)
{
    (void)worker;
    struct climber *climber = (struct climber *)context + start;
    if (climber->done)
        return LATENS_OK;
    if (!climber->on_leg)
        return start_leg(climber, error);
    bool finished = false;
    latens_status status = lt_lbfgs_step(&climber->search, &(latens_progress){0}, &finished, error);
    if (status == LATENS_INPUT) { /* there is no gradient where the leg starts */
        climber->summit->trouble = lt_lbfgs_stop_text(LT_LBFGS_BLOCKED);
        climber->done = true;
        return LATENS_OK;
    }
    if (!status && finished)
        end_leg(climber);
    return !status && climber->done && climber->iterations_left ? look_further(climber, error)
                                                                : status;
}

struct party {
    struct climber *climbers;
    size_t n, max_iter;
};

static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    const struct party *party = state;
    latens_status status =
        lt_parallel_for(party->n, lt_workers_for(party->n), advance, party->climbers, error);
    progress->total = lt_max(++progress->done, party->max_iter);
    progress->at_most = true;
    *finished = true;
    for (size_t i = 0; i < party->n; i++) {
        *finished &= party->climbers[i].done;
        progress->objective = fmax(progress->objective, party->climbers[i].summit->loglik);
    }
    return status;
}

void lt_summit_archive(lt_archive *archive, lt_summit *summit, size_t n)
{
    size_t trouble = LT_LBFGS_STALLED;
    while (trouble && summit->trouble != lt_lbfgs_stop_text((lt_lbfgs_stop)trouble))
        trouble--;
    trouble = lt_archive_choice(archive, "trouble", trouble, LT_LBFGS_STALLED);
    summit->trouble = trouble ? lt_lbfgs_stop_text((lt_lbfgs_stop)trouble) : NULL;
    lt_archive_doubles(archive, "point", summit->point, n);
    lt_archive_double(archive, "loglik", &summit->loglik);
}

static void archive_climber(lt_archive *archive, struct climber *climber)
{
    size_t n = climber->scorer.problem->n;
    lt_summit_archive(archive, climber->summit, n);
    lt_archive_size(archive, "iterations left", &climber->iterations_left,
                    climber->iterations_left);
    lt_archive_flag(archive, "done", &climber->done);
    lt_archive_flag(archive, "on leg", &climber->on_leg);
    if (climber->done || !climber->on_leg)
        return;
    lt_archive_doubles(archive, "scales", climber->scales, n);
    if (lt_archive_restoring(archive))
        archive->status = start_search(climber, archive->error);
    if (!archive->status)
        lt_lbfgs_archive(archive, &climber->search);
}

static void archive_party(lt_archive *archive, void *state)
{
    const struct party *party = state;
    for (size_t i = 0; i < party->n; i++)
        archive_climber(archive, &party->climbers[i]);
}

static latens_status start_climber(struct climber *climber, const lt_problem *problem,
                                   bool is_given, latens_error *error)
{
    lt_summit *summit = climber->summit;
    climber->scales = LT_NEW(&climber->arena, double, problem->n);
    climber->point = LT_NEW(&climber->arena, double, problem->n);
    latens_status status = lt_scorer_init(&climber->scorer, problem, &climber->arena, error);
    /* What the model refuses at the given values is the user's to mend. */
    for (size_t s = 0; is_given && s < problem->panel.n_series && !status; s++)
        status =
            lt_score(&climber->scorer, summit->point, s, (lt_trial){0}, &summit->loglik, error);
    if (!status)
        status =
            lt_score_shifted(&climber->scorer, summit->point, SIZE_MAX, 0, &summit->loglik, error);
    summit->loglik = isnan(summit->loglik) ? -INFINITY : summit->loglik;
    climber->done = summit->loglik == -INFINITY || !problem->n;
    return status;
}

latens_status lt_climb_directly(const lt_problem *problem, size_t max_iter, lt_summit *summits,
                                size_t n_starts, latens_error *error)
{
    struct party party = {lt_alloc_zeroed(n_starts, sizeof *party.climbers), n_starts, max_iter};
    if (!party.climbers)
        return lt_fail_memory(error);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < n_starts && !status; i++) {
        party.climbers[i] = (struct climber){.summit = &summits[i], .iterations_left = max_iter};
        status = start_climber(&party.climbers[i], problem, !summits[i].number, error);
    }
    if (!status)
        status = lt_run(
            &(lt_job){.name = "fit", .state = &party, .step = step, .archive = archive_party},
            error);
    for (size_t i = 0; i < n_starts; i++) {
        lt_scorer_free(&party.climbers[i].scorer);
        lt_arena_free(&party.climbers[i].arena);
        lt_arena_free(&party.climbers[i].leg_arena);
    }
    lt_free(party.climbers);
    return status;
}
