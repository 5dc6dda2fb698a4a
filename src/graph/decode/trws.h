/* Sequential tree-reweighted message passing (Kolmogorov, 2006; for larger factors, 2015).
 *
 * Each variable v lends each of its factors f a vector loan_fv, which changes no assignment's
 * weight:
 *
 *     log weight(x) = sum_v (node_v - sum_f loan_fv)(x_v) + sum_f (table_f + sum_v loan_fv)(x)
 *
 * so the sum of each term's largest value is a bound. A pass visits the variables in order. Each
 * draws all it can from the factors behind it, which leaves their largest value at 0, and shares
 * its belief among those ahead. No pass raises the bound. */
#ifndef LT_GRAPH_DECODE_TRWS_H
#define LT_GRAPH_DECODE_TRWS_H

#include "graph/decode/incumbent.h"
#include "simd/dispatch.h"

typedef struct lt_trws {
    lt_incumbent *best;
    double *loans;   /* at the links' places; always finite */
    double bound;    /* that the loans give */
    double *tops;    /* (n): each variable's share of it */
    double *scratch; /* for each worker */
    size_t n_workers, scratch_size;
    bool backwards, decodes; /* the pass; decoding fills the incumbent's candidate */
} lt_trws;

double lt_trws_bytes(const lt_decode_problem *problem);
/* Check the arena. */
lt_trws lt_trws_new(lt_incumbent *best, lt_arena *arena);

/* It has converged once an iteration lowers the bound by less than both of these shares, of the
 * bound's size and of the gap. */
typedef struct lt_trws_tolerance {
    double of_bound, of_gap;
} lt_trws_tolerance;

/* Improves the incumbent's bound and its assignment. An iteration is a pass each way. */
latens_status lt_trws_run(lt_trws *trws, lt_trws_tolerance tolerance, lt_effort *effort,
                          latens_error *error) LATENS_MUST_CHECK;

/* After at least one iteration: for each state, at the field's state_start, how far at least any
 * assignment that holds it falls short of trws->bound. */
latens_status lt_trws_shortfalls(const lt_trws *trws, double *shortfalls,
                                 latens_error *error) LATENS_MUST_CHECK;

/* Each works on the variables from `first` up to `end`. */
struct lt_trws_kernels {
    void (*pass)(const lt_trws *trws, size_t first, size_t end, double *scratch);
    void (*shortfalls)(const lt_trws *trws, size_t first, size_t end, double *scratch,
                       double *shortfalls);
};

LT_DECLARE_KERNELS(struct lt_trws_kernels, lt_trws_kernels);

#endif
