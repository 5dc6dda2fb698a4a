/* Log tables as sums of features times weights, for the nodes or the edges of one example. */
#ifndef LT_GRAPH_LEARN_TERMS_H
#define LT_GRAPH_LEARN_TERMS_H

#include "simd/dispatch.h"

#include <latens/graph_fit.h>

/* Weights are padded here: (kinds, 1 + n_features, pitch), from `start` on. */
typedef struct lt_feature_terms {
    size_t n_kinds, n_features;
    size_t size, pitch; /* of a table; the pitch is whole vectors */
    size_t start;
} lt_feature_terms;

static inline size_t terms_rows(const lt_feature_terms *terms)
{
    return terms->n_kinds * (1 + terms->n_features);
}

static inline size_t terms_end(const lt_feature_terms *terms)
{
    return terms->start + terms_rows(terms) * terms->pitch;
}

/* Where the weights of a node or edge begin. */
static inline size_t terms_place(const lt_feature_terms *terms, const latens_example_part *part,
                                 size_t i)
{
    return terms->start +
           (part->kinds ? part->kinds[i] * (1 + terms->n_features) * terms->pitch : 0);
}

struct lt_terms_kernels {
    /* `tables` is (count, size). */
    void (*fill)(const lt_feature_terms *terms, const latens_example_part *part,
                 const double *weights, double *tables);
    /* The transpose: adds sign * feature * slope to each weight's gradient. */
    void (*pull)(const lt_feature_terms *terms, const latens_example_part *part,
                 const double *slopes, double sign, double *gradient);
};
LT_DECLARE_KERNELS(struct lt_terms_kernels, lt_terms_kernels);

#endif
