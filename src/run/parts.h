/* Work that does not iterate, as jobs that a checkpoint can save. */
#ifndef LT_RUN_PARTS_H
#define LT_RUN_PARTS_H

#include "base/parallel.h"
#include "run/driver.h"

/* Covers the results of the first `n_done` parts or rows. */
typedef void lt_archive_done(lt_archive *archive, void *context, size_t n_done);

typedef struct lt_parts {
    const char *name;
    size_t count, n_workers;
    lt_task task;
    void *context;
    lt_archive_done *archive;
} lt_parts;

/* lt_parallel_parts, which under a checkpoint goes in waves and saves the parts that are done. */
latens_status lt_run_parts(const lt_parts *parts, latens_error *error) LATENS_MUST_CHECK;

/* Does `work`, unless a checkpoint holds its result. */
latens_status lt_run_once(const char *name, latens_status (*work)(void *state, latens_error *error),
                          lt_archive_function *archive, void *state,
                          latens_error *error) LATENS_MUST_CHECK;

#endif
