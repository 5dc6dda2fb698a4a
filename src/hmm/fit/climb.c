#include "hmm/fit/climb.h"

#include "base/error.h"
#include "hmm/fit/starts.h"

#include <math.h>

enum {
    WITNESSES = 3,       /* EM updates in a row that must all say that little is left */
    LEAST_EM_RUN = 6,    /* before EM can be said to crawl */
    LONGEST_RUN_UP = 25, /* of EM, for a model beyond it */
    LONGEST_SPELL = 80,  /* after which a chart's scales and references are stale */
    SPELL_WITNESSES = 8,
    /* A climb gives up if PATIENCE more updates, at the pace of the last few, would not do. */
    PACE_WITNESSES = 8,
    PATIENCE = 300,
};

static double gain_over(const lt_hmm_climb *climb, size_t back, size_t count)
{
    const double *last = climb->history + climb->iterations - back;
    return *last - *(last - count);
}

static double rounding_of(const lt_hmm_climb *climb)
{
    return 4e-15 * fabs(climb->point.objective);
}

static latens_status record(lt_hmm_climb *climb, latens_error *error)
{
    if (!lt_reserve(&climb->history, &climb->capacity, climb->iterations + 1, sizeof(double)))
        return lt_fail_memory(error);
    climb->history[climb->iterations] = climb->point.objective;
    return LATENS_OK;
}

static bool ends_direct(const lt_hmm_problem *problem)
{
    return problem->beyond_em || problem->options->direct == LATENS_ALWAYS;
}

static latens_status begin_climb(lt_hmm_climb *climb, const lt_hmm_problem *problem, size_t start,
                                 latens_error *error)
{
    const latens_hmm *shape = problem->shape;
    latens_status status = lt_hmm_point_init(&climb->point, shape, error);
    if (!status && !problem->options->start)
        status = lt_hmm_choose_start(climb->point.model, problem, start, error);
    if (!status && problem->guide && shape->dwell && start == 0)
        status = lt_hmm_follow_guide(climb->point.model, problem->guide, error);
    if (status)
        return status;
    lt_hmm_tie(&problem->freedom, NULL, climb->point.model->numbers);
    /* A run-up would undo what a given start says of covariates, and cannot move centred parts. */
    climb->goes_direct = ends_direct(problem) && problem->options->start;
    for (size_t i = 0; i < shape->n_parts; i++)
        climb->goes_direct |= shape->parts[i].centred;
    status = lt_hmm_point_evaluate(&climb->point, problem, error);
    return status ? status : record(climb, error);
}

static bool em_should_yield(const lt_hmm_climb *climb, const lt_hmm_problem *problem)
{
    const latens_hmm_fit_options *options = problem->options;
    const double gain = gain_over(climb, 0, 1);
    const bool is_near = gain < 0.03 + 1e-4 * (double)problem->survey.n_observations;
    if (ends_direct(problem))
        return is_near || climb->em_run >= LONGEST_RUN_UP;
    if (options->direct == LATENS_NEVER || problem->map || options->tol == 0 ||
        climb->em_run < LEAST_EM_RUN || !is_near)
        return false;
    const double ratio = gain / gain_over(climb, 1, 1);
    return gain > rounding_of(climb) && ratio > 0.75 && ratio < 1.05;
}

static latens_status update_by_em(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                  latens_error *error)
{
    lt_hmm_point *point = &climb->point;
    if (problem->map)
        lt_hmm_map_maximise(problem->map, point->model, &point->counts);
    else
        lt_hmm_maximise(point->model, &problem->data, &point->counts, problem->survey.sd_floor,
                        point->outcomes);
    lt_hmm_tie(&problem->freedom, point->counts.visits, point->model->numbers);
    latens_status status = lt_hmm_point_evaluate(point, problem, error);
    if (status)
        return status;
    climb->iterations++;
    climb->em_run++;
    status = record(climb, error);
    climb->goes_direct = !status && em_should_yield(climb, problem);
    return status;
}

static size_t count_floored(const lt_hmm_point *point)
{
    size_t count = 0;
    for (size_t i = 0; i < point->model->n_parts * point->model->n_states; i++)
        count += point->outcomes[i] == LT_DIST_FIT_FLOORED;
    return count;
}

/* A state that is collapsing is put at its floor, where the spell leaves it. */
static latens_status settle_floors(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                   latens_error *error)
{
    lt_hmm_point *point = &climb->point;
    latens_hmm *model = point->model;
    lt_hmm_point_inspect(point, problem);
    if (!count_floored(point))
        return LATENS_OK;
    for (size_t i = 0; i < model->n_parts * model->n_states; i++) {
        const lt_hmm_part *part = &model->parts[i / model->n_states];
        if (point->outcomes[i] != LT_DIST_FIT_FLOORED || part->centred ||
            problem->freedom.constrained[i / model->n_states])
            continue;
        lt_hmm_fit_state(&problem->data, part, &point->counts, problem->survey.sd_floor,
                         i % model->n_states);
        lt_hmm_part_store(part, point->counts.work, i % model->n_states, model->numbers);
    }
    latens_status status = lt_hmm_point_evaluate(point, problem, error);
    return status ? status : record(climb, error);
}

latens_status lt_hmm_spell_open(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                latens_error *error)
{
    const latens_hmm *model = climb->point.model;
    lt_hmm_spell *spell = climb->spell = lt_alloc_zeroed(1, sizeof *spell);
    if (!spell)
        return lt_fail_memory(error);
    spell->first_iteration = climb->iterations;
    spell->n_floored = count_floored(&climb->point);
    latens_status status =
        lt_hmm_surface_init(&spell->surface, problem, &climb->point, 0, &spell->arena, error);
    if (status)
        return status;
    spell->information = lt_arena_copy(&spell->arena, spell->surface.slopes.information,
                                       model->n_numbers, sizeof(double));
    spell->outcomes = lt_arena_copy(&spell->arena, climb->point.outcomes,
                                    model->n_parts * model->n_states, sizeof *spell->outcomes);
    return spell->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_hmm_spell_aim(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                               latens_error *error)
{
    lt_hmm_spell *spell = climb->spell;
    /* A gradient g leaves g^2 / 2 to gain where the data hides nothing, and more where it does. */
    const double tol = problem->options->tol;
    const lt_lbfgs_options options = {.n_pairs = spell->surface.chart.n_axes < 10000 ? 20 : 6,
                                      .max_iterations = LONGEST_SPELL,
                                      .gradient_tolerance = 0.02 * sqrt(tol),
                                      .value_tolerance =
                                          0.1 * tol / fmax(1, fabs(climb->point.objective)),
                                      .period = SPELL_WITNESSES};
    const lt_lbfgs_problem objective = {spell->surface.chart.n_axes, lt_hmm_surface_evaluate,
                                        &spell->surface, NULL};
    return lt_lbfgs_init(&spell->search, &objective, NULL, options, &spell->arena, error);
}

static latens_status begin_spell(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                 latens_error *error)
{
    latens_status status = settle_floors(climb, problem, error);
    if (status || (status = lt_hmm_spell_open(climb, problem, error)))
        return status;
    return climb->spell->surface.chart.n_axes ? lt_hmm_spell_aim(climb, problem, error) : LATENS_OK;
}

static void drop_spell(lt_hmm_climb *climb)
{
    if (climb->spell)
        lt_arena_free(&climb->spell->arena);
    lt_free(climb->spell);
    climb->spell = NULL;
}

static void end_spell(lt_hmm_climb *climb, const lt_hmm_problem *problem, bool converged)
{
    const double gain = gain_over(climb, 0, climb->iterations - climb->spell->first_iteration);
    drop_spell(climb);
    climb->polished = converged;
    climb->goes_direct = ends_direct(problem);
    climb->at_rest =
        climb->goes_direct && gain <= fmax(problem->options->tol, 8 * rounding_of(climb));
    climb->em_run = 0;
}

static latens_status update_directly(lt_hmm_climb *climb, const lt_hmm_problem *problem,
                                     latens_error *error)
{
    latens_status status = climb->spell ? LATENS_OK : begin_spell(climb, problem, error);
    if (status)
        return status;
    lt_hmm_surface *surface = &climb->spell->surface;
    lt_lbfgs *search = &climb->spell->search;
    if (!surface->chart.n_axes) {
        end_spell(climb, problem, true);
        return LATENS_OK;
    }
    const size_t before = search->iterations;
    bool finished = false;
    double value;
    status = lt_lbfgs_step(search, &(latens_progress){0}, &finished, error);
    /* The point evaluated last need not be the best. */
    if (!status && (finished || search->value != -climb->point.objective))
        status = lt_hmm_surface_evaluate(surface, search->x, &value, search->gradient, error);
    if (status)
        return status;
    climb->iterations += search->iterations - before;
    climb->n_direct += search->iterations - before;
    status = record(climb, error);
    lt_hmm_point_inspect(&climb->point, problem);
    if (!status && (finished || count_floored(&climb->point) > climb->spell->n_floored))
        end_spell(climb, problem, finished && lt_lbfgs_converged(search->stop));
    return status;
}

latens_status lt_hmm_climb_advance(lt_hmm_climb *climb, const lt_hmm_problem *problem, size_t start,
                                   lt_hmm_stint stint, latens_error *error)
{
    latens_status status = climb->history ? LATENS_OK : begin_climb(climb, problem, start, error);
    for (size_t i = 0;
         i < stint.n_updates && !status && !lt_hmm_climb_reached(climb, problem, stint.goal); i++)
        status = (climb->goes_direct ? update_directly : update_by_em)(climb, problem, error);
    return status;
}

void lt_hmm_climb_free(lt_hmm_climb *climb)
{
    drop_spell(climb);
    lt_hmm_point_free(&climb->point);
    lt_free(climb->history);
}

/* Gains that shrink by a ratio r add up to gain / (1 - r), which after a spell that converged is
 * too cautious. Gains that grow, however small, are those of a climb that is leaving a plateau. */
static double left_to_gain(const lt_hmm_climb *climb, size_t back)
{
    const double gain = gain_over(climb, back, 1), before = gain_over(climb, back + 1, 1);
    if (gain <= rounding_of(climb))
        return 0;
    if (climb->polished && gain <= before + rounding_of(climb))
        return fmin(100 * gain, gain / fmax(1 - gain / before, 0));
    return gain < before ? gain / (1 - gain / before) : INFINITY;
}

bool lt_hmm_climb_converged(const lt_hmm_climb *climb, const lt_hmm_problem *problem, double tol)
{
    if (climb->at_rest)
        return climb->polished;
    if (climb->spell)
        return tol > problem->options->tol &&
               climb->iterations >= climb->spell->first_iteration + SPELL_WITNESSES &&
               gain_over(climb, 0, SPELL_WITNESSES) < tol;
    if (climb->em_run <= WITNESSES || ends_direct(problem))
        return false;
    for (size_t back = 0; back < WITNESSES; back++) {
        if (!(left_to_gain(climb, back) < tol))
            return false;
    }
    return true;
}

static bool falls_short(const lt_hmm_climb *climb, double bar)
{
    return climb->iterations >= PACE_WITNESSES &&
           climb->point.objective +
                   PATIENCE * fmax(gain_over(climb, 0, PACE_WITNESSES), 0) / PACE_WITNESSES <
               bar;
}

bool lt_hmm_climb_reached(const lt_hmm_climb *climb, const lt_hmm_problem *problem,
                          lt_hmm_goal goal)
{
    return climb->history &&
           (climb->iterations >= goal.max_iter || climb->at_rest || falls_short(climb, goal.bar) ||
            lt_hmm_climb_converged(climb, problem, goal.tol));
}

bool lt_hmm_too_few_rows(const lt_hmm_problem *problem, size_t index, double n_rows)
{
    const lt_hmm_part *part = &problem->shape->parts[index];
    return part->dist->value.domain != LT_DIST_WHOLE && !problem->freedom.constrained[index] &&
           !problem->options->known && !problem->map && n_rows >= LT_HMM_NO_COUNT &&
           n_rows < (double)(part->n_columns + part->n_given) + 1.5;
}

bool lt_hmm_climb_collapsed(const lt_hmm_climb *climb, const lt_hmm_problem *problem)
{
    const latens_hmm *model = climb->point.model;
    for (size_t k = 0; k < model->n_states; k++) {
        for (size_t i = 0; i < model->n_parts; i++) {
            if (lt_hmm_too_few_rows(problem, i, climb->point.counts.visits[k]))
                return true;
        }
    }
    return count_floored(&climb->point);
}
