/* Warm-up. In its first quarter the chains find the posterior and a step for each coordinate. Then,
 * at each stop, the proposals are fitted to the later half of the draws so far.
 *
 * The particles are set for a variance of 1 in the log-likelihood, which is near the best trade of
 * cost against mixing (Doucet, Pitt, Deligiannidis and Kohn 2015). */
#include "base/error.h"
#include "base/parallel.h"
#include "ssm/fit/sampler.h"
#include "ssm/fit/search.h"

#include <math.h>
#include <string.h>

enum {
    FIRST_PARTICLES = 256,
    LEAST_PARTICLES = 64,
    /* Far from the posterior the noise is large, and says nothing about what will be needed. */
    MOST_EXPLORING_PARTICLES = 2048,
    MOST_PARTICLES = 32768,
    PARTICLE_GRAIN = 32,
    NOISE_RUNS = 48, /* over all the chains */
    START_TRIES = 8,
};
static const double start_spread = 0.5, most_particle_change = 4, reaches_in_unit = 10;

static const struct stop {
    size_t percent;
    lt_chain_stage stage; /* from then on */
    bool counts_particles, jumps;
} stops[] = {{12, LT_EXPLORING, true, false}, {25, LT_TUNING, true, false},
             {35, LT_TUNING, false, false},   {50, LT_TUNING, true, true},
             {70, LT_TUNING, true, true},     {100, LT_SAMPLING, false, true}};

static bool chooses_particles(const lt_ssm_sampler *sampler)
{
    return !sampler->problem.exact && sampler->problem.panel.options.particles == LATENS_SSM_AUTO;
}

static latens_status for_chains(lt_ssm_sampler *sampler, lt_task task, latens_error *error)
{
    return lt_parallel_for(sampler->n_chains, lt_workers_for(sampler->n_chains), task, sampler,
                           error);
}

/* ---- Particles ---- */

static latens_status measure_chain(void *context, size_t chain, size_t worker, latens_error *error)
{
    (void)worker;
    const lt_ssm_sampler *sampler = context;
    return lt_ssm_chain_noise(&sampler->chains[chain],
                              lt_max(4, lt_ceil_div(NOISE_RUNS, sampler->n_chains)),
                              &sampler->scratch[chain], error);
}

static latens_status measure_noise(lt_ssm_sampler *sampler, latens_error *error)
{
    latens_status status = for_chains(sampler, measure_chain, error);
    sampler->noise = 0;
    for (size_t c = 0; c < sampler->n_chains && !status; c++)
        sampler->noise += sampler->scratch[c] / (double)sampler->n_chains;
    return status;
}

/* A chain's estimate must come from a filter like those that it is compared with. */
static latens_status refresh_chain(void *context, size_t chain, size_t worker, latens_error *error)
{
    (void)worker;
    double log_posterior = -INFINITY;
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < START_TRIES && !status && log_posterior == -INFINITY; i++)
        status = lt_ssm_chain_refresh(&((lt_ssm_sampler *)context)->chains[chain], &log_posterior,
                                      error);
    return status;
}

static latens_status count_particles(lt_ssm_sampler *sampler, latens_error *error)
{
    size_t *particles = &sampler->target.particles;
    size_t most = sampler->stage == LT_EXPLORING ? MOST_EXPLORING_PARTICLES : MOST_PARTICLES;
    latens_status status;
    do {
        if ((status = measure_noise(sampler, error)))
            return status;
        double factor = fmin(fmax(sampler->noise, 1 / most_particle_change), most_particle_change);
        size_t wanted = lt_round_up((size_t)((double)*particles * factor), PARTICLE_GRAIN);
        *particles = lt_min(lt_max(wanted, LEAST_PARTICLES), most);
    } while (sampler->noise > most_particle_change && *particles < most);
    return for_chains(sampler, refresh_chain, error);
}

/* ---- Proposals ---- */

/* In proportion to the squared distance that each kind of move covers for its cost. */
static double jump_share(const lt_ssm_sampler *sampler, size_t block)
{
    double rates[2];
    for (size_t kind = 0; kind < 2; kind++) {
        double tried = 2, taken = 0.2;
        for (size_t c = 0; c < sampler->n_chains; c++) {
            tried += sampler->chains[c].records[block].tried[kind];
            taken += sampler->chains[c].records[block].taken[kind];
        }
        rates[kind] = taken / tried;
    }
    double walks = 1.5 * rates[LT_WALK] / (double)sampler->target.blocks[block].proposal.n;
    return fmin(rates[LT_JUMP] / (rates[LT_JUMP] + walks), 0.85);
}

static void learn_block(lt_ssm_sampler *sampler, size_t b, bool jumps)
{
    lt_param_block *block = &sampler->target.blocks[b];
    size_t width = sampler->problem.n;
    size_t first = sampler->iteration * (sampler->stage == LT_SAMPLING ? 35 : 50) / 100;
    /* Where a third of the proposals are taken, the step is about three standard deviations. */
    for (size_t j = 0; j < block->proposal.n; j++) {
        double log_step = 0;
        for (size_t c = 0; c < sampler->n_chains; c++)
            log_step += log(sampler->chains[c].steps[block->first + j]);
        sampler->scratch[j] = exp(log_step / (double)sampler->n_chains) / 3;
    }
    lt_history history = {sampler->history + first * width + block->first, sampler->n_chains,
                          sampler->iteration - first, sampler->warmup * width, width};
    lt_proposal_learn(&block->proposal, &history, sampler->scratch);
    block->proposal.jump_share = !jumps || !history.n_draws      ? 0
                                 : sampler->stage == LT_SAMPLING ? jump_share(sampler, b)
                                                                 : 0.5;
    double log_scale = 0;
    for (size_t c = 0; sampler->stage == LT_SAMPLING && c < sampler->n_chains; c++)
        log_scale += sampler->chains[c].records[b].log_scale / (double)sampler->n_chains;
    for (size_t c = 0; c < sampler->n_chains; c++)
        sampler->chains[c].records[b] = (lt_record){.log_scale = log_scale};
}

/* ---- The schedule ---- */

static size_t iteration_of(const lt_ssm_sampler *sampler, const struct stop *stop)
{
    return sampler->warmup * stop->percent / 100;
}

size_t lt_warmup_next_stop(const lt_ssm_sampler *sampler)
{
    const struct stop *stop = stops;
    while (stop->stage != LT_SAMPLING && iteration_of(sampler, stop) <= sampler->iteration)
        stop++;
    return iteration_of(sampler, stop);
}

latens_status lt_warmup_adapt(lt_ssm_sampler *sampler, latens_error *error)
{
    const struct stop *stop = stops + LT_COUNT(stops) - 1;
    while (iteration_of(sampler, stop) > sampler->iteration)
        stop--;
    sampler->stage = stop->stage;
    for (size_t b = 0; stop->stage != LT_EXPLORING && b < sampler->target.n_blocks; b++)
        learn_block(sampler, b, stop->jumps);
    if (stop->stage == LT_SAMPLING && !sampler->problem.exact)
        return measure_noise(sampler, error);
    return stop->counts_particles && chooses_particles(sampler) ? count_particles(sampler, error)
                                                                : LATENS_OK;
}

/* ---- Starting ---- */

/* Tries points ever nearer to the given one, and then that. */
static latens_status scatter_chain(void *context, size_t number, size_t worker, latens_error *error)
{
    (void)worker;
    const lt_ssm_sampler *sampler = context;
    lt_ssm_chain *chain = &sampler->chains[number];
    double log_posterior = -INFINITY;
    for (size_t i = 0; i < START_TRIES && log_posterior == -INFINITY; i++) {
        lt_problem_start(&sampler->problem, 1 + number * START_TRIES + i,
                         ldexp(start_spread, -(int)i), chain->point);
        for (size_t k = 0; k < sampler->problem.n; k++)
            chain->point[k] -= (1 - sampler->shrinks[k]) * (chain->point[k] - sampler->given[k]);
        latens_status status = lt_ssm_chain_refresh(chain, &log_posterior, error);
        if (status && status != LATENS_INPUT)
            return status;
    }
    if (log_posterior > -INFINITY)
        return LATENS_OK;
    lt_problem_start(&sampler->problem, 0, 0, chain->point);
    return refresh_chain(context, number, worker, error);
}

/* For a series whose start the priors rule out: tries each parameter's prior alone. */
static latens_status blame_prior(const lt_ssm_chain *chain, size_t series, latens_error *error)
{
    const lt_problem *problem = chain->target->problem;
    const latens_ssm_description *about = &problem->panel.model->description;
    bool *others = lt_alloc(problem->n_params, sizeof *others);
    if (!others)
        return lt_fail_memory(error);
    double log_jacobians[2];
    lt_problem_values(problem, chain->point, series, chain->scorer.values, log_jacobians);
    latens_status status = LATENS_OK;
    for (size_t v = 0; v < about->n_params && !status; v++) {
        const latens_ssm_variable *param = &about->params[v];
        for (size_t i = 0; i < problem->n_params; i++)
            others[i] = i != param->first;
        lt_lang_program *prior = NULL;
        double log_prior = 0;
        status = lt_problem_compile(problem, NULL, others, &prior, error);
        if (!status)
            status = lt_lang_program_log_prior(prior, chain->scorer.values, &log_prior, error);
        lt_lang_program_free(prior);
        if (!status && log_prior == -INFINITY)
            status = lt_fail(error, LATENS_INPUT,
                             "the prior of parameter \"%s\" rules out its starting value; give "
                             "another",
                             param->name);
    }
    lt_free(others);
    return status ? status
                  : lt_fail(error, LATENS_INPUT,
                            "the priors rule out the parameters' starting values; give others");
}

static latens_status check_start(lt_ssm_sampler *sampler, latens_error *error)
{
    lt_ssm_chain *chain = sampler->chains;
    size_t *particles = &sampler->target.particles;
    for (size_t i = 0; i < START_TRIES; i++) {
        double log_posterior;
        latens_status status = lt_ssm_chain_refresh(chain, &log_posterior, error);
        if (status || log_posterior > -INFINITY)
            return status;
        for (size_t s = 0; s < sampler->problem.panel.n_series; s++) {
            if (chain->terms[s].log_priors[0] + chain->terms[s].log_priors[1] == -INFINITY)
                return blame_prior(chain, s, error);
        }
        if (chooses_particles(sampler))
            *particles = lt_min(2 * *particles, MOST_PARTICLES);
    }
    return lt_problem_explain_zero(&sampler->problem, *particles, error);
}

/* A chain that starts thousands of errors from a level explains that by the other values, and does
 * not find its way back in warm-up. */
static latens_status shrink_units(lt_ssm_sampler *sampler, latens_error *error)
{
    lt_problem *problem = &sampler->problem;
    sampler->given =
        lt_arena_copy(&problem->arena, sampler->chains->point, problem->n, sizeof(double));
    double *shrinks = sampler->shrinks = LT_NEW(&problem->arena, double, problem->n);
    if (problem->arena.failed)
        return lt_fail_memory(error);
    latens_status status =
        lt_scout(problem, sampler->target.particles, false, sampler->given, shrinks, error);
    for (size_t k = 0; k < problem->n && !status; k++) {
        const double unit = lt_axis_unit(lt_problem_axis(problem, k), sampler->given[k]);
        shrinks[k] = fmin(reaches_in_unit * shrinks[k] / unit, 1);
        for (size_t c = 0; c < sampler->n_chains; c++)
            sampler->chains[c].steps[k] *= shrinks[k];
    }
    return status;
}

latens_status lt_warmup_start(lt_ssm_sampler *sampler, latens_error *error)
{
    bool chooses = chooses_particles(sampler);
    sampler->target.particles = chooses ? FIRST_PARTICLES : sampler->problem.jobs->particles;
    latens_status status = check_start(sampler, error);
    if (!status)
        status = shrink_units(sampler, error);
    if (!status)
        status = for_chains(sampler, scatter_chain, error);
    if (!status && chooses)
        status = count_particles(sampler, error);
    bool due = iteration_of(sampler, stops) == 0;
    return status || !due ? status : lt_warmup_adapt(sampler, error);
}
