#include "hmm/walk.h"

#include "hmm/expand.h"

#include <math.h>

static void add_up(double *sums, size_t count)
{
    size_t last = count - 1;
    while (last && sums[last] == 0)
        last--;
    for (size_t i = 0; i < count; i++)
        sums[i] = i >= last ? INFINITY : sums[i] + (i ? sums[i - 1] : 0);
}

void lt_hmm_walk_set_steps(const lt_hmm_walk *walk, size_t state, const double *steps, size_t pitch)
{
    const lt_edge *edges = walk->model->markov.edges.all;
    const size_t first = walk->starts[state], end = walk->starts[state + 1];
    for (size_t e = first; e < end; e++)
        walk->sums[e] = steps[(edges ? edges[e].place : e) * pitch];
    add_up(walk->sums + first, end - first);
}

void lt_hmm_walk_set_start(const lt_hmm_walk *walk, const double *probs)
{
    const size_t n = walk->model->markov.n_states;
    for (size_t i = 0; i < n; i++)
        walk->sums[walk->starts[n] + i] = probs[i];
    add_up(walk->sums + walk->starts[n], n);
}

void lt_hmm_walk_init(lt_hmm_walk *walk, const latens_hmm *model, lt_arena *arena)
{
    const size_t n = model->markov.n_states, n_edges = lt_hmm_n_edges(model);
    *walk = (lt_hmm_walk){model, LT_NEW(arena, size_t, n + 2), LT_NEW(arena, int32_t, n_edges + n),
                          LT_NEW(arena, double, n_edges + n)};
    if (arena->failed)
        return;
    for (size_t e = n_edges; e--;) {
        const lt_edge edge = lt_hmm_edge(model, e);
        walk->starts[edge.from] = e;
        walk->targets[e] = edge.to;
    }
    walk->starts[n] = n_edges;
    walk->starts[n + 1] = n_edges + n;
    for (size_t i = 0; i < n; i++) {
        walk->targets[n_edges + i] = (int32_t)i;
        lt_hmm_walk_set_steps(walk, i, model->steps, 1);
    }
    lt_hmm_walk_set_start(walk, model->chain_initial);
}
