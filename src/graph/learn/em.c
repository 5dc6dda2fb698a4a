/* The tables of a Bayes net, by counting or EM. Unless tol is 0, every third point is extrapolated
 * from the two updates before it (SQUAREM: Varadhan and Roland 2008), and kept only if it gains. */
#include "base/error.h"
#include "base/meter.h"
#include "graph/learn/tables.h"
#include "numeric/random.h"
#include "run/checkpoint.h"

#include <string.h>

/* Each of several starts gets TRIAL_ITERATIONS, and then the best goes on. */
enum { DEFAULT_RESTARTS = 10, TRIAL_ITERATIONS = 45, CALM_CYCLES = 3 };

/* In rows. Dropping negligible counts keeps inference within the range of plain numbers. */
static const double negligible = 1e-25, unseen_below = 1e-3;

typedef enum phase { FIRST, SECOND, LEAP } phase;

typedef struct climb {
    lt_table_problem *problem;
    double *pseudo_counts, *fallback; /* the latter for a row without any count */
    double *values, *counts;          /* shaped like all the tables, and like the parameters */

    double *point, *first, *update; /* to evaluate next; the cycle's start; the plain EM update */
    phase phase;
    size_t iterations, limit, n_calm;
    double loglik, objective, cycle_objective, longest_leap;
    bool converged, ended;
    bool is_trial; /* of one start among several */
} climb;

/* Divides each row by its total. */
static void normalize(const climb *c, double *parameters)
{
    const lt_table_problem *problem = c->problem;
    for (size_t v = 0; v < problem->shape.n_variables; v++) {
        size_t k = problem->shape.n_states[v], first = problem->start[v];
        size_t end = problem->owner[v] == v ? first + graph_table_size(&problem->shape, v) : first;
        for (size_t at = first; at < end; at += k) {
            double total = 0;
            for (size_t i = at; i < at + k; i++)
                total += parameters[i];
            for (size_t i = at; i < at + k; i++)
                parameters[i] = total > 0 ? parameters[i] / total : c->fallback[i];
        }
    }
}

static void maximize(const climb *c, double *parameters)
{
    double least = negligible * c->problem->rows.least;
    for (size_t i = 0; i < c->problem->n_parameters; i++)
        parameters[i] = (c->counts[i] > least ? c->counts[i] : 0) + c->pseudo_counts[i];
    normalize(c, parameters);
}

static double sum_of_logs(const double *counts, const double *probs, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += counts[i] > 0 ? counts[i] * log(probs[i]) : 0;
    return sum;
}

/* Leaves each table's expected counts in `values`, and those of the parameters in `counts`. */
static latens_status evaluate(climb *c, latens_error *error)
{
    lt_table_problem *problem = c->problem;
    size_t n = problem->shape.n_values;
    lt_tables_spread(problem, c->point, c->values);
    latens_status status = lt_expect_counts(&problem->expectation, c->values, error);
    if (status)
        return status;
    const double *expected = problem->expectation.sums.totals;
    c->loglik = expected[n + LT_SUM_LOG_Z] + sum_of_logs(problem->rows.counts, c->values, n);
    c->objective = c->loglik + sum_of_logs(c->pseudo_counts, c->point, problem->n_parameters);
    for (size_t i = 0; i < n; i++)
        c->values[i] = problem->rows.counts[i] + expected[i];
    lt_tables_pool(problem, c->values, c->counts);
    return LATENS_OK;
}

/* With r and v the first and second differences, goes to first + 2 s r + s^2 v for s = |r| / |v|.
 * No entry may fall far below its plain update, so that none reaches 0. */
static void leap(climb *c)
{
    size_t n = c->problem->n_parameters;
    double rr = 0, vv = 0;
    for (size_t i = 0; i < n; i++) {
        double r = c->point[i] - c->first[i], v = c->update[i] - c->point[i] - r;
        rr += r * r;
        vv += v * v;
    }
    double s = vv > 0 ? fmax(1, fmin(sqrt(rr / vv), c->longest_leap)) : 1;
    c->longest_leap *= s == c->longest_leap ? 4 : 1;
    for (size_t i = 0; i < n; i++) {
        double r = c->point[i] - c->first[i], v = c->update[i] - c->point[i] - r;
        double far = c->first[i] + 2 * s * r + s * s * v;
        c->point[i] = c->update[i] > 0 ? fmax(far, c->update[i] / 8) : 0;
    }
    normalize(c, c->point);
}

static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    climb *c = state;
    double before = c->objective, tol = c->problem->options.tol;
    size_t bytes = c->problem->n_parameters * sizeof(double);
    latens_status status = evaluate(c, error);
    if (status)
        return status;
    progress->done = c->iterations;
    progress->total = c->limit;
    progress->at_most = tol > 0;
    progress->objective = c->objective;
    if (c->phase == FIRST) {
        bool calm = c->objective - c->cycle_objective < tol * fmax(1, fabs(c->objective));
        c->n_calm = calm && tol > 0 ? c->n_calm + 1 : 0;
        c->converged = c->n_calm >= CALM_CYCLES;
        c->cycle_objective = c->objective;
        memcpy(c->first, c->point, bytes);
    }
    if ((*finished = c->ended = c->converged || c->iterations >= c->limit))
        return LATENS_OK;
    c->iterations++;
    if (c->phase == LEAP && !(c->objective >= before))
        c->longest_leap = fmax(c->longest_leap / 4, 1);
    else
        maximize(c, c->update);
    c->phase = c->phase == FIRST                                           ? SECOND
               : c->phase == SECOND && tol > 0 && c->iterations < c->limit ? LEAP
                                                                           : FIRST;
    if (c->phase == LEAP)
        leap(c);
    else
        memcpy(c->point, c->update, bytes);
    return LATENS_OK;
}

/* A climb that has ended is wanted for its counts, and for no more steps. */
static void archive_climb(lt_archive *archive, void *state)
{
    climb *c = state;
    size_t n = c->problem->n_parameters;
    lt_archive_doubles(archive, "point", c->point, n);
    lt_archive_size(archive, "iterations", &c->iterations, c->limit);
    lt_archive_double(archive, "loglik", &c->loglik);
    lt_archive_double(archive, "objective", &c->objective);
    lt_archive_flag(archive, "converged", &c->converged);
    lt_archive_flag(archive, "ended", &c->ended);
    if (c->ended && !c->is_trial) {
        lt_archive_doubles(archive, "counts", c->counts, n);
        lt_archive_doubles(archive, "table counts", c->values, c->problem->shape.n_values);
    } else if (!c->ended) {
        c->phase = (phase)lt_archive_choice(archive, "phase", c->phase, LEAP);
        lt_archive_doubles(archive, "first", c->first, n);
        lt_archive_doubles(archive, "update", c->update, n);
        lt_archive_size(archive, "calm cycles", &c->n_calm, CALM_CYCLES);
        lt_archive_double(archive, "cycle objective", &c->cycle_objective);
        lt_archive_double(archive, "longest leap", &c->longest_leap);
    }
}

static latens_status run(climb *c, size_t done, size_t limit, latens_error *error)
{
    c->iterations = done;
    c->limit = limit;
    c->ended = false;
    c->phase = FIRST;
    c->n_calm = 0;
    c->cycle_objective = -INFINITY;
    c->longest_leap = 4;
    return lt_run(&(lt_job){.name = "fitting", .state = c, .step = step, .archive = archive_climb},
                  error);
}

static void set_priors(climb *c)
{
    const lt_table_problem *problem = c->problem;
    const latens_graph_fit_options *options = &problem->options;
    lt_tables_of_model(problem, c->fallback);
    normalize(c, c->fallback);
    for (size_t v = 0; v < problem->shape.n_variables; v++) {
        size_t size = problem->owner[v] == v ? graph_table_size(&problem->shape, v) : 0;
        for (size_t i = problem->start[v]; i < problem->start[v] + size; i++) {
            c->pseudo_counts[i] = options->prior + options->ess / (double)size +
                                  options->model_weight * c->fallback[i];
            if (!options->warm_start)
                c->fallback[i] = 1.0 / problem->shape.n_states[v];
        }
    }
}

/* `seen` counts the rows that observe a whole family. A table that has none is drawn from a flat
 * Dirichlet, and after the first start the others are shaken likewise. */
static void choose_start(climb *c, const double *seen, size_t number)
{
    const lt_table_problem *problem = c->problem;
    if (problem->options.warm_start && !number) {
        memcpy(c->point, c->fallback, problem->n_parameters * sizeof(double));
        return;
    }
    lt_random_uniforms(lt_substream(lt_stream_from_seed(problem->options.seed), number), 0,
                       problem->n_parameters, c->point);
    for (size_t v = 0; v < problem->shape.n_variables; v++) {
        size_t first = problem->start[v];
        size_t end = problem->owner[v] == v ? first + graph_table_size(&problem->shape, v) : first;
        bool random = true;
        for (size_t i = first; i < end && !number; i++)
            random &= seen[i] == 0;
        for (size_t i = first; i < end; i++)
            c->point[i] = (seen[i] + c->pseudo_counts[i] + problem->rows.least) *
                          (random ? 0.1 - log(c->point[i]) : 1);
    }
    normalize(c, c->point);
}

static latens_status search(climb *c, size_t restarts, latens_error *error)
{
    lt_table_problem *problem = c->problem;
    size_t n = problem->n_parameters, max_iter = problem->options.max_iter, best_iterations = 0;
    double *seen = LT_NEW(&problem->arena, double, n), *best = LT_NEW(&problem->arena, double, n);
    if (problem->arena.failed)
        return lt_fail_memory(error);
    lt_tables_pool(problem, problem->rows.seen, seen);
    latens_status status = LATENS_OK;
    double best_objective = -INFINITY;
    bool settled = false;
    if (restarts == 1) {
        choose_start(c, seen, 0);
        return run(c, 0, max_iter, error);
    }
    lt_meter meter;
    lt_meter_open_parts(&meter, "starts", restarts);
    c->is_trial = true;
    for (size_t number = 0; number < restarts && !status; number++) {
        choose_start(c, seen, number);
        status = run(c, 0, lt_min(TRIAL_ITERATIONS, max_iter), error);
        if (!number || c->objective > best_objective) {
            best_objective = c->objective;
            best_iterations = c->iterations;
            settled = c->converged;
            memcpy(best, c->point, n * sizeof *best);
        }
        lt_meter_next_part(&meter);
    }
    lt_meter_close(&meter);
    c->is_trial = false;
    memcpy(c->point, best, n * sizeof *best);
    if (!status)
        status = run(c, best_iterations, settled ? best_iterations : max_iter, error);
    c->converged |= settled;
    return status;
}

static latens_status list_unseen(const climb *c, latens_graph_fitted *fitted, latens_error *error)
{
    const lt_table_problem *problem = c->problem;
    size_t room = 0;
    for (uint32_t v = 0; v < problem->shape.n_variables; v++) {
        size_t k = problem->shape.n_states[v], n_rows = graph_table_size(&problem->shape, v) / k;
        fitted->report.n_parameters += problem->owner[v] == v ? n_rows * (k - 1) : 0;
        for (uint32_t row = 0; row < n_rows; row++) {
            double total = 0;
            for (size_t i = 0; i < k; i++)
                total += c->counts[problem->start[v] + row * k + i];
            if (total >= unseen_below * problem->rows.least)
                continue;
            if (!lt_reserve(&fitted->unseen, &room, fitted->n_unseen + 1, sizeof *fitted->unseen))
                return lt_fail_memory(error);
            fitted->unseen[fitted->n_unseen++] = (latens_graph_unseen){v, row};
        }
    }
    return LATENS_OK;
}

latens_status lt_fit_bayes_net(lt_table_problem *problem, double *parameters,
                               latens_graph_fitted *fitted, latens_error *error)
{
    lt_arena *arena = &problem->arena;
    size_t n = problem->n_parameters, restarts = problem->options.restarts;
    climb c = {.problem = problem,
               .pseudo_counts = LT_NEW(arena, double, n),
               .fallback = LT_NEW(arena, double, n),
               .values = fitted->counts = lt_alloc(problem->shape.n_values, sizeof(double)),
               .counts = LT_NEW(arena, double, n),
               .first = LT_NEW(arena, double, n),
               .update = LT_NEW(arena, double, n)};
    c.point = parameters;
    if (arena->failed || !c.values)
        return lt_fail_memory(error);
    set_priors(&c);
    bool counts = !problem->rows.kept.count && !problem->expectation.pieces.count;
    if (counts) {
        lt_checkpoint_decline("counting complete rows");
        lt_tables_pool(problem, problem->rows.counts, c.counts);
        maximize(&c, c.point);
    }
    if (!restarts || counts)
        restarts = fitted->n_hidden && !problem->options.warm_start ? DEFAULT_RESTARTS : 1;
    latens_status status = counts ? evaluate(&c, error) : search(&c, restarts, error);
    fitted->report = (latens_graph_fit_report){
        .loglik = c.loglik,
        .objective = c.objective,
        .method = counts ? "counting" : "em",
        .exact = true,
        .converged = counts || c.converged,
        .stop_reason = counts        ? "the rows are complete, so counting gives the maximum"
                       : c.converged ? "the objective has stopped rising"
                                     : "max_iter was reached",
        .iterations = c.iterations,
        .restarts = restarts};
    return status ? status : list_unseen(&c, fitted, error);
}
