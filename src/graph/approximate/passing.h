/* A message through a square table, for *.simd.c files; each lane is a different edge:
 *
 *     out[b] = sum_a in[a] * weight[a][b] */
#ifndef LT_GRAPH_APPROXIMATE_PASSING_H
#define LT_GRAPH_APPROXIMATE_PASSING_H

#include "graph/approximate/coupling.h"
#include "simd/simd.h"

LT_INLINE vec sum_of(const vec *values, size_t count)
{
    vec even = vec_zero(), odd = count % 2 ? values[count - 1] : vec_zero();
    for (size_t k = 0; k + 1 < count; k += 2)
        even += values[k], odd += values[k + 1];
    return even + odd;
}

LT_INLINE void pass_potts(const lt_coupling *table, size_t count, const vec *in, vec *out)
{
    vec rest = sum_of(in, count) * table->outside, own = vec_splat(1 - table->outside);
    for (size_t k = 0; k < count; k++)
        out[k] = vec_fma(in[k], own, rest);
}

/* From each side, a running sum decays by `ratio` as if nothing were truncated, and `far` trades
 * its terms from `reach` away for the flat weight. Those are at most the flat ones, so the
 * subtraction loses nothing. */
LT_INLINE void pass_linear(const lt_coupling *table, size_t count, const vec *in, vec *out,
                           vec *far)
{
    const vec ratio = vec_splat(table->ratio), outside = vec_splat(table->outside);
    const vec at_reach = vec_splat(table->at_reach);
    const size_t reach = table->reach;
    vec decayed = vec_zero(), sum = vec_zero();
    for (size_t k = 0; k < count; k++) {
        decayed = vec_fma(decayed, ratio, in[k]);
        sum += in[k];
        far[k] = vec_fma(sum, outside, -decayed * at_reach);
        out[k] = k >= reach ? decayed + far[k - reach] : decayed;
    }
    decayed = sum = vec_zero();
    for (size_t k = count; k-- > 0;) {
        out[k] = vec_fma(decayed, ratio, k + reach < count ? out[k] + far[k + reach] : out[k]);
        decayed = vec_fma(decayed, ratio, in[k]);
        sum += in[k];
        far[k] = vec_fma(sum, outside, -decayed * at_reach);
    }
}

LT_INLINE void pass_some(const double *weights, size_t along, size_t across, size_t count,
                         const vec *in, vec *out, size_t n_out)
{
    vec sums[8] = {0};
    for (size_t a = 0; a < count; a++) {
        LT_UNROLL
        for (size_t b = 0; b < n_out; b++)
            sums[b] = vec_fma(in[a], vec_splat(weights[a * along + b * across]), sums[b]);
    }
    LT_UNROLL
    for (size_t b = 0; b < n_out; b++)
        out[b] = sums[b];
}

/* `backwards` goes from the table's second variable to its first. `spare` has room for `count`. */
LT_INLINE void pass_through(const lt_coupling *table, size_t count, bool backwards, const vec *in,
                            vec *out, vec *spare)
{
    if (table->form == LT_TABLE_POTTS) {
        pass_potts(table, count, in, out);
    } else if (table->form == LT_TABLE_LINEAR) {
        pass_linear(table, count, in, out, spare);
    } else {
        size_t along = backwards ? 1 : count, across = backwards ? count : 1, b = 0;
        for (; b + 8 <= count; b += 8)
            pass_some(table->weights + b * across, along, across, count, in, out + b, 8);
        for (; b + 3 <= count; b += 3)
            pass_some(table->weights + b * across, along, across, count, in, out + b, 3);
        for (; b < count; b++)
            pass_some(table->weights + b * across, along, across, count, in, out + b, 1);
    }
}

#endif
