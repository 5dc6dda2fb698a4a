#include "base/monitor.h"

#include "base/error.h"
#include "base/meter.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#ifndef CLOCK_MONOTONIC_COARSE
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#endif

enum { POLL_MILLISECONDS = 50, MOST_COUNTED = 100000 };

static _Thread_local struct watch {
    latens_monitor monitor;
    int64_t started, last_poll; /* 0 before the first check */
    atomic_bool *shared_flag;
} thread_watch;

latens_monitor lt_wrap_monitor(latens_monitor monitor)
{
    latens_monitor previous = thread_watch.monitor;
    thread_watch.monitor = monitor;
    return previous;
}

latens_monitor latens_set_monitor(latens_monitor monitor)
{
    thread_watch.started = thread_watch.last_poll = 0;
    lt_meters_watch(monitor.poll);
    return lt_wrap_monitor(monitor);
}

atomic_bool *lt_share_cancel_flag(atomic_bool *flag)
{
    atomic_bool *previous = thread_watch.shared_flag;
    thread_watch.shared_flag = flag;
    return previous;
}

struct line {
    char text[200];
    size_t length;
};

LT_PRINTF(2, 3) static void append(struct line *line, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int added =
        vsnprintf(line->text + line->length, sizeof line->text - line->length, format, values);
    va_end(values);
    line->length = lt_min(line->length + (size_t)added, sizeof line->text - 1);
}

static void append_time(struct line *line, double seconds)
{
    static const struct {
        const char *name;
        double seconds, most;
    } units[] = {{"s", 1, 99}, {"min", 60, 99}, {"h", 3600, 47}, {"days", 86400, INFINITY}};
    size_t u = 0;
    while (seconds / units[u].seconds > units[u].most)
        u++;
    double count = seconds / units[u].seconds;
    append(line, "%.*f %s", u && count < 9.95, fmax(count, 1), units[u].name);
}

static void describe(const latens_progress *progress, struct line *line)
{
    append(line, "%s: ", progress->job);
    if (progress->total > MOST_COUNTED && !progress->at_most)
        append(line, "%.0f%%, ", floor(100 * progress->share));
    else if (progress->total)
        append(line, "%zu of %s%zu, ", progress->done, progress->at_most ? "at most " : "",
               progress->total);
    else if (progress->done)
        append(line, "%zu, ", progress->done);
    if (!isnan(progress->objective))
        append(line, "objective %.9g, ", progress->objective);
    if (isnan(progress->seconds_left)) {
        append_time(line, progress->seconds);
        append(line, " so far");
    } else {
        append(line, progress->at_most ? "up to " : "about ");
        append_time(line, progress->seconds_left);
        append(line, " left");
    }
}

static bool monitor_says_stop(struct watch *watch)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    int64_t now = (int64_t)clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    if (!watch->last_poll)
        watch->started = watch->last_poll = now;
    if (now - watch->last_poll < POLL_MILLISECONDS)
        return false;
    latens_progress progress = lt_meters_read(1e-3 * (double)now);
    int64_t started = watch->started;
    progress.seconds = 1e-3 * (double)(now - started);
    struct line line = {0};
    describe(&progress, &line);
    progress.text = line.text;
    bool goes_on = watch->monitor.poll(watch->monitor.user, &progress);
    /* The poll may have set a monitor of its own for a while. */
    watch->started = started;
    watch->last_poll = now;
    return !goes_on;
}

latens_status lt_check_cancel(latens_error *error)
{
    struct watch *watch = &thread_watch;
    atomic_bool *flag = watch->shared_flag;
    if (!flag || !atomic_load_explicit(flag, memory_order_relaxed)) {
        if (!watch->monitor.poll || !monitor_says_stop(watch))
            return LATENS_OK;
        if (flag)
            atomic_store(flag, true);
    }
    return lt_fail(error, LATENS_CANCELLED, "cancelled");
}
