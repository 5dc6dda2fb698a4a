#include "ssm/fit/chain.h"

#include "base/error.h"
#include "base/monitor.h"

#include <math.h>
#include <string.h>

/* While exploring, a step settles where about a third of its proposals are taken. */
static const double first_step = 0.3, step_growth = 1.6, step_shrinkage = 0.8;
/* In warm-up, a chain that has refused this many proposals may be resting on a lucky estimate. */
enum { EXPLORING_PATIENCE = 4, TUNING_PATIENCE = 50 };

latens_status lt_ssm_chain_init(lt_ssm_chain *chain, const lt_target *target, size_t number,
                                lt_arena *arena, latens_error *error)
{
    const lt_problem *problem = target->problem;
    *chain =
        (lt_ssm_chain){.target = target,
                       .random.stream = lt_ssm_job_stream(problem->jobs, LT_FOR_PARAMS, number),
                       .point = LT_NEW(arena, double, problem->n),
                       .proposed = LT_NEW(arena, double, problem->n),
                       .terms = LT_ZEROED(arena, lt_term, problem->panel.n_series),
                       .proposed_terms = LT_ZEROED(arena, lt_term, problem->panel.n_series),
                       .steps = LT_NEW(arena, double, problem->n),
                       .records = LT_ZEROED(arena, lt_record, target->n_blocks),
                       .normals = LT_NEW(arena, double, problem->n_params + LT_JUMP_FREEDOM)};
    latens_status status = lt_scorer_init(&chain->scorer, problem, arena, error);
    if (status)
        return status;
    lt_problem_start(problem, 0, 0, chain->point);
    for (size_t k = 0; k < problem->n; k++)
        chain->steps[k] = first_step * lt_axis_unit(lt_problem_axis(problem, k), chain->point[k]);
    return LATENS_OK;
}

void lt_target_archive(lt_archive *archive, lt_target *target)
{
    lt_archive_size(archive, "particles", &target->particles, INT32_MAX);
    lt_archive_require(archive, target->particles > 0, "particles");
    for (size_t b = 0; b < target->n_blocks; b++) {
        lt_proposal *proposal = &target->blocks[b].proposal;
        size_t n = proposal->n;
        lt_archive_doubles(archive, "mean", proposal->mean, n);
        lt_archive_doubles(archive, "walk", proposal->walk, n * n);
        lt_archive_doubles(archive, "jump", proposal->jump, n * n);
        lt_archive_doubles(archive, "jump inverse", proposal->jump_inverse, n * n);
        lt_archive_double(archive, "jump share", &proposal->jump_share);
    }
}

void lt_ssm_chain_archive(lt_archive *archive, lt_ssm_chain *chain)
{
    const lt_problem *problem = chain->target->problem;
    lt_archive_words(archive, "random", &chain->random.count, 1);
    lt_archive_doubles(archive, "point", chain->point, problem->n);
    lt_archive_doubles(archive, "steps", chain->steps, problem->n);
    for (lt_term *term = chain->terms; term < chain->terms + problem->panel.n_series; term++) {
        lt_archive_doubles(archive, "log priors", term->log_priors, 2);
        lt_archive_double(archive, "loglik", &term->loglik);
        lt_archive_words(archive, "seed", &term->seed, 1);
    }
    for (lt_record *record = chain->records; record < chain->records + chain->target->n_blocks;
         record++) {
        lt_archive_doubles(archive, "tried", record->tried, 2);
        lt_archive_doubles(archive, "taken", record->taken, 2);
        lt_archive_double(archive, "log scale", &record->log_scale);
        lt_archive_size(archive, "refusals", &record->n_refusals, SIZE_MAX);
    }
    lt_archive_size(archive, "faults", &chain->n_faults, SIZE_MAX);
    lt_archive_text(archive, "fault", chain->fault.message, sizeof chain->fault.message);
    if (archive->reading)
        memcpy(chain->proposed, chain->point, problem->n * sizeof(double));
}

static double total_of(const lt_term *terms, const lt_param_block *block)
{
    double total = 0;
    for (const lt_term *term = terms + block->first_series; term < terms + block->end_series;
         term++)
        total += term->log_priors[0] + term->log_priors[1] + term->loglik;
    return total;
}

static latens_status weigh_priors(const lt_ssm_chain *chain, const double *point, size_t series,
                                  lt_term *term, latens_error *error)
{
    const lt_target *target = chain->target;
    *term = (lt_term){0};
    lt_problem_values(target->problem, point, series, chain->scorer.values, term->log_priors);
    term->log_priors[0] = series ? 0 : term->log_priors[0];
    latens_status status = LATENS_OK;
    for (size_t i = series > 0; i < 2 && target->priors[i] && !status; i++) {
        double log_prior = 0;
        status =
            lt_lang_program_log_prior(target->priors[i], chain->scorer.values, &log_prior, error);
        term->log_priors[i] += log_prior;
    }
    return status;
}

/* Sets the block's terms. No filter runs once their total is known to be -inf. */
static latens_status evaluate(lt_ssm_chain *chain, const double *point, const lt_param_block *block,
                              lt_term *terms, latens_error *error)
{
    latens_status status = lt_check_cancel(error);
    for (size_t s = block->first_series; s < block->end_series && !status; s++)
        status = weigh_priors(chain, point, s, &terms[s], error);
    bool possible = !status && total_of(terms, block) > -INFINITY;
    for (size_t s = block->first_series; s < block->end_series && possible; s++) {
        terms[s].seed = lt_random_next(&chain->random);
        lt_trial trial = {chain->target->particles, terms[s].seed};
        status = lt_score(&chain->scorer, point, s, trial, &terms[s].loglik, error);
        possible = !status && terms[s].loglik > -INFINITY;
    }
    return status;
}

latens_status lt_ssm_chain_refresh(lt_ssm_chain *chain, double *log_posterior, latens_error *error)
{
    const lt_problem *problem = chain->target->problem;
    const lt_param_block all = {.end_series = problem->panel.n_series};
    memcpy(chain->proposed, chain->point, problem->n * sizeof(double));
    latens_status status = evaluate(chain, chain->point, &all, chain->terms, error);
    *log_posterior = status ? -INFINITY : total_of(chain->terms, &all);
    return status;
}

/* Takes chain->proposed, or puts it back. Values that the model refuses have no probability. */
static latens_status decide(lt_ssm_chain *chain, const lt_param_block *block, double log_ratio,
                            bool *taken, latens_error *error)
{
    latens_error failure;
    latens_status status = evaluate(chain, chain->proposed, block, chain->proposed_terms, &failure);
    if (status == LATENS_INPUT && !chain->n_faults++)
        chain->fault = failure;
    if (status && status != LATENS_INPUT) {
        if (error)
            *error = failure;
        return status;
    }
    *taken = !status &&
             log(lt_random_uniform(&chain->random)) <
                 log_ratio + total_of(chain->proposed_terms, block) - total_of(chain->terms, block);
    double *from = *taken ? chain->proposed : chain->point;
    double *to = *taken ? chain->point : chain->proposed;
    memcpy(to + block->first, from + block->first, block->proposal.n * sizeof *to);
    for (size_t s = block->first_series; *taken && s < block->end_series; s++)
        chain->terms[s] = chain->proposed_terms[s];
    return LATENS_OK;
}

static latens_status explore(lt_ssm_chain *chain, const lt_param_block *block, size_t iteration,
                             bool *taken, latens_error *error)
{
    size_t k = block->first + iteration % block->proposal.n;
    chain->proposed[k] += chain->steps[k] * chain->normals[0];
    latens_status status = decide(chain, block, 0, taken, error);
    chain->steps[k] *= *taken ? step_growth : step_shrinkage;
    return status;
}

static latens_status move(lt_ssm_chain *chain, const lt_param_block *block, lt_record *record,
                          bool tunes, bool *taken, latens_error *error)
{
    const lt_proposal *proposal = &block->proposal;
    const double *from = chain->point + block->first;
    double *to = chain->proposed + block->first, log_ratio = 0;
    size_t kind = lt_random_uniform(&chain->random) < proposal->jump_share ? LT_JUMP : LT_WALK;
    if (kind == LT_JUMP)
        log_ratio = lt_propose_jump(proposal, from, chain->normals, to);
    else
        lt_propose_walk(proposal, from, chain->normals, exp(record->log_scale), to);
    latens_status status = decide(chain, block, log_ratio, taken, error);
    record->tried[kind]++;
    record->taken[kind] += *taken;
    if (tunes && kind == LT_WALK) {
        /* The best rate for a normal posterior, of which noise of variance 1 leaves about 2/3. */
        double goal = (0.234 + 0.2 / (double)proposal->n) * (chain->scorer.exact ? 1 : 0.65);
        record->log_scale += (*taken - goal) / sqrt(10 + record->tried[kind]);
    }
    return status;
}

latens_status lt_ssm_chain_iterate(lt_ssm_chain *chain, lt_chain_stage stage, size_t iteration,
                                   latens_error *error)
{
    const lt_target *target = chain->target;
    size_t patience = stage == LT_EXPLORING ? EXPLORING_PATIENCE : TUNING_PATIENCE;
    latens_status status = LATENS_OK;
    for (size_t b = 0; b < target->n_blocks && !status; b++) {
        const lt_param_block *block = &target->blocks[b];
        lt_record *record = &chain->records[b];
        lt_source source = {.stream = lt_stream_from_seed(lt_random_next(&chain->random))};
        lt_source_normals(source, block->proposal.n + LT_JUMP_FREEDOM, chain->normals);
        bool taken = false;
        status = stage == LT_EXPLORING
                     ? explore(chain, block, iteration, &taken, error)
                     : move(chain, block, record, stage == LT_TUNING, &taken, error);
        record->n_refusals = taken ? 0 : record->n_refusals + 1;
        if (status || stage == LT_SAMPLING || chain->scorer.exact || record->n_refusals < patience)
            continue;
        /* Staying put, with any new estimate but zero. */
        record->n_refusals = 0;
        status = decide(chain, block, INFINITY, &taken, error);
    }
    return status;
}

latens_status lt_ssm_chain_noise(lt_ssm_chain *chain, size_t n_runs, double *variance,
                                 latens_error *error)
{
    const lt_problem *problem = chain->target->problem;
    *variance = 0;
    for (size_t s = 0; s < problem->panel.n_series; s++) {
        lt_moments moments = {0};
        for (size_t run = 0; run < n_runs; run++) {
            lt_trial trial = {chain->target->particles, lt_random_next(&chain->random)};
            double loglik = -INFINITY;
            latens_status status = lt_score(&chain->scorer, chain->point, s, trial, &loglik, error);
            if (status || loglik == -INFINITY) {
                *variance = INFINITY;
                return status == LATENS_INPUT ? LATENS_OK : status;
            }
            lt_moments_add(&moments, (lt_moments){.weight = 1, .mean = loglik}, 1);
        }
        double own = moments.squares / (double)(n_runs - 1);
        *variance = problem->n_shared ? *variance + own : fmax(*variance, own);
    }
    return LATENS_OK;
}
