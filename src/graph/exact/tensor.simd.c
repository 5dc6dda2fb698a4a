#include "graph/exact/tensor.h"

#include "simd/vmath.h"

static void measure(const double *values, size_t count, double zero, double *least, double *most)
{
    const vec none = vec_splat(INFINITY), floor = vec_splat(zero);
    vec low[2] = {none, none}, high[2] = {floor, floor};
    size_t i = 0;
    for (; i + 2 * VEC_LANES <= count; i += 2 * VEC_LANES) {
        LT_UNROLL
        for (size_t half = 0; half < 2; half++) {
            vec x = vec_load(values + i + half * VEC_LANES);
            low[half] = vec_min(low[half], vec_select(vec_lt(floor, x), x, none));
            high[half] = vec_max(high[half], x);
        }
    }
    for (; i < count; i += VEC_LANES) {
        vec x = vec_load_first(values + i, count - i, zero);
        low[0] = vec_min(low[0], vec_select(vec_lt(floor, x), x, none));
        high[0] = vec_max(high[0], x);
    }
    *least = vec_min_across(vec_min(low[0], low[1]))[0];
    *most = vec_max_across(vec_max(high[0], high[1]))[0];
}

static double largest_size(const double *values, size_t count)
{
    vec most = vec_zero();
    for (size_t i = 0; i < count; i += VEC_LANES)
        most = vec_max(most, vec_abs(vec_load_first(values + i, count - i, 0)));
    return vec_max_across(most)[0];
}

static void rescale(double *values, size_t count, double factor, double shift)
{
    size_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES)
        vec_store(values + i, vec_load(values + i) * factor + shift);
    for (; i < count; i++)
        values[i] = values[i] * factor + shift;
}

static void take_logs(const double *values, size_t count, double *logs)
{
    for (size_t i = 0; i < count; i += VEC_LANES)
        vec_store_first(logs + i, count - i, vec_log(vec_load_first(values + i, count - i, 1)));
}

static void take_exps(double *values, size_t count)
{
    for (size_t i = 0; i < count; i += VEC_LANES)
        vec_store_first(values + i, count - i, vec_exp(vec_load_first(values + i, count - i, 0)));
}

static void normalize_columns(double *values, size_t n, size_t width, bool logs)
{
    vec largest = vec_splat(-INFINITY), total = vec_zero();
    for (size_t i = 0; i < n && logs; i++)
        largest = vec_max(largest, vec_load(values + i * width));
    for (size_t i = 0; i < n && logs; i++)
        vec_store(values + i * width, vec_exp(vec_load(values + i * width) - largest));
    for (size_t i = 0; i < n; i++)
        total += vec_load(values + i * width);
    for (size_t i = 0; i < n; i++)
        vec_store(values + i * width, vec_load(values + i * width) / total);
}

static void normalize_one_column(double *values, size_t n, bool logs)
{
    double least, most, total = 0;
    if (logs) {
        measure(values, n, -INFINITY, &least, &most);
        rescale(values, n, 1, -most);
        take_exps(values, n);
    }
    for (size_t i = 0; i < n; i++)
        total += values[i];
    for (size_t i = 0; i < n; i++)
        values[i] /= total;
}

static void normalize(double *values, size_t n, size_t width, bool logs)
{
    if (width == 1)
        normalize_one_column(values, n, logs);
    for (size_t column = 0; column + VEC_LANES <= width; column += VEC_LANES)
        normalize_columns(values + column, n, width, logs);
}

static void indicate(const int32_t *cells, size_t width, const uint32_t *states, size_t n,
                     double *table)
{
    for (size_t row = 0; row < width; row += VEC_LANES) {
        vec seen = vec_from_index(index_load(cells + row));
        vec_mask missing = vec_eq(seen, vec_splat(LATENS_GRAPH_FREE));
        for (size_t i = 0; i < n; i++)
            vec_store(
                table + i * width + row,
                vec_select(missing | vec_eq(seen, vec_splat(states[i])), vec_splat(1), vec_zero()));
    }
}

const struct lt_tensor_kernels LT_KERNEL(lt_tensor_kernels) = {
    .measure = measure,
    .largest_size = largest_size,
    .rescale = rescale,
    .log = take_logs,
    .exp = take_exps,
    .normalize = normalize,
    .indicate = indicate,
};
