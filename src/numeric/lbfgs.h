/* Minimises f(x) + sum_i l1[i] |x[i]| for a smooth f, by L-BFGS (Nocedal and Wright, "Numerical
 * Optimization", ch. 3 and 7) and, with penalties, OWL-QN (Andrew and Gao 2007).
 *
 *     lt_lbfgs search;
 *     status = lt_lbfgs_init(&search, &problem, start, lt_lbfgs_defaults(), &arena, error);
 *     if (!status)
 *         status = lt_run(&(lt_job){"fit", &search, lt_lbfgs_step}, error);
 *     ... search.x, search.value, search.stop
 *
 * Long vectors are shared between threads, with the same bits at any thread count. The search is
 * quickest when f curves about equally along each coordinate, so rescale those that differ much. */
#ifndef LT_NUMERIC_LBFGS_H
#define LT_NUMERIC_LBFGS_H

#include "base/memory.h"
#include "run/driver.h"

enum { LT_LBFGS_MOST_PAIRS = 24, LT_LBFGS_MOST_PERIOD = 16 };

typedef struct lt_lbfgs_problem {
    size_t n;
    /* Sets f(x) and all n entries of its gradient. Where f is not defined, it sets a value that is
     * not finite and may skip the gradient; a failure ends the search. */
    latens_status (*evaluate)(void *context, const double *x, double *value, double *gradient,
                              latens_error *error);
    void *context;
    const double *l1; /* (n), each 0 or more, or NULL; copied */
} lt_lbfgs_problem;

typedef struct lt_lbfgs_options {
    size_t n_pairs; /* steps remembered, 1 to LT_LBFGS_MOST_PAIRS; each takes 2 n doubles */
    size_t max_iterations;
    double gradient_tolerance; /* on the gradient's largest entry */
    /* On the fall over the last `period` iterations, relative to max(1, |value|); 0 for none. */
    double value_tolerance;
    size_t period; /* 1 to LT_LBFGS_MOST_PERIOD */
} lt_lbfgs_options;

static inline lt_lbfgs_options lt_lbfgs_defaults(void)
{
    return (lt_lbfgs_options){.n_pairs = 10,
                              .max_iterations = 1000,
                              .gradient_tolerance = 1e-6,
                              .value_tolerance = 1e-12,
                              .period = 5};
}

typedef enum lt_lbfgs_stop {
    LT_LBFGS_RUNNING,
    LT_LBFGS_GRADIENT,   /* converged: the gradient is within its tolerance */
    LT_LBFGS_VALUE,      /* converged: the value has stopped falling */
    LT_LBFGS_ROUNDING,   /* converged: what is left to gain is lost in the value's rounding */
    LT_LBFGS_ITERATIONS, /* max_iterations were done */
    LT_LBFGS_BLOCKED,    /* the way down leads to where f is not finite */
    LT_LBFGS_STALLED, /* nothing is lower along the gradient: f is rough, or its gradient wrong */
} lt_lbfgs_stop;

static inline bool lt_lbfgs_converged(lt_lbfgs_stop stop)
{
    return stop == LT_LBFGS_GRADIENT || stop == LT_LBFGS_VALUE || stop == LT_LBFGS_ROUNDING;
}

/* Static text for users, such as "the gradient is within its tolerance". */
const char *lt_lbfgs_stop_text(lt_lbfgs_stop stop);

/* All that later steps depend on, apart from the vectors. Pairs are numbered by their slots. */
typedef struct lt_lbfgs_memory {
    size_t first, count;                                 /* of the ring of pairs, oldest first */
    double sy[LT_LBFGS_MOST_PAIRS][LT_LBFGS_MOST_PAIRS]; /* s[i] . y[j], for i no newer than j */
    double yy[LT_LBFGS_MOST_PAIRS][LT_LBFGS_MOST_PAIRS];
    double sg[LT_LBFGS_MOST_PAIRS], yg[LT_LBFGS_MOST_PAIRS]; /* with g the pseudo-gradient */
    double values[LT_LBFGS_MOST_PERIOD];                     /* a ring, by iteration */
    size_t n_blocked; /* iterations in a row that met a value that was not finite */
    /* At the last iteration that truly lowered the value or the gradient's norm. */
    double gain_value, gain_norm;
    size_t gain_iteration;
} lt_lbfgs_memory;

/* Between steps, and after a step that failed, the first group describes the best point so far.
 * That need not be the point evaluated last. The vectors' addresses change from step to step. */
typedef struct lt_lbfgs {
    double *x, *gradient; /* the gradient is that of f alone */
    double value;         /* with the penalty */
    double
        gradient_norm; /* the largest entry of the pseudo-gradient, which allows for the penalty */
    size_t iterations, evaluations;
    lt_lbfgs_stop stop;

    lt_lbfgs_problem problem;
    lt_lbfgs_options options;
    lt_lbfgs_memory memory;
    size_t pitch;  /* n, padded with zeros to whole vectors */
    double *pairs; /* (n_pairs, 2, pitch): each step s, and its change of gradient y */
    double *direction, *trial, *trial_gradient, *partial_sums;
} lt_lbfgs;

/* Takes (2 n_pairs + 6) n doubles from `arena`. `start` is copied; NULL means zeros. */
latens_status lt_lbfgs_init(lt_lbfgs *search, const lt_lbfgs_problem *problem, const double *start,
                            lt_lbfgs_options options, lt_arena *arena,
                            latens_error *error) LATENS_MUST_CHECK;

/* The step of an lt_job whose state is an lt_lbfgs. The first evaluates the start, and fails with
 * LATENS_INPUT if f is not finite there; each later one is an iteration. */
latens_status lt_lbfgs_step(void *state, latens_progress *progress, bool *finished,
                            latens_error *error) LATENS_MUST_CHECK;

/* The archive of such a job. It reads into a search that lt_lbfgs_init has set up alike. */
void lt_lbfgs_archive(lt_archive *archive, void *state);

#endif
