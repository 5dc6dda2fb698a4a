/* Exact quantiles of weighted values, in linear time. */
#ifndef LT_SSM_QUANTILE_H
#define LT_SSM_QUANTILE_H

#include "base/common.h"

typedef struct lt_quantile_request {
    const double *probs; /* in any order */
    size_t n_probs;
    double *out; /* quantile j goes to out[j * stride] */
    size_t stride;
} lt_quantile_request;

/* The doubles of scratch memory for n values. Little of it is touched, as a rule. */
size_t lt_quantile_scratch(size_t n, size_t n_probs);

/* The least value that has at least the given share of the weight at or below it. Values of weight
 * zero are passed over; a NaN among the others makes every quantile NaN. */
latens_status lt_quantiles(const double *values, const double *weights, size_t n,
                           const lt_quantile_request *request, double *scratch,
                           latens_error *error) LATENS_MUST_CHECK;

#endif
