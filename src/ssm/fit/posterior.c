/* Posterior draws: setting up the chains, and running them. */
#include "ssm/fit/posterior.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "run/driver.h"
#include "run/errand.h"
#include "ssm/filter.h"

#include <string.h>

enum {
    CHAINS = 4,
    DRAWS = 2000,
    PATHS = 50,
    MOST_PATH_NUMBERS = 1 << 24, /* unless told */
    LEAST_WARMUP = 600,
    WARMUP_FOR_EACH_AXIS = 200,
    MOST_CHAINS = 1024,
    MOST_ITERATIONS = 1000000000,
    ITERATIONS_IN_STEP = 50,
    MOVES_IN_STEP = 1 << 25, /* of a chain's particles, unless one iteration has more */
    STEPS_IN_TASK = 64,      /* of a worker */
};

latens_ssm_sampler latens_ssm_sampler_defaults(void)
{
    return (latens_ssm_sampler){
        .chains = CHAINS, .draws = DRAWS, .warmup = LATENS_SSM_AUTO, .paths = LATENS_SSM_AUTO};
}

latens_status latens_ssm_sampler_paths(const latens_ssm *model, const latens_table *data,
                                       const latens_ssm_sampler *sampler, size_t *paths,
                                       latens_error *error)
{
    if (!sampler->chains || !sampler->draws)
        return lt_fail(error, LATENS_INPUT, "%s is 0, but it must be at least 1",
                       sampler->chains ? "draws" : "chains");
    if (sampler->chains > MOST_CHAINS || sampler->draws > MOST_ITERATIONS ||
        (sampler->warmup > MOST_ITERATIONS && sampler->warmup != LATENS_SSM_AUTO))
        return lt_fail(error, LATENS_LIMIT, "the limits are %d chains, and %d draws or warmup",
                       MOST_CHAINS, MOST_ITERATIONS);
    size_t numbers = lt_times(data->n_rows, sampler->chains * model->description.n_values);
    *paths = sampler->paths != LATENS_SSM_AUTO
                 ? sampler->paths
                 : lt_min(lt_min(PATHS, sampler->draws), MOST_PATH_NUMBERS / lt_max(numbers, 1));
    if (*paths > sampler->draws)
        return lt_fail(error, LATENS_INPUT, "paths is %zu, but a chain has only %zu draws", *paths,
                       sampler->draws);
    return LATENS_OK;
}

/* ---- Setting up ---- */

static latens_status require_priors(lt_problem *problem, latens_error *error)
{
    const latens_ssm *model = problem->panel.model;
    const char **names = LT_NEW(&problem->arena, const char *, problem->n_params);
    if (!names)
        return lt_fail_memory(error);
    size_t n = 0;
    for (size_t v = 0; v < model->description.n_params; v++) {
        const latens_ssm_variable *param = &model->description.params[v];
        if (!model->declared->params[param->first].has_prior &&
            memchr(problem->estimated + param->first, true, param->size))
            names[n++] = param->name;
    }
    if (!n)
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT,
                   "%s %s %s no prior; end %s declaration with one, as in \"~ lognormal(0, 1)\", "
                   "or hold it fixed",
                   n == 1 ? "parameter" : "parameters", lt_list_names(names, n).chars,
                   n == 1 ? "has" : "have", n == 1 ? "its" : "each");
}

/* The priors of shared parameters count once, and the others once for each series. */
static latens_status compile_priors(lt_ssm_sampler *sampler, latens_error *error)
{
    lt_problem *problem = &sampler->problem;
    const bool *own = problem->panel.per_series;
    lt_lang_program **priors = sampler->target.priors;
    bool *shared = LT_NEW(&problem->arena, bool, problem->n_params);
    if (!shared)
        return lt_fail_memory(error);
    latens_status status = lt_problem_compile(problem, NULL, own, &priors[0], error);
    for (size_t i = 0; i < problem->n_params && !status; i++) {
        shared[i] = !own[i];
        if (own[i] && lt_lang_program_reads_param(priors[0], LANG_N_PHASES, i))
            return lt_fail(error, LATENS_INPUT,
                           "parameter \"%s\" is per series, but the prior of a shared parameter "
                           "depends on it",
                           problem->panel.model->declared->params[i].name);
    }
    if (!status && problem->panel.n_sets > 1)
        status = lt_problem_compile(problem, NULL, shared, &priors[1], error);
    return status;
}

static void make_blocks(lt_ssm_sampler *sampler)
{
    lt_problem *problem = &sampler->problem;
    lt_target *target = &sampler->target;
    size_t n_series = problem->panel.n_series;
    target->problem = problem;
    target->blocks = LT_NEW(&problem->arena, lt_param_block, 1 + n_series);
    if (target->blocks && problem->n_shared)
        target->blocks[target->n_blocks++] =
            (lt_param_block){0, 0, n_series, lt_proposal_new(problem->n_shared, &problem->arena)};
    for (size_t s = 0; target->blocks && problem->n_own && s < n_series; s++)
        target->blocks[target->n_blocks++] =
            (lt_param_block){lt_problem_place(problem, s, problem->n_shared), s, s + 1,
                             lt_proposal_new(problem->n_own, &problem->arena)};
}

static latens_status make_chains(lt_posterior *run, const latens_ssm_sampler *asked,
                                 latens_error *error)
{
    lt_ssm_sampler *sampler = &run->sampler;
    lt_problem *problem = &sampler->problem;
    lt_arena *arena = &problem->arena;
    size_t n = asked->chains, n_axes = lt_max(problem->n_shared, problem->n_own);
    sampler->draws = asked->draws;
    sampler->warmup = asked->warmup != LATENS_SSM_AUTO
                          ? asked->warmup
                          : lt_max(LEAST_WARMUP, WARMUP_FOR_EACH_AXIS * n_axes);
    run->width = problem->panel.n_sets * problem->n_params;
    latens_status status = lt_check_particle_memory(
        lt_times(lt_filter_bytes(problem->jobs), lt_workers_for(n)), "the particles", error);
    if (status)
        return status;
    make_blocks(sampler);
    sampler->chains = LT_NEW(arena, lt_ssm_chain, n);
    sampler->history = LT_NEW(arena, double, lt_times(n * sampler->warmup, problem->n));
    sampler->scratch = LT_NEW(arena, double, lt_max(n, n_axes));
    run->path_seeds =
        LT_ZEROED(arena, uint64_t, lt_times(n * run->n_paths, problem->panel.n_series));
    status = arena->failed ? lt_fail_memory(error) : LATENS_OK;
    for (size_t c = 0; c < n && !status; c++)
        status = lt_ssm_chain_init(&sampler->chains[sampler->n_chains++], &sampler->target, c,
                                   arena, error);
    return status;
}

/* ---- Running ---- */

static void keep_draw(const lt_posterior *run, size_t c, size_t draw)
{
    const lt_ssm_sampler *sampler = &run->sampler;
    const lt_ssm_chain *chain = &sampler->chains[c];
    size_t place = c * sampler->draws + draw, n_series = sampler->problem.panel.n_series;
    size_t path = lt_ceil_div((draw + 1) * run->n_paths, sampler->draws) - 1;
    bool has_path = run->n_paths && lt_draw_of_path(run, path) == draw;
    lt_problem_all_values(&sampler->problem, chain->point,
                          run->result->params + place * run->width);
    double loglik = 0;
    for (size_t s = 0; s < n_series; s++) {
        loglik += chain->terms[s].loglik;
        if (has_path)
            run->path_seeds[(c * run->n_paths + path) * n_series + s] = chain->terms[s].seed;
    }
    if (run->result->logliks)
        run->result->logliks[place] = loglik;
}

static latens_status advance_chain(void *context, size_t c, size_t worker, latens_error *error)
{
    (void)worker;
    const lt_posterior *run = context;
    const lt_ssm_sampler *sampler = &run->sampler;
    size_t n = sampler->problem.n;
    latens_status status = LATENS_OK;
    for (size_t i = sampler->iteration; i < run->until && !status; i++) {
        status = lt_ssm_chain_iterate(&sampler->chains[c], sampler->stage, i, error);
        if (i < sampler->warmup)
            memcpy(sampler->history + (c * sampler->warmup + i) * n, sampler->chains[c].point,
                   n * sizeof(double));
        else
            keep_draw(run, c, i - sampler->warmup);
    }
    return status;
}

/* What a chain takes to a worker and brings back. */
static void carry_chain(lt_archive *archive, const lt_posterior *run, size_t c)
{
    size_t n_seeds = run->n_paths * run->sampler.problem.panel.n_series;
    lt_ssm_chain_archive(archive, &run->sampler.chains[c]);
    lt_archive_words(archive, "path seeds", run->path_seeds + c * n_seeds, n_seeds);
}

static void carry_request(lt_archive *archive, void *context, size_t task)
{
    lt_posterior *run = context;
    lt_ssm_sampler *sampler = &run->sampler;
    run->own_chain = lt_archive_choice(archive, "chain", task, sampler->n_chains - 1);
    lt_archive_size(archive, "until", &run->until, sampler->warmup + sampler->draws);
    lt_archive_size(archive, "iteration", &sampler->iteration, run->until);
    sampler->stage =
        (lt_chain_stage)lt_archive_choice(archive, "stage", sampler->stage, LT_SAMPLING);
    if (!lt_archive_choice(archive, "logliks", run->result->logliks != NULL, 1))
        run->result->logliks = NULL;
    lt_target_archive(archive, &sampler->target);
    carry_chain(archive, run, run->own_chain);
}

static latens_status advance_own(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task;
    return advance_chain(context, ((const lt_posterior *)context)->own_chain, worker, error);
}

static void carry_reply(lt_archive *archive, void *context, size_t task)
{
    const lt_posterior *run = context;
    const lt_ssm_sampler *sampler = &run->sampler;
    size_t c = archive->reading ? task : run->own_chain, n = sampler->problem.n;
    size_t first = lt_min(sampler->iteration, sampler->warmup),
           end = lt_min(run->until, sampler->warmup);
    carry_chain(archive, run, c);
    lt_archive_doubles(archive, "history", sampler->history + (c * sampler->warmup + first) * n,
                       (end - first) * n);
    lt_result_rows draws = {.first = c * sampler->draws + sampler->iteration - first,
                            .end = c * sampler->draws + run->until - end};
    lt_archive_column(archive, "draws", run->result->params, draws, run->width);
    lt_archive_column(archive, "logliks", run->result->logliks, draws, 1);
}

static const lt_errand errand = {"ssm chain", carry_request, advance_own, carry_reply, false};

static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    lt_posterior *run = state;
    lt_ssm_sampler *sampler = &run->sampler;
    size_t total = sampler->warmup + sampler->draws, n = sampler->n_chains;
    size_t stop = sampler->stage == LT_SAMPLING ? total : lt_warmup_next_stop(sampler);
    size_t moves = lt_times(sampler->problem.panel.n_rows + 1,
                            sampler->problem.exact ? 64 : sampler->target.particles);
    size_t stride = run->workers ? lt_ceil_div((size_t)MOVES_IN_STEP * STEPS_IN_TASK, moves)
                                 : lt_min(lt_ceil_div(MOVES_IN_STEP, moves), ITERATIONS_IN_STEP);
    run->until = lt_min(stop, sampler->iteration + stride);
    latens_status status = run->workers
                               ? lt_send(run->workers, &errand, run, n, error)
                               : lt_parallel_for(n, lt_workers_for(n), advance_chain, run, error);
    sampler->iteration = progress->done = run->until;
    progress->total = total;
    progress->objective = 0;
    for (size_t i = 0; i < n * sampler->problem.panel.n_series; i++)
        progress->objective += sampler->chains[i % n].terms[i / n].loglik / (double)n;
    *finished = sampler->iteration == total;
    if (!status && !*finished && sampler->iteration == stop)
        status = lt_warmup_adapt(sampler, error);
    return status;
}

static void archive_run(lt_archive *archive, void *state)
{
    lt_posterior *run = state;
    lt_ssm_sampler *sampler = &run->sampler;
    const latens_ssm_drawn *result = run->result;
    size_t n = sampler->problem.n, warmup = sampler->warmup;
    lt_archive_size(archive, "iteration", &sampler->iteration, warmup + sampler->draws);
    sampler->stage =
        (lt_chain_stage)lt_archive_choice(archive, "stage", sampler->stage, LT_SAMPLING);
    bool warm = sampler->iteration >= warmup;
    lt_archive_require(archive, warm == (sampler->stage == LT_SAMPLING), "stage");
    lt_archive_double(archive, "noise", &sampler->noise);
    lt_target_archive(archive, &sampler->target);
    for (size_t c = 0; c < sampler->n_chains; c++) {
        lt_ssm_chain_archive(archive, &sampler->chains[c]);
        if (!warm) {
            lt_archive_doubles(archive, "history", sampler->history + c * warmup * n,
                               sampler->iteration * n);
            continue;
        }
        lt_result_rows draws = {.first = c * sampler->draws};
        draws.end = draws.first + sampler->iteration - warmup;
        lt_archive_column(archive, "draws", result->params, draws, run->width);
        lt_archive_column(archive, "logliks", result->logliks, draws, 1);
    }
    lt_archive_words(archive, "path seeds", run->path_seeds,
                     warm * sampler->n_chains * run->n_paths * sampler->problem.panel.n_series);
}

static latens_status start(void *run, latens_error *error)
{
    return lt_warmup_start(&((lt_posterior *)run)->sampler, error);
}

static void identify(lt_fingerprint *print, const void *subject)
{
    const lt_estimation *estimation = subject;
    const latens_ssm_sampler *asked = estimation->asked;
    const latens_ssm_drawn *result = estimation->result;
    lt_estimation_mark(print, estimation);
    lt_mark_count(print, "chains", asked->chains);
    lt_mark_count(print, "draws", asked->draws);
    lt_mark_count(print, "warmup", asked->warmup);
    lt_mark_count(print, "paths", asked->paths);
    lt_mark_count(print, "outputs", result->logliks != NULL);
}

/* ---- The whole job ---- */

/* Close it whether or not this fails. */
static latens_status open_run(lt_posterior *run, const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, const latens_ssm_sampler *asked,
                              latens_error *error)
{
    lt_ssm_sampler *sampler = &run->sampler;
    latens_status status = latens_ssm_sampler_paths(model, data, asked, &run->n_paths, error);
    if (!status)
        status = lt_problem_init(&sampler->problem, model, data, options, &asked->unknowns, error);
    if (!status)
        status = lt_problem_set_axes(&sampler->problem, error);
    if (!status && !sampler->problem.n)
        return lt_fail(error, LATENS_INPUT,
                       "every parameter is fixed, so there is nothing to draw");
    if (!status)
        status = require_priors(&sampler->problem, error);
    if (!status)
        status = compile_priors(sampler, error);
    return status ? status : make_chains(run, asked, error);
}

static latens_status close_run(lt_posterior *run, latens_status status)
{
    for (size_t c = 0; c < run->sampler.n_chains; c++)
        lt_scorer_free(&run->sampler.chains[c].scorer);
    lt_lang_program_free(run->sampler.target.priors[0]);
    lt_lang_program_free(run->sampler.target.priors[1]);
    lt_arena_free(&run->sampler.problem.arena);
    return status;
}

latens_status latens_ssm_posterior(const latens_ssm *model, const latens_table *data,
                                   const latens_ssm_options *options,
                                   const latens_ssm_sampler *sampler, latens_ssm_drawn *result,
                                   latens_error *error)
{
    lt_posterior run = {.result = result, .workers = sampler->workers};
    latens_status status = open_run(&run, model, data, options, sampler, error);
    const lt_estimation given = {
        {.model = model, .data = data, .options = options}, &sampler->unknowns, sampler, result};
    if (!status)
        status = lt_checkpoint_identify("ssm posterior", identify, &given, error);
    if (!status)
        status = lt_run_once("starting", start, archive_run, &run, error);
    if (!status)
        status = lt_run(
            &(lt_job){.name = "posterior", .state = &run, .step = step, .archive = archive_run},
            error);
    return close_run(&run, status ? status : lt_posterior_conclude(&run, error));
}

latens_status latens_ssm_posterior_task(const latens_ssm *model, const latens_table *data,
                                        const latens_ssm_options *options,
                                        const latens_ssm_sampler *sampler, latens_message request,
                                        latens_message *reply, latens_error *error)
{
    latens_ssm_drawn drawn = {0};
    lt_posterior run = {.result = &drawn};
    latens_status status = open_run(&run, model, data, options, sampler, error);
    if (status)
        return close_run(&run, status);
    lt_arena *arena = &run.sampler.problem.arena;
    drawn.logliks = LT_NEW(arena, double, sampler->chains * sampler->draws);
    drawn.params = LT_NEW(arena, double, lt_times(sampler->chains * sampler->draws, run.width));
    return close_run(&run, arena->failed ? lt_fail_memory(error)
                                         : lt_serve(&errand, 1, &run, request, reply, error));
}
