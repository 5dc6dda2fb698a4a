#include "graph/approximate/buckets.h"

#include "simd/vmath.h"

LT_INLINE vec term_at(const double *row, const double *context, double power, size_t left)
{
    return vec_load_first(row, left, -INFINITY) * power + vec_load_first(context, left, 0);
}

static double log_sum(const double *row, const double *context, double power, size_t rest)
{
    vec peak = vec_splat(-DBL_MAX), sum = vec_zero();
    for (size_t i = 0; i < rest; i += VEC_LANES)
        peak = vec_max(peak, term_at(row + i, context + i, power, rest - i));
    peak = vec_max_across(peak);
    for (size_t i = 0; i < rest; i += VEC_LANES)
        sum += vec_exp(term_at(row + i, context + i, power, rest - i) - peak);
    return peak[0] + log(vec_sum_across(sum)[0]);
}

static void eliminate(double *table, const double *shifts, size_t count, size_t rest, size_t width,
                      double power, double *message)
{
    for (size_t i = 0; i < width; i += VEC_LANES) {
        size_t left = width - i;
        vec peak = vec_splat(-DBL_MAX), sum = vec_zero();
        for (size_t k = 0; k < count; k++)
            peak = vec_max(peak, vec_load_first(table + k * rest + i, left, 0) + shifts[k]);
        for (size_t k = 0; k < count; k++) {
            vec logs = vec_load_first(table + k * rest + i, left, 0) + shifts[k];
            vec weight = vec_exp((logs - peak) * power);
            vec_store_first(table + k * rest + i, left, weight);
            sum += weight;
        }
        vec scale = 1 / vec_max(sum, vec_splat(1));
        for (size_t k = 0; k < count; k++)
            vec_store_first(table + k * rest + i, left,
                            vec_load_first(table + k * rest + i, left, 0) * scale);
        vec_store_first(message + i, left, peak + vec_log(sum) * (1 / power));
    }
}

static void weigh(double *table, size_t count, size_t rest, double power, const double *message,
                  double *context, double *sums)
{
    for (size_t k = 0; k < count; k++) {
        vec sum = vec_zero();
        for (size_t i = 0; i < rest; i += VEC_LANES) {
            vec belief = vec_load_first(table + k * rest + i, rest - i, 0) *
                         vec_load_first(context + i, rest - i, 0);
            vec_store_first(table + k * rest + i, rest - i, belief);
            sum += belief;
        }
        sums[k] += vec_sum_across(sum)[0];
    }
    for (size_t i = 0; i < rest; i += VEC_LANES) {
        vec belief = vec_load_first(context + i, rest - i, 1);
        vec logs = vec_log(belief) - vec_load_first(message + i, rest - i, 0) * power;
        vec_store_first(context + i, rest - i,
                        vec_select(vec_lt(vec_zero(), belief), logs, vec_splat(-INFINITY)));
    }
}

const struct lt_bucket_kernels LT_KERNEL(lt_bucket_kernels) = {log_sum, eliminate, weigh};
