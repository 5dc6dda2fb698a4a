/* Sorting a field's factors into the bundles of messages.h. */
#ifndef LT_GRAPH_APPROXIMATE_BUNDLES_H
#define LT_GRAPH_APPROXIMATE_BUNDLES_H

#include "graph/approximate/messages.h"

typedef struct lt_bundles {
    lt_factor_bundle *items;
    size_t count;
    size_t most_states; /* of one bundle */
    size_t work;        /* of a sweep, in operations on vectors */
    /* For each of the field's scopes' entries: the message to that variable, whose states are
     * LT_BUNDLE apart. */
    const double **message_at;
} lt_bundles;

/* All messages start as 0. The memory is the field's; returns false if it ran out. */
bool lt_bundles_build(lt_field *field, const double *shares, lt_bundles *bundles);

#endif
