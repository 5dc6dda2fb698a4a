/* Grids. One is stored as its size and its values. The lists of factors and names, which are three
 * times larger, have their addresses set aside but take no memory until something needs them. */
#include "base/error.h"
#include "graph/draft.h"

#include <pthread.h>
#include <stdatomic.h>

struct lt_grid_lists {
    atomic_bool filled;
    const char **names;
    char *letters;
};

/* Of a numeral below 2^30, with its terminator. */
enum { NUMERAL_BYTES = 11 };

void lt_grid_edges(size_t height, size_t width, uint32_t *ends)
{
    for (uint32_t y = 0, v = 0; y < height; y++) {
        for (size_t x = 0; x < width; x++, v++) {
            if (x + 1 < width)
                *ends++ = v, *ends++ = v + 1;
            if (y + 1 < height)
                *ends++ = v, *ends++ = v + (uint32_t)width;
        }
    }
}

static void fill_factors(const latens_graph *graph)
{
    size_t n = graph->n_variables, k = graph->n_states[0];
    size_t step = graph->n_values > (n + k) * k ? k * k : 0;
    for (size_t v = 0; v < n; v++) {
        graph->scope_start[v] = graph->scopes[v] = (uint32_t)v;
        graph->table_start[v] = v * k;
    }
    for (size_t e = 0; n + e <= graph->n_factors; e++) {
        graph->scope_start[n + e] = n + 2 * e;
        graph->table_start[n + e] = n * k + e * step;
    }
    lt_grid_edges(graph->height, graph->width, graph->scopes + n);
}

static void fill_names(struct lt_grid_lists *lists, size_t count)
{
    char *next = lists->letters;
    for (size_t v = 0, digits = 1, limit = 10; v < count; v++, next += digits + 1) {
        if (v == limit)
            digits++, limit *= 10;
        lists->names[v] = next;
        next[digits] = '\0';
        for (size_t i = digits, rest = v; i-- > 0; rest /= 10)
            next[i] = (char)('0' + rest % 10);
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A forked child lacks the thread that held the lock, and fills that grid's lists again. */
static void renew_lock(void)
{
    pthread_mutex_init(&lock, NULL);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, renew_lock);
}

void lt_graph_expand(const latens_graph *graph)
{
    struct lt_grid_lists *lists = graph->grid_lists;
    if (!lists || atomic_load(&lists->filled))
        return;
    pthread_mutex_lock(&lock);
    if (!atomic_load(&lists->filled)) {
        fill_factors(graph);
        fill_names(lists, graph->n_variables);
        atomic_store(&lists->filled, true);
    }
    pthread_mutex_unlock(&lock);
}

bool lt_grid_lay_out(latens_graph *graph, size_t n_states)
{
    size_t n = graph->n_variables = graph->height * graph->width;
    size_t n_edges = 2 * n - graph->height - graph->width;
    graph->n_factors = n + n_edges;
    graph->scope_start = lt_alloc(graph->n_factors + 1, sizeof(size_t));
    graph->table_start = lt_alloc(graph->n_factors + 1, sizeof(size_t));
    graph->scopes = lt_alloc(n + 2 * n_edges, sizeof(uint32_t));
    graph->n_states = LT_NEW(&graph->arena, uint32_t, n);
    graph->state_start = LT_NEW(&graph->arena, size_t, n + 1);
    graph->numerals = lt_names_copy(NULL, n_states, &graph->arena);
    struct lt_grid_lists *lists = LT_NEW(&graph->arena, struct lt_grid_lists, 1);
    const char **names = LT_NEW(&graph->arena, const char *, n);
    char *letters = LT_NEW(&graph->arena, char, n *NUMERAL_BYTES);
    if (graph->arena.failed || !graph->scope_start || !graph->table_start || !graph->scopes)
        return false;
    *lists = (struct lt_grid_lists){false, names, letters};
    graph->grid_lists = lists;
    graph->variable_names = names;
    for (size_t v = 0; v < n; v++) {
        graph->n_states[v] = (uint32_t)n_states;
        graph->state_start[v] = v * n_states;
    }
    graph->state_start[n] = n * n_states;
    return true;
}
