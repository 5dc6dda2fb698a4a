#include "run/checkpoint.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/parallel.h"
#include "run/store.h"

#include <latens/checkpoint.h>

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A step that is cancelled leaves its state torn, so the log in memory is kept nearly up to date:
 * as often as takes this share of the time, and no oftener than this many seconds. */
static const double copying_share = 0.01, least_copy_gap = 0.02;

/* A job that failed is run again, unsaved, for a caller that goes on after such a failure. */
typedef enum outcome { RUNNING, FINISHED, FAILED } outcome;

struct lt_checkpoint {
    lt_checkpoint *outer;
    lt_arena arena;
    latens_checkpoint_options options;
    lt_store store;
    lt_origin origin, saved_origin;

    lt_archive log;
    size_t settled; /* bytes of the log that this run has passed; the job in hand follows them */
    size_t edition; /* of the latest call */
    double next_write, next_copy;
    const char *declined; /* the latest work that the caller knows is not saved, or not done */
    bool exists;          /* the file does */
    bool unwritten;       /* the log has work that the file lacks */
    bool greeted;         /* the caller knows that the run resumes */
    bool failing;         /* the caller knows that writes fail */
    bool unsaved;         /* the job in hand has no place in the log */
    bool stopped;         /* a call was refused or cut short, so the log cannot go on */
};

static _Thread_local lt_checkpoint *current;

LT_PRINTF(3, 4) static void note(const lt_checkpoint *self, bool warning, const char *format, ...)
{
    if (!self->options.note)
        return;
    char text[sizeof(latens_error)];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    self->options.note(self->options.user, warning, text);
}

/* ---- Writing ---- */

static void warn_of_failure(lt_checkpoint *self, const char *message)
{
    if (!self->failing)
        note(self, true, "%s; %s", message,
             self->exists ? "the last good one is kept" : "nothing is saved yet");
    self->failing = true;
}

static void write_log(lt_checkpoint *self)
{
    latens_error error;
    if (lt_store_write(&self->store, self->origin, &self->log, &error)) {
        warn_of_failure(self, error.message);
    } else {
        if (self->failing)
            note(self, false, "%s is being written again", self->store.title);
        self->exists = true;
        self->unwritten = self->failing = false;
    }
    self->next_write = lt_clock() + self->options.every;
}

static outcome archive_stage(lt_archive *archive, lt_stage *stage, outcome end)
{
    char name[64];
    snprintf(name, sizeof name, "%s", stage->job->name);
    const size_t group = lt_archive_open_group(archive, "job");
    lt_archive_text(archive, "name", name, sizeof name);
    end = (outcome)lt_archive_choice(archive, "outcome", end, FAILED);
    lt_archive_size(archive, "done", &stage->progress.done, SIZE_MAX);
    lt_archive_size(archive, "total", &stage->progress.total, SIZE_MAX);
    lt_archive_double(archive, "objective", &stage->progress.objective);
    if (!archive->status && end != FAILED)
        stage->job->archive(archive, stage->job->state);
    lt_archive_close_group(archive, group);
    return end;
}

static void copy_state(lt_checkpoint *self, lt_stage *stage, outcome end)
{
    const double start = lt_clock();
    latens_error error;
    self->log.size = self->settled;
    self->log.status = LATENS_OK;
    self->log.error = &error;
    archive_stage(&self->log, stage, end);
    self->log.error = NULL;
    self->unwritten = !self->log.status && end != FAILED;
    stage->whole = false;
    if (self->log.status) {
        lt_error_within(&error, "cannot write %s", self->store.title);
        warn_of_failure(self, error.message);
    }
    const double now = lt_clock();
    self->next_copy = now + fmax(least_copy_gap, (now - start) / copying_share);
}

void lt_checkpoint_after_step(lt_checkpoint *self, lt_stage *stage)
{
    if (self->unsaved)
        return;
    const double now = lt_clock();
    const bool due = now >= self->next_write;
    if (due || (now >= self->next_copy && !stage->job->steps_are_atomic))
        copy_state(self, stage, RUNNING);
    if (due && self->unwritten)
        write_log(self);
    else if (due)
        self->next_write = now + self->options.every;
}

static void stop(lt_checkpoint *self, lt_stage *stage)
{
    self->stopped = true;
    self->failing = false;
    if (stage->whole)
        copy_state(self, stage, RUNNING);
    if (self->unwritten)
        write_log(self);
    if (self->exists && !self->failing)
        note(self, false, "stopped; to go on from %s, run the same again", self->store.title);
    self->unwritten = false;
}

void lt_checkpoint_leave(lt_checkpoint *self, lt_stage *stage, latens_status status)
{
    if (status && status != LATENS_INPUT && status != LATENS_IMPOSSIBLE && status != LATENS_LIMIT) {
        stage->whole &= !self->unsaved;
        stop(self, stage);
    } else if (!self->unsaved && (status || stage->whole)) {
        copy_state(self, stage, status ? FAILED : FINISHED);
        self->settled = self->log.size;
        if (self->unwritten && lt_clock() >= self->next_write)
            write_log(self);
    }
}

/* ---- Replaying ---- */

static lt_archive rest_of_log(const lt_checkpoint *self, latens_error *error)
{
    return (lt_archive){.reading = true,
                        .error = error,
                        .bytes = self->log.bytes,
                        .size = self->log.size,
                        .at = self->settled};
}

static latens_status refuse(lt_checkpoint *self, const char *objection, latens_error *error)
{
    self->stopped = true;
    return lt_fail(error, LATENS_INPUT, "%s %s; to start afresh, remove it or name another file",
                   self->store.title, objection);
}

static latens_status check_usable(const lt_checkpoint *self, latens_error *error)
{
    if (self->stopped)
        return lt_fail(error, LATENS_INPUT, "%s has stopped; end it, and begin it again",
                       self->store.title);
    return self->log.status ? lt_fail_memory(error) : LATENS_OK;
}

static void archive_edition(lt_archive *archive, lt_checkpoint *self)
{
    self->edition =
        lt_archive_has(archive, "edition")
            ? lt_archive_choice(archive, "edition", LT_LATEST_EDITION, LT_LATEST_EDITION)
            : LT_FIRST_EDITION;
}

latens_status lt_checkpoint_identify(const char *call, lt_identify_function *identify,
                                     const void *subject, latens_error *error)
{
    lt_checkpoint *self = lt_checkpoint_in_force();
    latens_status status = self ? check_usable(self, error) : LATENS_OK;
    if (!self || status)
        return status;
    lt_fingerprint print = {0};
    lt_objection objection;
    identify(&print, subject);
    lt_archive reader = rest_of_log(self, error);
    while (lt_archive_has(&reader, "job"))
        lt_archive_skip_group(&reader, "job");
    if (!reader.status && reader.at == reader.size) {
        lt_archive_identity(&self->log, call, &print, &objection);
        archive_edition(&self->log, self);
        self->unwritten &= !self->log.status;
        self->settled = self->log.size;
        return check_usable(self, error);
    }
    if (!lt_archive_identity(&reader, call, &print, &objection))
        return refuse(self, objection.chars, error);
    if (self->saved_origin.tag != self->origin.tag)
        return refuse(self, "differs from this run in its functions or tag", error);
    archive_edition(&reader, self);
    self->settled = reader.at;
    self->stopped = reader.status;
    return lt_blame_damage(&reader, self->store.title);
}

static void greet(lt_checkpoint *self, const lt_stage *stage, bool is_last)
{
    const lt_origin *then = &self->saved_origin, *now = &self->origin;
    if (!self->greeted &&
        (strcmp(then->kernels, now->kernels) != 0 || strcmp(then->release, now->release) != 0))
        note(self, true,
             "%s was written by latens %s with %s kernels, and this is %s with %s, so the bits "
             "may differ from those of an unbroken run",
             self->store.title, then->release, then->kernels, now->release, now->kernels);
    self->greeted = true;
    if (is_last)
        note(self, false, "resumed from %s, %s step %zu of %s", self->store.title,
             stage->finished ? "after" : "at", stage->progress.done, stage->job->name);
}

latens_status lt_checkpoint_enter(lt_checkpoint *self, lt_stage *stage, latens_error *error)
{
    self->unsaved = false;
    latens_status status = check_usable(self, error);
    if (status || self->settled == self->log.size)
        return status;
    lt_archive reader = rest_of_log(self, error);
    if ((self->unsaved = lt_archive_has(&reader, "call")))
        return LATENS_OK;
    const outcome end = archive_stage(&reader, stage, RUNNING);
    if ((self->stopped = reader.status))
        return lt_blame_damage(&reader, self->store.title);
    const bool is_last = reader.at == reader.size;
    self->unsaved = end == FAILED || (end == RUNNING && !is_last);
    if (end != RUNNING || !is_last)
        self->settled = reader.at;
    stage->finished = end == FINISHED;
    greet(self, stage, is_last);
    return LATENS_OK;
}

/* ---- The life of a checkpoint ---- */

lt_checkpoint *lt_checkpoint_in_force(void)
{
    return current && !lt_inside_parallel_for() ? current : NULL;
}

lt_checkpoint *lt_checkpoint_suspend(void)
{
    lt_checkpoint *checkpoint = current;
    current = NULL;
    return checkpoint;
}

void lt_checkpoint_reinstate(lt_checkpoint *checkpoint)
{
    current = checkpoint;
}

void lt_checkpoint_decline(const char *work)
{
    lt_checkpoint *self = lt_checkpoint_in_force();
    if (!self || self->declined == work)
        return;
    self->declined = work;
    note(self, true, "%s is not saved in %s, and starts afresh if it is stopped", work,
         self->store.title);
}

bool lt_checkpoint_predates(lt_edition edition, const char *method)
{
    lt_checkpoint *self = lt_checkpoint_in_force();
    if (!self || self->edition >= edition)
        return false;
    if (self->declined != method)
        note(self, true, "%s is older than %s, and ends without; a fresh run may fit better",
             self->store.title, method);
    self->declined = method;
    return true;
}

uint64_t latens_default_seed(void)
{
    return current ? current->origin.seed : latens_random_seed();
}

latens_checkpoint_options latens_checkpoint_defaults(void)
{
    return (latens_checkpoint_options){.every = 60};
}

static latens_status load(lt_checkpoint *self, latens_error *error)
{
    lt_archive *log = &self->log, body;
    latens_status status = lt_store_read(&self->store, &log->bytes, &log->capacity, error);
    if (status || !log->bytes)
        return status;
    status = lt_envelope_open(log->bytes, log->capacity, self->store.title, &self->saved_origin,
                              &body, error);
    if (status)
        return status;
    log->size = body.size - body.at;
    memmove(log->bytes, log->bytes + body.at, log->size);
    self->origin.seed = self->saved_origin.seed;
    self->exists = true;
    return LATENS_OK;
}

static void destroy(lt_checkpoint *self)
{
    lt_store_close(&self->store);
    lt_free(self->log.bytes);
    lt_arena_free(&self->arena);
    lt_free(self);
}

latens_status latens_checkpoint_begin(const latens_checkpoint_options *options, latens_error *error)
{
    if (!options->path || !*options->path)
        return lt_fail(error, LATENS_INPUT, "a checkpoint needs the name of a file");
    if (!(options->every >= 0))
        return lt_fail(error, LATENS_INPUT,
                       "the time between checkpoints is %g, but must be 0 seconds or more",
                       options->every);
    lt_checkpoint *self = lt_alloc_zeroed(1, sizeof *self);
    if (!self)
        return lt_fail_memory(error);
    lt_fingerprint tag = {0};
    lt_mark_text(&tag, "tag", options->tag);
    self->options = *options;
    self->edition = LT_LATEST_EDITION;
    self->origin = lt_this_origin();
    self->origin.seed = latens_random_seed();
    self->origin.tag = tag.sums[0];
    latens_status status = lt_store_open(&self->store, options->path, &self->arena, error);
    if (status || (status = load(self, error))) {
        destroy(self);
        return status;
    }
    self->next_write = lt_clock() + options->every;
    self->outer = current;
    current = self;
    return LATENS_OK;
}

void latens_checkpoint_end(void)
{
    lt_checkpoint *self = current;
    if (!self)
        return;
    if (self->unwritten)
        write_log(self);
    current = self->outer;
    destroy(self);
}
