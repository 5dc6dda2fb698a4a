#include "base/monitor.h"

#include "base/error.h"

#include <time.h>

#ifndef CLOCK_MONOTONIC_COARSE
#define CLOCK_MONOTONIC_COARSE CLOCK_MONOTONIC
#endif

enum { POLL_MILLISECONDS = 50 };

static _Thread_local struct watch {
    latens_monitor monitor;
    latens_progress progress;
    int64_t last_poll; /* 0 before the first check */
    atomic_bool *shared_flag;
} thread_watch;

latens_monitor latens_set_monitor(latens_monitor monitor)
{
    latens_monitor previous = thread_watch.monitor;
    thread_watch = (struct watch){.monitor = monitor, .shared_flag = thread_watch.shared_flag};
    return previous;
}

atomic_bool *lt_share_cancel_flag(atomic_bool *flag)
{
    atomic_bool *previous = thread_watch.shared_flag;
    thread_watch.shared_flag = flag;
    return previous;
}

void lt_report_progress(latens_progress progress)
{
    if (!thread_watch.shared_flag)
        thread_watch.progress = progress;
}

static bool monitor_says_stop(struct watch *watch)
{
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    int64_t now = (int64_t)clock.tv_sec * 1000 + clock.tv_nsec / 1000000;
    if (!watch->last_poll)
        watch->last_poll = now;
    if (now - watch->last_poll < POLL_MILLISECONDS)
        return false;
    watch->last_poll = now;
    latens_progress progress = watch->progress;
    watch->progress.job = NULL;
    return !watch->monitor.poll(watch->monitor.user, progress.job ? &progress : NULL);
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
