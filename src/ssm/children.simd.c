#include "ssm/children.h"

#include "simd/lanes.h"
#include "simd/vmath.h"

/* Lane i takes lane i - distance, or 0 where there is none. */
LT_INLINE vec shifted(vec a, size_t distance)
{
    ivec sources = (ivec)((uvec_iota() - distance) & (VEC_LANES - 1));
    return vec_select(mask_first(distance), vec_zero(), vec_permute(a, sources));
}

LT_INLINE vec last_lane(vec a)
{
    return vec_splat(a[VEC_LANES - 1]);
}

/* Each lane's sum with those before it, after `*carry`, which then moves past them all. */
LT_INLINE vec running_sums(vec a, vec *carry)
{
    LT_UNROLL
    for (size_t distance = 1; distance < VEC_LANES; distance *= 2)
        a += shifted(a, distance);
    vec sums = *carry + a;
    *carry += last_lane(a);
    return sums;
}

/* Likewise for the maximum, of values that are not negative. */
LT_INLINE vec running_maxima(vec a, vec *carry)
{
    LT_UNROLL
    for (size_t distance = 1; distance < VEC_LANES; distance *= 2)
        a = vec_max(a, shifted(a, distance));
    vec maxima = vec_max(*carry, a);
    *carry = vec_max(*carry, last_lane(a));
    return maxima;
}

/* Rounds to a grid on which every sum up to `bound` is exact, whatever the order of its terms. */
LT_INLINE vec on_grid(vec a, double bound)
{
    return (a + bound) - bound;
}

static void pad(double *values, size_t n, double fill)
{
    for (size_t i = n; i % VEC_LANES; i++)
        values[i] = fill;
}

static double split(double *lengths, size_t n, int32_t *running_wholes)
{
    vec carry = vec_zero(), sum = vec_zero();
    pad(lengths, n, 0);
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec length = vec_load(lengths + i), whole = vec_floor(length);
        vec_store(lengths + i, length - whole);
        sum += length - whole;
        index_store(running_wholes + i, vec_to_index(running_sums(whole, &carry)));
    }
    return vec_sum_across(sum)[0];
}

static void lay_out(double *lengths, size_t n, double start, double total)
{
    vec carry = vec_zero();
    pad(lengths, n, 0);
    for (size_t i = 0; i < n; i += VEC_LANES)
        vec_store(lengths + i,
                  start + running_sums(on_grid(vec_load(lengths + i), 2 * total), &carry));
}

static void count_even(const double *ends, size_t n, double uniform, int32_t most, int32_t *counts)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec count = vec_ceil(vec_load(ends + i) - uniform);
        index_store(counts + i, vec_to_index(vec_min(count, vec_splat(most))));
    }
}

static void count_strata(const double *ends, size_t n, const double *points, int32_t most,
                         int32_t *counts)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec end = vec_load(ends + i);
        /* Every stratum before this one has its point below the end. */
        vec stratum = vec_min(vec_max(vec_ceil(end) - 1, vec_zero()), vec_splat(most));
        index_store(counts + i, vec_to_index(stratum));
        vec count =
            vec_add_where(vec_lt(vec_gather(points, counts + i), end), stratum, vec_splat(1));
        index_store(counts + i, vec_to_index(vec_min(count, vec_splat(most))));
    }
}

/* Each particle marks the place where its children start, over the marks of childless ones before
 * it. A running maximum then fills in the rest, so no branch depends on a family's size. */
static void write_parents(int32_t first, const int32_t *ends, size_t n, int32_t start,
                          int32_t *parents)
{
    int32_t end = ends[n - 1];
    while (n > 1 && ends[n - 2] == end)
        n--;
    memset(parents + start, 0, (size_t)(end - start) * sizeof *parents);
    parents[start] = first;
    for (size_t i = 1; i < n; i++)
        parents[ends[i - 1]] = first + (int32_t)i;
    vec carry = vec_zero();
    for (; start + VEC_LANES <= end; start += VEC_LANES) {
        vec marks = vec_from_index(index_load(parents + start));
        index_store(parents + start, vec_to_index(running_maxima(marks, &carry)));
    }
    for (int32_t parent = (int32_t)carry[0]; start < end; start++)
        parents[start] = parent = parents[start] > parent ? parents[start] : parent;
}

static double sum_spacings(double *uniforms, size_t n)
{
    /* No uniform is below exp(-40). */
    double bound = 40 * (double)n;
    vec carry = vec_zero();
    for (size_t i = 0; i < n; i += VEC_LANES) {
        vec spacings = on_grid(-vec_log(vec_load_first(uniforms + i, n - i, 1)), bound);
        vec_store_first(uniforms + i, n - i, running_sums(spacings, &carry));
    }
    return carry[0];
}

const struct lt_children_kernels LT_KERNEL(lt_children_kernels) = {
    .split = split,
    .lay_out = lay_out,
    .count_even = count_even,
    .count_strata = count_strata,
    .write_parents = write_parents,
    .sum_spacings = sum_spacings,
};
