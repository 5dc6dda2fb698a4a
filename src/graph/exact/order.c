#include "graph/exact/order.h"

#include "base/error.h"
#include "base/monitor.h"
#include "graph/exact/fill_graph.h"
#include "numeric/random.h"

#include <math.h>
#include <string.h>

/* A trial is given up at a clique of hopeless_bits once it has taken long, and always before sizes
 * could overflow a double. */
static const double hopeless_bits = 50, hopeless_work = 3e7, most_bits = 600;
static const double work_per_step = 2.5, work_per_vertex = 100;

typedef struct tally {
    double cells;
    size_t width;
} tally;

typedef struct heap_item {
    double key;
    uint32_t vertex;
} heap_item;

typedef struct lt_core {
    size_t count;
    uint32_t *variables;
    size_t *link_start; /* each link is listed at both ends */
    uint32_t *links;
    tally safe;

    /* For the trial in hand. */
    uint32_t *order, *level, *place; /* `place` is a vertex's position in the heap */
    double *noise;
    heap_item *heap;
    size_t heap_size;
} lt_core;

/* The next vertex is the one with the least (fill + size * bits) * (1 + noise * u) + sweep * level,
 * where u is the vertex's own uniform and level its distance from an end of the graph. */
typedef struct heuristic {
    double size, noise, sweep;
} heuristic;

static double weight_of(uint32_t size)
{
    return size == 2 ? LT_WEIGHT_PER_BIT : round(LT_WEIGHT_PER_BIT * log2(size));
}

static double clique_bits(const lt_vertex *vertex)
{
    return (vertex->weight + vertex->around) / LT_WEIGHT_PER_BIT;
}

static void count_clique(tally *tally, const lt_vertex *vertex)
{
    tally->cells += exp2(fmin(clique_bits(vertex), most_bits));
    tally->width = lt_max(tally->width, vertex->degree);
}

/* ---- The safe beginning ---- */

static void link_leaves(const lt_ordering *ordering, lt_fill_graph *graph)
{
    const lt_part *part = ordering->part;
    for (size_t v = 0; v < part->n_variables; v++) {
        if (ordering->sizes[v] > 1 && part->roles[v] != LT_KEPT)
            graph->vertices[v].weight = weight_of(ordering->sizes[v]);
    }
    for (size_t leaf = 0; leaf < part->n_leaves; leaf++) {
        for (size_t i = part->scope_start[leaf]; i < part->scope_start[leaf + 1]; i++) {
            for (size_t j = part->scope_start[leaf]; j < i; j++) {
                uint32_t a = part->scopes[i], b = part->scopes[j];
                if (graph->vertices[a].weight > 0 && graph->vertices[b].weight > 0)
                    lt_fill_graph_link(graph, a, b);
            }
        }
    }
}

/* The simplicial rule, and the series rule for a vertex no lighter than one of its two neighbours
 * (van den Eijkhof and Bodlaender, 2002). */
static bool is_safe(lt_fill_graph *graph, uint32_t vertex, bool series)
{
    const lt_vertex *v = &graph->vertices[vertex];
    if (v->fill == 0 || v->degree != 2 || !series)
        return v->fill == 0;
    const uint32_t *ends = lt_fill_graph_neighbours(graph, vertex);
    return v->weight >= fmin(graph->vertices[ends[0]].weight, graph->vertices[ends[1]].weight);
}

/* Returns whether no variable of the role is left. */
static bool take_out_safe(lt_ordering *ordering, lt_fill_graph *graph, lt_role role, tally *tally)
{
    const uint8_t *roles = ordering->part->roles;
    size_t left = 0;
    for (size_t v = 0; v < graph->n_vertices; v++)
        left += graph->vertices[v].weight > 0 && roles[v] == role;
    /* Without the series rule first, so that a tree gains no link. */
    for (int series = 0; series < 2 && left; series++) {
        for (graph->n_changed = 0; graph->n_changed < graph->n_vertices; graph->n_changed++) {
            graph->changed[graph->n_changed] = (uint32_t)graph->n_changed;
            graph->vertices[graph->n_changed].changed = true;
        }
        while (graph->n_changed) {
            uint32_t v = graph->changed[--graph->n_changed];
            graph->vertices[v].changed = false;
            if (graph->vertices[v].weight == 0 || roles[v] != role || !is_safe(graph, v, series))
                continue;
            count_clique(tally, &graph->vertices[v]);
            lt_fill_graph_take_out(graph, v);
            ordering->order[ordering->count++] = v;
            left--;
        }
    }
    return !left;
}

static bool extract_core(lt_ordering *ordering, lt_fill_graph *graph, tally safe)
{
    lt_arena *arena = &ordering->arena;
    size_t count = 0, n_links = 0;
    uint32_t *number = graph->changed;
    for (size_t v = 0; v < graph->n_vertices; v++) {
        if (graph->vertices[v].weight > 0) {
            number[v] = (uint32_t)count++;
            n_links += graph->vertices[v].degree;
        }
    }
    lt_core core = {
        .variables = LT_NEW(arena, uint32_t, count),
        .link_start = LT_ZEROED(arena, size_t, count + 1),
        .links = LT_NEW(arena, uint32_t, n_links),
        .safe = safe,
        .order = LT_NEW(arena, uint32_t, count),
        .level = LT_ZEROED(arena, uint32_t, count),
        .place = LT_NEW(arena, uint32_t, count),
        .noise = LT_NEW(arena, double, count),
        .heap = LT_NEW(arena, heap_item, count),
    };
    for (uint32_t v = 0; v < graph->n_vertices && !arena->failed; v++) {
        if (graph->vertices[v].weight == 0)
            continue;
        const uint32_t *neighbours = lt_fill_graph_neighbours(graph, v);
        size_t end = core.link_start[core.count];
        for (size_t i = 0; i < graph->vertices[v].degree; i++)
            core.links[end++] = number[neighbours[i]];
        core.variables[core.count++] = v;
        core.link_start[core.count] = end;
    }
    ordering->core = lt_arena_copy(arena, &core, 1, sizeof core);
    ordering->count += count;
    return !arena->failed;
}

latens_status lt_ordering_start(lt_ordering *ordering, const lt_part *part, const uint32_t *sizes,
                                latens_error *error)
{
    *ordering = (lt_ordering){.part = part, .sizes = sizes, .cells = INFINITY};
    ordering->order = LT_NEW(&ordering->arena, uint32_t, part->n_variables);
    lt_fill_graph graph;
    bool done = lt_fill_graph_start(&graph, part->n_variables, part->n_leaves) && ordering->order;
    if (done) {
        tally safe = {0};
        link_leaves(ordering, &graph);
        ordering->complete = take_out_safe(ordering, &graph, LT_SUMMED, &safe) &&
                             take_out_safe(ordering, &graph, LT_MAXIMISED, &safe);
        ordering->n_safe = ordering->count;
        if (ordering->complete) {
            ordering->cells = safe.cells;
            ordering->width = safe.width;
        }
        done = !graph.failed && (ordering->complete || extract_core(ordering, &graph, safe));
    }
    lt_fill_graph_free(&graph);
    return done ? LATENS_OK : lt_fail_memory(error);
}

void lt_ordering_free(lt_ordering *ordering)
{
    lt_arena_free(&ordering->arena);
}

/* ---- Greedy trials on the core ---- */

/* Breadth-first levels from `start`, with other components following on. Returns the last vertex
 * reached. */
static uint32_t find_levels(lt_core *core, uint32_t start)
{
    uint32_t *queue = core->order;
    memset(core->level, 0, core->count * sizeof *core->level);
    for (size_t head = 0, tail = 0, unseen = 0; head < core->count; head++) {
        if (head == tail) {
            while (core->level[unseen])
                unseen++;
            queue[tail] = head ? (uint32_t)unseen : start;
            core->level[queue[tail++]] = head ? core->level[queue[head - 1]] + 1 : 1;
        }
        uint32_t v = queue[head];
        for (size_t i = core->link_start[v]; i < core->link_start[v + 1]; i++) {
            if (!core->level[core->links[i]]) {
                core->level[core->links[i]] = core->level[v] + 1;
                queue[tail++] = core->links[i];
            }
        }
    }
    return queue[core->count - 1];
}

static heuristic prepare_trial(lt_core *core, uint64_t trial)
{
    lt_random random = {.stream = lt_stream_from_seed(trial)};
    lt_random_uniforms(random.stream, 0, core->count, core->noise);
    heuristic rule = {.size = 0.01, .noise = 0.001, .sweep = trial == 1 ? 1e4 : 0};
    if (trial > 1) {
        rule.size = exp2(7 * lt_random_uniform(&random) - 5);
        rule.noise = 0.6 * lt_random_uniform(&random);
        rule.sweep = trial % 3 == 1 ? exp2(6 * lt_random_uniform(&random) - 2) : 0;
    }
    if (rule.sweep > 0) {
        uint32_t end = find_levels(core, (uint32_t)lt_random_below(&random, core->count));
        find_levels(core, trial == 1 ? find_levels(core, end) : end);
    }
    return rule;
}

static void put(lt_core *core, size_t place, heap_item item)
{
    core->heap[place] = item;
    core->place[item.vertex] = (uint32_t)place;
}

/* Puts `item` at `place`, and moves it up or down to where its key belongs. */
static void settle(lt_core *core, size_t place, heap_item item)
{
    heap_item *heap = core->heap;
    for (; place && heap[(place - 1) / 2].key > item.key; place = (place - 1) / 2)
        put(core, place, heap[(place - 1) / 2]);
    for (size_t child; (child = 2 * place + 1) < core->heap_size; place = child) {
        child += child + 1 < core->heap_size && heap[child + 1].key < heap[child].key;
        if (heap[child].key >= item.key)
            break;
        put(core, place, heap[child]);
    }
    put(core, place, item);
}

static heap_item rate(const lt_core *core, const lt_fill_graph *graph, heuristic rule, uint32_t v)
{
    const lt_vertex *vertex = &graph->vertices[v];
    double fill = vertex->fill / (LT_WEIGHT_PER_BIT * LT_WEIGHT_PER_BIT);
    double key = (fill + rule.size * clique_bits(vertex)) * (1 + rule.noise * core->noise[v]);
    return (heap_item){vertex->fill > 0 ? key + rule.sweep * core->level[v] : key, v};
}

static void rate_changed(lt_core *core, lt_fill_graph *graph, heuristic rule)
{
    graph->work += 6 * (double)graph->n_changed;
    while (graph->n_changed) {
        uint32_t v = graph->changed[--graph->n_changed];
        graph->vertices[v].changed = false;
        if (core->place[v] < core->heap_size && core->heap[core->place[v]].vertex == v)
            settle(core, core->place[v], rate(core, graph, rule, v));
    }
}

/* Stops short once the trial can no longer be the best. */
static latens_status eliminate_greedily(const lt_ordering *ordering, lt_fill_graph *graph,
                                        heuristic rule, tally *tally, size_t *n_done,
                                        latens_error *error)
{
    lt_core *core = ordering->core;
    for (int role = LT_SUMMED; role <= LT_MAXIMISED; role++) {
        core->heap_size = 0;
        for (uint32_t v = 0; v < core->count; v++) {
            if (ordering->part->roles[core->variables[v]] == role)
                settle(core, core->heap_size++, rate(core, graph, rule, v));
        }
        while (core->heap_size) {
            uint32_t v = core->heap[0].vertex;
            if (--core->heap_size)
                settle(core, 0, core->heap[core->heap_size]);
            count_clique(tally, &graph->vertices[v]);
            double bits = clique_bits(&graph->vertices[v]);
            if (bits > (graph->work > hopeless_work ? hopeless_bits : most_bits) ||
                (ordering->complete && tally->cells >= ordering->cells))
                return LATENS_OK;
            if (*n_done % 64 == 63 && lt_check_cancel(error))
                return LATENS_CANCELLED;
            lt_fill_graph_take_out(graph, v);
            core->order[(*n_done)++] = v;
            rate_changed(core, graph, rule);
        }
    }
    return LATENS_OK;
}

static bool link_core(const lt_ordering *ordering, lt_fill_graph *graph)
{
    lt_core *core = ordering->core;
    if (!lt_fill_graph_start(graph, core->count, 2 * core->link_start[core->count]))
        return false;
    for (uint32_t v = 0; v < core->count; v++) {
        core->place[v] = UINT32_MAX;
        graph->vertices[v].weight = weight_of(ordering->sizes[core->variables[v]]);
        for (size_t i = core->link_start[v]; i < core->link_start[v + 1]; i++) {
            if (core->links[i] < v)
                lt_fill_graph_link(graph, v, core->links[i]);
        }
    }
    return true;
}

latens_status lt_ordering_try(lt_ordering *ordering, uint64_t trial, latens_error *error)
{
    lt_core *core = ordering->core;
    heuristic rule = prepare_trial(core, trial);
    lt_fill_graph graph;
    tally tally = core->safe;
    size_t n_done = 0;
    bool linked = link_core(ordering, &graph);
    latens_status status =
        linked ? eliminate_greedily(ordering, &graph, rule, &tally, &n_done, error) : LATENS_OK;
    if (!linked || graph.failed)
        status = lt_fail_memory(error);
    ordering->work += work_per_step * graph.work + work_per_vertex * (double)core->count;
    lt_fill_graph_free(&graph);

    bool complete = n_done == core->count;
    if (complete || (!ordering->complete && tally.cells < ordering->cells)) {
        ordering->complete = complete;
        ordering->cells = tally.cells;
        ordering->width = tally.width;
        for (size_t i = 0; i < n_done; i++)
            ordering->order[ordering->n_safe + i] = core->variables[core->order[i]];
    }
    return status;
}
