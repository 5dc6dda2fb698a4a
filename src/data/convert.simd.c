#include "data/convert.h"

#include "simd/simd.h"

/* One conversion; exactly one of `values` and `positions` is set. */
struct request {
    const latens_column *column;
    size_t first, count;
    double *values;
    int32_t *positions;
    int32_t low;
    size_t range;
};

LT_INLINE ptrdiff_t size_of(latens_type type)
{
    static const ptrdiff_t sizes[] = {8, 4, 8, 4, 2, 1, 8, 4, 2, 1};
    return sizes[type];
}

LT_INLINE bool fits_int64(latens_type type)
{
    return type != LATENS_FLOAT64 && type != LATENS_FLOAT32 && type != LATENS_UINT64;
}

#define LOAD(type, address)                                                                        \
    (((const struct __attribute__((packed, may_alias)) { type value; } *)(address))->value)

LT_INLINE int64_t integer_at(latens_type type, const char *address)
{
    switch (type) {
    case LATENS_INT32:
        return LOAD(int32_t, address);
    case LATENS_INT16:
        return LOAD(int16_t, address);
    case LATENS_INT8:
        return LOAD(int8_t, address);
    case LATENS_UINT32:
        return LOAD(uint32_t, address);
    case LATENS_UINT16:
        return LOAD(uint16_t, address);
    case LATENS_UINT8:
        return LOAD(uint8_t, address);
    default:
        return LOAD(int64_t, address);
    }
}

LT_INLINE double double_at(latens_type type, const char *address)
{
    switch (type) {
    case LATENS_FLOAT64:
        return LOAD(double, address);
    case LATENS_FLOAT32:
        return LOAD(float, address);
    case LATENS_UINT64:
        return (double)LOAD(uint64_t, address);
    default:
        return (double)integer_at(type, address);
    }
}

/* Callers read on through many distant blocks in turn, which hardware prefetchers lose track of.
 * The columns of a matrix share its next block, so each fetches its own part of that. */
LT_INLINE void prefetch_next_block(const char *start, size_t count, size_t stride, size_t size)
{
    const size_t bytes = count * size;
    if (bytes > 1024 || stride > PTRDIFF_MAX)
        return;
    const size_t part = stride == size ? 0 : (uintptr_t)start % stride / size;
    for (size_t offset = 0; offset < bytes; offset += 64)
        __builtin_prefetch(start + count * stride + part * bytes + offset);
}

LT_INLINE bool convert_at_stride(struct request request, latens_type type, ptrdiff_t stride)
{
    const char *start = (const char *)request.column->values + (ptrdiff_t)request.first * stride;
    const ptrdiff_t count = (ptrdiff_t)request.count;
    prefetch_next_block(start, request.count, (size_t)stride, (size_t)size_of(type));
    if (request.values) {
#pragma omp simd
        for (ptrdiff_t i = 0; i < count; i++)
            request.values[i] = double_at(type, start + i * stride);
        return true;
    }
    if (!fits_int64(type))
        return false;
    if (size_of(type) <= 4 && type != LATENS_UINT32 && request.low >= 0 &&
        request.range <= INT32_MAX) {
        /* In 32 bits, twice as many go in a vector. */
        uint32_t signs = 0;
#pragma omp simd reduction(| : signs)
        for (ptrdiff_t i = 0; i < count; i++) {
            const uint32_t value = (uint32_t)integer_at(type, start + i * stride);
            const uint32_t position = value - (uint32_t)request.low;
            signs |= value | position | ((uint32_t)request.range - 1 - position);
            request.positions[i] = (int32_t)position;
        }
        return !(signs >> 31);
    }
    /* Its sign bit is set once any position is out of range. */
    uint64_t outside = 0;
#pragma omp simd reduction(| : outside)
    for (ptrdiff_t i = 0; i < count; i++) {
        uint64_t position = (uint64_t)integer_at(type, start + i * stride) - (uint64_t)request.low;
        outside |= position | (request.range - 1 - position);
        request.positions[i] = (int32_t)position;
    }
    return !(outside >> 63);
}

LT_INLINE bool convert_type(struct request request, latens_type type)
{
    ptrdiff_t stride = request.column->stride;
    if (stride && stride != size_of(type))
        return convert_at_stride(request, type, stride);
    return convert_at_stride(request, type, size_of(type));
}

static bool convert(struct request request)
{
    switch (request.column->type) {
    case LATENS_FLOAT64:
        return convert_type(request, LATENS_FLOAT64);
    case LATENS_FLOAT32:
        return convert_type(request, LATENS_FLOAT32);
    case LATENS_INT64:
        return convert_type(request, LATENS_INT64);
    case LATENS_INT32:
        return convert_type(request, LATENS_INT32);
    case LATENS_INT16:
        return convert_type(request, LATENS_INT16);
    case LATENS_INT8:
        return convert_type(request, LATENS_INT8);
    case LATENS_UINT64:
        return convert_type(request, LATENS_UINT64);
    case LATENS_UINT32:
        return convert_type(request, LATENS_UINT32);
    case LATENS_UINT16:
        return convert_type(request, LATENS_UINT16);
    default:
        return convert_type(request, LATENS_UINT8);
    }
}

static void to_doubles(const latens_column *column, size_t first, size_t count, double *values)
{
    convert((struct request){.column = column, .first = first, .count = count, .values = values});
}

static bool doubles_to_positions(const double *values, size_t count, int32_t low, size_t range,
                                 int32_t *positions)
{
    for (size_t i = 0; i < count; i += VEC_LANES) {
        const vec given = vec_load_first(values + i, count - i, low);
        const vec_mask present = vec_eq(given, given);
        const vec value = vec_select(present, given, vec_splat(low));
        const vec within = vec_min(vec_max(value - low, vec_zero()), vec_splat((double)range - 1));
        if (!range || !mask_all(vec_eq(vec_from_index(vec_to_index(within)) + low, value)))
            return false;
        const index_vec whole = vec_to_index(vec_select(present, within, vec_splat((double)range)));
        if (i + VEC_LANES <= count)
            index_store(positions + i, whole);
        else
            memcpy(positions + i, &whole, (count - i) * sizeof *positions);
    }
    return true;
}

static bool to_positions(const latens_column *column, size_t first, size_t count, int32_t low,
                         size_t range, int32_t *positions)
{
    if (fits_int64(column->type))
        return convert((struct request){column, first, count, NULL, positions, low, range});
    double values[128];
    bool valid = true;
    for (size_t done = 0; done < count && valid; done += LT_COUNT(values)) {
        const size_t size = lt_min(LT_COUNT(values), count - done);
        to_doubles(column, first + done, size, values);
        valid = doubles_to_positions(values, size, low, range, positions + done);
    }
    return valid;
}

static size_t first_unfit(const double *values, size_t count, bool counts)
{
    for (size_t i = 0; i < count; i += VEC_LANES) {
        const vec x = i + VEC_LANES <= count ? vec_load(values + i)
                                             : vec_load_first(values + i, count - i, 0);
        vec_mask unfit = vec_eq(vec_abs(x), vec_splat(INFINITY));
        if (counts)
            unfit = unfit | vec_lt(x, vec_zero()) | vec_lt(vec_floor(x), x);
        if (mask_any(unfit))
            return i + (size_t)__builtin_ctz(mask_bits(unfit));
    }
    return count;
}

const struct lt_convert_kernels LT_KERNEL(lt_convert_kernels) = {to_doubles, to_positions,
                                                                 first_unfit};
