/* Empirical Bayes: the prior under which groups, each with its own unknowns, are most probable. */
#ifndef LT_BAYES_EMPIRICAL_H
#define LT_BAYES_EMPIRICAL_H

#include "bayes/pair.h"

typedef struct lt_grouped {
    const latens_prior *prior;
    size_t n_groups;
    const double *statistics, *pooled;
} lt_grouped;

typedef struct lt_empirical {
    double *state;
    bool converged;
    /* The search ran towards a prior that is certain, and was held to the strength of the data. */
    bool capped;
    bool vanished; /* it ran towards a prior of no strength */
} lt_empirical;

latens_status lt_fit_prior(const lt_grouped *groups, lt_empirical *fit, lt_arena *arena,
                           latens_error *error) LATENS_MUST_CHECK;

#endif
