#include "base/error.h"
#include "run/container.h"
#include "ssm/exact/exact.h"
#include "ssm/exact/kalman.h"
#include "ssm/record.h"
#include "ssm/saving.h"
#include "ssm/simulate.h"

struct latens_ssm_online {
    lt_arena arena;
    lt_ssm_job job;
    lt_fingerprint print;
    uint64_t tag[2], saved_tag[2]; /* each a scheme and a digest */
    lt_ensemble ensemble;
    lt_ensemble backup;              /* as the ensemble was before the current update */
    lt_kalman kalman, kalman_backup; /* in their place, for a linear-Gaussian model */
};

static latens_status start(latens_ssm_online *online, latens_error *error)
{
    const lt_ssm_job *job = &online->job;
    if (job->method == LT_BY_CHAIN)
        return lt_fail(error, LATENS_LIMIT, "the only exact online filter is Kalman's%s%s",
                       job->not_kalman ? ", which cannot run this model: " : "",
                       job->not_kalman ? job->not_kalman : "");
    if (job->method == LT_BY_KALMAN) {
        lt_kalman_init(&online->kalman, job, false, &online->arena);
        lt_kalman_init(&online->kalman_backup, job, false, &online->arena);
        return online->arena.failed ? lt_fail_memory(error) : LATENS_OK;
    }
    size_t n = job->replicates;
    latens_status status = lt_ensemble_init(&online->ensemble, job, 0, n, LT_WITH_MOMENTS, error);
    return status ? status : lt_ensemble_init(&online->backup, job, 0, n, LT_WITH_MOMENTS, error);
}

static size_t rows_taken(const latens_ssm_online *online)
{
    return online->job.method == LT_BY_KALMAN ? online->kalman.system.course.clock.n_rows
                                              : online->ensemble.tally.n_rows;
}

latens_status latens_ssm_online_create(const latens_ssm *model, const latens_ssm_options *options,
                                       latens_ssm_online **online, latens_error *error)
{
    *online = NULL;
    latens_ssm_online *made = lt_alloc_zeroed(1, sizeof *made);
    if (!made)
        return lt_fail_memory(error);
    latens_status status = lt_ssm_job_init(&made->job, model, options, &made->arena, error);
    if (!status)
        status = start(made, error);
    if (status) {
        latens_ssm_online_destroy(made);
        return status;
    }
    lt_ssm_mark_call(&made->print, &(lt_ssm_call){.model = model, .options = options});
    *online = made;
    return LATENS_OK;
}

void latens_ssm_online_destroy(latens_ssm_online *online)
{
    if (!online)
        return;
    lt_ensemble_free(&online->ensemble);
    lt_ensemble_free(&online->backup);
    lt_arena_free(&online->arena);
    lt_free(online);
}

/* The next step needs the last row's inputs, which the Kalman filter may not have read. One that is
 * missing is reported by the step that needs it. */
static void keep_inputs(lt_course *course)
{
    lt_lang_moment moment;
    latens_status unread = lt_course_moment(course, course->clock.time, &moment, NULL);
    (void)unread;
}

static latens_status update(latens_ssm_online *online, const lt_rows *rows,
                            latens_ssm_filtered *result, latens_error *error)
{
    latens_status status;
    if (online->job.method == LT_BY_KALMAN) {
        lt_kalman_copy(&online->kalman_backup, &online->kalman);
        if ((status = lt_exact_update(&online->kalman, rows, result, error)))
            lt_kalman_copy(&online->kalman, &online->kalman_backup);
        else if (rows->n && rows->inputs)
            keep_inputs(&online->kalman.system.course);
    } else {
        lt_ensemble_copy(&online->backup, &online->ensemble);
        if ((status = lt_record_rows(&online->ensemble, rows, result, error)))
            lt_ensemble_copy(&online->ensemble, &online->backup);
    }
    return status;
}

latens_status latens_ssm_online_update(latens_ssm_online *online, const latens_table *rows,
                                       latens_ssm_filtered *result, latens_error *error)
{
    char buffer[2048];
    lt_arena arena = lt_arena_over(buffer, sizeof buffer);
    lt_rows matched;
    latens_status status =
        lt_rows_of_data(online->job.model, rows, online->job.inputs, &arena, &matched, error);
    matched.first = rows_taken(online);
    lt_checkpoint *checkpoint = lt_checkpoint_suspend();
    if (!status)
        status = update(online, &matched, result, error);
    lt_checkpoint_reinstate(checkpoint);
    lt_arena_free(&arena);
    return status;
}

latens_status latens_ssm_online_forecast(const latens_ssm_online *online,
                                         const latens_table *inputs, latens_ssm_simulated *result,
                                         latens_error *error)
{
    lt_arena arena = {0};
    lt_rows future;
    latens_status status =
        inputs ? lt_rows_of_inputs(online->job.model, inputs, &arena, &future, error) : LATENS_OK;
    future.first = rows_taken(online);
    const lt_rows *known = inputs ? &future : online->job.inputs;
    if (!status)
        status = online->job.method == LT_BY_KALMAN
                     ? lt_exact_forecast_from(&online->kalman, known, result, error)
                     : lt_forecast(&online->ensemble, known, result, error);
    lt_arena_free(&arena);
    return status;
}

static void identify(lt_fingerprint *print, const void *online)
{
    *print = ((const latens_ssm_online *)online)->print;
}

/* What is read goes to the backup, so that a failure leaves the filter as it was. */
static void archive_online(lt_archive *archive, void *state)
{
    latens_ssm_online *online = state;
    if (archive->reading ? lt_archive_has(archive, "tag") : online->tag[0] != 0)
        lt_archive_words(archive, "tag", archive->reading ? online->saved_tag : online->tag, 2);
    if (online->job.method == LT_BY_KALMAN) {
        lt_course *course = &online->kalman_backup.system.course;
        if (archive->reading)
            course->rows = NULL, course->inputs = online->job.inputs;
        lt_kalman_archive(archive, archive->reading ? &online->kalman_backup : &online->kalman);
        return;
    }
    for (size_t r = 0; archive->reading && r < online->backup.n_filters; r++) {
        lt_course *course = &online->backup.filters[r].walk.course;
        course->rows = NULL, course->inputs = online->job.inputs;
    }
    lt_ensemble_archive(archive, archive->reading ? &online->backup : &online->ensemble, false);
}

static lt_packing packing_of(const latens_ssm_online *online)
{
    return (lt_packing){"ssm online", identify, archive_online, (void *)online, online->job.seed};
}

latens_status latens_ssm_online_save(const latens_ssm_online *online, void **bytes, size_t *size,
                                     latens_error *error)
{
    const lt_packing packing = packing_of(online);
    return lt_pack(&packing, bytes, size, error);
}

latens_status latens_ssm_online_restore(latens_ssm_online *online, const void *bytes, size_t size,
                                        latens_error *error)
{
    const lt_packing packing = packing_of(online);
    const uint64_t *own = online->tag, *saved = online->saved_tag;
    online->saved_tag[0] = 0;
    latens_status status = lt_unpack(&packing, bytes, size, error);
    if (!status && own[0] && saved[0] == own[0] && saved[1] != own[1])
        return lt_fail(error, LATENS_INPUT,
                       "the saved state is of a model with other functions or parameters");
    if (!status && online->job.method == LT_BY_KALMAN)
        lt_kalman_copy(&online->kalman, &online->kalman_backup);
    else if (!status)
        lt_ensemble_copy(&online->ensemble, &online->backup);
    return status;
}

void latens_ssm_online_tag(latens_ssm_online *online, uint64_t scheme, uint64_t digest)
{
    online->tag[0] = scheme;
    online->tag[1] = digest;
}

latens_ssm_online_place latens_ssm_online_where(const latens_ssm_online *online)
{
    bool exact = online->job.method == LT_BY_KALMAN;
    const lt_course *course =
        exact ? &online->kalman.system.course : lt_ensemble_course(&online->ensemble);
    return (latens_ssm_online_place){rows_taken(online),
                                     exact ? online->kalman.loglik : online->ensemble.tally.loglik,
                                     course->clock.dated};
}
