/* The part of a factor's table that agrees with the evidence. */
#ifndef LT_GRAPH_SLICE_H
#define LT_GRAPH_SLICE_H

#include "graph/model.h"

typedef struct lt_slice {
    const double *first;
    size_t arity, size;
    uint32_t scope[LATENS_GRAPH_MAX_SCOPE]; /* the free variables, last first */
    size_t strides[LATENS_GRAPH_MAX_SCOPE];
} lt_slice;

/* `given` may be NULL. */
static inline void graph_cut_slice(const latens_graph *graph, const int32_t *given, size_t factor,
                                   lt_slice *part)
{
    const uint32_t *scope = graph_scope(graph, factor);
    part->first = graph_table(graph, factor);
    part->arity = 0;
    part->size = 1;
    size_t stride = 1;
    for (size_t i = graph_arity(graph, factor); i-- > 0; stride *= graph->n_states[scope[i]]) {
        if (given && given[scope[i]] != LATENS_GRAPH_FREE) {
            part->first += stride * (size_t)given[scope[i]];
        } else {
            part->scope[part->arity] = scope[i];
            part->strides[part->arity++] = stride;
            part->size *= graph->n_states[scope[i]];
        }
    }
}

/* The offset from `first` of the entry after that at `offset`. `states` starts as zeros. */
static inline size_t graph_slice_next(const latens_graph *graph, const lt_slice *part,
                                      uint32_t *states, size_t offset)
{
    for (size_t axis = 0; axis < part->arity; axis++) {
        offset += part->strides[axis];
        if (++states[axis] < graph->n_states[part->scope[axis]])
            break;
        offset -= states[axis] * part->strides[axis];
        states[axis] = 0;
    }
    return offset;
}

#endif
