/* One column's distribution when the state is uncertain. */
#ifndef LT_HMM_MIXTURE_H
#define LT_HMM_MIXTURE_H

#include "hmm/model.h"

typedef struct lt_hmm_mixture {
    const lt_hmm_part *part; /* not of symbols */
    size_t column;           /* within the part */
    const double *weights;   /* for each of part->by_state */
    const double *given;
} lt_hmm_mixture;

/* For angles: the mean direction, and -2 log of the resultant's length. */
lt_dist_moments lt_hmm_mixture_moments(const lt_hmm_mixture *mixture);

/* The least x whose lower tail reaches that of the standard normal at z. The moments are the
 * mixture's own; angles are counted from opposite their mean, and so lie within pi of it. */
double lt_hmm_mixture_quantile(const lt_hmm_mixture *mixture, lt_dist_moments moments, double z);

#endif
