/* Products with a sparse matrix (terms.h), for kernel files. */
#ifndef LT_CHAIN_SPARSE_H
#define LT_CHAIN_SPARSE_H

#include "chain/terms.h"
#include "simd/vmath.h"

/* exp of this is below rounding, even when there are LATENS_MAX_STATES such terms. */
#define LT_NEGLIGIBLE_LOG (-48.0)

typedef enum fold_kind { FOLD_SUM, FOLD_BEST, FOLD_EXP } fold_kind;

/* sum + exp(log), where that can matter beside a sum of at least 1. */
LT_INLINE vec add_exp(vec sum, vec log)
{
    const vec_mask matters = vec_lt(vec_splat(LT_NEGLIGIBLE_LOG), log);
    if (!mask_any(matters))
        return sum;
    return vec_add_where(matters, sum, vec_exp(vec_max(log, vec_splat(LT_NEGLIGIBLE_LOG))));
}

LT_INLINE vec term_inputs(const lt_terms *terms, lt_term_kind kind, size_t term, const double *row)
{
    const int32_t *inputs = terms->inputs + term * VEC_LANES;
    if (kind == LT_SCATTERED)
        return vec_gather(row, inputs);
    return kind == LT_REPEATED ? vec_splat(row[*inputs]) : vec_load(row + *inputs);
}

/* Over the terms of the block that starts at state j: the sum of weight times input; or with `row`
 * in logs, the largest of their logs, or the sum of exp(those logs - shift). */
LT_INLINE vec fold_block(const lt_terms *terms, size_t j, const double *row, fold_kind fold,
                         vec shift)
{
    const size_t *starts = terms->starts + j / VEC_LANES * LT_N_TERM_KINDS;
    const double *weights = fold == FOLD_SUM ? terms->weights : terms->logs;
    vec result = fold == FOLD_BEST ? vec_splat(-INFINITY) : vec_zero();
    LT_UNROLL
    for (size_t kind = 0; kind < LT_N_TERM_KINDS; kind++) {
        for (size_t term = starts[kind]; term < starts[kind + 1]; term++) {
            const vec input = term_inputs(terms, (lt_term_kind)kind, term, row);
            const vec weight = vec_load(weights + term * VEC_LANES);
            result = fold == FOLD_SUM    ? vec_fma(input, weight, result)
                     : fold == FOLD_BEST ? vec_max(result, input + weight)
                                         : add_exp(result, input + weight - shift);
        }
    }
    return result;
}

#endif
