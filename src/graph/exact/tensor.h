/* Tables of weights that never lose anything to overflow or underflow.
 *
 * Each table carries bounds on its non-zero entries, and a contraction runs on plain numbers only
 * when the bounds prove that every product stays a normal double. If they do not, the operands are
 * measured and centred by a power of two, which is exact. If that is still not enough, as when
 * entries of one table differ by 1e600, that contraction runs on logarithms, and later ones return
 * to plain numbers as soon as the range allows. */
#ifndef LT_GRAPH_EXACT_TENSOR_H
#define LT_GRAPH_EXACT_TENSOR_H

#include "graph/exact/contraction.h"

#include <math.h>

typedef struct lt_tensor {
    double *values;
    int16_t low, high; /* without `logs`, non-zero entries lie from 2^low to 2^high */
    bool logs;
    bool shared; /* the values must not be changed */
} lt_tensor;

/* The factor 2^twos * exp(log) that has been taken out of tables. */
typedef struct lt_scale {
    int64_t twos;
    double log;
} lt_scale;

static inline double lt_scale_log(lt_scale scale)
{
    return (double)scale.twos * M_LN2 + scale.log;
}

/* Makes a model's table, given by `values` and `logs`, ready to be shared. */
void lt_tensor_share(lt_tensor *tensor, size_t size, bool prefer_logs, lt_scale *scale);

/* Whether sums of n_terms products of their entries are safe in plain numbers. */
bool lt_tensors_fit(const lt_tensor *a, const lt_tensor *b, size_t n_terms);

typedef struct lt_tensor_workspace {
    lt_workspace kernel, logs[2];
    lt_scale scale;
} lt_tensor_workspace;

void lt_tensor_workspace_free(lt_tensor_workspace *workspace);

/* Fills in c, whose `values` the caller has set. Unshared operands may change by a factor, which is
 * moved to the workspace's scale, or change their form. */
latens_status lt_tensor_contract(const lt_contraction *contraction, lt_role role, lt_tensor *a,
                                 lt_tensor *b, lt_tensor *c, lt_tensor_workspace *workspace,
                                 latens_error *error);

struct lt_tensor_kernels {
    /* The least entry above `zero` (or infinity) and the greatest. */
    void (*measure)(const double *values, size_t count, double zero, double *least, double *most);
    double (*largest_size)(const double *values, size_t count);
    /* values * factor + shift */
    void (*rescale)(double *values, size_t count, double factor, double shift);
    void (*log)(const double *values, size_t count, double *logs);
    void (*exp)(double *values, size_t count);
    /* Turns each column of an (n, width) table into plain numbers that sum to 1, or NaN if it has
     * no weight. `width` is 1 or a multiple of LT_MOST_LANES. */
    void (*normalize)(double *values, size_t n, size_t width, bool logs);
    /* table[i][row] is 1 if cells[row] is states[i] or missing, and else 0. */
    void (*indicate)(const int32_t *cells, size_t width, const uint32_t *states, size_t n,
                     double *table);
};
LT_DECLARE_KERNELS(struct lt_tensor_kernels, lt_tensor_kernels);

#endif
