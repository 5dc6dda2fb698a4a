/* Long jobs that go on where they were stopped.
 *
 *     latens_checkpoint_options saving = latens_checkpoint_defaults();
 *     saving.path = "fit.checkpoint";
 *     if (!(status = latens_checkpoint_begin(&saving, &error))) {
 *         status = latens_hmm_fit(&data, &options, &fitted, &error);
 *         latens_checkpoint_end();
 *     }
 *
 * Run again, the program resumes, and gets the bits of an unbroken run at any thread count. */
#ifndef LATENS_CHECKPOINT_H
#define LATENS_CHECKPOINT_H

#include <latens/core.h>

typedef struct latens_checkpoint_options {
    const char *path;
    double every; /* seconds between writes; 0 writes after every step */
    /* NULL, or what a job depends on that the library cannot see, such as the code of callbacks. A
     * file that was written with another tag is refused. */
    const char *tag;
    /* NULL, or told when a job resumes or stops. A `warning` says that the bits may differ, or that
     * a write failed, which leaves the last good file and does not stop the job. It runs on the
     * calling thread, and must not call the library. It and `user` are kept until the end. */
    void (*note)(void *user, bool warning, const char *text);
    void *user;
} latens_checkpoint_options;

LATENS_API latens_checkpoint_options latens_checkpoint_defaults(void);

/* Until latens_checkpoint_end, the iterative jobs that this thread calls are saved in the file,
 * also at once when they are cancelled. If the file exists, the same calls must follow in the same
 * order: those that had finished return quickly, and the next resumes.
 *
 * A file that is damaged, or that another run is using, is refused here. One that belongs to
 * another job, model, data or options is refused by the job's call. Neither is changed. */
LATENS_CALL latens_checkpoint_begin(const latens_checkpoint_options *options, latens_error *error);

/* Writes what is not yet written. The file stays. */
LATENS_API void latens_checkpoint_end(void);

/* The seed for a job that was given none: a fresh one, or between the two calls above the file's
 * own, which is the same each time. */
LATENS_API uint64_t latens_default_seed(void);

/* The seed of the particle filter that saved these bytes, with which to make one that goes on. */
LATENS_CALL latens_state_seed(const void *bytes, size_t size, uint64_t *seed, latens_error *error);

/* Puts a saved filter, or any other bytes, in a file that is replaced whole or not at all. */
LATENS_CALL latens_write_state(const char *path, const void *bytes, size_t size,
                               latens_error *error);

#endif
