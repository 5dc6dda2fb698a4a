/* Connected components by union-find: each variable points towards its component's leader, which
 * points to itself. */
#ifndef LT_GRAPH_COMPONENTS_H
#define LT_GRAPH_COMPONENTS_H

#include <stdint.h>

/* Halves the path as it goes. */
static inline uint32_t find_leader(uint32_t *leader, uint32_t v)
{
    while (leader[v] != v)
        v = leader[v] = leader[leader[v]];
    return v;
}

#endif
