/* The passes of L-BFGS over its vectors. Each covers one range of coordinates and gives sums. */
#ifndef LT_NUMERIC_LBFGS_PASSES_H
#define LT_NUMERIC_LBFGS_PASSES_H

#include "numeric/lbfgs.h"
#include "simd/dispatch.h"

typedef enum lt_lbfgs_pass_kind {
    LT_LBFGS_AIM,     /* sets `direction` to a weighted sum of the pseudo-gradient and the pairs */
    LT_LBFGS_MOVE,    /* sets `trial` to x + step * direction, within the orthant */
    LT_LBFGS_MEASURE, /* finds the slope at `trial` */
    LT_LBFGS_LEARN,   /* stores the step to `trial` as the newest pair, and takes dot products */
} lt_lbfgs_pass_kind;

/* Where each pass leaves its sums. LT_SUM_LARGEST is a maximum instead. */
enum {
    LT_SUM_LARGEST, /* aim: of the direction; move: of the step; learn: of the pseudo-gradient */
    LT_SUM_SLOPE,   /* aim, measure: along the direction; move: along the step that was taken */
    LT_SUM_PENALTY, /* move */
    LT_SUM_PAIRS,   /* learn: s.g, s.y', y.g and y.y' for each pair, where y' is the newest y */
    LT_LBFGS_SUMS = LT_SUM_PAIRS + 4 * LT_LBFGS_MOST_PAIRS,
};

typedef struct lt_lbfgs_pass {
    lt_lbfgs_pass_kind kind;
    const lt_lbfgs *search;
    double step;            /* move */
    double gradient_weight; /* aim */
    const double *weights;  /* aim: one for each vector */
    size_t n_vectors;       /* aim, learn */
    double *const *vectors; /* s and y of each pair, oldest first */
} lt_lbfgs_pass;

struct lt_lbfgs_kernels {
    /* `first` and `end` are multiples of LT_MOST_LANES; `sums` starts at zero. */
    void (*run)(const lt_lbfgs_pass *pass, size_t first, size_t end, double *sums);
};
LT_DECLARE_KERNELS(struct lt_lbfgs_kernels, lt_lbfgs_kernels);

#endif
