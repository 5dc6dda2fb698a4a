/* Products with a sparse matrix (terms.h), for kernel files. */
#ifndef LT_CHAIN_SPARSE_H
#define LT_CHAIN_SPARSE_H

#include "chain/terms.h"
#include "simd/lanes.h"

/* row[inputs[lane]], from a row of `stride`. */
LT_INLINE vec pick(const double *row, const int32_t *inputs, size_t stride)
{
    if (stride > (size_t)2 * VEC_LANES)
        return vec_gather(row, inputs);
    const ivec index = __builtin_convertvector(index_load(inputs), ivec);
    if (stride == VEC_LANES)
        return vec_permute(vec_load(row), index);
    const ivec lanes = index & (VEC_LANES - 1);
    return vec_select(vec_lt(vec_from_index(index_load(inputs)), vec_splat(VEC_LANES)),
                      vec_permute(vec_load(row), lanes),
                      vec_permute(vec_load(row + VEC_LANES), lanes));
}

LT_INLINE vec term_inputs(const lt_terms *terms, lt_term_kind kind, size_t term, const double *row)
{
    const int32_t *inputs = terms->inputs + term * VEC_LANES;
    if (kind == LT_SCATTERED)
        return vec_gather(row, inputs);
    return kind == LT_REPEATED ? vec_splat(row[*inputs]) : vec_load(row + *inputs);
}

LT_INLINE vec fold_term(const lt_terms *terms, lt_term_kind kind, size_t term, const double *row,
                        bool best, vec result)
{
    const vec input = term_inputs(terms, kind, term, row);
    const vec weight = vec_load((best ? terms->logs : terms->weights) + term * VEC_LANES);
    return best ? vec_max(result, input + weight) : vec_fma(input, weight, result);
}

/* Over the terms of the block that starts at state j: the sum of weight times input; or with `best`
 * and `row` in logs, the largest of their logs. */
LT_INLINE vec fold_block(const lt_terms *terms, size_t j, const double *row, bool best)
{
    const size_t *starts = terms->starts + j / VEC_LANES * LT_N_TERM_KINDS;
    const vec nothing = best ? vec_splat(-INFINITY) : vec_zero();
    vec result = nothing;
    LT_UNROLL
    for (size_t kind = 0; kind < LT_N_TERM_KINDS; kind++) {
        size_t term = starts[kind];
        /* Long runs go in four parts, which do not wait for each other. */
        if (kind != LT_SCATTERED && __builtin_expect(starts[kind + 1] - term >= 8, 0)) {
            vec parts[4] = {result, nothing, nothing, nothing};
            for (; term + 4 <= starts[kind + 1]; term += 4) {
                LT_UNROLL
                for (size_t i = 0; i < 4; i++)
                    parts[i] = fold_term(terms, (lt_term_kind)kind, term + i, row, best, parts[i]);
            }
            result = best ? vec_max(vec_max(parts[0], parts[1]), vec_max(parts[2], parts[3]))
                          : (parts[0] + parts[1]) + (parts[2] + parts[3]);
        }
        for (; term < starts[kind + 1]; term++)
            result = fold_term(terms, (lt_term_kind)kind, term, row, best, result);
    }
    return result;
}

#endif
