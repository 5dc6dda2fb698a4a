/* Turning a block of a column, of any type and stride, into doubles or positions. */
#ifndef LT_DATA_CONVERT_H
#define LT_DATA_CONVERT_H

#include "simd/dispatch.h"

#include <latens/table.h>

struct lt_convert_kernels {
    void (*to_doubles)(const latens_column *column, size_t first, size_t count, double *values);
    /* positions = values - low, and `range` for NaN. False, with junk written, unless all the
     * others are whole and in [0, range). */
    bool (*to_positions)(const latens_column *column, size_t first, size_t count, int32_t low,
                         size_t range, int32_t *positions);
    size_t (*first_unfit)(const double *values, size_t count, bool counts);
};
LT_DECLARE_KERNELS(struct lt_convert_kernels, lt_convert_kernels);

#endif
