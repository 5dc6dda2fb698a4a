/* Work on other machines. The library has no network and no scheduler: it writes requests, the
 * caller carries each to a worker, a function named `_task` answers it there, and the caller
 * carries the replies back. A task keeps nothing, so one that is lost can be run again anywhere.
 *
 * Messages are opaque, and are not for storing: both ends must run the same release. */
#ifndef LATENS_WORKERS_H
#define LATENS_WORKERS_H

#include <latens/core.h>

/* The bytes of a reply that a `_task` function makes are freed with latens_free. */
typedef struct latens_message {
    void *bytes;
    size_t size;
} latens_message;

/* `run` is called on the calling thread, and waits until it has a reply to each request. The
 * replies stay its own, and must last until it is next called or the job returns. Returning false
 * cancels the job. Requests that are alike may share their bytes. */
typedef struct latens_workers {
    bool (*run)(void *user, const latens_message *requests, size_t count, latens_message *replies);
    void *user;
} latens_workers;

/* A table that lies elsewhere, in parts that each hold whole sequences. Request i is for partition
 * i. The row of an error counts through the partitions, laid end to end. */
typedef struct latens_partitions {
    latens_workers workers;
    size_t count;
    const size_t *n_rows; /* (count) */
    size_t n_sequences;   /* in all */
    /* (count), or NULL: any numbers that change with the rows, to tie a checkpoint to them. */
    const size_t *checksums;
} latens_partitions;

#endif
