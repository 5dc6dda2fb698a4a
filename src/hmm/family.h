/* The distributions that can be emissions, and what an HMM needs of them beyond src/dist. */
#ifndef LT_HMM_FAMILY_H
#define LT_HMM_FAMILY_H

#include "dist/fixed.h"

/* What is known of a state's rows before it has parameters. */
typedef struct lt_hmm_guess {
    size_t dim;
    const double *mean, *sd; /* for each of the value's columns, and then of the given ones */
    size_t n_trials;         /* as in latens_emission */
} lt_hmm_guess;

/* Its parameters are those of its distribution. One whose domain is LT_DIST_WHOLE is never
 * estimated, and a vector of LT_DIST_NONNEGATIVE numbers adds up to 1. */
typedef struct lt_hmm_family {
    const char *name;
    lt_dist_id id;
    const char *value_noun;
    /* Writes valid parameters, none on a boundary, that roughly match the guess. */
    void (*start)(const lt_hmm_guess *guess, double *parameters);

    bool symbols;   /* its values are names, and dim is their number */
    bool joint;     /* it takes dim columns together, rather than each on its own */
    bool mixture;   /* dim is the number of components */
    bool circular;  /* its values are angles */
    bool zero_mass; /* its last parameter is that, which `start` does not write */
    bool wide;      /* its values can span many orders of magnitude */
    bool rough_fit; /* lt_dist_fit only moves towards the maximum */
    /* What it becomes with covariates or lags, and with a column of trials; NULL if it has none. */
    const struct lt_hmm_family *regression, *with_trials;
    /* Where finite numbers, or whole ones that are not negative, are not all valid: the range of
     * those that are, and words that complete "... is 3, but <value_noun> ..." for any other. */
    double least, most;
    const char *(*rule)(double value);
} lt_hmm_family;

/* The first of the rows that breaks the family's rule, or rows->n. n_trials is 0 where unknown. */
size_t lt_hmm_first_invalid(const lt_hmm_family *family, size_t n_trials, const lt_dist_rows *rows);

latens_status lt_hmm_find_family(const char *name, const lt_hmm_family **family,
                                 latens_error *error) LATENS_MUST_CHECK;

#endif
