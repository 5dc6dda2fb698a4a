/* Features in units that suit a penalty. One that varies little, or lies far from 0, needs large
 * weights to have any effect, and a penalty on those would silence it. So the search sees it as
 * (x - centre) / scale. Other features, and indicators, have the centre 0 and the scale 1. */
#ifndef LT_GRAPH_LEARN_UNITS_H
#define LT_GRAPH_LEARN_UNITS_H

#include "graph/learn/examples.h"

typedef struct lt_feature_units {
    const lt_feature_terms *terms;
    double *centres, *scales; /* (n_features) */
} lt_feature_units;

/* Of the examples' nodes, or else their edges. Check the arena. */
lt_feature_units lt_feature_units_of(const lt_examples *examples, bool of_nodes, lt_arena *arena);

/* Turns the search's padded weights into those of the features as they are. */
void lt_feature_units_place(const lt_feature_units *units, double *padded);
/* Turns a padded gradient by the latter into that by the former. */
void lt_feature_units_pull(const lt_feature_units *units, double *padded);

#endif
