/* How far a piece of work has got. Meters nest, and the monitor is shown the outermost. */
#ifndef LT_BASE_METER_H
#define LT_BASE_METER_H

#include "base/parallel.h"

#include <stdatomic.h>

/* A share of the work, and when a poll first saw it. */
typedef struct lt_mark {
    double share, time;
} lt_mark;

typedef struct lt_pace {
    size_t total; /* that the marks are shares of */
    lt_mark first, older, newer, latest;
} lt_pace;

struct lt_portion {
    struct lt_meter *whole;
    atomic_size_t given; /* to the whole so far */
};

typedef struct lt_meter {
    /* Its own thread sets the job, done, total, objective and at_most, and calls lt_meter_moved. */
    latens_progress progress;

    struct lt_meter *outer;
    struct lt_portion *part; /* the task of lt_parallel_parts that this measures, or NULL */
    bool counts;             /* whether anything reads it */
    atomic_size_t added;
    size_t scale; /* of `added`, for each one done */
    struct lt_portion turn;
    double first_seen;
    lt_pace pace;
} lt_meter;

/* A thread closes its meters in reverse order. `job` is static text; `total` is 0 when unknown. */
void lt_meter_open(lt_meter *meter, const char *job, size_t total);
void lt_meter_close(lt_meter *meter);

void lt_meter_moved(lt_meter *meter);

/* Adds to what is done, from any thread. `meter` may be NULL. */
static inline void lt_meter_add(lt_meter *meter, size_t amount)
{
    if (meter && meter->counts) {
        atomic_fetch_add_explicit(&meter->added, amount, memory_order_relaxed);
        lt_meter_moved(meter);
    }
}

/* The same as lt_parallel_parts below, for parts that this thread takes in turn. */
void lt_meter_open_parts(lt_meter *meter, const char *job, size_t total);
void lt_meter_next_part(lt_meter *meter);

/* lt_parallel_for under a meter, to which a task's own meter adds its share as it goes. */
latens_status lt_parallel_parts(const char *job, size_t n_tasks, size_t n_workers, lt_task task,
                                void *context, latens_error *error) LATENS_MUST_CHECK;

/* For work that goes on between other things, such as reading a file in blocks. It is shown while
 * it is renewed and unfinished, unless a meter has been open for a while. */
void lt_note_progress(const char *job, size_t done, size_t total);

/* ---- For the monitor ---- */

void lt_meters_watch(bool watched);

/* What this thread's meters say at the time `now`, in seconds above 0; all but `seconds` and
 * `text`. */
latens_progress lt_meters_read(double now);

#endif
