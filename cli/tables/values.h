/* One value of a column, whatever its type. */
#ifndef CLI_TABLES_VALUES_H
#define CLI_TABLES_VALUES_H

#include "base/common.h"

#include <latens/table.h>

static inline size_t cli_type_size(latens_type type)
{
    static const uint8_t sizes[] = {
        [LATENS_FLOAT64] = 8, [LATENS_FLOAT32] = 4, [LATENS_INT64] = 8,  [LATENS_INT32] = 4,
        [LATENS_INT16] = 2,   [LATENS_INT8] = 1,    [LATENS_UINT64] = 8, [LATENS_UINT32] = 4,
        [LATENS_UINT16] = 2,  [LATENS_UINT8] = 1};
    return sizes[type];
}

LT_INLINE double cli_value_at(const latens_column *column, size_t row)
{
    ptrdiff_t stride = column->stride ? column->stride : (ptrdiff_t)cli_type_size(column->type);
    const void *value = (const char *)column->values + (ptrdiff_t)row * stride;
    switch (column->type) {
    case LATENS_FLOAT64:
        return *(const double *)value;
    case LATENS_FLOAT32:
        return *(const float *)value;
    case LATENS_INT64:
        return (double)*(const int64_t *)value;
    case LATENS_INT32:
        return *(const int32_t *)value;
    case LATENS_INT16:
        return *(const int16_t *)value;
    case LATENS_INT8:
        return *(const int8_t *)value;
    case LATENS_UINT64:
        return (double)*(const uint64_t *)value;
    case LATENS_UINT32:
        return *(const uint32_t *)value;
    case LATENS_UINT16:
        return *(const uint16_t *)value;
    default:
        return *(const uint8_t *)value;
    }
}

#endif
