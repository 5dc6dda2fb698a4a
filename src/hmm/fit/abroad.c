#include "hmm/fit/abroad.h"

#include "hmm/carry.h"
#include "run/errand.h"

struct trip {
    const lt_hmm_problem *problem;
    lt_hmm_climb *climbs;
    const size_t *starts; /* NULL at a worker, which has one climb */
    lt_hmm_stint stint;

    const latens_table *data;
    latens_hmm_fit_options options;
    lt_hmm_problem own;
    latens_hmm *guide;
    size_t start;
    lt_arena arena;
};

static lt_hmm_climb *climb_of(const struct trip *trip, size_t task)
{
    return trip->climbs + (trip->starts ? trip->starts[task] : 0);
}

/* What comparisons, and fits with dwell times, change of the caller's options. */
static void carry_changes(lt_archive *archive, latens_hmm_fit_options *options)
{
    lt_archive_size(archive, "states", &options->n_states, SIZE_MAX);
    lt_archive_size(archive, "longest dwell", &options->longest_dwell, SIZE_MAX);
    lt_archive_size(archive, "tied", &options->n_tied, options->n_tied);
    lt_archive_flag(archive, "stationary", &options->stationary);
    if (!lt_archive_choice(archive, "dwell", options->dwell != NULL, options->dwell != NULL))
        options->dwell = NULL;
}

static void carry_problem(lt_archive *archive, struct trip *trip)
{
    carry_changes(archive, &trip->options);
    const latens_hmm *guide = trip->problem->guide;
    if (lt_archive_choice(archive, "guided", guide != NULL, 1))
        trip->guide = lt_carry_hmm(archive, guide, &trip->arena);
    if (!lt_archive_restoring(archive))
        return;
    archive->status = lt_hmm_problem_open(&trip->own, trip->data, &trip->options, archive->error);
    if (!archive->status && trip->guide)
        archive->status = lt_hmm_refresh(trip->guide, archive->error);
    trip->own.guide = trip->guide;
}

static void carry_request(lt_archive *archive, void *context, size_t task)
{
    struct trip *trip = context;
    lt_hmm_climb *climb = climb_of(trip, task);
    carry_problem(archive, trip);
    trip->start = lt_archive_choice(archive, "start", (size_t)(climb - trip->climbs), SIZE_MAX);
    lt_archive_double(archive, "tol", &trip->stint.goal.tol);
    lt_archive_size(archive, "max_iter", &trip->stint.goal.max_iter, SIZE_MAX);
    lt_archive_double(archive, "bar", &trip->stint.goal.bar);
    lt_archive_size(archive, "updates", &trip->stint.n_updates, SIZE_MAX);
    if (lt_archive_choice(archive, "begun", climb->history != NULL, 1) && !archive->status)
        lt_hmm_climb_archive(archive, climb, trip->problem);
}

static latens_status advance(void *context, size_t task, size_t worker, latens_error *error)
{
    (void)task, (void)worker;
    const struct trip *trip = context;
    return lt_hmm_climb_advance(trip->climbs, trip->problem, trip->start, trip->stint, error);
}

static void carry_reply(lt_archive *archive, void *context, size_t task)
{
    const struct trip *trip = context;
    lt_hmm_climb *climb = climb_of(trip, task);
    if (archive->reading) {
        lt_hmm_climb_free(climb);
        *climb = (lt_hmm_climb){0};
    }
    lt_hmm_climb_archive(archive, climb, trip->problem);
}

static const lt_errand errand = {"hmm start", carry_request, advance, carry_reply, false};

latens_status lt_hmm_climb_abroad(lt_hmm_climb *climbs, const lt_hmm_problem *problem,
                                  const size_t *starts, size_t n_starts, lt_hmm_stint stint,
                                  latens_error *error)
{
    struct trip trip = {problem, climbs, starts, stint, .options = *problem->options};
    return lt_send(problem->options->workers, &errand, &trip, n_starts, error);
}

latens_status latens_hmm_fit_task(const latens_table *data, const latens_hmm_fit_options *options,
                                  latens_message request, latens_message *reply,
                                  latens_error *error)
{
    lt_hmm_climb climb = {0};
    struct trip trip = {&trip.own, &climb, .data = data, .options = *options};
    latens_status status = lt_serve(&errand, 1, &trip, request, reply, error);
    lt_hmm_climb_free(&climb);
    lt_hmm_problem_close(&trip.own);
    latens_hmm_destroy(trip.guide);
    lt_arena_free(&trip.arena);
    return status;
}
