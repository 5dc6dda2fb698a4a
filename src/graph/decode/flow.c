#include "graph/decode/flow.h"

#include "base/error.h"
#include "base/monitor.h"
#include "base/parallel.h"

#include <math.h>

/* The first runs fit a core's own cache, and each later one joins several. */
enum { FIRST_RUN = 1 << 14, FEWEST_ROWS = 16, JOINED = 4, STEPS_PER_CHECK = 1 << 14 };

/* In place of a parent, and of a next node. The last of a queue is its own next. */
static const uint32_t root = LT_NO_ARC - 1, orphan = LT_NO_ARC - 2, no_node = UINT32_MAX;

/* The search within a run of nodes. It takes arcs that leave the run to be absent. */
typedef struct search {
    lt_flow flow;
    uint32_t first, count;
    uint32_t offsets[LT_DIRECTIONS];
    uint32_t first_active, last_active, first_orphan, last_orphan;
    uint32_t time;
} search;

/* ---- Arcs. `grid` is a constant wherever these are inlined. ---- */

#ifdef __clang__
#define UNROLL_DIRECTIONS
#else
#define UNROLL_DIRECTIONS _Pragma("GCC unroll 4")
#endif

#define EACH_ARC(s, v, arc, grid)                                                                  \
    UNROLL_DIRECTIONS for (uint32_t arc = (grid) ? LT_DIRECTIONS * (v) : (s)->flow.first_arc[v],   \
                           end_ = (grid) ? (arc) + LT_DIRECTIONS : LT_NO_ARC;                      \
                           (arc) != end_; (arc) = (grid) ? (arc) + 1 : (s)->flow.next_arc[arc])

LT_INLINE uint32_t head_of(const search *s, uint32_t arc, bool grid)
{
    return grid ? arc / LT_DIRECTIONS + s->offsets[arc % LT_DIRECTIONS] : s->flow.head[arc];
}

LT_INLINE uint32_t opposite(uint32_t arc, uint32_t head, bool grid)
{
    return grid ? LT_DIRECTIONS * head + ((arc % LT_DIRECTIONS) ^ 1) : arc ^ 1;
}

LT_INLINE bool is_inside(const search *s, uint32_t v)
{
    return v - s->first < s->count;
}

/* ---- Queues ---- */

LT_INLINE void activate(search *s, uint32_t v)
{
    lt_flow_node *nodes = s->flow.nodes;
    if (nodes[v].next != no_node)
        return;
    nodes[v].next = v;
    if (s->first_active == no_node)
        s->first_active = v;
    else
        nodes[s->last_active].next = v;
    s->last_active = v;
}

LT_INLINE void retire_first(search *s)
{
    uint32_t v = s->first_active, next = s->flow.nodes[v].next;
    s->flow.nodes[v].next = no_node;
    s->first_active = next == v ? no_node : next;
}

LT_INLINE void add_orphan(search *s, uint32_t v, bool in_front)
{
    lt_flow_node *nodes = s->flow.nodes;
    nodes[v].parent = orphan;
    nodes[v].depth = in_front ? s->first_orphan : no_node;
    if (s->first_orphan == no_node) {
        s->first_orphan = s->last_orphan = v;
    } else if (in_front) {
        s->first_orphan = v;
    } else {
        nodes[s->last_orphan].depth = v;
        s->last_orphan = v;
    }
}

/* ---- Growing ---- */

/* Takes v's free neighbours into its tree, until it finds an arc from the source's tree to the
 * sink's. */
LT_INLINE uint32_t grow(search *s, uint32_t v, bool grid)
{
    lt_flow_node *nodes = s->flow.nodes;
    uint8_t *sides = s->flow.sides, side = sides[v];
    EACH_ARC (s, v, arc, grid) {
        uint32_t u = head_of(s, arc, grid), back = opposite(arc, u, grid);
        uint32_t onward = side == LT_SOURCE_SIDE ? arc : back;
        if (!is_inside(s, u) || !(s->flow.capacity[onward] > 0))
            continue;
        if (sides[u] == LT_NO_SIDE) {
            sides[u] = side;
            activate(s, u);
        } else if (sides[u] != side) {
            return onward;
        } else if (nodes[u].depth <= nodes[v].depth + 1 || nodes[u].stamp > nodes[v].stamp) {
            continue;
        }
        nodes[u].parent = back;
        nodes[u].stamp = nodes[v].stamp;
        nodes[u].depth = nodes[v].depth + 1;
    }
    return LT_NO_ARC;
}

/* ---- Augmenting ---- */

LT_INLINE double narrowest(const search *s, uint32_t v, double least, bool from_source, bool grid)
{
    const lt_flow_node *nodes = s->flow.nodes;
    for (uint32_t arc; (arc = nodes[v].parent) != root;) {
        v = head_of(s, arc, grid);
        double room = s->flow.capacity[from_source ? opposite(arc, v, grid) : arc];
        least = room < least ? room : least;
    }
    return fabs(nodes[v].excess) < least ? fabs(nodes[v].excess) : least;
}

LT_INLINE void push(search *s, uint32_t v, double amount, bool from_source, bool grid)
{
    lt_flow_node *nodes = s->flow.nodes;
    for (uint32_t arc; (arc = nodes[v].parent) != root;) {
        uint32_t parent = head_of(s, arc, grid), back = opposite(arc, parent, grid);
        s->flow.capacity[from_source ? arc : back] += amount;
        if ((s->flow.capacity[from_source ? back : arc] -= amount) == 0)
            add_orphan(s, v, true);
        v = parent;
    }
    if ((nodes[v].excess -= from_source ? amount : -amount) == 0)
        add_orphan(s, v, true);
}

/* A path that is infinite throughout is broken instead: no cut is finite, so any will do. */
LT_INLINE void augment(search *s, uint32_t bridge, bool grid)
{
    uint32_t to = head_of(s, bridge, grid), back = opposite(bridge, to, grid);
    uint32_t from = head_of(s, back, grid);
    double amount = narrowest(s, from, s->flow.capacity[bridge], true, grid);
    amount = narrowest(s, to, amount, false, grid);
    if (amount == INFINITY) {
        s->flow.capacity[bridge] = 0;
        return;
    }
    s->flow.capacity[bridge] -= amount;
    s->flow.capacity[back] += amount;
    push(s, from, amount, true, grid);
    push(s, to, amount, false, grid);
}

/* ---- Adopting ---- */

/* The distance to a root, which is noted along the way; no_node if the way ends in an orphan. */
LT_INLINE uint32_t find_depth(const search *s, uint32_t start, bool grid)
{
    lt_flow_node *nodes = s->flow.nodes;
    uint32_t steps = 0, v = start;
    for (; nodes[v].stamp != s->time && nodes[v].parent != root; steps++) {
        if (nodes[v].parent == orphan)
            return no_node;
        v = head_of(s, nodes[v].parent, grid);
    }
    uint32_t depth = steps + nodes[v].depth;
    nodes[v].stamp = s->time;
    v = start;
    for (uint32_t step = 0; step < steps; step++, v = head_of(s, nodes[v].parent, grid)) {
        nodes[v].stamp = s->time;
        nodes[v].depth = depth - step;
    }
    return depth;
}

/* Gives an orphan the parent nearest to a root. Failing that it is set free, its children become
 * orphans, and the neighbours that could take it in grow again. */
LT_INLINE void adopt(search *s, uint32_t v, bool grid)
{
    lt_flow_node *nodes = s->flow.nodes;
    uint8_t *sides = s->flow.sides, side = sides[v];
    uint32_t least = no_node, best = orphan;
    EACH_ARC (s, v, arc, grid) {
        uint32_t u = head_of(s, arc, grid);
        if (!is_inside(s, u) || sides[u] != side ||
            !(s->flow.capacity[side == LT_SOURCE_SIDE ? opposite(arc, u, grid) : arc] > 0))
            continue;
        uint32_t depth = find_depth(s, u, grid);
        best = depth < least ? arc : best;
        least = depth < least ? depth : least;
    }
    if (best != orphan) {
        nodes[v].parent = best;
        nodes[v].stamp = s->time;
        nodes[v].depth = least + 1;
        return;
    }
    sides[v] = LT_NO_SIDE;
    EACH_ARC (s, v, arc, grid) {
        uint32_t u = head_of(s, arc, grid), back = opposite(arc, u, grid);
        if (!is_inside(s, u) || sides[u] != side)
            continue;
        if (s->flow.capacity[side == LT_SOURCE_SIDE ? back : arc] > 0)
            activate(s, u);
        if (nodes[u].parent == back)
            add_orphan(s, u, false);
    }
}

/* ---- One run ---- */

static void tick(search *s)
{
    if (++s->time < UINT32_MAX)
        return;
    for (uint32_t v = s->first; is_inside(s, v); v++)
        s->flow.nodes[v].stamp = s->flow.nodes[v].depth = 0;
    s->time = 1;
}

LT_INLINE latens_status exhaust(search *s, bool grid, latens_error *error)
{
    for (size_t step = 1; s->first_active != no_node; step++) {
        uint32_t v = s->first_active;
        uint32_t bridge = s->flow.sides[v] == LT_NO_SIDE ? LT_NO_ARC : grow(s, v, grid);
        if (bridge == LT_NO_ARC) {
            retire_first(s);
        } else {
            tick(s);
            augment(s, bridge, grid);
        }
        while ((v = s->first_orphan) != no_node) {
            s->first_orphan = s->flow.nodes[v].depth;
            adopt(s, v, grid);
        }
        if (step % STEPS_PER_CHECK == 0 && lt_check_cancel(error))
            return LATENS_CANCELLED;
    }
    return LATENS_OK;
}

/* Most paths of an image join neighbours, and need no trees. Written to compile without branches,
 * which would be mispredicted. */
LT_INLINE void push_directly(search *s, uint32_t v, uint32_t arc, bool grid)
{
    static const double most = 1e300; /* so that inf - inf never comes up */
    uint32_t u = head_of(s, arc, grid), back = opposite(arc, u, grid);
    if (!is_inside(s, u))
        return;
    double *capacity = s->flow.capacity;
    double here = s->flow.nodes[v].excess, there = s->flow.nodes[u].excess;
    double along = here < -there ? here : -there, against = there < -here ? there : -here;
    along = along < capacity[arc] ? along : capacity[arc];
    against = against < capacity[back] ? against : capacity[back];
    along = along < most ? along : most;
    against = against < most ? against : most;
    double amount = 0.5 * ((along + fabs(along)) - (against + fabs(against)));
    if (isnan(amount))
        return;
    capacity[arc] -= amount;
    capacity[back] += amount;
    s->flow.nodes[v].excess = here - amount;
    s->flow.nodes[u].excess = there + amount;
}

/* Whether v is in a tree, and has an arc with room to a node that is not in that one. */
LT_INLINE bool can_grow(const search *s, uint32_t v, bool grid)
{
    const uint8_t side = s->flow.sides[v];
    const uint32_t from_sink = side == LT_SINK_SIDE ? UINT32_MAX : 0;
    bool can = false;
    EACH_ARC (s, v, arc, grid) {
        uint32_t u = head_of(s, arc, grid);
        if (!is_inside(s, u))
            continue;
        uint32_t onward = arc ^ ((arc ^ opposite(arc, u, grid)) & from_sink);
        can |= (s->flow.sides[u] != side) & (s->flow.capacity[onward] > 0);
    }
    return can & (side != LT_NO_SIDE);
}

/* Activates those that can grow. To spare a branch, one that cannot is written over by the next. */
LT_INLINE void activate_run(search *s, uint32_t first, uint32_t end, bool grid)
{
    enum { BATCH = 256 };
    uint32_t found[BATCH];
    for (uint32_t v = first; v < end;) {
        size_t count = 0;
        for (size_t last = lt_min((size_t)v + BATCH, end); v < last; v++) {
            found[count] = v;
            count += can_grow(s, v, grid);
        }
        for (size_t i = 0; i < count; i++)
            activate(s, found[i]);
    }
}

LT_INLINE void plant(search *s, bool grid)
{
    for (uint32_t direction = LT_RIGHT; grid && direction <= LT_DOWN; direction += LT_DOWN) {
        /* Every other node at a time, so that no push waits for the one before. */
        for (uint32_t parity = 0; parity < 2; parity++) {
            for (uint32_t v = s->first + parity; is_inside(s, v); v += 2)
                push_directly(s, v, LT_DIRECTIONS * v + direction, true);
        }
    }
    for (uint32_t v = s->first; is_inside(s, v); v++) {
        double excess = s->flow.nodes[v].excess;
        s->flow.nodes[v] = (lt_flow_node){excess, root, no_node, 0, 0};
        s->flow.sides[v] = (uint8_t)((excess > 0) * LT_SOURCE_SIDE + (excess < 0) * LT_SINK_SIDE);
    }
}

/* ---- All runs ---- */

typedef struct level {
    const lt_flow *flow;
    size_t length, joined_length; /* of its runs, and of those before; 0 if there were none */
    uint32_t time;                /* later than every stamp */
    uint32_t *times;              /* when each run ended */
} level;

LT_INLINE latens_status solve_run(const level *runs, size_t run, bool grid, latens_error *error)
{
    const uint32_t width = (uint32_t)runs->flow->width;
    search s = {.flow = *runs->flow,
                .first = (uint32_t)(run * runs->length),
                .count = (uint32_t)lt_min(runs->length, runs->flow->n_nodes - run * runs->length),
                .offsets = {[LT_RIGHT] = 1, [LT_LEFT] = UINT32_MAX, width, 0 - width},
                .first_active = no_node,
                .first_orphan = no_node,
                .time = runs->time};
    if (!runs->joined_length)
        plant(&s, grid);
    /* In a grid only the rows at a seam have new arcs. */
    bool by_seams = grid && runs->joined_length;
    size_t step = by_seams ? runs->joined_length : s.count;
    for (size_t seam = by_seams ? step : 0; seam < s.count; seam += step) {
        size_t from = by_seams ? seam - width : 0, to = by_seams ? seam + width : s.count;
        activate_run(&s, s.first + (uint32_t)from, s.first + (uint32_t)to, grid);
    }
    latens_status status = exhaust(&s, grid, error);
    runs->times[run] = s.time;
    return status;
}

static latens_status run_task(void *context, size_t run, size_t worker, latens_error *error)
{
    (void)worker;
    const level *runs = context;
    return runs->flow->width ? solve_run(runs, run, true, error)
                             : solve_run(runs, run, false, error);
}

latens_status lt_flow_solve(lt_flow *flow, latens_error *error)
{
    level runs = {.flow = flow, .length = FIRST_RUN};
    if (flow->width)
        runs.length = flow->width * lt_max(FIRST_RUN / flow->width, FEWEST_ROWS);
    runs.times = lt_alloc(lt_ceil_div(flow->n_nodes, runs.length), sizeof *runs.times);
    latens_status status = runs.times ? LATENS_OK : lt_fail_memory(error);
    for (; !status && runs.joined_length < flow->n_nodes; runs.length *= JOINED) {
        size_t count = lt_ceil_div(flow->n_nodes, runs.length);
        status = lt_parallel_for(count, lt_workers_for(count), run_task, &runs, error);
        for (size_t run = 0; run < count && !status; run++)
            runs.time = (uint32_t)lt_max(runs.time, runs.times[run]);
        runs.joined_length = runs.length;
    }
    lt_free(runs.times);
    return status;
}

/* In one piece, most of which then lies in huge pages. */
lt_flow lt_flow_grid(size_t n_nodes, size_t width, lt_arena *arena)
{
    const size_t node_size = LT_DIRECTIONS * sizeof(double) + sizeof(lt_flow_node) + 1;
    lt_flow flow = {n_nodes, width, .capacity = lt_arena_alloc(arena, n_nodes, node_size)};
    if (flow.capacity) {
        flow.nodes = (lt_flow_node *)(flow.capacity + LT_DIRECTIONS * n_nodes);
        flow.sides = (uint8_t *)(flow.nodes + n_nodes);
    }
    return flow;
}

lt_flow lt_flow_listed(size_t most_nodes, size_t most_edges, lt_arena *arena)
{
    return (lt_flow){.nodes = LT_NEW(arena, lt_flow_node, most_nodes),
                     .sides = LT_NEW(arena, uint8_t, most_nodes),
                     .capacity = LT_NEW(arena, double, 2 * most_edges),
                     .first_arc = LT_NEW(arena, uint32_t, most_nodes),
                     .next_arc = LT_NEW(arena, uint32_t, 2 * most_edges),
                     .head = LT_NEW(arena, uint32_t, 2 * most_edges)};
}

void lt_flow_clear(lt_flow *flow, size_t n_nodes)
{
    flow->n_nodes = n_nodes;
    flow->n_arcs = 0;
    for (size_t v = 0; v < n_nodes; v++) {
        flow->nodes[v].excess = 0;
        flow->first_arc[v] = LT_NO_ARC;
    }
}
