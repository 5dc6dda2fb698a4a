/* A chain's initial distribution and transitions, laid out for the kernels. */
#ifndef LT_CHAIN_MARKOV_H
#define LT_CHAIN_MARKOV_H

#include "chain/terms.h"
#include "simd/dispatch.h"

/* The forms of a transition matrix A. Each has K + 1 rows, `pitch` apart.
 *   LT_BY_SOURCE   row i is A[i][.]; the padding is 1, so that it is never the least of a product
 *   LT_BY_TARGET   row j is A[.][j]; row K is all ones, for a sequence's last row
 * Adding LT_IN_LOGS gives their logarithms, padding included. */
enum { LT_BY_SOURCE = 0, LT_BY_TARGET = 1, LT_IN_LOGS = 2, LT_N_FORMS = 4 };

typedef enum lt_markov_layout {
    LT_DENSE,   /* in `forms` */
    LT_SPARSE,  /* in `terms` */
    LT_VARYING, /* the source gives a matrix for each row */
} lt_markov_layout;

/* A dense matrix whose columns have only a few entries each, as lists of those: in logs, every
 * entry that is left out saves an exponential. */
enum { LT_MOST_WAYS = 4 };

typedef struct lt_ways {
    size_t count;    /* the most in any column, or 0 if that is too many */
    int32_t *inputs; /* (count, stride): each entry's row */
    double *logs;    /* (count, stride); -inf where a column has fewer */
} lt_ways;

typedef struct lt_markov {
    size_t n_states;
    lt_markov_layout layout;
    lt_kernel_set set; /* the narrowest that wastes no speed: a row of states lies across lanes */
    size_t stride;     /* n_states, rounded up to whole vectors */
    size_t pitch;      /* at least `stride`, and chosen to spread rows over the cache */
    size_t cost;       /* of one row's product, roughly in cycles */
    double *initial, *log_initial;
    lt_edges edges;
    double *forms[LT_N_FORMS];
    lt_terms terms[2]; /* for LT_BY_SOURCE and LT_BY_TARGET */
    lt_ways ways[2];   /* likewise */
    double smallest;   /* no transition is below it but those that are zero */
    /* For a large dense matrix, each state's step to itself and its likeliest other; else NULL. */
    double *log_stays, *log_best_moves;

    /* Results may be given by groups of consecutive states. Without groups these are NULL. */
    size_t n_groups;
    const size_t *group_starts; /* (n_groups + 1) */
    const int32_t *group_of;    /* (n_states) */
} lt_markov;

/* Allocates, in whichever layout is quickest. `edges` must outlive the result. Check the arena. */
void lt_markov_init(lt_markov *markov, size_t n_states, lt_edges edges, bool varying,
                    lt_arena *arena);
/* Takes probabilities that have been checked. `transition` is by the edges' places, and is not read
 * when they vary. */
void lt_markov_set(lt_markov *markov, const double *initial, const double *transition);

/* After lt_markov_set, in the dense layout: gives the true log of a transition that underflowed. */
void lt_markov_set_tiny(lt_markov *markov, size_t from, size_t to, double log_probability);
/* The same for one of the edges, in the dense or the sparse layout. */
void lt_markov_set_tiny_edge(lt_markov *markov, size_t edge, double log_probability);

/* The non-zeros of a K x K matrix, if they are few enough to be worth listing. Check the arena. */
lt_edges lt_edges_of(const double *transition, size_t n_states, lt_arena *arena);

/* The kernels count steps in an array of this size, which lt_markov_add_counts adds to one that is
 * laid out like `transition`. */
size_t lt_markov_counts_size(const lt_markov *markov);
void lt_markov_add_counts(const lt_markov *markov, const double *counts, double *total);

latens_status lt_check_n_states(size_t n_states, latens_error *error) LATENS_MUST_CHECK;

/* Checks one distribution. The message leaves it to the caller to say which (lt_error_within). */
latens_status lt_check_probabilities(const double *probs, size_t count,
                                     latens_error *error) LATENS_MUST_CHECK;
/* What a checked distribution must be divided by: exactly 1 when its sum is within 1e-12 of that.
 */
double lt_probability_divisor(const double *probs, size_t count);
/* The least of `least` and the values above 0. */
double lt_least_positive(const double *values, size_t count, double least);

#endif
