#include "graph/exact/fill_graph.h"

enum { MOST_IN_MATRIX = 4096, LEAST_MARKED = 4, MARKS_PER_LOOKUP = 8 };

static uint64_t *hash_slot(uint64_t *slots, size_t room, uint64_t key)
{
    size_t slot = (size_t)(key * 0x9E3779B97F4A7C15U >> 24) & (room - 1);
    while (slots[slot] && slots[slot] != key)
        slot = (slot + 1) & (room - 1);
    return &slots[slot];
}

static uint64_t link_key(uint32_t a, uint32_t b)
{
    return (uint64_t)lt_max(a, b) << 32 | lt_min(a, b);
}

static inline bool are_linked(const lt_fill_graph *graph, uint32_t a, uint32_t b)
{
    if (graph->row_words)
        return graph->links[a * graph->row_words + b / 64] >> b % 64 & 1;
    return *hash_slot(graph->links, graph->link_room, link_key(a, b));
}

static bool grow_hash(lt_fill_graph *graph, size_t n_links)
{
    size_t room = 1024;
    while (room < 2 * n_links)
        room *= 2;
    uint64_t *slots = lt_alloc_zeroed(room, sizeof *slots);
    if (!slots)
        return false;
    for (size_t i = 0; i < graph->link_room; i++) {
        if (graph->links[i])
            *hash_slot(slots, room, graph->links[i]) = graph->links[i];
    }
    lt_free(graph->links);
    graph->links = slots;
    graph->link_room = room;
    return true;
}

static bool record_link(lt_fill_graph *graph, uint32_t a, uint32_t b)
{
    if (graph->row_words) {
        graph->links[a * graph->row_words + b / 64] |= (uint64_t)1 << b % 64;
        graph->links[b * graph->row_words + a / 64] |= (uint64_t)1 << a % 64;
        return true;
    }
    if (2 * ++graph->n_links > graph->link_room && !grow_hash(graph, graph->n_links))
        return false;
    *hash_slot(graph->links, graph->link_room, link_key(a, b)) = link_key(a, b);
    return true;
}

bool lt_fill_graph_start(lt_fill_graph *graph, size_t n_vertices, size_t expected_links)
{
    *graph = (lt_fill_graph){
        .n_vertices = n_vertices,
        .vertices = lt_alloc_zeroed(n_vertices, sizeof(lt_vertex)),
        .changed = lt_alloc(n_vertices, sizeof(uint32_t)),
        .row_words = n_vertices <= MOST_IN_MATRIX ? n_vertices / 64 + 1 : 0,
    };
    if (graph->row_words)
        graph->links = lt_alloc_zeroed(n_vertices * graph->row_words, sizeof(uint64_t));
    else if ((graph->marked = lt_alloc_zeroed(n_vertices, sizeof(uint32_t))))
        grow_hash(graph, expected_links);
    return graph->vertices && graph->changed && graph->links &&
           lt_reserve(&graph->lists, &graph->list_room, 4 * n_vertices + 8 * expected_links + 1,
                      sizeof(uint32_t));
}

void lt_fill_graph_free(lt_fill_graph *graph)
{
    lt_free(graph->vertices);
    lt_free(graph->lists);
    lt_free(graph->links);
    lt_free(graph->marked);
    lt_free(graph->changed);
    *graph = (lt_fill_graph){0};
}

const uint32_t *lt_fill_graph_neighbours(lt_fill_graph *graph, uint32_t vertex)
{
    lt_vertex *v = &graph->vertices[vertex];
    uint32_t *list = graph->lists + v->list;
    if (v->listed > v->degree) {
        size_t kept = 0;
        for (size_t i = 0; i < v->listed; i++) {
            list[kept] = list[i];
            kept += graph->vertices[list[i]].weight > 0;
        }
        v->listed = v->degree;
    }
    return list;
}

static bool append(lt_fill_graph *graph, lt_vertex *v, uint32_t neighbour)
{
    if (v->listed == v->room) {
        v->room = v->room ? 2 * v->room : 4;
        if (graph->n_listed + v->room > graph->list_room &&
            !lt_reserve(&graph->lists, &graph->list_room, graph->n_listed + v->room,
                        sizeof(uint32_t)))
            return false;
        for (size_t i = 0; i < v->listed; i++)
            graph->lists[graph->n_listed + i] = graph->lists[v->list + i];
        v->list = graph->n_listed;
        graph->n_listed += v->room;
    }
    graph->lists[v->list + v->listed++] = neighbour;
    v->degree++;
    return true;
}

static inline void note_change(lt_fill_graph *graph, uint32_t vertex)
{
    if (!graph->vertices[vertex].changed) {
        graph->vertices[vertex].changed = true;
        graph->changed[graph->n_changed++] = vertex;
    }
}

/* Walks the neighbours of `near`. With `marked`, those of `far` hold its number plus one there. */
LT_INLINE void add_link(lt_fill_graph *graph, uint32_t near, uint32_t far, const uint32_t *marked)
{
    lt_vertex *x = &graph->vertices[near], *y = &graph->vertices[far];
    const uint32_t *neighbours = lt_fill_graph_neighbours(graph, near);
    double pair = x->weight * y->weight, common = 0;
    for (size_t i = 0; i < x->degree; i++) {
        if (marked ? marked[neighbours[i]] == far + 1 : are_linked(graph, far, neighbours[i])) {
            graph->vertices[neighbours[i]].fill -= pair;
            common += graph->vertices[neighbours[i]].weight;
            note_change(graph, neighbours[i]);
        }
    }
    x->fill += y->weight * (x->around - common);
    y->fill += x->weight * (y->around - common);
    x->around += y->weight;
    y->around += x->weight;
    graph->work += (double)lt_min(x->degree, y->degree) + 12;
    graph->failed =
        !(record_link(graph, near, far) && append(graph, x, far) && append(graph, y, near));
}

void lt_fill_graph_link(lt_fill_graph *graph, uint32_t a, uint32_t b)
{
    bool a_is_shorter = graph->vertices[a].degree <= graph->vertices[b].degree;
    if (!graph->failed && !are_linked(graph, a, b))
        add_link(graph, a_is_shorter ? a : b, a_is_shorter ? b : a, NULL);
}

/* Links `a` to the first `count` vertices of a list. Where they are many, and `a` is no hub,
 * marking its neighbours once is much quicker than looking each one up in the hash set. */
static void link_to_many(lt_fill_graph *graph, uint32_t a, size_t list, size_t count)
{
    const size_t degree = graph->vertices[a].degree;
    uint32_t *marked =
        count >= LEAST_MARKED && degree <= MARKS_PER_LOOKUP * count ? graph->marked : NULL;
    const uint32_t *neighbours = marked ? lt_fill_graph_neighbours(graph, a) : NULL;
    for (size_t i = 0; marked && i < degree; i++)
        marked[neighbours[i]] = a + 1;
    for (size_t j = 0; j < count && !graph->failed; j++) {
        uint32_t b = graph->lists[list + j];
        if (!marked || graph->vertices[b].degree > MARKS_PER_LOOKUP * degree)
            lt_fill_graph_link(graph, a, b);
        else if (marked[b] != a + 1)
            add_link(graph, b, a, marked);
        if (marked)
            marked[b] = a + 1;
    }
}

void lt_fill_graph_take_out(lt_fill_graph *graph, uint32_t vertex)
{
    lt_vertex *v = &graph->vertices[vertex];
    lt_fill_graph_neighbours(graph, vertex);
    for (size_t i = v->degree; i-- && v->fill > 0;) {
        link_to_many(graph, graph->lists[v->list + i], v->list, i);
        graph->work += (double)i;
    }
    /* Each neighbour loses the pairs of v with those of its neighbours that v lacks. */
    for (size_t i = 0; i < v->degree; i++) {
        uint32_t neighbour = graph->lists[v->list + i];
        lt_vertex *u = &graph->vertices[neighbour];
        u->around -= v->weight;
        u->fill -= v->weight * (u->around - (v->around - u->weight));
        u->degree--;
        note_change(graph, neighbour);
    }
    v->weight = 0;
    graph->work += v->degree;
}
