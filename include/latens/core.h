/* What every part shares: statuses, errors, threads, progress and cancelling.
 *
 * The library never prints, exits or aborts. Handles are opaque, and each `_destroy` accepts NULL.
 * Output buffers belong to the caller; matrices are row-major. Nothing that is passed in is kept
 * after a call returns, unless its declaration says so. */
#ifndef LATENS_CORE_H
#define LATENS_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define LATENS_API extern "C" __attribute__((visibility("default")))
#else
#define LATENS_API __attribute__((visibility("default")))
#endif
#define LATENS_MUST_CHECK __attribute__((warn_unused_result))
/* Starts the declaration of a function that can fail. */
#define LATENS_CALL LATENS_API LATENS_MUST_CHECK latens_status

typedef enum latens_status {
    LATENS_OK = 0,
    LATENS_INPUT,      /* a model, an option or the data is not valid */
    LATENS_IMPOSSIBLE, /* the data has probability zero */
    LATENS_LIMIT,      /* the job is past a stated limit */
    LATENS_MEMORY,     /* an allocation failed */
    LATENS_IO,         /* a file could not be read or written */
    LATENS_CANCELLED,  /* the monitor, or a callback, asked to stop */
} latens_status;

#define LATENS_NO_ROW SIZE_MAX

/* Filled in when a call fails, and left alone otherwise. Every call accepts NULL instead. */
typedef struct latens_error {
    latens_status status;
    /* The data row at fault, from 0, or LATENS_NO_ROW. With a row, `message` starts "row N: ", and
     * `message + detail` is the rest, for callers that know the place by another name. */
    size_t row;
    size_t detail;
    char message[1024];
} latens_error;

LATENS_API const char *latens_version(void);

/* Frees memory that a declaration says the caller owns. */
LATENS_API void latens_free(void *memory);

/* Sets the threads of all later calls, at most 256. 0 restores the default: LATENS_THREADS, or else
 * the cores that the process may use. Results never depend on it. */
LATENS_API void latens_set_threads(size_t n_threads);
LATENS_API size_t latens_threads(void);

/* The kernel set in use: "avx512", "avx2" or "base". It is the best that the processor has, and no
 * better than LATENS_SIMD names. */
LATENS_API const char *latens_simd(void);

/* A fresh seed below 2^53, from the operating system. */
LATENS_API uint64_t latens_random_seed(void);

/* How far a long call has got. A figure that is not known is NaN. */
typedef struct latens_progress {
    const char *job;    /* the stage in hand, such as "fit" or "reading" */
    size_t done, total; /* total is 0 when unknown */
    double objective;
    bool at_most;        /* it may converge sooner: total and seconds_left are upper bounds */
    double share;        /* of the total, from 0 to 1 */
    double seconds;      /* since work began under this monitor */
    double seconds_left; /* in this stage, at its recent pace */
    const char *text;    /* all this as one line, which lasts until the poll returns */
} latens_progress;

/* `poll` runs about every 50 ms during a long call, on the calling thread only, and must not call
 * the library. Returning false cancels the call. */
typedef struct latens_monitor {
    bool (*poll)(void *user, const latens_progress *progress);
    void *user;
} latens_monitor;

/* Watches the calls that this thread makes from now on; {0} for none. Returns the one it replaces.
 */
LATENS_API latens_monitor latens_set_monitor(latens_monitor monitor);

/* Divides `weights`, of shape (outer, n, inner), by their totals along the middle axis. A slice of
 * zeros stays zero, with total 0. `out` may be `weights`; `totals` is (outer, inner) or NULL.
 * With `logs`, weights, results and totals are all logarithms. */
LATENS_CALL latens_normalize(const double *weights, size_t outer, size_t n, size_t inner, bool logs,
                             double *out, double *totals, latens_error *error);

#endif
