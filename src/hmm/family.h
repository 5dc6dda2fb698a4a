/* The distributions that can be emissions, and what an HMM needs of them beyond src/dist. */
#ifndef LT_HMM_FAMILY_H
#define LT_HMM_FAMILY_H

#include "dist/fixed.h"

typedef struct lt_hmm_family {
    lt_dist_id id;
    bool symbols; /* its values are names */
    bool joint;   /* it takes all its columns together, rather than each on its own */
    const char *value_noun;
    /* Writes valid parameters with this mean and standard deviation in each column. */
    void (*from_moments)(size_t dim, const double *mean, const double *sd, double *parameters);
    /* For symbols, those of their position. */
    void (*moments)(const lt_dist_fixed *fixed, size_t column, double *mean, double *variance);
    size_t (*count_free)(const lt_dist_fixed *fixed);
} lt_hmm_family;

latens_status lt_hmm_find_family(const char *name, const lt_hmm_family **family,
                                 latens_error *error) LATENS_MUST_CHECK;

/* The free parameters of a distribution whose zeros stay zero. */
size_t lt_count_free_probabilities(const double *probs, size_t count);

#endif
