#include "base/meter.h"

#include <math.h>

enum { PART_SCALE = 1024 };
/* In seconds. */
static const double least_window = 2, least_evidence = 0.2, note_lifetime = 2, note_yields = 0.3;

static _Thread_local struct meters {
    bool watched;
    lt_meter *innermost;
    struct lt_portion *part; /* which the next meter to open measures */
    lt_meter note;
    double note_seen; /* 0 when it has been renewed since */
} thread_meters;

void lt_meters_watch(bool watched)
{
    struct meters *meters = &thread_meters;
    meters->watched = watched;
    meters->note.progress.job = NULL;
}

void lt_meter_open(lt_meter *meter, const char *job, size_t total)
{
    struct meters *meters = &thread_meters;
    meter->progress = (latens_progress){.job = job, .total = total, .objective = NAN};
    meter->outer = meters->innermost;
    meter->part = meters->part;
    meter->counts = meter->part || (meters->watched && !meter->outer);
    atomic_init(&meter->added, 0);
    meter->scale = 1;
    meter->first_seen = 0;
    meter->pace.total = 0;
    meters->innermost = meter;
    meters->part = NULL;
}

void lt_meter_close(lt_meter *meter)
{
    struct meters *meters = &thread_meters;
    meters->innermost = meter->outer;
    meters->part = meter->part;
}

static double amount_done(const lt_meter *meter)
{
    size_t added = atomic_load_explicit(&meter->added, memory_order_relaxed);
    double done = (double)meter->progress.done + (double)added / (double)meter->scale;
    return meter->progress.total ? fmin(done, (double)meter->progress.total) : done;
}

/* A task of several stages stays at the furthest that any has reached. */
static void give(struct lt_portion *part, size_t share)
{
    size_t given = atomic_load_explicit(&part->given, memory_order_relaxed);
    if (share > given && atomic_compare_exchange_strong(&part->given, &given, share))
        lt_meter_add(part->whole, share - given);
}

void lt_meter_moved(lt_meter *meter)
{
    if (meter->part && meter->progress.total)
        give(meter->part,
             (size_t)(amount_done(meter) / (double)meter->progress.total * (PART_SCALE - 1)));
}

void lt_meter_open_parts(lt_meter *meter, const char *job, size_t total)
{
    struct meters *meters = &thread_meters;
    lt_meter_open(meter, job, total);
    meter->scale = PART_SCALE;
    meter->turn = (struct lt_portion){.whole = meter};
    if (total < 2) { /* a single part is shown as itself */
        lt_meter_close(meter);
        meter->counts = false;
    } else if (meter->counts) {
        meters->part = &meter->turn;
    }
}

void lt_meter_next_part(lt_meter *meter)
{
    give(&meter->turn, PART_SCALE);
    atomic_store(&meter->turn.given, 0);
}

struct parts {
    lt_meter meter;
    lt_task task;
    void *context;
};

static latens_status run_part(void *context, size_t task, size_t worker, latens_error *error)
{
    struct parts *parts = context;
    struct meters *meters = &thread_meters;
    struct lt_portion part = {.whole = &parts->meter};
    meters->part = &part;
    latens_status status = parts->task(parts->context, task, worker, error);
    meters->part = NULL;
    give(&part, PART_SCALE);
    return status;
}

latens_status lt_parallel_parts(const char *job, size_t n_tasks, size_t n_workers, lt_task task,
                                void *context, latens_error *error)
{
    if (n_tasks < 2)
        return lt_parallel_for(n_tasks, n_workers, task, context, error);
    struct parts parts;
    parts.task = task;
    parts.context = context;
    lt_meter_open(&parts.meter, job, n_tasks);
    parts.meter.scale = PART_SCALE;
    latens_status status = parts.meter.counts
                               ? lt_parallel_for(n_tasks, n_workers, run_part, &parts, error)
                               : lt_parallel_for(n_tasks, n_workers, task, context, error);
    lt_meter_close(&parts.meter);
    return status;
}

void lt_note_progress(const char *job, size_t done, size_t total)
{
    struct meters *meters = &thread_meters;
    lt_meter *note = &meters->note;
    if (note->progress.job != job)
        note->pace.total = 0;
    note->progress = (latens_progress){
        .job = total && done >= total ? NULL : job, .done = done, .total = total, .objective = NAN};
    note->scale = 1;
    meters->note_seen = 0;
}

/* The pace is that of the last quarter to half of the time, so that it follows a job which speeds
 * up or slows down. Only changes are marked, so that long steps do not make the figure swing. */
static double seconds_left(lt_pace *pace, size_t total, double share, double now)
{
    const lt_mark mark = {share, now};
    if (pace->total != total || share < pace->latest.share)
        *pace = (lt_pace){total, mark, mark, mark, mark};
    if (share > pace->latest.share) {
        pace->latest = mark;
        if (now - pace->newer.time > fmax(least_window, (now - pace->first.time) / 4)) {
            pace->older = pace->newer;
            pace->newer = mark;
        }
    }
    double taken = pace->latest.time - pace->older.time;
    if (taken < least_evidence)
        return NAN;
    double whole = taken / (pace->latest.share - pace->older.share);
    double waited = now - pace->latest.time;
    /* A wait longer than all the evidence shows that the pace no longer holds. */
    return waited > fmax(taken, least_window) ? NAN : fmax((1 - share) * whole - waited, 0);
}

static lt_meter *choose(struct meters *meters, double now, double *objective)
{
    lt_meter *outermost = meters->innermost;
    for (lt_meter *meter = outermost; meter; meter = meter->outer) {
        /* Of several parts, that on this thread speaks for all. */
        if (!isnan(meter->progress.objective) || !outermost->part)
            *objective = meter->progress.objective;
        outermost = meter;
    }
    if (outermost && outermost->first_seen == 0)
        outermost->first_seen = now;
    if (meters->note_seen == 0)
        meters->note_seen = now;
    if (!meters->note.progress.job || now - meters->note_seen > note_lifetime ||
        (outermost && now - outermost->first_seen > note_yields))
        return outermost;
    *objective = NAN;
    return &meters->note;
}

latens_progress lt_meters_read(double now)
{
    double objective = NAN;
    lt_meter *meter = choose(&thread_meters, now, &objective);
    if (!meter)
        return (latens_progress){
            .job = "working", .objective = NAN, .share = NAN, .seconds_left = NAN};
    latens_progress progress = meter->progress;
    double done = amount_done(meter);
    progress.done = (size_t)done;
    progress.objective = objective;
    progress.share = progress.total ? done / (double)progress.total : NAN;
    progress.seconds_left =
        progress.total ? seconds_left(&meter->pace, progress.total, progress.share, now) : NAN;
    return progress;
}
