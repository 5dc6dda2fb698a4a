/* The rows that tables are learned from. A `shape` is a model whose tables lie end to end, with one
 * more table_start for their end; its values are set by whoever uses a copy of it. */
#ifndef LT_GRAPH_LEARN_ROWS_H
#define LT_GRAPH_LEARN_ROWS_H

#include "graph/model.h"

/* Borrows the model's variables and scopes. Returns false if memory ran out. */
bool lt_shape_of(const latens_graph *model, lt_arena *arena, latens_graph *shape);

/* Where `states` fall among the shape's values in one factor, or SIZE_MAX if one is missing. */
static inline size_t shape_entry(const latens_graph *shape, size_t factor, const int32_t *states)
{
    size_t entry = 0;
    int32_t signs = 0;
    for (size_t i = shape->scope_start[factor]; i < shape->scope_start[factor + 1]; i++) {
        uint32_t v = shape->scopes[i];
        entry = entry * shape->n_states[v] + (uint32_t)states[v];
        signs |= states[v];
    }
    return signs < 0 ? SIZE_MAX : shape->table_start[factor] + entry;
}

static inline size_t lt_hash_words(const uint32_t *words, size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = (hash + words[i] + 2) * 0x9e3779b97f4a7c15U ^ hash >> 29;
    return (size_t)(hash ^ hash >> 32);
}

typedef struct lt_weighted_rows {
    int32_t *cells; /* (count, variables), with LATENS_GRAPH_FREE for a missing one */
    double *weights;
    size_t *origins; /* where each was first met in the caller's table */
    size_t count;
} lt_weighted_rows;

typedef struct lt_training_rows {
    double *counts;        /* of the rows that are not kept, for each of the shape's values */
    lt_weighted_rows kept; /* no two alike, and none without weight or evidence */
    double *seen;          /* the counts of all rows, in the factors that each observes wholly */
    double total, least;   /* of the weights */
    bool *observed;        /* whether some row observes each variable */
} lt_training_rows;

typedef struct lt_training_source {
    latens_graph_list columns;
    const latens_table *table;
    const double *weights; /* or NULL */
    bool for_pseudo;       /* keep complete rows and refuse others, instead of counting them */
} lt_training_source;

/* Free `rows` after a failure too. */
latens_status lt_training_rows_read(const latens_graph *shape, const lt_training_source *source,
                                    lt_training_rows *rows, latens_error *error) LATENS_MUST_CHECK;
void lt_training_rows_free(lt_training_rows *rows);

#endif
