/* Taking particles from one row to the next, for filters and simulations alike.
 *
 * The stages on the way (initialise, each step, observe) are prepared once. Then each block of
 * particles goes through them all while it is in the cache, and the threads meet once a row. */
#ifndef LT_SSM_WALK_H
#define LT_SSM_WALK_H

#include "numeric/random.h"
#include "ssm/cloud.h"
#include "ssm/course.h"

/* Called from any thread for each block that has reached the row. `values` are as from
 * lt_cloud_values, and NULL unless the walk reports. */
typedef void (*lt_arrival)(void *context, size_t block, size_t n, const double *const *values);

/* Parameters of which each particle has its own value, for a program compiled that way. */
typedef struct lt_riders {
    double *const *values; /* as lt_lang_particles.params */
    /* Called from any thread to set the values of a block that sets out for a row. `parents` is as
     * for lt_walk_advance. */
    void (*set_out)(void *context, size_t start, size_t count, const int32_t *parents);
    void *context;
} lt_riders;

typedef struct lt_walk_setup {
    const latens_ssm *model;
    const double *params;
    lt_stream stream;
    size_t n;
    double *log_weights; /* NULL for a simulation */
    bool dated;          /* as in the options */
    bool reports;        /* whether the values are wanted; always so in a simulation */
    lt_arrival arrive;   /* may be NULL */
    void *context;
} lt_walk_setup;

typedef struct lt_walk {
    lt_walk_setup setup;
    lt_course course;
    lt_cloud cloud;
    uint64_t n_steps; /* taken so far */
    lt_riders riders; /* none at first */

    lt_arena *arena;
    size_t span; /* the particles of one run */
    size_t n_workers, worker_capacity;
    struct lt_worker *workers;
    size_t n_stages, most_stages;
    struct lt_stage *stages;
    /* What the next pass over the particles does first. */
    const int32_t *parents;
    bool sets_out, starts_row;
} lt_walk;

/* The arena must outlive the walk. Call lt_walk_free even after a failure. */
latens_status lt_walk_init(lt_walk *walk, const lt_walk_setup *setup, lt_arena *arena,
                           latens_error *error) LATENS_MUST_CHECK;
void lt_walk_free(lt_walk *walk);

/* Goes to the course's next row. Unless `parents` is NULL, each particle first takes the history of
 * its parent, and a log weight of 0. After an error the particles hold no meaning. */
latens_status lt_walk_advance(lt_walk *walk, const int32_t *parents,
                              latens_error *error) LATENS_MUST_CHECK;

/* The same for particles without parents, once the caller has entered the row. */
latens_status lt_walk_cross(lt_walk *walk, latens_error *error) LATENS_MUST_CHECK;

/* After a row that left no weight: a column that did it, or SIZE_MAX. Spoils the log weights. */
size_t lt_walk_find_collapse(lt_walk *walk);

#endif
