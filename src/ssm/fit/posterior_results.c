/* What is made of a posterior's draws: warnings about the chains, and paths of the states. */
#include "base/error.h"
#include "base/parallel.h"
#include "run/diagnostics.h"
#include "ssm/fit/posterior.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const double most_noise = 2; /* the sd of the log-likelihood beyond which chains stick */

static void archive_paths(lt_archive *archive, void *context, size_t n_done)
{
    const lt_posterior *run = context;
    const lt_panel *panel = &run->sampler.problem.panel;
    lt_archive_doubles(archive, "paths", run->result->paths,
                       n_done * panel->n_rows * panel->model->description.n_values);
}

/* Repeats the very filters that were accepted, this time for a path. The draw and the path then
 * have the joint posterior, however few the particles. */
static latens_status draw_path(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)worker;
    const lt_posterior *run = context;
    const lt_ssm_sampler *sampler = &run->sampler;
    lt_panel panel = sampler->problem.panel;
    const latens_ssm_description *about = &panel.model->description;
    size_t draw = task / run->n_paths * sampler->draws + lt_draw_of_path(run, task % run->n_paths);
    panel.values = run->result->params + draw * run->width;
    latens_ssm_param *params = lt_alloc(about->n_params, sizeof *params);
    latens_status status = params ? LATENS_OK : lt_fail_memory(error);
    for (size_t s = 0; s < panel.n_series && !status; s++) {
        latens_ssm_options options = lt_panel_options(&panel, s, params);
        options.seed = run->path_seeds[task * panel.n_series + s];
        options.replicates = 1;
        options.smoother = sampler->problem.exact ? NULL : "ancestry";
        if (sampler->problem.exact)
            options.seed = lt_subseed(options.seed, task);
        else
            options.particles = sampler->target.particles;
        size_t row = task * panel.n_rows + panel.series[s].first;
        latens_ssm_smoothed smoothed = {.draws = 1,
                                        .paths = run->result->paths + row * about->n_values};
        status = latens_ssm_smooth(panel.model, &panel.series[s].data, &options, &smoothed, error);
        status = lt_panel_locate(&panel, s, status, error);
    }
    lt_free(params);
    return status;
}

static latens_status warn_of_mixing(lt_posterior *run, char *text, size_t size, latens_error *error)
{
    lt_problem *problem = &run->sampler.problem;
    lt_arena *arena = &problem->arena;
    size_t n = problem->n, n_draws = run->sampler.n_chains * run->sampler.draws;
    double *draws = LT_NEW(arena, double, lt_times(n_draws, n));
    const char **names = LT_NEW(arena, const char *, n);
    latens_diagnostics diagnostics = {.rhat = LT_NEW(arena, double, n),
                                      .ess = LT_NEW(arena, double, n),
                                      .ess_tail = LT_NEW(arena, double, n)};
    for (size_t k = 0; k < n && !arena->failed; k++) {
        size_t param = lt_problem_axis(problem, k)->param;
        size_t series = k < problem->n_shared ? 0 : (k - problem->n_shared) / problem->n_own;
        names[k] = problem->panel.model->declared->params[param].name;
        for (size_t i = 0; i < n_draws; i++)
            draws[i * n + k] =
                run->result->params[i * run->width + series * problem->n_params + param];
    }
    latens_status status = arena->failed
                               ? lt_fail_memory(error)
                               : latens_diagnose(draws, run->sampler.n_chains, run->sampler.draws,
                                                 n, &diagnostics, error);
    if (status || !lt_diagnostics_warning(&diagnostics, names, n, text, size))
        text[0] = '\0';
    return status;
}

static void warn(const lt_posterior *run, const char *mixing)
{
    const lt_ssm_sampler *sampler = &run->sampler;
    latens_ssm_drawn *result = run->result;
    const latens_error *fault = NULL;
    size_t n_faults = 0;
    for (size_t c = sampler->n_chains; c-- > 0;) {
        n_faults += sampler->chains[c].n_faults;
        fault = sampler->chains[c].n_faults ? &sampler->chains[c].fault : fault;
    }
    char noise[160] = "", faults[512] = "";
    if (result->loglik_sd > most_noise)
        snprintf(noise, sizeof noise,
                 "\nwith %zu particles the log-likelihood has an sd of %.2g, so chains stick; use "
                 "more",
                 result->particles, result->loglik_sd);
    if (fault)
        snprintf(faults, sizeof faults,
                 "\n%zu proposals were given no probability because the model refused them, as in: "
                 "%.380s",
                 n_faults, fault->message);
    char all[sizeof result->warning];
    snprintf(all, sizeof all, "%.320s%s%s", mixing, noise, faults);
    memcpy(result->warning, all + (all[0] == '\n'), sizeof all - 1);
}

latens_status lt_posterior_conclude(lt_posterior *run, latens_error *error)
{
    const lt_ssm_sampler *sampler = &run->sampler;
    const lt_problem *problem = &sampler->problem;
    latens_ssm_drawn *result = run->result;
    result->method = lt_problem_method(problem);
    result->exact = problem->exact;
    result->particles = problem->exact ? 0 : sampler->target.particles;
    result->warmup = sampler->warmup;
    result->loglik_sd = sqrt(sampler->noise);
    double taken = 0;
    for (size_t c = 0; c < sampler->n_chains; c++) {
        for (size_t b = 0; b < sampler->target.n_blocks; b++)
            taken += sampler->chains[c].records[b].taken[LT_WALK] +
                     sampler->chains[c].records[b].taken[LT_JUMP];
    }
    result->acceptance =
        taken / (double)(sampler->n_chains * sampler->draws * sampler->target.n_blocks);
    if (result->estimated)
        memcpy(result->estimated, problem->estimated, problem->n_params * sizeof(bool));
    for (size_t path = 0; result->path_draws && path < run->n_paths; path++)
        result->path_draws[path] = (int64_t)lt_draw_of_path(run, path);
    char mixing[320];
    latens_status status = warn_of_mixing(run, mixing, sizeof mixing, error);
    warn(run, mixing);
    size_t n_paths = result->paths ? sampler->n_chains * run->n_paths : 0;
    const lt_parts paths = {"paths",   n_paths, lt_workers_for(n_paths),
                            draw_path, run,     archive_paths};
    return status ? status : lt_run_parts(&paths, error);
}
