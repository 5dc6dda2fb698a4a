#include "graph/exact/part.h"

#include "base/error.h"
#include "graph/components.h"

/* Components with no more joint states than this share one part, to save on setting up. */
static const double tiny_states = 4096;

static const uint32_t no_part = UINT32_MAX;

typedef struct splitter {
    const lt_network *network;
    uint32_t *leader; /* a union-find forest, in which leaders have the lowest number */
    double *states;   /* of a leader's component */
    uint32_t *part, *local;
    bool *covered; /* by one of the leaves */
    bool *is_leaf;
    size_t *n_axes; /* of each part */
} splitter;

static void connect_components(splitter *s)
{
    const lt_network *network = s->network;
    for (uint32_t v = 0; v < network->n_variables; v++) {
        s->leader[v] = v;
        s->states[v] = network->n_live[v];
    }
    for (size_t t = 0; t < network->n_tables; t++) {
        const lt_view *table = &network->tables[t];
        for (size_t i = 1; i < table->arity; i++) {
            uint32_t a = table->axes[i - 1].variable, b = table->axes[i].variable;
            s->covered[a] = s->covered[b] = true;
            a = find_leader(s->leader, a);
            b = find_leader(s->leader, b);
            if (a != b) {
                s->leader[lt_max(a, b)] = (uint32_t)lt_min(a, b);
                s->states[lt_min(a, b)] = s->states[a] * s->states[b];
            }
        }
    }
}

static void number_parts(splitter *s, lt_part_list *parts)
{
    const lt_network *network = s->network;
    uint32_t shared = no_part;
    for (uint32_t v = 0; v < network->n_variables; v++) {
        uint32_t leader = find_leader(s->leader, v);
        if (network->n_live[v] == 1 || leader != v) {
            s->part[v] = leader != v ? s->part[leader] : no_part;
            continue;
        }
        parts->n_components++;
        bool shares = s->states[v] <= tiny_states || network->has_rows;
        s->part[v] = shares && shared != no_part ? shared : (uint32_t)parts->count++;
        shared = shares ? s->part[v] : shared;
    }
}

static void count_members(splitter *s, lt_part *parts)
{
    const lt_network *network = s->network;
    for (size_t v = 0; v < network->n_variables; v++) {
        if (s->part[v] != no_part)
            s->local[v] = (uint32_t)parts[s->part[v]].n_variables++;
    }
    for (size_t t = 0; t < network->n_tables; t++) {
        const lt_view *table = &network->tables[t];
        if (!table->arity)
            continue;
        uint32_t first = table->axes[0].variable;
        s->is_leaf[t] = table->arity > 1 || !s->covered[first];
        s->covered[first] = true;
        parts[s->part[first]].n_tables++;
        parts[s->part[first]].n_leaves += s->is_leaf[t];
        s->n_axes[s->part[first]] += table->arity;
    }
}

static void add_variables(const splitter *s, lt_part *parts)
{
    const lt_network *network = s->network;
    for (uint32_t v = 0; v < network->n_variables; v++) {
        if (s->part[v] == no_part)
            continue;
        lt_part *part = &parts[s->part[v]];
        bool maximised = network->question == LT_ASK_DECODE && network->flags[v] & LT_TARGET;
        bool is_row = v == network->graph->n_variables;
        part->variables[s->local[v]] = v;
        part->sizes[s->local[v]] = network->n_live[v];
        part->roles[s->local[v]] = is_row ? LT_KEPT : maximised ? LT_MAXIMISED : LT_SUMMED;
    }
}

static void add_tables(const splitter *s, lt_part *parts, bool leaves)
{
    for (uint32_t t = 0; t < s->network->n_tables; t++) {
        const lt_view *table = &s->network->tables[t];
        if (!table->arity || s->is_leaf[t] != leaves)
            continue;
        lt_part *part = &parts[s->part[table->axes[0].variable]];
        size_t start = part->scope_start[part->n_tables];
        for (size_t i = 0; i < table->arity; i++)
            part->scopes[start + i] = s->local[table->axes[i].variable];
        lt_sort_scope(part->scopes + start, table->arity);
        part->tables[part->n_tables++] = t;
        part->scope_start[part->n_tables] = start + table->arity;
    }
}

static bool fill_parts(splitter *s, lt_arena *arena, lt_part_list *parts)
{
    count_members(s, parts->items);
    for (size_t p = 0; p < parts->count; p++) {
        lt_part *part = &parts->items[p];
        part->variables = LT_NEW(arena, uint32_t, part->n_variables);
        part->sizes = LT_NEW(arena, uint32_t, part->n_variables);
        part->roles = LT_NEW(arena, uint8_t, part->n_variables);
        part->tables = LT_NEW(arena, uint32_t, part->n_tables);
        part->scope_start = LT_NEW(arena, size_t, part->n_tables + 1);
        part->scopes = LT_NEW(arena, uint32_t, s->n_axes[p]);
        if (arena->failed)
            return false;
        part->n_tables = part->scope_start[0] = 0;
    }
    add_variables(s, parts->items);
    add_tables(s, parts->items, true);
    add_tables(s, parts->items, false);
    return true;
}

latens_status lt_network_split(const lt_network *network, lt_arena *arena, lt_part_list *parts,
                               latens_error *error)
{
    lt_arena scratch = {0};
    splitter s = {
        .network = network,
        .leader = LT_NEW(&scratch, uint32_t, network->n_variables),
        .states = LT_NEW(&scratch, double, network->n_variables),
        .part = LT_NEW(&scratch, uint32_t, network->n_variables),
        .local = LT_NEW(&scratch, uint32_t, network->n_variables),
        .covered = LT_ZEROED(&scratch, bool, network->n_variables),
        .is_leaf = LT_ZEROED(&scratch, bool, network->n_tables),
    };
    *parts = (lt_part_list){0};
    bool done = !scratch.failed;
    if (done) {
        connect_components(&s);
        number_parts(&s, parts);
        s.n_axes = LT_ZEROED(&scratch, size_t, parts->count);
        parts->items = LT_ZEROED(arena, lt_part, parts->count);
        done = s.n_axes && parts->items && fill_parts(&s, arena, parts);
    }
    lt_arena_free(&scratch);
    return done ? LATENS_OK : lt_fail_memory(error);
}

void lt_part_count(const lt_part *part, const uint32_t *sizes, size_t n_factors, uint32_t *leader,
                   latens_graph_cost *cost)
{
    cost->variables = cost->factors = cost->components = 0;
    for (uint32_t v = 0; v < part->n_variables; v++)
        leader[v] = v;
    for (size_t t = 0; t < part->n_tables; t++) {
        uint32_t first = UINT32_MAX;
        for (size_t i = part->scope_start[t]; i < part->scope_start[t + 1]; i++) {
            if (sizes[part->scopes[i]] == 1)
                continue;
            uint32_t other = find_leader(leader, part->scopes[i]);
            first = leader[other] = first == UINT32_MAX ? other : first;
        }
        cost->factors += first != UINT32_MAX && part->tables[t] < n_factors;
    }
    for (uint32_t v = 0; v < part->n_variables; v++) {
        cost->variables += sizes[v] > 1;
        cost->components += sizes[v] > 1 && leader[v] == v;
    }
}

bool lt_part_neighbourhood(const lt_part *part, const uint32_t *sizes, size_t count, uint32_t *near)
{
    lt_arena arena = {0};
    size_t *start = LT_ZEROED(&arena, size_t, part->n_variables + 1);
    uint32_t *leaves = LT_NEW(&arena, uint32_t, part->scope_start[part->n_leaves]);
    uint32_t *queue = LT_NEW(&arena, uint32_t, count);
    if (arena.failed) {
        lt_arena_free(&arena);
        return false;
    }
    for (size_t i = 0; i < part->scope_start[part->n_leaves]; i++)
        start[part->scopes[i]]++;
    for (size_t v = 0; v < part->n_variables; v++) {
        start[v + 1] += start[v];
        near[v] = 1;
    }
    for (uint32_t leaf = 0; leaf < part->n_leaves; leaf++) {
        for (size_t i = part->scope_start[leaf]; i < part->scope_start[leaf + 1]; i++)
            leaves[--start[part->scopes[i]]] = leaf;
    }
    queue[0] = (uint32_t)(part->n_variables / 2);
    for (size_t head = 0, tail = 1; head < tail; head++) {
        for (size_t k = start[queue[head]]; k < start[queue[head] + 1]; k++) {
            for (size_t i = part->scope_start[leaves[k]]; i < part->scope_start[leaves[k] + 1];
                 i++) {
                uint32_t v = part->scopes[i];
                if (tail < count && near[v] != sizes[v]) {
                    near[v] = sizes[v];
                    queue[tail++] = v;
                }
            }
        }
    }
    lt_arena_free(&arena);
    return true;
}
