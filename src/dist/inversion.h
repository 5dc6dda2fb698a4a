/* Sampling a count of small mean by searching its cdf from 0, for the distributions with
 *
 *     P(k) = P(k - 1) (a / k - s):
 *
 * Poisson (a = rate, s = 0) and binomial (s = p / (1 - p), a = (n + 1) s). All lanes are at the
 * same k, so a step needs no division. */
#ifndef LT_DIST_INVERSION_H
#define LT_DIST_INVERSION_H

#include "dist/kernel.h"

/* From this mean on, rejection is quicker. Its hats need a mean of at least 10. */
#define INVERSION_LIMIT 32.0

/* Whole vectors of each must be filled. A lane with zeros in all three draws 0 at once. */
typedef struct count_terms {
    SPAN_BUFFER log_first[SPAN_ROOM]; /* log P(0) */
    double a[SPAN_ROOM], s[SPAN_ROOM];
} count_terms;

void LT_KERNEL(lt_invert_counts)(count_terms *terms, lt_source source, output out);

#endif
