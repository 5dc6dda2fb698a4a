/* The vector functions, each applied to arrays whose length is a multiple of LT_MOST_LANES. */
#ifndef TESTS_NUMERIC_FUNCTIONS_H
#define TESTS_NUMERIC_FUNCTIONS_H

#include "simd/dispatch.h"

typedef void array_function(size_t n, const double *x, double *y);

struct functions {
    array_function *exp, *log, *log1p, *floor, *ceil, *round, *power_0_976, *cube;
    array_function *log_factorial, *factorial_rest, *normal_cdf, *normal_quantile;
    /* These two move whole lanes. */
    size_t (*keep_positive)(size_t n, const double *x, double *y);
    size_t (*reverse_lanes)(const double *x, double *y);
};
LT_DECLARE_KERNELS(struct functions, functions);

#endif
