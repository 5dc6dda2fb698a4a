/* Tasks that travel (latens/workers.h). Both ends hold a context of one type, and the functions
 * that describe a request and its reply serve to write them at one end and read them at the other.
 */
#ifndef LT_RUN_ERRAND_H
#define LT_RUN_ERRAND_H

#include "base/archive.h"
#include "base/parallel.h"

#include <latens/workers.h>

typedef void lt_errand_archive(lt_archive *archive, void *context, size_t task);

/* At the worker, `task` is always 0: a request says what it needs to of which task it is. */
typedef struct lt_errand {
    const char *name;
    lt_errand_archive *request;
    lt_task perform;
    lt_errand_archive *reply;
    bool alike; /* every task has the same request */
} lt_errand;

/* Replies are read in the order of the tasks, and the failure of the first is reported. */
latens_status lt_send(const latens_workers *workers, const lt_errand *errand, void *context,
                      size_t n_tasks, latens_error *error) LATENS_MUST_CHECK;

/* A task for each partition. */
latens_status lt_send_to_partitions(const latens_partitions *partitions, const lt_errand *errand,
                                    void *context, latens_error *error) LATENS_MUST_CHECK;

/* Runs whichever errand the request names. A failure of the work itself goes into the reply. */
latens_status lt_serve(const lt_errand *errands, size_t n_errands, void *context,
                       latens_message request, latens_message *reply,
                       latens_error *error) LATENS_MUST_CHECK;

#endif
