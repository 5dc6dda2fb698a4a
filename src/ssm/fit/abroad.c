/* The starts of a fit, and the points of a profile, as tasks for workers. */
#include "base/error.h"
#include "run/errand.h"
#include "run/parts.h"
#include "ssm/fit/fit.h"

struct trip {
    lt_ssm_fit *fit;
    const lt_errand *errand; /* NULL at a worker */
    size_t n_tasks;
    size_t start;
    lt_profile_point point;

    latens_ssm_profiled *profile; /* at home */
    lt_summit *tops;              /* for each task of a profile */
    double *found;                /* (tasks, G, P) */
};

/* ---- Starts ---- */

static void name_start(lt_archive *archive, void *context, size_t task)
{
    struct trip *trip = context;
    trip->start = lt_archive_choice(archive, "start", task, trip->fit->n_starts - 1);
}

static void ask_to_climb(lt_archive *archive, void *context, size_t task)
{
    lt_ssm_fit *fit = ((struct trip *)context)->fit;
    name_start(archive, context, task);
    lt_archive_size(archive, "round", &fit->round, fit->most_rounds);
    if (fit->round)
        lt_archive_doubles(archive, "origin", fit->origin.point, fit->problem.n);
}

static void carry_summit(lt_archive *archive, void *context, size_t task)
{
    const struct trip *trip = context;
    lt_summit *summit = &trip->fit->summits[trip->errand ? task : trip->start];
    lt_summit_archive(archive, summit, trip->fit->problem.n);
    lt_archive_double(archive, "standard error", &summit->standard_error);
}

static latens_status climb(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    const struct trip *trip = context;
    return lt_ssm_fit_climb(trip->fit, trip->start, 1, error);
}

static void carry_factor(lt_archive *archive, lt_ssm_fit *fit)
{
    lt_archive_size(archive, "factor", &fit->factor, LT_MOST_FACTOR);
    lt_archive_require(archive, fit->factor > 0, "factor");
}

static void ask_to_compare(lt_archive *archive, void *context, size_t task)
{
    lt_ssm_fit *fit = ((struct trip *)context)->fit;
    name_start(archive, context, task);
    carry_summit(archive, context, task);
    carry_factor(archive, fit);
    lt_archive_words(archive, "measured", &fit->n_measured, 1);
}

static latens_status compare(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    const struct trip *trip = context;
    return lt_ssm_fit_compare(trip->fit, trip->start, error);
}

/* ---- Points ---- */

static void ask_for_point(lt_archive *archive, void *context, size_t task)
{
    struct trip *trip = context;
    lt_ssm_fit *fit = trip->fit;
    lt_profile_point *point = &trip->point;
    if (!archive->reading)
        point->value = trip->profile->values[task];
    lt_archive_size(archive, "param", &point->param, fit->problem.n_params - 1);
    point->index = lt_archive_choice(archive, "index", task, SIZE_MAX);
    lt_archive_double(archive, "value", &point->value);
    lt_archive_doubles(archive, "best", fit->values, fit->n_values);
    carry_factor(archive, fit);
}

static latens_status find_point(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    const struct trip *trip = context;
    latens_status status = lt_ssm_fit_hold(trip->fit, trip->point.param, error);
    return status ? status : lt_ssm_fit_point(trip->fit, trip->point, trip->tops, error);
}

static void carry_point(lt_archive *archive, void *context, size_t task)
{
    const struct trip *trip = context;
    const size_t width = trip->fit->n_values;
    lt_archive_double(archive, "loglik", &trip->tops[task].loglik);
    lt_archive_double(archive, "standard error", &trip->tops[task].standard_error);
    lt_archive_doubles(archive, "values", trip->found + task * width, width);
}

enum { CLIMB, COMPARE, POINT };
static const lt_errand errands[] = {
    [CLIMB] = {"ssm start", ask_to_climb, climb, carry_summit, false},
    [COMPARE] = {"ssm measure", ask_to_compare, compare, carry_summit, false},
    [POINT] = {"ssm point", ask_for_point, find_point, carry_point, false},
};

latens_status latens_ssm_fit_task(const latens_ssm *model, const latens_table *data,
                                  const latens_ssm_options *options,
                                  const latens_ssm_search *search, latens_message request,
                                  latens_message *reply, latens_error *error)
{
    lt_ssm_fit fit;
    latens_status status = lt_ssm_fit_open(&fit, model, data, options, search, error);
    fit.workers = NULL;
    struct trip trip = {&fit, .tops = &(lt_summit){0}, .found = fit.values};
    if (!status)
        status = lt_serve(errands, LT_COUNT(errands), &trip, request, reply, error);
    lt_arena_free(&fit.problem.arena);
    return status;
}

/* ---- At home, where a checkpoint holds the replies of each round that has ended ---- */

static latens_status send_round(void *state, latens_error *error)
{
    const struct trip *trip = state;
    return lt_send(trip->fit->workers, trip->errand, state, trip->n_tasks, error);
}

static void archive_round(lt_archive *archive, void *state)
{
    const struct trip *trip = state;
    for (size_t i = 0; i < trip->n_tasks; i++)
        trip->errand->reply(archive, state, i);
}

latens_status lt_ssm_climb_abroad(lt_ssm_fit *fit, latens_error *error)
{
    struct trip trip = {fit, &errands[CLIMB], .n_tasks = fit->n_starts};
    return lt_run_once("starts on workers", send_round, archive_round, &trip, error);
}

latens_status lt_ssm_compare_abroad(lt_ssm_fit *fit, latens_error *error)
{
    struct trip trip = {fit, &errands[COMPARE], .n_tasks = fit->n_starts};
    return lt_run_once("measuring on workers", send_round, archive_round, &trip, error);
}

latens_status lt_ssm_profile_abroad(lt_ssm_fit *fit, size_t param, latens_ssm_profiled *profile,
                                    latens_error *error)
{
    lt_arena *arena = &fit->problem.arena;
    const size_t n = profile->n_values;
    struct trip trip = {fit,
                        &errands[POINT],
                        n,
                        .point.param = param,
                        .profile = profile,
                        .tops = LT_ZEROED(arena, lt_summit, n),
                        .found = LT_NEW(arena, double, lt_times(n, fit->n_values))};
    latens_status status =
        arena->failed ? lt_fail_memory(error)
                      : lt_run_once("points on workers", send_round, archive_round, &trip, error);
    for (size_t i = 0; i < n && !status; i++)
        lt_ssm_fit_keep_point(fit, i, &trip.tops[i], trip.found + i * fit->n_values, profile);
    return status;
}
