/* Profile likelihoods: the maximum again at each value of one parameter. */
#include "base/error.h"
#include "base/meter.h"
#include "base/number.h"
#include "ssm/fit/fit.h"

#include <math.h>
#include <string.h>

enum { MEASURES_IN_POINT = 1 << 20 }; /* more than one search can make */
/* Half the 95% point of chi-squared with one degree of freedom. */
static const double interval_drop = 1.920729410347062;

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
    latens_status status = lt_ssm_fit_maximise(fit, top, error);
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
        status = lt_ssm_fit_run(&fit, &given, &result->best, error);
    if (!status)
        status = trace_profile(&fit, param, result, error);
    lt_arena_free(&fit.problem.arena);
    return status;
}
