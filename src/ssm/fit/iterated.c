/* Iterated filtering, IF2 (Ionides, Nguyen, Atchade, Stoev and King 2015).
 *
 * Each particle carries parameters that take a random step before each row and are resampled with
 * it. The swarm that ends one pass through the data starts the next, and the steps shrink. A
 * parameter that only sets the initial state takes its whole step before the first row. A series'
 * own parameters move, and are resampled, only within that series.
 *
 * The steps of a pass add up to a standard deviation that falls geometrically from `first_sd` to
 * `last_sd` units. It falls faster for a parameter whose swarm is much narrower than that, since
 * the data then determines it more sharply. */
#include "base/error.h"
#include "base/parallel.h"
#include "run/driver.h"
#include "ssm/filter.h"
#include "ssm/fit/search.h"

#include <math.h>
#include <string.h>

static const double first_sd = 0.7, last_sd = 0.03;
/* The step as a multiple of the swarm's width and drift, at the first pass and the last. */
static const double first_lead = 4, last_lead = 0.7;
static const double most_change = 1.5; /* of a step, from one pass to the next */
static const double later_share = 0.5; /* of `first_sd`, in a round after the first */
enum { AVERAGED_PART = 8 }; /* the estimate is the mean over the last 1/8 of the passes */

struct expedition {
    lt_arena arena;
    const lt_problem *problem;
    latens_ssm model;   /* whose program takes parameters from the particles */
    bool *initial_only; /* by axis */
    double *reaches;    /* by coordinate, in a later round: these stand for the units */
    size_t particles, passes, pass;
    struct swarm *swarms;
    size_t n_swarms;
};

struct swarm {
    const struct expedition *expedition;
    lt_summit *summit;
    uint64_t seed;
    double **z;                  /* by coordinate: each particle's */
    double **spare;              /* by axis */
    double *sds, *means, *units; /* by coordinate */
    double loglik;               /* of the latest pass */

    /* The row in hand. */
    double **values; /* by parameter */
    size_t series, row;
    lt_stream stream;
};

static double step_for_row(const struct swarm *swarm, size_t j)
{
    const lt_problem *problem = swarm->expedition->problem;
    bool shared = j < problem->n_shared;
    double sd = swarm->sds[lt_problem_place(problem, swarm->series, j)];
    if (swarm->expedition->initial_only[j])
        return swarm->row ? 0 : sd / sqrt(shared ? (double)problem->panel.n_series : 1);
    return sd / sqrt((double)(shared ? problem->panel.n_rows : problem->rows[swarm->series].n));
}

/* Writes the block's next coordinates to the spare arrays, and its values. */
static void set_out(void *context, size_t start, size_t count, const int32_t *parents)
{
    const struct swarm *swarm = context;
    const lt_problem *problem = swarm->expedition->problem;
    const struct lt_axis_kernels *kernels = LT_KERNELS(lt_axis_kernels);
    _Alignas(LT_ALIGNMENT) double noise[LT_BLOCK];
    for (size_t j = 0; j < problem->n_shared + problem->n_own; j++) {
        const lt_axis *axis = &problem->axes[j];
        const double *all = swarm->z[lt_problem_place(problem, swarm->series, j)];
        double *next = swarm->spare[j] + start, sd = step_for_row(swarm, j);
        if (parents)
            LT_KERNELS(lt_weight_kernels)->gather(all, parents + start, count, next);
        else
            memcpy(next, all + start, count * sizeof *next);
        if (sd == 0)
            continue;
        lt_source_normals((lt_source){swarm->stream, (uint32_t)swarm->row, (uint32_t)j, 0, start},
                          count, noise);
        kernels->shake(next, sd, noise, count, next);
        kernels->place(axis, next, count, swarm->values[axis->param] + start,
                       swarm->values[axis->rest] + start);
    }
}

/* Takes over the spare arrays; unless `parents` is NULL, after copying the parents to them. */
static void flip(const struct swarm *swarm, const int32_t *parents)
{
    const lt_problem *problem = swarm->expedition->problem;
    for (size_t j = 0; j < problem->n_shared + problem->n_own; j++) {
        double **z = &swarm->z[lt_problem_place(problem, swarm->series, j)], *old = *z;
        if (parents)
            LT_KERNELS(lt_weight_kernels)
                ->gather(old, parents, swarm->expedition->particles, swarm->spare[j]);
        *z = swarm->spare[j];
        swarm->spare[j] = old;
    }
}

/* A filter that loses all its weight leaves the swarm as the rows before have made it. */
static latens_status cross_series(struct swarm *swarm, latens_error *error)
{
    const struct expedition *expedition = swarm->expedition;
    const lt_problem *problem = expedition->problem;
    const lt_rows *rows = &problem->rows[swarm->series];
    lt_ssm_job job = problem->jobs[swarm->series];
    job.model = &expedition->model;
    job.params = lt_panel_values(&problem->panel, swarm->series);
    job.particles = expedition->particles;
    job.seed = lt_subseed(swarm->seed, expedition->pass * problem->panel.n_series + swarm->series);
    swarm->stream = lt_ssm_job_stream(&job, LT_FOR_PARAMS, 0);
    lt_filter filter;
    latens_status status = lt_filter_init(&filter, &job, 0, LT_WEIGHTS_ONLY, error);
    filter.walk.riders = (lt_riders){swarm->values, set_out, swarm};
    if (!status)
        lt_course_attach(&filter.walk.course, rows, job.inputs);
    for (swarm->row = 0; swarm->row < rows->n && !status && filter.loglik > -INFINITY;
         swarm->row++) {
        status = lt_filter_advance(&filter, error);
        flip(swarm, NULL);
    }
    if (!status && rows->n && filter.loglik > -INFINITY) {
        lt_random random = {.stream = lt_ssm_job_stream(&job, LT_FOR_PICKS, 0)};
        status = lt_resample(&filter.resampler, &filter.weights, lt_random_uniform(&random),
                             random.stream, error);
        if (!status)
            flip(swarm, filter.resampler.parents);
    }
    swarm->loglik += filter.loglik;
    lt_filter_free(&filter);
    return lt_panel_locate(&problem->panel, swarm->series, status, error);
}

static double between(double first, double last, double share)
{
    return first * pow(last / first, share);
}

/* Takes in where a coordinate's swarm now is, and sets its step for the next pass. */
static void take_stock(const struct swarm *swarm, size_t k)
{
    const struct expedition *expedition = swarm->expedition;
    const lt_axis *axis = lt_problem_axis(expedition->problem, k);
    double mean = 0, variance = 0, n = (double)expedition->particles;
    for (size_t i = 0; i < expedition->particles; i++)
        mean += swarm->z[k][i];
    mean /= n;
    for (size_t i = 0; i < expedition->particles; i++)
        variance += (swarm->z[k][i] - mean) * (swarm->z[k][i] - mean);
    double drift = mean - swarm->means[k], sd = swarm->sds[k];
    double share = (double)(expedition->pass + 1) / (double)expedition->passes;
    swarm->means[k] = mean;
    /* A start on the line may be far smaller than the estimate, or its error. */
    if (!swarm->summit->round)
        swarm->units[k] = fmax(swarm->units[k], lt_axis_unit(axis, mean));
    double wanted = between(first_lead, last_lead, share) * sqrt(variance / n + drift * drift);
    if (expedition->initial_only[axis - expedition->problem->axes])
        wanted = fmax(wanted, 0.9 * sd); /* its swarm has few ancestors, whatever the data says */
    swarm->sds[k] = fmin(fmax(fmin(wanted, sd * most_change), sd / most_change),
                         swarm->units[k] * between(first_sd, last_sd, share));

    size_t first_averaged = expedition->passes - lt_ceil_div(expedition->passes, AVERAGED_PART);
    if (expedition->pass >= first_averaged)
        swarm->summit->point[k] +=
            (mean - swarm->summit->point[k]) / (double)(expedition->pass - first_averaged + 1);
}

static latens_status run_pass(void *context, size_t start, size_t worker, latens_error *error)
{
    (void)worker;
    struct swarm *swarm = &((struct expedition *)context)->swarms[start];
    const lt_problem *problem = swarm->expedition->problem;
    latens_status status = LATENS_OK;
    swarm->loglik = 0;
    for (swarm->series = 0; swarm->series < problem->panel.n_series && !status; swarm->series++)
        status = cross_series(swarm, error);
    for (size_t k = 0; k < problem->n && !status; k++)
        take_stock(swarm, k);
    return status;
}

static latens_status step(void *state, latens_progress *progress, bool *finished,
                          latens_error *error)
{
    struct expedition *expedition = state;
    size_t n = expedition->n_swarms, n_workers = lt_workers_for(n);
    latens_status status = lt_parallel_for(n, n_workers, run_pass, expedition, error);
    progress->done = ++expedition->pass;
    progress->total = expedition->passes;
    progress->objective = -INFINITY;
    for (size_t i = 0; i < n; i++)
        progress->objective = fmax(progress->objective, expedition->swarms[i].loglik);
    *finished = expedition->pass >= expedition->passes;
    if (status == LATENS_INPUT)
        lt_error_within(error, "at values that the search tried (narrow the parameters' ranges if "
                               "these are out of bounds)");
    return status;
}

/* After the last pass only the points are wanted. */
static void archive_expedition(lt_archive *archive, void *state)
{
    struct expedition *expedition = state;
    size_t n = expedition->problem->n;
    lt_archive_size(archive, "pass", &expedition->pass, expedition->passes);
    for (size_t i = 0; i < expedition->n_swarms; i++) {
        const struct swarm *swarm = &expedition->swarms[i];
        lt_archive_doubles(archive, "point", swarm->summit->point, n);
        if (expedition->pass == expedition->passes)
            continue;
        lt_archive_doubles(archive, "sds", swarm->sds, n);
        lt_archive_doubles(archive, "means", swarm->means, n);
        lt_archive_doubles(archive, "units", swarm->units, n);
        for (size_t k = 0; k < n; k++)
            lt_archive_doubles(archive, "swarm", swarm->z[k], expedition->particles);
    }
}

static double **new_arrays(struct expedition *expedition, size_t count)
{
    double **arrays = LT_NEW(&expedition->arena, double *, count);
    for (size_t i = 0; arrays && i < count; i++)
        arrays[i] = LT_ZEROED(&expedition->arena, double, expedition->particles);
    return arrays;
}

static void start_swarm(struct expedition *expedition, size_t number, lt_summit *summit)
{
    const lt_problem *problem = expedition->problem;
    lt_arena *arena = &expedition->arena;
    struct swarm swarm = {.expedition = expedition,
                          .summit = summit,
                          .seed = lt_subseed(problem->panel.options.seed,
                                             summit->number + ((uint64_t)summit->round << 48)),
                          .z = new_arrays(expedition, problem->n),
                          .spare = new_arrays(expedition, problem->n_shared + problem->n_own),
                          .sds = LT_NEW(arena, double, problem->n),
                          .means = lt_arena_copy(arena, summit->point, problem->n, sizeof(double)),
                          .units = LT_NEW(arena, double, problem->n),
                          .values = new_arrays(expedition, problem->n_params)};
    for (size_t k = 0; k < problem->n && !arena->failed; k++) {
        double unit = lt_axis_unit(lt_problem_axis(problem, k), summit->point[k]);
        swarm.units[k] = summit->round ? expedition->reaches[k] : fmax(unit, 1);
        swarm.sds[k] = first_sd * (summit->round ? later_share * expedition->reaches[k] : unit);
        for (size_t i = 0; i < expedition->particles; i++)
            swarm.z[k][i] = summit->point[k];
    }
    expedition->swarms[number] = swarm;
}

static bool only_sets_initial_state(const lt_lang_program *program, const lt_axis *axis)
{
    static const lt_lang_phase later[] = {LANG_STEP, LANG_STEP_GUIDED, LANG_OBSERVE};
    bool only = true;
    for (size_t i = axis->param; i <= axis->rest; i++) {
        for (size_t p = 0; p < LT_COUNT(later); p++)
            only &= !lt_lang_program_reads_param(program, later[p], i);
    }
    return only;
}

static latens_status take_bearings(struct expedition *expedition, lt_summit *summits,
                                   latens_error *error)
{
    const lt_problem *problem = expedition->problem;
    expedition->reaches = LT_NEW(&expedition->arena, double, problem->n);
    if (!expedition->reaches)
        return lt_fail_memory(error);
    latens_status status =
        lt_scout(problem, expedition->particles, true, summits->point, expedition->reaches, error);
    for (size_t i = 1; i < expedition->n_swarms; i++)
        memcpy(summits[i].point, summits->point, problem->n * sizeof(double));
    return status;
}

static latens_status prepare(struct expedition *expedition, lt_summit *summits, latens_error *error)
{
    const lt_problem *problem = expedition->problem;
    latens_ssm *model = &expedition->model;
    size_t n_axes = problem->n_shared + problem->n_own;
    lt_ssm_job job = *problem->jobs;
    job.particles = expedition->particles;
    size_t bytes = lt_times(problem->n + 2 * problem->n_params, job.particles * sizeof(double));
    model->program = NULL;
    latens_status status = lt_check_particle_memory(
        lt_times(lt_max(bytes, lt_filter_bytes(&job)), 2 * expedition->n_swarms), "the particles",
        error);
    if (!status)
        status = lt_problem_compile(problem, problem->estimated, NULL, &model->program, error);
    if (!status && summits->round)
        status = take_bearings(expedition, summits, error);
    if (status)
        return status;
    model->declared = lt_lang_program_declarations(model->program);
    model->shared_size = lt_lang_shared_size(model->program);
    expedition->initial_only = LT_NEW(&expedition->arena, bool, n_axes);
    expedition->swarms = LT_NEW(&expedition->arena, struct swarm, expedition->n_swarms);
    for (size_t j = 0; j < n_axes && !expedition->arena.failed; j++) {
        const lt_axis *axis = &problem->axes[j];
        /* The shares of a vector move together. */
        expedition->initial_only[j] = axis->kind == LT_AXIS_SHARE && !axis->opens
                                          ? expedition->initial_only[j - 1]
                                          : only_sets_initial_state(model->program, axis);
    }
    for (size_t i = 0; i < expedition->n_swarms && !expedition->arena.failed; i++)
        start_swarm(expedition, i, &summits[i]);
    return expedition->arena.failed ? lt_fail_memory(error) : LATENS_OK;
}

latens_status lt_climb_by_filtering(const lt_problem *problem, size_t passes, size_t particles,
                                    lt_summit *summits, size_t n_starts, latens_error *error)
{
    struct expedition expedition = {.problem = problem,
                                    .model = *problem->panel.model,
                                    .particles = particles,
                                    .passes = passes,
                                    .n_swarms = n_starts};
    latens_status status = prepare(&expedition, summits, error);
    if (!status)
        status = lt_run(
            &(lt_job){
                .name = "fit", .state = &expedition, .step = step, .archive = archive_expedition},
            error);
    lt_lang_program_free(expedition.model.program);
    lt_arena_free(&expedition.arena);
    return status;
}
