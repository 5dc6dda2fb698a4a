/* A table as plain weights, raised to the power 1 / share, for passing messages through. */
#ifndef LT_GRAPH_APPROXIMATE_COUPLING_H
#define LT_GRAPH_APPROXIMATE_COUPLING_H

#include "graph/field.h"

#include <math.h>

typedef struct lt_coupling {
    lt_table_form form;
    double log_scale;      /* taken out of the weights */
    const double *weights; /* of the general form; the greatest is 1 */
    /* Of the special forms: weight[a][b] is ratio^|a - b| below `reach`, and from there `outside`.
     */
    double ratio, outside, at_reach; /* the last is ratio^reach */
    size_t reach;
} lt_coupling;

/* Sets arena->failed if memory runs out. */
static inline lt_coupling coupling_of(const lt_log_table *table, double share, lt_arena *arena)
{
    /* A table that repels more strongly than this would lose digits in the special form. */
    static const double least_cap = -7;
    if (table->form != LT_TABLE_GENERAL && table->size > 4 && table->cap / share > least_cap) {
        double reach = table->form == LT_TABLE_POTTS ? 1 : floor(table->cap / table->slope) + 1;
        return (lt_coupling){.form = table->form,
                             .log_scale = table->diagonal / share,
                             .ratio = exp(-table->slope / share),
                             .outside = exp(-table->cap / share),
                             .at_reach = exp(-reach * table->slope / share),
                             .reach = (size_t)fmin(reach, table->size)};
    }
    double *weights = LT_NEW(arena, double, table->size);
    for (size_t i = 0; weights && i < table->size; i++)
        weights[i] = exp((table->logs[i] - table->most) / share);
    return (lt_coupling){.log_scale = table->most / share, .weights = weights};
}

#endif
