/* The race between starts. All climb until they are nearly at rest, and then the best goes on to
 * the full tolerance. Unless they all agree, moves from the best then race in the same way. */
#include "base/error.h"
#include "base/parallel.h"

#include "hmm/expand.h"
#include "hmm/fit/abroad.h"
#include "hmm/fit/report.h"
#include "hmm/long_run.h"
#include "hmm/mark.h"

#include "run/checkpoint.h"

#include <math.h>

enum { HEAT_ITERATIONS = 500, LONGEST_CHOSEN_DWELL = 800, MORE_STARTS = 5, ENOUGH_MOVES = 28 };
/* A worker's task is the work of many steps, and at least some updates. */
enum { STEPS_IN_TASK = 2000, LEAST_IN_TASK = 20 };

static const double heat_tol = 1e-4, agreement = 0.01;
/* In units of update_cost: of one step of the job, and of one update of all the starts together. */
static const double step_budget = 2e7, restart_budget = 4e6;
/* In rows times the square of the states. */
static const double largest_retried = 1e5;

struct race {
    lt_hmm_problem *problem;
    lt_hmm_climb *climbs;
    size_t n_climbs;
    lt_hmm_goal heat, final;

    /* The step in hand. */
    size_t *runners, n_runners;
    lt_hmm_stint stint;
};

/* Roughly in cycles. */
static double update_cost(const lt_hmm_problem *problem)
{
    const latens_hmm *shape = problem->shape;
    const double n = (double)shape->markov.n_states;
    const double emissions = shape->table.n_codes ? n : 2 * n + (double)shape->n_statistics / 4;
    return 5000 +
           (double)problem->data.table->n_rows * (10 + 4 * (double)shape->markov.cost + emissions);
}

static size_t count_starts(const lt_hmm_problem *problem)
{
    const size_t n_states = problem->shape->n_states;
    if (problem->options->start || n_states == 1)
        return 1;
    if (problem->options->restarts)
        return problem->options->restarts;
    const size_t affordable = (size_t)(restart_budget / update_cost(problem));
    return lt_max(6, lt_min(affordable, lt_min(12 * (n_states - 1), 60)));
}

static latens_status run_one(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const struct race *race = context;
    const size_t start = race->runners[task];
    return lt_hmm_climb_advance(&race->climbs[start], race->problem, start, race->stint, error);
}

/* A collapsed start never beats a sound one. */
static bool beats(const lt_hmm_climb *climb, const lt_hmm_climb *other,
                  const lt_hmm_problem *problem, double margin)
{
    const bool other_collapsed = lt_hmm_climb_collapsed(other, problem);
    if (lt_hmm_climb_collapsed(climb, problem) != other_collapsed)
        return other_collapsed;
    return climb->point.objective > other->point.objective + margin;
}

/* NULL before any has begun. */
static lt_hmm_climb *find_leader(const struct race *race)
{
    lt_hmm_climb *leader = NULL;
    for (lt_hmm_climb *climb = race->climbs; climb < race->climbs + race->n_climbs; climb++) {
        if (climb->history && (!leader || beats(climb, leader, race->problem, 0)))
            leader = climb;
    }
    return leader;
}

static void choose_runners(struct race *race)
{
    race->n_runners = 0;
    race->stint.goal = race->heat;
    for (size_t i = 0; i < race->n_climbs; i++) {
        const lt_hmm_climb *climb = &race->climbs[i];
        if (!lt_hmm_climb_reached(climb, race->problem, race->heat))
            race->runners[race->n_runners++] = i;
    }
    if (race->n_runners)
        return;
    race->stint.goal = race->final;
    const lt_hmm_climb *leader = find_leader(race);
    if (!lt_hmm_climb_reached(leader, race->problem, race->final))
        race->runners[race->n_runners++] = (size_t)(leader - race->climbs);
}

/* Small jobs give each thread a start, and large ones give all threads to each update. The caller
 * carries requests to partitions on its own thread. */
static latens_status advance_runners(struct race *race, latens_error *error)
{
    const lt_hmm_problem *problem = race->problem;
    const double n_updates = step_budget / update_cost(problem);
    race->stint.n_updates = (size_t)ceil(n_updates);
    if (problem->options->workers && !problem->data.partitions && race->n_runners > 1) {
        race->stint.n_updates = lt_max((size_t)(STEPS_IN_TASK * n_updates), LEAST_IN_TASK);
        return lt_hmm_climb_abroad(race->climbs, problem, race->runners, race->n_runners,
                                   race->stint, error);
    }
    const bool side_by_side = n_updates > 4 && !problem->data.partitions;
    return lt_parallel_for(race->n_runners, side_by_side ? lt_workers_for(race->n_runners) : 1,
                           run_one, race, error);
}

static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    struct race *race = state;
    choose_runners(race);
    *finished = !race->n_runners;
    latens_status status = advance_runners(race, error);
    if (status)
        return status;
    const lt_hmm_climb *leader = find_leader(race);
    progress->done = leader->iterations;
    progress->total = race->final.max_iter;
    progress->at_most = race->final.tol > 0;
    progress->objective = leader->point.objective;
    return LATENS_OK;
}

static bool line_up(struct race *race, size_t n_climbs)
{
    race->climbs = LT_ZEROED(&race->problem->arena, lt_hmm_climb, n_climbs);
    race->runners = LT_NEW(&race->problem->arena, size_t, n_climbs);
    race->n_climbs = race->problem->arena.failed ? 0 : n_climbs;
    return !race->problem->arena.failed;
}

/* The number of starts that is chosen depends on the kernel set, so that which was saved counts. */
static void archive_race(lt_archive *archive, void *state)
{
    struct race *race = state;
    const size_t n_climbs =
        lt_archive_choice(archive, "starts", race->n_climbs, lt_archive_room(archive, 100));
    if (lt_archive_require(archive, n_climbs, "starts") && archive->reading)
        lt_archive_allocated(archive, line_up(race, n_climbs));
    for (size_t i = 0; i < race->n_climbs && !archive->status; i++)
        lt_hmm_climb_archive(archive, &race->climbs[i], race->problem);
}

static void identify_fit(lt_fingerprint *print, const void *subject)
{
    const lt_hmm_problem *problem = subject;
    const latens_partitions *partitions = problem->data.partitions;
    const latens_table *table = partitions ? problem->names : problem->data.table;
    lt_mark_table(print, "data", table);
    if (partitions) {
        lt_mark_sizes(print, "data", partitions->n_rows, partitions->count);
        lt_mark_sizes(print, "data", partitions->checksums, partitions->count);
    }
    lt_mark_column(print, "known", problem->options->known, table->n_rows);
    lt_hmm_mark_fit_options(print, problem->options);
}

/* Free its climbs whether or not this fails. */
static latens_status run_race(struct race *race, size_t n_starts, double bar, latens_error *error)
{
    const latens_hmm_fit_options *options = race->problem->options;
    race->final = race->heat = (lt_hmm_goal){options->tol, options->max_iter, bar};
    if (options->tol > 0)
        race->heat = (lt_hmm_goal){fmax(options->tol, heat_tol),
                                   lt_min(options->max_iter, HEAT_ITERATIONS), bar};
    if (!line_up(race, n_starts))
        return lt_fail_memory(error);
    return lt_run(
        &(lt_job){.name = "hmm fit", .state = race, .step = step, .archive = archive_race}, error);
}

static void free_climbs(const struct race *race)
{
    for (size_t i = 0; i < race->n_climbs; i++)
        lt_hmm_climb_free(&race->climbs[i]);
}

static lt_hmm_finish finish_of(const struct race *race)
{
    lt_hmm_finish finish = {race->problem, find_leader(race), .restarts = race->n_climbs};
    for (const lt_hmm_climb *climb = race->climbs; climb < race->climbs + race->n_climbs; climb++) {
        finish.agreed += fabs(climb->point.objective - finish.winner->point.objective) <= agreement;
        finish.collapsed += lt_hmm_climb_collapsed(climb, race->problem);
        finish.n_updates += climb->iterations;
    }
    return finish;
}

/* With two states, a move is a fresh start like any other. */
static bool can_regroup(const latens_hmm *shape)
{
    return shape->n_states > 2 && !shape->dwell &&
           !lt_checkpoint_predates(LT_ROUNDS_EDITION, "the regrouping of states");
}

static bool is_worth_regrouping(const struct race *race)
{
    const lt_hmm_finish finish = finish_of(race);
    return finish.agreed < finish.restarts && race->final.tol > 0 &&
           finish.winner->iterations < race->final.max_iter && can_regroup(race->problem->shape);
}

static size_t count_moves(const struct race *race)
{
    const size_t n = race->problem->shape->n_states;
    const size_t least = race->problem->options->restarts ? 0 : lt_min(2 * n, ENOUGH_MOVES);
    return lt_min(2 * n * (n - 1), lt_max(race->n_climbs, least));
}

/* Races the moves from the leader. One that ends higher takes its place. */
static latens_status regroup(struct race *race, bool *gained, latens_error *error)
{
    lt_hmm_problem *problem = race->problem;
    lt_hmm_climb *leader = find_leader(race);
    struct race moves = {.problem = problem};
    problem->guide = leader->point.model;
    const double bar =
        lt_hmm_climb_collapsed(leader, problem) ? -INFINITY : leader->point.objective + agreement;
    latens_status status = run_race(&moves, count_moves(race), bar, error);
    problem->guide = NULL;
    lt_hmm_climb *rival = status ? NULL : find_leader(&moves);
    *gained = rival && beats(rival, leader, problem, agreement);
    if (*gained) {
        const lt_hmm_climb beaten = *leader;
        *leader = *rival;
        *rival = beaten;
    }
    free_climbs(&moves);
    return status;
}

static latens_status fit_once(const latens_table *data, const latens_hmm_fit_options *options,
                              const latens_hmm *guide, latens_hmm_fitted **fitted,
                              latens_error *error)
{
    *fitted = NULL;
    lt_hmm_problem problem;
    struct race race = {.problem = &problem};
    latens_status status = lt_hmm_problem_open(&problem, data, options, error);
    problem.guide = guide;
    if (!status)
        status = lt_checkpoint_identify("hmm fit", identify_fit, &problem, error);
    if (!status)
        status = run_race(&race, count_starts(&problem), -INFINITY, error);
    bool goes_on = !status && is_worth_regrouping(&race);
    for (size_t round = 0; goes_on && round < problem.shape->n_states; round++)
        status = regroup(&race, &goes_on, error);
    if (!status) {
        const lt_hmm_finish finish = finish_of(&race);
        status = lt_hmm_report(&finish, fitted, error);
    }
    free_climbs(&race);
    lt_hmm_problem_close(&problem);
    return status;
}

/* Narrow dwell times have a peak for each way of cutting long visits into short ones, so a plain
 * fit guides one start. Unless it is given, `longest_dwell` doubles while the visits outlast it. */
static latens_status fit_with_dwell(const latens_table *data, const latens_hmm_fit_options *options,
                                    latens_hmm_fitted **fitted, latens_error *error)
{
    latens_hmm_fit_options plain = *options, longer = *options;
    plain.dwell = NULL, plain.longest_dwell = plain.n_tied = 0;
    plain.stationary = false, plain.standard_errors = LATENS_NEVER;
    plain.sort_by = "mean";
    latens_hmm_fitted *guide;
    latens_status status = fit_once(data, &plain, NULL, &guide, error);
    while (!status && !(status = fit_once(data, &longer, guide->model, fitted, error))) {
        const latens_hmm *model = (*fitted)->model;
        longer.longest_dwell = lt_hmm_longer_dwell(model);
        if (options->longest_dwell || !lt_hmm_dwell_is_cut_short(model) || !longer.longest_dwell ||
            longer.longest_dwell > LONGEST_CHOSEN_DWELL ||
            model->spec.longest_dwell > lt_hmm_rows_to_fit(data, options))
            break;
        latens_hmm_fit_destroy(*fitted);
    }
    latens_hmm_fit_destroy(guide);
    return status;
}

static latens_status fit_from_starts(const latens_table *data,
                                     const latens_hmm_fit_options *options,
                                     latens_hmm_fitted **fitted, latens_error *error)
{
    *fitted = NULL;
    return options->dwell && !options->start ? fit_with_dwell(data, options, fitted, error)
                                             : fit_once(data, options, NULL, fitted, error);
}

/* A peak that only one start found is often not the highest, unless regrouping has tested it. */
static bool deserves_more_starts(const latens_table *data, const latens_hmm_fit_options *options,
                                 const latens_hmm_fitted *fit)
{
    const double n_states = (double)fit->model->markov.n_states;
    return !options->restarts && fit->restarts > 1 && fit->agreed == 1 && fit->converged &&
           (double)lt_hmm_rows_to_fit(data, options) * n_states * n_states <= largest_retried &&
           !can_regroup(fit->model);
}

static bool is_better(const latens_hmm_fitted *fit, const latens_hmm_fitted *other)
{
    if (fit->collapsed != other->collapsed)
        return other->collapsed;
    return fit->history[fit->iterations] > other->history[other->iterations] + agreement;
}

latens_status latens_hmm_fit(const latens_table *data, const latens_hmm_fit_options *options,
                             latens_hmm_fitted **fitted, latens_error *error)
{
    latens_status status = fit_from_starts(data, options, fitted, error);
    if (status || !deserves_more_starts(data, options, *fitted))
        return status;
    latens_hmm_fitted *first = *fitted;
    latens_hmm_fit_options more = *options;
    more.restarts = MORE_STARTS * first->restarts;
    status = fit_from_starts(data, &more, fitted, error);
    if (!status && is_better(first, *fitted)) {
        latens_hmm_fitted *poorer = *fitted;
        *fitted = first;
        first = poorer;
    }
    latens_hmm_fit_destroy(first);
    return status;
}
