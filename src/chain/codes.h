/* Likelihoods for rows that each take one of a few codes: a symbol, or last of all, missing. */
#ifndef LT_CHAIN_CODES_H
#define LT_CHAIN_CODES_H

#include "chain/markov.h"

typedef struct lt_code_table {
    size_t n_codes;
    double *scaled, *logs; /* (n_codes, stride), less the code's shift */
    double *shifts;        /* (n_codes), in logs */
    bool shifted;          /* false when every shift is 0 */
    double log_smallest;   /* of the least scaled likelihood that is not zero */
} lt_code_table;

struct lt_code_kernels {
    void (*set)(lt_code_table *table, const lt_markov *markov, const double *probs);
    void (*counts)(const lt_code_table *table, const lt_markov *markov, const double *by_code,
                   double *by_state);
};
LT_DECLARE_KERNELS(struct lt_code_kernels, lt_code_kernels);

/* Check the arena. */
static inline void lt_code_table_init(lt_code_table *table, const lt_markov *markov,
                                      size_t n_symbols, lt_arena *arena)
{
    const size_t n_rows = lt_round_up(n_symbols + 1, LT_MOST_LANES);
    *table = (lt_code_table){.n_codes = n_symbols + 1};
    table->scaled = LT_NEW(arena, double, lt_times(n_rows, 2 * markov->stride + 1));
    if (!table->scaled)
        return;
    table->logs = table->scaled + n_rows * markov->stride;
    table->shifts = table->logs + n_rows * markov->stride;
}

/* `probs` is (n_states, n_symbols). */
static inline void lt_code_table_set(lt_code_table *table, const lt_markov *markov,
                                     const double *probs)
{
    LT_KERNELS_OF(lt_code_kernels, markov->set)->set(table, markov, probs);
}

/* From counts laid out like `scaled` to those of the symbols, laid out like `probs`. */
static inline void lt_code_table_counts(const lt_code_table *table, const lt_markov *markov,
                                        const double *by_code, double *by_state)
{
    LT_KERNELS_OF(lt_code_kernels, markov->set)->counts(table, markov, by_code, by_state);
}

#endif
