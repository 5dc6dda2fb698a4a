/* Maximum likelihood from several starts, and profile likelihoods. */
#include "ssm/fit/fit.h"
#include "base/error.h"
#include "base/meter.h"
#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    STARTS = 4,
    MOST_STARTS = 10000,
    PASSES = 60,
    ITERATIONS = 1000,
    SEARCH_PARTICLES = 2000,
    /* A likelihood is measured with this many times the search's particles, in replicates. */
    MEASURING_FACTOR = 5,
    NOISY_FACTOR = LT_MOST_FACTOR, /* when the first leaves an error above `good_error` */
    COMPARING_REPLICATES = 3,
    FINAL_REPLICATES = 8,
    MEASURES_IN_POINT = 1 << 20, /* more than one search can make */
};
static const double start_spread = 0.7, good_error = 0.15;
/* Half the 95% point of chi-squared with one degree of freedom. */
static const double interval_drop = 1.920729410347062;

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
        fit->summits[i] = (lt_summit){.point = fit->summits[i].point, .number = i};
        lt_problem_start(problem, i, start_spread, fit->summits[i].point);
    }
    if (problem->exact)
        return lt_climb_directly(problem, fit->max_iter, fit->summits + first, count, error);
    return problem->n ? lt_climb_by_filtering(problem, fit->max_iter, fit->particles,
                                              fit->summits + first, count, error)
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

/* Leaves the best start's values in fit->values. */
static latens_status maximise(lt_ssm_fit *fit, lt_summit *top, latens_error *error)
{
    const lt_problem *problem = &fit->problem;
    latens_status status = problem->exact ? LATENS_OK : try_given_values(fit, error);
    if (!status)
        status = fit->workers ? lt_ssm_climb_abroad(fit, error)
                              : lt_ssm_fit_climb(fit, 0, fit->n_starts, error);
    if (!status && !problem->exact)
        status = compare_starts(fit, error);
    if (status)
        return status;
    fit->best = fit->summits;
    for (lt_summit *summit = fit->summits; summit < fit->summits + fit->n_starts; summit++)
        fit->best = summit->loglik > fit->best->loglik ? summit : fit->best;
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
    result->converged = !noisy && gap < 1 + 4 * result->loglik_se;
    if (noisy)
        snprintf(result->warning, sizeof result->warning,
                 "the log-likelihood has a standard error of %.2g; use more than %zu particles",
                 result->loglik_se, fit->particles);
    else if (fit->n_starts == 1)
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
    latens_status status = maximise(fit, &top, error);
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

latens_status latens_ssm_fit(const latens_ssm *model, const latens_table *data,
                             const latens_ssm_options *options, const latens_ssm_search *search,
                             latens_ssm_fitted *result, latens_error *error)
{
    lt_ssm_fit fit;
    latens_status status = lt_ssm_fit_open(&fit, model, data, options, search, error);
    const lt_estimation given = {
        {.model = model, .data = data, .options = options}, &search->unknowns, search, NULL};
    if (!status)
        status = lt_checkpoint_identify("ssm fit", identify, &given, error);
    if (!status)
        status = fit_all(&fit, result, error);
    lt_arena_free(&fit.problem.arena);
    return status;
}

/* ---- Profiles ---- */

static latens_status check_profile(lt_ssm_fit *fit, const latens_ssm_profiled *profile,
                                   size_t *param, latens_error *error)
{
    const lt_problem *problem = &fit->problem;
    const latens_ssm *model = problem->panel.model;
    size_t size;
    latens_status status = lt_find_param(model, profile->name, true, param, &size, error);
    if (status)
        return status;
    const char *flaw = size > 1                                  ? "has several elements; name one"
                       : problem->panel.per_series[*param]       ? "is per series"
                       : model->declared->params[*param].simplex ? "is part of a sum of 1"
                       : !problem->estimated[*param]             ? "is fixed or unused"
                       : !profile->n_values                      ? "is given no values"
                                                                 : NULL;
    if (flaw)
        return lt_fail(error, LATENS_INPUT, "there can be no profile, since parameter \"%s\" %s",
                       profile->name, flaw);
    memcpy(fit->values, problem->panel.values, problem->n_params * sizeof(double));
    for (size_t i = 0; i < profile->n_values && !status; i++) {
        if (i && profile->values[i] <= profile->values[i - 1])
            return lt_fail(error, LATENS_INPUT, "a profile's values must rise, but %s follows %s",
                           lt_format_number(profile->values[i]).chars,
                           lt_format_number(profile->values[i - 1]).chars);
        fit->values[*param] = profile->values[i];
        status = lt_lang_program_check_params(model->program, fit->values, error);
    }
    return status;
}

/* The outermost place on one side of the estimate where the profile crosses the drop. The root of
 * the fall from the top is nearly linear, so that is what is interpolated. */
static double interval_end(const latens_ssm_profiled *profile, double estimate, double top,
                           bool upper)
{
    double end = NAN, inner = estimate, inner_root = sqrt(top - profile->best.loglik);
    const double goal = sqrt(interval_drop);
    for (size_t step = 0; step < profile->n_values; step++) {
        size_t i = upper ? step : profile->n_values - 1 - step;
        double value = profile->values[i], root = sqrt(top - profile->logliks[i]);
        if (upper ? value <= estimate : value >= estimate)
            continue;
        if (root < goal)
            end = NAN;
        else if (inner_root < goal)
            end = isinf(root) ? value
                              : inner + (value - inner) * (goal - inner_root) / (root - inner_root);
        inner = value;
        inner_root = root;
    }
    return end;
}

latens_status lt_ssm_fit_hold(lt_ssm_fit *fit, size_t param, latens_error *error)
{
    memcpy(fit->problem.panel.values, fit->values, fit->n_values * sizeof(double));
    fit->problem.estimated[param] = false;
    return lt_problem_set_axes(&fit->problem, error);
}

latens_status lt_ssm_fit_point(lt_ssm_fit *fit, lt_profile_point point, lt_summit *top,
                               latens_error *error)
{
    const size_t factor = fit->factor;
    for (size_t s = 0; s < fit->problem.panel.n_sets; s++)
        lt_panel_values(&fit->problem.panel, s)[point.param] = point.value;
    fit->n_measured = (uint64_t)(point.index + 1) * MEASURES_IN_POINT;
    latens_status status = maximise(fit, top, error);
    fit->factor = factor;
    return status;
}

void lt_ssm_fit_keep_point(const lt_ssm_fit *fit, size_t i, const lt_summit *top,
                           const double *values, latens_ssm_profiled *profile)
{
    profile->logliks[i] = top->loglik;
    if (profile->loglik_se)
        profile->loglik_se[i] = top->standard_error;
    if (profile->params)
        memcpy(profile->params + i * fit->n_values, values, fit->n_values * sizeof(double));
}

static latens_status find_points(lt_ssm_fit *fit, size_t param, latens_ssm_profiled *profile,
                                 latens_error *error)
{
    latens_status status = LATENS_OK;
    lt_meter meter;
    lt_meter_open_parts(&meter, "profile", profile->n_values);
    for (size_t i = 0; i < profile->n_values && !status; i++) {
        lt_summit top = {0};
        status =
            lt_ssm_fit_point(fit, (lt_profile_point){param, i, profile->values[i]}, &top, error);
        lt_ssm_fit_keep_point(fit, i, &top, fit->values, profile);
        lt_meter_next_part(&meter);
    }
    lt_meter_close(&meter);
    return status;
}

/* Each search starts from the best fit. */
static latens_status trace_profile(lt_ssm_fit *fit, size_t param, latens_ssm_profiled *profile,
                                   latens_error *error)
{
    double estimate = fit->values[param], highest = profile->best.loglik;
    latens_status status = lt_ssm_fit_hold(fit, param, error);
    if (!status)
        status = (fit->workers ? lt_ssm_profile_abroad : find_points)(fit, param, profile, error);
    for (size_t i = 0; i < profile->n_values && !status; i++)
        highest = fmax(highest, profile->logliks[i]);
    if (!status) {
        profile->lower = interval_end(profile, estimate, highest, false);
        profile->upper = interval_end(profile, estimate, highest, true);
    }
    return status;
}

latens_status latens_ssm_profile(const latens_ssm *model, const latens_table *data,
                                 const latens_ssm_options *options, const latens_ssm_search *search,
                                 latens_ssm_profiled *result, latens_error *error)
{
    lt_ssm_fit fit;
    size_t param = 0;
    latens_status status = lt_ssm_fit_open(&fit, model, data, options, search, error);
    if (!status)
        status = check_profile(&fit, result, &param, error);
    const lt_estimation given = {
        {.model = model, .data = data, .options = options}, &search->unknowns, search, result};
    if (!status)
        status = lt_checkpoint_identify("ssm profile", identify, &given, error);
    if (!status)
        status = fit_all(&fit, &result->best, error);
    if (!status)
        status = trace_profile(&fit, param, result, error);
    lt_arena_free(&fit.problem.arena);
    return status;
}
