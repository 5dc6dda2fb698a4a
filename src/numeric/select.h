/* Order statistics. */
#ifndef LT_NUMERIC_SELECT_H
#define LT_NUMERIC_SELECT_H

#include "base/common.h"

/* Hoare's selection of the value that would be at position k after sorting. Reorders the values. */
double lt_select(double *values, size_t n, size_t k);

#endif
