/* Maximum likelihood from several starts. */
#include "ssm/fit/fit.h"
#include "base/error.h"
#include "run/checkpoint.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    STARTS = 4,
    MOST_STARTS = 10000,
    PASSES = 60,
    LATER_PASSES = 30,
    ROUNDS = 8,
    ITERATIONS = 1000,
    SEARCH_PARTICLES = 2000,
    /* A likelihood is measured with this many times the search's particles, in replicates. */
    MEASURING_FACTOR = 5,
    NOISY_FACTOR = LT_MOST_FACTOR, /* when the first leaves an error above `good_error` */
    COMPARING_REPLICATES = 3,
    FINAL_REPLICATES = 8,
};
static const double start_spread = 0.7, good_error = 0.15;
/* Log-likelihoods within this, and twice their error, are the same height. */
static const double level = 0.3;

latens_ssm_search latens_ssm_search_defaults(void)
{
    return (latens_ssm_search){.starts = STARTS, .max_iter = LATENS_SSM_AUTO};
}

/* A value that the likelihood does not depend on stays as it is. */
static void hold_unused(const lt_problem *problem)
{
    const latens_ssm *model = problem->panel.model;
    for (size_t i = 0; i < problem->n_params; i++) {
        problem->estimated[i] &= model->declared->params[i].simplex ||
                                 lt_lang_program_reads_param(model->program, LANG_INITIAL, i) ||
                                 lt_lang_program_reads_param(model->program, LANG_STEP, i) ||
                                 lt_lang_program_reads_param(model->program, LANG_OBSERVE, i);
    }
}

static latens_status prepare(lt_ssm_fit *fit, const latens_ssm_search *search, latens_error *error)
{
    lt_problem *problem = &fit->problem;
    size_t particles = problem->panel.options.particles;
    if (!search->starts || search->starts > MOST_STARTS)
        return lt_fail(error, search->starts ? LATENS_LIMIT : LATENS_INPUT,
                       "starts is %zu, but it must be from 1 to %d", search->starts, MOST_STARTS);
    if (!search->max_iter)
        return lt_fail(error, LATENS_INPUT, "max_iter is 0, but it must be at least 1");
    if (!problem->panel.n_rows)
        return lt_fail(error, LATENS_INPUT, "the data has no rows to fit to");
    hold_unused(problem);
    latens_status status = lt_problem_set_axes(problem, error);
    if (!status && !problem->n)
        return lt_fail(error, LATENS_INPUT,
                       "every parameter is fixed or unused, so there is nothing to fit");
    fit->n_starts = search->starts;
    fit->max_iter = search->max_iter != LATENS_SSM_AUTO ? search->max_iter
                    : problem->exact                    ? ITERATIONS
                                                        : PASSES;
    fit->most_rounds = search->max_iter == LATENS_SSM_AUTO && !problem->exact ? ROUNDS : 1;
    fit->origin.point = LT_NEW(&problem->arena, double, problem->n);
    fit->particles = particles == LATENS_SSM_AUTO ? SEARCH_PARTICLES : particles;
    fit->factor = MEASURING_FACTOR;
    fit->n_values = problem->panel.n_sets * problem->n_params;
    fit->values = LT_NEW(&problem->arena, double, fit->n_values);
    fit->errors = LT_NEW(&problem->arena, double, fit->n_values);
    fit->summits = LT_ZEROED(&problem->arena, lt_summit, fit->n_starts);
    for (size_t i = 0; fit->summits && i < fit->n_starts; i++)
        fit->summits[i].point = LT_NEW(&problem->arena, double, problem->n);
    return status || !problem->arena.failed ? status : lt_fail_memory(error);
}

latens_status lt_ssm_fit_open(lt_ssm_fit *fit, const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, const latens_ssm_search *search,
                              latens_error *error)
{
    *fit = (lt_ssm_fit){.workers = search->workers};
    latens_status status =
        lt_problem_init(&fit->problem, model, data, options, &search->unknowns, error);
    return status ? status : prepare(fit, search, error);
}

struct measurement {
    const lt_panel *panel;
    latens_ssm_estimate estimate;
};

static latens_status run_filters(void *state, latens_error *error)
{
    struct measurement *measurement = state;
    return lt_panel_loglik(measurement->panel, &measurement->estimate, error);
}

static void archive_measurement(lt_archive *archive, void *state)
{
    latens_ssm_estimate *estimate = &((struct measurement *)state)->estimate;
    lt_archive_double(archive, "loglik", &estimate->loglik);
    lt_archive_double(archive, "standard error", &estimate->standard_error);
}

static latens_status estimate_loglik(const lt_panel *panel, lt_summit *summit, latens_error *error)
{
    struct measurement measurement = {.panel = panel};
    latens_status status =
        lt_run_once("measuring", run_filters, archive_measurement, &measurement, error);
    summit->loglik = measurement.estimate.loglik;
    summit->standard_error = measurement.estimate.standard_error;
    return status;
}

/* Each `number` has random numbers of its own. */
static latens_status measure(lt_ssm_fit *fit, lt_summit *summit, size_t replicates, uint64_t number,
                             latens_error *error)
{
    lt_panel panel = fit->problem.panel;
    lt_problem_all_values(&fit->problem, summit->point, fit->values);
    panel.values = fit->values;
    panel.options.particles = fit->factor * fit->particles;
    panel.options.replicates = replicates;
    panel.options.seed = lt_subseed(panel.options.seed, MOST_STARTS + number);
    return estimate_loglik(&panel, summit, error);
}

latens_status lt_ssm_fit_compare(lt_ssm_fit *fit, size_t start, latens_error *error)
{
    return measure(fit, &fit->summits[start], COMPARING_REPLICATES, fit->n_measured + start, error);
}

static latens_status compare_starts(lt_ssm_fit *fit, latens_error *error)
{
    for (;; fit->factor = NOISY_FACTOR) {
        latens_status status = fit->workers ? lt_ssm_compare_abroad(fit, error) : LATENS_OK;
        double variance = 0;
        for (size_t i = 0; i < fit->n_starts && !status; i++) {
            const lt_summit *summit = &fit->summits[i];
            status = fit->workers ? LATENS_OK : lt_ssm_fit_compare(fit, i, error);
            variance += summit->standard_error * summit->standard_error / (double)fit->n_starts;
        }
        fit->n_measured += fit->n_starts;
        if (status || variance < good_error * good_error || fit->factor == NOISY_FACTOR)
            return status;
    }
}

latens_status lt_ssm_fit_climb(const lt_ssm_fit *fit, size_t first, size_t count,
                               latens_error *error)
{
    const lt_problem *problem = &fit->problem;
    for (size_t i = first; i < first + count; i++) {
        fit->summits[i] =
            (lt_summit){.point = fit->summits[i].point, .number = i, .round = fit->round};
        if (fit->round)
            memcpy(fit->summits[i].point, fit->origin.point, problem->n * sizeof(double));
        else
            lt_problem_start(problem, i, start_spread, fit->summits[i].point);
    }
    if (problem->exact)
        return lt_climb_directly(problem, fit->max_iter, fit->summits + first, count, error);
    return problem->n ? lt_climb_by_filtering(problem, fit->round ? LATER_PASSES : fit->max_iter,
                                              fit->particles, fit->summits + first, count, error)
                      : LATENS_OK;
}

/* What the model refuses at the given values is no fault of the search. */
static latens_status try_given_values(const lt_ssm_fit *fit, latens_error *error)
{
    lt_panel trial = fit->problem.panel;
    trial.options.particles = fit->particles;
    trial.options.replicates = 1;
    return estimate_loglik(&trial, &(lt_summit){0}, error);
}

static void copy_summit(const lt_ssm_fit *fit, lt_summit *to, const lt_summit *from)
{
    memcpy(to->point, from->point, fit->problem.n * sizeof(double));
    to->loglik = from->loglik;
    to->standard_error = from->standard_error;
}

/* An error too large to trust excuses no gap. */
static bool stands_above(const lt_summit *summit, const lt_summit *other)
{
    const double error = fmin(hypot(summit->standard_error, other->standard_error), 0.5);
    return summit->loglik > other->loglik + level + 2 * error;
}

/* A later round's lowest start gives way to its origin, if that was higher. */
static latens_status run_round(lt_ssm_fit *fit, latens_error *error)
{
    latens_status status = fit->workers ? lt_ssm_climb_abroad(fit, error)
                                        : lt_ssm_fit_climb(fit, 0, fit->n_starts, error);
    if (!status && !fit->problem.exact)
        status = compare_starts(fit, error);
    lt_summit *worst = fit->best = fit->summits;
    for (lt_summit *summit = fit->summits; summit < fit->summits + fit->n_starts; summit++) {
        fit->best = summit->loglik > fit->best->loglik ? summit : fit->best;
        worst = summit->loglik < worst->loglik ? summit : worst;
    }
    if (fit->round && fit->origin.loglik > fit->best->loglik)
        copy_summit(fit, fit->best = worst, &fit->origin);
    fit->gains = !fit->round || stands_above(fit->best, &fit->origin);
    copy_summit(fit, &fit->origin, fit->best);
    return status;
}

latens_status lt_ssm_fit_maximise(lt_ssm_fit *fit, lt_summit *top, latens_error *error)
{
    const lt_problem *problem = &fit->problem;
    latens_status status = problem->exact ? LATENS_OK : try_given_values(fit, error);
    for (fit->round = 0; !status; fit->round++) {
        status = run_round(fit, error);
        if (!fit->gains || !problem->n || fit->round + 1 == fit->most_rounds)
            break;
    }
    if (status)
        return status;
    *top = *fit->best;
    lt_problem_all_values(problem, top->point, fit->values);
    /* The best of several noisy figures is too high. */
    size_t replicates = problem->panel.options.replicates;
    if (!problem->exact)
        status = measure(fit, top, replicates > 1 ? replicates : FINAL_REPLICATES,
                         fit->n_measured++, error);
    return status;
}

static void judge_filtering(const lt_ssm_fit *fit, latens_ssm_fitted *result)
{
    double gap = INFINITY;
    for (const lt_summit *summit = fit->summits; summit < fit->summits + fit->n_starts; summit++)
        gap = summit == fit->best ? gap : fmin(gap, fit->best->loglik - summit->loglik);
    bool noisy = !(result->loglik_se < 1);
    result->converged = !noisy && (fit->round ? !fit->gains : gap < 1 + 4 * result->loglik_se);
    if (noisy)
        snprintf(result->warning, sizeof result->warning,
                 "the log-likelihood has a standard error of %.2g; use more than %zu particles",
                 result->loglik_se, fit->particles);
    else if (fit->round && fit->gains)
        snprintf(result->warning, sizeof result->warning,
                 "the last of %zu rounds still gained; fit again from these values",
                 fit->most_rounds);
    else if (!fit->round && fit->n_starts == 1)
        snprintf(result->warning, sizeof result->warning,
                 "one start cannot show that iterated filtering has converged");
    else if (!result->converged)
        snprintf(result->warning, sizeof result->warning,
                 "the best start ended %.2g above the next, so there may be more to gain; fit "
                 "again from these values, or use more starts, iterations or particles",
                 gap);
}

static void judge_direct(const lt_ssm_fit *fit, latens_ssm_fitted *result)
{
    const lt_problem *problem = &fit->problem;
    size_t i = 0;
    while (i < fit->n_values &&
           !(isnan(fit->errors[i]) && problem->estimated[i % problem->n_params]))
        i++;
    result->converged = !fit->best->trouble;
    if (!result->converged)
        snprintf(result->warning, sizeof result->warning, "the search has not converged: %s",
                 fit->best->trouble);
    else if (i < fit->n_values)
        snprintf(result->warning, sizeof result->warning,
                 "parameter \"%s\" has no standard error: it is at the end of its range, or the "
                 "data does not determine it",
                 problem->panel.model->declared->params[i % problem->n_params].name);
}

static void copy_out(void *to, const void *from, size_t bytes)
{
    if (to)
        memcpy(to, from, bytes);
}

static latens_status find_errors(void *state, latens_error *error)
{
    const lt_ssm_fit *fit = state;
    return lt_standard_errors(&fit->problem, fit->best->point, fit->errors, error);
}

static void archive_errors(lt_archive *archive, void *state)
{
    const lt_ssm_fit *fit = state;
    lt_archive_doubles(archive, "errors", fit->errors, fit->n_values);
}

static void identify(lt_fingerprint *print, const void *subject)
{
    const lt_estimation *estimation = subject;
    const latens_ssm_search *search = estimation->asked;
    const latens_ssm_profiled *profile = estimation->result;
    lt_estimation_mark(print, estimation);
    lt_mark_count(print, "starts", search->starts);
    lt_mark_count(print, "max_iter", search->max_iter);
    if (search->workers) /* their rounds are other jobs */
        lt_mark_count(print, "client", 1);
    if (profile) {
        lt_mark_text(print, "name", profile->name);
        lt_mark_numbers(print, "values", profile->values, profile->n_values);
    }
}

static latens_status fit_all(lt_ssm_fit *fit, latens_ssm_fitted *result, latens_error *error)
{
    const lt_problem *problem = &fit->problem;
    lt_summit top = {0};
    latens_status status = lt_ssm_fit_maximise(fit, &top, error);
    if (!status && top.loglik == -INFINITY)
        status = lt_problem_explain_zero(problem, fit->particles, error);
    for (size_t i = 0; i < fit->n_values; i++)
        fit->errors[i] = NAN;
    if (!status && problem->exact)
        status = lt_run_once("standard errors", find_errors, archive_errors, fit, error);
    if (status)
        return status;
    result->loglik = top.loglik;
    result->loglik_se = top.standard_error;
    result->n_free = problem->n;
    result->aic = 2 * (double)problem->n - 2 * top.loglik;
    result->bic = log((double)problem->panel.n_rows) * (double)problem->n - 2 * top.loglik;
    result->method = lt_problem_method(problem);
    result->exact = problem->exact;
    result->particles = problem->exact ? 0 : fit->particles;
    result->warning[0] = '\0';
    (problem->exact ? judge_direct : judge_filtering)(fit, result);
    copy_out(result->params, fit->values, fit->n_values * sizeof(double));
    copy_out(result->standard_errors, fit->errors, fit->n_values * sizeof(double));
    copy_out(result->estimated, problem->estimated, problem->n_params * sizeof(bool));
    for (size_t i = 0; result->start_logliks && i < fit->n_starts; i++)
        result->start_logliks[i] = fit->summits[i].loglik;
    return LATENS_OK;
}

latens_status lt_ssm_fit_run(lt_ssm_fit *fit, const lt_estimation *given, latens_ssm_fitted *result,
                             latens_error *error)
{
    latens_status status =
        lt_checkpoint_identify(given->result ? "ssm profile" : "ssm fit", identify, given, error);
    if (status)
        return status;
    if (fit->most_rounds > 1 &&
        lt_checkpoint_predates(LT_ROUNDS_EDITION, "the later rounds of iterated filtering"))
        fit->most_rounds = 1;
    return fit_all(fit, result, error);
}

latens_status latens_ssm_fit(const latens_ssm *model, const latens_table *data,
                             const latens_ssm_options *options, const latens_ssm_search *search,
                             latens_ssm_fitted *result, latens_error *error)
{
    lt_ssm_fit fit;
    latens_status status = lt_ssm_fit_open(&fit, model, data, options, search, error);
    const lt_estimation given = {
        {.model = model, .data = data, .options = options}, &search->unknowns, search, NULL};
    if (!status)
        status = lt_ssm_fit_run(&fit, &given, result, error);
    lt_arena_free(&fit.problem.arena);
    return status;
}
