/* Draws of the unknowns and of the next observation. */
#include "base/error.h"
#include "base/meter.h"
#include "base/number.h"
#include "base/parallel.h"
#include "bayes/pair.h"

#include <math.h>

enum { MOST_BLOCK_DOUBLES = 1 << 20 };

void lt_draw_scalar(lt_draws *draws, lt_dist_id family, lt_dist_operand first,
                    lt_dist_operand second, double *out)
{
    const lt_dist_block block = {.family = lt_dist_get(family),
                                 .dim = 1,
                                 .n = draws->n,
                                 .args = (const lt_dist_operand[]){first, second}};
    lt_dist_fault fault;
    if (!lt_dist_sample(&block, draws->source, &out, &fault)) {
        for (size_t i = 0; i < draws->n; i++)
            out[i] = NAN;
    }
    draws->source.draw++;
}

typedef struct drawing {
    const latens_prior *prior;
    const double *setting; /* NULL to stop at the unknowns */
    size_t n_draws, block, width;
    lt_stream stream;
    double *scratch, *out;
    size_t scratch_size;
} drawing;

static latens_status draw_block(void *context, size_t task, size_t worker, latens_error *error)
{
    const drawing *job = context;
    const latens_prior *prior = job->prior;
    const size_t first = task * job->block;
    lt_draws draws = {.n = lt_min(job->block, job->n_draws - first),
                      .stride = job->block + LT_ALIGNMENT / sizeof(double),
                      .source = {.stream = job->stream, .first = first},
                      .values = job->scratch + worker * job->scratch_size};
    draws.work = draws.values + prior->layout.n_components * draws.stride;
    prior->pair->core->draw(prior, prior->state, &draws);
    if (job->setting)
        prior->pair->core->draw_next(prior, job->setting, &draws);
    bool failed = false;
    for (size_t k = 0; k < job->width; k++) {
        const double *values = draws.values + k * draws.stride;
        for (size_t i = 0; i < draws.n; i++) {
            job->out[(first + i) * job->width + k] = values[i];
            failed |= isnan(values[i]) != 0;
        }
    }
    return failed ? lt_fail(error, LATENS_LIMIT, "this %s is so vague that its draws overflow",
                            prior->pair->name)
                  : LATENS_OK;
}

static latens_status draw_all(const latens_prior *prior, const double *setting, size_t n_draws,
                              uint64_t seed, double *out, latens_error *error)
{
    const size_t n_arrays = prior->layout.n_components + prior->n_draw_work;
    const size_t block = lt_min(lt_min(LT_BLOCK_ROWS, n_draws), MOST_BLOCK_DOUBLES / n_arrays);
    drawing job = {.prior = prior,
                   .setting = setting,
                   .n_draws = n_draws,
                   .block = lt_round_up(lt_max(block, 1), 16),
                   .width = setting ? prior->layout.n_columns : prior->layout.n_components,
                   .stream = lt_stream_from_seed(seed),
                   .out = out};
    const size_t n_tasks = lt_ceil_div(n_draws, job.block);
    const size_t n_workers = lt_workers_for(n_tasks / 4);
    lt_arena arena = {0};
    job.scratch_size = n_arrays * (job.block + LT_ALIGNMENT / sizeof(double));
    job.scratch = LT_NEW(&arena, double, lt_times(n_workers, job.scratch_size));
    latens_status status =
        job.scratch ? lt_parallel_parts("sampling", n_tasks, n_workers, draw_block, &job, error)
                    : lt_fail_memory(error);
    lt_arena_free(&arena);
    return status;
}

latens_status latens_prior_sample(const latens_prior *prior, size_t n_draws, uint64_t seed,
                                  double *draws, latens_error *error)
{
    return draw_all(prior, NULL, n_draws, seed, draws, error);
}

static latens_status check_number(const char *name, const double *value, lt_dist_domain domain,
                                  latens_error *error)
{
    if (!value || lt_dist_domain_holds(domain, *value))
        return LATENS_OK;
    return lt_fail(error, LATENS_INPUT, "%s is %s, but it must be %s", name,
                   lt_format_number(*value).chars, lt_dist_domain_text(domain));
}

static latens_status check_setting(const latens_prior *prior, const latens_bayes_setting *setting,
                                   latens_error *error)
{
    const lt_pair *pair = prior->pair;
    const bool needs_trials = pair->id == LT_BETA_BINOMIAL || pair->id == LT_DIRICHLET_MULTINOMIAL;
    if (needs_trials && !setting->trials)
        return lt_fail(error, LATENS_INPUT, "%s needs the trials to draw", pair->name);
    if (setting->trials && !needs_trials && pair->id != LT_BETA_BERNOULLI)
        return lt_fail(error, LATENS_INPUT, "%s takes no trials", pair->name);
    if (setting->exposure && pair->id != LT_GAMMA_POISSON)
        return lt_fail(error, LATENS_INPUT, "%s takes no exposure", pair->name);
    if (setting->n_covariates != prior->layout.n_covariates)
        return lt_fail(error, LATENS_INPUT, "this %s needs %zu covariates to draw, but has %zu",
                       pair->name, prior->layout.n_covariates, setting->n_covariates);
    latens_status status = check_number("trials", setting->trials, LT_DIST_WHOLE, error);
    if (!status)
        status = check_number("exposure", setting->exposure, LT_DIST_NONNEGATIVE, error);
    for (size_t i = 0; i < setting->n_covariates && !status; i++)
        status = check_number("a covariate", &setting->covariates[i], LT_DIST_FINITE, error);
    return status;
}

latens_status latens_bayes_sample_predictive(const latens_prior *prior,
                                             const latens_bayes_setting *setting, size_t n_draws,
                                             uint64_t seed, double *draws, latens_error *error)
{
    const latens_bayes_setting given = setting ? *setting : (latens_bayes_setting){0};
    const double one = 1;
    const double *values = given.trials         ? given.trials
                           : given.exposure     ? given.exposure
                           : given.n_covariates ? given.covariates
                                                : &one;
    latens_status status = check_setting(prior, &given, error);
    return status ? status : draw_all(prior, values, n_draws, seed, draws, error);
}
