/* A minimum cut between a source and a sink, on a grid or on any graph.
 *
 * Augmenting paths are found by two search trees that are repaired, not rebuilt, after each path
 * (Boykov and Kolmogorov, 2004). Runs of nodes are solved side by side and then joined, keeping
 * their flows and trees (Liu and Sun, 2010). The runs depend on the graph alone. */
#ifndef LT_GRAPH_DECODE_FLOW_H
#define LT_GRAPH_DECODE_FLOW_H

#include "base/memory.h"

/* A grid's node v has the arcs 4 v + direction. One that leaves the grid must have no capacity. */
enum { LT_RIGHT, LT_LEFT, LT_DOWN, LT_UP, LT_DIRECTIONS };

enum { LT_NO_SIDE, LT_SOURCE_SIDE, LT_SINK_SIDE };

#define LT_NO_ARC UINT32_MAX

typedef struct lt_flow_node {
    /* The capacity from the source, less that to the sink. NaN, from inf - inf, counts as 0. */
    double excess;
    uint32_t parent; /* the arc to it */
    uint32_t next;   /* in the queue of nodes that may grow */
    uint32_t stamp;  /* when `depth` was last known to be right */
    uint32_t depth;  /* of an orphan, the next orphan */
} lt_flow_node;

typedef struct lt_flow {
    size_t n_nodes;
    size_t width; /* of a grid, or 0 where the arcs are listed */
    lt_flow_node *nodes;
    uint8_t *sides;   /* the result: the smallest sink side of any minimum cut */
    double *capacity; /* of each arc; it may be infinite */

    /* Listed arcs come in opposite pairs, and those of a node are chained. */
    uint32_t n_arcs;
    uint32_t *first_arc, *next_arc, *head;
} lt_flow;

/* Both leave the capacities unset. Check the arena. */
lt_flow lt_flow_grid(size_t n_nodes, size_t width, lt_arena *arena);
lt_flow lt_flow_listed(size_t most_nodes, size_t most_edges, lt_arena *arena);

/* Starts a listed graph again, with no arcs and no excess. */
void lt_flow_clear(lt_flow *flow, size_t n_nodes);

static inline void flow_add_arc(lt_flow *flow, uint32_t from, uint32_t to, double capacity)
{
    uint32_t arc = flow->n_arcs++;
    flow->capacity[arc] = capacity;
    flow->head[arc] = to;
    flow->next_arc[arc] = flow->first_arc[from];
    flow->first_arc[from] = arc;
}

static inline void flow_add_edge(lt_flow *flow, uint32_t from, uint32_t to, double along,
                                 double against)
{
    flow_add_arc(flow, from, to, along);
    flow_add_arc(flow, to, from, against);
}

/* Uses up the capacities and sets `sides`. If every cut is infinite, they are some cut. */
latens_status lt_flow_solve(lt_flow *flow, latens_error *error) LATENS_MUST_CHECK;

#endif
