/* The file of a checkpoint: one run's alone, and whole at every instant.
 *
 * Beside NAME lie .NAME.lock while a run has it, and .NAME.tmp during a write. Their names are
 * fixed, so a run clears up after one that was killed. */
#ifndef LT_RUN_STORE_H
#define LT_RUN_STORE_H

#include "base/memory.h"
#include "run/container.h"

typedef struct lt_store {
    const char *title; /* "checkpoint PATH", for messages */
    const char *name, *temporary, *lock_name;
    int folder, lock; /* descriptors, or -1 */
} lt_store;

/* Close it whether or not this fails. */
latens_status lt_store_open(lt_store *store, const char *path, lt_arena *arena,
                            latens_error *error) LATENS_MUST_CHECK;
void lt_store_close(lt_store *store);

/* `bytes` are NULL when there is no file, and are to be freed also after a failure. Of a file that
 * is no container, only the start is read. */
latens_status lt_store_read(const lt_store *store, unsigned char **bytes, size_t *size,
                            latens_error *error) LATENS_MUST_CHECK;

/* A failure leaves the file as it was. */
latens_status lt_store_write(const lt_store *store, lt_origin origin, const lt_archive *body,
                             latens_error *error) LATENS_MUST_CHECK;

#endif
