/* The lanes hold symbols, in square blocks that are transposed on their way in and out. */
#include "chain/codes.h"

#include "simd/vmath.h"

/* A tile of symbols that are all more likely than this cannot underflow unshifted. */
static const double rare = 1e-3;

/* Past the symbols, every state gives the missing code probability 1. */
LT_INLINE vec probs_at(const double *probs, size_t n_symbols, size_t state, size_t code)
{
    const double *first = probs + state * n_symbols + code;
    return code + VEC_LANES <= n_symbols ? vec_load(first)
                                         : vec_load_first(first, n_symbols - code, 1);
}

LT_INLINE void store_transposed(vec *block, double *target, size_t stride)
{
    vec_transpose(block);
    LT_UNROLL
    for (size_t i = 0; i < VEC_LANES; i++)
        vec_store(target + i * stride, block[i]);
}

static void set(lt_code_table *table, const lt_markov *markov, const double *probs)
{
    const size_t n = markov->n_states, stride = markov->stride, n_symbols = table->n_codes - 1;
    const vec one = vec_splat(1);
    vec least = vec_zero();
    table->shifted = false;
    for (size_t code = 0; code <= n_symbols; code += VEC_LANES) {
        vec top = vec_zero();
        for (size_t k = 0; k < n; k++)
            top = vec_max(top, probs_at(probs, n_symbols, k, code));
        const vec_mask shifted = vec_lt(vec_zero(), top) & vec_lt(top, vec_splat(rare));
        top = vec_select(shifted, top, one);
        table->shifted |= mask_any(shifted);
        vec_store(table->shifts + code, vec_log(top));
        for (size_t k = 0; k < n; k += VEC_LANES) {
            vec scaled[VEC_LANES], logs[VEC_LANES];
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++) {
                scaled[i] = k + i < n ? probs_at(probs, n_symbols, k + i, code) / top : vec_zero();
                logs[i] = k + i < n ? vec_log(scaled[i]) : vec_splat(-INFINITY);
                least = vec_select(vec_lt(vec_zero(), scaled[i]), vec_min(least, logs[i]), least);
            }
            store_transposed(scaled, table->scaled + code * stride + k, stride);
            store_transposed(logs, table->logs + code * stride + k, stride);
        }
    }
    table->log_smallest = vec_min_across(least)[0];
}

static void counts(const lt_code_table *table, const lt_markov *markov, const double *by_code,
                   double *by_state)
{
    const size_t n = markov->n_states, stride = markov->stride, n_symbols = table->n_codes - 1;
    for (size_t code = 0; code < n_symbols; code += VEC_LANES) {
        for (size_t k = 0; k < n; k += VEC_LANES) {
            vec block[VEC_LANES];
            LT_UNROLL
            for (size_t i = 0; i < VEC_LANES; i++)
                block[i] = vec_load(by_code + lt_min(code + i, n_symbols) * stride + k);
            vec_transpose(block);
            for (size_t i = 0; i < lt_min(VEC_LANES, n - k); i++)
                vec_store_first(by_state + (k + i) * n_symbols + code, n_symbols - code, block[i]);
        }
    }
}

const struct lt_code_kernels LT_KERNEL(lt_code_kernels) = {set, counts};
