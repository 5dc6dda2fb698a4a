#include "ssm/job.h"

#include "base/error.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/text.h"
#include "lang/linear.h"

#include <string.h>
#include <unistd.h>

enum { DEFAULT_PARTICLES = 10000, MOST_PARTICLES = 2000000000 };

enum { AUTO, PARTICLE, KALMAN, CHAIN, EXACT };
static const char *const methods[] = {"auto", "particle", "kalman", "chain", "exact"};
static const char *const smoothers[] = {"auto", "backward", "ancestry", "fixed_lag"};
static const char *const resamplings[LT_N_RESAMPLINGS] = {[LT_SYSTEMATIC] = "systematic",
                                                          [LT_STRATIFIED] = "stratified",
                                                          [LT_MULTINOMIAL] = "multinomial",
                                                          [LT_RESIDUAL] = "residual"};

latens_ssm_options latens_ssm_defaults(void)
{
    return (latens_ssm_options){.particles = LATENS_SSM_AUTO,
                                .replicates = 1,
                                .method = methods[AUTO],
                                .smoother = smoothers[LT_SMOOTH_AUTO],
                                .resampling = resamplings[LT_SYSTEMATIC],
                                .ess_threshold = 0.5};
}

/* NULL takes the first name. */
static latens_status choose(const char *noun, const char *word, const char *const *names,
                            size_t n_names, size_t *choice, latens_error *error)
{
    for (*choice = 0; *choice < n_names; ++*choice) {
        if (!word || !strcmp(word, names[*choice]))
            return LATENS_OK;
    }
    size_t nearest = lt_nearest_name(word, names, n_names);
    if (nearest != SIZE_MAX)
        return lt_fail(error, LATENS_INPUT, "there is no %s \"%s\"; did you mean \"%s\"?", noun,
                       word, names[nearest]);
    return lt_fail(error, LATENS_INPUT, "there is no %s \"%s\"; there %s%s", noun, word,
                   n_names ? "are " : "are none", lt_list_names(names, n_names).chars);
}

latens_status latens_ssm_particles(const latens_ssm_options *options, size_t *particles,
                                   latens_error *error)
{
    *particles = options->particles == LATENS_SSM_AUTO ? DEFAULT_PARTICLES : options->particles;
    if (!*particles || !options->replicates)
        return lt_fail(error, LATENS_INPUT, "%s is 0, but it must be at least 1",
                       *particles ? "replicates" : "particles");
    if (lt_times(*particles, options->replicates) > MOST_PARTICLES)
        return lt_fail(error, LATENS_LIMIT,
                       "%zu particles times %zu replicates is more than the limit of %d",
                       *particles, options->replicates, MOST_PARTICLES);
    if (!(options->ess_threshold >= 0 && options->ess_threshold <= 1))
        return lt_fail(error, LATENS_INPUT,
                       "ess_threshold is %s, but it is a share of the particles, from 0 to 1",
                       lt_format_number(options->ess_threshold).chars);
    return LATENS_OK;
}

latens_status lt_ssm_choose_param(const latens_ssm *model, const char *name, size_t *choice,
                                  latens_error *error)
{
    return choose("parameter", name ? name : "", model->param_names, model->description.n_params,
                  choice, error);
}

static latens_status set_param(const latens_ssm *model, const latens_ssm_param *given,
                               double *values, latens_error *error)
{
    size_t choice;
    latens_status status = lt_ssm_choose_param(model, given->name, &choice, error);
    if (status)
        return status;
    const latens_ssm_variable *param = &model->description.params[choice];
    if (given->n_values != 1 && given->n_values != param->size)
        return lt_fail(error, LATENS_INPUT, "parameter \"%s\" takes %zu value%s, but %zu are given",
                       param->name, param->size, param->size == 1 ? "" : "s", given->n_values);
    for (size_t i = 0; i < param->size; i++)
        values[param->first + i] = given->values[given->n_values == 1 ? 0 : i];
    return LATENS_OK;
}

latens_status lt_ssm_param_values(const latens_ssm *model, const latens_ssm_options *options,
                                  double *values, latens_error *error)
{
    memcpy(values, model->description.param_values, model->declared->n_params * sizeof *values);
    latens_status status = LATENS_OK;
    for (size_t i = 0; i < options->n_params && !status; i++)
        status = set_param(model, &options->params[i], values, error);
    if (!status && model->program)
        status = lt_lang_program_check_params(model->program, values, error);
    return status;
}

static latens_status set_params(lt_ssm_job *job, const latens_ssm_options *options, lt_arena *arena,
                                latens_error *error)
{
    double *values = LT_NEW(arena, double, job->model->declared->n_params);
    job->params = values;
    return values ? lt_ssm_param_values(job->model, options, values, error) : lt_fail_memory(error);
}

const char *lt_ssm_method_name(lt_ssm_method method)
{
    return methods[PARTICLE + method];
}

const char *lt_ssm_smoother_name(lt_ssm_smoother smoother)
{
    return smoothers[smoother];
}

static latens_status set_smoother(lt_ssm_job *job, const latens_ssm_options *options, size_t method,
                                  latens_error *error)
{
    size_t choice;
    latens_status status =
        choose("smoother", options->smoother, smoothers, LT_COUNT(smoothers), &choice, error);
    if (status)
        return status;
    job->lag = options->lag;
    job->smoother = job->lag && !choice ? LT_SMOOTH_FIXED_LAG : (lt_ssm_smoother)choice;
    if (job->lag && job->smoother != LT_SMOOTH_FIXED_LAG)
        return lt_fail(error, LATENS_INPUT, "a lag is given, but the smoother \"%s\" has none",
                       smoothers[choice]);
    if (job->smoother && method > PARTICLE)
        return lt_fail(error, LATENS_INPUT,
                       "the smoother \"%s\" needs particles, but the method is \"%s\"",
                       smoothers[job->smoother], methods[method]);
    return LATENS_OK;
}

static latens_status set_method(lt_ssm_job *job, size_t asked, latens_error *error)
{
    const lt_lang_program *program = job->model->program;
    if (asked == PARTICLE || (asked == AUTO && !job->automatic))
        return LATENS_OK;
    if (asked == CHAIN) {
        job->method = job->likelihood_method = LT_BY_CHAIN;
        return LATENS_OK;
    }
    const lt_linear_model *linear = program ? lt_lang_program_linear(program) : NULL;
    const char *obstacle = linear ? linear->obstacle : "it is made of functions";
    if (!obstacle) {
        job->likelihood_method = LT_BY_KALMAN;
        obstacle = linear->report_obstacle;
    }
    job->method = obstacle ? LT_BY_PARTICLES : LT_BY_KALMAN;
    if (!obstacle || asked == AUTO)
        return LATENS_OK;
    if (asked == EXACT) {
        job->method = job->likelihood_method = LT_BY_CHAIN;
        job->not_kalman = obstacle;
        return LATENS_OK;
    }
    return lt_fail(error, LATENS_LIMIT, "the Kalman filter cannot run this model: %s", obstacle);
}

latens_status lt_ssm_job_init(lt_ssm_job *job, const latens_ssm *model,
                              const latens_ssm_options *options, lt_arena *arena,
                              latens_error *error)
{
    *job = (lt_ssm_job){.model = model,
                        .replicates = options->replicates,
                        .ess_threshold = options->ess_threshold,
                        .seed = options->seed,
                        .dated = options->dated};
    size_t method = AUTO, resampling = 0;
    latens_status status = latens_ssm_particles(options, &job->particles, error);
    if (!status)
        status = choose("method", options->method, methods, LT_COUNT(methods), &method, error);
    if (!status)
        status = choose("resampling scheme", options->resampling, resamplings, LT_N_RESAMPLINGS,
                        &resampling, error);
    job->resampling = (lt_resampling)resampling;
    if (!status)
        status = set_smoother(job, options, method, error);
    job->may_grow = options->particles == LATENS_SSM_AUTO;
    job->automatic = method == AUTO && job->may_grow && !job->smoother;
    if (!status)
        status = set_method(job, method, error);
    if (!status)
        status = set_params(job, options, arena, error);
    if (status || !options->inputs)
        return status;
    job->inputs = LT_NEW(arena, lt_rows, 1);
    if (!job->inputs)
        return lt_fail_memory(error);
    return lt_rows_of_inputs(model, options->inputs, arena, job->inputs, error);
}

latens_status lt_ssm_job_open(lt_ssm_job *job, const latens_ssm *model, const latens_table *data,
                              const latens_ssm_options *options, lt_arena *arena, lt_rows *rows,
                              latens_error *error)
{
    latens_status status = lt_ssm_job_init(job, model, options, arena, error);
    return status ? status : lt_rows_of_data(model, data, job->inputs, arena, rows, error);
}

size_t lt_workers_for_filters(const lt_ssm_job *job, size_t count)
{
    size_t n_workers = job->model->serial ? 1 : lt_workers_for(count);
    /* Too few to go round leave the threads to each filter in turn. */
    return n_workers < latens_threads() && job->particles > LT_BLOCK ? 1 : n_workers;
}

latens_status lt_check_particle_memory(size_t bytes, const char *what, latens_error *error)
{
    /* Asking the system costs more than a small job. */
    if (bytes < (size_t)1 << 26)
        return LATENS_OK;
    double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 2;
    if (limit <= 0 || (double)bytes <= limit)
        return LATENS_OK;
    return lt_fail(error, LATENS_LIMIT,
                   "%s would take %.3g GB, and the limit is half of the memory, %.3g GB; use fewer",
                   what, (double)bytes / 1e9, limit / 1e9);
}
