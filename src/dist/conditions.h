/* Joint conditions on arguments that several families have, in the manner of methods->check. */
#ifndef LT_DIST_CONDITIONS_H
#define LT_DIST_CONDITIONS_H

#include "dist/kernel.h"

/* Probabilities that sum to within this of 1 are divided by their sum. */
#define SUM_TOLERANCE 1e-4

LT_INLINE vec_mask is_unit_sum(vec total)
{
    return vec_le(vec_abs(total - 1), vec_splat(SUM_TOLERANCE));
}

/* The sum at element i of the vector argument that follows `scalars` scalar ones. */
LT_INLINE vec sum_of_vector(const lt_dist_span *span, size_t scalars, size_t i)
{
    vec total = vec_zero();
    for (size_t c = 0; c < span->dim; c++)
        total += get(span_arg(span, scalars + c), i);
    return total;
}

LT_INLINE bool any_varies(const lt_dist_span *span, size_t first, size_t count)
{
    bool varies = false;
    for (size_t c = first; c < first + count; c++)
        varies |= span_arg(span, c).varies;
    return varies;
}

LT_INLINE bool check_unit_sum(const lt_dist_span *span, size_t scalars, lt_dist_fault *fault)
{
    const size_t n = any_varies(span, scalars, span->dim) ? span->n : 1;
    *fault =
        (lt_dist_fault){.parameter = scalars, .component = LT_DIST_WHOLE_ARGUMENT, .must_be = "1"};
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec total = sum_of_vector(span, scalars, i);
        if (blame_lane(span, i, mask_not(is_unit_sum(total)), total, fault))
            return false;
    }
    return true;
}

/* Scalar argument `low` is below the one after it, or with `or_equal` no greater. */
LT_INLINE bool check_order(const lt_dist_span *span, size_t low, bool or_equal,
                           lt_dist_fault *fault)
{
    const size_t n = any_varies(span, low, 2) ? span->n : 1;
    *fault = (lt_dist_fault){.parameter = low + 1, .must_be = "greater than low"};
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec a = get(span_arg(span, low), i), b = get(span_arg(span, low + 1), i);
        if (blame_lane(span, i, or_equal ? vec_lt(b, a) : vec_le(b, a), b, fault))
            return false;
    }
    return true;
}

#endif
