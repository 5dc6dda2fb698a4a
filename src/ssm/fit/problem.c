#include "ssm/fit/problem.h"

#include "base/error.h"
#include "ssm/filter.h"

#include <math.h>
#include <string.h>

static latens_status open_series(lt_problem *problem, latens_error *error)
{
    const lt_panel *panel = &problem->panel;
    lt_arena *arena = &problem->arena;
    problem->jobs = LT_NEW(arena, lt_ssm_job, panel->n_series);
    problem->rows = LT_NEW(arena, lt_rows, panel->n_series);
    latens_ssm_param *params = LT_NEW(arena, latens_ssm_param, panel->model->description.n_params);
    latens_status status = arena->failed ? lt_fail_memory(error) : LATENS_OK;
    problem->exact = true;
    for (size_t s = 0; s < panel->n_series && !status; s++) {
        latens_ssm_options options = lt_panel_options(panel, s, params);
        lt_ssm_job *job = &problem->jobs[s];
        status = lt_ssm_job_open(job, panel->model, &panel->series[s].data, &options, arena,
                                 &problem->rows[s], error);
        if (!status)
            status = lt_exact_choose(job, &problem->rows[s], NULL, error);
        problem->exact &= job->likelihood_method != LT_BY_PARTICLES;
    }
    return status;
}

static latens_status hold_fixed(lt_problem *problem, const latens_ssm_unknowns *unknowns,
                                latens_error *error)
{
    const latens_ssm *model = problem->panel.model;
    problem->estimated = LT_NEW(&problem->arena, bool, problem->n_params);
    problem->axes = LT_NEW(&problem->arena, lt_axis, problem->n_params);
    if (problem->arena.failed)
        return lt_fail_memory(error);
    for (size_t i = 0; i < problem->n_params; i++)
        problem->estimated[i] = model->declared->params[i].low < model->declared->params[i].high;
    for (size_t i = 0; i < unknowns->n_fixed; i++) {
        size_t first, size;
        latens_status status = lt_find_param(model, unknowns->fixed[i], true, &first, &size, error);
        if (status)
            return status;
        memset(problem->estimated + first, 0, size * sizeof(bool));
    }
    return LATENS_OK;
}

latens_status lt_problem_init(lt_problem *problem, const latens_ssm *model,
                              const latens_table *data, const latens_ssm_options *options,
                              const latens_ssm_unknowns *unknowns, latens_error *error)
{
    *problem = (lt_problem){.n_params = model->declared->n_params};
    if (!model->program)
        return lt_fail(error, LATENS_INPUT,
                       "a model made of functions has no ranges or priors, so its parameters "
                       "cannot be estimated; write it in the model language");
    if (!problem->n_params)
        return lt_fail(error, LATENS_INPUT,
                       "the model has no parameters; declare one as in \"param rate = 1 in (0, "
                       "inf)\"");
    latens_status status =
        lt_panel_init(&problem->panel, model, data, options, unknowns, &problem->arena, error);
    if (!status)
        status = hold_fixed(problem, unknowns, error);
    return status ? status : open_series(problem, error);
}

static lt_axis axis_of(const lt_lang_param *param, size_t i, const latens_ssm_variable *variable)
{
    lt_axis axis = {LT_AXIS_LINE, param->low, param->high, .param = i, .rest = i};
    if (param->simplex) {
        axis = (lt_axis){LT_AXIS_SHARE,
                         0,
                         1,
                         .param = i,
                         .rest = variable->first + variable->size - 1,
                         .opens = i == variable->first};
    } else if (isfinite(param->low)) {
        axis.kind = isfinite(param->high) ? LT_AXIS_BETWEEN : LT_AXIS_ABOVE;
    } else if (isfinite(param->high)) {
        axis.kind = LT_AXIS_BELOW;
    }
    axis.least = nextafter(axis.low, INFINITY);
    axis.most = nextafter(axis.high, -INFINITY);
    return axis;
}

static latens_status add_axes(lt_problem *problem, const latens_ssm_variable *variable,
                              size_t *count, latens_error *error)
{
    size_t end = variable->first + variable->size;
    for (size_t i = variable->first; i < end; i++) {
        const lt_lang_param *param = &problem->panel.model->declared->params[i];
        if (param->simplex && problem->estimated[i] != problem->estimated[variable->first])
            return lt_fail(error, LATENS_INPUT,
                           "parameter \"%s\" adds up to 1, so hold all of it fixed or none",
                           variable->name);
        if (param->whole && problem->estimated[i])
            return lt_fail(error, LATENS_INPUT,
                           "parameter \"%s\" is a whole number, which cannot be estimated; hold it "
                           "fixed, or draw it as a state in \"initial\"",
                           variable->name);
        if (problem->estimated[i] && !(param->simplex && i + 1 == end)) {
            problem->axes[problem->n_shared + problem->n_own] = axis_of(param, i, variable);
            ++*count;
        }
    }
    return LATENS_OK;
}

latens_status lt_problem_set_axes(lt_problem *problem, latens_error *error)
{
    const latens_ssm_description *about = &problem->panel.model->description;
    latens_status status = LATENS_OK;
    problem->n_shared = problem->n_own = 0;
    for (size_t own = 0; own < 2; own++) {
        size_t *count = own ? &problem->n_own : &problem->n_shared;
        for (size_t v = 0; v < about->n_params && !status; v++) {
            if (problem->panel.per_series[about->params[v].first] == own)
                status = add_axes(problem, &about->params[v], count, error);
        }
    }
    problem->n = problem->n_shared + problem->panel.n_series * problem->n_own;
    return status;
}

void lt_problem_start(const lt_problem *problem, size_t number, double spread, double *point)
{
    lt_random random = {.stream = lt_ssm_job_stream(problem->jobs, LT_FOR_STARTS, number)};
    for (size_t s = 0; s < problem->panel.n_sets; s++) {
        for (size_t j = s ? problem->n_shared : 0; j < problem->n_shared + problem->n_own; j++) {
            const lt_axis *axis = &problem->axes[j];
            double z = lt_axis_coordinate(axis, lt_panel_values(&problem->panel, s));
            double shift = number ? spread * (2 * lt_random_uniform(&random) - 1) : 0;
            point[lt_problem_place(problem, s, j)] = z + shift * lt_axis_unit(axis, z);
        }
    }
}

void lt_problem_values(const lt_problem *problem, const double *point, size_t series,
                       double *values, double log_jacobians[2])
{
    size_t n_shared = problem->n_shared;
    memcpy(values, lt_panel_values(&problem->panel, series), problem->n_params * sizeof *values);
    log_jacobians[0] = lt_axes_place(problem->axes, n_shared, point, values);
    log_jacobians[1] = lt_axes_place(problem->axes + n_shared, problem->n_own,
                                     point + lt_problem_place(problem, series, n_shared), values);
}

void lt_problem_all_values(const lt_problem *problem, const double *point, double *values)
{
    for (size_t s = 0; s < problem->panel.n_sets; s++)
        lt_problem_values(problem, point, s, values + s * problem->n_params, (double[2]){0});
}

const char *lt_problem_method(const lt_problem *problem)
{
    return lt_ssm_method_name(problem->exact ? problem->jobs->likelihood_method : LT_BY_PARTICLES);
}

latens_status lt_problem_compile(const lt_problem *problem, const bool *per_particle,
                                 const bool *without_prior, lt_lang_program **program,
                                 latens_error *error)
{
    const latens_ssm *model = problem->panel.model;
    lt_lang_options options = {.file_name = model->file_name,
                               .per_particle = per_particle,
                               .without_prior = without_prior};
    const char *text = model->description.text;
    return lt_lang_compile(text, strlen(text), &options, program, error);
}

latens_status lt_scorer_init(lt_scorer *scorer, const lt_problem *problem, lt_arena *arena,
                             latens_error *error)
{
    size_t n_exact = problem->exact ? problem->panel.n_series : 0;
    *scorer = (lt_scorer){problem, n_exact ? LT_ZEROED(arena, lt_exact *, n_exact) : NULL,
                          .values = LT_NEW(arena, double, problem->n_params)};
    latens_status status = arena->failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t s = 0; s < n_exact && !status; s++) {
        status = lt_exact_new(&problem->jobs[s], &problem->rows[s], &scorer->exact[s], error);
        status = lt_panel_locate(&problem->panel, s, status, error);
    }
    return status;
}

void lt_scorer_free(lt_scorer *scorer)
{
    for (size_t s = 0; scorer->exact && s < scorer->problem->panel.n_series; s++)
        lt_exact_free(scorer->exact[s]);
}

static latens_status run_filter(const lt_scorer *scorer, size_t series, lt_trial trial,
                                double *loglik, latens_error *error)
{
    const lt_rows *rows = &scorer->problem->rows[series];
    lt_ssm_job job = scorer->problem->jobs[series];
    job.params = scorer->values;
    job.particles = trial.particles;
    job.seed = trial.seed;
    lt_filter filter;
    latens_status status = lt_filter_init(&filter, &job, 0, LT_WEIGHTS_ONLY, error);
    if (!status)
        lt_course_attach(&filter.walk.course, rows, job.inputs);
    for (size_t row = 0; row < rows->n && !status && filter.loglik > -INFINITY; row++)
        status = lt_filter_advance(&filter, error);
    *loglik = filter.loglik;
    lt_filter_free(&filter);
    return status;
}

latens_status lt_score(const lt_scorer *scorer, const double *point, size_t series, lt_trial trial,
                       double *loglik, latens_error *error)
{
    lt_problem_values(scorer->problem, point, series, scorer->values, (double[2]){0});
    latens_status status =
        scorer->exact ? lt_exact_loglik(scorer->exact[series], scorer->values, loglik, error)
                      : run_filter(scorer, series, trial, loglik, error);
    return lt_panel_locate(&scorer->problem->panel, series, status, error);
}

latens_status lt_problem_explain_zero(const lt_problem *problem, size_t particles,
                                      latens_error *error)
{
    const lt_panel *panel = &problem->panel;
    latens_ssm_param *params = lt_alloc(panel->model->description.n_params, sizeof *params);
    latens_status status = params ? LATENS_OK : lt_fail_memory(error);
    for (size_t s = 0; s < panel->n_series && !status; s++) {
        latens_ssm_options options = lt_panel_options(panel, s, params);
        options.particles = problem->exact ? options.particles : particles;
        status = latens_ssm_filter(panel->model, &panel->series[s].data, &options,
                                   &(latens_ssm_filtered){0}, error);
        status = lt_panel_locate(panel, s, status, error);
    }
    lt_free(params);
    if (!status)
        return lt_fail(error, LATENS_IMPOSSIBLE,
                       "the likelihood was zero wherever it was tried; give other starting values, "
                       "or more particles");
    if (status == LATENS_IMPOSSIBLE)
        lt_error_within(error, "at the starting values");
    return status;
}

void lt_estimation_mark(lt_fingerprint *print, const lt_estimation *estimation)
{
    const latens_ssm_unknowns *unknowns = estimation->unknowns;
    lt_ssm_mark_call(print, &estimation->call);
    lt_mark_count(print, "fixed", unknowns->n_fixed);
    for (size_t i = 0; i < unknowns->n_fixed; i++)
        lt_mark_text(print, "fixed", unknowns->fixed[i]);
    lt_mark_count(print, "per_series", unknowns->n_per_series);
    for (size_t i = 0; i < unknowns->n_per_series; i++)
        lt_mark_text(print, "per_series", unknowns->per_series[i]);
}
