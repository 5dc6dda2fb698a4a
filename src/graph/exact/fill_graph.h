/* The graph of variable elimination: taking out a vertex links all its neighbours. Each vertex's
 * fill (the links that taking it out would add) is kept up to date at the price of one pass over a
 * neighbour list for each new link, and never a much longer one, so hubs cost nothing extra. */
#ifndef LT_GRAPH_EXACT_FILL_GRAPH_H
#define LT_GRAPH_EXACT_FILL_GRAPH_H

#include "base/memory.h"

/* Weights are whole numbers of this many to the bit, so that sums of them are exact. */
enum { LT_WEIGHT_PER_BIT = 16 };

typedef struct lt_vertex {
    double weight; /* log of its number of states; 0 once it is taken out */
    double around; /* the sum of its neighbours' weights */
    double fill;   /* the sum of weight(a) * weight(b) over unlinked pairs of its neighbours */
    size_t list;   /* where its neighbours are in `lists`; some may have been taken out */
    uint32_t listed, room, degree;
    bool changed;
} lt_vertex;

typedef struct lt_fill_graph {
    size_t n_vertices;
    lt_vertex *vertices;
    uint32_t *lists;
    size_t n_listed, list_room;
    uint64_t *links; /* a bit matrix for a small graph, and a hash set for a large one */
    size_t n_links, link_room, row_words;
    uint32_t *marked;  /* beside a hash set: 0, or one more than some neighbour of each vertex */
    uint32_t *changed; /* the vertices whose fill has changed; the caller empties it */
    size_t n_changed;
    double work; /* steps taken */
    bool failed; /* memory ran out, and links are missing */
} lt_fill_graph;

/* Vertices start with weight 0, to be set before they are linked. */
bool lt_fill_graph_start(lt_fill_graph *graph, size_t n_vertices, size_t expected_links);
void lt_fill_graph_free(lt_fill_graph *graph);

/* Does nothing if they are linked already. */
void lt_fill_graph_link(lt_fill_graph *graph, uint32_t a, uint32_t b);

/* The vertex's `degree` neighbours, valid until the next link is made. */
const uint32_t *lt_fill_graph_neighbours(lt_fill_graph *graph, uint32_t vertex);

void lt_fill_graph_take_out(lt_fill_graph *graph, uint32_t vertex);

#endif
