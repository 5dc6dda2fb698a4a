#include "run/parts.h"

#include "base/clock.h"
#include "base/meter.h"
#include "run/checkpoint.h"

/* Waves grow until they take this long, so that threads seldom wait for the end of one. */
static const double wave_seconds = 0.2;

struct waves {
    const lt_parts *parts;
    size_t n_done, size;
};

static latens_status run_part(void *context, size_t task, size_t worker, latens_error *error)
{
    const struct waves *waves = context;
    return waves->parts->task(waves->parts->context, waves->n_done + task, worker, error);
}

static latens_status run_wave(void *state, latens_progress *progress, bool *finished,
                              latens_error *error)
{
    struct waves *waves = state;
    const lt_parts *parts = waves->parts;
    size_t count = lt_min(waves->size, parts->count - waves->n_done);
    const double start = lt_clock();
    latens_status status = lt_parallel_for(count, parts->n_workers, run_part, waves, error);
    if (status)
        return status;
    if (lt_clock() - start < wave_seconds)
        waves->size *= 2;
    progress->done = waves->n_done += count;
    progress->total = parts->count;
    *finished = waves->n_done == parts->count;
    return LATENS_OK;
}

static void archive_waves(lt_archive *archive, void *state)
{
    struct waves *waves = state;
    lt_archive_size(archive, "parts", &waves->n_done, waves->parts->count);
    waves->parts->archive(archive, waves->parts->context, waves->n_done);
}

latens_status lt_run_parts(const lt_parts *parts, latens_error *error)
{
    if (!lt_checkpoint_in_force() || !parts->archive || !parts->count)
        return lt_parallel_parts(parts->name, parts->count, parts->n_workers, parts->task,
                                 parts->context, error);
    struct waves waves = {.parts = parts, .size = parts->n_workers};
    return lt_run(&(lt_job){.name = parts->name,
                            .state = &waves,
                            .step = run_wave,
                            .archive = archive_waves,
                            .steps_are_atomic = true},
                  error);
}

struct once {
    latens_status (*work)(void *state, latens_error *error);
    lt_archive_function *archive;
    void *state;
};

static latens_status do_once(void *state, latens_progress *progress, bool *finished,
                             latens_error *error)
{
    const struct once *once = state;
    progress->done = progress->total = 1;
    *finished = true;
    return once->work(once->state, error);
}

static void archive_once(lt_archive *archive, void *state)
{
    const struct once *once = state;
    once->archive(archive, once->state);
}

latens_status lt_run_once(const char *name, latens_status (*work)(void *state, latens_error *error),
                          lt_archive_function *archive, void *state, latens_error *error)
{
    struct once once = {work, archive, state};
    return lt_run(&(lt_job){.name = name,
                            .state = &once,
                            .step = do_once,
                            .archive = archive_once,
                            .is_one_step = true},
                  error);
}
